from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from dagjudge.cli import _reporting as reporting
from dagjudge.errors import DagjudgeError
from dagjudge.render.console import note, say

_NEWEST = 30


def command(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="It holds the run files.")],
    out: Annotated[
        Path | None, Option("--out", "-o", metavar="FILE.html", help="Write a page with plots.")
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
    from dagjudge.analysis.timeline import history
    from dagjudge.render.findings import show_findings, show_json
    from dagjudge.render.markdown import escaped, findings_markdown
    from dagjudge.render.report import check_history_target, write_report

    if out:
        check_history_target(out)
    found = history(folder, metrics=metrics or (), tags=dict(map(_tag, tags or ())), group=group)
    if out:
        write_report(found, out)
        note(f"Wrote {out}.")
    if format == "json":
        show_json(asdict(found))
        return
    newest = replace(found, series=[replace(s, points=s.points[-_NEWEST:]) for s in found.series])
    if format == "markdown":
        say(f"## {escaped(str(found))}\n\n{findings_markdown(newest.findings())}")
    else:
        show_findings(newest.findings())
        say(f"\n{found}")
    if newest != found:
        note(f"These are the newest {_NEWEST} runs. `--out FILE.html` shows them all.")


def _tag(pair: str) -> tuple[str, str]:
    key, equals, value = (part.strip() for part in pair.partition("="))
    if not (key and equals):
        raise DagjudgeError(f"`--tag {pair}` should read KEY=VALUE, as in `branch=main`.")
    return key, value
