"""For each built-in function that keeps places: from its arguments to its result's origin."""

from collections import defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from dagjudge.engine.origins import NOWHERE, Built, Joined, Origin, Within, parts_of
from dagjudge.functions import RANGES, conversations, patterns
from dagjudge.functions.data import as_map, read_as


@dataclass(frozen=True, slots=True)
class Called:
    """One call. `values` and `origins` are by parameter."""

    values: Mapping[str, Any]
    origins: Mapping[str, Origin]
    first: str
    """The function's first parameter."""
    result: Any

    @property
    def value(self) -> Any:
        return self.values[self.first]

    @property
    def origin(self) -> Origin:
        return self.origins[self.first]


Tracer = Callable[[Called], Origin]


def _stretches(ranges: Callable[..., Any], is_secret: bool, call: Called) -> Origin:
    found = ranges(**call.values) if isinstance(call.value, str) else ()
    return Built([call.origin.stretch(start, end, is_secret=is_secret) for start, end in found])


def _trimmed(call: Called) -> Origin:
    start = len(call.value) - len(call.value.lstrip())
    return call.origin.stretch(start, start + len(call.result))


def _same_length(call: Called) -> Origin:
    is_same = isinstance(call.value, str) and len(call.result) == len(call.value)
    return call.origin if is_same else Within(call.origin)


def _same_items(call: Called) -> Origin:
    """They are the very objects that went in, and equal ones keep their order."""
    positions: dict[int, deque[int]] = defaultdict(deque)
    for position, item in enumerate(call.value):
        positions[id(item)].append(position)
    return Built(parts_of(call.origin, (positions[id(item)].popleft() for item in call.result)))


def _flattened(call: Called) -> Origin:
    parts: list[Origin] = []
    for item, origin in zip(call.value, parts_of(call.origin, range(len(call.value))), strict=True):
        parts += parts_of(origin, range(len(item))) if isinstance(item, list | tuple) else [origin]
    return Built(parts)


def _enumerated(call: Called) -> Origin:
    return Built([Built([NOWHERE, item]) for item in parts_of(call.origin, range(len(call.value)))])


def _zipped(call: Called) -> Origin:
    lists = call.origins["first"], call.origins["second"]
    return Built([Built([each.part(n) for each in lists]) for n in range(len(call.result))])


def _joined(call: Called) -> Origin:
    if not all(isinstance(item, str) for item in call.value):
        return Within(call.origin)
    texts = zip(call.value, parts_of(call.origin, range(len(call.value))), strict=True)
    return Joined.of(texts, len(call.values.get("separator", "\n")))


def _got(call: Called) -> Origin:
    key, value = call.values["key"], call.value
    if isinstance(value, list | tuple):
        is_there = isinstance(key, int) and -len(value) <= key < len(value)
        return call.origin.part(key % len(value)) if is_there else NOWHERE
    return call.origin.part(key) if key in (as_map(value) or ()) else NOWHERE


def _of_turns(trace: Callable[[Sequence[Any], Called], list[Origin]], call: Called) -> Origin:
    turns = read_as("turns", call.value, "turns")
    # Messages of another format may have been joined into fewer turns.
    return Built(trace(turns, call)) if len(turns) == len(call.value) else Within(call.origin)


def _dialogue(turns: Sequence[Any], call: Called) -> list[Origin]:
    return parts_of(call.origin, conversations.spoken(turns))


def _calls(turns: Sequence[Any], call: Called) -> list[Origin]:
    return _gathered(turns, call.origin, range(len(turns)), "tools_called")


def _exchanges(turns: Sequence[Any], call: Called) -> list[Origin]:
    def said(group: Sequence[int], role: str) -> Origin:
        own = [n for n in group if turns[n].role == role and turns[n].content]
        texts = ((turns[n].content, call.origin.part(n).part("content")) for n in own)
        return Joined.of(texts, len(conversations.BETWEEN_MESSAGES))

    def exchange(group: Sequence[int]) -> Origin:
        parts = {"input": said(group, "user"), "output": said(group, "assistant")}
        for name in ("tools_called", "retrieval_context"):
            parts[name] = Built(_gathered(turns, call.origin, group, name))
        own = (n for n in group if turns[n].role in ("user", "assistant"))
        return Built(parts, whole=Built(parts_of(call.origin, own)))

    return [exchange(group) for group in conversations.grouped(turns)[1:]]


def _gathered(
    turns: Sequence[Any], origin: Origin, among: Sequence[int], name: str
) -> list[Origin]:
    lists = ((origin.part(n).part(name), getattr(turns[n], name) or ()) for n in among)
    return [part for each, items in lists for part in parts_of(each, range(len(items)))]


FINDERS: Mapping[str, Tracer] = {
    "matches": partial(_stretches, patterns.first_match, True),
    "find_all": partial(_stretches, patterns.all_matches, True),
    "contains": partial(_stretches, patterns.first_occurrence, True),
    "personal_data": partial(_stretches, RANGES["personal_data"], True),
}
"""Those that look for something. Where they find it is a place, whatever is made of the result."""

TRACERS: Mapping[str, Tracer] = {
    **{name: partial(_stretches, ranges, False) for name, ranges in RANGES.items()},
    **FINDERS,
    **dict.fromkeys(("lower", "upper", "text"), _same_length),
    **dict.fromkeys(("sorted", "unique"), _same_items),
    **dict.fromkeys(
        ("parse_json", "replace", "leaves", "number"), lambda call: Within(call.origin)
    ),
    "trim": _trimmed,
    "flatten": _flattened,
    "enumerate": _enumerated,
    "zip": _zipped,
    "join": _joined,
    "get": _got,
    "first": lambda call: call.origin.part(0) if call.value else NOWHERE,
    "last": lambda call: call.origin.part(len(call.value) - 1) if call.value else NOWHERE,
    "dialogue": partial(_of_turns, _dialogue),
    "calls": partial(_of_turns, _calls),
    "exchanges": partial(_of_turns, _exchanges),
}
