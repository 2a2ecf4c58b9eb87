"""What an expression and a node see while they run, and the notes that they leave."""

from __future__ import annotations

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar

from dagjudge.engine.origins import NOWHERE, FieldOrigins, Located, Origin
from dagjudge.engine.stops import Failed, Stop, finish, settle, values_of
from dagjudge.engine.timeline import Timeline
from dagjudge.engine.types import ANY, SCORE, TRUTH, Type
from dagjudge.errors import listed
from dagjudge.judges.base import Judge
from dagjudge.judges.protocol import JudgeError, NotAsked
from dagjudge.model.result import Step, Unit
from dagjudge.model.values import describe

if TYPE_CHECKING:
    from dagjudge.model.case import CaseData

Value = TypeVar("Value")
Judges = Callable[[str | None], Judge]
"""The judge of a name, or the default one. Its replies are known to answer what was asked."""
Measure = Literal["time", "duration", "count"]

VARIES: Any = object()


@dataclass(frozen=True, kw_only=True)
class Expression(ABC):
    """A checked expression. `evaluate` and `locate` define what it means, and leave notes.

    Where it can never wait, `codegen` also gives it a much faster form that only has the value.
    """

    type: Type = ANY
    text: str = ""
    """As it was written, for reasons and messages."""
    waits: bool = False
    """It may wait for a judge or an async function."""
    has_loop: bool = False
    """Its text is then more than a reason for people should quote."""
    compiled: dict[Any, Any] = field(default_factory=dict, init=False, repr=False, compare=False)
    """What `codegen` has made of it."""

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

    @property
    def measure(self) -> Measure | None:
        """What its number stands for, where the compiler can tell."""
        return None

    @property
    def is_literal(self) -> bool:
        """Whether its text already says its value, so that a reason needs only one of the two."""
        return False

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "compiled": {}}


# Notes say why a value is what it is. `causes` chooses among them, and `words` words them.


class Side(NamedTuple):
    """A value, and what the rule calls it if a reader would understand that."""

    name: str | None
    value: Any


@dataclass(slots=True, kw_only=True)
class Note:
    witness: Located | None = None
    """The item of a loop that it is about, which decided an `any` or an `all`."""
    is_in_loop: bool = False


@dataclass(slots=True)
class Valued(Note):
    """An expression had this value."""

    side: Side


@dataclass(slots=True)
class Compared(Note):
    """Two values were compared."""

    left: Side
    symbol: str
    right: Side
    holds: bool
    measure: Measure | None = None
    origin: Origin = NOWHERE
    """Of an answer that a pattern picked out of a text."""


@dataclass(slots=True)
class Said(Note):
    """A function explained its value."""

    text: str
    is_authored: bool = False
    """The user's own function said it, so it is shown whatever it repeats."""


@dataclass(slots=True)
class Found(Note):
    """A pattern or a text was found, and may be a secret."""

    origin: Origin


@dataclass(slots=True)
class Cited(Note):
    """A node was read."""

    outcome: Outcome
    is_inverted: bool
    """A high value of it lowers the reader's."""


@dataclass(slots=True)
class Outcome:
    """A node's answer or result: a value, or the stop that takes its place."""

    value: Any
    label: str | None
    path: tuple[str, ...]
    stop: Stop | None
    step: Step
    """The step that gave the value."""
    scope: Scope
    """That of the step."""
    is_score: bool = False
    """As opposed to a count that happens to lie between 0 and 1."""
    decision: tuple[Outcome, bool] | None = None
    """The answer whose branch led to a fixed score, and whether it was its being high that did."""
    gates: tuple[Outcome, ...] = ()
    """The judges' other answers along the path."""


@dataclass(slots=True)
class Member:
    """One unit of an `each` or an `on`, as the walk knows it."""

    value: Any
    origin: Origin
    scope: Scope
    """In which the unit has its name."""
    record: Unit
    shown: Any = None


