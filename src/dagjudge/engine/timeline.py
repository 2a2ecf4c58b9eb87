"""The turns and calls of one case in their order, indexed once for all its metrics."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Sequence
from fnmatch import translate
from functools import cached_property, lru_cache
from operator import eq
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from dagjudge.functions import BUILTINS
from dagjudge.functions.conversations import spoken

if TYPE_CHECKING:
    from dagjudge.model.case import CaseData, ToolCall

SeriesName = Literal["turns", "dialogue", "calls"]


class Series(NamedTuple):
    """Items in order, and for each the position that it is sorted by."""

    items: list[Any]
    positions: Sequence[int]

    def before(self, position: int) -> int:
        """How many items lie before this position."""
        return bisect_left(self.positions, position)


@lru_cache(maxsize=1024)
def tool_matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    """Whether a tool's name fits one of the patterns, in which `*` stands for any characters."""
    only_stars = (re.sub(r"[?[]", r"[\g<0>]", pattern) for pattern in patterns)
    expression = re.compile("|".join(map(translate, only_stars)))
    return lru_cache(maxsize=1024)(lambda name: expression.match(name) is not None)


class Timeline:
    """Finds a turn or a call by its identity, so that no rule has to search the conversation."""

    def __init__(self, case: CaseData, proposed: Sequence[ToolCall] | None = None) -> None:
        """With `proposed`, an `on` judges only these calls, and not all of `tools_called`."""
        self.case, self.proposed = case, proposed
        self.known: dict[object, Any] = {}
        """What compiled expressions have worked out from the case alone."""
        self._series: dict[object, Series] = {}

    def of(self, case: CaseData) -> Timeline:
        """That of a used metric's case, in which `with` may have replaced fields."""
        if case is self.case:
            return self
        held = set(map(id, case.tools_called or ())) if self.proposed else set()
        return Timeline(case, [call for call in self.proposed or () if id(call) in held] or None)

    @cached_property
    def call_places(self) -> dict[int, tuple[int, int]]:
        """For each call that a turn holds, the position of the turn, and its own in that turn."""
        return {
            id(call): (position, number)
            for position, turn in enumerate(self.case.turns or ())
            if turn.tools_called
            for number, call in enumerate(turn.tools_called)
        }

    def may_call(self, patterns: tuple[str, ...]) -> bool:
        """False only if it is known that an `on` with these patterns finds no call."""
        names = self._called_names
        return names is None or any(map(tool_matcher(patterns), names))

    def turn_of(self, item: Any) -> int | None:
        """The position of a turn, or of the turn that holds a call."""
        place = self.call_places.get(id(item))
        return place[0] if place else self._turn_positions.get(id(item))

    def series(self, name: SeriesName) -> Series:
        """The turns, what was said in them, or their calls, by the positions of the turns."""
        if name not in self._series:
            turns = self.case.turns or []
            if name == "turns":
                self._series[name] = Series(turns, range(len(turns)))
            else:
                places = self.call_places.values()
                positions = spoken(turns) if name == "dialogue" else [turn for turn, _ in places]
                self._series[name] = Series(BUILTINS[name](turns), positions)
        return self._series[name]

    def calls_before(
        self, call: Any, patterns: tuple[str, ...], *, answered: bool
    ) -> list[ToolCall] | None:
        """The calls of these tools before one of the case's calls, or None if it is not one.

        With `answered`, only those of earlier turns that succeeded and have a result.
        """
        calls, places = self._order
        if not (place := places.get(id(call))):
            return None
        if (series := self._series.get((patterns, answered))) is None:
            fits = tool_matcher(patterns or ("*",))
            kept = [
                position
                for position, each in enumerate(calls)
                if fits(each.name) and not (answered and (each.failed or each.output is None))
            ]
            series = self._series[patterns, answered] = Series([calls[n] for n in kept], kept)
        own, first_of_turn = place
        return series.items[: series.before(first_of_turn if answered else own)]

    @cached_property
    def _called_names(self) -> set[str] | None:
        calls = self.proposed or self.case.tools_called
        return None if calls is None else {call.name for call in calls}

    @cached_property
    def _turn_positions(self) -> dict[int, int]:
        return {id(turn): position for position, turn in enumerate(self.case.turns or ())}

    @cached_property
    def _order(self) -> tuple[list[ToolCall], dict[int, tuple[int, int]]]:
        """All calls, and for each its position among them and that of its turn's first call."""
        in_turns, own = self.call_places, self.case.tools_called or []
        calls = [call for turn in self.case.turns or () for call in turn.tools_called or ()]
        if loose := [call for call in own if id(call) not in in_turns]:
            # A trace's own calls follow those that only its turns remember.
            mine = set(map(id, own))
            calls = _without_copies([call for call in calls if id(call) not in mine], loose) + own
        places: dict[int, tuple[int, int]] = {}
        first, last_turn = 0, None
        for position, call in enumerate(calls):
            turn = in_turns[id(call)][0] if id(call) in in_turns else None
            if turn is None or turn != last_turn:
                first = position
            places[id(call)], last_turn = (position, first), turn
        return calls, places


def _without_copies(older: list[ToolCall], own: list[ToolCall]) -> list[ToolCall]:
    """Each of `own` stands for at most one older call: the last that may be the very same."""
    alike = defaultdict(list)
    for call in older:
        alike[call.name, repr(call.arguments)].append(call)
    copies = set()
    for call in reversed(own):
        same = alike[call.name, repr(call.arguments)]
        if same and (None in (outputs := (same[-1].result, call.result)) or eq(*outputs)):
            copies.add(id(same.pop()))
    return [call for call in older if id(call) not in copies]
