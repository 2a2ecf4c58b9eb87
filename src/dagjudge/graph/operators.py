"""What the operators mean. None guesses: a value of the wrong type is an error."""

import math
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

from dagjudge.functions.data import identity
from dagjudge.graph.stops import Failed
from dagjudge.values import DECIMALS, Illegible, brief, composed, describe, plain

MAX_JOINED_LENGTH = 10_000_000
_SPELT = re.compile(r"[-+]?\d+([.,]\d+)?|true|false|yes|no", re.IGNORECASE)
_READ_NUMBER = "`number(…)` reads a number from text."

ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
}
ORDERINGS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def is_number(value: Any) -> bool:
    return isinstance(value, int | float | Real | Decimal)


def as_number(value: Any, what: str) -> float:
    if not is_number(value):
        fix = f" {_READ_NUMBER}" if isinstance(value, str) and re.search(r"\d", value) else ""
        raise Failed(f"`{what}` must be a number, but is {describe(value)}.{fix}")
    number: float = value if isinstance(value, int) else float(value)
    if isinstance(number, float) and not math.isfinite(number):
        raise Failed(f"`{what}` is {value}, which is no finite number.")
    return number


def as_truth(value: Any, what: str) -> bool:
    if value is True or value is False:
        return value
    if is_number(value) and value in (0, 1):
        return bool(value)
    raise Failed(f"`{what}` must be yes or no, but is {describe(value)}. Compare it.")


def as_score(value: Any, what: str) -> float | bool:
    """A number from 0 to 1. Yes and no stay as they are, so that `and` and `not` can read them."""
    if isinstance(value, bool):
        return value
    score = round(as_number(value, what), DECIMALS)
    if not 0 <= score <= 1:
        raise Failed(f"A score runs from 0 to 1, but `{what}` is {brief(score)}.")
    return abs(float(score))


def as_list(value: Any, what: str) -> list[Any]:
    if not isinstance(value, list | tuple):
        raise Failed(f"`{what}` must be a list, but is {describe(value)}.")
    return list(value)


def as_evidence(value: Any, what: str) -> Any:
    """JSON data for a judge, who would otherwise grade a memory address without complaint."""
    try:
        return plain(value, strict=True)
    except Illegible as part:
        raise Failed(f"`{what}` holds {part}, which a judge cannot read. Make it text.") from None


def refuse_lookalikes(values: Sequence[Any], names: Sequence[str]) -> None:
    """Two values to be tested for equality. A table's `3` and `true` are text, and never match."""
    for text, other, name in ((values[0], values[1], names[0]), (values[1], values[0], names[1])):
        if is_number(other) and isinstance(text, str) and _SPELT.fullmatch(text.strip()):
            fix = "Compare it with text." if isinstance(other, bool) else _READ_NUMBER
            raise Failed(f"`{name}` is {describe(text)}, never {describe(other)}. {fix}")


def calculate(symbol: str, left: Any, right: Any, names: tuple[str, str]) -> Any:
    if symbol == "+" and type(left) is type(right) and isinstance(left, str | list):
        if len(left) + len(right) > MAX_JOINED_LENGTH:
            raise Failed(f"`{' + '.join(names)}` would be longer than {MAX_JOINED_LENGTH:,}.")
        return left + right
    operands = as_number(left, names[0]), as_number(right, names[1])
    whole = f" {symbol} ".join(names)
    try:
        value = ARITHMETIC[symbol](*operands)
        as_number(float(value), whole)
    except ZeroDivisionError:
        raise Failed(f"`{whole}` divides by zero.") from None
    except OverflowError:
        raise Failed(f"`{whole}` is too large.") from None
    return value


def compare(symbol: str, left: Any, right: Any, names: tuple[str, str]) -> bool:
    if symbol in ("==", "!="):
        return equal(left, right) == (symbol == "==")
    if symbol in ("in", "not in"):
        return _holds(right, left, names) == (symbol == "in")
    # Text has no order here, because "10" < "9" would be a silently wrong answer.
    left, right = as_number(left, names[0]), as_number(right, names[1])
    return ORDERINGS[symbol](round(left, DECIMALS), round(right, DECIMALS))


def equal(left: Any, right: Any) -> bool:
    if isinstance(left, str) and isinstance(right, str):
        return left == right or composed(left) == composed(right)
    if is_number(left) and is_number(right):
        left, right = as_number(left, "a compared value"), as_number(right, "a compared value")
        return bool(round(left, DECIMALS) == round(right, DECIMALS))
    return identity(left) == identity(right)


def _holds(whole: Any, part: Any, names: tuple[str, str]) -> bool:
    if isinstance(whole, str):
        if not isinstance(part, str):
            raise Failed(f"To be found in text, `{names[0]}` must be text, not {describe(part)}.")
        return composed(part) in composed(whole)
    if isinstance(whole, list | tuple | set | frozenset | Mapping):
        return any(equal(part, item) for item in whole)
    raise Failed(f"`{names[1]}` must be text, a list or a map, but is {describe(whole)}.")
