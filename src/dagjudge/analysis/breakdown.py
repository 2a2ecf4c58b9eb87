"""What kinds of failure, error and skip a run has, and which requirements it never tested."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from dagjudge.analysis.fields import name_of, nodes_of
from dagjudge.analysis.findings import Table
from dagjudge.model.case_result import CaseResult
from dagjudge.model.result import PER_UNIT_KINDS, Result, named_steps
from dagjudge.model.run import Run

Outcome = Literal["failed", "error", "skipped"]
TITLES: dict[Outcome, str] = {
    "failed": "Failures by rule",
    "error": "Errors by cause",
    "skipped": "Skips by reason",
}
UNREACHED = "Requirements that no case reached"
_PARTICULARS = re.compile(r'"[^"\n]*"|\b[\da-f-]*\d[\w.,-]*')
"""Quoted text, numbers and ids, in which two reasons of one kind differ."""
_MOST_KINDS = 500
_LONGEST_REASON = 120


@dataclass(eq=False)
class Kind:
    """Results that came about in the same way. The example is the first case that has one."""

    outcome: Outcome
    metric: str | None
    """None for rows that could not be read."""
    label: str | None
    node: str | None
    reason: str
    """The example's."""
    example: CaseResult
    count: int = 0

    @property
    def gist(self) -> str:
        """The first line of the reason."""
        line = " ".join(self.reason.strip().partition("\n")[0].split())
        return line if len(line) <= _LONGEST_REASON else line[: _LONGEST_REASON - 1] + "…"


class Breakdown:
    """Sorts a run's cases into kinds as they finish. It keeps only one case of each kind."""

    def __init__(self, cases: Iterable[CaseResult] = ()) -> None:
        self._kinds: dict[tuple[str | None, ...], Kind] = {}
        self._reached: set[tuple[str, str]] = set()
        for case in cases:
            self.add(case)

    def add(self, case: CaseResult) -> list[Kind]:
        """Count the case, and give the kinds that it is of."""
        for metric, result in case.results.items():
            for node, step in named_steps(result.steps):
                if step.kind == "require" and step.status == "answered":
                    self._reached.add((metric, node))
        found = []
        for kind in _kinds_of(case):
            cause = None if kind.outcome == "failed" else _PARTICULARS.sub("", kind.gist)[:80]
            key = kind.outcome, kind.metric, kind.label, kind.node, cause
            if key not in self._kinds and len(self._kinds) >= _MOST_KINDS:
                key, kind.label, kind.node = (*key[:2], None, None, None), None, "(others)"
            if (known := self._kinds.setdefault(key, kind)) not in found:
                known.count += 1
                found.append(known)
        return found

    def kinds(self, outcome: Outcome) -> list[Kind]:
        """The commonest first."""
        own = (kind for kind in self._kinds.values() if kind.outcome == outcome)
        return sorted(own, key=lambda kind: -kind.count)

    def unreached(self, run: Run) -> list[tuple[str, str, str]]:
        """Each requirement that no case was held to: its metric, its name and its condition."""
        return [
            (metric, name, " ".join(node["head"].split()))
            for metric in run.metrics
            for name, node in nodes_of(run, metric)
            if node["kind"] == "require" and (metric, name) not in self._reached
        ]

    def tables(self, run: Run) -> list[Table]:
        tables = [_table(outcome, kinds) for outcome in TITLES if (kinds := self.kinds(outcome))]
        if rows := self.unreached(run):
            tables.append(Table(UNREACHED, ("Metric", "Requirement", "Condition"), rows))
        return tables


def _kinds_of(case: CaseResult) -> Iterator[Kind]:
    if case.problem:
        yield Kind("error", None, None, None, case.problem, case)
    for name, result in case.all_results():
        if result.error:
            yield Kind("error", name, None, result.error.node or None, result.error.cause, case)
        elif result.status == "skipped":
            yield Kind("skipped", name, None, None, result.reason, case)
        elif result.passed is False and name in case.results:
            for label, node, reason in _failures(result):
                yield Kind("failed", name, label, node, reason, case)


def _failures(result: Result) -> Iterator[tuple[str | None, str | None, str]]:
    """The label, node and reason of a failure. With `on`, each call may fail at another node."""
    if not result.causes:
        yield result.label, next(reversed(result.path), None), result.reason
    units = [u for step in result.steps if step.kind in PER_UNIT_KINDS for u in step.units]
    for cause in result.causes if units else result.causes[:1]:
        own = (unit.label for unit in units if cause.places and cause.places[0] in unit.places)
        yield next(own, result.label), cause.node, cause.detail or cause.quote or cause.policy


def _table(outcome: Outcome, kinds: list[Kind]) -> Table:
    """Without the columns that no kind fills."""
    columns: dict[str, list[str | int | None]] = {
        "Cases": [kind.count for kind in kinds],
        "Metric": [kind.metric for kind in kinds],
        "Label": [kind.label for kind in kinds],
        "Node": [None if kind.node == kind.label else kind.node for kind in kinds],
        "Example": [name_of(kind.example) for kind in kinds],
        "Cause" if outcome == "error" else "Reason": [kind.gist for kind in kinds],
    }
    filled = {name: cells for name, cells in columns.items() if any(cells)}
    return Table(TITLES[outcome], list(filled), list(zip(*filled.values(), strict=True)))
