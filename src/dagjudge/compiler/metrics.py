"""Compiles one metric's block into a checked graph."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from itertools import zip_longest

from dagjudge.compiler.endings import SCORED, has_partial_scores, pass_mark
from dagjudge.compiler.nodes import NodePass
from dagjudge.compiler.per_unit import (
    PER_UNIT_SETTINGS,
    compile_per_unit,
    find_per_unit,
    unit_names,
    unit_symbols,
)
from dagjudge.compiler.structure import Structure
from dagjudge.engine import types
from dagjudge.engine.calls import Function
from dagjudge.engine.graph import Definition, Node, Vertex
from dagjudge.errors import suggest
from dagjudge.language import syntax
from dagjudge.language.diagnostics import Reporter
from dagjudge.language.symbols import Symbol
from dagjudge.nodes.per_unit import OnCalls
from dagjudge.resolver.base import Lets, Needs, Resolver, parameter_defaults
from dagjudge.resolver.expressions import ExpressionResolver
from dagjudge.resolver.names import check_name, member
from dagjudge.resolver.settings import Settings

MAX_NODES = 1_000
MAX_USED_NODES = 20_000
METRIC_SETTINGS = ("threshold", "start", "report", "judge", "language", *PER_UNIT_SETTINGS)


FindMetric = Callable[[syntax.Expression, Reporter], Definition | None]


def compile_metric(
    written: syntax.Metric,
    symbols: Mapping[str, Symbol],
    reporter: Reporter,
    functions: Mapping[str, Function],
    file_lets: Lets,
    find_metric: FindMetric,
) -> Definition | None:
    """The metric, or None if it has errors or rests on one that has. `symbols` are its members."""
    constants = ExpressionResolver(reporter, functions, lets=file_lets)
    return _MetricCompiler(written, symbols, constants, find_metric).compile()


class _MetricCompiler:
    """A first, silent pass finds what each vertex reads, and so the start. The second takes the
    vertices in an order in which each one's type is known before it is read."""

    def __init__(
        self,
        written: syntax.Metric,
        symbols: Mapping[str, Symbol],
        constants: Resolver,
        find_metric: FindMetric,
    ) -> None:
        self.written, self.constants, self.find_metric = written, constants, find_metric
        self.reporter = reporter = constants.reporter
        self.errors_before, self.file_lets = reporter.errors, constants.lets
        self.defaults = parameter_defaults(written.parameters, constants)
        self.per_unit = find_per_unit(written, reporter)
        self.symbols = {**symbols, **unit_symbols(self.per_unit, reporter)}
        self.nodes = _nodes_by_name(written, unit_names(self.per_unit), reporter)
        self.names = {name: node.name or node.kind for name, node in self.nodes.items()}
        self.requirements = [n for n, node in self.nodes.items() if node.kind.text == "require"]
        self.settings = Settings(written.body, METRIC_SETTINGS, "A metric", constants)
        self.reported = self._named(self.settings.words("report"))
        self.lacks_a_metric = False

    def compile(self) -> Definition | None:
        reporter, requirements = self.reporter, self.requirements
        if len(self.nodes) > MAX_NODES:
            message = f"A metric has at most {MAX_NODES:,} nodes."
            reporter.error("too-large", self.written.name.span, message)
            return None
        if self.per_unit and (where := self.settings.span("report")):
            message = f"With `{self.per_unit.name.text}`, a node has no one value to report."
            reporter.error("bad-setting", where, message, "Report it from another metric.")
        first, _ = self._pass(Reporter(reporter.source), [Vertex(n, True) for n in self.nodes], {})
        draft = Structure(first.needs, self.names, reporter)
        chosen = self._named([word] if (word := self.settings.word("start")) else [])
        if set(chosen) & set(requirements):
            where = self.settings.span("start") or self.written.span
            hint = "Requirements are tried in the order written, before the start."
            reporter.error("bad-setting", where, "A requirement is never the start.", hint)
            return None
        roots = chosen or draft.roots(self.reported, requirements)
        chain = dict(
            zip_longest(requirements, [*requirements[1:], *roots[:1]][: len(requirements)])
        )
        last = [Vertex(name, True) for name in reversed(requirements)]
        order = [vertex for vertex in draft.dependencies_first() if vertex not in last] + last
        compiled, unit = self._pass(reporter, order, chain)
        self.constants.lets = compiled.resolver.lets
        structure = Structure(compiled.needs, self.names, reporter)
        threshold, judge = self.settings.share("threshold"), self.settings.word("judge")
        language = self.settings.text("language")
        if structure.report_cycles() or structure.report_depth() or self._is_misspelt():
            return None
        if roots or not requirements:
            reported = () if chosen else self.reported
            if not structure.find_start(roots, reported, self.written.name):
                return None
        start = (requirements or roots)[0]
        threshold = pass_mark(compiled, start, threshold, self.settings, self.written)
        reach = structure.reading_order([start, *self.reported])
        self._check_reach(compiled, reach)
        needs = [*(compiled.needs[v] for v in reach), self.constants.needs, *(unit or ())[1:]]
        is_broken = self.lacks_a_metric or any(need.is_broken for need in needs)
        if reporter.errors > self.errors_before or is_broken:
            return None
        return self._definition(
            compiled,
            reach,
            needs,
            unit and unit[0],
            start,
            threshold,
            judge.text if judge else None,
            language,
        )

    def _pass(
        self, reporter: Reporter, order: list[Vertex], chain: Mapping[str, str | None]
    ) -> tuple[NodePass, tuple[Node, Needs] | None]:
        def find(reference: syntax.Expression) -> Definition | None:
            found = self.find_metric(reference, reporter)
            self.lacks_a_metric |= not found
            return found

        units = [name.text for name in unit_names(self.per_unit)]
        names = [*(parameter.name.text for parameter in self.written.parameters), *units]
        resolver = ExpressionResolver(
            reporter,
            self.constants.functions,
            dict.fromkeys(names, types.ANY),
            units,
            lets=self.file_lets,
            symbols=self.symbols,
        )
        lets = [line for line in self.written.body if isinstance(line, syntax.Let)]
        compiled = NodePass(self.nodes, resolver, lets, find, chain)
        unit = compile_per_unit(self.per_unit, compiled.resolver) if self.per_unit else None
        compiled.compile(order)
        return compiled, unit

    def _named(self, names: list[syntax.Name]) -> list[str]:
        return _named_nodes(names, self.nodes, self.symbols, self.reporter)

    def _is_misspelt(self) -> bool:
        """After a misspelt name, the node that was meant would be reported as a second start."""
        codes = "unknown-node", "unknown-name", "unknown-setting", "misplaced", "duplicate"
        inside = (d for d in self.reporter.diagnostics if self.written.span.holds(d.span.start))
        return any(diagnostic.code in codes for diagnostic in inside)

    def _check_reach(self, compiled: NodePass, reach: list[Vertex]) -> None:
        for name in self.nodes.keys() - {vertex.node for vertex in reach}:
            hint = "Lead a branch to it, read it, `report` it or remove it."
            self.reporter.warn("unused-node", self.names[name].span, f"`{name}` never runs.", hint)
        if sum(kind.used.size for kind in compiled.kinds.values() if kind.used) > MAX_USED_NODES:
            message = f"With each `use` written out, this metric has over {MAX_USED_NODES:,} nodes."
            hint = "Use one metric with `each`."
            self.reporter.error("too-large", self.written.name.span, message, hint)

    def _definition(
        self,
        compiled: NodePass,
        reach: list[Vertex],
        needs: list[Needs],
        unit: Node | None,
        start: str,
        threshold: float,
        judge: str | None,
        language: str | None,
    ) -> Definition:
        guarded = {field for need in needs for field in need.guarded}
        fields = {field for need in needs for field in need.fields} - guarded
        # With no unit, none of the graph runs.
        certain = needs[-1].certain if unit else compiled.certain_fields(reach)[Vertex(start, True)]
        gives = compiled.facts[Vertex(start, True)].type
        nodes = {unit.name: unit} if unit else {}
        nodes |= {vertex.node: compiled.nodes[vertex.node] for vertex in reach}
        tools = unit.kind.tools if unit and isinstance(unit.kind, OnCalls) else ()
        return Definition(
            name=self.written.name.text,
            source=self.reporter.source,
            written=self.written,
            parameters=tuple(dict.fromkeys(p.name.text for p in self.written.parameters)),
            defaults=self.defaults,
            nodes=nodes,
            start=start,
            per_unit=unit.name if unit else None,
            tools=tools,
            named_tools=frozenset(tools).union(*(need.tools for need in needs)),
            reported=tuple(self.reported),
            threshold=threshold,
            has_partial_scores=has_partial_scores(compiled, start),
            judge=judge,
            language=language,
            gives=types.Type(gives.kinds & SCORED.kinds - {"number"})
            | (types.SCORE if "number" in gives.kinds else types.NOTHING),
            waits=any(need.waits for need in needs),
            judges=tuple(
                need._replace(name=need.name or judge, node=f"{name}.{need.node}".rstrip("."))
                for name, node in nodes.items()
                for need in node.kind.judges()
            ),
            functions=tuple({k: f for need in needs for k, f in need.functions.items()}.values()),
            lets=tuple({key: let for need in needs for key, let in need.lets.items()}.values()),
            fields=frozenset(fields),
            certain_fields=frozenset(field for field in fields if field in certain),
            optional_fields=frozenset(guarded.union(*(need.optional for need in needs)) - fields),
        )


