"""Regular expressions that cannot hang a run."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, TypeVar

from dagjudge.functions.interface import Explained
from dagjudge.functions.text import comparable, original_ranges
from dagjudge.model.values import brief

TIMEOUT = 2.0
"""Seconds of processor time for one search."""

# The timeout does not cover compiling, which writes out every required repeat, nor preparing to
# search for a literal, which is cubic in its length. So patterns are measured first.
MAX_SIZE = 50_000
MAX_ALTERNATIVE = 1_000

_TOKEN = re.compile(
    r"""(?xs)
      \\[pPN]\{[^{}]*\} | \\.
    | \[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*+\]?
    | \(\?\#(?:\\.|[^)\\])*+\)?
    | \(\?[a-zA-Z01-]*[:)]
    | \{[\d\s]*+(?:,[\d\s]*+)?\}
    | .
    """
)

Found = TypeVar("Found")


def matches(text: str, pattern: str) -> Explained[bool]:
    """Whether a regular expression matches anywhere in the text."""
    # The reason gives the place alone: what a rule looks for is often a secret.
    if match := timed(pattern, compiled(pattern).search, text):
        return Explained(True, f"{brief(pattern)} matches at character {match.start() + 1:,}.")
    return Explained(False, f"Nothing matches {brief(pattern)}.")


def find_all(text: str, pattern: str) -> list[str]:
    """Every match of a regular expression; if it has one group, that group's text."""
    composed = comparable(text)
    return [composed[start:end] for start, end in _spans(text, pattern)]


def first_match(text: str, pattern: str) -> list[tuple[int, int]]:
    """The start and end of what `matches` finds."""
    match = timed(pattern, compiled(pattern).search, text)
    return original_ranges(text, [match.span()] if match else [])


def all_matches(text: str, pattern: str) -> list[tuple[int, int]]:
    """The start and end of each text that `find_all` gives."""
    return original_ranges(text, _spans(text, pattern))


def _spans(text: str, pattern: str) -> list[tuple[int, int]]:
    expression = compiled(pattern)
    group = 1 if expression.groups == 1 else 0
    found = timed(pattern, lambda text, **limits: list(expression.finditer(text, **limits)), text)
    return [m.span(group) if m[group] is not None else (m.start(), m.start()) for m in found]


def first_occurrence(whole: str, part: str, case_sensitive: bool = True) -> list[tuple[int, int]]:
    """The start and end of what `contains` and `in` find in a text."""
    flags = 0 if case_sensitive else re.IGNORECASE
    match = re.search(re.escape(comparable(part)), comparable(whole), flags)
    return original_ranges(whole, [match.span()] if match else [])


def timed(pattern: str, search: Callable[..., Found], text: str) -> Found:
    """The result of a compiled pattern's `search`, or an error if that takes too long."""
    try:
        # Waiting to get the interpreter back from another thread would count as searching.
        return search(comparable(text), timeout=TIMEOUT, concurrent=False)
    except (TimeoutError, MemoryError):
        raise ValueError(
            f"The pattern {brief(pattern)} was stopped: it takes too long on this text. "
            "Avoid a repeat inside a repeat, and alternatives that match the same text."
        ) from None


@lru_cache(maxsize=256)
def compiled(pattern: str) -> Any:
    """The compiled pattern, or an error that says what is wrong with it."""
    import regex

    source = comparable(pattern)
    if len(source) > MAX_SIZE or _too_large(source):
        raise ValueError(
            f"The pattern {brief(pattern)} is too large. The limits are {MAX_SIZE:,} characters "
            f"with its repeats written out, and {MAX_ALTERNATIVE:,} between one `|` and the next."
        )
    try:
        return regex.compile(source, cache_pattern=False)
    except RecursionError:
        raise ValueError(f"The pattern {brief(pattern)} is nested too deeply.") from None
    except Exception as problem:  # some bad patterns surface as KeyError and the like
        raise ValueError(f"The pattern {brief(pattern)} is not valid: {problem}.") from None


def _too_large(pattern: str) -> bool:
    sizes = [0]  # of each open group
    last = 0  # the size of what a repeat would apply to
    alternative = 0
    for token in _tokens(pattern):
        alternative = 0 if token == "|" else alternative + 1
        if token == "+" or (token[0] == "{" and len(token) > 1):
            least = 1 if token == "+" else int(re.sub(r",.*|\D", "", token)[:10] or 0)
            sizes[-1] += last * least
            last *= least + 1
        elif token[0] == "(" and token[-1] != ")":
            sizes.append(0)
        elif token not in ("*", "?"):
            last = sizes.pop() + 1 if token == ")" and len(sizes) > 1 else 1
            sizes[-1] += last
        if sizes[-1] > MAX_SIZE or alternative > MAX_ALTERNATIVE:
            return True
    return False


def _tokens(pattern: str) -> Iterator[str]:
    """The parts of a pattern, without its comments and the spacing of verbose mode."""
    verbose = [False]  # in each open group
    position = 0
    while match := _TOKEN.match(pattern, position):
        token, position = match[0], match.end()
        if token.startswith("(?#") or (verbose[-1] and token.isspace()):
            continue
        if verbose[-1] and token == "#":
            position = pattern.find("\n", position) + 1 or len(pattern)
            continue
        if token[0] == "(":
            if "V1" in token:  # its nested sets would be measured wrongly
                raise ValueError(f"The pattern {brief(pattern)} is not valid: leave out `V1`.")
            if token[-1] != ")":
                verbose.append(verbose[-1])
            if "x" in token:
                verbose[-1] = "x" in token.partition("-")[0]
        elif token == ")" and len(verbose) > 1:
            verbose.pop()
        yield token
