"""promptfoo's tests, in a configuration, a list or a table, and its assertions as metrics."""

import csv
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any

from dagjudge.errors import listed
from dagjudge.model.case import MetricCall
from dagjudge.model.values import as_text, brief, describe
from dagjudge.readers.columns import FIELDS
from dagjudge.readers.lists import structure
from dagjudge.readers.names import fold

_TEST_KEYS = {
    *("description", "vars", "assert", "options", "metadata", "threshold"),
    *("provider", "providers", "prompts", "providerOutput", "assertScoringFunction"),
}
_OUR_NAMES = ("context", "retrieval_context", "expected_output")


def rows_in(document: Any) -> list[Any] | None:
    if not isinstance(document, Mapping) or not ({"tests", "scenarios"} & document.keys()):
        return None
    tests = document.get("tests") or []
    tests = tests if isinstance(tests, list) else [tests]
    has_tests = any(isinstance(test, Mapping) and has_columns(test) for test in tests)
    if not has_tests and not document.keys() & {"prompts", "providers", "defaultTest"}:
        return None
    if document.get("scenarios"):
        raise ValueError("promptfoo's `scenarios` are not read. List them as `tests`")
    default = document.get("defaultTest") or {}
    for each in (default, *tests):
        if not isinstance(each, Mapping) or "path" in each:
            raise ValueError(f"it takes tests from {brief(each)}. Give that file as the cases")
    return [_with_defaults(test, default) for test in tests]


def _with_defaults(test: Mapping[str, Any], default: Mapping[str, Any]) -> Any:
    merged = {"vars": {}, **default, **test}
    try:
        for key in ("vars", "options", "metadata"):
            merged[key] = {**(default.get(key) or {}), **(test.get(key) or {})}
        merged["assert"] = [*(default.get("assert") or ()), *(test.get("assert") or ())]
    except TypeError:
        return ValueError("`vars` and `options` must be maps, and `assert` a list")
    if merged["options"].get("disableDefaultAsserts"):
        merged["assert"] = test.get("assert")
    others = merged.keys() - _TEST_KEYS
    return ValueError(f"promptfoo's `{min(others)}` is not read") if others else merged


def has_columns(columns: Collection[Any]) -> bool:
    is_test = ("vars" in columns or "assert" in columns) and set(columns) <= _TEST_KEYS
    return is_test or any(map(_is_expected, columns))


def _is_expected(column: Any) -> bool:
    return str(column).strip().casefold().startswith("__expected")


def converted(
    row: Mapping[Any, Any], mapped: Collection[str], warn: Callable[[str], None]
) -> Mapping[Any, Any]:
    test = _from_table(row) if any(map(_is_expected, row)) else row
    variables = test.get("vars") or {}
    if not isinstance(variables, Mapping):
        raise ValueError(f"`vars` must be a map, not {describe(variables)}")
    _refuse_unmapped(test, variables)
    # A variable called `answer` is mostly the right answer, so it is not taken for the output.
    columns = {n: v for n, v in variables.items() if n in mapped or _keeps_its_meaning(str(n))}
    metadata = {**(test.get("metadata") or {}), **variables}
    if test.get("description"):
        metadata.setdefault("description", test["description"])
    if "vars" in mapped:
        columns["vars"] = variables
    if test.get("providerOutput") is not None:
        columns["output"] = test["providerOutput"]
    calls = metric_calls(test.get("assert") or [], variables)
    return {"input": _input(variables), **columns, "metrics": calls or None, "metadata": metadata}


def _keeps_its_meaning(name: str) -> bool:
    return fold(name) in ("id", "output", "actualoutput") or FIELDS.get(fold(name)) in _OUR_NAMES


def _input(variables: Mapping[Any, Any]) -> Any:
    """The variable that is named as an input is, or the only one, or else all of them."""
    given = {name: value for name, value in variables.items() if not _keeps_its_meaning(str(name))}
    named = [name for name in given if FIELDS.get(fold(str(name))) == "input"] or list(given)
    return given[named[0]] if len(named) == 1 else given or None


def _refuse_unmapped(test: Mapping[str, Any], variables: Mapping[Any, Any]) -> None:
    """What would change a score in promptfoo, and is not done here."""
    options = test.get("options") or {}
    settings = {**options, **test}
    for key in ("threshold", "assertScoringFunction", "transform", "postprocess", "transformVars"):
        if settings.get(key) is not None:
            raise ValueError(f"promptfoo's `{key}` has no counterpart. Remove it, or write a rule")
    for name, value in variables.items():
        if isinstance(value, str) and value.startswith("file://"):
            raise ValueError(f"the variable `{name}` is in another file. Put its value here")
        is_several = isinstance(value, list) and value and isinstance(value[0], str)
        if is_several and not options.get("disableVarExpansion"):
            raise ValueError(
                f"promptfoo makes a test of each item of `{name}`. Write one for each, or set "
                "`options.disableVarExpansion`"
            )


def _from_table(row: Mapping[Any, Any]) -> dict[str, Any]:
    test: dict[str, Any] = {"vars": {}, "metadata": {}, "assert": []}
    for column, cell in row.items():
        name = str(column).strip()
        if not name.startswith("__"):
            if cell is not None or not name.startswith("column "):  # From a trailing separator.
                test["vars"][name] = cell
        elif cell is None or not str(cell).strip():
            continue
        elif _is_expected(name):
            test["assert"].append(from_text(str(cell)) | {"metric": row.get("__metric")})
        elif name.startswith("__config"):
            raise ValueError(f"promptfoo's `{name}` has no counterpart")
        elif name in ("__description", "__threshold", "__providerOutput"):
            test[name[2:]] = cell
        else:
            test["metadata"][name.removeprefix("__metadata:")] = cell
    return test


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
        if assertion.get("transform"):
            unmapped.append(f"{kind} with transform")
        elif assertion.get("weight") == 0:
            unmapped.append(f"{kind} with weight 0")
        elif kind == "assert-set" and assertion.get("threshold") is None:
            calls += metric_calls(assertion.get("assert"), variables)
        elif mapped := _mapped(assertion, _filled(assertion.get("value"), variables)):
            name = assertion.get("metric") or None
            calls.append(MetricCall(metric=mapped[0], arguments=mapped[1], name=name))
        else:
            unmapped.append(kind + " with threshold" * (kind in ("llm-rubric", "assert-set")))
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


def _schema(value: Any) -> dict[str, Any]:
    """The argument for a JSON schema. The schema `false` is one that no value meets."""
    if isinstance(value, str):
        words = {"": None, "true": True, "false": False}
        value = words[value.strip()] if value.strip() in words else structure(value)
    if isinstance(value, bool):
        return {} if value else {"schema": {"not": {}}}
    return {} if value is None else {"schema": value}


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
            return "is_json", _schema(value) | negation
        case "llm-rubric", _ if not negation and threshold is None:
            return "llm_judge", {"rubric": as_text(value)}
        case "latency", _ if not negation and isinstance(threshold, int | float):
            return "max_duration", {"seconds": threshold / 1000}
    return None
