"""Scores a share of a function's calls on a thread of its own, so that no call ever waits."""

from __future__ import annotations

import asyncio
import atexit
import inspect
import logging
import os
import threading
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterable, Mapping, Set
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from copy import copy
from dataclasses import dataclass, fields, is_dataclass, replace
from datetime import UTC, date, datetime, timedelta
from enum import Enum
from functools import partial, wraps
from itertools import count
from numbers import Number
from operator import is_
from pathlib import PurePath
from random import SystemRandom
from time import perf_counter
from typing import Any, Protocol, TypeVar, cast
from uuid import UUID

from pydantic import BaseModel

from dagjudge.blocking import block, fork_safe_lock, is_fault, wake
from dagjudge.engine.calls import is_async
from dagjudge.errors import DagjudgeError
from dagjudge.model.case_result import CaseResult
from dagjudge.model.media import Media
from dagjudge.model.redaction import also_redacting, is_secret, redacted_error
from dagjudge.readers.case import Case
from dagjudge.running.scoring import Scoring, as_case
from dagjudge.running.sinks import Sink, Sinks, current_span
from dagjudge.running.stream import score_stream

Watched = TypeVar("Watched", bound=Callable[..., Any])

QUEUE_SIZE = 1000
_SECONDS_AT_EXIT = 5
_SCALARS = (str, bytes, Number, date, timedelta, UUID, Enum, PurePath, type(None))
_DATA = (*_SCALARS, Mapping, list, tuple, Set, deque, BaseModel)
_OPENING = fork_safe_lock()
_log = logging.getLogger("dagjudge")
# Not the module's own generator: drawing from it would change what a seeded application draws.
_random = SystemRandom()


class Decorator(Protocol):
    def __call__(self, function: Watched, /) -> Watched: ...


@dataclass
class WatchCounts:
    """Each sampled call that returned is `waiting`, `scored` or `dropped`."""

    waiting: int = 0
    scored: int = 0
    dropped: int = 0
    """The queue was full, or the Scorer was closed."""
    errors: int = 0
    """Of the scored, those with an error, or whose result could not be delivered."""


@dataclass(frozen=True, slots=True)
class _Call:
    make_case: Callable[..., Any]
    signature: inspect.Signature
    arguments: tuple[list[Any], dict[str, Any]]
    time: datetime
    span: Any
    sinks: list[Sink]
    duration: float
    output: Any

    def secrets(self) -> list[str]:
        """The secrets among its arguments, which its output or its case may repeat."""
        found: list[str] = []
        with suppress(TypeError, RecursionError):  # Such a call gives no case either.
            args, kwargs = self.arguments
            bound = self.signature.bind(*args, **kwargs)
            bound.apply_defaults()
            _without_secrets(bound.arguments, found)
        return found


