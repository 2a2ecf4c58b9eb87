"""Calls of built-in and Python functions."""

from __future__ import annotations

import inspect
import traceback
import typing
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import Any

from dagjudge.blocking import is_fault
from dagjudge.engine import types
from dagjudge.engine.expressions import MAX_ITERATIONS, Items
from dagjudge.engine.operators import as_list, as_number
from dagjudge.engine.origins import NOWHERE, Deferred, Located, Origin
from dagjudge.engine.scope import Expression, Found, Measure, Said, Scope
from dagjudge.engine.stops import Failed, Skipped, values_of
from dagjudge.engine.tracers import FINDERS, TRACERS, Called
from dagjudge.engine.types import Type
from dagjudge.errors import listed
from dagjudge.functions.interface import Explained
from dagjudge.model.values import copied, describe, scalar

_KINDS = {str: "text", list: "list", dict: "map", int: "number", bool: "truth"}
_MEASURES: dict[str, Measure] = {
    "time": "time",
    "hours": "duration",
    "days": "duration",
    "count": "count",
}


@dataclass(frozen=True, slots=True)
class Demand:
    """What a built-in function's annotation asks of an argument."""

    type: Type
    whole: bool
    choices: tuple[Any, ...]
    """The only texts that will do."""

    @classmethod
    def of(cls, annotation: Any) -> Demand:
        members = types.alternatives(annotation)
        literals = [m for m in members if typing.get_origin(m) is typing.Literal]
        return cls(
            types.widened(types.from_annotation(annotation)),
            whole=int in members and float not in members,
            choices=tuple(choice for member in literals for choice in typing.get_args(member)),
        )

    def admits_as_it_is(self, value: Any) -> bool:
        """A quick yes for the commonest values. After a no, `admit` decides."""
        return _KINDS.get(type(value)) in self.type.kinds and not self.choices

    def admit(self, value: Any, what: str) -> Any:
        if _KINDS.get(type(value)) in self.type.kinds and not self.choices:
            return value
        if self.choices and isinstance(value, str) and value not in self.choices:
            choices = listed(map(str, self.choices), "or")
            raise Failed(f"`{what}` must be {choices}, but is {describe(value)}.")
        if not types.type_of(value).may_be(self.type):
            raise Failed(f"`{what}` must be {self.type}, but is {describe(value)}.")
        if isinstance(value, float):
            as_number(value, what)
            if self.whole and not value.is_integer():
                raise Failed(f"`{what}` must be a whole number, but is {describe(value)}.")
            return int(value) if self.whole else value
        return value


