"""What a metric says about a case, and the record of how it got there."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from dagjudge.model.media import Media
from dagjudge.model.notebook import notebook_html
from dagjudge.model.values import DECIMALS

Status = Literal["scored", "skipped", "error"]
PER_UNIT_KINDS = ("on", "each")
"""A metric with `on` or `each` has one step, of this kind. Each of its units holds a whole walk."""
FailureKind = Literal["error", "not_asked"]


def passes(score: float, threshold: float) -> bool:
    """Whether a score reaches a pass mark. Both are rounded, so float error decides nothing."""
    if abs(score - threshold) > 1e-6:  # Rounding is slow, and can matter only near the mark.
        return score > threshold
    return round(score, DECIMALS) >= round(threshold, DECIMALS)


@dataclass(frozen=True, slots=True, kw_only=True)
class JudgeCall:
    """The record of one request to a judge."""

    judge: str
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    cached: bool = False
    """The answer came from the cache or from an identical request, so nothing was sent."""
    note: str | None = None
    """Why the request failed, or how it was adapted to the endpoint."""


@dataclass(frozen=True, slots=True)
class Failure:
    """Why there is no score. Inside a used metric, the node is named `outer.inner`."""

    node: str
    cause: str
    detail: str | None = None
    """The judge's raw reply, or a stack trace."""
    kind: FailureKind = "error"
    """With "not_asked", a request was left unsent on purpose, as in an offline run."""

    def __str__(self) -> str:
        return f"{self.node}: {self.cause}" if self.node else self.cause


@dataclass(frozen=True, slots=True)
class Place:
    """Where in a case something lies: a `path` such as `turns[30]`, and a stretch of its text.

    `start` and `end` count characters from 0, as a slice does. They are None for a whole value.
    """

    path: str
    start: int | None = None
    end: int | None = None

    def __str__(self) -> str:
        return self.path if self.start is None else f"{self.path}[{self.start}:{self.end}]"


@dataclass(frozen=True, slots=True, kw_only=True)
class Cause:
    """One thing that lowered a score, in parts that a page can lay out."""

    node: str
    """Inside a used metric, `outer.inner`."""
    policy: str = ""
    """The comment above the node or its metric."""
    places: list[Place]
    quote: str = ""
    detail: str = ""
    """The judge's reason, a verdict's, or what a check found."""


@dataclass(slots=True, kw_only=True)
class Answer:
    """What a step and a unit have in common."""

    status: Literal["answered", "skipped", "error"] = "answered"
    answer: Any = None
    label: str | None = None
    reason: str = ""
    judge: str | None = None
    """The judge whose answer stands."""
    confidence: float | None = None
    probabilities: Mapping[str, float] | None = None
    votes: Mapping[str, int] | None = None
    escalated: bool = False
    places: Sequence[Place] = ()
    """Where it lies, if it is a unit or a check that lowered the score."""
    steps: Sequence[Step] = ()
    """Those of the metric that a `use` ran, or the metric's own for one unit of its `on`."""


@dataclass(slots=True, kw_only=True)
class Unit(Answer):
    """The answer for one item of an `each`, or for one pair of an arena."""

    unit: Any
    weight: float | None = None
    evidence: Mapping[str, Any] | None = None
    """What the judge was shown with it, where that is not the same for all units."""


@dataclass(slots=True, kw_only=True)
class Step(Answer):
    """One node that ran, with its own answer."""

    node: str
    kind: str
    branch: str | None = None
    """The branch or exit that it took, as the diagram labels it."""
    question: str | None = None
    evidence: Mapping[str, Any] | None = None
    images: Sequence[Media] = ()
    """What `[image 1]` and so on stand for in the evidence and the units."""
    evaluation_steps: Sequence[str] = ()
    method: Literal["weighted", "sampled", "single"] | None = None
    """How a G-Eval got its score."""
    units: Sequence[Unit] = ()
    calls: Sequence[JudgeCall] = ()
    error: Failure | None = None
    """Why its status is "error". The node is named from the metric that the step belongs to."""


def own_steps(steps: Sequence[Step]) -> Iterator[Step]:
    """The steps of a metric's own nodes. With `on` or `each`, a node has one for each unit."""
    for step in steps:
        yield step
        for unit in step.units if step.kind in PER_UNIT_KINDS else ():
            yield from unit.steps


def named_steps(steps: Sequence[Step], outer: str = "") -> Iterator[tuple[str, Step]]:
    """A metric's own steps, and as `outer.inner` those of the metrics that they used."""
    for step in own_steps(steps):
        yield outer + step.node, step
        for answer in () if step.kind in PER_UNIT_KINDS else (step, *step.units):
            if answer.steps:
                yield from named_steps(answer.steps, f"{outer}{step.node}.")


@dataclass(frozen=True, slots=True, kw_only=True)
class Result:
    """One metric's result for one case. Only a scored result has a score or a label."""

    status: Status
    score: float | None = None
    passed: bool | None = None
    label: str | None = None
    reason: str = ""
    path: list[str] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list, repr=False)
    error: Failure | None = field(default=None, repr=False)
    reported: Mapping[str, Result] = field(default_factory=dict, repr=False)
    value: Any = field(default=None, repr=False)
    """What a reported `check` or `task` gave, which need not be a score."""
    places: list[Place] = field(default_factory=list, repr=False)
    """Where in the case the cause of a lost score lies."""
    causes: Sequence[Cause] = field(default=(), repr=False)
    """What `reason` says of a lost score, in parts."""

    def __bool__(self) -> bool:
        """So that `assert result` cannot pass for a failure, a skip or an error."""
        return self.passed is True

    def _repr_html_(self) -> str | None:
        return notebook_html(self)

    @property
    def has_no_units(self) -> bool:
        """Whether it was skipped because its `on` or `each` found nothing to judge."""
        if self.status != "skipped":
            return False
        steps = [step for _, step in named_steps(self.steps) if step.kind in PER_UNIT_KINDS]
        return bool(steps) and not any(step.units for step in steps)

    @property
    def calls(self) -> list[JudgeCall]:
        """Every request to a judge, cached ones too."""
        return [call for _, step in named_steps(self.steps) for call in step.calls]

    @classmethod
    def of_failure(cls, failure: Failure) -> Result:
        return cls(status="error", reason=str(failure), error=failure)
