"""`Scorer`: the rules of a service, to score its cases, guard its calls and watch its traffic."""

import asyncio
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from itertools import count
from typing import Any, Self

from dagjudge.api.evaluate import scoring_of
from dagjudge.api.rules import Metrics
from dagjudge.blocking import LoopPool, fork_safe_lock
from dagjudge.engine.stops import finish
from dagjudge.errors import DagjudgeError
from dagjudge.functions import BUILTINS
from dagjudge.model.case import CaseError
from dagjudge.model.case_result import CaseResult
from dagjudge.readers.case import Case
from dagjudge.running.guard import Decision, Guard, OnError
from dagjudge.running.options import (
    FilePath,
    ScorerOptions,
    check_number,
    check_share,
    keywords_of,
)
from dagjudge.running.scoring import as_case
from dagjudge.running.selection import Chosen
from dagjudge.running.stream import Job, score_stream
from dagjudge.running.watching import QUEUE_SIZE, Decorator, WatchCounts, Watcher

Row = Case | Mapping[str, Any]
OnResult = Callable[[CaseResult], Any]

_FIRST_CALLS = {"sentences": ("One. Two.",), "words": ("One",), "matches": ("", "")}
"""Built-in functions that import a library when they are first called."""
_WATCHERS = fork_safe_lock()


class Scorer:
    """Scores cases by fixed rules, from any number of threads and event loops.

        with Scorer("rules.dag", judge="openai:MODEL", deadline=2) as scorer:
            scorer.score(input="Hi", output="Hello").passed

    Entering it, with `with` or `async with`, does the slow loading. Leaving it closes it.

    Args:
        rules: A rule file, its compiled rules, a metric or a list of metrics.
        options: The fields of `ScorerOptions`, such as `judge`, `deadline` and `cache`.
    """

    @keywords_of(ScorerOptions)
    def __init__(self, rules: Metrics, **options: Any) -> None:
        self._scoring = scoring_of(rules, ScorerOptions.of(options))
        self._numbers = count()
        self._watcher: Watcher | None = None

    def __repr__(self) -> str:
        return f"<Scorer {', '.join(self._scoring.metrics.common)}>"

    def score(self, case: Row | None = None, /, **fields: Any) -> CaseResult:
        """The results of one case, which is a Case, a dict, `fields` by name, or a mix."""
        read, chosen = self._read(case, fields)
        work = self._scoring.score(read, chosen, next(self._numbers))
        return self._scoring.wait_for(work, chosen)

    async def ascore(self, case: Row | None = None, /, **fields: Any) -> CaseResult:
        """`score`, in the caller's event loop."""
        return await self._scoring.score(*self._read(case, fields), next(self._numbers))

    def score_many(self, cases: Iterable[Row]) -> list[CaseResult]:
        """The results of `cases`, in order. One that cannot be read has a `problem`."""
        return self._scoring.judges.wait_for(self.ascore_many(cases))

    async def ascore_many(self, cases: Iterable[Row]) -> list[CaseResult]:
        """`score_many`, in the caller's event loop. A case's deadline starts when its turn does."""
        if isinstance(cases, Mapping | Case | str):
            raise DagjudgeError(
                "`score_many` takes a list of cases. For one, use `score`; for a file, `evaluate`."
            )

        def jobs() -> Iterator[Job[CaseResult]]:
            for index, row in enumerate(cases):
                try:
                    yield partial(self._scoring.score, *self._read(row, {}), index)
                except CaseError as error:
                    yield CaseResult(index, str(index + 1), None, {}, str(error))

        results: list[CaseResult] = []
        if not await score_stream(jobs(), results.append, self._scoring.judges.requests_at_once):
            raise DagjudgeError("A case was cancelled by the code that it ran.")
        return results

    def guard(self, turns: Any, call: Any = None, **options: Any) -> Decision:
        """Whether the calls that an agent proposes may run. `aguard` has the options.

        if not (decision := scorer.guard(messages)):
            messages.append({"role": "tool", "tool_call_id": id, "content": decision.message})
        """
        waits = self._guard.waits
        work = self.aguard(turns, call, **options)
        return self._scoring.judges.wait_for(work) if waits else finish(work)

    async def aguard(
        self,
        turns: Any,
        call: Any = None,
        *,
        on_error: OnError = "block",
        on_result: OnResult | None = None,
        out: FilePath | None = None,
        otel: bool = False,
        **fields: Any,
    ) -> Decision:
        """`guard`, in the caller's event loop. It runs the metrics that have `on`.

        Args:
            turns: The conversation so far, in any provider's format.
            call: The proposed call. Without it, those of the last turn are proposed.
            on_error: Whether a call that cannot be checked is blocked or allowed.
            on_result, out, otel: Where the results of each covered call go, as for `watch`.
            fields: Other fields of the case that the rules read, such as `metadata`.
        """
        decision = await self._guard.decide(turns, call, on_error, fields)
        if on_result or out or otel:
            self._open_watcher().send(decision.results, on_result, out, otel)
        return decision

    def watch(
        self,
        sample: float = 1,
        *,
        case: Callable[..., Row] | None = None,
        on_result: OnResult | None = None,
        out: FilePath | None = None,
        otel: bool | None = None,
        queue_size: int = QUEUE_SIZE,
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
        check_share("sample", sample)
        check_number("queue_size", queue_size, 1)
        return self._open_watcher().decorator(sample, case, on_result, out, otel, queue_size)

    @property
    def watched(self) -> WatchCounts:
        """What became of the calls that `watch` sampled, and of the results that `guard` sent."""
        return replace(self._watcher.counts) if self._watcher else WatchCounts()

    def close(self, timeout: float | None = None) -> None:
        """Finish what is queued, for at most `timeout` seconds, and close the connections."""
        if self._watcher:
            self._watcher.close(timeout)
        self._scoring.judges.close()

    def __enter__(self) -> Self:
        self._load()
        self._scoring.judges.loops = LoopPool()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        await asyncio.to_thread(self._load)
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.to_thread(self.close)
        await self._scoring.judges.disconnect()

    @cached_property
    def _guard(self) -> Guard:
        self._check_ready()
        return Guard(self._scoring)

    def _open_watcher(self) -> Watcher:
        with _WATCHERS:
            if not self._watcher or self._watcher.is_closed:
                self._watcher = Watcher(self._scoring)
            return self._watcher

    def _read(self, row: Row | None, fields: Mapping[str, Any]) -> tuple[Case, Chosen]:
        case = as_case(row, fields)
        if not (chosen := self._scoring.metrics.for_case(case)):
            raise DagjudgeError(
                "There is no metric to run. Give the Scorer one that has its arguments."
            )
        self._check_ready()
        return case, chosen

    def _check_ready(self) -> None:
        if self._scoring.judges.batches:
            raise DagjudgeError("Batches are for a whole dataset. Give them to `evaluate`.")
        self._scoring.judges.log_notes()

    def _load(self) -> None:
        if self._watcher and self._watcher.is_closed:
            raise DagjudgeError("This Scorer has closed what it watched. Make a new one.")
        self._scoring.judges.open()
        as_case(None, {"output": ""})
        called = {f.name for part in self._scoring.metrics.definitions() for f in part.functions}
        for name in called & _FIRST_CALLS.keys():
            BUILTINS[name](*_FIRST_CALLS[name])
