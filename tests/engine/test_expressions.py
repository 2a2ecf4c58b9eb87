import unicodedata
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import pytest
from support.rules import measure, metric

import dagjudge
from dagjudge.engine import types
from dagjudge.model.case import ToolCall, Turn
from dagjudge.model.spans import Span
from dagjudge.readers.case import Case

METADATA = {"order": {"id": 7, "note": None}, "_id": "x", "n": [1, 2, 3], "t": "10", "nan": np.nan}


def evaluated(expression, **fields):
    nodes = f"start s; report v\ncheck s: true\ncheck v: [{expression}]"
    return measure(nodes, metadata=METADATA, **fields).reported["v"]


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("1 + 2 * 3 - -4 / 2", 9),
        ("yes + yes + no", 2),
        ("0.1 + 0.2 == 0.3", True),
        ("0.7 * 0.75 + 0.3 * 0.25 >= 0.6", True),
        ("not 1 > 2 and 1 < 2 or false", True),
        ('"a" + "b"', "ab"),
        ("[1] + [2]", [1, 2]),
        ('"a" if 1 > 2 else "b" if true else "c"', "b"),
        ('metadata.order.id + metadata["order"]["id"]', 14),
        ('metadata["_id"]', "x"),
        ("metadata.n[-1]", 3),
        ("metadata.n[-2:]", [2, 3]),
        ("output[:3]", "One"),
        ('"order" in metadata and 2 in metadata.n and "Two" in output', True),
        ("4 not in metadata.n", True),
        ("metadata.t == metadata.n[0]", False),
        ("[a * b for a in [1, 2] for b in metadata.n if b > a]", [2, 3, 6]),
        ("[output for output in [1]]", [1]),
        ('{"a": [1, null]}', {"a": [1, None]}),
        ('"Order ${metadata.order.id}: ${metadata.n}"', "Order 7: [1, 2, 3]"),
        ("exists(metadata.order.id)", True),
        ("exists(metadata.order.note) or exists(metadata.a.b.c) or exists(input)", False),
        ("exists(metadata.n[3])", False),
        ('exists(input) and input == "a"', False),
        ('any(n == 1 or error("too far") for n in metadata.n)', True),
        ('all(n == 2 and error("too far") for n in metadata.n)', False),
        ("all([]) and not any([])", True),
        ("case.output", "One. Two."),
    ],
)
def test_values(expression, value):
    assert evaluated(expression).value == [value]


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("input", "The case has no `input`."),
        ("metadata.ordr", "Did you mean `order`?"),
        ("metadata.order.note", "is null"),
        ("metadata.n[3]", "has 3 items"),
        ("metadata.n[0.5]", "needs a whole number"),
        ("metadata.t < 9", 'must be a number, but is the text "10"'),
        ('parse_json("true") <= 5000', "must be a number, but is yes"),
        ('-1 < parse_json("false")', "must be a number, but is no"),
        ("metadata.t == 10", 'is the text "10", never the number 10. `number(…)`'),
        ("metadata.t not in [9, 10]", "never the number 9"),
        ('metadata.order.id != "7"', "never the number 7"),
        ('contains([{"name": "refund"}], "refund")', "holds maps, never text"),
        ("metadata.t * 2", "must be a number"),
        ("not metadata.n", "must be yes or no"),
        ("1 / (metadata.n[0] - 1)", "divides by zero"),
        ("1e300 * 1e300", "no finite number"),
        ("metadata.order.id in output", "must be text"),
        ("[c for c in output]", "must be a list"),
        ("exists(metadata.n[input])", "The case has no `input`."),
        ('error("On purpose.")', "On purpose."),
        ("sentences(metadata.n)", "must be text"),
    ],
)
def test_errors(expression, cause):
    result = evaluated(expression)
    assert (result.status, result.score, result.error.node) == ("error", None, "v")
    assert cause in result.error.cause


def test_work_is_bounded(monkeypatch):
    monkeypatch.setattr("dagjudge.engine.expressions.MAX_ITERATIONS", 100)
    result = evaluated("any(a < 0 for a in range(20) for b in range(20))")
    assert "takes more than 100 steps" in result.reason


def test_empty_text_is_a_value():
    assert evaluated("exists(output)", output="").value == [True]


@dataclass
class Order:
    total: int = 3
    _secret: int = 1

    def cancel(self):
        raise AssertionError


@pytest.mark.parametrize(
    ("path", "outcome"),
    [
        ("total", "is 3, not 4"),
        ("_secret", "private"),
        ("__class__", "private"),
        ("cancel", "a method"),
    ],
)
def test_a_path_reads_only_an_objects_public_data(path, outcome):
    assert outcome in measure(f"check c: output.{path} == 4", output=Order()).reason


async def halved(value):
    return dagjudge.Explained(value / 2, "Halved.")


def broken(case):
    raise KeyError(case.output)


def test_python_functions():
    own = {"halved": halved, "count": lambda value: 1, "broken": broken, "big": np.greater}
    result = metric("check c: halved(value = count(output))", functions=own).measure(output="a b")
    assert (result.score, result.reason) == (0.5, "Halved.")
    assert metric("check c: big(2, 1) and true", functions=own).measure().score == 1
    error = metric("check c: broken(case)", functions=own).measure(output="a").error
    assert error.cause == "`broken` raised KeyError: 'a'"
    assert "in broken" in error.detail


@pytest.mark.parametrize("value", [float("nan"), 85, -0.1, None, [1], "good"])
def test_what_a_function_returns_is_no_score_unless_it_is_one(value):
    result = metric("check c: f()", functions={"f": lambda: value}).measure()
    assert (result.status, result.score, result.passed) == ("error", None, None)


def test_the_standard_metrics_keep_the_built_in_functions():
    own = {"contains": lambda *_, **__: True}
    assert metric('use u: std.contains("x")', functions=own).measure(output="a").score == 0


def test_the_compilers_records_are_the_models_of_a_case():
    assert set(types.FIELDS) == set(Case.model_fields) - {"metrics"}
    for name, model in (("tool call", ToolCall), ("turn", Turn), ("span", Span)):
        assert set(types.RECORDS[name]) <= {*model.model_fields, *dir(model)}


def test_a_cell_that_spells_a_truth_is_not_unequal_to_it():
    result = measure("check c: metadata.blocked != true", metadata={"blocked": "TRUE"})
    assert "Compare it with text" in result.error.cause


@pytest.mark.parametrize(
    ("output", "test"),
    [(Decimal("1.5"), "== 1.5"), (Decimal("1.5"), "> 1"), (np.True_, "== true")],
)
def test_other_libraries_scalars_compare_by_value(output, test):
    assert measure(f"check c: output {test}", output=output).score == 1


def test_a_key_is_found_however_it_is_composed():
    metadata = {unicodedata.normalize("NFD", "금지"): True}
    assert measure("check c: exists(metadata.금지)", metadata=metadata).score == 1


def test_exists_does_not_deny_a_key_of_unparsed_json():
    result = measure("check c: not exists(output.error)", output='{"error": "boom"}')
    assert "parse_json" in result.error.cause
    assert measure("check c: not exists(output.error)", output="Fine.").score == 1


def test_a_function_cannot_change_what_others_read():
    def grows(items):
        items.append(0)
        return len(items) == 1

    rule = dagjudge.compile("metric m(seen = []) { check c: grows(seen) }", [grows])["m"]
    assert [rule.measure(output="a").score for _ in range(2)] == [1, 1]
