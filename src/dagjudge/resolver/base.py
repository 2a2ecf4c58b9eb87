"""What is in reach while an expression is resolved: its needs, its variables and the `let`s."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

from dagjudge.engine import expressions, paths, types
from dagjudge.engine.calls import Function, Signature
from dagjudge.engine.expressions import INVALID, Constant, ListOf
from dagjudge.engine.graph import LetSource, Vertex
from dagjudge.engine.paths import LetRead
from dagjudge.engine.scope import VARIES, Expression
from dagjudge.engine.tracers import FINDERS
from dagjudge.engine.types import ANY, TRUTH, Type, type_of
from dagjudge.errors import suggest
from dagjudge.functions import COSTLY
from dagjudge.language import syntax
from dagjudge.language.diagnostics import Reporter
from dagjudge.language.source import SourceRange
from dagjudge.language.symbols import Symbol
from dagjudge.resolver.names import (
    check_name,
    define,
    match_arguments,
    refer_to_parameters,
)

MAX_LET_DEPTH = 20


@dataclass
class Needs:
    """What a vertex depends on. A field or vertex is `certain` if no condition can avoid it."""

    reads: dict[Vertex, SourceRange] = field(default_factory=dict)
    fields: set[str] = field(default_factory=set)
    certain: set[Vertex | str] = field(default_factory=set)
    guarded: set[str] = field(default_factory=set)
    optional: set[str] = field(default_factory=set)
    """Fields that a used metric guards."""
    functions: dict[str, Function] = field(default_factory=dict)
    lets: dict[int, LetSource] = field(default_factory=dict)
    """Those outside the metric."""
    tools: set[str] = field(default_factory=set)
    """The names and patterns that it gives to `answered` and `earlier`."""
    reads_unit: bool = False
    waits: int = 0
    is_broken: bool = False
    """It reads a `let` whose error is reported elsewhere."""

    @property
    def is_pure(self) -> bool:
        """Whether it may run twice: it calls no judge, user's function or costly built-in one."""
        is_quick = not self.waits and COSTLY.isdisjoint(self.functions)
        return is_quick and all(function.built_in for function in self.functions.values())

    def absorb(self, other: Needs, *, is_certain: bool = False) -> None:
        """Take on what a branch or a `let` needs."""
        self.certain |= other.certain if is_certain else set()
        self.lets |= other.lets
        self.is_broken |= other.is_broken
        self.reads |= {v: span for v, span in other.reads.items() if v not in self.reads}
        self.fields |= other.fields
        self.guarded |= other.guarded
        self.functions |= other.functions
        self.tools |= other.tools
        self.reads_unit |= other.reads_unit
        self.waits += bool(other.waits)


@dataclass
class Facts:
    """What is known of a compiled vertex."""

    type: Type = ANY
    waits: bool = False
    parts: frozenset[str] = frozenset(paths.NODE_PARTS)


