"""A run as one HTML file that needs no network."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter

from dagjudge.analysis.breakdown import TITLES, Breakdown, Kind
from dagjudge.analysis.findings import Curve, Finding, Message, Scalar, Table
from dagjudge.analysis.gates import Gates
from dagjudge.analysis.totals import Estimates, estimates
from dagjudge.model.result import Result
from dagjudge.model.run import MetricRecord, Run
from dagjudge.model.summary import MetricSummary
from dagjudge.render.diagram import Diagram
from dagjudge.render.diagram.layout import NoGraphviz
from dagjudge.render.diagram.scene import TooLarge
from dagjudge.render.html import page
from dagjudge.render.html.cases import Rows, Values, View, detail_of, readable
from dagjudge.render.html.charts import Bar, histogram
from dagjudge.render.lexer import DagLexer


def html_report(
    run: Run,
    findings: Sequence[Finding] = (),
    gates: Gates | None = None,
    *,
    group: str | None = None,
) -> str:
    """The whole page, with every case's text in it. Save it as UTF-8."""
    names = list(dict.fromkeys(name for case in run.cases for name in case.results))
    rows, values, breakdown = Rows(names), Values(), Breakdown()
    members: dict[Kind, list[int]] = defaultdict(list)
    results: dict[str, list[Result]] = defaultdict(list)
    for position, case in enumerate(run.cases):
        for kind in breakdown.add(case):
            members[kind].append(position)
        for name, result in case.results.items():
            results[name].append(result)
    index = {
        "metrics": [readable(name) for name in names],
        "pictures": [picture_of(run, name, results[name]) for name in names],
        "rows": [rows.row(case) for case in run.cases],
        "routes": rows.routes(),
        "kinds": [_kind_view(kind, names) | {"rows": own} for kind, own in members.items()],
        "images": values.images,
    }
    return page(
        "report.html",
        index,
        (detail_of(case, values) for case in run.cases),
        run=run,
        names=names,
        rows=metric_rows(run, group),
        usage=usage_of(run),
        gates=gates.gates if gates is not None else (),
        erred=sum(not case.is_complete for case in run.cases),
        kinds={title: breakdown.kinds(outcome) for outcome, title in TITLES.items()},
        unreached=breakdown.unreached(run),
        numbers={kind: number for number, kind in enumerate(members)},
        cards=cards_of(findings),
        sources=sources_of(run),
    )


def _kind_view(kind: Kind, names: list[str]) -> View:
    """A reported node's kind belongs to the metric that reports it."""
    owners = (n for n, name in enumerate(names) if f"{kind.metric}.".startswith(f"{name}."))
    name = (kind.label or kind.node) if kind.outcome == "failed" else kind.gist
    metric = max(owners, key=lambda n: len(names[n]), default=None) if kind.metric else None
    return {"name": readable(name or kind.outcome), "metric": metric}


@dataclass(frozen=True)
class MetricRow:
    name: str
    totals: MetricSummary
    record: MetricRecord | None
    estimates: Estimates
    bars: list[Bar]


def metric_rows(run: Run, group: str | None = None) -> list[MetricRow]:
    results: dict[str, list[Result]] = defaultdict(list)
    for case in run.cases:
        for name, result in case.all_results():
            results[name].append(result)
    found = estimates(run, group)
    return [
        MetricRow(name, totals, run.metrics.get(name), found[name], histogram(results[name]))
        for name, totals in run.summary.metrics.items()
    ]


class Usage(NamedTuple):
    cached: int
    input_tokens: int
    output_tokens: int
    cost: float | None
    unpriced: list[str]
    """The judges that were sent requests and have no price, so that the cost leaves them out."""


def usage_of(run: Run) -> Usage:
    judges = run.summary.judges
    costs = [judge.cost for judge in judges.values() if judge.cost is not None]
    return Usage(
        sum(judge.cached for judge in judges.values()),
        sum(judge.input_tokens for judge in judges.values()),
        sum(judge.output_tokens for judge in judges.values()),
        sum(costs) if costs else None,
        [name for name, judge in judges.items() if judge.requests and judge.cost is None],
    )


def sources_of(run: Run) -> dict[str, list[Markup]]:
    """The highlighted lines of each rule file."""
    texts = {name: text for record in run.metrics.values() for name, text in record.sources.items()}
    lexer, formatter = DagLexer(stripnl=False), HtmlFormatter(nowrap=True)
    return {
        name: [
            Markup(line) for line in highlight(readable(text), lexer, formatter).split("\n")[:-1]
        ]
        for name, text in texts.items()
    }


@dataclass
class Card:
    finding: Finding
    scalars: list[tuple[str, Scalar]] = field(default_factory=list)

    @property
    def sort(self) -> str:
        sorts = (Scalar, Table, Curve, Message)
        return next(sort.__name__.lower() for sort in sorts if isinstance(self.finding, sort))

    @property
    def notes(self) -> list[str]:
        parts = (self.finding, *(scalar for _, scalar in self.scalars))
        return [*dict.fromkeys(part.note for part in parts if part.note)]


def cards_of(findings: Sequence[Finding]) -> list[Card]:
    """A scalar titled "ROC, AUC" goes on the card of a curve or table titled "ROC" beside it."""
    cards = {place: Card(finding) for place, finding in enumerate(findings)}
    for place, finding in enumerate(findings):
        if not isinstance(finding, Scalar):
            continue
        title, _, name = finding.title.rpartition(", ")
        beside = (cards[near] for near in (place + 1, place - 1) if near in cards)
        if host := next(
            (c for c in beside if c.sort != "scalar" and c.finding.title == title), None
        ):
            host.scalars.append((name, finding))
            del cards[place]
    return [*cards.values()]


def picture_of(
    run: Run, name: str, results: Sequence[Result], before: Sequence[Result] | None = None
) -> View:
    """The layouts of a metric's diagram, or why it has none."""
    if name not in run.metrics:
        return {"problem": "This metric could not be run, so it has no diagram."}
    graph = run.metrics[name].graph
    try:
        picture = {"plain": Diagram(graph, results, before=before).layout()}
    except NoGraphviz as error:
        return {"problem": str(error)}
    with suppress(TooLarge):
        if any(graph.nodes[node]["uses"] for node in graph):
            picture["expanded"] = Diagram(graph, results, before=before, expand=True).layout()
    return picture
