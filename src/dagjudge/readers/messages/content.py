"""The content of a message, as text and parts.

Text or a call under a key that no format reads is refused, because a rule would pass without it.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from dagjudge.errors import listed
from dagjudge.model.media import Media
from dagjudge.model.values import as_text, describe
from dagjudge.readers.lists import as_data, parsed
from dagjudge.readers.messages import agents, frameworks, providers, streams
from dagjudge.readers.messages.parts import (
    Attachment,
    Part,
    Passage,
    Result,
    attachment,
    with_media,
)
from dagjudge.readers.names import fold, is_bookkeeping
from dagjudge.readers.tool_calls import ARGUMENT_KEYS, as_arguments

UNWRAPPERS = (
    streams.stream_items,
    providers.openai_responses_items,
    providers.openai_chat_items,
    providers.gemini_items,
    agents.pydantic_ai_items,
    agents.autogen_items,
    agents.smolagents_items,
    frameworks.langchain_items,
    frameworks.vercel_items,
    frameworks.sharegpt_items,
    frameworks.deepeval_items,
)
# OpenAI's chat comes last, because it takes any `image` or `file` that the others do not know.
PART_READERS = (
    providers.anthropic_part,
    providers.openai_responses_part,
    frameworks.vercel_part,
    frameworks.langchain_part,
    frameworks.opentelemetry_part,
    frameworks.inspect_ai_part,
    agents.pydantic_ai_part,
    providers.bedrock_part,
    providers.gemini_part,
    providers.openai_chat_part,
)


def read_content(content: Any) -> list[str | Part]:
    """The parts of what a user or a model said. Raises ValueError for one that no format knows."""
    if isinstance(content, str):
        return [content]
    if isinstance(content, list | tuple):
        return [part for item in content for part in read_part(item)]
    if isinstance(content, Part) or Media.recognise(content):
        return read_part(content)
    data = as_data(content)
    if not isinstance(data, Mapping):
        return [as_text(content)]
    if isinstance(data.get("parts"), list):
        return read_content(data["parts"])
    return [as_text(content)] if _is_structured_reply(data) else read_part(data)


def _is_structured_reply(data: Mapping[str, Any]) -> bool:
    """Whether a map is the reply itself. A part is not, nor is one key around more."""
    if data.keys() & {"type", "text", "content", "value", "tool_calls"} or find_call(data):
        return False
    values = [value for value in data.values() if value is not None]
    return len(values) != 1 or isinstance(values[0], int | float)


def read_part(item: Any) -> list[str | Part]:
    """What one item of a list of parts holds. Raises ValueError if no format knows it."""
    if isinstance(item, str | Part):
        return [item]
    data = as_data(item)
    if isinstance(data, Mapping):
        given = {key: value for key, value in data.items() if value is not None}
        if given.get("type") == "non_standard":  # LangChain wraps a provider's own part.
            return read_part(given["value"])
        for read in PART_READERS:
            if (parts := read(given)) is not None:
                if all(isinstance(part, str) for part in parts):
                    refuse_unread_calls(given)
                return parts
    elif Media.recognise(item):
        return attachment(None, item)
    raise ValueError(f"no known format has the part {name_of(data)}")


def read_tool_content(content: Any) -> list[str | Part]:
    """The parts of a tool's message. A tool may return any data, which becomes JSON text."""
    if isinstance(content, list) and content and all(map(_is_typed, content)):
        try:
            parts = read_content(content)
        except ValueError:
            return [as_text(content)]
        if all(isinstance(part, str | Passage | Attachment | Result) for part in parts):
            # A tool's blocks are the items of a list, as in MCP, and never parts of a sentence.
            return [Passage(part) if isinstance(part, str) else part for part in parts]
    match list(content.items()) if isinstance(content, Mapping) else None:
        case [(key, [{"type": "tool-result" | "tool_result" | "tool_call_response"}, *_])]:
            raise ValueError(f"the results in `{key}` are not read: give them as `content`")
    return [content if isinstance(content, str) else as_text(content)]


def _is_typed(item: Any) -> bool:
    data = item if isinstance(item, Part) else as_data(item)
    return isinstance(data, Part | Media) or (isinstance(data, Mapping) and "type" in data)


