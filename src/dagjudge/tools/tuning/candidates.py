"""Judges that remember their replies, so that a rule with other numbers is scored at no cost."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from dagjudge.analysis.label_matching import Truth, agrees
from dagjudge.compiler.library import compile_source
from dagjudge.engine.graph import BoundMetric
from dagjudge.engine.walker import Walk
from dagjudge.judges.base import DelegatingJudge, Judge
from dagjudge.judges.protocol import JudgeError, JudgeUnavailable, NotAsked, Request
from dagjudge.judges.registry import JudgeRegistry
from dagjudge.language.source import Source
from dagjudge.model.result import Result
from dagjudge.readers.case import Case
from dagjudge.running.stream import score_stream

_PRICE_OF_A_CHANGE = 0.01
"""As a share of the labels, and at least one label. A smaller gain is most often chance."""


def is_unknown(result: Result) -> bool:
    """The walk came to a request that no earlier one made."""
    return result.error is not None and result.error.kind == "not_asked"


class Recording:
    """Stands in for a registry. A request that is new is sent only while `may_ask` is on."""

    def __init__(self, registry: JudgeRegistry) -> None:
        self.registry = registry
        self.may_ask = False
        self.stop: JudgeUnavailable | None = None
        """Why the last requests could not be sent."""
        self.replies: dict[tuple[Any, ...], Any] = {}

    def __call__(self, name: str | None) -> Judge:
        return _RecordedJudge(self, self.registry(name))

    async def reply(
        self, judge: str, ask: Callable[[Any], Awaitable[Any]], request: Request
    ) -> Any:
        key = (judge, repr(request), *(image.digest for image in request.images))
        if key not in self.replies:
            if not self.may_ask:
                raise NotAsked("No reply to this request was recorded.")
            try:
                self.replies[key] = await ask(request)
            except JudgeUnavailable as error:
                self.stop = error
                raise
            except JudgeError as error:
                self.replies[key] = error
        if isinstance(reply := self.replies[key], JudgeError):
            raise JudgeError(str(reply), reply=reply.reply)
        return reply


class _RecordedJudge(DelegatingJudge):
    def __init__(self, recording: Recording, judge: Judge) -> None:
        super().__init__(judge)
        self._recording = recording

    async def reply(self, request: Request) -> Any:
        return await self._recording.reply(self.name, super().reply, request)


@dataclass(frozen=True, eq=False)
class LabelledCase:
    case: Case
    truth: Truth
    group: str
    note: str = ""
    answers: Mapping[str, Any] = field(default_factory=dict)
    """The labels of single nodes."""

    def is_met_by(self, result: Result) -> bool:
        """An error or a skip meets no label."""
        return agrees(self.truth, result.passed, result.label)


@dataclass(frozen=True, eq=False)
class Candidate:
    rule: BoundMetric
    results: Sequence[Result]
    """One for each case of the context."""
    mistakes: int
    changes: Mapping[str, str]
    """A sentence for each thing that differs from the rule as it was written."""
    shown: frozenset[int] = frozenset()
    """The cases that it shows as examples, by position."""

    @property
    def source(self) -> Source:
        return self.rule.definition.source


@dataclass
class TuningContext:
    """Scores versions of one metric. It holds the cases to choose on, and none to test on."""

    rule: BoundMetric
    """As it was written."""
    functions: Mapping[str, Callable[..., Any]]
    recording: Recording
    cases: Sequence[LabelledCase] = ()
    held_back: int = 0
    """How many cases the chosen version will be tested on, which the budget must still cover."""
    requests_a_case: float = 1
    notes: list[str] = field(default_factory=list)

    def compiled(self, source: Source) -> BoundMetric | None:
        module, diagnostics = compile_source(source, self.functions)
        is_sound = not any(found.severity == "error" for found in diagnostics)
        definition = module.metrics.get(self.rule.name)
        return BoundMetric.of(definition) if is_sound and definition else None

    async def results(self, rule: BoundMetric, cases: Sequence[Case], *, ask: bool) -> list[Result]:
        """Raises JudgeUnavailable if it must `ask` and cannot."""
        recording = self.recording
        recording.may_ask, recording.stop = ask, None
        walks = (Walk(rule.definition, rule.arguments, case, recording) for case in cases)
        jobs = (partial(walk.measure, rule.threshold) for walk in walks if not recording.stop)
        found: list[Result] = []
        try:
            await score_stream(
                jobs, found.append, recording.registry.requests_at_once if ask else 1
            )
        finally:
            recording.may_ask = False
        if recording.stop:
            raise recording.stop
        return found

    async def trial(
        self,
        source: Source,
        base: Candidate,
        changes: Mapping[str, str],
        *,
        ask: bool = False,
        shown: frozenset[int] = frozenset(),
    ) -> Candidate | None:
        """An edit of `base`. None if it does not compile. A change without a sentence is undone."""
        if not (rule := self.compiled(source)):
            return None
        results = await self.results(rule, [one.case for one in self.cases], ask=ask)
        return self.candidate(rule, results, {**base.changes, **changes}, base.shown | shown)

    def candidate(
        self,
        rule: BoundMetric,
        results: Sequence[Result],
        changes: Mapping[str, str],
        shown: frozenset[int] = frozenset(),
    ) -> Candidate:
        """An example earns nothing on its own case. Nor does a result that is not known."""
        mistakes = sum(
            n in shown or not one.is_met_by(result)
            for n, (one, result) in enumerate(zip(self.cases, results, strict=True))
        )
        changes = {key: sentence for key, sentence in changes.items() if sentence}
        return Candidate(rule, results, mistakes, changes, shown)

    @property
    def price_of_a_change(self) -> float:
        return max(1, _PRICE_OF_A_CHANGE * len(self.cases))

    def loss(self, candidate: Candidate) -> float:
        """The lower, the better."""
        return candidate.mistakes + self.price_of_a_change * len(candidate.changes)

    def affords(self, cases: int) -> bool:
        """Whether so many cases can be judged anew, with enough left for the held-back ones."""
        budget = self.recording.registry.budget
        needed = (cases + self.held_back) * self.requests_a_case
        price = budget.cost / budget.requests if budget.requests else 0
        return (
            budget.max_requests is None or budget.requests + needed <= budget.max_requests
        ) and (budget.max_cost is None or budget.cost + needed * price < budget.max_cost)

    def note(self, sentence: str) -> None:
        if sentence not in self.notes:
            self.notes.append(sentence)
