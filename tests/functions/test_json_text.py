import pytest

from dagjudge.functions.interface import Explained
from dagjudge.functions.json_text import differing_paths, field_accuracy, is_json, parse_json


def test_json_is_read():
    assert parse_json(' {"a": [1, 2.5, null]}\n') == {"a": [1, 2.5, None]}
    assert is_json("null") is True
    assert is_json("[" * 100 + "]" * 100) is True


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "expecting value at line 1, column 1"),
        ("{'a': 1}", "double quotes"),
        ("{} and more", "extra data"),
        ("[NaN]", "no NaN"),
        ("-Infinity", "no -Infinity"),
        ("```json\n{}\n```", "code fence"),
    ],
)
def test_what_is_not_json(text, cause):
    assert is_json(text).value is False
    assert cause in is_json(text).reason
    with pytest.raises(ValueError, match=cause):
        parse_json(text)


@pytest.mark.parametrize("function", [is_json, parse_json])
@pytest.mark.parametrize(
    "text",
    ["[" * 101 + "]" * 101, "[" * 100_000 + "]" * 100_000, "1e999", "9" * 5000],
    ids=["deep", "very deep", "large", "long"],
)
def test_json_beyond_the_limits_is_an_error_and_not_a_no(function, text):
    with pytest.raises(ValueError, match=r"too (deep|large) to read"):
        function(text)


def test_the_reason_names_each_fault():
    value, expected = {"a": 1.0, "b": ["2"], "d e": 4}, {"a": 1, "b": [2], "c": None}
    assert field_accuracy(value, expected) == Explained(
        0.25,
        'Right in 1 of 4 fields: `$.b[0]` is "2", not 2; `$.c` is missing; '
        '`$["d e"]` is not expected.',
    )


@pytest.mark.parametrize(
    ("value", "expected", "paths"),
    [
        ({}, {}, []),
        ({"a": 1}, {}, []),
        ([], {}, ["$"]),
        ({"a": True}, {"a": 1}, ["$.a"]),
        ({"a": {"b": 1}}, {"a": 1}, ["$.a"]),
        ({"a": 1}, {"a": {"b": 1, "c": []}}, ["$.a.b", "$.a.c"]),
        ({"a": [1, {"b": 2}], "extra": 1}, {"a": [1]}, ["$.a[1].b"]),
        (None, [1], ["$[0]"]),
    ],
)
def test_only_extra_keys_can_be_allowed(value, expected, paths):
    assert differing_paths(value, expected, allow_extra=True) == paths


def test_text_is_never_compared_as_one_field():
    with pytest.raises(ValueError, match="parse_json"):
        field_accuracy('{"a": 1}', {"a": 1})
    with pytest.raises(ValueError, match="a map or a list"):
        field_accuracy({}, 1)
