"""Compiles one metric's block into a checked graph."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from dagjudge.errors import suggest
from dagjudge.graph import types
from dagjudge.graph.branch_compiler import compile_routing
from dagjudge.graph.branches import Skip
from dagjudge.graph.calls import Function
from dagjudge.graph.definition import Definition, Node
from dagjudge.graph.draft import Draft, Settings
from dagjudge.graph.expressions import INVALID
from dagjudge.graph.kind import JudgeNeed, Kind
from dagjudge.graph.nodes import KINDS
from dagjudge.graph.resolver import Facts, Needs, Resolver, Vertex, check_name
from dagjudge.graph.structure import Structure
from dagjudge.language import syntax
from dagjudge.language.diagnostics import Reporter
from dagjudge.values import DECIMALS

MAX_NODES = 1_000
METRIC_SETTINGS = ("threshold", "start", "report", "judge", "language")
_SCORED = types.NUMERIC | types.LABEL

FindMetric = Callable[[syntax.Expression], Definition | None]


class _Nodes:
    """One pass over a metric's nodes. What it learns of a vertex helps to check its readers."""

    def __init__(
        self, written: Mapping[str, syntax.Node], resolver: Resolver, find_metric: FindMetric
    ) -> None:
        self.written, self.find_metric, self.reporter = written, find_metric, resolver.reporter
        self.facts = {Vertex(name, r): Facts() for name in written for r in (False, True)}
        self.resolver = replace(resolver, vertices=self.facts)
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
        if not (kind := Skip if node.name is None and keyword == "skip" else KINDS.get(keyword)):
            message = f"There is no kind of node called `{keyword}`."
            self.reporter.error("unknown-kind", node.kind.span, message, suggest(keyword, KINDS))
            # Its reads still count, or the nodes it reads would be taken for starts.
            muted = replace(resolver, reporter=Reporter(self.reporter.source))
            clauses = [c for s in node.body if isinstance(s, syntax.Setting) for c in s.clauses]
            for written in (node.head, *(clause.value for clause in clauses)):
                muted.resolve(written)
            return Skip(INVALID)
        settings = Settings(node.body, kind.settings, f"This `{keyword}`", resolver)
        draft = Draft(node, settings, self.find_metric)
        built = kind.build(draft)
        if node.reason and not draft.reads_reason:
            hint = 'Only a verdict has a reason. A quote inside text is written \\".'
            self.reporter.error(
                "misplaced", node.reason.span, "This text belongs to nothing.", hint
            )
        for line in node.body:
            if isinstance(line, syntax.Node):
                hint = "Is a `}` missing above it?"
                self.reporter.error("misplaced", line.kind.span, "Nodes do not nest.", hint)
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
        leaf_reads: dict[syntax.Branch, list[Vertex]] = {}

        def compile_target(branch: syntax.Branch) -> str | Kind:
            nonlocal gives
            target = branch.target
            if isinstance(target, syntax.Name):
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
            leaf_reads[branch] = list(own.needs.reads)
            resolver.needs.absorb(own.needs)
            gives |= leaf.gives
            ends.append((leaf, target))
            return leaf

        is_known = written.kind.text in KINDS
        checked = (
            resolver if is_known else replace(resolver, reporter=Reporter(self.reporter.source))
        )
        with checked.conditionally(), resolver.conditionally():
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
        own = [*self.needs[answer].reads, *(v for v in resolver.needs.reads if v not in elsewhere)]
        reads = {None: own} | {b.text: leaf_reads.get(b.written, []) for b in routing.everything()}
        names = {
            k: tuple(dict.fromkeys(v.node for v in r if v.node != name)) for k, r in reads.items()
        }
        self.nodes[name] = Node(name, kind, routing, written, any(kind.judges()), names)

    def _unknown_target(self, target: syntax.Name) -> None:
        hint = suggest(target.text, {*self.written, "skip", "verdict"})
        message = f"There is no node named `{target.text}`."
        self.reporter.error("unknown-node", target.span, message, hint)


