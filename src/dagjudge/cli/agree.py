from typing import Annotated, Literal

from typer import Argument, Option

from dagjudge.analysis.agreement import agree
from dagjudge.cli import _reporting as reporting
from dagjudge.cli._flags import Given, with_flags
from dagjudge.render.console import showing_warnings
from dagjudge.render.findings import findings_data, show_findings, show_json


@with_flags("mapping", "encoding")
def command(
    options: Given,
    run: Annotated[str, Argument(metavar="RUN", help="A run file; with --score, cases will do.")],
    label: Annotated[
        str | None, Option(metavar="PATH", help="The field with the labels, such as metadata.ok.")
    ] = None,
    labels: reporting.LabelsFile = None,
    metric: Annotated[
        str | None, Option("--metric", "-m", metavar="NAME", help="If the run has several.")
    ] = None,
    score: Annotated[
        str | None, Option(metavar="PATH", help="Rate this field in place of a metric.")
    ] = None,
    threshold: Annotated[
        float | None, Option(metavar="X", help="The score that passes, if not the metric's own.")
    ] = None,
    positive: reporting.Positive = None,
    group: Annotated[
        str | None,
        Option(
            metavar="PATH",
            help="Cases with the same value here count once. Also correlates within each.",
        ),
    ] = None,
    system: Annotated[
        str | None, Option(metavar="PATH", help="What wrote the output, if not metadata.system.")
    ] = None,
    format: Annotated[Literal["table", "json"], Option(help="What to print.")] = "table",
) -> None:
    """Measure how well a run agrees with labels, and correct its pass rate."""
    with showing_warnings():
        findings = agree(
            run,
            label,
            labels=labels,
            metric=metric,
            score=score,
            threshold=threshold,
            positive=positive,
            group=group,
            system=system,
            **options,
        )
    if format == "json":
        show_json({"findings": findings_data(findings)})
    else:
        show_findings(findings)
