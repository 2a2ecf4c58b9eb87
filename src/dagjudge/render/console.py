"""Messages on the terminal. Text is never read as markup, and its control characters are spelt."""

from __future__ import annotations

import re
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from dagjudge.errors import DagjudgeError
from dagjudge.language.diagnostics import Diagnostic, RuleError
from dagjudge.model.values import printable

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

_COLOURS = {"error": "bold red", "warning": "bold yellow", "note": "bold cyan"}
_WIDTH_OF_A_LOG = 120
_CI_COMMAND = re.compile(r"(?<!\S):(?=:[A-Za-z])|#(?=#\w*\[)")
"""GitHub obeys `::error::` at the start of a line. It and others obey `##vso[…]` anywhere."""


def console(*, stderr: bool = False) -> Console:
    from rich.console import Console

    stream = sys.stderr if stderr else sys.stdout
    getattr(stream, "reconfigure", lambda **_: None)(errors="backslashreplace")
    width = None if stream.isatty() else _WIDTH_OF_A_LOG
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)


def inert(message: str) -> str:
    """The text for a terminal or a CI log: redacted, and with no command that either obeys."""
    return _CI_COMMAND.sub(r"\g<0> ", printable(message))


def text(content: object, style: str = "") -> Text:
    from rich.text import Text

    return Text(inert(str(content)), style)


def say(message: str) -> None:
    """A plain line on standard output, without the cost of importing Rich."""
    getattr(sys.stdout, "reconfigure", lambda **_: None)(errors="backslashreplace")
    print(inert(message), flush=True)


def note(message: str) -> None:
    _announce("note", message)


def warn(message: str) -> None:
    _announce("warning", message)


@contextmanager
def showing_warnings() -> Iterator[None]:
    """Inside it, Python's warnings are printed as a command's own."""
    with warnings.catch_warnings(action="always", category=UserWarning):
        warnings.showwarning = lambda message, *_, **__: warn(str(message))
        yield


def show_error(error: DagjudgeError | str) -> None:
    if isinstance(error, RuleError):
        show_diagnostics(error.diagnostics)
    else:
        _announce("error", str(error).strip())


def show_diagnostics(diagnostics: Iterable[Diagnostic]) -> None:
    for diagnostic in diagnostics:
        shown, colour = text(f"{diagnostic}\n"), _COLOURS[diagnostic.severity]
        shown.highlight_regex(r"\A.*", "bold")
        shown.highlight_regex(r"\A\w+\[[\w-]+\]", colour)
        shown.highlight_regex(re.compile(r"^ *(\d* \||-->| =)", re.MULTILINE), "blue")
        shown.highlight_regex(re.compile(r"(?<= )\^+$", re.MULTILINE), colour)
        console(stderr=True).print(shown, soft_wrap=True)


def _announce(kind: str, message: str) -> None:
    console(stderr=True).print(
        text("") + text(f"{kind}: ", _COLOURS[kind]) + text(message), soft_wrap=True
    )
