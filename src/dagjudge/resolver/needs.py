"""What the compiler learns of a vertex: what it depends on, and what it gives."""

from __future__ import annotations

from dataclasses import dataclass, field

from dagjudge.engine import paths
from dagjudge.engine.calls import Function
from dagjudge.engine.graph import LetSource, Vertex
from dagjudge.engine.types import ANY, Type
from dagjudge.language.source import SourceRange


@dataclass
class Needs:
    """What a vertex depends on. A field or vertex is `certain` if no condition can avoid it."""

    reads: dict[Vertex, SourceRange] = field(default_factory=dict)
    fields: set[str] = field(default_factory=set)
    certain: set[Vertex | str] = field(default_factory=set)
    guarded: set[str] = field(default_factory=set)
    optional: set[str] = field(default_factory=set)
    """Fields that a used metric guards."""
    functions: dict[str, Function] = field(default_factory=dict)
    lets: dict[int, LetSource] = field(default_factory=dict)
    """Those outside the metric."""
    waits: int = 0
    is_broken: bool = False
    """It reads a `let` whose error is reported elsewhere."""

    def absorb(self, other: Needs, *, is_certain: bool = False) -> None:
        """Take on what a branch or a `let` needs."""
        self.certain |= other.certain if is_certain else set()
        self.lets |= other.lets
        self.is_broken |= other.is_broken
        self.reads |= {v: span for v, span in other.reads.items() if v not in self.reads}
        self.fields |= other.fields
        self.guarded |= other.guarded
        self.functions |= other.functions
        self.waits += bool(other.waits)


@dataclass
class Facts:
    """What is known of a compiled vertex."""

    type: Type = ANY
    waits: bool = False
    parts: frozenset[str] = frozenset(paths.NODE_PARTS)
