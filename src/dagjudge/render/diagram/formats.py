"""A scene as DOT, as an SVG that is fit to embed, and as Mermaid. Users' text is escaped."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from html import escape
from itertools import groupby
from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element, fromstring, tostring

from dagjudge.model.values import printable
from dagjudge.render.diagram.scene import (
    ERROR,
    FADED,
    INK,
    LINE,
    MUTED,
    Edge,
    Line,
    Role,
    Scene,
    Vertex,
    lines,
    look_of,
    tint,
)

if TYPE_CHECKING:
    from graphviz import Digraph

# The fonts of each list share their widths, so that an SVG fits its boxes on any machine.
SANS = "Helvetica,Arial,Liberation Sans,sans-serif"
MONO = "Menlo,DejaVu Sans Mono,Liberation Mono,Courier New,monospace"
_SIZES: dict[Role, int] = {"name": 13, "score": 15, "code": 10, "note": 9}
_COLOURS: dict[Role, str] = {"note": MUTED, "error": ERROR}
_BOLD = ("name", "score", "answer", "error")
_SPACE = '<tr><td height="3"></td></tr>'
_GAP = " "
"""As a label, it makes an edge as long as a labelled one."""


def dot_of(scene: Scene, **attributes: str) -> str:
    from graphviz import Digraph

    graph = Digraph(
        graph_attr={"fontname": SANS, "nodesep": "0.35", "ranksep": "0.4", "pad": "0.25"}
        | attributes,
        node_attr={"fontname": SANS, "margin": "0.14,0.09", "penwidth": "1.3", "height": "0.3"},
        edge_attr={"fontname": SANS, "fontsize": "11", "arrowsize": "0.7"},
    )
    title = _table(
        _rows([*lines("score", scene.title), *scene.policy, *scene.subtitle], INK, align="center")
    )
    graph.node("start", title, id="start", shape="plain")
    _add_frame(graph, scene, "")
    graph.edge("start", scene.vertices[scene.start].id, id="entry", color=LINE, penwidth="1.2")
    for edge in scene.edges:
        _add_edge(graph, edge)
    return str(graph.source)


def _add_frame(graph: Digraph, scene: Scene, frame: str) -> None:
    for vertex in scene.within(frame):
        _add_vertex(graph, vertex, scene.column_of(vertex))
        if vertex.name in scene.frames:
            with graph.subgraph(name=f"cluster_{vertex.id}") as inner:
                label = _table(_rows(lines("note", scene.frames[vertex.name]), MUTED))
                inner.attr(label=label, labeljust="l", style="rounded", color=FADED, margin="14")
                inner.attr(id=f"frame_{vertex.id}")
                _add_frame(inner, scene, vertex.name)


def _add_vertex(graph: Digraph, vertex: Vertex, column: str) -> None:
    look, colour = look_of(vertex.kind), vertex.colour
    align = "left" if vertex.is_named else "center"
    caption = _font(vertex.caption.upper(), colour, 8, bold=True)
    rows = [_row([caption], align)] * vertex.is_named
    rows += _rows(vertex.lines, colour, align, faded=vertex.is_faded)
    if vertex.outcome:
        rows += [f"{_SPACE}<hr/>{_SPACE}"]
        rows += _rows(vertex.outcome, colour, align)
    graph.node(
        vertex.id,
        _table(rows, colour),
        id=vertex.id,
        group=column or None,
        shape=look.shape,
        style=look.style,
        color=colour,
        fillcolor="#ffffff" if vertex.is_faded else tint(colour),
    )


def _add_edge(graph: Digraph, edge: Edge) -> None:
    attributes = {"id": edge.id, "color": edge.colour, "penwidth": str(edge.width)}
    if edge.role == "branch":
        ink = FADED if edge.is_faded else INK
        texts = [_font(line.text, ink, 11) for line in lines("text", edge.branch)]
        texts += [_font(edge.count, INK, 11, bold=True)] * bool(edge.count)
        attributes["label"] = _table([_row(texts or [" "], "left", padding=4)])
        # An arrowhead grows with its line, and soon looks clumsy.
        attributes["arrowsize"] = "0.7" if edge.width < 3 else "0.5"
    elif edge.role == "reads":
        # The node that is read hangs below its reader, and its data flows up.
        attributes |= {"style": "dashed", "dir": "back", "arrowtail": "vee", "label": _GAP}
    else:
        attributes |= {"style": "dotted", "arrowhead": "empty", "label": _GAP}
    if edge.is_in_chain:
        attributes["weight"] = "8"
    elif edge.tail.kind == "require" and edge.role == "branch" and not edge.tail.inside:
        with graph.subgraph(graph_attr={"rank": "same"}) as row:  # The exit stands beside it.
            row.node(edge.tail.id)
            row.node(edge.head.id)
    graph.edge(edge.tail.id, edge.head.id, **attributes)


def _table(rows: Iterable[str], rule: str = LINE) -> str:
    layout = 'border="0" cellborder="0" cellspacing="0" cellpadding="0"'
    return f'<<table {layout} color="{rule}">{"".join(rows)}</table>>'


def _rows(shown: list[Line], accent: str, align: str = "left", *, faded: bool = False) -> list[str]:
    rows = []
    for role, group in groupby(shown, lambda line: line.role):
        colour = FADED if faded else accent if role == "score" else _COLOURS.get(role, INK)
        size, face = _SIZES.get(role, 11), MONO if role == "code" else SANS
        rows.append(_row([_font(t, colour, size, role in _BOLD, face) for _, t in group], align))
    return rows


def _row(texts: list[str], align: str, padding: int = 2) -> str:
    inner = "".join(f'<tr><td align="{align}" height="13">{text}</td></tr>' for text in texts)
    layout = 'border="0" cellspacing="0" cellpadding="0"'
    return f'<tr><td cellpadding="{padding}"><table {layout}>{inner}</table></td></tr>'


def _font(text: str, colour: str, size: int, bold: bool = False, face: str = SANS) -> str:
    # Graphviz reads `\N` and the like even here.
    safe = escape(text, quote=False).replace("\\", "\\\\").replace("]", "&#93;")
    content = f"<b>{safe}</b>" if bold else safe
    return f'<font face="{face}" point-size="{size}" color="{colour}">{content}</font>'


_TONES = {INK: "ink", MUTED: "muted", FADED: "faint", ERROR: "error"}


def annotated(drawn: bytes, scene: Scene) -> str:
    root = fromstring(drawn)
    parts: dict[str, Vertex | Edge] = {vertex.id: vertex for vertex in scene.vertices.values()}
    parts |= {edge.id: edge for edge in scene.edges}
    for element in list(root.iter()):
        element.tag = element.tag.rpartition("}")[2]
    for group in root.iter("g"):
        part = parts.get(group.attrib.pop("id", ""))
        for title in group.findall("title"):
            if isinstance(part, Vertex):
                title.text = printable(part.tooltip)
            else:
                group.remove(title)
        if part:
            _mark(group, part)
    for text in root.iter("text"):
        if text.get("font-family") == SANS:
            del text.attrib["font-family"]
        text.set("class", _TONES.get(text.get("fill", ""), "accent"))
    root.attrib |= {
        "xmlns": "http://www.w3.org/2000/svg",
        "font-family": SANS,
        "text-rendering": "geometricPrecision",
        "aria-label": f"Diagram of {scene.title}",
    }
    return tostring(root, encoding="unicode") + "\n"


def _mark(group: Element, part: Vertex | Edge) -> None:
    data: dict[str, object]
    if isinstance(part, Vertex):
        data = {"node": part.name, "line": part.line, "kind": part.kind}
    elif part.role == "branch":
        data = {"from": part.tail.name, "branch": part.branch, "to": part.head.name}
    else:
        data = {"reader": part.tail.name, "read": part.head.name}
    group.attrib |= {f"data-{key}": printable(str(value)) for key, value in data.items()}
    # A page's style sheet can restyle the part from `currentColor`.
    group.set("color", part.colour)
    if part.is_faded:
        group.set("class", f"{group.get('class')} untaken")


# Labels are read as Mermaid, then Markdown, then HTML, so all but the harmless is spelt by number.
_SYNTAX = re.compile(r"[^\w ,.?'=/·→…]|(?<![^\W_])_|_(?![^\W_])|(?<=\d)\.(?!\d)|(?<=www)\.")
# Mermaid 11 looks for `$$`, `\n` and icons in the decoded label. A word joiner hides them.
_DECODED_SYNTAX = re.compile(r"(?<=\$)(?=\$)|(?<=\\)(?=n)|(?<=:)(?=fa-)")
_TAGS = {"name": "b", "score": "b", "answer": "b", "error": "b", "note": "i"}
# Labels are wrapped already, and Mermaid would wrap them again.
_SETTINGS = "%%{init: {'flowchart': {'wrappingWidth': 360}}}%%"


def mermaid_of(scene: Scene) -> str:
    statements = [
        _SETTINGS,
        f'start["{_label([*lines("score", scene.title), *scene.policy, *scene.subtitle])}"]',
        *_frame(scene, ""),
        *map(_edge, scene.edges),
        f"start --> {scene.vertices[scene.start].id}",
        "style start fill:none,stroke:none",
        *map(_vertex_style, scene.vertices.values()),
        *(
            f"linkStyle {number} stroke:{edge.colour},stroke-width:{edge.width}px"
            for number, edge in enumerate(scene.edges)
        ),
    ]
    return "flowchart TD\n" + "".join(f"  {statement}\n" for statement in statements)


def _frame(scene: Scene, frame: str) -> Iterator[str]:
    for vertex in scene.within(frame):
        opening, closing = look_of(vertex.kind).brackets
        caption = lines("note", vertex.caption) * vertex.is_named
        yield f'{vertex.id}{opening}"{_label(caption + vertex.lines + vertex.outcome)}"{closing}'
        if vertex.name in scene.frames:
            yield f'subgraph in_{vertex.id} ["{_escape(scene.frames[vertex.name])}"]'
            yield from (f"  {statement}" for statement in _frame(scene, vertex.name))
            yield "end"
            yield f"style in_{vertex.id} fill:none,stroke:{FADED}"


def _edge(edge: Edge) -> str:
    if edge.role == "branch":
        label = _label(lines("text", edge.branch) + lines("answer", edge.count))
        return f'{edge.tail.id} -->|"{label or " "}"| {edge.head.id}'
    return f"{edge.tail.id} -.->|{edge.role}| {edge.head.id}"


def _vertex_style(vertex: Vertex) -> str:
    fill, ink = ("#ffffff", FADED) if vertex.is_faded else (tint(vertex.colour), INK)
    return f"style {vertex.id} fill:{fill},stroke:{vertex.colour},color:{ink}"


def _label(shown: Iterable[Line]) -> str:
    tagged = ((_TAGS.get(role), _escape(text)) for role, text in shown)
    return "<br>".join(f"<{tag}>{text}</{tag}>" if tag else text for tag, text in tagged)


def _escape(text: str) -> str:
    return _SYNTAX.sub(lambda found: f"#{ord(found[0])};", _DECODED_SYNTAX.sub("\u2060", text))
