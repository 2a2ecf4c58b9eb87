"""Compiles one metric's block into a checked graph."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from dagjudge.compiler.nodes import NodePass
from dagjudge.compiler.structure import Structure
from dagjudge.engine import types
from dagjudge.engine.calls import Function
from dagjudge.engine.graph import Definition, Kind, Vertex
from dagjudge.errors import suggest
from dagjudge.language import syntax
from dagjudge.language.diagnostics import Reporter
from dagjudge.language.symbols import Symbol
from dagjudge.model.values import DECIMALS
from dagjudge.resolver.lets import Lets
from dagjudge.resolver.names import check_name, member, parameter_defaults
from dagjudge.resolver.resolver import Resolver
from dagjudge.resolver.settings import Settings

MAX_NODES = 1_000
MAX_USED_NODES = 20_000
METRIC_SETTINGS = ("threshold", "start", "report", "judge", "language")
_SCORED = types.NUMERIC | types.LABEL


def compile_metric(
    written: syntax.Metric,
    symbols: Mapping[str, Symbol],
    reporter: Reporter,
    functions: Mapping[str, Function],
    file_lets: Lets,
    find_metric: Callable[[syntax.Expression, Reporter], Definition | None],
) -> Definition | None:
    """The metric, or None if it has errors or rests on one that has. `symbols` are its members."""
    errors = reporter.errors
    constants = Resolver(reporter, functions, lets=file_lets)
    defaults = parameter_defaults(written.parameters, constants)
    own_lets = [line for line in written.body if isinstance(line, syntax.Let)]
    parameters = dict.fromkeys(parameter.name.text for parameter in written.parameters)
    nodes = _nodes_by_name(written, reporter)
    names = {name: node.name or node.kind for name, node in nodes.items()}
    if len(nodes) > MAX_NODES:
        reporter.error("too-large", written.name.span, f"A metric has at most {MAX_NODES:,} nodes.")
        return None
    lost: list[syntax.Expression] = []

    def run_pass(into: Reporter, order: list[Vertex]) -> NodePass:
        def find(reference: syntax.Expression) -> Definition | None:
            if not (found := find_metric(reference, into)):
                lost.append(reference)
            return found

        resolver = Resolver(into, functions, parameters, lets=file_lets, symbols=symbols)
        compiled = NodePass(nodes, resolver, own_lets, find)
        compiled.compile(order)
        return compiled

    # A first, silent pass finds what each vertex reads. The second takes the vertices in an order
    # in which each one's type is known before it is read.
    first = run_pass(Reporter(reporter.source), [Vertex(name, True) for name in nodes])
    compiled = run_pass(reporter, Structure(first.needs, names, reporter).dependencies_first())
    structure = Structure(compiled.needs, names, reporter)

    constants.lets = compiled.resolver.lets
    settings = Settings(written.body, METRIC_SETTINGS, "A metric", constants)
    threshold = settings.share("threshold")
    judge = word.text if (word := settings.word("judge")) else None
    threshold, language = 0.5 if threshold is None else threshold, settings.text("language")
    reported = _named_nodes(settings.words("report"), nodes, symbols, reporter)
    starts = [word] if (word := settings.word("start")) else []
    chosen = _named_nodes(starts, nodes, symbols, reporter)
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
    if sum(kind.used.size for kind in compiled.kinds.values() if kind.used) > MAX_USED_NODES:
        message = f"With each `use` written out, this metric has over {MAX_USED_NODES:,} nodes."
        reporter.error("too-large", written.name.span, message, "Use one metric with `each`.")
    needs = [*(compiled.needs[vertex] for vertex in order), constants.needs]
    if reporter.errors > errors or lost or any(need.is_broken for need in needs):
        return None

    guarded = {field for need in needs for field in need.guarded}
    fields = {field for need in needs for field in need.fields} - guarded
    optional = guarded.union(*(need.optional for need in needs)) - fields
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
            need._replace(name=need.name or judge, node=f"{name}.{need.node}".rstrip("."))
            for name in in_reach
            for need in compiled.kinds[name].judges()
        ),
        functions=tuple({k: f for need in needs for k, f in need.functions.items()}.values()),
        lets=tuple({key: let for need in needs for key, let in need.lets.items()}.values()),
        fields=frozenset(fields),
        certain_fields=frozenset(fields & compiled.certain_fields(order)[Vertex(start, True)]),
        optional_fields=frozenset(optional),
    )


def _nodes_by_name(written: syntax.Metric, reporter: Reporter) -> dict[str, syntax.Node]:
    first = {parameter.name.text: parameter.name for parameter in written.parameters}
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
