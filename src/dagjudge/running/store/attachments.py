"""Images and other media in a run file, where each is stored once and referred to by digest."""

import re
from base64 import b64decode, b64encode
from collections.abc import Callable, Container, Mapping
from typing import Any

from dagjudge.model.media import Media

_MARK = b'"$media"'
_DATA_URL = re.compile(rb'"(data:image/[\w.+-]+;base64,[A-Za-z0-9+/=]+)"')


def may_hold_media(line: bytes) -> bool:
    return _MARK in line or b'"data:image/' in line


def without_data_urls(line: bytes, keep: Callable[[Media], None]) -> bytes:
    """The line with a reference in place of each text that is an image's data URL."""

    def refer(found: re.Match[bytes]) -> bytes:
        url = found[1].decode()
        try:
            media = Media.of_url(url)
        except ValueError:
            return found[0]
        # A URL that would not be spelt the same again, a key, or a quotation inside a text.
        is_text = (
            line[found.start() - 1 : found.start()] != b"\\" and line[found.end() :][:1] != b":"
        )
        if media.address != url or not is_text:
            return found[0]
        keep(media)
        return b'{%s: "url", "digest": "%s"}' % (_MARK, str(media.digest).encode())

    return _DATA_URL.sub(refer, line)


def attachment_record(media: Media) -> dict[str, Any]:
    data = b64encode(media.data or b"").decode()
    return {"digest": media.digest, "media_type": media.media_type, "data": data}


def read_attachment(record: Mapping[str, Any]) -> Media:
    return Media.of_bytes(b64decode(record["data"]), record["media_type"])


def restored(fields: dict[str, Any], find: Callable[[str], Media], known: Container[str]) -> Any:
    """For `json.loads`: the media that a map refers to, or else the map."""
    if not fields.keys() <= {"$media", "media_type", "digest", "url"}:
        return fields
    match fields:
        case {"$media": str(kind), "digest": str(digest)} if digest in known:
            return find(digest).address if kind == "url" else find(digest)
        case {"$media": "image" | "audio" | "video" | "file" as kind} if "digest" not in fields:
            return Media(kind, fields.get("media_type"), url=fields.get("url"))
    return fields