def _nodes_by_name(
    written: syntax.Metric, units: list[syntax.Name], reporter: Reporter
) -> dict[str, syntax.Node]:
    first = {parameter.name.text: parameter.name for parameter in written.parameters}
    for unit in units:
        if (other := first.setdefault(unit.text, unit)) is not unit and unit.text != "_":
            reporter.duplicate(f"The name `{unit.text}`", unit.span, other.span)
    nodes = {}
    for line in written.body:
        if isinstance(line, syntax.Branch):
            hint = "Branches go between the `{` and `}` after a node's head."
            reporter.error("misplaced", line.pattern.span, "This branch belongs to no node.", hint)
        elif isinstance(line, syntax.Let) and line.parameters is None:
            if (other := first.setdefault(line.name.text, line.name)) is not line.name:
                reporter.duplicate(f"The name `{other.text}`", line.name.span, other.span)
        elif isinstance(line, syntax.Node) and (name := line.name):
            check_name(name, reporter)
            if first.setdefault(name.text, name) is name:
                nodes[name.text] = line
            else:
                reporter.duplicate(f"The name `{name.text}`", name.span, first[name.text].span)
    return nodes


def _named_nodes(
    names: list[syntax.Name],
    nodes: Mapping[str, syntax.Node],
    symbols: Mapping[str, Symbol],
    reporter: Reporter,
) -> list[str]:
    first: dict[str, syntax.Name] = {}
    for name in names:
        reporter.refer(name, member(symbols, name, "node"))
        if name.text not in nodes:
            message = f"There is no node named `{name.text}`."
            reporter.error("unknown-node", name.span, message, suggest(name.text, nodes))
        elif first.setdefault(name.text, name) is not name:
            reporter.duplicate(f"`{name.text}`", name.span, first[name.text].span)
    return list(first)
