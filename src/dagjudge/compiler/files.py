"""Compiles a rule file with its imports. Files reach it through a loader, so it does no I/O."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from dagjudge.compiler.metrics import compile_metric
from dagjudge.compiler.rule_tests import compile_test
from dagjudge.engine.calls import Function
from dagjudge.engine.graph import Definition
from dagjudge.engine.rule_tests import RuleTest
from dagjudge.errors import DagjudgeError, suggest
from dagjudge.functions import BUILTINS
from dagjudge.language import syntax
from dagjudge.language.diagnostics import Diagnostic, Reporter
from dagjudge.language.parser import parse
from dagjudge.language.source import Source, SourceRange
from dagjudge.language.symbols import Symbol
from dagjudge.resolver.base import Lets
from dagjudge.resolver.expressions import ExpressionResolver
from dagjudge.resolver.names import check_name, define, symbol_of

MAX_IMPORT_DEPTH = 10
MAX_USE_DEPTH = 10

Loader = Callable[[str, Source], Source]
"""From an import's path and its importer to the file. One file always gets the same name."""


@dataclass(frozen=True)
class Module:
    """A compiled file. A metric with errors is None."""

    source: Source
    tree: syntax.File
    metrics: Mapping[str, Definition | None]
    tests: tuple[RuleTest, ...]
    lets: Lets
    symbols: Mapping[str, Symbol] = field(default_factory=dict)
    """Of its metrics."""
    mentions: Mapping[SourceRange, Symbol] = field(default_factory=dict)
    """What each name in it stands for, as far as the compiler got."""


@dataclass
class Compiler:
    load: Loader
    std: Mapping[str, Definition]
    own_functions: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    diagnostics: list[Diagnostic] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.functions = {
            name: Function(name, implementation, built_in=table is BUILTINS)
            for table in (BUILTINS, self.own_functions)
            for name, implementation in table.items()
        }
        self._modules: dict[str, Module] = {}
        self._importing: list[str] = []

    def compile(self, source: Source) -> Module:
        """Everything that compiles. The rest is in `diagnostics`."""
        if source.name not in self._modules:
            self._importing.append(source.name)
            reporter = Reporter(source)
            file = _File(self, reporter)
            try:
                self._modules[source.name] = file.compile()
            except RecursionError:
                message = "This file's `let`s and expressions are nested too deeply."
                reporter.error(
                    "too-deep", SourceRange(0, 0), message, "Move a part into a `check`."
                )
                no_lets = Lets((), ExpressionResolver(reporter, {}))
                self._modules[source.name] = Module(source, file.tree, {}, (), no_lets)
            self.diagnostics += reporter.in_order()
            self._importing.pop()
        return self._modules[source.name]

    def imported(self, written: syntax.Import, reporter: Reporter) -> Module | None:
        span, path = written.path.span, written.path.constant
        if path is None:
            reporter.error("not-constant", span, "This must be a plain value.")
            return None
        try:
            source = self.load(path, reporter.source)
        except DagjudgeError as error:
            reporter.error("bad-import", span, str(error), "A path is relative to this file.")
            return None
        reporter.mentions[span] = Symbol("file", source.name, source)
        if source.name in self._importing:
            cycle = [*self._importing[self._importing.index(source.name) :], source.name]
            reporter.error("cycle", span, "These files import one another.", " -> ".join(cycle))
        elif len(self._importing) > MAX_IMPORT_DEPTH:
            reporter.error("too-deep", span, f"Imports nest at most {MAX_IMPORT_DEPTH} deep.")
        else:
            return self.compile(source)
        return None


