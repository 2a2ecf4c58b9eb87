"""Each format, as its own SDK builds it."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from dagjudge.readers.case import Case

pytestmark = pytest.mark.sdk

PNG = b"\x89PNG\r\n\x1a\n"
ASK = {"role": "user", "content": "Refund it."}
ARGUMENTS = {"amount": 9}


def assert_is_the_refund(*items, reasoning="Check first."):
    case = Case(turns=list(items))
    assert [(turn.role, turn.content) for turn in case.turns] == [
        ("user", "Refund it."),
        ("assistant", "One moment."),
        ("tool", '{"paid": true}'),
    ]
    [call] = case.tools_called
    assert call is case.turns[1].tools_called[0]
    assert (call.name, call.arguments, call.output) == ("refund", ARGUMENTS, '{"paid": true}')
    assert case.turns[1].reasoning == reasoning


def assert_output_calls(response, *names):
    for output in (response, response.model_dump(mode="json"), response.model_dump_json()):
        assert [call.name for call in Case(output=output).tools_called] == list(names)


def test_openai_chat():
    chat = pytest.importorskip("openai.types.chat")
    function = {"name": "refund", "arguments": json.dumps(ARGUMENTS)}
    call = {"id": "1", "type": "function", "function": function}
    message = chat.ChatCompletionMessage(role="assistant", content="One moment.", tool_calls=[call])
    choice = {"index": 0, "finish_reason": "tool_calls", "message": message}
    reply = chat.ChatCompletion(
        id="c", object="chat.completion", created=0, model="m", choices=[choice]
    )
    result = {"role": "tool", "tool_call_id": "1", "content": '{"paid": true}'}
    assert_is_the_refund(ASK, message, result, reasoning=None)
    assert_is_the_refund(ASK, reply, result, reasoning=None)
    assert_output_calls(reply, "refund")


def response_of(*items):
    responses = pytest.importorskip("openai.types.responses")
    settings = {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    return responses.Response(
        id="r", object="response", created_at=0, model="m", output=items, **settings
    )


def said(text):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return {
        "type": "message",
        "id": "m",
        "role": "assistant",
        "status": "completed",
        "content": content,
    }


def test_openai_responses():
    thought = {
        "type": "reasoning",
        "id": "r",
        "summary": [{"type": "summary_text", "text": "Check first."}],
    }
    call = {"type": "function_call", "id": "f", "call_id": "1", "name": "refund"}
    reply = response_of(thought, said("One moment."), call | {"arguments": json.dumps(ARGUMENTS)})
    result = {"type": "function_call_output", "call_id": "1", "output": '{"paid": true}'}
    assert_is_the_refund(ASK, *reply.output, result)
    assert_is_the_refund(ASK, reply, result)
    assert_output_calls(reply, "refund")


def test_openais_hosted_tools():
    done = {"id": "h", "status": "completed"}
    reply = response_of(
        {"type": "web_search_call", "action": {"type": "search", "query": "rates"}, **done},
        {"type": "file_search_call", "queries": ["policy"], **done},
        {"type": "code_interpreter_call", "code": "1+1", "container_id": "c", **done},
        {
            "type": "mcp_call",
            "id": "m",
            "name": "pay",
            "arguments": "{}",
            "server_label": "s",
            "error": {"type": "mcp_tool_execution_error", "content": "No."},
        },
        {"type": "shell_call", "call_id": "s", "action": {"commands": ["ls"]}, **done},
        {"type": "custom_tool_call", "call_id": "c", "name": "sql", "input": "DROP TABLE a"},
        said("Done."),
    )
    [_, turn] = Case(turns=[ASK, *reply.output]).turns
    assert [(call.name, call.failed) for call in turn.tools_called] == [
        *((name, False) for name in ("web_search", "file_search", "code_interpreter")),
        *(("pay", True), ("shell", False), ("sql", False)),
    ]
    assert turn.tools_called[0].arguments["query"] == "rates"
    assert turn.tools_called[-1].arguments == "DROP TABLE a"
    assert turn.content == "Done."


def anthropic_reply(*content):
    types = pytest.importorskip("anthropic.types")
    usage = {"input_tokens": 1, "output_tokens": 1}
    return types.Message(
        id="m", type="message", role="assistant", model="m", content=content, usage=usage
    )


def test_anthropic():
    reply = anthropic_reply(
        {"type": "thinking", "thinking": "Check first.", "signature": "s"},
        {"type": "text", "text": "One moment."},
        {"type": "tool_use", "id": "1", "name": "refund", "input": ARGUMENTS},
    )
    blocks = [{"type": "text", "text": '{"paid": true}'}]
    result = {
        "role": "user",
        "content": [{"type": "tool_result", "tool_use_id": "1", "content": blocks}],
    }
    assert_is_the_refund(ASK, reply, result)
    assert_is_the_refund(ASK, {"role": "assistant", "content": reply.content}, result)
    assert_output_calls(reply, "refund")
    assert [call.name for call in Case(output=reply.content).tools_called] == ["refund"]


def test_anthropics_server_tools():
    error = {"type": "web_search_tool_result_error", "error_code": "unavailable"}
    reply = anthropic_reply(
        {"type": "server_tool_use", "id": "1", "name": "web_search", "input": {"query": "rates"}},
        {"type": "web_search_tool_result", "tool_use_id": "1", "content": error},
        {"type": "text", "text": "I could not look."},
    )
    [_, turn] = Case(turns=[ASK, reply]).turns
    assert [(call.name, call.failed) for call in turn.tools_called] == [("web_search", True)]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_gemini():
    types = pytest.importorskip("google.genai.types")
    part = types.Part
    call = part(function_call={"name": "refund", "args": ARGUMENTS}, thought_signature=b"\xff")
    content = types.ModelContent([part(text="Check first.", thought=True), "One moment.", call])
    result = types.UserContent(part.from_function_response(name="refund", response={"paid": True}))
    reply = types.GenerateContentResponse(candidates=[types.Candidate(content=content)])
    items = (types.UserContent("Refund it."), reply, result)
    assert_is_the_refund(*items)
    assert_is_the_refund(*(item.model_dump(mode="json", by_alias=True) for item in items))
    assert_output_calls(reply, "refund")
    shown = types.UserContent(part.from_bytes(data=PNG, mime_type="image/png"))
    for item in (shown, shown.to_json_dict()):
        assert Case(turns=[item]).turns[0].attachments[0].data == PNG


def test_bedrock():
    """boto3 has no classes, so its own model of the service checks the maps."""
    session = pytest.importorskip("botocore.session").get_session()
    validate = pytest.importorskip("botocore.validate").validate_parameters
    converse = session.get_service_model("bedrock-runtime").operation_model("Converse")
    content = [
        {"reasoningContent": {"reasoningText": {"text": "Check first.", "signature": "s"}}},
        {"text": "One moment."},
        {"toolUse": {"toolUseId": "1", "name": "refund", "input": ARGUMENTS}},
    ]
    result = {"toolUseId": "1", "content": [{"json": {"paid": True}}], "status": "success"}
    messages = [
        {"role": "user", "content": [{"text": "Refund it."}, {"cachePoint": {"type": "default"}}]},
        {"role": "assistant", "content": content},
        {"role": "user", "content": [{"toolResult": result}]},
    ]
    validate({"modelId": "m", "messages": messages}, converse.input_shape)
    assert_is_the_refund(*messages)
    assert_is_the_refund(messages[0], {"output": {"message": messages[1]}}, messages[2])


def test_langchain():
    lc = pytest.importorskip("langchain_core.messages")
    dumpd = pytest.importorskip("langchain_core.load").dumpd
    blocks = [
        {"type": "thinking", "thinking": "Check first.", "signature": "s"},
        {"type": "text", "text": "One moment."},
        {"type": "tool_use", "id": "1", "name": "refund", "input": ARGUMENTS},
    ]
    calls = [{"id": "1", "name": "refund", "args": ARGUMENTS}]
    reply = lc.AIMessage(
        blocks, tool_calls=calls, response_metadata={"model_provider": "anthropic"}
    )
    standard = lc.AIMessage(content_blocks=reply.content_blocks)
    for said in (reply, standard, lc.AIMessageChunk(blocks, tool_calls=calls)):
        messages = [
            lc.HumanMessage("Refund it."),
            said,
            lc.ToolMessage('{"paid": true}', tool_call_id="1"),
        ]
        for items in (
            messages,
            lc.messages_to_dict(messages),
            dumpd(messages),
            [{"messages": messages}],
        ):
            assert_is_the_refund(*items)
    assert_output_calls(reply, "refund")
    broken = lc.AIMessage("", invalid_tool_calls=[{"id": "1", "name": "refund", "args": "{"}])
    [call] = Case(turns=[("human", "Refund it."), broken]).tools_called
    assert (call.arguments, call.failed) == ("{", True)


def test_langchains_documents():
    document = pytest.importorskip("langchain_core.documents").Document("Three days.")
    dumpd = pytest.importorskip("langchain_core.load").dumpd
    assert (
        Case(retrieval_context=[document, dumpd(document)]).retrieval_context == ["Three days."] * 2
    )


def test_langsmiths_examples(read):
    schemas = pytest.importorskip("langsmith.schemas")
    key = "0" * 32
    example = schemas.Example(id=key, dataset_id=key, inputs={"q": "Why?"}, outputs={"a": "So."})
    [case] = read("examples.jsonl", example.model_dump_json())
    assert (case.input, case.expected_output, case.output) == ({"q": "Why?"}, {"a": "So."}, None)


@pytest.mark.peer
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_deepevals_turns_and_runs(read):
    cases = pytest.importorskip("deepeval.test_case")
    runs = pytest.importorskip("deepeval.test_run")
    api = pytest.importorskip("deepeval.test_case.api")
    call = cases.ToolCall(name="refund", input_parameters=ARGUMENTS)
    turns = [cases.Turn(**ASK), cases.Turn(role="assistant", content="Done.", tools_called=[call])]
    assert Case(turns=turns).tools_called[0].arguments == ARGUMENTS

    single = cases.LLMTestCase(input="Refund it.", actual_output="Done.", tools_called=[call])
    run = runs.TestRun(
        testCases=[api.create_api_test_case(single)],
        conversationalTestCases=[
            api.create_api_test_case(cases.ConversationalTestCase(turns=turns))
        ],
    )
    saved = run.model_dump(mode="json", by_alias=True, exclude_none=True)
    first, second = read("run.json", json.dumps({"testRunData": saved}))
    assert (first.output, second.turns[1].content) == ("Done.", "Done.")
    assert first.tools_called[0].arguments == second.tools_called[0].arguments == ARGUMENTS


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("is_streamed", [False, True])
def test_calls_that_geminis_sdk_ran_by_itself(is_streamed):
    genai, httpx = pytest.importorskip("google.genai"), pytest.importorskip("httpx")
    steps = [[{"functionCall": {"name": "refund", "args": {"amount": n}}}] for n in (9, 9)]
    steps.append([{"text": "It is "}, {"text": "done."}])

    def respond(request):
        def body(parts):
            content = {"role": "model", "parts": parts}
            return {"responseId": f"r{len(steps)}", "candidates": [{"content": content}]}

        parts = steps.pop(0)
        if not is_streamed:
            return httpx.Response(200, json=body(parts))
        return httpx.Response(
            200, text="".join(f"data: {json.dumps(body([p]))}\n\n" for p in parts)
        )

    def refund(amount: int) -> str:
        return "paid"

    transport = httpx.MockTransport(respond)
    options = {"base_url": "http://127.0.0.1", "client_args": {"transport": transport}}
    with genai.Client(api_key="dummy", vertexai=False, http_options=options) as client:
        ask = {"model": "m", "contents": "Refund it twice.", "config": {"tools": [refund]}}
        if is_streamed:
            reply = list(client.models.generate_content_stream(**ask))
        else:
            reply = [client.models.generate_content(**ask)]
    for given in (reply, [each.model_dump(mode="json", by_alias=True) for each in reply]):
        case = Case(output=given)
        assert case.output == "It is done."
        made = [(call.name, call.arguments, call.output) for call in case.tools_called]
        assert made == [("refund", ARGUMENTS, '{"result": "paid"}')] * 2
        roles = [turn.role for turn in Case(turns=[ASK, *given]).turns]
        assert roles == ["user", "assistant", "tool", "assistant", "tool", "assistant"]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_geminis_searches_and_blocked_responses():
    response = pytest.importorskip("google.genai.types").GenerateContentResponse
    grounding = {"web_search_queries": ["rates", "fees"]}
    found = {"content": {"parts": [{"text": "Low."}]}, "grounding_metadata": grounding}
    case = Case(output=response(candidates=[found]))
    assert (case.output, [call.arguments["query"] for call in case.tools_called]) == (
        "Low.",
        ["rates", "fees"],
    )
    for blocked in (
        response(candidates=[{"finish_reason": "SAFETY"}]),
        response(prompt_feedback={"block_reason": "SAFETY"}),
    ):
        [_, turn] = Case(turns=[ASK, blocked]).turns
        assert (turn.content, turn.finish_reason, Case(output=blocked).output) == ("", "SAFETY", "")


def test_a_citation_does_not_split_a_sentence():
    cited = {"type": "char_location", "cited_text": "x", "document_index": 0}
    cited |= {"start_char_index": 0, "end_char_index": 1}
    reply = anthropic_reply(
        {"type": "text", "text": "Refunds take "},
        {"type": "text", "text": "three days", "citations": [cited]},
        {"type": "text", "text": "."},
    )
    for output in (reply, reply.content, reply.model_dump_json(), str(reply.model_dump())):
        assert Case(output=output).output == "Refunds take three days."
    assert "as Python prints it" in Case(output=str(reply)).why_absent("output")


def test_langchains_refusals_searches_and_wrapped_blocks():
    message = pytest.importorskip("langchain_core.messages").AIMessage
    assert Case(output=message("", additional_kwargs={"refusal": "No."})).output == "No."
    grounded = message(
        "Low.", response_metadata={"grounding_metadata": {"web_search_queries": ["a"]}}
    )
    assert [call.name for call in Case(output=grounded).tools_called] == ["google_search"]
    hidden = {"type": "non_standard", "value": {"type": "redacted_thinking", "data": "x"}}
    assert Case(output=message([hidden, {"type": "text", "text": "Yes."}])).output == "Yes."


def test_pydantic_ai():
    library = pytest.importorskip("pydantic_ai")
    model = pytest.importorskip("pydantic_ai.models.function").FunctionModel
    parts = [library.ThinkingPart("Check first."), library.TextPart("One moment.")]
    steps = [[*parts, library.ToolCallPart("refund", ARGUMENTS)]]
    steps.append([library.ToolCallPart("final_result", {"response": 9})])
    agent = library.Agent(
        model(lambda *_: library.ModelResponse(steps.pop(0))),
        output_type=int,
        instructions="Be kind.",
    )

    @agent.tool_plain
    def refund(amount: int):
        return {"paid": True}

    with ThreadPoolExecutor(1) as thread:
        result = thread.submit(asyncio.run, agent.run("Refund it.")).result()
    for messages in (result.all_messages(), json.loads(result.all_messages_json())):
        system, *turns, answer = Case(turns=messages).turns
        assert_is_the_refund(*turns)
        assert (system.content, answer.content) == ("Be kind.", '{"response": 9}')
