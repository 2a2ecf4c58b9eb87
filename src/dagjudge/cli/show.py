import sys
from typing import Annotated

from typer import Argument

from dagjudge.compiler.library import STANDARD, STANDARD_FOLDER
from dagjudge.errors import DagjudgeError, suggest
from dagjudge.render.console import console


def command(
    name: Annotated[str, Argument(metavar="NAME", help="As in `dagjudge list`.")],
) -> None:
    """Print a standard metric's source, to read or to copy."""
    name = name.removeprefix("std.")
    # Among the names, not the files: a name may hold a path.
    if name not in list(STANDARD):
        hint = suggest(name, STANDARD) or "`dagjudge list` shows them all."
        raise DagjudgeError(f"There is no standard metric named `{name}`. {hint}")
    source = (STANDARD_FOLDER / f"{name}.dag").read_bytes()
    if not sys.stdout.isatty():
        sys.stdout.buffer.write(source)
        sys.stdout.buffer.flush()
        return
    from rich.syntax import Syntax

    from dagjudge.render.lexer import DagLexer

    code = source.decode()
    highlighted = Syntax(code, DagLexer(), theme="ansi_dark").highlight(code)
    console().print(highlighted, soft_wrap=True, end="")
