"""Finds the node behind the mistakes, and changes what it tells the judge: question or examples."""

from collections import defaultdict
from collections.abc import Awaitable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from dagjudge.analysis import fields
from dagjudge.analysis.agreement import answers_and_labels, steps_by_node
from dagjudge.engine.graph import Behaviour, Node
from dagjudge.engine.scope import Scope
from dagjudge.engine.walker import Walk
from dagjudge.judges.protocol import Instruction, JudgeError, JudgeUnavailable
from dagjudge.language import syntax
from dagjudge.model.result import PER_UNIT_KINDS, Step, Unit, own_steps
from dagjudge.model.values import as_text, brief, counted
from dagjudge.tools.editing.edits import At, add_example, example_values, literal, set_head
from dagjudge.tools.tuning.candidates import (
    Candidate,
    Edit,
    LabelledCase,
    TuningContext,
    is_unknown,
)

_MOST_ANSWERS = 12
KINDS = ("binary", "nonbinary", "qag", "geval")
_MOST_EXAMPLES = 4
_LONGEST_EXAMPLE = 2_000
_MISTAKES_SHOWN, _SUCCESSES_SHOWN = 10, 4
_LONGEST_SHOWN = 700
_WORDINGS = 3
_LONGEST_QUESTION = 600
_REWORD = (
    "A judge is asked `question` about many cases. It answered the cases in `mistakes` wrongly, "
    "and those in `successes` rightly. A `note` is by the person who labelled the case, and says "
    "what they care about. Find the general point that the question misses or leaves unclear. "
    f"Then write {_WORDINGS} different new versions of the question that make this point. Each "
    "must take the same answers as the old one, with the same meaning, and stay in its language. "
    "Each must be at most three sentences long, and must not mention any single case."
)


class NotTried(Exception):
    """Why a kind of change was left out. It becomes a note of the proposal."""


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

    overruled: Behaviour
    given: Any

    def respond(self, kind: Behaviour, scope: Scope, step: Step) -> Awaitable[Any]:
        return self._given() if kind is self.overruled else super().respond(kind, scope, step)

    async def _given(self) -> Any:
        return self.given


async def find_blame(context: TuningContext, candidate: Candidate) -> list[Blame]:
    """The likeliest first. The blame for a mistake is shared by all nodes that could mend it."""
    nodes = candidate.rule.definition.nodes
    seen = defaultdict(list)
    for step in (step for result in candidate.results for step in own_steps(result.steps)):
        if step.status == "answered" and _decides(nodes[step.node]):
            seen[step.node].append(step.answer)
    options = {name: _other_answers(nodes[name], answers) for name, answers in seen.items()}
    wanted: dict[str, dict[int, list[Any]]] = defaultdict(dict)
    rivals = {}
    for position, (one, result) in enumerate(zip(context.cases, candidate.results, strict=True)):
        if one.is_met_by(result):
            continue
        steps = [s for s in own_steps(result.steps) if s.node in options and s.status == "answered"]
        mending = {
            name: await _mending(context, candidate, position, name, options[name])
            for name in dict.fromkeys(step.node for step in steps)
        }
        # A node's own label settles whether it was wrong.
        verdicts = {name: _is_wrong(steps_by_node(result.steps)[name], one) for name in mending}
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
    return node.kind.keyword not in ("verdict", "task", *PER_UNIT_KINDS) and (
        node.judged or not node.reads
    )


def _other_answers(node: Node, seen: list[Any]) -> list[Any]:
    if all(isinstance(answer, bool) for answer in seen):
        return [True, False]
    if all(isinstance(answer, int | float) for answer in seen):
        return [1.0, 0.0] if node.kind.scores else [max(seen), min(seen)]
    labels = [branch.value.constant() for branch in node.routing.branches if branch.value]
    texts = (answer for answer in (*labels, *seen) if isinstance(answer, str))
    return list(dict.fromkeys(texts))[:_MOST_ANSWERS]


async def _mending(
    context: TuningContext, candidate: Candidate, position: int, node: str, options: list[Any]
) -> list[Any]:
    """An answer that leads to a node which was never asked may mend the case, and so counts."""
    rule, one, found = candidate.rule, context.cases[position], []
    steps = own_steps(candidate.results[position].steps)
    given = {as_text(step.answer) for step in steps if step.node == node}
    for answer in (answer for answer in options if given != {as_text(answer)}):
        walk = _Overruled(rule.definition, rule.arguments, one.case, context.recorded)
        walk.overruled, walk.given = rule.definition.nodes[node].kind, answer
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


class _Mistake(NamedTuple):
    position: int
    labelled: LabelledCase
    step: Step
    unit: Unit | None
    """The one that was answered wrongly, if that is known."""
    right: Any
    """The right answer of the unit or the node, if that is known."""


def _mistakes(context: TuningContext, candidate: Candidate, blame: Blame) -> list[_Mistake]:
    """The most useful first: those with a note, and then those that the judge was surest of."""
    found = []
    for position, wanted in blame.wanted.items():
        one, result = context.cases[position], candidate.results[position]
        own = [step for step in own_steps(result.steps) if step.node == blame.node]
        # Under `on`, the label says which call was judged wrongly only if one alone could be.
        own = [step for step in own if len(own) == 1 or step.answer not in wanted]
        if len(own) == 1 and own[0].status == "answered" and not one.is_met_by(result):
            found.append(_Mistake(position, one, own[0], *_right_answer(own[0], one, wanted)))
    return sorted(found, key=lambda m: (not m.labelled.note, -(m.step.confidence or 0)))


