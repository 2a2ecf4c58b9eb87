"""The errors that users meet, and the help that goes with them."""

from collections.abc import Iterable
from difflib import get_close_matches


class DagjudgeError(Exception):
    """Something the user can fix. The message says what, and needs no traceback."""


def lacks_extra(what: str, extra: str) -> str:
    return f'{what} needs the `{extra}` extra: pip install "dagjudge[{extra}]".'


def nearest(name: str, candidates: Iterable[str]) -> str | None:
    """The candidate that `name` most likely misspells, whatever its letter case."""
    folded = {candidate.casefold(): candidate for candidate in sorted(candidates)}
    matches = get_close_matches(name.casefold(), folded, n=1)
    return folded[matches[0]] if matches else None


def suggest(name: str, candidates: Iterable[str], otherwise: str = "") -> str:
    """A sentence that offers the nearest candidate; else `otherwise`, or a short list of all."""
    known = sorted(candidates)
    if match := nearest(name, known):
        return f"Did you mean `{match}`?"
    if otherwise:
        return otherwise
    return f"Choose from {listed(known, 'or')}." if 0 < len(known) <= 20 else ""


def listed(names: Iterable[str], conjunction: str = "and") -> str:
    """Names in backticks, as a sentence lists them."""
    *first, last = (f"`{name}`" for name in names)
    return f"{', '.join(first)} {conjunction} {last}" if first else last


def sentence(text: str) -> str:
    """The text with a full stop, unless it ends in one or in a question mark."""
    text = text.rstrip()
    return text if text.endswith((".", "?")) else f"{text}."
