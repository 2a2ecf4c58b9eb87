"""A compiled metric: its nodes, their kinds and branches, and the arguments it runs with."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple, Self

from dagjudge.engine import operators
from dagjudge.engine.calls import Function, Signature
from dagjudge.engine.operators import is_number
from dagjudge.engine.scope import Expression, Scope
from dagjudge.engine.stops import Failed
from dagjudge.engine.types import Type
from dagjudge.errors import DagjudgeError, listed, suggest
from dagjudge.judges.protocol import JudgeNeed
from dagjudge.language import syntax
from dagjudge.language.source import Source
from dagjudge.model.result import Step
from dagjudge.model.values import describe

EACH_UNIT = "each"
"""The branch from an `on` or an `each` to the start."""


@dataclass(frozen=True)
class Behaviour(ABC):
    """One node's way of answering. The walker follows its branches."""

    keyword: ClassVar[str]
    exits: ClassVar[tuple[str, ...]] = ()
    scores: ClassVar[bool] = True
    """A number that it answers with is a score."""
    parts: ClassVar[frozenset[str]] = frozenset({"answer", "label", "reason"})
    """What a dot after the node's name may mean."""

    is_pure: bool = field(default=False, kw_only=True)
    """It calls no judge, user's function or costly built-in one, so it may run a second time."""

    @property
    @abstractmethod
    def gives(self) -> Type:
        """The type of the answer."""

    @abstractmethod
    async def answer(self, scope: Scope, step: Step) -> Any:
        """The answer. The rest goes into `step` as it is known, so that an error keeps it."""

    def quick_answer(self, scope: Scope, step: Step) -> Any:
        """The answer of a pure node by its compiled form, without notes or places."""
        return NotImplemented

    async def assume(self, answer: Any, scope: Scope, step: Step) -> Any:
        """The answer that a test's `assume` stands for."""
        raise Failed(f"A `{self.keyword}` needs no judge, so its answer cannot be assumed.")

    async def count_units(self, scope: Scope) -> int | None:
        """How many units it has for this case, if it is a node with `each`."""
        return None

    @property
    def options(self) -> tuple[str, ...] | None:
        """Every label it can answer with, if those are known."""
        return None

    @property
    def used(self) -> Definition | None:
        """The other metric that it runs."""
        return None

    def bounds(self) -> tuple[float, float] | None:
        """The least and the greatest answer, where the compiler can tell."""
        return None

    @cached_property
    def is_fixed(self) -> bool:
        bounds = self.bounds()
        return bounds is not None and bounds[0] == bounds[1]

    @property
    def is_share(self) -> bool:
        """Whether its answer is the share of its units that passed, with no say in the rule."""
        return False

    @property
    def passes_on(self) -> list[Vertex] | None:
        """The other nodes whose scores it passes on, so that their pass marks suit it too."""
        return None

    @property
    def whole_answer(self) -> Expression | None:
        """The expression whose value it answers with, if it records nothing else."""
        return None

    def judges(self) -> Iterator[JudgeNeed]:
        return iter(())


Family = Literal["truth", "label", "number"]


@dataclass(frozen=True)
class Branch:
    text: str
    """How steps and diagrams name it. No two branches of a node share one."""
    target: str | Behaviour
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

    @cached_property
    def by_truth(self) -> Mapping[bool, Branch]:
        """Of branches on yes and no, the one that each takes."""
        written = {branch.value.constant(): branch for branch in self.branches if branch.value}
        return {truth: written.get(truth, self.branches[-1]) for truth in (True, False)}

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


class Vertex(NamedTuple):
    """A node's own answer, or its result."""

    node: str
    is_result: bool


class LetSource(NamedTuple):
    written: syntax.Let
    source: Source


