"""What each name in a rule file stands for, as the compiler resolved it."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from dagjudge.compiler.library import STANDARD, standard_module
from dagjudge.language import syntax
from dagjudge.language.diagnostics import Reporter
from dagjudge.language.parser import parse
from dagjudge.language.source import Source
from dagjudge.language.symbols import Mention, Symbol
from dagjudge.tools.editing.project import Project


@lru_cache(maxsize=256)
def tree_of(source: Source) -> syntax.File:
    return parse(Reporter(source))


def mentions(source: Source, project: Project) -> list[Mention]:
    """In the order of the text. The file may have errors."""
    recorded = project.compile(source)[0].mentions
    return [Mention(span, _on_disk(recorded[span], project)) for span in sorted(recorded)]


def mention_at(source: Source, offset: int, project: Project) -> Mention | None:
    return next((found for found in mentions(source, project) if found.span.holds(offset)), None)


def _on_disk(symbol: Symbol, project: Project) -> Symbol:
    """The compiler knows a standard metric's file by a short name, and an editor needs its path."""
    if symbol.source and symbol.source.name.startswith("std/"):
        name = Path(symbol.source.name).stem
        if name in list(STANDARD) and symbol.source is standard_module(name).source:
            return replace(symbol, source=project.standard(name))
    return symbol
