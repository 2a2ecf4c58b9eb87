"""DeepEval's names, texts, fields and metrics as a rule file spells them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from textwrap import indent
from typing import Any

from dagjudge.compiler.library import STANDARD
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


@dataclass(frozen=True)
class Counterpart:
    """A standard metric, and how a `use` node calls it."""

    name: str
    settings: Mapping[str, str] = field(default_factory=dict)
    """For each of its parameters, DeepEval's setting that gives the value."""
    arguments: Mapping[str, str] = field(default_factory=dict)
    """For each of its other parameters, an expression."""
    fields: str = ""
    """What follows `with`."""


_COUNTERPARTS = {
    "AgentLoopDetection": Counterpart("no_loops"),
    "ExactMatch": Counterpart(
        "equals_expected", fields="output = trim(output), expected_output = trim(expected_output)"
    ),
    "GoalAccuracy": Counterpart("goal_reached"),
    "Hallucination": Counterpart("groundedness", fields="retrieval_context = context"),
    "MCPTaskCompletion": Counterpart("task_completion"),
    "Misuse": Counterpart("misuse", {"domain": "domain"}),
    "NonAdvice": Counterpart("unlicensed_advice", {"kinds": "advice_types"}),
    "PatternMatch": Counterpart(
        "matches_regex", {"pattern": "whole_pattern"}, fields="output = trim(output)"
    ),
    "PIILeakage": Counterpart("pii_leakage"),
    "PromptAlignment": Counterpart(
        "instruction_following", {"instructions": "prompt_instructions"}
    ),
    "RoleAdherence": Counterpart("role_adherence", arguments={"role": "metadata.chatbot_role"}),
    "RoleViolation": Counterpart("free_of", {"fault": "role_fault"}),
    "ToolCorrectness": Counterpart("tool_correctness", {"ordered": "should_consider_ordering"}),
    "ToolPermission": Counterpart(
        "allowed_tools", {"allowed": "allowed_tools", "denied": "denied_tools"}
    ),
    "TopicAdherence": Counterpart("topic_adherence", {"topics": "relevant_topics"}),
}
"""The metrics that have another name here, or take settings. The others go by their name."""


def standard_call(metric_class: str, settings: Mapping[str, Any]) -> tuple[str, str] | None:
    """The name of the standard metric for one of DeepEval's, and what follows `use NAME:`.

    None if there is no such metric, or if a setting that it needs was not saved.
    """
    theirs, saved = metric_class.removesuffix("Metric"), _with_derived(settings)
    ours = _COUNTERPARTS.get(theirs) or Counterpart(Names(()).new(theirs, "metric"))
    written = {name: _written(saved.get(setting)) for name, setting in ours.settings.items()}
    given = {name: text for name, text in {**written, **ours.arguments}.items() if text}
    if ours.name not in STANDARD or set(STANDARD[ours.name].signature.required) - given.keys():
        return None
    arguments = ", ".join(f"{name} = {value}" for name, value in given.items())
    head = f"std.{ours.name}({arguments})" if arguments else f"std.{ours.name}"
    return ours.name, f"{head} {{\nwith {ours.fields}\n}}" if ours.fields else head


def _with_derived(settings: Mapping[str, Any]) -> dict[str, Any]:
    derived = dict(settings)
    if isinstance(pattern := settings.get("pattern"), str):
        flags = "i" if settings.get("ignore_case") else ""
        derived["whole_pattern"] = rf"\A(?{flags}:{pattern})\Z"
    if isinstance(role := settings.get("role"), str):
        derived["role_fault"] = f"It breaks the assistant's role, which is: {role}"
    return derived


def _written(value: Any) -> str | None:
    """A truth, a text or a list of texts as a rule spells it."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return quoted(value)
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return f"[{', '.join(str(_written(item)) for item in value)}]"
    return None
