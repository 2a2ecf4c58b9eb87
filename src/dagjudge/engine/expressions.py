"""Values, lists, loops and operators, with their names resolved."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

from dagjudge.engine import operators
from dagjudge.engine.origins import NOWHERE, Built, Deferred, Joined, Located, Origin, parts_of
from dagjudge.engine.scope import Note, Scope
from dagjudge.engine.stops import Failed, settle, values_of
from dagjudge.engine.types import ANY, LIST, NOTHING, NUMERIC, SCORE, TEXT, TRUTH, Type
from dagjudge.functions.patterns import first_occurrence
from dagjudge.model.media import media_in
from dagjudge.model.values import as_text, brief, describe

MAX_ITERATIONS = 1_000_000
"""Of all comprehensions of one node, for one case."""

VARIES: Any = object()


@dataclass(frozen=True, kw_only=True)
class Expression(ABC):
    type: Type = ANY
    text: str = ""
    """As it was written, for reasons and messages."""
    waits: bool = False
    """It may wait for a judge or an async function."""

    has_loop: bool = False
    """Its text is then more than a reason for people should quote."""

    speaks_for_itself: ClassVar[bool] = False
    """Its value is already in the rule or in the reason, so a comparison need not repeat it."""

    @abstractmethod
    async def evaluate(self, scope: Scope) -> Any: ...

    async def locate(self, scope: Scope) -> Located:
        """The value, and where in the case it came from."""
        return await self.evaluate(scope), NOWHERE

    def constant(self) -> Any:
        """The value, if it is written out, or else VARIES."""
        return VARIES

    def bounds(self) -> tuple[float, float] | None:
        """The least and the greatest value, where the compiler can tell."""
        return (0, 1) if self.type.is_always(SCORE | TRUTH) else None


@dataclass(frozen=True)
class Constant(Expression):
    value: Any
    speaks_for_itself = True

    async def evaluate(self, scope: Scope) -> Any:
        return self.value

    def constant(self) -> Any:
        return self.value

    def bounds(self) -> tuple[float, float] | None:
        return (self.value, self.value) if operators.is_number(self.value) else None


INVALID = Constant(None, type=NOTHING)
"""Stands in for an expression that was reported, and causes no further errors."""


@dataclass(frozen=True)
class Template(Expression):
    parts: tuple[Expression, ...]

    async def evaluate(self, scope: Scope) -> str:
        values = await scope.child().evaluate(self.parts)
        for value, part in zip(values, self.parts, strict=True):
            if media := next(media_in(value), None):
                cause = f"`{part.text}` holds {describe(media)}, which cannot be written into text."
                raise Failed(f"{cause} Show it with `sees`.")
        values = [operators.as_evidence(v, p.text) for v, p in zip(values, self.parts, strict=True)]
        return "".join(brief(v) if isinstance(v, bool) else as_text(v) for v in values)


Visitor = Callable[[Expression, Scope], Awaitable[bool]]


@dataclass(frozen=True)
class Items(Expression):
    """A list whose items can be evaluated one by one, as `any` and `mean` need."""

    @abstractmethod
    async def visit(self, scope: Scope, visitor: Visitor) -> bool:
        """Hand each item to the visitor, unevaluated, until it returns True."""

    @abstractmethod
    async def settle(self, scope: Scope, *, located: bool = False) -> list[Any]:
        """Each item's value or stop."""

    async def locate(self, scope: Scope) -> Located:
        items = values_of(await self.settle(scope, located=True))
        return [value for value, _ in items], Built([origin for _, origin in items])

    async def evaluate(self, scope: Scope) -> list[Any]:
        return values_of(await self.settle(scope))


@dataclass(frozen=True)
class ListOf(Items):
    items: tuple[Expression, ...]

    async def visit(self, scope: Scope, visitor: Visitor) -> bool:
        for item in self.items:
            if await visitor(item, scope.child()):
                return True
        return False

    async def settle(self, scope: Scope, *, located: bool = False) -> list[Any]:
        return await scope.settle(self.items, located=located)

    def constant(self) -> Any:
        values = [item.constant() for item in self.items]
        return VARIES if any(value is VARIES for value in values) else values


@dataclass(frozen=True)
class Loop:
    variables: tuple[str, ...]
    over: Expression
    conditions: tuple[Expression, ...]

    async def items(self, scope: Scope) -> Iterator[Located]:
        values, origin = await self.over.locate(scope)
        values = operators.as_list(values, self.over.text)
        return zip(values, map(origin.part, range(len(values))), strict=True)

    async def enter(self, item: Located, scope: Scope) -> Scope | None:
        """The scope of an item that meets the conditions."""
        inner = scope.binding(self.variables, item, self.over.text)
        for condition in self.conditions:
            if not operators.as_truth(await condition.evaluate(inner), condition.text):
                return None
        inner.notes.clear()
        inner.item = item
        return inner


