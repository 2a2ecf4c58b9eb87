"""Takes rows as they arrive, works on several at once, and hands the results on in order."""

import asyncio
import sys
import threading
from collections.abc import Awaitable, Callable, Iterable, Iterator
from queue import Empty, Queue
from typing import Any, Generic, TypeVar

from dagjudge.blocking import wake
from dagjudge.model.case_result import CaseResult

_MOST_WAITING = 2_000
"""Finished cases that may wait behind a slow one."""


class Window:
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
