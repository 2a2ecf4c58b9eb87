"""The one place where a case is scored, and the owner of all that outlives a case."""

from __future__ import annotations

import asyncio
import atexit
import logging
from collections.abc import Callable, Coroutine, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import count
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Any, Self, TypeVar, Unpack

from dagjudge.blocking import LoopPool
from dagjudge.config import Config
from dagjudge.engine.graph import BoundMetric
from dagjudge.engine.scope import Judges
from dagjudge.engine.stops import finish, settle, values_of
from dagjudge.engine.walker import Walk
from dagjudge.errors import DagjudgeError, suggest
from dagjudge.functions import BUILTINS
from dagjudge.judges.cache import Cache
from dagjudge.judges.limits import Budget
from dagjudge.judges.protocol import Asker, Instruction, JudgeError, JudgeNeed, asker
from dagjudge.judges.registry import FALLBACK_NOTE, JudgeRegistry
from dagjudge.model.case import CaseError
from dagjudge.model.case_result import CaseResult
from dagjudge.model.result import Failure, Result
from dagjudge.model.run import MetricRecord
from dagjudge.readers.case import Case
from dagjudge.readers.columns import FIELDS
from dagjudge.readers.names import fold
from dagjudge.readers.rows import case_from_row
from dagjudge.running.merging import Merging
from dagjudge.running.options import ScorerOptions, check_options
from dagjudge.running.selection import Chosen, Lineup, Selection
from dagjudge.running.store.digests import metric_record

if TYPE_CHECKING:
    import os

    from dagjudge.api import Metrics
    from dagjudge.judges.batching import Batches
    from dagjudge.running.watching import Decorator, WatchCounts, Watcher

Value = TypeVar("Value")
Row = Case | Mapping[str, Any]

_FIRST_CALLS = {"sentences": ("One. Two.",), "words": ("One",), "matches": ("", "")}
"""Built-in functions that import a library when they are first called."""
_SHARED_LOOPS = LoopPool()
"""For `measure`, and for a Scorer that is not entered and so may never be closed."""
atexit.register(_SHARED_LOOPS.close)


