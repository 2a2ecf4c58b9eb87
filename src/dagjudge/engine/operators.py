"""What the operators mean. None guesses: a value of the wrong type is an error."""

import json
import math
import operator
import re
from ast import literal_eval
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import date
from decimal import Decimal
from numbers import Real
from typing import Any
from warnings import catch_warnings

from dagjudge.engine.stops import Failed
from dagjudge.functions.data import identity
from dagjudge.model.values import (
    DECIMALS,
    Illegible,
    brief,
    composed,
    describe,
    plain,
    rounded,
    scalar,
)

MAX_JOINED_LENGTH = 10_000_000
_SPELT = re.compile(r"[-+]?\d+([.,]\d+)?|true|false|yes|no", re.IGNORECASE)
_READ_NUMBER = "`number(…)` reads a number from text."
READ_TIME = "To compare dates, read each with `time(…)`, as in `time(a) < time(b)`."

ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": operator.mod,
    "**": math.pow,
}
ORDERINGS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def is_number(value: Any) -> bool:
    return isinstance(value, int | float | Real | Decimal)


def is_date(value: Any) -> bool:
    return isinstance(value, date) or (
        isinstance(value, str) and bool(re.match(r"\s*\d{4}-\d\d-\d\d", value))
    )


def as_number(value: Any, what: str) -> float:
    if type(value) is int:
        return value
    if not is_number(value):
        fix = f" {_READ_NUMBER}" if isinstance(value, str) and re.search(r"\d", value) else ""
        fix = f" {READ_TIME}" if is_date(value) else fix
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
        fix = " A map takes two names: `for key, value in …`." if isinstance(value, Mapping) else ""
        raise Failed(f"`{what}` must be a list, but is {describe(value)}.{fix}")
    return list(value)


def as_evidence(value: Any, what: str) -> Any:
    """JSON data for a judge, who would otherwise grade a memory address without complaint."""
    try:
        return plain(value, strict=True)
    except Illegible as part:
        raise Failed(f"`{what}` holds {part}, which has no text. Make it text first.") from None


def refuse_lookalikes(values: Sequence[Any], names: Sequence[str]) -> None:
    """Two values to be tested for equality. A table's `3` and `true` are text, and never match."""
    for text, other, name in ((values[0], values[1], names[0]), (values[1], values[0], names[1])):
        if is_number(other) and isinstance(text, str) and _SPELT.fullmatch(text.strip()):
            fix = "Compare it with text." if isinstance(other, bool) else _READ_NUMBER
            raise Failed(f"`{name}` is {describe(text)}, never {describe(other)}. {fix}")


def same_data(left: Any, right: Any, names: tuple[str, str]) -> bool:
    """Equality of two values whose types only the case decides. Yes is not 1 here."""
    if type(left) is str and type(right) is str:
        return equal(left, right)
    left, right = scalar(left), scalar(right)
    if isinstance(left, bool) == isinstance(right, bool) and equal(left, right):
        return True
    for one, other, (name, other_name) in ((left, right, names), (right, left, names[::-1])):
        if isinstance(one, str) and (fix := _conversion(one, other)):
            raise Failed(
                f"`{name}` is {describe(one)}, but `{other_name}` is {describe(other)}. {fix}"
            )
        is_single = isinstance(one, str) or is_number(one)
        if is_single and isinstance(other, list | tuple) and identity(one) in map(identity, other):
            raise Failed(
                f"`{other_name}` is {describe(other)}, which holds `{name}` but never equals it. "
                "To accept any of its items, use the metric `equals_any`, or `in`."
            )
    return False


def among_data(part: Any, whole: Sequence[Any], names: tuple[str, str]) -> bool:
    """`in` a list, by `same_data`. An equal item settles it, whatever the others spell."""
    doubt = None
    for item in whole:
        try:
            if not isinstance(item, list | tuple) or isinstance(part, list | tuple):
                if same_data(part, item, (names[0], f"an item of {names[1]}")):
                    return True
            elif equal(part, item):
                return True
        except Failed as failed:
            doubt = doubt or failed
    if doubt:
        raise doubt
    return False


