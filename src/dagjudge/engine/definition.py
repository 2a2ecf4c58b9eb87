"""A compiled metric, and the same with its arguments given."""

from __future__ import annotations

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

from dagjudge.engine.branches import Routing
from dagjudge.engine.expressions.calls import Function, Signature
from dagjudge.engine.kind import Kind
from dagjudge.engine.operators import is_number
from dagjudge.engine.types import Type
from dagjudge.errors import DagjudgeError, listed, suggest
from dagjudge.judges.protocol import JudgeNeed
from dagjudge.language import syntax
from dagjudge.language.source import Source
from dagjudge.model.values import describe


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
    kind: Kind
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
    reported: tuple[str, ...]
    threshold: float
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
