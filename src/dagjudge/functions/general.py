"""Functions of any value, of maps and of lists."""

import math
from collections.abc import Hashable, Mapping, Sequence, Set
from itertools import pairwise
from numbers import Real
from pathlib import Path
from typing import Any, NoReturn

from dagjudge.errors import suggest
from dagjudge.functions.data import as_map, difference, identity, require_map
from dagjudge.functions.interface import Explained
from dagjudge.functions.numbers import number
from dagjudge.functions.text import comparable
from dagjudge.model.media import MAX_IMAGE_BYTES, Media, media_in
from dagjudge.model.values import as_text, brief, counted, describe, scalar, strict_text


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
    return strict_text(value)


def keys(map: Mapping[Any, Any]) -> list[Any]:
    """The keys of a map, in order."""
    return list(map)


def first(values: Sequence[Any]) -> Any:
    """The first item of a list, or null if it is empty."""
    return values[0] if values else None


def last(values: Sequence[Any]) -> Any:
    """The last item of a list, or null if it is empty."""
    return values[-1] if values else None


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


def flatten(values: Sequence[Any]) -> list[Any]:
    """The list with each list in it replaced by its items, one level deep."""
    return [
        item for value in values for item in (value if isinstance(value, list | tuple) else [value])
    ]


def unique(values: Sequence[Any]) -> list[Any]:
    """The list without repeats, in the order of first appearance."""
    first: dict[Hashable, Any] = {}
    for value in values:
        first.setdefault(identity(value), value)
    return list(first.values())


def join(values: Sequence[Any], separator: str = "\n") -> str:
    """The items of a list as one text, by default one to a line."""
    for place, value in enumerate(values, 1):
        if value is None:
            raise ValueError(f"Item {place} is null. Leave it out with `if exists(…)`.")
    return separator.join(map(strict_text, values))


def enumerate_(values: Sequence[Any], start: int = 0) -> list[list[Any]]:
    """A pair `[index, item]` for each item of a list, counting from `start`."""
    return [[index, value] for index, value in enumerate(values, start)]


def zip_(first: Sequence[Any], second: Sequence[Any]) -> list[list[Any]]:
    """A pair for each position of two lists, which must be equally long."""
    if len(first) != len(second):
        raise ValueError(
            f"The first list has {counted(len(first), 'item')}, but the second has {len(second):,}."
        )
    return [list(pair) for pair in zip(first, second, strict=True)]


def sorted_(values: Sequence[Any], by: str | None = None, descending: bool = False) -> list[Any]:
    """A list of numbers, texts or lists in order; with `by`, maps in the order of that key."""
    keys = [_order(value if by is None else pick(value, [by])[by]) for value in values]
    try:
        order = sorted(range(len(keys)), key=keys.__getitem__, reverse=descending)
    except TypeError:
        raise ValueError("The list mixes numbers, texts or lists, so it has no order.") from None
    _refuse_misordered_digits(sorted(key for key in keys if isinstance(key, str)))
    return [values[index] for index in order]


def _order(value: Any) -> Any:
    match value := scalar(value):
        case str():
            return comparable(value)
        case list() | tuple():
            return tuple(map(_order, value))
        case Real() if not math.isnan(value):
            return value
    raise ValueError(f'There is no order for {describe(value)}. Sort maps with `by = "KEY"`.')


def _refuse_misordered_digits(texts: Sequence[str]) -> None:
    try:
        spelt = [(number(text), text) for text in texts]
    except ValueError:
        return
    for (low, first), (high, second) in pairwise(spelt):
        if low > high:
            raise ValueError(
                f"As text, {brief(first)} comes before {brief(second)}. "
                "Read the numbers with `number(…)` first."
            )


def read_image(source: Any, folder: Path | None) -> Media:
    """A case may come from anyone, so it can name no file outside its own `folder`."""
    if media := Media.recognise(source):
        return media
    if not isinstance(source, str | Path):
        raise ValueError(f"It needs a path, a URL or an image, not {describe(source)}.")
    name = str(source).strip()
    if name.lower().startswith(("http://", "https://")):
        return Media.of_url(name)
    if folder is None:
        raise ValueError(
            f"{brief(name)} would be read from the case file's folder, but this case came from "
            "no file. Give the image's bytes instead."
        )
    try:
        path = (folder / name.replace("\\", "/")).resolve()
        if not path.is_relative_to(folder.resolve()):
            raise ValueError(f"{brief(name)} is outside the case file's folder.")
        if not path.is_file():
            raise ValueError(f"There is no file {brief(name)} in the case file's folder.")
        if (size := path.stat().st_size) > MAX_IMAGE_BYTES:
            raise ValueError(f"{brief(name)} has {size:,} bytes; the most is {MAX_IMAGE_BYTES:,}.")
        media = Media.of_bytes(path.read_bytes())
    except OSError as error:
        raise ValueError(f"Cannot read {brief(name)}: {error.strerror}.") from None
    if media.kind != "image":
        raise ValueError(f"{brief(name)} is not a PNG, JPEG, GIF or WebP image.")
    return media
