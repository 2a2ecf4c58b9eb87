"""A metric as a networkx graph for people and diagrams: one vertex for each node and leaf."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from dagjudge.engine.graph import EACH_UNIT, Behaviour, Definition
from dagjudge.language import syntax
from dagjudge.language.source import Source

if TYPE_CHECKING:
    import networkx as nx


def leaf_name(node: str, branch: str) -> str:
    """The vertex of a verdict or skip that is written on a branch."""
    return f"{node} -> {branch}"


def outline(definition: Definition) -> nx.DiGraph[str]:
    """A new graph, with no cycle. An edge goes from a node to one that it leads to or reads.

    A vertex has `kind`, `named`, `head` (the question or expression), `settings` (each as it is
    written), `reason`, `score` (if it is constant), `judged`, `reported`, `line`, `comment` and
    `uses` (the outline of a used metric, or None). That of an `on` also has `tools` and
    `conditions`. An edge has `branches`, their texts, and `reads`.
    The graph has `name`, `start` and `comment`.
    """
    import networkx as nx

    graph: nx.DiGraph[str] = nx.DiGraph(
        name=definition.name,
        start=definition.per_unit or definition.start,
        comment=definition.description,
    )
    source = definition.source
    for name, node in definition.nodes.items():
        reported = name in definition.reported
        graph.add_node(
            name,
            **_describe(node.kind, node.written, source),
            reported=reported,
            comment=definition.comments[name],
        )
    if per_unit := definition.per_unit:
        whole = definition.nodes[per_unit].written
        line = next(line for line in definition.written.body if line.span == whole.span)
        assert isinstance(line, syntax.Setting)
        conditions = [f"if {source.excerpt(part.span)}" for part in line.clauses[-1].conditions]
        head = source.excerpt(whole.span)
        graph.nodes[per_unit].update(
            named=False, head=head, tools=definition.tools, conditions=tuple(conditions)
        )
        _edge(graph, per_unit, definition.start)["branches"] = (EACH_UNIT,)
    reads: list[tuple[str, str]] = []
    for name, node in definition.nodes.items():
        reads += [(name, read.node) for read in (*node.reads, *node.branch_reads[None])]
        for branch in node.routing.everything():
            target, written = branch.target, branch.written.target
            if not isinstance(target, str):
                assert not isinstance(written, syntax.Name)
                attributes = _describe(target, written, source)
                target = leaf_name(name, branch.text)
                graph.add_node(target, **attributes, reported=False, comment="")
                reads += [(target, read.node) for read in node.branch_reads[branch.text]]
            if target in graph:
                _edge(graph, name, target)["branches"] += (branch.text,)
    for reader, read in reads:
        # Reading the answer of a node further up would look like a cycle, and is none.
        if read in graph and not nx.has_path(graph, read, reader):
            _edge(graph, reader, read)["reads"] = True
    return graph


def _edge(graph: nx.DiGraph[str], tail: str, head: str) -> dict[str, Any]:
    if not graph.has_edge(tail, head):
        graph.add_edge(tail, head, branches=(), reads=False)
    return graph.edges[tail, head]


def _describe(
    kind: Behaviour, written: syntax.Node | syntax.Skip, source: Source
) -> dict[str, Any]:
    node = written if isinstance(written, syntax.Node) else None
    bounds = kind.bounds()
    has_reason = kind.keyword != "require"  # That one is shown at its exit.
    return {
        "kind": kind.keyword,
        "named": bool(node and node.name),
        "head": _wording(node.head, source) if node else "",
        "settings": tuple(
            source.excerpt(line.span)
            for line in (node.body if node else ())
            if isinstance(line, syntax.Setting)
        ),
        "reason": _wording(written.reason, source) if written.reason and has_reason else "",
        "score": float(bounds[0]) if bounds and bounds[0] == bounds[1] else None,
        "judged": any(kind.judges()),
        "line": source.position(written.span.start)[0],
        "uses": outline(kind.used) if kind.used else None,
    }


def _wording(written: syntax.Expression, source: Source) -> str:
    """Text without its quotes and escapes; any other expression as it is written."""
    if not isinstance(written, syntax.Text):
        return source.excerpt(written.span)
    parts = (p if isinstance(p, str) else f"${{{source.excerpt(p.span)}}}" for p in written.parts)
    return "".join(parts)
