from difflib import unified_diff
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from dagjudge.cli._checking import rule_files
from dagjudge.compiler.library import read_source
from dagjudge.errors import DagjudgeError
from dagjudge.files import rewrite
from dagjudge.language.formatter import format_source
from dagjudge.model.values import counted
from dagjudge.render.console import say, show_error


def command(
    names: Annotated[list[str], Argument(metavar="RULES...", help="Rule files or folders.")],
    check: Annotated[bool, Option("--check", help="Write nothing; exit 1 if any would.")] = False,
    diff: Annotated[bool, Option("--diff", help="As --check, and show the changes.")] = False,
) -> None:
    """Lay rule files out in the one style. Comments and the wording of text are kept."""
    files, changed, broken = rule_files(names), 0, 0
    for name in files:
        try:
            source = read_source(Path(name))
            if (text := format_source(source)) == source.text:
                continue
            changed += 1
            if diff:
                sides = source.text.split("\n"), text.split("\n")
                say("\n".join(unified_diff(*sides, name, name, lineterm="")))
            elif check:
                say(f"{name} would be reformatted")
            else:
                rewrite(Path(name), text)
                say(f"{name} reformatted")
        except DagjudgeError as error:
            show_error(error)
            broken += 1
    if not changed and not broken:
        say(f"{counted(len(files), 'file')} already formatted")
    raise Exit(2 if broken else 1 if changed and (check or diff) else 0)
