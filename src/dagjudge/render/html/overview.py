"""What the report says of the run as a whole: its totals and its rules."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter

from dagjudge.analysis.totals import Estimates, estimates
from dagjudge.model.result import Result
from dagjudge.model.run import MetricRecord, Run
from dagjudge.model.summary import MetricSummary
from dagjudge.render.html.charts import Bar, histogram
from dagjudge.render.html.templating import readable
from dagjudge.render.lexer import DagLexer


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
