"""The options of `evaluate`. The command line's flags have the same names."""

import os
from collections.abc import Callable, Mapping
from typing import Any, TypedDict

from dagjudge.errors import DagjudgeError, suggest
from dagjudge.judges.protocol import Judge


class Options(TypedDict, total=False):
    judge: Judge | str | None
    judges: Mapping[str, Judge | str] | None
    """For the names that rules give in `judge` and `escalate`, ahead of the configuration."""
    base_url: str | None
    timeout: float | None
    concurrency: int | None
    task: Callable[[Any], Any] | None
    retries: int | None
    """How often to call the task again after it raised."""
    threshold: float | None
    limit: int | None
    mapping: Mapping[str, str] | None
    list_separator: str | None
    encoding: str | None
    cache: bool | str | os.PathLike[str] | None
    """True for the project's cache, or a file. Off unless `offline` is on."""
    offline: bool
    out: str | os.PathLike[str] | None
    resume: bool
    overwrite: bool
    max_requests: int | None
    max_cost: float | None


_LEAST = {
    "concurrency": 1,
    "limit": 1,
    "retries": 0,
    "max_requests": 0,
    "max_cost": 0.0,
    "timeout": 0.001,
}


def check_options(options: Options) -> None:
    for name, value in options.items():
        if name not in Options.__annotations__:
            raise TypeError(
                f"There is no option `{name}`. {suggest(name, Options.__annotations__)}"
            )
        if name not in _LEAST or value is None:
            continue
        if not (isinstance(value, int | float) and value >= _LEAST[name]):
            raise DagjudgeError(f"`{name}` must be at least {_LEAST[name]:g}, not {value!r}.")
        if isinstance(_LEAST[name], int) and not isinstance(value, int):
            raise DagjudgeError(f"`{name}` must be a whole number, not {value!r}.")
    if options.get("resume") and not options.get("out"):
        raise DagjudgeError("`--resume` needs the run's file in `--out`.")
    if options.get("resume") and options.get("overwrite"):
        raise DagjudgeError("Choose `--resume` or `--overwrite`, not both.")
    if options.get("offline") and options.get("cache") is False:
        raise DagjudgeError(
            "`--offline` answers from the cache, so it cannot go with `--no-cache`."
        )
