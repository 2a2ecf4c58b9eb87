from unicodedata import normalize

import pytest

from dagjudge.functions import text

DECOMPOSED = normalize("NFD", "한국 café")


def test_changing_text():
    assert (text.lower("ÀB"), text.upper("àb"), text.trim("\n a b\u3000")) == ("àb", "ÀB", "a b")
    assert text.replace("a-b-c", "-", "") == "abc"
    assert text.split("a,,b", ",") == ["a", "", "b"]
    assert text.split(" a \n b") == ["a", "b"]
    assert text.split("") == []


def test_empty_text_to_look_for_is_refused():
    with pytest.raises(ValueError, match="separator is empty"):
        text.split("ab", "")
    with pytest.raises(ValueError, match="to replace is empty"):
        text.replace("ab", "", "x")


def test_composed_and_decomposed_text_are_alike():
    assert text.starts_with(DECOMPOSED, "한")
    assert not text.starts_with(DECOMPOSED, "하")
    assert text.ends_with(DECOMPOSED, "é")
    assert text.replace(DECOMPOSED, "é", "e") == "한국 cafe"
    assert text.similarity(DECOMPOSED, "한국 café") == 1


@pytest.mark.parametrize(
    ("first", "second", "expected"), [("kitten", "sitting", 4 / 7), ("", "", 1), ("a", "", 0)]
)
def test_similarity(first, second, expected):
    assert text.similarity(first, second) == pytest.approx(expected)


def test_similarity_refuses_texts_that_would_take_minutes():
    with pytest.raises(ValueError, match="too long"):
        text.similarity("a" * 100_001, "b" * 100_000)
    assert text.similarity("a" * 1_000_000, "b") == 0
