"""Small edits of a rule file's text. Each takes a `Source` and gives the edited one.

An edit changes only the statements that it is about, and loses no comment. The caller checks that
the file still compiles.
"""

import re
from collections.abc import Mapping
from itertools import takewhile
from typing import Any, NamedTuple

from dagjudge.errors import DagjudgeError
from dagjudge.language import syntax
from dagjudge.language.literals import quoted
from dagjudge.language.source import Source
from dagjudge.model.result import Step, Unit
from dagjudge.model.values import brief, composed, plain
from dagjudge.tools.editing import splicing
from dagjudge.tools.editing.symbols import tree_of

Owner = syntax.Metric | syntax.Node
UNDECIDED = 'skip "Nothing is checked here yet."'
"""Where a branch leads until someone decides. It is never a score."""
_WIDEST = 80


class At(NamedTuple):
    """A metric, or one of its nodes."""

    metric: str
    node: str | None = None


def find_metric(source: Source, at: At) -> syntax.Metric:
    metrics = (item for item in tree_of(source).items if isinstance(item, syntax.Metric))
    if not (found := next((m for m in metrics if m.name.text == at.metric), None)):
        raise DagjudgeError(f"There is no metric `{at.metric}`.")
    return found


def find_node(source: Source, at: At) -> syntax.Node:
    if at.node not in (nodes := nodes_of(find_metric(source, at))):
        raise DagjudgeError(f"`{at.metric}` has no node `{at.node}`.")
    return nodes[at.node]


def nodes_of(metric: syntax.Metric) -> dict[str, syntax.Node]:
    """Of two nodes with one name, the first counts."""
    return {n.name.text: n for n in reversed(metric.body) if isinstance(n, syntax.Node) and n.name}


def branches_of(owner: Owner) -> list[syntax.Branch]:
    return [line for line in owner.body if isinstance(line, syntax.Branch)]


def settings_of(owner: Owner | syntax.Test, name: str | None = None) -> list[syntax.Setting]:
    return [s for s in owner.body if isinstance(s, syntax.Setting) and name in (None, s.name.text)]


def branch_label(branch: syntax.Branch, source: Source) -> str:
    """What diagrams and `Step.branch` call it: `yes`, `billing`, `>= 0.8` or `else`."""
    match branch.pattern:
        case syntax.Name(text=word):
            return word
        case syntax.Constant(value=truth):
            return brief(truth)
        case syntax.Label(text=text):
            label = composed(text.constant or "")
            is_word = label.strip('"') in ("else", "empty", "unsure") or not label.strip()
            return f'"{label}"' if is_word else label
        case syntax.Bound(operator=operator, limit=limit):
            return f"{operator} {source.excerpt(limit.span)}"


def evidence_of(node: syntax.Node, source: Source) -> list[tuple[str, syntax.Clause]]:
    """Each piece that the judge sees, with the name under which it is shown."""
    seen = (clause for line in settings_of(node, "sees") for clause in line.clauses)
    return [(c.name.text if c.name else source.excerpt(c.span), c) for c in seen]


def example_names(node: syntax.Node, source: Source) -> list[str]:
    """What an example of the node gives values for: the unit, then the evidence."""
    units = [c.name.text for line in settings_of(node, "each") for c in line.clauses if c.name]
    return [*units, *(name for name, _ in evidence_of(node, source))]


def literal(value: Any) -> str:
    """An expression whose value this is. A long list or map gets a line for each item."""
    value = plain(value)
    if isinstance(value, str):
        return quoted(value)
    if isinstance(value, list):
        return _bracketed("[", [literal(item) for item in value], "]")
    if isinstance(value, dict):
        if "$media" in value:
            raise DagjudgeError("An image or a file cannot be written into a rule file.")
        return _bracketed("{", [f"{quoted(k)}: {literal(v)}" for k, v in value.items()], "}")
    return {"None": "null", "True": "true", "False": "false"}.get(repr(value), repr(value))


def _bracketed(opening: str, items: list[str], closing: str) -> str:
    if len(line := ", ".join(items)) <= _WIDEST and "\n" not in line:
        return opening + line + closing
    return opening + splicing.indented("\n" + ",\n".join(items), "  ") + "\n" + closing


def set_head(source: Source, at: At, head: str) -> Source:
    """Replace a node's expression. A question is `literal("Is it…?")`."""
    span = splicing.outer(source, find_node(source, at).head)
    return splicing.replace(source, span, splicing.expression(head))


def set_setting(source: Source, at: At, name: str, value: str) -> Source:
    """Give a setting of one line this value. With an empty value, the setting is removed."""
    owner = find_node(source, at) if at.node else find_metric(source, at)
    if not (lines := settings_of(owner, name)):
        return add_statement(source, owner, f"{name} {value}") if value else source
    if value:
        return splicing.replace(source, lines[0].span, f"{name} {value}")
    return splicing.remove_from_block(source, owner, lines[0])


def add_statement(source: Source, owner: Owner, text: str) -> Source:
    """Add a setting, `let`, node or branch to a block, where a person would write it."""
    body, new = owner.body, splicing.statement(text, syntax.Syntax)
    before = list(takewhile(lambda line: isinstance(line, syntax.Setting), body))
    match new:
        case syntax.Setting(name=name) if name.text in ("each", "on"):
            before = []  # The other settings may read the unit.
        case syntax.Setting(name=name):
            before = [*settings_of(owner, name.text)] or before
        case syntax.Branch():
            ends = [b for b in branches_of(owner) if branch_label(b, source) == "else"]
            before = list(takewhile(lambda line: line not in ends, body))
        case syntax.Let():
            before = list(takewhile(lambda line: not isinstance(line, syntax.Node), body))
        case syntax.Node(kind=kind) if kind.text == "require":
            before = list(takewhile(lambda line: not is_decision(line), body))
        case _:
            before = list(body)
    after = before[-1] if before else None
    return splicing.add(source, owner, text.strip(), after, apart=is_decision(new))


