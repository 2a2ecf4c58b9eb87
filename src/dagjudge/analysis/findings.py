"""What an analysis of a whole run gives, and how its cells are written."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from decimal import ROUND_FLOOR, Decimal
from itertools import count
from typing import Any

from dagjudge.model.values import as_text, printable

_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?\Z)(\s*[=+\-@＝＋－＠]|\t)")


@dataclass(frozen=True)
class Scalar:
    title: str
    value: float
    _: KW_ONLY
    interval: tuple[float, float] | None = None
    """At 95%."""
    note: str = ""


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str | float | None]]
    _: KW_ONLY
    note: str = ""


@dataclass(frozen=True)
class Listing(Table):
    """A table of long texts. The terminal shows every row, each as a paragraph."""

    _: KW_ONLY
    heads: int = 1
    """How many of the columns make a row's heading."""


@dataclass(frozen=True)
class Curve:
    title: str
    lines: Mapping[str, Sequence[tuple[float, float]]]
    """The points of each line, by its name."""
    _: KW_ONLY
    x: str = ""
    y: str = ""
    note: str = ""


@dataclass(frozen=True)
class Message:
    """Stands in for a figure that cannot be had, and says why."""

    title: str
    note: str


Finding = Scalar | Table | Curve | Message


def figure(value: str | float | None) -> str:
    """A cell as people read it. Rounding never makes a perfect 0 or 1 of what is not."""
    if value is None:
        return "–"
    if isinstance(value, str):
        return value
    if isinstance(value, int):
        return f"{value:,}"
    if 0 < abs(value) < 0.0005:
        return f"{value:.1g}"
    return f"{min(value, 0.999) if value < 1 else value:,.3f}"


def span(interval: tuple[float, float] | None) -> str | None:
    """An interval as a table's cell."""
    return " to ".join(map(figure, interval)) if interval else None


def roundest(above: float, at_most: float) -> float:
    """The number in this range that is shortest to type. Rounding a cut-off could move cases."""
    exact = Decimal(repr(float(at_most)))
    floors = (exact.scaleb(places).to_integral(ROUND_FLOOR).scaleb(-places) for places in count())
    return next(float(floor) for floor in floors if float(floor) > above or floor == exact)


def as_cell(value: Any) -> str:
    """A CSV cell. Text that a spreadsheet would run as a formula gets a leading `'`."""
    if value is None:
        return ""
    if isinstance(value, int | float):
        return str(value)
    text = printable(as_text(value).replace("\r\n", "\n"))
    return f"'{text}" if _FORMULA.match(text) else text


def from_cell(cell: str) -> str:
    """Without the `'` that `as_cell` added."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell
