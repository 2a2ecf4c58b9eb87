"""The shape of a metric: its cycles, its start and the order of its nodes."""

from collections.abc import Collection, Iterable, Iterator, Mapping

from dagjudge.engine.graph import Vertex
from dagjudge.engine.types import FIELDS
from dagjudge.errors import listed
from dagjudge.language import syntax
from dagjudge.language.diagnostics import Reporter
from dagjudge.resolver.base import Needs

MAX_DEPTH = 100
"""Of nodes that lead to or read one another in a row."""


class Structure:
    """Each node is two vertices, its answer and its result. An edge is a dependency."""

    def __init__(
        self, needs: Mapping[Vertex, Needs], names: Mapping[str, syntax.Name], reporter: Reporter
    ) -> None:
        self.needs, self.names, self.reporter = needs, names, reporter
        self.edges = {vertex: list(need.reads) for vertex, need in needs.items()}
        self.readers: dict[Vertex, list[Vertex]] = {vertex: [] for vertex in needs}
        for vertex, reads in self.edges.items():
            for read in reads:
                self.readers[read].append(vertex)

    def dependencies_first(self) -> list[Vertex]:
        """Every vertex after those it needs, as far as cycles allow."""
        return _postorder(self.edges, self.edges)

    def report_cycles(self) -> bool:
        position = {vertex: number for number, vertex in enumerate(self.dependencies_first())}
        if all(position[read] < position[v] for v, reads in self.edges.items() for read in reads):
            return False
        # Only now, since importing it would take a sixth of the time of `dagjudge check`.
        import networkx as nx

        graph: nx.DiGraph[Vertex] = nx.DiGraph()
        graph.add_edges_from((v, read) for v, reads in self.edges.items() for read in reads)
        for group in nx.strongly_connected_components(graph):
            first = min(group, key=lambda vertex: (self.names[vertex.node].span, vertex))
            if len(group) == 1:
                continue
            cycle = nx.find_cycle(nx.subgraph_view(graph, filter_node=group.__contains__), first)
            names = list(dict.fromkeys(edge[0].node for edge in cycle))
            hint = " -> ".join([*names, names[0]])
            hint += self._advice(cycle[-1][0], cycle[-1][1])
            edge = max(cycle, key=lambda e: self.needs[e[0]].reads[e[1]])
            span = self.needs[edge[0]].reads[edge[1]]
            self.reporter.error("cycle", span, f"`{names[0]}` depends on itself.", hint)
        for vertex in nx.nodes_with_selfloops(graph):
            hint = f"{vertex.node} -> {vertex.node}{self._advice(vertex, vertex)}"
            span = self.needs[vertex].reads[vertex]
            self.reporter.error("cycle", span, f"`{vertex.node}` depends on itself.", hint)
        return True

    def _advice(self, reader: Vertex, read: Vertex) -> str:
        if read.node in FIELDS:
            return f". The node hides the field: rename it, or read `case.{read.node}`."
        if reader.is_result and read.is_result:
            return f". Below its own branches, a node's answer is `{read.node}.answer`."
        return ""

    def report_depth(self) -> bool:
        chains: dict[Vertex, frozenset[str]] = {}
        for vertex in self.dependencies_first():
            below = max((chains[read] for read in self.edges[vertex]), key=len, default=frozenset())
            chains[vertex] = below | {vertex.node}
            if len(chains[vertex]) > MAX_DEPTH:
                message = f"More than {MAX_DEPTH} nodes depend on one another in a row."
                self.reporter.error("too-deep", self.names[vertex.node].span, message)
                return True
        return False

    def roots(self, reported: Collection[str], requirements: Collection[str]) -> list[str]:
        """The nodes that could be the start."""
        roots = [name for name in self.names if self._is_root(name) and name not in requirements]
        unreported = [name for name in roots if name not in reported]
        return unreported if unreported or requirements else roots

    def find_start(
        self, roots: list[str], reported: Collection[str], metric: syntax.Name
    ) -> str | None:
        if len(roots) == 1:
            if roots[0] in reported and len(self.names) > 1:
                message = (
                    f"`{roots[0]}` is reported, but as nothing reads it, it is also the start."
                )
                hint = "If another node gives the metric's score, name that with `start NAME`."
                self.reporter.warn("reported-start", self.names[roots[0]].span, message, hint)
            return roots[0]
        if roots:
            message = f"`{metric.text}` has several starts: nothing leads to {listed(roots, 'or')}."
            hint = (
                "Join them with a branch or a verdict, `report` all but one, or write `start NAME`."
            )
            self.reporter.error("several-starts", metric.span, message, hint)
        else:
            hint = "Write `start NAME`." if self.names else "Add a node: `check short: …`."
            self.reporter.error("no-start", metric.span, f"`{metric.text}` has no start.", hint)
        return None

    def _is_root(self, name: str) -> bool:
        """Reads of its answer from below its own branches do not count."""
        result = Vertex(name, True)
        if self.readers[result]:
            return False
        others = set(self.readers[Vertex(name, False)]) - {result}
        return not others or others <= set(_postorder([result], self.edges))

    def reading_order(self, roots: Collection[str]) -> list[Vertex]:
        """The vertices in reach, each before those it needs, as a reader would meet them."""
        mirror = {vertex: reads[::-1] for vertex, reads in self.edges.items()}
        return _postorder([Vertex(root, True) for root in roots][::-1], mirror)[::-1]


def _postorder(starts: Iterable[Vertex], edges: Mapping[Vertex, list[Vertex]]) -> list[Vertex]:
    """Depth first, and without recursion, since the depth has yet to be checked."""
    order: list[Vertex] = []
    seen: set[Vertex] = set()
    stack: list[tuple[Vertex | None, Iterator[Vertex]]] = [(None, iter(starts))]
    while stack:
        vertex, following = stack[-1]
        if child := next((each for each in following if each not in seen), None):
            seen.add(child)
            stack.append((child, iter(edges[child])))
        else:
            order += [vertex] if vertex else []
            stack.pop()
    return order
