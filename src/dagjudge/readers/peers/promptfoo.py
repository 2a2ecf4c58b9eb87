"""promptfoo's tests: in a configuration, as a list, or as a table with `__expected` columns."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from dagjudge.model.values import brief, describe
from dagjudge.readers.columns import FIELDS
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
    if any(map(_is_expected, columns)):
        return True
    return ("vars" in columns or "assert" in columns) and set(columns) <= _TEST_KEYS


def _is_expected(column: Any) -> bool:
    return str(column).strip().casefold().startswith("__expected")


def converted(
    row: Mapping[Any, Any], mapped: Collection[str], warn: Callable[[str], None]
) -> Mapping[Any, Any]:
    from dagjudge.readers.peers.promptfoo_assertions import metric_calls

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
    from dagjudge.readers.peers.promptfoo_assertions import from_text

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
