"""Compiles the nodes of one metric, with their branches."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from dagjudge.compiler.branches import compile_routing
from dagjudge.engine import types
from dagjudge.engine.expressions import INVALID, Constant
from dagjudge.engine.graph import Branch, Definition, Node, Routing, Vertex
from dagjudge.engine.types import NUMBER, TEXT
from dagjudge.errors import suggest
from dagjudge.language import syntax
from dagjudge.language.source import SourceRange
from dagjudge.model.values import brief
from dagjudge.nodes import KINDS
from dagjudge.nodes.base import Kind
from dagjudge.nodes.verdict import Skip, Verdict
from dagjudge.resolver.base import Facts, Lets, Needs, Resolver
from dagjudge.resolver.names import member, refer_to_evidence, refer_to_parameters
from dagjudge.resolver.settings import NodeContext, Settings

FindMetric = Callable[[syntax.Expression], Definition | None]


class NodePass:
    """One pass over a metric's nodes. What it learns of a vertex helps to check its readers."""

    def __init__(
        self,
        written: Mapping[str, syntax.Node],
        resolver: Resolver,
        lets: Iterable[syntax.Let],
        find_metric: FindMetric,
        chain: Mapping[str, str | None],
    ) -> None:
        """`chain` says what follows each requirement that holds. After None, the metric gives 1."""
        self.chain = chain
        self.written, self.find_metric, self.reporter = written, find_metric, resolver.reporter
        self.facts = {Vertex(name, r): Facts() for name in written for r in (False, True)}
        self.resolver = replace(resolver, vertices=self.facts)
        self.lets = self.resolver.lets = Lets(lets, self.resolver, outer=resolver.lets)
        self.needs: dict[Vertex, Needs] = {}
        self.kinds: dict[str, Kind] = {}
        self.nodes: dict[str, Node] = {}
        self.ends: dict[str, list[tuple[Kind, syntax.Node]]] = {}
        """What can give each node's result."""

    def compile(self, order: list[Vertex]) -> None:
        for vertex in order:
            self._answer(vertex.node)
            if vertex.is_result:
                self._result(vertex.node)
        self.lets.compile_all()

    def certain_fields(self, order: list[Vertex]) -> dict[Vertex, set[str]]:
        """For each vertex, the fields that it needs unless a branch leads straight to a leaf."""
        found: dict[Vertex, set[str]] = {}
        for vertex in reversed(order):
            needed = self.needs[vertex].certain
            parts = [{item} if isinstance(item, str) else found[item] for item in needed]
            branches = self.nodes[vertex.node].routing.branches if vertex.is_result else ()
            if onward := [found[Vertex(b.target, True)] for b in branches if type(b.target) is str]:
                parts.append(set.intersection(*onward))
            found[vertex] = set().union(*parts)
        return found

    def _answer(self, name: str) -> None:
        if name not in self.kinds:
            resolver = replace(self.resolver, needs=Needs())
            kind = self.kinds[name] = self._kind(self.written[name], resolver)
            self.needs[Vertex(name, False)] = resolver.needs
            self.facts[Vertex(name, False)] = Facts(
                kind.gives, resolver.needs.waits > 0, kind.parts
            )

    def _kind(self, node: syntax.Node, resolver: Resolver) -> Kind:
        keyword = node.kind.text
        if keyword != "skip":
            self.reporter.refer(node.kind, "kind")
        if not (kind := Skip if node.name is None and keyword == "skip" else KINDS.get(keyword)):
            message = f"There is no kind of node called `{keyword}`."
            self.reporter.error("unknown-kind", node.kind.span, message, suggest(keyword, KINDS))
            # Its reads still count, or the nodes it reads would be taken for starts.
            muted = replace(resolver, reporter=self.reporter.muted())
            clauses = [c for s in node.body if isinstance(s, syntax.Setting) for c in s.clauses]
            for written in (node.head, *(clause.value for clause in clauses)):
                muted.resolve(written)
            return Skip(INVALID)
        settings = Settings(node.body, kind.settings, f"This `{keyword}`", resolver)
        context = NodeContext(node, settings, self.find_metric)
        built = replace(kind.build(context), is_pure=resolver.needs.is_pure)
        refer_to_evidence(node, self.reporter)
        called = refer_to_parameters(node.head, self.reporter)
        if called and called.role == "metric" and node.name:
            resolver.symbols[node.name.text].members.update(called.members)
        if node.reason and not context.reads_reason:
            hint = 'Only a verdict has a reason. A quote inside text is written \\".'
            self.reporter.error(
                "misplaced", node.reason.span, "This text belongs to nothing.", hint
            )
        for line in node.body:
            if isinstance(line, syntax.Node):
                hint = "Is a `}` missing above it?"
                self.reporter.error("misplaced", line.kind.span, "Nodes do not nest.", hint)
            elif isinstance(line, syntax.Let):
                hint = "Move it out of this block. To name a part of a unit, make it a function."
                message = "A `let` belongs to a metric or a file."
                self.reporter.error("misplaced", line.name.span, message, hint)
            elif isinstance(line, syntax.Branch) and not node.name:
                message = "Only a verdict with a name can have branches."
                self.reporter.error("misplaced", line.pattern.span, message)
        return built

    def _result(self, name: str) -> None:
        written, kind, answer = self.written[name], self.kinds[name], Vertex(name, False)
        resolver = replace(self.resolver, needs=Needs())
        resolver.depend(answer, written.kind.span)
        gives = types.NOTHING
        ends: list[tuple[Kind, syntax.Node]] = []
        leaf_reads: dict[syntax.Branch, tuple[Vertex, ...]] = {}

        def compile_target(branch: syntax.Branch) -> str | Kind:
            nonlocal gives
            target = branch.target
            if isinstance(target, syntax.Name):
                self.reporter.refer(target, member(resolver.symbols, target, "node"))
                if target.text not in self.written:
                    self._unknown_target(target)
                    return Skip(INVALID)
                gives |= resolver.depend(Vertex(target.text, True), target.span).type
                ends.extend(self.ends.get(target.text, ()))
                return target.text
            if isinstance(target, syntax.Skip):
                keyword, head = syntax.Name(target.span, "skip"), syntax.Constant(target.span, None)
                target = syntax.Node(target.span, keyword, None, head, target.reason, ())
            own = replace(resolver, needs=Needs())
            leaf = self._kind(target, own)
            leaf_reads[branch] = tuple(own.needs.reads)
            resolver.needs.absorb(own.needs)
            gives |= leaf.gives
            ends.append((leaf, target))
            return leaf

        is_known = written.kind.text in KINDS
        checked = resolver if is_known else replace(resolver, reporter=self.reporter.muted())
        with checked.conditionally(), resolver.conditionally():
            if name in self.chain:
                routing = _requirement(written, self.chain[name], resolver, leaf_reads)
                gives, onward = types.TRUTH | types.SCORE, self.chain[name]
                gives |= (
                    resolver.depend(Vertex(onward, True), written.span).type if onward else gives
                )
                ends += self.ends.get(onward, []) if onward else []
            else:
                routing = compile_routing(written, kind, checked, compile_target)
        if not routing.branches:
            gives |= kind.gives
            ends.append((kind, written))
        self.ends[name] = list({id(end): (end, node) for end, node in ends}.values())
        self.needs[Vertex(name, True)] = resolver.needs
        self.facts[Vertex(name, True)] = Facts(gives, resolver.needs.waits > 0, kind.parts)

        elsewhere = {
            Vertex(b.target, True) for b in routing.everything() if isinstance(b.target, str)
        }
        elsewhere.update(*leaf_reads.values())
        reads: dict[str | None, tuple[Vertex, ...]] = {
            branch.text: leaf_reads.get(branch.written, ()) for branch in routing.everything()
        }
        reads[None] = tuple(vertex for vertex in resolver.needs.reads if vertex not in elsewhere)
        own_reads = tuple(self.needs[answer].reads)
        self.nodes[name] = Node(name, kind, routing, written, any(kind.judges()), own_reads, reads)

    def _unknown_target(self, target: syntax.Name) -> None:
        hint = suggest(target.text, {*self.written, "skip", "verdict"})
        message = f"There is no node named `{target.text}`."
        self.reporter.error("unknown-node", target.span, message, hint)


