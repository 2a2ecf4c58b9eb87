"""What a hover, or a completion's details, say about a symbol."""

import inspect
import re
from collections.abc import Callable
from contextlib import suppress
from itertools import takewhile
from typing import Any, NamedTuple

from dagjudge.engine.forms import FORMS
from dagjudge.engine.types import ANY, RECORDS, Type
from dagjudge.errors import listed
from dagjudge.functions import BUILTINS
from dagjudge.language.source import Source
from dagjudge.language.symbols import Symbol
from dagjudge.nodes import KINDS
from dagjudge.resolver.settings import SETTINGS
from dagjudge.tools.editing.project import Functions
from dagjudge.tools.editing.sketch import sketch_of

_WORDS = {
    "metric": ("metric NAME { … }", "A graph of nodes that scores a case."),
    "let": ("let NAME = VALUE", "Names a value. With parameters, `let NAME(x) = …` is a function."),
    "test": (
        'test "TITLE" for METRIC { … }',
        "A case, answers for the judged nodes, and what must hold of the result.",
    ),
    "import": ('import "FILE" as NAME', "Makes the metrics and `let`s of another file known."),
    "std": ("std.NAME", "The standard metrics."),
    "yes": ("yes -> TARGET", "Taken when the answer is yes."),
    "no": ("no -> TARGET", "Taken when the answer is no."),
    "else": ("else -> TARGET", "Taken when no other branch is."),
    "empty": ("empty -> TARGET", "Taken when `each` has no units."),
    "unsure": ("unsure -> TARGET", "Taken when the last judge asked is below `confidence`."),
    "verdict": ('verdict SCORE "REASON"', "Ends the path with a score from 0 to 1."),
    "skip": ('skip "REASON"', "The metric does not apply to the case, which gets no score."),
    "if": ('on "TOOL" if CONDITION', "Only the calls for which the condition holds."),
    "list": SETTINGS["gives"],
    "support": ("asks support", "The question is whether the evidence supports the unit."),
    "topic": ("asks topic", "The labels are topics, and the question is which one fits the text."),
}
_HEADS = {
    "check": "EXPRESSION",
    "require": 'CONDITION "REASON"',
    "verdict": 'SCORE "REASON"',
    "binary": '"QUESTION" { sees … }',
    "nonbinary": '"QUESTION" { sees …; "LABEL" -> TARGET }',
    "qag": '"QUESTION" { each UNIT in LIST }',
    "geval": '"CRITERIA" { sees … }',
    "arena": '"CRITERIA" { among contestants }',
    "task": '"INSTRUCTION" { sees … }',
    "similar": "TEXT { against TEXT }",
    "use": "METRIC",
}
_PARTS = {
    "answer": "The node's own answer, with no branch followed.",
    "label": "The label of the result.",
    "reason": "The reason for the result.",
    "confidence": "How sure the judge is, from 0 to 1.",
    "units": "The result for each unit of `each`.",
    "items": "For every unit: its `unit`, `result`, `weight`, `skipped` and `probability`.",
    "score": "The result's score from 0 to 1, or null.",
    "passed": "Whether the score reaches the threshold, or null where there is no score.",
    "status": '"scored", "skipped" or "error".',
    "path": "The names of the nodes on the chain of branches from the start.",
}


class Description(NamedTuple):
    code: str = ""
    prose: str = ""

    def markdown(self) -> str:
        """The code is the user's text, and the prose may be: neither becomes a link or a tag."""
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", self.code))])
        prose = re.sub(r"(`[^`\n]*`)|([<\[\\`])", lambda m: m[1] or f"\\{m[2]}", self.prose)
        return f"{fence}dag\n{self.code}\n{fence}\n{prose}" if self.code else prose


def describe(symbol: Symbol, functions: Functions) -> Description:
    name = symbol.name
    match symbol.role:
        case _ if symbol.source and symbol.role != "file":
            return _definition(symbol, symbol.source)
        case "function" if function := functions.get(name, BUILTINS.get(name)):
            return Description(_call(name, function), inspect.getdoc(function) or "")
        case "function" if name in FORMS:
            parameter, meaning = FORMS[name]
            return Description(f"{name}({parameter})", meaning)
        case "kind" if kind := KINDS.get(name):
            settings = f"\n\nSettings: {listed(kind.settings)}." if kind.settings else ""
            return Description(f"{name} NAME: {_HEADS.get(name, '…')}", kind.summary + settings)
        case "setting" if name in SETTINGS:
            return Description(*SETTINGS[name])
        case "field" if name in RECORDS[symbol.owner]:
            holds = _wording(RECORDS[symbol.owner][name])
            return Description(name, f"A field of the {symbol.owner}: {holds}.")
        case "variable" if name == "call":
            fields = listed(RECORDS["tool call"])
            return Description(name, f"The call that the metric's `on` runs for. It has {fields}.")
        case "keyword" if name in _WORDS:
            return Description(*_WORDS[name])
        case "part":
            return Description(prose=_PARTS.get(name, ""))
    return Description()


def _definition(symbol: Symbol, source: Source) -> Description:
    line = sketch_of(source).at(symbol.span.start)
    start, end = line.tokens[0].span.start, line.tokens[-1].span.end
    code = source.text[start:end]
    if symbol.role not in ("metric", "node", "let", "function"):
        return Description(code, f"The {symbol.role} `{symbol.name}`.")
    above = reversed([text.strip() for text in source.text[:start].split("\n")[:-1]])
    comment = [text.lstrip("# ") for text in takewhile(lambda text: text[:1] == "#", above)]
    kind = KINDS.get(line.kind or "")
    return Description(code, "\n".join(reversed(comment)) or (kind.summary if kind else ""))


def _call(name: str, function: Callable[..., Any]) -> str:
    """The signature as a rule file would spell it."""
    spellings = {"None": "null", "True": "true", "False": "false", "()": "[]"}
    parts = ["…"]
    with suppress(ValueError):
        parts = []
        for parameter in inspect.signature(function).parameters.values():
            default = repr(parameter.default).replace("'", '"')
            is_required = parameter.default is parameter.empty
            parts += [
                parameter.name + ("" if is_required else f" = {spellings.get(default, default)}")
            ]
    return f"{name}({', '.join(parts)})"


def _wording(held: Type) -> str:
    if held.item and held.item.record:
        return f"a list of {held.item.record}s, each with {listed(RECORDS[held.item.record])}"
    return "any value" if held == ANY else f"a list of {held.item}" if held.item else str(held)
