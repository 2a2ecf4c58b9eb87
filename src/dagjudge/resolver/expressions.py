"""Turns each form of written expression into a checked one."""

from __future__ import annotations

from dataclasses import replace

from dagjudge.engine import expressions, paths, types
from dagjudge.engine.expressions import INVALID, Constant
from dagjudge.engine.forms import Neighbours
from dagjudge.engine.graph import Vertex
from dagjudge.engine.scope import Expression
from dagjudge.engine.types import ANY, NOTHING, NUMBER, NUMERIC, TEXT, TEXTUAL, TRUTH
from dagjudge.errors import listed, nearest, suggest
from dagjudge.language import syntax
from dagjudge.language.source import SourceRange
from dagjudge.language.symbols import Symbol
from dagjudge.resolver.base import Resolver
from dagjudge.resolver.calls import resolve_binary, resolve_call
from dagjudge.resolver.names import (
    OTHER_NAMES,
)


class ExpressionResolver(Resolver):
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
                if isinstance(owner, Neighbours) and not owner.ends:
                    return replace(owner, ends=keys)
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
                return expressions.MapOf(entries, type=types.MAP)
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
        pairs = [self.list_of([self.resolve(k), self.resolve(v)]) for k, v in written.entries]
        return expressions.MapOf(self.list_of([*pairs]), type=types.MAP)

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
            self.needs.reads_unit |= name in self.units
            return paths.Parameter(name, type=self.parameters[name])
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
        if name == "call":
            hint = 'A metric with `on "TOOL"` has it. Pass it to a function as an argument.'
        elif self.lets and self.lets.home_of(name, functions=True):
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
