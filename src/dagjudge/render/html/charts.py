"""The geometry of the report's histograms and curves."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from dagjudge.analysis.findings import Curve
from dagjudge.model.result import Result
from dagjudge.model.values import DECIMALS

BINS = 10


class Bar(NamedTuple):
    total: int
    failed: int


def bin_of(score: float) -> int:
    """The last bin also holds 1."""
    return min(int(round(score * BINS, DECIMALS - 1)), BINS - 1)


def histogram(results: Iterable[Result]) -> list[Bar]:
    """Empty where nothing has a score."""
    scored = [(bin_of(r.score), r.passed) for r in results if r.score is not None]
    totals = Counter(place for place, _ in scored)
    failed = Counter(place for place, passed in scored if passed is False)
    return [Bar(totals[place], failed[place]) for place in range(BINS)] if scored else []


@dataclass(frozen=True)
class Axis:
    """From round values at or beyond the data's ends onto `first` to `last` in the picture."""

    ticks: list[float]
    first: float
    last: float

    @classmethod
    def over(cls, values: Sequence[float], first: float, last: float) -> "Axis":
        low, high = min(values, default=0), max(values, default=1)
        if low >= 0 and high <= 1 and (high > 0.1 or low == high):
            low, high = 0, 1
        elif math.isclose(low, high):
            low, high = sorted((0, 2 * high))
        rough = high / 5 - low / 5
        power = 10 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        steps = range(math.floor(low / step), math.ceil(high / step) + 1)
        return cls([count * step for count in steps], first, last)

    def place(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self.first + share * (self.last - self.first), 1)


@dataclass(frozen=True)
class Plot:
    x: Axis
    y: Axis
    lines: dict[str, list[tuple[float, float]]]
    left_out: int
    """Points that are not finite."""

    @classmethod
    def of(cls, curve: Curve) -> "Plot":
        finite = {
            name: [point for point in points if all(map(math.isfinite, point))]
            for name, points in curve.lines.items()
        }
        everything = [point for points in finite.values() for point in points]
        x = Axis.over([point[0] for point in everything], 52, 408)
        y = Axis.over([point[1] for point in everything], 226, 10)
        lines = {
            name: [place for place, _ in groupby((x.place(a), y.place(b)) for a, b in points)]
            for name, points in finite.items()
        }
        return cls(x, y, lines, sum(map(len, curve.lines.values())) - len(everything))