class Watcher:
    """The queue of a Scorer's watched calls, and the thread that scores them."""

    def __init__(self, scoring: Scoring) -> None:
        self.scoring = scoring
        self.sinks = Sinks(scoring)
        self.is_closed = False
        self._numbers = count()
        self._start_afresh()
        atexit.register(self._close_at_exit)

    def _start_afresh(self) -> None:
        """Also in a forked worker, which has none of its parent's threads."""
        self._process, self._lock, self.counts = os.getpid(), threading.Lock(), WatchCounts()
        self._queue: deque[Callable[[], Awaitable[bool]]] = deque()
        self._thread: threading.Thread | None = None
        self._idle: list[asyncio.Future[None]] = []
        self._courier = ThreadPoolExecutor(1, thread_name_prefix="dagjudge-results")
        self._main: asyncio.Task[Any] | None = None

    def decorator(
        self,
        sample: float,
        make_case: Callable[..., Any] | None,
        on_result: Callable[[CaseResult], Any] | None,
        out: str | os.PathLike[str] | None,
        otel: bool | None,
        queue_size: int,
    ) -> Decorator:
        has_events = not (on_result or out) if otel is None else otel
        sinks = self.sinks.open(on_result, out, has_events)

        def decorate(function: Watched) -> Watched:
            if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
                raise DagjudgeError("A stream cannot be watched. Watch a function that joins it.")
            signature = inspect.signature(function)
            make = make_case or partial(_default_case, signature)
            owners = int(next(iter(signature.parameters), "") in ("self", "cls"))

            def begin(args: Any, kwargs: Any) -> Callable[[Any], None]:
                """The function may change its arguments, and its caller the result."""
                if _random.random() >= sample:
                    return _ignore
                arguments = [*args[:owners], *_snapshot(args[owners:])], _snapshot(kwargs)
                span = current_span() if has_events else None
                time, started = datetime.now(UTC), perf_counter()
                call = partial(_Call, make, signature, arguments, time, span, sinks)
                return lambda output: self._put(
                    partial(self._handle, call(perf_counter() - started, _snapshot(output))),
                    queue_size,
                )

            @wraps(function)
            def watched(*args: Any, **kwargs: Any) -> Any:
                end = begin(args, kwargs)
                end(output := function(*args, **kwargs))
                return output

            @wraps(function)
            async def awatched(*args: Any, **kwargs: Any) -> Any:
                end = begin(args, kwargs)
                end(output := await function(*args, **kwargs))
                return output

            return cast(Watched, awatched if is_async(function) else watched)

        return decorate

    def send(
        self,
        results: Iterable[CaseResult],
        on_result: Callable[[CaseResult], Any] | None,
        out: str | os.PathLike[str] | None,
        otel: bool,
    ) -> None:
        """Deliver results that are already known, such as a guard's, in the background."""
        with _OPENING:
            sinks = self.sinks.open(on_result, out, otel)
        span, time = current_span() if otel else None, datetime.now(UTC)
        for result in results:
            self._put(partial(self._deliver, replace(result, time=time), sinks, span), QUEUE_SIZE)

    def close(self, timeout: float | None) -> None:
        atexit.unregister(self._close_at_exit)
        if self._process != os.getpid():
            return
        with self._lock:
            self.is_closed = True
            while self._idle:
                wake(self._idle.pop())
        if self._thread:
            self._thread.join(timeout)
            if self._thread.is_alive() and self._main:
                with suppress(RuntimeError):  # Its loop has just closed.
                    self._main.get_loop().call_soon_threadsafe(self._main.cancel)
                self._thread.join(_SECONDS_AT_EXIT)
        with self._lock:
            self.counts.dropped += self.counts.waiting
            self.counts.waiting = 0
            self._queue.clear()
        if self.counts.dropped:
            _log.warning("%d watched calls were dropped, and not scored.", self.counts.dropped)
        self._courier.shutdown()
        self.sinks.close()

    def _close_at_exit(self) -> None:
        self.close(_SECONDS_AT_EXIT)

    def _put(self, job: Callable[[], Awaitable[bool]], queue_size: int) -> None:
        if self._process != os.getpid():
            self._start_afresh()
        with self._lock:
            if self.is_closed or len(self._queue) >= queue_size:
                self.counts.dropped += 1
                return
            self._queue.append(job)
            self.counts.waiting += 1
            if self._idle:
                wake(self._idle.pop())
            elif not self._thread:
                thread = threading.Thread(target=self._serve, name="dagjudge-watch", daemon=True)
                with suppress(RuntimeError):  # No thread is to be had. The next call tries again.
                    thread.start()
                    self._thread = thread

    def _serve(self) -> None:
        async def serve() -> None:
            self._main = asyncio.current_task()
            at_once = self.scoring.judges.requests_at_once
            await score_stream(self._jobs(), self._count, at_once, in_order=False)

        with suppress(asyncio.CancelledError):
            block(serve())

    async def _jobs(self) -> AsyncIterator[Callable[[], Awaitable[bool]]]:
        while True:
            with self._lock:
                if not (job := self._queue.popleft() if self._queue else None):
                    if self.is_closed:
                        return
                    self._idle.append(idle := asyncio.get_running_loop().create_future())
            if job:
                yield job
            else:
                await idle

    def _count(self, is_sound: bool) -> None:
        with self._lock:
            self.counts.waiting -= 1
            self.counts.scored += 1
            self.counts.errors += not is_sound

    async def _handle(self, call: _Call) -> bool:
        with also_redacting(call.secrets()):
            result = replace(await self._score(call), time=call.time)
            return await self._deliver(result, call.sinks, call.span)

    async def _score(self, call: _Call) -> CaseResult:
        index, (args, kwargs) = next(self._numbers), call.arguments
        try:
            if inspect.isawaitable(call.output):
                raise DagjudgeError("Its result must be awaited. Watch the async function itself.")
            case = as_case(call.make_case(call.output, *args, **kwargs), {})
            if case.duration is None:
                case = case.model_copy(update={"duration": call.duration})
            return await self.scoring.score(case, self.scoring.metrics.for_case(case), index)
        except BaseException as error:
            if not is_fault(error):
                raise
            problem = redacted_error(f"The call gave no case: {type(error).__name__}: {error}")
            return CaseResult(index, str(index + 1), None, {}, problem)

    async def _aside(self, sink: Sink, result: CaseResult, span: Any) -> Any:
        """On one more thread, so that a slow destination uses up no other case's deadline."""
        try:
            delivering = self._courier.submit(copy_context().run, sink, result, span)
        except RuntimeError:  # The process is exiting, and starts no more work on threads.
            return sink(result, span)
        return await asyncio.wrap_future(delivering)

    async def _deliver(self, result: CaseResult, sinks: list[Sink], span: Any) -> bool:
        is_sound = result.is_complete
        for sink in sinks:
            try:
                if inspect.isawaitable(delivery := await self._aside(sink, result, span)):
                    await delivery
            except BaseException as error:
                if not is_fault(error):
                    raise
                _log.exception("The result of a watched call could not be delivered.")
                is_sound = False
        return is_sound


