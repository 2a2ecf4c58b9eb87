"""promptfoo's assertions as calls of standard metrics."""

import csv
import re
from collections.abc import Mapping
from typing import Any

from dagjudge.errors import listed
from dagjudge.model.values import as_text, describe
from dagjudge.readers.case import MetricCall
from dagjudge.readers.cells import structure

_SEARCHES = {
    f"{i}contains{how}": ("contains_any" if how == "-any" else "contains_all", not i)
    for i in ("", "i")
    for how in ("", "-any", "-all")
}
_TYPES = {
    *_SEARCHES,
    *("equals", "regex", "starts-with", "is-json", "llm-rubric", "latency", "g-eval", "similar"),
    *("javascript", "python", "ruby", "webhook", "cost", "levenshtein", "bleu", "gleu", "meteor"),
    *("factuality", "classifier", "moderation", "perplexity", "perplexity-score", "rouge-n"),
    *("answer-relevance", "select-best", "max-score", "guardrails", "pi", "finish-reason"),
    *("word-count", "tool-call-f1", "search-rubric", "conversation-relevance", "skill-used"),
}
"""The types that a cell may start with. Any other cell is the text that the output must equal."""
_FAMILIES = re.compile(
    r"(is|contains)-(json|xml|sql|html|refusal)|is-valid-[a-z-]+|context-(faithfulness|recall|"
    r"relevance)|model-graded-[a-z]+|trace-[a-z-]+|trajectory"
)
_OLD_NAMES = {"grade": "llm-rubric", "fn": "javascript", "eval": "javascript", "file": "file://"}
_CELL = re.compile(r"(not-)?([a-z0-9-]+)(?:\((\d+(?:\.\d+)?)\))?(?::(.*))?", re.DOTALL)
_VARIABLE = re.compile(r"{{\s*(\w+)\s*}}")


def from_text(cell: str) -> dict[str, Any]:
    """The assertion in a cell of an `__expected` column, such as `icontains: rome`."""
    if found := _CELL.fullmatch(cell.strip()):
        negation, kind, threshold, value = found.groups()
        kind = _OLD_NAMES.get(kind, kind) if value else kind
        if kind in _TYPES or kind == "file://" or _FAMILIES.fullmatch(kind):
            return {
                "type": (negation or "") + kind,
                "value": value and value.strip(),
                "threshold": threshold and float(threshold),
            }
    return {"type": "equals", "value": cell.strip()}


def metric_calls(assertions: Any, variables: Mapping[Any, Any]) -> list[MetricCall]:
    """Raises a ValueError that names every assertion that cannot be mapped."""
    if not isinstance(assertions, list):
        raise ValueError(f"`assert` must be a list, not {describe(assertions)}")
    calls, unmapped = [], []
    for assertion in assertions:
        if not isinstance(assertion, Mapping) or not isinstance(assertion.get("type"), str):
            raise ValueError(f"an assertion must be a map with a `type`, not {describe(assertion)}")
        kind = assertion["type"]
        if assertion.get("transform") or assertion.get("weight") == 0:
            unmapped.append(
                f"{kind} with {'transform' if 'transform' in assertion else 'weight 0'}"
            )
        elif kind == "assert-set" and assertion.get("threshold") is None:
            calls += metric_calls(assertion.get("assert"), variables)
        elif mapped := _mapped(assertion, _filled(assertion.get("value"), variables)):
            name = assertion.get("metric") or None
            calls.append(MetricCall(metric=mapped[0], arguments=mapped[1], name=name))
        else:
            unmapped.append(
                f"{kind} with threshold" if kind in ("llm-rubric", "assert-set") else kind
            )
    if unmapped:
        raise ValueError(
            f"no standard metric does what promptfoo's {listed(unmapped)} does. "
            "Remove it, and run a rule of your own with `-m`"
        )
    return calls


def _filled(value: Any, variables: Mapping[Any, Any]) -> Any:
    """The value with `{{NAME}}` filled in."""
    if isinstance(value, list):
        return [_filled(item, variables) for item in value]
    if not isinstance(value, str):
        return value
    if value.startswith(("file://", "package:")):
        raise ValueError(f"the value of an assertion is in `{value}`. Put it here")
    if re.search("{{|{%", _VARIABLE.sub("", value)):
        raise ValueError(f"of a template, only `{{{{NAME}}}}` is read, not {describe(value)}")
    for name in _VARIABLE.findall(value):
        if variables.get(name) is None:
            raise ValueError(f"an assertion uses the variable `{name}`, which has no value")
    return _VARIABLE.sub(lambda found: as_text(variables[found[1]]), value)


def _mapped(assertion: Mapping[str, Any], value: Any) -> tuple[str, dict[str, Any]] | None:
    kind, threshold = assertion["type"].removeprefix("not-"), assertion.get("threshold")
    negation = {"negate": True} if kind != assertion["type"] else {}
    if value in (None, "", []) and kind in (*_SEARCHES, "regex", "starts-with", "llm-rubric"):
        raise ValueError(f"the assertion `{kind}` has no value")
    if kind in _SEARCHES:
        metric, case_sensitive = _SEARCHES[kind]
        if isinstance(value, str) and "-" in kind:
            value = [item.strip() for item in next(csv.reader([value], skipinitialspace=True))]
        values = list(map(as_text, value if isinstance(value, list) else [value]))
        return metric, {"values": values, "case_sensitive": case_sensitive} | negation
    match kind, value:
        case "equals", dict() | list() if not negation:
            return "is_json", {"schema": {"const": value}}
        case "equals", str() | int() | float():
            if not negation:
                return "equals", {"value": as_text(value)}
            return "matches_regex", {"pattern": rf"\A{re.escape(as_text(value))}\Z"} | negation
        case "regex", _:
            return "matches_regex", {"pattern": as_text(value)} | negation
        case "starts-with", _:
            return "matches_regex", {"pattern": rf"\A{re.escape(as_text(value))}"} | negation
        case "is-json", _:
            schema = structure(value) if value and isinstance(value, str) else value
            return "is_json", ({"schema": schema} if schema else {}) | negation
        case "llm-rubric", _ if not negation and threshold is None:
            return "llm_judge", {"rubric": as_text(value)}
        case "latency", _ if not negation and isinstance(threshold, int | float):
            return "max_duration", {"seconds": threshold / 1000}
    return None
