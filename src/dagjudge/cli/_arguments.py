"""Arguments and options that several commands share."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from dagjudge.api.rules import Rules, open_rules, own_rules
from dagjudge.compiler.library import parse_metric_call
from dagjudge.config import import_from
from dagjudge.engine.graph import BoundMetric
from dagjudge.errors import DagjudgeError, suggest
from dagjudge.render.console import show_diagnostics


def share(text: str) -> float:
    """`0.9` or `90%`. Raises ValueError."""
    return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)


RulesName = Annotated[str, Argument(metavar="RULES", help="A rule file, or std.")]
RuleFiles = Annotated[list[str], Argument(metavar="RULES...", help="Rule files, folders or std.")]
CasesName = Annotated[
    str, Argument(metavar="CASES", help="A file of cases, conversations or traces; - for stdin.")
]
MetricCalls = Annotated[
    list[str] | None,
    Option(
        "--metric", "-m", metavar="METRIC", help="A name, or a call: 'max_duration(seconds = 2)'."
    ),
]


def read_rules(name: str) -> Rules:
    rules = open_rules(name)
    show_diagnostics(rules.warnings)
    return rules


def chosen_metrics(rules: Rules, calls: Sequence[str] | None) -> list[BoundMetric]:
    """What `-m` names, among these rules and then the standard ones."""
    from dagjudge.model.case import MetricCall
    from dagjudge.running.selection import find_rule

    chosen, own = [], own_rules(rules)
    for name, places, named in map(parse_metric_call, calls or ()):
        chosen.append(find_rule(MetricCall(metric=name, arguments=named), own, places))
    return chosen


def pairs(option: str, given: Sequence[str] | None, form: str, example: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for pair in given or ():
        name, equals, value = (part.strip() for part in pair.partition("="))
        if not (name and equals and value):
            raise DagjudgeError(f"`{option} {pair}` should read {form}, as in `{example}`.")
        if found.setdefault(name, value) != value:
            raise DagjudgeError(f"`{option}` gives `{name}` twice.")
    return found


def imported(reference: str, option: str) -> Callable[..., Any]:
    name, colon, attribute = reference.rpartition(":")
    if not (name and colon and attribute):
        raise DagjudgeError(
            f"`{option} {reference}` should read MODULE:FUNCTION, as in `app:answer`."
        )
    path = Path(name)
    module = (
        import_from(path.parent, path.stem) if path.suffix == ".py" else import_from(Path(), name)
    )
    if not callable(function := getattr(module, attribute, None)):
        hint = suggest(attribute, (n for n, item in vars(module).items() if callable(item)))
        raise DagjudgeError(f"`{name}` has no function `{attribute}`. {hint}")
    return function  # type: ignore[no-any-return]


def keep_existing(out: Path, overwrite: bool) -> None:
    if out.exists() and not overwrite:
        raise DagjudgeError(f"{out} exists. Choose another name, or add `--overwrite`.")
