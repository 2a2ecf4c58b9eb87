"""Values, lists, loops and operators, with their names resolved."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from dagjudge.engine import operators
from dagjudge.engine.origins import NOWHERE, Built, Deferred, Joined, Listed, Located, Origin
from dagjudge.engine.scope import (
    VARIES,
    Cited,
    Compared,
    Expression,
    Found,
    Measure,
    Note,
    Scope,
    Side,
    Valued,
    named_parts,
)
from dagjudge.engine.stops import Failed, settle, values_of
from dagjudge.engine.types import LIST, NOTHING, NUMERIC, TEXT
from dagjudge.functions.patterns import first_occurrence
from dagjudge.model.media import media_in
from dagjudge.model.values import as_text, brief, describe

MAX_ITERATIONS = 1_000_000
"""Of all comprehensions and calls of `let`s in one node, for one case."""


def count_step(expression: Expression, scope: Scope) -> None:
    if next(scope.work) >= MAX_ITERATIONS:
        raise Failed(f"`{expression.text}` takes more than {MAX_ITERATIONS:,} steps.")


def side_of(expression: Expression, value: Any) -> Side:
    is_named = not (expression.is_literal or expression.has_loop)
    return Side(expression.text if is_named else None, value)


async def truth_of(condition: Expression, scope: Scope) -> bool:
    """A condition's value. If nothing in it says why, the value itself is noted."""
    noted = len(scope.notes)
    holds = operators.as_truth(await condition.evaluate(scope), condition.text)
    if len(scope.notes) == noted:
        scope.notes.append(Valued(side_of(condition, holds)))
    return holds


@dataclass(frozen=True)
class Constant(Expression):
    value: Any

    async def evaluate(self, scope: Scope) -> Any:
        return self.value

    def constant(self) -> Any:
        return self.value

    def bounds(self) -> tuple[float, float] | None:
        return (self.value, self.value) if operators.is_number(self.value) else None

    @property
    def is_literal(self) -> bool:
        return True


INVALID = Constant(None, type=NOTHING)
"""Stands in for an expression that was reported, and causes no further errors."""


@dataclass(frozen=True)
class Template(Expression):
    parts: tuple[Expression, ...]

    async def evaluate(self, scope: Scope) -> str:
        return self.joined(await scope.child().evaluate(self.parts))

    def joined(self, values: Sequence[Any]) -> str:
        texts = []
        for value, part in zip(values, self.parts, strict=True):
            if media := next(media_in(value), None):
                cause = f"`{part.text}` holds {describe(media)}, which cannot be written into text."
                raise Failed(f"{cause} Show it with `sees`.")
            data = operators.as_evidence(value, part.text)
            texts.append(brief(data) if isinstance(data, bool) else as_text(data))
        return "".join(texts)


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

    @property
    def is_literal(self) -> bool:
        return all(item.is_literal for item in self.items)


@dataclass(frozen=True)
class Loop:
    variables: tuple[str, ...]
    over: Expression
    conditions: tuple[Expression, ...]

    def listed(self, value: Any) -> list[Any]:
        """The items of a list or, for two variables, the keys of a map with their values."""
        if isinstance(value, Mapping) and len(self.variables) == 2:
            return [[key, item] for key, item in value.items()]
        return operators.as_list(value, self.over.text)

    async def items(self, scope: Scope) -> Iterator[Located]:
        value, origin = await self.over.locate(scope)
        items = self.listed(value)
        if isinstance(value, Mapping):
            return ((pair, Built([NOWHERE, origin.part(pair[0])])) for pair in items)
        return zip(items, map(origin.part, range(len(items))), strict=True)

    async def enter(self, item: Located, scope: Scope) -> Scope | None:
        """The scope of an item that meets the conditions."""
        inner = scope.child(named_parts(self.variables, item, self.over.text))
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
        scope.notes += [note for note in over.notes if isinstance(note, Cited)]
        for item in items:
            count_step(self, scope)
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
                scope.notes += [replace(note, is_in_loop=True) for note in inner.notes]
        return settled


@dataclass(frozen=True)
class MapOf(Expression):
    entries: Expression
    """Gives a list of pairs."""

    async def evaluate(self, scope: Scope) -> dict[str, Any]:
        return self.of(await self.entries.evaluate(scope))

    async def locate(self, scope: Scope) -> Located:
        pairs, origin = await self.entries.locate(scope)
        made = self.of(pairs)
        return made, Built({key: origin.part(n).part(1) for n, key in enumerate(made)})

    def of(self, pairs: Sequence[Any]) -> dict[str, Any]:
        for key, _ in pairs:
            if not isinstance(key, str):
                cause = f"A key of `{self.text}` is {describe(key)}."
                raise Failed(f"{cause} Make it text with `text(…)`.")
        if len(made := dict(pairs)) < len(pairs):
            raise Failed(f"`{self.text}` has the same key twice.")
        return made

    def constant(self) -> Any:
        return VARIES if (pairs := self.entries.constant()) is VARIES else dict(pairs)

    @property
    def is_literal(self) -> bool:
        return self.entries.is_literal


@dataclass(frozen=True)
class Not(Expression):
    operand: Expression

    async def evaluate(self, scope: Scope) -> bool:
        return not await truth_of(self.operand, scope)


