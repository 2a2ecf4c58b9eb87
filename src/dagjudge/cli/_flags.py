"""Gives a command the flags of options that `running.options` defines."""

import inspect
import typing
from collections.abc import Callable, Sequence
from functools import partial, wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from dagjudge.cli._arguments import imported, pairs, share
from dagjudge.running.options import CASES_PANEL, Flag, RunOptions, flags_of

Command = Callable[..., None]
Given = dict[str, Any]
"""The options that a command was given, by their names in Python."""

CHOOSING_JUDGE = ("judge", "base_url", "cache")
READING = ("mapping", "list_separator", "encoding")
CHOOSING_CASES = [name for name, f in flags_of(RunOptions).items() if f and f.panel == CASES_PANEL]

_FROM_TEXT: dict[str, tuple[Any, Callable[[Any], Any]]] = {
    "task": (str, partial(imported, option="--task")),
    "mapping": (list[str], lambda given: pairs("--map", given, "FIELD=COLUMN", "output=reply")),
    "tags": (list[str], lambda given: pairs("--tag", given, "KEY=VALUE", "model=small")),
}
"""The options whose values are not simply typed: the flag's type, and how to read it."""
_PATHS = ("FILE", "DIR", "RUN", "RUN.jsonl")
_NO_CACHE = Flag("Judging", None, "Neither read nor write the cache.")


def with_flags(*names: str) -> Callable[[Command], Command]:
    """The command gets these flags, or else all, and their values as its parameter `options`."""
    flags = {name: flag for name, flag in flags_of(RunOptions).items() if flag}
    flags = {name: flags[name] for name in names or flags}

    def decorate(command: Command) -> Command:
        own = inspect.signature(command, eval_str=True).parameters
        parameters = [parameter for name, parameter in own.items() if name != "options"]
        for name, flag in flags.items():
            parameters += [_parameter(name, flag, _type_of(name, flag))]
            parameters += [_parameter("no_cache", _NO_CACHE, bool)] if name == "cache" else []

        @wraps(command)
        def flagged(**given: Any) -> None:
            options = {name: value for name in flags if (value := given.pop(name)) is not None}
            for name in options.keys() & _FROM_TEXT.keys():
                options[name] = _FROM_TEXT[name][1](options[name])
            if "cache" in flags:  # A command has the cache on, unless it is told otherwise.
                options["cache"] = not given.pop("no_cache") and options.get("cache", True)
            command(**given, options=options)

        flagged.__annotations__ = {each.name: each.annotation for each in parameters}
        vars(flagged)["__signature__"] = inspect.Signature(parameters)
        return flagged

    return decorate


def _type_of(name: str, flag: Flag) -> Any:
    if name in _FROM_TEXT:
        return _FROM_TEXT[name][0]
    if flag.metavar in _PATHS:
        return Path
    declared = RunOptions.__dataclass_fields__[name].type
    members: Sequence[Any] = typing.get_args(declared) or [declared]
    return next((member for member in members if member in (bool, int, float)), str)


def _parameter(name: str, flag: Flag, kind: Any) -> inspect.Parameter:
    option = Option(
        *(flag.names or [f"--{name.replace('_', '-')}"]),
        help=flag.help,
        metavar=flag.metavar,
        rich_help_panel=flag.panel,
        show_default=False,
        parser=share if name == "sample" else None,
    )
    keyword = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, keyword, default=None, annotation=Annotated[kind | None, option])
