"""A summary for a pull request, in GitHub's Markdown."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from dagjudge.analysis.fields import main_metrics, name_of
from dagjudge.analysis.findings import Curve, Finding, Scalar, Table, figure
from dagjudge.analysis.sources import CaseView
from dagjudge.analysis.totals import overview
from dagjudge.model.result import Result
from dagjudge.model.run import Run
from dagjudge.model.values import counted, printable
from dagjudge.render.findings import is_numeric, scalar_text

_MOST_ROWS = 30
_MOST_CASES = 15
_LONGEST_CELL = 200
_MARKUP = re.compile(r"[\\`*\[\]<>|~&$#]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.", re.I)
_BLOCK_START = re.compile(r"\A(\d*)([-+=.)])(?![\d.])")
_REFERENCE = re.compile(r"@|#(?=\d)")


def markdown(run: Run, findings: Iterable[Finding], group: str | None = None) -> str:
    summary = run.summary
    counts = f"{summary.passed:,} passed, {summary.failed:,} failed"
    counts += f", {counted(summary.errors, 'error')}"
    if undecided := summary.undecided:
        counts += f", {undecided:,} with no outcome"
    blocks = [
        f"## dagjudge: {escaped(run.dataset or 'a run')}",
        f"**{counted(summary.cases, 'case')}: {counts}.**",
    ]
    if run.stopped:
        blocks.append(f"**Stopped before the end.** {escaped(run.stopped)}")
    if run.judges:
        judges = escaped(", ".join(run.judges))
        blocks.append(f"Judged by {judges}, with {counted(summary.requests, 'request')}.")
    blocks.append(findings_markdown([overview(run, group), *findings, *_trouble(run)]))
    return "\n\n".join([*blocks, *_diagrams(run)]) + "\n"


def findings_markdown(findings: Iterable[Finding]) -> str:
    """Curves are left to the HTML report."""
    blocks = []
    for finding in findings:
        if isinstance(finding, Scalar):
            blocks.append(f"**{escaped(finding.title)}**: {scalar_text(finding)}")
        else:
            blocks.append(f"### {escaped(finding.title)}")
        if isinstance(finding, Table):
            blocks += _table(finding)
        elif isinstance(finding, Curve):
            blocks.append("A curve, which an HTML report draws.")
        blocks += [escaped(line) for line in finding.note.split("\n") if line.strip()]
    return "\n\n".join(blocks)


def escaped(text: str) -> str:
    """On one line, with no markup, link, mention or reference to an issue."""
    line = _MARKUP.sub(r"\\\g<0>", " ".join(printable(text).split()))
    return _REFERENCE.sub(r"\g<0>&#8203;", _BLOCK_START.sub(r"\1\\\2", line))


def _table(table: Table) -> Iterator[str]:
    def line(cells: Iterable[str]) -> str:
        cut = (cell[:_LONGEST_CELL] + "…" * (len(cell) > _LONGEST_CELL) for cell in cells)
        return f"| {' | '.join(map(escaped, cut))} |"

    rule = ("--:" if is_numeric(table, column) else "---" for column in range(len(table.columns)))
    rows = (line(map(figure, row)) for row in table.rows[:_MOST_ROWS])
    yield "\n".join([line(table.columns), f"|{'|'.join(rule)}|", *rows])
    if (more := len(table.rows) - _MOST_ROWS) > 0:
        yield f"… and {more:,} more."


def _trouble(run: Run) -> Iterator[Table]:
    columns = {"Errors": ["Cause"], "Failures": ["Score", "Path", "Reason"]}
    rows: dict[str, list[list[str | float | None]]] = {title: [] for title in columns}
    totals: Counter[str] = Counter()
    for title, row in _troubled_rows(run):
        totals[title] += 1
        if totals[title] <= _MOST_CASES:
            rows[title].append(row)
    for title in (title for title in columns if totals[title]):
        note = f"The first {_MOST_CASES} of {totals[title]:,}." * (totals[title] > _MOST_CASES)
        yield Table(title, ["Case", "Metric", *columns[title]], rows[title], note=note)


def _troubled_rows(run: Run) -> Iterator[tuple[str, list[str | float | None]]]:
    for case in run.cases:
        if case.problem:
            yield "Errors", [name_of(case), None, case.problem]
        for name, result in case.all_results():
            if result.error:
                yield "Errors", [name_of(case), name, result.reason]
            elif result.passed is False:
                path = " → ".join(result.path)
                yield "Failures", [name_of(case), name, result.score, path, result.reason]


def _results(run: Run, metric: str) -> Sequence[Result]:
    totals, own = run.summary.metrics[metric], None
    if totals.scored + totals.skipped + totals.errors < len(run.cases):
        own = [position for position, case in enumerate(run.cases) if metric in case.results]
    return CaseView(run, lambda _, case: case.results[metric], own)


def _diagrams(run: Run) -> Iterator[str]:
    from dagjudge.render.diagram import Diagram

    names = [name for name in main_metrics(run) if name in run.metrics]
    # A metric of one node has no route to show.
    for name in (name for name in names if len(run.metrics[name].graph) > 1):
        source = Diagram(run.metrics[name].graph, _results(run, name)).mermaid().strip()
        fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", source))])
        yield f"### Paths through {escaped(name)}\n\n{fence}mermaid\n{source}\n{fence}"
