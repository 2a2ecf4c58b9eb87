from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from dagjudge.analysis.timeline import Point, history
from dagjudge.cli import _reporting as reporting
from dagjudge.cli._arguments import pairs
from dagjudge.render.console import note, say
from dagjudge.render.findings import show_findings, show_json
from dagjudge.render.markdown import changes_markdown
from dagjudge.render.report import check_target, write_report

_NEWEST = 30


def command(
    folder: Annotated[
        Path, Argument(metavar="RUNS", help="A folder of run files, or with --every a live file.")
    ],
    out: Annotated[
        Path | None, Option("--out", "-o", metavar="FILE", help="Write .html, with plots, or .md.")
    ] = None,
    every: Annotated[
        str | None, Option(metavar="TIME", help="Divide a live file into windows, such as 1h.")
    ] = None,
    metrics: Annotated[
        list[str] | None, Option("--metric", "-m", metavar="NAME", help="Only this metric.")
    ] = None,
    tags: Annotated[
        list[str] | None, Option("--tag", metavar="KEY=VALUE", help="Only the runs with this tag.")
    ] = None,
    group: reporting.Group = None,
    format: Annotated[
        Literal["table", "json", "markdown"], Option(help="What to print.")
    ] = "table",
) -> None:
    """Show each metric over time, with where its rule changed and where a regression began."""
    if out:
        check_target(out, is_run=False)
    wanted = pairs("--tag", tags, "KEY=VALUE", "branch=main")
    found = history(folder, metrics=metrics or (), tags=wanted, group=group, every=every)
    if out:
        write_report(found, out)
        note(f"Wrote {out}.")
    if format == "json":
        show_json(found)
        return
    newest = replace(found, series=[replace(s, points=_shown(s.points)) for s in found.series])
    if format == "markdown":
        say(changes_markdown(newest).strip())
    else:
        show_findings(newest.findings())
        say(f"\n{found}")
    if newest != found:
        note(
            f"These are the newest {_NEWEST} rows, and older ones with a change. `-o FILE` has all."
        )


def _shown(points: list["Point"]) -> list["Point"]:
    older = points[:-_NEWEST]
    return [point for point in older if {*point.marks} - {"incomplete"}] + points[-_NEWEST:]
