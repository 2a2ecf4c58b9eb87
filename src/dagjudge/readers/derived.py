"""The fields that a case takes from its trace, its turns and its output."""

import json
from collections import Counter
from collections.abc import Iterable
from typing import Any

from dagjudge.model.case import CaseData, ToolCall, Turn
from dagjudge.model.values import plain
from dagjudge.readers.messages.values import (
    envelope_turns,
    reply_of,
    response_turns,
    with_media_values,
)
from dagjudge.readers.tool_calls import tools_in
from dagjudge.readers.traces.trace import Trace, read_trace

REPLIES = ("output", "expected_output", "contestants")
"""The fields in which a provider's response stands for its text."""


def derive(case: CaseData) -> dict[str, Any]:
    """Fills in a newly validated case. Returns what it replaced, as given, and the `trace`."""
    fields = case.__dict__
    trace = trace_of(case)
    if trace:
        _take_from(trace, case)
    if fields["tools"] is None:
        offers = (trace and trace.tools) or tools_in(fields["input"]) or _tools_of(fields["output"])
        fields["tools"] = offers or None
    _make_distinct(fields)
    if fields["tools_called"] is None:
        calls = _calls(case, trace, case.output)
        fields["tools_called"] = calls if isinstance(calls, list) else None
    if fields["tools_called"] and fields["turns"]:
        fields["tools_called"] = _tied(
            fields["tools_called"], _calls_of(fields["turns"]), bool(fields["spans"])
        )
    given = {name: fields[name] for name in ("input", *REPLIES) if fields[name] is not None}
    for name, value in given.items():
        try:
            fields[name] = value if name == "input" else _without_envelope(name, value, fields)
        except ValueError:
            fields[name] = None  # `why_not_derived` gives the cause.
        if type(fields[name]) in (list, dict) and name != "contestants":
            fields[name] = with_media_values(value)
    replaced = {name: value for name, value in given.items() if fields[name] is not value}
    return replaced | {"trace": trace} if trace else replaced


def _tools_of(output: Any) -> list[str]:
    """OpenAI's Responses repeat the tools of their request."""
    is_response = isinstance(output, dict) and output.get("object") == "response"
    return tools_in(output) if is_response else []


def _without_envelope(name: str, value: Any, fields: dict[str, Any]) -> Any:
    """The text of a provider's response. Any other value stays as it is."""
    if name == "contestants":
        texts = {key: _without_envelope("output", each, fields) for key, each in value.items()}
        return value if all(texts[key] is value[key] for key in value) else texts
    if (turns := envelope_turns(value)) is None:
        return value
    if name == "expected_output" and (calls := _calls_of(turns)):
        fields["expected_tools"] = fields.get("expected_tools") or calls
        if not reply_of(turns):  # Or any other response that has only calls would equal it.
            raise ValueError("it has only calls, which are in `expected_tools`")
    return reply_of(turns)


def has_derived_calls(case: CaseData, output: Any) -> bool:
    """Whether `tools_called` is what the case would take from its other fields and this output."""
    return case.tools_called == _calls(case, trace_of(case), output)


def why_not_derived(case: CaseData, field: str, given: Any) -> str:
    """Why a field is absent, or nothing if no other could give it.

    `given` is the field as it was given; for `tools_called` it is the output.
    """
    trace = trace_of(case)
    if field == "tools_called":
        return why if isinstance(why := _calls(case, trace, given), str) else ""
    try:
        if field in REPLIES and given is not None:
            _without_envelope(field, given, {})
    except ValueError as error:
        return f"The response in it gives no text: {error}."
    return trace.why_absent.get(field, "") if trace else ""


def trace_of(case: CaseData) -> Trace | None:
    """What the case's spans say. They are read once."""
    kept: Trace | None = (case.__pydantic_private__ or {}).get("trace")
    if kept and kept.spans is case.spans:
        return kept
    return read_trace(case.spans) if case.spans else None


def _take_from(trace: Trace, case: CaseData) -> None:
    """What a case states, even as None, it keeps."""
    wanted = {"input", "output", "retrieval_context", "turns"} - case.model_fields_set
    if case.input is not None or case.output is not None:
        wanted.discard("turns")  # Its prompts are the application's, not what the user said.
    if case.context is not None:
        wanted.discard("retrieval_context")
    for name in wanted:
        case.__dict__[name] = getattr(trace, name)


