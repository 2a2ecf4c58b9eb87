"""Why a score was lost: which of the walk's notes matter, where they lie, and under what policy.

It runs only where a score is below 1, or where a rule reads a node's `.reason`.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from dagjudge.engine import words
from dagjudge.engine.operators import is_number
from dagjudge.engine.origins import UNPLACED, At
from dagjudge.engine.scope import Cited, Compared, Found, Member, Note, Outcome, Said, Scope
from dagjudge.engine.stops import Skipped
from dagjudge.model.result import PER_UNIT_KINDS, Cause, Place, Step


@dataclass(slots=True)
class _Finding:
    node: str
    policy: str
    detail: str = ""
    spots: list[At] = field(default_factory=list)
    quote: str = ""
    is_fact: bool = False
    """It gives a value in the rule's own terms, which an author's words make needless."""
    is_match: bool = False
    """Finding something was the failure. It may be a secret, so nothing near it is quoted."""
    step: Step | None = None
    """The check whose own reason it is."""

    def saying(self, detail: str, *, is_fact: bool = False) -> _Finding:
        return _Finding(self.node, self.policy, detail, is_fact=is_fact)


@dataclass(frozen=True, slots=True)
class _Setting:
    """Where a walk lies among the metrics that use one another."""

    prefix: str = ""
    policy: str = ""
    is_in_unit: bool = False


_OUTERMOST = _Setting()


def causes_of(outcome: Outcome) -> list[Cause]:
    """The causes of a lost score. The steps and units behind them get their places and reasons."""
    found = _Search().of_result(outcome, _OUTERMOST, is_inverted=False)
    if any(finding.is_match for finding in found):
        found = [f for f in found if f.spots or f.is_match or not f.is_fact]
    for step in {id(f.step): f.step for f in found if f.step}.values():
        step.reason = words.lines(f.detail for f in found if f.step is step)
    return [
        Cause(node=f.node, policy=f.policy, places=_places(f.spots), quote=f.quote, detail=f.detail)
        for f in found
    ]


def said_of(outcome: Outcome) -> str:
    """The reason for a result that lost nothing: what judges, functions and verdicts said."""
    if not (outcome.decision or outcome.gates or outcome.scope.notes or outcome.scope.inner):
        return outcome.step.reason
    return words.lines(_sayings(outcome, set(), is_cited=False))


def own_reason(outcome: Outcome) -> str:
    """A node's `.reason`. A rule may put it into a prompt, so it has no place and no policy."""
    step, value = outcome.step, outcome.value
    if outcome.stop or (step.question is not None and not outcome.scope.members):
        return step.reason
    if value is False or (outcome.is_score and value < 1) or step.kind == "check":
        return words.reason([replace(c, places=[], policy="") for c in causes_of(outcome)])
    return said_of(outcome)


def _sayings(outcome: Outcome, seen: set[int], *, is_cited: bool) -> Iterator[str]:
    step, scope = outcome.step, outcome.scope
    if id(step) in seen:
        return
    seen.add(id(step))
    if step.reason:
        yield words.citation(step, outcome.value) if is_cited else step.reason
    if scope.inner:
        yield from _sayings(scope.inner, seen, is_cited=is_cited)
    read = [note.outcome for note in scope.notes if isinstance(note, Cited)]
    for other in (*read, *(outcome.decision or ())[:1], *outcome.gates):
        yield from _sayings(other, seen, is_cited=True)


class _Search:
    """Goes from a result down to the notes that lowered it, and visits each step once."""

    def __init__(self) -> None:
        self._seen: set[int] = set()

    def of_result(self, outcome: Outcome, setting: _Setting, is_inverted: bool) -> list[_Finding]:
        found = self._of_answer(outcome, setting, is_inverted)
        if outcome.decision:
            more = self._of_answer(outcome.decision[0], setting, outcome.decision[1])
            has_words = any(not finding.is_fact for finding in found)
            found += [f for f in more if f.spots or f.is_match or not (has_words and f.is_fact)]
        for gate in outcome.gates:
            if not gate.scope.members and not gate.scope.inner:
                found += self._of_answer(gate, setting, False)
        if not found:
            last = outcome.decision[0] if outcome.decision else outcome
            value = words.node_value(last.step.node, last.value)
            found = [_blank(last, setting).saying(value, is_fact=True)]
        return found

    def _of_answer(self, outcome: Outcome, setting: _Setting, is_inverted: bool) -> list[_Finding]:
        step = outcome.step
        if id(step) in self._seen:
            return []
        self._seen.add(id(step))
        blank = _blank(outcome, setting)
        if isinstance(outcome.stop, Skipped):
            return [blank.saying(outcome.stop.reason, is_fact=True)]
        scope = outcome.scope.traced()
        if scope.members:
            return self._of_members(scope, step, blank, setting, is_inverted)
        if scope.inner:
            inside = _Setting(f"{blank.node}.", blank.policy, setting.is_in_unit)
            return self.of_result(scope.inner, inside, is_inverted)
        if step.question is not None:
            return [blank.saying(words.judgement(step, outcome.value))]
        found = self._of_notes(scope, blank, setting, is_inverted)
        own = [finding for finding in found if finding.node == blank.node]
        step.places = _places([spot for finding in own for spot in finding.spots]) or step.places
        if scope.words:
            return [blank.saying(scope.words), *found]
        for finding in own:
            finding.step = step
        return found

    def _of_members(
        self, scope: Scope, step: Step, blank: _Finding, setting: _Setting, is_inverted: bool
    ) -> list[_Finding]:
        short = [member for member in scope.members if _falls_short(member, is_inverted)]
        short.sort(key=lambda member: -abs(member.record.weight or 0))
        found = [blank.saying(scope.words)] if scope.words and short else []
        found = [] if setting.is_in_unit else found
        # The nodes below an `on` are the metric's own, and have no prefix.
        is_own = step.kind in PER_UNIT_KINDS
        inside = _Setting(f"{blank.node}.", blank.policy, True)
        inside = replace(setting, is_in_unit=True) if is_own else inside
        for member in short:
            unit = member.record
            if member.scope.inner:
                is_penalty = (unit.weight or 0) < 0
                inner = self.of_result(member.scope.inner, inside, is_inverted != is_penalty)
            elif unit.judge:
                inner = [blank.saying(unit.reason)]
            else:
                inner = self._of_notes(member.scope, blank, setting, is_inverted)
            found += _of_unit(member, inner, inner[0] if is_own else blank)
        return found

    def _of_notes(
        self, scope: Scope, blank: _Finding, setting: _Setting, is_inverted: bool
    ) -> list[_Finding]:
        found: dict[object, _Finding] = {}
        with_match = {id(note.witness) for note in scope.notes if isinstance(note, Found)}
        for note in scope.notes:
            if isinstance(note, Cited):
                cited = self._of_cited(note.outcome, setting, is_inverted != note.is_inverted)
                found |= {id(finding): finding for finding in cited}
                continue
            for finding in _of_note(note, blank, id(note.witness) in with_match):
                spots = tuple((spot.path, spot.start, spot.end) for spot in finding.spots)
                if any(key := spots or (finding.detail, finding.quote)):
                    same = found.setdefault(key, finding)
                    if same is not finding:
                        same.detail = words.lines([*same.detail.split("\n"), finding.detail])
        return list(found.values())

    def _of_cited(self, outcome: Outcome, setting: _Setting, is_inverted: bool) -> list[_Finding]:
        value = outcome.value
        if outcome.is_score or isinstance(value, bool):
            is_short = value > 0 if is_inverted else value < 1
            return self.of_result(outcome, setting, is_inverted) if is_short else []
        found = self._of_answer(outcome, setting, is_inverted)
        return [finding for finding in found if finding.spots or outcome.label]


