"""Means and pass rates with their intervals: of a run, of its slices, and of repeated tries."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from heapq import nsmallest
from math import comb
from statistics import fmean
from typing import Any

from dagjudge.analysis.fields import (
    choose_metric,
    folded,
    grouping,
    main_metrics,
    number_of,
    require_path,
    unpacked,
    value_at,
)
from dagjudge.analysis.findings import Finding, Message, Table, span
from dagjudge.analysis.sources import RunSource, as_run
from dagjudge.analysis.stats import Interval, mean_interval
from dagjudge.model.result import Result
from dagjudge.model.run import Run
from dagjudge.model.summary import MetricSummary
from dagjudge.model.values import DECIMALS, as_text, brief, composed, counted

_COLUMNS = ("Scored", "Mean", "95% interval", "Pass rate", "95% interval", "Skipped", "Errors")
_NOTHING = "(none)"
_BY_GROUP = "The tries of a case count as one in the means, rates and intervals."
_EVERY_K_UP_TO = 10
_FLAKIEST = 10
_TOGETHER = "all metrics"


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


class _Tries:
    """For each group, how many tries passed or failed, and how many of those passed."""

    def __init__(self) -> None:
        self.decided: Counter[str] = Counter()
        self.passed: Counter[str] = Counter()
        self.undecided = 0

    def add(self, group: str, passed: bool | None) -> None:
        if passed is None:
            self.undecided += 1
        else:
            self.decided[group] += 1
            self.passed[group] += passed


def reliability(
    run: RunSource, group: str | None = None, *, metric: str | None = None
) -> list[Finding]:
    """pass^k, pass@k and the flakiest cases, for each metric or only for `metric`.

    `group` is the path whose value says which cases are tries of one. A run with `repeat` needs
    none. pass^k is the chance that all of k tries pass, and pass@k that at least one does.
    """
    return tries_findings(as_run(run), group, metric) or [
        Message("Tries", "The run has no repeats. Say with `group` which cases are tries of one.")
    ]


def tries_findings(run: Run, group: str | None = None, metric: str | None = None) -> list[Finding]:
    """As `reliability`, but nothing for a run that has no groups."""
    if not (group_of := grouping(run, group)):
        return []
    names = main_metrics(run) if metric is None else [choose_metric(run, metric)]
    found = {name: _Tries() for name in names if run.summary.metrics[name].pass_rate is not None}
    if not found:
        return [Message("Tries", "No try passed or failed.")]
    together = _Tries()
    for case in run.cases:
        own = group_of(case)
        together.add(own, case.passed)
        for name in found.keys() & case.results.keys():
            found[name].add(own, case.results[name].passed)
    if len(found) > 1:
        found = {_TOGETHER: together} | found
    return [finding for name, tries in found.items() for finding in _findings(name, tries)]


def _findings(name: str, tries: _Tries) -> Iterator[Finding]:
    counts = [(n, tries.passed[group]) for group, n in tries.decided.items()]
    most = max(n for n, _ in counts)
    if most == 1:
        yield Message(f"Tries of {name}", "No group has more than one try that passed or failed.")
        return
    ks = [k for k in range(1, most + 1) if k <= _EVERY_K_UP_TO or k == most or k.bit_count() == 1]
    note = "pass^k is the chance that all of k tries pass, and pass@k that at least one does."
    if any(n < most for n, _ in counts):
        note += " A case with fewer than k tries is left out of that row."
    if tries.undecided:
        note += f" Not counted, since in error or skipped: {tries.undecided:,} of the tries."
    columns = ("k", "Cases", "pass^k", "95% interval", "pass@k", "95% interval")
    yield Table(f"Tries of {name}", columns, [_row(k, counts) for k in ks], note=note)

    flaky = [(g, tries.passed[g], n) for g, n in tries.decided.items() if 0 < tries.passed[g] < n]
    if flaky:
        worst = nsmallest(_FLAKIEST, flaky, key=lambda row: (abs(row[1] / row[2] - 0.5), -row[2]))
        note = f"{len(flaky):,} of {counted(len(counts), 'case')} both passed and failed."
        yield Table(f"Flakiest cases of {name}", ("Case", "Passed", "Tries"), worst, note=note)


def _row(k: int, counts: list[tuple[int, int]]) -> list[str | float | None]:
    """The unbiased estimates: of all choices of k among a case's tries, the share that would do."""
    enough = [(n, passed) for n, passed in counts if n >= k]
    every = [comb(passed, k) / comb(n, k) for n, passed in enough]
    some = [1 - comb(n - passed, k) / comb(n, k) for n, passed in enough]
    cells: list[str | float | None] = [k, len(enough)]
    for chances in (every, some):
        cells += fmean(chances), span(mean_interval(chances))
    return cells
