"""Cells of a CSV file that a spreadsheet opens without running anything."""

import re
from typing import Any

from dagjudge.model.values import as_text, printable

_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?\Z)(\s*[=+\-@＝＋－＠]|\t)")


def as_cell(value: Any) -> str:
    """Text that would be run as a formula gets a leading `'`."""
    if value is None:
        return ""
    if isinstance(value, int | float):
        return str(value)
    text = printable(as_text(value).replace("\r\n", "\n"))
    return f"'{text}" if _FORMULA.match(text) else text


def from_cell(cell: str) -> str:
    """Without the `'` that `as_cell` added."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell
