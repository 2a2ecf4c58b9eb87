"""The `dagjudge` command. Each subcommand is the function `command` in the module of its name."""

import atexit
import errno
import gc
import os
import sys
from contextlib import suppress
from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING, NoReturn

from dagjudge.errors import DagjudgeError

if TYPE_CHECKING:
    import typer

BAD_INPUT = 2


JOBS = {
    "Write rules": ("init", "guide", "draft", "check", "test", "fmt", "draw", "studio", "lsp"),
    "Find rules": ("list", "show", "import"),
    "Run them": ("generate", "plan", "run", "serve", "pin", "cache"),
    "Read the results": ("report", "compare", "history"),
    "Trust the judge": ("agree", "calibrate", "tune"),
}
"""The commands, as `--help` groups them."""


def build(only: str | None = None) -> "typer.Typer":
    """With `only`, no other command is imported, which keeps the start quick."""
    import typer

    def _dagjudge(
        version: bool = typer.Option(
            False, "--version", help="Show the version.", callback=_show_version, is_eager=True
        ),
    ) -> None:
        """Evaluate LLM applications with small, readable rule files."""

    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
    app.callback()(_dagjudge)
    commands = {name: job for job, names in JOBS.items() for name in names}
    modules = {found.name.rstrip("_"): found.name for found in iter_modules(__path__)}
    for name in [only] if only in commands else commands:
        command = import_module(f"{__name__}.{modules[name]}").command
        app.command(name, rich_help_panel=commands[name])(command)
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"dagjudge {version('dagjudge')}")
        sys.exit(0)


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:
        arguments = sys.argv[1:]
        # The process is ours. It makes few cycles, so looking for them often only costs time.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
    if sys.stdout is None:
        _refuse_output("it is closed")
    try:
        try:
            _dispatch(arguments)
        except SystemExit as ending:
            # Typer and Rich take a broken pipe for status 1, which here means a failed case.
            if isinstance(ending.__context__, BrokenPipeError):
                raise ending.__context__ from None
            sys.stdout.flush()
            raise
    except DagjudgeError as error:
        from dagjudge.render.console import show_error

        show_error(error)
        sys.exit(BAD_INPUT)
    except OSError as error:
        # Files explain their own errors, so this is the output's.
        if error.errno not in (errno.EPIPE, errno.ENOSPC, errno.EBADF, errno.EFBIG, errno.EDQUOT):
            raise
        _refuse_output(error.strerror)


def _dispatch(arguments: list[str]) -> None:
    name, *rest = arguments or [""]
    if name == "check" and rest and not any(argument.startswith("-") for argument in rest):
        from dagjudge.cli._checking import check

        sys.exit(check(rest))
    build(name)(arguments, prog_name="dagjudge")


def _refuse_output(cause: str | None) -> NoReturn:
    if sys.stdout:  # Python would complain again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    with suppress(OSError):
        print(f"error: Cannot write to standard output: {cause}.", file=sys.stderr, flush=True)
    sys.exit(BAD_INPUT)
