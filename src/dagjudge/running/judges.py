"""The judges of one run or service, with their cache, budget, batches and event loops."""

import asyncio
import atexit
import logging
from collections.abc import Coroutine, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from dagjudge.blocking import LoopPool
from dagjudge.config import Config
from dagjudge.judges.cache import Cache
from dagjudge.judges.limits import Budget
from dagjudge.judges.protocol import Instruction, JudgeError, JudgeNeed
from dagjudge.judges.registry import FALLBACK_NOTE, JudgeRegistry
from dagjudge.running.options import ScorerOptions

if TYPE_CHECKING:
    from dagjudge.judges.batching import Batches

Value = TypeVar("Value")

_SHARED_LOOPS = LoopPool()
"""For `measure`, and for a Scorer that is not entered and so may never be closed."""
atexit.register(_SHARED_LOOPS.close)


@dataclass
class RunJudges(JudgeRegistry):
    """A registry of judges as the options set it up, and all that it holds open."""

    batches: "Batches | None" = None
    loops: LoopPool = _SHARED_LOOPS

    @classmethod
    def of(cls, options: ScorerOptions, config: Config) -> Self:
        cache, batches = options.cache or options.offline, _batches(options, config)
        return cls(
            config,
            options.judge,
            options.judges or {},
            base_url=options.base_url,
            timeout=options.timeout,
            concurrency=options.concurrency,
            cache=Cache(config.cache_path(cache)) if cache else None,
            offline=options.offline,
            budget=Budget(options.max_requests, options.max_cost),
            detour=batches.judge if batches else None,
            batches=batches,
        )

    @property
    def names(self) -> list[str]:
        """Of the judges that are in use."""
        return sorted({judge.name for judge in self.judges.values()})

    def log_notes(self) -> None:
        for note in self.notes:
            _say_once(note)
        if self.uses_fallback:
            _say_once(FALLBACK_NOTE)

    async def write(
        self, instruction: Instruction, judge: str | None = None
    ) -> str | Sequence[str]:
        """Have a judge write, within the limits, the budget and the cache."""
        self.prepare([JudgeNeed(judge, instruction.node, "write")], "")
        while True:
            try:
                return await self(judge).write(instruction)
            except JudgeError:
                if not (self.batches and self.batches.is_waiting):
                    raise
            await self.batches.send(self.budget)

    def wait_for(self, work: Coroutine[Any, Any, Value]) -> Value:
        """Run work from synchronous code, on a loop that keeps the judges' connections."""
        return self.loops.run(work, [managed.judge for managed in self.judges.values()])

    def open(self) -> None:
        """Do now the slow work that the first request would."""
        self.log_notes()
        self.load()
        if self.cache and self.judges:
            self.cache.open()

    def close(self) -> None:
        if (own := self.loops) is not _SHARED_LOOPS:
            self.loops = _SHARED_LOOPS
            own.close()
        if self.cache:
            self.cache.close()

    async def __aenter__(self) -> Self:
        await asyncio.to_thread(self.open)
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.to_thread(self.close)
        await self.disconnect()


def _batches(options: ScorerOptions, config: Config) -> "Batches | None":
    if options.offline or not (options.batch or options.batch_dir):
        return None
    from dagjudge.judges.batching import Batches  # It imports OpenAI's SDK.

    if options.batch_dir:
        return Batches(Path(options.batch_dir), by_provider=False)
    return Batches(config.cache_path(options.cache).parent / "batches", by_provider=True)


@lru_cache(maxsize=256)
def _say_once(message: str) -> None:
    """Once for a process, since `measure` is often called in a loop."""
    logging.getLogger("dagjudge").warning(message)
