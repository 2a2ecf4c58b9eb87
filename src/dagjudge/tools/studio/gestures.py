"""The edits that the page may ask for, by name."""

from collections.abc import Callable
from dataclasses import dataclass
from inspect import signature

from dagjudge.errors import DagjudgeError
from dagjudge.language import syntax
from dagjudge.language.source import Source
from dagjudge.tools.editing import edits
from dagjudge.tools.editing.edits import At
from dagjudge.tools.editing.project import Project
from dagjudge.tools.editing.rename import places, rename, require_renamable
from dagjudge.tools.editing.symbols import mention_at, mentions, tree_of


@dataclass(frozen=True)
class Gesture:
    """`values` are what the edit takes after the source and the place."""

    edit: str
    node: str | None = None
    branch: str | None = None
    values: tuple[str | None, ...] = ()


def apply(gesture: Gesture, source: Source, metric: str, project: Project) -> Source:
    known: dict[str, Callable[..., Source]] = {
        "add_branch": edits.add_branch,
        "add_item": lambda source, _, text: edits.add_item(source, text),
        "add_node": edits.add_node,
        "delete": lambda source, at: _delete(source, at, project),
        "delete_test": _delete_test,
        "insert_node": edits.insert_node,
        "remove_branch": edits.remove_branch,
        "rename": lambda source, at, name: _rename(source, at, name, project),
        "set_comment": edits.set_comment,
        "set_head": edits.set_head,
        "set_pattern": edits.set_pattern,
        "set_reason": edits.set_reason,
        "set_setting": edits.set_setting,
        "set_target": edits.set_target,
    }
    arguments = source, At(metric, gesture.node, gesture.branch), *gesture.values
    if (
        None in (gesture.values[:1] if gesture.edit == "insert_node" else gesture.values)
        and gesture.edit != "set_reason"
    ):
        raise DagjudgeError(f"`{gesture.edit}` needs text.")
    try:
        signature(known[gesture.edit]).bind(*arguments)
    except (KeyError, TypeError):
        raise DagjudgeError(f"There is no edit `{gesture.edit}` with these values.") from None
    return known[gesture.edit](*arguments)


def _name(source: Source, at: At) -> syntax.Name:
    owner = edits.find(source, at)
    if isinstance(owner, syntax.Skip) or not owner.name:
        raise DagjudgeError("Only a node or a metric has a name.")
    return owner.name


def _rename(source: Source, at: At, name: str, project: Project) -> Source:
    mention = require_renamable(source, mention_at(source, _name(source, at).span.start, project))
    roles = {found.symbol.role for found in mentions(source, project) if found.symbol.name == name}
    # A name that is read but not yet defined is free: defining it is how a node is joined up.
    if roles == {"unknown"}:
        spans = places(mention.symbol, [source], project)
    else:
        spans = rename(mention.symbol, name, [source], project)
    text = source.text
    for start, end in reversed(spans[source]):
        text = text[:start] + name + text[end:]
    return Source(source.name, text)


def _delete(source: Source, at: At, project: Project) -> Source:
    """A node that another reads stays: the reader could go on with a field of that name."""
    owner = edits.find(source, at)
    if isinstance(owner, syntax.Metric):
        return edits.remove_item(source, owner)
    metric, name = edits.find(source, At(at.metric)), _name(source, at)
    assert isinstance(metric, syntax.Metric)
    others = [line for line in metric.body if isinstance(line, syntax.Node | syntax.Let)]
    branches = (part for line in others if isinstance(line, syntax.Node) for part in line.body)
    targets = {part.target.span for part in branches if isinstance(part, syntax.Branch)}
    for span, symbol in mentions(source, project):
        if symbol.span == name.span and symbol.source == source and span not in targets:
            for line in others:
                if line is not owner and line.name and line.span.holds(span.start):
                    raise DagjudgeError(f"`{line.name.text}` reads `{name.text}`. Change it first.")
    return edits.delete_node(source, at)


def _delete_test(source: Source, _: At, line: str) -> Source:
    for item in tree_of(source).items:
        if isinstance(item, syntax.Test) and str(source.position(item.span.start)[0]) == line:
            return edits.remove_item(source, item)
    raise DagjudgeError(f"No test starts on line {line}.")
