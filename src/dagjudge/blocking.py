"""Calls async code from synchronous code, inside a running event loop too, as in a notebook."""

import asyncio
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any, TypeVar

Value = TypeVar("Value")


def block(work: Coroutine[Any, Any, Value]) -> Value:
    loop = asyncio.new_event_loop()

    def run() -> Value:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            return runner.run(work)

    if not _is_in_loop():
        return run()
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(copy_context().run, run)
        try:
            return running.result()
        except KeyboardInterrupt:
            if not running.done():
                loop.call_soon_threadsafe(lambda: [task.cancel() for task in asyncio.all_tasks()])
            raise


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
