"""What changed between runs, as one HTML file: a comparison of two, or the history of many."""

import math
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from dagjudge.analysis import timeline
from dagjudge.analysis.findings import figure, span
from dagjudge.analysis.timeline import History, Point, Series
from dagjudge.render.html import render

_LEFT, _RIGHT, _TOP, _BOTTOM = 48, 880, 26, 216
_MOST_DATES = 6
_BREAKS = (timeline.RULE, timeline.JUDGE)


class Dot(NamedTuple):
    point: Point
    x: float
    y: float
    low: float
    high: float
    tip: str


@dataclass(frozen=True)
class Plot:
    """One measure of a series. Runs are evenly spaced, so that a busy day stays readable."""

    measure: str
    ticks: list[tuple[float, str]]
    dates: list[tuple[float, str]]
    dots: list[Dot]
    lines: list[list[Dot]]
    """Unbroken stretches. Figures on either side of a break cannot be compared."""
    breaks: list[tuple[float, str]]

    @classmethod
    def of(cls, series: Series, measure: str) -> "Plot":
        points = series.points
        ends = [end for point in points for end in point.intervals.get(measure) or ()] or [0, 1]
        # In tenths, around the intervals.
        least, most = min(9, math.floor(min(ends) * 10)), math.ceil(max(ends) * 10)
        most, step = max(most, least + 1), (_RIGHT - _LEFT) / len(points)

        def x(position: float) -> float:
            return round(_LEFT + (position + 0.5) * step, 1)

        def y(value: float) -> float:
            return round(_BOTTOM - (value * 10 - least) / (most - least) * (_BOTTOM - _TOP), 1)

        dots, stretches, breaks = [], [], []
        for n, point in enumerate(points):
            if changed := [mark.split()[0] for mark in point.marks if mark in _BREAKS]:
                breaks.append((x(n - 0.5), f"new {' and '.join(changed)}"))
            if interval := point.intervals.get(measure):
                value = point.figures[measure]
                facts = [
                    point.file,
                    point.when,
                    point.source,
                    f"{figure(value)} ({span(interval)})",
                ]
                tip = "\n".join(filter(None, facts + point.marks))
                dots.append(Dot(point, x(n), y(value), y(interval[0]), y(interval[1]), tip))
                stretches.append(len(breaks))
        tenths = range(least, most + 1, 1 if most - least <= 6 else 2)
        dated = range(0, len(points), math.ceil(len(points) / _MOST_DATES))
        grouped = groupby(zip(stretches, dots, strict=True), key=lambda pair: pair[0])
        return cls(
            measure,
            [(y(tenth / 10), f"{tenth / 10:g}") for tenth in tenths],
            [(x(n), points[n].when) for n in dated],
            dots,
            [[dot for _, dot in own] for _, own in grouped],
            breaks,
        )


def history_page(history: History) -> str:
    """The whole page. Save it as UTF-8."""
    frame = {"left": _LEFT, "right": _RIGHT, "top": _TOP, "bottom": _BOTTOM}
    return render("history.html", history=history, plot_of=Plot.of, marks=timeline, **frame)
