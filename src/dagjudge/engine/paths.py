"""Expressions whose value may be missing: fields, variables, nodes, `let`s and their parts."""

import re
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from inspect import isroutine
from typing import Any

from dagjudge.engine.causes import own_reason
from dagjudge.engine.expressions import Arithmetic, Conditional, count_step
from dagjudge.engine.operators import as_number, is_number
from dagjudge.engine.origins import NOWHERE, Built, Deferred, Listed, Located, Origin, Within
from dagjudge.engine.scope import (
    VARIES,
    Cited,
    Compared,
    Expression,
    Measure,
    Member,
    Note,
    Said,
    Scope,
    Side,
    Valued,
)
from dagjudge.engine.stops import Exit, Failed, Skipped, Stop, finish
from dagjudge.engine.types import FIELDS
from dagjudge.errors import nearest
from dagjudge.model.values import brief, composed, counted, describe

_WORD = re.compile(r'"(?:\\.|[^"\\])*"|\.\w+|\w+\(|\w+ =(?!=)|\w+')
"""A name in an expression, or else a text, a key, a function or an argument's name, whole."""


class Missing(Failed):
    """Like any error, except that `exists` turns it into no if it arose on the path itself."""

    def __init__(self, path: Expression, cause: str) -> None:
        super().__init__(cause)
        self.path = path


@dataclass(frozen=True)
class Field(Expression):
    name: str

    async def evaluate(self, scope: Scope) -> Any:
        value = getattr(scope.walk.case, self.name)
        if value is None:
            raise Missing(self, scope.walk.case.why_absent(self.name))
        return value

    async def locate(self, scope: Scope) -> Located:
        return await self.evaluate(scope), scope.walk.origins.of_field(self.name)


@dataclass(frozen=True)
class WholeCase(Expression):
    async def evaluate(self, scope: Scope) -> Any:
        return scope.walk.case

    async def locate(self, scope: Scope) -> Located:
        of_field = scope.walk.origins.of_field
        return scope.walk.case, Deferred(lambda: Built({n: of_field(n) for n in FIELDS}, NOWHERE))


@dataclass(frozen=True)
class Variable(Expression):
    name: str

    async def evaluate(self, scope: Scope) -> Any:
        return scope.variables[self.name][0]

    async def locate(self, scope: Scope) -> Located:
        return scope.variables[self.name]


@dataclass(frozen=True)
class Parameter(Expression):
    """A parameter of the metric, or the unit of its `on` or `each`."""

    name: str

    async def evaluate(self, scope: Scope) -> Any:
        return scope.walk.arguments[self.name]

    async def locate(self, scope: Scope) -> Located:
        walk = scope.walk
        return walk.arguments[self.name], walk.argument_origins.get(self.name, NOWHERE)


NODE_PARTS = ("answer", "label", "reason", "confidence", "units", "items")


@dataclass(frozen=True)
class NodeRead(Expression):
    """A node's result, or one of NODE_PARTS."""

    node: str
    part: str | None
    is_inverted: bool = False
    """A higher value of the node makes the expression's lower, as after `not`."""

    @property
    def follows_branches(self) -> bool:
        return self.part in (None, "label")

    async def evaluate(self, scope: Scope) -> Any:
        return (await self.locate(scope))[0]

    async def locate(self, scope: Scope) -> Located:
        walk = scope.walk
        outcome = await (walk.result if self.follows_branches else walk.answer)(self.node)
        step, stop = outcome.step, outcome.stop
        if isinstance(stop, Failed):
            raise stop.of_node(stop.node)
        if isinstance(stop, Skipped):
            # An exit leaves no answer, but its branch may well quote why it was taken.
            has_left = isinstance(stop, Exit) and stop.name in walk.exits_of(self.node)
            explains = has_left and self.part in ("reason", "confidence")
            if not explains and not (self.part == "items" and outcome.scope.members):
                raise Skipped(stop.reason)
        if self.part == "reason":
            return own_reason(outcome), NOWHERE
        scope.notes.append(Cited(outcome, self.is_inverted))
        value: Any
        match self.part:
            case "label":
                value = outcome.label
            case "confidence":
                value = step.confidence
            case "units":
                value = [unit.answer for unit in step.units if unit.status == "answered"]
            case "items":
                members = outcome.scope.traced().members
                origins = [Built({"unit": member.origin}) for member in members]
                return list(map(_item, members)), Built(origins)
            case _:
                return outcome.value, Deferred(lambda: outcome.scope.traced().origin)
        if value is None:
            raise Missing(self, f"`{self.node}` has no {self.part} for this case.")
        return value, NOWHERE


