"""What a rule can read about one run of the application: a case, its turns and its calls.

These classes hold data that has been read. `readers` makes them from any provider's shapes.
"""

from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, SkipValidation
from pydantic_core import from_json

from dagjudge.errors import DagjudgeError
from dagjudge.model.spans import Span, parent_positions

_REASONING_KEYS = ("reasoning", "reasoning_content", "thinking")


class CaseError(DagjudgeError):
    """A case, or a file of cases, cannot be read."""


class ToolCall(BaseModel):
    """One call of a tool.

    `arguments` is a map, or the text as sent if that is no JSON object, or None if the log did
    not record them. `output` is what the tool returned, and `failed` says whether it failed.
    """

    model_config = ConfigDict(frozen=True, extra="allow", defer_build=True)

    name: str = Field(min_length=1)
    arguments: Any = Field(default_factory=dict)
    output: Any = None
    failed: bool = False

    __slots__ = ("_result",)

    @property
    def result(self) -> Any:
        """The output, as data where it is JSON text. All rules share the one value."""
        try:
            return object.__getattribute__(self, "_result")
        except AttributeError:
            result = self.output
        if isinstance(result, str):
            with suppress(ValueError, RecursionError):
                result = from_json(result, allow_inf_nan=False)
        object.__setattr__(self, "_result", result)
        return result


class Turn(BaseModel):
    """One message of a conversation: its `role`, its text as `content`, and its `tools_called`."""

    model_config = ConfigDict(frozen=True, extra="allow", defer_build=True)

    role: str
    content: SkipValidation[str] = ""  # Validation would turn a TextWithMedia into plain text.
    retrieval_context: list[str] | None = None
    tools_called: list[ToolCall] | None = None
    hidden_reasoning: str | None = Field(default=None, exclude=True, repr=False)
    """From thinking blocks. It is left out of the dump, which is what a judge sees."""

    @property
    def reasoning(self) -> Any:
        """What the model thought and the user did not see, or None."""
        extra = self.model_extra or {}
        kept = (extra[key] for key in _REASONING_KEYS if key in extra)
        return self.hidden_reasoning or next(kept, None)

    @property
    def attachments(self) -> Any:
        """The images, audio and files of the message, or None."""
        media = list(getattr(self.content, "media", ()))
        return media or (self.model_extra or {}).get("attachments")

    def undumped(self) -> dict[str, Any]:
        """What the dump leaves out and a stored turn needs: the reasoning and the media."""
        more: dict[str, Any] = {}
        if self.hidden_reasoning:
            more["hidden_reasoning"] = self.hidden_reasoning
        if media := getattr(self.content, "media", ()):
            own = (self.model_extra or {}).get("attachments") or []
            more["attachments"] = [*(own if isinstance(own, list | tuple) else [own]), *media]
        return more

    def stored(self) -> dict[str, Any]:
        """The turn for a run file."""
        fields = {name: value for name, value in self if value is not None}
        return fields | {"content": str(self.content)} | self.undumped()


class MetricCall(BaseModel):
    """A metric to run, with its arguments. `name` is what its result is called."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    metric: str = Field(min_length=1)
    arguments: dict[str, Any] = Field(default_factory=dict)
    name: str | None = None


class CaseData(BaseModel):
    """The fields of one thing to judge. An absent field is None, never an empty list or map.

    Make one with `dagjudge.Case`, the subclass that reads each field from any known shape.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    id: str | None = None
    input: Any = None
    output: Any = None
    expected_output: Any = None
    context: list[str] | None = None
    retrieval_context: list[str] | None = None
    tools_called: list[ToolCall] | None = None
    expected_tools: list[ToolCall] | None = None
    tools: list[str] | None = None
    """The names of the tools that the agent was offered."""
    turns: list[Turn] | None = None
    spans: list[Span] | None = None
    contestants: dict[str, Any] | None = None
    duration: float | None = None
    metadata: dict[str, Any] | None = None
    attributes: dict[str, Any] | None = None
    usage: dict[str, Any] | None = None
    metrics: list[MetricCall] | None = None

    def replace(self, /, **fields: Any) -> Self:
        """A copy with these fields changed. None makes a field absent."""
        return self.model_copy(update=fields)

    @property
    def folder(self) -> Path | None:
        """The folder of the file that the case was read from, if it was."""
        return None

    def why_absent(self, field: str) -> str:
        """The sentences that tell a user why the case has nothing in `field`."""
        return f"The case has no `{field}`."

    def stored(self) -> dict[str, Any]:
        """The fields that are there, for a run file. Users' values and `Media` stay as they are."""
        fields = {name: value for name, value in self.__dict__.items() if value is not None}
        if self.spans:
            pairs = zip(self.spans, parent_positions(self.spans), strict=True)
            fields["spans"] = [span.model_dump() | {"parent": parent} for span, parent in pairs]
        if self.turns:
            fields["turns"] = [turn.stored() for turn in self.turns]
        return fields

    def __eq__(self, other: object) -> bool:
        return isinstance(other, CaseData) and self.__dict__ == other.__dict__
