"""The page's requests about cases. Only `draft_rules`, or one with `asks`, reaches a judge."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NotRequired

from typing_extensions import TypedDict

from dagjudge.engine.outline import outline
from dagjudge.errors import DagjudgeError
from dagjudge.model.case_result import CaseResult
from dagjudge.model.result import Result, own_steps
from dagjudge.render import views
from dagjudge.render.diagram import Diagram
from dagjudge.render.diagram.layout import NoGraphviz
from dagjudge.render.html.cases import Rows, Values, detail_of
from dagjudge.tools.drafting import Draft, adraft
from dagjudge.tools.studio.cases import EDITABLE, Cases, Changes, Tool, Typed
from dagjudge.tools.studio.judging import Judging, Progress, Sheet, is_busy, is_pending
from dagjudge.tools.studio.rule_tests import with_test
from dagjudge.tools.studio.workspace import Chosen, Workspace, digest


class Start(TypedDict):
    name: str
    file: str
    """Tells this file from others that the same port has served."""
    dataset: str
    rows: list[views.Row]
    has_more: bool
    paths: list[str]
    fields: list[str]
    tools: list[Tool]


class Results(TypedDict):
    key: str
    briefs: list[views.Brief | None]
    routes: list[views.Route]
    layout: NotRequired[views.Layout]
    stops: dict[str, tuple[int, int]]
    """For each requirement, how many calls it stopped, and how many it was tried on."""


class Opened(views.Detail):
    images: views.Images
    route: NotRequired[views.Route]


class News(TypedDict, total=False):
    """One line of a long request."""

    progress: Progress
    sheet: Results
    tried: Opened
    cost: str
    stopped: str
    """Why the judge could not be asked, and what to do about it."""
    draft: Draft


@dataclass
class CaseRequests:
    workspace: Workspace
    cases: Cases
    judging: Judging

    def start(self) -> Start:
        path, cases, rows = self.workspace.path, self.cases, Rows([])
        return Start(
            name=path.name,
            file=digest(path.resolve()),
            dataset=cases.name,
            rows=[rows.row(row) for row in cases.rows],
            has_more=cases.has_more,
            paths=cases.paths(),
            fields=EDITABLE,
            tools=cases.tools(),
        )

    def case(self, index: int, sheet: str | None) -> Opened:
        return _opened(self.cases.at(index), self.judging.sheet(sheet) if sheet else None)

    def form(self, index: int | None) -> dict[str, Typed]:
        return self.cases.form(index)

    async def run(self, chosen: Chosen, asks: bool, keeps: bool = True) -> AsyncIterator[News]:
        """Progress, then every result, then the cost of what the judge has yet to answer."""
        sheet = Sheet(await asyncio.to_thread(self.workspace.rule, chosen), chosen.former)
        key = digest(chosen, await asyncio.to_thread(self.workspace.stamp))
        sheet = self.judging.keep(key, sheet) if keeps else sheet
        # An error stands until the user asks again, since the cache does not hold it.
        done = {n for n, result in sheet.judged().items() if not (asks and _has_error(result))}
        rows = [row for row in self.cases.rows if row.case and row.index not in done]
        async for news in self._score(sheet, rows, asks):
            yield news
        yield {"sheet": await asyncio.to_thread(self._results, key, sheet)}
        judged = sheet.judged()
        if pending := [row for row in rows if row.index not in judged]:
            yield {"cost": await self.judging.cost(sheet.rule, pending)}

    async def trial(
        self, chosen: Chosen, index: int | None, changes: Changes, asks: bool
    ) -> AsyncIterator[News]:
        """Progress, then the one case with its result."""
        sheet = Sheet(await asyncio.to_thread(self.workspace.rule, chosen))
        row = CaseResult(0, "", self.cases.edited(index, changes), {})
        async for news in self._score(sheet, [row], asks):
            yield news
        yield {"tried": _opened(row, sheet)}
        if not sheet.judged():
            yield {"cost": await self.judging.cost(sheet.rule, [row])}

    async def add_test(
        self, chosen: Chosen, index: int | None, changes: Changes, title: str, expected: str
    ) -> str:
        """The text with a test of a case that has been tried."""
        sheet = Sheet(await asyncio.to_thread(self.workspace.rule, chosen))
        case = self.cases.edited(index, changes)
        await self.judging.score(sheet, [CaseResult(0, "", case, {})], Progress(), asks=False)
        if not sheet.judged():
            raise DagjudgeError("Try the case first, so that the test can assume the answers.")
        tried = sheet.rule, case, sheet.scored[0]
        return await asyncio.to_thread(with_test, self.workspace, chosen, title, expected, *tried)

    async def draft_rules(self, policy: str) -> AsyncIterator[News]:
        """Progress, then rules that the judge has written. It writes no file."""
        cases, progress = [row.case for row in self.cases.rows if row.case], Progress()
        work = adraft(
            policy, cases or None, folder=self.workspace.path.parent, **self.judging.options
        )
        async with progress.during(work) as task:
            while await is_busy(task):
                yield {"progress": progress}
        yield {"draft": task.result()}

    async def _score(self, sheet: Sheet, rows: list[CaseResult], asks: bool) -> AsyncIterator[News]:
        progress = Progress(total=len(rows))
        async with progress.during(self.judging.score(sheet, rows, progress, asks=asks)) as task:
            while await is_busy(task):
                yield {"progress": progress}
        if stopped := task.result():
            yield {"stopped": stopped}

    def _results(self, key: str, sheet: Sheet) -> Results:
        rows, shown = Rows([sheet.rule.name]), []
        briefs: list[views.Brief | None] = [None] * len(self.cases.rows)
        for index, result in list(sheet.scored.items()):
            shown.append(so_far := _so_far(result))
            briefs[index] = brief = rows.brief(sheet.rule.name, so_far)
            if so_far is not result:
                brief.update({"outcome": "pending", "headline": ""})
        results = Results(key=key, briefs=briefs, routes=rows.routes(), stops=_stops(shown))
        with suppress(NoGraphviz):
            results["layout"] = Diagram(outline(sheet.rule.definition), shown).layout()
        return results


def _has_error(result: Result) -> bool:
    return any(part.error for part in (result, *result.reported.values()))


def _stops(results: list[Result]) -> dict[str, tuple[int, int]]:
    steps = [
        step for result in results for step in own_steps(result.steps) if step.kind == "require"
    ]
    stopped = Counter(step.node for step in steps if step.answer is False)
    return {node: (stopped[node], tried) for node, tried in Counter(s.node for s in steps).items()}


def _so_far(result: Result) -> Result:
    """Of a result that waits for the judge, the nodes that have answered. It has no error."""
    if not is_pending(result):
        return result
    steps = [step for step in result.steps if not step.error]
    return Result(
        status="skipped", reason="The judge has not been asked about this yet.", steps=steps
    )


def _opened(row: CaseResult, sheet: Sheet | None) -> Opened:
    values, result = Values(), sheet.scored.get(row.index) if sheet else None
    if not sheet or result is None:
        return Opened(**detail_of(row, values), images=values.images)
    rows, row = Rows([sheet.rule.name]), sheet.joined(row, _so_far(result))
    rows.row(row)
    opened = Opened(**detail_of(row, values), images=values.images, route=rows.routes()[0])
    if is_pending(result):
        opened["results"][0].update({"outcome": "pending", "headline": ""})
    return opened