def is_decision(line: syntax.Syntax) -> bool:
    """Whether it is a node of the graph itself, and not a requirement that comes before it."""
    return isinstance(line, syntax.Node) and line.kind.text != "require"


def add_item(source: Source, text: str) -> Source:
    """Add a metric or test at the end of the file, or an import or `let` beside the others."""
    added, items = tree_of(Source("", text)), tree_of(source).items
    if added.gaps or len(added.items) != 1:
        raise DagjudgeError("This is not one metric, test, `let` or import.")
    first = {syntax.Import: syntax.Import, syntax.Let: syntax.Import | syntax.Let}
    sorts = first.get(type(added.items[0]), syntax.Syntax)
    if following := next((item for item in items if not isinstance(item, sorts)), None):
        start = splicing.comment_span(source, following.span.start).start
        return splicing.spliced(source, start, start, f"{text.strip()}\n\n")
    end = len(source.text.rstrip())
    return splicing.spliced(source, end, len(source.text), "\n\n" * bool(end) + text.strip() + "\n")


def example_values(source: Source, at: At, step: Step, unit: Unit | None) -> dict[str, Any]:
    """What a step showed the judge, by the names that an example of its node gives it."""
    # Evidence that was null was not shown, and an example says so.
    values = dict.fromkeys(names := example_names(find_node(source, at), source))
    if unit:
        values |= {names[0]: unit.unit}
    return values | {**(step.evidence or {}), **((unit and unit.evidence) or {})}


def add_example(
    source: Source, at: At, answer: bool | int | str, why: str, values: Mapping[str, Any]
) -> Source:
    """Add a worked example: its answer, the reason for it, and the unit and evidence by name."""
    source, names = name_evidence(source, at)
    word = ("yes" if answer else "no") if isinstance(answer, bool) else literal(answer)
    parts = [f"example {word} {quoted(why)}"]
    parts += [f"{names.get(name, name)} = {literal(value)}" for name, value in values.items()]
    return add_statement(source, find_node(source, at), splicing.indented(",\n".join(parts), "  "))


def name_evidence(source: Source, at: At) -> tuple[Source, dict[str, str]]:
    """Name each piece of evidence that an example could not refer to. Gives the new names too."""
    names = {}
    for title, clause in reversed(evidence_of(find_node(source, at), source)):
        if not title.replace(".", "_").isidentifier():
            names[title] = re.sub(r"\W+", "_", title).strip("_0123456789") or "evidence"
            start = clause.span.start
            source = splicing.spliced(source, start, start, f"{names[title]} = ")
    return source, names


def insert_node(source: Source, at: At, branch: str | None, text: str, onward: str) -> Source:
    """Put a new node on a branch, whose old target moves to the new node's branch `onward`.

    With no `branch`, the new node goes before `at.node`, which is the metric's start.
    """
    new, metric = splicing.statement(text, syntax.Node), find_metric(source, at)
    name, old = new.name.text if new.name else "", at.node or ""
    if branch is None:
        above = takewhile(lambda line: line is not find_node(source, at), metric.body)
        source = splicing.add(source, metric, text, [None, *above][-1], apart=is_decision(new))
        if settings_of(metric, "start") and is_decision(new):
            source = set_setting(source, At(at.metric), "start", name)
    else:
        old = splicing.written(source, span := _target(source, at, branch).span)
        if new.kind.text == "verdict" and old.startswith("verdict "):
            text = f"verdict {name}:{old.removeprefix('verdict')}"
        source = splicing.spliced(source, *span, name)
        metric, node = find_metric(source, at), find_node(source, at)
        source = splicing.add(source, metric, text, node, apart=True)
    if not onward:
        return source
    return splicing.replace(source, _target(source, At(at.metric, name), onward).span, old)


def _target(source: Source, at: At, label: str) -> syntax.Syntax:
    for branch in branches_of(find_node(source, at)):
        if branch_label(branch, source) == label:
            return branch.target
    raise DagjudgeError(f"`{at.node}` has no branch `{label}`.")


def delete_node(source: Source, at: At) -> Source:
    """Branches that led to it lead to the first node that it led to, or else to a skip."""
    targets = (branch.target for branch in branches_of(find_node(source, at)))
    heir = next((t.text for t in targets if isinstance(t, syntax.Name) and t.text != at.node), None)
    source = splicing.remove(source, find_node(source, at).span)
    for node in nodes_of(find_metric(source, at)).values():
        for target in (branch.target for branch in reversed(branches_of(node))):
            if isinstance(target, syntax.Name) and target.text == at.node:
                source = splicing.replace(source, target.span, heir or UNDECIDED)
    for name in ("start", "report"):
        for line in settings_of(find_metric(source, at), name)[:1]:
            if at.node in (named := [source.excerpt(clause.span) for clause in line.clauses]):
                kept = [heir] if name == "start" and heir else [n for n in named if n != at.node]
                source = set_setting(source, At(at.metric), name, ", ".join(kept))
    return source
