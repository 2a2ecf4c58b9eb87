"""Judges that remember their replies, so that a rule with other numbers is scored at no cost."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from dagjudge.analysis.label_matching import Truth, agrees
from dagjudge.compiler.library import compile_source
from dagjudge.engine.graph import BoundMetric
from dagjudge.engine.walker import Walk
from dagjudge.judges.base import DelegatingJudge, Judge
from dagjudge.judges.managed import content_key
from dagjudge.judges.protocol import Asker, JudgeError, JudgeUnavailable, NotAsked, Request, asker
from dagjudge.language.source import Source
from dagjudge.model.result import Result
from dagjudge.readers.case import Case
from dagjudge.running.judges import RunJudges
from dagjudge.running.stream import score_stream

_PRICE_OF_A_CHANGE = 0.01
"""As a share of the labels, and at least one label. A smaller gain is most often chance."""


def is_unknown(result: Result) -> bool:
    """The walk came to a request that no earlier one made."""
    return result.error is not None and result.error.kind == "not_asked"


class _RecordedJudge(DelegatingJudge):
    """Gives the reply that its judge gave before. It sends a new request only if it `may_ask`."""

    def __init__(self, judge: Judge, replies: dict[tuple[int, str], Any], may_ask: bool) -> None:
        super().__init__(judge)
        self._replies, self._may_ask = replies, may_ask

    async def reply(self, request: Request) -> Any:
        if (key := (id(self.judge), content_key("", request))) not in self._replies:
            if not self._may_ask:
                raise NotAsked("No reply to this request was recorded.")
            try:
                self._replies[key] = await super().reply(request)
            except JudgeUnavailable:
                raise
            except JudgeError as error:
                self._replies[key] = error
        if isinstance(reply := self._replies[key], JudgeError):
            raise JudgeError(str(reply), reply=reply.reply)
        return reply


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


class Edit(NamedTuple):
    """A candidate's text with one more change. One without a sentence undoes an earlier one."""

    source: Source
    change: Mapping[str, str]
    shown: frozenset[int] = frozenset()


@dataclass
class TuningContext:
    """Scores versions of one metric. It holds the cases to choose on, and none to test on."""

    rule: BoundMetric
    """As it was written."""
    functions: Mapping[str, Callable[..., Any]]
    judges: RunJudges
    writer: str | None
    """The name of the judge that rewords questions."""
    cases: Sequence[LabelledCase] = ()
    held_back: int = 0
    """How many cases the chosen version will be tested on, which the budget must still cover."""
    requests_a_case: float = 1
    notes: list[str] = field(default_factory=list)
    _replies: dict[tuple[int, str], Any] = field(default_factory=dict)

    def recorded(self, name: str | None, *, may_ask: bool = False) -> Judge:
        return _RecordedJudge(self.judges(name), self._replies, may_ask)

    def compiled(self, source: Source) -> BoundMetric | None:
        module, diagnostics = compile_source(source, self.functions)
        is_sound = not any(found.severity == "error" for found in diagnostics)
        definition = module.metrics.get(self.rule.name)
        return BoundMetric.of(definition) if is_sound and definition else None

    async def results(self, rule: BoundMetric, cases: Sequence[Case], *, ask: bool) -> list[Result]:
        """Raises JudgeUnavailable if it must `ask` and cannot."""
        budget, found = self.judges.budget, list[Result]()

        async def measured(case: Case) -> Result:
            asker.set(Asker())
            walk = Walk(rule.definition, rule.arguments, case, partial(self.recorded, may_ask=ask))
            return await walk.measure(rule.threshold)

        jobs = (partial(measured, case) for case in cases if not (ask and budget.stopped))
        await score_stream(jobs, found.append, self.judges.requests_at_once)
        if ask and budget.stopped:
            raise budget.stopped
        return found

    async def trial(self, edit: Edit, base: Candidate, *, ask: bool = False) -> Candidate | None:
        """None if the edit does not compile."""
        if not (rule := self.compiled(edit.source)):
            return None
        results = await self.results(rule, [one.case for one in self.cases], ask=ask)
        changes = {**base.changes, **edit.change}
        return self.candidate(rule, results, changes, base.shown | edit.shown)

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
        budget = self.judges.budget
        needed = (cases + self.held_back) * self.requests_a_case
        price = budget.cost / budget.requests if budget.requests else 0
        if budget.max_requests is not None and budget.requests + needed > budget.max_requests:
            return False
        return budget.max_cost is None or budget.cost + needed * price < budget.max_cost

    def note(self, sentence: str) -> None:
        if sentence not in self.notes:
            self.notes.append(sentence)
