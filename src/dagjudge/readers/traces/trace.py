"""The fields of a case that a trace holds."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from dagjudge.model.case import ToolCall, Turn
from dagjudge.model.spans import Span
from dagjudge.model.values import as_text
from dagjudge.readers.lists import MALFORMED, chunk_text, parsed
from dagjudge.readers.messages.parts import Message, first
from dagjudge.readers.messages.reader import is_conversation, read_messages
from dagjudge.readers.messages.values import as_response, as_turns
from dagjudge.readers.tool_calls import as_arguments
from dagjudge.readers.traces.conventions import (
    HOW_TO_NAME,
    REDACTED,
    names_its_tools,
    offered_tools,
)
from dagjudge.readers.traces.steps import Cut, Step, shows_a_convention, steps_of, unknown
from dagjudge.readers.traces.transcript import Transcript

_FIELDS = ("input", "output", "turns", "retrieval_context", "tools_called")
_NAMES_A_TOOL = re.compile(r"(^|[._])(tool|function_?call)([._]?call)?[._]?(name|args|arguments)$")
_CUT_MESSAGES = re.compile(
    r'\s*[\[{]\s*[\[{"].*"(role|messages|choices|candidates)"\s*:', re.DOTALL
)
_STOPPED_FOR_A_CALL = re.compile(r"tool[_-](calls?|use)|function_call")


@dataclass
class Trace:
    """A field that the trace does not give is None, and `why_absent` has a sentence for it."""

    spans: Sequence[Span]
    input: Any = None
    output: Any = None
    retrieval_context: list[str] | None = None
    turns: list[Turn] | None = None
    tools_called: list[ToolCall] | None = None
    tools: list[str] | None = None
    why_absent: dict[str, str] = field(default_factory=dict)
    is_known: bool = True
    """It says something about calls, if only that they cannot be read."""
    ran_tools: bool = False
    conversation: list[Turn] = field(default_factory=list)
    """The turns, even if they hold no reply."""
    given: int = 0
    """How many of them the first request was given. An earlier trace may have had those."""
    executed: list[ToolCall] = field(default_factory=list)
    """The calls that have a span."""

    @contextmanager
    def reading(self, step: Step | None, *fields: str) -> Iterator[None]:
        """What is not understood in the block leaves these fields absent."""
        try:
            yield
        except (ValueError, *MALFORMED) as error:
            what = f"The span `{step.span.name}`" if step else "Its trace"
            for name in fields:
                self.why_absent.setdefault(name, f"{what} was not understood: {error}.")


def read_trace(spans: Sequence[Span]) -> Trace:
    """What the spans say. What cannot be read makes only the fields that need it absent."""
    trace = Trace(spans)
    with trace.reading(None, *_FIELDS):
        steps = steps_of(spans)
        requests = [step for step in steps if step.kind == "model"]
        _read_ends(trace, steps, [step for step in requests if not step.tool])
        with trace.reading(None, "retrieval_context"):
            _read_passages(trace, steps)
        with suppress(ValueError, *MALFORMED):  # Then the tools on offer are unknown.
            offers = (offered_tools(step.span, step) for step in requests)
            trace.tools = list(dict.fromkeys(name for names in offers for name in names)) or None
        _read_conversation(trace, steps, requests)
    for name in _FIELDS:
        if _is_redacted(value := getattr(trace, name)):
            trace.why_absent.setdefault(name, "Its tracer hid the text.")
        if name in trace.why_absent:
            setattr(trace, name, None)
        elif value is None:
            trace.why_absent[name] = "Its trace does not record it."
    return trace


def _is_redacted(value: Any) -> bool:
    if isinstance(value, list):
        return any(map(_is_redacted, value))
    text = value.content if isinstance(value, Turn) else value
    return isinstance(text, str) and text in REDACTED


def _outermost(steps: Sequence[Step], requests: Sequence[Step], end: str) -> Step | None:
    """The span nearest the root that recorded its input or output, and stands for the whole run."""
    if requests:
        chain, step = [], requests[0 if end == "input" else -1].parent
        while step:
            chain.append(step)
            step = step.parent
        candidates = chain[::-1]
    else:
        outer = [s for s in steps if not s.tool and s.kind in (None, "other")]
        candidates = sorted(outer if end == "input" else outer[::-1], key=lambda s: s.span.depth)
    return next((step for step in candidates if getattr(step, end) is not None), None)


def _read_ends(trace: Trace, steps: Sequence[Step], requests: Sequence[Step]) -> None:
    for step in filter(None, (_outermost(steps, requests, "input"), *requests[:1])):
        with trace.reading(step, "input"):
            asked = _question(step.input)
            # The user's words in a request say more than the arguments of some function.
            trace.input = asked if isinstance(asked, str) or trace.input is None else trace.input
        if isinstance(trace.input, str):
            break
    outer = _outermost(steps, requests, "output")
    if requests:
        with trace.reading(requests[-1], *(() if outer else ("output",))):
            trace.output = _last_reply(_response_messages(requests[-1].output))
    if outer:
        with trace.reading(outer, "output"):
            trace.output = _answer(outer.output, trace.output)


def _read_passages(trace: Trace, steps: Sequence[Step]) -> None:
    retrievals = [step for step in steps if step.kind == "retrieval"]
    # A retriever around others, or a reranker after them, decides what the model got.
    outer = [s for s in retrievals if not (s.parent and s.parent.kind == "retrieval")]
    kinds = ("openinference.span.kind", "mlflow.spanType")
    rerankers = [s for s in outer if "RERANKER" in str(first(s.span.attributes, *kinds))]
    found = [_passages(step.output) for step in rerankers or outer]
    if found and None not in found:
        trace.retrieval_context = [text for each in found for text in each or ()]


def _read_conversation(trace: Trace, steps: Sequence[Step], requests: Sequence[Step]) -> None:
    transcript = Transcript({name for step in steps for name in step.not_tools or ()})
    has_messages = any(step.output is not None for step in requests)
    own_requests = [step for step in requests if not step.tool]
    agent = None if has_messages else _outermost(steps, own_requests, "output")
    has_input = has_reply = False
    for step in requests:
        if not step.tool:
            with trace.reading(step, "turns"):
                messages = _given(step) or ([] if has_input else _opening(steps))
                transcript.add_input(messages, step.position if has_input else -1)
                has_input |= bool(messages)
        with trace.reading(step, "turns", "tools_called"):
            said = _response_messages(step.output)
            transcript.add_output(said or [], step.position, is_heard=not step.tool)
            has_reply = has_reply if step.tool else said is not None
    if not has_input:
        with trace.reading(agent, "turns"):
            transcript.add_input(_opening(steps), -1)
    if agent:
        with trace.reading(agent, "turns", "tools_called"):
            reply = agent.output if as_response(_whole(agent.output)) else trace.output
            transcript.add_input(_response_messages(reply) or [], len(steps))
            has_reply = True
    tools = [step for step in steps if step.kind == "tool"]
    transcript.add_tools(tools)
    trace.ran_tools = bool(tools)
    _take_turns(trace, transcript, has_reply)
    would_show_calls = shows_a_convention(steps) or any(names_its_tools(s.span) for s in steps)
    if why := _unread_calls(steps, transcript):
        trace.why_absent.setdefault("tools_called", why)
    elif not trace.tools_called and not would_show_calls:
        trace.why_absent.setdefault("tools_called", unknown("calls"))
        trace.is_known = False
    if "tools_called" in trace.why_absent:  # Or a rule on the turns' calls would find none.
        trace.why_absent.setdefault("turns", trace.why_absent["tools_called"])


def _given(step: Step) -> list[Message] | None:
    messages, system = _request_messages(step.input), step.system
    if messages and system and messages[0].get("role") != "system":
        return read_messages([{"role": "system", "content": system}]) + messages
    return messages


def _opening(steps: Sequence[Step]) -> list[Message]:
    """The start of the conversation, where no request recorded it."""
    outer = _outermost(steps, (), "input")
    return (outer and _request_messages(outer.input)) or []


def _take_turns(trace: Trace, transcript: Transcript, has_reply: bool) -> None:
    messages = list(transcript.messages())
    replies = [message for message in messages if message.get("role") == "assistant"]
    if replies and trace.output and not (replies[-1]["content"] or replies[-1]["tool_calls"]):
        replies[-1]["content"] = as_text(trace.output)  # It was given as a structured answer.
    if replies and trace.retrieval_context is not None:
        replies[-1].setdefault("retrieval_context", trace.retrieval_context)
    turns = as_turns(messages)
    asked = [id(fields) for message in messages for fields in message.get("tool_calls") or ()]
    made = dict(zip(asked, (c for turn in turns for c in turn.tools_called or ()), strict=True))
    trace.tools_called = [made[id(call.fields)] for call in transcript.calls]
    trace.executed = [made[id(call.fields)] for call in transcript.calls if call.has_run]
    trace.conversation, trace.given = turns, transcript.given
    if has_reply and replies:
        trace.turns = turns


def _unread_calls(steps: Sequence[Step], transcript: Transcript) -> str | None:
    """A sign that the trace made calls other than those that were read."""
    names = {str(call.fields.get("name")) for call in transcript.calls}
    for step in steps:
        held = step.span.attributes
        if step.kind is None and not step.tool:
            keys = [key for key in held if _NAMES_A_TOOL.search(key)]
            if keys and names.isdisjoint(str(held[key]) for key in keys):
                return f"The attribute `{keys[0]}` shows a call that is not read. {HOW_TO_NAME}"
        reason = first(held, "gen_ai.response.finish_reasons", "ai.response.finishReason")
        is_answer = bool(step.not_tools) or step.output is not None
        if not names and not is_answer and _STOPPED_FOR_A_CALL.search(str(reason)):
            return f"The span `{step.span.name}` ended in a call that the trace does not record."
    if transcript.has_stray_result and not names:
        return "Its trace holds the result of a call that it does not record."
    return None


_QUESTION_KEYS = ("input", "question", "query", "prompt", "user_input", "message", "inputs")
_ANSWER_KEYS = ("output", "answer", "response", "result", "completion", "text", "outputs")


def _whole(recorded: Any) -> Any:
    """What a span recorded, parsed. Raises ValueError if the tracer left a part of it out."""
    if isinstance(recorded, Cut):
        raise ValueError(recorded.why)
    value = parsed(recorded)
    if isinstance(value, str) and _CUT_MESSAGES.match(value[:1000]) and value is recorded:
        raise ValueError("its messages were cut short, as by `OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT`")
    return value


def _request_messages(recorded: Any) -> list[Message] | None:
    """The messages that a model was given, or None if they were not recorded."""
    value = _bare_input(recorded)
    if isinstance(value, str):
        value = {"role": "user", "content": value}
    if not is_conversation(value):
        return None
    return read_messages(value if isinstance(value, list) else [value])


def _response_messages(recorded: Any) -> list[Message] | None:
    """The messages of a model's response, or None if they were not recorded."""
    if recorded is None:
        return None
    value = _whole(recorded)
    text = as_text(value if isinstance(value, str) else recorded)
    return read_messages(as_response(value) or [{"role": "assistant", "content": text}])


