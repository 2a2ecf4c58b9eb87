"""Any value of a case, as JSON, as text and as a message names it."""

import json
import math
import re
import unicodedata
from collections.abc import Iterator, Mapping
from decimal import Decimal
from functools import partial
from typing import Any

from dagjudge.model.media import Media
from dagjudge.model.redaction import redacted

DECIMALS = 9
"""Scores and compared numbers are rounded to this, so that float error decides nothing."""
_SMALL = 1e-4
_ADDRESS = re.compile(r"<.* at 0x[0-9a-fA-F]+>")


class Illegible(Exception):
    """Holds the description of a value that has no text of its own."""


def plain(value: Any, *, strict: bool = False, _above: tuple[int, ...] = ()) -> Any:
    """The value as JSON data. A model loses its null fields; an unknown object becomes text.

    With `strict`, a value that no reader could make sense of is an `Illegible` error.
    """
    if value is None or type(value) in (str, bool, int):
        return value
    if isinstance(value, float):
        if strict and not _above and not math.isfinite(value):
            raise Illegible(f"the value {value}")
        return float(value) if math.isfinite(value) else str(value)
    if isinstance(value, Mapping | list | tuple):
        if id(value) in _above:
            return "…"
        inner = partial(plain, strict=strict, _above=(*_above, id(value)))
        if isinstance(value, Mapping):
            return {str(key): inner(item) for key, item in value.items()}
        return list(map(inner, value))
    if not isinstance(value, str) and (media := Media.recognise(value)):
        return media.reference()
    if strict and isinstance(value, bytes | bytearray | Iterator):
        raise Illegible(describe(value))
    from pydantic_core import to_jsonable_python

    text = _legible if strict else str
    try:
        return to_jsonable_python(
            value, exclude_none=True, fallback=text, inf_nan_mode="strings", bytes_mode="base64"
        )
    except ValueError:  # It holds itself.
        return text(value)


def _legible(value: Any) -> str:
    """An object's own text. A `repr`, as of an HTTP response, is not what the application said."""
    kind: Any = type(value)
    has_text = kind.__str__ is not object.__str__ and not isinstance(value, BaseException)
    if not has_text or _ADDRESS.fullmatch(text := str(value)):
        raise Illegible(describe(value))
    return text


def rounded(number: float) -> float:
    """A number as it is compared: without float error, but a small one never becomes 0."""
    return round(number, DECIMALS) if abs(number) >= _SMALL else float(f"{number:.11e}")


def scalar(value: Any) -> Any:
    """A Decimal or one of NumPy's scalars as Python's own number or truth; else the value."""
    if isinstance(value, Decimal):
        return float(value)
    return value.item() if getattr(value, "shape", None) == () else value


def copied(value: Any) -> Any:
    """Its lists and maps anew, for users' code to change. Other objects may not bear copying."""
    if type(value) is dict:
        return {key: copied(item) for key, item in value.items()}
    return list(map(copied, value)) if type(value) is list else value


def as_text(value: Any) -> str:
    """Text as it is, a number without float noise, anything else as JSON."""
    if isinstance(value, float):
        return repr(round(float(value), DECIMALS) or rounded(float(value))).removesuffix(".0")
    data = plain(value)
    return data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)


def strict_text(value: Any) -> str:
    """`as_text`, for a value that is to be judged. Raises ValueError if it has no text."""
    if type(value) is str:
        return value
    try:
        return as_text(plain(value, strict=True))
    except Illegible as part:
        raise ValueError(f"The value is or holds {part}, which has no text.") from None


def brief(value: Any, limit: int = 60) -> str:
    """The value on one short line, for a reason or a message. Text is quoted."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    text = value if type(value) is str else as_text(value)
    if len(line := " ".join(text[: limit + 8].split())) <= limit < len(text) - 8:
        line = " ".join(text[: limit * 4].split())
    if len(line) > limit:
        line = line[: limit - 1] + "…"
    return f'"{line}"' if isinstance(value, str) else line


def describe(value: Any) -> str:
    """The value with its type, for a message about the wrong type."""
    match value:
        case None:
            return "null"
        case bool():
            return brief(value)
        case int() | float():
            return f"the number {brief(value)}"
        case str():
            return f"the text {brief(value)}"
        case list() | tuple():
            return f"the list {brief(value)}"
        case Mapping():
            return f"the map {brief(value)}"
        case Media():
            return {"image": "an image", "audio": "audio"}.get(value.kind, f"a {value.kind}")
    return f"an object of type {type(value).__name__}"


def counted(number: int, noun: str) -> str:
    """`1 case`, `2 cases`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    """The text with control characters spelt out: they would steer a terminal or break XML.

    All text that is shown passes through here, so it is also redacted.
    """
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], redacted(text))


def composed(text: str) -> str:
    """The one spelling of texts that look the same, such as Korean saved on macOS and elsewhere."""
    return unicodedata.normalize("NFC", text)
