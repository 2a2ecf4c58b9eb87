"""A node's branches: which one an answer takes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from dagjudge.engine import operators
from dagjudge.engine.expressions.core import Expression
from dagjudge.engine.kind import Kind
from dagjudge.engine.scope import Scope
from dagjudge.engine.stops import Failed
from dagjudge.language import syntax
from dagjudge.model.values import describe

Family = Literal["truth", "label", "number"]


@dataclass(frozen=True)
class Branch:
    text: str
    """How steps and diagrams name it. No two branches of a node share one."""
    target: str | Kind
    """A node's name, or a verdict or skip written in place."""
    written: syntax.Branch
    operator: str = "=="
    value: Expression | None = None
    """What the answer is compared with. `else` and the exits have none."""


@dataclass(frozen=True)
class Routing:
    family: Family | None = None
    branches: tuple[Branch, ...] = ()
    exits: Mapping[str, Branch] = field(default_factory=dict)

    def everything(self) -> tuple[Branch, ...]:
        return (*self.branches, *self.exits.values())

    def favours_high(self, taken: Branch, answer: Any) -> bool:
        """Whether this branch was taken because the answer was yes, or high."""
        if self.family != "number" or (taken.value is None and taken not in self.branches):
            return answer is True
        if taken.value:
            return taken.operator in (">", ">=") or (taken.operator == "==" and answer == 1)
        first = self.branches[0]
        is_zero = first.operator == "==" and first.value and first.value.constant() == 0
        return first.operator in ("<", "<=") or bool(is_zero)

    async def choose(self, answer: Any, node: str, scope: Scope) -> Branch:
        """An answer of the wrong type is an error. It never falls through to `else`."""
        if self.family == "truth":
            answer = operators.as_truth(answer, node)
        elif self.family == "label" and not isinstance(answer, str):
            raise Failed(f"The branches are texts, but `{node}` is {describe(answer)}.")
        elif self.family == "number":
            operators.as_number(answer, node)
        *tested, last = self.branches
        for branch in tested:
            assert branch.value
            value = await branch.value.evaluate(scope)
            if self.family == "number":
                operators.as_number(value, branch.value.text)
            if operators.compare(branch.operator, answer, value, (node, branch.value.text)):
                return branch
        # The compiler has shown that the branches are exhaustive.
        return last