def _requirement(
    written: syntax.Node,
    onward: str | None,
    resolver: Resolver,
    leaf_reads: dict[syntax.Branch, tuple[Vertex, ...]],
) -> Routing:
    """The two branches that a requirement stands for."""
    assert written.name
    where = SourceRange(written.span.start, written.span.start)

    def branch(holds: bool, target: str | Kind, reason: syntax.Text | None = None) -> Branch:
        leaf = syntax.Node(where, written.kind, None, syntax.Constant(where, holds), reason, ())
        as_written = syntax.Branch(where, syntax.Constant(where, holds), leaf)
        return Branch(brief(holds), target, as_written, "==", Constant(holds))

    own = replace(resolver, needs=Needs())
    reason = own.resolve(written.reason) if written.reason else Constant(None)
    label = Constant(written.name.text, type=TEXT)
    zero = Constant(0, type=NUMBER)
    breach = Verdict(zero, reason, label, is_certain=True, is_pure=own.needs.is_pure)
    end = Verdict(Constant(1, type=NUMBER), Constant("Every requirement holds."), is_pure=True)
    branches = branch(True, onward or end), branch(False, breach, written.reason)
    leaf_reads[branches[1].written] = tuple(own.needs.reads)
    resolver.needs.absorb(own.needs)
    return Routing("truth", branches)
