import numpy as np
import pytest

from dagjudge import std


def compared(output, expected):
    return std["equals_expected"].measure(output=output, expected_output=expected)


@pytest.mark.parametrize(
    ("one", "other", "score"),
    [
        (6.626e-34, 1.6e-19, 0),
        ({"h": 6.626e-34}, {"h": 1.6e-19}, 0),
        (1e-12, 0, 0),
        (True, 1, 0),
        (np.bool_(False), 0.0, 0),
        ("5", 4, 0),
        ("Paris", ["Lyon", "Nice"], 0),
        ("{not json", {"a": 1}, 0),
        (0.1 + 0.2, 0.3, 1),
        (1e-10 + 2e-10, 3e-10, 1),
        (np.array([[1, 2], [3, 4]]), [[1, 2], [3, 4]], 1),
        (np.float32(0.5), 0.5, 1),
    ],
)
def test_values_of_a_case(one, other, score):
    assert compared(one, other).score == compared(other, one).score == score


@pytest.mark.parametrize(
    ("one", "other", "advice"),
    [
        (4, "4", "number("),
        (4, " 4.0", "number("),
        (1234.5, "1,234.5", "number("),
        (0.5, "0,5", "number("),
        (True, "TRUE", "both as text"),
        ({"a": [1]}, '{"a": [1.0]}', "parse_json("),
        ({"a": "b"}, "{'a': 'b'}", "parse_json("),
        (np.array([1, 2]), "[1, 2]", "parse_json("),
        ("35", ["35", "35%"], "equals_any"),
    ],
)
def test_one_value_in_two_forms_is_an_error_that_says_how_to_convert(one, other, advice):
    assert advice in compared(one, other).error.cause
    assert advice in compared(other, one).error.cause
