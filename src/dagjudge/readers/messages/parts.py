"""What every format is turned into: OpenAI's chat message, with these parts as its content."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from dagjudge.model.media import Media, MediaKind, TextWithMedia

ROLES = ("user", "assistant", "system", "developer", "tool")


class Message(dict[str, Any]):
    """Its `content` is text, and its calls still have their ids."""

    is_fragment = False
    """It is one item of a model's response, and joins the assistant's messages beside it."""
    is_chunk = False
    """It is a piece of a stream, and joins the pieces beside it."""
    ends_in_call = False
    """Its last piece was a call, so text that joins it starts a new line."""
    is_hosted = False
    """It is the result of a tool that the provider ran within a response, and makes no turn."""


ANSWER = "final_answer_text"
"""The key of a call with which an agent only hands in its answer. The answer becomes its text."""
_KINDS: tuple[MediaKind, ...] = ("image", "audio", "video", "file")
_URL = re.compile(r"data:|[a-z][a-z0-9+.-]*://", re.IGNORECASE)


class Fragment(dict[str, Any]):
    """An item for the reader that becomes a message with `is_fragment`."""


class Chunk(dict[str, Any]):
    """An item for the reader that becomes a message with `is_chunk`.

    A call in its `tool_calls` continues the earlier call that has the same `index`.
    """


PREVIEW = {"role": "assistant", "content": ""}
"""The item for a piece of a stream that the whole message repeats, and so must follow."""


class Replay(list[Any]):
    """Items that a response repeats. Each is read only if the conversation lacks it."""


class Part:
    """A piece of a message's content other than its text, which is a `str`."""


@dataclass
class Reasoning(Part):
    """What the model thought and the user did not see."""

    text: str


@dataclass
class Passage(Part):
    """Text that stands on its own lines, such as a document. Other texts run together."""

    text: str


@dataclass
class CallPart(Part):
    """A tool call. `more` has its other keys, such as `output`."""

    name: Any
    arguments: Any
    id: Any = None
    more: Mapping[str, Any] | None = None


@dataclass
class Result(Part):
    """What a tool returned. In an assistant's message it is a turn only with `is_turn`."""

    content: Any
    id: Any = None
    name: Any = None
    failed: bool = False
    is_turn: bool = False


@dataclass
class Attachment(Part):
    """`marker` stands for the media in the text, in square brackets."""

    marker: str
    media: Media


class NextResponse(Part):
    """Divides a message that holds several responses of the model."""


def attachment(
    kind: str | None, source: Any, media_type: str | None = None, marker: str | None = None
) -> list[str | Part]:
    """The part for media given as bytes, base64 or a URL. What else is given is not recorded."""
    said = media_type or kind or ""
    declared: MediaKind = next((each for each in _KINDS if said.startswith(each)), _KINDS[-1])
    media = Media(declared, media_type)
    with suppress(ValueError):  # Tracers cut long data short.
        if isinstance(source, str) and _URL.match(source):
            media = Media.of_url(source, declared)
        elif isinstance(source, str) and source:
            media = Media.of_base64(source, media_type)
        elif isinstance(source, bytes):
            media = Media.of_bytes(source, media_type)
        else:
            media = Media.recognise(source) or media
    if media.kind == "file":
        media = replace(media, kind=declared)
    return [Attachment(marker or media.kind, media)]


def with_media(text: str, media: Sequence[Media]) -> str:
    """The text, holding this media beside any that it holds already."""
    return TextWithMedia(text, (*getattr(text, "media", ()), *media)) if media else text


def stored_media(turn: dict[str, Any]) -> list[Media]:
    """Takes the media out of `attachments`. A log's own entries under that key stay."""
    if not (entries := turn.get("attachments")) or not isinstance(entries, list):
        return []
    if own := [entry for entry in turn.pop("attachments") if not _stored(entry)]:
        turn["attachments"] = own
    return list(filter(None, map(_stored, entries)))


def _stored(entry: Any) -> Media | None:
    if isinstance(entry, Mapping) and entry.get("$media") in _KINDS:
        return Media(entry["$media"], entry.get("media_type"), url=entry.get("url"))
    return Media.recognise(entry)


def first(data: Mapping[str, Any], *keys: str) -> Any:
    """The value of the first of these keys that has one."""
    return next((value for key in keys if (value := data.get(key)) is not None), None)


def only(choices: Sequence[Any]) -> Any:
    """The one choice of a response. Several are alternatives, and must not be read as one reply."""
    if len(choices) != 1:
        raise ValueError(f"the response has {len(choices)} choices. Give one of them")
    return choices[0]


def call_with(name: Any, data: Mapping[str, Any], key: str, call_id: Any, **more: Any) -> CallPart:
    """A call whose arguments the format puts under `key`.

    If they are not there, the call gets the other keys, so that it finds or refuses them.
    """
    if key not in data:
        envelope = ("type", "id", "name", "toolName", "toolUseId", "toolCallId", "call_id")
        more = {k: value for k, value in data.items() if k not in envelope} | more
    return CallPart(name, data.get(key), call_id, more)
