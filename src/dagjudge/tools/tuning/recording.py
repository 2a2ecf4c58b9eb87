"""Judges that remember their replies, so that a rule with other numbers is scored at no cost."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from dagjudge.judges.protocol import JudgeError, JudgeUnavailable, Request
from dagjudge.judges.registry import JudgeRegistry
from dagjudge.model.result import Result

_NOT_RECORDED = "No reply to this request was recorded."


def is_unknown(result: Result) -> bool:
    """The walk came to a request that no earlier one made."""
    return result.error is not None and _NOT_RECORDED in result.error.cause


class Recording:
    """Stands in for a registry. A request that is new is sent only while `may_ask` is on."""

    def __init__(self, registry: JudgeRegistry) -> None:
        self.registry = registry
        self.may_ask = False
        self.stop: JudgeUnavailable | None = None
        """Why the last requests could not be sent."""
        self.replies: dict[tuple[Any, ...], Any] = {}

    def __call__(self, name: str | None) -> Any:
        return _RecordedJudge(self, self.registry(name))

    async def reply(
        self, judge: str, ask: Callable[[Any], Awaitable[Any]], request: Request
    ) -> Any:
        # These parts are not in a request's repr.
        more = getattr(request, "examples", ()), getattr(request, "asks", None)
        key = (judge, repr(request), repr(more), *(image.digest for image in request.images))
        if key not in self.replies:
            if not self.may_ask:
                raise JudgeError(_NOT_RECORDED)
            try:
                self.replies[key] = await ask(request)
            except JudgeUnavailable as error:
                self.stop = error
                raise
            except JudgeError as error:
                self.replies[key] = error
        if isinstance(reply := self.replies[key], JudgeError):
            raise JudgeError(str(reply), reply=reply.reply)
        return reply


class _RecordedJudge:
    def __init__(self, recording: Recording, judge: Any) -> None:
        self._recording, self._judge = recording, judge

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._judge, name)
        if name in ("choose", "write", "embed"):
            return partial(self._recording.reply, self._judge.name, found)
        return found
