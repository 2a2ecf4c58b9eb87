"""Random conversations, written in every format and read again."""

import copy
import json
from pathlib import Path
from random import Random
from typing import NamedTuple

import pytest

from dagjudge import read_cases
from dagjudge.model.case import CaseError
from dagjudge.model.values import plain
from dagjudge.readers.case import make_case

WORDS = ["refund", "the", "order", "환불", "<b>", '"so"', "42", "{", "é", "null", "[1]", "a\nb"]


class Call(NamedTuple):
    id: str
    name: str
    arguments: dict
    result: str


class Said(NamedTuple):
    """A user's message, or one response of the model with the results of its calls."""

    role: str
    text: str
    calls: tuple = ()
    thought: str = ""


def conversation(random):
    def text():
        return " ".join(["Say", *random.choices(WORDS, k=random.randint(1, 4))])

    def call():
        arguments = {key: random.choice([1, text(), [2.5], {"on": True}]) for key in "xy"}
        arguments["order"] = random.getrandbits(20)
        name = random.choice(["find", "refund"])
        return Call(f"c{random.getrandbits(40)}", name, arguments, f"Got {text()}")

    said = []
    for _ in range(random.randint(1, 3)):
        said.append(Said("user", text()))
        for _ in range(random.randint(0, 2)):
            calls = tuple(call() for _ in range(random.randint(1, 3)))
            said.append(Said("assistant", random.choice([text(), ""]), calls, f"Hm. {text()}"))
        said.append(Said("assistant", text(), (), random.choice([f"Hm. {text()}", ""])))
    return said


def some(value, item):
    return [item] if value else []


def openai_chat(s):
    calls = [
        {
            "id": c.id,
            "type": "function",
            "function": {"name": c.name, "arguments": json.dumps(c.arguments)},
        }
        for c in s.calls
    ]
    message = {"role": s.role, "content": s.text or None, "tool_calls": calls or None}
    yield message | {"reasoning_content": s.thought or None}
    yield from ({"role": "tool", "tool_call_id": c.id, "content": c.result} for c in s.calls[::-1])


def openai_responses(s):
    summary = [{"type": "summary_text", "text": s.thought}]
    yield from some(s.thought, {"type": "reasoning", "id": "rs", "summary": summary})
    part = {"type": "input_text" if s.role == "user" else "output_text", "text": s.text}
    yield from some(s.text, {"type": "message", "role": s.role, "content": [part]})
    for c in s.calls:
        call = {"id": "fc", "call_id": c.id, "name": c.name, "arguments": json.dumps(c.arguments)}
        yield {"type": "function_call", "status": "completed", **call}
    yield from (
        {"type": "function_call_output", "call_id": c.id, "output": c.result} for c in s.calls
    )


def anthropic(s):
    parts = some(s.thought, {"type": "thinking", "thinking": s.thought, "signature": "s"})
    parts += some(s.text, {"type": "text", "text": s.text})
    parts += [
        {"type": "tool_use", "id": c.id, "name": c.name, "input": c.arguments} for c in s.calls
    ]
    results = [{"type": "tool_result", "tool_use_id": c.id, "content": c.result} for c in s.calls]
    return [
        {"role": s.role, "content": parts},
        *some(results, {"role": "user", "content": results}),
    ]


def gemini(s):
    parts = some(s.thought, {"text": s.thought, "thought": True}) + some(s.text, {"text": s.text})
    parts += [{"functionCall": {"name": c.name, "args": c.arguments}} for c in s.calls]
    results = [{"functionResponse": {"name": c.name, "response": c.result}} for c in s.calls]
    role = "user" if s.role == "user" else "model"
    return [{"role": role, "parts": parts}, *some(results, {"role": "user", "parts": results})]


def bedrock(s):
    parts = some(s.thought, {"reasoningContent": {"reasoningText": {"text": s.thought}}})
    parts += some(s.text, {"text": s.text})
    parts += [
        {"toolUse": {"toolUseId": c.id, "name": c.name, "input": c.arguments}} for c in s.calls
    ]
    results = [
        {"toolResult": {"toolUseId": c.id, "content": [{"text": c.result}]}} for c in s.calls
    ]
    return [
        {"role": s.role, "content": parts},
        *some(results, {"role": "user", "content": results}),
    ]


