"""Users' text as a few short lines."""

import textwrap
from unicodedata import east_asian_width

from dagjudge.model.values import composed, printable

_FILLER = "\0"


def columns(text: str) -> int:
    return sum(1 + (east_asian_width(character) in "WF") for character in text)


def wrap(text: str, width: int, most: int) -> list[str]:
    """At most `most` lines of `width` columns. Korean, Chinese and Japanese take two a letter."""
    line = printable(composed(" ".join(text.split())[: width * most * 4]))
    padded = "".join(_FILLER + c if east_asian_width(c) in "WF" else c for c in line)
    lines = [part.replace(_FILLER, "") for part in textwrap.wrap(padded, width)]
    lines = [part for part in lines if part]
    return [*lines[: most - 1], f"{lines[most - 1]}…"] if len(lines) > most else lines
