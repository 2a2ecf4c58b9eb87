import math
from datetime import date, datetime

import pytest

import dagjudge
from dagjudge.functions import BUILTINS
from dagjudge.functions.numbers import days, hours, time


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("mean", [[True, False, 0.5]], 0.5),
        ("min", [[0.5, False]], 0),
        ("max", [[0.5, True]], 1),
        ("sum", [[True, True, 3]], 5),
        ("sum", [[0.1] * 10], 1.0),
        ("sum", [[]], 0),
        ("abs", [-2.5], 2.5),
        ("round", [2.5], 3),
        ("round", [-2.5], -3),
        ("round", [1.15 * 10], 12),
        ("round", [2.675, 2], 2.68),
        ("round", [1250, -2], 1300),
        ("round", [1e30], 10**30),
        ("any", [[0, 1.0]], True),
        ("any", [[]], False),
        ("all", [[True, 0]], False),
        ("all", [[]], True),
        ("average_precision", [[False, True, True]], (1 / 2 + 2 / 3) / 2),
        ("average_precision", [[0, 0]], 0.0),
        ("average_precision", [[]], 0.0),
        ("range", [3], [0, 1, 2]),
        ("range", [2, 4], [2, 3]),
        ("range", [-1], []),
        ("number", [" 007 "], 7),
        ("number", ["−1,250.50"], -1250.5),
        ("number", ["1e3"], 1000.0),
        ("number", [2.5], 2.5),
    ],
)
def test_worked_values(name, arguments, expected):
    value = BUILTINS[name](*arguments)
    assert (value, type(value)) == (expected, type(expected))


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        *((name, [[]], "empty") for name in ("mean", "min", "max")),
        *((name, [[1, "2"]], 'Item 2 is the text "2"') for name in ("mean", "sum", "any", "all")),
        *((name, [[1, math.nan]], "Item 2") for name in ("mean", "min", "max", "sum", "any")),
        ("all", [[False, 0.5]], "not yes, no, 1 or 0"),
        ("average_precision", [[None]], "Item 1 is null"),
        ("sum", [[1e308, 1e308]], "too large"),
        ("abs", [math.inf], "not a finite number"),
        ("round", [1, 99], "`digits`"),
        ("range", [1_000_001], "at most 1,000,000"),
        *(("number", [text], "not a number") for text in ("", "nan", "1,5", "0,125", "1_0", "$3")),
        ("number", ["1e999"], "too large"),
    ],
)
def test_errors(name, arguments, message):
    with pytest.raises(ValueError, match=message):
        BUILTINS[name](*arguments)


def test_log2():
    assert BUILTINS["log2"](8) == 3
    with pytest.raises(ValueError, match="above 0"):
        BUILTINS["log2"](0)


def test_a_tiny_number_is_never_read_as_0():
    assert BUILTINS["number"]("1e-10") == 1e-10
    assert BUILTINS["number"]("-0.0e5") == 0
    with pytest.raises(ValueError, match="too close to 0"):
        BUILTINS["number"]("1e-400")


def test_terms_that_cancel_give_0_and_small_ones_do_not():
    assert BUILTINS["sum"]([0.1, 0.2, -0.3]) == BUILTINS["mean"]([0.1, 0.2, -0.3]) == 0
    assert BUILTINS["sum"]([3e-20, -1e-20]) == pytest.approx(2e-20, rel=1e-9, abs=0)


@pytest.mark.parametrize(
    "value",
    [
        "1970-01-02",
        "19700102",
        " 1970-01-02 00:00",
        "1970-01-02t00:00:00.000z",
        "1970-01-02T09:00:00+09:00",
        date(1970, 1, 2),
        datetime(1970, 1, 2),
    ],
)
def test_spellings_of_one_time(value):
    assert time(value) == days(1) == hours(24) == 86_400


@pytest.mark.parametrize("value", ["05/04/2024", "2024-02-30", "2024-05-15+09:00", "", 2024, None])
def test_anything_else_is_an_error(value):
    with pytest.raises(ValueError, match="ISO 8601"):
        time(value)


@pytest.mark.parametrize(
    ("expression", "status"),
    [
        ("sum(count(range(1000000)) for i in range(20))", "error"),
        ("count([range(1000000) for i in range(20)])", "error"),
        ("sum(count(range(1000)) for i in range(1000))", "scored"),
        ("count(range(1000000))", "scored"),
    ],
)
def test_nested_ranges_share_one_limit(expression, status):
    result = dagjudge.compile(f"metric m {{ check c: {expression} > 0 }}")["m"].measure(output="")
    assert result.status == status
    assert status == "scored" or "1,000,000 steps" in result.reason
