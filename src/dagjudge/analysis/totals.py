"""Means and pass rates with their intervals, for a whole run and for slices of it."""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from dagjudge.analysis.fields import (
    choose_metric,
    folded,
    main_metrics,
    number_of,
    require_path,
    unpacked,
    value_at,
)
from dagjudge.analysis.findings import Finding, Table, span
from dagjudge.analysis.groups import grouping
from dagjudge.analysis.intervals import Interval, mean_interval
from dagjudge.model.result import Result
from dagjudge.model.run import Run
from dagjudge.model.summary import MetricSummary
from dagjudge.model.values import DECIMALS, as_text, brief, composed, counted

_COLUMNS = ("Scored", "Mean", "95% interval", "Pass rate", "95% interval", "Skipped", "Errors")
_NOTHING = "(none)"
_BY_GROUP = "The tries of a case count as one in the means, rates and intervals."


class Sample:
    """Independent values: one for each case or, where cases are grouped, each group's mean."""

    def __init__(self) -> None:
        self._sums = array("d")
        self._sizes = array("q")
        self._positions: dict[str, int] = {}

    def add(self, value: float, group: str | None) -> None:
        position = size = len(self._sums)
        if group is not None:
            position = self._positions.setdefault(group, size)
        if position == size:
            self._sums.append(0)
            self._sizes.append(0)
        self._sums[position] += value
        self._sizes[position] += 1

    def values(self) -> Sequence[float]:
        return array("d", (a / b for a, b in zip(self._sums, self._sizes, strict=True)))

    def mean(self) -> float | None:
        return fmean(self.values()) if self._sums else None


class Estimates:
    """One metric's mean and pass rate with their 95% intervals. Each group counts once."""

    def __init__(self) -> None:
        self.counts = MetricSummary()
        self.numbers = Sample()
        self.passes = Sample()
        self._are_scores = True

    def add(self, result: Result, group: str | None) -> None:
        self.counts.add(result)
        if result.status == "scored" and isinstance(number := number_of(result), int | float):
            self.numbers.add(number, group)
            self._are_scores &= result.score is not None
        if result.passed is not None:
            self.passes.add(result.passed, group)

    @property
    def mean(self) -> float | None:
        mean = self.numbers.mean()
        return None if mean is None else round(mean, DECIMALS)

    @property
    def mean_interval(self) -> Interval | None:
        return mean_interval(self.numbers.values()) if self._are_scores else None

    @property
    def pass_rate(self) -> float | None:
        return self.passes.mean()

    @property
    def pass_interval(self) -> Interval | None:
        return mean_interval(self.passes.values())

    def cells(self) -> list[str | float | None]:
        figures = [self.mean, span(self.mean_interval), self.pass_rate, span(self.pass_interval)]
        return [self.counts.scored, *figures, self.counts.skipped, self.counts.errors]


def estimates(run: Run, group: str | None = None) -> dict[str, Estimates]:
    """For each metric and reported node. `group` is the path that says which cases are tries."""
    found = defaultdict(Estimates, {name: Estimates() for name in run.summary.metrics})
    group_of = grouping(run, group)
    for case in run.cases:
        own = group_of(case) if group_of else None
        for name, result in case.all_results():
            found[name].add(result, own)
    return dict(found)


def overview(run: Run, group: str | None = None) -> Table:
    """One row for each metric and reported node."""
    rows = [[name, *found.cells()] for name, found in estimates(run, group).items()]
    labelled = {name: m.labels for name, m in run.summary.metrics.items() if m.labels}
    notes = [
        f"Labels of {name}: "
        + ", ".join(f"{brief(label, 30)} {count:,}" for label, count in labels.most_common(8))
        + (", …" if len(labels) > 8 else ".")
        for name, labels in labelled.items()
    ]
    if grouping(run, group):
        notes.append(_BY_GROUP)
    return Table("Metrics", ["Metric", *_COLUMNS], rows, note=" ".join(notes))


def slices(
    run: Run, by: str, *, metric: str | None = None, group: str | None = None
) -> list[Finding]:
    """For each metric, or only `metric`, a row for each value at the path `by`.

    A list puts a case in several rows. `group` is the path that says which cases are tries of one.
    """
    require_path(run, by)
    names = main_metrics(run) if metric is None else [choose_metric(run, metric)]
    group_of = grouping(run, group)
    found: dict[str, tuple[Any, dict[str, Estimates]]] = {}
    for case in (case for case in run.cases if not case.problem):
        value, own = unpacked(value_at(case, by)), group_of(case) if group_of else None
        items = value if isinstance(value, list) and value else [value]
        for key, item in {folded(_name(item)): item for item in items}.items():
            if key not in found:
                found[key] = item, {name: Estimates() for name in names}
            for name, result in case.all_results():
                if name in names:
                    found[key][1][name].add(result, own)
    ordered = sorted(found.values(), key=lambda entry: _place(entry[0]))
    notes = [_BY_GROUP] if group_of else []
    if unread := run.summary.unreadable:
        notes.append(f"{counted(unread, 'row')} could not be read.")
    return [
        Table(
            f"{name} by {by}",
            [by, *_COLUMNS],
            [[_name(value), *metrics[name].cells()] for value, metrics in ordered],
            note=" ".join(notes),
        )
        for name in names
    ]


def _name(value: Any) -> str:
    return " ".join(composed("" if value in (None, []) else as_text(value)).split()) or _NOTHING


def _place(value: Any) -> tuple[bool, bool, float, str]:
    """Numbers in their order, then words, then the cases without a value."""
    name = _name(value)
    is_number = name.removeprefix("-").replace(".", "", 1).isdecimal()
    return name == _NOTHING, not is_number, float(name) if is_number else 0, name.casefold()
