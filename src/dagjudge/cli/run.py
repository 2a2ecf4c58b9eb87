import asyncio
import json
import os
import signal
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Exit, Option

from dagjudge.analysis.evaluators import dataset_findings
from dagjudge.analysis.gates import Gates
from dagjudge.analysis.totals import tries_findings
from dagjudge.api.evaluate import prepare, prepare_variants
from dagjudge.blocking import block
from dagjudge.cli import _arguments as shared
from dagjudge.cli import _reporting as reporting
from dagjudge.cli._flags import Given, with_flags
from dagjudge.errors import DagjudgeError
from dagjudge.model.case_result import CaseResult
from dagjudge.model.run import Run
from dagjudge.model.values import as_text
from dagjudge.readers.case import Case
from dagjudge.render.console import note, show_error, warn
from dagjudge.render.findings import show_findings
from dagjudge.render.run_table import SHOWN, Shortlist, judge_notes, progress, show_run, show_totals
from dagjudge.running.evaluation import Evaluation
from dagjudge.running.options import RunOptions
from dagjudge.running.simulation import Endings, Simulation
from dagjudge.running.store.records import case_record, line_of
from dagjudge.running.task import DaemonThreads

_BAD_INPUT, _NOT_JUDGED, _INTERRUPTED = 2, 3, 130
_WORST_LAST = (0, 1, _NOT_JUDGED, _BAD_INPUT, _INTERRUPTED)
_SECONDS_TO_STOP = 2


def _option(panel: str, help: str, metavar: str | None = None, *flags: str) -> Any:
    return Option(*flags, help=help, metavar=metavar, rich_help_panel=panel, show_default=False)


@with_flags()
def command(
    rules: shared.RulesName,
    cases: shared.CasesName,
    options: Given,
    metrics: shared.MetricCalls = None,
    vary: Annotated[
        list[str] | None,
        _option("The application", "Make a run for each value of a keyword argument.", "NAME=a,b"),
    ] = None,
    format: Annotated[Literal["table", "jsonl"], _option("Output", "What to print.")] = "table",
    reports: Annotated[
        list[Path] | None,
        _option("Output", "Write .html, .md, .xml (JUnit) or .csv.", "FILE", "--report"),
    ] = None,
    min_pass_rate: reporting.MinPassRate = None,
    min_score: reporting.MinScore = None,
    group: reporting.Group = None,
) -> None:
    """Judge cases by rules.

    Exit status: 0 nothing failed; 1 a case failed or, where there are gates, a gate; 2 bad rules,
    input or usage, or nothing was scored; 3 some case could not be judged.
    """
    marks = reporting.Marks(min_pass_rate, min_score, group)
    checked, out = RunOptions.of(options), options.get("out")
    reporting.check_targets(reports or (), out)
    compiled = shared.read_rules(rules)
    chosen, as_table = shared.chosen_metrics(compiled, metrics), format == "table"
    if not vary:
        raise Exit(_run(prepare(compiled, cases, checked, chosen, warn), marks, reports, as_table))
    if not out or out.suffix == ".jsonl":
        raise DagjudgeError("`--vary` writes a file for each variant, so give `--out` a folder.")
    if reports:
        raise DagjudgeError("`--vary` makes several runs. Use `dagjudge report` on one of them.")
    given = shared.pairs("--vary", vary, "NAME=a,b", "temperature=0,1")
    values, statuses = {name: _values(text) for name, text in given.items()}, []
    for evaluation in prepare_variants(compiled, cases, values, checked, chosen, warn):
        note(", ".join(f"{k} = {as_text(v)}" for k, v in evaluation.run.variant.items()))
        statuses.append(_run(evaluation, marks, None, as_table))
        if evaluation.run.stopped:
            break
    else:
        note(f"To compare the variants: dagjudge compare {out}")
    raise Exit(max(statuses, key=_WORST_LAST.index))


def _values(text: str) -> list[Any]:
    """Each is JSON if it parses, which may hold commas of its own, and else text."""
    values, parts = [], text.split(",")
    while parts:
        for end in range(1, len(parts) + 1):
            try:
                values.append(json.loads(",".join(parts[:end]), parse_constant=str))
                break
            except ValueError:
                continue
        else:
            end = 1
            values.append(parts[0].strip())
        parts = parts[end:]
    return values


