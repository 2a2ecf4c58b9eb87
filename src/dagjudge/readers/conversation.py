"""The turns of a conversation."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SkipValidation,
    model_validator,
)

from dagjudge.errors import listed
from dagjudge.readers.lists import Texts, as_list
from dagjudge.readers.messages.parts import ROLES, Message
from dagjudge.readers.tool_calls import ToolCall, ToolCalls

__all__ = ["ToolCall", "Turn", "Turns"]

_REASONING_KEYS = ("reasoning", "reasoning_content", "thinking")


class Turn(BaseModel):
    """One message of a conversation: its `role`, its text as `content`, and its `tools_called`."""

    model_config = ConfigDict(frozen=True, extra="allow", defer_build=True)

    role: str
    content: SkipValidation[str] = ""  # Validation would turn a TextWithMedia into plain text.
    retrieval_context: Texts = None
    tools_called: ToolCalls = None
    hidden_reasoning: str | None = Field(default=None, exclude=True, repr=False)
    """From thinking blocks. It is left out of the dump, which is what a judge sees."""

    @model_validator(mode="before")
    @classmethod
    def _from_any_shape(cls, value: Any) -> Any:
        if not isinstance(value, Message):
            from dagjudge.readers.messages.reader import read_turns

            messages = read_turns([value])
            if len(messages) != 1:
                raise ValueError(f"this is {len(messages)} turns. Give it as one of `turns`")
            [value] = messages
        turn = {key: item for key, item in value.items() if key != "tool_call_id"}
        if "tool_calls" in turn:
            turn["tools_called"] = turn.pop("tool_calls")
        return turn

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
            own = as_list((self.model_extra or {}).get("attachments")) or ()
            more["attachments"] = [*own, *media]
        return more

    def stored(self) -> dict[str, Any]:
        """The turn for a run file."""
        fields = {name: value for name, value in self if value is not None}
        return fields | {"content": str(self.content)} | self.undumped()

    @classmethod
    def restore(cls, stored: Mapping[str, Any]) -> "Turn":
        """The turn that a run file holds, without the checks that a log gets."""
        from dagjudge.readers.messages.parts import stored_media, with_media

        fields = dict(stored)
        fields["content"] = with_media(fields.get("content", ""), stored_media(fields))
        if calls := fields.get("tools_called"):
            fields["tools_called"] = restored(ToolCall, calls)
        return cls.model_construct(**fields)


def restored(model: type[Turn] | type[ToolCall], items: list[Any]) -> list[Any]:
    """Stored turns or calls as objects."""
    return [model.restore(item) if isinstance(item, Mapping) else item for item in items]


def _read(value: Any) -> list[Any] | None:
    items = as_list(value)
    if items is None or all(isinstance(item, Turn) for item in items):
        return items
    from dagjudge.readers.messages.reader import read_turns

    return read_turns(items, keep=Turn)


def _with_both_sides(turns: list[Turn] | None) -> list[Turn] | None:
    """Other roles may take part, but not in place of those that rules look for."""
    roles = dict.fromkeys(turn.role for turn in turns or ())
    others = [role for role in roles if role not in ROLES]
    if others and "assistant" not in roles:
        raise ValueError(f"no role is `assistant`, but there is {listed(others)}. Rename it")
    return turns


Turns = Annotated[list[Turn] | None, BeforeValidator(_read), AfterValidator(_with_both_sides)]
