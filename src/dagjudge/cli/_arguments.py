"""Arguments and options that several commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dagjudge.api import Rules, open_rules, own_rules
from dagjudge.compiler.library import parse_metric_call
from dagjudge.engine.graph import BoundMetric
from dagjudge.errors import DagjudgeError
from dagjudge.render.console import show_diagnostics

_JUDGING, _READING = "Judging", "Reading cases"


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
JudgeSpec = Annotated[
    str | None,
    Option(
        "--judge",
        metavar="SPEC",
        help="local, openai:MODEL, instructor:PROVIDER/MODEL or a configured name.",
        rich_help_panel=_JUDGING,
    ),
]
BaseUrl = Annotated[
    str | None,
    Option(metavar="URL", help="An OpenAI-compatible endpoint.", rich_help_panel=_JUDGING),
]
CacheFile = Annotated[
    Path | None,
    Option(
        "--cache",
        metavar="FILE",
        help="Another cache than the project's.",
        rich_help_panel=_JUDGING,
    ),
]
NoCache = Annotated[
    bool, Option("--no-cache", help="Neither read nor write the cache.", rich_help_panel=_JUDGING)
]
Offline = Annotated[
    bool, Option("--offline", help="Answer only from the cache.", rich_help_panel=_JUDGING)
]
MaxRequests = Annotated[
    int | None, Option(metavar="N", help="Stop after this many.", rich_help_panel=_JUDGING)
]
MaxCost = Annotated[
    float | None, Option(metavar="X", help="Stop at this cost.", rich_help_panel=_JUDGING)
]
Merge = Annotated[
    bool | None,
    Option(
        "--merge/--no-merge",
        help="Send questions with the same evidence in one request.",
        rich_help_panel=_JUDGING,
        show_default=False,
    ),
]
BatchDir = Annotated[
    Path | None,
    Option(
        metavar="DIR",
        help="Write the requests to files here, and read the replies from files.",
        rich_help_panel=_JUDGING,
    ),
]
Limit = Annotated[
    int | None, Option(metavar="N", help="Only the first N cases.", rich_help_panel=_READING)
]
Sample = Annotated[
    float | None,
    Option(
        metavar="X",
        parser=share,
        help="Only this share, chosen by a hash of the id.",
        rich_help_panel=_READING,
    ),
]
Where = Annotated[
    str | None,
    Option(
        metavar="EXPRESSION", help="Only the cases for which this holds.", rich_help_panel=_READING
    ),
]
FailedIn = Annotated[
    Path | None,
    Option(metavar="RUN", help="Only the cases that failed in this run.", rich_help_panel=_READING),
]
FieldMap = Annotated[
    list[str] | None,
    Option(
        "--map",
        metavar="FIELD=COLUMN",
        help="Read a field from this column.",
        rich_help_panel=_READING,
    ),
]
ListSeparator = Annotated[
    str | None, Option(metavar="TEXT", help="Split list cells at this.", rich_help_panel=_READING)
]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="If the file is not UTF-8.", rich_help_panel=_READING)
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


def chosen_cache(file: Path | None, no_cache: bool) -> Path | bool:
    """The Scorer's `cache`, which a command has on unless it is told otherwise."""
    return not no_cache and (file or True)


def keep_existing(out: Path, overwrite: bool) -> None:
    if out.exists() and not overwrite:
        raise DagjudgeError(f"{out} exists. Choose another name, or add `--overwrite`.")


def field_mapping(given: Sequence[str] | None) -> dict[str, str]:
    return pairs("--map", given, "FIELD=COLUMN", "output=reply")


def pairs(option: str, given: Sequence[str] | None, form: str, example: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for pair in given or ():
        name, equals, value = (part.strip() for part in pair.partition("="))
        if not (name and equals and value):
            raise DagjudgeError(f"`{option} {pair}` should read {form}, as in `{example}`.")
        if found.setdefault(name, value) != value:
            raise DagjudgeError(f"`{option}` gives `{name}` twice.")
    return found
