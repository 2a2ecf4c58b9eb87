"""Images, audio and files as values of a case."""

from __future__ import annotations

import binascii
import io
import re
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from functools import cached_property
from hashlib import blake2b
from typing import Any, Literal

MAX_IMAGE_BYTES = 5_000_000
"""The least that the large providers accept."""
_DATA_URL = re.compile(r"data:([\w.+-]+/[\w.+-]+)(?:;[\w=.+-]+)*?;base64,", re.IGNORECASE)
_SIGNATURES = {
    "image/png": re.compile(rb"\x89PNG\r\n"),
    "image/jpeg": re.compile(rb"\xff\xd8\xff"),
    "image/gif": re.compile(rb"GIF8[79]a"),
    "image/webp": re.compile(rb"RIFF....WEBP", re.DOTALL),
}

MediaKind = Literal["image", "audio", "video", "file"]


@dataclass(frozen=True)
class Media:
    """It holds `data` or a `url`, which is never fetched. With neither, the log left it out."""

    kind: MediaKind
    media_type: str | None = None
    data: bytes | None = field(default=None, repr=False)
    url: str | None = None

    @classmethod
    def of_bytes(cls, data: bytes, media_type: str | None = None) -> Media:
        """An image's own first bytes say what it is, whatever it was declared to be."""
        found = (name for name, signature in _SIGNATURES.items() if signature.match(data))
        media_type = next(found, media_type)
        return cls(_kind_of(media_type), media_type, bytes(data))

    @classmethod
    def of_base64(cls, text: str, media_type: str | None = None) -> Media:
        try:
            digits = "".join(text.split()).replace("-", "+").replace("_", "/")
            return cls.of_bytes(
                b64decode(digits + "=" * (-len(digits) % 4), validate=True), media_type
            )
        except (binascii.Error, ValueError):
            raise ValueError(f"the data of the {_kind_of(media_type)} is not base64") from None

    @classmethod
    def of_url(cls, url: str, kind: MediaKind = "image") -> Media:
        if head := _DATA_URL.match(url):
            return cls.of_base64(url[head.end() :], head[1].lower())
        return cls(kind, url=url)

    @classmethod
    def recognise(cls, value: Any) -> Media | None:
        """The media that a value is: a data URL, an image's bytes or a PIL image."""
        if isinstance(value, Media):
            return value
        if isinstance(value, str):
            head = _DATA_URL.match(value)
            if not head or head[1].lower().startswith("text/") or " " in value.strip():
                return None
            try:
                return cls.of_url(value)
            except ValueError:  # A log has cut it short.
                return cls(_kind_of(head[1].lower()), head[1].lower())
        if isinstance(value, bytes | bytearray):
            media = cls.of_bytes(bytes(value))
            return media if media.kind == "image" else None
        if any(base.__module__ == "PIL.Image" for base in type(value).__mro__):
            value.convert("RGBA" if value.has_transparency_data else "RGB").save(
                saved := io.BytesIO(), "PNG"
            )
            return cls.of_bytes(saved.getvalue())
        return None

    @cached_property
    def digest(self) -> str | None:
        return None if self.data is None else blake2b(self.data, digest_size=16).hexdigest()

    @property
    def address(self) -> str | None:
        """A data URL of the content, or else its own URL."""
        if self.data is None:
            return self.url
        return f"data:{self.media_type};base64,{b64encode(self.data).decode()}"

    def reference(self) -> dict[str, str]:
        """What stands for it in JSON. A run file holds the data apart, once, by its digest."""
        parts = {"media_type": self.media_type, "digest": self.digest, "url": self.url}
        return {"$media": self.kind} | {name: part for name, part in parts.items() if part}

    def require_visible(self) -> None:
        """Raise a ValueError unless a judge that can see could be shown this."""
        if self.kind != "image":
            raise ValueError(
                f"holds {'a ' * (self.kind != 'audio')}{self.kind}, which no judge is shown"
            )
        if self.data is None and not self.url:
            raise ValueError("holds an image whose content was not recorded")
        if self.data is not None and not any(s.match(self.data) for s in _SIGNATURES.values()):
            raise ValueError("holds an image that is not PNG, JPEG, GIF or WebP")
        if self.data is not None and len(self.data) > MAX_IMAGE_BYTES:
            size = f"{len(self.data):,} bytes; the most is {MAX_IMAGE_BYTES:,}"
            raise ValueError(f"holds an image of {size}")


class TextWithMedia(str):
    """A message's text, which keeps its media wherever a rule passes it."""

    media: tuple[Media, ...]

    def __new__(cls, text: str, media: Iterable[Media] = ()) -> TextWithMedia:
        made = super().__new__(cls, text)
        made.media = tuple(media)
        return made


def _kind_of(media_type: str | None) -> MediaKind:
    kinds: tuple[MediaKind, ...] = ("image", "audio", "video")
    return next((kind for kind in kinds if (media_type or "").startswith(kind)), "file")


def media_in(value: Any) -> Iterator[Media]:
    """Every image, audio and file anywhere in a value, in order."""
    pending, seen = [value], set()
    while pending:
        item = pending.pop()
        if isinstance(item, TextWithMedia):
            yield from item.media
        elif item is None or isinstance(item, int | float):
            continue
        elif media := Media.recognise(item):
            yield media
        elif not isinstance(item, str) and id(item) not in seen:
            seen.add(id(item))
            pending.extend(reversed(list(_parts(item))))


def _parts(value: Any) -> Iterable[Any]:
    if isinstance(value, Mapping):
        return value.values()
    if isinstance(value, list | tuple):
        return value
    if hasattr(type(value), "model_fields"):
        return (item for _, item in value)
    return (getattr(value, f.name) for f in fields(value)) if is_dataclass(type(value)) else ()
