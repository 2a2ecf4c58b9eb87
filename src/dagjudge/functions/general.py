"""Functions of any value, and of maps."""

from collections.abc import Mapping, Sequence, Set
from typing import Any, NoReturn

from dagjudge.errors import suggest
from dagjudge.functions.data import as_map, difference, identity, require_map
from dagjudge.functions.explained import Explained
from dagjudge.functions.text import comparable
from dagjudge.model.media import media_in
from dagjudge.model.values import as_text, brief, describe


def count(value: str | Sequence[Any] | Mapping[Any, Any]) -> int:
    """How many characters a text has, items a list or keys a map."""
    return len(comparable(value) if isinstance(value, str) else value)


def is_empty(value: Any) -> bool:
    """Whether the value is null, blank text, or a list or map with nothing in it."""
    if isinstance(value, str):
        return not value.strip()
    return value is None or (isinstance(value, list | tuple | Set | Mapping) and not value)


def error(message: str) -> NoReturn:
    """End the metric in an error with this message."""
    raise ValueError(message)


def contains(whole: Any, part: Any, case_sensitive: bool = True) -> Explained[bool]:
    """Whether a text holds a text, a list an item, or a map a key or all entries of a map."""
    if isinstance(whole, str):
        if not isinstance(part, str):
            raise ValueError(
                f"Text can contain only text, not {describe(part)}. Convert it with `text(…)`."
            )
        found = comparable(part, case_sensitive) in comparable(whole, case_sensitive)
        verb = "contains" if found else "does not contain"
        return Explained(found, f"The text {verb} {brief(part)}.")
    if isinstance(whole, list | tuple | Set):
        members, owner, noun = list(whole), "list", "item"
        if isinstance(part, str) and members and all(as_map(m) is not None for m in members):
            raise ValueError(
                "The list holds maps, never text. Look at one field: `[item.name for item in …]`."
            )
    else:
        fields = require_map(whole, "text, a list or a map to look in")
        if (entries := as_map(part)) is not None:
            differs = difference(fields, entries, case_sensitive)
            return Explained(not differs, f"{differs or 'The map has ' + brief(entries)}.")
        members, owner, noun = list(fields), "map", "key"
    wanted = identity(part, case_sensitive)
    found = any(identity(member, case_sensitive) == wanted for member in members)
    if not found:
        for member in members:
            if _spells(member, part) or _spells(part, member):
                raise ValueError(
                    f"The {owner} has {describe(member)}, which is never {describe(part)}. "
                    "Convert one with `number(…)` or `text(…)`."
                )
    return Explained(found, f"The {owner} has {'the' if found else 'no'} {noun} {brief(part)}.")


def _spells(text: Any, value: Any) -> bool:
    """Whether the one is a table's cell, such as `4` or `TRUE`, for the other."""
    is_pair = isinstance(text, str) and isinstance(value, int | float)
    return is_pair and text.strip().lower().removesuffix(".0") == as_text(value)


def is_instance(value: Any, type_name: str) -> Explained[bool]:
    """Whether the value's Python class, or one that it inherits from, has this name."""
    kind = type(value)
    found = any(type_name in (cls.__name__, cls.__qualname__) for cls in kind.__mro__)
    contrast = "" if found else f", not `{type_name}`"
    return Explained(found, f"The type is `{kind.__name__}`{contrast}.")


def has_image(value: Any) -> bool:
    """Whether the value is an image, or holds one at any depth."""
    return any(media.kind == "image" for media in media_in(value))


def text(value: Any) -> str:
    """The value as text: a number in digits, a list or map as JSON."""
    return as_text(value)


def keys(map: Mapping[Any, Any]) -> list[Any]:
    """The keys of a map, in order."""
    return list(map)


def get(value: Any, key: str | int, default: Any = None) -> Any:
    """A map's entry or a list's item, even if it is null; `default` if there is none."""
    if value is None:
        return default
    if isinstance(value, list | tuple):
        if isinstance(key, str):
            raise ValueError(f"A list's index must be a number, not {describe(key)}.")
        return value[key] if -len(value) <= key < len(value) else default
    fields = require_map(value, "a map or a list")
    if key in fields:
        return fields[key]
    name = identity(key)
    return next((item for other, item in fields.items() if identity(other) == name), default)


def pick(value: Any, names: Sequence[str]) -> dict[str, Any]:
    """A map of just these fields of a case, or keys of a map; each must be there."""
    fields = require_map(value, "a case or a map")
    for name in names:
        if not isinstance(name, str):
            raise ValueError(f"A name must be text, not {describe(name)}.")
        if name not in fields:
            raise ValueError(f"There is no `{name}`. {_hint(name, fields)}".strip())
        if fields[name] is None:
            raise ValueError(f"`{name}` is missing.")
    return {name: fields[name] for name in names}


def _hint(name: str, fields: Mapping[Any, Any]) -> str:
    """`actual_output` means `output`, though it is spelt more like `expected_output`."""
    from dagjudge.readers.columns import FIELDS
    from dagjudge.readers.names import fold

    meant = FIELDS.get(fold(name))
    return suggest(meant if meant and meant in fields else name, map(str, fields))
