"""What a node kind is to the compiler. Each kind has a module here, which names it `KIND`."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import ClassVar, Self

from dagjudge.engine.calls import Aggregate
from dagjudge.engine.expressions import Arithmetic, Conditional, Constant, ListOf
from dagjudge.engine.graph import Behaviour, Vertex
from dagjudge.engine.paths import LetRead, NodeRead
from dagjudge.engine.scope import Expression
from dagjudge.resolver.settings import NodeContext


@dataclass(frozen=True)
class Kind(Behaviour):
    """One kind of node: how it is written, and (from Behaviour) how it answers."""

    summary: ClassVar[str]
    """One sentence, for an editor's hover."""
    settings: ClassVar[tuple[str, ...]] = ()

    @classmethod
    @abstractmethod
    def build(cls, context: NodeContext) -> Self:
        """Read the head and the settings, reporting what is wrong with them."""


def nodes_passed_on(expression: Expression) -> list[Vertex] | None:
    """The vertices whose scores an expression only picks among or multiplies, or else None."""
    match expression:
        case NodeRead(part=None | "answer"):
            return [Vertex(expression.node, expression.follows_branches)]
        case Constant(value=0 | 1 | True | False):
            return []
        case LetRead(arguments=()):
            return nodes_passed_on(expression.body)
        case Conditional():
            parts: Sequence[Expression] = expression.then, expression.otherwise
        case Arithmetic(symbol="*"):
            parts = expression.operands
        case Aggregate(values=ListOf() as values) if expression.function.name == "min":
            parts = values.items
        case _:
            return None
    found = [read for read in map(nodes_passed_on, parts) if read is not None]
    return list(chain(*found)) if len(found) == len(parts) else None
