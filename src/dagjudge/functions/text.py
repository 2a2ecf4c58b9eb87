"""Changing and comparing text."""

import re
from bisect import bisect_left, bisect_right
from itertools import accumulate
from unicodedata import is_normalized, normalize

MAX_CHARACTER_PAIRS = 10_000_000_000
"""The length of one text times that of the other, which the time of `similarity` follows."""


def comparable(text: str, case_sensitive: bool = True) -> str:
    """The form in which texts that read the same are equal."""
    if case_sensitive:
        return normalize("NFC", text)
    return normalize("NFC", normalize("NFD", text).casefold())


def plain_signs(text: str) -> str:
    """The text with one spelling of each digit and dash. NFKC alone would turn 2⁵ into 25."""
    if text.isascii():
        return text
    text = re.sub("[⁺⁻]?[⁰¹²³⁴-⁹ⁿ]+", r"^\g<0>", text)
    text = re.sub(r"(?<=\d)(?=[¼-¾⅐-⅞₀-₉①-⑳])", " ", text)
    text = re.sub("[\u2010-\u2013\u2212]", "-", normalize("NFKC", text))
    return re.sub(r"(?<=\d)—(?=\d)|(?<!\S)—(?=\d)", "-", text).replace("\N{FRACTION SLASH}", "/")


def split(text: str, separator: str | None = None) -> list[str]:
    """The parts of a text between separators, empty ones too; by default, between spaces."""
    if separator is None:
        return comparable(text).split()
    if not separator:
        raise ValueError("The separator is empty. Leave it out to split at spaces.")
    return comparable(text).split(comparable(separator))


def split_ranges(text: str, separator: str | None = None) -> list[tuple[int, int]]:
    """The start and end in the text of each part that `split` gives."""
    if separator is None:
        return [part.span() for part in re.finditer(r"\S+", text)]
    ranges, start, gap = [], 0, len(comparable(separator))
    for part in split(text, separator):
        ranges.append((start, start + len(part)))
        start += len(part) + gap
    return original_ranges(text, ranges)


def original_ranges(text: str, ranges: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Ranges of `comparable(text)` as ranges of the text itself, which may be decomposed."""
    if is_normalized("NFC", text):
        return ranges
    import regex

    clusters = regex.findall(r"\r|\X", text)  # A rule may cut between `\r` and `\n`.
    given = [0, *accumulate(map(len, clusters))]
    composed = [0, *accumulate(len(comparable(cluster)) for cluster in clusters)]
    return [
        (given[bisect_right(composed, start) - 1], given[bisect_left(composed, end)])
        for start, end in ranges
    ]


def lower(text: str) -> str:
    """The text in lower case."""
    return text.lower()


def upper(text: str) -> str:
    """The text in upper case."""
    return text.upper()


def trim(text: str) -> str:
    """The text without spaces and line breaks at its ends."""
    return text.strip()


def replace(text: str, old: str, new: str) -> str:
    """The text with every `old` replaced by `new`."""
    if not old:
        raise ValueError("The text to replace is empty.")
    return comparable(text).replace(comparable(old), comparable(new))


def starts_with(text: str, prefix: str) -> bool:
    """Whether the text starts with the prefix."""
    return comparable(text).startswith(comparable(prefix))


def ends_with(text: str, suffix: str) -> bool:
    """Whether the text ends with the suffix."""
    return comparable(text).endswith(comparable(suffix))


def similarity(first: str, second: str) -> float:
    """How alike two texts are, from 0 to 1: one less their edit distance over the longer length."""
    from rapidfuzz.distance import Levenshtein

    if len(first) * len(second) > MAX_CHARACTER_PAIRS:
        raise ValueError(
            "The texts are too long: their lengths in characters, multiplied, may be at most "
            f"{MAX_CHARACTER_PAIRS:,}. `token_f1` has no limit."
        )
    return Levenshtein.normalized_similarity(comparable(first), comparable(second))