def _bare_input(recorded: Any) -> Any:
    """The input without what a decorator put around it: text or messages, where it is either."""
    value = _whole(recorded)
    while isinstance(value, Mapping) and not is_conversation(value):
        match value:
            case {"args": [only], "kwargs": {} as named} if not named:
                value = only
            case {"args": [], "kwargs": named}:
                value = named
            case _ if (inner := first(value, *_QUESTION_KEYS)) is not None:
                value = inner
            case _ if len(value) == 1 and is_conversation(only := next(iter(value.values()))):
                value = only
            case _:
                break
    match value:
        case [str(prompt)]:
            return prompt
    return value


def _question(recorded: Any) -> Any:
    """What the user last said in an input. One that holds no messages is given as it is."""
    messages = _request_messages(recorded)
    if messages is None:
        return None if (given := _bare_input(recorded)) in ("", {}, []) else given
    return next((m["content"] for m in reversed(messages) if m.get("role") == "user"), None)


def _answer(recorded: Any, reply: Any = None) -> Any:
    """What an application's output says. `reply` is what its last model request said."""
    value = _whole(recorded)
    if isinstance(reply, str) and parsed(reply) == value:
        return reply  # Text that is JSON stays text.
    while (items := as_response(value)) is None:
        if not isinstance(value, Mapping) or (inner := first(value, *_ANSWER_KEYS)) is None:
            return value
        value = inner
    return _last_reply(read_messages(items))


def _last_reply(messages: list[Message] | None) -> Any:
    """The assistant's final text, or its calls if it has no text."""
    replies = [each for each in messages or () if each.get("role") == "assistant"]
    if not replies:
        return None
    calls = [
        {"name": call.get("name"), "arguments": as_arguments(call.get("arguments", {}))}
        for call in replies[-1].get("tool_calls", ())
    ]
    return replies[-1]["content"] or calls or ""


def _passages(recorded: Any) -> list[str] | None:
    """The texts of retrieved documents, or None if any was recorded without its text."""
    value = _whole(recorded)
    if isinstance(value, Mapping):
        value = first(value, "documents", "nodes", "results", "output") or value
    texts = [chunk_text(item) for item in (value if isinstance(value, list) else [value])]
    return None if None in texts else [text for text in texts if text is not None]
