"""The options of a Scorer and of a run, defined once for Python and for the command line."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Concatenate, NamedTuple, ParamSpec, Self, TypeVar, cast

from dagjudge.errors import DagjudgeError, suggest
from dagjudge.judges.base import JudgeLike
from dagjudge.model.result import JudgeCall, Step
from dagjudge.model.run import Run

FilePath = str | os.PathLike[str]
Keywords = ParamSpec("Keywords")
First = TypeVar("First")
Second = TypeVar("Second")
Value = TypeVar("Value")

CASES_PANEL = "Reading cases"
_JUDGING, _TASK, _OUTPUT = "Judging", "The application", "Output"
_ELSEWHERE = {
    **dict.fromkeys(("metric", "metrics"), 'Give the metrics first, as in `rules["NAME"]`.'),
    **dict.fromkeys(("min_pass_rate", "min_score", "group"), "Use `analysis.check_gates`."),
    "report": "Use `write_report`.",
    "vary": "Use `evaluate_variants`.",
    "map": "Did you mean `mapping`?",
}
"""Flags of the command line that are something else in Python."""


class Flag(NamedTuple):
    """How the command line offers an option. By default the flag is the option's name."""

    panel: str | None
    metavar: str | None
    help: str
    names: tuple[str, ...] = ()
    least: float | None = None
    """The least value. If it is a whole number, so must the value be."""


def _flag(*parts: Any, default: Any = None, **more: Any) -> Any:
    return field(default=default, metadata={"flag": Flag(*parts, **more)})


@dataclass(frozen=True, kw_only=True)
class ScorerOptions:
    """How cases are scored. `Scorer` takes these as keywords."""

    threshold: float | None = _flag(None, "X", "The pass mark of every metric.")
    judge: JudgeLike | str | None = _flag(
        _JUDGING, "SPEC", "local, openai:MODEL, instructor:PROVIDER/MODEL or a configured name."
    )
    judges: Mapping[str, JudgeLike | str] | None = None
    """For the names that rules give in `judge` and `escalate`, ahead of the configuration."""
    base_url: str | None = _flag(_JUDGING, "URL", "An OpenAI-compatible endpoint.")
    concurrency: int | None = _flag(_JUDGING, "N", "Requests at once.", least=1)
    timeout: float | None = _flag(_JUDGING, "SECONDS", "For one request.", least=0.001)
    deadline: float | None = _flag(
        _JUDGING, "SECONDS", "For one case, with its retries.", least=0.001
    )
    cache: bool | FilePath | None = _flag(_JUDGING, "FILE", "Another cache than the project's.")
    """True for the project's cache, or a file. In Python it is off unless `offline` is on."""
    offline: bool = _flag(_JUDGING, None, "Answer only from the cache.", default=False)
    merge: bool | None = _flag(
        _JUDGING,
        None,
        "Send questions with the same evidence in one request.",
        names=("--merge/--no-merge",),
    )
    batch: bool = _flag(_JUDGING, None, "Use OpenAI's Batch API, at half price.", default=False)
    batch_dir: FilePath | None = _flag(
        _JUDGING, "DIR", "Write the requests to files here, and read the replies from files."
    )
    max_requests: int | None = _flag(_JUDGING, "N", "Stop after this many.", least=0)
    max_cost: float | None = _flag(_JUDGING, "X", "Stop at this cost.", least=0.0)
    on_step: Callable[[Step], None] | None = None
    """Called with each Step of a metric as its node finishes."""
    on_call: Callable[[JudgeCall], None] | None = None
    """Called after each request to a judge, failed ones too."""

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Self:
        """The options that a caller gave by name. None stands for the default."""
        for name in keywords.keys() - (known := flags_of(cls)).keys():
            hint = _ELSEWHERE.get(name) or suggest(name, known)
            raise TypeError(f"There is no option `{name}`. {hint}".strip())
        return cls(**{name: value for name, value in keywords.items() if value is not None})

    def __post_init__(self) -> None:
        for name, flag in flags_of(type(self)).items():
            if flag and flag.least is not None and (value := getattr(self, name)) is not None:
                check_number(name, value, flag.least)
        if self.batch and self.batch_dir:
            raise DagjudgeError("Choose `batch` or `batch_dir`, not both.")
        if (self.batch or self.batch_dir) and self.deadline:
            raise DagjudgeError("A batch may take a day, so it cannot have a `deadline`.")
        if self.offline and self.cache is False:
            raise DagjudgeError(
                "An `offline` run answers from the cache, so the cache cannot be off."
            )


