"""Expressions whose value may be missing: fields, variables, nodes, `let`s and their parts."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from inspect import isroutine
from typing import Any

from dagjudge.engine.expressions import MAX_ITERATIONS, VARIES, Expression
from dagjudge.engine.operators import as_number, is_number
from dagjudge.engine.origins import NOWHERE, Built, Deferred, Located, Origin, parts_of
from dagjudge.engine.scope import Member, Note, Scope
from dagjudge.engine.stops import Exit, Failed, Skipped, Stop
from dagjudge.engine.types import FIELDS
from dagjudge.errors import nearest
from dagjudge.model.values import brief, composed, counted, describe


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
    name: str

    async def evaluate(self, scope: Scope) -> Any:
        return scope.walk.arguments[self.name]

    async def locate(self, scope: Scope) -> Located:
        return scope.walk.arguments[self.name], scope.walk.origins.arguments.get(self.name, NOWHERE)


NODE_PARTS = ("answer", "label", "reason", "confidence", "units", "items")


@dataclass(frozen=True)
class NodeRead(Expression):
    """A node's result, or one of NODE_PARTS."""

    node: str
    part: str | None
    is_inverted: bool = False
    """A higher value of the node makes the expression's lower, as after `not`."""
    speaks_for_itself = True

    @property
    def follows_branches(self) -> bool:
        return self.part in (None, "label")

    async def evaluate(self, scope: Scope) -> Any:
        return (await self.locate(scope))[0]

    async def locate(self, scope: Scope) -> Located:
        walk = scope.walk
        outcome = await (walk.result if self.follows_branches else walk.answer)(self.node)
        if isinstance(outcome.stop, Failed):
            stop = outcome.stop
            raise Failed(stop.cause, stop.detail, stop.node, stop.kind)
        exits = walk.definition.nodes[self.node].routing.exits
        # An exit leaves no answer, but its branch may well quote why it was taken.
        has_left = isinstance(outcome.stop, Exit) and outcome.stop.name in exits
        explains = has_left and self.part in ("reason", "confidence")
        members = outcome.scope.members if outcome.scope else ()
        explains |= self.part == "items" and bool(members)
        if (outcome.stop and not explains) or not outcome.step:
            raise Skipped(outcome.reason)
        if self.part != "reason":
            scope.notes.append(Note.of(outcome.cite(self.node), cited=(outcome, self.is_inverted)))
        match self.part:
            case "label" | "reason":
                value = getattr(outcome, self.part)
            case "confidence":
                value = outcome.step.confidence
            case "units":
                value = [unit.answer for unit in outcome.step.units if unit.status == "answered"]
            case "items":
                origins = [Built({"unit": m.origin}) for m in members]
                return list(map(_item, members)), Built(origins)
            case _:
                return outcome.value, outcome.scope.origin if outcome.scope else NOWHERE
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

    def whole(self, number: Any) -> int:
        if isinstance(number, bool) or as_number(number, self.text) % 1:
            raise Failed(f"`{self.text}` needs a whole number, not {describe(number)}.")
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
            if not -len(owner) <= self.whole(key) < len(owner):
                raise self.missing(f"has {counted(len(owner), 'item')}")
            value = owner[int(key)]
        elif isinstance(owner, str) and owner.lstrip().startswith("{"):
            # Not Missing, or `exists` would say no of a key that may well be there.
            raise Failed(f"`{self.owner.text}` is text. To read its keys, use `parse_json`.")
        elif owner is None or isinstance(owner, str | int | float | list) or is_number(key):
            raise self.missing(f"is {describe(owner)}")
        else:
            value = self.attribute(owner, key)
        if value is None:
            raise Missing(self, f"`{self.text}` is null.")
        return value

    def trace(self, origin: Origin, owner: Any, *keys: Any) -> Origin:
        (key,) = keys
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
        start, stop = (None if key is None else self.whole(key) for key in keys)
        return owner[start:stop]

    def trace(self, origin: Origin, owner: Any, *keys: Any) -> Origin:
        kept = range(len(owner))[slice(*(key and int(key) for key in keys))]
        if isinstance(owner, str):
            return origin.stretch(kept.start, kept.start + len(kept))
        return Deferred(lambda: Built(parts_of(origin, kept)))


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
            scope.notes.append(missing.cause)
            return False


@dataclass(frozen=True)
class LetRead(Expression):
    body: Expression
    is_remembered: bool
    """It is worked out once for a walk. One that reads a node is not, so that `plan` sees each
    reader's need of that node."""
    parameters: tuple[str, ...] = ()
    arguments: tuple[Expression, ...] = ()

    async def evaluate(self, scope: Scope) -> Any:
        return (await self.locate(scope))[0]

    async def locate(self, scope: Scope) -> Located:
        if self.is_remembered:
            found, notes = await scope.walk.once(id(self.body), self._work_out, scope, ())
        else:
            found, notes = await self._work_out(scope, await scope.child().locate(self.arguments))
        if isinstance(found, Missing) and any(found.path is s for s in steps_of(self.body)):
            raise Missing(self, found.cause)  # So that `exists` sees through the name.
        if isinstance(found, Stop):
            raise found.with_traceback(None)
        scope.notes += notes
        return found

    def constant(self) -> Any:
        return VARIES if self.arguments else self.body.constant()

    def bounds(self) -> tuple[float, float] | None:
        return self.body.bounds()

    async def _work_out(
        self, outer: Scope, arguments: Sequence[Located]
    ) -> tuple[Located | Stop, list[str]]:
        variables = dict(zip(self.parameters, arguments, strict=True))
        # A remembered value must not depend on how much work its first reader had left.
        scope = Scope(outer.walk, variables, None if self.is_remembered else outer.work)
        try:
            if next(scope.work) >= MAX_ITERATIONS:
                raise Failed(f"`{self.text}` takes more than {MAX_ITERATIONS:,} steps.")
            return await self.body.locate(scope), scope.notes
        except Exception as error:
            return error if isinstance(error, Stop) else Failed.of(error), []
