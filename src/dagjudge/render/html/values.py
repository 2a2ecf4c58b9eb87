"""Any value of a case as a page shows it: `views.Value`."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel

from dagjudge.model.media import Media
from dagjudge.model.values import plain

_DEEPEST = 60


@dataclass
class Values:
    """Makes the views of values, and keeps each image in them once, by its digest."""

    images: dict[str, str] = field(default_factory=dict)

    def view(self, value: Any, depth: int = 0) -> Any:
        """Text, a list of views, a map's `entries`, `media`, or any other value as `code`."""
        if type(value) is str and not value.startswith("data:"):
            return value
        with suppress(ValueError):
            if media := Media.recognise(value):
                return self._media(media)
        if isinstance(value, BaseModel):
            value = {key: item for key, item in value if item is not None}
        if depth > _DEEPEST:
            return "…"
        if isinstance(value, Mapping) and "$media" in value:
            where = {key: str(value[key]) for key in ("digest", "url") if key in value}
            return {"media": {"kind": str(value["$media"]), **where}}
        if isinstance(value, Mapping) and value:
            return {"entries": [[str(k), self.view(item, depth + 1)] for k, item in value.items()]}
        if isinstance(value, list | tuple) and value:
            return [self.view(item, depth + 1) for item in value]
        data = plain(value)
        if isinstance(data, dict | list) and data:
            return self.view(data, depth)
        return str(data) if isinstance(data, str) else {"code": json.dumps(data)}

    def _media(self, media: Media) -> Any:
        if media.kind == "image" and media.digest and media.digest not in self.images:
            self.images[media.digest] = media.address or ""
        return self.view(media.reference())


def flat(view: Any) -> str:
    """A value's view on one line."""
    if isinstance(view, list):
        return "; ".join(map(flat, view))
    if isinstance(view, str):
        return view
    if "entries" in view:
        return ", ".join(f"{key}: {flat(item)}" for key, item in view["entries"])
    return str(view["code"] if "code" in view else f"({view['media']['kind']})")
