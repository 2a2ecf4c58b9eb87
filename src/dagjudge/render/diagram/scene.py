"""What a diagram shows, before it has a format: its vertices and edges, their looks and text."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple
from unicodedata import east_asian_width

from dagjudge.errors import DagjudgeError
from dagjudge.model.result import PER_UNIT_KINDS
from dagjudge.model.values import as_text, composed, counted, printable

if TYPE_CHECKING:
    import networkx as nx

INK, MUTED, LINE, FADED, ERROR = "#1c2230", "#5d6677", "#6b7486", "#a9b0bd", "#b3128c"
_FAILING, _MIDDLING, _PASSING = "#d92d20", "#c98400", "#12915a"


class Look(NamedTuple):
    colour: str
    shape: str = "box"
    style: str = "filled"
    brackets: tuple[str, str] = ("[", "]")
    """Mermaid's way to write the shape."""


_LOOKS = {
    "check": Look("#4b5a72"),
    "require": Look("#0f766e", style="filled,bold"),
    **dict.fromkeys(PER_UNIT_KINDS, Look("#1f2937", style="filled,rounded", brackets=("([", "])"))),
    "task": Look("#9a5b2c", "note", brackets=(">", "]")),
    "binary": Look("#2563eb", style="filled,rounded", brackets=("(", ")")),
    "nonbinary": Look("#7c3aed", "folder", brackets=("{{", "}}")),
    "geval": Look("#0b7fab", "tab", brackets=("[/", "\\]")),
    "qag": Look("#0d8577", "box3d", brackets=("[(", ")]")),
    "arena": Look("#c2410c", style="filled,diagonals", brackets=("[/", "/]")),
    "similar": Look("#be185d", "cds", brackets=("[\\", "\\]")),
    "use": Look("#4f46e5", "component", brackets=("[[", "]]")),
    "verdict": Look("#374151", style="filled,rounded,bold", brackets=("([", "])")),
    "skip": Look(LINE, style="filled,rounded,dashed", brackets=("([", "])")),
}


def look_of(kind: str) -> Look:
    return _LOOKS.get(kind, Look("#5b6b8c", style="filled,rounded", brackets=("(", ")")))


def score_colour(score: float) -> str:
    """From red at 0 through amber to green at 1."""
    if score < 0.5:
        return _mix(_FAILING, _MIDDLING, score * 2)
    return _mix(_MIDDLING, _PASSING, score * 2 - 1)


def tint(colour: str) -> str:
    return _mix(colour, "#ffffff", 0.92)


def _mix(first: str, second: str, share: float) -> str:
    channels = zip(bytes.fromhex(first[1:]), bytes.fromhex(second[1:]), strict=True)
    return "#" + bytes(round(a + (b - a) * share) for a, b in channels).hex()


_FILLER = "\0"


def columns(text: str) -> int:
    return sum(1 + (east_asian_width(character) in "WF") for character in text)


def wrap(text: str, width: int, most: int) -> list[str]:
    """At most `most` lines of `width` columns. Korean, Chinese and Japanese take two a letter."""
    line = printable(composed(" ".join(text.split())[: width * most * 4]))
    padded = "".join(_FILLER + c if east_asian_width(c) in "WF" else c for c in line)
    lines = [part.replace(_FILLER, "") for part in textwrap.wrap(padded, width)]
    lines = [part for part in lines if part]
    return [*lines[: most - 1], f"{lines[most - 1]}…"] if len(lines) > most else lines


Role = Literal["name", "score", "policy", "text", "code", "note", "answer", "error"]
_COLUMNS: dict[Role, int] = {"note": 42, "policy": 38}
_REQUIREMENT_COLUMNS = 48
_MOST_SETTINGS = 4
_MOST_TOOLS = 8
_MOST_EXPANDED = 500


class Line(NamedTuple):
    role: Role
    text: str


def lines(role: Role, text: str, most: int = 2, width: int = 0) -> list[Line]:
    return [Line(role, part) for part in wrap(text, width or _COLUMNS.get(role, 36), most)]


class TooLarge(DagjudgeError):
    """Metrics that use others many times over multiply when they are expanded."""


@dataclass
class Vertex:
    id: str
    name: str
    kind: str
    line: int
    inside: str
    """The `use` node whose metric it belongs to, if any."""
    lines: list[Line]
    tooltip: str
    score: float | None
    is_named: bool
    is_reported: bool
    outcome: list[Line] = field(default_factory=list)
    """What the results say about it."""
    is_faded: bool = False
    has_erred: bool = False

    @property
    def caption(self) -> str:
        return f"{self.kind} · reported" if self.is_reported else self.kind

    @property
    def colour(self) -> str:
        if self.is_faded or self.has_erred:
            return FADED if self.is_faded else ERROR
        is_scored = self.kind == "verdict" and self.score is not None
        return score_colour(self.score or 0) if is_scored else look_of(self.kind).colour


