"""A run on the terminal: its progress, the cases that went wrong, and the totals."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout

from rich import box
from rich.console import Console, RenderableType
from rich.live import Live
from rich.padding import Padding
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from dagjudge.analysis.breakdown import TITLES, Breakdown
from dagjudge.analysis.findings import figure
from dagjudge.judges.registry import FALLBACK_NOTE, JudgeRegistry
from dagjudge.model.case_result import CaseResult
from dagjudge.model.result import Result
from dagjudge.model.run import Run
from dagjudge.model.summary import JudgeSummary, MetricSummary, Summary
from dagjudge.model.values import brief, counted
from dagjudge.render.console import console, show_error, text
from dagjudge.render.figures import number, percent
from dagjudge.render.findings import show_findings

SHOWN = 15
_REASON_LINES = 12
_LONGEST_LINE = 400
_SECONDS_BETWEEN_LOG_LINES = 10


class Shortlist:
    """The kinds of a run's results, and every case that went wrong while those are few."""

    def __init__(self) -> None:
        self.breakdown = Breakdown()
        self.cases: list[CaseResult] = []
        self.wrong = 0

    def add(self, case: CaseResult) -> None:
        if any(kind.outcome != "skipped" for kind in self.breakdown.add(case)):
            self.wrong += 1
            if self.wrong <= SHOWN:
                self.cases.append(case)


def show_run(run: Run, shortlist: Shortlist) -> None:
    """The cases that went wrong, or one of each kind if they are many, and then the counts."""
    out, cases, breakdown = console(), shortlist.cases, shortlist.breakdown
    kinds = [*breakdown.kinds("failed")[:SHOWN], *breakdown.kinds("error")[:SHOWN]]
    if shortlist.wrong > SHOWN:
        cases = list({id(kind.example): kind.example for kind in kinds}.values())
    for case in cases:
        if case.problem:
            mark = Text.assemble(("ERROR ", "bold magenta"), text(case.id, "bold"))
            _show_entry(out, mark, case.problem)
        for name, result in case.all_results():
            if result.error or result.passed is False:
                _show_entry(out, _headline(case, name, result), result.reason)
    if more := shortlist.wrong - len(cases):
        rest = f"… and {counted(more, 'more case')}. `--format jsonl` or `--out` gives them all."
        out.print(text(rest, "dim"))
    # A table in which each case is its own kind would only repeat the entries.
    is_news = bool(more) or any(kind.count > 1 for kind in kinds)
    repeats = () if is_news else (TITLES["failed"], TITLES["error"])
    if tables := [table for table in breakdown.tables(run) if table.title not in repeats]:
        show_findings(tables)
        out.print()
    if run.summary.metrics:
        out.print(_metrics_table(run.summary.metrics))


def _headline(case: CaseResult, name: str, result: Result) -> Text:
    mark = ("ERROR ", "bold magenta") if result.error else ("FAIL  ", "bold red")
    score = "" if result.score is None else f" {number(result.score)}"
    label = f" {brief(result.label)}" if result.label else ""
    path = text("  " + " → ".join(result.path), "cyan")
    return Text.assemble(
        mark, text(brief(case.id, 80)[1:-1], "bold"), text(f"  {name}{score}{label}"), path
    )


def _show_entry(out: Console, headline: Text, reason: str) -> None:
    out.print(headline, soft_wrap=True)
    lines = reason.split("\n")
    for line in lines[:_REASON_LINES] + ["…"] * (len(lines) > _REASON_LINES):
        indent = 6 + len(line) - len(line.lstrip(" "))
        shown = text(line.strip()[:_LONGEST_LINE] + "…" * (len(line) > _LONGEST_LINE))
        if out.is_terminal:
            out.print(Padding(shown, (0, 0, 0, indent), expand=False))
        else:
            out.print(text(" " * indent) + shown, soft_wrap=True)
    out.print()


