"""What a node kind is to the compiler. Each kind has a module here, which names it `KIND`."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Self

from dagjudge.engine.graph import Behaviour, Vertex
from dagjudge.engine.paths import NodeRead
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


def node_read_by(expression: Expression) -> Vertex | None:
    """The vertex that an expression reads, if it does nothing else."""
    if isinstance(expression, NodeRead) and expression.part in (None, "answer"):
        return Vertex(expression.node, expression.follows_branches)
    return None
