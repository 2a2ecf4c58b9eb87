"""Cases, results and values as data for the pages, which `frontend/src/shared` shows.

Every figure is text by now, so that no script can round it again.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel

from dagjudge.model.case import CaseData
from dagjudge.model.case_result import CaseResult
from dagjudge.model.media import Media, TextWithMedia
from dagjudge.model.result import Answer, Cause, Place, Result, Step, Unit
from dagjudge.model.values import as_text, brief, counted, plain, printable
from dagjudge.render.diagram.overlay import Route
from dagjudge.render.figures import number, percent
from dagjudge.render.html.charts import bin_of

_DEEPEST = 60
View = dict[str, Any]
_SHORT_ANSWER = 32
_METHODS = {
    "weighted": "weighted by probability",
    "sampled": "mean of votes",
    "single": "one grade",
}
_Taken = tuple[tuple[str, ...], tuple[tuple[str, str], ...]]
_PREVIEW, _CAUSE = 110, 300


@dataclass
class Values:
    """Makes the views of values, and keeps each image in them once, by its digest."""

    images: dict[str, str] = field(default_factory=dict)

    def view(self, value: Any, depth: int = 0) -> Any:
        """Text, a list of views, a map's `entries`, `media`, or any other value as `code`."""
        if type(value) is str and not value.startswith("data:"):
            return value
        with suppress(ValueError):
            if media := Media.recognise(value):
                return self._media(media)
        if isinstance(value, BaseModel):
            value = {key: item for key, item in value if item is not None}
        if depth > _DEEPEST:
            return "…"
        if isinstance(value, Mapping) and "$media" in value:
            where = {key: str(value[key]) for key in ("digest", "url") if key in value}
            return {"media": {"kind": str(value["$media"]), **where}}
        if isinstance(value, Mapping) and value:
            return {"entries": [[str(k), self.view(item, depth + 1)] for k, item in value.items()]}
        if isinstance(value, list | tuple) and value:
            return [self.view(item, depth + 1) for item in value]
        data = plain(value)
        if isinstance(data, dict | list) and data:
            return self.view(data, depth)
        return str(data) if isinstance(data, str) else {"code": as_text(data)}

    def _media(self, media: Media) -> Any:
        if media.kind == "image" and media.digest and media.digest not in self.images:
            self.images[media.digest] = media.address or ""
        return self.view(media.reference())


def readable(text: str) -> str:
    return printable(text.replace("\r\n", "\n"))


def flat(view: Any) -> str:
    """A value's view on one line."""
    if isinstance(view, list):
        return "; ".join(map(flat, view))
    if isinstance(view, str):
        return view
    if "entries" in view:
        return ", ".join(f"{key}: {flat(item)}" for key, item in view["entries"])
    return str(view["code"] if "code" in view else f"({view['media']['kind']})")


def outcome_of(result: Result) -> str:
    if result.status != "scored":
        return result.status
    return {True: "passed", False: "failed", None: "labelled"}[result.passed]


def headline_of(result: Result) -> str:
    """Its score and label or, for a reported node, its value."""
    if result.status != "scored":
        return result.status
    if result.score is None and result.label is None:
        return _short(result.value)
    score = None if result.score is None else number(result.score)
    return " · ".join(filter(None, (score, result.label)))


def result_view(result: Result, values: Values) -> View:
    """`Result` in `frontend/src/shared/types.ts`."""
    steps = [_step_view(step, values) for step in result.steps]
    for step in steps:
        # A verdict that ends the path would only say again what the result has said.
        if step["kind"] == "verdict" and result.reason.startswith(step["reason"]):
            step["reason"] = ""
    return _present(
        outcome=outcome_of(result),
        headline=headline_of(result),
        reason=result.reason,
        path=result.path,
        detail=result.error and result.error.detail,
        reported=[
            [name, headline_of(extra), "" if extra.status == "scored" else extra.reason]
            for name, extra in result.reported.items()
        ],
        causes=[_cause_view(cause) for cause in result.causes],
        steps=steps,
    )


def _cause_view(cause: Cause) -> View:
    parts = _present(policy=cause.policy, quote=cause.quote, detail=cause.detail)
    return {"node": cause.node, "places": _places(cause.places), **parts}


def _places(places: Sequence[Place]) -> list[View]:
    return [
        {"path": place.path}
        | ({} if place.start is None else {"start": place.start, "end": place.end})
        for place in places
    ]


def _step_view(step: Step, values: Values) -> View:
    units = [_unit_view(step, unit, values) for unit in step.units]
    view = _answer_view(step, values, _step_facts(step)) | _present(
        node=step.node,
        kind=step.kind,
        branch=step.branch,
        question=step.question,
        method=list(step.evaluation_steps),
        units=units,
    )
    return view | {"reason": step.reason}


