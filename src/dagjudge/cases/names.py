"""Column names and keys, compared as people vary them."""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

_SEPARATORS = re.compile(r"[\s_\-]+")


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
