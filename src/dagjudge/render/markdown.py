"""A summary for a pull request, in GitHub's Markdown."""

import re
from collections.abc import Iterable, Iterator, Sequence

from dagjudge.analysis.breakdown import Breakdown
from dagjudge.analysis.comparison import Comparison
from dagjudge.analysis.fields import main_metrics
from dagjudge.analysis.findings import Curve, Finding, Scalar, Table, figure
from dagjudge.analysis.flips import Flip
from dagjudge.analysis.sources import CaseView
from dagjudge.analysis.timeline import History
from dagjudge.analysis.totals import overview
from dagjudge.analysis.variants import Grid
from dagjudge.model.result import Result
from dagjudge.model.run import Run
from dagjudge.model.values import brief, counted, printable
from dagjudge.render.diagram import Diagram
from dagjudge.render.differences import abridged, output_changes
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
    blocks.append(
        findings_markdown([*Breakdown(run.cases).tables(run), overview(run, group), *findings])
    )
    return "\n\n".join([*blocks, *_diagrams(run)]) + "\n"


def changes_markdown(found: Comparison | Grid | History) -> str:
    """The verdict and its tables. For two runs, also the change in traffic and the first flips."""
    blocks = [f"## dagjudge: {escaped(str(found))}", findings_markdown(found.findings())]
    if isinstance(found, Comparison):
        new, flipped = found.runs[1], dict.fromkeys(flip.metric for flip in found.flips)
        for name, (before, after) in found.results(_drawable(new, flipped)).items():
            diagram = Diagram(new.metrics[name].graph, after, before=before)
            blocks.append(_diagram(f"The change in the paths through {name}", diagram))
        if shown := found.flips[:_MOST_CASES]:
            blocks.append(f"### {len(shown)} of {counted(len(found.flips), 'flip')}, side by side")
            blocks += [_flip(found, flip) for flip in shown]
    return "\n\n".join(blocks) + "\n"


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
        return f"| {' | '.join(escaped(_cut(cell)) for cell in cells)} |"

    rule = ("--:" if is_numeric(table, column) else "---" for column in range(len(table.columns)))
    rows = (line(map(figure, row)) for row in table.rows[:_MOST_ROWS])
    yield "\n".join([line(table.columns), f"|{'|'.join(rule)}|", *rows])
    if (more := len(table.rows) - _MOST_ROWS) > 0:
        yield f"… and {more:,} more."


def _results(run: Run, metric: str) -> Sequence[Result]:
    totals, own = run.summary.metrics[metric], None
    if totals.scored + totals.skipped + totals.errors < len(run.cases):
        own = [position for position, case in enumerate(run.cases) if metric in case.results]
    return CaseView(run, lambda _, case: case.results[metric], own)


def _diagrams(run: Run) -> Iterator[str]:
    for name in _drawable(run, main_metrics(run)):
        yield _diagram(
            f"Paths through {name}", Diagram(run.metrics[name].graph, _results(run, name))
        )


def _drawable(run: Run, names: Iterable[str]) -> list[str]:
    """A metric of one node has no route to show."""
    return [name for name in names if name in run.metrics and len(run.metrics[name].graph) > 1]


def _diagram(title: str, diagram: Diagram) -> str:
    source = diagram.mermaid().strip()
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", source))])
    return f"### {escaped(title)}\n\n{fence}mermaid\n{source}\n{fence}"


def _flip(comparison: Comparison, flip: Flip) -> str:
    """Old beside new. What only one output has is struck out in the old and bold in the new."""
    cases = comparison.cases_of(flip)
    results = [case.results[flip.metric] for case in cases]
    outputs = [
        " ".join(
            f"<{tag}>{escaped(words)}</{tag}>" if is_changed else escaped(words)
            for words, is_changed in abridged(pieces)
            if words.strip()
        )
        for pieces, tag in zip(output_changes(*cases), ("del", "b"), strict=True)
    ]
    asked = [escaped(brief(case.case.input, _LONGEST_CELL)) for case in cases if case.case]
    has_input = all(case.case and case.case.input is not None for case in cases)
    rows = {
        **({"Input": asked} if has_input else {}),
        "Output": outputs,
        "Path": [escaped(" → ".join(result.path)) for result in results],
        "Reason": [escaped(_cut(result.reason)) for result in results],
    }
    lines = [f"| {name} | {old} | {new} |" for name, (old, new) in rows.items()]
    title = escaped(f"{flip.id}: {flip.metric}, {flip.direction}")
    return "\n".join([f"#### {title}\n", "| | Old | New |", "|---|---|---|", *lines])


def _cut(text: str) -> str:
    return text[:_LONGEST_CELL] + "…" * (len(text) > _LONGEST_CELL)
