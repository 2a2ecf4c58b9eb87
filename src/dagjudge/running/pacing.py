"""Starts the calls of a task so that each one's `duration` is its own."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Generator
from contextlib import asynccontextmanager
from functools import partial
from time import process_time, thread_time
from types import coroutine
from typing import Any, TypeVar, cast

Item = TypeVar("Item")

_FIRST_LULL, _SHORTEST_LULL = 1.0, 0.005
_IDLE_SHARE = 0.2
"""The process counts as waiting while it uses less than this share of one core."""
_MOST_LOOKS = 40
"""Other work, such as a local judge's, may keep the process busy for ever."""


class Meter:
    """Adds up the CPU time of one call of a task."""

    seconds = 0.0

    def __enter__(self) -> None:
        self._started = thread_time()

    def __exit__(self, *_: object) -> None:
        self.seconds += thread_time() - self._started

    @coroutine
    def measured(self, work: Awaitable[Item]) -> Generator[Any, Any, Item]:
        """Await it, and count only its own steps on the event loop."""
        steps = _awaited(work)
        step: Callable[[], Any] = partial(steps.send, None)
        while True:
            try:
                with self:
                    wanted = step()
            except StopIteration as done:
                return cast(Item, done.value)
            try:
                step = partial(steps.send, (yield wanted))
            except BaseException as error:
                step = partial(steps.throw, error)


async def _awaited(work: Awaitable[Item]) -> Item:
    return await work


class Pacer:
    """Starts a call only while the calls under way are waiting, and not computing.

    Python runs one thread at a time, so a call that computes adds to the duration of all others.
    Calls that compute then run one by one, which is no slower, and calls that wait run together.
    """

    def __init__(self) -> None:
        self._queue, self._all_done = asyncio.Lock(), asyncio.Event()
        self._running = 0
        self._costs: deque[float] = deque(maxlen=4)
        """The CPU time of the latest calls."""

    @asynccontextmanager
    async def turn(self, *, waits: bool) -> AsyncIterator[Meter]:
        if waits:
            async with self._queue:
                await self._lull()
        self._running += 1
        self._all_done.clear()
        meter = Meter()
        try:
            yield meter
        finally:
            self._costs.append(meter.seconds)
            self._running -= 1
            if not self._running:
                self._all_done.set()

    async def _lull(self) -> None:
        """A lull is twice as long as a call computes, which also keeps the calls' ends apart."""
        for _ in range(_MOST_LOOKS):
            if not self._running:
                return
            # Nothing is known of the first call until it ends, unless it is slow.
            is_first = not self._costs and self._running == 1
            lull = _FIRST_LULL if is_first else max(2 * max(self._costs, default=0), _SHORTEST_LULL)
            used = process_time()
            try:
                await asyncio.wait_for(self._all_done.wait(), lull)
            except TimeoutError:
                if process_time() - used < lull * _IDLE_SHARE:
                    return
