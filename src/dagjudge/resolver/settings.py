"""A block's settings, as a metric or a node kind reads them while it compiles."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from dagjudge.engine.expressions import INVALID
from dagjudge.engine.scope import VARIES, Expression
from dagjudge.engine.types import FIELDS, NUMBER, TEXT, TEXTUAL
from dagjudge.errors import listed, suggest
from dagjudge.language import syntax
from dagjudge.language.mistakes import (
    BREAK_IN_BRACKETS,
    CONTINUING_WORDS,
    KIND_WORDS,
    LET_WORDS,
    WRITE_LET,
    name_it,
)
from dagjudge.language.source import SourceRange
from dagjudge.resolver.base import Resolver
from dagjudge.resolver.names import WORD_ROLES

if TYPE_CHECKING:
    from dagjudge.engine.graph import Definition

SETTINGS = {
    "threshold": ("threshold 0.7", "The pass mark: 1 for a share of units, or else 0.5."),
    "on": ('on "refund", "update_*"', "Run once for each call of these tools. An `if` may follow."),
    "start": ("start NODE", "The node where the walk begins."),
    "report": ("report NODE, NODE", "Nodes that always run and are shown as extra results."),
    "judge": ("judge NAME", "A judge from the project's configuration."),
    "language": ('language "Korean"', "The language of the judge's reasons."),
    "sees": ("sees input, reply = output", "What the judge is shown of the case."),
    "gives": ("gives list", "The task's answer is a list of texts."),
    "options": ('options "a", "b"', "The labels to choose from, where there are no branches."),
    "scale": ("scale 1 to 5", "The whole numbers to grade with, mapped onto 0 to 1."),
    "step": ('step "…"', "An evaluation step. Without any, the judge writes them once."),
    "level": ('level 1 to 2 "…"', "What these grades mean."),
    "each": ("each sentence in sentences(output)", "The units to go through. An `if` may follow."),
    "shown": ("shown call.name", "What stands for a unit, before the judge and in reasons."),
    "weight": ("weight criterion.points", "A unit's points. Below zero, they are a penalty."),
    "asks": ("asks support", "The sort of question: `support` in a qag, `topic` in a nonbinary."),
    "example": ('example no "Why.", output = "…"', "A worked example for the judge."),
    "against": ("against expected_output", "The text to compare with."),
    "score": ("score mean", "The function from the units' results to a score."),
    "with": ("with output = turn.content", "Fields that the used metric gets instead."),
    "among": ("among contestants", "A map from name to output."),
    "label": ('label "too_long"', "A label beside the score."),
    "votes": ("votes 5", "Ask this many times and take the majority, or the mean grade."),
    "confidence": ("confidence 0.9", "The least confidence to accept."),
    "escalate": ("escalate NAME", "The judge to ask where the first is not confident enough."),
    "given": ('given output = "…"', "Fields of the test's case."),
    "assume": ("assume NODE = yes", "Stands in for a judged node's answer."),
    "expect": ("expect score == 1", "What must hold of the result."),
}
"""Each setting's example and meaning."""
_BRACES = re.compile(r"(?<![${])\{\{? *(\w+) *\}\}?")
"""A placeholder as other template languages write it."""


def _example(setting: str) -> str:
    return f"For example: `{SETTINGS[setting][0]}`." if setting in SETTINGS else ""


