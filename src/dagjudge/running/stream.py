"""Works on a stream of cases, several at once, and hands the results on."""

import asyncio
import sys
import threading
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Iterable, Iterator
from itertools import count
from queue import Empty, Queue
from typing import Any, Generic, TypeAlias, TypeVar

from dagjudge.blocking import wake

Item = TypeVar("Item")
Job: TypeAlias = Callable[[], Awaitable[Item | None]] | Item
"""Work that gives a result, or None for no result; or a result that is already known."""

_MOST_WAITING = 2_000
"""Finished results that may wait behind a slow one."""
_YIELD_EVERY = 200
"""Results that wait for nothing never yield, which Ctrl-C and the caller's other work need."""


class Abandon(Exception):
    """Raised by a job, it cancels the others that are under way. The stream goes on."""


async def score_stream(
    jobs: Iterable[Job[Item]] | AsyncIterable[Job[Item]],
    deliver: Callable[[Item], object],
    at_once: int,
    *,
    in_order: bool = True,
) -> bool:
    """Run the jobs, and deliver each result. Gives False if a job was cancelled.

    A job is taken from `jobs` only when there is room for it, so memory does not grow with the
    stream. If it stops early, the results that wait behind a gap are still delivered.
    """
    window = _Window(deliver, in_order)
    source = aiter(jobs) if isinstance(jobs, AsyncIterable) else _asynchronous(jobs)
    try:
        async with asyncio.TaskGroup() as group:
            for number in count():
                while window.running and window.is_full(at_once):
                    await window.change()
                if (job := await anext(source, None)) is None:
                    break
                if callable(job):
                    window.start(number, job, group)
                else:
                    window.put(number, job)
                if number % _YIELD_EVERY == 0:
                    await asyncio.sleep(0)
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    finally:
        window.flush()
    return not window.has_lost


async def _asynchronous(items: Iterable[Item]) -> AsyncIterator[Item]:
    for item in items:
        yield item


class _Window(Generic[Item]):
    """The jobs under way, and the results that wait for their turn."""

    def __init__(self, deliver: Callable[[Item], object], in_order: bool) -> None:
        self._deliver, self._in_order = deliver, in_order
        self.running: set[asyncio.Task[None]] = set()
        self.has_lost = False
        self._waiting: dict[int, Item | None] = {}
        self._next = 0
        self._changed = asyncio.Event()

    def is_full(self, size: int) -> bool:
        return len(self.running) >= size or len(self._waiting) >= _MOST_WAITING

    async def change(self) -> None:
        self._changed.clear()
        await self._changed.wait()

    def start(self, number: int, job: Callable[[], Any], group: asyncio.TaskGroup) -> None:
        async def work() -> None:
            try:
                self.put(number, await job())
            except Abandon:
                for task in self.running:
                    task.cancel()

        task = group.create_task(work())
        self.running.add(task)
        task.add_done_callback(self._forget)

    def put(self, number: int, result: Item | None) -> None:
        self._waiting[number if self._in_order else self._next] = result
        while self._next in self._waiting:
            self._next += 1
            if (result := self._waiting.pop(self._next - 1)) is not None:
                self._deliver(result)

    def flush(self) -> None:
        for number in sorted(self._waiting):
            if (result := self._waiting.pop(number)) is not None:
                self._deliver(result)

    def _forget(self, task: asyncio.Task[None]) -> None:
        self.running.discard(task)
        self.has_lost |= task.cancelled()
        self._changed.set()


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
