"""The page's requests about cases. Only one with `asks` may send anything to a judge."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

from dagjudge.engine.outline import outline
from dagjudge.errors import DagjudgeError
from dagjudge.model.case_result import CaseResult
from dagjudge.model.result import Result
from dagjudge.render.diagram import Diagram
from dagjudge.render.diagram.layout import NoGraphviz
from dagjudge.render.html.cases import Rows, Values, detail_of
from dagjudge.tools.editing import edits
from dagjudge.tools.studio.cases import EDITABLE, Cases, Typed
from dagjudge.tools.studio.judging import Judging, Progress, is_busy, running
from dagjudge.tools.studio.rule_tests import test_of
from dagjudge.tools.studio.sheets import Sheet, Sheets, is_pending, result_of
from dagjudge.tools.studio.workspace import Chosen, Workspace, digest

Reply = dict[str, Any]
_PENDING = {"outcome": "pending", "headline": "", "score": None}


class CaseRequests:
    def __init__(
        self, workspace: Workspace, cases: Cases, judging: Judging, sheets: Sheets
    ) -> None:
        self._workspace, self._cases, self._judging, self._sheets = (
            workspace,
            cases,
            judging,
            sheets,
        )

    def start(self) -> Reply:
        path, cases, rows = self._workspace.path, self._cases, Rows([])
        return {
            "name": path.name,
            "file": digest(path.resolve()),
            "dataset": cases.name,
            "rows": [rows.row(row) for row in cases.rows],
            "hasMore": cases.has_more,
            "paths": cases.paths(),
            "fields": EDITABLE,
        }

    def case(self, index: int, sheet: str | None) -> Reply:
        scored = self._sheets[sheet].scored.get(index) if sheet else None
        return _detail(scored or self._cases.at(index))

    def form(self, index: int | None) -> Reply:
        return {name: asdict(typed) for name, typed in self._cases.form(index).items()}

    async def run(self, chosen: Chosen, asks: bool) -> AsyncIterator[Reply]:
        """Progress, then every result, then the cost of what the judge has yet to answer."""
        rule = await asyncio.to_thread(self._workspace.rule, chosen)
        key = digest(chosen, await asyncio.to_thread(self._workspace.stamp))
        sheet = self._sheets.open(key, rule)
        # An error stands until the user asks again, since the cache does not hold it.
        done = {row.index for row in sheet.judged() if row.is_complete or not asks}
        rows = [row for row in self._cases.rows if row.case and row.index not in done]
        progress = Progress(total=len(rows))
        async with running(
            self._judging.score(rule, rows, sheet.scored, progress, asks=asks)
        ) as task:
            while await is_busy(task):
                yield progress.news()
        yield {"sheet": await asyncio.to_thread(self._view, key, sheet)}
        if pending := [row for row in sheet.scored.values() if is_pending(result_of(row))]:
            yield {"cost": await self._judging.cost(rule, pending)}

    async def trial(
        self, chosen: Chosen, index: int | None, changes: dict[str, Typed | None], asks: bool
    ) -> AsyncIterator[Reply]:
        """Progress, then the one case with its result."""
        rule = await asyncio.to_thread(self._workspace.rule, chosen)
        row, progress = CaseResult(0, "", self._cases.edited(index, changes), {}), Progress()
        scored: dict[int, CaseResult] = {}

        async with running(self._judging.score(rule, [row], scored, progress, asks=asks)) as task:
            while await is_busy(task):
                yield progress.news()
        rows = Rows([rule.name])
        rows.row(scored[0])
        yield {"tried": _detail(scored[0]) | {"route": rows.routes()[0]}}
        if is_pending(result_of(scored[0])):
            yield {"cost": await self._judging.cost(rule, [row])}

    async def add_test(
        self,
        chosen: Chosen,
        index: int | None,
        changes: dict[str, Typed | None],
        title: str,
        expected: str,
    ) -> Reply:
        rule = await asyncio.to_thread(self._workspace.rule, chosen)
        case = self._cases.edited(index, changes)
        async with self._judging.scorer(rule, asks=False) as scorer:
            result = result_of(await scorer.score(case, scorer.metrics.common))
        if is_pending(result):
            raise DagjudgeError("Try the case first, so that the test can assume the answers.")
        call = f"{chosen.metric}({chosen.arguments})" if chosen.arguments.strip() else chosen.metric
        test = test_of(title, call, rule, case, result, expected)
        return {"text": edits.add_item(self._workspace.source(chosen.text), test).text}

    def _view(self, key: str, sheet: Sheet) -> Reply:
        rows = Rows([sheet.rule.name])
        briefs: list[Reply | None] = [None] * len(self._cases.rows)
        for index, row in list(sheet.scored.items()):
            brief = rows.brief(sheet.rule.name, result_of(row))
            if is_pending(result_of(row)):
                brief = {name: part for name, part in brief.items() if name != "error"} | _PENDING
            briefs[index] = brief
        view: Reply = {"key": key, "briefs": briefs, "routes": rows.routes()}
        with suppress(NoGraphviz):
            if results := [_so_far(result_of(row)) for row in list(sheet.scored.values())]:
                view["layout"] = Diagram(outline(sheet.rule.definition), results).layout()
        return view


def _so_far(result: Result) -> Result:
    """Of a result that waits for the judge, the nodes that have answered. It has no error."""
    if not is_pending(result):
        return result
    return Result(status="skipped", steps=[step for step in result.steps if not step.error])


def _detail(row: CaseResult) -> Reply:
    values, waits = Values(), any(map(is_pending, row.results.values()))
    shown = replace(row, results={name: _so_far(result) for name, result in row.results.items()})
    detail = detail_of(shown, values)
    if waits:
        detail["results"][0] |= _PENDING | {
            "reason": "The judge has not been asked about this yet."
        }
    return detail | {"images": values.images}
