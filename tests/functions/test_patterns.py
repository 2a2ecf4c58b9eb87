import pytest

from dagjudge.functions import patterns
from dagjudge.functions.interface import Explained
from dagjudge.functions.patterns import find_all, matches


def test_a_match_is_placed_but_not_repeated():
    assert matches("key sk-123", r"sk-\d+") == Explained(True, r'"sk-\d+" matches at character 5.')
    assert matches("", "a") == Explained(False, 'Nothing matches "a".')
    assert matches("cafe\u0301", "^café$").value


@pytest.mark.parametrize(
    ("pattern", "found"),
    [(r"\d", ["1", "2"]), (r"(\w)=", ["a", "b"]), (r"(\w)=(\d)", ["a=1", "b=2"]), ("x", [])],
)
def test_find_all(pattern, found):
    assert find_all("a=1 b=2", pattern) == found


@pytest.mark.parametrize("function", [matches, find_all])
def test_a_runaway_search_is_stopped(function, monkeypatch):
    monkeypatch.setattr(patterns, "TIMEOUT", 0.02)
    with pytest.raises(ValueError, match="takes too long"):
        function("a" * 60 + "!", "(a|aa)+$")


@pytest.mark.parametrize(
    "pattern",
    [
        "((a{100}){100}){100}",
        "(?:" * 20 + "a" + ")+" * 20,
        "(a{300}[)]){300}",
        "(a{300})(?#note){300}",
        "(?x)(a{300}) # (note\n {3 0 0}",
        "a" * 1001,
    ],
)
def test_a_pattern_that_is_slow_to_prepare_is_refused(pattern):
    with pytest.raises(ValueError, match="too large"):
        matches("", pattern)


@pytest.mark.parametrize(
    "pattern",
    [
        r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}",
        r"(?s)^.{2000,1000000}$",
        r"\p{Hangul}+ {name}",
        "|".join(f"word{number}" for number in range(500)),
    ],
    ids=["uuid", "length", "script", "word list"],
)
def test_ordinary_large_patterns_are_accepted(pattern):
    assert not matches("x", pattern).value


@pytest.mark.parametrize("pattern", ["(a", "a)", "*", "[a", "\\", r"\p{Nope}", "(?V0)(?V1)"])
def test_a_bad_pattern_is_a_clear_error(pattern):
    with pytest.raises(ValueError, match="is not valid"):
        matches("", pattern)
