"""Expected calls as BFCL writes them: each argument has a list of the values that are right."""

from collections.abc import Mapping
from typing import Any

_LEFT_OUT = ""
"""Among an argument's values, it says that the argument is optional."""


def with_alternatives(call: Any) -> Any:
    """`{NAME: {ARGUMENT: [VALUE, …]}}` as a call with `alternatives`. Any other stays as it is."""
    if isinstance(call, Mapping) and len(call) == 1:
        [(name, options)] = call.items()
        if _are_options(options):
            return {"name": name, "arguments": _first_choice(options), "alternatives": options}
    return call


def _are_options(value: Any) -> bool:
    return isinstance(value, Mapping) and all(isinstance(v, list) for v in value.values())


def _first_choice(value: Any) -> Any:
    if isinstance(value, list):
        return [_first_choice(item) for item in value]
    if not _are_options(value):
        return value
    given = {key: [v for v in values if v != _LEFT_OUT] for key, values in value.items()}
    return {key: _first_choice(values[0]) for key, values in given.items() if values}


def fits(given: Any, wanted: Any, key: Any) -> bool:
    """Whether a value is right, given `alternatives` or one of their values.

    `key` turns a value into what equal values share.
    """
    if _are_options(wanted):
        return (
            isinstance(given, Mapping)
            and given.keys() <= wanted.keys()
            and all(
                any(fits(given[name], value, key) for value in values)
                if name in given
                else _LEFT_OUT in values or not values
                for name, values in wanted.items()
            )
        )
    if isinstance(wanted, list) and isinstance(given, list) and len(wanted) == len(given):
        return all(fits(item, value, key) for item, value in zip(given, wanted, strict=True))
    return bool(key(given) == key(wanted))
