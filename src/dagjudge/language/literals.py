"""Names and quoted text, from their spelling to their meaning."""

import re
import unicodedata
from collections.abc import Callable

from dagjudge.language import syntax
from dagjudge.language.diagnostics import Reporter
from dagjudge.language.source import SourceRange
from dagjudge.model.values import printable

_ESCAPES = {"n": "\n", "t": "\t", '"': '"', "\\": "\\", "$": "$"}
_LINE_BREAK = r"\n[ \t]*"
_RAW_PIECE = re.compile(_LINE_BREAK)
_PIECE = re.compile(rf'{_LINE_BREAK}|\\.?|\$\{{[^}}"\n]*\}}?')

ParsePlaceholder = Callable[[str, int], syntax.Expression | None]
"""From the text in a `${}`, and its offset in the file, to its expression."""


def read_name(spelling: str, span: SourceRange) -> syntax.Name:
    return syntax.Name(span, unicodedata.normalize("NFC", spelling))


def read_text(
    spelling: str, span: SourceRange, reporter: Reporter, parse: ParsePlaceholder
) -> syntax.Text:
    raw = spelling.startswith("r")
    quotes = 3 if spelling.startswith('"""', raw) else 1
    body, offset = spelling[raw + quotes : -quotes], span.start + raw + quotes
    margin = margin_of(body) or 0
    body = re.sub(rf"{_LINE_BREAK}\Z", "", body)
    opening = re.match(rf"[ \t]*\n[ \t]{{0,{margin}}}", body)
    position = opening.end() if opening else 0

    parts: list[str | syntax.Expression] = []
    literal = ""
    for piece in (_RAW_PIECE if raw else _PIECE).finditer(body, position):
        literal += body[position : piece.start()]
        position = piece.end()
        where = SourceRange(offset + piece.start(), offset + piece.end())
        if piece[0].startswith("\n"):
            literal += "\n" + piece[0][1 + margin :]
        elif piece[0].startswith("\\"):
            literal += _escape(piece[0], where, reporter)
        elif inner := _placeholder(piece[0], where, reporter, parse):
            parts += [literal, inner]
            literal = ""
    parts.append(literal + body[position:])
    return syntax.Text(span, tuple(part for part in parts if part))


def margin_of(body: str) -> int | None:
    """The indent that all lines after the first share, if there are any."""
    return min(map(len, re.findall(r"\n([ \t]*)(?=\S)", body)), default=None)


def quoted(text: str) -> str:
    """The spelling of this text in a rule file. Control characters and keys are left out of it."""
    escapes = {meaning: f"\\{letter}" for letter, meaning in _ESCAPES.items()}
    text = printable(re.sub(r"\r\n?", "\n", text))
    return '"' + re.sub(r'[\n\t"\\]|\$(?=\{)', lambda found: escapes[found[0]], text) + '"'


def _escape(spelling: str, span: SourceRange, reporter: Reporter) -> str:
    if spelling[1:] not in _ESCAPES:
        reporter.error(
            "bad-escape",
            span,
            f"`{spelling}` is not an escape.",
            r'To keep backslashes, as in a pattern, write r"…". The escapes are \n \t \" \\ \$.',
        )
    return _ESCAPES.get(spelling[1:], spelling)


def _placeholder(
    spelling: str, span: SourceRange, reporter: Reporter, parse: ParsePlaceholder
) -> syntax.Expression | None:
    inner = parse(spelling[2:-1], span.start + 2) if spelling.endswith("}") else None
    if not inner:
        message = "`${…}` holds one expression without quotes, such as `${count(turns)}`."
        hint = r"Name a longer one with `let`. A plain dollar sign is \$."
        reporter.error("bad-placeholder", span, message, hint)
    return inner
