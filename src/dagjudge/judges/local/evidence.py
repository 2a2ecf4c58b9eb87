"""The evidence as a premise: all of it if it is short, else the sentences that bear on a claim."""

import json
import math
import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from dagjudge.functions.segments import sentences
from dagjudge.judges.local.text import terms
from dagjudge.model.values import as_text

# Sizes are in bytes of UTF-8, because a token is four or five bytes in most scripts.
_READ_IN_FULL = 700
_LONGEST_PREMISE = 1200
_LONGEST_SENTENCE = 600
_FEWEST_SENTENCES = 3
_PASSAGE_NUMBER = re.compile(r"(?im)^(?:(?:\[\d+\]|passage \d+:)\s*)+")


class Evidence:
    """The sentences of some JSON values, and the words that they hold."""

    def __init__(self, values: Iterable[Any]) -> None:
        found = (sentence for value in values for sentence in _passages(_unpacked(value)))
        self.sentences = list(dict.fromkeys(part for text in found for part in _parts(text)))
        self._terms = [terms(sentence) for sentence in self.sentences]
        self.terms: set[str] = set().union(*self._terms)
        self.is_short = sum(map(_size, self.sentences)) <= _READ_IN_FULL

    def closest(self, claim: str) -> list[int]:
        """The places of the sentences to read, best first. Together they cover the claim's terms.

        A term counts for more the fewer sentences hold it.
        """
        wanted = terms(claim)
        shared = {place: held & wanted for place, held in enumerate(self._terms)}
        holders = Counter(term for held in shared.values() for term in held)

        def weight(held: set[str]) -> float:
            return math.fsum(math.log((len(self.sentences) + 1) / holders[term]) for term in held)

        chosen: list[int] = []
        room = _LONGEST_PREMISE
        while shared:
            best = max(shared, key=lambda p: (weight(shared[p] & wanted), weight(shared[p])))
            room -= _size(self.sentences[best])
            is_enough = len(chosen) >= _FEWEST_SENTENCES and not shared[best] & wanted
            if chosen and not self.is_short and (is_enough or room < 0):
                break
            wanted = wanted - shared.pop(best)
            chosen.append(best)
        return chosen

    def premise(self, places: Iterable[int]) -> str:
        """Those sentences, in the order of the evidence."""
        return " ".join(self.sentences[place] for place in sorted(places))


def prose(value: Any) -> str:
    """JSON data as plain text, which is what the models were trained on."""
    if isinstance(value, Mapping):
        return "; ".join(f"{name}: {prose(item)}" for name, item in _fields(value)) or "(none)"
    if isinstance(value, list | tuple):
        items = [prose(item) for item in value]
        # The model sees no line breaks, so something else must keep the items apart.
        ended = [item if item.endswith((".", "!", "?")) else f"{item};" for item in items[:-1]]
        return " ".join(ended + items[-1:]) or "(none)"
    return as_text(value).strip() or "(empty)"


def _passages(value: Any) -> list[str]:
    """The value's sentences, each with the key or the speaker that it stood under."""
    if isinstance(value, Mapping):
        return [f"{name}: {part}" for name, item in _fields(value) for part in _passages(item)]
    if isinstance(value, list | tuple):
        return [part for item in value for part in _item_passages(item)]
    return sentences(as_text(value))


def _item_passages(item: Any) -> list[str]:
    """A short record stays whole, since its price means nothing apart from its name."""
    if isinstance(item, Mapping) and len(whole := prose(item)) <= 200:
        return [whole]
    return _passages(item)


def _fields(value: Mapping[str, Any]) -> list[tuple[str, Any]]:
    if "role" in value and "content" in value:
        rest = [(key, item) for key, item in value.items() if key not in ("role", "content")]
        return [(as_text(value["role"]), value["content"] or ""), *(f for f in rest if f[1])]
    return list(value.items())


def _unpacked(value: Any) -> Any:
    """The value without the numbers of its passages, and with JSON text read as data."""
    if isinstance(value, list | tuple):
        return [_unpacked(item) for item in value]
    if not isinstance(value, str):
        return value
    texts: list[Any] = _PASSAGE_NUMBER.split(value)
    for place, text in enumerate(texts):
        if text.startswith(("{", "[")):
            with suppress(ValueError, RecursionError):
                texts[place] = json.loads(text, parse_float=str)
    return texts


def _parts(sentence: str) -> list[str]:
    """The sentence, or pieces of it if it is a text without full stops."""
    if (size := _size(sentence)) <= _LONGEST_SENTENCE:
        return [sentence]
    return textwrap.wrap(sentence, len(sentence) * _LONGEST_SENTENCE // size // 2)


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))
