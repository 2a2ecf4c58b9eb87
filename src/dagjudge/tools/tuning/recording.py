"""Judges that remember their replies, so that a rule with other numbers is scored at no cost."""

from collections.abc import Awaitable, Callable
from typing import Any

from dagjudge.judges.base import DelegatingJudge, Judge
from dagjudge.judges.protocol import JudgeError, JudgeUnavailable, NotAsked, Request
from dagjudge.judges.registry import JudgeRegistry
from dagjudge.model.result import Result


def is_unknown(result: Result) -> bool:
    """The walk came to a request that no earlier one made."""
    return result.error is not None and result.error.kind == "not_asked"


class Recording:
    """Stands in for a registry. A request that is new is sent only while `may_ask` is on."""

    def __init__(self, registry: JudgeRegistry) -> None:
        self.registry = registry
        self.may_ask = False
        self.stop: JudgeUnavailable | None = None
        """Why the last requests could not be sent."""
        self.replies: dict[tuple[Any, ...], Any] = {}

    def __call__(self, name: str | None) -> Judge:
        return _RecordedJudge(self, self.registry(name))

    async def reply(
        self, judge: str, ask: Callable[[Any], Awaitable[Any]], request: Request
    ) -> Any:
        # These parts are not in a request's repr.
        more = getattr(request, "examples", ()), getattr(request, "asks", None)
        key = (judge, repr(request), repr(more), *(image.digest for image in request.images))
        if key not in self.replies:
            if not self.may_ask:
                raise NotAsked("No reply to this request was recorded.")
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


class _RecordedJudge(DelegatingJudge):
    def __init__(self, recording: Recording, judge: Judge) -> None:
        super().__init__(judge)
        self._recording = recording

    async def reply(self, request: Request) -> Any:
        return await self._recording.reply(self.name, super().reply, request)
