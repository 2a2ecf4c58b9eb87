"""Built-in functions that need more than their arguments' values: the case, or a place in it."""

from dataclasses import dataclass
from typing import Any

from dagjudge.engine.expressions import Expression
from dagjudge.engine.origins import Built, Deferred, Located, parts_of
from dagjudge.engine.scope import Scope
from dagjudge.engine.stops import Failed
from dagjudge.functions.general import read_image
from dagjudge.model.values import describe

FORMS = {
    "exists": ("path", "Whether a field, a path or a node has a value."),
    "before": ("item", "The case's turns before a turn or a call, without its own turn."),
    "after": ("item", "The case's turns after a turn or a call, without its own turn."),
    "image": ("source", "The image at a URL, or in a file inside the case file's folder."),
}
"""The one parameter of each, and its meaning."""


@dataclass(frozen=True)
class Neighbours(Expression):
    item: Expression
    turns: Expression
    are_later: bool

    async def evaluate(self, scope: Scope) -> Any:
        return (await self.locate(scope))[0]

    async def locate(self, scope: Scope) -> Located:
        (item, origin), (turns, whole) = await scope.child().locate((self.item, self.turns))
        if not (positions := scope.walk.origins.turn_positions(origin)):
            cause = f"`{self.item.text}` has no place in `turns`, so `{self.text}` has no meaning."
            raise Failed(f"{cause} It is {describe(item)}.")
        kept = range(max(positions) + 1, len(turns)) if self.are_later else range(min(positions))
        return turns[kept.start : kept.stop], Deferred(lambda: Built(parts_of(whole, kept)))


@dataclass(frozen=True)
class Image(Expression):
    source: Expression

    async def evaluate(self, scope: Scope) -> Any:
        return (await self.locate(scope))[0]

    async def locate(self, scope: Scope) -> Located:
        source, origin = await self.source.locate(scope)
        try:
            return read_image(source, scope.walk.case._folder), origin
        except ValueError as error:
            raise Failed(f"`{self.text}`: {error}") from None
