"""The one place where causes become sentences, for someone who does not code."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime, time
from itertools import groupby
from typing import Any

from dagjudge.engine.operators import is_number
from dagjudge.engine.scope import Compared, Measure, Note, Said, Valued
from dagjudge.model.result import Cause, Step, Unit
from dagjudge.model.values import as_text, brief, counted, plain

FOUND_HERE = "The rule's pattern or text is found here."
FOUND_SOMEWHERE = "The rule's pattern or text is found."

_MOST_LINES = 8
_MOST_PLACES_IN_A_LINE = 3
_QUOTE_LENGTH = 100
_RELATIONS = {
    "==": ("equals", "differs from"),
    "!=": ("differs from", "equals"),
    "<": ("is less than", "is not less than"),
    "<=": ("is at most", "is more than"),
    ">": ("is more than", "is not more than"),
    ">=": ("is at least", "is less than"),
    "in": ("is in", "is not in"),
    "not in": ("is not in", "is in"),
    "holds": ("holds", "does not hold"),
    "lacks": ("does not hold", "holds"),
}
"""What is so where a comparison holds, and where it does not."""
_OF_TIMES = {
    "<": ("is before", "is not before"),
    "<=": ("is not after", "is after"),
    ">": ("is after", "is not after"),
    ">=": ("is not before", "is before"),
}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "in": "holds", "not in": "lacks"}
_STATES = {"exists": ("is missing", "is there"), "is_empty": ("is not empty", "is empty")}
_ASKS_FOR_STATE = re.compile(r"(exists|is_empty)\(((?:[^()]|\([^()]*\))+)\)")
_UNITS_OF_TIME = (("day", 86_400), ("hour", 3_600), ("minute", 60), ("second", 1))


def fact(note: Note) -> str:
    """What a note says, or nothing if it has no words that a reader would understand."""
    match note:
        case Said():
            return note.text
        case Valued(side=(str(name), value)):
            if asked := _ASKS_FOR_STATE.fullmatch(name):
                return f"{asked[2]} {_STATES[asked[1]][bool(value)]}."
            return f"{name} is {brief(value)}."
        case Compared():
            return _comparison(note)
    return ""


def _comparison(note: Compared) -> str:
    left, symbol, right = note.left, note.symbol, note.right
    if right.name and not left.name:
        left, symbol, right = right, _MIRRORED.get(symbol, symbol), left
    first, second = (_amount(side.value, note.measure) for side in (left, right))
    if first == second and left.value != right.value and note.measure in ("time", "duration"):
        first, second = brief(left.value), brief(right.value)
    relations = _RELATIONS | _OF_TIMES if note.measure == "time" else _RELATIONS
    relation = relations[symbol][not note.holds]
    if right.name:
        return f"{left.name} is {first}, and {right.name} is {second}."
    if not left.name:
        return f"{first} {relation} {second}."
    endings = {"equals": "", "differs from": f", not {second}"}
    return f"{left.name} is {first}{endings.get(relation, f', which {relation} {second}')}."


def _amount(value: Any, measure: Measure | None) -> str:
    if measure == "duration" and is_number(value):
        return _duration(float(value))
    if measure == "time" and is_number(value) and -6e10 < value < 2e11:
        moment = datetime.fromtimestamp(float(value), UTC)
        clock = f" {moment:%H:%M:%S}".removesuffix(":00") + " UTC"
        return moment.date().isoformat() + ("" if moment.time() == time() else clock)
    return brief(value)


def _duration(seconds: float) -> str:
    """The two largest units, as in `3 days 5 hours`. Up to two days it counts in hours."""
    if abs(seconds) < 60:
        return f"{as_text(round(seconds, 3))} second{'' if seconds == 1 else 's'}"
    left, parts = round(abs(seconds)), []
    for unit, size in _UNITS_OF_TIME[left < 2 * 86_400 :]:
        number, left = divmod(left, size)
        parts += [counted(number, unit)] if number else []
    return "-" * (seconds < 0) + " ".join(parts[:2])


def node_value(node: str, value: Any) -> str:
    """The last resort, where a node has nothing more to say."""
    return f"`{node}` is {brief(value)}."


def judgement(step: Step, value: Any) -> str:
    """A judge's answer, with its question and its reason."""
    answer = round(value, 2) if isinstance(value, float) else value
    asked = f"{brief(step.question, 160)[1:-1]} The judge answers {brief(answer)}."
    return f"{asked} {step.reason}".strip()


def citation(step: Step, value: Any) -> str:
    """What a node said, in the reason of a result that rests on it."""
    shown = round(value, 4) if isinstance(value, float) else value
    return f"{step.node} ({brief(shown, 30)}): {step.reason}"


def lost_points(unit: Unit) -> str:
    if not (weight := unit.weight):
        return ""
    points = round(-weight * unit.answer if weight < 0 else weight * (1 - unit.answer), 4)
    amount = f"{as_text(float(points))} point{'' if points == 1 else 's'}"
    return f"A penalty of {amount}." if weight < 0 else f"Missed {amount}."


def quote(value: Any) -> str:
    """A unit in a few words, as its owner would say it."""
    match data := plain(value):
        case {"role": str(role), "content": _}:
            said = [f"says {brief(data['content'], _QUOTE_LENGTH)}"] if data.get("content") else []
            made = data.get("tools_called")
            calls = ", ".join(map(_tool_name, made)) if isinstance(made, list) else ""
            acts = " and ".join([*said, f"calls {calls}"] if calls else said)
            return f"The {role} {acts or 'says nothing'}"
        case {"name": str(name), "arguments": Mapping() as arguments}:
            given = ", ".join(f"{key}: {brief(item, 40)}" for key, item in arguments.items())
            return f"{name}({brief(given, _QUOTE_LENGTH)[1:-1]})"
        case {"name": str(name)}:
            return name
        case {"input": str(asked), "output": str(replied)}:
            question = brief(asked, _QUOTE_LENGTH // 2)
            return f"{question} is answered with {brief(replied, _QUOTE_LENGTH)}"
        case {"$media": kind}:
            return f"the {kind}"
        case list() if 0 < len(data) <= 3:
            return ", ".join(map(quote, data))
    return "" if data is None or not as_text(data) else brief(data, _QUOTE_LENGTH)


def _tool_name(call: Any) -> str:
    return as_text(call.get("name", call) if isinstance(call, dict) else call)


def reason(causes: Sequence[Cause]) -> str:
    """What went wrong, and then the policy. Programs and reports show the first line."""
    parts = []
    for policy, group in groupby(causes, lambda cause: cause.policy):
        parts += [lines(map(_line, group)), f"Rule: {policy}" if policy else ""]
    return "\n".join(filter(None, parts))


def lines(texts: Iterable[str]) -> str:
    """Texts one to a line, without repeats, and only the first few of many."""
    kept = list(dict.fromkeys(filter(None, texts)))
    if len(kept) > _MOST_LINES + 1:
        kept[_MOST_LINES:] = [f"… and {len(kept) - _MOST_LINES} more"]
    return "\n".join(kept)


def _line(cause: Cause) -> str:
    if not cause.places and not cause.quote:
        return cause.detail
    where = ", ".join(map(str, cause.places[:_MOST_PLACES_IN_A_LINE]))
    where += ", …" * (len(cause.places) > _MOST_PLACES_IN_A_LINE)
    if "\n" in cause.detail:
        head = ": ".join(filter(None, (where, cause.quote)))
        return "\n  ".join([head, *cause.detail.split("\n")])
    what = " – ".join(filter(None, (cause.quote, cause.detail)))
    return ": ".join(filter(None, (where, what)))
