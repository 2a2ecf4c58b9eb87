"""Values of a case and values written in a rule, read and compared in one way."""

import dataclasses
from collections.abc import Hashable, Mapping, Sequence, Set
from typing import Any

from dagjudge.functions.text import comparable
from dagjudge.model.values import brief, describe, rounded, scalar


def as_map(value: Any) -> Mapping[Any, Any] | None:
    """A map as it is, the public fields of a model or dataclass, or None for anything else."""
    if isinstance(value, Mapping):
        return value
    if dataclasses.is_dataclass(type(value)):
        pairs = [(field.name, getattr(value, field.name)) for field in dataclasses.fields(value)]
    elif hasattr(type(value), "model_fields"):
        pairs = list(value)
    else:
        return None
    return {name: item for name, item in pairs if not name.startswith("_")}


def require_map(value: Any, expected: str) -> Mapping[Any, Any]:
    """The value as a map, or an error that says what was `expected`."""
    if (fields := as_map(value)) is None:
        raise ValueError(f"Expected {expected}, not {describe(value)}.")
    return fields


def read_as(field: str, items: Sequence[Any], parameter: str) -> list[Any]:
    """The items as the models that this field of a case holds, given as those or as maps."""
    from dagjudge.model.case import CaseError, ToolCall, Turn
    from dagjudge.model.spans import Span
    from dagjudge.readers.case import make_case

    model = {"turns": Turn, "spans": Span}.get(field, ToolCall)
    if all(type(item) is model for item in items):
        return list(items)
    try:
        return list(getattr(make_case({field: items}), field))
    except CaseError as problem:
        raise ValueError(str(problem).replace(f"field `{field}", f"`{parameter}", 1)) from None


def identity(value: Any, case_sensitive: bool = True) -> Hashable:
    """A key that equal values share: 1 and 1.0, NFC and NFD, a model and its map; not 1 and yes."""
    try:
        return _identity(value, case_sensitive)
    except RecursionError:
        raise ValueError("The value is nested too deeply to compare.") from None


def difference(
    actual: Mapping[Any, Any], expected: Mapping[Any, Any], case_sensitive: bool = True
) -> str | None:
    """The first entry of `expected` that `actual` lacks, in words, or None if it has them all."""
    for key, wanted in expected.items():
        name = identity(key, case_sensitive)
        found = [item for k, item in actual.items() if identity(k, case_sensitive) == name]
        if not found:
            return f"`{key}` is missing"
        if identity(wanted, case_sensitive) not in [identity(f, case_sensitive) for f in found]:
            return f"`{key}` is {brief(found[0])}, not {brief(wanted)}"
    return None


def _identity(value: Any, case_sensitive: bool) -> Hashable:
    match value := scalar(value):
        case bool():
            return "bool", value
        case None | int():
            return value
        case float():
            return rounded(value)
        case str():
            return comparable(value, case_sensitive)
        case list() | tuple():
            return "list", tuple([_identity(item, case_sensitive) for item in value])
        case Set():
            return "set", frozenset([_identity(item, case_sensitive) for item in value])
    if hasattr(value, "tolist"):  # NumPy's and pandas' arrays.
        return _identity(value.tolist(), case_sensitive)
    if (fields := as_map(value)) is not None:
        return "map", frozenset([_identity(entry, case_sensitive) for entry in fields.items()])
    from pydantic_core import to_jsonable_python

    try:
        # A rule can spell a date or an enum only as the text that JSON has for it.
        return _identity(to_jsonable_python(value), case_sensitive)
    except ValueError:
        return _Opaque(value)


@dataclasses.dataclass(frozen=True, slots=True)
class _Opaque:
    """An object that only its own `==` can compare."""

    value: Any = dataclasses.field(hash=False)
