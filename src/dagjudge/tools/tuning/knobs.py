"""The numbers in a metric that may be fitted, and the values to try for each."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any

from dagjudge.language import syntax
from dagjudge.language.source import Source
from dagjudge.model.values import as_text

Values = tuple[float, ...]
_ORDERINGS = ("<", "<=", ">", ">=")
_TENTHS = [tenth / 10 for tenth in range(11)]
_FINE_STEPS = 10


@dataclass(frozen=True)
class Knob:
    """One number, or the weights of one sum."""

    name: str
    constants: tuple[syntax.Constant, ...]

    @property
    def values(self) -> Values:
        return tuple(
            constant.value if constant.value is not None else 0 for constant in self.constants
        )

    @property
    def is_whole(self) -> bool:
        """It is one number, and written without a decimal point."""
        return len(self.values) == 1 and isinstance(self.values[0], int)

    def turned(self, source: Source, values: Values) -> Source:
        """A number stands wherever another does, so the edit needs no parsing, which is slow."""
        text = source.text
        for constant, value in reversed(list(zip(self.constants, values, strict=True))):
            text = text[: constant.span.start] + self._spelling(value) + text[constant.span.end :]
        return Source(source.name, text)

    def scales(self) -> Iterator[list[float]]:
        """Rough steps to search along: one scale for a number, and one for each weight's share."""
        if len(self.values) > 1:
            yield from (_TENTHS for _ in self.values[: 1 if len(self.values) == 2 else None])
        elif isinstance(value := self.values[0], float) and value <= 1:
            yield sorted({*_TENTHS, value, *(self._rounded(value * 2**n) for n in (-2, -1))})
        else:
            steps = {self._rounded((value or 1) * 2.0**n) for n in range(-5, 7)}
            yield sorted({*steps, value, *(_TENTHS if value <= 1 else ())})

    def between(self, low: float, high: float) -> Iterable[float]:
        """Finer steps."""
        return {self._rounded(low + (high - low) * n / _FINE_STEPS) for n in range(1, _FINE_STEPS)}

    def at(self, scale: int, step: float) -> Values:
        """The other weights keep their proportions, and all keep their sum."""
        if len(self.values) == 1:
            return (step,)
        total = sum(self.values)
        rest = total - self.values[scale]
        shares = [value / rest if rest else 1 / (len(self.values) - 1) for value in self.values]
        weights = [round(total * (1 - step) * share, 2) for share in shares]
        weights[scale] = 0
        weights[scale] = max(0, round(total - sum(weights), 9))
        return tuple(weights)

    def _spelling(self, value: float) -> str:
        """A number with a decimal point keeps it, so that it is searched alike in each round."""
        return (
            repr(float(value))
            if len(self.values) == 1 and not self.is_whole
            else as_text(float(value))
        )

    def _rounded(self, step: float) -> float:
        if self.is_whole and (step > 1 or self.values[0] > 1):
            return round(step)
        return float(f"{step:.2g}")


def knobs_of(metric: syntax.Metric) -> list[Knob]:
    """In an order that fitting them does not change."""
    found = [
        Knob(f"the default of `{parameter.name.text}`", (number,))
        for parameter in metric.parameters
        if (number := _number(parameter.default))
    ]
    for statement in metric.body:
        if name := getattr(statement, "name", None):
            found += _knobs_in(statement, f"`{name.text}`")
    return found


def _knobs_in(written: Any, owner: str) -> Iterator[Knob]:
    match written:
        case syntax.Setting(name=syntax.Name(text="example")):
            return
        case syntax.Setting(name=syntax.Name(text="weight")):
            numbers = _results(written.clauses[0].value)
            yield from (Knob(f"a weight in {owner}", (number,)) for number in numbers)
            return
        case syntax.Let(parameters=None) if number := _number(written.value):
            yield Knob(f"the value of {owner}", (number,))
        case syntax.Bound() if number := _number(written.limit):
            yield Knob(f"a bound of {owner}", (number,))
        case syntax.Binary(operator="+") if weights := _weights(written):
            yield Knob(f"the weights in {owner}", tuple(weights))
            return
        case syntax.Binary() if written.operator in _ORDERINGS:
            numbers = filter(None, map(_number, (written.left, written.right)))
            yield from (Knob(f"a bound in {owner}", (number,)) for number in numbers)
        case syntax.Node(kind=syntax.Name(text="use"), head=syntax.Call(arguments=arguments)):
            numbers = filter(None, (_number(argument.value) for argument in arguments))
            yield from (Knob(f"an argument of {owner}", (number,)) for number in numbers)
    for part in _parts(written):
        yield from _knobs_in(part, owner)


def _parts(written: Any) -> Sequence[Any]:
    if isinstance(written, syntax.Syntax):
        return [getattr(written, part.name) for part in fields(written) if part.compare]
    return written if isinstance(written, tuple) else ()


def _number(written: Any) -> syntax.Constant | None:
    """Of a negative number, its size. Of `hours(24)` or `days(2)`, the count."""
    match written:
        case syntax.Call(callee=syntax.Name(text="hours" | "days"), arguments=[argument]):
            written = argument.value
    if isinstance(written, syntax.Unary) and written.operator == "-":
        written = written.operand
    is_number = isinstance(written, syntax.Constant) and type(written.value) in (int, float)
    return written if is_number else None


def _results(written: syntax.Expression) -> Iterator[syntax.Constant]:
    """The numbers that an expression chooses among: `3 if … else 1`, or `{"major": 3, …}[…]`."""
    match written:
        case syntax.Conditional():
            yield from (*_results(written.then), *_results(written.otherwise))
        case syntax.Index(owner=syntax.Map(entries=entries)):
            yield from (number for _, value in entries for number in _results(value))
        case _ if number := _number(written):
            yield number


def _weights(written: syntax.Expression) -> list[syntax.Constant]:
    """Those of `0.8 * a + 0.2 * b`. Empty unless every term has one."""
    match written:
        case syntax.Binary(operator="+"):
            left, right = _weights(written.left), _weights(written.right)
            return left + right if left and right else []
        case syntax.Binary(operator="*"):
            sides = [side for side in (written.left, written.right) if _number(side) is side]
            return sides if len(sides) == 1 else []
    return []
