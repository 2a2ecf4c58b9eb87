"""How long to wait for a reply. Time in the queue of a server that is answering is not a hang."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from time import monotonic


class _Default(int):
    """Tells the default timeout from the same number given on purpose."""


DEFAULT_TIMEOUT: float = _Default(60)
LONGEST_TIMEOUT = 600.0
_MARGIN = 3


class AdaptiveTimeout:
    """A given timeout stands. The default one grows to three times the longest wait so far."""

    def __init__(self, timeout: float) -> None:
        self.timeout, self._grows = timeout, isinstance(timeout, _Default)
        self._waiting = self._most_waiting = self._replies = 0
        self._last_reply = 0.0

    def __reduce__(self) -> tuple[type, tuple[float]]:
        return AdaptiveTimeout, (_Default(self.timeout) if self._grows else self.timeout,)

    @asynccontextmanager
    async def waiting(self) -> AsyncIterator[None]:
        """Raises TimeoutError, with the seconds allowed, once the request counts as hung."""
        loop, start, allowed = asyncio.get_running_loop(), monotonic(), self.timeout
        replies_before = self._replies

        timer = loop.call_later(allowed, lambda: check())

        def check() -> None:
            nonlocal timer
            left = self._last_reply + allowed - monotonic()
            # A queue is no longer than the number in flight. A request passed by more is lost.
            if left > 0 and self._replies - replies_before <= 2 * self._most_waiting:
                timer = loop.call_later(left, check)
            else:
                deadline.reschedule(loop.time())

        self._waiting += 1
        self._most_waiting = max(self._most_waiting, self._waiting)
        try:
            async with asyncio.timeout(None) as deadline:
                yield
        except TimeoutError:
            self._learn(allowed)
            raise TimeoutError(allowed) from None
        else:
            self._replies, self._last_reply = self._replies + 1, monotonic()
            self._learn(self._last_reply - start)
        finally:
            self._waiting -= 1
            timer.cancel()

    def _learn(self, waited: float) -> None:
        if self._grows:
            self.timeout = min(LONGEST_TIMEOUT, max(self.timeout, round(_MARGIN * waited, 2)))
