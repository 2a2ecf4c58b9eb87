"""Finds the part of a rule file that an edit is about."""

from typing import NamedTuple

from dagjudge.errors import DagjudgeError, suggest
from dagjudge.language import syntax
from dagjudge.language.source import Source
from dagjudge.model.values import brief, composed
from dagjudge.tools.editing.symbols import tree_of

Owner = syntax.Metric | syntax.Node | syntax.Skip
_WORDS = ("else", "empty", "unsure")


class At(NamedTuple):
    """A metric, one of its nodes, or one branch of that node, as the diagram labels the branch.

    Where an edit needs a node, a branch stands for the verdict or skip that is written on it.
    """

    metric: str
    node: str | None = None
    branch: str | None = None


def find(source: Source, at: At) -> Owner:
    """The metric, the node, or the verdict or skip on the branch."""
    if at.node is None:
        return find_metric(source, at)
    if at.branch is None:
        return find_node(source, at)
    if isinstance(target := find_branch(source, at).target, syntax.Name):
        raise DagjudgeError(f"The branch `{at.branch}` of `{at.node}` leads to another node.")
    return target


def find_metric(source: Source, at: At) -> syntax.Metric:
    tree = tree_of(source)
    metrics = {m.name.text: m for m in reversed(tree.items) if isinstance(m, syntax.Metric)}
    if at.metric not in metrics:
        raise DagjudgeError(f"There is no metric `{at.metric}`. {suggest(at.metric, metrics)}")
    if not tree.is_whole(metrics[at.metric]):
        raise DagjudgeError(f"Fix the syntax errors in `{at.metric}` first.")
    return metrics[at.metric]


def find_node(source: Source, at: At) -> syntax.Node:
    nodes = nodes_of(find_metric(source, at))
    if at.node not in nodes:
        raise DagjudgeError(f"`{at.metric}` has no node `{at.node}`.")
    return nodes[at.node]


def find_branch(source: Source, at: At) -> syntax.Branch:
    for branch in branches_of(find_node(source, at)):
        if branch_label(branch, source) == at.branch:
            return branch
    raise DagjudgeError(f"`{at.node}` has no branch `{at.branch}`.")


def nodes_of(metric: syntax.Metric) -> dict[str, syntax.Node]:
    """Of two nodes with one name, the first counts."""
    nodes: dict[str, syntax.Node] = {}
    for line in metric.body:
        if isinstance(line, syntax.Node) and line.name:
            nodes.setdefault(line.name.text, line)
    return nodes


def branches_of(node: syntax.Node) -> list[syntax.Branch]:
    return [line for line in node.body if isinstance(line, syntax.Branch)]


def settings_of(owner: Owner, name: str | None = None) -> list[syntax.Setting]:
    body = () if isinstance(owner, syntax.Skip) else owner.body
    return [s for s in body if isinstance(s, syntax.Setting) and name in (None, s.name.text)]


def branch_label(branch: syntax.Branch, source: Source) -> str:
    """What diagrams and `Step.branch` call it: `yes`, `billing`, `>= 0.8` or `else`."""
    match branch.pattern:
        case syntax.Name(text=word):
            return word
        case syntax.Constant(value=truth):
            return brief(truth)
        case syntax.Label(text=text):
            label = composed(text.constant or "")
            return f'"{label}"' if label.strip('"') in _WORDS or not label.strip() else label
        case syntax.Bound(operator=operator, limit=limit):
            return f"{operator} {source.excerpt(limit.span)}"
