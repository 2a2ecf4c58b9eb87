"""One case with the results of all its metrics."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from hashlib import blake2b
from typing import TYPE_CHECKING, Literal

from dagjudge.model.result import JudgeCall, Result
from dagjudge.model.values import plain

if TYPE_CHECKING:
    from dagjudge.model.case import CaseData


@dataclass(frozen=True, slots=True)
class CaseResult:
    """The results of all metrics for one case. True only if the case passed."""

    index: int
    """The case's position in the run, from 0."""
    id: str
    case: CaseData | None = field(repr=False)
    """With what the task gave. None for a row that could not be read."""
    results: Mapping[str, Result]
    problem: str | None = None
    """Why the row could not be read."""
    attempt: int | None = None
    """Which try of the case this is, from 1, in a run with `repeat`."""
    seconds: float | None = field(default=None, compare=False, repr=False)
    """How long the scoring took."""
    time: datetime | None = field(default=None, compare=False, repr=False)
    """When a live call was made, in UTC. None for a case of a dataset."""
    calls: Sequence[JudgeCall] = field(default=(), compare=False, repr=False)
    """The requests that a simulated user made."""

    def __bool__(self) -> bool:
        return self.outcome == "passed"

    @property
    def outcome(self) -> Literal["passed", "failed", "error", "none"]:
        """A failure beats an error, which beats a pass. Skips and labels decide nothing."""
        has_error, has_pass = bool(self.problem), False
        for result in self.results.values():
            if result.passed is False:
                return "failed"
            has_error, has_pass = has_error or bool(result.error), has_pass or bool(result.passed)
        return "error" if has_error else "passed" if has_pass else "none"

    @property
    def passed(self) -> bool | None:
        return {"passed": True, "failed": False}.get(self.outcome)

    @property
    def is_complete(self) -> bool:
        """Whether every metric and reported node finished without an error."""
        for result in self.results.values():
            if result.error or (result.reported and any(r.error for r in result.reported.values())):
                return False
        return not self.problem

    def all_results(self) -> Iterator[tuple[str, Result]]:
        """Each metric's result, and after it those it reports, as `metric.node`."""
        for name, result in self.results.items():
            yield name, result
            for node, reported in result.reported.items():
                yield f"{name}.{node}", reported


def case_fingerprint(case: CaseData, *, with_answer: bool = False) -> str:
    """Recognises a case by its content, for rows that have no id and so only a row number.

    It covers what the application was asked, and so stays the same when the answer changes.
    `with_answer` also covers the answer, which tells apart several answers to one question.
    """
    turns = case.turns or ()
    question: object = case.input
    if question is None:
        question = [turn.content for turn in turns if turn.role == "user"] or None
    content = [question, case.expected_output, case.context]
    if with_answer or question is None:
        calls = [(call.name, call.arguments) for call in case.tools_called or ()]
        said = [(turn.role, turn.content) for turn in turns]
        content += [case.output, said, calls, case.contestants]
    if not any(content):
        content.append(case.metadata)
    return blake2b(json.dumps(plain(content), sort_keys=True).encode(), digest_size=12).hexdigest()