def _conversion(text: str, other: Any) -> str | None:
    """How to convert the text, if it spells the other value."""
    if other is None or isinstance(other, str):
        return None
    if isinstance(other, bool):
        spellings = ("true", "yes") if other else ("false", "no")
        return "Give both as text, or both as JSON." if text.strip().lower() in spellings else None
    for read in (float, _with_decimal_comma) if is_number(other) else (json.loads, literal_eval):
        with (
            suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError, Failed),
            catch_warnings(action="ignore"),
        ):
            if equal(read(text.strip()), other):
                function = "number" if is_number(other) else "parse_json"
                return f"Give both the same type, or read the text with `{function}(…)` in a rule."
    return None


def _with_decimal_comma(text: str) -> float:
    is_grouped = re.fullmatch(r"[-+]?\d{1,3}(,\d{3})+(\.\d+)?", text)
    return float(text.replace(",", "" if is_grouped else "."))


def calculate(symbol: str, left: Any, right: Any, names: tuple[str, str]) -> Any:
    if symbol == "+" and not isinstance(left, int | float):
        for joins in (str, list, Mapping):
            if isinstance(left, joins) and isinstance(right, joins):
                return _joined(left, right, names)
    operands = as_number(left, names[0]), as_number(right, names[1])
    whole = f" {symbol} ".join(names)
    try:
        value = ARITHMETIC[symbol](*operands)
        as_number(float(value), whole)
    except ZeroDivisionError:
        raise Failed(f"`{whole}` divides by zero.") from None
    except OverflowError:
        raise Failed(f"`{whole}` is too large.") from None
    except ValueError:
        raise Failed(f"`{whole}` is no real number.") from None
    # What is left of `0.3 - 0.1 - 0.2` is float error, and must equal 0.
    is_error = symbol in ("+", "-") and isinstance(value, float) and abs(value) < 1e-9
    return 0.0 if is_error and abs(value) < 1e-12 * abs(operands[0]) else value


def _joined(left: Any, right: Any, names: tuple[str, str]) -> Any:
    if len(left) + len(right) > MAX_JOINED_LENGTH:
        raise Failed(f"`{' + '.join(names)}` would be longer than {MAX_JOINED_LENGTH:,}.")
    return {**left, **right} if isinstance(left, Mapping) else left + right


def compare(symbol: str, left: Any, right: Any, names: tuple[str, str]) -> bool:
    if symbol in ("==", "!="):
        return equal(left, right) == (symbol == "==")
    if symbol in ("in", "not in"):
        return _holds(right, left, names) == (symbol == "in")
    # Text has no order here, because "10" < "9" would be a silently wrong answer.
    left, right = as_number(left, names[0]), as_number(right, names[1])
    for one, other, name in ((left, right, names[0]), (right, left, names[1])):
        # As a score, yes is 1. But an `amount` of `true` must not pass for one below 5000.
        if isinstance(one, bool) and not 0 <= other <= 1:
            raise Failed(f"`{name}` must be a number, but is {describe(one)}.")
    return ORDERINGS[symbol](rounded(left), rounded(right))


def equal(left: Any, right: Any) -> bool:
    if isinstance(left, str) and isinstance(right, str):
        return left == right or composed(left) == composed(right)
    if is_number(left) and is_number(right):
        left, right = as_number(left, "a compared value"), as_number(right, "a compared value")
        return bool(rounded(left) == rounded(right))
    return identity(left) == identity(right)


def _holds(whole: Any, part: Any, names: tuple[str, str]) -> bool:
    if isinstance(whole, str):
        if not isinstance(part, str):
            raise Failed(f"To be found in text, `{names[0]}` must be text, not {describe(part)}.")
        return composed(part) in composed(whole)
    if isinstance(whole, list | tuple | set | frozenset | Mapping):
        return any(equal(part, item) for item in whole)
    raise Failed(f"`{names[1]}` must be text, a list or a map, but is {describe(whole)}.")
