from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Exit, Option

from dagjudge.analysis.breakdown import Breakdown
from dagjudge.analysis.classification import confusion_matrix
from dagjudge.analysis.evaluators import BUILT_IN, evaluate_with, usual_findings
from dagjudge.analysis.fields import LabelColumn, choose_metric, require_path
from dagjudge.analysis.findings import Finding, Message
from dagjudge.analysis.label_matching import LabelSet
from dagjudge.analysis.totals import overview, slices
from dagjudge.cli import _reporting as reporting
from dagjudge.cli._arguments import imported
from dagjudge.compiler.library import parse_metric_call
from dagjudge.errors import DagjudgeError, suggest
from dagjudge.model.run import Run
from dagjudge.render.console import note
from dagjudge.render.findings import findings_data, show_findings, show_json
from dagjudge.render.report import form_of, shows_findings, write_form
from dagjudge.render.run_table import show_totals
from dagjudge.running.store.run_file import load_run, open_run


def command(
    path: Annotated[Path, Argument(metavar="RUN", help="A file that `run --out` wrote.")],
    outputs: Annotated[
        list[Path] | None,
        Option("--out", "-o", metavar="FILE", help="Write .html, .md, .xml (JUnit) or .csv."),
    ] = None,
    evaluators: Annotated[
        list[str] | None,
        Option(
            "--evaluator",
            "-e",
            metavar="CALL",
            help="confusion_matrix, precision_recall, roc, kolmogorov_smirnov or MODULE:FUNCTION,"
            " with any arguments: 'roc(positive = \"spam\")'.",
        ),
    ] = None,
    slice_by: Annotated[
        list[str] | None,
        Option("--slice", metavar="PATH", help="Figures for each value, as of metadata.topic."),
    ] = None,
    label: Annotated[
        str | None,
        Option(metavar="PATH", help="The true labels, for evaluators and bias checks."),
    ] = None,
    labels: reporting.LabelsFile = None,
    group: reporting.Group = None,
    metric: Annotated[
        str | None,
        Option("--metric", "-m", metavar="NAME", help="The one to evaluate, slice and check."),
    ] = None,
    min_pass_rate: reporting.MinPassRate = None,
    min_score: reporting.MinScore = None,
    format: Annotated[
        Literal["table", "json"] | None,
        Option(help="What to print. A table, unless a file is written.", show_default=False),
    ] = None,
) -> None:
    """Summarise a saved run, on the terminal or in files.

    Exit status: 0, or with a gate that of `run`.
    """
    marks, files = reporting.Marks(min_pass_rate, min_score, group), outputs or []
    calls = [_evaluator(text) for text in evaluators or ()]
    reporting.check_targets(files, path)
    if label and labels:
        raise DagjudgeError("Give `--label PATH` or `--labels FILE`, not both.")
    # The page holds every case anyway, and users' own evaluators may count on a list.
    is_own = any(function not in BUILT_IN.values() for function, *_ in calls)
    run = load_run(path) if is_own or ".html" in map(form_of, files) else open_run(path)
    marks.require([*run.metrics, *run.summary.metrics])
    metric = metric and choose_metric(run, metric)
    for field in filter(None, (label, group)):
        require_path(run, field)
    truth: str | LabelColumn | None = label
    findings: list[Finding] = []
    if labels:
        truth, findings = _against(run, labels, metric, group)

    defaults = {"metric": metric, "label": truth, "group": group}
    findings += [found for call in calls for found in evaluate_with(run, *call, defaults)]
    for by in slice_by or ():
        findings += slices(run, by, metric=metric, group=group)
    has_page = any(map(shows_findings, files))
    # What was asked for must be shown somewhere, and JUnit and CSV have no place for it.
    format = format or ("table" if not files or (findings and not has_page) else None)
    if format or has_page:
        usual = usual_findings(run, metric, truth, group)
        findings += [found for found in usual if found not in findings]
    gates = marks.check(run)
    verdict = [] if gates is None else [gates.table()]

    for file in files:
        write_form(run, file, findings, gates, group)
        note(f"Wrote {file}.")
    kinds = Breakdown(run.cases).tables(run) if format else []
    if format == "json":
        counts = {n: getattr(run.summary, n) for n in ("cases", "passed", "failed", "errors")}
        shown = findings_data([overview(run, group), *findings, *kinds, *verdict])
        show_json({**counts, "stopped": run.stopped, "findings": shown})
    else:
        if format:
            show_findings([*kinds, overview(run, group)])
            show_totals(run)
        show_findings([*findings, *verdict] if format else verdict)
    raise Exit(0 if gates is None else reporting.exit_status(run, gates))


def _against(
    run: Run, labels: Path, metric: str | None, group: str | None
) -> tuple["LabelColumn", list["Finding"]]:
    """The label of each case, and how the metric does against them."""
    label_set = LabelSet.of(labels)
    matches = label_set.match(run, metric := label_set.choose_metric(run, metric))
    matches.require_some(metric)
    findings: list[Finding] = [Message("Labels", matches.note())] if matches.note() else []
    # Grades, or words of which an evaluator's call names the positive one, make no such matrix.
    with suppress(DagjudgeError):
        findings += confusion_matrix(run, matches.column(), metric=metric, group=group)
    return matches.column(), findings


def _evaluator(text: str) -> tuple[Callable[..., Any], list[Any], dict[str, Any]]:
    reference, bracket, arguments = text.partition("(")
    try:
        name, places, named = parse_metric_call(reference.rpartition(":")[2] + bracket + arguments)
    except DagjudgeError:
        example = 'roc(label = "human.faithful")'
        raise DagjudgeError(f"Cannot read `-e {text}`. Text is quoted: `{example}`.") from None
    if ":" in reference:
        return imported(reference.strip(), "-e"), places, named
    if name not in BUILT_IN:
        hint = f"{suggest(name, BUILT_IN)} Your own is given as MODULE:FUNCTION."
        raise DagjudgeError(f"There is no report evaluator named `{name}`. {hint}")
    return BUILT_IN[name], places, named
