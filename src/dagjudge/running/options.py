"""The options of a Scorer and of `evaluate`. The command line's flags have the same names."""

import os
from collections.abc import Callable, Collection, Mapping
from typing import Any, TypedDict, cast

from dagjudge.errors import DagjudgeError, suggest
from dagjudge.judges.base import Judge
from dagjudge.judges.protocol import Call
from dagjudge.model.result import Step
from dagjudge.model.run import Run


class ScorerOptions(TypedDict, total=False):
    judge: Judge | str | None
    judges: Mapping[str, Judge | str] | None
    """For the names that rules give in `judge` and `escalate`, ahead of the configuration."""
    base_url: str | None
    timeout: float | None
    deadline: float | None
    concurrency: int | None
    threshold: float | None
    cache: bool | str | os.PathLike[str] | None
    """True for the project's cache, or a file. Off unless `offline` is on."""
    offline: bool
    merge: bool | None
    batch: bool
    batch_dir: str | os.PathLike[str] | None
    max_requests: int | None
    max_cost: float | None
    on_step: Callable[[Step], None] | None
    on_call: Callable[[Call], None] | None


_LEAST = {
    "concurrency": 1,
    "limit": 1,
    "repeat": 1,
    "simulate": 1,
    "queue_size": 1,
    "retries": 0,
    "max_requests": 0,
    "max_cost": 0.0,
    "sample": 0.0,
    "timeout": 0.001,
    "deadline": 0.001,
    "task_timeout": 0.001,
}


_ELSEWHERE = {
    **dict.fromkeys(("metric", "metrics"), 'Give the metrics first, as in `rules["NAME"]`.'),
    **dict.fromkeys(("min_pass_rate", "min_score", "group"), "Use `analysis.check_gates`."),
    "report": "Use `write_report`.",
    "vary": "Use `evaluate_variants`.",
    "map": "Did you mean `mapping`?",
}
"""Flags of the command line that are something else in Python."""


def check_options(options: Mapping[str, Any], known: Collection[str]) -> None:
    for name, value in options.items():
        if name not in known:
            hint = _ELSEWHERE.get(name) or suggest(name, known)
            raise TypeError(f"There is no option `{name}`. {hint}".strip())
        if name not in _LEAST or value is None:
            continue
        if not (isinstance(value, int | float) and value >= _LEAST[name]):
            raise DagjudgeError(f"`{name}` must be at least {_LEAST[name]:g}, not {value!r}.")
        if isinstance(_LEAST[name], int) and not isinstance(value, int):
            raise DagjudgeError(f"`{name}` must be a whole number, not {value!r}.")
    if (options.get("sample") or 0) > 1:
        raise DagjudgeError(f"`sample` is a share from 0 to 1, not {options['sample']!r}.")
    if options.get("batch") and options.get("batch_dir"):
        raise DagjudgeError("Choose `batch` or `batch_dir`, not both.")
    if (options.get("batch") or options.get("batch_dir")) and options.get("deadline"):
        raise DagjudgeError("A batch may take a day, so it cannot have a `deadline`.")
    if options.get("offline") and options.get("cache") is False:
        raise DagjudgeError("An `offline` run answers from the cache, so the cache cannot be off.")


class Options(ScorerOptions, total=False):
    task: Callable[..., Any] | None
    retries: int | None
    """How often to call the task again after it raised or timed out."""
    task_timeout: float | None
    simulate: int | None
    """The most messages of a simulated user."""
    user: Judge | str | None
    repeat: int | None
    limit: int | None
    sample: float | None
    where: str | None
    failed_in: Run | str | os.PathLike[str] | None
    mapping: Mapping[str, str] | None
    list_separator: str | None
    encoding: str | None
    out: str | os.PathLike[str] | None
    resume: bool
    overwrite: bool
    tags: Mapping[str, Any] | None


def scorer_options(options: Options) -> ScorerOptions:
    """Those that the Scorer takes, once all have been checked."""
    check_options(options, Options.__annotations__)
    if options.get("resume") and not options.get("out"):
        raise DagjudgeError("`resume` needs the run's file in `out`.")
    if options.get("resume") and options.get("overwrite"):
        raise DagjudgeError("Choose `resume` or `overwrite`, not both.")
    if options.get("user") and not options.get("simulate"):
        raise DagjudgeError("`user` plays the user of a simulation. Add `simulate`.")
    if options.get("simulate") and not options.get("task"):
        raise DagjudgeError("`simulate` needs your agent as the `task`.")
    if options.get("simulate") and (options.get("batch") or options.get("batch_dir")):
        raise DagjudgeError("A conversation cannot wait for batches, so `simulate` takes none.")
    for name, kind, form in (
        ("tags", Mapping, "a dict"),
        ("mapping", Mapping, "a dict"),
        ("where", str, "text"),
    ):
        if not isinstance(given := options.get(name), kind | None):
            raise DagjudgeError(f"`{name}` must be {form}, not {given!r}.")
    own = ScorerOptions.__annotations__
    return cast(ScorerOptions, {name: value for name, value in options.items() if name in own})
