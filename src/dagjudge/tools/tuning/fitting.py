"""Fits the threshold, bounds and weights, from the answers that the judge has already given."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby

from dagjudge.analysis.findings import roundest
from dagjudge.judges.protocol import JudgeUnavailable
from dagjudge.model.result import Result, named_steps
from dagjudge.model.values import as_text
from dagjudge.tools.editing.edits import At, set_setting
from dagjudge.tools.tuning.candidates import Bench, Candidate
from dagjudge.tools.tuning.knobs import Knob, Values, knobs_of
from dagjudge.tools.tuning.recording import is_unknown

_MOST_CHANGES = 8
_THRESHOLD = "threshold"


async def fit_numbers(bench: Bench, start: Candidate) -> Candidate:
    """Makes the one change that mends most, and again, until none is worth its price."""
    best = start
    for _ in range(_MOST_CHANGES):
        if best.mistakes - len(best.shown) <= bench.price_of_a_change:
            break
        found = [best]
        now, was = (knobs_of(rule.definition.written) for rule in (best.rule, bench.rule))
        for number, (knob, as_written) in enumerate(zip(now, was, strict=True)):
            found += await _Search(bench, best, knob, as_written, f"knob {number}").run()
        chosen = _with_threshold(bench, min(found, key=lambda one: least_loss(bench, one)))
        if bench.loss(chosen) >= bench.loss(best):
            break
        best = chosen
    return best


def least_loss(bench: Bench, candidate: Candidate) -> float:
    """Its loss if it also gets the threshold that fits it best."""
    return bench.loss(candidate) - _best_threshold(bench, candidate)[1]


def _best_threshold(bench: Bench, candidate: Candidate) -> tuple[float, float]:
    """The threshold, and by how much it lowers the loss. That takes no walk."""
    scored = [
        (result.score, one.truth)
        for n, (one, result) in enumerate(zip(bench.cases, candidate.results, strict=True))
        if result.score is not None and isinstance(one.truth, bool) and n not in candidate.shown
    ]
    now = sum((score >= candidate.rule.threshold) != truth for score, truth in scored)
    fewest, below, above = min(_gaps(scored), default=(now, 0, 0))
    gain = now - fewest - bench.price_of_a_change * (_THRESHOLD not in candidate.changes)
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


def _with_threshold(bench: Bench, candidate: Candidate) -> Candidate:
    threshold, gain = _best_threshold(bench, candidate)
    if not gain:
        return candidate
    source = set_setting(candidate.source, At(bench.rule.name), _THRESHOLD, as_text(threshold))
    if not (rule := bench.compiled(source)):
        return candidate
    results = [
        result if result.score is None else replace(result, passed=result.score >= threshold)
        for result in candidate.results
    ]
    sentence = _sentence("the threshold", (bench.rule.threshold,), (threshold,))
    return bench.candidate(
        rule, results, {**candidate.changes, _THRESHOLD: sentence}, candidate.shown
    )


@dataclass
class _Search:
    """Turns one knob: along rough steps, then along finer ones around the best."""

    bench: Bench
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
        losses = {step: least_loss(self.bench, tried[step]) for step in sorted(tried)}
        least = min(losses.values(), default=0)
        stretches = groupby(losses, key=lambda step: losses[step] == least)
        return max((list(steps) for is_least, steps in stretches if is_least), key=len, default=[])

    async def _tried(self, scale: int, steps: Iterable[float]) -> dict[float, Candidate]:
        tried = {}
        for step in steps:
            values = self.knob.at(scale, step)
            source = self.knob.turned(self.base.source, values)
            change = {self.key: _sentence(self.knob.name, self.as_written.values, values)}
            if candidate := await self.bench.trial(source, self.base, change):
                tried[step] = candidate
        return tried

    async def _explore(self, candidates: Iterable[Candidate]) -> bool:
        """Asks the judge, if a bound would send cases that are now wrong to a node they missed."""
        bench = self.bench

        def hopes(candidate: Candidate) -> int:
            trio = zip(bench.cases, self.base.results, candidate.results, strict=True)
            return sum(not one.is_met_by(was) and _is_new_path(was, now) for one, was, now in trio)

        widest = max(candidates, key=hopes, default=self.base)
        if hopes(widest) <= bench.price_of_a_change:
            return False
        if bench.affords(sum(map(is_unknown, widest.results))):
            with suppress(JudgeUnavailable):
                await bench.results(widest.rule, [one.case for one in bench.cases], ask=True)
                return True
        bench.note(f"Widening {self.knob.name} was not tried, for lack of budget.")
        return False


def _is_new_path(was: Result, now: Result) -> bool:
    """The answer that is lacking is that of a node which did not run before."""
    if not now.error or not is_unknown(now):
        return False
    return all(name != now.error.node for name, _ in named_steps(was.steps))


def _sentence(name: str, old: Values, new: Values) -> str:
    """Empty if nothing changes."""
    was, now = (", ".join(as_text(float(value)) for value in values) for values in (old, new))
    return f"Change {name} from {was} to {now}." if was != now else ""
