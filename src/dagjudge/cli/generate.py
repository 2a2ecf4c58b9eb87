from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from dagjudge.api.evaluate import metric_set_of
from dagjudge.api.rules import std
from dagjudge.blocking import block
from dagjudge.cli import _arguments as shared
from dagjudge.cli._flags import CHOOSING_JUDGE, Given, with_flags
from dagjudge.engine.graph import BoundMetric
from dagjudge.errors import DagjudgeError, listed
from dagjudge.files import read_text, write_bytes
from dagjudge.judges.protocol import JudgeError
from dagjudge.model.values import counted
from dagjudge.render.console import note, say, show_error, warn
from dagjudge.running.options import ScorerOptions
from dagjudge.running.scoring import Scoring
from dagjudge.running.store.records import line_of
from dagjudge.running.store.run_file import load_run
from dagjudge.tools.generation.questions import Questions, read_passages
from dagjudge.tools.generation.scenarios import Scenarios, aims_of
from dagjudge.tools.generation.writing import Generated


@with_flags(*CHOOSING_JUDGE, "max_requests", "max_cost")
def command(
    options: Given,
    out: Annotated[Path, Option("--out", "-o", metavar="CASES.jsonl", help="The file to write.")],
    rules: Annotated[
        str | None, Argument(metavar="[RULES]", help="Write scenarios that aim at these rules.")
    ] = None,
    count: Annotated[int, Option(metavar="N", min=1, max=2000, help="How many cases.")] = 20,
    metrics: shared.MetricCalls = None,
    context: Annotated[
        Path | None, Option(metavar="FILE", help="Facts for the scenarios, such as accounts.")
    ] = None,
    from_run: Annotated[
        Path | None, Option(metavar="RUN", help="Aim only at what this run never reached.")
    ] = None,
    documents: Annotated[
        Path | None, Option(metavar="FOLDER", help="Write questions about these text files.")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the file.")] = False,
) -> None:
    """Have a judge write cases: users for `run --simulate`, or questions about documents.

    Exit status: 0 all were written; 1 fewer were written; 2 bad input or usage; 3 none was.
    """
    if (rules is None) == (documents is None):
        raise DagjudgeError("Give either RULES, for scenarios, or `--documents`, for questions.")
    if documents and (metrics or context or from_run):
        raise DagjudgeError("`-m`, `--context` and `--from-run` go with RULES.")
    if out.suffix.lower() != ".jsonl":
        raise DagjudgeError(f"{out} should end in .jsonl.")
    if any(path and path.resolve() == out.resolve() for path in (context, from_run)):
        raise DagjudgeError(f"{out} is an input of this command. Choose another name.")
    shared.keep_existing(out, overwrite)
    judge = options.get("judge")
    if rules is None:
        aimed = metric_set_of(std["groundedness"], judge)
    else:
        compiled = shared.read_rules(rules)
        aimed = metric_set_of(compiled, judge, shared.chosen_metrics(compiled, metrics))
    own = replace(aimed, chosen=aimed.chosen if documents else [])
    scoring = Scoring.of(own, ScorerOptions.of(options))
    with closing(scoring.judges):
        job = (
            Questions(scoring, read_passages(documents), count)
            if documents
            else _scenarios(scoring, aimed.chosen, count, context, from_run)
        )
        note(job.forecast())
        try:
            made = block(job.write())
        except JudgeError as error:
            show_error(error)
            raise Exit(3) from None
    shared.keep_existing(out, overwrite)
    _save(made, out)
    raise Exit(0 if len(made.rows) == count else 1)


def _scenarios(
    scoring: Scoring,
    metrics: Sequence[BoundMetric],
    count: int,
    context: Path | None,
    from_run: Path | None,
) -> Scenarios:
    if not aims_of(metrics):
        raise DagjudgeError("No metric here can fail. Choose one with `-m`.")
    if not (aims := aims_of(metrics, load_run(from_run) if from_run else None)):
        say(f"{from_run} reached every part of the rules, so nothing was written.")
        raise Exit(0)
    job = Scenarios(scoring, aims, count, read_text(context) if context else "")
    if job.left_out:
        warn(f"No scenario presses on {listed(a.name for a in job.left_out)}. Raise `--count`.")
    return job


def _save(made: Generated, out: Path) -> None:
    for cause, count in made.dropped.most_common():
        say(f"Dropped {count:,}: {cause}")
    if not made.rows:
        show_error("No case was written.")
        raise Exit(3)
    write_bytes(out, b"".join(map(line_of, made.rows)))
    say(f"Wrote {counted(len(made.rows), 'case')} by {made.writer} to {out}.")
