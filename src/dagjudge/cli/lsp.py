import os
import sys
from importlib.util import find_spec
from typing import Annotated

from typer import Option

from dagjudge.errors import DagjudgeError, lacks_extra


def command(
    stdio: Annotated[bool, Option("--stdio", hidden=True, help="Some editors add it.")] = True,
) -> None:
    """Serve an editor over the Language Server Protocol, on standard input and output."""
    if not find_spec("pygls"):
        raise DagjudgeError(lacks_extra("The language server", "lsp"))
    from dagjudge.tools.lsp import server

    # What the project's own modules print must not end up among the protocol's messages.
    with os.fdopen(os.dup(1), "wb") as protocol:
        os.dup2(2, 1)
        server.start_io(sys.stdin.buffer, protocol)
