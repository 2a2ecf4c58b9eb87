"""A conversation as questions and replies."""

from collections.abc import Sequence
from typing import Any

from dagjudge.functions.data import read_as


def exchanges(turns: Sequence[Any], window: int = 10) -> list[dict[str, Any]]:
    """Each user message with its reply, and up to `window` earlier exchanges as its `history`."""
    if window < 0:
        raise ValueError(f"`window` must be 0 or more, not {window}.")
    groups: list[list[Any]] = []
    replied = True
    for turn in read_as("turns", turns, "turns"):
        if turn.role == "user" and replied:
            groups.append([])
            replied = False
        if groups:
            groups[-1].append(turn)
        replied = replied or turn.role == "assistant"
    if not replied:
        groups.pop()
    pairs = [{"input": _said(g, "user"), "output": _said(g, "assistant")} for g in groups]
    return [
        {
            **pairs[place],
            "retrieval_context": _gathered([turn.retrieval_context for turn in group]),
            "tools_called": _gathered([turn.tools_called for turn in group]),
            "history": pairs[max(place - window, 0) : place],
        }
        for place, group in enumerate(groups)
    ]


def _said(turns: Sequence[Any], role: str) -> str:
    return "\n\n".join(turn.content for turn in turns if turn.role == role and turn.content)


def _gathered(lists: Sequence[Sequence[Any] | None]) -> list[Any] | None:
    present = [items for items in lists if items is not None]
    return [item for items in present for item in items] if present else None
