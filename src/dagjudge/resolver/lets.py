"""The `let`s of a file or a metric. Each is compiled when it is first read."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from dagjudge.engine.calls import Signature
from dagjudge.engine.expressions import INVALID, Constant, Expression
from dagjudge.engine.graph import LetSource
from dagjudge.engine.paths import LetRead
from dagjudge.engine.types import ANY, Type, type_of
from dagjudge.language import syntax
from dagjudge.language.diagnostics import Reporter
from dagjudge.language.source import SourceRange
from dagjudge.language.symbols import Symbol
from dagjudge.resolver.names import (
    check_name,
    define,
    match_arguments,
    parameter_defaults,
    refer_to_parameters,
)
from dagjudge.resolver.needs import Needs

if TYPE_CHECKING:
    from dagjudge.resolver.resolver import Resolver

MAX_DEPTH = 20


@dataclass(frozen=True)
class _Compiled:
    body: Expression
    needs: Needs
    defaults: Mapping[str, object]


class Lets:
    def __init__(
        self, written: Iterable[syntax.Let], resolver: Resolver, outer: Lets | None = None
    ) -> None:
        """`resolver` knows what they may read, and `outer` holds the file's own."""
        self.outer = outer
        self.imports: Mapping[str, Lets | None] = outer.imports if outer else {}
        self.aliases: Mapping[str, Symbol] = outer.aliases if outer else {}
        self.written: dict[str, syntax.Let] = {}
        self._symbols: dict[str, Symbol] = {}
        self._resolver = replace(resolver, lets=self)
        self._compiled: dict[str, _Compiled] = {}
        self._open: list[str] = []
        self._checked: dict[tuple[str, tuple[Type, ...]], list[tuple[str, str]]] = {}
        for let in written:
            check_name(let.name, resolver.reporter)
            self._symbols.setdefault(let.name.text, define(let, resolver.reporter))
            if (first := self.written.setdefault(let.name.text, let)) is not let:
                what = f"The name `{let.name.text}`"
                resolver.reporter.duplicate(what, let.name.span, first.name.span)

    def names(self, *, functions: bool) -> list[str]:
        own = [n for n, let in self.written.items() if (let.parameters is not None) == functions]
        return own + (self.outer.names(functions=functions) if self.outer else [])

    def home_of(self, name: str, *, functions: bool) -> Lets | None:
        """Where the value or the function of this name is. The two have names of their own."""
        if name in self.written and (self.written[name].parameters is not None) == functions:
            return self
        return self.outer and self.outer.home_of(name, functions=functions)

    def compile_all(self) -> None:
        """So that one which nothing reads is checked too."""
        for name, let in self.written.items():
            self._compile(name, let.name.span, self._resolver.reporter)

    def read(self, word: syntax.Name, written: syntax.Expression, reader: Resolver) -> Expression:
        """`written` is the name of a value, or the call of a function."""
        name = word.text
        reader.reporter.refer(word, self._symbols[name])
        refer_to_parameters(written, reader.reporter)
        let, call = self.written[name], written if isinstance(written, syntax.Call) else None
        arguments = [reader.resolve(argument.value) for argument in call.arguments] if call else []
        if not (compiled := self._compile(name, written.span, reader.reporter)):
            return INVALID
        given: dict[str, Expression] = {}
        if call:
            every = tuple(parameter.name.text for parameter in let.parameters or ())
            required = tuple(p for p in every if p not in compiled.defaults)
            names = match_arguments(name, Signature(every, every, required), call, reader.reporter)
            if names is None:
                return INVALID
            given = {
                p: Constant(value, type=type_of(value)) for p, value in compiled.defaults.items()
            }
            given |= zip(names, arguments, strict=True)
            for message, hint in self._misspelt_fields(name, given):
                reader.reporter.error("unknown-field", call.span, f"In `{name}`: {message}", hint)
        reader.needs.absorb(compiled.needs, is_certain=reader.is_certain)
        is_remembered = not given and not compiled.needs.reads
        body = compiled.body
        return LetRead(body, is_remembered, tuple(given), tuple(given.values()), type=body.type)

    def _compile(self, name: str, where: SourceRange, reporter: Reporter) -> _Compiled | None:
        if name in self._open:
            cycle = " -> ".join([*self._open[self._open.index(name) :], name])
            reporter.error("cycle", where, f"`{name}` depends on itself.", cycle)
            return None
        if len(self._open) >= MAX_DEPTH:
            reporter.error("too-deep", where, f"`let`s read one another at most {MAX_DEPTH} deep.")
            return None
        if name not in self._compiled:
            let, resolver = self.written[name], replace(self._resolver, needs=Needs())
            errors = resolver.reporter.errors
            self._open.append(name)
            defaults = parameter_defaults(let.parameters or (), resolver)
            resolver.variables = {parameter.name.text: ANY for parameter in let.parameters or ()}
            resolver.symbols = {**resolver.symbols, **self._symbols[name].members}
            body = resolver.resolve(let.value)
            self._open.pop()
            resolver.needs.is_broken |= resolver.reporter.errors > errors
            if not self.outer:
                resolver.needs.lets[id(let)] = LetSource(let, resolver.reporter.source)
            self._compiled[name] = _Compiled(body, resolver.needs, defaults)
        return self._compiled[name]

    def _misspelt_fields(self, name: str, given: Mapping[str, Expression]) -> list[tuple[str, str]]:
        """Only a call says that a parameter is a turn, and `exists` would hide a wrong field."""
        types = {parameter: value.type for parameter, value in sorted(given.items())}
        key = name, tuple(types.values())
        if key not in self._checked and not self._compiled[name].needs.is_broken:
            quiet = Reporter(self._resolver.reporter.source)
            replace(self._resolver, reporter=quiet, needs=Needs(), variables=types).resolve(
                self.written[name].value
            )
            found = (d for d in quiet.diagnostics if d.code == "unknown-field")
            self._checked[key] = [(diagnostic.message, diagnostic.hint) for diagnostic in found]
        return self._checked.get(key, [])
