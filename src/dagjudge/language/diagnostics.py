"""One record for everything the compiler has to say, and one way to show it."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from dagjudge.errors import DagjudgeError
from dagjudge.language import syntax
from dagjudge.language.source import Source, SourceRange
from dagjudge.language.symbols import Role, Symbol
from dagjudge.model.values import printable

_WIDEST_LINE = 110


@dataclass(frozen=True, slots=True, kw_only=True)
class Diagnostic:
    """An error or a warning about a place in a rule file. Its `code` never changes."""

    code: str
    message: str
    source: Source = field(repr=False)
    span: SourceRange
    hint: str = ""
    severity: Literal["error", "warning"] = "error"

    @property
    def line(self) -> int:
        return self.source.position(self.span.start)[0]

    @property
    def column(self) -> int:
        return self.source.position(self.span.start)[1]

    def __str__(self) -> str:
        line, column = self.source.position(self.span.start)
        text = self.source.text.split("\n")[line - 1]
        start, end = column - 1, column - 1 + self.span.end - self.span.start
        before, marked, after = text[:start], text[start:end], text[end:]
        if len(text) > _WIDEST_LINE:
            part = _WIDEST_LINE // 3
            before = "…" + before[-part:] if len(before) > part else before
            rest = marked + after
            marked = marked[: 2 * part]
            after = rest[len(marked) : 2 * part] + ("…" if len(rest) > 2 * part else "")
        before, marked, after = (
            printable(piece.replace("\t", "    ")) for piece in (before, marked, after)
        )
        gutter = " " * len(str(line))
        lines = [
            f"{self.severity}[{self.code}]: {printable(self.message)}",
            f"{gutter}--> {printable(self.source.name)}:{line}:{column}",
            f"{gutter} |",
            f"{line} | {before}{marked}{after}".rstrip(),
            f"{gutter} | {' ' * _width(before)}{'^' * max(1, _width(marked))}",
        ]
        if self.hint:
            lines.append(f"{gutter} = {printable(self.hint)}")
        return "\n".join(lines)


def _width(text: str) -> int:
    """Terminal cells, so that the underline stays under Korean text and emoji."""
    return sum(
        2 if unicodedata.east_asian_width(character) in "WF" else 1
        for character in unicodedata.normalize("NFC", text)
        if unicodedata.category(character) not in ("Mn", "Me", "Cf")
    )


class RuleError(DagjudgeError):
    """Rules that do not compile. `diagnostics` holds every error and warning."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = tuple(diagnostics)
        super().__init__(self.diagnostics)

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.diagnostics))


@dataclass
class Reporter:
    """Collects the diagnostics of one file, and what each name in it stands for."""

    source: Source
    diagnostics: list[Diagnostic] = field(default_factory=list)
    errors: int = 0
    mentions: dict[SourceRange, Symbol] = field(default_factory=dict)

    def refer(self, name: syntax.Name, symbol: Symbol | Role) -> None:
        """A role alone will do for what no rule file defines, such as a field."""
        self.mentions[name.span] = Symbol(symbol, name.text) if isinstance(symbol, str) else symbol

    def muted(self) -> "Reporter":
        """One whose diagnostics are dropped, and whose mentions are kept."""
        return Reporter(self.source, mentions=self.mentions)

    def error(self, code: str, span: SourceRange, message: str, hint: str = "") -> None:
        self.errors += 1
        self._add(code, span, message, hint, "error")

    def warn(self, code: str, span: SourceRange, message: str, hint: str = "") -> None:
        self._add(code, span, message, hint, "warning")

    def duplicate(self, what: str, span: SourceRange, first: SourceRange) -> None:
        line, _ = self.source.position(first.start)
        self.error("duplicate", span, f"{what} is given twice.", f"The first is on line {line}.")

    def _add(
        self,
        code: str,
        span: SourceRange,
        message: str,
        hint: str,
        severity: Literal["error", "warning"],
    ) -> None:
        self.diagnostics.append(
            Diagnostic(
                code=code,
                message=message,
                source=self.source,
                span=span,
                hint=hint,
                severity=severity,
            )
        )

    def in_order(self) -> list[Diagnostic]:
        return sorted(dict.fromkeys(self.diagnostics), key=lambda found: found.span)
