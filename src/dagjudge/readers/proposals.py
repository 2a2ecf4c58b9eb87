"""The tool calls that an agent proposes at the end of a conversation, for the guard."""

from typing import Any

from dagjudge.model.case import CaseError, ToolCall, Turn
from dagjudge.readers.case import Case, make_case
from dagjudge.readers.lists import as_list
from dagjudge.readers.messages.reader import read_turns
from dagjudge.readers.tool_calls import call_fields


def read_proposal(case: Case, messages: Any, call: Any) -> tuple[Case, list[ToolCall]]:
    """The case with the proposed calls in its turns, and those calls. Raises CaseError.

    `messages` are the case's turns as they were given. Without `call`, the calls of the last turn
    are proposed. If results follow that turn, so are those of its calls which have none yet.
    """
    turns = case.turns or []
    if turns and case.tools_called is None:
        raise CaseError(case.why_absent("tools_called"))
    last = next((turn for turn in reversed(turns) if turn.role != "tool"), None)
    made = (last and last.tools_called) or []
    waiting = [each for each in made if each.output is None]
    if call is None:
        held = {id(each) for turn in turns for each in turn.tools_called or ()}
        if not held.issuperset(map(id, case.tools_called or ())):
            raise CaseError("it has calls outside its turns. Give the proposed one as `call`")
        if not turns:
            raise CaseError("it has no turns, and no `call` was given")
        return case, made if last is turns[-1] else waiting
    proposed = _calls_in(call)
    found = [_among(waiting, each, messages, call) for each in proposed]
    if new := [each for each, same in zip(proposed, found, strict=True) if same is None]:
        turns = [*turns, Turn(role="assistant", tools_called=new)]
        calls = [*(case.tools_called or ()), *new]
        case = case.model_copy(update={"turns": turns, "tools_called": calls})
    return case, [same or each for each, same in zip(proposed, found, strict=True)]


def _calls_in(call: Any) -> list[ToolCall]:
    """One call in any shape, or those of a message or a response."""
    try:
        calls = make_case({"tools_called": call}).tools_called
    except CaseError:
        if not (calls := make_case({"output": call}).tools_called):
            raise
    if not calls:
        raise CaseError("`call` holds no call")
    return [each.model_copy() for each in calls]


def _among(waiting: list[ToolCall], call: ToolCall, messages: Any, given: Any) -> ToolCall | None:
    """The waiting call that this one is. Of equal ones the last, unless an id says which."""
    same = [each for each in waiting if (each.name, each.arguments) == (call.name, call.arguments)]
    if len(same) > 1 and not isinstance(given, list | tuple):
        read = [m for m in read_turns(as_list(messages) or (), keep=Turn) if isinstance(m, dict)]
        requests: Any = next((m["tool_calls"] for m in reversed(read) if m.get("tool_calls")), [])
        ids = [request.get("id") for request in requests if "output" not in request]
        if len(ids) == len(waiting) and (id := call_fields(given).get("id")) and id in ids:
            return next((each for each in same if each is waiting[ids.index(id)]), same[-1])
    return same[-1] if same else None
