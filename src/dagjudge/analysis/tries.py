"""How reliably a case passes when it is tried several times: pass^k, pass@k and the flakiest."""

from collections import Counter
from collections.abc import Iterator
from heapq import nsmallest
from math import comb
from statistics import fmean

from dagjudge.analysis.fields import choose_metric, main_metrics
from dagjudge.analysis.findings import Finding, Message, Table, span
from dagjudge.analysis.groups import grouping
from dagjudge.analysis.intervals import mean_interval
from dagjudge.analysis.sources import RunSource, as_run
from dagjudge.model.run import Run
from dagjudge.model.values import counted

_EVERY_K_UP_TO = 10
_FLAKIEST = 10
_TOGETHER = "all metrics"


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