def langchain(s):
    parts = some(s.thought, {"type": "reasoning", "reasoning": s.thought}) + some(s.text, s.text)
    calls = [
        {"name": c.name, "args": c.arguments, "id": c.id, "type": "tool_call"} for c in s.calls
    ]
    kind = "human" if s.role == "user" else "ai"
    yield {"type": kind, "data": {"content": parts, "tool_calls": calls}}
    for c in s.calls:
        yield {"type": "tool", "data": {"content": c.result, "tool_call_id": c.id}}


def vercel(s):
    parts = some(s.thought, {"type": "reasoning", "text": s.thought})
    parts += some(s.text, {"type": "text", "text": s.text})
    results = []
    for c in s.calls:
        named = {"toolCallId": c.id, "toolName": c.name}
        parts.append({"type": "tool-call", **named, "input": c.arguments})
        results.append(
            {"type": "tool-result", **named, "output": {"type": "text", "value": c.result}}
        )
    return [
        {"role": s.role, "content": parts},
        *some(results, {"role": "tool", "content": results}),
    ]


def vercel_ui(s):
    parts = [{"type": "step-start"}, *some(s.thought, {"type": "reasoning", "text": s.thought})]
    parts += some(s.text, {"type": "text", "text": s.text, "state": "done"})
    for c in s.calls:
        ran = {"state": "output-available", "input": c.arguments, "output": c.result}
        parts.append({"type": f"tool-{c.name}", "toolCallId": c.id, **ran})
    return [{"id": "m", "role": s.role, "parts": parts}]


def sharegpt(s):
    text = f"<think>{s.thought}</think>{s.text}" if s.thought else s.text
    yield {"from": "human" if s.role == "user" else "gpt", "value": text}
    calls = json.dumps([{"name": c.name, "arguments": c.arguments} for c in s.calls])
    yield from some(s.calls, {"from": "function_call", "value": calls})
    yield from ({"from": "observation", "value": c.result} for c in s.calls)


def opentelemetry(s):
    parts = some(s.thought, {"type": "reasoning", "content": s.thought})
    parts += some(s.text, {"type": "text", "content": s.text})
    parts += [
        {"type": "tool_call", "id": c.id, "name": c.name, "arguments": c.arguments} for c in s.calls
    ]
    results = [{"type": "tool_call_response", "id": c.id, "response": c.result} for c in s.calls]
    return [{"role": s.role, "parts": parts}, *some(results, {"role": "tool", "parts": results})]


def inspect_ai(s):
    parts = some(s.thought, {"type": "reasoning", "reasoning": s.thought, "redacted": False})
    parts += some(s.text, {"type": "text", "text": s.text})
    calls = [{"id": c.id, "function": c.name, "arguments": c.arguments} for c in s.calls]
    yield {"role": s.role, "content": parts, "source": "generate", "tool_calls": calls or None}
    for c in s.calls:
        yield {"role": "tool", "content": c.result, "tool_call_id": c.id, "function": c.name}


def deepeval(s):
    """It has no turn for a result."""
    calls = [{"name": c.name, "input_parameters": c.arguments, "output": c.result} for c in s.calls]
    mcp = [{"name": c.name, "args": c.arguments, "result": c.result} for c in s.calls[1:]]
    more = {"tools_called": calls[:1], "mcp_tools_called": mcp, "reasoning": s.thought or None}
    return [{"role": s.role, "content": s.text, **more}]


def pydantic_ai(s):
    if s.role == "user":
        return [{"kind": "request", "parts": [{"part_kind": "user-prompt", "content": s.text}]}]
    parts = some(s.thought, {"part_kind": "thinking", "content": s.thought})
    parts += some(s.text, {"part_kind": "text", "content": s.text})
    results = []
    for c in s.calls:
        named = {"tool_name": c.name, "tool_call_id": c.id}
        parts.append({"part_kind": "tool-call", "args": c.arguments, **named})
        results.append({"part_kind": "tool-return", "content": c.result, **named})
    return [
        {"kind": "response", "parts": parts},
        *some(results, {"kind": "request", "parts": results}),
    ]


def pieces(text):
    return [text[at : at + 3] for at in range(0, len(text), 3)]