@dataclass
class Resolver(ABC):
    """The state of resolving one expression after another. `ExpressionResolver` does the work."""

    reporter: Reporter
    functions: Mapping[str, Function]
    parameters: dict[str, Type] = field(default_factory=dict)
    units: Collection[str] = ()
    """Of the parameters, those that the metric's `on` or `each` gives."""
    vertices: Mapping[Vertex, Facts] = field(default_factory=dict)
    fields: Mapping[str, Type] = field(default_factory=lambda: types.FIELDS)
    needs: Needs = field(default_factory=Needs)
    variables: dict[str, Type] = field(default_factory=dict)
    out_of_reach: dict[str, str] = field(default_factory=dict)
    """Names that exist but cannot be read here, and why."""
    lets: Lets | None = None
    variables_read: set[str] = field(default_factory=set)
    symbols: Mapping[str, Symbol] = field(default_factory=dict)
    """Where each variable, node and parameter is defined."""
    _loop_symbols: dict[int, dict[str, Symbol]] = field(default_factory=dict)
    """Those of each loop, by the identity of its list."""
    _conditions: int = 0
    _loops: int = 0
    _is_inverted: bool = False

    def resolve(self, written: syntax.Expression, wanted: Type = ANY, why: str = "") -> Expression:
        waits, loops = self.needs.waits, self._loops
        resolved = self._resolve(written)
        text = self.reporter.source.excerpt(written.span)
        resolved = replace(
            resolved, text=text, waits=self.needs.waits > waits, has_loop=self._loops > loops
        )
        self.require(resolved, wanted, written.span, why)
        return resolved

    def require(
        self, expression: Expression, wanted: Type, span: SourceRange, hint: str = ""
    ) -> None:
        if not expression.type.may_be(wanted):
            message = f"Expected {wanted} here, but this is {expression.type}."
            self.reporter.error("type-mismatch", span, message, hint)

    def condition(self, written: syntax.Expression) -> Expression:
        resolved = self.resolve(written)
        hint = "Compare it, as in `x > 0` or `count(x) > 0`, or ask `exists(x)`."
        self.require(resolved, TRUTH, written.span, hint)
        return resolved

    def literal(self, written: syntax.Expression, wanted: Type = ANY) -> object:
        """The value of an expression that must be written out, or VARIES after an error."""
        errors = self.reporter.errors
        value = self.resolve(written, wanted).constant()
        if value is VARIES and self.reporter.errors == errors:
            self.reporter.error("not-constant", written.span, "This must be a plain value.")
        return value if self.reporter.errors == errors else VARIES

    @contextmanager
    def conditionally(self) -> Iterator[None]:
        self._conditions += 1
        yield
        self._conditions -= 1

    @property
    def is_certain(self) -> bool:
        return not self._conditions

    @contextmanager
    def inverting(self, does: bool = True) -> Iterator[None]:
        """Around an operand whose being high makes the whole low."""
        self._is_inverted ^= does
        yield
        self._is_inverted ^= does

    def loop(
        self,
        variables: Sequence[syntax.Name],
        written: syntax.Expression,
        conditions: Sequence[syntax.Expression],
    ) -> expressions.Loop:
        hint = "Split text with `sentences(…)` or `lines(…)`. A map takes two names."
        wanted = types.LIST | types.MAP if len(variables) == 2 else types.LIST
        over = self.resolve(written, wanted, hint)
        symbols = self._loop_symbols[id(over)] = {}
        for position, variable in enumerate(variables):
            check_name(variable, self.reporter)
            symbols[variable.text] = Symbol.defined("variable", variable, self.reporter.source)
            self.reporter.refer(variable, symbols[variable.text])
            if variable in variables[:position] and variable.text != "_":
                self.reporter.duplicate(f"`{variable.text}`", variable.span, variables[0].span)
        if len(variables) > 1 and over.type.item and not over.type.item.may_be(types.LIST):
            message = f"Each item is {over.type.item}, which cannot take several names."
            hint = "`enumerate(…)` and `zip(…)` give pairs."
            self.reporter.error("type-mismatch", written.span, message, hint)
        loop = expressions.Loop(tuple(variable.text for variable in variables), over, ())
        with self.inside(loop):
            return replace(loop, conditions=tuple(map(self.condition, conditions)))

    @contextmanager
    def inside(self, loop: expressions.Loop, *, is_certain: bool = False) -> Iterator[None]:
        """Where the loop's variables can be read. With no item, nothing here may be needed."""
        outer, item = self.variables, loop.over.type.item if len(loop.variables) == 1 else None
        self.variables = outer | dict.fromkeys(loop.variables, item or ANY)
        symbols = self.symbols
        self.symbols = {**symbols, **self._loop_symbols.get(id(loop.over), {})}
        with nullcontext() if is_certain else self.conditionally():
            yield
        self.variables, self.symbols = outer, symbols

    def imported_let(self, written: syntax.Expression, *, functions: bool) -> Lets | None:
        """The file that `ALIAS.NAME` reaches into, if it has such a `let`."""
        match written:
            case syntax.Attribute(owner=syntax.Name(text=alias) as owner, name=name) if self.lets:
                file = None if self._is_own(alias) else self.lets.imports.get(alias)
                if file and (home := file.home_of(name.text, functions=functions)):
                    self.reporter.refer(owner, self.lets.aliases[alias])
                    return home
        return None

    def is_lost_in_import(self, written: syntax.Expression) -> bool:
        """Report `ALIAS.NAME` where the imported file has no such `let`."""
        if not (isinstance(written, syntax.Attribute) and isinstance(written.owner, syntax.Name)):
            return False
        alias, name = written.owner.text, written.name
        if (
            not self.lets
            or alias not in self.lets.imports
            or self._is_own(alias)
            or alias in self.fields
        ):
            return False
        self.needs.is_broken = True
        self.reporter.refer(written.owner, self.lets.aliases[alias])
        self.reporter.refer(name, "unknown")
        if file := self.lets.imports[alias]:
            hint = suggest(name.text, file.written, "A metric is run by a `use` node.")
            if name.text in file.written:
                hint = "A function is called with `(…)`, and a value is not."
            message = f"`{alias}` has no such `let` as `{name.text}`."
            self.reporter.error("unknown-name", name.span, message, hint)
        return True

    def _is_own(self, name: str) -> bool:
        is_let = self.lets and self.lets.home_of(name, functions=False)
        return bool(
            name in self.variables or name in self.parameters or self._is_node(name) or is_let
        )

    def depend(self, vertex: Vertex, span: SourceRange) -> Facts:
        self.needs.reads.setdefault(vertex, span)
        self.needs.waits += self.vertices[vertex].waits
        if not self._conditions:
            self.needs.certain.add(vertex)
        return self.vertices[vertex]

    @abstractmethod
    def _resolve(self, written: syntax.Expression) -> Expression: ...

    @staticmethod
    def list_of(items: list[Expression]) -> ListOf:
        gives = types.list_of(types.union(item.type for item in items))
        return ListOf(tuple(items), type=gives, waits=any(item.waits for item in items))

    def _is_node(self, name: str) -> bool:
        hidden = name in self.variables or name in self.out_of_reach
        return Vertex(name, True) in self.vertices and not hidden

    def field(self, name: str) -> Expression:
        self.needs.fields.add(name)
        if not self._conditions:
            self.needs.certain.add(name)
        return paths.Field(name, type=types.FIELDS[name], text=name)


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
        needs = compiled.needs
        are_names = all(
            isinstance(a, paths.Variable | paths.Parameter | Constant) for a in arguments
        )
        finds = not FINDERS.keys().isdisjoint(needs.functions)
        return LetRead(
            compiled.body,
            is_remembered,
            needs.reads_unit,
            tuple(given),
            tuple(given.values()),
            only_selects=needs.is_pure and not (needs.reads or finds) and are_names,
            type=compiled.body.type,
        )

    def _compile(self, name: str, where: SourceRange, reporter: Reporter) -> _Compiled | None:
        if name in self._open:
            cycle = " -> ".join([*self._open[self._open.index(name) :], name])
            reporter.error("cycle", where, f"`{name}` depends on itself.", cycle)
            return None
        if len(self._open) >= MAX_LET_DEPTH:
            reporter.error(
                "too-deep", where, f"`let`s read one another at most {MAX_LET_DEPTH} deep."
            )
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


def parameter_defaults(
    parameters: Sequence[syntax.Parameter], resolver: Resolver
) -> dict[str, Any]:
    first: dict[str, syntax.Name] = {}
    for parameter in parameters:
        name = parameter.name
        check_name(name, resolver.reporter)
        if first.setdefault(name.text, name) is not name:
            resolver.reporter.duplicate(f"`{name.text}`", name.span, first[name.text].span)
    return {p.name.text: resolver.literal(p.default) for p in parameters if p.default}