def text_of(parts: Iterable[str | Part]) -> str:
    """The text of the parts, with a marker in the place of each attachment.

    Neighbouring texts join with nothing between them, because a citation splits a sentence. Any
    other part between two texts gives a line break.
    """
    lines = [""]
    media: list[Media] = []
    for part in parts:
        if isinstance(part, str):
            lines[-1] += part
            media += getattr(part, "media", ())
        elif isinstance(part, Attachment):
            lines += (f"[{part.marker}]", "")
            media.append(part.media)
        else:
            lines += (part.text if isinstance(part, Passage) else "", "")
    return with_media("\n".join(filter(None, lines)), media)


CALL_WORD = re.compile(
    r".*(tool|function)s?(uses?|used|calls?|called|invocations?|results?)|executedtools"
)
"""A key, type or role, folded, that speaks of a tool call."""
_NOT_CALLS = {"usage", "usagemetadata", "responsemetadata", "toolchoice", "tooldefinitions"}
_NAME_KEYS = {"name", "toolname", "tool", "function", "functionname", "action"}
_DEPTH = 8
_Request = tuple[str, Any]


def name_of(item: Any) -> str:
    """An item or part as a message names it: by its type, or else by its keys."""
    if not isinstance(item, Mapping):
        return describe(item)
    keys = [key for key, value in item.items() if value is not None and key != "type"]
    kind = f"`{item['type']}` " if item.get("type") else ""
    return f"{kind}with {listed(map(str, keys[:6])) if keys else 'no other key'}"


def find_call(value: Any, known: Collection[Mapping[str, Any]] = ()) -> str | None:
    """The key or type under which the value holds a call that repeats none of the `known`."""
    made = [(call.get("name"), as_arguments(call.get("arguments") or {})) for call in known]
    found = _calls(value, None, _DEPTH)
    return next((at for at, call in found if not made or (call and call not in made)), None)


def _calls(value: Any, under: str | None, depth: int) -> Iterator[tuple[str, _Request | None]]:
    """Each sign of a call: where it is, and its name and arguments if they show."""
    value = as_data(value) if depth else None
    if isinstance(value, list | tuple):
        for item in value:
            yield from _calls(item, under, depth - 1)
    elif isinstance(value, Mapping):
        kind = value.get("type")
        if isinstance(kind, str) and (CALL_WORD.fullmatch(fold(kind)) or kind.endswith("_call")):
            yield under or kind, None
        if request := request_in(value):
            yield under or request[0], request
            return
        for key, item in value.items():
            folded = fold(str(key))
            if folded in _NOT_CALLS:
                continue
            item = parsed(item)
            is_bare = folded == "function" and isinstance(item, Mapping) and [*item] == ["name"]
            is_filled = isinstance(item, Mapping | list) and item
            if is_bare or (is_filled and CALL_WORD.fullmatch(folded)):
                yield under or str(key), None
            yield from _calls(item, under or str(key), depth - 1)


def request_in(data: Mapping[Any, Any]) -> _Request | None:
    """The name and arguments in a map that has both. A tool's definition has a schema instead."""
    held = {fold(str(key)): value for key, value in data.items()}
    name = next((v for key, v in held.items() if key in _NAME_KEYS and isinstance(v, str)), None)
    for key in held.keys() & ARGUMENT_KEYS if name is not None else ():
        arguments = parsed(held[key])
        if isinstance(arguments, Mapping):
            is_schema = "properties" in arguments or "description" in held
            if not (key == "parameters" and is_schema):
                return str(name), arguments
    return None


def refuse_unread_calls(
    extra: Mapping[str, Any], known: Collection[Mapping[str, Any]] = ()
) -> None:
    """Raise ValueError if these keys hold a call that repeats none of the `known`."""
    if at := find_call(extra, known):
        raise ValueError(f"a call in `{at}` is not read: give it in `tool_calls`")


def refuse_unread_text(extra: Mapping[str, Any]) -> None:
    """For a message in which no text was found: raise ValueError if one of these keys has some."""
    for key, value in extra.items():
        if not is_bookkeeping(key) and _holds_text(value, _DEPTH):
            raise ValueError(f"the text in `{key}` is not read: give it as `content`")


def _holds_text(value: Any, depth: int) -> bool:
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return not depth or any(_holds_text(item, depth - 1) for item in value)
    return isinstance(value, str) and bool(value.strip())
