"""Finds rule files, the standard ones too, and has them compiled."""

import os
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from dagjudge.compiler.files import Compiler, Module
from dagjudge.engine.definition import Definition
from dagjudge.files import read_text
from dagjudge.language.diagnostics import Diagnostic, RuleError
from dagjudge.language.source import Source

STANDARD_FOLDER = Path(__file__).parents[1] / "stdlib"


def read_source(path: Path) -> Source:
    return Source(os.path.normpath(path), read_text(path))


def compile_source(
    source: Source, functions: Mapping[str, Callable[..., Any]]
) -> tuple[Module, list[Diagnostic]]:
    """Whatever compiles, and the diagnostics of the file and of those it imports."""
    compiler = Compiler(_imported, STANDARD, functions)
    return compiler.compile(source), compiler.diagnostics


def _imported(path: str, importer: Source) -> Source:
    return read_source(Path(importer.name).parent / path)


@cache
def standard_module(name: str) -> Module:
    text = read_text(STANDARD_FOLDER / f"{name}.dag")
    module, diagnostics = compile_source(Source(f"std/{name}.dag", text), {})
    if diagnostics:
        raise RuleError(diagnostics)
    return module


class _Standard(Mapping[str, Definition]):
    """Each file of `stdlib` gives the metric of its name, and compiles when it is first used."""

    def __init__(self) -> None:
        self._names = sorted(path.stem for path in STANDARD_FOLDER.glob("*.dag"))

    def __getitem__(self, name: str) -> Definition:
        if name not in self._names or not (metric := standard_module(name).metrics[name]):
            raise KeyError(name)
        return metric

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


STANDARD = _Standard()