def compile_metric(
    written: syntax.Metric,
    reporter: Reporter,
    functions: Mapping[str, Function],
    find_metric: Callable[[syntax.Expression, Reporter], Definition | None],
) -> Definition | None:
    """The metric, or None if it has errors or rests on one that has."""
    errors = reporter.errors
    constants = Resolver(reporter, functions)
    defaults = _defaults(written, constants)
    parameters = dict.fromkeys(parameter.name.text for parameter in written.parameters)
    nodes = _nodes_by_name(written, reporter)
    names = {name: node.name or node.kind for name, node in nodes.items()}
    if len(nodes) > MAX_NODES:
        reporter.error("too-large", written.name.span, f"A metric has at most {MAX_NODES:,} nodes.")
        return None
    lost: list[syntax.Expression] = []

    def run_pass(into: Reporter, order: list[Vertex]) -> _Nodes:
        def find(reference: syntax.Expression) -> Definition | None:
            if not (found := find_metric(reference, into)):
                lost.append(reference)
            return found

        compiled = _Nodes(nodes, Resolver(into, functions, parameters), find)
        compiled.compile(order)
        return compiled

    # A first, silent pass finds what each vertex reads. The second takes the vertices in an order
    # in which each one's type is known before it is read.
    first = run_pass(Reporter(reporter.source), [Vertex(name, True) for name in nodes])
    compiled = run_pass(reporter, Structure(first.needs, names, reporter).dependencies_first())
    structure = Structure(compiled.needs, names, reporter)

    settings = Settings(written.body, METRIC_SETTINGS, "A metric", constants)
    threshold = settings.share("threshold")
    judge = word.text if (word := settings.word("judge")) else None
    threshold, language = 0.5 if threshold is None else threshold, settings.text("language")
    reported = _named_nodes(settings.words("report"), nodes, reporter)
    chosen = _named_nodes([word] if (word := settings.word("start")) else [], nodes, reporter)
    # After a misspelt name, the node that was meant would be reported as a second start.
    misspelt = any(
        d.code in ("unknown-node", "unknown-name", "unknown-setting", "misplaced", "duplicate")
        and written.span.holds(d.span.start)
        for d in reporter.diagnostics
    )
    if structure.report_cycles() or structure.report_depth() or misspelt:
        return None
    start = chosen[0] if chosen else structure.find_start(reported, written.name)
    if start is None:
        return None
    _check_ends(compiled.ends[start], threshold, settings, written)
    order = structure.reading_order([start, *reported])
    in_reach = dict.fromkeys(vertex.node for vertex in order)
    for name in nodes.keys() - in_reach.keys():
        hint = "Lead a branch to it, read it, `report` it or remove it."
        reporter.warn("unused-node", names[name].span, f"`{name}` never runs.", hint)
    if reporter.errors > errors or lost:
        return None

    needs = [compiled.needs[vertex] for vertex in order]
    certain: set[Vertex | str] = {Vertex(start, True)}
    for vertex in order:
        certain |= compiled.needs[vertex].certain if vertex in certain else set()
    fields = {f for need in needs for f in need.fields} - {f for n in needs for f in n.guarded}
    gives = compiled.facts[Vertex(start, True)].type
    return Definition(
        name=written.name.text,
        source=reporter.source,
        written=written,
        parameters=tuple(parameters),
        defaults=defaults,
        nodes={name: compiled.nodes[name] for name in in_reach},
        start=start,
        reported=tuple(reported),
        threshold=threshold,
        judge=judge,
        language=language,
        gives=types.Type(gives.kinds & _SCORED.kinds - {"number"})
        | (types.SCORE if "number" in gives.kinds else types.NOTHING),
        waits=any(need.waits for need in needs),
        judges=tuple(
            JudgeNeed(need.name or judge, f"{name}.{need.node}".rstrip("."), need.writes)
            for name in in_reach
            for need in compiled.kinds[name].judges()
        ),
        functions=tuple({k: f for need in needs for k, f in need.functions.items()}.values()),
        fields=frozenset(fields),
        certain_fields=frozenset(field for field in fields if field in certain),
    )


def _defaults(written: syntax.Metric, resolver: Resolver) -> dict[str, Any]:
    first: dict[str, syntax.Name] = {}
    for parameter in written.parameters:
        name = parameter.name
        check_name(name, resolver.reporter)
        if first.setdefault(name.text, name) is not name:
            resolver.reporter.duplicate(f"`{name.text}`", name.span, first[name.text].span)
    return {p.name.text: resolver.literal(p.default) for p in written.parameters if p.default}


def _nodes_by_name(written: syntax.Metric, reporter: Reporter) -> dict[str, syntax.Node]:
    first = {parameter.name.text: parameter.name for parameter in written.parameters}
    nodes = {}
    for line in written.body:
        if isinstance(line, syntax.Branch):
            hint = "Branches go between the `{` and `}` after a node's head."
            reporter.error("misplaced", line.pattern.span, "This branch belongs to no node.", hint)
        elif isinstance(line, syntax.Node) and (name := line.name):
            check_name(name, reporter)
            if first.setdefault(name.text, name) is name:
                nodes[name.text] = line
            else:
                reporter.duplicate(f"The name `{name.text}`", name.span, first[name.text].span)
    return nodes


def _named_nodes(
    names: list[syntax.Name], nodes: Mapping[str, syntax.Node], reporter: Reporter
) -> list[str]:
    first: dict[str, syntax.Name] = {}
    for name in names:
        if name.text not in nodes:
            message = f"There is no node named `{name.text}`."
            reporter.error("unknown-node", name.span, message, suggest(name.text, nodes))
        elif first.setdefault(name.text, name) is not name:
            reporter.duplicate(f"`{name.text}`", name.span, first[name.text].span)
    return list(first)


def _check_ends(
    ends: list[tuple[Kind, syntax.Node]],
    threshold: float,
    settings: Settings,
    written: syntax.Metric,
) -> None:
    """Every path must end in a score, a label or a skip, and some path should be able to pass."""
    reporter, highest = settings.reporter, []
    for kind, node in ends:
        bounds = kind.bounds()
        if not kind.gives.may_be(_SCORED):
            message = f"The metric can end here, with {kind.gives} in place of a score."
            hint = "Give the node branches, or read it from a node that gives a score."
            reporter.error("not-a-score", (node.name or node.kind).span, message, hint)
        elif kind.gives.kinds & types.NUMERIC.kinds:
            highest.append(round(bounds[1], DECIMALS) if bounds else 1)
            if bounds and bounds[0] == bounds[1]:
                settings.check_share(highest[-1], "A score", node.head.span)
    if highest and max(highest) < threshold:
        message = f"No case can pass: the threshold is {threshold:g}, "
        message += f"and the best score {max(highest):g}."
        reporter.warn(
            "unreachable-threshold", settings.span("threshold") or written.name.span, message
        )
