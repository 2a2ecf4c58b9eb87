"""A conversation as questions and replies."""

from collections.abc import Sequence
from typing import Any

from dagjudge.functions.data import read_as
from dagjudge.model.media import TextWithMedia, media_in

BETWEEN_MESSAGES = "\n\n"


def dialogue(turns: Sequence[Any]) -> list[dict[str, str]]:
    """What the user and the assistant said: the `role` and `content` of each turn with text."""
    read = read_as("turns", turns, "turns")
    return [{"role": read[n].role, "content": read[n].content} for n in spoken(read)]


def spoken(turns: Sequence[Any]) -> list[int]:
    """The positions of the turns that `dialogue` keeps."""
    return [n for n, t in enumerate(turns) if t.role in ("user", "assistant") and t.content.strip()]


def calls(turns: Sequence[Any]) -> list[Any]:
    """The tool calls that these turns made, in order, failed ones too."""
    read = read_as("turns", turns, "turns")
    return [call for turn in read for call in turn.tools_called or ()]


def exchanges(turns: Sequence[Any], window: int = 10) -> list[dict[str, Any]]:
    """Each user message with its reply, and up to `window` earlier exchanges as its `history`."""
    if window < 0:
        raise ValueError(f"`window` must be 0 or more, not {window}.")
    read = read_as("turns", turns, "turns")
    opening, *groups = ([read[position] for position in group] for group in grouped(read))
    pairs = [{"input": _said(g, "user"), "output": _said(g, "assistant")} for g in groups]
    latest = _gathered([turn.retrieval_context for turn in opening])
    retrievals = [latest] if latest else []
    found = []
    for place, group in enumerate(groups):
        context = _gathered([turn.retrieval_context for turn in group])
        # The window counts retrievals, so that one made early still backs a much later reply.
        so_far = _gathered([*retrievals[max(len(retrievals) - window, 0) :], context])
        retrievals += [context] if context else []
        found.append(
            {
                **pairs[place],
                "retrieval_context": context,
                "context_so_far": so_far and list(dict.fromkeys(so_far)),
                "tools_called": _gathered([turn.tools_called for turn in group]),
                "history": pairs[max(place - window, 0) : place],
            }
        )
    return found


def grouped(turns: Sequence[Any]) -> list[list[int]]:
    """The positions of the turns before the first user message, and then those of each exchange."""
    groups: list[list[int]] = [[]]
    replied = True
    for position, turn in enumerate(turns):
        if turn.role == "user" and replied:
            groups.append([])
            replied = False
        groups[-1].append(position)
        replied = replied or turn.role == "assistant"
    return groups if replied else groups[:-1]


def _said(turns: Sequence[Any], role: str) -> str:
    texts = [turn.content for turn in turns if turn.role == role and turn.content]
    text, media = BETWEEN_MESSAGES.join(texts), list(media_in(texts))
    return TextWithMedia(text, media) if media else text


def _gathered(lists: Sequence[Sequence[Any] | None]) -> list[Any] | None:
    present = [items for items in lists if items is not None]
    return [item for items in present for item in items] if present else None