class Scorer:
    """Scores cases by fixed rules, from any number of threads and event loops.

        with Scorer("rules.dag", judge="openai:MODEL", deadline=2) as scorer:
            scorer.score(input="Hi", output="Hello").passed

    Entering it, with `with` or `async with`, does the slow loading. Leaving it closes it.

    Args:
        rules: A rule file, its compiled rules, a metric or a list of metrics.
        judge: The default judge, or its name, such as "openai:MODEL".
        judges: The judges that the rules name in `judge` and `escalate`.
        base_url: The address of an OpenAI-compatible endpoint.
        timeout: Seconds for one request.
        deadline: Seconds for one case, retries included. A later result is an error.
        concurrency: Requests at once over all judges, in place of each judge's own limit.
        threshold: The pass mark of every metric.
        cache: True for the project's cache of replies, or a file.
        offline: Answer only from the cache.
        merge: Send a case's questions in one request where they have the same evidence.
        max_requests, max_cost: The budget. Once it is spent, judged results are errors.
        batch, batch_dir: Only for `evaluate`, which describes them.
        on_step: Called with each Step of a metric as its node finishes.
        on_call: Called with each Call after a request to a judge, failed ones too.
    """

    def __init__(self, rules: Metrics | Lineup, **options: Unpack[ScorerOptions]) -> None:
        from dagjudge.api import lineup_of

        check_options(options, ScorerOptions.__annotations__)
        lineup = rules if isinstance(rules, Lineup) else lineup_of(rules, options.get("judge"))
        self.options, self.config, self.lineup = options, lineup.config, lineup
        merge = options.get("merge")
        self.merges = self.config.merge if merge is None else merge
        self.batches = _batches(options, self.config)
        self.selection = Selection(lineup.catalog, options.get("threshold"))
        self.selection.add_rules(lineup.chosen)
        cache = options.get("cache") or options.get("offline")
        self.registry = JudgeRegistry(
            lineup.config,
            options.get("judge"),
            options.get("judges") or {},
            base_url=options.get("base_url"),
            timeout=options.get("timeout"),
            concurrency=options.get("concurrency"),
            cache=Cache(lineup.config.cache_path(cache)) if cache else None,
            offline=options.get("offline") or False,
            budget=Budget(options.get("max_requests"), options.get("max_cost")),
            detour=self.batches.judge if self.batches else None,
        )
        self.met: dict[str, BoundMetric] = {}
        """The metric behind each result's name so far."""
        self.explains = True
        """Off where nobody will read another reason, which saves working out the places."""
        self._loops = _SHARED_LOOPS
        self._records: dict[str, MetricRecord] = {}
        self._numbers = count()
        self._watcher: Watcher | None = None
        self.prepare(self.selection.common)

    def __repr__(self) -> str:
        return f"<Scorer {', '.join(self.selection.common)}>"

    def score(self, case: Row | None = None, /, **fields: Any) -> CaseResult:
        """The results of one case, which is a Case, a dict, `fields` by name, or a mix."""
        return self.wait_for(*self._scoring(as_case(case, fields), next(self._numbers)))

    async def ascore(self, case: Row | None = None, /, **fields: Any) -> CaseResult:
        """`score`, in the caller's event loop."""
        return await self._scoring(as_case(case, fields), next(self._numbers))[0]

    def score_many(self, cases: Iterable[Row]) -> list[CaseResult]:
        """The results of `cases`, in order. One that cannot be read has a `problem`."""
        return self.wait_for(self.ascore_many(cases), True)

    async def ascore_many(self, cases: Iterable[Row]) -> list[CaseResult]:
        """`score_many`, in the caller's event loop. A case's deadline starts when its turn does."""
        if isinstance(cases, Mapping | Case | str):
            raise DagjudgeError(
                "`score_many` takes a list of cases. For one, use `score`; for a file, `evaluate`."
            )
        rows, results = enumerate(cases), {}

        async def work() -> None:
            for index, row in rows:
                try:
                    results[index] = await self._scoring(as_case(row, {}), index)[0]
                except CaseError as error:
                    results[index] = CaseResult(index, str(index + 1), None, {}, str(error))

        try:
            await settle(work() for _ in range(self.registry.requests_at_once))
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        return [results[index] for index in range(len(results))]

    def watch(
        self,
        sample: float = 1,
        *,
        case: Callable[..., Row] | None = None,
        on_result: Callable[[CaseResult], Any] | None = None,
        out: str | os.PathLike[str] | None = None,
        otel: bool | None = None,
        queue_size: int = 1000,
    ) -> Decorator:
        """A decorator that scores a share of a function's calls in the background.

        Args:
            sample: The share of the calls to score, from 0 to 1.
            case: Makes the case from `(result, *args, **kwargs)`. Without it, the arguments are
                the `input`, and the result is the `output`, or a Case with more fields.
            on_result: Called with each CaseResult, on the background thread.
            out: A run file to add the results to.
            otel: Send `gen_ai.evaluation.result` events. On if there is no other destination.
            queue_size: The most calls that may wait. More are dropped, and counted in `watched`.
        """
        from dagjudge.running.watching import Watcher

        check_options({"sample": sample, "queue_size": queue_size}, ("sample", "queue_size"))
        if not self._watcher or self._watcher.is_closed:
            self._watcher = Watcher(self)
        return self._watcher.decorator(sample, case, on_result, out, otel, queue_size)

    @property
    def watched(self) -> WatchCounts:
        """What became of the calls that `watch` sampled."""
        from dagjudge.running.watching import WatchCounts

        return replace(self._watcher.counts) if self._watcher else WatchCounts()

    def close(self, timeout: float | None = None) -> None:
        """Score what `watch` has queued, for at most `timeout` seconds, and close connections."""
        if self._watcher:
            self._watcher.close(timeout)
        if (own := self._loops) is not _SHARED_LOOPS:
            self._loops = _SHARED_LOOPS
            own.close()
        if self.registry.cache:
            self.registry.cache.close()

    def __enter__(self) -> Self:
        self.load()
        self._loops = LoopPool()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        await asyncio.to_thread(self.load)
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.to_thread(self.close)
        await self.registry.disconnect()

    # What follows serves the rest of the package, and is not public.

    def load(self) -> None:
        if self._watcher and self._watcher.is_closed:
            raise DagjudgeError("This Scorer has closed what it watched. Make a new one.")
        self.log_notes()
        self.registry.load()
        if self.registry.cache and self.registry.judges:
            self.registry.cache.open()
        as_case(None, {"output": ""})
        parts = [
            p for rule in self.met.values() for p in (rule.definition, *rule.definition.used())
        ]
        for name in {f.name for part in parts for f in part.functions} & _FIRST_CALLS.keys():
            BUILTINS[name](*_FIRST_CALLS[name])

    def prepare(self, chosen: Chosen) -> None:
        """Refuse a metric whose judges cannot serve it."""
        for name, rule in chosen.items():
            if isinstance(rule, BoundMetric):
                self.registry.prepare(rule.definition.judges, rule.name)
                self.met.setdefault(name, rule)

    def chosen_for(self, case: Case) -> Chosen:
        chosen = self.selection.for_case(case)
        for name in chosen.keys() - self.selection.common.keys() if case.metrics else ():
            try:
                self.prepare({name: chosen[name]})
            except DagjudgeError as error:
                chosen[name] = Result.of_failure(Failure("", str(error)))
        return chosen

    def records(self) -> dict[str, MetricRecord]:
        for name in [name for name in list(self.met) if name not in self._records]:
            self._records[name] = metric_record(self.met[name])
        return dict(self._records)

    def log_notes(self) -> None:
        for note in [*self.registry.notes, *[FALLBACK_NOTE] * self.registry.uses_fallback]:
            _say_once(note)

    def judge_names(self) -> list[str]:
        return sorted({judge.name for judge in self.registry.judges.values()})

    async def write(
        self, instruction: Instruction, judge: str | None = None
    ) -> str | Sequence[str]:
        """Have a judge write, within the limits, the budget and the cache."""
        self.registry.prepare([JudgeNeed(judge, instruction.node, "write")], "")
        while True:
            try:
                return await self.registry(judge).write(instruction)
            except JudgeError:
                if not (self.batches and self.batches.is_waiting):
                    raise
            await self.batches.send(self.registry.budget)

    def wait_for(self, work: Coroutine[Any, Any, Value], waits: bool) -> Value:
        if not waits:
            return finish(work)
        return self._loops.run(work, [managed.judge for managed in self.registry.judges.values()])

    async def judge(
        self, case: Case, chosen: Chosen, index: int, attempt: int = 1, spent: float = 0
    ) -> CaseResult:
        """It needs an event loop only if one of the chosen metrics waits.

        `spent` is how many seconds of the deadline a task has used.
        """
        started, waiting = monotonic() - spent, sum(map(waits, chosen.values()))
        token = asker.set(Asker(attempt, self.options.get("on_call"))) if waiting else None
        try:
            judges = await self._merging(case, chosen, started) if waiting else self.registry
            if waiting > 1:
                jobs = [self._measure(rule, case, started, judges) for rule in chosen.values()]
                results = dict(zip(chosen, values_of(await settle(jobs)), strict=True))
            else:
                results = dict.fromkeys(chosen, _UNMEASURED)
                # Free metrics come first, so that a judge cannot use up their time.
                for name in sorted(chosen, key=lambda n: waits(chosen[n])) if waiting else chosen:
                    results[name] = await self._measure(chosen[name], case, started, judges)
        finally:
            if token:
                asker.reset(token)
        seconds = round(monotonic() - started - spent, 6)
        return CaseResult(index, case.id or str(index + 1), case, results, seconds=seconds)

    def _scoring(self, case: Case, index: int) -> tuple[Coroutine[Any, Any, CaseResult], bool]:
        if not (chosen := self.chosen_for(case)):
            raise DagjudgeError(
                "There is no metric to run. Give the Scorer one that has its arguments."
            )
        if self.batches:
            raise DagjudgeError("Batches are for a whole dataset. Give them to `evaluate`.")
        self.log_notes()
        return self.judge(case, chosen, index), any(map(waits, chosen.values()))

    async def _merging(self, case: Case, chosen: Chosen, started: float) -> Judges:
        if not self.merges:
            return self.registry
        merging, deadline = Merging(self.registry), self.options.get("deadline")
        with suppress(TimeoutError):
            async with asyncio.timeout(deadline and started + deadline - monotonic()):
                await merging.find_groups(
                    [r for r in chosen.values() if isinstance(r, BoundMetric)], case
                )
        return merging

    async def _measure(
        self, rule: BoundMetric | Result, case: Case, started: float, judges: Judges
    ) -> Result:
        if not isinstance(rule, BoundMetric):
            return rule
        walk = Walk(rule.definition, rule.arguments, case, judges)
        walk.on_step, walk.explains = self.options.get("on_step"), self.explains
        if (deadline := self.options.get("deadline")) is None:
            return await walk.measure(rule.threshold)
        try:
            if walk.waits:
                async with asyncio.timeout(started + deadline - monotonic()):
                    result = await walk.measure(rule.threshold)
            else:
                result = await walk.measure(rule.threshold)
            # Code that never yields cannot be cancelled.
            if monotonic() <= started + deadline:
                return result
        except TimeoutError:
            pass
        return _too_late(walk, deadline)


