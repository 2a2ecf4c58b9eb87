"""Finds a misspelt tool, which would make its metric skip every case and so pass."""

from collections.abc import Collection, Iterable

import regex

from dagjudge.engine.graph import BoundMetric
from dagjudge.engine.timeline import tool_matcher
from dagjudge.errors import listed
from dagjudge.model.case import CaseData

_MOST_NAMES = 10_000


class ToolNames:
    """The tools that rules name, beside those that the cases declare and call."""

    def __init__(self, rules: Collection[BoundMetric]) -> None:
        self._named = {tool: rule.name for rule in rules for tool in rule.definition.named_tools}
        parts = (part for rule in rules for part in (rule.definition, *rule.definition.used()))
        self._of_on = {tool for part in parts for tool in part.tools}
        self._declared: set[str] = set()
        self._called: set[str] = set()

    def __bool__(self) -> bool:
        return bool(self._named)

    def see(self, case: CaseData) -> None:
        if len(self._declared) + len(self._called) < _MOST_NAMES:
            self._declared.update(case.tools or ())
            self._called.update(call.name for call in case.tools_called or ())

    def misspelt(self) -> list[str]:
        """A sentence for each name that is not declared, but is close to one that is."""
        return list(dict.fromkeys(self.meant_among(self._declared).values()))

    def meant_among(self, declared: Collection[str]) -> dict[str, str]:
        """Each declared tool that a rule probably misspells, with the sentence that says so."""
        meant: dict[str, str] = {}
        for tool in self._unmatched(declared):
            if close := _close_to(tool, declared):
                slip = f"`{self._named[tool]}` names the tool `{tool}`, which no case declares."
                meant |= dict.fromkeys(close, f"{slip} Did you mean {listed(close, 'or')}?")
        return meant

    def never_called(self, *, only_close: bool) -> list[str]:
        """A sentence for each name that no case declares or calls."""
        sentences = []
        for tool in self._unmatched(self._declared | self._called):
            never = f"No case calls `{tool}`, which `{self._named[tool]}` names."
            if close := _close_to(tool, self._called):
                sentences.append(f"{never} Did you mean {listed(close, 'or')}?")
            elif tool in self._of_on and not only_close:
                sentences.append(never)
        return sentences

    def _unmatched(self, names: Collection[str]) -> list[str]:
        return [tool for tool in sorted(self._named) if not any(map(tool_matcher((tool,)), names))]


def _close_to(tool: str, names: Iterable[str]) -> list[str]:
    """The names that fit the pattern but for letter case and a letter or two."""
    slips = min(2, len(tool.replace("*", "")) // 3)
    pattern = ".*".join(map(regex.escape, tool.split("*")))
    close = regex.compile(f"(?i)(?:{pattern}){{e<={slips}}}")
    return sorted(name for name in names if len(name) < 200 and close.fullmatch(name))[:3]
