"""The two ways in which a node ends without an answer, and how several of them combine."""

import asyncio
import traceback
from collections.abc import Coroutine, Iterable, Sequence
from typing import Any, TypeVar

from dagjudge.model.result import Failure, FailureKind

Value = TypeVar("Value")


class Stop(Exception):
    """Carries a skip or an error up to whoever reads the node."""


class Skipped(Stop):
    def __init__(self, reason: str) -> None:
        self.reason = reason


class Exit(Skipped):
    """Leaves the answer skipped, and takes the node's exit of this name if it has one."""

    def __init__(self, name: str, reason: str) -> None:
        super().__init__(reason)
        self.name = name


class Failed(Stop):
    """Without `node`, it belongs to the node that is running."""

    def __init__(
        self, cause: str, detail: str | None = None, node: str = "", kind: FailureKind = "error"
    ) -> None:
        self.cause, self.detail, self.node, self.kind = cause, detail, node, kind

    @classmethod
    def of(cls, error: Exception) -> "Failed":
        """The case's own objects run code when they are compared, read or printed."""
        return cls(f"{type(error).__name__}: {error}", "".join(traceback.format_exception(error)))

    def of_node(self, node: str) -> "Failed":
        return Failed(self.cause, self.detail, node, self.kind)

    def about(self, unit: str) -> "Failed":
        """The same error, saying which of several units it is about."""
        return Failed(f"For {unit}: {self.cause}", self.detail, self.node, self.kind)

    @property
    def failure(self) -> Failure:
        return Failure(self.node, self.cause, self.detail, self.kind)


async def settle(
    jobs: Iterable[Coroutine[Any, Any, Value]], *, concurrently: bool = True
) -> list[Value | Stop]:
    """Run every job to its end, so that timing decides neither what ran nor what is reported."""
    if not concurrently:
        return [await _caught(job) for job in jobs]
    jobs = list(jobs)
    if len(jobs) == 1:
        return [await _caught(jobs[0])]
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(_caught(job)) for job in jobs]
    return [task.result() for task in tasks]


async def _caught(job: Coroutine[Any, Any, Value]) -> Value | Stop:
    try:
        return await job
    except Stop as stop:
        return stop


def values_of(settled: Sequence[Value | Stop], *, drop_skipped: bool = False) -> list[Value]:
    """The values, unless there is an error or else a skip: then the first of those is raised."""
    values = [item for item in settled if not isinstance(item, Stop)]
    if len(values) < len(settled):
        stops = [item for item in settled if isinstance(item, Stop)]
        for stop in stops:
            if isinstance(stop, Failed):
                raise stop
        if not drop_skipped:
            raise stops[0]
    return values


def finish(walking: Coroutine[Any, Any, Value]) -> Value:
    """Run a coroutine that waits for nothing, without the cost of an event loop."""
    try:
        walking.send(None)
    except StopIteration as end:
        value: Value = end.value
        return value
    raise AssertionError("A walk that was known not to wait has waited.")