@dataclass(frozen=True)
class Comprehension(Items):
    item: Expression
    loops: tuple[Loop, ...]

    async def visit(self, scope: Scope, visitor: Visitor, depth: int = 0) -> bool:
        if depth == len(self.loops):
            return await visitor(self.item, scope)
        loop = self.loops[depth]
        items = await loop.items(over := scope.child())
        # A node that is looped over explains a failure, but is no part of the reader's own reason.
        scope.notes += [
            Note.of("", cited=n.cited) for n in over.notes if isinstance(n, Note) and n.cited
        ]
        for item in items:
            if next(scope.work) >= MAX_ITERATIONS:
                raise Failed(f"`{self.text}` takes more than {MAX_ITERATIONS:,} steps.")
            inner = await loop.enter(item, scope)
            if inner and await self.visit(inner, visitor, depth + 1):
                return True
        return False

    async def settle(self, scope: Scope, *, located: bool = False) -> list[Any]:
        scopes: list[Scope] = []

        async def collect(_: Expression, inner: Scope) -> bool:
            scopes.append(inner)
            return False

        await self.visit(scope, collect)
        find = self.item.locate if located else self.item.evaluate
        settled: list[Any] = await settle(map(find, scopes), concurrently=self.item.waits)
        # Of many items, a reader asks about those that fell short.
        for value, inner in zip(settled, scopes, strict=True):
            if (value[0] if located and isinstance(value, tuple) else value) is not True:
                scope.notes += inner.notes
        return settled


@dataclass(frozen=True)
class MapOf(Expression):
    keys: ListOf
    values: ListOf

    async def evaluate(self, scope: Scope) -> dict[str, Any]:
        found: dict[str, Any] = (await self.locate(scope))[0]
        return found

    async def locate(self, scope: Scope) -> Located:
        (keys, _), (values, origin) = await scope.locate((self.keys, self.values))
        return _map_of(keys, values, parts_of(origin, range(len(keys))), self.text)

    def constant(self) -> Any:
        keys, values = self.keys.constant(), self.values.constant()
        return VARIES if VARIES in (keys, values) else dict(zip(keys, values, strict=True))


@dataclass(frozen=True)
class MapComprehension(Expression):
    entries: Expression
    """Gives a list of pairs."""

    async def evaluate(self, scope: Scope) -> Any:
        return (await self.locate(scope))[0]

    async def locate(self, scope: Scope) -> Located:
        pairs, origin = await self.entries.locate(scope)
        origins = [origin.part(position).part(1) for position in range(len(pairs))]
        return _map_of([k for k, _ in pairs], [v for _, v in pairs], origins, self.text)


def _map_of(keys: list[Any], values: list[Any], origins: list[Origin], text: str) -> Located:
    for key in keys:
        if not isinstance(key, str):
            raise Failed(f"A key of `{text}` is {describe(key)}. Make it text with `text(…)`.")
    if len(set(keys)) < len(keys):
        raise Failed(f"`{text}` has the same key twice.")
    return dict(zip(keys, values, strict=True)), Built(dict(zip(keys, origins, strict=True)))


@dataclass(frozen=True)
class Not(Expression):
    operand: Expression

    async def evaluate(self, scope: Scope) -> bool:
        return not operators.as_truth(await self.operand.evaluate(scope), self.operand.text)


@dataclass(frozen=True)
class Arithmetic(Expression):
    symbol: str
    operands: tuple[Expression, Expression]

    async def evaluate(self, scope: Scope) -> Any:
        left, right = await scope.evaluate(self.operands)
        names = self.operands[0].text, self.operands[1].text
        return operators.calculate(self.symbol, left, right, names)

    async def locate(self, scope: Scope) -> Located:
        (left, _), (right, _) = located = await scope.locate(self.operands)
        names = self.operands[0].text, self.operands[1].text
        value = operators.calculate(self.symbol, left, right, names)
        if isinstance(value, list):
            parts = (parts_of(origin, range(len(items))) for items, origin in located)
            return value, Deferred(lambda: Built([part for each in parts for part in each]))
        return value, Joined.of(located, 0) if isinstance(value, str) else NOWHERE

    def bounds(self) -> tuple[float, float] | None:
        left, right = (operand.bounds() for operand in self.operands)
        if self.symbol in ("%", "**"):  # Their extremes are not at the corners.
            return None
        if not left or not right or (self.symbol == "/" and right[0] <= 0 <= right[1]):
            return None
        calculate = operators.ARITHMETIC[self.symbol]
        corners = [calculate(float(a), float(b)) for a in left for b in right]
        return min(corners), max(corners)


