"""The content of a message, as text and parts."""

from collections.abc import Iterable, Mapping
from typing import Any

from dagjudge.model.media import Media
from dagjudge.model.values import as_text
from dagjudge.readers.lists import as_data
from dagjudge.readers.messages.formats import PART_READERS
from dagjudge.readers.messages.parts import Attachment, Part, Result, attachment, with_media
from dagjudge.readers.messages.unread import find_call, name_of, refuse_unread_calls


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
        if all(isinstance(part, str | Attachment | Result) for part in parts):
            return parts
    match list(content.items()) if isinstance(content, Mapping) else None:
        case [(key, [{"type": "tool-result" | "tool_result" | "tool_call_response"}, *_])]:
            raise ValueError(f"the results in `{key}` are not read: give them as `content`")
    return [content if isinstance(content, str) else as_text(content)]


def _is_typed(item: Any) -> bool:
    data = item if isinstance(item, Part) else as_data(item)
    return isinstance(data, Part | Media) or (isinstance(data, Mapping) and "type" in data)


def text_of(parts: Iterable[str | Part]) -> str:
    """The texts joined, with a marker in the place of each attachment."""
    texts: list[str] = []
    media: list[Media] = []
    for part in parts:
        if isinstance(part, str):
            texts.append(part)
            media += getattr(part, "media", ())
        elif isinstance(part, Attachment):
            texts.append(f"[{part.marker}]")
            media.append(part.media)
    return with_media(str("\n".join(texts)), media)
