"""The shape and colour of each kind of node, and the colours of scores."""

from typing import NamedTuple

INK, MUTED, LINE, FADED, ERROR = "#1c2230", "#5d6677", "#6b7486", "#a9b0bd", "#b3128c"
_FAILING, _MIDDLING, _PASSING = "#d92d20", "#c98400", "#12915a"


class Look(NamedTuple):
    colour: str
    shape: str = "box"
    style: str = "filled"
    brackets: tuple[str, str] = ("[", "]")
    """Mermaid's way to write the shape."""


_LOOKS = {
    "check": Look("#4b5a72"),
    "require": Look("#0f766e", style="filled,bold"),
    "on": Look("#1f2937", "invhouse", brackets=("[\\", "/]")),
    "each": Look("#1f2937", "invhouse", brackets=("[\\", "/]")),
    "task": Look("#9a5b2c", "note", brackets=(">", "]")),
    "binary": Look("#2563eb", style="filled,rounded", brackets=("(", ")")),
    "nonbinary": Look("#7c3aed", "folder", brackets=("{{", "}}")),
    "geval": Look("#0b7fab", "tab", brackets=("[/", "\\]")),
    "qag": Look("#0d8577", "box3d", brackets=("[(", ")]")),
    "arena": Look("#c2410c", style="filled,diagonals", brackets=("[/", "/]")),
    "similar": Look("#be185d", "cds", brackets=("[\\", "\\]")),
    "use": Look("#4f46e5", "component", brackets=("[[", "]]")),
    "verdict": Look("#374151", style="filled,rounded,bold", brackets=("([", "])")),
    "skip": Look(LINE, style="filled,rounded,dashed", brackets=("([", "])")),
}


def look_of(kind: str) -> Look:
    return _LOOKS.get(kind, Look("#5b6b8c", style="filled,rounded", brackets=("(", ")")))


def score_colour(score: float) -> str:
    """From red at 0 through amber to green at 1."""
    if score < 0.5:
        return _mix(_FAILING, _MIDDLING, score * 2)
    return _mix(_MIDDLING, _PASSING, score * 2 - 1)


def tint(colour: str) -> str:
    return _mix(colour, "#ffffff", 0.92)


def _mix(first: str, second: str, share: float) -> str:
    channels = zip(bytes.fromhex(first[1:]), bytes.fromhex(second[1:]), strict=True)
    return "#" + bytes(round(a + (b - a) * share) for a, b in channels).hex()
