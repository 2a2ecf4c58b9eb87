from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from dagjudge.api.rules import load, own_rules
from dagjudge.cli import _arguments as shared
from dagjudge.cli import plan
from dagjudge.cli._flags import CHOOSING_JUDGE, READING, Given, with_flags
from dagjudge.engine.outline import outline
from dagjudge.errors import DagjudgeError
from dagjudge.files import write_bytes
from dagjudge.judges.batching import AwaitingReplies
from dagjudge.judges.protocol import JudgeError
from dagjudge.model.values import counted
from dagjudge.render.console import note, say, show_error, showing_warnings, warn
from dagjudge.render.diagram import Diagram
from dagjudge.tools.drafting import Draft, NoDraft, draft


@with_flags(*CHOOSING_JUDGE, "batch_dir", "max_cost", *READING)
def command(
    options: Given,
    policy: Annotated[Path, Argument(metavar="POLICY", help="A text or Markdown file.")],
    out: Annotated[Path, Option("--out", "-o", metavar="RULES", help="The rule file to write.")],
    cases: Annotated[
        str | None, Argument(metavar="[CASES]", help="Cases that the rules will be run on.")
    ] = None,
    rounds: Annotated[int, Option(metavar="N", min=1, help="Ask at most this many times.")] = 4,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the rule file.")] = False,
) -> None:
    """Have a judge turn a written policy into rules and tests, for you to review.

    Exit status: 0 the draft was written; 1 it was written, and problems remain; 2 bad input or
    usage; 3 the judge failed or wrote nothing that compiles, or replies are awaited.
    """
    if out.suffix.lower() != ".dag":
        raise DagjudgeError(f"{out} should end in .dag.")
    shared.keep_existing(out, overwrite)
    try:
        with showing_warnings():
            drafted = draft(
                policy,
                cases,
                rounds=rounds,
                folder=out.parent,
                on_round=_show_round,
                **options,
            )
    except AwaitingReplies as waiting:
        note(str(waiting))
        raise Exit(3) from None
    except (JudgeError, NoDraft) as error:
        show_error(error)
        raise Exit(3) from None
    shared.keep_existing(out, overwrite)
    write_bytes(out, drafted.text.encode())
    _show(drafted, out)
    _draw(out)
    if cases in (None, "-"):
        note(f"`dagjudge plan {out} CASES` says what a run would cost.")
    else:
        say("")
        plan.show_plan(str(out), str(cases), options | {"batch_dir": None, "max_cost": None})
    raise Exit(1 if drafted.problems else 0)


def _show_round(number: int, problems: Sequence[str]) -> None:
    note(f"Round {number}: {counted(len(problems), 'problem')}.")


def _show(drafted: Draft, out: Path) -> None:
    for sentence, why in drafted.not_covered:
        say(f"Not covered: {sentence}\n  Why: {why}")
    for problem in drafted.problems:
        warn(problem)
    total = counted(len(drafted.covered) + len(drafted.not_covered), "sentence")
    say(f"Wrote {out} in {counted(drafted.rounds, 'round')}.")
    say(f"It covers {len(drafted.covered)} of the policy's {total}. Read it before you trust it.")


def _draw(out: Path) -> None:
    metrics, folder = own_rules(load(out)), out.with_name(f"{out.stem}-diagrams")
    for name, metric in metrics.items():
        Diagram(outline(metric.definition)).write(folder / f"{name}.svg")
    say(f"Drew {counted(len(metrics), 'metric')} in {folder}.")
