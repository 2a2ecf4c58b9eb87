"""Edits that leave a metric's shape as it is: heads, reasons, comments and settings."""

import textwrap
from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from typing import Any

from dagjudge.errors import DagjudgeError
from dagjudge.language import syntax
from dagjudge.language.literals import quoted
from dagjudge.language.source import Source, SourceRange
from dagjudge.model.result import Step, Unit
from dagjudge.tools.editing.edits import spelling, splicing
from dagjudge.tools.editing.edits.locating import At, find, settings_of
from dagjudge.tools.editing.symbols import tree_of

_COLUMNS = 100


def replace_expression(source: Source, span: SourceRange, text: str) -> Source:
    """Replace the expression at a span of the syntax tree, such as a bound's limit or a weight.

    The caller adds brackets if the new text binds less tightly than what is around it.
    """
    return splicing.replace(source, span, spelling.expression(text))


def set_head(source: Source, at: At, head: str) -> Source:
    """Replace a node's expression or a verdict's score. A question is `literal("Is it…?")`."""
    return replace_expression(source, _node(source, at).head.span, head)


def set_reason(source: Source, at: At, reason: str | None) -> Source:
    """Give a verdict or skip a reason, in its quotes, or take it away."""
    owner = find(source, at)
    if isinstance(owner, syntax.Metric):
        raise DagjudgeError("Only a verdict or a skip has a reason.")
    if isinstance(owner, syntax.Skip):
        start = owner.span.start + len("skip")
    else:
        start = splicing.head_end(source, owner)
    span = SourceRange(start, owner.reason.span.end if owner.reason else start)
    return splicing.replace(source, span, f" {spelling.expression(reason)}" if reason else "")


def set_comment(source: Source, at: At, comment: str) -> Source:
    """Replace the comment above a metric or node, which is the policy's own sentence."""
    start = find(source, at._replace(branch=None)).span.start
    margin = splicing.margin_at(source, start)
    lines = textwrap.wrap(
        comment, _COLUMNS - len(margin) - 2, break_long_words=False, break_on_hyphens=False
    )
    text = "".join(f"{margin}# {line}\n" for line in lines)
    if splicing.starts_its_line(source, start):
        return splicing.spliced(source, *splicing.comment_span(source, start), text)
    return splicing.spliced(source, start, start, f"\n{text}{margin}" if text else "")


def set_setting(source: Source, at: At, name: str, *values: str) -> Source:
    """Make these the only lines of a setting: `set_setting(source, at, "threshold", "0.7")`.

    With no value, the setting is removed. Lines that stay the same are not touched.
    """
    old = [splicing.written(source, line.span) for line in settings_of(find(source, at), name)]
    new = [_setting(name, value) for value in values]
    # From the end, so that the numbers of the earlier lines hold.
    for change, first, last, start, end in reversed(SequenceMatcher(None, old, new).get_opcodes()):
        if change != "equal":
            source = _rewrite(source, at, name, range(first, last), new[start:end])
    owner = find(source, at)
    is_emptied = old and isinstance(owner, syntax.Node)
    return splicing.without_empty_block(source, _node(source, at)) if is_emptied else source


def _rewrite(source: Source, at: At, name: str, places: range, lines: Sequence[str]) -> Source:
    for place in reversed(places[len(lines) :]):
        source = splicing.remove(source, settings_of(find(source, at), name)[place].span)
    for place, line in enumerate(lines, places.start):
        if place in places:
            source = splicing.replace(source, settings_of(find(source, at), name)[place].span, line)
        else:
            source = _add(source, at, name, line, place)
    return source


def add_setting(source: Source, at: At, name: str, value: str) -> Source:
    """Add one more line of a setting, after those that it has."""
    return _add(source, at, name, _setting(name, value), len(settings_of(find(source, at), name)))


def add_example(
    source: Source, at: At, answer: bool | int | str, why: str, values: Mapping[str, Any]
) -> Source:
    """Add a worked example: its answer, the reason for it, and the unit and evidence by name."""
    word = ("yes" if answer else "no") if isinstance(answer, bool) else spelling.literal(answer)
    parts = [f"{word} {quoted(why)}" if why else word]
    parts += [f"{name} = {spelling.literal(value)}" for name, value in values.items()]
    return add_setting(source, at, "example", spelling.indented(",\n".join(parts), "  "))


def example_values(source: Source, at: At, step: Step, unit: Unit | None) -> dict[str, Any]:
    """What a step showed the judge, by the names that an example of its node gives it."""
    node = _node(source, at)
    each = (clause.name for line in settings_of(node, "each") for clause in line.clauses)
    values = {name.text: unit.unit for name in each if name and unit}
    # Evidence that was null was not shown, and an example says so.
    seen = (clause for line in settings_of(node, "sees") for clause in line.clauses)
    values |= dict.fromkeys(c.name.text if c.name else source.excerpt(c.span) for c in seen)
    return values | {**(step.evidence or {}), **((unit and unit.evidence) or {})}


def _add(source: Source, at: At, name: str, line: str, place: int) -> Source:
    owner = find(source, at)
    if isinstance(owner, syntax.Skip):
        raise DagjudgeError("A skip has no settings.")
    same = settings_of(owner, name)
    if same and place:
        return splicing.add(source, owner, line, same[place - 1])
    before = []
    for statement in owner.body:
        if not isinstance(statement, syntax.Setting) or (same and statement is same[0]):
            break
        before.append(statement)
    # The other settings may read the unit, so it is named first.
    return splicing.add(source, owner, line, before[-1] if before and name != "each" else None)


def add_item(source: Source, text: str) -> Source:
    """Add a metric or a test at the end of the file."""
    added = tree_of(Source("", text))
    if added.gaps or len(added.items) != 1:
        raise DagjudgeError("This is not one metric or test.")
    end = len(source.text.rstrip())
    return splicing.spliced(source, end, len(source.text), "\n\n" * bool(end) + text.strip() + "\n")


def remove_item(source: Source, item: syntax.Item) -> Source:
    """Remove a metric, test or import of the source's syntax tree."""
    return splicing.remove(source, item.span)


def _node(source: Source, at: At) -> syntax.Node:
    if not isinstance(owner := find(source, at), syntax.Node):
        raise DagjudgeError("Only a node or a verdict has a head.")
    return owner


def _setting(name: str, value: str) -> str:
    line = f"{name} {value.strip()}"
    spelling.statement(line, syntax.Setting)
    return line
