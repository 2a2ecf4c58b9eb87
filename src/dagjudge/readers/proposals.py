"""The tool calls that an agent proposes at the end of a conversation, for the guard."""

import re
from collections.abc import Mapping
from typing import Any

from dagjudge.model.case import CaseError, ToolCall, Turn
from dagjudge.model.values import brief
from dagjudge.readers.case import Case, make_case
from dagjudge.readers.lists import as_data, as_list, parsed
from dagjudge.readers.messages.reader import read_turns
from dagjudge.readers.tool_calls import call_fields

_NO_NAME = re.compile(r"[{(<\[\n]")


def read_proposal(case: Case, messages: Any, call: Any) -> tuple[Case, list[ToolCall]]:
    """The case with the proposed calls in its turns, and those calls. Raises CaseError.

    `messages` are the case's turns as they were given. Without `call`, the calls of the agent's
    last turn are proposed. If other turns follow it, only those that have no result yet are.
    """
    turns = case.turns or []
    if turns and case.tools_called is None:
        raise CaseError(case.why_absent("tools_called"))
    last = next(filter(_is_the_agents, reversed(turns)), None)
    made = (last and last.tools_called) or []
    waiting = [each for each in made if each.output is None]
    if call is not None:
        return _with_calls(case, last, waiting, messages, parsed(call))
    held = {id(each) for turn in turns for each in turn.tools_called or ()}
    if not held.issuperset(map(id, case.tools_called or ())):
        raise CaseError("it has calls outside its turns. Give the proposed one as `call`")
    if not turns:
        raise CaseError("it has no turns, and no `call` was given")
    return case, made if last is turns[-1] else waiting


def _is_the_agents(turn: Turn) -> bool:
    return bool(turn.tools_called or (turn.role == "assistant" and turn.content.strip()))


def _with_calls(
    case: Case, last: Turn | None, waiting: list[ToolCall], messages: Any, given: Any
) -> tuple[Case, list[ToolCall]]:
    """A call that the last turn already holds takes that place, with the arguments it has now."""
    proposed = _calls_in(given)
    ids = _ids_of(given, len(proposed)) if waiting else [None] * len(proposed)
    known = _waiting_ids(messages, len(waiting)) if any(ids) else [None] * len(waiting)
    free = list(zip(waiting, known, strict=True))
    swaps: dict[int, ToolCall] = {}
    for call, own in reversed(list(zip(proposed, ids, strict=True))):
        alike = [pair for pair in free if pair[0].name == call.name]
        equal = [pair for pair in alike if pair[0].arguments == call.arguments]
        # Once the conversation has moved on, an equal call with another id is a new one.
        has_moved_on = own and case.turns and last is not case.turns[-1]
        equal = [pair for pair in equal if not (has_moved_on and pair[1])]
        if same := [pair for pair in alike if own and pair[1] == own] or equal:
            free = [pair for pair in free if pair is not same[-1]]
            swaps[id(same[-1][0])] = call

    def swapped(calls: list[ToolCall] | None) -> list[ToolCall]:
        return [swaps.get(id(each), each) for each in calls or ()]

    turns = [
        turn.model_copy(update={"tools_called": swapped(turn.tools_called)})
        if turn is last and swaps
        else turn
        for turn in case.turns or ()
    ]
    if new := [call for call in proposed if not any(call is each for each in swaps.values())]:
        turns.append(Turn(role="assistant", tools_called=new))
    calls = [*swapped(case.tools_called), *new]
    return case.model_copy(update={"turns": turns, "tools_called": calls}), proposed


def _calls_in(call: Any) -> list[ToolCall]:
    """One call in any shape, or those of a message or a response."""
    if isinstance(data := as_data(call), Mapping):
        # One choice or candidate of a response, whose key would be taken for a tool's name.
        held = (data.get(key) for key in ("message", "content"))
        call = next((each for each in held if isinstance(each, Mapping) and "role" in each), call)
    try:
        calls = make_case({"tools_called": call}).tools_called
    except CaseError:
        if not (calls := make_case({"output": call}).tools_called):
            raise
    if not calls:
        raise CaseError("`call` holds no call")
    for each in calls:
        if _NO_NAME.search(each.name):
            raise CaseError(f"`call` is the text {brief(each.name)}, which is not a tool's name")
    return [each.model_copy() for each in calls]


def _ids_of(given: Any, count: int) -> list[Any]:
    """Those of calls that are given by themselves. The calls of a message are matched by value."""
    items = given if isinstance(given, list | tuple) else [given]
    try:
        fields = [call_fields(item) for item in items]
    except ValueError:
        fields = []
    are_calls = len(fields) == count and all("name" in each for each in fields)
    return [each.get("id") for each in fields] if are_calls else [None] * count


def _waiting_ids(messages: Any, count: int) -> list[Any]:
    """A ToolCall keeps no id, so those of the last turn's unanswered calls are read again."""
    read = [m for m in read_turns(as_list(messages) or (), keep=Turn) if isinstance(m, dict)]
    requests: Any = next((m["tool_calls"] for m in reversed(read) if m.get("tool_calls")), [])
    ids = [request.get("id") for request in requests if "output" not in request]
    return ids if len(ids) == count else [None] * count
