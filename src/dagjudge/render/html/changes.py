"""What changed between runs, as one HTML file: a comparison of two, or the history of many."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

from dagjudge.analysis import timeline
from dagjudge.analysis.comparison import Comparison
from dagjudge.analysis.findings import figure, span
from dagjudge.analysis.flips import FLIPPED_CASES, Flip
from dagjudge.analysis.timeline import History, Point, Series
from dagjudge.analysis.variants import Grid
from dagjudge.model.values import brief
from dagjudge.render.differences import output_changes
from dagjudge.render.html import page
from dagjudge.render.html.cases import (
    Rows,
    Values,
    View,
    detail_of,
    readable,
    result_view,
)
from dagjudge.render.html.run_page import cards_of, picture_of

_TOP, _BOTTOM = 26, 176
_OUTPUTS = ("output", "turns", "tools_called", "contestants")
_BREAKS = (timeline.RULE, timeline.JUDGE)


def comparison_page(comparison: Comparison | Grid) -> str:
    """The statistics and, for two runs, the change in traffic and each flip side by side."""
    cards = cards_of([found for found in comparison.findings() if found.title != FLIPPED_CASES])
    if isinstance(comparison, Grid):
        return page("comparison.html", comparison=comparison, cards=cards, runs=(), tone="")
    names, flips = comparison.metrics, comparison.flips
    rows, values = Rows(names), Values()
    index = {
        "metrics": [readable(name) for name in names],
        "pictures": [
            picture_of(comparison.runs[1], name, after, before)
            for name, (before, after) in comparison.results(names).items()
        ],
        "rows": [_flip_row(comparison, flip, rows) for flip in flips],
        "directions": [flip.direction for flip in flips],
        "routes": rows.routes(),
        "images": values.images,
    }
    return page(
        "comparison.html",
        index,
        (_flip_view(comparison, flip, values) for flip in flips),
        comparison=comparison,
        cards=cards,
        runs=comparison.runs,
        tone="failed" if comparison.regressed else "passed" if comparison.complete else "partial",
    )


def _flip_row(comparison: Comparison, flip: Flip, rows: Rows) -> View:
    """Its results are the old one and the new one."""
    cases = comparison.cases_of(flip)
    briefs = [rows.brief(flip.metric, case.results[flip.metric]) for case in cases]
    return rows.row(replace(cases[1], results={})) | {"id": readable(flip.id), "results": briefs}


def _flip_view(comparison: Comparison, flip: Flip, values: Values) -> View:
    cases = comparison.cases_of(flip)
    fields = detail_of(replace(cases[1], results={}), values)["fields"]
    answers = f"{brief(flip.old_answer, 40)} → {brief(flip.new_answer, 40)}"
    return {
        "fields": [field for field in fields if field[0] not in _OUTPUTS],
        "sides": [
            {"result": result_view(case.results[flip.metric], values), "output": output}
            for case, output in zip(cases, output_changes(*cases), strict=True)
        ],
        "turning": f"`{flip.node}` is the first node that answered differently: {answers}."
        if flip.node
        else "Every node answered as before.",
    }


class Dot(NamedTuple):
    point: Point
    x: float
    y: float
    low: float
    high: float
    tip: str


@dataclass(frozen=True)
class Plot:
    """One measure of a series. Runs are evenly spaced, so that a busy day stays readable.

    `x` is a percentage of the width, so that the plot fits any window. `y` is in pixels.
    """

    measure: str
    ticks: list[tuple[float, str]]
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
        most, step = max(most, least + 1), 100 / len(points)

        def x(position: float) -> float:
            return round((position + 0.5) * step, 3)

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
        grouped = groupby(zip(stretches, dots, strict=True), key=lambda pair: pair[0])
        return cls(
            measure,
            [(y(tenth / 10), f"{tenth / 10:g}") for tenth in tenths],
            dots,
            [[dot for _, dot in own] for _, own in grouped],
            breaks,
        )


def history_page(history: History, links: Mapping[Point, tuple[str, str | None]]) -> str:
    """`links` gives the address of each point's report, and of its comparison if it has one."""
    values = {"plot_of": Plot.of, "marks": timeline, "top": _TOP, "bottom": _BOTTOM}
    return page("history.html", None, (), history=history, links=links, **values)