@dataclass(frozen=True, kw_only=True)
class RunOptions(ScorerOptions):
    """How a dataset is run. `evaluate` takes these as keywords, and `dagjudge run` as flags."""

    limit: int | None = _flag(CASES_PANEL, "N", "Only the first N cases.", least=1)
    sample: float | None = _flag(CASES_PANEL, "X", "Only this share, chosen by a hash of the id.")
    where: str | None = _flag(CASES_PANEL, "EXPRESSION", "Only the cases for which this holds.")
    failed_in: Run | FilePath | None = _flag(
        CASES_PANEL, "RUN", "Only the cases that failed in this run."
    )
    mapping: Mapping[str, str] | None = _flag(
        CASES_PANEL, "FIELD=COLUMN", "Read a field from this column.", names=("--map",)
    )
    list_separator: str | None = _flag(CASES_PANEL, "TEXT", "Split list cells at this.")
    encoding: str | None = _flag(CASES_PANEL, "NAME", "If the file is not UTF-8.")
    task: Callable[..., Any] | None = _flag(_TASK, "MODULE:FUNCTION", "Call it with each input.")
    retries: int | None = _flag(_TASK, "N", "After an exception.", least=0)
    task_timeout: float | None = _flag(_TASK, "SECONDS", "For one call.", least=0.001)
    simulate: int | None = _flag(_TASK, "N", "Play each input as a user of N messages.", least=1)
    user: JudgeLike | str | None = _flag(_TASK, "JUDGE", "Another judge to play the user.")
    repeat: int | None = _flag(_TASK, "N", "Try each case this many times.", least=1)
    out: FilePath | None = _flag(
        _OUTPUT,
        "RUN.jsonl",
        "Keep the run in this file; with --vary, a folder.",
        names=("--out", "-o"),
    )
    resume: bool = _flag(_OUTPUT, None, "Go on with the run in --out.", default=False)
    overwrite: bool = _flag(_OUTPUT, None, "Replace the file.", default=False)
    tags: Mapping[str, Any] | None = _flag(
        _OUTPUT, "KEY=VALUE", "Record this with the run.", names=("--tag",)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.sample is not None:
            check_share("sample", self.sample)
        if self.resume and not self.out:
            raise DagjudgeError("`resume` needs the run's file in `out`.")
        if self.resume and self.overwrite:
            raise DagjudgeError("Choose `resume` or `overwrite`, not both.")
        if self.user and not self.simulate:
            raise DagjudgeError("`user` plays the user of a simulation. Add `simulate`.")
        if self.simulate and not self.task:
            raise DagjudgeError("`simulate` needs your agent as the `task`.")
        if self.simulate and (self.batch or self.batch_dir):
            raise DagjudgeError("A conversation cannot wait for batches, so `simulate` takes none.")
        for name, kind in (("tags", Mapping), ("mapping", Mapping), ("where", str)):
            if not isinstance(given := getattr(self, name), kind | None):
                form = "text" if kind is str else "a dict"
                raise DagjudgeError(f"`{name}` must be {form}, not {given!r}.")


def flags_of(options: type[ScorerOptions]) -> Mapping[str, Flag | None]:
    """Each option, with its flag if the command line offers it."""
    return {option.name: option.metadata.get("flag") for option in fields(options)}


def check_number(name: str, value: Any, least: float) -> None:
    if not (isinstance(value, int | float) and value >= least):
        raise DagjudgeError(f"`{name}` must be at least {least:g}, not {value!r}.")
    if isinstance(least, int) and not isinstance(value, int):
        raise DagjudgeError(f"`{name}` must be a whole number, not {value!r}.")


def check_share(name: str, value: Any) -> None:
    check_number(name, value, 0.0)
    if value > 1:
        raise DagjudgeError(f"`{name}` is a share from 0 to 1, not {value!r}.")


def keywords_of(
    _options: Callable[Keywords, object],
) -> Callable[
    [Callable[Concatenate[First, Second, ...], Value]],
    Callable[Concatenate[First, Second, Keywords], Value],
]:
    """Tells type checkers that a function's `**options` are the fields of this class."""
    return lambda function: cast(Any, function)
