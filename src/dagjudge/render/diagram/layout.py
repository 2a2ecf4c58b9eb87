"""Runs Graphviz, and has it place a scene's boxes and curves for the pages to draw.

Units are CSS pixels. The sizes of text are those of `frontend/src/styles/diagram.css`.
"""

import json
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from dagjudge.errors import DagjudgeError
from dagjudge.model.values import printable
from dagjudge.render.diagram.scene import Edge, Line, Role, Scene, Vertex, columns, lines

_ONE_AT_A_TIME = threading.Lock()
"""Graphviz keeps its state in globals."""


class NoGraphviz(DagjudgeError):
    """Neither way of drawing is there."""


def draw(dot: str, format: str) -> bytes:
    try:
        from pygraphviz import AGraph
    except ImportError as missing:
        return _draw_with_program(dot, format, missing)
    with _ONE_AT_A_TIME, _hushed():
        return bytes(AGraph(string=dot).draw(format=format, prog="dot"))


def _draw_with_program(dot: str, format: str, missing: ImportError) -> bytes:
    import graphviz

    try:
        return bytes(graphviz.pipe("dot", format, dot.encode(), quiet=True))
    except graphviz.ExecutableNotFound:
        raise NoGraphviz(
            f"Pictures need Graphviz, but pygraphviz does not load ({missing}) and there is no "
            "`dot` program. Install Graphviz, or write a .dot or .mmd file, which need neither."
        ) from None
    except graphviz.CalledProcessError as error:
        raise DagjudgeError(f"`dot` failed: {error.stderr.decode(errors='replace')}") from None


@contextmanager
def _hushed() -> Iterator[None]:
    """The bundled fontconfig complains, from C, about the configuration of any newer one."""
    standard_error, nowhere = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 2)
    try:
        yield
    finally:
        os.dup2(standard_error, 2)
        os.close(standard_error)
        os.close(nowhere)


_LETTER: dict[Role, float] = {"name": 8.8, "score": 9.5, "code": 7.3, "note": 6.0}
_USUAL_LETTER = 6.8
_LINE, _PADDING, _MARGIN, _CAPTION, _FOOTER = 18, 26, 16, 18, 44
_LEAST_NAMED, _LEAST_LEAF = 200, 72
_COUNT_AND_BUTTON = 84
"""The room beside a branch's label. It is always kept, so that counts move nothing."""


def layout_of(scene: Scene) -> dict[str, Any]:
    """JSON data, as `Layout` in `frontend/src/shared/types.ts` describes it."""
    placed = _placed("\n".join(_statements(scene)))
    _, _, width, height = map(float, placed["bb"].split(","))
    parts = {part["id"]: part for part in (*placed["objects"], *placed.get("edges", ()))}

    def point(spelt: str) -> tuple[float, float]:
        x, y = map(float, spelt.split(",")[-2:])
        return round(x + _MARGIN, 1), round(height - y + _MARGIN, 1)

    def box(id: str) -> tuple[float, ...]:
        if "bb" in (part := parts[id]):
            left, bottom, right, top = part["bb"].split(",")
            (x, y), (far, low) = point(f"{left},{top}"), point(f"{right},{bottom}")
            return x, y, far - x, low - y
        (x, y), (w, h) = (
            point(part["pos"]),
            (float(part[side]) * 72 for side in ("width", "height")),
        )
        return round(x - w / 2), round(y - h / 2), round(w), round(h)

    def course(id: str) -> dict[str, Any]:
        tip, *curve = map(point, parts[id]["pos"].split())
        return {"curve": curve, "tip": tip, "label": _on_curve(curve, point(parts[id]["lp"])[1])}

    edges = [_edge(edge) | course(edge.id) for edge in scene.edges]
    if start := scene.vertices.get(scene.start):
        entry = _edge(Edge("entry", start, start, "runs")) | {"role": "entry", "tail": ""}
        edges.insert(0, entry | course("entry"))
    return {
        "size": (width + 2 * _MARGIN, height + 2 * _MARGIN),
        "title": {"name": printable(scene.title), "box": box("title"), "lines": _title(scene)},
        "vertices": [
            _vertex(vertex) | {"box": box(vertex.id)} for vertex in scene.vertices.values()
        ],
        "edges": edges,
        "frames": [
            {"name": printable(metric), "box": box(f"frame_{scene.vertices[user].id}")}
            for user, metric in scene.frames.items()
        ],
    }


