"""What kinds of failure, error and skip a run has, each with its count and one example."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from dagjudge.analysis.fields import name_of
from dagjudge.analysis.findings import Table
from dagjudge.model.case_result import CaseResult
from dagjudge.model.result import Result

Outcome = Literal["failed", "error", "skipped"]
TITLES: dict[Outcome, str] = {
    "failed": "Failures by rule",
    "error": "Errors by cause",
    "skipped": "Skips by reason",
}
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
        for case in cases:
            self.add(case)

    def add(self, case: CaseResult) -> list[Kind]:
        """Count the case, and give the kinds that it is of."""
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

    def tables(self) -> list[Table]:
        return [_table(outcome, kinds) for outcome in TITLES if (kinds := self.kinds(outcome))]


def _kinds_of(case: CaseResult) -> Iterator[Kind]:
    if case.problem:
        yield Kind("error", None, None, None, case.problem, case)
    for name, result in case.all_results():
        if result.error:
            yield Kind("error", name, None, result.error.node or None, result.error.cause, case)
        elif result.status == "skipped":
            yield Kind("skipped", name, None, None, result.reason, case)
        elif result.passed is False and name in case.results:
            yield Kind("failed", name, result.label, _failed_at(result), result.reason, case)


def _failed_at(result: Result) -> str | None:
    return result.causes[0].node if result.causes else next(reversed(result.path), None)


def _table(outcome: Outcome, kinds: list[Kind]) -> Table:
    """Without the columns that no kind fills."""
    columns: dict[str, list[str | int | None]] = {
        "Cases": [kind.count for kind in kinds],
        "Metric": [kind.metric for kind in kinds],
        "Label": [kind.label for kind in kinds],
        "Node": [kind.node for kind in kinds],
        "Example": [name_of(kind.example) for kind in kinds],
        "Cause" if outcome == "error" else "Reason": [kind.gist for kind in kinds],
    }
    filled = {name: cells for name, cells in columns.items() if any(cells)}
    return Table(TITLES[outcome], list(filled), list(zip(*filled.values(), strict=True)))
