"""Tells a case that was edited from one that an earlier release only read differently."""

from collections.abc import Mapping, Set
from typing import Any, Literal

_AS_TYPED = ("id", "input", "output", "expected_output")
_OF_A_TASK = ("output", "duration", "spans", "tools_called", "attributes", "usage")


def compare_readings(
    stored: Mapping[str, Any], now: Mapping[str, Any], read: Set[str], has_task: bool
) -> Literal["same", "misread", "edited"]:
    """Stored results stand if the reader only derives more, and the metrics `read` none of that."""
    names = {*stored, *now}.difference(_OF_A_TASK if has_task else ())
    differing = {name for name in names if stored.get(name) != now.get(name)}
    if any(isinstance(stored.get(name), str) for name in differing.intersection(_AS_TYPED)):
        return "edited"
    only_grew = all(_is_within(stored.get(name), now.get(name)) for name in differing)
    return "same" if only_grew and not differing & read else "misread"


def _is_within(part: Any, whole: Any) -> bool:
    if isinstance(part, dict) and isinstance(whole, dict):
        return all(_is_within(item, whole.get(key)) for key, item in part.items())
    if isinstance(part, list) and isinstance(whole, list):
        return len(part) == len(whole) and all(map(_is_within, part, whole))
    return part is None or bool(part == whole)
