"""The page's requests about labels: writing them, and learning from them."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from typing_extensions import TypedDict

from dagjudge.analysis import agree, findings
from dagjudge.analysis.label_file import append_label, load_labels, output_digest, rename_labels
from dagjudge.analysis.label_matching import OTHER_METRIC, REPLACED, LabelSet, agrees, truths_of
from dagjudge.api.rules import Rules
from dagjudge.engine import types
from dagjudge.engine.graph import Definition
from dagjudge.errors import DagjudgeError
from dagjudge.language import syntax
from dagjudge.language.symbols import descendants
from dagjudge.model.label import Label
from dagjudge.model.result import Step, Unit, own_steps
from dagjudge.model.run import Run
from dagjudge.model.summary import Summary
from dagjudge.model.values import brief
from dagjudge.nodes import KINDS
from dagjudge.nodes.geval import GEval
from dagjudge.running.store.digests import metric_record
from dagjudge.tools.editing import edits
from dagjudge.tools.studio.cases import Cases
from dagjudge.tools.studio.judging import Judging, Progress, Sheet
from dagjudge.tools.studio.workspace import Chosen, Workspace
from dagjudge.tools.tuning import atune

_SHOWN_FINDINGS = ("Agreement", "Where the disagreements pass", "Labels")


@dataclass
class Given:
    label: str
    note: str
    drawn: str
    agrees: bool | None
    """None where the rule has decided nothing."""
    aside: str | None
    """Why it stays out of the estimates."""


class Labels(TypedDict):
    file: str
    classes: list[str]
    """Empty for a metric that passes or fails."""
    given: dict[int, Given]
    others: dict[str, int]
    """How many rows the file has for each other metric."""
    notes: list[str]


class Finding(TypedDict):
    title: str
    note: str
    table: list[list[str]]
    """The first row names the columns."""


@dataclass
class Question:
    node: str
    question: str
    unit: str
    answer: str
    """As an example spells it, so a grade is on the node's own scale."""


@dataclass
class Proposal:
    verdict: str
    diff: str
    text: str
    findings: list[Finding]


class Tuning(TypedDict, total=False):
    progress: Progress
    proposal: Proposal


