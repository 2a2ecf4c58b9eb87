"""Plain OpenAI messages as turns, in one pass.

Most conversations have this shape, and a guard reads one for every call. Anything else, however
small the difference, goes to the general reader, which this one must agree with.
"""

from typing import Any, TypeVar

from pydantic import BaseModel

from dagjudge.model.case import ToolCall, Turn
from dagjudge.readers.tool_calls import as_arguments, says_error

Model = TypeVar("Model", bound=BaseModel)
Waiting = dict[str, ToolCall]
"""The calls that have no result yet, by their ids."""

_SPEAKERS = frozenset({"user", "assistant", "system", "developer"})
_REQUEST_KEYS = frozenset({"role", "content", "tool_calls"})
_RESULT_KEYS = frozenset({"role", "content", "tool_call_id", "name"})
_ALL_FIELDS: dict[type, set[str]] = {model: set(model.model_fields) for model in (Turn, ToolCall)}
"""Both models are frozen, so their instances can share the set of their given fields."""
_SLOTS = ("__dict__", "__pydantic_fields_set__", "__pydantic_extra__", "__pydantic_private__")
_set_fields, _set_given, _set_extra, _set_private = (vars(BaseModel)[s].__set__ for s in _SLOTS)


class _NotPlain(Exception):
    """The general reader has to read this conversation."""


def plain_turns(messages: list[Any]) -> list[Turn] | None:
    """The turns, or None if any message is not plain."""
    waiting: Waiting = {}
    try:
        return [_turn(message, waiting) for message in messages]
    except (_NotPlain, KeyError, TypeError):
        return None


def _turn(message: Any, waiting: Waiting) -> Turn:
    if type(message) is not dict:
        raise _NotPlain
    role, content, calls, extra = message["role"], message.get("content"), None, {}
    if role == "tool" and message.keys() <= _RESULT_KEYS:
        call = vars(waiting.pop(message["tool_call_id"]))
        call["output"], call["failed"] = content, says_error(content)
        if message.get("name") is not None:
            extra["name"] = message["name"]
    elif role == "assistant" and message.get("tool_calls") and message.keys() <= _REQUEST_KEYS:
        calls = [_call(call, waiting) for call in message["tool_calls"]]
        content = "" if content is None else content
    elif role not in _SPEAKERS or len(message) != 2:
        raise _NotPlain
    if type(content) is not str or "<tool_call>" in content:
        raise _NotPlain
    fields = {
        "role": role,
        "content": content,
        "retrieval_context": None,
        "tools_called": calls,
        "hidden_reasoning": None,
    }
    return _made(Turn, fields, extra)


def _call(call: Any, waiting: Waiting) -> ToolCall:
    id, function = call["id"], call["function"]
    name, arguments = function["name"], function["arguments"]
    is_plain = len(call) == 3 and call["type"] == "function" and len(function) == 2
    if not (is_plain and type(id) is type(name) is str and id and name) or id in waiting:
        raise _NotPlain
    if type(arguments) not in (str, dict):
        raise _NotPlain
    fields = {"name": name, "arguments": as_arguments(arguments), "output": None, "failed": False}
    made = waiting[id] = _made(ToolCall, fields, {})
    return made


def _made(model: type[Model], fields: dict[str, Any], extra: dict[str, Any]) -> Model:
    """What `model_construct` gives, in a fifth of its time."""
    made = object.__new__(model)
    _set_fields(made, fields)
    _set_given(made, _ALL_FIELDS[model])
    _set_extra(made, extra)
    _set_private(made, None)
    return made
