"""The `dagjudge` command. A module here that defines `command` is the subcommand of its name."""

import os
import sys
from importlib import import_module
from pkgutil import iter_modules

import typer

from dagjudge.errors import DagjudgeError

BAD_INPUT = 2


def build(only: str | None = None) -> typer.Typer:
    """With `only`, no other command is imported, which keeps the start quick."""
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
    app.callback()(_dagjudge)
    names = [found.name for found in iter_modules(__path__) if not found.name.startswith("_")]
    for module in [name for name in names if name.rstrip("_") == only] or names:
        app.command(module.rstrip("_"))(import_module(f"{__name__}.{module}").command)
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"dagjudge {version('dagjudge')}")
        raise typer.Exit


def _dagjudge(
    version: bool = typer.Option(
        False, "--version", help="Show the version.", callback=_show_version, is_eager=True
    ),
) -> None:
    """Evaluate LLM applications with small, readable rule files."""


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        build(next(iter(arguments), None))(arguments, prog_name="dagjudge")
    except DagjudgeError as error:
        from dagjudge.render.console import show_error

        show_error(error)
        sys.exit(BAD_INPUT)
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python would complain again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(BAD_INPUT)