@dataclass
class LabelRequests:
    workspace: Workspace
    cases: Cases
    judging: Judging
    path: Path

    def label(self, sheet: str, index: int, label: str | None, note: str, drawn: str) -> None:
        """A label of None takes the earlier one back."""
        id, metric = self.cases.at(index).id, self.judging.sheet(sheet).rule.name
        row = Label(id, label, metric=metric, note=note, drawn=drawn)
        append_label(self.path, replace(row, digest=output_digest(self.cases.case(index))))

    def rename_labels(self, old: str, new: str) -> None:
        rename_labels(self.path, old, new)

    def labels(self, sheet: str) -> Labels:
        """The answers to choose from, and the label of each case that has one."""
        own = self.judging.sheet(sheet)
        name, judged, labels = own.rule.name, own.judged(), self._labels(own)
        matches, given = labels.match(self._run(own), name), {}
        lost = matches.unused.keys() - {OTHER_METRIC, REPLACED}
        notes = [matches.note(with_aside=False)] if lost else []
        try:
            truths = truths_of(matches, name, None) if judged else {}
        except DagjudgeError as error:  # The labels stay in reach, so that they can be changed.
            truths, notes = {}, [*notes, str(error)]
        for index, (row, _, aside) in matches.by_position.items():
            result, is_same = judged.get(index), None
            if result is not None and result.status == "scored" and index in truths:
                is_same = agrees(truths[index], result.passed, result.label)
            given[index] = Given(_spelt(row.label), row.note, row.drawn, is_same, aside)
        ids = Counter((match.label.id, match.digest) for match in matches.by_position.values())
        twins = (id for (id, _), count in ids.items() if count > 1)
        notes += [f"Cases with the id `{id}` and the same output share one label." for id in twins]
        others = Counter(row.metric for row in labels.rows if row.metric and row.metric != name)
        classes = _classes(own.rule.definition, {result.label for result in judged.values()})
        return Labels(file=str(self.path), classes=classes, given=given, others=others, notes=notes)

    def agreement(self, sheet: str) -> list[Finding]:
        own = self.judging.sheet(sheet)
        found = agree(self._run(own), labels=self._labels(own).rows, metric=own.rule.name)
        return [_view(finding) for finding in found if finding.title in _SHOWN_FINDINGS]

    def questions(self, sheet: str, index: int) -> list[Question]:
        """What the judge was asked about a case, where the answer could become an example."""
        own, found = self.judging.sheet(sheet), []
        for step, unit in _asked(own, index):
            answer, kind = (unit or step).answer, own.rule.definition.nodes[step.node].kind
            if isinstance(kind, GEval):
                answer = kind.grades[round(answer * (len(kind.grades) - 1))]
            about = brief(unit.unit, 120) if unit else ""
            found.append(Question(step.node, step.question or "", about, _spelt(answer)))
        return found

    def add_example(
        self, text: str, sheet: str, index: int, question: int, answer: bool | int | str, why: str
    ) -> str:
        own = self.judging.sheet(sheet)
        if not 0 <= question < len(asked := list(_asked(own, index))):
            raise DagjudgeError("The judge was not asked this.")
        step, unit = asked[question]
        source, at = self.workspace.source(text), edits.At(own.rule.name, step.node)
        values = edits.example_values(source, at, step, unit)
        return edits.add_example(source, at, answer, why, values).text

    async def tune(self, chosen: Chosen, max_requests: int) -> AsyncIterator[Tuning]:
        """Progress, then the proposal. It may ask the judge, and writes nothing."""
        sheet = Sheet(await asyncio.to_thread(self.workspace.rule, chosen), chosen.former)
        source = self.workspace.source(chosen.text)
        module, _ = await asyncio.to_thread(self.workspace.compile, source)
        rules = Rules({name: own for name, own in module.metrics.items() if own}, module)
        options = self.judging.options | {"metric": chosen.metric, "max_requests": max_requests}
        work = atune(rules, [*self.cases.readable().values()], self._labels(sheet).rows, **options)
        async for news in Progress().follow(work):
            if isinstance(news, Progress):
                yield {"progress": news}
            else:
                views = [_view(finding) for finding in news.findings()]
                yield {"proposal": Proposal(str(news), news.diff, news.text, views)}

    def _labels(self, sheet: Sheet) -> LabelSet:
        """A new name of the metric reaches the labels file only when the rule file is saved."""
        rows, name = load_labels(self.path) if self.path.exists() else [], sheet.rule.name
        own = [replace(row, metric=name) if row.metric in sheet.former else row for row in rows]
        return LabelSet(self.path.name, own)

    def _run(self, sheet: Sheet) -> Run:
        """Every case in its place. One that waits for the judge has no result."""
        judged, metrics = sheet.judged(), {sheet.rule.name: metric_record(sheet.rule)}
        cases = [sheet.joined(row, judged.get(row.index)) for row in self.cases.rows]
        return Run(cases=cases, summary=Summary.of(cases), metrics=metrics)


def _spelt(answer: object) -> str:
    return answer if isinstance(answer, str) else brief(answer)


def _classes(metric: Definition, seen: set[str | None]) -> list[str]:
    """For a metric that gives no score, the labels that it has written down or has given."""
    if metric.gives.may_be(types.NUMERIC):
        return []
    for part in (metric, *metric.used()):
        ends = (node.kind.options for node in part.nodes.values() if not node.routing.branches)
        seen |= {option for options in ends for option in options or ()}
        for line in descendants(part.written):
            if isinstance(line, syntax.Setting) and line.name.text == "label":
                seen |= {c.value.constant for c in line.clauses if isinstance(c.value, syntax.Text)}
    return sorted(filter(None, seen))


def _asked(sheet: Sheet, index: int) -> Iterator[tuple[Step, Unit | None]]:
    for step in own_steps(sheet.scored[index].steps) if index in sheet.scored else ():
        if (
            step.kind in KINDS
            and "example" in KINDS[step.kind].settings
            and step.status == "answered"
        ):
            units: Sequence[Unit | None] = step.units or [None]
            yield from ((step, unit) for unit in units)


def _view(finding: findings.Finding) -> Finding:
    table = []
    if isinstance(finding, findings.Table):
        rows = ([*map(findings.figure, row)] for row in finding.rows if row[1] is not None)
        table = [[*finding.columns], *rows]
    return Finding(title=finding.title, note=finding.note, table=table)