def _run(
    evaluation: Evaluation, marks: reporting.Marks, reports: list[Path] | None, as_table: bool
) -> int:
    """Gives the exit status."""
    run = evaluation.run
    marks.require(_result_names(evaluation, marks.metrics))
    keep = bool(reports or run.report_evaluators or run.repeat > 1 or marks.group)
    evaluation.is_kept = keep or bool(marks.pass_rates or marks.scores)
    if as_table and not (keep or evaluation.journal):
        evaluation.examples = SHOWN
    is_interrupted = _watch(evaluation, as_table=as_table, keep=keep)
    if not evaluation.has_begun:
        return _INTERRUPTED if is_interrupted else _NOT_JUDGED
    gates = marks.check(run)
    _conclude(run, gates, reports or [], marks.group, as_table=as_table)
    if run.stopped and evaluation.tools.misspelt():
        return _BAD_INPUT
    for sentence in () if run.stopped else evaluation.tools.never_called(only_close=False):
        note(sentence)
    if run.stopped and (journal := evaluation.journal):
        kept = f"The finished cases are in {journal.path}. Add `--resume` to go on."
        note(f"Nothing was scored, so {journal.path} is as it was." if journal.draft else kept)
    if not run.stopped and run.summary.is_unscored:
        show_error(evaluation.why_nothing_was_scored() or "Nothing was scored.")
    return _INTERRUPTED if is_interrupted else reporting.exit_status(run, gates)


def _watch(evaluation: Evaluation, *, as_table: bool, keep: bool) -> bool:
    """Run with progress, and show the outcome. Gives whether Ctrl-C ended it.

    Cases stay in memory only with `keep`.
    """
    for line in judge_notes(evaluation.scoring.judges):
        note(line)
    endings = None
    if isinstance(evaluation.task, Simulation):
        note(evaluation.task.forecast(evaluation.total))
        endings = Endings()
    evaluation.scoring.judges.load()
    shortlist, output, is_interrupted = Shortlist(), sys.stdout.buffer, False

    def deliver(case: CaseResult) -> None:
        if endings:
            endings.add(case.case)
        if keep:
            evaluation.run.cases.append(case)
        if as_table:
            shortlist.add(case)
        else:
            # A CI server obeys commands such as `##vso[…]` anywhere in a line.
            output.write(line_of(case_record(case)).replace(b"##", b"#\\u0023"))
            output.flush()
            if case.problem:
                warn(case.problem)

    with progress(evaluation.run.summary, evaluation.total):
        try:
            block(_interruptible(evaluation, deliver))
        except KeyboardInterrupt:
            is_interrupted = True
    if not evaluation.has_begun:
        note(evaluation.run.stopped or "Run this again to go on.")
        return is_interrupted
    if as_table:
        show_run(evaluation.run, shortlist)
    show_totals(evaluation.run, to_stderr=not as_table)
    if endings:
        note(str(endings))
    return is_interrupted


async def _interruptible(evaluation: Evaluation, deliver: Callable[[CaseResult], None]) -> None:
    """Run so that one Ctrl-C ends it, even if the application hangs."""
    if evaluation.task:
        asyncio.get_running_loop().set_default_executor(DaemonThreads())
    cancel = signal.getsignal(signal.SIGINT)
    if not callable(cancel) or threading.current_thread() is not threading.main_thread():
        return await evaluation.go(deliver)
    has_ended = threading.Event()

    def insist() -> None:
        # The first signal only cancels, which code that blocks the event loop never notices.
        while not has_ended.wait(_SECONDS_TO_STOP):
            os.kill(os.getpid(), signal.SIGINT)

    def interrupt(*arguments: Any) -> None:
        signal.signal(signal.SIGINT, cancel)
        threading.Thread(target=insist, daemon=True).start()
        cancel(*arguments)

    signal.signal(signal.SIGINT, interrupt)
    try:
        await evaluation.go(deliver)
    finally:
        has_ended.set()
        signal.signal(signal.SIGINT, cancel)


def _result_names(evaluation: Evaluation, wanted: set[str]) -> set[str]:
    """What the results will be called. Cases are read for their own metrics only if need be."""
    selection = evaluation.scoring.metrics
    names = set(selection.common)
    for name, rule in evaluation.scoring.metrics.metrics_by_name.items():
        nodes = [f"{name}.{node}" for node in rule.definition.reported]
        # A reported map has a result for each key, and those are known only once it has run.
        names.update(nodes, (key for key in wanted for n in nodes if key.startswith(f"{n}.")))
    if wanted <= names:
        return names
    own = (row for row in evaluation.ahead(None) if isinstance(row, Case) and row.metrics)
    return names.union(name for case in own for name in selection.for_case(case))


def _conclude(
    run: Run, gates: Gates | None, reports: list[Path], group: str | None, *, as_table: bool
) -> None:
    """Show what the dataset's report evaluators and the gates say, and write the reports."""
    tries = tries_findings(run, group) if group or run.repeat > 1 else []
    verdict = [] if gates is None else [gates.table()]
    show_findings([*dataset_findings(run), *tries, *verdict], to_stderr=not as_table)
    if reports:
        from dagjudge.render.report import write_report

        for path in reports:
            write_report(run, path, gates=gates, group=group)
            note(f"Wrote {path}.")