def openai_stream(s):
    if s.role == "user":
        return [{"role": "user", "content": s.text}]
    deltas = [{"role": "assistant", "content": ""}]
    deltas += [{"reasoning_content": piece} for piece in pieces(s.thought)]
    deltas += [{"content": piece} for piece in pieces(s.text)]
    for index, c in enumerate(s.calls):
        deltas.append({"tool_calls": [{"index": index, "id": c.id, "function": {"name": c.name}}]})
        for piece in pieces(json.dumps(c.arguments)):
            deltas.append({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
    chunks = [{"id": "r", "choices": [{"index": 0, "delta": delta}]} for delta in [*deltas, {}]]
    usage = {"id": "r", "object": "chat.completion.chunk", "choices": [], "usage": {}}
    return [*chunks, usage, *list(openai_chat(s))[1:]]


def anthropic_stream(s):
    if s.role == "user":
        return anthropic(s)
    blocks = [("thinking", {"thinking": ""}, "thinking_delta", "thinking", s.thought)]
    blocks.append(("text", {"text": ""}, "text_delta", "text", s.text))
    for c in s.calls:
        start = {"id": c.id, "name": c.name, "input": {}}
        blocks.append(
            ("tool_use", start, "input_json_delta", "partial_json", json.dumps(c.arguments))
        )
    events = [{"type": "message_start", "message": {"id": "m", "role": "assistant", "content": []}}]
    for index, (kind, start, step, key, text) in enumerate(blocks):
        at = {"index": index}
        events.append(
            {"type": "content_block_start", "content_block": {"type": kind, **start}, **at}
        )
        for piece in pieces(text):
            events.append(
                {"type": "content_block_delta", "delta": {"type": step, key: piece}, **at}
            )
        events.append({"type": "content_block_stop", **at})
    return [*events, {"type": "message_stop"}, *anthropic(s)[1:]]


def gemini_stream(s):
    said, *results = gemini(s)
    if s.role == "user":
        return [said]
    parts = [{"text": piece, "thought": True} for piece in pieces(s.thought)]
    parts += [{"text": piece} for piece in pieces(s.text)]
    parts += [part for part in said["parts"] if "functionCall" in part]
    contents = ({"role": "model", "parts": [part]} for part in parts)
    return [*({"responseId": "r", "candidates": [{"content": c}]} for c in contents), *results]


def split_by_block(s):
    """Each block is a message of its own, with the response's id."""
    said, *results = anthropic(s)
    shared = {} if s.role == "user" else {"id": "msg_1"}
    return [*({"role": s.role, "content": [part], **shared} for part in said["content"]), *results]


STREAMS = [openai_stream, anthropic_stream, gemini_stream, split_by_block]
FORMATS = [
    *(openai_chat, openai_responses, anthropic, gemini, bedrock, langchain),
    *(vercel, vercel_ui, sharegpt, opentelemetry, inspect_ai, deepeval, pydantic_ai),
]


def written(said, write):
    return [item for each in said for item in write(each)]


def heard(case):
    """What a rule can learn of the user's and the assistant's turns."""
    return [
        (
            turn.role,
            turn.content,
            [(c.name, c.arguments, c.output) for c in turn.tools_called or ()],
        )
        for turn in case.turns
        if turn.role != "tool"
    ]


@pytest.mark.parametrize("write", FORMATS + STREAMS)
def test_every_format_gives_the_same_turns(write):
    for seed in range(15):
        said = conversation(Random(seed))
        items = written(said, write)
        case = make_case({"turns": items})
        assert items == written(said, write)
        assert heard(case) == [(s.role, s.text, [c[1:] for c in s.calls]) for s in said]
        assert [t.reasoning or "" for t in case.turns if t.role != "tool"] == [
            s.thought for s in said
        ]
        results = [c.result for s in said for c in s.calls if write is not deepeval]
        assert sorted(t.content for t in case.turns if t.role == "tool") == sorted(results)
        assert len(case.tools_called) == sum(len(s.calls) for s in said)
        assert make_case(json.loads(json.dumps(plain(case.stored())))) == case


@pytest.mark.parametrize("write", FORMATS + STREAMS)
def test_every_format_gives_the_same_output(write):
    for seed in range(15):
        reply = conversation(Random(seed))[1]
        case = make_case({"output": list(write(reply))})
        assert case.output == reply.text
        assert [(c.name, c.arguments) for c in case.tools_called] == [c[1:3] for c in reply.calls]


@pytest.mark.parametrize(
    "file",
    [
        *("mlflow-trace/trace.json", "langsmith-runs/runs.jsonl", "langfuse-pages/pages.jsonl"),
        *("autogen/cases.jsonl", "smolagents/cases.jsonl"),
        *("codex-transcript/rollout.jsonl", "claude-transcript/session.jsonl"),
    ],
)
def test_every_file_gives_the_same_case(file):
    cases = list(read_cases(Path(__file__).parent / "inputs" / file))
    assert len(cases) == (2 if "cases" in file else 1)
    for case in cases:
        asked, *rest = heard(case)
        assert (asked[0], asked[1].removeprefix("New task:\n")) == ("user", "Is invoice 7 paid?")
        assert rest == [
            ("assistant", "", [("get_invoice", {"number": 7}, "paid")]),
            ("assistant", "It is paid.", []),
        ]
        assert [turn.role for turn in case.turns] == ["user", "assistant", "tool", "assistant"]
        assert case.tools_called == case.turns[1].tools_called
        if "cases" not in file:
            assert (case.input, case.output) == ("Is invoice 7 paid?", "It is paid.")


def places(value, said):
    """Each map and key that holds a turn's text, a call, or a call's name or arguments."""
    wanted = [s.text for s in said if s.text] + [c.name for s in said for c in s.calls]
    wanted = [json.dumps(text)[1:-1] for text in wanted]
    arguments = [c.arguments for s in said for c in s.calls if c.arguments]
    if isinstance(value, list):
        for item in value:
            yield from places(item, said)
    elif isinstance(value, dict) and value not in arguments:
        for key, item in value.items():
            is_arguments = item in arguments or item in map(json.dumps, arguments)
            if is_arguments or any(f'"{text}"' in json.dumps(item) for text in wanted):
                yield value, key, is_arguments
            yield from places(item, said)


@pytest.mark.parametrize("write", FORMATS)
def test_a_renamed_or_wrapped_key_gives_the_same_or_a_refusal(write):
    refused = 0
    for seed in range(40):
        random = Random(seed)
        said = conversation(random)
        right = heard(make_case({"turns": written(said, write)}))
        items = copy.deepcopy(written(said, write))
        holder, key, is_arguments = random.choice(list(places(items, said)))
        other = random.choice(["payload", "text", "data", "items", "message", "params", "zzz"])
        if other in holder:
            continue
        if is_arguments or random.random() < 0.5:  # Wrapped arguments are just other arguments.
            holder[other] = holder.pop(key)
        elif random.random() < 0.5:
            holder[other] = {key: holder.pop(key)}
        else:
            holder[key] = {other: holder[key]}
        try:
            case = make_case({"turns": items})
        except CaseError:
            refused += 1
        else:
            assert case.tools_called is None or heard(case) == right, (seed, holder)
    assert refused


def calls_in(*items):
    case = make_case({"turns": [{"role": "user", "content": "Go."}, *items]})
    calls = [(c.name, c.arguments, c.output, c.failed) for c in case.tools_called]
    return [turn.role for turn in case.turns[1:]], calls


def test_a_ui_message_is_a_turn_for_each_step():
    failed = {"type": "tool-pay", "state": "output-error", "input": {}, "errorText": "No funds."}
    step = {"type": "step-start"}
    message = {"role": "assistant", "parts": [step, failed, step, {"type": "text", "text": "No."}]}
    assert calls_in(message) == (
        ["assistant", "tool", "assistant"],
        [("pay", {}, "No funds.", True)],
    )


def test_the_older_ui_message():
    invocation = {
        "state": "result",
        "toolCallId": "1",
        "toolName": "pay",
        "args": {},
        "result": "ok",
    }
    message = {"role": "assistant", "content": "Paid.", "toolInvocations": [invocation]}
    assert calls_in(message) == (["assistant", "tool"], [("pay", {}, "ok", False)])


@pytest.mark.parametrize("approve", [True, False])
def test_an_mcp_call_that_needed_approval_counts_once(approve):
    named = {"name": "pay", "arguments": "{}", "server_label": "bank"}
    ran = {"type": "mcp_call", "id": "2", "approval_request_id": "1", "output": "ok", **named}
    items = [
        {"type": "mcp_list_tools", "tools": [{"name": "pay"}]},
        {"type": "mcp_approval_request", "id": "1", **named},
        {"type": "mcp_approval_response", "approval_request_id": "1", "approve": approve},
        *some(approve, ran),
    ]
    assert calls_in(*items) == (["assistant"], [("pay", {}, "ok" * approve, not approve)])


def test_calls_in_the_tags_of_hermes():
    asked = {
        "from": "gpt",
        "value": "<tool_call>\n{'name': 'pay', 'arguments': {'n': 1}}\n</tool_call>",
    }
    result = {"from": "tool", "value": "<tool_response>\nok\n</tool_response>"}
    assert calls_in(asked, result) == (["assistant", "tool"], [("pay", {"n": 1}, "ok", False)])
