"""Fits the threshold, bounds and weights, from the answers that the judge has already given."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from itertools import groupby
from typing import Any, cast

from dagjudge.analysis.findings import roundest
from dagjudge.judges.protocol import JudgeUnavailable
from dagjudge.language import syntax
from dagjudge.language.source import Source
from dagjudge.model.result import Result, named_steps, passes
from dagjudge.model.values import as_text
from dagjudge.tools.editing.edits import At, set_setting
from dagjudge.tools.tuning.candidates import Candidate, Edit, TuningContext, is_unknown

Values = tuple[float, ...]
_ORDERINGS = ("<", "<=", ">", ">=")
_TENTHS = [tenth / 10 for tenth in range(11)]
_FINE_STEPS = 10
_MOST_CHANGES = 8
_THRESHOLD = "threshold"


@dataclass(frozen=True)
class Knob:
    """One number, or the weights of one sum."""

    name: str
    constants: tuple[syntax.Constant, ...]

    @property
    def values(self) -> Values:
        return cast(Values, tuple(constant.value for constant in self.constants))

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
        keeps_point = len(self.values) == 1 and not self.is_whole
        return repr(float(value)) if keeps_point else as_text(float(value))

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


async def fit_numbers(context: TuningContext, start: Candidate) -> Candidate:
    """Makes the one change that mends most, and again, until none is worth its price."""
    best = start
    for _ in range(_MOST_CHANGES):
        if best.mistakes - len(best.shown) <= context.price_of_a_change:
            break
        found = [best]
        now, was = (knobs_of(rule.definition.written) for rule in (best.rule, context.rule))
        for number, (knob, as_written) in enumerate(zip(now, was, strict=True)):
            found += await _Search(context, best, knob, as_written, f"knob {number}").run()
        chosen = _with_threshold(context, min(found, key=lambda one: least_loss(context, one)))
        if context.loss(chosen) >= context.loss(best):
            break
        best = chosen
    return best


def least_loss(context: TuningContext, candidate: Candidate) -> float:
    """Its loss if it also gets the threshold that fits it best."""
    return context.loss(candidate) - _best_threshold(context, candidate)[1]


def _best_threshold(context: TuningContext, candidate: Candidate) -> tuple[float, float]:
    """The threshold, and by how much it lowers the loss. That takes no walk."""
    scored = [
        (result.score, one.truth)
        for n, (one, result) in enumerate(zip(context.cases, candidate.results, strict=True))
        if result.score is not None and isinstance(one.truth, bool) and n not in candidate.shown
    ]
    now = sum(passes(score, candidate.rule.threshold) != truth for score, truth in scored)
    fewest, below, above = min(_gaps(scored), default=(now, 0, 0))
    gain = now - fewest - context.price_of_a_change * (_THRESHOLD not in candidate.changes)
    if gain <= 0:
        return candidate.rule.threshold, 0
    # In the middle half of the gap, where it best suits the scores that were not seen.
    margin = (above - below) / 4
    return roundest(below + margin, round(above - margin, 9)), gain


def _gaps(scored: list[tuple[float, bool]]) -> Iterator[tuple[int, float, float]]:
    """Each pair of neighbouring scores, after the mistakes that a threshold between them makes."""
    mistakes, below = sum(not truth for _, truth in scored), None
    for score, own in groupby(sorted(scored), key=lambda pair: pair[0]):
        if below is not None:
            yield mistakes, below, score
        mistakes += sum(1 if truth else -1 for _, truth in own)
        below = score


def _with_threshold(context: TuningContext, candidate: Candidate) -> Candidate:
    threshold, gain = _best_threshold(context, candidate)
    if not gain:
        return candidate
    source = set_setting(candidate.source, At(context.rule.name), _THRESHOLD, as_text(threshold))
    if not (rule := context.compiled(source)):
        return candidate
    results = [
        result if result.score is None else replace(result, passed=passes(result.score, threshold))
        for result in candidate.results
    ]
    sentence = _sentence("the threshold", (context.rule.threshold,), (threshold,))
    changes = {**candidate.changes, _THRESHOLD: sentence}
    return context.candidate(rule, results, changes, candidate.shown)


@dataclass
class _Search:
    """Turns one knob: along rough steps, then along finer ones around the best."""

    context: TuningContext
    base: Candidate
    knob: Knob
    as_written: Knob
    key: str

    async def run(self) -> list[Candidate]:
        found = []
        for scale, rough in enumerate(self.knob.scales()):
            tried = await self._tried(scale, rough)
            if await self._explore(tried.values()):
                tried = await self._tried(scale, rough)
            if not (best := self._best(tried)):
                continue
            low = max((step for step in tried if step < best[0]), default=best[0])
            high = min((step for step in tried if step > best[-1]), default=best[-1])
            tried |= await self._tried(scale, set(self.knob.between(low, high)) - tried.keys())
            best = self._best(tried)
            if self.knob.is_whole:
                best = [step for step in best if step == int(step)] or best
            best = [step for step in best if step in rough] or best
            found.append(tried[best[len(best) // 2]])
        return found

    def _best(self, tried: dict[float, Candidate]) -> list[float]:
        """The longest stretch of steps with the least loss."""
        losses = {step: least_loss(self.context, tried[step]) for step in sorted(tried)}
        least = min(losses.values(), default=0)
        stretches = groupby(losses, key=lambda step: losses[step] == least)
        return max((list(steps) for is_least, steps in stretches if is_least), key=len, default=[])

    async def _tried(self, scale: int, steps: Iterable[float]) -> dict[float, Candidate]:
        tried = {}
        for step in steps:
            values = self.knob.at(scale, step)
            source = self.knob.turned(self.base.source, values)
            change = {self.key: _sentence(self.knob.name, self.as_written.values, values)}
            if candidate := await self.context.trial(Edit(source, change), self.base):
                tried[step] = candidate
        return tried

    async def _explore(self, candidates: Iterable[Candidate]) -> bool:
        """Asks the judge, if a bound would send cases that are now wrong to a node they missed."""
        context = self.context

        def hopes(candidate: Candidate) -> int:
            trio = zip(context.cases, self.base.results, candidate.results, strict=True)
            return sum(not one.is_met_by(was) and _is_new_path(was, now) for one, was, now in trio)

        widest = max(candidates, key=hopes, default=self.base)
        if hopes(widest) <= context.price_of_a_change:
            return False
        if context.affords(sum(map(is_unknown, widest.results))):
            with suppress(JudgeUnavailable):
                await context.results(widest.rule, [one.case for one in context.cases], ask=True)
                return True
        context.note(f"Widening {self.knob.name} was not tried, for lack of budget.")
        return False


def _is_new_path(was: Result, now: Result) -> bool:
    """The answer that is lacking is that of a node which did not run before."""
    lacking = now.error and now.error.node
    return is_unknown(now) and all(name != lacking for name, _ in named_steps(was.steps))


def _sentence(name: str, old: Values, new: Values) -> str:
    """Empty if nothing changes."""
    was, now = (", ".join(as_text(float(value)) for value in values) for values in (old, new))
    return f"Change {name} from {was} to {now}." if was != now else ""
