"""Each metric over the runs in a folder, with where its rule changed and where it regressed."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from statistics import fmean
from typing import Any

from dagjudge.analysis.comparison import score_changes
from dagjudge.analysis.fields import main_metrics, nodes_of
from dagjudge.analysis.findings import Finding, Message, Table, span
from dagjudge.analysis.pairing import Scores, judges_of, pair_cases
from dagjudge.analysis.sources import as_run, run_files, variant_name
from dagjudge.analysis.stats import LEVEL, Interval, mean_interval, two_sample_p
from dagjudge.analysis.totals import Sample
from dagjudge.errors import DagjudgeError, suggest
from dagjudge.model.run import Run
from dagjudge.model.values import composed

RULE, JUDGE, INCOMPLETE = "rule changed", "judge changed", "incomplete"
REGRESSION, IMPROVEMENT = "regression began", "improvement began"
_MEASURES = ("pass rate", "mean score")


@dataclass(frozen=True, kw_only=True)
class Point:
    """One metric in one run."""

    file: str
    id: str
    started: str
    commit: str | None
    tags: Mapping[str, str]
    scored: int
    figures: Mapping[str, float]
    """By measure: "pass rate" and "mean score"."""
    intervals: Mapping[str, Interval | None]
    marks: list[str] = field(default_factory=list)

    @property
    def when(self) -> str:
        return self.started[:16].replace("T", " ")

    @property
    def source(self) -> str:
        """The commit, shortened, and the tags."""
        commit, dash, dirty = (self.commit or "").partition("-")
        tags = (f"{key}={value}" for key, value in self.tags.items())
        return " ".join([commit[:7] + dash + dirty, *tags]).strip()


@dataclass(frozen=True, kw_only=True)
class Series:
    """One metric of one variant, the oldest run first."""

    metric: str
    variant: str
    points: list[Point]

    @property
    def title(self) -> str:
        return f"{self.metric} ({self.variant})" if self.variant else self.metric

    @property
    def measures(self) -> list[str]:
        """A yes-or-no metric has only one figure."""
        differ = any(len({round(v, 6) for v in p.figures.values()}) > 1 for p in self.points)
        return list(_MEASURES if differ else _MEASURES[:1])

    def table(self) -> Table:
        """Narrow enough for a terminal: without the mean's interval, or tags that all runs have."""
        shared = set.intersection(*(set(point.tags.items()) for point in self.points))
        first, *others = self.measures
        rows: list[list[Any]] = []
        for p in self.points:
            source = replace(
                p, tags={k: v for k, v in p.tags.items() if (k, v) not in shared}
            ).source
            figures = [
                p.figures.get(first),
                span(p.intervals.get(first)),
                *map(p.figures.get, others),
            ]
            rows.append([p.when, p.file, source, p.scored, *figures, ", ".join(p.marks)])
        measures = [first.capitalize(), "95% interval", *map(str.capitalize, others)]
        columns = ["Started (UTC)", "Run", "Source", "Scored", *measures, "Marks"]
        note = " ".join(f"{key}={value}" for key, value in sorted(shared))
        return Table(self.title, columns, rows, note=note and f"Every run has {note}")


@dataclass(frozen=True, kw_only=True)
class History:
    """A series for each metric and variant. `notes` names the files that could not be read."""

    folder: str
    series: list[Series]
    notes: list[str]

    def __str__(self) -> str:
        lines = [
            f"A regression in {series.title} began at {point.file}."
            for series in self.series
            for point in series.points
            if REGRESSION in point.marks
        ]
        return "\n".join(lines) or "No significant regression."

    def findings(self) -> list[Finding]:
        """A table for each series."""
        tables: list[Finding] = [series.table() for series in self.series]
        return [*tables, Message("Notes", "\n".join(self.notes))] if self.notes else tables


def history(
    folder: str | os.PathLike[str],
    *,
    metrics: Sequence[str] = (),
    tags: Mapping[str, str] | None = None,
    group: str | None = None,
) -> History:
    """Follow each metric over the run files in a folder and below it.

    Args:
        folder: Where the run files are. Other files are passed over.
        metrics: Only these.
        tags: Only the runs that have all these tags.
        group: The path that says which cases are tries of one.
    """
    runs, notes = _runs(Path(folder), tags or {})
    known = {name for _, run in runs for name in main_metrics(run)}
    wanted = set(map(composed, [metrics] if isinstance(metrics, str) else metrics))
    for name in sorted(wanted - known):
        raise DagjudgeError(f"No run has a metric `{name}`. {suggest(name, known)}".strip())
    # Each run but a series' first is tested, for each measure. Together they keep the level.
    followed = [(run, [n for n in main_metrics(run) if n in (wanted or known)]) for _, run in runs]
    keys = [(name, variant_name(run)) for run, names in followed for name in names]
    level = LEVEL / max(1, len(keys) - len(set(keys)))
    tracks: dict[tuple[str, str], _Track] = defaultdict(lambda: _Track(level))
    for (file, _), (run, names) in zip(runs, followed, strict=True):
        try:
            scores = Scores(run, names, group if names else None)
        except DagjudgeError as error:
            raise DagjudgeError(f"{file}: {error}") from None
        for name in names:
            tracks[name, variant_name(run)].add(file, name, scores)
    series = [Series(metric=m, variant=v, points=t.points) for (m, v), t in sorted(tracks.items())]
    return History(folder=str(folder), series=series, notes=notes)


