from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option

from dagjudge.analysis.comparison import Comparison, compare
from dagjudge.analysis.sources import run_files
from dagjudge.analysis.variants import Grid, compare_variants
from dagjudge.cli import _reporting as reporting
from dagjudge.errors import DagjudgeError
from dagjudge.render.console import note, say
from dagjudge.render.findings import show_findings, show_json
from dagjudge.render.markdown import changes_markdown
from dagjudge.render.report import check_target, write_report


def command(
    runs: Annotated[
        list[Path],
        Argument(
            metavar="RUNS...", help="OLD and NEW; or three or more runs, or a folder of them."
        ),
    ],
    outputs: Annotated[
        list[Path] | None,
        Option("--out", "-o", metavar="FILE", help="Write .html or .md, with each flipped case."),
    ] = None,
    metrics: Annotated[
        list[str] | None, Option("--metric", "-m", metavar="NAME", help="Only this metric.")
    ] = None,
    group: reporting.Group = None,
    labels: reporting.LabelsFile = None,
    positive: reporting.Positive = None,
    format: Annotated[
        Literal["table", "json", "markdown"], Option(help="What to print.")
    ] = "table",
) -> None:
    """Compare saved runs case by case, and say which differences are real.

    With --labels, it says which run's rule agrees better with them.

    Exit status: 0 no significant regression; 1 a significant regression from OLD to NEW; 2 bad
    input or usage; 3 one could be hidden by errors, a stop, or cases and metrics that a run lacks.
    """
    if positive is not None and labels is None:
        raise DagjudgeError("`--positive` goes with `--labels`.")
    for path in outputs or ():
        check_target(path, is_run=False)
    found: Comparison | Grid
    if len(runs) == 2 and not any(path.is_dir() for path in runs):
        old, new = runs
        found = compare(
            old, new, metrics=metrics or (), group=group, labels=labels, positive=positive
        )
        verdict: dict[str, object] = {"regressed": found.regressed}
    else:
        files = [file for path in runs for file in (run_files(path) if path.is_dir() else [path])]
        found = compare_variants(
            files, metrics=metrics or (), group=group, labels=labels, positive=positive
        )
        verdict = {"unbeaten": found.unbeaten}
    for path in outputs or ():
        write_report(found, path)
        note(f"Wrote {path}.")
    if format == "json":
        show_json(found, **verdict)
    elif format == "markdown":
        say(changes_markdown(found).strip())
    else:
        show_findings(found.findings())
        say(f"\n{found}")
        if isinstance(found, Comparison) and found.flips and not outputs:
            note("`-o changes.html` shows both outputs and reasons of each flipped case.")
    raise Exit(int(isinstance(found, Comparison) and found.regressed) if found.complete else 3)