class WalkState(ABC):
    """What expressions and nodes can ask of the walk that runs them."""

    runs_own_functions = True
    waits = False
    language: str | None = None
    default_judge: str | None = None
    argument_origins: Mapping[str, Origin] = {}

    def __init__(
        self, arguments: Mapping[str, Any], timeline: Timeline, judges: Judges | None
    ) -> None:
        self.arguments = arguments
        """Those of the metric's parameters, and the unit of its `on` or `each`."""
        self.timeline = timeline
        self.case: CaseData = timeline.case
        self.judges = judges
        self.known: dict[Hashable, Any] = {}
        self.shared = self.known
        """What does not depend on the unit, where a metric runs once for each."""

    @cached_property
    def origins(self) -> FieldOrigins:
        return FieldOrigins(self.timeline)

    @abstractmethod
    def answer(self, name: str) -> Awaitable[Outcome]:
        """A node's own answer."""

    @abstractmethod
    def result(self, name: str) -> Awaitable[Outcome]:
        """The result of the branch that a node takes."""

    @abstractmethod
    def quick_value(self, expression: Expression, scope: Scope) -> Any:
        """The value of a pure expression by its compiled form, or NotImplemented."""

    @abstractmethod
    def exits_of(self, node: str) -> Collection[str]:
        """The exits for which a node has a branch."""

    @abstractmethod
    def policy(self, node: str, outer: str) -> str:
        """The sentence of the policy for a node. `outer` is that of the `use` that led here."""

    def judge(self, name: str | None) -> Judge:
        if not self.judges:
            raise Failed("It needs a judge, and there is none.")
        return self.judges(name or self.default_judge)

    @staticmethod
    async def asked(reply: Awaitable[Value]) -> Value:
        try:
            return await reply
        except NotAsked as error:
            raise Failed(str(error), kind="not_asked") from None
        except JudgeError as error:
            raise Failed(str(error), error.reply) from None

    async def once(
        self,
        known: dict[Hashable, Any],
        key: Hashable,
        compute: Callable[..., Awaitable[Value]],
        *given: Any,
    ) -> Value:
        """The first reader of a node or a `let` works it out, and any others wait for it."""
        if key not in known:
            running = asyncio.Event() if self.waits else None
            if running:
                known[key] = running
            known[key] = await compute(*given)
            if running:
                running.set()
        elif isinstance(known[key], asyncio.Event):
            await known[key].wait()
        value: Value = known[key]
        return value


class Scope:
    """The walk, the variables in reach, and notes on why the value is what it is."""

    origin: Origin = NOWHERE
    """Of a node's value."""
    item: Located | None = None
    """That of a loop, in the scope that gives it its name."""
    members: Sequence[Member] = ()
    inner: Outcome | None = None
    """That of the metric which a `use` ran, or of the walk for one unit."""
    words: str = ""
    """What a verdict's author wrote, or the tally of an `each`."""
    steps = 0
    """The items that compiled loops have gone through."""
    replay: tuple[Callable[[Scope, Step], Any], Step] | None = None
    """How to answer again, with notes and origins, if the compiled form gave the value."""

    def __init__(
        self, walk: WalkState, variables: Mapping[str, Located], work: Iterator[int] | None = None
    ) -> None:
        self.walk = walk
        self.variables = variables
        self.work = work or count()
        self.notes: list[Note] = []

    def traced(self) -> Scope:
        """This scope with its notes, members and origin, which are worked out only on demand."""
        if self.replay:
            (answer, step), self.replay, self.notes = self.replay, None, []
            finish(answer(self, step))
        return self

    def child(self, variables: Mapping[str, Located] | None = None) -> Scope:
        """A scope with notes of its own, which the caller may keep or drop."""
        merged = {**self.variables, **variables} if variables else self.variables
        return Scope(self.walk, merged, self.work)

    async def settle(
        self, expressions: Sequence[Expression], *, located: bool = False
    ) -> list[Any]:
        """Each expression's value or stop. Those that wait for something run concurrently."""
        if self.walk.waits and sum(expression.waits for expression in expressions) > 1:
            children = [self.child() for _ in expressions]
            pairs = zip(expressions, children, strict=True)
            settled = await settle(
                (e.locate if located else e.evaluate)(child) for e, child in pairs
            )
            self.notes += [note for child in children for note in child.notes]
            return settled
        settled = []
        for expression in expressions:
            try:
                settled.append(await (expression.locate if located else expression.evaluate)(self))
            except Stop as stop:
                settled.append(stop)
        return settled

    async def evaluate(
        self, expressions: Sequence[Expression], *, located: bool = False
    ) -> list[Any]:
        if self.walk.waits:
            return values_of(await self.settle(expressions, located=located))
        # The common case, without the cost of settling.
        values = []
        for each in expressions:
            try:
                values.append(await (each.locate(self) if located else each.evaluate(self)))
            except Stop as stop:
                return values_of([stop, *await self.settle(expressions[len(values) + 1 :])])
        return values

    def locate(self, expressions: Sequence[Expression]) -> Awaitable[list[Located]]:
        return self.evaluate(expressions, located=True)


def named_parts(names: Sequence[str], item: Located, over: str) -> dict[str, Located]:
    """A loop's item under its name or, if it is unpacked, each of its parts under its own."""
    if len(names) == 1:
        return {names[0]: item}
    value, origin = item
    if not isinstance(value, list | tuple) or len(value) != len(names):
        wanted = f"a list of {len(names)}, to be named {listed(names)}"
        raise Failed(f"Each item of `{over}` must be {wanted}, but one is {describe(value)}.")
    return {name: (value[n], origin.part(n)) for n, name in enumerate(names)}
