"""Runs the application on a case, and records what it did."""

import asyncio
import inspect
import threading
import traceback
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field
from functools import cache, partial
from time import perf_counter
from typing import Any

from dagjudge.blocking import is_fault
from dagjudge.engine.calls import is_async
from dagjudge.engine.types import FIELDS
from dagjudge.errors import DagjudgeError
from dagjudge.model.case import CaseError
from dagjudge.model.result import Failure
from dagjudge.model.values import copied
from dagjudge.readers.case import Case
from dagjudge.running.tracing import collecting_spans

SUPPLIED = ("output", "duration", "spans", "tools_called", "attributes", "usage")
"""A task's own fields. What a file holds of them is from some other run, and is dropped."""
_OFTEN_STALE = ("retrieval_context", "turns")
_FIRST_WAIT = 0.2


@dataclass
class _Recording:
    attributes: dict[str, Any] = field(default_factory=dict)
    usage: dict[str, float] = field(default_factory=dict)


_recording: ContextVar[_Recording] = ContextVar("recording")


def set_attribute(name: str, value: Any) -> None:
    """In a task, set `attributes.NAME` of its case. Anywhere else it does nothing."""
    _recording.get(_Recording()).attributes[name] = value


def add_usage(name: str, amount: float) -> None:
    """In a task, add to `usage.NAME` of its case. Anywhere else it does nothing."""
    usage = _recording.get(_Recording()).usage
    usage[name] = usage.get(name, 0) + amount


class Task:
    """Calls a function with each case's input. It returns the output, or a Case with more."""

    def __init__(
        self,
        function: Callable[..., Any],
        variant: Mapping[str, Any],
        retries: int,
        timeout: float | None,
        concurrency: int,
        warn: Callable[[str], None],
    ) -> None:
        if not callable(function):
            raise DagjudgeError(f"A task is a function of a case's input, not {function!r}.")
        self.function, self.variant, self.retries = function, variant, retries
        self.timeout = timeout
        self.name = getattr(function, "__qualname__", type(function).__name__)
        self.full_name = f"{getattr(function, '__module__', '')}:{self.name}"
        self.read: set[str] = set()
        """The fields that the metrics read."""
        self._warn = cache(warn)
        self._slots = asyncio.Semaphore(concurrency)
        self._threads = ThreadPoolExecutor(concurrency, thread_name_prefix="dagjudge-task")

    async def run(self, case: Case) -> Case | Failure:
        if case.input is None:
            return Failure("task", "The case has no `input`.")
        for attempt in range(self.retries + 1):
            await asyncio.sleep(attempt and _FIRST_WAIT * 2 ** min(attempt - 1, 5))
            limit = None
            try:
                async with self._slots, (limit := asyncio.timeout(self.timeout)):
                    return await self._attempt(case)
            except CaseError as error:
                return Failure("task", f"`{self.name}` gave no valid case: {error}")
            except BaseException as error:
                if not is_fault(error):
                    raise
                cause = f"`{self.name}` raised {type(error).__name__}: {error}"
                failure = Failure("task", cause, traceback.format_exc())
                if limit and limit.expired():
                    failure = Failure("task", f"`{self.name}` took more than {self.timeout:g} s.")
        return failure

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    async def _attempt(self, case: Case) -> Case:
        recording = _Recording()
        token = _recording.set(recording)
        try:
            with collecting_spans() as spans:
                output, duration = await self._call(copied(case.as_read("input")))
        finally:
            _recording.reset(token)
        fields = dict.fromkeys(SUPPLIED) | {
            "duration": duration,
            "spans": spans() or None,
            "attributes": recording.attributes or None,
            "usage": recording.usage or None,
        }
        given = {"output": output}
        if isinstance(output, Case):
            given = {name: value for name, value in output if value is not None and name != "id"}
        elif isinstance(output, dict) and "output" in output and output.keys() <= FIELDS.keys():
            self._warn(
                f"The whole map that `{self.name}` returns is the output. "
                "To give several fields, return `dagjudge.Case(**fields)`."
            )
        for name in _OFTEN_STALE:
            if name in self.read and name not in given and getattr(case, name) is not None:
                self._warn(
                    f"`{name}` comes from the dataset, not from `{self.name}`. To judge the "
                    f"application's own, return `dagjudge.Case(output=…, {name}=…)`."
                )
        # Tool calls must not be taken from a conversation that the dataset recorded.
        judged = case.replace(**fields | {"turns": None} | given)
        return judged if judged.turns else judged.model_copy(update={"turns": case.turns})

    async def _call(self, argument: Any) -> tuple[Any, float]:
        """The output and the seconds it took."""
        if is_async(self.function):
            output, duration = self._timed(argument)
        else:
            call = partial(copy_context().run, self._timed, argument)
            calling = _on_own_thread(call) if self.timeout else self._threads.submit(call)
            output, duration = await asyncio.wrap_future(calling)
        if not inspect.isawaitable(output):
            return output, duration
        started = perf_counter()
        return await output, duration + perf_counter() - started

    def _timed(self, argument: Any) -> tuple[Any, float]:
        """On the task's own thread, so that a busy event loop adds nothing to the duration."""
        started = perf_counter()
        try:
            return self.function(argument, **copied(self.variant)), perf_counter() - started
        except StopIteration as error:  # No future can carry it.
            raise RuntimeError("StopIteration") from error


def _on_own_thread(call: Callable[[], Any]) -> Future[Any]:
    """A thread cannot be stopped. One that hangs must hold up neither other cases nor the exit."""
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name="dagjudge-task", daemon=True).start()
    return future
