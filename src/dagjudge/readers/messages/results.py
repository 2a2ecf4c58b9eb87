"""Gives each call the result that answers it."""

from collections.abc import Iterable, Mapping
from typing import Any

from dagjudge.readers.messages.message import Message
from dagjudge.readers.tool_calls import reports_failure


class OpenCalls:
    """The calls that no result has answered yet, by the message that made them."""

    def __init__(self) -> None:
        self._waiting: list[list[dict[str, Any]]] = []

    def add(self, calls: Iterable[dict[str, Any]]) -> None:
        if waiting := list(calls):
            self._waiting.append(waiting)

    def take(self, result: Mapping[str, Any]) -> dict[str, Any] | None:
        """Ids get reused, so a result answers the first fitting call of the latest message."""
        for place in reversed(range(len(self._waiting))):
            calls = self._waiting[place]
            for index, call in enumerate(calls):
                if "tool_call_id" in result and "id" in call:
                    fits = result["tool_call_id"] == call["id"]
                else:
                    fits = result.get("name") in (None, call.get("name"))
                if fits:
                    if len(calls) == 1:
                        del self._waiting[place]
                    return calls.pop(index)
        return None

    def answer(self, result: Message) -> dict[str, Any] | None:
        """Writes a tool's message into the call that it answers, and returns that call."""
        if (call := self.take(result)) is not None:
            call.setdefault("output", result["content"])
            if reports_failure(result):
                call["failed"] = True
        return call


def with_results(messages: Iterable[Any]) -> list[Any]:
    """The messages that are turns. What each tool said is also the `output` of its call."""
    open_calls = OpenCalls()
    turns = []
    for message in messages:
        if isinstance(message, Message):
            if calls := message.get("tool_calls"):
                open_calls.add(calls)
                message["tool_calls"] = [c for c in calls if not _was_requested(c, open_calls)]
            elif message.get("role") == "tool" and open_calls.answer(message) and message.is_hosted:
                continue
        turns.append(message)
    return turns


def _was_requested(call: dict[str, Any], open_calls: OpenCalls) -> bool:
    """An MCP call that needed approval is logged twice. The request gets what the call adds."""
    request_id = call.pop("approval_request_id", None)
    request = open_calls.take({"tool_call_id": request_id}) if request_id else None
    if request:
        open_calls.take({"tool_call_id": call.get("id")})
        request.update(call)
    return bool(request)