@lru_cache(maxsize=32)
def _placed(dot: str) -> Any:
    return json.loads(draw(dot, "json0"))


def _statements(scene: Scene) -> Iterator[str]:
    """DOT that holds only sizes, so no user's text is in it and no font decides it."""
    yield 'digraph { nodesep=0.3; ranksep=0.5; node [shape=box fixedsize=true label=""]'
    title = [Line("score", scene.title), *scene.policy]
    yield _box("title", max(_width(title), _LEAST_NAMED), (len(title) + 1) * _LINE + 16)
    yield from _frame(scene, "")
    if scene.start in scene.vertices:
        yield f"title -> {scene.vertices[scene.start].id} [id=entry weight=4 {_label(1)}]"
    for edge in scene.edges:
        is_branch = edge.role == "branch"
        room = columns(_text(edge)) * _USUAL_LETTER + _COUNT_AND_BUTTON if is_branch else 1
        # The node that is read hangs below its reader, and its data flows up.
        direction = "dir=back" if edge.role == "reads" else "weight=8" * edge.is_in_chain
        yield f"{edge.tail.id} -> {edge.head.id} [id={edge.id} {direction} {_label(room)}]"
    yield "}"


def _frame(scene: Scene, frame: str) -> Iterator[str]:
    for vertex in scene.within(frame):
        height = len(vertex.lines) * _LINE + 20 + (_CAPTION + _FOOTER) * vertex.is_named
        least = _LEAST_NAMED if vertex.is_named else _LEAST_LEAF
        yield _box(vertex.id, max(_width(vertex.lines), least), height)
        if column := scene.column_of(vertex):
            yield f"{vertex.id} [group={column}]"
        if vertex.name in scene.frames:
            yield f'subgraph cluster_{vertex.id} {{ id=frame_{vertex.id}; label=" "; margin=16'
            yield from _frame(scene, vertex.name)
            yield "}"


def _box(id: str, width: float, height: float) -> str:
    return f"{id} [id={id} width={width / 72:.3f} height={height / 72:.3f}]"


def _label(width: float) -> str:
    size = f'width="{round(width)}" height="24"'
    return f'label=<<table border="0" cellspacing="0"><tr><td {size}></td></tr></table>>'


def _width(shown: Sequence[Line]) -> float:
    widths = (columns(text) * _LETTER.get(role, _USUAL_LETTER) for role, text in shown)
    return max(widths, default=0) + _PADDING


def _on_curve(curve: Sequence[tuple[float, float]], y: float) -> tuple[float, float]:
    """Graphviz puts a label beside its edge. The pages put it on the edge, at the same height."""

    def at(first: int, t: float) -> tuple[float, float]:
        weights = (1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t * t * (1 - t), t**3
        pairs = list(zip(weights, curve[first : first + 4], strict=True))
        across, down = (round(sum(w * point[axis] for w, point in pairs), 1) for axis in (0, 1))
        return across, down

    points = (at(first, step / 24) for first in range(0, len(curve) - 3, 3) for step in range(25))
    return min(points, key=lambda point: abs(point[1] - y))


def _title(scene: Scene) -> list[Line]:
    facts = " · ".join(text for _, text in scene.subtitle)
    return [*scene.policy, *[Line("note", facts)] * bool(facts)]


def _vertex(vertex: Vertex) -> dict[str, Any]:
    return {
        "name": printable(vertex.name),
        "kind": vertex.kind,
        "named": vertex.is_named,
        "reported": vertex.is_reported,
        "lines": vertex.lines,
        "footer": [
            Line(role, fact)
            for role, text in sorted(vertex.outcome, key=lambda line: line.role != "error")
            for fact in text.split(" · ")
        ],
        "tooltip": printable("\n".join([vertex.tooltip, *(text for _, text in vertex.outcome)])),
        "score": vertex.score,
        "faded": vertex.is_faded,
    }


def _edge(edge: Edge) -> dict[str, Any]:
    return {
        "tail": printable(edge.tail.name),
        "head": printable(edge.head.name),
        "role": edge.role,
        "branch": printable(edge.branch),
        "text": _text(edge),
        "count": edge.count,
        "width": edge.width,
        "faded": edge.is_faded,
    }


def _text(edge: Edge) -> str:
    return "".join(text for _, text in lines("text", edge.branch, 1))
