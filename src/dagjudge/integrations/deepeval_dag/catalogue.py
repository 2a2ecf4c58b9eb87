"""The standard metric that stands for each of DeepEval's."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from dagjudge.compiler.library import STANDARD
from dagjudge.integrations.deepeval_dag.spelling import Names
from dagjudge.language.literals import quoted
from dagjudge.model.values import printable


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

    def call(self, theirs: Mapping[str, Any]) -> str | None:
        """The node's head and block, or None if a setting that it needs was not saved."""
        saved = {ours: theirs.get(setting) for ours, setting in self.settings.items()}
        given = {ours: text for ours, value in saved.items() if (text := _written(value))}
        given.update(self.arguments)
        if not given.keys() >= set(STANDARD[self.name].signature.required):
            return None
        call = ", ".join(f"{name} = {value}" for name, value in given.items())
        head = f"std.{self.name}({call})" if call else f"std.{self.name}"
        return f"{head} {{\nwith {self.fields}\n}}" if self.fields else head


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
    """The name of the standard metric for one of DeepEval's, and what follows `use NAME:`."""
    theirs = metric_class.removesuffix("Metric")
    ours = _COUNTERPARTS.get(theirs) or Counterpart(Names(()).new(theirs, "metric"))
    call = ours.call(_with_derived(settings)) if ours.name in STANDARD else None
    return (ours.name, call) if call else None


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
        return quoted("\n".join(map(printable, re.split(r"\r\n?|\n", value))))
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return f"[{', '.join(str(_written(item)) for item in value)}]"
    return None
