"""One case with the results of all its metrics."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from typing import Literal

from dagjudge.model.result import Result
from dagjudge.readers.case import Case


@dataclass(frozen=True, slots=True)
class CaseResult:
    index: int
    """The case's position in the run, from 0."""
    id: str
    case: Case | None = field(repr=False)
    """With what the task gave. None for a row that could not be read."""
    results: Mapping[str, Result]
    problem: str | None = None
    """Why the row could not be read."""
    attempt: int | None = None
    """Which try of the case this is, from 1, in a run with `repeat`."""
    seconds: float | None = field(default=None, compare=False, repr=False)
    """How long the scoring took."""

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
        """Nothing erred, not even a reported node."""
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


class CheckedCase(CaseResult):
    """What a Scorer gives its caller, so that `if scorer.score(…)` lets only a pass through.

    The cases of a run were released as always true, and stay so.
    """

    __slots__ = ()

    @classmethod
    def of(cls, result: CaseResult) -> "CheckedCase":
        return cls(*(getattr(result, part.name) for part in fields(result)))

    def __bool__(self) -> bool:
        return self.outcome == "passed"

    def __eq__(self, other: object) -> bool:
        compared = (part.name for part in fields(self) if part.compare)
        return isinstance(other, CaseResult) and all(
            getattr(self, n) == getattr(other, n) for n in compared
        )
