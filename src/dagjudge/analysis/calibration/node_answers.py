"""A judged node's answers in a run, each with its confidence and whether a label agrees."""

import json
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from dagjudge.analysis import fields
from dagjudge.analysis.groups import groups_of
from dagjudge.errors import DagjudgeError, listed, suggest
from dagjudge.model.result import Answer, Step, named_steps
from dagjudge.model.run import Run
from dagjudge.model.values import brief, composed, counted

_KINDS = ("binary", "nonbinary", "qag")


@dataclass(frozen=True)
class Trials:
    """At most one for each case, since the answers of one case are not independent."""

    confidences: list[float]
    agreed: list[bool]
    counts: str
    """What was compared, and which cases were left out."""


@dataclass(frozen=True)
class NodeAnswers:
    run: Run
    name: str
    steps: list[list[Step]]
    """For each case, every time that the node ran."""

    @classmethod
    def of(cls, run: Run, metric: str, node: str | None) -> "NodeAnswers":
        """The named node, or the only one that has a confidence. In a `use` it is `outer.inner`."""
        found: dict[str, list[list[Step]]] = defaultdict(lambda: [[] for _ in run.cases])
        for place, case in enumerate(run.cases):
            result = fields.result_of(case, metric)
            for name, step in named_steps(() if result is None else result.steps):
                if step.kind in _KINDS:
                    found[name][place].append(step)
        if not found:
            raise DagjudgeError(f"`{metric}` ran no {listed(_KINDS, 'or')} node.")
        if node is None and len(found) > 1:
            raise DagjudgeError(f"Name a node with `--node`: {listed(sorted(found), 'or')}.")
        node = next(iter(found)) if node is None else composed(node)
        if node not in found:
            kinds = listed(_KINDS, "or")
            raise DagjudgeError(f"`{metric}` ran no {kinds} node `{node}`. {suggest(node, found)}")
        return cls(run, node, found[node])

    def answers(self, place: int) -> list[Answer]:
        return [answer for _, answer in self._asked(place)]

    def everything(self) -> list[Answer]:
        return [answer for place in range(len(self.steps)) for answer in self.answers(place)]

    def check_confidences(self) -> None:
        """Refuse a run that does not hold the first judge's every answer and confidence."""
        steps = [step for steps in self.steps for step in steps]
        if any(s.branch == "unsure" or any(a.escalated for a in (s, *s.units)) for s in steps):
            raise DagjudgeError(
                f"`{self.name}` already has a `confidence`, so the run lacks the answers below it. "
                "Calibrate on a run without `confidence`, `escalate` and `unsure`."
            )
        if any(answer.confidence is None for answer in self.everything()):
            raise DagjudgeError(
                f"The judge of `{self.name}` gave no probabilities, so there is no confidence. "
                "Add `votes 5`, or use a judge that gives log-probabilities."
            )

    def against_field(self, path: str, positive: Any, threshold: float) -> Trials:
        """A case's label is the right answer, or a list of one for each unit."""
        values = [fields.unpacked(value) for value in fields.values_at(self.run, path)]
        flat = [
            item for value in values for item in (value if isinstance(value, list) else [value])
        ]
        read = iter(self._read(flat, path, positive))
        labels = [[next(read) for _ in v] if isinstance(v, list) else next(read) for v in values]
        if len({isinstance(label, list) for label in labels if label not in (None, [])}) > 1:
            raise DagjudgeError(f"`{path}` is a list in some cases and one label in others.")
        judged: list[list[tuple[Answer, Any, Any]]] = []
        is_whole = False
        for place, label in enumerate(labels):
            answers, step = self.answers(place), next(iter(self.steps[place]), None)
            if label in (None, []) or not answers or step is None:
                judged.append([])
            elif not isinstance(label, list) and step.units and len(self.steps[place]) == 1:
                is_whole = True
                judged.append([(step, step.answer >= threshold, label)])
            elif len(each := label if isinstance(label, list) else [label]) == len(answers):
                judged.append([(a, a.answer, one) for a, one in zip(answers, each, strict=True)])
            else:
                raise DagjudgeError(
                    f"Case `{self.run.cases[place].id}` has {counted(len(each), 'label')} in "
                    f"`{path}`, but `{self.name}` gave {counted(len(answers), 'answer')}."
                )
        whole = (
            f" A case counts as yes from a score of {brief(threshold)}, and is accepted "
            "when all its units are."
        )
        return self._trials(judged, f"`{path}`", whole if is_whole else "")

    def against_run(self, reference: "NodeAnswers") -> Trials:
        """The other run's answer is the label where case, evidence and unit are all the same."""
        known = {
            key: answer.answer
            for place in range(len(reference.steps))
            for key, answer in reference._asked(place)
        }
        judged = [
            [(answer, answer.answer, known.get(key)) for key, answer in self._asked(place)]
            for place in range(len(self.steps))
        ]
        return self._trials(judged, "the reference run", "")

    def _asked(self, place: int) -> Iterator[tuple[str, Answer]]:
        for step in self.steps[place]:
            answers: Sequence[Answer] = step.units or (step,)
            for answer in answers if step.status == "answered" else ():
                key = [self.run.cases[place].id, step.evidence, getattr(answer, "unit", None)]
                yield json.dumps(key, sort_keys=True), answer

    def _read(self, values: list[Any], path: str, positive: Any) -> Sequence[Any]:
        """The labels as the node would have answered them."""
        options = {
            option
            for answer in self.everything()
            if isinstance(answer.answer, str)
            for option in (answer.answer, *(answer.probabilities or answer.votes or ()))
        }
        if not options:
            return fields.read_labels(values, path, positive)
        if positive is not None:
            raise DagjudgeError(f"`positive` is for yes or no, but `{self.name}` has options.")
        names = fields.read_classes([*options, *values])
        spelt = dict(zip(names, options, strict=False))
        labels = names[len(options) :]
        if not set(filter(None, labels)) & set(spelt):
            raise DagjudgeError(f"`{path}` holds none of the answers {listed(sorted(options))}.")
        return [label and spelt.get(label, label) for label in labels]

    def _trials(
        self, judged: list[list[tuple[Answer, Any, Any]]], source: str, more: str
    ) -> Trials:
        draw = random.Random(0).choice
        labelled = [[trial for trial in case if trial[2] is not None] for case in judged]
        causes = [None if case else self._absence(place) for place, case in enumerate(labelled)]
        if groups := groups_of(self.run, None):
            tries: dict[str, list[tuple[Answer, Any, Any]]] = defaultdict(list)
            for group, case in zip(groups, labelled, strict=True):
                tries[group] += case
            labelled = list(tries.values())
        if any(len(case) > 1 for case in labelled):
            more += " One answer is drawn from each case, since its answers are not independent."
        drawn = [draw(case) for case in labelled if case]
        return Trials(
            [answer.confidence or 0 for answer, _, _ in drawn],
            [given == label for _, given, label in drawn],
            f"`{self.name}` against {source}: {fields.left_out(causes)}{more}",
        )

    def _absence(self, place: int) -> str:
        if self.answers(place):
            return "without a label"
        if not (steps := self.steps[place]):
            return "unreadable" if self.run.cases[place].problem else "that never reached the node"
        return "in error" if any(step.status == "error" for step in steps) else "skipped"
