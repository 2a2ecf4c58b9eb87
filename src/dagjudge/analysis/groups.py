"""Which cases of a run are tries of one, and so count as one in an interval or a test."""

from collections.abc import Callable

from dagjudge.analysis.fields import require_path, spelling, value_at
from dagjudge.model.case_result import CaseResult
from dagjudge.model.run import Run
from dagjudge.model.values import composed

Grouping = Callable[[CaseResult], str]
"""Gives the name of a case's group."""


def grouping(run: Run, path: str | None) -> Grouping | None:
    """By the value at `path`, or else by id if the run repeats its cases. None if neither holds.

    A case without a value at the path is a group of its own.
    """
    if path:
        require_path(run, path)
        return lambda case: spelling(value_at(case, path)) or f"Case {composed(case.id)}"
    return (lambda case: composed(case.id)) if run.repeat > 1 else None


def groups_of(run: Run, path: str | None) -> list[str] | None:
    """The group of each case, or None if the run has no groups."""
    group_of = grouping(run, path)
    return list(map(group_of, run.cases)) if group_of else None
