"""Messages inside `input`, `output` and `expected_output`: their text, calls and media."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from dagjudge.model.case import Turn
from dagjudge.model.values import brief
from dagjudge.readers.conversation import turn_fields
from dagjudge.readers.limits import parse_json
from dagjudge.readers.lists import MALFORMED, as_data, as_list, looks_structured, structure
from dagjudge.readers.messages.content import find_call, read_part, request_in
from dagjudge.readers.messages.frameworks import tagged_parts
from dagjudge.readers.messages.parts import Attachment, CallPart
from dagjudge.readers.messages.reader import is_conversation, read_turns
from dagjudge.readers.names import fold, is_bookkeeping
from dagjudge.readers.tool_calls import ARGUMENT_KEYS

_CUT_CALL = re.compile(r'"(tool[_-]?(calls?|use)|function_?call|arguments)"', re.IGNORECASE)
_PROVIDERS_MARK = re.compile(
    r"""["'](?:object["']:\s*["'](?:chat\.completion|text_completion|response)"""
    r"""|choices["']:\s*\[\s*\{[^{]{0,200}["'](?:message|delta)["']:\s*\{"""
    r"""|candidates["']:\s*\[\s*\{[^{]{0,200}["']content["']:\s*\{"""
    r"""|type["']:\s*["']response\.(?:output_|created|completed)|contentBlockDelta["']"""
    r"""|(?:(?:stop|finish|done|block)_?[rR]eason|response_metadata|part_kind|status_code)["']:)"""
)
_PRINTED = re.compile(
    r"(ChatCompletion|Message|ModelResponse|Response)\(id='|content=.* additional_kwargs=\{"
)
_RAW_STREAM = re.compile(r'event: (message_start|response\.)|data: \{.*"(choices|candidates)"')
_STARTS = (
    *("{", "[", "```", "data: {", "event: "),
    *("content=", "ChatCompletion(", "Message(", "ModelResponse(", "Response("),
)
_ERROR_KEYS = ({"message", "type", "param", "code"}, {"message", "code", "status"})
"""Those of the body with which OpenAI, or Google, answers a request that failed."""
_SAYS = {"content", "parts", "data", "tool_calls", "toolCalls", "refusal"}
_TEXT_BLOCK_KEYS = {
    *("type", "text", "citations", "annotations", "logprobs", "parsed_output"),
    *("id", "index", "extras"),
}
_FENCE = re.compile(r"\A```\w*")
_MAY_BE_RESPONSE = re.compile(
    r'(?:[cC]alls?|[uU]se|role|type|[nN]ame|tool|function|action|choices)"'
)
_BARE_CALL_KEYS = {"name", "toolname", "tool", "id", "toolcallid", "callid", "type", "index"}
_BARE_CALL_KEYS |= ARGUMENT_KEYS | {"function", "toolcalltype"}
_HOLDERS = ("content", "parts", "messages", "contents", "input")


def response_turns(value: Any) -> list[Turn] | None:
    """The turns of the model's response that a value is, or None if it is only text or data."""
    if (turns := envelope_turns(value)) is not None:
        return turns
    items = as_response(value)
    turns = None if items is None else as_turns(read_turns(items))
    return turns if any(turn.role == "assistant" for turn in turns or ()) else None


def may_be_response(text: str) -> bool:
    """Whether a text may be more than a reply. It is a quick test, before the slow ones."""
    return "<" in text or text.lstrip().startswith(_STARTS)


def envelope_turns(value: Any) -> list[Turn] | None:
    """The turns in a provider's response, a message or a list of them. None for any other value.

    An application's own data, a bare call and a text with calls in tags are no envelopes. Raises
    ValueError for an envelope that cannot be read.
    """
    if isinstance(value, str):
        value = _saved_response(value)
    given = value if isinstance(value, list | tuple) else [value]
    items = [_succeeded(as_data(item)) for item in given]
    if not items or not all(isinstance(item, Mapping) for item in items):
        return None
    if isinstance(value, list | tuple) and all(map(_is_block, items)):
        items = [{"role": "assistant", "content": items}]
    if any(map(_is_own_data, items)) or not is_conversation(items, ["assistant"]):
        return None
    turns = as_turns(read_turns(items))
    speakers = [turn.role for turn in turns if turn.role != "tool"]
    return turns if speakers[-1:] == ["assistant"] else None


def reply_of(turns: list[Turn]) -> str:
    """The text of the assistant's last turn."""
    return next(turn.content for turn in reversed(turns) if turn.role == "assistant")


def _succeeded(item: Any) -> Any:
    """The response in a line of a batch's output file. Raises ValueError if the request failed."""
    match item:
        case {"custom_id": _, "response": {} as inner} | {"status_code": 200, "body": {} as inner}:
            return _succeeded(inner)
        case {"custom_id": _, "result": {"type": "succeeded", "message": message}}:
            return message
        case (
            {"custom_id": _, "result": {"type": _} as error}
            | {"custom_id": _, "error": {} as error}
            | {"status_code": int(), "body": {"error": error}}
            | {"object": "response", "status": "failed", "error": error}
            | {"type": "response.failed", "response": {"error": error}}
            | {"type": "error", "error": {"type": _, "message": _} as error}
        ):
            raise ValueError(f"the request failed: {brief(error, 200)}")
        case {"error": {} as error} if len(item) == 1 and error.keys() in _ERROR_KEYS:
            raise ValueError(f"the request failed: {brief(error, 200)}")
    return item


def _saved_response(text: str) -> Any:
    """The response that a cell holds as text. Without a provider's marks, JSON is the reply."""
    if _PRINTED.match(text):
        raise ValueError("it is a response as Python prints it. Save its text or its JSON")
    if _RAW_STREAM.match(text):
        raise ValueError("it is a stream as HTTP sends it. Save its text or a list of its events")
    if not (looks_structured(text) and _PROVIDERS_MARK.search(text)):
        return None
    try:
        return structure(text)
    except ValueError:
        if re.search("""["']role["']""", text):
            raise ValueError("it seems to be a provider's response that was cut short") from None
    return None


def _is_block(item: Mapping[str, Any]) -> bool:
    """Whether the item is a block of a response's content that shows no media."""
    if "text" in item:
        return item.get("type") in ("text", "output_text") and item.keys() <= _TEXT_BLOCK_KEYS
    return str(item.get("type")).endswith(("thinking", "tool_use", "_tool_result"))


def _is_own_data(item: Mapping[str, Any]) -> bool:
    """Whether a map has a key such as `role` or `messages`, but is more or less than a message."""
    if "role" in item or str(item.get("type")).casefold() in ("ai", "bot", "model", "assistant"):
        return not item.keys() & _SAYS
    others = (key for key in item if key not in ("message", "messages") and item[key] is not None)
    is_wrapper = item.keys() & {"message", "messages"} and not item.keys() & {"done", "logprobs"}
    return bool(is_wrapper) and not all(is_bookkeeping(str(key)) for key in others)


def as_turns(messages: list[Any]) -> list[Turn]:
    """Messages that have been read as turns. Raises a ValueError of one line."""
    try:
        return [Turn.model_validate(turn_fields(message)) for message in messages]
    except ValidationError as error:
        problem = error.errors()[0]
        cause = problem["msg"].removeprefix("Value error, ")
        raise ValueError(f"`{'.'.join(map(str, problem['loc']))}`: {cause}") from None


def as_response(value: Any) -> list[Any] | None:
    """The items of the model's response that a value is, or None if it is only text or data.

    Raises ValueError if it holds a call in a shape that is not read.
    """
    if isinstance(value, str):
        return _text_as_response(value)
    items = list(map(as_data, value if isinstance(value, list | tuple) else [value]))
    if is_conversation(items):
        return items
    if items and all(map(_is_bare_call, items)):
        return [{"role": "assistant", "tool_calls": items}]
    with suppress(ValueError, *MALFORMED):
        parts = [part for item in items for part in read_part(item)]
        if any(isinstance(part, CallPart) for part in parts):
            return [{"role": "assistant", "content": parts}]
    match items:
        case [{"tool_calls": calls} | {"toolCalls": calls} as message] if as_list(calls):
            return [{"content": None, **message, "role": "assistant"}]
    if at := find_call(items):
        raise ValueError(f"a call in `{at}` is not read")
    return None


def _text_as_response(text: str) -> list[Any] | None:
    bare = _FENCE.sub("", text.strip()).removesuffix("```").strip()
    if bare.startswith(("{", "[")) and (_MAY_BE_RESPONSE.search(bare) or _CUT_CALL.search(bare)):
        try:
            value = parse_json(bare)
        except ValueError:
            if _CUT_CALL.search(bare):
                raise ValueError("it seems to hold a call, but is not valid JSON") from None
        else:
            return as_response(value)
    parts = tagged_parts(text)
    has_call = any(isinstance(part, CallPart) for part in parts)
    return [{"role": "assistant", "content": parts}] if has_call else None


def _is_bare_call(item: Any) -> bool:
    if not isinstance(item, Mapping):
        return False
    if not all(fold(str(key)) in _BARE_CALL_KEYS for key in item if item[key] is not None):
        return False
    inner = item.get("function")
    if isinstance(inner, Mapping):
        return "name" in inner and inner.keys() <= {"name", "arguments"}
    return bool(request_in(item)) or "toolCallId" in item


def with_media_values(value: Any, depth: int = 6) -> Any:
    """Parts or messages with a `Media` for each attachment. Without any, the value itself."""
    if depth and isinstance(value, list):
        items = [_media(item) or with_media_values(item, depth - 1) for item in value]
        return value if all(new is old for new, old in zip(items, value, strict=True)) else items
    if depth and isinstance(value, dict):
        held = {key: with_media_values(value[key], depth - 1) for key in _HOLDERS if key in value}
        return value if all(held[key] is value[key] for key in held) else value | held
    return value


def _media(item: Any) -> Any:
    """A map that only looks like a part, such as `{"type": "file", "size": 3}`, stays data."""
    if not isinstance(item, dict) or "role" in item:
        return None
    with suppress(ValueError, *MALFORMED):
        match read_part(item):
            case [Attachment(media=media)] if media.data or media.url or "file_id" in str(item):
                return media
    return None
