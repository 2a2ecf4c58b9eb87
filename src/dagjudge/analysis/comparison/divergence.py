"""The node at which two walks of one metric on one case parted."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from dagjudge.model.result import Step

if TYPE_CHECKING:
    import networkx as nx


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
    walks = _Walks(old, new, graph)
    traced = walks.from_node(graph.graph["start"]) if graph is not None else None
    # The outline lacks reads of nodes further up, and the rules may differ between the runs.
    return traced or _largest(walks.differing())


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
        return (self._origin(pair) for pair in self.pairs.values() if _differs(pair))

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
