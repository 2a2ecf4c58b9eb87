"""Each metric over the runs in a folder, with where its rule changed and where it regressed."""

import os
import re
from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from itertools import accumulate, chain
from pathlib import Path
from statistics import fmean
from typing import Any, cast

from dagjudge.analysis.comparison import score_changes
from dagjudge.analysis.fields import asks_a_judge, main_metrics
from dagjudge.analysis.findings import Finding, Message, Table, span
from dagjudge.analysis.pairing import Scores, judges_of, pair_cases
from dagjudge.analysis.sources import CaseView, as_run, run_files, variant_name
from dagjudge.analysis.stats import LEVEL, Interval, mean_interval, two_sample_p
from dagjudge.analysis.totals import Sample
from dagjudge.errors import DagjudgeError, suggest
from dagjudge.model.run import Run
from dagjudge.model.summary import Summary
from dagjudge.model.values import composed, counted

RULE, JUDGE, INCOMPLETE = "rule changed", "judge changed", "incomplete"
REGRESSION, IMPROVEMENT = "regression began", "improvement began"
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_MOST_WINDOWS = 1000
_MOST_POOLED = 50
_MEASURES = ("pass rate", "mean score")


@dataclass(frozen=True, kw_only=True, eq=False)
class Point:
    """One metric in one run, or in one window of a live file."""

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
    run: Run = field(repr=False)
    before: "Point | None" = field(repr=False)
    """The point to compare it with, case by case. A window has none."""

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
    group: str | None = None

    @property
    def regressed(self) -> bool:
        return any(REGRESSION in point.marks for series in self.series for point in series.points)

    def __str__(self) -> str:
        lines = [
            f"A regression in {series.title} began at {point.when} UTC, in {point.file}."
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
    every: str | timedelta | None = None,
) -> History:
    """Follow each metric over the run files in a folder and below it, or over a live file.

    Args:
        folder: Where the run files are. Other files are passed over. With `every`, one file.
        metrics: Only these.
        tags: Only the runs that have all these tags.
        group: The path that says which cases are tries of one.
        every: The length of a window of live results, such as "1h".
    """
    path = Path(folder)
    runs, notes = _runs(path, tags or {}) if every is None else _windows(path, every)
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
    return History(folder=str(folder), series=series, notes=notes, group=group)


def _runs(folder: Path, tags: Mapping[str, str]) -> tuple[list[tuple[str, Run]], list[str]]:
    """Each with the name of its file, the oldest first."""
    if folder.is_file():
        raise DagjudgeError(f"{folder} is a file. Give a folder of runs, or add `--every 1h`.")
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


