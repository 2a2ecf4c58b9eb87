from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from dagjudge.api.rules import Rules, main_metrics, own_rules, std
from dagjudge.cli._arguments import MetricCalls, RulesName, chosen_metrics, read_rules
from dagjudge.engine.graph import BoundMetric
from dagjudge.engine.outline import outline
from dagjudge.errors import DagjudgeError, listed
from dagjudge.model.values import composed, counted
from dagjudge.render.console import note, warn
from dagjudge.render.diagram import Diagram

if TYPE_CHECKING:
    from dagjudge.model.run import Run
    from dagjudge.render.diagram import Diagram

_NOT_IN_A_FILE_NAME = re.compile(r'[\x00-\x1f/\\:*?"<>|%]')


def command(
    name: RulesName,
    metrics: MetricCalls = None,
    out: Annotated[
        Path | None,
        Option(
            "--out",
            "-o",
            metavar="FILE",
            help="An .svg, .png, .pdf, .dot or .mmd file. By default METRIC.svg.",
        ),
    ] = None,
    run: Annotated[
        Path | None, Option("--run", metavar="RUN", help="Show where the cases of a run went.")
    ] = None,
    case: Annotated[
        str | None, Option(metavar="ID", help="Show the path and answers of this case of the run.")
    ] = None,
    expand: Annotated[
        bool, Option("--expand", help="Also draw the metrics that `use` nodes run.")
    ] = False,
) -> None:
    """Draw a metric as a diagram.

    Of several metrics, each gets a file of its own: FILE-METRIC.svg.
    """
    from dagjudge.running.store.run_file import load_run

    if case is not None and run is None:
        raise DagjudgeError("`--case` names a case of a run. Add `--run RUN`.")
    rules = read_rules(name)
    if run:
        diagrams = _of_run(rules, metrics or [], load_run(run), case, expand)
    else:
        chosen = chosen_metrics(rules, metrics) or _usual_metrics(rules, name)
        diagrams = {rule.name: Diagram(outline(rule.definition), expand=expand) for rule in chosen}
    for title, diagram in diagrams.items():
        path = out if out and len(diagrams) == 1 else _path_for(title, out)
        diagram.write(path)
        note(f"Wrote {path}.")


def _usual_metrics(rules: Rules, name: str) -> list[BoundMetric]:
    if rules is std:
        raise DagjudgeError("Choose a standard metric with `-m`. `dagjudge list` shows them.")
    if not rules:
        raise DagjudgeError(f"{name} has no metric to draw.")
    # A picture needs no arguments, so a file that has only metrics with parameters is drawn too.
    return [*(main_metrics(rules) or own_rules(rules).values())]


def _of_run(
    rules: Rules, wanted: list[str], run: Run, case_id: str | None, expand: bool
) -> dict[str, Diagram]:
    """The run's own graphs, since its counts are true of no others."""
    from dagjudge.running.store.digests import digest_of

    names = _result_names(rules, wanted, run)
    case = None if case_id is None else run.case(case_id)
    if case is not None:
        if not case.results.keys() & names:
            cause = case.problem or f"It has no result of {listed(names, 'or')}."
            raise DagjudgeError(f"The case `{case.id}` has no path to draw. {cause}")
        names = [name for name in names if name in case.results]
    elif run.stopped:
        warn(f"The run stopped after {counted(len(run.cases), 'case')}. {run.stopped}")
    diagrams = {}
    for name in names:
        record = run.metrics[name]
        now = own_rules(rules).get(record.metric)
        if now and digest_of(now.definition) != record.digest:
            warn(f"`{record.metric}` has changed since the run. It is drawn as it was then.")
        results = [each.results[name] for each in run.cases if name in each.results]
        diagrams[name] = Diagram(
            record.graph, results if case is None else case.results[name], expand=expand
        )
    return diagrams


def _result_names(rules: Rules, wanted: list[str], run: Run) -> list[str]:
    """`-m` takes the name of a result, or of the metric behind it."""
    held = f"It has {listed(run.metrics)}." if run.metrics else "It has no metrics."
    names = []
    for call in wanted:
        metric = composed(call).partition("(")[0].strip().removeprefix("std.")
        behind = [name for name, record in run.metrics.items() if record.metric == metric]
        if not (found := [call] if call in run.metrics else behind):
            raise DagjudgeError(f"The run has no results of `{metric}`. {held}")
        names += found
    names = names or [name for name, record in run.metrics.items() if record.metric in rules]
    if not names:
        raise DagjudgeError(f"The run used no metric of these rules. {held}")
    return names


def _path_for(title: str, out: Path | None) -> Path:
    safe = _NOT_IN_A_FILE_NAME.sub(lambda found: f"%{ord(found[0]):02X}", title)
    return out.parent / f"{out.stem}-{safe}{out.suffix}" if out else Path(f"{safe}.svg")
