"""Lays out and draws DOT: with the Graphviz in pygraphviz's wheel, or with an installed `dot`."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from dagjudge.errors import DagjudgeError

_ONE_AT_A_TIME = threading.Lock()
"""Graphviz keeps its state in globals."""


class NoGraphviz(DagjudgeError):
    """Neither way of drawing is there."""


def draw(dot: str, format: str) -> bytes:
    try:
        from pygraphviz import AGraph
    except ImportError as missing:
        return _draw_with_program(dot, format, missing)
    with _ONE_AT_A_TIME, _hushed():
        return bytes(AGraph(string=dot).draw(format=format, prog="dot"))


def _draw_with_program(dot: str, format: str, missing: ImportError) -> bytes:
    import graphviz

    try:
        return bytes(graphviz.pipe("dot", format, dot.encode(), quiet=True))
    except graphviz.ExecutableNotFound:
        raise NoGraphviz(
            f"Pictures need Graphviz, but pygraphviz does not load ({missing}) and there is no "
            "`dot` program. Install Graphviz, or write a .dot or .mmd file, which need neither."
        ) from None
    except graphviz.CalledProcessError as error:
        raise DagjudgeError(f"`dot` failed: {error.stderr.decode(errors='replace')}") from None


@contextmanager
def _hushed() -> Iterator[None]:
    """The bundled fontconfig complains, from C, about the configuration of any newer one."""
    standard_error, nowhere = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 2)
    try:
        yield
    finally:
        os.dup2(standard_error, 2)
        os.close(standard_error)
        os.close(nowhere)
