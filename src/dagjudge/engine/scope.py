"""What an expression and a node see while they run."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import TYPE_CHECKING, Any

from dagjudge.engine.origins import NOWHERE, Located, Origin
from dagjudge.engine.stops import Failed, Stop, settle, values_of
from dagjudge.errors import listed
from dagjudge.judges.base import Judge
from dagjudge.model.result import Step, Unit
from dagjudge.model.values import brief, describe

if TYPE_CHECKING:
    from dagjudge.engine.expressions import Expression
    from dagjudge.engine.walker import Walk

Judges = Callable[[str | None], Judge]
"""The judge of a name, or the default one. Its replies are known to answer what was asked."""

_MOST_NOTES = 6
_LONGEST_CITATION = 2000


@dataclass(slots=True)
class Outcome:
    """A node's answer or result: a value with its reason, or the stop that takes their place."""

    value: Any = None
    label: str | None = None
    reason: str = ""
    path: tuple[str, ...] = ()
    stop: Stop | None = None
    step: Step | None = None
    """The step that gave the value."""
    is_score: bool = False
    """As opposed to a count that happens to lie between 0 and 1."""
    scope: Scope | None = None
    """That of the step, with what it noted."""
    decision: tuple[Outcome, bool] | None = None
    """The answer whose branch led to a fixed score, and whether it was its being high that did."""
    gates: tuple[Outcome, ...] = ()
    """The judges' other answers along the path."""

    def cite(self, name: str) -> str:
        """This outcome as a line in the reason of a node that rests on it."""
        value = round(self.value, 4) if isinstance(self.value, float) else self.value
        head = name if self.stop else f"{name} ({brief(value, 30)})"
        reason = self.reason[:_LONGEST_CITATION].replace("\n", "\n  ")
        return f"{head}: {reason}" if reason else head


class Note(str):
    """A line of a node's own reason, perhaps empty, with what explains a failure to people."""

    shown: str | None = None
    """What people read in its place."""
    is_authored: bool = False
    """The user's own function said it, so it is shown whatever it repeats."""
    found: Origin | None = None
    """Where a pattern or a text was found."""
    witness: Located | None = None
    """The item that decided an `any` or an `all`."""
    cited: tuple[Outcome, bool] | None = None
    """A node that was read, and whether a high value of it lowers the reader's."""

    @classmethod
    def of(cls, text: str, **parts: Any) -> Note:
        """Where `text` is already a Note, its own parts stand."""
        note = cls(text)
        note.__dict__ = parts | text.__dict__ if isinstance(text, Note) else parts
        return note


@dataclass(slots=True)
class Member:
    """One unit of an `each`, as the walk knows it."""

    value: Any
    origin: Origin
    scope: Scope
    """In which the unit has its name."""
    record: Unit
    shown: Any = None


class Scope:
    """The walk, the variables in reach, and notes on why the value is what it is."""

    origin: Origin = NOWHERE
    """Of a node's value."""
    words: str = ""
    """What a verdict's author wrote, or the tally of an `each`."""
    item: Located | None = None
    """That of a loop, in the scope that gives it its name."""
    members: Sequence[Member] = ()
    inner: Outcome | None = None
    """That of the metric which a `use` ran."""

    def __init__(
        self, walk: Walk, variables: Mapping[str, Located], work: Iterator[int] | None = None
    ) -> None:
        self.walk = walk
        self.variables = variables
        self.work = work or count()
        self.notes: list[str] = []

    def child(self, variables: Mapping[str, Located] | None = None) -> Scope:
        """A scope with notes of its own, which the caller may keep or drop."""
        merged = {**self.variables, **variables} if variables else self.variables
        return Scope(self.walk, merged, self.work)

    def binding(self, names: Sequence[str], item: Located, over: str) -> Scope:
        """A child in which the item has a name or, if it is unpacked, each of its parts has."""
        value, origin = item
        if len(names) == 1:
            return self.child({names[0]: item})
        if not isinstance(value, list | tuple) or len(value) != len(names):
            wanted = f"a list of {len(names)}, to be named {listed(names)}"
            raise Failed(f"Each item of `{over}` must be {wanted}, but one is {describe(value)}.")
        return self.child({name: (value[n], origin.part(n)) for n, name in enumerate(names)})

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

    def reason(self) -> str:
        if len(self.notes) == 1:
            return str(self.notes[0])
        notes = list(dict.fromkeys(filter(None, self.notes)))
        if len(notes) > _MOST_NOTES + 1:
            notes[_MOST_NOTES:] = [f"… and {len(notes) - _MOST_NOTES} more"]
        return "\n".join(notes)
