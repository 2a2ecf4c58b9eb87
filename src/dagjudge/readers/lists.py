"""Lists, maps and chunks of text, from Python's objects or from the text of a cell."""

import ast
import json
import re
import warnings
from collections.abc import Mapping, Set
from contextlib import suppress
from dataclasses import fields, is_dataclass
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, SkipValidation

from dagjudge.model.media import Media
from dagjudge.model.values import as_text, brief, describe
from dagjudge.readers.limits import check_depth, parse_json
from dagjudge.readers.names import fold

MALFORMED = (AttributeError, LookupError, OverflowError, TypeError)
"""What a format's reader raises if the inside of what it recognised is not as the format says."""

_CHUNK_KEYS = (
    *("pagecontent", "text", "content", "chunk", "chunktext", "passage", "context"),
    *("document", "node", "snippet", "body", "kwargs"),
)


def as_list(value: Any) -> list[Any] | None:
    """Several values as a list, and one value as a list of one. Blank text is absent."""
    if value is None or isinstance(value, list):
        return value
    if isinstance(value, str):
        return [value] if value.strip() else None
    if isinstance(value, Set):
        raise ValueError("a set has no order: give a list")
    if isinstance(value, Mapping | BaseModel | bytes) or not hasattr(value, "__iter__"):
        return [value]
    return list(value)


def as_data(value: Any) -> Any:
    """Another library's model or dataclass as a map. Any other value stays as it is."""
    if type(value) is dict or isinstance(value, Media):
        return value
    if isinstance(value, BaseModel):
        return value.model_dump(warnings=False)
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    return value


def chunk_text(chunk: Any) -> str | None:
    """The text of a retrieved document, or None if the value is no such document."""
    if isinstance(chunk, str):
        return chunk
    data = as_data(chunk)
    if not isinstance(data, Mapping):
        own = (getattr(chunk, name, None) for name in ("page_content", "text"))
        return next((text for text in own if isinstance(text, str)), None)
    held = {fold(str(key)): value for key, value in data.items()}
    texts = [chunk_text(held[key]) for key in _CHUNK_KEYS if key in held]
    return next(filter(None, texts), "" if "" in texts else None)


def as_texts(value: Any) -> list[str] | None:
    items = as_list(value)
    if items is None:
        return None
    return [item if isinstance(item, str) else _item_text(item) for item in items]


def _item_text(item: Any) -> str:
    if item is None or isinstance(item, list | tuple | bytes):
        raise ValueError(f"each item must be text, but one is {describe(item)}")
    if (text := chunk_text(item)) is not None:
        return text
    return str(item) if isinstance(item, float) else as_text(item)


# Validation would turn a TextWithMedia into plain text.
Texts = Annotated[list[SkipValidation[str]] | None, BeforeValidator(as_texts)]


# A cell of a table holds a list or a map as JSON or as a Python literal.

_QUOTED = r"""(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""
# NumPy prints an array without commas, and Python would read that as one long text.
_ARRAY = re.compile(rf"\[\s*{_QUOTED}(?:\s+{_QUOTED})++\s*\]", re.DOTALL)
_DECIMAL_COMMA = re.compile(r"\s*(0,\d+|\d+,(\d{1,2}|\d{4,}))\s*")


def structure(cell: str) -> Any:
    """The list or map in a cell, as JSON or a Python literal. Raises ValueError if it has none."""
    text = cell.strip()
    try:
        return parse_json(text)
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at").lower()
    if _ARRAY.fullmatch(text):
        text = f"[{', '.join(re.findall(_QUOTED, text, re.DOTALL))}]"
    try:
        with warnings.catch_warnings(action="ignore"):  # An unknown escape stays as typed.
            tree = ast.parse(text, mode="eval")
        value = ast.literal_eval(tree)
    except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
        value = None
    if not isinstance(value, list | dict) or not all(map(_is_faithful, ast.walk(tree))):
        raise ValueError(f"{brief(cell)} is neither JSON ({cause}) nor a Python list or map")
    check_depth(value)
    return value


def _is_faithful(node: ast.AST) -> bool:
    """Whether this part of a literal is data that loses nothing: no set, `...` or repeated key."""
    if isinstance(node, ast.Dict):
        return len({ast.dump(key) for key in node.keys if key}) == len(node.keys)
    if isinstance(node, ast.Constant):
        return isinstance(node.value, str | int | float | None)
    return not isinstance(node, ast.Set)


def looks_structured(cell: str) -> bool:
    """Whether the cell starts as a list or a map does."""
    return cell.lstrip().startswith(("[", "{"))


def cell_data(value: Any) -> Any:
    """The list or map that a cell holds as text. Any other value stays as it is."""
    if isinstance(value, str) and looks_structured(value):
        with suppress(ValueError):
            return structure(value)
    return value


def parsed(value: Any) -> Any:
    """The list, map or text that travels as JSON text. Any other value stays as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[", '"')):
        with suppress(ValueError):
            return parse_json(value)
    return value


def with_decimal_point(cell: str) -> str:
    """`1,5` as `1.5`. `1,500` has two readings, and is left to be refused."""
    return cell.replace(",", ".") if _DECIMAL_COMMA.fullmatch(cell) else cell


def pieces(cell: str, separator: str) -> list[str] | None:
    """The cell's items, or None if it holds only separators."""
    return [item for piece in cell.split(separator) if (item := piece.strip())] or None
