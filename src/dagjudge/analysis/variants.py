"""Many runs of the same cases side by side, and which of their differences are real."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path
from statistics import fmean, median
from typing import Any

from dagjudge.analysis.comparison import (
    Change,
    Labelled,
    compare_agreement,
    score_changes,
    with_verdicts,
)
from dagjudge.analysis.fields import main_metrics
from dagjudge.analysis.findings import Finding, Message, Table, figure
from dagjudge.analysis.gates import flaw_of
from dagjudge.analysis.label_file import Labels
from dagjudge.analysis.label_matching import LabelSet
from dagjudge.analysis.pairing import (
    Scores,
    covers_most,
    differences,
    may_hide_a_fall,
    note_on_tries,
    pair_cases,
    shared_metrics,
)
from dagjudge.analysis.sources import RunSource, as_run, run_files, variant_name
from dagjudge.analysis.totals import estimates
from dagjudge.errors import DagjudgeError, listed
from dagjudge.model.run import Run


@dataclass(frozen=True, kw_only=True)
class Variant:
    """One run of a grid. A figure is None where the run does not record it."""

    name: str
    errors: int
    figures: Mapping[str, Mapping[str, float | None]]
    """By metric, then by measure."""
    cost: float | None
    """The mean of the cases' `usage.cost`."""
    judge_cost: float | None
    """Of the whole run. Replies from the cache cost nothing."""
    median_seconds: float | None
    p95_seconds: float | None


@dataclass(frozen=True, kw_only=True)
class Difference:
    """One figure in two variants. `change` goes from `lower` to `higher`."""

    higher: str
    lower: str
    change: Change

    @property
    def is_real(self) -> bool:
        return self.change.verdict != "within noise"


@dataclass(frozen=True, kw_only=True)
class Grid:
    """Variants by metrics. `differences` holds every pair of variants for every figure."""

    variants: list[Variant]
    differences: list[Difference]
    notes: list[str]
    complete: bool
    """False if some run has errors, was stopped, or lacks a metric or many of the cases."""

    @property
    def unbeaten(self) -> list[str]:
        """The variants that no other beats significantly, in any figure."""
        beaten = {found.lower for found in self.differences if found.is_real}
        return [variant.name for variant in self.variants if variant.name not in beaten]

    def __str__(self) -> str:
        if not self.complete:
            return "Undecided: what was not scored in every run could hide a difference."
        if not any(found.is_real for found in self.differences):
            return "No difference between the variants is significant."
        if not self.unbeaten:
            return "Each variant is significantly worse than another in some figure."
        return f"Not significantly worse than any other in any figure: {listed(self.unbeaten)}."

    def findings(self) -> list[Finding]:
        """The grid and the real differences as tables, for a report."""
        real = [found for found in self.differences if found.is_real]
        rows = [
            [d.change.metric, d.change.measure, d.higher, d.lower, *d.change.cells()[2:]]
            for d in sorted(real, key=lambda found: -found.change.difference)
        ]
        note = f"{len(real):,} of the {len(self.differences):,} tested. Any other is within noise."
        columns = ["Metric", "Measure", "Better", "Worse", "By", "95% interval", "p"]
        found: list[Finding] = [self._grid()]
        found += [Table("Real differences", columns, rows, note=note)] if real else []
        return [*found, Message("Notes", "\n".join(self.notes))] if self.notes else found

    def _grid(self) -> Table:
        figures = list(dict.fromkeys((d.change.metric, d.change.measure) for d in self.differences))
        beaten = {
            (d.lower, d.change.metric, d.change.measure) for d in self.differences if d.is_real
        }
        rows: list[list[Any]] = []
        for v in self.variants:
            cells = [
                figure(v.figures[metric][measure]) + " ↓" * ((v.name, metric, measure) in beaten)
                for metric, measure in figures
            ]
            spent = [v.cost, v.judge_cost, v.median_seconds, v.p95_seconds]
            rows.append([v.name, *cells, v.errors, *spent])
        columns = [f"{metric}, {measure}" for metric, measure in figures]
        columns += ["Errors", "Cost a case", "Judge's cost", "Median s", "p95 s"]
        note = "↓ marks a figure that another variant beats significantly." * bool(beaten)
        return Table("Variants", ["Variant", *columns], rows, note=note)


