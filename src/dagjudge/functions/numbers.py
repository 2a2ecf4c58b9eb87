"""Arithmetic and logic on numbers, on lists of them, and on times.

Yes counts as 1 and no as 0. A time is a number of seconds, and nothing here reads a clock.
"""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from numbers import Real
from typing import Any

from dagjudge.model.values import DECIMALS, brief, describe

MAX_RANGE = 1_000_000

_NUMBER = re.compile(r"[+-]?(?:(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?")

# `fromisoformat` takes any character after the date, and would read a zone there as an hour.
_DATE = re.compile(r"\d{4}(?:-\d\d-\d\d|\d{4}|-?W\d\d-?\d)(?:[T ]|$)")


def mean(values: Sequence[float]) -> float:
    """The average of a list of numbers; of yes and no, the share of yes."""
    return sum_(_some(values)) / len(values)


def min_(values: Sequence[float]) -> float:
    """The smallest of a list of numbers."""
    return min(_numbers(_some(values)))


def max_(values: Sequence[float]) -> float:
    """The largest of a list of numbers."""
    return max(_numbers(_some(values)))


def sum_(values: Sequence[float]) -> float:
    """The total of a list of numbers; of yes and no, how many are yes."""
    numbers = _numbers(values)
    if all(isinstance(number, int) for number in numbers):
        return sum(numbers)
    try:
        total = math.fsum(numbers)
    except OverflowError:
        raise ValueError("The total is too large for a number.") from None
    # What is left of 0.1 + 0.2 - 0.3 is the error in writing those numbers in binary.
    return 0.0 if abs(total) <= sum(map(math.ulp, numbers)) else total


def abs_(value: float) -> float:
    """The number without its sign."""
    return abs(_finite(value))


def log2(value: float) -> float:
    """The logarithm to base 2 of a number above 0."""
    if _finite(value) <= 0:
        raise ValueError(f"Only a number above 0 has a logarithm, not {brief(value)}.")
    return math.log2(value)


def round_(value: float, digits: int = 0) -> float:
    """The number rounded to so many decimals, halves away from zero: 2.5 gives 3."""
    if abs(digits) > DECIMALS:
        raise ValueError(f"`digits` must be from -{DECIMALS} to {DECIMALS}, not {digits}.")
    # Float error goes first, so that 1.15 * 10 is the half that it looks.
    decimal = Decimal(repr(round(_finite(value), DECIMALS + 3)))
    context = Context(prec=max(decimal.adjusted(), 0) + DECIMALS + 2, rounding=ROUND_HALF_UP)
    rounded = context.quantize(decimal, Decimal(f"1e{-digits}"))
    return float(rounded) + 0.0 if digits > 0 else int(rounded)


def any_(values: Sequence[float]) -> bool:
    """Whether at least one of a list is yes; no for an empty list."""
    return any(_answers(values))


def all_(values: Sequence[float]) -> bool:
    """Whether every one of a list is yes; yes for an empty list."""
    return all(_answers(values))


def average_precision(values: Sequence[float]) -> float:
    """How early the yeses come in a ranked list of yes and no, from 0 to 1; 0 with no yes."""
    ranks = [rank for rank, answer in enumerate(_answers(values), 1) if answer]
    return mean([found / rank for found, rank in enumerate(ranks, 1)]) if ranks else 0.0


def range_(start: int, stop: int | None = None) -> list[int]:
    """The whole numbers from `start` up to but not including `stop`; `range(3)` is [0, 1, 2]."""
    if stop is None:
        start, stop = 0, start
    if stop - start > MAX_RANGE:
        raise ValueError(f"A range holds at most {MAX_RANGE:,} numbers, not {stop - start:,}.")
    return list(range(start, stop))


def number(text: str | float) -> float:
    """The number that a text spells, such as "42", "-0.5" or "1,250.00"."""
    if not isinstance(text, str):
        return _finite(text)
    spelling = text.strip().replace("\N{MINUS SIGN}", "-")
    if not _NUMBER.fullmatch(spelling):
        raise ValueError(f"{brief(text)} is not a number such as 42, -0.5 or 1,250.00.")
    digits = spelling.replace(",", "")
    if not math.isfinite(float(digits)):
        raise ValueError(f"{brief(text)} is too large for a number.")
    if not float(digits) and digits.lower().partition("e")[0].strip("+-0."):
        raise ValueError(f"{brief(text)} is too close to 0 for a number.")
    return int(digits) if digits.lstrip("+-").isdecimal() else float(digits)


def _some(values: Sequence[float]) -> Sequence[float]:
    if not values:
        raise ValueError("The list is empty.")
    return values


def _numbers(values: Sequence[Any]) -> list[float]:
    return [_finite(value, f"Item {place}") for place, value in enumerate(values, 1)]


def _finite(value: Any, subject: str = "The value") -> float:
    if isinstance(value, int):
        return int(value)
    if not isinstance(value, Real | Decimal):
        raise ValueError(f"{subject} is {describe(value)}, not a number.")
    if not math.isfinite(value):
        raise ValueError(f"{subject} is {value}, not a finite number.")
    return float(value)


def _answers(values: Sequence[Any]) -> list[bool]:
    for place, value in enumerate(values, 1):
        if not (isinstance(value, Real) and round(float(value), DECIMALS) in (0, 1)):
            raise ValueError(f"Item {place} is {describe(value)}, not yes, no, 1 or 0.")
    return [bool(round(value)) for value in values]


def time(value: Any) -> float:
    """The seconds from 1970 to an ISO 8601 date or time, which is in UTC unless it has a zone."""
    spelling = value.isoformat() if isinstance(value, date) else value
    if isinstance(spelling, str) and _DATE.match(spelling := spelling.strip().upper()):
        with suppress(ValueError):
            moment = datetime.fromisoformat(spelling)
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    raise ValueError(
        'Expected an ISO 8601 date or time such as "2024-05-15" or "2024-05-15T15:00:00+09:00", '
        f"not {describe(value)}."
    )


def read_duration(value: Any) -> float | None:
    """The seconds of a number, a `timedelta` or an ISO 8601 duration; None for anything else."""
    if isinstance(value, str):
        from pydantic import TypeAdapter

        try:
            value = TypeAdapter(timedelta).validate_python(value)
        except ValueError:
            return None
    if isinstance(value, timedelta):
        value = value.total_seconds()
    return round(value, DECIMALS) if type(value) in (int, float) and value >= 0 else None


def hours(number: float) -> float:
    """The seconds in this many hours."""
    return number * 3600


def days(number: float) -> float:
    """The seconds in this many days of 24 hours."""
    return number * hours(24)
