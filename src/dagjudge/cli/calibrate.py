from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option

from dagjudge.analysis.calibration import calibrate
from dagjudge.analysis.findings import Scalar
from dagjudge.cli import _reporting as reporting
from dagjudge.render.findings import findings_data, show_findings, show_json


def command(
    run: Annotated[Path, Argument(metavar="RUN", help="A run by the judge to calibrate.")],
    label: Annotated[
        str | None, Option(metavar="PATH", help="The field with the node's right answers.")
    ] = None,
    labels: reporting.LabelsFile = None,
    reference: Annotated[
        Path | None, Option(metavar="RUN", help="Take them from a stronger judge's run instead.")
    ] = None,
    metric: Annotated[
        str | None, Option("--metric", "-m", metavar="NAME", help="If the run has several.")
    ] = None,
    node: Annotated[str | None, Option(metavar="NAME", help="If the metric has several.")] = None,
    agreement: Annotated[
        float, Option(metavar="X", help="The share of accepted answers that must be right.")
    ] = 0.9,
    guarantee: Annotated[float, Option(metavar="X", help="How sure that must be.")] = 0.95,
    threshold: Annotated[
        float, Option(metavar="X", help="For a qag with one label a case: the score that is yes.")
    ] = 1,
    positive: Annotated[
        str | None, Option(metavar="LABEL", help="The label that means yes.")
    ] = None,
    format: Annotated[Literal["table", "json"], Option(help="What to print.")] = "table",
) -> None:
    """Find the confidence from which a node's answers can be trusted. Status 1 if there is none."""
    findings = calibrate(
        run,
        label,
        labels=labels,
        reference=reference,
        metric=metric,
        node=node,
        agreement=agreement,
        guarantee=guarantee,
        threshold=threshold,
        positive=positive,
    )
    if format == "json":
        show_json({"findings": findings_data(findings)})
    else:
        show_findings(findings)
    if not isinstance(findings[0], Scalar):
        raise Exit(1)