def _right_answer(step: Step, one: LabelledCase, wanted: list[Any]) -> tuple[Unit | None, Any]:
    label = fields.unpacked(one.answers.get(step.node))
    if isinstance(label, list):
        pairs = zip(step.units, fields.read_labels(label, step.node), strict=False)
        return next(
            ((u, right) for u, right in pairs if right not in (None, u.answer)), (None, None)
        )
    if step.kind == "geval":
        # That a grade was too low does not say which grade is right.
        return None, int(grade) if (grade := fields.spelling(label) or "").isdecimal() else None
    if step.kind == "nonbinary":
        named = [answer for answer in wanted if fields.meaning(answer) == fields.meaning(label)]
        choices = wanted if label is None else named or [label]
        return None, choices[0] if len(choices) == 1 else None
    if label is None and len(wanted) != 1:
        return None, None
    right = bool(wanted[0]) if label is None else fields.meaning(label) == "yes"
    if step.kind == "binary":
        return None, right
    wrong = [unit for unit in step.units if unit.answer != right]
    return (wrong[0], right) if len(wrong) == 1 else (None, None)


async def with_examples(context: TuningContext, base: Candidate, blame: Blame) -> list[Edit]:
    """The rule with the most useful of the node's mistakes as `example` lines."""
    kind: Any = base.rule.definition.nodes[blame.node].kind
    judge = context.judges(next(kind.judges()).name or base.rule.definition.judge)
    if not judge.uses_examples:
        raise NotTried(f"No examples were tried, since {judge.name} does not use them.")
    if unnamed := [name for name in kind.asking.names if not name.isidentifier()]:
        raise NotTried(f"No examples were tried. They need a name: `sees NAME = {unnamed[0]}`.")
    source, shown, at = base.source, set[int](), At(context.rule.name, blame.node)
    for mistake in _alternating(_mistakes(context, base, blame)):
        values = example_values(base.source, at, mistake.step, mistake.unit)
        is_too_long = len(as_text(values)) > _LONGEST_EXAMPLE
        if len(shown) == _MOST_EXAMPLES or is_too_long or mistake.step.images:
            continue
        why = mistake.labelled.note or "This is the answer that the label asks for."
        edited = add_example(source, at, mistake.right, why, values)
        if context.compiled(edited):
            source, shown = edited, shown | {mistake.position}
    if not shown:
        raise NotTried(f"No mistake of `{blame.node}` is short and clear enough for an example.")
    ids = ", ".join(brief(context.cases[n].case.id, 40) for n in sorted(shown))
    sentence = f"Add {counted(len(shown), 'example')} to `{blame.node}`, from the cases {ids}."
    return [Edit(source, {f"examples {blame.node}": sentence}, frozenset(shown))]


def _alternating(mistakes: list[_Mistake]) -> Iterator[_Mistake]:
    """One for each right answer in turn, so that the examples do not all lean one way."""
    queues: dict[Any, list[_Mistake]] = {}
    for mistake in mistakes:
        if mistake.right is not None:
            queues.setdefault(mistake.right, []).append(mistake)
    for place in range(len(mistakes)):
        yield from (queue[place] for queue in queues.values() if place < len(queue))


async def reworded(context: TuningContext, base: Candidate, blame: Blame) -> list[Edit]:
    """The rule with each of the questions that the writer offers for the node."""
    head, node = base.rule.definition.nodes[blame.node].written.head, blame.node
    if not (judge := context.judges(context.writer)).can_write:
        advice = "Name a `--writer`."
        raise NotTried(f"No question was reworded, since {judge.name} cannot write. {advice}")
    if not isinstance(head, syntax.Text) or head.constant is None:
        raise NotTried(f"The question of `{node}` was not reworded, since it is computed.")
    if not (mistakes := _mistakes(context, base, blame)):
        return []
    require_budget(context)
    successes = [
        _shown(step)
        for one, result in zip(context.cases, base.results, strict=True)
        for step in own_steps(result.steps)
        if one.is_met_by(result) and step.node == node and step.status == "answered"
    ]
    evidence = {
        "question": head.constant,
        "mistakes": [_shown(m.step) | _correction(m) for m in mistakes[:_MISTAKES_SHOWN]],
        "successes": successes[:_SUCCESSES_SHOWN],
    }
    try:
        instruction = Instruction(text=_REWORD, evidence=evidence, as_list=True, node="tune")
        written = await context.judges.write(instruction, context.writer)
    except JudgeUnavailable:
        raise
    except JudgeError as error:
        raise NotTried(f"The question of `{node}` was not reworded: {error}") from None
    at, change = At(context.rule.name, node), f"Reword the question of `{node}`."
    return [
        Edit(set_head(base.source, at, literal(question)), {f"question {node}": change})
        for question in list(dict.fromkeys(" ".join(text.split()) for text in written))[:_WORDINGS]
        if question != head.constant and 0 < len(question) <= _LONGEST_QUESTION
    ]


def _shown(step: Step) -> dict[str, Any]:
    evidence = step.evidence or next((unit.evidence for unit in step.units if unit.evidence), {})
    seen = {name: brief(value, _LONGEST_SHOWN) for name, value in evidence.items()}
    return {"seen": seen, "answer": step.answer, "reason": brief(step.reason, _LONGEST_SHOWN)}


def _correction(mistake: _Mistake) -> dict[str, Any]:
    truth = mistake.labelled.truth
    parts = {
        "the case should": f"be {truth}" if isinstance(truth, str) else ("fail", "pass")[truth],
        "unit": mistake.unit and brief(mistake.unit.unit, _LONGEST_SHOWN),
        "right answer": mistake.right,
        "note": mistake.labelled.note or None,
    }
    return {name: value for name, value in parts.items() if value is not None}


def require_budget(context: TuningContext) -> None:
    if not context.affords(len(context.cases)):
        raise NotTried("Not every example or wording was tried, for lack of budget.")