def _ignore(_output: Any) -> None:
    pass


def _snapshot(value: Any) -> Any:
    try:
        return _copy_of(value)
    except Exception:  # It holds itself, cannot be copied, or another thread is changing it.
        return value


def _copy_of(value: Any) -> Any:
    """Data is copied. Any other object, such as a client or a request, is not."""
    if isinstance(value, dict):
        own = copy(value)
        own.update({key: _copy_of(item) for key, item in value.items()})
        return own
    if type(value) in (list, tuple):
        return type(value)(map(_copy_of, value))
    if isinstance(value, list | set | deque):
        return copy(value)
    if isinstance(value, BaseModel) or is_dataclass(type(value)):
        attributes = getattr(own := copy(value), "__dict__", {})
        attributes.update({name: _copy_of(item) for name, item in attributes.items()})
        return own
    return value


def _default_case(signature: inspect.Signature, output: Any, /, *args: Any, **kwargs: Any) -> Any:
    """The arguments are the input, except `self`, secrets, and objects such as a client."""
    bound = signature.bind(*args, **kwargs).arguments
    given = _without_secrets({k: v for k, v in bound.items() if k not in ("self", "cls")}, [])
    # A map that held nothing but secrets, as `**options` may, is no argument.
    given = {k: v for k, v in given.items() if v is bound[k] or v}
    question = next(iter(given.values())) if len(given) == 1 else given or None
    if isinstance(output, Case):
        return output if output.input is not None else output.replace(input=question)
    return {"input": question, "output": output}


def _without_secrets(value: Any, found: list[str]) -> Any:
    """The data in a value. The secrets that are left out are added to `found`.

    A model or a dataclass keeps its class, unless one of its fields has to go.
    """
    if isinstance(value, Media):
        return value
    if isinstance(value, list | tuple):
        items = [_without_secrets(item, found) for item in value if _is_data(item)]
        return value if _are_same(items, value) else items
    if isinstance(value, BaseModel | Mapping):
        parts = dict(value)
    elif is_dataclass(type(value)):
        parts = {part.name: getattr(value, part.name) for part in fields(value)}
    else:
        return value
    kept = {}
    for name, part in parts.items():
        if is_secret(str(name), part):
            found += [part, part.rpartition(" ")[2]] if isinstance(part, str) else []
        elif _is_data(part):
            kept[name] = _without_secrets(part, found)
    return value if _are_same(kept.values(), parts.values()) else kept


def _are_same(some: Collection[Any], others: Collection[Any]) -> bool:
    return len(some) == len(others) and all(map(is_, some, others))


def _is_data(value: Any) -> bool:
    """Anything else, such as a client or a connection, may show a key when it becomes text."""
    if isinstance(value, BaseModel) and "client" in type(value).model_fields:
        return False  # LangChain's chat models are Pydantic models.
    return isinstance(value, _DATA) or is_dataclass(type(value)) or bool(Media.recognise(value))
