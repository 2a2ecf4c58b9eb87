"""Reading JSON from text."""

import json
import math
from typing import Any, NoReturn

from dagjudge.functions.explained import Explained

MAX_DEPTH = 100
"""Far more than real data has, and little enough for all that reads the value by recursion."""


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
    level = [value]
    for _ in range(MAX_DEPTH):
        level = [item for parent in level for item in _inside(parent)]
        if not level:
            return value
    raise too_deep


def _inside(value: Any) -> Any:
    return value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"The text is not JSON, which has no {constant}.")


def _float(digits: str) -> float:
    if math.isinf(number := float(digits)):
        raise _Unreadable("The JSON holds a number too large to read.")
    return number


def _int(digits: str) -> int:
    _float(digits)
    return int(digits)