def _item(member: Member) -> dict[str, Any]:
    unit = member.record
    chance = unit.probabilities["yes"] if unit.probabilities else unit.answer
    return {
        "unit": member.value,
        "result": unit.answer,
        "weight": 1 if unit.weight is None else unit.weight,
        "skipped": unit.status == "skipped",
        "probability": float(chance) if is_number(chance) else None,
    }


@dataclass(frozen=True)
class Part(Expression):
    """Something inside another value."""

    owner: Expression
    keys: tuple[Expression, ...]

    async def evaluate(self, scope: Scope) -> Any:
        return self.take(*await scope.evaluate((self.owner, *self.keys)))

    async def locate(self, scope: Scope) -> Located:
        (owner, origin), *others = await scope.locate((self.owner, *self.keys))
        keys = [key for key, _ in others]
        return self.take(owner, *keys), self.trace(origin, owner, *keys)

    @abstractmethod
    def trace(self, origin: Origin, owner: Any, *keys: Any) -> Origin:
        """The origin of what `take` has given."""

    @abstractmethod
    def take(self, owner: Any, *keys: Any) -> Any: ...


def _are_arguments(expression: Expression) -> bool:
    while isinstance(expression, LetRead):
        expression = expression.body
    return isinstance(expression, Item) and expression.keys[0].constant() == "arguments"


def whole_number(number: Any, where: str) -> int:
    if isinstance(number, bool) or as_number(number, where) % 1:
        raise Failed(f"`{where}` needs a whole number, not {describe(number)}.")
    return int(number)


@dataclass(frozen=True)
class Item(Part):
    """`owner.key` and `owner[key]`, which mean the same."""

    def take(self, owner: Any, *keys: Any) -> Any:
        (key,) = keys
        if not isinstance(key, str) and not is_number(key):
            raise Failed(f"In `{self.text}`, a key must be text or a number, not {describe(key)}.")
        if isinstance(owner, Mapping):
            if key not in owner and isinstance(key, str):
                spellings = (
                    k for k in owner if isinstance(k, str) and composed(k) == composed(key)
                )
                key = next(spellings, key)
            if key not in owner:
                near = nearest(str(key), map(str, owner))
                raise self.missing(f"has no key {brief(key)}", near)
            value = owner[key]
        elif isinstance(owner, str | list | tuple) and not isinstance(key, str):
            if not -len(owner) <= whole_number(key, self.text) < len(owner):
                raise self.missing(f"has {counted(len(owner), 'item')}")
            value = owner[int(key)]
        elif isinstance(owner, str | list) and _are_arguments(self.owner):
            # Not Missing, or `exists` would say no of a key that may well be there.
            raise Failed(f"`{self.owner.text}` is no JSON object, but {describe(owner)}.")
        elif isinstance(owner, str) and owner.lstrip().startswith("{"):
            text = self.owner.text
            fix = "To read its keys, use `parse_json`."
            if text.endswith(".output") and text != "case.output":
                fix = f"For a tool call, write `{text.removesuffix('output')}result.{key}`."
            raise Failed(f"`{text}` is text. {fix}")
        elif owner is None or isinstance(owner, str | int | float | list) or is_number(key):
            raise self.missing(f"is {describe(owner)}")
        else:
            value = self.attribute(owner, key)
        if value is None:
            raise Missing(self, f"`{self.text}` is null.")
        return value

    def trace(self, origin: Origin, owner: Any, *keys: Any) -> Origin:
        (key,) = keys
        if key == "result" and hasattr(type(owner), "result"):
            return Within(origin.part("output"))
        if isinstance(key, str) or isinstance(owner, Mapping):
            return origin.part(key)
        position = int(key) % len(owner)
        if isinstance(owner, str):
            return origin.stretch(position, position + 1)
        return origin.part(position)

    def attribute(self, owner: Any, name: str) -> Any:
        if name.startswith("_"):
            raise Failed(f"`{self.text}` reaches for a private attribute.")
        if not hasattr(owner, name):
            raise self.missing(f"has no `{name}`")
        value = getattr(owner, name)
        if isroutine(value):
            raise Failed(f"`{self.text}` is a method, and a path never calls one.")
        return value

    def missing(self, fact: str, near: str | None = None) -> Missing:
        hint = f" Did you mean `{near}`?" if near else ""
        return Missing(self, f"`{self.text}` is missing: `{self.owner.text}` {fact}.{hint}")


