"""Edits of a metric's shape: its nodes, and the branches between them."""

from dagjudge.errors import DagjudgeError
from dagjudge.language import syntax
from dagjudge.language.source import Source, SourceRange
from dagjudge.tools.editing.edits import spelling, splicing
from dagjudge.tools.editing.edits.locating import (
    At,
    branch_label,
    branches_of,
    find_branch,
    find_metric,
    find_node,
    nodes_of,
    settings_of,
)
from dagjudge.tools.editing.edits.parts import set_setting

UNDECIDED = 'skip "Nothing is checked here yet."'
"""Where a branch leads until someone decides. It is never a score."""


def add_branch(source: Source, at: At, pattern: str, target: str) -> Source:
    """Add `pattern -> target` to a node, before its `else`."""
    node, line = find_node(source, at), f"{pattern.strip()} -> {target.strip()}"
    spelling.statement(line, syntax.Branch)
    before = []
    for statement in node.body:
        if isinstance(statement, syntax.Branch) and branch_label(statement, source) == "else":
            break
        before.append(statement)
    return _distinct(splicing.add(source, node, line, before[-1] if before else None), at)


def set_pattern(source: Source, at: At, pattern: str) -> Source:
    """Replace what stands before a branch's arrow, such as `"billing"` or `>= 0.8`."""
    spelling.statement(f"{pattern} -> _", syntax.Branch)
    span = find_branch(source, at).pattern.span
    return _distinct(splicing.replace(source, span, pattern.strip()), at)


def set_target(source: Source, at: At, target: str) -> Source:
    """Lead a branch elsewhere: to a node's name, `verdict 0 "Why."` or `skip "Why."`."""
    spelling.statement(f"else -> {target}", syntax.Branch)
    return splicing.replace(source, find_branch(source, at).target.span, target.strip())


def remove_branch(source: Source, at: At) -> Source:
    """The node that it led to stays."""
    source = splicing.remove(source, find_branch(source, at).span)
    return splicing.without_empty_block(source, find_node(source, at))


def add_node(source: Source, at: At, text: str) -> Source:
    """Add a whole node, such as `check short: …`, below `at.node` or at the end of the metric."""
    metric = find_metric(source, at)
    last = metric.body[-1] if metric.body else None
    return _add_after(source, metric, text, find_node(source, at) if at.node else last)


def insert_node(source: Source, at: At, text: str, onward: str | None) -> Source:
    """Put a new node on a branch. Its own branch `onward` gets the old target.

    With no branch in `at`, the new node goes before `at.node`, which is the metric's start.
    """
    metric, name = find_metric(source, at), _name(text)
    if at.branch is None:
        node = find_node(source, at)
        above = [line for line in metric.body if line.span.end <= node.span.start]
        old, source = at.node or "", _add_after(source, metric, text, above[-1] if above else None)
        if settings_of(metric, "start"):
            source = set_setting(source, At(at.metric), "start", name)
    else:
        span = find_branch(source, at).target.span
        old = splicing.written(source, span)
        # The old target moves with its comments, so they are not kept here too.
        source = splicing.spliced(source, *span, name) if onward else set_target(source, at, name)
        source = add_node(source, at, text)
    return set_target(source, At(at.metric, name, onward), old) if onward else source


def delete_node(source: Source, at: At) -> Source:
    """Branches that led to it lead to the first node that it led to, or else to a skip."""
    targets = (branch.target for branch in branches_of(find_node(source, at)))
    heir = next((t.text for t in targets if isinstance(t, syntax.Name) and t.text != at.node), None)
    source = splicing.remove(source, find_node(source, at).span)
    for span in reversed(_leading_to(source, at)):
        source = splicing.replace(source, span, heir or UNDECIDED)
    for name in ("start", "report"):
        lines = settings_of(find_metric(source, at), name)
        named = [source.excerpt(clause.span) for line in lines for clause in line.clauses]
        if at.node in named:
            kept = [heir] if name == "start" and heir else [n for n in named if n != at.node]
            source = set_setting(source, At(at.metric), name, *[", ".join(kept)] * bool(kept))
    return source


def _leading_to(source: Source, at: At) -> list[SourceRange]:
    nodes = nodes_of(find_metric(source, at)).values()
    targets = (branch.target for node in nodes for branch in branches_of(node))
    return [t.span for t in targets if isinstance(t, syntax.Name) and t.text == at.node]


def _add_after(
    source: Source, metric: syntax.Metric, text: str, after: syntax.Syntax | None
) -> Source:
    if (name := _name(text)) in nodes_of(metric):
        raise DagjudgeError(f"`{metric.name.text}` already has a node `{name}`.")
    return splicing.add(source, metric, text.strip(), after, apart=True)


def _name(text: str) -> str:
    name = spelling.statement(text, syntax.Node).name
    return name.text if name else ""


def _distinct(source: Source, at: At) -> Source:
    labels = [branch_label(branch, source) for branch in branches_of(find_node(source, at))]
    for label in labels:
        if labels.count(label) > 1:
            raise DagjudgeError(f"`{at.node}` already has a branch `{label}`.")
    return source