def compare_variants(
    runs: Iterable[RunSource] | str | os.PathLike[str],
    *,
    metrics: Sequence[str] = (),
    group: str | None = None,
    labels: Labels | None = None,
    positive: Any = None,
) -> Grid:
    """Compare every run with every other, case by case, and correct for the number of tests.

    `runs` are runs or run files, or one folder of run files. The other arguments are those of
    `compare`.
    """
    sources = run_files(Path(runs)) if isinstance(runs, str | os.PathLike) else list(runs)
    if len(sources) < 2:
        raise DagjudgeError(f"Comparing takes at least two runs, not {len(sources)}.")
    opened, label_set = list(map(as_run, sources)), None if labels is None else LabelSet.of(labels)
    if not (names := shared_metrics(opened, metrics, label_set)):
        raise DagjudgeError("The runs have no metric in common.")
    named = dict(zip(_names(opened, sources), opened, strict=True))
    scores = {title: Scores(run, names, group) for title, run in named.items()}
    labelled = {
        (title, name): Labelled(own, name, label_set, positive)
        for title, own in scores.items()
        for name in names
        if label_set
    }
    found: list[Difference] = []
    notes = [f"`{title}`: {flaw}." for title, run in named.items() if (flaw := flaw_of(run))]
    is_complete = bool(metrics or label_set) or all(
        len(main_metrics(r)) == len(names) for r in opened
    )
    for (first, a), (second, b) in combinations(scores.items(), 2):
        pairs, odd, has_most = pair_cases(a, b, by_group=bool(group and not label_set))
        if not pairs:
            raise DagjudgeError(f"`{first}` and `{second}` have no case in common.")
        is_complete &= has_most and covers_most(b, (own for _, own in pairs))
        for name in names:
            is_complete &= not may_hide_a_fall(name, a, b, pairs)
            is_complete &= not may_hide_a_fall(name, b, a, [pair[::-1] for pair in pairs])
            if label_set:
                agreement = compare_agreement(labelled[first, name], labelled[second, name])
                changes, odd = [agreement.change], odd + agreement.notes[:1]
            else:
                changes = list(score_changes(name, a, b, pairs))
            found += [_difference(first, second, change) for change in changes]
        if first == next(iter(scores)):
            odd += differences(a.run, b.run, names, with_flaws=False)
            notes += [f"From `{first}` (old) to `{second}` (new): {note}" for note in odd]
    judged = with_verdicts([difference.change for difference in found])
    return Grid(
        variants=[_variant(title, run, names, group, labelled) for title, run in named.items()],
        differences=[replace(d, change=c) for d, c in zip(found, judged, strict=True)],
        notes=notes + note_on_tries(opened, group),
        complete=is_complete,
    )


def _names(runs: Sequence[Run], sources: Sequence[RunSource]) -> Sequence[str]:
    """The first way to name them that tells them all apart."""
    paths = [Path() if isinstance(source, Run) else Path(source) for source in sources]
    ways = (
        [*map(variant_name, runs)],
        [p.stem for p in paths],
        [str(p) * bool(p.name) for p in paths],
    )
    numbers = [f"run {n}" for n in range(1, len(runs) + 1)]
    return next((way for way in ways if all(way) and len(set(way)) == len(runs)), numbers)


def _difference(first: str, second: str, change: Change) -> Difference:
    if change.difference >= 0:
        return Difference(higher=second, lower=first, change=change)
    low, high = change.interval
    turned = replace(
        change,
        old=change.new,
        new=change.old,
        difference=-change.difference,
        interval=(-high, -low),
    )
    return Difference(higher=first, lower=second, change=turned)


def _variant(
    title: str,
    run: Run,
    names: Sequence[str],
    group: str | None,
    labelled: Mapping[tuple[str, str], Labelled],
) -> Variant:
    own = estimates(run, group)
    figures = {n: {"mean score": own[n].mean, "pass rate": own[n].pass_rate} for n in names}
    for name in names if labelled else ():
        figures[name]["agreement"] = labelled[title, name].agreement()
    spent = list(_spending(run))
    seconds = sorted(duration for duration, _ in spent if duration is not None)
    costs = [cost for _, cost in spent if isinstance(cost, int | float)]
    prices = [judge.cost for judge in run.summary.judges.values() if judge.cost is not None]
    return Variant(
        name=title,
        errors=run.summary.errors,
        figures=figures,
        cost=fmean(costs) if costs else None,
        judge_cost=sum(prices) if prices else None,
        median_seconds=median(seconds) if seconds else None,
        p95_seconds=seconds[(95 * len(seconds) - 1) // 100] if seconds else None,
    )


def _spending(run: Run) -> Iterator[tuple[float | None, Any]]:
    for case in filter(None, (judged.case for judged in run.cases)):
        yield case.duration, (case.usage or {}).get("cost")
