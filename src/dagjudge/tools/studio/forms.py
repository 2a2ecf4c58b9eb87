"""A metric as the page's forms show it: `MetricForm` in `frontend/src/studio/types.ts`.

It is read from the syntax tree, so a metric that does not compile yet can still be edited.
"""

from typing import Any

import networkx as nx

from dagjudge.engine.outline import leaf_name
from dagjudge.language import syntax
from dagjudge.language.source import Source
from dagjudge.nodes import KINDS
from dagjudge.tools.editing.edits import branch_label, comment_of, written
from dagjudge.tools.editing.project import Project
from dagjudge.tools.editing.symbols import mentions

Form = dict[str, Any]


def metric_form(metric: syntax.Metric, source: Source) -> Form:
    nodes = {n.name.text: n for n in reversed(metric.body) if isinstance(n, syntax.Node) and n.name}
    return {
        "name": metric.name.text,
        "comment": comment_of(source, metric),
        "line": source.position(metric.span.start)[0],
        "parameters": [source.excerpt(parameter.span) for parameter in metric.parameters],
        "settings": _settings(metric.body, source),
        "nodes": [_node(node, source) for node in sorted(nodes.values(), key=lambda n: n.span)],
    }


def _node(node: syntax.Node, source: Source) -> Form:
    kind = KINDS.get(node.kind.text)
    return {
        "name": node.name.text if node.name else "",
        "kind": node.kind.text,
        "comment": comment_of(source, node) if node.name else "",
        "line": source.position(node.span.start)[0],
        "head": _piece(node.head, source),
        "reason": node.reason and _piece(node.reason, source),
        "takes": kind.settings if kind else (),
        "exits": kind.exits if kind else (),
        "settings": _settings(node.body, source),
        "branches": [_branch(b, source) for b in node.body if isinstance(b, syntax.Branch)],
    }


def _branch(branch: syntax.Branch, source: Source) -> Form:
    pattern, target = branch.pattern, branch.target
    form: Form = {"label": branch_label(branch, source), "pattern": written(source, pattern.span)}
    if isinstance(pattern, syntax.Label):
        form["option"] = _piece(pattern.text, source)
        form["description"] = pattern.description and _piece(pattern.description, source)
    if isinstance(target, syntax.Name):
        return form | {"node": target.text}
    if isinstance(target, syntax.Node):
        return form | {"verdict": _node(target, source)}
    return form | {"skip": {"reason": target.reason and _piece(target.reason, source)}}


def _settings(body: tuple[syntax.Statement, ...], source: Source) -> list[Form]:
    return [
        {
            "name": line.name.text,
            "value": written(source, line.span).removeprefix(line.name.text).strip(),
            "clauses": [_clause(clause, source) for clause in line.clauses],
        }
        for line in body
        if isinstance(line, syntax.Setting)
    ]


def _clause(clause: syntax.Clause, source: Source) -> Form:
    parts = {"value": clause.value, "upper": clause.upper, "note": clause.note}
    pieces = {key: _piece(part, source) for key, part in parts.items() if part}
    return {"name": clause.name and clause.name.text, "code": written(source, clause.span)} | pieces


def _piece(expression: syntax.Expression, source: Source) -> Form:
    """Text also comes as `prose`: with no quotes or escapes, but for that of a plain `${`."""
    piece = {"code": written(source, expression.span)}
    if isinstance(expression, syntax.Text):
        piece["prose"] = "".join(
            part.replace("${", "\\${")
            if isinstance(part, str)
            else f"${{{source.excerpt(part.span)}}}"
            for part in expression.parts
        )
    return piece


def unchecked_outline(metric: syntax.Metric, source: Source, project: Project) -> "nx.DiGraph[str]":
    """What `outline` would give, as far as the text alone tells."""
    form = metric_form(metric, source)
    graph: nx.DiGraph[str] = nx.DiGraph(name=form["name"], comment=form["comment"])
    graph.add_nodes_from((node["name"], _vertex(node)) for node in form["nodes"])
    for node in form["nodes"]:
        for branch in node["branches"]:
            target = branch.get("node") or leaf_name(node["name"], branch["label"])
            if "node" not in branch:
                graph.add_node(target, **_vertex(branch.get("verdict") or branch["skip"]))
            if target in graph:
                _join(graph, node["name"], target)["branches"] += (branch["label"],)
    named = [found for found in mentions(source, project) if found.symbol.role == "node"]
    for line in metric.body:
        if isinstance(line, syntax.Node) and line.name:
            for read in (m.symbol.name for m in named if line.span.holds(m.span.start)):
                is_new = read in graph and not graph.has_edge(line.name.text, read)
                if is_new and not nx.has_path(graph, read, line.name.text):
                    _join(graph, line.name.text, read)["reads"] = True
    starts = [setting["value"] for setting in form["settings"] if setting["name"] == "start"]
    roots = [name for name in graph if not graph.in_degree(name)]
    graph.graph["start"] = next(iter([*starts, *roots, *graph]), "")
    return graph


def _join(graph: "nx.DiGraph[str]", tail: str, head: str) -> dict[str, Any]:
    if not graph.has_edge(tail, head):
        graph.add_edge(tail, head, branches=(), reads=False)
    return graph.edges[tail, head]


def _vertex(node: Form) -> Form:
    head, reason = node.get("head") or {}, node["reason"] or {}
    is_number = head.get("code", "").replace(".", "", 1).isdecimal()
    return {
        "kind": node.get("kind", "skip"),
        "named": bool(node.get("name")),
        "comment": node.get("comment", ""),
        "head": head.get("prose", head.get("code", "")),
        "settings": [f"{line['name']} {line['value']}" for line in node.get("settings", ())],
        "reason": reason.get("prose", ""),
        "score": min(float(head["code"]), 1) if is_number else None,
        "judged": "prose" in head,
        "reported": False,
        "line": node.get("line", 0),
        "uses": None,
    }
