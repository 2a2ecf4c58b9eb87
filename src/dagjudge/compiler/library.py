"""Finds rule files, the standard ones too, and reads calls of their metrics."""

import os
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from dagjudge.compiler.files import Compiler, Module
from dagjudge.engine.graph import Definition
from dagjudge.errors import DagjudgeError
from dagjudge.files import read_text
from dagjudge.language import syntax
from dagjudge.language.diagnostics import Diagnostic, RuleError
from dagjudge.language.parser import parse_expression
from dagjudge.language.source import Source
from dagjudge.resolver.expressions import ExpressionResolver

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


def parse_metric_call(text: str) -> tuple[str, list[Any], dict[str, Any]]:
    """The metric's name, and its arguments without and with names."""
    written, reporter = parse_expression(text)
    call = written if isinstance(written, syntax.Call) else None
    resolver = ExpressionResolver(reporter, {}, fields={})
    places: list[Any] = []
    named: dict[str, Any] = {}
    for argument in call.arguments if call else ():
        value = resolver.literal(argument.value)
        if not argument.name:
            places.append(value)
        elif named.setdefault(argument.name.text, value) is not value:
            reporter.duplicate(f"`{argument.name.text}`", argument.span, argument.span)
    if not written or reporter.errors:
        problem = reporter.diagnostics[0].message if reporter.diagnostics else "It is no call."
        raise DagjudgeError(f'In `{text}`: {problem} For example: `contains(value = "refund")`.')
    return reporter.source.excerpt((call.callee if call else written).span), places, named
