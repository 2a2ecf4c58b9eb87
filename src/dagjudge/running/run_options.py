"""The options of `evaluate`, beside a Scorer's. The command line's flags have the same names."""

import os
from collections.abc import Callable, Mapping
from typing import Any, cast

from dagjudge.errors import DagjudgeError
from dagjudge.model.run import Run
from dagjudge.running.options import ScorerOptions, check_options


class Options(ScorerOptions, total=False):
    task: Callable[..., Any] | None
    retries: int | None
    """How often to call the task again after it raised or timed out."""
    task_timeout: float | None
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
    for name, kind, form in (
        ("tags", Mapping, "a dict"),
        ("mapping", Mapping, "a dict"),
        ("where", str, "text"),
    ):
        if not isinstance(given := options.get(name), kind | None):
            raise DagjudgeError(f"`{name}` must be {form}, not {given!r}.")
    own = ScorerOptions.__annotations__
    return cast(ScorerOptions, {name: value for name, value in options.items() if name in own})