@dataclass(frozen=True)
class Arithmetic(Expression):
    symbol: str
    operands: tuple[Expression, Expression]

    async def evaluate(self, scope: Scope) -> Any:
        return self.of(*await scope.evaluate(self.operands))

    async def locate(self, scope: Scope) -> Located:
        (left, first), (right, second) = located = await scope.locate(self.operands)
        value, size = self.of(left, right), len(left) if isinstance(left, list) else 0
        if isinstance(value, list):
            return value, Listed(
                len(value), lambda n: first.part(n) if n < size else second.part(n - size)
            )
        if isinstance(value, dict):
            return value, Built(
                {key: (second if key in right else first).part(key) for key in value}
            )
        return value, Joined.of(located, 0) if isinstance(value, str) else NOWHERE

    def of(self, left: Any, right: Any) -> Any:
        names = self.operands[0].text, self.operands[1].text
        return operators.calculate(self.symbol, left, right, names)

    def bounds(self) -> tuple[float, float] | None:
        left, right = (operand.bounds() for operand in self.operands)
        if self.symbol in ("%", "**"):  # Their extremes are not at the corners.
            return None
        if not left or not right or (self.symbol == "/" and right[0] <= 0 <= right[1]):
            return None
        calculate = operators.ARITHMETIC[self.symbol]
        corners = [calculate(float(a), float(b)) for a in left for b in right]
        return min(corners), max(corners)

    @property
    def measure(self) -> Measure | None:
        match self.operands[0].measure, self.symbol, self.operands[1].measure:
            case "time" | None, "-", "time":
                return "duration"
            case ("time", "+" | "-", "duration") | ("duration", "+", "time"):
                return "time"
            case ("duration", "+" | "-", "duration") | (None, "*", "duration"):
                return "duration"
            case "duration", "*" | "/", None:
                return "duration"
        return None


@dataclass(frozen=True)
class Search(Expression):
    """`or` and `any` stop at the first yes; `and` and `all`, at the first no."""

    stop_at: bool
    items: Items

    async def evaluate(self, scope: Scope) -> bool:
        passed_over: list[Note] = []

        async def decides(item: Expression, inner: Scope) -> bool:
            if await truth_of(item, inner) is not self.stop_at:
                passed_over.extend(inner.notes if isinstance(self.items, ListOf) else ())
                return False
            for note in inner.notes:
                if inner.item and isinstance(note, Valued):
                    note = Valued(Side(None, None))  # The quote of its item says more.
                if inner.item:
                    note = replace(note, witness=note.witness or inner.item, is_in_loop=True)
                scope.notes.append(note)
            return True

        if await self.items.visit(scope, decides):
            return self.stop_at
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


@dataclass(frozen=True)
class Comparison(Expression):
    symbol: str
    operands: tuple[Expression, Expression]
    of_data: bool = False
    """Only the case decides the types of both sides."""

    async def evaluate(self, scope: Scope) -> bool:
        symbol, noted = self.symbol, len(scope.notes)
        (left, first), (right, second) = await scope.locate(self.operands)
        holds, inner = self.holds(left, right), scope.notes[noted:]
        if symbol.endswith("in") and isinstance(right, str) and holds == (symbol == "in"):
            scope.notes.append(Found(Deferred(_found, left, right, second)))
            return holds
        sides = side_of(self.operands[0], left), side_of(self.operands[1], right)
        if isinstance(left, bool) and isinstance(right, bool) and (inner or self.has_loop):
            return holds  # What made the truths has said more than comparing them would.
        measure = next(filter(None, (operand.measure for operand in self.operands)), None)
        compared = Compared(sides[0], symbol, sides[1], holds, measure)
        if inner and not self._looks_for_absence(left, right):
            # A pattern only picked out the answer, which is wrong and no secret.
            scope.notes[noted:] = [note for note in inner if not self._picks_answer(note)]
            if len(scope.notes) - noted < len(inner):
                compared.origin = Deferred(_picked, Built([first, second]))
        scope.notes.append(compared)
        return holds

    def holds(self, left: Any, right: Any) -> bool:
        symbol, names = self.symbol, (self.operands[0].text, self.operands[1].text)
        if self._meant_as_one_type:
            for other in right[:1] if symbol.endswith("in") else [right]:
                operators.refuse_lookalikes((left, other), names)
        if self.of_data and symbol in ("==", "!="):
            return operators.same_data(left, right, names) == (symbol == "==")
        if self.of_data and symbol.endswith("in") and isinstance(right, list | tuple):
            return operators.among_data(left, right, names) == (symbol == "in")
        return operators.compare(symbol, left, right, names)

    def _looks_for_absence(self, left: Any, right: Any) -> bool:
        """Whether it compares with nothing, or counts too many. Then finding is the failure."""
        for side, value, other in zip(self.operands, (left, right), (right, left), strict=True):
            if side.constant() in (None, 0, "", []):
                return True
            if side.measure == "count" and operators.is_number(other) and value > other:
                return True
        return False

    def _picks_answer(self, note: Note) -> bool:
        if isinstance(note, Cited) and self.symbol in ("==", "!="):
            outcome = note.outcome
            return outcome.step.kind == "check" and not outcome.is_score
        return isinstance(note, Found)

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
    return Built([origin.stretch(*at, is_secret=True) for at in first_occurrence(whole, part)])


def _picked(origin: Origin) -> Origin:
    return Built([replace(spot, is_secret=False) for spot in origin.spots() if spot.is_secret])
