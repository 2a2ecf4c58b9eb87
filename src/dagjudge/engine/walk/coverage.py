"""Which branches of a metric its tests take, directly or through a metric that uses it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

from dagjudge.engine.definition import Definition
from dagjudge.engine.walk.rule_tests import RuleTestResult
from dagjudge.model.result import Result


@dataclass(frozen=True)
class Coverage:
    definition: Definition
    results: list[Result]

    @classmethod
    def of(cls, definition: Definition, verdicts: Iterable[RuleTestResult]) -> Self:
        results = [
            result
            for verdict in verdicts
            if verdict.result is not None
            for owner, result in _walks(verdict.test.rule.definition, verdict.result)
            if owner is definition
        ]
        return cls(definition, results)

    @property
    def branches(self) -> list[tuple[str, str]]:
        nodes = self.definition.nodes.values()
        return [(node.name, branch.text) for node in nodes for branch in node.routing.everything()]

    @property
    def missed(self) -> list[tuple[str, str]]:
        taken = {(step.node, step.branch) for result in self.results for step in result.steps}
        return [branch for branch in self.branches if branch not in taken]


def _walks(definition: Definition, result: Result) -> Iterator[tuple[Definition, Result]]:
    yield definition, result
    for step in result.steps:
        for answer in (step, *step.units):
            if answer.steps and (used := definition.nodes[step.node].kind.used):
                status = "scored" if answer.status == "answered" else answer.status
                yield from _walks(used, Result(status=status, steps=list(answer.steps)))
