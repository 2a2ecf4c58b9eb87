"""The file's tests as the page lists them, and a tried case as a new test."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from typing_extensions import TypedDict

from dagjudge.blocking import block
from dagjudge.compiler.files import Module
from dagjudge.engine.graph import Definition
from dagjudge.errors import DagjudgeError
from dagjudge.language import syntax
from dagjudge.language.diagnostics import Diagnostic
from dagjudge.language.source import Source
from dagjudge.model.result import Answer, Result, Step, own_steps
from dagjudge.readers.case import Case
from dagjudge.readers.rows import given_case
from dagjudge.render.html.cases import outcome_of
from dagjudge.tools.editing.edits import add_item, literal
from dagjudge.tools.studio.cases import given_fields
from dagjudge.tools.studio.workspace import Chosen, Workspace

_EXPECTATIONS = {"passed": "passed", "failed": "not passed", "skipped": 'status == "skipped"'}


class Test(TypedDict):
    metric: str
    problems: list[str]
    warnings: list[str]


def run_tests(module: Module, diagnostics: Sequence[Diagnostic]) -> list[Test]:
    """The file's tests, in their order. One that does not compile has not passed."""
    compiled, views = {test.line: test for test in module.tests}, []
    for item in (item for item in module.tree.items if isinstance(item, syntax.Test)):
        own = [found for found in diagnostics if item.span.holds(found.span.start)]
        problems, warnings = [found.message for found in own if found.severity == "error"], []
        if not problems and (test := compiled.get(module.source.position(item.span.start)[0])):
            outcome = block(test.run(given_case))
            problems, warnings = outcome.problems, [*outcome.warnings]
        elif not problems:
            problems = ["Its metric has errors."]
        metric = module.source.excerpt(item.metric.span)
        views.append(Test(metric=metric, problems=problems, warnings=warnings))
    return views


@dataclass(frozen=True)
class NewTest:
    """A test that gives the fields that the metric reads, and assumes the judge's answers."""

    workspace: Workspace
    chosen: Chosen
    title: str
    metric: Definition
    case: Case
    result: Result

    def added(self, expected: str) -> str:
        # A `use` that is assumed as a whole has no reason. If that matters, its nodes are assumed.
        for is_deep in (False, True):
            source = self._written(is_deep, outcome_of(self.result))
            if not (problems := run_tests(*self.workspace.compile(source))[-1]["problems"]):
                return self._written(is_deep, expected).text
        raise DagjudgeError(f"A test cannot repeat this result without the judge. {problems[0]}")

    def _written(self, is_deep: bool, outcome: str) -> Source:
        answers: dict[str, str] = {}
        for node, answer in _assumptions(self.result.steps, self.metric, is_deep):
            # A node that ran for several calls can be given one answer only, so `no` wins.
            answers[node] = min(answer, answers.get(node, answer))
        expectation = _EXPECTATIONS.get(outcome) or f"label == {literal(self.result.label)}"
        lines = _givens(self.metric, self.case) + [f"assume {n} = {a}" for n, a in answers.items()]
        body = "\n".join([*lines, f"expect {expectation}"]).replace("\n", "\n  ")
        call = f"{self.chosen.metric}({self.chosen.arguments.strip()})".removesuffix("()")
        test = f"test {literal(self.title)} for {call} {{\n  {body}\n}}"
        return add_item(self.workspace.source(self.chosen.text), test)


def _givens(metric: Definition, case: Case) -> list[str]:
    parts, data = (metric, *metric.used()), given_fields(case)
    read = {name for part in parts for name in part.reads}
    if "tools_called" in read and "tools_called" not in data:
        read |= {"turns", "spans"}
    if any(not function.built_in for part in parts for function in part.functions):
        read |= data.keys()  # A Python function may read any field.
    data = data | {"id": case.id} if case.id else data
    return [f"given {name} = {literal(value)}" for name, value in data.items() if name in read]


def _assumptions(
    steps: Sequence[Step], metric: Definition, is_deep: bool, outer: str = ""
) -> Iterator[tuple[str, str]]:
    for step in own_steps(steps):
        name = outer + step.node
        node = None if step.node == metric.per_unit else metric.nodes.get(step.node)
        if not node or not node.judged or step.error or step.branch == "empty":
            continue
        units = [unit for unit in step.units if unit.status == "answered" and step.kind != "arena"]
        if is_deep and step.steps and node.kind.used:
            yield from _assumptions(step.steps, node.kind.used, True, f"{name}.")
        elif step.branch in node.kind.exits:
            yield name, step.branch
        elif units:
            yield name, f"[{', '.join(map(_answer, units))}]"
        elif step.status == "answered" or step.steps or step.units:
            yield name, _answer(step)


def _answer(answer: Answer) -> str:
    if answer.status == "skipped":
        return "skip"
    return {"true": "yes", "false": "no"}.get(spelt := literal(answer.answer), spelt)