def _calls_of(turns: Iterable[Turn]) -> list[ToolCall]:
    return [call for turn in turns if turn.tools_called for call in turn.tools_called]


def _calls(case: CaseData, trace: Trace | None, output: Any) -> list[ToolCall] | str | None:
    """The calls; or why they are unknown, where "none" would be a false answer."""
    turns = [] if trace and case.turns == trace.turns else case.turns or []
    calls = _calls_of(turns) if turns else None
    is_traced = trace is not None and (trace.ran_tools or not calls)
    if trace and is_traced and (trace.is_known or not turns):
        if (calls := trace.tools_called) is None:
            return trace.why_absent["tools_called"]
    elif [turn.role for turn in turns].count("tool") > len(calls or ()):
        return "Its turns hold the result of a call that they do not show."
    try:
        said = _output_turns(output)
    except ValueError as error:
        return f"Its output was not understood: {error}."
    if said is None:
        return calls
    # The output often repeats the last turn, or is the whole conversation again.
    repeats_all = is_traced or any(turn.role != "assistant" for turn in said)
    repeated = Counter(map(_request, calls or () if repeats_all else _calls_of(turns[-1:])))
    calls = list(calls or ())
    for call in _calls_of(said):
        repeated[_request(call)] -= 1
        if repeated[_request(call)] < 0 and not (is_traced and _is_unrecorded_in(calls, call)):
            calls.append(call)
    return calls


def _is_unrecorded_in(calls: list[ToolCall], call: ToolCall) -> bool:
    return any(each.arguments is None and each.name == call.name for each in calls)


def _output_turns(output: Any) -> list[Turn] | None:
    if output is None or isinstance(output, int | float):
        return None
    return response_turns(output)


def _request(call: ToolCall) -> str:
    return json.dumps([call.name, plain(call.arguments)], sort_keys=True)


def _tied(calls: list[ToolCall], of_turns: list[ToolCall], is_traced: bool) -> list[ToolCall]:
    """The calls, each as the very object that a turn holds if one holds its equal."""
    held = set(map(id, of_turns))
    if held.issuperset(map(id, calls)):
        return calls
    taken = set(map(id, calls))
    free: dict[str, list[ToolCall]] = {}
    for call in of_turns:
        if id(call) not in taken:
            free.setdefault(json.dumps(plain(call), sort_keys=True), []).append(call)
    if not is_traced:
        # Where the turns hold a call more or less often than the list, which is which is unknown.
        listed = Counter(json.dumps(plain(c), sort_keys=True) for c in calls if id(c) not in held)
        free = {request: same for request, same in free.items() if len(same) == listed[request]}
    # From the end, because a trace's turns may start with the calls of earlier traces.
    tied = []
    for call in reversed(calls):
        equal = None if id(call) in held else free.get(json.dumps(plain(call), sort_keys=True))
        tied.append(equal.pop() if equal else call)
    return tied[::-1]


def _make_distinct(fields: dict[str, Any]) -> None:
    """Copies each turn or call that was given twice, so that an object names one place."""
    seen: set[int] = set()

    def distinct(items: list[Any], among: set[int]) -> list[Any]:
        result = []
        for item in items:
            result.append(item.model_copy() if id(item) in among else item)
            among.add(id(result[-1]))
        return result

    held = [*(fields["turns"] or ()), *_calls_of(fields["turns"] or ())]
    seen.update(map(id, held))
    if len(seen) < len(held):
        seen.clear()
        fields["turns"] = turns = distinct(fields["turns"], seen)
        for index, turn in enumerate(turns):
            calls = distinct(turn.tools_called or [], seen)
            if any(new is not old for new, old in zip(calls, turn.tools_called or (), strict=True)):
                turns[index] = turn.model_copy(update={"tools_called": calls})
    if fields["tools_called"]:
        fields["tools_called"] = distinct(fields["tools_called"], set())
        seen.update(map(id, fields["tools_called"]))
    if fields["expected_tools"]:
        fields["expected_tools"] = distinct(fields["expected_tools"], seen)
