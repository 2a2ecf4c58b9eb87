"""Questions about an agent's steps. Span queries have the keys of Pydantic Evals' `SpanQuery`."""

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from dagjudge.errors import listed, suggest
from dagjudge.functions.data import identity, read_as
from dagjudge.functions.interface import Explained
from dagjudge.functions.json_text import parse_json
from dagjudge.functions.numbers import read_duration
from dagjudge.functions.patterns import compiled, timed
from dagjudge.functions.text import comparable
from dagjudge.model.values import DECIMALS, brief, describe

Test = Callable[[Any], bool]

_STATUSES = ("unset", "ok", "error")
_COUNTS = {"child_count": "children", "descendant_count": "descendants", "depth": "ancestors"}
_QUANTIFIERS: dict[str, Callable[[Iterator[bool]], bool]] = {
    "some_{one}_has": any,
    "all_{many}_have": all,
    "no_{one}_has": lambda answers: not any(answers),
}
_RELATIVES = {
    key.format(one=one, many=many): (quantifier, many)
    for one, many in zip(("child", "descendant", "ancestor"), _COUNTS.values(), strict=True)
    for key, quantifier in _QUANTIFIERS.items()
}
_KEYS = (
    *("name_equals", "name_contains", "name_matches_regex"),
    *("has_attributes", "has_attribute_keys", "has_status"),
    *("not_", "and_", "or_", "stop_recursing_when"),
    *(f"{end}_{measure}" for end in ("min", "max") for measure in ("duration", *_COUNTS)),
    *_RELATIVES,
)


def model_requests(spans: Sequence[Any]) -> list[Any]:
    """The spans that are requests to a model. An error if the trace cannot tell."""
    from dagjudge.readers.traces import steps

    return steps.model_requests(read_as("spans", spans, "spans"))


def span_matches(span: Any, query: Mapping[str, Any]) -> bool | Explained[bool]:
    """Whether a span, or any of a list of spans, meets every condition of a query."""
    test = compile_query(query)
    if not isinstance(span, list | tuple):
        return test(read_as("spans", [span], "span")[0])
    spans = read_as("spans", span, "span")
    for each in spans:
        if test(each):
            return Explained(True, f"The span {brief(each.name)} matches.")
    return Explained(False, f"No span of {len(spans):,} matches {brief(query, 120)}.")


def compile_query(query: Any) -> Test:
    """The query as a test of a span. All of it is checked, whichever parts a trace would reach."""
    if not isinstance(query, Mapping):
        raise ValueError(f"A span query is a map, not {describe(query)}.")
    for key in query:
        if key not in _KEYS:
            raise ValueError(f"A span query has no key `{key}`. {suggest(str(key), _KEYS)}".strip())
    conditions = dict(query)
    stop = None
    if "stop_recursing_when" in conditions:
        stop = compile_query(conditions.pop("stop_recursing_when"))
    # A span with no duration is an error only if the other conditions leave it in question.
    keys = sorted(conditions, key=lambda key: key.endswith("_duration"))
    tests = [_condition(key, conditions[key], stop) for key in keys]
    # Without this, each level of nesting would multiply the work by the size of the trace.
    known: dict[int, tuple[Any, bool]] = {}

    def test(span: Any) -> bool:
        if id(span) not in known:
            known[id(span)] = span, all(each(span) for each in tests)
        return known[id(span)][1]

    return test


def _condition(key: str, value: Any, stop: Test | None) -> Test:
    if key in _RELATIVES:
        (quantifier, relation), test = _RELATIVES[key], compile_query(value)
        return lambda span: quantifier(map(test, _relatives(span, relation, stop)))
    match key, value:
        case "name_equals", str():
            return lambda span: comparable(span.name) == comparable(value)
        case "name_contains", str():
            return lambda span: comparable(value) in comparable(span.name)
        case "name_matches_regex", str():
            expression = compiled(value)
            return lambda span: bool(timed(value, expression.match, span.name))
        case "has_attributes", Mapping():
            return lambda span: all(_same(span.attributes.get(k), v) for k, v in value.items())
        case "has_attribute_keys", [*names] if all(isinstance(name, str) for name in names):
            return lambda span: all(name in span.attributes for name in value)
        case "has_status", str() if value in _STATUSES:
            return lambda span: bool(span.status == value)
        case "not_", _:
            negated = compile_query(value)
            return lambda span: not negated(span)
        case "and_" | "or_", [_, *_]:
            tests, combine = [compile_query(each) for each in value], all if key == "and_" else any
            return lambda span: combine(each(span) for each in tests)
    end, _, measure = key.partition("_")
    within = operator.ge if end == "min" else operator.le
    if measure == "duration" and (seconds := read_duration(value)) is not None:
        return lambda span: within(_duration(span), seconds)
    if measure in _COUNTS and type(value) in (int, float) and value >= 0 and value % 1 == 0:
        return lambda span: within(len(getattr(span, _COUNTS[measure])), value)
    raise ValueError(f"`{key}` in a span query takes {_takes(key)}, not {describe(value)}.")


def _takes(key: str) -> str:
    if key.startswith("name_"):
        return "text"
    if key.endswith("_duration"):
        return 'seconds or an ISO 8601 duration such as "PT5S"'
    return {
        "has_attributes": "a map",
        "has_attribute_keys": "a list of texts",
        "has_status": listed(_STATUSES, "or"),
        "and_": "a list of one or more queries",
        "or_": "a list of one or more queries",
    }.get(key, "a whole number")


def _duration(span: Any) -> float:
    if span.duration is None:
        raise ValueError(f"The span {brief(span.name)} has no duration.")
    return round(float(span.duration), DECIMALS)


def _same(stored: Any, expected: Any) -> bool:
    if isinstance(stored, str) and isinstance(expected, Mapping | list | tuple):
        try:
            stored = parse_json(stored)  # attributes are flat, so structures travel as JSON text
        except ValueError:
            return False
    return identity(stored) == identity(expected)


def _relatives(span: Any, relation: str, stop: Test | None) -> Iterator[Any]:
    """The span's relatives, as far as and including those that meet `stop`."""
    if stop is None or relation == "children":
        yield from getattr(span, relation)
    elif relation == "ancestors":
        for ancestor in span.ancestors:
            yield ancestor
            if stop(ancestor):
                return
    else:
        waiting = list(span.children)
        while waiting:
            yield (descendant := waiting.pop())
            if not stop(descendant):
                waiting.extend(descendant.children)