def _unit_view(step: Step, unit: Unit, values: Values) -> View:
    shown = " against ".join(unit.unit) if step.kind == "arena" else values.view(unit.unit)
    facts = [] if unit.weight is None else [f"weight {number(unit.weight)}"]
    return _answer_view(unit, values, facts) | {"unit": shown}


def _step_facts(step: Step) -> list[str]:
    sent = [call for call in step.calls if not call.cached]
    tokens = sum((call.input_tokens or 0) + (call.output_tokens or 0) for call in step.calls)
    return [
        *([f"label {brief(step.label)}"] if step.label not in (None, step.answer) else []),
        *dict.fromkeys(answer.judge for answer in (step, *step.units) if answer.judge),
        *([_METHODS[step.method]] if step.method else []),
        *([counted(len(sent), "request")] if sent else ["from the cache"] if step.calls else []),
        *([counted(tokens, "token")] if tokens else []),
        *dict.fromkeys(call.note for call in step.calls if call.note),
    ]


def _answer_view(answer: Answer, values: Values, facts: list[str]) -> View:
    is_answered = answer.status == "answered"
    short = _short(answer.answer) if is_answered else answer.status
    is_long = isinstance(answer.answer, list | dict) or short.endswith("…")
    votes = ", ".join(f"{count} for {label}" for label, count in (answer.votes or {}).items())
    return _present(
        tone=_tone(answer),
        answer=short,
        value=is_long and values.view(answer.answer),
        reason=answer.reason,
        confidence=answer.confidence is not None and percent(answer.confidence, 0),
        probabilities=isinstance(answer, Step)
        and [[label, percent(share)] for label, share in (answer.probabilities or {}).items()],
        facts=[
            *facts,
            *([f"escalated to {answer.judge}"] if answer.escalated else []),
            *([f"votes: {votes}"] if votes else []),
        ],
        evidence=_evidence(answer, values),
        places=_places(answer.places),
        steps=[_step_view(step, values) for step in answer.steps],
    )


def _evidence(answer: Answer, values: Values) -> Any:
    images = enumerate(answer.images, 1) if isinstance(answer, Step) else ()
    evidence = answer.evidence if isinstance(answer, Step | Unit) else None
    seen = {**(evidence or {}), **{f"image {n}": image for n, image in images}}
    return values.view(seen) if seen else None


def _tone(answer: Answer) -> str:
    """A unit's or a requirement's yes is good. Another node's may mean that something leaked."""
    if answer.status != "answered":
        return answer.status
    if isinstance(answer, Step) and answer.kind == "require":
        return "passed" if answer.answer else "failed"
    if isinstance(answer, Step) or not isinstance(answer.answer, int | float):
        return "plain"
    # A penalty is bad when it applies.
    best = 0 if isinstance(answer, Unit) and (answer.weight or 0) < 0 else 1
    return "partial" if 0 < answer.answer < 1 else "passed" if answer.answer == best else "failed"


def _short(value: Any) -> str:
    if type(value) in (int, float):
        return number(value)
    if isinstance(value, list | dict):
        return counted(len(value), "item")
    text = brief(value, _SHORT_ANSWER)
    return (text[1:-1] or text) if isinstance(value, str) else text


def _present(**entries: Any) -> View:
    return {key: value for key, value in entries.items() if value}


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
        } | _present(
            error=errors and readable(str(errors[0])[:_CAUSE]),
            skip=result.status == "skipped" and readable(result.reason[:_CAUSE]),
        )


def detail_of(case: CaseResult, values: Values) -> View:
    """Its fields, and its results in the order of its row's."""
    fields = _fields(case.case) if case.case else {}
    return {
        "fields": [[name, values.view(value)] for name, value in fields.items()],
        "results": [result_view(result, values) for result in case.results.values()],
    }


def _fields(case: CaseData) -> dict[str, Any]:
    fields = {}
    for name, value in case.stored().items():
        fields[name] = value
        if isinstance(value, TextWithMedia) and value.media:
            fields[f"attached to {name}"] = value.media
    fields.pop("id", None)
    return fields


def _preview(case: CaseData) -> str:
    asked = (turn.content for turn in case.turns or () if turn.role == "user")
    gist = next((v for v in (*asked, case.output, case.input) if v is not None and v != ""), None)
    gist = next(iter(_fields(case).values()), "") if gist is None else gist
    return readable(brief(flat(Values().view(gist)), _PREVIEW)[1:-1])
