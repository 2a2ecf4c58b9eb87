"""Cases as data for the pages: a short row for the list, and the whole case once it is opened."""

from dataclasses import dataclass, field
from typing import Any

from dagjudge.model.case_result import CaseResult
from dagjudge.model.media import TextWithMedia
from dagjudge.model.result import Result
from dagjudge.model.values import brief, printable
from dagjudge.readers.case import Case
from dagjudge.render.diagram.route import Route
from dagjudge.render.html.charts import bin_of
from dagjudge.render.html.steps import View, headline_of, outcome_of, result_view
from dagjudge.render.html.templating import readable
from dagjudge.render.html.values import Values, flat

_Taken = tuple[tuple[str, ...], tuple[tuple[str, str], ...]]
_PREVIEW, _CAUSE = 110, 300


@dataclass
class Rows:
    """Makes rows. Routes repeat from case to case, so a row cites its route by number."""

    metrics: list[str]
    _routes: dict[_Taken, int] = field(default_factory=dict)

    def row(self, case: CaseResult) -> View:
        row: View = {
            "id": readable(case.id),
            "preview": _preview(case.case) if case.case else "",
            "results": [self.brief(*named) for named in case.results.items()],
        }
        if case.attempt is not None:
            row["attempt"] = case.attempt
        return row | {"problem": readable(case.problem)} if case.problem else row

    def routes(self) -> list[View]:
        return [
            {
                "nodes": [printable(node) for node in nodes],
                "branches": [[printable(node), printable(branch)] for node, branch in branches],
            }
            for nodes, branches in self._routes
        ]

    def brief(self, name: str, result: Result) -> View:
        route = Route.of(result)
        taken = tuple(sorted(route.vertices)), tuple(sorted(route.branches))
        errors = [part.error for part in (result, *result.reported.values()) if part.error]
        return {
            "metric": self.metrics.index(name),
            "outcome": outcome_of(result),
            "headline": readable(headline_of(result)),
            "score": result.score,
            "bin": None if result.score is None else bin_of(result.score),
            "route": self._routes.setdefault(taken, len(self._routes)),
        } | ({"error": readable(str(errors[0])[:_CAUSE])} if errors else {})


def detail_of(case: CaseResult, values: Values) -> View:
    """Its fields, and its results in the order of its row's."""
    fields = _fields(case.case) if case.case else {}
    return {
        "fields": [[name, values.view(value)] for name, value in fields.items()],
        "results": [result_view(result, values) for result in case.results.values()],
    }


def _fields(case: Case) -> dict[str, Any]:
    fields = {}
    for name, value in case.stored().items():
        fields[name] = value
        if isinstance(value, TextWithMedia) and value.media:
            fields[f"attached to {name}"] = value.media
    fields.pop("id", None)
    return fields


def _preview(case: Case) -> str:
    asked = (turn.content for turn in case.turns or () if turn.role == "user")
    gist = next((v for v in (*asked, case.output, case.input) if v is not None and v != ""), None)
    gist = next(iter(_fields(case).values()), "") if gist is None else gist
    return readable(brief(flat(Values().view(gist)), _PREVIEW)[1:-1])
