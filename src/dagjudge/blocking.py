"""Calls async code from synchronous code, inside a running event loop too, as in a notebook."""

import asyncio
import os
import sys
import threading
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, suppress
from contextvars import ContextVar, copy_context
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")

stalled_loops: ContextVar[tuple[asyncio.AbstractEventLoop, ...]] = ContextVar("stalled", default=())
"""The loops that stand still until the current work is done, so that it must not wait for them."""
_MOST_GUESTS = 32


def block(work: Coroutine[Any, Any, Value]) -> Value:
    """Run on a new event loop, and close it."""
    return _run(asyncio.Runner(loop_factory=asyncio.new_event_loop), work, close=True)


class LoopPool:
    """Event loops that are kept between calls, and with them their connections.

    A loop runs on the thread that borrows it, so users' functions stay on their caller's thread.
    """

    def run(self, work: Coroutine[Any, Any, Value], guests: Iterable[object] = ()) -> Value:
        """`guests` may open connections on the loop, so they are kept until it closes."""
        try:
            runner, kept = _idle[os.getpid(), self].pop()
        except LookupError:
            runner, kept = asyncio.Runner(loop_factory=asyncio.new_event_loop), {}
        kept.update((id(guest), guest) for guest in guests)
        is_spent = len(kept) > _MOST_GUESTS
        value = _run(runner, _after_waking(work), close=is_spent)
        if not is_spent:
            _idle.setdefault((os.getpid(), self), []).append((runner, kept))
        return value

    def close(self) -> None:
        idle = _idle.pop((os.getpid(), self), [])
        with suppress(IndexError):  # One by one, as another thread may be borrowing.
            while True:
                _run(idle.pop()[0], asyncio.sleep(0), close=True)


_idle: dict[tuple[int, LoopPool], list[tuple[asyncio.Runner, dict[int, object]]]] = {}
"""By process too, since a forked child must leave its parent's loops alone."""


def around_fork(**hooks: Callable[[], object]) -> None:
    """`os.register_at_fork`, on the systems that fork."""
    if sys.platform != "win32":
        os.register_at_fork(**hooks)


def fork_safe_lock() -> "threading.RLock":
    """A lock for a module. A fork waits for it, so a child never inherits it locked."""
    lock = threading.RLock()
    around_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)
    return lock


def _close_idle_loops() -> None:
    """A child that closed one would take the parent's sockets out of their shared poller."""
    for _, pool in list(_idle):
        pool.close()


around_fork(before=_close_idle_loops)


class PerLoop(Generic[Value]):
    """A client for each event loop, since connections belong to one.

    It opens a client on first use, and closes it on `aclose` or when its loop ends.
    """

    def __init__(self, opened: Callable[[], Awaitable[AbstractAsyncContextManager[Value]]]) -> None:
        self._opened = opened
        self._open: dict[Any, tuple[Value, AsyncGenerator[Value]]] = {}
        self._opening: dict[Any, asyncio.Lock] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return PerLoop, (self._opened,)

    async def get(self) -> Value:
        loop = asyncio.get_running_loop()
        if loop not in self._open:
            async with self._opening.setdefault(loop, asyncio.Lock()):
                if loop not in self._open:
                    lifetime = self._lifetime(loop)
                    self._open[loop] = await anext(lifetime), lifetime
                    self._opening.pop(loop, None)
        return self._open[loop][0]

    async def aclose(self) -> None:
        if found := self._open.get(asyncio.get_running_loop()):
            await found[1].aclose()

    async def _lifetime(self, loop: asyncio.AbstractEventLoop) -> AsyncGenerator[Value]:
        """A loop closes all its generators at once when it ends, so this must wrap no other."""
        async with await self._opened() as client:
            try:
                yield client
            finally:
                self._open.pop(loop, None)


async def in_daemon_thread(call: Callable[[], Value]) -> Value:
    """A pool's threads would cap the calls in flight, and a hung one would block the exit."""
    future: Future[Value] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(call())
            except BaseException as error:
                future.set_exception(error)

    threading.Thread(target=copy_context().run, args=(run,), daemon=True).start()
    return await asyncio.wrap_future(future)


async def _after_waking(work: Coroutine[Any, Any, Value]) -> Value:
    """An idle loop has yet to learn which of its connections the other side has closed."""
    for _ in range(2):
        await asyncio.sleep(0)
    return await work


def _run(runner: asyncio.Runner, work: Coroutine[Any, Any, Value], *, close: bool) -> Value:
    loop = runner.get_loop()

    def run() -> Value:
        is_sound = False
        try:
            value = runner.run(work, context=copy_context())
            is_sound = True
            return value
        finally:
            if close or not is_sound:
                runner.close()

    if not _is_in_loop():
        return run()
    context = copy_context()
    context.run(stalled_loops.set, (*stalled_loops.get(), asyncio.get_running_loop()))
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(context.run, run)
        try:
            return running.result()
        except KeyboardInterrupt:
            if not running.done():
                loop.call_soon_threadsafe(lambda: [task.cancel() for task in asyncio.all_tasks()])
            raise


def wake(waiter: asyncio.Future[None]) -> None:
    """From any thread. The waiter may have been cancelled, or its loop closed."""
    with suppress(RuntimeError):
        waiter.get_loop().call_soon_threadsafe(resolve, waiter)


def resolve(waiter: asyncio.Future[None]) -> None:
    if not waiter.done():
        waiter.set_result(None)


def is_fault(error: BaseException) -> bool:
    """Whether users' code failed, as opposed to being stopped by Ctrl-C or by the engine.

    `sys.exit()` and awaiting something cancelled are failures, though no `Exception`s.
    """
    if isinstance(error, asyncio.CancelledError):
        task = asyncio.current_task() if _is_in_loop() else None
        return not (task and task.cancelling())
    return isinstance(error, Exception | SystemExit)


def _is_in_loop() -> bool:
    try:
        return bool(asyncio.get_running_loop())
    except RuntimeError:
        return False