@dataclass(frozen=True)
class Slice(Part):
    def take(self, owner: Any, *keys: Any) -> Any:
        if not isinstance(owner, str | list | tuple):
            raise Failed(f"`{self.text}` slices {describe(owner)}, which is no list or text.")
        start, stop = (None if key is None else whole_number(key, self.text) for key in keys)
        return owner[start:stop]

    def trace(self, origin: Origin, owner: Any, *keys: Any) -> Origin:
        kept = range(len(owner))[slice(*(key and int(key) for key in keys))]
        if isinstance(owner, str):
            return origin.stretch(kept.start, kept.start + len(kept))
        return Listed(len(kept), lambda position: origin.part(kept[position]))


def steps_of(path: Expression) -> list[Expression]:
    """A path, and each shorter one that it begins with."""
    steps = [path]
    while isinstance(steps[-1], Part):
        steps.append(steps[-1].owner)
    return steps


@dataclass(frozen=True)
class Exists(Expression):
    path: Expression

    async def evaluate(self, scope: Scope) -> bool:
        try:
            return await self.path.evaluate(scope.child()) is not None
        except Skipped:
            return False
        except Missing as missing:
            if not any(missing.path is step for step in steps_of(self.path)):
                raise
            scope.notes.append(Said(missing.cause))
            return False


@dataclass(frozen=True)
class LetRead(Expression):
    """The value of a `let`, or a call of one."""

    body: Expression
    is_remembered: bool
    """It is worked out once for a walk. One that reads a node is not, so that `plan` sees each
    reader's need of that node."""
    reads_unit: bool
    """Where a metric runs once for each unit, its value differs between them."""
    parameters: tuple[str, ...] = ()
    arguments: tuple[Expression, ...] = ()
    only_selects: bool = False
    """It is pure, and reads no node and no pattern. Data that it gives then needs no notes."""

    async def evaluate(self, scope: Scope) -> Any:
        return (await self.locate(scope))[0]

    async def locate(self, scope: Scope) -> Located:
        if self.only_selects and _is_data(value := scope.walk.quick_value(self, scope)):
            return value, Deferred(lambda: finish(self._traced(scope.child()))[1])
        return await self._traced(scope)

    async def _traced(self, scope: Scope) -> Located:
        if self.is_remembered:
            known = scope.walk.known if self.reads_unit else scope.walk.shared
            found, notes = await scope.walk.once(known, id(self.body), self._work_out, scope, ())
        else:
            found, notes = await self._work_out(scope, await scope.child().locate(self.arguments))
        if isinstance(found, Missing) and any(found.path is s for s in steps_of(self.body)):
            raise Missing(self, found.cause)  # So that `exists` sees through the name.
        if isinstance(found, Stop):
            raise found.with_traceback(None)
        scope.notes += map(self._from_outside, notes)
        return found

    def constant(self) -> Any:
        return VARIES if self.arguments else self.body.constant()

    def bounds(self) -> tuple[float, float] | None:
        return self.body.bounds()

    @property
    def measure(self) -> Measure | None:
        return self.body.measure

    async def _work_out(
        self, outer: Scope, arguments: Sequence[Located]
    ) -> tuple[Located | Stop, list[Note]]:
        variables = dict(zip(self.parameters, arguments, strict=True))
        # A remembered value must not depend on how much work its first reader had left.
        scope = Scope(outer.walk, variables, None if self.is_remembered else outer.work)
        try:
            count_step(self, scope)
            return await self.body.locate(scope), scope.notes
        except Exception as error:
            return error if isinstance(error, Stop) else Failed.of(error), []

    def _from_outside(self, note: Note) -> Note:
        """The note in the reader's terms, who knows none of the `let`'s variables."""

        def renamed(side: Side) -> Side:
            is_named = side.name and not note.is_in_loop
            return Side(
                _WORD.sub(self._argument, side.name or "") if is_named else None, side.value
            )

        if isinstance(note, Compared):
            return replace(note, left=renamed(note.left), right=renamed(note.right))
        return replace(note, side=renamed(note.side)) if isinstance(note, Valued) else note

    def _argument(self, word: re.Match[str]) -> str:
        if word[0] not in self.parameters:
            return word[0]
        given = self.arguments[self.parameters.index(word[0])]
        text = given.text or brief(given.constant())
        return f"({text})" if isinstance(given, Arithmetic | Conditional) else text


def _is_data(value: Any) -> bool:
    """As opposed to truths and numbers, which a reason may have to explain."""
    if type(value) is list:
        return not (value and isinstance(value[0], int | float))
    return value is None or type(value) is dict
