"""Rows that arrive in their own time, as on standard input."""

import asyncio
import sys
import threading
from collections.abc import Iterable, Iterator
from queue import Empty, Queue
from typing import Any, Generic, TypeVar

from dagjudge.blocking import wake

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
