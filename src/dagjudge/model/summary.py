"""A run's totals, kept up as cases finish, so that the cases need not be."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from dagjudge.model.case_result import CaseResult
from dagjudge.model.result import JudgeCall, Result, Step, named_steps
from dagjudge.model.values import DECIMALS


@dataclass
class MetricSummary:
    """`mean` and `pass_rate` speak only of the scored cases: read them beside `errors`."""

    reported: bool = False
    scored: int = 0
    skipped: int = 0
    no_units: int = 0
    """Of the skipped, those whose `on` or `each` found nothing to judge."""
    errors: int = 0
    passed: int = 0
    failed: int = 0
    labels: Counter[str] = field(default_factory=Counter)
    _total: float = field(default=0, repr=False)
    _numbers: int = field(default=0, repr=False)

    @property
    def mean(self) -> float | None:
        """Of the scores or, for a reported node, of its numbers."""
        return round(self._total / self._numbers, DECIMALS) if self._numbers else None

    @property
    def pass_rate(self) -> float | None:
        return self.passed / (self.passed + self.failed) if self.passed + self.failed else None

    def add(self, result: Result) -> None:
        if result.status != "scored":
            self.skipped += result.status == "skipped"
            self.no_units += result.has_no_units
            self.errors += result.status == "error"
            return
        self.scored += 1
        self.passed += result.passed is True
        self.failed += result.passed is False
        if result.label is not None:
            self.labels[result.label] += 1
        number = result.value if result.score is None else result.score
        if isinstance(number, int | float):
            self._total += number
            self._numbers += 1


@dataclass
class JudgeSummary:
    requests: int = 0
    cached: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    """None where no request had a price."""
    answers: int = 0
    """Those that stand, one for each node or unit."""
    escalated: int = 0
    """Of the answers, those that another judge was unsure of."""
    voted: int = 0
    split: int = 0
    """Of the voted answers, those whose votes differed."""
    unweighted: int = 0
    """Of the answers, the G-Eval grades that came without probabilities to weight them by."""
    notes: Counter[str] = field(default_factory=Counter)
    """What failed or was adapted, and for how many requests."""


_MOST_NOTES = 20


@dataclass
class Summary:
    cases: int = 0
    passed: int = 0
    failed: int = 0
    errors: int = 0
    """Cases that could not be judged, the unreadable among them."""
    unreadable: int = 0
    metrics: dict[str, MetricSummary] = field(default_factory=dict)
    judges: dict[str, JudgeSummary] = field(default_factory=dict)

    @classmethod
    def of(cls, cases: Iterable[CaseResult]) -> "Summary":
        summary = cls()
        for case in cases:
            summary.add(case)
        return summary

    @property
    def undecided(self) -> int:
        """Cases with no outcome: every metric skipped them, or gave a label alone."""
        return self.cases - self.passed - self.failed - self.errors

    @property
    def is_unscored(self) -> bool:
        """Whether nothing was scored although nothing erred: every result was skipped.

        A policy whose tools were never called has not been broken, so its skips do not count.
        """
        is_scored = any(metric.scored for metric in self.metrics.values())
        return not (self.errors or is_scored or self.had_nothing_to_judge)

    @property
    def had_nothing_to_judge(self) -> bool:
        """Whether every result was skipped because its `on` or `each` found no unit."""
        own = [metric for metric in self.metrics.values() if not metric.reported]
        return bool(own) and all(m.skipped == m.no_units and not m.scored + m.errors for m in own)

    @property
    def requests(self) -> int:
        return sum(judge.requests for judge in self.judges.values())

    def add(self, case: CaseResult) -> None:
        outcome = case.outcome
        self.cases += 1
        self.passed += outcome == "passed"
        self.failed += outcome == "failed"
        self.errors += outcome == "error"
        self.unreadable += case.problem is not None
        if case.calls:
            self._add_calls(case.calls)
        for name, result in case.all_results():
            if name not in self.metrics:
                self.metrics[name] = MetricSummary(reported=name not in case.results)
            self.metrics[name].add(result)
            for step in result.steps:
                if step.question is not None or step.steps or step.units:
                    for _, inner in named_steps([step]):
                        if inner.question is not None:
                            self._add_judged(inner)

    def _add_calls(self, calls: Iterable[JudgeCall]) -> None:
        for call in calls:
            judge = self._judge(call.judge)
            judge.cached += call.cached
            judge.requests += not call.cached
            judge.input_tokens += call.input_tokens or 0
            judge.output_tokens += call.output_tokens or 0
            if call.cost is not None:
                judge.cost = (judge.cost or 0) + call.cost
            if call.note and (call.note in judge.notes or len(judge.notes) < _MOST_NOTES):
                judge.notes[call.note] += 1

    def _add_judged(self, step: Step) -> None:
        self._add_calls(step.calls)
        for answer in (step.units or (step,)) if step.status != "error" else ():
            if answer.judge:
                judge = self._judge(answer.judge)
                judge.answers += 1
                judge.escalated += answer.escalated
                judge.unweighted += step.method == "single"
                judge.voted += bool(answer.votes)
                judge.split += len(answer.votes or ()) > 1

    def _judge(self, name: str) -> JudgeSummary:
        if name not in self.judges:
            self.judges[name] = JudgeSummary()
        return self.judges[name]
