"""The rules that a server has in force, and the counts of what they decided."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, disable_created_metrics

from dagjudge.errors import DagjudgeError
from dagjudge.model.case_result import CaseResult
from dagjudge.model.result import JudgeCall
from dagjudge.model.values import printable
from dagjudge.render.console import note, show_error, warn
from dagjudge.running.guard import Guard
from dagjudge.running.scoring import Scoring

MAX_LABELS = 50
"""Of one metric. A label can come from a case or a judge, and each is a series for good."""
_LABEL_LENGTH = 100
_SECONDS = (0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120)

Load = Callable[[Callable[[JudgeCall], None]], Scoring]
"""Compiles the rules as they are now, given what to call after each request to a judge."""


class Counts:
    """What `/metrics` shows."""

    def __init__(self) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = registry = CollectorRegistry()
        self._labels: defaultdict[str, set[str]] = defaultdict(set)

        def counter(name: str, meaning: str, *labels: str) -> Callable[..., Counter]:
            """Gives the series for some label values. Finding one takes longer than counting."""
            return cache(Counter(f"dagjudge_{name}", meaning, labels, registry=registry).labels)

        self.results = counter("results", "Results.", "source", "metric", "outcome", "label")
        self.cases = counter("cases", "Cases, traces and covered calls.", "source", "outcome")
        self.decisions = counter("decisions", "Decisions of the guard.", "decision")
        self.dropped = counter("dropped", "Spans, traces and results left out.", "reason")
        self.refused = counter("refused", "Requests that got an error status.", "status")
        self.reloads = counter("reloads", "Attempts to take up changed rules.", "outcome")
        self.judge_requests = counter("judge_requests", "Requests sent to a judge.", "judge")
        self.judge_tokens = counter("judge_tokens", "Their tokens.", "judge", "direction")
        self.judge_cost = counter("judge_cost", "Their cost, at the configured prices.", "judge")
        self.waiting = Gauge("dagjudge_waiting_traces", "Traces not yet taken.", registry=registry)
        meaning = "Time to decide or to score."
        seconds = Histogram(
            "dagjudge_seconds", meaning, ["source"], registry=registry, buckets=_SECONDS
        )
        self.seconds = cache(seconds.labels)

    def add_case(self, source: str, case: CaseResult) -> None:
        self.cases(source, case.outcome).inc()
        for name, result in case.results.items():
            # What is left is a skip, an error, or a label that has no score.
            other = "labelled" if result.status == "scored" else result.status
            outcome = {True: "passed", False: "failed", None: other}[result.passed]
            self.results(source, name, outcome, self._bounded(name, result.label)).inc()

    def add_request(self, call: JudgeCall) -> None:
        if not call.cached:
            self.judge_requests(call.judge).inc()
            self.judge_tokens(call.judge, "input").inc(call.input_tokens or 0)
            self.judge_tokens(call.judge, "output").inc(call.output_tokens or 0)
            if call.cost is not None:
                self.judge_cost(call.judge).inc(call.cost)

    def _bounded(self, metric: str, label: str | None) -> str:
        if not label:
            return ""
        label, known = printable(label)[:_LABEL_LENGTH], self._labels[metric]
        if len(known) < MAX_LABELS:
            known.add(label)
        return label if label in known else "(other)"


@dataclass
class LoadedRules:
    """One version of the rules, with its judges."""

    scoring: Scoring
    guard: Guard | str
    """The text says why these rules cannot guard."""
    users: int = 0


class Service:
    """Holds the current rules. Work that has begun ends under the rules that it began with."""

    rules: LoadedRules

    def __init__(self, load: Load) -> None:
        self._load = load
        self.counts = Counts()

    async def open(self) -> None:
        self.rules = await asyncio.to_thread(self._loaded, None)
        if isinstance(self.rules.guard, str):
            note(f"/v1/guard will block every call. {self.rules.guard}")

    @contextmanager
    def using(self) -> Iterator[LoadedRules]:
        rules = self.rules
        rules.users += 1
        try:
            yield rules
        finally:
            rules.users -= 1

    async def reload(self) -> None:
        """Take up the rule file as it is now, or say why not and keep the old rules."""
        old = self.rules
        try:
            self.rules = await asyncio.to_thread(self._loaded, old)
        except Exception as error:
            show_error(error if isinstance(error, DagjudgeError) else repr(error))
            warn("The old rules stay in force.")
            self.counts.reloads("refused").inc()
        else:
            note("The new rules are in force.")
            self.counts.reloads("loaded").inc()

    async def retire(self, rules: LoadedRules) -> None:
        """Close the judges of these rules, once nothing uses them."""
        while rules.users:
            await asyncio.sleep(0.05)
        await rules.scoring.judges.__aexit__()

    def _loaded(self, old: LoadedRules | None) -> LoadedRules:
        scoring = self._load(self.counts.add_request)
        if not scoring.metrics.common:
            raise DagjudgeError("There is no metric to run. Name one with `--metric`.")
        try:
            guard: Guard | str = Guard(scoring)
        except DagjudgeError as error:
            if old and isinstance(old.guard, Guard):
                raise
            guard = str(error)
        if old:
            scoring.judges.share_budget(old.scoring.judges.budget)
        scoring.judges.open()
        return LoadedRules(scoring, guard)
