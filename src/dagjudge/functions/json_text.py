"""JSON read from text, and compared field by field."""

import json
import math
from collections.abc import Iterator, Mapping
from typing import Any, NoReturn

from dagjudge.functions.data import as_map, identity
from dagjudge.functions.interface import Explained
from dagjudge.functions.text import comparable
from dagjudge.model.values import brief, counted, describe
from dagjudge.readers.limits import MAX_DEPTH, check_depth

_SHOWN = 10
_ABSENT = object()


class _Unreadable(ValueError):
    """The text may well be JSON, so `is_json` cannot say no."""


def is_json(text: str) -> bool | Explained[bool]:
    """Whether the text is strict JSON, with nothing around it."""
    try:
        parse_json(text)
    except _Unreadable:
        raise
    except ValueError as problem:
        return Explained(False, str(problem))
    return True


def parse_json(text: str) -> Any:
    """The value that a JSON text spells; an error if it is not JSON."""
    too_deep = _Unreadable(f"The text is nested more than {MAX_DEPTH} deep, too deep to read.")
    try:
        value = json.loads(text, parse_constant=_refuse, parse_float=_float, parse_int=_int)
    except json.JSONDecodeError as problem:
        if text.lstrip().startswith("```"):
            raise ValueError("The text is not JSON: it is inside a Markdown code fence.") from None
        cause = problem.msg[0].lower() + problem.msg[1:].removesuffix(" at")
        raise ValueError(
            f"The text is not JSON: {cause} at line {problem.lineno}, column {problem.colno}."
        ) from None
    except RecursionError:
        raise too_deep from None
    try:
        check_depth(value)
    except ValueError:
        raise too_deep from None
    return value


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"The text is not JSON, which has no {constant}.")


def _float(digits: str) -> float:
    if math.isinf(number := float(digits)):
        raise _Unreadable("The JSON holds a number too large to read.")
    return number


def _int(digits: str) -> int:
    _float(digits)
    return int(digits)


def field_accuracy(value: Any, expected: Any, allow_extra: bool = False) -> Explained[float]:
    """The share of the fields, at any depth, in which a value equals the expected map or list."""
    fields = _compared(value, expected, allow_extra)
    faults = [f"`{path}` {fault}" for path, fault in fields if fault]
    right = len(fields) - len(faults)
    reason = f"Right in {right:,} of {counted(len(fields), 'field')}"
    if faults:
        more = [f"and {len(faults) - _SHOWN:,} more"] if len(faults) > _SHOWN else []
        reason += ": " + "; ".join(faults[:_SHOWN] + more)
    return Explained(right / len(fields), f"{reason}.")


def differing_paths(value: Any, expected: Any, allow_extra: bool = False) -> list[str]:
    """The paths, such as `$.items[0].price`, of the fields in which two values differ."""
    return [path for path, fault in _compared(value, expected, allow_extra) if fault]


def _compared(value: Any, expected: Any, allow_extra: bool) -> list[tuple[str, str | None]]:
    for name, each in (("value", value), ("expected", expected)):
        if isinstance(each, str):
            raise ValueError(f"`{name}` is text. Read it with `parse_json(…)` first.")
    if _parts(expected) is None:
        raise ValueError(f"`expected` must be a map or a list, not {describe(expected)}.")
    try:
        return list(_fields("$", value, expected, allow_extra))
    except RecursionError:
        raise ValueError("The value is nested too deeply to compare.") from None


def _fields(
    path: str, value: Any, expected: Any, allow_extra: bool
) -> Iterator[tuple[str, str | None]]:
    """Each field's path, with what is wrong there."""
    given, wanted = _parts(value), _parts(expected)
    alike = None not in (given, wanted) and (as_map(value) is None) == (as_map(expected) is None)
    given = (given or {}) if alike or expected is _ABSENT else {}
    if allow_extra and alike and as_map(expected) is not None:
        given = {step: item for step, item in given.items() if step in (wanted or {})}
    if steps := {**(wanted or {}), **given}:
        for step in steps:
            pair = given.get(step, _ABSENT), (wanted or {}).get(step, _ABSENT)
            yield from _fields(path + step, *pair, allow_extra)
    elif value is _ABSENT:
        yield path, "is missing"
    elif expected is _ABSENT:
        yield path, "is not expected"
    elif alike or identity(value) == identity(expected):
        yield path, None
    else:
        yield path, f"is {brief(value)}, not {brief(expected)}"


def _parts(value: Any) -> Mapping[str, Any] | None:
    """The items of a list or map, by the step of a path that leads to each."""
    if isinstance(value, list | tuple):
        return {f"[{index}]": item for index, item in enumerate(value)}
    if (fields := as_map(value)) is None:
        return None
    return {_step(comparable(str(key))): item for key, item in fields.items()}


def _step(key: str) -> str:
    return f".{key}" if key.isidentifier() else f"[{json.dumps(key, ensure_ascii=False)}]"
