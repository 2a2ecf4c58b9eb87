"""Where in the case a value came from. An origin travels beside its value.

Most origins are never looked at, so whatever costs anything is `Deferred`.
"""

from __future__ import annotations

import json
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from dagjudge.engine.stops import Failed
from dagjudge.engine.timeline import Timeline
from dagjudge.engine.types import FIELDS


class Origin:
    """As it is, the origin of a value that lies nowhere in the case."""

    __slots__ = ()

    def part(self, key: int | str) -> Origin:
        """Of an item of a list, counted from 0, or of a map's or a record's entry."""
        return NOWHERE

    def stretch(self, start: int, end: int, *, is_secret: bool = False) -> Origin:
        """Of these characters of a text."""
        return NOWHERE

    def spots(self) -> Iterator[At]:
        return iter(())


NOWHERE = Origin()
Located = tuple[Any, Origin]


@dataclass(slots=True)
class At(Origin):
    path: str
    start: int | None = None
    end: int | None = None
    is_secret: bool = False
    """A pattern found it, so it is not to be repeated."""

    def part(self, key: int | str) -> Origin:
        if isinstance(key, str) and key.isidentifier():
            return At(f"{self.path}.{key}")
        step = key if type(key) is int else json.dumps(key, ensure_ascii=False, default=str)
        return At(f"{self.path}[{step}]")

    def stretch(self, start: int, end: int, *, is_secret: bool = False) -> Origin:
        base = self.start or 0
        return At(self.path, base + start, base + end, is_secret or self.is_secret)

    def spots(self) -> Iterator[At]:
        yield self


@dataclass(slots=True)
class Built(Origin):
    """Of a list or map that a rule or a function put together."""

    parts: Sequence[Origin] | Mapping[str, Origin]
    whole: Origin | None = None
    """What it stands for as one thing, if that is not simply all its parts."""

    def part(self, key: int | str) -> Origin:
        if isinstance(self.parts, Mapping):
            return self.parts.get(str(key), NOWHERE)
        return self.parts[key] if isinstance(key, int) and key < len(self.parts) else NOWHERE

    def spots(self) -> Iterator[At]:
        parts = self.parts.values() if isinstance(self.parts, Mapping) else self.parts
        for part in parts if self.whole is None else [self.whole]:
            yield from part.spots()


@dataclass(slots=True)
class Within(Origin):
    """Of a value that was worked out from another, so that none of its parts has a finer place."""

    source: Origin
    is_secret: bool = False

    def part(self, key: int | str) -> Origin:
        return self

    def stretch(self, start: int, end: int, *, is_secret: bool = False) -> Origin:
        return Within(self.source, is_secret or self.is_secret)

    def spots(self) -> Iterator[At]:
        for spot in self.source.spots():
            yield replace(spot, is_secret=True) if self.is_secret else spot


@dataclass(slots=True)
class Joined(Origin):
    """Of a text made of others. Each has its offset in it, its length and its origin."""

    pieces: Sequence[tuple[int, int, Origin]]

    @classmethod
    def of(cls, texts: Iterable[Located], gap: int) -> Joined:
        pieces, offset = [], 0
        for text, origin in texts:
            pieces.append((offset, len(text), origin))
            offset += len(text) + gap
        return cls(pieces)

    def stretch(self, start: int, end: int, *, is_secret: bool = False) -> Origin:
        found = []
        first = max(bisect_right(self.pieces, start, key=lambda piece: piece[0]) - 1, 0)
        last = bisect_right(self.pieces, end, key=lambda piece: piece[0])
        for offset, length, origin in self.pieces[first:last]:
            low, high = max(start - offset, 0), min(end - offset, length)
            if low < high:
                inner = origin.stretch(low, high, is_secret=is_secret)
                found.append((offset + low - start, high - low, inner))
        return Joined(found)

    def spots(self) -> Iterator[At]:
        for _, _, origin in self.pieces:
            yield from origin.spots()


@dataclass(slots=True)
class Listed(Origin):
    """Of a long list, whose items' origins are worked out one by one."""

    length: int
    origin_at: Callable[[int], Origin]

    def part(self, key: int | str) -> Origin:
        is_there = isinstance(key, int) and key < self.length
        return Deferred(self.origin_at, key) if is_there else NOWHERE

    def spots(self) -> Iterator[At]:
        for position in range(self.length):
            yield from self.origin_at(position).spots()


class Deferred(Origin):
    """What `make(*given)` returns, which is called when the origin is first looked at."""

    __slots__ = ("_found", "_given", "_make")

    def __init__(self, make: Callable[..., Origin], *given: Any) -> None:
        self._make, self._given = make, given
        self._found: Origin | None = None

    def _get(self) -> Origin:
        if self._found is None:
            self._found = self._make(*self._given)
        return self._found

    def part(self, key: int | str) -> Origin:
        return Deferred(lambda: self._get().part(key))

    def stretch(self, start: int, end: int, *, is_secret: bool = False) -> Origin:
        return Deferred(lambda: self._get().stretch(start, end, is_secret=is_secret))

    def spots(self) -> Iterator[At]:
        return self._get().spots()


def parts_of(origin: Origin, positions: Iterable[int]) -> list[Origin]:
    return [origin.part(position) for position in positions]


UNPLACED = "?"
"""Begins the path of a turn that a rule made up. `before` can go by it, but it is no place."""
_OWN = {name: At(name) for name in FIELDS}


class FieldOrigins:
    """Where the fields of a walk lie in the case that is being scored."""

    def __init__(
        self,
        timeline: Timeline,
        outer: FieldOrigins | None = None,
        replaced: Mapping[str, Located] | None = None,
    ) -> None:
        """`replaced` holds what `with` gave a used metric."""
        self.timeline, self.outer, self.replaced = timeline, outer, replaced or {}
        self.case = timeline.case

    def of_field(self, name: str) -> Origin:
        if name == "tools_called" and self.case.turns and name not in self.replaced:
            calls = self.case.tools_called or []
            return Listed(len(calls), lambda position: self.of_call(calls[position]))
        return self._turns if name == "turns" and name in self.replaced else self._plain(name)

    def of_call(self, call: Any) -> Origin:
        """Of one of the case's calls: in its turn, if a turn holds it."""
        if place := self.timeline.call_places.get(id(call)):
            return self.of_field("turns").part(place[0]).part("tools_called").part(place[1])
        position = self._call_positions.get(id(call))
        return NOWHERE if position is None else self._plain("tools_called").part(position)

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
        own, outer = getattr(self.case, name), getattr(self.outer.case, name)
        is_derived_anew = own is not outer and own != outer
        return NOWHERE if is_derived_anew else self.outer.of_field(name)

    @cached_property
    def _turns(self) -> Origin:
        def turn(position: int) -> Origin:
            origin = self._plain("turns").part(position)
            spots = list(origin.spots())
            is_one_place = len(spots) == 1 and spots[0].path.endswith("]")
            return origin if is_one_place else At(f"{UNPLACED}{id(self)}[{position}]")

        return Listed(len(self.case.turns or ()), turn)

    @cached_property
    def _call_positions(self) -> dict[int, int]:
        return {id(call): position for position, call in enumerate(self.case.tools_called or ())}

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        turns = self.of_field("turns")
        positions: dict[str, list[int]] = {}
        for position in range(len(self.case.turns or ())):
            for spot in turns.part(position).spots():
                positions.setdefault(spot.path, []).append(position)
        return positions
