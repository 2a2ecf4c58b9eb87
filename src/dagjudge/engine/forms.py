"""Built-in functions that need more than their arguments' values: the case, or a place in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from dagjudge.engine.origins import Listed, Located, Origin
from dagjudge.engine.paths import whole_number
from dagjudge.engine.scope import Expression, Scope, WalkState
from dagjudge.engine.stops import Failed
from dagjudge.engine.timeline import Series, SeriesName
from dagjudge.functions.general import read_image
from dagjudge.model.values import describe

FORMS = {
    "exists": ("path", "Whether a field, a path or a node has a value."),
    "before": ("item", "The case's turns before a turn or a call, without its own turn."),
    "after": ("item", "The case's turns after a turn or a call, without its own turn."),
    "answered": (
        "call, tools…",
        "The calls of earlier turns that succeeded and have a result: what the agent knew.",
    ),
    "earlier": ("call, tools…", "All calls before a call, those in its own turn included."),
    "image": ("source", "The image at a URL, or in a file inside the case file's folder."),
}
"""The parameters of each, and its meaning."""


@dataclass(frozen=True)
class Neighbours(Expression):
    """`before(item)` or `after(item)`.

    It takes in a `dialogue(…)`, a `calls(…)` and a slice around it, so that a rule which looks
    at the last few turns before each turn does not copy the whole conversation each time.
    """

    item: Expression
    turns: Expression
    are_later: bool
    series: SeriesName = "turns"
    ends: tuple[Expression, ...] = ()
    """Those of the slice."""

    async def evaluate(self, scope: Scope) -> Any:
        return (await self.locate(scope))[0]

    async def locate(self, scope: Scope) -> Located:
        walk, parts = scope.walk, (self.item, self.turns, *self.ends)
        (item, origin), (_, turns), *ends = await scope.child().locate(parts)
        own = walk.timeline.turn_of(item)
        if not (positions := walk.origins.turn_positions(origin) if own is None else [own]):
            cause = f"`{self.item.text}` has no place in `turns`, so `{self.text}` has no meaning."
            raise Failed(f"{cause} It is {describe(item)}.")
        series, kept = self._window(walk, positions, [end for end, _ in ends])

        def origin_at(number: int) -> Origin:
            if self.series == "calls":
                return walk.origins.of_call(series.items[kept[number]])
            return turns.part(series.positions[kept[number]])

        return series.items[kept.start : kept.stop], Listed(len(kept), origin_at)

    def of(self, walk: WalkState, item: Any, *ends: Any) -> list[Any]:
        """The value for a turn or a call itself, which needs no origin to be found."""
        if (position := walk.timeline.turn_of(item)) is None:
            raise LookupError
        series, kept = self._window(walk, [position], ends)
        return series.items[kept.start : kept.stop]

    def _window(
        self, walk: WalkState, positions: Sequence[int], ends: Sequence[Any]
    ) -> tuple[Series, range]:
        series = walk.timeline.series(self.series)
        if self.are_later:
            kept = range(series.before(max(positions) + 1), len(series.items))
        else:
            kept = range(series.before(min(positions)))
        numbers = [end if end is None else whole_number(end, self.text) for end in ends]
        return series, kept[slice(*numbers)] if numbers else kept


@dataclass(frozen=True)
class EarlierCalls(Expression):
    """`earlier(call, TOOLS…)` or `answered(call, TOOLS…)`."""

    call: Expression
    tools: tuple[Expression, ...]
    are_answered: bool

    async def evaluate(self, scope: Scope) -> Any:
        return self.of(scope.walk, *await scope.child().evaluate((self.call, *self.tools)))

    async def locate(self, scope: Scope) -> Located:
        calls = await self.evaluate(scope)
        return calls, Listed(len(calls), lambda number: scope.walk.origins.of_call(calls[number]))

    def of(self, walk: WalkState, call: Any, *tools: Any) -> list[Any]:
        for tool in tools:
            if not isinstance(tool, str):
                raise Failed(f"In `{self.text}`, a tool's name must be text, not {describe(tool)}.")
        calls = walk.timeline.calls_before(call, tools, answered=self.are_answered)
        if calls is None:
            cause = f"`{self.call.text}` is none of the case's calls, so `{self.text}` has no"
            raise Failed(f"{cause} meaning. It is {describe(call)}.")
        return calls


@dataclass(frozen=True)
class Image(Expression):
    source: Expression

    async def evaluate(self, scope: Scope) -> Any:
        return (await self.locate(scope))[0]

    async def locate(self, scope: Scope) -> Located:
        source, origin = await self.source.locate(scope)
        return self.of(scope.walk, source), origin

    def of(self, walk: WalkState, source: Any) -> Any:
        try:
            return read_image(source, walk.case.folder)
        except ValueError as error:
            raise Failed(f"`{self.text}`: {error}") from None
