"""Which node is behind the mistakes: the one whose other answer would have mended them."""

from collections import defaultdict
from collections.abc import Awaitable, Mapping
from dataclasses import dataclass, field
from typing import Any

from dagjudge.analysis.agreement.nodes import answers_and_labels
from dagjudge.engine.definition import Node
from dagjudge.engine.kind import Kind
from dagjudge.engine.scope import Scope
from dagjudge.engine.walk.walker import Walk
from dagjudge.model.result import Step
from dagjudge.tools.tuning.candidates import Bench, Candidate, LabelledCase
from dagjudge.tools.tuning.recording import is_unknown

_MOST_ANSWERS = 12


@dataclass(frozen=True)
class Blame:
    """A node that another answer would have mended mistakes at."""

    node: str
    kind: str
    mends: int
    """How many."""
    alone: int
    """Of those, how many no other node could mend."""
    wanted: Mapping[int, list[Any]] = field(repr=False)
    """The answers that would, by the position of the case."""


class _Overruled(Walk):
    """A walk in which one node gives the answer that it is told to."""

    overruled: Kind
    given: Any

    def respond(self, kind: Kind, scope: Scope, step: Step) -> Awaitable[Any]:
        return self._given() if kind is self.overruled else super().respond(kind, scope, step)

    async def _given(self) -> Any:
        return self.given


async def find_blame(bench: Bench, candidate: Candidate) -> list[Blame]:
    """The likeliest first. The blame for a mistake is shared by all nodes that could mend it."""
    nodes = candidate.rule.definition.nodes
    seen = defaultdict(list)
    for step in (step for result in candidate.results for step in result.steps):
        if step.status == "answered" and _decides(nodes[step.node]):
            seen[step.node].append(step.answer)
    options = {name: _other_answers(nodes[name], answers) for name, answers in seen.items()}
    wanted: dict[str, dict[int, list[Any]]] = defaultdict(dict)
    rivals = {}
    for position, (one, result) in enumerate(zip(bench.cases, candidate.results, strict=True)):
        if one.is_met_by(result):
            continue
        steps = [
            step for step in result.steps if step.node in options and step.status == "answered"
        ]
        mending = {s.node: await _mending(bench, candidate, one, s, options[s.node]) for s in steps}
        # A node's own label settles whether it was wrong.
        verdicts = {step.node: _is_wrong(step, one) for step in steps}
        suspects = [name for name, is_wrong in verdicts.items() if is_wrong] or [
            name for name, answers in mending.items() if answers and verdicts[name] is None
        ]
        rivals[position] = len(suspects)
        for name in suspects:
            wanted[name][position] = mending[name]
    ranked = sorted(wanted, key=lambda name: -sum(1 / rivals[n] for n in wanted[name]))
    return [
        Blame(name, nodes[name].kind.keyword, len(own), sum(rivals[n] == 1 for n in own), own)
        for name in ranked
        for own in [wanted[name]]
    ]


def _decides(node: Node) -> bool:
    """A node that only combines others could mend anything, and explains nothing."""
    return node.kind.keyword not in ("verdict", "task") and (node.judged or not node.reads)


def _other_answers(node: Node, seen: list[Any]) -> list[Any]:
    if all(isinstance(answer, bool) for answer in seen):
        return [True, False]
    if all(isinstance(answer, int | float) for answer in seen):
        return [1.0, 0.0] if node.kind.scores else [max(seen), min(seen)]
    labels = [branch.value.constant() for branch in node.routing.branches if branch.value]
    texts = (answer for answer in (*labels, *seen) if isinstance(answer, str))
    return list(dict.fromkeys(texts))[:_MOST_ANSWERS]


async def _mending(
    bench: Bench, candidate: Candidate, one: LabelledCase, step: Step, options: list[Any]
) -> list[Any]:
    """An answer that leads to a node which was never asked may mend the case, and so counts."""
    rule, found = candidate.rule, []
    for answer in (answer for answer in options if answer != step.answer):
        walk = _Overruled(rule.definition, rule.arguments, one.case, bench.recording)
        walk.overruled, walk.given = rule.definition.nodes[step.node].kind, answer
        result = await walk.measure(rule.threshold)
        if one.is_met_by(result) or is_unknown(result):
            found.append(answer)
    return found


def _is_wrong(step: Step, one: LabelledCase) -> bool | None:
    """By the node's own label. None if it has none, or gives a grade, which is never exact."""
    if step.node not in one.answers or step.kind == "geval":
        return None
    pairs = answers_and_labels(step, one.answers[step.node], one.case.id or "")
    return any(given != right for given, right in pairs)
