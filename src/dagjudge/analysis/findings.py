"""What an analysis of a whole run gives. Every renderer can show each of these."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass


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
class Curve:
    title: str
    lines: dict[str, Sequence[tuple[float, float]]]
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
