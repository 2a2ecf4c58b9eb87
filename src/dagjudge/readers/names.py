"""Column names and keys, compared as people vary them."""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

_SEPARATORS = re.compile(r"[\s_\-]+")
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
_BOOKKEEPING = {
    *("id", "ids", "uuid", "index", "order", "step", "turn", "type", "name", "label", "version"),
    *("time", "timestamp", "ts", "at", "date", "created", "duration", "latency", "ms", "seconds"),
    *("status", "state", "reason", "error", "success", "ok", "usage", "tokens", "cost", "score"),
    *("model", "provider", "agent", "author", "sender", "source", "channel", "lang", "language"),
    *("metadata", "meta", "tags", "note", "notes", "comment", "comments", "description"),
    *("reasoning", "thinking", "thought", "signature", "phase", "caller", "namespace", "server"),
    *("requestor", "control", "options", "weight", "required", "recorded"),
}


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """The name without letter case, spaces, hyphens and underscores."""
    return _SEPARATORS.sub("", name).casefold()


def spellings(aliases: Mapping[str, str]) -> dict[str, str]:
    """From each folded spelling to its field, given each field's other names, space-separated."""
    return {
        fold(name): field for field, others in aliases.items() for name in (field, *others.split())
    }


@lru_cache(maxsize=4096)
def misspells(name: str, known: tuple[str, ...]) -> str | None:
    """The known name that this one is a slip of. Stricter than a hint, since it refuses data."""
    matches = get_close_matches(name.casefold(), known, n=1, cutoff=0.82)
    return matches[0] if matches else None


def renamed(data: Mapping[Any, Any], fields: Mapping[str, str]) -> dict[str, Any]:
    """The map under its fields' own names, without its nulls. Other keys stay as they are."""
    result: dict[str, Any] = {}
    for key, value in data.items():
        if value is None:
            continue
        field = fields.get(fold(str(key)), str(key))
        if field in result:
            raise ValueError(f"`{field}` is given twice, the second time as `{key}`")
        result[field] = value
    return result


def refuse_slips(data: Mapping[str, Any], fields: tuple[str, ...]) -> None:
    """Unknown keys are kept, so a misspelt one would otherwise leave its field empty unnoticed."""
    for key in data:
        if key not in fields and (meant := misspells(key, fields)) and meant not in data:
            raise ValueError(f"`{key}` is not a known key. Did you mean `{meant}`?")


@lru_cache(maxsize=4096)
def is_bookkeeping(key: str) -> bool:
    """Whether a key of a message or call is about it, as `created_at` is, and holds none of it."""
    words = _WORDS.findall(key)
    return bool(words) and words[-1].casefold() in _BOOKKEEPING
