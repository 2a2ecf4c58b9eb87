"""The cases whose outcome differs between two runs, each with the node behind it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from dagjudge.analysis.comparison.divergence import first_divergence
from dagjudge.analysis.comparison.pairing import Pair
from dagjudge.analysis.comparison.scores import Outcome, Positions, Scores
from dagjudge.analysis.findings import Table
from dagjudge.model.case_result import CaseResult
from dagjudge.model.result import Step
from dagjudge.model.values import brief

Direction = Literal["worse", "better", "relabelled", "unlabelled"]
DIRECTIONS: tuple[Direction, ...] = ("worse", "better", "relabelled", "unlabelled")
_NO_NODE = "(all answered alike)"


@dataclass(frozen=True, kw_only=True, slots=True)
class Flip:
    """A case that went from pass to fail or back or, where there is no score, to another label.

    A case with several tries passes if at least half of them do.
    """

    id: str
    metric: str
    direction: Direction
    """With labels, "better" means that the new result is the one that the label asks for."""
    old: float | str | None
    new: float | str | None
    node: str | None
    """The first that answered differently."""
    old_answer: Any = None
    new_answer: Any = None


def flips_of(
    metric: str,
    old: Scores,
    new: Scores,
    pairs: Sequence[Pair],
    by_label: Mapping[int, Direction] | None = None,
) -> Iterator[Flip]:
    """`by_label` gives the direction for positions in the new run, where labels decide it."""
    record = new.run.metrics.get(metric)
    for before, after in pairs:
        a, b = old.outcome(metric, before), new.outcome(metric, after)
        has_scores = a.score is not None and b.score is not None
        if a.cause or b.cause or (_passes(a) == _passes(b) and (has_scores or a.label == b.label)):
            continue
        was, now = _typical(old, metric, before), _typical(new, metric, after)
        steps = was.results[metric].steps, now.results[metric].steps
        found = first_divergence(*steps, record.graph if record else None)
        direction: Direction = "better" if _passes(b) else "worse"
        if by_label is not None:
            direction = by_label.get(after[0], "unlabelled")
        yield Flip(
            id=new.groups[after[0]] if new.groups and by_label is None else now.id,
            metric=metric,
            direction=direction if has_scores or by_label is not None else "relabelled",
            old=a.label if a.score is None else a.score,
            new=b.label if b.score is None else b.score,
            node=found.node if found else None,
            old_answer=_answer(found.old) if found else None,
            new_answer=_answer(found.new) if found else None,
        )


def _passes(outcome: Outcome) -> bool | None:
    return None if outcome.passed is None else outcome.passed >= 0.5


def _typical(scores: Scores, metric: str, positions: Positions) -> CaseResult:
    """A try that came out as most did."""
    usual, outcomes = scores.outcome(metric, positions), scores.outcomes[metric]

    def likeness(n: int) -> tuple[bool, ...]:
        own = outcomes[n]
        return not own.cause, _passes(own) == _passes(usual), own.label == usual.label

    return scores.run.cases[max(positions, key=likeness)]


def _answer(step: Step) -> Any:
    return step.answer if step.status == "answered" else step.branch or step.status


def flips_by_node(flips: Sequence[Flip]) -> Table:
    counts = Counter((flip.metric, flip.node, flip.direction) for flip in flips)
    used = [way for way in DIRECTIONS if any(key[2] == way for key in counts)]
    rows: list[list[Any]] = [
        [metric, node or _NO_NODE, *(counts[metric, node, way] for way in used)]
        for metric, node in dict.fromkeys(key[:2] for key in counts)
    ]
    rows.sort(key=lambda row: row[2:], reverse=True)
    title = "Flips by the first node that answered differently"
    return Table(title, ["Metric", "Node", *map(str.capitalize, used)], rows)


def flips_by_case(flips: Sequence[Flip]) -> Table:
    rows: list[list[Any]] = []
    for f in flips:
        answers = f"{brief(f.old_answer, 24)} → {brief(f.new_answer, 24)}" if f.node else None
        rows.append([f.id, f.metric, f.direction, f.old, f.new, f.node, answers])
    columns = ["Case", "Metric", "Flip", "Old", "New", "Node", "Its answer"]
    return Table("Flipped cases", columns, rows)
