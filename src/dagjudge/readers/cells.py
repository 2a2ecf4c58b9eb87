"""Lists, maps and numbers that a text cell holds."""

import ast
import json
import re
import warnings
from typing import Any

from dagjudge.model.values import brief
from dagjudge.readers.limits import check_depth, parse_json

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


def with_decimal_point(cell: str) -> str:
    """`1,5` as `1.5`. `1,500` has two readings, and is left to be refused."""
    return cell.replace(",", ".") if _DECIMAL_COMMA.fullmatch(cell) else cell


def pieces(cell: str, separator: str) -> list[str] | None:
    """The cell's items, or None if it holds only separators."""
    return [item for piece in cell.split(separator) if (item := piece.strip())] or None