@dataclass(frozen=True, slots=True)
class Signature:
    """The parameters of a function or a metric."""

    by_place: tuple[str, ...]
    by_name: tuple[str, ...]
    required: tuple[str, ...]
    any_places: bool = False
    any_names: bool = False

    @classmethod
    def of(cls, function: Callable[..., Any]) -> Signature:
        try:
            everything = inspect.signature(function).parameters.values()
        except ValueError:  # Some functions written in C keep theirs to themselves.
            return cls((), (), (), any_places=True, any_names=True)
        single = [p for p in everything if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        return cls(
            by_place=tuple(p.name for p in single if p.kind != p.KEYWORD_ONLY),
            by_name=tuple(p.name for p in single if p.kind != p.POSITIONAL_ONLY),
            required=tuple(p.name for p in single if p.default is p.empty),
            any_places=any(p.kind == p.VAR_POSITIONAL for p in everything),
            any_names=any(p.kind == p.VAR_KEYWORD for p in everything),
        )


@dataclass(frozen=True)
class Function:
    """A function with what the compiler learnt of it. Only a built-in one's types are relied on."""

    name: str
    implementation: Callable[..., Any]
    built_in: bool

    @property
    def signature(self) -> Signature:
        return Signature.of(self.implementation)

    @property
    def waits(self) -> bool:
        return is_async(self.implementation)

    @property
    def gives(self) -> Type:
        if not self.built_in:
            return types.ANY
        return types.from_annotation(_annotations(self.implementation)["return"])

    def demand(self, parameter: str) -> Demand | None:
        annotation = _annotations(self.implementation)[parameter] if self.built_in else Any
        return None if annotation is Any else Demand.of(annotation)

    async def apply(
        self, scope: Scope, arguments: list[Any], named: Mapping[str, Any], waits: bool
    ) -> Any:
        if not (self.built_in or scope.walk.runs_own_functions):
            raise Failed(f"`{self.name}` was not run.")
        try:
            if not self.built_in:
                arguments, named = copied(arguments), copied(named)
            value = self.implementation(*arguments, **named)
            if waits and inspect.isawaitable(value):
                value = await value
        except BaseException as error:
            if not is_fault(error):
                raise
            if self.built_in and isinstance(error, ValueError):
                raise Failed(
                    str(error) if self.name == "error" else f"{self.name}: {error}"
                ) from None
            cause = f"`{self.name}` raised {type(error).__name__}: {error}"
            raise Failed(cause, traceback.format_exc()) from None
        if self.built_in and self.name == "range" and scope.variables:
            # Each step of a loop could otherwise make a million numbers.
            steps = next(islice(scope.work, len(value) // 10, None))
            if steps >= MAX_ITERATIONS:
                raise Failed(f"The nested `range`s take more than {MAX_ITERATIONS:,} steps.")
        if isinstance(value, Explained):
            scope.notes.append(Said(value.reason, is_authored=not self.built_in))
            value = value.value
        return value if self.built_in else self._plain(value)

    def _plain(self, value: Any) -> Any:
        if inspect.iscoroutine(value):
            value.close()
            raise Failed(f"`{self.name}` returned a coroutine. Declare it with `async def`.")
        return scalar(value)


def is_async(function: Callable[..., Any]) -> bool:
    candidates = function, inspect.unwrap(function), type(function).__call__
    return any(map(inspect.iscoroutinefunction, candidates))


@cache
def _annotations(function: Callable[..., Any]) -> dict[str, Any]:
    return typing.get_type_hints(function)


@dataclass(frozen=True)
class CallExpression(Expression):
    function: Function
    arguments: tuple[Expression, ...]
    names: tuple[str, ...]
    """Of the last arguments."""
    demands: tuple[tuple[int, Demand], ...]

    parameters: tuple[str, ...] = ()
    """The one that each argument goes to."""

    async def evaluate(self, scope: Scope) -> Any:
        if self.function.built_in and self.function.name in FINDERS:
            return (await self.locate(scope))[0]
        return await self._apply(await scope.evaluate(self.arguments), scope)

    async def locate(self, scope: Scope) -> Located:
        name = self.function.name
        if not (self.function.built_in and name in TRACERS):
            return await self.evaluate(scope), NOWHERE
        located = await scope.locate(self.arguments)
        values, noted = [value for value, _ in located], len(scope.notes)
        result = await self._apply(values, scope)

        origin = Deferred(self._trace, located, values, result)
        if result and name in FINDERS:
            scope.notes[noted:] = [Found(origin)]
        return result, origin

    @property
    def measure(self) -> Measure | None:
        return _MEASURES.get(self.function.name) if self.function.built_in else None

    @property
    def is_literal(self) -> bool:
        return self.measure in ("time", "duration") and all(a.is_literal for a in self.arguments)

    def _trace(self, located: list[Located], values: list[Any], result: Any) -> Origin:
        by_name = dict(zip(self.parameters, values, strict=True))
        origins = dict(zip(self.parameters, (origin for _, origin in located), strict=True))
        first = self.function.signature.by_place[0]
        return TRACERS[self.function.name](Called(by_name, origins, first, result))

    def _apply(self, values: list[Any], scope: Scope) -> Awaitable[Any]:
        for position, demand in self.demands:
            values[position] = demand.admit(values[position], self.arguments[position].text)
        named: Mapping[str, Any] = {}
        if self.names:
            first = len(values) - len(self.names)
            values, named = values[:first], dict(zip(self.names, values[first:], strict=True))
        return self.function.apply(scope, values, named, self.waits)


@dataclass(frozen=True)
class Aggregate(Expression):
    """`mean`, `min` and `max`, which leave out what was skipped."""

    function: Function
    values: Expression

    async def evaluate(self, scope: Scope) -> Any:
        if isinstance(self.values, Items):
            settled = await self.values.settle(scope)
        else:
            (only,) = await scope.settle((self.values,))
            is_list = isinstance(only, list | tuple)
            settled = as_list(only, self.values.text) if is_list else [only]
        if values := values_of(settled, drop_skipped=True):
            return await self.function.apply(scope, [values], {}, waits=False)
        raise settled[0] if settled else Skipped(f"`{self.text}` has no values.")
