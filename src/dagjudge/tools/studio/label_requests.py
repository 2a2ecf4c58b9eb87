"""The page's requests about labels: writing them, and learning from them."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Sequence
from pathlib import Path
from threading import Lock
from typing import Any, Literal

from dagjudge.analysis import agree
from dagjudge.analysis.findings import Finding, Message, Table, figure
from dagjudge.analysis.label_file import Label, append_label, load_labels, output_digest
from dagjudge.analysis.label_matching import LabelSet, agrees, truths_of
from dagjudge.api import Rules
from dagjudge.errors import DagjudgeError
from dagjudge.model.result import Step, Unit
from dagjudge.model.run import Run
from dagjudge.model.summary import Summary
from dagjudge.model.values import brief
from dagjudge.running.store.digests import metric_record
from dagjudge.tools.editing import edits
from dagjudge.tools.studio.cases import Cases
from dagjudge.tools.studio.judging import Judging, Progress, counting, is_busy, running
from dagjudge.tools.studio.sheets import Sheet, Sheets, result_of
from dagjudge.tools.studio.workspace import Chosen, Workspace
from dagjudge.tools.tuning import atune

Reply = dict[str, Any]
_SHOWN_FINDINGS = ("Agreement", "Where the disagreements pass", "Labels")
_VERDICTS = [{"label": "yes", "title": "Pass"}, {"label": "no", "title": "Fail"}]


class LabelRequests:
    def __init__(
        self, workspace: Workspace, cases: Cases, judging: Judging, sheets: Sheets, path: Path
    ) -> None:
        self._workspace, self._cases, self._judging = workspace, cases, judging
        self._sheets, self._path, self._writing = sheets, path, Lock()

    def label(
        self, sheet: str, index: int, label: str | None, note: str, drawn: Literal["random", "hard"]
    ) -> None:
        """A label of None takes the earlier one back."""
        id, case, metric = (
            self._cases.at(index).id,
            self._cases.case(index),
            self._sheets[sheet].rule.name,
        )
        row = Label(id, label, metric=metric, note=note, drawn=drawn, digest=output_digest(case))
        with self._writing:
            append_label(self._path, row)

    def labels(self, sheet: str) -> Reply:
        """The answers to choose from, and the label of each case that has one."""
        own = self._sheets[sheet]
        name, judged = own.rule.name, {row.index: result_of(row) for row in own.judged()}
        matches = LabelSet(self._path.name, self._rows()).match(self._run(own), name)
        truths = truths_of(matches, name, None) if judged else {}
        given = {}
        for index, match in matches.by_position.items():
            result = judged.get(index)
            is_decided = result is not None and result.status == "scored" and index in truths
            given[index] = {
                "label": brief(match.label.label).strip('"'),
                "note": match.label.note,
                "agrees": agrees(truths[index], result.passed, result.label)
                if result is not None and is_decided
                else None,
                "aside": match.aside,
            }
        return {"file": str(self._path), "answers": _answers(own), "given": given}

    def agreement(self, sheet: str) -> list[Reply]:
        own = self._sheets[sheet]
        try:
            found = agree(self._run(own), labels=self._path, metric=own.rule.name)
        except DagjudgeError as error:
            return [_view(Message("Agreement", str(error)))]
        return [_view(finding) for finding in found if finding.title in _SHOWN_FINDINGS]

    def questions(self, sheet: str, index: int) -> list[Reply]:
        """What the judge was asked about a case, where the answer could become an example."""
        own = self._sheets[sheet]
        return [
            {
                "node": step.node,
                "question": step.question,
                "unit": unit and brief(unit.unit, 120),
                "answer": brief((unit or step).answer).strip('"'),
            }
            for step, unit in _asked(own, index)
        ]

    def add_example(
        self, text: str, sheet: str, index: int, question: int, answer: bool | int | str, why: str
    ) -> Reply:
        own = self._sheets[sheet]
        if not 0 <= question < len(asked := list(_asked(own, index))):
            raise DagjudgeError("The judge was not asked this.")
        step, unit = asked[question]
        source, at = self._workspace.source(text), edits.At(own.rule.name, step.node)
        values = edits.example_values(source, at, step, unit)
        return {"text": edits.add_example(source, at, answer, why, values).text}

    async def tune(self, chosen: Chosen, max_requests: int) -> AsyncIterator[Reply]:
        """Progress, then the proposal. It may ask the judge, and writes nothing."""
        await asyncio.to_thread(self._workspace.rule, chosen)
        module, _ = await asyncio.to_thread(
            self._workspace.compile, self._workspace.source(chosen.text)
        )
        rules = Rules({name: own for name, own in module.metrics.items() if own}, module)
        cases, progress = [row.case for row in self._cases.rows if row.case], Progress()
        options = self._judging.options()
        work = atune(
            rules, cases, self._path, metric=chosen.metric, max_requests=max_requests, **options
        )
        async with running(counting(work, progress)) as task:
            while await is_busy(task):
                yield progress.news()
        proposal = task.result()
        yield {
            "proposal": {
                "verdict": str(proposal),
                "diff": proposal.diff,
                "base": proposal.original.text,
                "text": proposal.text,
                "findings": list(map(_view, proposal.findings())),
            }
        }

    def _rows(self) -> list[Label]:
        return load_labels(self._path) if self._path.exists() else []

    def _run(self, sheet: Sheet) -> Run:
        """Every case in its place. One that waits for the judge has no result."""
        judged = {row.index: row for row in sheet.judged()}
        cases = [judged.get(row.index, row) for row in self._cases.rows]
        metrics = {sheet.rule.name: metric_record(sheet.rule)}
        return Run(cases=cases, summary=Summary.of(cases), metrics=metrics)


def _answers(sheet: Sheet) -> list[Reply]:
    """Pass and fail or, for a metric that only sorts cases, its classes."""
    results, metric = [result_of(row) for row in sheet.judged()], sheet.rule.definition
    start = metric.nodes[metric.start]
    classes = {*(() if start.routing.branches else start.kind.options or ())}
    if not any(result.score is not None for result in results):
        classes |= {result.label for result in results if result.label}
    return [{"label": name, "title": name} for name in sorted(classes)] or _VERDICTS


def _asked(sheet: Sheet, index: int) -> Iterator[tuple[Step, Unit | None]]:
    row, nodes = sheet.scored.get(index), sheet.rule.definition.nodes
    for step in result_of(row).steps if row else ():
        takes_one = step.node in nodes and "example" in nodes[step.node].kind.settings
        if takes_one and step.status == "answered":
            units: Sequence[Unit | None] = step.units or [None]
            yield from ((step, unit) for unit in units)


def _view(finding: Finding) -> Reply:
    view: Reply = {"title": finding.title, "note": finding.note}
    if isinstance(finding, Table):
        rows = [[*map(figure, row)] for row in finding.rows if row[1] is not None]
        view |= {"columns": finding.columns, "rows": rows}
    return view
