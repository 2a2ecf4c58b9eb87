import json
from collections.abc import Callable
from dataclasses import asdict
from typing import Annotated, Literal

from rich import box
from rich.table import Table
from typer import Option

from dagjudge.api.evaluate import prepare
from dagjudge.blocking import block
from dagjudge.cli import _arguments as shared
from dagjudge.cli._flags import CHOOSING_CASES, CHOOSING_JUDGE, Given, with_flags
from dagjudge.errors import DagjudgeError
from dagjudge.model.values import counted
from dagjudge.render.console import console, note, say, text, warn
from dagjudge.running.dry_run import ASSUMED_ITEMS
from dagjudge.running.evaluation import Evaluation
from dagjudge.running.options import RunOptions
from dagjudge.running.planning import MetricPlan, Plan


@with_flags(*CHOOSING_JUDGE, "merge", *CHOOSING_CASES)
def command(
    rules: shared.RulesName,
    cases: shared.CasesName,
    options: Given,
    metrics: shared.MetricCalls = None,
    case: Annotated[str | None, Option(metavar="ID", help="Print this case's prompts.")] = None,
    format: Annotated[Literal["table", "json"], Option(help="What to print.")] = "table",
) -> None:
    """Say what `run` would ask and cost. The free checks run, and no judge is asked."""
    show_plan(rules, cases, options, metrics, case, format)


def show_plan(
    rules: str,
    cases: str,
    options: Given,
    metrics: list[str] | None = None,
    case: str | None = None,
    format: str = "table",
) -> None:
    compiled = shared.read_rules(rules)
    offline = RunOptions.of(options | {"offline": True, "cache": options["cache"] or True})
    evaluation = prepare(compiled, cases, offline, shared.chosen_metrics(compiled, metrics), warn)
    store = evaluation.scoring.judges.cache
    assert store
    plan = Plan(use_cache=bool(options["cache"]) and store.path.exists())
    try:
        block(_dry_run(plan, evaluation, case))
    finally:
        store.close()
    if case is not None and not plan.cases:
        raise DagjudgeError(f"{evaluation.dataset.name} has no case with the id `{case}`.")
    if not plan.cases:
        raise DagjudgeError(f"No case of {evaluation.dataset.name} was chosen.")
    if format == "json":
        facts = {name: value for name, value in vars(plan).items() if not name.startswith("_")}
        print(json.dumps(facts, default=asdict))
    else:
        _show(plan, evaluation.scoring.judges.names)
        if saved := plan.merged_away:
            saves = "saves" if evaluation.scoring.merges else "would save"
            note(f"`--merge` {saves} {counted(saved, 'request')} by sending shared evidence once.")


async def _dry_run(plan: Plan, evaluation: Evaluation, only: str | None) -> None:
    for row in evaluation.rows():
        if only is None:
            await plan.add(row, evaluation.scoring)
        elif row.id == only:
            for metric, certainty, ask in await plan.add(row, evaluation.scoring):
                for prompt in ask.judge.prompts(ask.request):
                    say(f"── {metric}: {ask.request.node}, to {ask.judge.name} ({certainty})")
                    say(f"{prompt}\n")


def _show(plan: Plan, judges: list[str]) -> None:

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    table.add_column("Metric", overflow="fold")
    for heading in ("Requests", "Cached", "Tokens, about", "Cost, about", "Free cases"):
        table.add_column(heading, justify="right")
    for name, metric in plan.metrics.items():
        table.add_row(text(name, "bold"), *_cells(metric))
    if len(plan.metrics) > 1:
        table.add_section()
        table.add_row("all", *_cells(plan.total))
    console().print(table)
    say(f"\n{counted(plan.cases, 'case')}{', judged by ' * bool(judges)}{', '.join(judges)}")
    if plan.total.most.cost is None:
        note("For a cost, give the judge `input_price` and `output_price` in dagjudge.toml.")
    if plan.is_estimate:
        note(f"Some requests rest on earlier answers. A list is taken to be {ASSUMED_ITEMS} long.")
    for cause, count in plan.errors.most_common():
        warn(f"{counted(count, 'case')} will be in error. {cause}")


def _cells(plan: MetricPlan) -> list[str]:
    def between(part: str, spell: Callable[[float], str] = "{:,}".format) -> str:
        ends = [getattr(spending, part) for spending in (plan.least, plan.most)]
        return "–" if None in ends else " to ".join(dict.fromkeys(map(spell, sorted(ends))))

    cost = between("cost", lambda amount: f"{amount:,.4f}" if amount else "0")
    return [between("requests"), f"{plan.cached:,}", between("tokens"), cost, f"{plan.settled:,}"]
