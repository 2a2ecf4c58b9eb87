"""Takes rows as they arrive, works on several at once, and hands the results on in order."""

import asyncio
import sys
import threading
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Generator, Iterable, Iterator
from contextlib import asynccontextmanager
from functools import partial
from queue import Empty, Queue
from time import process_time, thread_time
from types import coroutine
from typing import Any, Generic, TypeVar, cast

from dagjudge.blocking import wake
from dagjudge.model.case_result import CaseResult

_MOST_WAITING = 2_000
"""Finished cases that may wait behind a slow one."""


class Window:
    """The cases under way. It holds a bounded number, and delivers them in their order."""

    def __init__(
        self, size: int, group: asyncio.TaskGroup, deliver: Callable[[CaseResult], None]
    ) -> None:
        self.size, self._group, self._deliver = size, group, deliver
        self._running: set[asyncio.Task[None]] = set()
        self._waiting: dict[int, CaseResult] = {}
        self._next = 0
        self.has_lost = False
        self._changed = asyncio.Event()

    async def room(self) -> None:
        while self._running and (
            len(self._running) >= self.size or len(self._waiting) >= _MOST_WAITING
        ):
            self._changed.clear()
            await self._changed.wait()

    def start(self, work: Callable[[], Awaitable[CaseResult | None]]) -> None:
        async def finish() -> None:
            if (result := await work()) is not None:
                self.put(result)

        task = self._group.create_task(finish())
        self._running.add(task)
        task.add_done_callback(self._forget)

    def put(self, result: CaseResult) -> None:
        self._waiting[result.index] = result
        while self._next in self._waiting:
            self._next += 1
            self._deliver(self._waiting.pop(self._next - 1))

    def abandon(self) -> None:
        for task in self._running:
            task.cancel()

    def flush(self) -> None:
        """After a stop, hand on what finished behind the gaps."""
        for index in sorted(self._waiting):
            self._deliver(self._waiting.pop(index))

    def _forget(self, task: asyncio.Task[None]) -> None:
        self._running.discard(task)
        self.has_lost |= task.cancelled()
        self._changed.set()


Item = TypeVar("Item")

_READ_AHEAD = 64
_PAUSE = 1.0
"""Seconds without a row, after which no more are awaited for a look ahead."""
_END: Any = object()


class LiveRows(Generic[Item]):
    """Reads on a thread, so that waiting for a row holds up none of the cases under way."""

    def __init__(self, rows: Iterable[Item]) -> None:
        self._queue: Queue[Item | BaseException] = Queue(_READ_AHEAD)
        self._waiter: asyncio.Future[None] | None = None
        self._has_ended = False
        # Python aborts if it closes standard input on leaving, while this thread is reading it.
        threading.Thread(target=self._read, args=(rows, sys.stdin), daemon=True).start()

    def __iter__(self) -> Iterator[Item]:
        return self._taken(None)

    def until_pause(self) -> Iterator[Item]:
        return self._taken(_PAUSE)

    async def ready(self) -> None:
        """Wait until the next row can be taken at once."""
        while self._queue.empty() and not self._has_ended:
            self._waiter = asyncio.get_running_loop().create_future()
            if self._queue.empty():
                await self._waiter

    def stop(self) -> None:
        self._has_ended = True
        if self._waiter:
            wake(self._waiter)

    def _taken(self, patience: float | None) -> Iterator[Item]:
        timeout = None
        while not self._has_ended:
            try:
                item = self._queue.get(timeout=timeout)
            except Empty:
                return
            self._has_ended, timeout = item is _END or isinstance(item, BaseException), patience
            if isinstance(item, BaseException):
                raise item
            if item is not _END:
                yield item

    def _read(self, rows: Iterable[Item], _stream: object) -> None:
        try:
            for row in rows:
                self._put(row)
            self._put(_END)
        except BaseException as error:
            self._put(error)

    def _put(self, item: Item | BaseException) -> None:
        self._queue.put(item)
        if (waiter := self._waiter) and not waiter.done():
            wake(waiter)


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
