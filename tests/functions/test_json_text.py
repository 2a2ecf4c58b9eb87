import pytest

from dagjudge.functions.json_text import is_json, parse_json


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
