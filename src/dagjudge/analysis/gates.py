"""Pass marks for a whole run. Without groups they read only its summary, and need no cases."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from dagjudge.analysis.fields import Grouping, grouping, main_metrics
from dagjudge.analysis.findings import Table, figure
from dagjudge.analysis.sources import RunSource, as_run
from dagjudge.analysis.totals import Sample, estimates
from dagjudge.errors import DagjudgeError, suggest
from dagjudge.model.result import passes
from dagjudge.model.run import Run
from dagjudge.model.values import DECIMALS, counted, describe

Marks = float | Mapping[str, float] | None
EVERY = "*"


@dataclass(frozen=True)
class Gate:
    name: str
    least: float
    value: float | None
    problem: str | None
    """Why it did not pass."""


@dataclass(frozen=True)
class Gates:
    """True when every gate passed."""

    gates: tuple[Gate, ...]

    def __bool__(self) -> bool:
        return not any(gate.problem for gate in self.gates)

    def __str__(self) -> str:
        return "\n".join(f"{gate.name}: {gate.problem or 'passed'}" for gate in self.gates)

    def table(self) -> Table:
        rows: list[list[str | float | None]] = [
            [g.name, g.value, g.least, f"FAILED: {g.problem}" if g.problem else "passed"]
            for g in self.gates
        ]
        return Table("Gates", ["Gate", "Value", "At least", "Outcome"], rows)


def check_gates(
    run: RunSource,
    *,
    min_pass_rate: Marks = None,
    min_score: Marks = None,
    group: str | None = None,
) -> Gates:
    """Hold a run, or a run file, to a least pass rate, a least mean score, or both.

    A number is for the share of cases that pass, or for the mean of each metric. A map gives marks
    by metric, with `"*"` for that number. No gate passes if the run has an error, was stopped or
    scored nothing. `group` is the path that says which cases are tries of one: each group then
    counts once, with the mean of its tries.
    """
    rates, scores = read_marks(min_pass_rate), read_marks(min_score)
    if not rates and not scores:
        raise DagjudgeError("Give `min_pass_rate` or `min_score`.")
    run = as_run(run)
    flaw = flaw_of(run)
    return Gates(
        tuple(
            Gate(name, least, value, flaw or lack or _shortfall(value, least))
            for name, least, value, lack in _measures(run, rates, scores, group)
        )
    )


def read_marks(marks: Marks) -> dict[str, float]:
    given = dict(marks) if isinstance(marks, Mapping) else {} if marks is None else {EVERY: marks}
    for mark in given.values():
        if isinstance(mark, bool) or not isinstance(mark, int | float) or not 0 <= mark <= 1:
            is_percentage = isinstance(mark, int | float) and 1 < mark <= 100
            hint = f" Did you mean {mark / 100:g}?" if is_percentage else ""
            raise DagjudgeError(f"A gate's mark is from 0 to 1, not {describe(mark)}.{hint}")
    return {name: float(mark) for name, mark in given.items()}


def flaw_of(run: Run) -> str | None:
    """Why the run's figures cannot be relied on. A case that was not judged may hide a failure."""
    summary = run.summary
    if summary.unreadable:
        return f"{counted(summary.unreadable, 'row')} could not be read"
    if run.stopped:
        return "the run was stopped"
    if summary.errors:
        return f"the run has {counted(summary.errors, 'error')}"
    if erred := [name for name in main_metrics(run) if summary.metrics[name].errors]:
        return f"`{erred[0]}` has an error in a case that another metric failed"
    return None


def _measures(
    run: Run, rates: dict[str, float], scores: dict[str, float], group: str | None
) -> Iterator[tuple[str, float, float | None, str | None]]:
    """Each gate's name, mark and value, and what keeps that value from counting."""
    summary = run.summary
    group_of = grouping(run, group) if group or run.cases else None
    figures = estimates(run, group) if group_of else summary.metrics
    if EVERY in rates:
        yield "pass rate", rates.pop(EVERY), _pass_rate(run, group_of), None
    if (least := scores.pop(EVERY, None)) is not None:
        # A metric that gives only labels has no mean to hold, but one that was all skipped fails.
        metrics = {name: summary.metrics[name] for name in main_metrics(run)}
        names = [name for name, m in metrics.items() if m.mean is not None or not m.scored]
        scores = dict.fromkeys(names, least) | scores
        if not names:
            yield "mean score", least, None, None
    for measure, marks in (("pass rate", rates), ("mean score", scores)):
        for name, least in marks.items():
            if (metric := summary.metrics.get(name)) is None:
                lack = f"the run has no such metric. {suggest(name, summary.metrics)}"
                yield f"{measure} of {name}", least, None, lack.strip()
                continue
            value = figures[name].pass_rate if marks is rates else figures[name].mean
            errors = f"it has {counted(metric.errors, 'error')}" if metric.errors else None
            yield f"{measure} of {name}", least, value, errors


def _pass_rate(run: Run, group_of: Grouping | None) -> float | None:
    """A case in error counts as not passed."""
    if group_of is None:
        judged = run.summary.cases - run.summary.undecided
        return run.summary.passed / judged if judged else None
    sample = Sample()
    for case in run.cases:
        if case.outcome != "none":
            sample.add(case.outcome == "passed", group_of(case))
    return sample.mean()


def _shortfall(value: float | None, least: float) -> str | None:
    if value is None:
        return "no case has a score"
    if passes(value, least):
        return None
    shown = figure(value) if figure(value) != figure(least) else round(value, DECIMALS)
    return f"{shown} is below {least:g}"