@dataclass(frozen=True)
class Node:
    name: str
    kind: Behaviour
    routing: Routing
    written: syntax.Node
    judged: bool
    reads: tuple[Vertex, ...]
    """What its answer may read."""
    branch_reads: Mapping[str | None, tuple[Vertex, ...]]
    """What each leaf may read, by the text of its branch; under None, what the bounds may."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Definition:
    """A checked graph. Nothing in it changes after it compiles."""

    name: str
    source: Source
    written: syntax.Metric
    parameters: tuple[str, ...]
    defaults: Mapping[str, Any]
    nodes: Mapping[str, Node]
    """Each before those it leads to or reads, whatever their order in the file."""
    start: str
    """The first requirement, if there is one."""
    per_unit: str | None
    """The node of the metric's `on` or `each`, which walks from `start` for each unit."""
    tools: tuple[str, ...]
    """The names and patterns of its `on`."""
    named_tools: frozenset[str]
    """Those, and the ones that it gives to `answered` and `earlier`."""
    reported: tuple[str, ...]
    threshold: float
    has_partial_scores: bool
    judge: str | None
    language: str | None
    gives: Type
    waits: bool
    judges: tuple[JudgeNeed, ...]
    functions: tuple[Function, ...]
    lets: tuple[LetSource, ...]
    """Those outside it that it reaches."""
    fields: frozenset[str]
    """Those it may read with no `exists` to guard them."""
    certain_fields: frozenset[str]
    """Those it reads for every case that no branch ends early."""
    optional_fields: frozenset[str]

    @property
    def signature(self) -> Signature:
        required = tuple(name for name in self.parameters if name not in self.defaults)
        return Signature(self.parameters, self.parameters, required)

    @property
    def reads(self) -> frozenset[str]:
        return self.fields | self.optional_fields

    @cached_property
    def depth(self) -> int:
        """How many metrics deep its uses go."""
        return max((n.kind.used.depth + 1 for n in self.nodes.values() if n.kind.used), default=0)

    @cached_property
    def size(self) -> int:
        """How many nodes it has, with those of a used metric counted for each use."""
        return sum(
            1 + (node.kind.used.size if node.kind.used else 0) for node in self.nodes.values()
        )

    @cached_property
    def bare_check(self) -> Expression | None:
        """Its expression, if the metric is one pure check and has no branches."""
        node = self.nodes[self.start]
        is_bare = self.size == 1 and not (self.reported or node.routing.everything())
        return node.kind.whole_answer if is_bare and node.kind.is_pure else None

    @cached_property
    def description(self) -> str:
        """The comment right above the metric."""
        return self.source.comment_above(self.written.span.start)

    @cached_property
    def comments(self) -> Mapping[str, str]:
        """The comment right above each node that has its line to itself."""

        def above(start: int) -> str:
            before = self.source.text[self.source.text.rfind("\n", 0, start) + 1 : start]
            return "" if before.strip() else self.source.comment_above(start)

        return {name: above(node.written.span.start) for name, node in self.nodes.items()}

    def used(self) -> list[Definition]:
        """Every metric that it runs, however indirectly."""
        direct = [node.kind.used for node in self.nodes.values() if node.kind.used]
        found = [inner for used in dict.fromkeys(direct) for inner in (used, *used.used())]
        return list(dict.fromkeys(found))


@dataclass(frozen=True, repr=False, eq=False)
class BoundMetric:
    """A definition with the arguments, pass mark and result name that it runs with."""

    definition: Definition
    name: str
    threshold: float
    arguments: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, definition: Definition) -> Self:
        return cls(definition, definition.name, definition.threshold, definition.defaults)

    def bind(self, /, **values: Any) -> Self:
        parameters = self.definition.parameters
        arguments = {name: deepcopy(values.pop(name)) for name in parameters if name in values}
        bound = replace(self, arguments={**self.arguments, **arguments})
        bound = bound.renamed(values.pop("name", self.name))
        bound = bound.with_threshold(values.pop("threshold", self.threshold))
        for unknown in values:
            hint = suggest(unknown, [*parameters, "threshold", "name"])
            raise DagjudgeError(f"`{self.name}` has no parameter `{unknown}`. {hint}")
        return bound

    def renamed(self, name: Any) -> Self:
        if not isinstance(name, str) or not name:
            raise DagjudgeError(f"A result's name must be text, but this is {describe(name)}.")
        return replace(self, name=name)

    def with_threshold(self, threshold: Any) -> Self:
        if not is_number(threshold) or not 0 <= threshold <= 1:
            raise DagjudgeError(f"A threshold runs from 0 to 1, but this is {describe(threshold)}.")
        return replace(self, threshold=float(threshold))

    @property
    def missing_arguments(self) -> list[str]:
        return [name for name in self.definition.parameters if name not in self.arguments]

    def require_arguments(self) -> None:
        if missing := self.missing_arguments:
            call = f"{self.definition.name}({missing[0]} = …)"
            raise DagjudgeError(
                f"`{self.name}` needs {listed(missing)}. Write -m '{call}' on the command line, "
                f"or `.bind({missing[0]}=…)` in Python."
            )
