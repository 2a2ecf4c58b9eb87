"""What `run` and `report` share: gates, report files and the exit status."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

from typer import Option

from dagjudge.analysis.gates import Gates, check_gates, flaw_of, read_marks
from dagjudge.cli._arguments import share
from dagjudge.errors import DagjudgeError, suggest
from dagjudge.model.run import Run
from dagjudge.model.values import composed

MinPassRate = Annotated[
    list[str] | None,
    Option(
        "--min-pass-rate",
        metavar="[METRIC=]X",
        help="Pass if this share of the cases passes, such as 0.9 or 90%.",
        rich_help_panel="Gates",
    ),
]
MinScore = Annotated[
    list[str] | None,
    Option(
        "--min-score",
        metavar="[METRIC=]X",
        help="Pass if each metric's mean score reaches this.",
        rich_help_panel="Gates",
    ),
]
Group = Annotated[
    str | None,
    Option(metavar="PATH", help="Cases with the same value here are tries of one, and count once."),
]
LabelsFile = Annotated[
    Path | None, Option("--labels", metavar="FILE", help="CSV or JSON Lines with id and label.")
]
Positive = Annotated[
    str | None, Option(metavar="LABEL", help="The label that means a pass, if not yes.")
]


class Marks:
    """The gates of a command line, checked as they are read."""

    def __init__(
        self,
        pass_rates: Sequence[str] | None,
        scores: Sequence[str] | None,
        group: str | None = None,
    ) -> None:
        self.group = group
        self.pass_rates = _marks("--min-pass-rate", pass_rates or ())
        self.scores = _marks("--min-score", scores or ())
        self.metrics = {*self.pass_rates, *self.scores} - {"*"}

    def require(self, known: Iterable[str]) -> None:
        for name in sorted(self.metrics.difference(known := set(known))):
            raise DagjudgeError(f"There is no metric `{name}` to gate. {suggest(name, known)}")

    def check(self, run: Run) -> Gates | None:
        if not self.pass_rates and not self.scores:
            return None
        return check_gates(
            run, min_pass_rate=self.pass_rates, min_score=self.scores, group=self.group
        )


def _marks(option: str, given: Sequence[str]) -> dict[str, float]:
    marks: dict[str, float] = {}
    for entry in given:
        name, _, number = (composed(part.strip()) for part in entry.rpartition("="))
        try:
            mark = share(number)
        except ValueError:
            raise DagjudgeError(
                f"`{option} {entry}` should read X or METRIC=X, as in `0.9` or `tone=90%`."
            ) from None
        if marks.setdefault(name or "*", read_marks(mark)["*"]) != mark:
            raise DagjudgeError(f"`{option}` is given twice{f' for `{name}`' if name else ''}.")
    return marks


def check_targets(paths: Iterable[Path], run_file: Path | None) -> None:
    """Before the work, so that none is done for a report that cannot be written."""
    for path in paths:
        from dagjudge.render.report import check_target

        check_target(path)
        if run_file and path.resolve() == run_file.resolve():
            raise DagjudgeError(f"{path} is the run file. Choose another for the report.")


def exit_status(run: Run, gates: Gates | None = None) -> int:
    """The worst thing that happened: an unjudged case may hide a failure, so it comes first."""
    if flaw_of(run):
        return 2 if run.summary.unreadable else 3
    if run.summary.is_unscored:
        return 2
    return int(run.summary.failed > 0 if gates is None else not gates)
