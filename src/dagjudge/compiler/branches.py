"""Compiles a node's branches, and checks that every answer takes exactly one."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise

from dagjudge.engine import operators
from dagjudge.engine.expressions import Constant
from dagjudge.engine.graph import Branch, Family, Routing
from dagjudge.engine.scope import Expression
from dagjudge.engine.types import NUMERIC, SCORE, TEXT, TEXTUAL, TRUTH, Type
from dagjudge.errors import listed, suggest
from dagjudge.language import syntax
from dagjudge.language.diagnostics import Reporter
from dagjudge.model.values import brief, composed
from dagjudge.nodes.base import Kind
from dagjudge.resolver.base import Resolver

_WORDS = ("else", "empty", "unsure")
_FAMILIES: dict[Family, tuple[Type, str]] = {
    "truth": (TRUTH, "`yes ->` and `no ->`"),
    "number": (NUMERIC, "bounds, such as `>= 0.8 ->`"),
    "label": (TEXTUAL, 'texts, such as `"billing" ->`'),
}


def compile_routing(
    node: syntax.Node,
    kind: Kind,
    resolver: Resolver,
    compile_target: Callable[[syntax.Branch], str | Kind],
) -> Routing:
    reporter = resolver.reporter
    errors = reporter.errors
    family: Family | None = None
    compiled: dict[str, Branch] = {}
    for written in (line for line in node.body if isinstance(line, syntax.Branch)):
        pattern = written.pattern
        own, text, operator, value = _pattern(pattern, resolver)
        branch = Branch(text, compile_target(written), written, operator, value)
        if isinstance(pattern, syntax.Name) and text not in ("else", *kind.exits):
            _refuse_word(pattern, kind, reporter)
        elif own and (not kind.gives.may_be(_FAMILIES[own][0]) or (family or own) != own):
            _refuse_family(pattern, own, family, kind.gives, reporter)
        elif text in compiled:
            reporter.duplicate("This branch", pattern.span, compiled[text].written.pattern.span)
        else:
            compiled[text], family = branch, family or own
        if isinstance(pattern, syntax.Label) and pattern.description and kind.options is None:
            message = "Only the options of a `nonbinary` have descriptions."
            reporter.error("bad-branch", pattern.description.span, message)
    exits = {name: compiled.pop(name) for name in kind.exits if name in compiled}
    routing = Routing(family, tuple(compiled.values()), exits)
    if routing.branches and reporter.errors == errors:
        _check_coverage(node, kind, routing, reporter)
    return routing


def _pattern(
    pattern: syntax.Name | syntax.Constant | syntax.Label | syntax.Bound, resolver: Resolver
) -> tuple[Family | None, str, str, Expression | None]:
    match pattern:
        case syntax.Name():
            resolver.reporter.refer(pattern, "keyword")
            return None, pattern.text, "==", None
        case syntax.Constant():
            return "truth", brief(pattern.value), "==", Constant(pattern.value)
        case syntax.Label():
            label = composed(str(resolver.literal(pattern.text, TEXT)))
            is_ambiguous = label.strip('"') in _WORDS or not label.strip()
            return "label", f'"{label}"' if is_ambiguous else label, "==", Constant(label)
        case syntax.Bound():
            hint = 'A branch on text is the text alone: `"billing" ->`.'
            limit = resolver.resolve(pattern.limit, NUMERIC, hint)
            return "number", f"{pattern.operator} {limit.text}", pattern.operator, limit


def _refuse_word(word: syntax.Name, kind: Kind, reporter: Reporter) -> None:
    if word.text in _WORDS:
        hint = {"empty": "It goes with `each`.", "unsure": "It is for `binary` and `nonbinary`."}
        message = f"This `{kind.keyword}` has no `{word.text}` exit."
        reporter.error("bad-branch", word.span, message, hint[word.text])
        return
    quoted = f'A label goes in quotes: `"{word.text}" ->`.'
    quoted = "Write `yes` or `no`." if kind.gives == TRUTH else quoted
    near = suggest(word.text, ("yes", "no", "else", *kind.exits), quoted)
    reporter.error("bad-branch", word.span, f"`{word.text}` is no branch.", near)


def _refuse_family(
    pattern: syntax.Syntax, own: Family, first: Family | None, gives: Type, reporter: Reporter
) -> None:
    fitting = first or next((f for f, (t, _) in _FAMILIES.items() if gives.may_be(t)), None)
    hint = f"Its branches are {_FAMILIES[fitting][1]}." if fitting else "Branch on `count(…)`."
    if gives.may_be(_FAMILIES[own][0]):
        message = "This branch is of another sort than those above it."
    else:
        message = f"The node's answer is {gives}, so it never takes this branch."
    reporter.error("type-mismatch", pattern.span, message, hint)


def _check_coverage(node: syntax.Node, kind: Kind, routing: Routing, reporter: Reporter) -> None:
    """Take from a set of telling answers those that each branch would get."""
    is_score = kind.gives.is_always(SCORE | TRUTH)
    answers = _telling_answers(routing, kind.options, is_score)
    is_open = routing.family != "truth" and kind.options is None
    after_else = False
    for branch in routing.branches:
        value = branch.value.constant() if branch.value else None
        taken = answers
        if isinstance(value, str | int | float):
            taken = [a for a in answers if operators.compare(branch.operator, a, value, ("", ""))]
        is_exact = not branch.value or isinstance(value, str | int | float)
        if after_else or not (taken or (is_open and not branch.value)):
            hint = "The branches above it take every answer that it would."
            if isinstance(value, int | float) and is_score and not 0 <= value <= 1:
                hint = "The answer is a score from 0 to 1, whatever the node's scale."
            elif not branch.value and kind.options is not None:
                hint = 'The judge picks one of the labels. Give it one more, such as "other".'
            message = "This branch can never be taken."
            reporter.error("unreachable-branch", branch.written.pattern.span, message, hint)
        answers = [a for a in answers if not (is_exact and a in taken)]
        after_else = after_else or not branch.value
    if not after_else and (answers or is_open):
        missing = ["else"] if is_open else [brief(answer) for answer in answers]
        message = f"`{node.name.text if node.name else ''}` has no branch for {listed(missing)}."
        hint = f"Add `{missing[0]} -> TARGET`."
        hint += " Numbers and open text always need it." if is_open else ""
        reporter.error("missing-branch", (node.name or node.kind).span, message, hint)


def _telling_answers(
    routing: Routing, options: tuple[str, ...] | None, is_score: bool
) -> list[object]:
    values = [branch.value.constant() for branch in routing.branches if branch.value]
    if routing.family == "truth":
        return [True, False]
    if routing.family == "label":
        return list(options or values)
    points = sorted({0, 1, *(value for value in values if isinstance(value, int | float))})
    points += [(a + b) / 2 for a, b in pairwise(points)] + [points[0] - 1, points[-1] + 1]
    return [point for point in points if 0 <= point <= 1 or not is_score]
