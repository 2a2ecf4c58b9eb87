"""The turns of a conversation, from messages in any known format."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, ValidatorFunctionWrapHandler, WrapValidator

from dagjudge.errors import listed
from dagjudge.model.case import Turn
from dagjudge.readers.lists import as_list, as_texts
from dagjudge.readers.messages.parts import ROLES, stored_media, with_media
from dagjudge.readers.messages.plain import plain_turns
from dagjudge.readers.messages.reader import read_turns
from dagjudge.readers.tool_calls import read_call, restored_calls


def turn_fields(message: Any) -> Any:
    """The fields of a Turn, from a message that has been read."""
    if type(message) is Turn:
        return message
    turn = {key: item for key, item in message.items() if key != "tool_call_id"}
    if (calls := as_list(turn.pop("tool_calls", turn.pop("tools_called", None)))) is not None:
        turn["tools_called"] = list(map(read_call, calls))
    if "retrieval_context" in turn:
        turn["retrieval_context"] = as_texts(turn["retrieval_context"])
    return turn


def restored_turn(stored: Mapping[str, Any] | Turn) -> Turn:
    """The turn that a run file holds, without the checks that a log gets."""
    if isinstance(stored, Turn):
        return stored
    fields = dict(stored)
    fields["content"] = with_media(fields.get("content", ""), stored_media(fields))
    if calls := fields.get("tools_called"):
        fields["tools_called"] = restored_calls(calls)
    return Turn.model_construct(**fields)


def _read(value: Any, validate: ValidatorFunctionWrapHandler) -> list[Turn] | None:
    if (items := as_list(value)) is None:
        return None
    if turns := plain_turns(items):
        return turns
    are_turns = all(isinstance(item, Turn) for item in items)
    return _with_both_sides(validate(items if are_turns else read_turns(items, keep=Turn)))


def _with_both_sides(turns: list[Turn] | None) -> list[Turn] | None:
    """Other roles may take part, but not in place of those that rules look for."""
    roles = dict.fromkeys(turn.role for turn in turns or ())
    others = [role for role in roles if role not in ROLES]
    if others and "assistant" not in roles:
        raise ValueError(f"no role is `assistant`, but there is {listed(others)}. Rename it")
    return turns


Turns = Annotated[list[Annotated[Turn, BeforeValidator(turn_fields)]] | None, WrapValidator(_read)]