def _runs(folder: Path, tags: Mapping[str, str]) -> tuple[list[tuple[str, Run]], list[str]]:
    """Each with the name of its file, the oldest first."""
    found, notes = [], []
    for path in run_files(folder, deep=True):
        try:
            run = as_run(path)
            order = datetime.fromisoformat(run.started).timestamp(), path.stat().st_mtime
        except (DagjudgeError, ValueError, TypeError) as error:
            notes.append(f"Left out {path}: {error}")
            continue
        if tags.items() <= run.tags.items():
            found.append((order, path.relative_to(folder).as_posix(), run))
    if not found:
        lacking = " has those tags" if tags else " can be read"
        raise DagjudgeError("\n".join([f"No run in {folder}{lacking}.", *notes]))
    return [(file, run) for _, file, run in sorted(found, key=lambda entry: entry[:2])], notes


class _Track:
    """Follows one series. Each run is tested against the first of the level that it should keep.

    A test against the run before would never see a slow decline.
    """

    def __init__(self, level: float) -> None:
        self.points: list[Point] = []
        self._level = level
        self._rule: Any = None
        self._judges: list[str] = []
        self._baseline: Scores | None = None
        self._since = 0
        """The position of the baseline among the points."""

    def add(self, file: str, metric: str, scores: Scores) -> None:
        run, record = scores.run, scores.run.metrics.get(metric)
        self.points.append(point := _point(file, metric, scores))
        rule = record and (record.digest, record.arguments, record.threshold)
        is_judged = record and any(node["judged"] for node in nodes_of(run, metric))
        judges = judges_of(run) if is_judged else []
        for mark, was, now in ((RULE, self._rule, rule), (JUDGE, self._judges, judges)):
            if was and now and was != now:
                point.marks.append(mark)
                self._baseline = None
        self._rule, self._judges = rule, judges or self._judges
        if self._baseline and (moves := self._moves(metric, self._baseline, scores)):
            measure, move = min(moves, key=lambda found: found[1])
            began = self._beginning(measure)
            self.points[began].marks.append(REGRESSION if move < 0 else IMPROVEMENT)
            self._baseline = None
        if run.stopped or run.summary.unreadable or run.summary.metrics[metric].errors:
            point.marks.append(INCOMPLETE)
        if not self._baseline and point.figures and not run.stopped:
            self._baseline, self._since = scores, len(self.points) - 1

    def _moves(self, metric: str, old: Scores, new: Scores) -> list[tuple[str, float]]:
        """The measures that changed significantly, and by how much."""
        pairs, _, has_most = pair_cases(old, new, by_group=bool(new.groups))
        tests: list[tuple[str, float, float]]
        if has_most:
            changes = score_changes(metric, old, new, pairs)
            tests = [(change.measure, change.difference, change.p_value) for change in changes]
        else:  # Other cases each time, as from live traffic.
            before, after = (dict(_samples(metric, scores)) for scores in (old, new))
            both = [(m, before[m], after[m]) for m in after if m in before]
            both = both[:1] if len(both) > 1 and both[0][1:] == both[1][1:] else both
            tests = [(m, fmean(b) - fmean(a), two_sample_p(a, b)) for m, a, b in both]
        return [(measure, move) for measure, move, p in tests if p * len(tests) < self._level]

    def _beginning(self, measure: str) -> int:
        """The point at which one step fits the figures since the baseline best."""
        own = [n for n in range(self._since, len(self.points)) if measure in self.points[n].figures]
        values = [self.points[n].figures[measure] for n in own]

        def fit(cut: int) -> float:
            return cut * (len(own) - cut) * (fmean(values[:cut]) - fmean(values[cut:])) ** 2

        return own[max(range(1, len(own)), key=fit)]


def _samples(metric: str, scores: Scores) -> Iterator[tuple[str, Sequence[float]]]:
    groups = scores.groups or (scores.ids if scores.run.repeat > 1 else None)
    for measure, part in zip(_MEASURES, ("passed", "score"), strict=True):
        sample = Sample()
        for position, outcome in enumerate(scores.outcomes[metric]):
            if (value := getattr(outcome, part)) is not None:
                sample.add(value, groups[position] if groups else None)
        if values := sample.values():
            yield measure, values


def _point(file: str, metric: str, scores: Scores) -> Point:
    run, samples = scores.run, dict(_samples(metric, scores))
    return Point(
        file=file,
        id=run.id,
        started=run.started,
        commit=run.commit,
        tags=run.tags,
        scored=run.summary.metrics[metric].scored,
        figures={measure: fmean(values) for measure, values in samples.items()},
        intervals={measure: mean_interval(values) for measure, values in samples.items()},
    )