def _metrics_table(metrics: dict[str, MetricSummary]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    table.add_column("Metric", overflow="fold")
    for heading in ("Mean", "Pass rate", "Passed", "Failed", "Skipped", "Errors"):
        table.add_column(heading, justify="right", no_wrap=True)
    if has_labels := any(metric.labels for metric in metrics.values()):
        table.add_column("Labels", overflow="fold")
    for name, metric in metrics.items():
        rate = metric.pass_rate
        cells = [
            text(name, "dim" if metric.reported else "bold"),
            text(figure(metric.mean)),
            text("–" if rate is None else percent(rate)),
            text("–" if rate is None else f"{metric.passed:,}"),
            text("–" if rate is None else f"{metric.failed:,}", "red" if metric.failed else ""),
            text(f"{metric.skipped:,}"),
            text(f"{metric.errors:,}", "bold magenta" if metric.errors else ""),
        ]
        labels = ", ".join(f"{brief(k, 30)[1:-1]} {n:,}" for k, n in metric.labels.most_common(4))
        table.add_row(*cells, *[text(labels + ", …" * (len(metric.labels) > 4))] * has_labels)
    return table


def show_totals(run: Run, *, to_stderr: bool = False) -> None:
    out, summary = console(stderr=to_stderr), run.summary
    if summary.cases or not run.stopped:
        undecided = summary.undecided
        counts = [
            text(f"{summary.passed:,} passed", "green" if summary.passed else ""),
            text(f"{summary.failed:,} failed", "red" if summary.failed else ""),
            text(counted(summary.errors, "error"), "magenta" if summary.errors else ""),
            *[text(f"{undecided:,} with no outcome")] * bool(undecided),
        ]
        total = counted(summary.cases, "case")
        if run.repeat > 1:
            total = f"{summary.cases:,} tries of {counted(-(-summary.cases // run.repeat), 'case')}"
        out.print(text(f"\n{total}: ") + Text(", ").join(counts))
    for name, metric in summary.metrics.items():
        if not metric.scored and not metric.reported:
            parts = [f"{metric.skipped:,} skipped"] * bool(metric.skipped)
            parts += [counted(metric.errors, "error")] * bool(metric.errors)
            out.print(text(f"`{name}` scored no case: {', '.join(parts)}.", "yellow"))
    for name, judge in summary.judges.items():
        out.print(text(f"{name}: {_usage(judge, len(summary.judges) > 1)}", "dim"), soft_wrap=True)
        for message, count in judge.notes.most_common(3):
            out.print(text(f"  {count:,} × {message[:_LONGEST_LINE]}", "dim"), soft_wrap=True)
    if run.stopped:
        show_error(f"Stopped after {counted(summary.cases, 'case')}. {run.stopped}")


def _usage(judge: JudgeSummary, is_one_of_several: bool) -> str:
    facts = [counted(judge.requests, "request")]
    if judge.cached:
        facts.append(f"{judge.cached:,} from the cache")
    if tokens := judge.input_tokens + judge.output_tokens:
        facts.append(counted(tokens, "token"))
    if judge.cost:
        facts.append(f"cost {judge.cost:.4f}")
    if is_one_of_several or judge.voted:
        facts.append(counted(judge.answers, "answer"))
    if judge.unweighted:
        grades = counted(judge.unweighted, "G-Eval grade")
        facts.append(f"{grades} unweighted for lack of log-probabilities")
    if judge.escalated:
        facts.append(f"{judge.escalated:,} escalated to it")
    if judge.voted:
        facts.append(f"votes split on {judge.split:,} of {judge.voted:,}")
    return ", ".join(facts)


def judge_notes(registry: JudgeRegistry) -> Iterable[str]:
    if registry.uses_fallback:
        yield FALLBACK_NOTE
    if any(judge.is_local for judge in registry.judges.values()):
        yield "The local judge is small. Check it against your labels before it gates a run."


@contextmanager
def progress(summary: Summary, total: int | None) -> Iterator[None]:
    """A bar on a terminal, and a line now and then in a log."""
    errors, spinner = console(stderr=True), Spinner("dots")

    def count() -> str:
        done = f"{summary.cases:,} of {total:,}" if total else f"{summary.cases:,}"
        return f"{done} cases: {summary.failed:,} failed, {summary.errors:,} in error"

    def bar() -> RenderableType:
        row = Table.grid(padding=(0, 1))
        row.add_row(spinner, ProgressBar(total, summary.cases, width=30), text(count()))
        return row

    def log() -> None:
        while not finished.wait(_SECONDS_BETWEEN_LOG_LINES):
            errors.print(count())

    finished = threading.Event()
    # What a task or a function prints must not end up among the results.
    with redirect_stdout(errors.file):
        if errors.is_terminal:
            with Live(console=errors, get_renderable=bar, transient=True, refresh_per_second=8):
                yield
            return
        threading.Thread(target=log, daemon=True).start()
        try:
            yield
        finally:
            finished.set()