def _blank(outcome: Outcome, setting: _Setting) -> _Finding:
    node = outcome.step.node
    return _Finding(setting.prefix + node, outcome.scope.walk.policy(node, setting.policy))


def _of_note(note: Note, blank: _Finding, has_match: bool) -> Iterator[_Finding]:
    """`has_match` says that a pattern found something in the note's witness."""
    is_authored = isinstance(note, Said) and note.is_authored
    finding = blank.saying(words.fact(note), is_fact=not is_authored)
    witness = list(note.witness[1].spots()) if note.witness else []
    is_hidden = bool(note.witness) and (has_match or _has_secret(witness))
    if is_authored and is_hidden:
        yield finding
    if isinstance(note, Found) or (is_hidden and not has_match):
        spots = (list(note.origin.spots()) if isinstance(note, Found) else []) or witness
        detail = words.FOUND_HERE if spots else words.FOUND_SOMEWHERE
        yield replace(finding, detail=detail, spots=spots, is_fact=True, is_match=True)
    elif note.witness and not is_hidden:
        yield replace(finding, spots=witness, quote=words.quote(note.witness[0]))
    elif not note.witness:
        finding.spots = list(note.origin.spots()) if isinstance(note, Compared) else []
        yield finding


def _of_unit(member: Member, inner: Sequence[_Finding], owner: _Finding) -> list[_Finding]:
    """One finding for the unit, or those that lie at finer places inside it."""
    unit, spots = member.record, list(member.origin.spots())
    finer = [f for f in inner if f.spots and (not spots or all(_is_in(s, spots) for s in f.spots))]
    taken = set(map(id, finer))
    rest = [finding for finding in inner if id(finding) not in taken]
    is_secret = _has_secret(spots) or any(finding.is_match for finding in inner)
    has_words = any(not finding.is_fact for finding in rest)
    told = [f for f in rest if f.is_match or not (f.is_fact and (is_secret or has_words))]
    detail = words.lines(finding.detail for finding in (*told, *finer[:1]))
    unit.places, unit.reason = _places(spots), unit.reason or detail
    detail = f"{words.lost_points(unit)} {detail}".strip()
    if finer:
        return [replace(finer[0], detail=detail, is_fact=False, step=None), *finer[1:]]
    shown = "" if is_secret else words.quote(member.shown)
    policy = next((finding.policy for finding in rest), owner.policy)
    return [_Finding(owner.node, policy, detail, spots, shown, is_match=is_secret)]


def _has_secret(spots: Iterable[At]) -> bool:
    return any(spot.is_secret for spot in spots)


def _falls_short(member: Member, is_inverted: bool) -> bool:
    unit = member.record
    if unit.status != "answered" or not is_number(unit.answer) or unit.weight == 0:
        return False
    return bool(unit.answer > 0 if is_inverted != ((unit.weight or 0) < 0) else unit.answer < 1)


def _is_in(spot: At, others: Sequence[At]) -> bool:
    def holds(other: At) -> bool:
        if other.start is None or other.end is None:
            below = f"{other.path}.", f"{other.path}["
            return spot.path == other.path or spot.path.startswith(below)
        return spot.path == other.path and other.start <= (spot.start or 0) < other.end

    return any(map(holds, others))


def _places(spots: Sequence[At]) -> list[Place]:
    found = (Place(s.path, s.start, s.end) for s in spots if not s.path.startswith(UNPLACED))
    return list(dict.fromkeys(found))
