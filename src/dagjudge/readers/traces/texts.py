"""The messages, the question, the answer and the passages in what a span recorded."""

from collections.abc import Mapping
from typing import Any

from dagjudge.model.values import as_text
from dagjudge.readers.lists import chunk_text
from dagjudge.readers.messages.message import Message
from dagjudge.readers.messages.parts import first
from dagjudge.readers.messages.reader import is_conversation, read_messages
from dagjudge.readers.messages.values import as_response
from dagjudge.readers.tool_calls import as_arguments
from dagjudge.readers.traces.operation import parsed

_QUESTION_KEYS = ("input", "question", "query", "prompt", "user_input", "message", "inputs")
_ANSWER_KEYS = ("output", "answer", "response", "result", "completion", "text", "outputs")


def asked(recorded: Any) -> list[Message] | None:
    """The messages that a model was given, or None if they were not recorded."""
    value = _given(recorded)
    if isinstance(value, str):
        value = {"role": "user", "content": value}
    if not is_conversation(value):
        return None
    return read_messages(value if isinstance(value, list) else [value])


def said(recorded: Any) -> list[Message] | None:
    """The messages of a model's response, or None if they were not recorded."""
    if recorded is None:
        return None
    value = parsed(recorded)
    text = as_text(value if isinstance(value, str) else recorded)
    return read_messages(as_response(value) or [{"role": "assistant", "content": text}])


def holds_messages(recorded: Any) -> bool:
    return as_response(parsed(recorded)) is not None


def _given(recorded: Any) -> Any:
    """The input without what a decorator put around it: text or messages, where it is either."""
    value = parsed(recorded)
    while isinstance(value, Mapping) and not is_conversation(value):
        match value:
            case {"args": [only], "kwargs": {} as named} if not named:
                value = only
            case {"args": [], "kwargs": named}:
                value = named
            case _ if (inner := first(value, *_QUESTION_KEYS)) is not None:
                value = inner
            case _ if len(value) == 1 and is_conversation(only := next(iter(value.values()))):
                value = only
            case _:
                break
    match value:
        case [str(prompt)]:
            return prompt
    return value


def question(recorded: Any) -> Any:
    """What the user last said in an input. One that holds no messages is given as it is."""
    messages = asked(recorded)
    if messages is None:
        return _given(recorded) or None
    return next((m["content"] for m in reversed(messages) if m.get("role") == "user"), None)


def answer(recorded: Any, reply: Any = None) -> Any:
    """What an application's output says. `reply` is what its last model request said."""
    value = parsed(recorded)
    if isinstance(reply, str) and parsed(reply) == value:
        return reply  # Text that is JSON stays text.
    while (items := as_response(value)) is None:
        if not isinstance(value, Mapping) or (inner := first(value, *_ANSWER_KEYS)) is None:
            return value
        value = inner
    return last_reply(read_messages(items))


def last_reply(messages: list[Message] | None) -> Any:
    """The assistant's final text, or its calls if it has no text."""
    replies = [each for each in messages or () if each.get("role") == "assistant"]
    if not replies:
        return None
    calls = [
        {"name": call.get("name"), "arguments": as_arguments(call.get("arguments", {}))}
        for call in replies[-1].get("tool_calls", ())
    ]
    return replies[-1]["content"] or calls or ""


def passages(recorded: Any) -> list[str] | None:
    """The texts of retrieved documents, or None if any was recorded without its text."""
    value = parsed(recorded)
    if isinstance(value, Mapping):
        value = first(value, "documents", "nodes", "results", "output") or value
    texts = [chunk_text(item) for item in (value if isinstance(value, list) else [value])]
    return None if None in texts else [text for text in texts if text is not None]
