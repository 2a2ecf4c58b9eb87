"""What a run would cost, at least and at most, if no request fails."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial

from dagjudge.engine.graph import BoundMetric
from dagjudge.engine.stops import Failed
from dagjudge.judges.base import Judge
from dagjudge.judges.limits import estimate_tokens
from dagjudge.model.values import counted
from dagjudge.readers.case import Case
from dagjudge.readers.dataset import BadRow
from dagjudge.running.dry_run import Ask, DryRun, DryRunState, Routes, known_steps
from dagjudge.running.merging import Group, Merging
from dagjudge.running.scoring import Scoring

_MOST_CAUSES = 20


@dataclass
class Spending:
    requests: int = 0
    tokens: int = 0
    cost: float | None = 0
    """None once a request goes to a judge with no prices."""

    def add(self, asks: Iterable[Ask]) -> None:
        for ask in asks:
            read, written = estimate_tokens(ask.request)
            self.requests += 1
            self.tokens += read + written
            judge = ask.judge
            if self.cost is None or judge.input_price is None or judge.output_price is None:
                self.cost = None
            else:
                self.cost += (read * judge.input_price + written * judge.output_price) / 1e6


def price_note(judge: Judge, requests: int, read: int, written: int) -> str:
    """The end of a sentence that says what so many requests and tokens will cost."""
    note = f"at most {counted(requests, 'request')} to {judge.name}"
    note += f", of about {read + written:,} tokens"
    if judge.input_price is None or judge.output_price is None:
        return f"{note}. For a cost, give the judge its prices in dagjudge.toml."
    cost = (read * judge.input_price + written * judge.output_price) / 1e6
    return f"{note}, which cost about {cost:.4f}."


@dataclass
class MetricPlan:
    least: Spending = field(default_factory=Spending)
    most: Spending = field(default_factory=Spending)
    cached: int = 0
    settled: int = 0
    """Cases that need no request."""


@dataclass
class Plan:
    use_cache: bool
    cases: int = 0
    metrics: dict[str, MetricPlan] = field(default_factory=dict)
    total: MetricPlan = field(default_factory=MetricPlan)
    errors: Counter[str] = field(default_factory=Counter)
    """What is certain to go wrong, such as a missing field, and for how many cases."""
    is_estimate: bool = False
    merged_away: int = 0
    """The requests that `merge` saves or, if it is off, would save."""
    _possible: set[object] = field(default_factory=set)
    """The keys of requests that an earlier case may have made, and so paid for."""
    _shared: set[object] = field(default_factory=set)
    _merged: set[object] = field(default_factory=set)

    async def add(self, row: Case | BadRow, scoring: Scoring) -> list[tuple[str, str, Ask]]:
        """Gives each request of the case, with its metric and how sure it is to be sent."""
        self.cases += 1
        if isinstance(row, BadRow):
            self._note(row.message)
            return []
        requests, is_settled = [], True
        chosen = scoring.metrics.for_case(row)
        merging = Merging(scoring.judges, partial(known_steps, self.use_cache))
        await merging.find_groups([r for r in chosen.values() if isinstance(r, BoundMetric)], row)
        self.merged_away += merging.saved
        # A group belongs to its case, and would keep that case in memory.
        self._merged.clear()
        for name, rule in chosen.items():
            if not isinstance(rule, BoundMetric):
                self._note(f"{name}: {rule.reason}")
                continue
            state = DryRunState(scoring.judges, self.use_cache, merging if scoring.merges else None)
            walk = DryRun(rule.definition, rule.arguments, row, state)
            if isinstance(stop := (await walk.outcome()).stop, Failed) and stop.kind != "not_asked":
                self._note(f"{name}.{stop.failure}")
            best_case, worst_case = [
                await walk.routes(worst_case=d, reported=True) for d in (False, True)
            ]
            self._count(self.metrics.setdefault(name, MetricPlan()), best_case, worst_case, state)
            is_settled &= not any(worst_case)
            requests += [(name, *found) for found in _requests(best_case, worst_case, state)]
        self.total.settled += is_settled
        return requests

    def _count(
        self, plan: MetricPlan, best_case: Routes, worst_case: Routes, state: DryRunState
    ) -> None:
        def is_new(ask: Ask, seen: set[object]) -> bool:
            return ask.key not in seen and ask.key not in self._merged

        least = min(([a for a in r if is_new(a, self._possible)] for r in best_case), key=len)
        once = {ask for route in worst_case for ask in route if ask.is_sent_once}
        most = [*max((route - once for route in worst_case), key=len)]
        most += [ask for ask in once if is_new(ask, self._shared)]
        cached = {ask for ask in state.cached if ask.key not in self._merged}
        keys = {ask.key for route in best_case for ask in route}
        groups = {key for key in (*keys, *(ask.key for ask in cached)) if isinstance(key, Group)}
        self._merged |= groups
        self._possible |= keys - groups
        self._shared.update(ask.key for ask in once if ask.is_shared)
        self.is_estimate |= state.is_estimate
        plan.settled += not any(worst_case)
        for part in (plan, self.total):
            part.least.add(least)
            part.most.add(most)
            part.cached += len(cached)

    def _note(self, cause: str) -> None:
        is_kept = cause in self.errors or len(self.errors) < _MOST_CAUSES
        self.errors[cause if is_kept else "Other causes."] += 1


def _requests(best_case: Routes, worst_case: Routes, state: DryRunState) -> list[tuple[str, Ask]]:
    certain, possible = frozenset.intersection(*best_case), frozenset.union(*best_case)
    known = [ask.request for ask in (*state.cached, *possible)]
    others = [
        a
        for a in frozenset.union(*worst_case)
        if (a.request.text or a.is_sent_once) and a.request not in known
    ]
    groups: dict[str, Iterable[Ask]] = {
        "in the cache": set(state.cached),
        "sent": certain,
        "sent on some paths": possible - certain,
        "may be sent, and may differ": others,
    }
    return [
        (certainty, ask)
        for certainty, asks in groups.items()
        for ask in sorted(asks, key=lambda a: (a.request.node, not a.is_shared, repr(a.request)))
    ]
