"""The cases whose outcome differs between two runs, each with the node behind it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import chain
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from dagjudge.analysis.findings import Table
from dagjudge.analysis.pairing import Outcome, Pair, Positions, Scores
from dagjudge.model.result import PER_UNIT_KINDS, Step
from dagjudge.model.values import brief

if TYPE_CHECKING:
    import networkx as nx

Direction = Literal["worse", "better", "relabelled", "unlabelled"]
DIRECTIONS: tuple[Direction, ...] = ("worse", "better", "relabelled", "unlabelled")
FLIPPED_CASES = "Flipped cases"
_NO_NODE = "(all answered alike)"


@dataclass(frozen=True, kw_only=True, slots=True)
class Flip:
    """A case that went from pass to fail or back or, where there is no score, to another label.

    A case with several tries passes if at least half of them do.
    """

    id: str
    metric: str
    direction: Direction
    """With labels, "better" means that the new result is the one that the label asks for."""
    old: float | str | None
    new: float | str | None
    node: str | None
    """The first that answered differently."""
    old_answer: Any = None
    new_answer: Any = None
    positions: tuple[int, int] = field(repr=False)
    """Of the case in the old run and in the new. Of several tries, it is a typical one."""


def flips_of(
    metrics: Sequence[str],
    old: Scores,
    new: Scores,
    pairs: Sequence[Pair],
    by_label: Mapping[str, Mapping[int, Direction]],
) -> list[Flip]:
    """The worse first. `by_label` gives directions by position in the new run, if labels decide."""
    found: dict[str, list[Flip]] = {metric: [] for metric in metrics}
    for before, after in pairs:
        # A stored case is read once, however many of its metrics flipped.
        old_case, new_case = cache(old.run.cases.__getitem__), cache(new.run.cases.__getitem__)
        for metric in metrics:
            a, b = old.outcome(metric, before), new.outcome(metric, after)
            has_scores = a.score is not None and b.score is not None
            is_same = _passes(a) == _passes(b) and (has_scores or a.label == b.label)
            if a.cause or b.cause or is_same:
                continue
            positions = _typical(old, metric, before), _typical(new, metric, after)
            was, now = old_case(positions[0]), new_case(positions[1])
            graph = record.graph if (record := new.run.metrics.get(metric)) else None
            node = first_divergence(was.results[metric].steps, now.results[metric].steps, graph)
            direction: Direction = "better" if _passes(b) else "worse"
            if by_label or not has_scores:
                labelled = by_label[metric].get(after[0], "unlabelled") if by_label else None
                direction = labelled or "relabelled"
            flip = Flip(
                id=new.groups[after[0]] if new.groups and not by_label else now.id,
                metric=metric,
                direction=direction,
                old=a.label if a.score is None else a.score,
                new=b.label if b.score is None else b.score,
                node=node.node if node else None,
                old_answer=_answer(node.old) if node else None,
                new_answer=_answer(node.new) if node else None,
                positions=positions,
            )
            found[metric].append(flip)
    return sorted(chain(*found.values()), key=lambda flip: DIRECTIONS.index(flip.direction))


def _passes(outcome: Outcome) -> bool | None:
    return None if outcome.passed is None else outcome.passed >= 0.5


def _typical(scores: Scores, metric: str, positions: Positions) -> int:
    """A try that came out as most did."""
    usual, outcomes = scores.outcome(metric, positions), scores.outcomes[metric]

    def likeness(n: int) -> tuple[bool, ...]:
        own = outcomes[n]
        return not own.cause, _passes(own) == _passes(usual), own.label == usual.label

    return max(positions, key=likeness)


def _answer(step: Step) -> Any:
    return step.answer if step.status == "answered" else step.branch or step.status


def flips_by_node(flips: Sequence[Flip]) -> Table:
    counts = Counter((flip.metric, flip.node, flip.direction) for flip in flips)
    used = [way for way in DIRECTIONS if any(key[2] == way for key in counts)]
    rows: list[list[Any]] = [
        [metric, node or _NO_NODE, *(counts[metric, node, way] for way in used)]
        for metric, node in dict.fromkeys(key[:2] for key in counts)
    ]
    rows.sort(key=lambda row: row[2:], reverse=True)
    title = "Flips by the first node that answered differently"
    return Table(title, ["Metric", "Node", *map(str.capitalize, used)], rows)


def flips_by_case(flips: Sequence[Flip]) -> Table:
    rows: list[list[Any]] = []
    for f in flips:
        answers = f"{brief(f.old_answer, 24)} → {brief(f.new_answer, 24)}" if f.node else None
        rows.append([f.id, f.metric, f.direction, f.old, f.new, f.node, answers])
    columns = ["Case", "Metric", "Flip", "Old", "New", "Node", "Its answer"]
    return Table(FLIPPED_CASES, columns, rows)


class Divergence(NamedTuple):
    node: str
    """Inside a used metric, `outer.inner`."""
    old: Step
    new: Step

    @property
    def size(self) -> float:
        """From 0 to 1. Written text nearly always differs, so it explains least."""
        old, new = self.old, self.new
        if old.branch != new.branch or old.status != new.status:
            return 1
        if isinstance(old.answer, int | float) and isinstance(new.answer, int | float):
            return min(1, abs(new.answer - old.answer))
        return 0 if new.kind == "task" else 1


def first_divergence(
    old: Sequence[Step], new: Sequence[Step], graph: nx.DiGraph[str] | None
) -> Divergence | None:
    """The first node on the walk whose other answer changed the outcome.

    A score that moved and still took its branch is passed over. A node that only computes is
    traced back to what it read: of several, to the one that moved most. None if all answered alike.
    """
    old, new = _of_deciding_unit(old, new)
    walks = _Walks(old, new, graph)
    traced = walks.from_node(graph.graph["start"]) if graph is not None else None
    # The outline lacks reads of nodes further up, and the rules may differ between the runs.
    return traced or _largest(walks.differing())


def _of_deciding_unit(*walks: Sequence[Step]) -> Sequence[Sequence[Step]]:
    """With `on` or `each`, the steps for the unit that scored lowest, and for its counterpart.

    The counterpart is the same unit in the other walk or, if it has none, its own lowest.
    """
    heads = [next((s for s in steps if s.kind in PER_UNIT_KINDS), None) for steps in walks]
    scored = [
        [u for u in head.units if isinstance(u.answer, int | float)] for head in heads if head
    ]
    if len(scored) < 2 or not all(scored):
        return walks
    worst = min(chain(*scored), key=lambda unit: unit.answer).unit
    chosen = [min(own, key=lambda unit: (unit.unit != worst, unit.answer)) for own in scored]
    return [[*steps, *unit.steps] for steps, unit in zip(walks, chosen, strict=True)]


class _Walks:
    def __init__(
        self, old: Sequence[Step], new: Sequence[Step], graph: nx.DiGraph[str] | None
    ) -> None:
        before = {step.node: step for step in old}
        self.pairs = {
            s.node: Divergence(s.node, before[s.node], s) for s in new if s.node in before
        }
        self.graph = graph
        self.known: dict[str, Divergence | None] = {}

    def differing(self) -> Iterator[Divergence]:
        pairs = (pair for pair in self.pairs.values() if pair.new.kind not in PER_UNIT_KINDS)
        return (self._origin(pair) for pair in pairs if _differs(pair))

    def from_node(self, node: str) -> Divergence | None:
        if node not in self.known:
            self.known[node] = self._trace(self.pairs[node]) if node in self.pairs else None
        return self.known[node]

    def _trace(self, pair: Divergence) -> Divergence | None:
        branch = pair.new.branch
        if branch is None or branch != pair.old.branch:
            return self._origin(pair) if _differs(pair) else None
        edges = self._edges(pair.node)
        if (target := next((n for n in edges if branch in edges[n]["branches"]), None)) is None:
            return None
        if target in self.pairs:
            return self.from_node(target)
        # A verdict on the branch: its score comes from what it reads, which may be this node.
        return self._among_reads(target) or (self._origin(pair) if _differs(pair) else None)

    def _origin(self, pair: Divergence) -> Divergence:
        if pair.new.kind == "use":
            node = self.graph.nodes.get(pair.node) if self.graph is not None else None
            inner = _largest(
                first_divergence(old, new, node["uses"] if node else None)
                for old, new in _inner_walks(pair)
            )
            return inner._replace(node=f"{pair.node}.{inner.node}") if inner else pair
        if pair.new.question is not None:
            return pair
        return self._among_reads(pair.node) or pair

    def _among_reads(self, node: str) -> Divergence | None:
        edges = self._edges(node)
        return _largest(self.from_node(read) for read in edges if edges[read]["reads"])

    def _edges(self, node: str) -> Any:
        return self.graph[node] if self.graph is not None and node in self.graph else {}


def _inner_walks(pair: Divergence) -> Iterator[tuple[Sequence[Step], Sequence[Step]]]:
    yield pair.old.steps, pair.new.steps
    for old, new in zip(pair.old.units, pair.new.units, strict=False):
        if old.unit == new.unit and old.answer != new.answer:
            yield old.steps, new.steps


def _differs(pair: Divergence) -> bool:
    _, old, new = pair
    return (old.answer, old.branch, old.status) != (new.answer, new.branch, new.status)


def _largest(found: Iterable[Divergence | None]) -> Divergence | None:
    return max(filter(None, found), key=lambda divergence: divergence.size, default=None)
