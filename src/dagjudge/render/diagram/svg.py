"""Graphviz's SVG, made fit to embed: no ids to clash, and data attributes for scripts."""

from xml.etree.ElementTree import Element, fromstring, tostring

from dagjudge.model.values import printable
from dagjudge.render.diagram.dot import SANS
from dagjudge.render.diagram.scene import Edge, Scene, Vertex
from dagjudge.render.diagram.style import ERROR, FADED, INK, MUTED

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