class _File:
    def __init__(self, compiler: Compiler, reporter: Reporter) -> None:
        self.compiler, self.reporter = compiler, reporter
        self.tree = parse(reporter)
        self.written: dict[str, syntax.Metric] = {}
        self.metrics: dict[str, Definition | None] = {}
        self.imports: dict[str, Module | None] = {}
        self.aliases: dict[str, Symbol] = {}
        self.symbols: dict[str, Symbol] = {}
        self._using: list[str] = []

    def compile(self) -> Module:
        items = self.tree.items
        imports = [item for item in items if isinstance(item, syntax.Import)]
        for written in self._distinct(imports, lambda item: item.alias):
            if written.alias.text == "std":
                message = "`std` is always there, and cannot name another file."
                self.reporter.error("reserved-name", written.alias.span, message)
            alias = Symbol.defined("import", written.alias, self.reporter.source)
            self.reporter.refer(written.alias, self.aliases.setdefault(alias.name, alias))
            self.imports[written.alias.text] = self.compiler.imported(written, self.reporter)
        lets = (item for item in items if isinstance(item, syntax.Let))
        self.lets = Lets(lets, ExpressionResolver(self.reporter, self.compiler.functions))
        self.lets.imports = {
            alias: module.lets if module else None for alias, module in self.imports.items()
        }
        self.lets.aliases = self.aliases
        self.lets.compile_all()
        metrics = [item for item in items if isinstance(item, syntax.Metric)]
        self.written = {item.name.text: item for item in self._distinct(metrics, lambda m: m.name)}
        self.symbols = {name: define(item, self.reporter) for name, item in self.written.items()}
        compiled = {name: self._metric(name) for name in self.written}
        tests = [
            self._compile_test(item, self.reporter)
            for item in items
            if isinstance(item, syntax.Test) and self.tree.is_whole(item)
        ]
        # What has a syntax error is compiled last, and only to learn what its names stand for.
        for item in (item for item in items if not self.tree.is_whole(item)):
            if isinstance(item, syntax.Test):
                self._compile_test(item, self.reporter.muted())
            elif isinstance(item, syntax.Metric) and item is self.written[item.name.text]:
                self._compile_metric(item, self.reporter.muted())
        return Module(
            self.reporter.source,
            self.tree,
            compiled,
            tuple(filter(None, tests)),
            self.lets,
            self.symbols,
            self.reporter.mentions,
        )

    def _compile_test(self, written: syntax.Test, reporter: Reporter) -> RuleTest | None:
        resolver = ExpressionResolver(reporter, self.compiler.functions, lets=self.lets)
        return compile_test(written, resolver, lambda reference: self._find(reference, reporter))

    def _compile_metric(self, written: syntax.Metric, reporter: Reporter) -> Definition | None:
        members, functions = self.symbols[written.name.text].members, self.compiler.functions
        return compile_metric(written, members, reporter, functions, self.lets, self._find)

    def _distinct(self, items: Iterable[Any], name_of: Callable[[Any], syntax.Name]) -> list[Any]:
        first: dict[str, Any] = {}
        for item in items:
            name = name_of(item)
            check_name(name, self.reporter)
            if first.setdefault(name.text, item) is not item:
                earlier = name_of(first[name.text]).span
                self.reporter.duplicate(f"The name `{name.text}`", name.span, earlier)
        return list(first.values())

    def _metric(self, name: str) -> Definition | None:
        if name not in self.metrics:
            written, definition = self.written[name], None
            if self.tree.is_whole(written):
                self._using.append(name)
                definition = self._compile_metric(written, self.reporter)
                self._using.pop()
            self.metrics[name] = definition
        return self.metrics[name]

    def _find(self, reference: syntax.Expression, reporter: Reporter) -> Definition | None:
        found = self._look_up(reference, reporter)
        if found and found.depth >= MAX_USE_DEPTH and self._using:
            self._too_deep(reference, reporter)
            return None
        return found

    def _look_up(self, reference: syntax.Expression, reporter: Reporter) -> Definition | None:
        if isinstance(reference, syntax.Name):
            reporter.refer(reference, self.symbols.get(reference.text, "unknown"))
        match reference:
            case syntax.Name(text=name) if name in self._using:
                cycle = " -> ".join([*self._using[self._using.index(name) :], name])
                reporter.error("cycle", reference.span, f"`{name}` uses itself.", cycle)
            case syntax.Name(text=name) if name in self.written:
                if len(self._using) <= MAX_USE_DEPTH:
                    return self._metric(name)
                self._too_deep(reference, reporter)
            case syntax.Name(text=name):
                known = [*self.written, *(f"std.{standard}" for standard in self.compiler.std)]
                self._unknown(reference, "This file", known, self.tree, reporter)
            case syntax.Attribute(owner=syntax.Name(text="std") as owner, name=name):
                reporter.refer(owner, "keyword")
                if name.text in self.compiler.std:
                    reporter.refer(name, symbol_of(self.compiler.std[name.text]))
                    return self.compiler.std[name.text]
                self._unknown(name, "`std`", self.compiler.std, syntax.File(()), reporter)
            case syntax.Attribute(owner=syntax.Name(text=alias) as owner, name=name):
                reporter.refer(owner, self.aliases.get(alias, "unknown"))
                if module := self.imports.get(alias):
                    if name.text in module.metrics:
                        reporter.refer(name, module.symbols[name.text])
                        return module.metrics[name.text]
                    self._unknown(name, f"`{alias}`", module.metrics, module.tree, reporter)
                elif alias not in self.imports and not self.tree.gaps:
                    message = f"Nothing is imported as `{alias}`."
                    hint = suggest(alias, [*self.imports, "std"])
                    reporter.error("unknown-metric", owner.span, message, hint)
            case _:
                hint = "For example: `std.faithfulness` or `short(limit = 3)`."
                reporter.error("unknown-metric", reference.span, "Expected a metric's name.", hint)
        return None

    @staticmethod
    def _too_deep(reference: syntax.Expression, reporter: Reporter) -> None:
        message = f"Metrics use one another at most {MAX_USE_DEPTH} deep."
        reporter.error("too-deep", reference.span, message)

    @staticmethod
    def _unknown(
        name: syntax.Name, owner: str, known: Iterable[str], tree: syntax.File, reporter: Reporter
    ) -> None:
        reporter.refer(name, "unknown")
        # Where a syntax error left a gap, the metric may well be in it.
        if not tree.gaps:
            message = f"{owner} has no metric named `{name.text}`."
            reporter.error("unknown-metric", name.span, message, suggest(name.text, known))