class Settings:
    """Hands out a block's settings, and reports those that are unknown or of the wrong shape."""

    def __init__(
        self,
        body: Iterable[syntax.Statement],
        allowed: Collection[str],
        owner: str,
        resolver: Resolver,
    ) -> None:
        self.resolver = resolver
        self.reporter = resolver.reporter
        self._written: dict[str, list[syntax.Setting]] = {name: [] for name in allowed}
        for setting in body:
            if not isinstance(setting, syntax.Setting):
                continue
            name = setting.name
            self.reporter.refer(name, "setting")
            if name.text not in allowed:
                hint = f"It takes {listed(allowed)}." if allowed else "It has no settings."
                hint = hint if name.text in SETTINGS else suggest(name.text, allowed) or hint
                hint = "Write `each`, as in `each turn in turns`." if name.text == "for" else hint
                hint = BREAK_IN_BRACKETS if name.text in CONTINUING_WORDS else hint
                hint = WRITE_LET if name.text in LET_WORDS else hint
                hint = name_it(name.text) if name.text in KIND_WORDS else hint
                message = f"{owner} has no setting `{name.text}`."
                self.reporter.error("unknown-setting", name.span, message, hint)
            elif setting.clauses:
                self._written[name.text].append(setting)
            else:
                self.misshapen(name.text, setting.span)

    def misshapen(self, name: str, span: SourceRange) -> None:
        message = f"This is not how `{name}` is written."
        self.reporter.error("bad-setting", span, message, _example(name))

    def span(self, name: str) -> SourceRange | None:
        """Where the setting is, if it is there."""
        return next((setting.span for setting in self._written.get(name, ())), None)

    def clauses(self, name: str, parts: Collection[str] = ()) -> list[syntax.Clause]:
        """Those of a setting that may be repeated. `parts` may be name, path, upper, note."""
        found = []
        for setting in self._written.get(name, ()):
            for clause in setting.clauses:
                is_path = clause.name and "." in clause.name.text and "path" not in parts
                if is_path or any(
                    getattr(clause, p) for p in ("name", "upper", "note") if p not in parts
                ):
                    self.misshapen(name, clause.span)
                else:
                    found.append(clause)
        return found

    def each_written(self, name: str) -> list[syntax.Setting]:
        """For a setting whose clauses belong together."""
        return self._written.get(name, [])

    def clause(self, name: str, parts: Collection[str] = ()) -> syntax.Clause | None:
        found = self.clauses(name, parts)
        for other in found[1:]:
            self.reporter.duplicate(f"`{name}`", other.span, found[0].span)
        return found[0] if found else None

    def assignments(
        self, name: str, parts: Collection[str] = ()
    ) -> dict[syntax.Name, syntax.Expression]:
        """The `name = value` clauses of a setting."""
        found: dict[syntax.Name, syntax.Expression] = {}
        for clause in self.clauses(name, ["name", *parts]):
            if not clause.name:
                self.misshapen(name, clause.span)
            elif first := next((key for key in found if key == clause.name), None):
                self.reporter.duplicate(f"`{first.text}`", clause.name.span, first.span)
            else:
                found[clause.name] = clause.value
        return found

    def words(self, name: str) -> list[syntax.Name]:
        return [word for clause in self.clauses(name) if (word := self._word(name, clause))]

    def word(self, name: str) -> syntax.Name | None:
        clause = self.clause(name)
        return self._word(name, clause) if clause else None

    def _word(self, name: str, clause: syntax.Clause) -> syntax.Name | None:
        if isinstance(clause.value, syntax.Name):
            self.reporter.refer(clause.value, WORD_ROLES.get(name, "keyword"))
            return clause.value
        self.misshapen(name, clause.span)
        return None

    def text(self, name: str) -> str | None:
        clause = self.clause(name)
        value = self.resolver.literal(clause.value, TEXT) if clause else None
        return value if isinstance(value, str) else None

    def share(self, name: str) -> float | None:
        """A number from 0 to 1."""
        if not (clause := self.clause(name)):
            return None
        value = self.resolver.literal(clause.value, NUMBER)
        if not isinstance(value, int | float):
            return None
        return float(value) if self.check_share(value, f"A {name}", clause.span) else None

    def check_share(self, value: float, what: str, span: SourceRange) -> bool:
        if not 0 <= value <= 1:
            guess = next((value / scale for scale in (10, 100) if 1 < value <= scale), None)
            hint = f"{value:g}: did you mean {guess:g}?" if guess else ""
            self.reporter.error("out-of-range", span, f"{what} runs from 0 to 1.", hint)
        return 0 <= value <= 1

    def whole(self, written: syntax.Expression, least: int, most: int) -> int | None:
        value = self.resolver.literal(written, NUMBER)
        if isinstance(value, int | float) and value % 1 == 0 and least <= value <= most:
            return int(value)
        if value is not VARIES:
            message = f"This must be a whole number from {least} to {most}."
            self.reporter.error("out-of-range", written.span, message)
        return None


@dataclass
class NodeContext:
    """A node as it is written, with the means to compile it."""

    node: syntax.Node
    settings: Settings
    find_metric: Callable[[syntax.Expression], Definition | None]

    def __post_init__(self) -> None:
        self.resolver = self.settings.resolver
        self.reporter = self.settings.reporter
        self.branches = [line for line in self.node.body if isinstance(line, syntax.Branch)]
        self.span = (self.node.name or self.node.kind).span
        self.reads_reason = False

    def question(self) -> Expression:
        hint = "The judge's question goes in quotes. To test a value, use a `check`."
        question = self.resolver.resolve(self.node.head, TEXTUAL, hint)
        if isinstance(text := question.constant(), str) and not text.strip():
            self.reporter.error("bad-value", self.node.head.span, "There is nothing to ask here.")
            return INVALID
        for braces in _BRACES.finditer(text if isinstance(text, str) else ""):
            if (name := braces[1]) in FIELDS:
                message = f"`{braces[0]}` is plain text, and is sent as it stands."
                hint = f"Show the field with `sees {name}`, or write `${{{name}}}`."
                self.reporter.warn("bad-placeholder", self.node.head.span, message, hint)
        return question

    def reason(self) -> Expression | None:
        self.reads_reason = True
        return self.resolver.resolve(self.node.reason) if self.node.reason else None

    def exit(self, name: str) -> syntax.Branch | None:
        pattern = syntax.Name(self.span, name)
        return next((branch for branch in self.branches if branch.pattern == pattern), None)

    def lacks(self, setting: str) -> None:
        message = f"This `{self.node.kind.text}` needs `{setting}`."
        self.reporter.error("missing-setting", self.span, message, _example(setting))