@dataclass
class Edge:
    id: str
    tail: Vertex
    head: Vertex
    role: Literal["branch", "reads", "runs"]
    branch: str = ""
    count: str = ""
    width: float = 1.2
    is_faded: bool = False

    @property
    def colour(self) -> str:
        return FADED if self.is_faded else LINE

    @property
    def is_in_chain(self) -> bool:
        """Whether it leads on from an `on` or a requirement that holds. Those run straight down."""
        is_onward = self.tail.kind == "require" and self.branch == "yes"
        return is_onward or self.tail.kind in PER_UNIT_KINDS


@dataclass
class Scene:
    title: str
    start: str
    policy: list[Line]
    """The comment above the metric."""
    subtitle: list[Line] = field(default_factory=list)
    vertices: dict[str, Vertex] = field(default_factory=dict)
    edges: list[Edge] = field(default_factory=list)
    frames: dict[str, str] = field(default_factory=dict)
    """The metric that each expanded `use` node runs."""

    @classmethod
    def of(cls, graph: nx.DiGraph[str], *, expand: bool) -> Scene:
        scene = cls(graph.graph["name"], graph.graph["start"], _comment(graph.graph))
        scene._add(graph, None, expand)
        return scene

    def within(self, frame: str) -> list[Vertex]:
        return [vertex for vertex in self.vertices.values() if vertex.inside == frame]

    def column_of(self, vertex: Vertex) -> str:
        """Graphviz's `group`, which puts a chain of requirements in one column."""
        is_linked = any(
            e.is_in_chain and (vertex is e.tail or vertex is e.head) for e in self.edges
        )
        frame = self.vertices[vertex.inside].id if vertex.inside else ""
        return f"chain{frame}" if is_linked else ""

    def _add(self, graph: nx.DiGraph[str], user: Vertex | None, expand: bool) -> None:
        if user and len(self.vertices) > _MOST_EXPANDED:
            raise TooLarge(
                f"Expanded, `{self.title}` has over {_MOST_EXPANDED} nodes. "
                "Draw the metrics that it uses one by one."
            )
        prefix = f"{user.name}." if user else ""
        own = {}
        for name, node in graph.nodes(data=True):
            vertex = _vertex(f"n{len(self.vertices)}", name, node, user)
            self.vertices[prefix + name] = own[name] = vertex
        for tail, head, edge in graph.edges(data=True):
            for branch in edge["branches"]:
                self._join(own[tail], own[head], "branch", branch)
            if edge["reads"]:
                self._join(own[tail], own[head], "reads")
        if user:
            self.frames[user.name] = graph.graph["name"]
            self._join(user, own[graph.graph["start"]], "runs")
        for name, node in graph.nodes(data=True):
            if expand and node["uses"]:
                self._add(node["uses"], own[name], expand)

    def _join(self, tail: Vertex, head: Vertex, role: Any, branch: str = "") -> None:
        self.edges.append(Edge(f"e{len(self.edges)}", tail, head, role, branch))


def _vertex(id: str, name: str, node: Mapping[str, Any], user: Vertex | None) -> Vertex:
    wording = filter(None, (node.get("comment"), node["head"], *node["settings"], node["reason"]))
    return Vertex(
        id=id,
        name=f"{user.name}.{name}" if user else name,
        kind=node["kind"],
        # A used metric may be in another file, where its own lines would mislead.
        line=user.line if user else node["line"],
        inside=user.name if user else "",
        lines=_wording(name, node),
        tooltip="\n".join([f"{node['kind']} {name}", *wording]),
        score=node["score"],
        is_named=node["named"],
        is_reported=node["reported"] and not user,
    )


def _comment(attributes: Mapping[str, Any]) -> list[Line]:
    """A run file of version 1 has no comments."""
    return lines("policy", attributes.get("comment") or "", 6)


def _wording(name: str, node: Mapping[str, Any]) -> list[Line]:
    shown = lines("name", name) if node["named"] else []
    shown += _comment(node)
    if tools := node.get("tools"):
        shown += lines("note", "for each call of")
        shown += [line for tool in tools[:_MOST_TOOLS] for line in lines("name", tool)]
        shown += lines("note", f"and {len(tools) - _MOST_TOOLS} more" * (len(tools) > _MOST_TOOLS))
        shown += lines("code", " ".join(node["conditions"]), 6)
    elif node["kind"] == "skip":
        shown += lines("score", "skip")
    elif node["kind"] == "verdict" and node["score"] is not None:
        shown += lines("score", as_text(node["score"]))
    elif node["kind"] != "verdict" or node["head"] != "null":
        is_prose = node["judged"] and node["kind"] not in ("use", "similar")
        width = _REQUIREMENT_COLUMNS if node["kind"] == "require" else 0
        shown += lines("text" if is_prose else "code", node["head"], 6, width)
    shown += lines("text", node["reason"], 4)
    settings = [line for line in node["settings"] if not line.startswith("example ")]
    examples = len(node["settings"]) - len(settings)
    # One more setting takes no more room than the line that says it is left out.
    kept = settings if len(settings) <= _MOST_SETTINGS + 1 else settings[:_MOST_SETTINGS]
    for setting in kept:
        shown += lines("note", setting, 3)
    if left_out := len(settings) - len(kept):
        shown += lines("note", f"… {left_out} more settings")
    return shown + lines("note", counted(examples, "example") if examples else "")
