"""Changing and comparing text."""

from unicodedata import normalize


def comparable(text: str, case_sensitive: bool = True) -> str:
    """The form in which texts that read the same are equal."""
    if case_sensitive:
        return normalize("NFC", text)
    return normalize("NFC", normalize("NFD", text).casefold())


def split(text: str, separator: str | None = None) -> list[str]:
    """The parts of a text between separators, empty ones too; by default, between spaces."""
    if separator is None:
        return comparable(text).split()
    if not separator:
        raise ValueError("The separator is empty. Leave it out to split at spaces.")
    return comparable(text).split(comparable(separator))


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

    return Levenshtein.normalized_similarity(comparable(first), comparable(second))
