"""Works on several cases at once, in bounded memory, and hands them on in their order."""

import asyncio
from collections.abc import Awaitable, Callable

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
