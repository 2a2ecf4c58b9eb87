"""The tools that an agent called, against those expected of it."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Container, Hashable, Mapping, Sequence
from operator import itemgetter
from typing import Any, Literal

from dagjudge.errors import listed
from dagjudge.functions.data import difference, identity, read_as
from dagjudge.functions.interface import Explained
from dagjudge.functions.text import comparable
from dagjudge.model.values import brief, counted

_MOST_NAMED = 8


def tools_match(
    calls: Sequence[Any],
    names: Sequence[Any],
    allow_extra: bool = False,
    include_failed: bool = False,
) -> Explained[bool]:
    """Whether just the named tools were called, in any order, each as often as it is named."""
    made, wanted = _counting(calls, include_failed), read_as("expected_tools", names, "names")
    called, unmatched = Counter(_names(made)), _unmatched(wanted, made)
    missing = Counter(_names(unmatched))
    extra = Counter[str]() if allow_extra else called - Counter(_names(wanted))
    if not (missing or extra):
        return Explained(True, f"Called {_tally(called) or 'no tool'}.")
    parts = (("Missing", missing), ("Not expected", extra))
    reason = " ".join(f"{title}: {_tally(names)}." for title, names in parts if names)
    return Explained(False, reason + _wrong_arguments(unmatched, made))


def tool_recall(
    calls: Sequence[Any],
    expected: Sequence[Any],
    ordered: bool = False,
    arguments: bool | None = None,
    include_failed: bool = False,
) -> Explained[float]:
    """The share of the expected calls that were made. Extra calls are free."""
    made, wanted = _counting(calls, include_failed), read_as("expected_tools", expected, "expected")
    if not wanted:
        raise ValueError("No call is expected, so there is no share. Check `count(…) > 0` first.")
    unmatched = _unmatched(wanted, made, ordered, arguments)
    matched = len(wanted) - len(unmatched)
    reason = f"Made {matched} of {counted(len(wanted), 'expected call')}."
    if unmatched:
        compared = any(_compares_arguments(call, arguments) for call in unmatched)
        how = " with the expected arguments" * compared + " in order" * ordered
        reason += f" Not called{how}: {_tally(Counter(_names(unmatched)))}."
        reason += _wrong_arguments(unmatched, made, arguments)
    return Explained(matched / len(wanted), reason)


def trajectory_match(
    calls: Sequence[Any],
    names: Sequence[Any],
    order: Literal["in_order", "any_order", "exact"] = "in_order",
    include_failed: bool = False,
) -> Explained[float]:
    """How close the sequence of calls is to the named one: F1 from 0 to 1; 1 or 0 if "exact"."""
    made, wanted = _counting(calls, include_failed), read_as("expected_tools", names, "names")
    called, expected = _names(made), _names(wanted)
    unmatched = _unmatched(wanted, made, ordered=order != "any_order")
    if called == expected and not unmatched:
        return Explained(1.0, f"Called {brief(called, 120)}, as expected.")
    reason = f"Called {brief(called, 120)}; expected {brief(expected, 120)}."
    overlap = 0 if order == "exact" else len(wanted) - len(unmatched)
    score = 2 * overlap / (len(made) + len(wanted))
    return Explained(score, reason + _wrong_arguments(unmatched, made))


def arguments_match(
    calls: Sequence[Any],
    name: str,
    expected: Mapping[str, Any],
    mode: Literal["subset", "exact"] = "subset",
    occurrence: Literal["first", "last", "any"] | int = "first",
    include_failed: bool = False,
) -> Explained[bool]:
    """Whether a call of the named tool had the expected arguments."""
    if isinstance(occurrence, int) and occurrence < 0:
        raise ValueError(f'`occurrence` counts from 0, so it cannot be {occurrence}. Use "last".')
    made = _counting(calls, include_failed)
    chosen = [call for call in made if comparable(call.name) == comparable(name)]
    if not chosen:
        return Explained(
            False, f"There is no {'' if include_failed else 'successful '}`{name}` call."
        )
    if isinstance(occurrence, int):
        if occurrence >= len(chosen):
            times = counted(len(chosen), "time")
            return Explained(False, f"`{name}` was called {times}: none has index {occurrence}.")
        chosen = [chosen[occurrence]]
    elif occurrence != "any":
        chosen = [chosen[0 if occurrence == "first" else -1]]
    faults = [_fault(call.arguments, expected, exact=mode == "exact") for call in chosen]
    if None in faults:
        return Explained(True, f"`{name}` was called with {brief(expected, 120)}.")
    _require_arguments(chosen)
    which = "the call" if len(chosen) == 1 else f"the last of {len(chosen)} wrong calls"
    return Explained(False, f"In {which} of `{name}`, {faults[-1]}.")


def times_made(calls: Sequence[Any]) -> list[int]:
    """For each call, how often it has been made so far with equal arguments and result."""
    made = read_as("tools_called", calls, "calls")
    names = Counter(call.name for call in made)
    seen: Counter[Hashable] = Counter()
    counts = []
    for call in made:
        if call.arguments is None and names[call.name] > 1:
            raise ValueError(f"The arguments of `{call.name}` were not recorded.")
        seen[key := identity([call.name, call.arguments, call.output])] += 1
        counts.append(seen[key])
    return counts


def _fault(given: Any, expected: Mapping[str, Any], exact: bool) -> str | None:
    if not isinstance(given, Mapping):
        return f"the arguments are not a JSON object: {brief(given)}"
    if (fault := difference(given, expected)) or not exact:
        return fault
    known = set(map(identity, expected))
    extra = [key for key in given if identity(key) not in known]
    return f"{listed(extra[:5])} should not be there" if extra else None


def _require_arguments(calls: Sequence[Any]) -> None:
    for call in calls:
        if call.arguments is None:
            raise ValueError(f"The arguments of a `{call.name}` call were not recorded.")


def _counting(calls: Sequence[Any], include_failed: bool) -> list[Any]:
    made = read_as("tools_called", calls, "calls")
    return [call for call in made if include_failed or not call.failed]


def _names(calls: Sequence[Any]) -> list[str]:
    return [comparable(call.name) for call in calls]


def _compares_arguments(expected: Any, arguments: bool | None) -> bool:
    """By default they are compared where the expected call states any."""
    if arguments is None:
        return expected.arguments != {} or hasattr(expected, "alternatives")
    return arguments


def _is_right(call: Any, expected: Any, arguments: bool | None) -> bool:
    if comparable(call.name) != comparable(expected.name):
        return False
    if not _compares_arguments(expected, arguments):
        return True
    if hasattr(expected, "alternatives"):
        return _fits(call.arguments, expected.alternatives)
    return identity(call.arguments) == identity(expected.arguments)


def _fits(given: Any, wanted: Any) -> bool:
    """Whether a value is right. In BFCL a key lists its right values, and "" makes it optional."""
    if isinstance(wanted, Mapping) and all(isinstance(v, list) for v in wanted.values()):
        if not isinstance(given, Mapping) or given.keys() - wanted.keys():
            return False
        lacks = any(values and "" not in values for k, values in wanted.items() if k not in given)
        return not lacks and all(any(_fits(given[k], v) for v in wanted[k]) for k in given)
    if isinstance(wanted, list) and isinstance(given, list) and len(wanted) == len(given):
        return all(map(_fits, given, wanted))
    return identity(given) == identity(wanted)


def _wrong_arguments(
    unmatched: Sequence[Any], made: Sequence[Any], arguments: bool | None = None
) -> str:
    """A sentence on the first expected call whose tool was called only with other arguments."""
    for expected in unmatched[:_MOST_NAMED]:
        same = [call for call in made if _is_right(call, expected, arguments=False)]
        is_plain = isinstance(expected.arguments, Mapping) and not hasattr(expected, "alternatives")
        if same and is_plain and not any(_is_right(call, expected, arguments) for call in same):
            fault = _fault(same[-1].arguments, expected.arguments, exact=True)
            return f" In the last call of `{expected.name}`, {fault}."
    return ""


def _unmatched(
    wanted: Sequence[Any], made: Sequence[Any], ordered: bool = False, arguments: bool | None = None
) -> list[Any]:
    """The expected calls that the best pairing with those made leaves over."""
    compared = [call for call in wanted if _compares_arguments(call, arguments)]
    names = set(_names(compared))
    _require_arguments([*compared, *(call for call in made if comparable(call.name) in names)])

    def key(call: Any) -> Hashable:
        return identity([call.name, call.arguments if comparable(call.name) in names else None])

    # No key stands for a call that has alternatives, or whose tool is also expected by name alone.
    is_mixed = sum(name in names for name in _names(wanted)) > len(compared)
    if is_mixed or any(hasattr(call, "alternatives") for call in compared):
        right = [[at for at, c in enumerate(made) if _is_right(c, w, arguments)] for w in wanted]
        places = _left_by_choice(right, ordered)
    else:
        places = _left_by_key([*map(key, wanted)], [*map(key, made)], ordered)
    return [wanted[place] for place in places]


def _left_by_key(wanted: Sequence[Hashable], made: Sequence[Hashable], ordered: bool) -> list[int]:
    """The places in `wanted` that stay without a partner, where partners have equal keys."""
    if ordered:
        from rapidfuzz.distance import LCSseq

        # RapidFuzz compares hashes, and unequal values can share one.
        codes = {key: code for code, key in enumerate([*wanted, *made])}
        edits = LCSseq.editops([codes[key] for key in wanted], [codes[key] for key in made])
        return [edit.src_pos for edit in edits if edit.tag == "delete"]
    available = Counter(made)
    places = []
    for place, key in enumerate(wanted):
        available[key] -= 1
        if available[key] < 0:
            places.append(place)
    return places


def _left_by_choice(right: Sequence[Sequence[int]], ordered: bool) -> list[int]:
    """The places that stay without a partner, where `right` lists the partners that each allows."""
    if ordered:
        # For each length, the pairing in order that ends at the earliest call.
        best: list[tuple[int, tuple[int, ...]]] = [(-1, ())]
        for place, calls in enumerate(right):
            for at in reversed(calls):
                length = bisect_left(best, at, key=itemgetter(0))
                best[length : length + 1] = [(at, (*best[length - 1][1], place))]
        matched: Container[int] = best[-1][1]
    else:
        import networkx as nx

        graph = nx.Graph((place, ~at) for place, calls in enumerate(right) for at in calls)
        matched = nx.bipartite.maximum_matching(graph, [node for node in graph if node >= 0])
    return [place for place in range(len(right)) if place not in matched]


def _tally(names: Counter[str]) -> str:
    shown = [f"`{name}`" + f" ({times} times)" * (times > 1) for name, times in names.items()]
    more = len(shown) - _MOST_NAMED
    return ", ".join(shown[:_MOST_NAMED]) + f" and {more} more" * (more > 0)