def _windows(path: Path, every: str | timedelta) -> tuple[list[tuple[str, Run]], list[str]]:
    """A run for each stretch of time that has results, the oldest first."""
    given = re.fullmatch(r"(\d{1,6}) ?([smhdw])", str(every).strip().lower())
    length = timedelta(**{_UNITS[given[2]]: int(given[1])}) if given else every
    if not isinstance(length, timedelta) or length <= timedelta(0):
        raise DagjudgeError(f"`every` is a length such as 30s, 15m, 1h, 1d or 1w, not `{every}`.")
    run, monday = as_run(path), datetime(1970, 1, 5, tzinfo=UTC)
    windows: dict[datetime, tuple[array[int], Summary]] = {}
    for position, case in enumerate(run.cases):
        if case.time:
            start = monday + (case.time - monday) // length * length
            positions, summary = windows.setdefault(start, (array("q"), Summary()))
            positions.append(position)
            summary.add(case)
        if len(windows) > _MOST_WINDOWS:
            raise DagjudgeError(f"That is over {_MOST_WINDOWS:,} windows. Give a longer `--every`.")
    if not windows:
        raise DagjudgeError(f"No result in {path} has a time. `watch` and `serve` record it.")
    runs = []
    for start, (positions, summary) in sorted(windows.items()):
        cases = cast(Any, CaseView(run, lambda _, case: case, positions))
        runs.append(
            (path.name, replace(run, cases=cases, summary=summary, started=start.isoformat()))
        )
    untimed = len(run.cases) - sum(summary.cases for _, summary in windows.values())
    return runs, [f"Left out: {counted(untimed, 'result')} without a time."] * bool(untimed)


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
        self._steady: list[tuple[Point, dict[str, Sequence[float]]]] = []
        """The points since the baseline, each with its values by measure."""

    def add(self, file: str, metric: str, scores: Scores) -> None:
        run, record, samples = (
            scores.run,
            scores.run.metrics.get(metric),
            dict(_samples(metric, scores)),
        )
        point = Point(
            file=file,
            id=run.id,
            started=run.started,
            commit=run.commit,
            tags=run.tags,
            scored=run.summary.metrics[metric].scored,
            figures={measure: fmean(values) for measure, values in samples.items()},
            intervals={measure: mean_interval(values) for measure, values in samples.items()},
            run=run,
            before=self.points[-1] if self.points and not run.is_live else None,
        )
        self.points.append(point)
        rule = record and (record.digest, record.arguments, record.threshold)
        judges = judges_of(run) if asks_a_judge(run, metric) else []
        for mark, was, now in ((RULE, self._rule, rule), (JUDGE, self._judges, judges)):
            if was and now and was != now:
                point.marks.append(mark)
                self._baseline = None
        self._rule, self._judges = rule, judges or self._judges
        self._steady += [(point, samples)] * bool(samples)
        if self._baseline and samples and (moves := self._moves(metric, self._baseline, scores)):
            measure, move = min(moves, key=lambda found: found[1])
            self._steady[self._step(measure)][0].marks.append(
                REGRESSION if move < 0 else IMPROVEMENT
            )
            self._baseline = None
        if run.stopped or run.summary.unreadable or run.summary.metrics[metric].errors:
            point.marks.append(INCOMPLETE)
        if not self._baseline and samples and not run.stopped:
            self._baseline, self._steady = scores, [(point, samples)]

    def _moves(self, metric: str, old: Scores, new: Scores) -> list[tuple[str, float]]:
        """The measures that changed significantly, and by how much."""
        pairs, _, has_most = pair_cases(old, new, by_group=bool(new.groups))
        tests: list[tuple[str, float, float]] = []
        if has_most and not new.run.is_live:
            changes = score_changes(metric, old, new, pairs)
            tests = [(change.measure, change.difference, change.p_value) for change in changes]
        else:
            # Other cases each time. One window may be too small to show a fall, so all the points
            # before the likeliest step are tested against all those after it.
            del self._steady[:-_MOST_POOLED]
            is_yes_or_no = all(
                own.get(_MEASURES[0]) == own.get(_MEASURES[1]) for _, own in self._steady
            )
            for measure in _MEASURES[: 1 if is_yes_or_no else 2]:
                own, step = (
                    [values.get(measure, ()) for _, values in self._steady],
                    self._step(measure),
                )
                if (a := [*chain(*own[:step])]) and (b := [*chain(*own[step:])]):
                    tests.append(
                        (measure, fmean(b) - fmean(a), two_sample_p(a, b) * (len(own) - 1))
                    )
        return [(measure, move) for measure, move, p in tests if p * len(tests) < self._level]

    def _step(self, measure: str) -> int:
        """Where among the points since the baseline one step fits the values best."""
        own = [values.get(measure, ()) for _, values in self._steady]
        sizes, sums = [*accumulate(map(len, own))], [*accumulate(map(sum, own))]

        def fit(step: int) -> float:
            n, rest = sizes[step - 1], sizes[-1] - sizes[step - 1]
            return (sums[step - 1] * sizes[-1] - sums[-1] * n) ** 2 / (n * rest or 1)

        return max(range(1, len(own)), key=fit)


def _samples(metric: str, scores: Scores) -> Iterator[tuple[str, Sequence[float]]]:
    groups = scores.groups or (scores.ids if scores.run.repeat > 1 else None)
    for measure, part in zip(_MEASURES, ("passed", "score"), strict=True):
        sample = Sample()
        for position, outcome in enumerate(scores.outcomes[metric]):
            if (value := getattr(outcome, part)) is not None:
                sample.add(value, groups[position] if groups else None)
        if values := sample.values():
            yield measure, values