@dataclass(frozen=True)
class Search(Expression):
    """`or` and `any` stop at the first yes; `and` and `all`, at the first no."""

    stop_at: bool
    items: Items

    async def evaluate(self, scope: Scope) -> bool:
        passed_over: list[str] = []

        async def decides(item: Expression, inner: Scope) -> bool:
            if operators.as_truth(await item.evaluate(inner), item.text) is not self.stop_at:
                passed_over.extend(inner.notes)
                return False
            notes = inner.notes
            if not any(notes):
                notes.append(Note.of(f"{item.text} is {brief(self.stop_at)}", shown=""))
            if inner.item:
                notes = [Note.of(note, witness=inner.item) for note in notes]
            scope.notes += notes
            return True

        if await self.items.visit(scope, decides):
            return self.stop_at
        if isinstance(self.items, ListOf):
            scope.notes += passed_over
        return not self.stop_at


@dataclass(frozen=True)
class Conditional(Expression):
    condition: Expression
    then: Expression
    otherwise: Expression

    async def evaluate(self, scope: Scope) -> Any:
        holds = await self.condition.evaluate(scope.child())
        return await self._chosen(holds).evaluate(scope)

    async def locate(self, scope: Scope) -> Located:
        holds = await self.condition.evaluate(scope.child())
        return await self._chosen(holds).locate(scope)

    def _chosen(self, holds: Any) -> Expression:
        return self.then if operators.as_truth(holds, self.condition.text) else self.otherwise


_RELATIONS = {
    "==": ("equals", "differs from"),
    "!=": ("differs from", "equals"),
    "<": ("is less than", "is not less than"),
    "<=": ("is at most", "is more than"),
    ">": ("is more than", "is not more than"),
    ">=": ("is at least", "is less than"),
    "in": ("is in", "is not in"),
    "not in": ("is not in", "is in"),
}
"""What is so where the comparison holds, and where it does not."""


@dataclass(frozen=True)
class Comparison(Expression):
    symbol: str
    operands: tuple[Expression, Expression]
    of_data: bool = False
    """Only the case decides the types of both sides."""

    async def evaluate(self, scope: Scope) -> bool:
        symbol, origin = self.symbol, None
        if symbol in ("in", "not in"):
            (left, _), (right, origin) = await scope.locate(self.operands)
        else:
            left, right = await scope.evaluate(self.operands)
        holds = self._holds(left, right)
        first, second = self.operands
        facts = "" if first.speaks_for_itself else f"{first.text} is {brief(left)}"
        if not second.speaks_for_itself:
            facts += f"{', and ' if facts else ''}{second.text} is {brief(right)}"
        if origin and isinstance(right, str) and holds == (symbol == "in"):
            scope.notes.append(Note.of(facts, shown="", found=_found(left, right, origin)))
        elif facts and self.has_loop:
            shown = f"{brief(left)} {_RELATIONS[symbol][not holds]} {brief(right)}."
            scope.notes.append(Note.of(facts, shown=shown))
        elif facts:
            scope.notes.append(facts)
        return holds

    def _holds(self, left: Any, right: Any) -> bool:
        symbol, names = self.symbol, (self.operands[0].text, self.operands[1].text)
        if self._meant_as_one_type:
            for other in right[:1] if symbol.endswith("in") else [right]:
                operators.refuse_lookalikes((left, other), names)
        if self.of_data and symbol in ("==", "!="):
            return operators.same_data(left, right, names) == (symbol == "==")
        if self.of_data and symbol.endswith("in") and isinstance(right, list | tuple):
            return operators.among_data(left, right, names) == (symbol == "in")
        return operators.compare(symbol, left, right, names)

    @cached_property
    def _meant_as_one_type(self) -> bool:
        """It tests for equality, and the rule itself says whether that is of numbers or texts."""
        left, right = (operand.type for operand in self.operands)
        if self.symbol.endswith("in"):
            known = [right.item] if right.item and right.is_always(LIST) else []
        else:
            known = [left, right] if self.symbol in ("==", "!=") else []
        return any(side.is_always(NUMERIC) or side.is_always(TEXT) for side in known)


def _found(part: str, whole: str, origin: Origin) -> Origin:
    return Deferred(
        lambda: Built([origin.stretch(*at, is_secret=True) for at in first_occurrence(whole, part)])
    )
