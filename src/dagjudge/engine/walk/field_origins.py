"""Where the fields and arguments of a walk lie in the case that is being scored."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from dagjudge.engine.origins import NOWHERE, At, Built, Deferred, Located, Origin
from dagjudge.engine.stops import Failed
from dagjudge.engine.types import FIELDS

if TYPE_CHECKING:
    from dagjudge.model.case import CaseData

UNPLACED = "?"
"""Begins the path of a turn that a rule made up. `before` can go by it, but it is no place."""
_OWN = {name: At(name) for name in FIELDS}
_NONE: Mapping[str, Origin] = {}


class FieldOrigins:
    def __init__(
        self,
        case: CaseData,
        outer: FieldOrigins | None = None,
        replaced: Mapping[str, Located] | None = None,
        arguments: Mapping[str, Origin] = _NONE,
    ) -> None:
        """`replaced` holds what `with` gave a used metric."""
        self.case, self.outer, self.replaced, self.arguments = (
            case,
            outer,
            replaced or {},
            arguments,
        )

    def of_field(self, name: str) -> Origin:
        if name == "tools_called" and self.case.turns and name not in self.replaced:
            return self._calls
        return self._turns if name == "turns" and name in self.replaced else self._plain(name)

    def turn_positions(self, origin: Origin) -> list[int]:
        """Of this walk's turns, those in which a value lies."""
        paths = (spot.path for spot in origin.spots())
        starts = (path[: end.end()] for path in paths for end in re.finditer(r"]", path))
        found = [self._positions[start] for start in starts if start in self._positions]
        if any(len(positions) > 1 for positions in found):
            raise Failed("`with` gives this turn twice, so it has no one place in `turns`.")
        return [positions[0] for positions in found]

    def _plain(self, name: str) -> Origin:
        if name in self.replaced:
            given, origin = self.replaced[name]
            read = getattr(self.case, name)
            if not isinstance(read, list):
                return origin
            if not isinstance(given, list | tuple):
                return Built([origin])
            return origin if len(given) == len(read) else NOWHERE
        if not self.outer:
            return _OWN[name]
        is_derived_anew = getattr(self.case, name) != getattr(self.outer.case, name)
        return NOWHERE if is_derived_anew else self.outer.of_field(name)

    @cached_property
    def _turns(self) -> Origin:
        def turn(position: int) -> Origin:
            origin = self._plain("turns").part(position)
            is_one_place = len(list(origin.spots())) == 1 and next(origin.spots()).path.endswith(
                "]"
            )
            return origin if is_one_place else At(f"{UNPLACED}{id(self)}[{position}]")

        return Deferred(lambda: Built(list(map(turn, range(len(self.case.turns or ()))))))

    @cached_property
    def _calls(self) -> Origin:
        def find() -> Origin:
            turns, own = self.of_field("turns"), self._plain("tools_called")
            tied = {
                id(call): turns.part(position).part("tools_called").part(number)
                for position, turn in enumerate(self.case.turns or ())
                for number, call in enumerate(turn.tools_called or ())
            }
            calls = enumerate(self.case.tools_called or ())
            return Built([tied.get(id(call)) or own.part(position) for position, call in calls])

        return Deferred(find)

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        turns = self.of_field("turns")
        positions: dict[str, list[int]] = {}
        for position in range(len(self.case.turns or ())):
            for spot in turns.part(position).spots():
                positions.setdefault(spot.path, []).append(position)
        return positions
