"""Two outputs of one case, with the words that only one of them has."""

import re
from itertools import groupby

from rapidfuzz.distance import Indel

from dagjudge.model.case import CaseData
from dagjudge.model.case_result import CaseResult
from dagjudge.model.values import as_text

Pieces = list[tuple[str, bool]]
"""A text in order. Each piece says whether the other text lacks it."""
_WORD = re.compile(r"[\u2e80-\ud7ff]\s*|\w+\s*|\W\s*")
"""Chinese, Japanese and Korean are compared by character."""
_MOST_WORDS = 20_000
_SHORTEST_MATCH = 12
_CONTEXT, _MOST_CHARACTERS = 60, 500


def output_changes(old: CaseResult, new: CaseResult) -> tuple[Pieces, Pieces]:
    """Only the first 20,000 words are compared. The rest is marked whole if it differs."""
    words = [_WORD.findall(_output_text(judged.case)) for judged in (old, new)]
    for own in words:
        own[_MOST_WORDS:] = ["".join(own[_MOST_WORDS:])]
    pieces: tuple[Pieces, Pieces] = [], []
    blocks = Indel.opcodes(*([word.strip() for word in own] for own in words))
    for n, block in enumerate(blocks):
        was = "".join(words[0][block.src_start : block.src_end])
        now = "".join(words[1][block.dest_start : block.dest_end])
        # A short match between two changes is mostly chance, and would cut them into shreds.
        is_chance = 0 < n < len(blocks) - 1 and len(was) < _SHORTEST_MATCH
        for side, text in zip(pieces, (was, now), strict=True):
            side += [(text, block.tag != "equal" or is_chance)] * bool(text)
    return _joined(pieces[0]), _joined(pieces[1])


def abridged(pieces: Pieces) -> Pieces:
    """Short enough for a table's cell: the first changes, with a little of what is around them."""
    kept, room = [], _MOST_CHARACTERS
    for text, is_changed in pieces:
        if not is_changed and len(text) > 3 * _CONTEXT:
            text = f"{text[:_CONTEXT]} … {text[-_CONTEXT:]}"
        kept.append((text[:room] + "…" * (len(text) > room), is_changed))
        if (room := room - len(text)) < 0:
            break
    return kept


def _joined(pieces: Pieces) -> Pieces:
    runs = groupby(pieces, key=lambda piece: piece[1])
    return [("".join(text for text, _ in own), is_changed) for is_changed, own in runs]


def _output_text(case: CaseData | None) -> str:
    """What the application said and called. Of a conversation, it has a line for each turn."""
    if case is None:
        return ""
    lines = []
    for turn in (turn for turn in case.turns or () if turn.role in ("user", "assistant")):
        lines += [f"{turn.role}: {as_text(turn.content)}"] * bool(turn.content)
        lines += [f"→ {call.name}({as_text(call.arguments)})" for call in turn.tools_called or ()]
    if not lines:
        lines += [f"→ {call.name}({as_text(call.arguments)})" for call in case.tools_called or ()]
    if (output := case.contestants if case.output is None else case.output) is not None:
        lines += [as_text(output)] * (f"assistant: {as_text(output)}" not in lines)
    return "\n".join(lines)
