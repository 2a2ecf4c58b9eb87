"""Comparisons, which note the values that they compared."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from dagjudge.engine import operators
from dagjudge.engine.expressions.core import Expression
from dagjudge.engine.origins import Built, Deferred, Origin
from dagjudge.engine.scope import Note, Scope
from dagjudge.engine.types import LIST, NUMERIC, TEXT
from dagjudge.functions.patterns import first_occurrence
from dagjudge.model.values import brief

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
