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


def tools_match(
    calls: Sequence[Any],
    names: Sequence[Any],
    allow_extra: bool = False,
    include_failed: bool = False,
) -> Explained[bool]:
    """Whether just the named tools were called, in any order, each as often as it is named."""
    called = Counter(_names(_counting(calls, include_failed)))
    expected = Counter(_names(read_as("expected_tools", names, "names")))
    missing, extra = expected - called, Counter[str]() if allow_extra else called - expected
    if missing or extra:
        return Explained(False, _mismatch(missing, extra))
    return Explained(True, f"Called {_tally(called) or 'no tool'}.")


def tool_recall(
    calls: Sequence[Any],
    expected: Sequence[Any],
    ordered: bool = False,
    arguments: bool = False,
    include_failed: bool = False,
) -> Explained[float]:
    """The share of the expected calls that were made. Extra calls are free."""
    made, wanted = _counting(calls, include_failed), read_as("expected_tools", expected, "expected")
    if not wanted:
        raise ValueError("No call is expected, so there is no share. Check `count(…) > 0` first.")

    def keys(group: Sequence[Any]) -> list[Hashable]:
        return [identity([call.name, call.arguments if arguments else None]) for call in group]

    if arguments:
        names = set(_names(wanted))
        _require_arguments([*wanted, *(call for call in made if comparable(call.name) in names)])
    if arguments and any(hasattr(call, "alternatives") for call in wanted):
        places = _unmatched_by_choice(wanted, made, ordered)
    else:
        places = _unmatched(keys(wanted), keys(made), ordered)
    unmatched = [wanted[place] for place in places]
    matched = len(wanted) - len(unmatched)
    reason = f"Made {matched} of {counted(len(wanted), 'expected call')}."
    if unmatched:
        how = " with the expected arguments" * arguments + " in order" * ordered
        reason += f" Not called{how}: {_tally(Counter(_names(unmatched)))}."
    return Explained(matched / len(wanted), reason)


def trajectory_match(
    calls: Sequence[Any],
    names: Sequence[Any],
    order: Literal["in_order", "any_order", "exact"] = "in_order",
    include_failed: bool = False,
) -> Explained[float]:
    """How close the sequence of calls is to the named one: F1 from 0 to 1; 1 or 0 if "exact"."""
    called = _names(_counting(calls, include_failed))
    expected = _names(read_as("expected_tools", names, "names"))
    if called == expected:
        return Explained(1.0, f"Called {brief(called, 120)}, as expected.")
    reason = f"Called {brief(called, 120)}; expected {brief(expected, 120)}."
    if order == "exact":
        return Explained(0.0, reason)
    overlap = len(expected) - len(_unmatched(expected, called, ordered=order == "in_order"))
    return Explained(2 * overlap / (len(called) + len(expected)), reason)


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


def _unmatched(wanted: Sequence[Hashable], made: Sequence[Hashable], ordered: bool) -> list[int]:
    """The places in `wanted` that the best pairing with `made` leaves over."""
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


def _unmatched_by_choice(wanted: Sequence[Any], made: Sequence[Any], ordered: bool) -> list[int]:
    """As `_unmatched`, where an expected call has `alternatives`, so that no key stands for it."""
    import networkx as nx

    from dagjudge.readers.alternatives import fits

    def is_right(call: Any, expected: Any) -> bool:
        if comparable(call.name) != comparable(expected.name):
            return False
        if hasattr(expected, "alternatives"):
            return fits(call.arguments, expected.alternatives, identity)
        return identity(call.arguments) == identity(expected.arguments)

    right = [[at for at, call in enumerate(made) if is_right(call, each)] for each in wanted]
    if ordered:
        # For each length, the pairing in order that ends at the earliest call.
        best: list[tuple[int, tuple[int, ...]]] = [(-1, ())]
        for place, calls in enumerate(right):
            for at in reversed(calls):
                length = bisect_left(best, at, key=itemgetter(0))
                best[length : length + 1] = [(at, (*best[length - 1][1], place))]
        matched: Container[int] = best[-1][1]
    else:
        graph = nx.Graph((place, ~at) for place, calls in enumerate(right) for at in calls)
        matched = nx.bipartite.maximum_matching(graph, [node for node in graph if node >= 0])
    return [place for place in range(len(wanted)) if place not in matched]


def _mismatch(missing: Counter[str], extra: Counter[str]) -> str:
    parts = (("Missing", missing), ("Not expected", extra))
    return " ".join(f"{title}: {_tally(names)}." for title, names in parts if names)


def _tally(names: Counter[str]) -> str:
    shown = [f"`{name}`" + f" ({times} times)" * (times > 1) for name, times in names.items()]
    return ", ".join(shown[:8]) + f" and {len(shown) - 8} more" * (len(shown) > 8)
