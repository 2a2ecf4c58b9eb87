"""One conversation from the requests of a trace, each of which may repeat the ones before."""

import json
import re
from collections import Counter, deque
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from dagjudge.model.values import plain
from dagjudge.readers.messages.content import read_tool_content, text_of
from dagjudge.readers.messages.parts import Message
from dagjudge.readers.messages.reader import OpenCalls, join
from dagjudge.readers.tool_calls import UNRECORDED, as_arguments, call_fields
from dagjudge.readers.traces.steps import Step

_HAND_OFF = re.compile(r"(agent[_ ])?hand-?off(\W.*)?|.*\.handoff", re.IGNORECASE)


@dataclass(eq=False)
class TracedCall:
    """A call of this trace. `position` is that of its span, or else of the model's request."""

    fields: dict[str, Any]
    position: float
    has_run: bool = False


class Transcript:
    """Takes what each request was given and what it said, in order, and then the tools' spans."""

    def __init__(self, not_tools: Collection[str]) -> None:
        self.calls: list[TracedCall] = []
        self.has_stray_result = False
        self.given = 0
        """How many turns the first request was given. `messages` counts them."""
        self._not_tools = not_tools
        self._messages: list[tuple[float, Message]] = []
        self._seen: Counter[tuple[Any, ...]] = Counter()
        self._open = OpenCalls()
        self._results: dict[int, Message] = {}

    def add_input(self, messages: Sequence[Message], position: float) -> None:
        """Adds what no earlier request was given or said."""
        # Calls before the user's latest message were made in earlier traces.
        users = [index for index, each in enumerate(messages) if each.get("role") == "user"]
        earlier = users[-1] if users and not self._messages else 0
        here: Counter[tuple[Any, ...]] = Counter()

        def is_new(*key: Any) -> bool:
            here[key] += 1
            return here[key] > self._seen[key]

        for index, message in enumerate(messages):
            calls = [call for call in _calls(message) if is_new("call", _by_name(call))]
            has_text = bool(message["content"]) or message.get("role") == "tool"
            if not (has_text and is_new(*_key(message))):
                message["content"] = ""
                if not calls:
                    continue
            self._add(message, calls, position, is_own=index >= earlier)
        for key, count in here.items():
            self._seen[key] = max(self._seen[key], count)

    def add_output(self, messages: Sequence[Message], position: float, is_heard: bool) -> None:
        """Adds a response as one turn. Of an agent within a tool, only the calls are kept."""
        joined: list[Message] = []
        for message in messages:
            if joined and joined[-1].get("role") == message.get("role") == "assistant":
                join(joined[-1], message)
            else:
                joined.append(message)
        for message in joined:
            calls = _calls(message)
            if is_heard:
                self._seen.update([_key(message), *(("call", _by_name(call)) for call in calls)])
                self._add(message, calls, position, is_own=True)
            elif calls:
                self._add(Message(role="assistant", content=""), calls, position, is_own=True)

    def _add(self, message: Message, calls: list[Any], position: float, is_own: bool) -> None:
        if message.get("role") == "tool":
            if _by_name(message) in self._not_tools:
                return
            if (call := self._open.answer(message)) is None:
                self.has_stray_result |= is_own
            elif not message.is_hosted:
                self._results[id(call)] = message
            return
        calls = [call for call in calls if _by_name(call) not in self._not_tools]
        message.pop("tools_called", None)
        message["tool_calls"] = calls
        self._open.add(calls)
        self._messages.append((position, message))
        if is_own:
            self.calls += [TracedCall(call, position) for call in calls]

    def add_tools(self, tools: Sequence[Step]) -> None:
        """Ties each tool's span to the call that asked for it, or gives it a turn of its own."""
        waiting = list(tools)
        for key in (_by_id, _by_arguments, _by_name):
            free: dict[Any, deque[TracedCall]] = {}
            for call in self.calls:
                if not call.has_run:
                    free.setdefault(key(call.fields), deque()).append(call)
            free.pop(None, None)
            unmatched = []
            for step in waiting:
                ran = _ran(step)
                if (calls := free.get(key(ran))) and not _are_distinct(calls[0].fields, ran, key):
                    self._complete(calls.popleft(), step)
                else:
                    unmatched.append(step)
            waiting = unmatched
        for step in waiting:
            if _HAND_OFF.fullmatch(step.name) and (cause := self._cause_of_hand_off(step)):
                cause.has_run = True
                continue
            call = TracedCall({"name": step.name, **UNRECORDED}, step.position)
            self._complete(call, step)
            self.calls.append(call)
            turn = Message(role="assistant", content="", tool_calls=[call.fields])
            self._messages.append((step.position, turn))
        self.calls.sort(key=lambda call: call.position)

    def _cause_of_hand_off(self, step: Step) -> TracedCall | None:
        """A hand-off's span has neither the name nor the id of the call that caused it."""
        free = [call for call in self.calls if not call.has_run and call.position < step.position]
        return max(
            free,
            key=lambda call: (call.position, _by_name(call.fields).startswith("transfer_to_")),
            default=None,
        )

    def _complete(self, call: TracedCall, step: Step) -> None:
        """What ran counts for more than what was asked for, unless the span only wraps that."""
        fields, ran = call.fields, as_arguments(step.input)
        asked = as_arguments(fields.get("arguments"))
        is_whole = ran and isinstance(ran, dict) and list(ran.values()) != [asked]
        if ran is not None and (is_whole or asked is None):
            fields["arguments"] = ran
            fields.pop("arguments_recorded", None)
        if (result := step.output) is not None:
            fields["output"] = result
            content = text_of(read_tool_content(result))
            self._results.setdefault(id(fields), Message(role="tool", content=content))
        if step.failed:
            fields["failed"] = True
        call.position, call.has_run = step.position, True

    def messages(self) -> Iterator[Message]:
        """The conversation, with each result after the turn that made its call."""
        for position, message in sorted(self._messages, key=lambda entry: entry[0]):
            calls = message["tool_calls"]
            results = [self._results[id(call)] for call in calls if id(call) in self._results]
            self.given += 1 + len(results) if position < 0 else 0
            yield from (Message({**message, "tool_calls": calls or None}), *results)


def _calls(message: Message) -> list[dict[str, Any]]:
    return message.get("tool_calls") or list(map(call_fields, message.get("tools_called") or ()))


def _key(message: Message) -> tuple[Any, ...]:
    return str(message.get("role")), str(message.get("tool_call_id")), message["content"].strip()


def _ran(step: Step) -> dict[str, Any]:
    return {"name": step.name, "id": step.call_id, "arguments": step.input}


def _by_id(call: dict[str, Any]) -> Any:
    return str(call["id"]) if call.get("id") else None


def _by_arguments(call: dict[str, Any]) -> Any:
    request = [call.get("name"), as_arguments(call.get("arguments"))]
    return json.dumps(plain(request), sort_keys=True)


def _by_name(call: dict[str, Any]) -> Any:
    return str(call.get("name"))


def _are_distinct(asked: dict[str, Any], ran: dict[str, Any], key: Any) -> bool:
    """Two calls of one tool that differ in both id and arguments. A framework may renumber."""
    ids = (_by_id(asked), _by_id(ran))
    has_both = all(ids) and ran["arguments"] is not None and asked.get("arguments") is not None
    return key is _by_name and has_both and ids[0] != ids[1]
