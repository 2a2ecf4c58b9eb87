"""The data that Python writes for both web pages. Figures are text, so no script rounds them again.

`make frontend` generates `frontend/src/shared/types.ts` from this module.
"""

from typing import Literal, NotRequired

from typing_extensions import TypeAliasType, TypedDict

Outcome = TypeAliasType(
    "Outcome", Literal["passed", "failed", "error", "skipped", "labelled", "pending"]
)
Tone = TypeAliasType("Tone", Outcome | Literal["partial", "plain"])

# Values

Value = TypeAliasType("Value", "str | list[Value] | MapValue | CodeValue | MediaValue")
Entry = TypeAliasType("Entry", tuple[str, Value])
Images = TypeAliasType("Images", dict[str, str])


class Media(TypedDict):
    kind: str
    digest: NotRequired[str]
    """The key of its data URL in `Images`."""
    url: NotRequired[str]


class MapValue(TypedDict):
    entries: list[Entry]


class CodeValue(TypedDict):
    code: str


class MediaValue(TypedDict):
    media: Media


# Results


class Place(TypedDict):
    """A place in a case. `start` and `end` count code points."""

    path: str
    start: NotRequired[int]
    end: NotRequired[int]


class Cause(TypedDict):
    node: str
    policy: NotRequired[str]
    places: NotRequired[list[Place]]
    quote: NotRequired[str]
    detail: NotRequired[str]


class Answer(TypedDict):
    tone: Tone
    answer: str
    value: NotRequired[Value]
    reason: NotRequired[str]
    confidence: NotRequired[str]
    probabilities: NotRequired[list[tuple[str, str]]]
    """Each label with its percentage."""
    facts: NotRequired[list[str]]
    evidence: NotRequired[Value]
    places: NotRequired[list[Place]]
    steps: NotRequired[list["Step"]]


class Unit(Answer):
    unit: Value


class Step(Answer):
    node: str
    kind: str
    branch: NotRequired[str]
    question: NotRequired[str]
    method: NotRequired[list[str]]
    units: NotRequired[list[Unit]]


class Result(TypedDict):
    outcome: Outcome
    headline: str
    reason: NotRequired[str]
    path: NotRequired[list[str]]
    detail: NotRequired[str]
    reported: NotRequired[list[tuple[str, str, str]]]
    """Each reported node with its headline, and the reason for its error or skip."""
    causes: NotRequired[list[Cause]]
    steps: NotRequired[list[Step]]


# Cases


class Route(TypedDict):
    nodes: list[str]
    branches: list[tuple[str, str]]
    """Each as its node and its label."""


class Brief(TypedDict):
    """What the list needs of a result. `metric` and `route` are numbers in their tables."""

    metric: int
    outcome: Outcome
    headline: str
    score: float | None
    bin: int | None
    route: int
    error: NotRequired[str]
    """The cause of its error, or of a reported node's."""
    skip: NotRequired[str]
    """Why it was skipped."""


class Row(TypedDict):
    id: str
    attempt: NotRequired[int]
    preview: str
    problem: NotRequired[str]
    """Why the row could not be read."""
    results: list[Brief]


class Detail(TypedDict):
    """An opened case. Its `results` are in the order of its row's."""

    fields: list[Entry]
    results: list[Result]


class Kind(TypedDict):
    """A kind of failure, error or skip, with the numbers of its rows."""

    name: str
    metric: int | None
    rows: list[int]


class Side(TypedDict):
    """A flipped case in one run. Each piece of `output` says whether the other run lacks it."""

    result: Result
    output: list[tuple[str, bool]]


class Flip(TypedDict):
    """An opened flip. `fields` are those of the new run's case, other than its output."""

    fields: list[Entry]
    sides: tuple[Side, Side]
    turning: str
    """Names the first node that answered differently."""


# Diagrams

Line = TypeAliasType("Line", tuple[str, str])
Point = TypeAliasType("Point", tuple[float, float])
Box = TypeAliasType("Box", tuple[float, float, float, float])


class Vertex(TypedDict):
    """A node. A `Box` is x, y, width and height, and a `Line` is its role and its text."""

    name: str
    kind: str
    named: bool
    reported: bool
    box: Box
    lines: list[Line]
    footer: list[Line]
    tooltip: str
    score: float | None
    faded: bool


class Edge(TypedDict):
    tail: str
    head: str
    role: Literal["entry", "branch", "reads", "runs"]
    branch: str
    text: str
    count: str
    width: float
    faded: bool
    curve: list[Point]
    tip: Point
    label: Point


class Frame(TypedDict):
    name: str
    box: Box


class Title(Frame):
    lines: list[Line]


class Layout(TypedDict):
    size: Point
    title: Title
    vertices: list[Vertex]
    edges: list[Edge]
    frames: list[Frame]


class Part(TypedDict):
    """A node or, with `branch`, one of its branches."""

    node: str
    branch: NotRequired[str]
