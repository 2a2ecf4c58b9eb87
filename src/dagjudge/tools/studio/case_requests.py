"""The page's requests about cases. Only `draft_rules`, or one with `asks`, reaches a judge."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NotRequired, cast

from typing_extensions import TypedDict

from dagjudge.engine.outline import outline
from dagjudge.errors import DagjudgeError
from dagjudge.model.case_result import CaseResult
from dagjudge.model.result import Result, own_steps
from dagjudge.readers.case import Case
from dagjudge.render import views
from dagjudge.render.diagram import Diagram
from dagjudge.render.diagram.layout import NoGraphviz
from dagjudge.render.html.cases import Rows, Values, detail_of
from dagjudge.tools.drafting import Draft, adraft
from dagjudge.tools.studio.cases import EDITABLE, Cases, Changes, Tool, Typed
from dagjudge.tools.studio.judging import Judging, Progress, Sheet, erred, is_pending
from dagjudge.tools.studio.rule_tests import NewTest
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
    stops: dict[str, Counter[str]]
    """For each requirement, the number of calls that `held`, were `stopped` or had an `error`."""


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
            rows=[cast(views.Row, rows.row(row)) for row in cases.rows],
            has_more=cases.has_more,
            paths=cases.paths(),
            fields=EDITABLE,
            tools=cases.tools(),
        )

    async def case(self, index: int, sheet: str | None) -> Opened:
        own = self.judging.sheet(sheet) if sheet else None
        result = own.scored.get(index) if own else None
        if own and result is not None and result.status == "scored" and not result.reason:
            await self.judging.score(own, {index: self.cases.case(index)}, Progress(), asks=False)
        return _opened(self.cases.at(index), own)

    def form(self, index: int | None) -> dict[str, Typed]:
        return self.cases.form(index)

    async def run(self, chosen: Chosen, asks: bool, keeps: bool = True) -> AsyncIterator[News]:
        """Progress, then every result, then the cost of what the judge has yet to answer."""
        sheet = Sheet(await asyncio.to_thread(self.workspace.rule, chosen), chosen.former)
        key = digest(chosen, await asyncio.to_thread(self.workspace.stamp))
        sheet = self.judging.keep(key, sheet) if keeps else sheet
        # An error stands until the user asks again, since the cache does not hold it.
        done = {n for n, result in sheet.judged().items() if not (asks and erred(result))}
        cases = {n: case for n, case in self.cases.readable().items() if n not in done}
        async for news in self._score(sheet, cases, asks):
            yield news
        yield {"sheet": await asyncio.to_thread(self._results, key, sheet)}
        if pending := cases.keys() - sheet.judged().keys():
            yield {"cost": await self.judging.cost(sheet.rule, map(self.cases.case, pending))}

    async def trial(
        self, chosen: Chosen, index: int | None, changes: Changes, asks: bool
    ) -> AsyncIterator[News]:
        """Progress, then the one case with its result."""
        sheet = Sheet(await asyncio.to_thread(self.workspace.rule, chosen))
        case = self.cases.edited(index, changes)
        async for news in self._score(sheet, {0: case}, asks):
            yield news
        yield {"tried": _opened(CaseResult(0, "", case, {}), sheet)}
        if not sheet.judged():
            yield {"cost": await self.judging.cost(sheet.rule, [case])}

    async def add_test(
        self, chosen: Chosen, index: int | None, changes: Changes, title: str, expected: str
    ) -> str:
        """The text with a test of a case that has been tried."""
        sheet = Sheet(await asyncio.to_thread(self.workspace.rule, chosen))
        case = self.cases.edited(index, changes)
        await self.judging.score(sheet, {0: case}, Progress(), asks=False)
        if not sheet.judged():
            raise DagjudgeError("Try the case first, so that the test can assume the answers.")
        test = NewTest(self.workspace, chosen, title, sheet.rule.definition, case, sheet.scored[0])
        return await asyncio.to_thread(test.added, expected)

    async def draft_rules(self, policy: str) -> AsyncIterator[News]:
        """Progress, then rules that the judge has written. It writes no file."""
        options = self.judging.options | {"folder": self.workspace.path.parent}
        work = adraft(policy, [*self.cases.readable().values()] or None, **options)
        async for news in Progress().follow(work):
            yield {"progress": news} if isinstance(news, Progress) else {"draft": news}

    async def _score(self, sheet: Sheet, cases: dict[int, Case], asks: bool) -> AsyncIterator[News]:
        progress = Progress(total=len(cases))
        async for news in progress.follow(self.judging.score(sheet, cases, progress, asks=asks)):
            if news:
                yield {"progress": news} if isinstance(news, Progress) else {"stopped": news}

    def _results(self, key: str, sheet: Sheet) -> Results:
        rows, shown, scored = Rows([sheet.rule.name]), [], dict(sheet.scored)
        briefs: list[Any] = [None] * len(self.cases.rows)
        for index, result in scored.items():
            shown.append(so_far := _so_far(result))
            briefs[index] = rows.brief(sheet.rule.name, so_far) | _marks(result)
        results = {"key": key, "briefs": briefs, "routes": rows.routes(), "stops": _stops(scored)}
        with suppress(NoGraphviz):
            results["layout"] = Diagram(outline(sheet.rule.definition), shown).layout()
        return cast(Results, results)


def _stops(results: dict[int, Result]) -> dict[str, Counter[str]]:
    stops = defaultdict[str, Counter[str]](Counter)
    for step in (step for result in results.values() for step in own_steps(result.steps)):
        if step.kind == "require" and not (step.error and step.error.kind == "not_asked"):
            stops[step.node]["error" if step.error else "held" if step.answer else "stopped"] += 1
    return stops


def _so_far(result: Result) -> Result:
    """Of a result that waits for the judge, the nodes that have answered. It has no error."""
    if not is_pending(result):
        return result
    steps = [step for step in result.steps if not step.error]
    return Result(status="skipped", reason="The judge has not been asked yet.", steps=steps)


def _marks(result: Result) -> dict[str, str]:
    return {"outcome": "pending", "headline": ""} if is_pending(result) else {}


def _opened(row: CaseResult, sheet: Sheet | None) -> Opened:
    values, result = Values(), sheet.scored.get(row.index) if sheet else None
    if not sheet or result is None:
        return cast(Opened, detail_of(row, values) | {"images": values.images})
    rows, row = Rows([sheet.rule.name]), sheet.joined(row, _so_far(result))
    rows.row(row)
    detail = detail_of(row, values)
    detail["results"][0] |= _marks(result)
    return cast(Opened, detail | {"images": values.images, "route": rows.routes()[0]})
