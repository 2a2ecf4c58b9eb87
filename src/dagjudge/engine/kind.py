"""What a node kind is. Each module in `nodes` defines one and names it `KIND`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

from dagjudge.engine.scope import Scope
from dagjudge.engine.stops import Failed
from dagjudge.engine.types import Type
from dagjudge.judges.protocol import JudgeNeed
from dagjudge.model.result import Step

if TYPE_CHECKING:
    from dagjudge.compiler.resolving.context import NodeContext
    from dagjudge.engine.definition import Definition


@dataclass(frozen=True)
class Kind(ABC):
    """One node's way of answering. The walker follows its branches."""

    keyword: ClassVar[str]
    summary: ClassVar[str]
    """One sentence, for an editor's hover."""
    settings: ClassVar[tuple[str, ...]] = ()
    exits: ClassVar[tuple[str, ...]] = ()
    scores: ClassVar[bool] = True
    """A number that it answers with is a score."""
    parts: ClassVar[frozenset[str]] = frozenset({"answer", "label", "reason"})
    """What a dot after the node's name may mean."""

    @classmethod
    @abstractmethod
    def build(cls, context: NodeContext) -> Self:
        """Read the head and the settings, reporting what is wrong with them."""

    @property
    @abstractmethod
    def gives(self) -> Type:
        """The type of the answer."""

    @abstractmethod
    async def answer(self, scope: Scope, step: Step) -> Any:
        """The answer. The rest goes into `step` as it is known, so that an error keeps it."""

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

    def judges(self) -> Iterator[JudgeNeed]:
        return iter(())
