"""Why a score was lost, for someone who does not code: the policy, the place and a quote.

It is put together from what the walk recorded, and only where a score is below 1. A node's own
`reason` is another text, which rules can read and so must never change.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from dagjudge.engine.operators import is_number
from dagjudge.engine.origins import UNPLACED, At, Origin
from dagjudge.engine.scope import Member, Note, Outcome, Scope
from dagjudge.engine.words import quote
from dagjudge.model.result import Cause, Place
from dagjudge.model.values import as_text, brief

_MOST_LINES = 8
_MOST_PLACES_IN_A_LINE = 3
_FOUND = "The rule's pattern or text is found here."
_FOUND_SOMEWHERE = "The rule's pattern or text is found."


@dataclass
class _Finding:
    node: str
    policy: str
    detail: str = ""
    spots: list[At] = field(default_factory=list)
    quote: str = ""
    is_fact: bool = False
    """It gives a value in the rule's own terms, which an author's words make needless."""
    is_match: bool = False
    """A pattern found something, which may be a secret. So nothing near it is quoted."""

    def saying(self, detail: str, *, is_fact: bool = False) -> _Finding:
        return _Finding(self.node, self.policy, detail, is_fact=is_fact)


@dataclass(frozen=True)
class _Setting:
    """Where a walk lies among the metrics that use one another."""

    prefix: str = ""
    policy: str = ""
    is_in_unit: bool = False


_OUTERMOST = _Setting()


@dataclass(slots=True)
class Explanation:
    reason: str
    places: list[Place]
    causes: list[Cause]


def explain(outcome: Outcome) -> Explanation:
    explainer = _Explainer()
    found = explainer.of_result(outcome, _OUTERMOST, is_inverted=False)
    if any(f.is_match or _has_secret(f.spots) for f in found):
        found = [f for f in found if f.spots or f.is_match or not f.is_fact]
    causes = [
        Cause(node=f.node, policy=f.policy, places=_places(f.spots), quote=f.quote, detail=f.detail)
        for f in found
    ]
    places = list(dict.fromkeys(place for cause in causes for place in cause.places))
    adds = explainer.has_reworded or any(c.policy or c.places or c.quote for c in causes)
    return Explanation(_worded(causes) if adds else outcome.reason, places, causes)


class _Explainer:
    def __init__(self) -> None:
        self._seen: set[int] = set()
        self.has_reworded = False

    def of_result(self, outcome: Outcome, setting: _Setting, is_inverted: bool) -> list[_Finding]:
        found = self._of_answer(outcome, setting, is_inverted)
        if outcome.decision:
            more = self._of_answer(outcome.decision[0], setting, outcome.decision[1])
            has_words = any(not finding.is_fact for finding in found)
            found += [f for f in more if f.spots or not (has_words and f.is_fact)]
        for gate in outcome.gates:
            if gate.scope and not gate.scope.members and not gate.scope.inner:
                found += self._of_answer(gate, setting, False)
        if not found and (last := outcome.decision[0] if outcome.decision else outcome).step:
            found = [self._blank(last, setting)]
            found[0].detail = f"`{last.step.node}` is {brief(last.value)}."
            found[0].is_fact = True
        return found

    def _blank(self, outcome: Outcome, setting: _Setting) -> _Finding:
        assert outcome.scope
        assert outcome.step
        metric, node = outcome.scope.walk.definition, outcome.step.node
        own = metric.comments[node] or metric.description
        # What the user wrote above a `use` says more than a standard metric's general words.
        is_general = metric.source.name.startswith("std/")
        policy = (setting.policy or own) if is_general else (own or setting.policy)
        return _Finding(setting.prefix + node, policy)

    def _of_answer(self, outcome: Outcome, setting: _Setting, is_inverted: bool) -> list[_Finding]:
        scope, step = outcome.scope, outcome.step
        if not scope or not step or id(step) in self._seen:
            return []
        self._seen.add(id(step))
        blank = self._blank(outcome, setting)
        if outcome.stop:
            return [blank.saying(outcome.reason, is_fact=True)]
        if scope.members:
            self.has_reworded = True
            short = [m for m in scope.members if _falls_short(m, is_inverted)]
            short.sort(key=lambda member: -abs(member.record.weight or 0))
            has_tally = scope.words and short and not setting.is_in_unit
            tally = [blank.saying(scope.words)] if has_tally else []
            return tally + [
                f for m in short for f in self._of_member(m, blank, setting, is_inverted)
            ]
        if scope.inner:
            return self.of_result(
                scope.inner,
                replace(setting, prefix=f"{blank.node}.", policy=blank.policy),
                is_inverted,
            )
        if step.question is not None:
            answer = round(outcome.value, 2) if isinstance(outcome.value, float) else outcome.value
            asked = f"{brief(step.question, 160)[1:-1]} The judge answers {brief(answer)}."
            return [blank.saying(f"{asked} {step.reason}".strip())]
        found = [blank.saying(scope.words)] if scope.words else []
        found += self._of_notes(scope, blank, setting, is_inverted)
        if places := _places([spot for f in found if f.node == blank.node for spot in f.spots]):
            step.places = places
        return found

    def _of_member(
        self, member: Member, blank: _Finding, setting: _Setting, is_inverted: bool
    ) -> list[_Finding]:
        unit, spots = member.record, list(member.origin.spots())
        if member.scope.inner:
            inside = _Setting(f"{blank.node}.", blank.policy, is_in_unit=True)
            is_penalty = (unit.weight or 0) < 0
            inner = self.of_result(member.scope.inner, inside, is_inverted != is_penalty)
        elif unit.judge:
            inner = [blank.saying(unit.reason)]
        else:
            inner = self._of_notes(member.scope, blank, setting, is_inverted)
        finer = [
            f for f in inner if f.spots and (not spots or all(_is_in(s, spots) for s in f.spots))
        ]
        taken = set(map(id, finer))
        rest = [f for f in inner if id(f) not in taken]
        every = [*spots, *(spot for f in inner for spot in f.spots)]
        is_secret = _has_secret(every) or any(f.is_match for f in inner)
        told = (f for f in rest if f.is_match or not (is_secret and f.is_fact))
        details = [_points(member), *(finding.detail for finding in told)]
        unit.places = _places(spots)
        if finer:
            detail = " ".join(filter(None, details))
            return [replace(finer[0], detail=f"{detail} {finer[0].detail}".strip()), *finer[1:]]
        shown = "" if is_secret else quote(member.shown)
        policy = next((f.policy for f in rest), blank.policy)
        return [_Finding(blank.node, policy, " ".join(filter(None, details)), spots, shown)]

    def _of_notes(
        self, scope: Scope, blank: _Finding, setting: _Setting, is_inverted: bool
    ) -> list[_Finding]:
        found: dict[object, _Finding] = {}
        notes = [note if isinstance(note, Note) else Note(note) for note in scope.notes]
        with_match = {id(note.witness) for note in notes if note.found}
        for note in notes:
            if note.cited:
                cited = self._of_cited(note.cited[0], setting, is_inverted != note.cited[1])
                found |= {id(finding): finding for finding in cited}
                continue
            self.has_reworded |= note.shown is not None or bool(note.found)
            words = str(note) if note.shown is None else note.shown
            finding = blank.saying(words, is_fact=not note.is_authored)
            if note.is_authored and words and note.witness and _has_secret(note.witness[1].spots()):
                found[words] = blank.saying(words)  # Its item gets only a place, below.
            if note.found:
                finding.spots = list(note.found.spots())
                finding.spots = finding.spots or (
                    list(note.witness[1].spots()) if note.witness else []
                )
                finding.detail, finding.is_match = (
                    _FOUND if finding.spots else _FOUND_SOMEWHERE,
                    True,
                )
            elif note.witness and id(note.witness) in with_match:
                continue  # To quote the witness would repeat the match.
            elif note.witness:
                finding = _about(finding, *note.witness)
            key = tuple((s.path, s.start, s.end) for s in finding.spots) or (
                finding.detail,
                finding.quote,
            )
            if any(key) and finding.detail not in (same := found.setdefault(key, finding)).detail:
                same.detail = f"{same.detail}; {finding.detail}".lstrip("; ")
        return list(found.values())

    def _of_cited(self, outcome: Outcome, setting: _Setting, is_inverted: bool) -> list[_Finding]:
        value = outcome.value
        if outcome.is_score or isinstance(value, bool):
            is_short = value > 0 if is_inverted else value < 1
            return self.of_result(outcome, setting, is_inverted) if is_short else []
        found = self._of_answer(outcome, setting, is_inverted)
        if is_number(value) and outcome.step and not any(finding.spots for finding in found):
            detail = f"{outcome.step.node} is {brief(value)}"
            return [replace(self._blank(outcome, setting), detail=detail, is_fact=True)]
        return [finding for finding in found if finding.spots or outcome.label]


def _about(finding: _Finding, value: object, origin: Origin) -> _Finding:
    spots = list(origin.spots())
    if _has_secret(spots):
        return replace(finding, spots=spots, detail=_FOUND)
    return replace(finding, spots=spots, quote=quote(value))


def _has_secret(spots: Iterable[At]) -> bool:
    return any(spot.is_secret for spot in spots)


def _falls_short(member: Member, is_inverted: bool) -> bool:
    unit = member.record
    if unit.status != "answered" or not is_number(unit.answer) or unit.weight == 0:
        return False
    return bool(unit.answer > 0 if is_inverted != ((unit.weight or 0) < 0) else unit.answer < 1)


def _points(member: Member) -> str:
    weight, result = member.record.weight, member.record.answer
    if not weight:
        return ""
    points = round(-weight * result if weight < 0 else weight * (1 - result), 4)
    amount = f"{as_text(float(points))} point{'' if points == 1 else 's'}"
    return f"A penalty of {amount}." if weight < 0 else f"Missed {amount}."


def _is_in(spot: At, others: Sequence[At]) -> bool:
    def holds(other: At) -> bool:
        if other.start is None or other.end is None:
            return spot.path == other.path or spot.path.startswith(
                (f"{other.path}.", f"{other.path}[")
            )
        return spot.path == other.path and other.start <= (spot.start or 0) < other.end

    return any(map(holds, others))


def _places(spots: Sequence[At]) -> list[Place]:
    if not spots:
        return []
    found = (Place(s.path, s.start, s.end) for s in spots if not s.path.startswith(UNPLACED))
    return list(dict.fromkeys(found))


def _worded(causes: Sequence[Cause]) -> str:
    lines = []
    for policy, group in groupby(causes, lambda cause: cause.policy):
        own = list(dict.fromkeys(filter(None, map(_line, group))))
        if len(own) > _MOST_LINES + 1:
            own[_MOST_LINES:] = [f"… and {len(own) - _MOST_LINES} more"]
        # What went wrong comes first, since programs and reports show a reason's first line.
        lines += [*own, f"Rule: {policy}"] if policy else own
    return "\n".join(lines)


def _line(cause: Cause) -> str:
    if not cause.places and not cause.quote:
        return cause.detail
    where = ", ".join(map(str, cause.places[:_MOST_PLACES_IN_A_LINE]))
    where += ", …" * (len(cause.places) > _MOST_PLACES_IN_A_LINE)
    what = " – ".join(filter(None, (cause.quote, cause.detail)))
    return ": ".join(filter(None, (where, what)))
