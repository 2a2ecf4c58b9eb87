"""DeepEval's names, texts and fields as a rule file spells them."""

import re
from collections.abc import Iterable, Sequence
from itertools import count
from textwrap import indent

from dagjudge.engine.types import FIELDS
from dagjudge.errors import DagjudgeError, suggest
from dagjudge.integrations._peers import OF_A_CONVERSATION
from dagjudge.language.literals import quoted
from dagjudge.language.syntax import RESERVED
from dagjudge.model.values import composed, printable

_KEYWORDS = {*RESERVED, *("and", "each", "else", "empty", "for", "if", "in", "or", "unsure")}
_MOST_WORDS = 4
_FILLERS = {"a", "an", "the", "is", "are", "does", "do", "did", "there", "of", "to", "actual"}

_SINGLE_TURN = {
    "actual_output": "output",
    **{name: name for name in ("input", "expected_output", "context", "retrieval_context")},
    **{name: name for name in ("tools_called", "expected_tools", "metadata")},
}
_OF_A_TURN = ("role", "content", "retrieval_context", "tools_called")
_IN_METADATA = (
    *(*OF_A_CONVERSATION, "tags"),
    *("mcp_servers", "mcp_tools_called", "mcp_resources_called", "mcp_prompts_called"),
)
CONVERSATIONAL = {"role", "content", *OF_A_CONVERSATION}
"""The JSON does not say that a DAG is for conversations. These parameters give it away."""


class Names:
    """Hands out identifiers, each once, and none that would hide a field."""

    def __init__(self, taken: Iterable[str] = (*FIELDS, "case", "std")) -> None:
        self._taken = {*_KEYWORDS, *taken}

    def new(self, title: str, kind: str) -> str:
        name = "_".join(_words(title)) or kind
        if not name.isidentifier() or name in _KEYWORDS or name in FIELDS:
            name = f"{kind}_{name}"
        numbered = (name if number == 1 else f"{name}_{number}" for number in count(1))
        name = next(free for free in numbered if free not in self._taken)
        self._taken.add(name)
        return name


def gist(question: str) -> str:
    """A title for a node that has no label."""
    return " ".join([word for word in _words(question) if word not in _FILLERS][:_MOST_WORDS])


def _words(text: str) -> list[str]:
    spaced = composed(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())
    return "".join(c if f"a{c}".isidentifier() and c != "_" else " " for c in spaced).split()


def literal(text: str) -> str:
    """The text in quotes, over several lines if it has several and no space would be lost."""
    lines = [printable(line) for line in re.split(r"\r\n?|\n", text)]
    if len(lines) == 1 or text != text.strip() or any(line != line.rstrip() for line in lines):
        return quoted("\n".join(lines))
    return '"""\n' + indent("\n".join([*(quoted(line)[1:-1] for line in lines), '"""']), "    ")


def seen(parameter: str, is_conversation: bool, window: Sequence[int] | None) -> str:
    """The clause of `sees` for one of `evaluation_params`."""
    if is_conversation and parameter in _OF_A_TURN:
        # Not a slice: a window that the conversation is too short for is an error there too.
        span = window and f"range({window[0]}, {window[1] + 1})"
        return f"turns = [turns[number] for number in {span}]" if span else "turns"
    if parameter in _IN_METADATA:
        return f"{parameter} = metadata.{parameter}"
    if parameter in _SINGLE_TURN:
        return _SINGLE_TURN[parameter]
    hint = suggest(parameter, [*_SINGLE_TURN, *_OF_A_TURN, *_IN_METADATA])
    raise DagjudgeError(f"A case has no field for the parameter `{parameter}`. {hint}")
