"""Lists joined, paired and put in order."""

import math
from collections.abc import Hashable, Sequence
from itertools import pairwise
from numbers import Real
from typing import Any

from dagjudge.functions.data import identity
from dagjudge.functions.general import pick
from dagjudge.functions.numbers import number
from dagjudge.functions.text import comparable
from dagjudge.model.values import as_text, brief, counted, describe, scalar


def flatten(values: Sequence[Any]) -> list[Any]:
    """The list with each list in it replaced by its items, one level deep."""
    return [
        item for value in values for item in (value if isinstance(value, list | tuple) else [value])
    ]


def unique(values: Sequence[Any]) -> list[Any]:
    """The list without repeats, in the order of first appearance."""
    first: dict[Hashable, Any] = {}
    for value in values:
        first.setdefault(identity(value), value)
    return list(first.values())


def join(values: Sequence[Any], separator: str = "\n") -> str:
    """The items of a list as one text, by default one to a line."""
    for place, value in enumerate(values, 1):
        if value is None:
            raise ValueError(f"Item {place} is null. Leave it out with `if exists(…)`.")
    return separator.join(map(as_text, values))


def enumerate_(values: Sequence[Any], start: int = 0) -> list[list[Any]]:
    """A pair `[index, item]` for each item of a list, counting from `start`."""
    return [[index, value] for index, value in enumerate(values, start)]


def zip_(first: Sequence[Any], second: Sequence[Any]) -> list[list[Any]]:
    """A pair for each position of two lists, which must be equally long."""
    if len(first) != len(second):
        raise ValueError(
            f"The first list has {counted(len(first), 'item')}, but the second has {len(second):,}."
        )
    return [list(pair) for pair in zip(first, second, strict=True)]


def sorted_(values: Sequence[Any], by: str | None = None, descending: bool = False) -> list[Any]:
    """A list of numbers, texts or lists in order; with `by`, maps in the order of that key."""
    keys = [_order(value if by is None else pick(value, [by])[by]) for value in values]
    try:
        order = sorted(range(len(keys)), key=keys.__getitem__, reverse=descending)
    except TypeError:
        raise ValueError("The list mixes numbers, texts or lists, so it has no order.") from None
    _refuse_misordered_digits(sorted(key for key in keys if isinstance(key, str)))
    return [values[index] for index in order]


def _order(value: Any) -> Any:
    match value := scalar(value):
        case str():
            return comparable(value)
        case list() | tuple():
            return tuple(map(_order, value))
        case Real() if not math.isnan(value):
            return value
    raise ValueError(f'There is no order for {describe(value)}. Sort maps with `by = "KEY"`.')


def _refuse_misordered_digits(texts: Sequence[str]) -> None:
    try:
        spelt = [(number(text), text) for text in texts]
    except ValueError:
        return
    for (low, first), (high, second) in pairwise(spelt):
        if low > high:
            raise ValueError(
                f"As text, {brief(first)} comes before {brief(second)}. "
                "Read the numbers with `number(…)` first."
            )
