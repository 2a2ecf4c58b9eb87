"""How often a node's own answer is the one that its labels give."""

from collections.abc import Iterator
from typing import Any

from dagjudge.analysis import fields
from dagjudge.analysis.findings import Finding, Table
from dagjudge.analysis.groups import grouping
from dagjudge.analysis.intervals import rate_interval
from dagjudge.analysis.labels.matching import LabelSet
from dagjudge.errors import DagjudgeError, suggest
from dagjudge.model.result import Step, named_steps
from dagjudge.model.run import Run
from dagjudge.model.values import brief, counted


def node_agreement(run: Run, labels: LabelSet, metric: str, group: str | None) -> list[Finding]:
    """One row for each node that has labels of its own. Nothing if none has."""
    group_of, rows, notes = grouping(run, group), [], []
    for node in labels.nodes(metric):
        matches = labels.match(run, metric, node)
        hits, groups, ran = [], [], set[str]()
        for position, match in matches.by_position.items():
            case = run.cases[position]
            result = fields.result_of(case, metric)
            steps = dict(named_steps(() if result is None else result.steps))
            ran.update(steps)
            if not match.aside and node in steps and steps[node].status == "answered":
                for given, right in answers_and_labels(steps[node], match.label.label, case.id):
                    hits.append(given == right)
                    groups.append(group_of(case) if group_of else position)
        low, high = rate_interval(hits, groups) or (None, None)
        rows.append((node, len(hits), sum(hits) / len(hits) if hits else None, low, high))
        if ran and node not in ran:
            notes.append(f"No labelled case ran `{node}`. {suggest(node, ran)}".strip())
        if note := matches.note():
            notes.append(f"`{node}`: {note}")
    columns = ("Node", "Answers", "Accuracy", "95% from", "to")
    return [Table("Nodes against their own labels", columns, rows, note=" ".join(notes))] * bool(
        rows
    )


def answers_and_labels(step: Step, label: Any, id: str) -> Iterator[tuple[Any, Any]]:
    """A step's answer, or each of its units', beside its label in the same spelling."""
    label = fields.unpacked(label)
    if not isinstance(label, list):
        # One yes or no for many units says whether all of them deserve a yes.
        pairs = [(step.answer == 1 if step.units else step.answer, label)]
    elif len(label) == len(step.units):
        pairs = [(unit.answer, one) for unit, one in zip(step.units, label, strict=True)]
    else:
        raise DagjudgeError(
            f"Case `{id}` has {counted(len(label), 'label')} for `{step.node}`, "
            f"which gave {counted(len(step.units) or 1, 'answer')}."
        )
    for answer, one in pairs:
        given, right = fields.meaning(answer), fields.meaning(one)
        if right is None:
            continue
        if isinstance(answer, bool) and right not in ("yes", "no"):
            raise DagjudgeError(f"`{step.node}` says yes or no, but `{id}` has {brief(one)}.")
        yield given, right
