from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option

from dagjudge.cli import _arguments as shared
from dagjudge.cli import _reporting as reporting
from dagjudge.cli._flags import CHOOSING_JUDGE, READING, Given, with_flags
from dagjudge.judges.protocol import JudgeUnavailable
from dagjudge.model.values import counted
from dagjudge.render.console import console, note, say, show_error, text
from dagjudge.render.findings import show_findings, show_json
from dagjudge.tools.tuning import tune


@with_flags(*CHOOSING_JUDGE, "offline", "max_requests", "max_cost", *READING)
def command(
    options: Given,
    rules: Annotated[str, Argument(metavar="RULES", help="The rule file to improve.")],
    cases: Annotated[str, Argument(metavar="CASES", help="The labelled cases, or a run of them.")],
    labels: Annotated[Path, Option(metavar="FILE", help="CSV or JSON Lines with id and label.")],
    metric: Annotated[
        str | None, Option("--metric", "-m", metavar="NAME", help="If the file has several.")
    ] = None,
    group: Annotated[
        str | None, Option(metavar="PATH", help="Cases with the same value here stay in one half.")
    ] = None,
    positive: reporting.Positive = None,
    write: Annotated[bool, Option("--write", help="Change the rule file.")] = False,
    format: Annotated[Literal["table", "json"], Option(help="What to print.")] = "table",
    writer: Annotated[
        str | None,
        Option(
            metavar="SPEC", help="Another judge to reword questions.", rich_help_panel="Judging"
        ),
    ] = None,
) -> None:
    """Propose a rule that agrees better with labels, as a diff.

    Exit status: 0 a better rule was found; 1 none was; 2 bad rules, input or usage; 3 the labelled
    cases could not be judged.
    """
    try:
        proposal = tune(
            shared.read_rules(rules),
            cases,
            labels,
            metric=metric,
            group=group,
            positive=positive,
            writer=writer,
            **options,
        )
    except JudgeUnavailable as error:
        show_error(error)
        raise Exit(3) from None
    if format == "json":
        data = {name: value for name, value in asdict(proposal).items() if name != "original"}
        data["blame"] = [{k: v for k, v in one.items() if k != "wanted"} for one in data["blame"]]
        show_json({"proposed": bool(proposal), **data, "diff": proposal.diff})
    else:
        show_findings(proposal.findings())
        if proposal:
            diff = text(f"\n{proposal.diff.rstrip()}")
            diff.highlight_regex(r"(?m)^\+.*", "green")
            diff.highlight_regex(r"(?m)^-.*", "red")
            console().print(diff, soft_wrap=True)
        say(f"\n{proposal}\nIt took {counted(proposal.requests, 'request')}.")
    if proposal and write:
        proposal.write()
        note(f"Wrote {rules}.")
    elif proposal:
        note(f"{rules} is unchanged. Add `--write` to change it.")
    raise Exit(0 if proposal else 1)
