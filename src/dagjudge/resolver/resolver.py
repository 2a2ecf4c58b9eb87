"""Turns written expressions into checked ones, and notes what each depends on."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace

from dagjudge.engine import expressions, paths, types
from dagjudge.engine.calls import Function
from dagjudge.engine.expressions import INVALID, VARIES, Constant, Expression, ListOf
from dagjudge.engine.graph import Vertex
from dagjudge.engine.types import ANY, NOTHING, NUMBER, NUMERIC, TEXT, TEXTUAL, TRUTH, Type
from dagjudge.errors import listed, nearest, suggest
from dagjudge.language import syntax
from dagjudge.language.diagnostics import Reporter
from dagjudge.language.source import SourceRange
from dagjudge.language.symbols import Symbol
from dagjudge.resolver.calls import resolve_binary, resolve_call
from dagjudge.resolver.lets import Lets
from dagjudge.resolver.names import OTHER_NAMES, check_name
from dagjudge.resolver.needs import Facts, Needs


@dataclass
class Resolver:
    reporter: Reporter
    functions: Mapping[str, Function]
    parameters: Mapping[str, object] = field(default_factory=dict)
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
        hint = "Split text with `sentences(…)` or `lines(…)`. A map has `keys(…)`."
        over = self.resolve(written, types.LIST, hint)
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

    def _resolve(self, written: syntax.Expression) -> Expression:
        match written:
            case syntax.Constant(value=value):
                return Constant(value, type=types.type_of(value))
            case syntax.Text():
                return self._text(written)
            case syntax.Name():
                return self._name(written)
            case syntax.Attribute() | syntax.Index():
                return self._item(written)
            case syntax.Slice():
                owner = self.resolve(written.owner, types.LIST | TEXTUAL)
                ends = written.start, written.stop
                keys = tuple(self.resolve(end, NUMERIC) if end else Constant(None) for end in ends)
                return paths.Slice(owner, keys, type=owner.type)
            case syntax.List():
                return self.list_of([self.resolve(item) for item in written.items])
            case syntax.Map():
                return self._map(written)
            case syntax.Comprehension():
                return self._comprehension(written.item, written.loops, ())
            case syntax.MapComprehension():
                entry = syntax.List(written.span, (written.key, written.value))
                entries = self.resolve(syntax.Comprehension(written.span, entry, written.loops))
                return expressions.MapComprehension(entries, type=types.MAP)
            case syntax.Call():
                return resolve_call(self, written)
            case syntax.Unary(operator="not"):
                with self.inverting():
                    return expressions.Not(self.condition(written.operand), type=TRUTH)
            case syntax.Unary():
                operand = self.resolve(written.operand, NUMERIC)
                if isinstance(operand, Constant) and operand.type == NUMBER:
                    return Constant(-operand.value, type=NUMBER)
                return expressions.Arithmetic("-", (Constant(0, text="0"), operand), type=NUMBER)
            case syntax.Binary():
                return resolve_binary(self, written)
            case syntax.Logical():
                operands = [self.condition(written.operands[0])]
                with self.conditionally():
                    operands += map(self.condition, written.operands[1:])
                stop_at = written.operator == "or"
                return expressions.Search(stop_at, self.list_of(operands), type=TRUTH)
            case syntax.Conditional():
                condition = self.condition(written.condition)
                with self.conditionally():
                    then, otherwise = self.resolve(written.then), self.resolve(written.otherwise)
                gives = then.type | otherwise.type
                return expressions.Conditional(condition, then, otherwise, type=gives)

    @staticmethod
    def list_of(items: list[Expression]) -> ListOf:
        gives = types.list_of(types.union(item.type for item in items))
        return ListOf(tuple(items), type=gives, waits=any(item.waits for item in items))

    def _text(self, written: syntax.Text) -> Expression:
        if written.constant is not None:
            return Constant(written.constant, type=TEXT)
        parts = (Constant(p) if isinstance(p, str) else self.resolve(p) for p in written.parts)
        return expressions.Template(tuple(parts), type=TEXT)

    def _map(self, written: syntax.Map) -> Expression:
        first: dict[syntax.Text, SourceRange] = {}
        for key, _ in written.entries:
            if first.setdefault(key, key.span) != key.span:
                self.reporter.duplicate("This key", key.span, first[key])
        keys = self.list_of([self.resolve(key) for key, _ in written.entries])
        values = self.list_of([self.resolve(value) for _, value in written.entries])
        return expressions.MapOf(keys, values, type=types.MAP)

    def _comprehension(
        self,
        written: syntax.Expression,
        rest: tuple[syntax.Loop, ...],
        loops: tuple[expressions.Loop, ...],
    ) -> Expression:
        if not rest:
            self._loops += 1
            item = self.resolve(written)
            return expressions.Comprehension(item, loops, type=types.list_of(item.type))
        first = rest[0]
        loop = self.loop((first.variable, *first.others), first.over, first.conditions)
        with self.inside(loop):
            return self._comprehension(written, rest[1:], (*loops, loop))

    def _is_node(self, name: str) -> bool:
        hidden = name in self.variables or name in self.out_of_reach
        return Vertex(name, True) in self.vertices and not hidden

    def field(self, name: str) -> Expression:
        self.needs.fields.add(name)
        if not self._conditions:
            self.needs.certain.add(name)
        return paths.Field(name, type=types.FIELDS[name], text=name)

    def _refer(self, name: syntax.Name) -> None:
        self.reporter.refer(name, self.symbols.get(name.text, "unknown"))

    def _name(self, written: syntax.Name) -> Expression:
        name = written.text
        self.reporter.refer(written, "unknown")
        if name in self.variables:
            self._refer(written)
            self.variables_read.add(name)
            return paths.Variable(name, type=self.variables[name])
        if name in self.out_of_reach:
            message = f"`{name}` cannot be read here."
            self.reporter.error("out-of-reach", written.span, message, self.out_of_reach[name])
            return INVALID
        if self._is_node(name):
            self._refer(written)
            gives = self.depend(Vertex(name, True), written.span).type
            return paths.NodeRead(name, None, self._is_inverted, type=gives)
        if name in self.parameters:
            self._refer(written)
            return paths.Parameter(name)
        if self.lets and (home := self.lets.home_of(name, functions=False)):
            return home.read(written, written, self)
        if name in self.fields:
            self.reporter.refer(written, "field")
            return self.field(name)
        if name == "case" and self.fields:
            self.reporter.refer(written, "field")
            return paths.WholeCase(type=types.record("case"))
        known = [*self.variables, *(v.node for v in self.vertices), *self.parameters, *self.fields]
        known += self.lets.names(functions=False) if self.lets else []
        column = f"A column of your own is `metadata.{name}`."
        if self.lets and self.lets.home_of(name, functions=True):
            hint = f"Call the function: `{name}(…)`."
        elif near := OTHER_NAMES.get(name) or nearest(name, known):
            hint = f"Did you mean `{near}`?"
            hint += f" {column}" if near in self.fields and name not in OTHER_NAMES else ""
        elif name in self.functions:
            hint = f"Call the function: `{name}(…)`."
        else:
            hint = f"Text goes in quotes. {column}"
        message = f"There is no node, `let`, parameter or field named `{name}`."
        self.reporter.error("unknown-name", written.span, message, hint)
        return INVALID

    def _item(self, written: syntax.Attribute | syntax.Index) -> Expression:
        key: Expression
        if isinstance(written, syntax.Attribute):
            if home := self.imported_let(written, functions=False):
                return home.read(written.name, written, self)
            if self.is_lost_in_import(written):
                return INVALID
            if isinstance(written.owner, syntax.Name) and self._is_node(written.owner.text):
                return self._node_part(written.owner, written.name)
            owner, where = self.resolve(written.owner), written.name.span
            key = Constant(written.name.text, type=TEXT)
        else:
            owner, where = self.resolve(written.owner), written.key.span
            key = self.resolve(written.key, NUMERIC | TEXTUAL)
        gives = ANY
        if key.type.is_always(TEXTUAL):
            hint = "Read JSON text with `parse_json(…)`, and a list with `[0]` or a comprehension."
            self.require(owner, types.KEYED, written.owner.span, hint)
            if owner.type.record and isinstance(key, Constant):
                fields = types.RECORDS[owner.type.record]
                gives = fields.get(key.value, NOTHING)
                if key.value in fields and isinstance(written, syntax.Attribute):
                    symbol = Symbol("field", key.value, owner=owner.type.record)
                    self.reporter.refer(written.name, symbol)
                elif key.value not in fields:
                    message = f"A {owner.type.record} has no field `{key.value}`."
                    self.reporter.error("unknown-field", where, message, suggest(key.value, fields))
        else:
            self.require(owner, types.LIST | TEXTUAL | types.KEYED, written.owner.span)
            gives = owner.type.item or ANY
        return paths.Item(owner, (key,), type=gives)

    def _node_part(self, node: syntax.Name, part: syntax.Name) -> Expression:
        self._refer(node)
        self.reporter.refer(part, "part")
        read = paths.NodeRead(node.text, part.text, self._is_inverted)
        facts = self.depend(Vertex(node.text, read.follows_branches), node.span)
        if part.text not in facts.parts:
            parts = [name for name in paths.NODE_PARTS if name in facts.parts]
            hint = f"After this node a dot means {listed(parts, 'or')}. "
            hint += f'Data in its value is `{node.text}["{part.text}"]`.'
            hint = suggest(part.text, parts, hint)
            message = f"The node `{node.text}` has no `{part.text}`."
            self.reporter.error("unknown-field", part.span, message, hint)
            return INVALID
        gives = {"label": types.LABEL, "reason": TEXT, "confidence": types.SCORE}
        return replace(read, type={"answer": facts.type, **gives}.get(part.text, types.LIST))
