"""JSON data as prose, and the sentences of it that bear on a unit."""

import re
from collections.abc import Mapping
from typing import Any

from dagjudge.functions.segments import sentences
from dagjudge.judges.protocol import Question
from dagjudge.model.values import as_text, brief


def prose(value: Any) -> str:
    """The value without JSON's punctuation, some of which T5 has no token for."""
    if isinstance(value, Mapping):
        return "; ".join(f"{name}: {prose(item)}" for name, item in _fields(value)) or "(none)"
    if isinstance(value, list | tuple):
        items = [prose(item) for item in value]
        # The model sees no line breaks, so something else must keep the items apart.
        ended = [item if item.endswith((".", "!", "?")) else f"{item};" for item in items[:-1]]
        return " ".join(ended + items[-1:]) or "(none)"
    return as_text(value).strip() or "(empty)"


def named_texts(question: Question) -> dict[str, str]:
    """All that a question holds but its units, by the name that a message gives each part."""
    wording = [question.text, *question.steps, *(o.description or "" for o in question.options)]
    texts = {"the question": " ".join(wording)}
    texts |= {f"the option {brief(option.label)}": option.label for option in question.options}
    return texts | {f"`{name}`": prose(value) for name, value in question.evidence.items()}


def passages(value: Any) -> list[str]:
    """The value's sentences, each with the key or the speaker that it stood under."""
    if isinstance(value, Mapping):
        return [f"{name}: {part}" for name, item in _fields(value) for part in passages(item)]
    if isinstance(value, list | tuple):
        return [part for item in value for part in _item_passages(item)]
    return sentences(as_text(value))


def closest(unit: str, candidates: list[str], limit: int) -> list[int]:
    """The places of the candidates that between them hold most of the unit's words, best first."""
    wanted = _words(unit)
    shared = {place: _words(candidate) & wanted for place, candidate in enumerate(candidates)}
    chosen: list[int] = []
    while shared and len(chosen) < limit:
        best = max(shared, key=lambda place: (len(shared[place] & wanted), len(shared[place])))
        wanted = wanted - shared.pop(best)
        chosen.append(best)
    return chosen


def _item_passages(item: Any) -> list[str]:
    """A short record stays whole, since its price means nothing apart from its name."""
    if isinstance(item, Mapping) and len(whole := prose(item)) <= 200:
        return [whole]
    return passages(item)


def _fields(value: Mapping[str, Any]) -> list[tuple[str, Any]]:
    if "role" in value and "content" in value:
        rest = [(key, item) for key, item in value.items() if key not in ("role", "content")]
        return [(as_text(value["role"]), value["content"] or ""), *(f for f in rest if f[1])]
    return list(value.items())


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))
