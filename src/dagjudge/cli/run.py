import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Exit, Option

from dagjudge.api import prepare
from dagjudge.blocking import block
from dagjudge.cli import _arguments as shared
from dagjudge.config import import_from
from dagjudge.errors import DagjudgeError, suggest
from dagjudge.render.console import note, warn

if TYPE_CHECKING:
    from dagjudge.runs.case_result import CaseResult
    from dagjudge.runs.evaluation import Evaluation
    from dagjudge.runs.options import Options
    from dagjudge.runs.run import Run

_INTERRUPTED = 130


def _option(panel: str, help: str, metavar: str | None = None, *flags: str) -> Any:
    return Option(*flags, help=help, metavar=metavar, rich_help_panel=panel, show_default=False)


def command(
    rules: shared.RulesName,
    cases: shared.CasesName,
    metrics: shared.MetricCalls = None,
    threshold: Annotated[
        float | None, Option(metavar="X", help="The pass mark of every metric.")
    ] = None,
    judge: shared.JudgeSpec = None,
    base_url: shared.BaseUrl = None,
    concurrency: Annotated[int | None, _option("Judging", "Requests at once.", "N")] = None,
    timeout: Annotated[float | None, _option("Judging", "For one request.", "SECONDS")] = None,
    cache: shared.CacheFile = None,
    no_cache: shared.NoCache = False,
    offline: Annotated[
        bool, _option("Judging", "Answer only from the cache.", None, "--offline")
    ] = False,
    max_requests: Annotated[int | None, _option("Judging", "Stop after this many.", "N")] = None,
    max_cost: Annotated[float | None, _option("Judging", "Stop at this cost.", "X")] = None,
    limit: shared.Limit = None,
    mapping: shared.FieldMap = None,
    list_separator: shared.ListSeparator = None,
    encoding: shared.Encoding = None,
    task: Annotated[
        str | None, _option("The application", "Call it with each input.", "MODULE:FUNCTION")
    ] = None,
    retries: Annotated[int | None, _option("The application", "After an exception.", "N")] = None,
    format: Annotated[Literal["table", "jsonl"], _option("Output", "What to print.")] = "table",
    out: Annotated[
        Path | None, _option("Output", "Keep the run in this file.", "RUN.jsonl")
    ] = None,
    resume: Annotated[
        bool, _option("Output", "Go on with the run in --out.", None, "--resume")
    ] = False,
    overwrite: Annotated[bool, _option("Output", "Replace the file.", None, "--overwrite")] = False,
) -> None:
    """Judge cases by rules.

    Exit status: 0 nothing failed; 1 a case failed; 2 bad rules, input or usage; 3 some case could
    not be judged.
    """
    compiled = shared.read_rules(rules)
    options: Options = {
        "judge": judge,
        "base_url": base_url,
        "timeout": timeout,
        "concurrency": concurrency,
        "task": _imported(task) if task else None,
        "retries": retries,
        "threshold": threshold,
        "limit": limit,
        "mapping": shared.field_mapping(mapping),
        "list_separator": list_separator,
        "encoding": encoding,
        "cache": not no_cache and (cache or True),
        "offline": offline,
        "out": out,
        "resume": resume,
        "overwrite": overwrite,
        "max_requests": max_requests,
        "max_cost": max_cost,
    }
    evaluation = prepare(compiled, cases, options, shared.chosen_metrics(compiled, metrics), warn)
    is_interrupted = _watch(evaluation, as_table=format == "table")
    if evaluation.run.stopped and out:
        note(f"The finished cases are in {out}. Add `--resume` to go on.")
    raise Exit(_INTERRUPTED if is_interrupted else exit_status(evaluation.run))


def _watch(evaluation: "Evaluation", *, as_table: bool) -> bool:
    """Run with progress, and show the outcome. Gives whether Ctrl-C ended it."""
    from dagjudge.render.progress import judge_notes, progress
    from dagjudge.render.run_table import Shortlist, show_run, show_totals
    from dagjudge.runs.records import case_record, line_of

    for line in judge_notes(evaluation.panel):
        note(line)
    evaluation.load_judges()
    shortlist, output, is_interrupted = Shortlist(), sys.stdout.buffer, False

    def deliver(case: "CaseResult") -> None:
        if as_table:
            shortlist.add(case)
        else:
            output.write(line_of(case_record(case)))
            output.flush()
            if case.problem:
                warn(case.problem)

    with progress(evaluation.run.summary, evaluation.total):
        try:
            block(evaluation.go(deliver))
        except KeyboardInterrupt:
            is_interrupted = True
    if as_table:
        show_run(evaluation.run, shortlist)
    show_totals(evaluation.run, to_stderr=not as_table)
    return is_interrupted


def exit_status(run: "Run") -> int:
    """The worst thing that happened: an unjudged case may hide a failure, so it comes first."""
    summary = run.summary
    if summary.unreadable:
        return 2
    if run.stopped or any(m.errors for m in summary.metrics.values() if not m.reported):
        return 3
    return 1 if summary.failed else 0


def _imported(reference: str) -> Callable[[Any], Any]:
    name, colon, attribute = reference.rpartition(":")
    if not (name and colon and attribute):
        raise DagjudgeError(
            f"`--task {reference}` should read MODULE:FUNCTION, as in `app:answer`."
        )
    path = Path(name)
    module = (
        import_from(path.parent, path.stem) if path.suffix == ".py" else import_from(Path(), name)
    )
    if not callable(function := getattr(module, attribute, None)):
        hint = suggest(attribute, (n for n, item in vars(module).items() if callable(item)))
        raise DagjudgeError(f"`{name}` has no function `{attribute}`. {hint}")
    return function  # type: ignore[no-any-return]
