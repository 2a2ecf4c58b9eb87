"""Finds the units that a node judged in the text that they were cut from."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple


class Marked(NamedTuple):
    field: str
    pieces: list[tuple[str, int | None]]
    """The whole text in order: each unit with its place among the units, and what lies between."""

    @property
    def found(self) -> set[int]:
        return {place for _, place in self.pieces if place is not None}


def mark(units: Sequence[Any], fields: Mapping[str, Any]) -> Marked | None:
    """In the text that holds the most units in their order; of equals, the output or the first.

    None where no text holds half of them: they are then paraphrases, or whole items of a list.
    """
    best, most = None, (len(units) - 1) // 2
    for field in sorted(fields, key=lambda name: name != "output"):
        for text in _texts(fields[field]):
            marked = Marked(field, list(_cut(text, units)))
            if (found := len(marked.found)) > most and (
                found == len(units) or len(marked.pieces) > 1
            ):
                best, most = marked, found
            if most == len(units):
                return best
    return best


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def _cut(text: str, units: Sequence[Any]) -> Iterator[tuple[str, int | None]]:
    position = 0
    for place, unit in enumerate(units):
        if isinstance(unit, str) and unit and (start := text.find(unit, position)) >= 0:
            if start > position:
                yield text[position:start], None
            yield unit, place
            position = start + len(unit)
    if position < len(text):
        yield text[position:], None
