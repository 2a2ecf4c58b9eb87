"""Divides the labelled cases in two, and tests a new rule on the half that was held back."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from operator import eq
from statistics import NormalDist
from typing import Any, NamedTuple

from dagjudge.analysis.fields import absence, groups_of, left_out, meaning
from dagjudge.analysis.label_matching import EXAMPLE, LabelSet, truths_of
from dagjudge.analysis.sources import as_run, is_run
from dagjudge.analysis.stats import LEVEL, Interval, rate_interval, sign_flip_p
from dagjudge.errors import DagjudgeError, suggest
from dagjudge.model.case_result import CaseResult
from dagjudge.model.result import Result
from dagjudge.model.run import Run
from dagjudge.model.summary import Summary
from dagjudge.readers.case import Case
from dagjudge.readers.dataset import read_cases
from dagjudge.running.store.digests import metric_record
from dagjudge.tools.tuning.candidates import LabelledCase, TuningContext

_SHUFFLES = 1999
FEWEST_GROUPS = math.ceil(-math.log2(LEVEL))
"""With fewer, not even mending them all would be significant."""


class Part(NamedTuple):
    cases: list[LabelledCase]
    results: list[Result]
    """Of the rule as it was written."""


def labelled_cases(
    source: Any, labels: LabelSet, reading: Mapping[str, Any], note: Callable[[str], None]
) -> Iterator[Case]:
    """Of a run, or of any source of cases. The others are not kept."""
    rows: Iterable[Any]
    if is_run(source):
        rows = (judged.case.replace(id=judged.id) for judged in as_run(source).cases if judged.case)
    else:
        rows = read_cases(source, **reading, warn=note)
    for row in rows:
        if labels.may_hold_for(row.id or "", row if isinstance(row, Case) else None):
            if not isinstance(row, Case):
                raise DagjudgeError(row.message)
            yield row


async def divided(
    context: TuningContext, cases: list[Case], labels: LabelSet, group: str | None, positive: Any
) -> tuple[Part, Part]:
    """The part to choose on, and the part to hold back."""
    rule, name = context.rule, context.rule.name
    results = await context.results(rule, cases, ask=True)
    judged = [
        CaseResult(n, case.id or "", case, {name: result})
        for n, (case, result) in enumerate(zip(cases, results, strict=True))
    ]
    run = Run(cases=judged, summary=Summary.of(judged), metrics={name: metric_record(rule)})
    matches = labels.match(run, name)
    matches.require_some(name)
    errors = [result.reason for result in results if result.error]
    if not run.summary.metrics[name].scored:
        cause = errors[0] if errors else results[0].reason
        raise DagjudgeError(f"`{name}` scored no labelled case. {cause}")
    truths, aside = truths_of(matches, name, positive), matches.aside
    answers: dict[int, dict[str, Any]] = defaultdict(dict)
    for node in labels.nodes(name):
        if node.partition(".")[0] not in rule.definition.nodes:
            note = f"Some labels are for a node `{node}`, which `{name}` lacks."
            context.note(f"{note} {suggest(node, rule.definition.nodes)}".strip())
        for position, match in labels.match(run, name, node).by_position.items():
            answers[position][node] = match.label.label
    # By the label's own id, which stays the same when rows move.
    groups = groups_of(run, group) or {n: m.label.id for n, m in matches.by_position.items()}
    # A case that was picked, or that the rule shows, would bias the test, as would its group.
    seen = {groups[position] for position in aside}
    parts, causes = (Part([], []), Part([], [])), []
    for n, truth in truths.items():
        causes.append(absence(judged[n], name) or (EXAMPLE if aside.get(n) == EXAMPLE else None))
        if not causes[-1]:
            part = parts[is_held_back(groups[n]) and groups[n] not in seen]
            note = matches.by_position[n].label.note
            part.cases.append(LabelledCase(cases[n], truth, groups[n], note, answers[n]))
            part.results.append(results[n])
    if any(causes):
        first = f" The first error: {errors[0]}" if errors else ""
        context.note(f"Tuned with {left_out(causes)}{first}")
    if unused := matches.note(with_aside=False):
        context.note(unused)
    return parts


def is_held_back(group: str) -> bool:
    """For half of all names. A group never changes sides, whatever labels are added later."""
    return blake2b(group.encode(errors="backslashreplace"), digest_size=1).digest()[0] % 2 == 1


@dataclass(frozen=True, kw_only=True)
class Errors:
    """How many of some labelled cases a rule gets wrong."""

    wrong: int
    cases: int
    interval: Interval | None

    @classmethod
    def of(cls, cases: Sequence[LabelledCase], results: Sequence[Result]) -> "Errors":
        misses = [not one.is_met_by(result) for one, result in zip(cases, results, strict=True)]
        interval = rate_interval(misses, [one.group for one in cases])
        return cls(wrong=sum(misses), cases=len(cases), interval=interval)

    @property
    def rate(self) -> float | None:
        return self.wrong / self.cases if self.cases else None


def gain_p(cases: Sequence[LabelledCase], old: Sequence[Result], new: Sequence[Result]) -> float:
    """The one-sided p-value that the new rule makes fewer mistakes."""
    trio = zip(cases, old, new, strict=True)
    gains = _by_group(cases, (one.is_met_by(now) - one.is_met_by(was) for one, was, now in trio))
    return sign_flip_p(gains) / 2 if sum(gains) > 0 else 1.0


def skill_p(cases: Sequence[LabelledCase], results: Sequence[Result]) -> float:
    """The one-sided p-value that the results follow the labels at all.

    A rule can make fewer mistakes just by giving the commoner label more often, even where the
    labels are random. This tests the agreement beyond chance, which is the numerator of kappa.
    """
    truths = [one.truth for one in cases]
    given = [r.passed if isinstance(truths[0], bool) else meaning(r.label) for r in results]
    if len({one.group for one in cases}) == len(cases):
        return _shuffled_p(given, truths)
    n, labelled, judged = len(cases), Counter[object](truths), Counter[object](given)
    chance = sum(count * judged[truth] for truth, count in labelled.items()) / n**2
    pairs = zip(given, truths, strict=True)
    beyond = ((a == b) - labelled[a] / n - judged[b] / n + chance for a, b in pairs)
    sums = _by_group(cases, beyond)
    spread = math.sqrt(math.fsum(part**2 for part in sums))
    return NormalDist().cdf(-math.fsum(sums) / spread) if spread > 1e-9 else 1.0


def _shuffled_p(given: Sequence[object], truths: Sequence[object]) -> float:
    """A permutation test, which needs fewer cases of the rarer label, but independent ones."""
    hits, draw = sum(map(eq, given, truths)), random.Random(0)
    shuffles = (draw.sample(truths, len(truths)) for _ in range(_SHUFFLES))
    return (1 + sum(sum(map(eq, given, other)) >= hits for other in shuffles)) / (1 + _SHUFFLES)


def _by_group(cases: Sequence[LabelledCase], values: Iterable[float]) -> list[float]:
    sums: dict[str, float] = defaultdict(float)
    for one, value in zip(cases, values, strict=True):
        sums[one.group] += value
    return list(sums.values())
