"""Lists, maps and chunks of text, from the forms in which callers give them."""

from collections.abc import Mapping, Set
from dataclasses import fields, is_dataclass
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, SkipValidation

from dagjudge.model.media import Media
from dagjudge.model.values import as_text, describe
from dagjudge.readers.names import fold

_CHUNK_KEYS = (
    *("pagecontent", "text", "content", "chunk", "chunktext", "passage", "context"),
    *("document", "node", "snippet", "body", "kwargs"),
)


def as_list(value: Any) -> list[Any] | None:
    """Several values as a list, and one value as a list of one. Blank text is absent."""
    if value is None or isinstance(value, list):
        return value
    if isinstance(value, str):
        return [value] if value.strip() else None
    if isinstance(value, Set):
        raise ValueError("a set has no order: give a list")
    if isinstance(value, Mapping | BaseModel | bytes) or not hasattr(value, "__iter__"):
        return [value]
    return list(value)


def as_data(value: Any) -> Any:
    """Another library's model or dataclass as a map. Any other value stays as it is."""
    if type(value) is dict or isinstance(value, Media):
        return value
    if isinstance(value, BaseModel):
        return value.model_dump(warnings=False)
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    return value


def chunk_text(chunk: Any) -> str | None:
    """The text of a retrieved document, or None if the value is no such document."""
    if isinstance(chunk, str):
        return chunk
    data = as_data(chunk)
    if not isinstance(data, Mapping):
        own = (getattr(chunk, name, None) for name in ("page_content", "text"))
        return next((text for text in own if isinstance(text, str)), None)
    held = {fold(str(key)): value for key, value in data.items()}
    texts = (chunk_text(held[key]) for key in _CHUNK_KEYS if key in held)
    return next((text for text in texts if text is not None), None)


def as_texts(value: Any) -> list[str] | None:
    items = as_list(value)
    if items is None:
        return None
    return [item if isinstance(item, str) else _item_text(item) for item in items]


def _item_text(item: Any) -> str:
    if item is None or isinstance(item, list | tuple | bytes):
        raise ValueError(f"each item must be text, but one is {describe(item)}")
    if (text := chunk_text(item)) is not None:
        return text
    return str(item) if isinstance(item, float) else as_text(item)


# Validation would turn a TextWithMedia into plain text.
Texts = Annotated[list[SkipValidation[str]] | None, BeforeValidator(as_texts)]
