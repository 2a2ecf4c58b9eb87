"""DeepEval's DAG JSON, checked as DeepEval checks it, and its flow as a chain of decisions.

There a node runs once all its parents have, and a verdict with a score or a metric is a leaf.
Whether a leaf is reached comes down to the answers of the judgements above it. Asking those in
turn, and striking out leaves, gives the chain.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

import networkx as nx
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from dagjudge.compiler.metrics import MAX_NODES
from dagjudge.compiler.structure import MAX_DEPTH
from dagjudge.errors import DagjudgeError, listed
from dagjudge.readers.case import explain
from dagjudge.readers.limits import parse_json

Answer = bool | str
_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class _Model(BaseModel):
    model_config = ConfigDict(strict=True)


class Asked(_Model):
    """A node that asks the judge."""

    label: str | None = None
    evaluation_params: list[str] | None = None
    turn_window: Annotated[list[int], Field(min_length=2, max_length=2)] | None = None
    children: list[str] = Field(default_factory=list)

    @model_validator(mode="after")
    def _has_a_forward_window(self) -> Self:
        if self.turn_window and not 0 <= self.turn_window[0] < self.turn_window[1]:
            raise ValueError("`turn_window` must run from one turn to a later one")
        return self


class Task(Asked):
    type: Literal["TaskNode"]
    instructions: _Text
    output_label: str


class Judgement(Asked):
    type: Literal["BinaryJudgementNode", "NonBinaryJudgementNode"]
    criteria: _Text

    @property
    def is_binary(self) -> bool:
        return self.type == "BinaryJudgementNode"


class Reference(_Model):
    type: Literal["node"]
    ref: str


class GEval(_Model):
    type: Literal["geval"]
    name: str
    criteria: str | None = None
    evaluation_steps: list[_Text] | None = None
    evaluation_params: list[str] | None = None
    strict_mode: bool = False

    @model_validator(mode="after")
    def _has_something_to_grade_by(self) -> Self:
        if not (self.criteria or "").strip() and not self.evaluation_steps:
            raise ValueError("a G-Eval needs `criteria` or `evaluation_steps`")
        return self


class OtherMetric(_Model):
    type: Literal["metric"]
    metric_class: str
    kwargs: dict[str, Any] | None = None


class VerdictEntry(_Model):
    type: Literal["VerdictNode"]
    verdict: Answer
    score: float | None = Field(default=None, ge=0, le=10)
    child: Annotated[Reference | GEval | OtherMetric, Field(discriminator="type")] | None = None

    @model_validator(mode="after")
    def _has_one_end(self) -> Self:
        if (self.score is None) == (self.child is None):
            raise ValueError("a verdict has either `score` or `child`")
        return self

    @property
    def children(self) -> list[str]:
        return [self.child.ref] if isinstance(self.child, Reference) else []


Node = Task | Judgement | VerdictEntry
_NODE: TypeAdapter[Node] = TypeAdapter(Annotated[Node, Field(discriminator="type")])


@dataclass(frozen=True)
class Dag:
    nodes: Mapping[str, Node]
    """By id, each after its parents."""
    parents: Mapping[str, list[str]]
    """In the order in which DeepEval meets them."""

    def answers(self, judgement: str) -> list[Answer]:
        children = (self.nodes[child] for child in self.nodes[judgement].children)
        return [child.verdict for child in children if isinstance(child, VerdictEntry)]


def read_dag(text: str) -> Dag:
    try:
        document = parse_json(text)
    except ValueError as error:
        raise DagjudgeError(f"It is not JSON: {error}.") from None
    written = document.get("nodes") if isinstance(document, dict) else None
    if not written or not isinstance(written, dict):
        raise DagjudgeError("It has no map of `nodes`, as DeepEval's `dag.to_json()` writes.")
    if len(written) > MAX_NODES:
        raise DagjudgeError(f"It has more than {MAX_NODES:,} nodes.")
    nodes = {id: _node(id, fields) for id, fields in written.items()}
    for id, node in nodes.items():
        if problem := _problem_with_children(node, nodes):
            raise DagjudgeError(f"The node `{id}` {problem}.")
    graph: nx.DiGraph[str] = nx.DiGraph({id: node.children for id, node in nodes.items()})
    if not nx.is_directed_acyclic_graph(graph):
        raise DagjudgeError(f"It has a cycle through {listed(e[0] for e in nx.find_cycle(graph))}.")
    if sum(isinstance(nodes[id], Asked) for id in nx.dag_longest_path(graph)) > MAX_DEPTH:
        raise DagjudgeError(f"More than {MAX_DEPTH} of its nodes follow one another.")
    roots = [id for id in nodes if not graph.in_degree(id)]
    for id in roots:
        if isinstance(nodes[id], VerdictEntry):
            raise DagjudgeError(f"The verdict `{id}` is the child of no judgement.")
        if isinstance(nodes[id], Judgement) and len(roots) > 1:
            raise DagjudgeError(f"Only tasks can be roots together, not {listed(roots)}.")
    place = {id: index for index, id in enumerate(nodes)}
    order = nx.lexicographical_topological_sort(graph, key=place.__getitem__)
    parents: dict[str, list[str]] = {id: [] for id in nodes}
    for parent, child in nx.edge_dfs(graph, roots):
        parents[child].append(parent)
    return Dag({id: nodes[id] for id in order}, parents)


def _node(id: str, fields: Any) -> Node:
    try:
        return _NODE.validate_python(fields)
    except ValidationError as error:
        cause = explain(error)
        if (problem := error.errors()[0])["type"] == "union_tag_invalid":
            found, known = problem["ctx"]["tag"], problem["ctx"]["expected_tags"]
            cause = f"the `type` is {found!r}, and must be one of {known}"
        raise DagjudgeError(f"In the node `{id}`, {cause}.") from None


def _problem_with_children(node: Node, nodes: Mapping[str, Node]) -> str | None:
    if unknown := [id for id in node.children if id not in nodes]:
        return f"leads to {listed(unknown)}, which the file does not have"
    children = [nodes[id] for id in node.children]
    answers = [child.verdict for child in children if isinstance(child, VerdictEntry)]
    if not isinstance(node, Judgement):
        return "is no judgement, so no verdict can follow it" if answers else None
    if not children or len(answers) < len(children):
        return "is a judgement, so its children must be verdicts"
    if len(set(answers)) < len(answers):
        return "has the same verdict twice"
    if node.is_binary:
        return None if set(answers) == {True, False} else "needs a true and a false verdict"
    return None if all(isinstance(a, str) for a in answers) else "needs verdicts that are text"


Condition = Mapping[str, frozenset[Answer]]
"""The answers that each judgement must give one of."""


@dataclass(frozen=True)
class End:
    """The leaves that were reached. With none or two, DeepEval has no defined score."""

    leaves: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Decision:
    judgement: str
    branches: dict[Answer, Decision | End]


def conditions(dag: Dag) -> dict[str, Condition]:
    """When each node runs."""
    found: dict[str, Condition] = {}
    for id, node in dag.nodes.items():
        parents = dag.parents[id]
        if isinstance(node, VerdictEntry):
            # A shared verdict waits for all its judgements, and heeds only the first.
            found[id] = _all_of([*map(found.__getitem__, parents), _on(parents[0], [node])])
            continue
        needed = []
        siblings: dict[str, list[VerdictEntry]] = {}
        for parent in parents:
            above, owners = dag.nodes[parent], dag.parents[parent]
            if isinstance(above, VerdictEntry) and len(owners) == 1:
                siblings.setdefault(owners[0], []).append(above)
            else:
                needed.append(found[parent])
        # Of one judgement's own verdicts, any will do.
        for judgement, verdicts in siblings.items():
            needed += [found[judgement], _on(judgement, verdicts)]
        found[id] = _all_of(needed)
    return found


def _on(judgement: str, verdicts: list[VerdictEntry]) -> Condition:
    return {judgement: frozenset(verdict.verdict for verdict in verdicts)}


def _all_of(parts: list[Condition]) -> Condition:
    whole: dict[str, frozenset[Answer]] = {}
    for part in parts:
        for judgement, answers in part.items():
            whole[judgement] = whole.get(judgement, answers) & answers
    return whole


class Chain:
    """`start` is the first decision. Ways that leave the same leaves open meet again."""

    def __init__(self, dag: Dag) -> None:
        self._dag, self._conditions = dag, conditions(dag)
        # One with a single verdict decides nothing.
        judgements = [id for id in dag.nodes if len(dag.answers(id)) > 1]
        self.decisions: dict[tuple[tuple[str, ...], str], Decision] = {}
        """By the leaves that are open, and the judgement that is asked."""
        leaves = [
            id
            for id, node in dag.nodes.items()
            if isinstance(node, VerdictEntry) and not node.children and self.can_run(id)
        ]
        self.start = self._decide(tuple(leaves), judgements, depth=0)

    def can_run(self, id: str) -> bool:
        return all(self._conditions[id].values())

    def _decide(self, leaves: tuple[str, ...], unasked: list[str], depth: int) -> Decision | End:
        waiting = {leaf: self._conditions[leaf].keys() & unasked for leaf in leaves}
        # Leaves that give the same score do not disagree.
        reached = {self._outcome(leaf): leaf for leaf in reversed(leaves) if not waiting[leaf]}
        wanted = set().union(*waiting.values())
        if len(reached) > 1 or not wanted:
            return End(tuple(reached.values())[::-1][:2])
        leaves = tuple(leaf for leaf in leaves if waiting[leaf] or leaf in reached.values())
        judgement, *later = (id for id in unasked if id in wanted)
        if known := self.decisions.get((leaves, judgement)):
            return known
        if len(self.decisions) >= MAX_NODES or depth >= MAX_DEPTH:
            raise DagjudgeError("Its judgements combine in too many ways for one metric.")
        decision = self.decisions[leaves, judgement] = Decision(judgement, {})
        for answer in self._dag.answers(judgement):
            left = (n for n in leaves if answer in self._conditions[n].get(judgement, [answer]))
            decision.branches[answer] = self._decide(tuple(left), later, depth + 1)
        return decision

    def _outcome(self, leaf: str) -> str:
        return self._dag.nodes[leaf].model_dump_json(include={"score", "child"})