_UNMEASURED = Result(status="error")


def waits(rule: BoundMetric | Result) -> bool:
    return isinstance(rule, BoundMetric) and rule.definition.waits


def _batches(options: ScorerOptions, config: Config) -> Batches | None:
    if options.get("offline") or not (options.get("batch") or options.get("batch_dir")):
        return None
    from dagjudge.judges.batching import Batches

    if folder := options.get("batch_dir"):
        return Batches(Path(folder), by_provider=False)
    return Batches(config.cache_path(options.get("cache")).parent / "batches", by_provider=True)


def _too_late(walk: Walk, deadline: float) -> Result:
    steps = walk.steps()
    node = next((step.node for step in reversed(steps) if step.error), "")
    result = Result(status="error", steps=steps)
    notes = [call.note for call in result.calls if call.note]
    cause = f"The deadline of {deadline:g} s has passed."
    failure = Failure(node, f"{cause} Before that: {notes[-1]}" if notes else cause)
    return replace(result, reason=str(failure), error=failure)


@lru_cache(maxsize=256)
def _say_once(message: str) -> None:
    """Once for a process, since `measure` is often called in a loop."""
    logging.getLogger("dagjudge").warning(message)


def as_case(case: Case | Mapping[str, Any] | None, fields: Mapping[str, Any]) -> Case:
    """A case as a caller gives it: whole, as a dict, as fields by name, or as a mix."""
    for name in fields:
        # As a column it would go to `metadata`, and a misspelt field or an option be lost.
        if fold(name) not in FIELDS:
            advice = "Use `.bind(…)` for a threshold or arguments, and `metadata=` for other data."
            if name in ("base_url", "timeout", "cache"):
                advice = f"`{name}` is an option of a `Scorer`."
            hint = suggest(name, Case.model_fields, advice)
            raise DagjudgeError(f"A case has no field `{name}`. {hint}")
    if isinstance(case, Case):
        return case.replace(**{FIELDS[fold(n)]: v for n, v in fields.items()}) if fields else case
    if not isinstance(case, Mapping | None):
        raise CaseError(f"Give a Case, a dict or fields such as `output=…`, not {case!r}.")
    return case_from_row({**(case or {}), **fields})
