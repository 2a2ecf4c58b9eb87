import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dagjudge.errors import DagjudgeError
from dagjudge.files import explained, write_bytes
from dagjudge.render.console import say, warn


def command(
    file: Annotated[Path, Argument(metavar="FILE", help="What DeepEval's dag.to_json() gave.")],
    out: Annotated[
        Path | None, Option("--out", "-o", metavar="FILE", help="Write here instead of printing.")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace that file.")] = False,
) -> None:
    """Turn a DeepEval DAG into a rule file."""
    from dagjudge.integrations.deepeval_dag import import_dag

    text, notes = import_dag(file)
    if out:
        with explained("write", out):
            if out.exists() and out.samefile(file):
                raise DagjudgeError(f"{out} holds the DAG. Choose another file for `--out`.")
            if out.exists() and not overwrite:
                raise DagjudgeError(f"{out} exists. Add `--overwrite` to replace it.")
        write_bytes(out, text.encode())
    for note in notes:
        warn(note)
    if out:
        say(f"Wrote {out}.")
    else:
        # A rule file is UTF-8, also when it is redirected under another locale.
        sys.stdout.buffer.write(text.encode())
