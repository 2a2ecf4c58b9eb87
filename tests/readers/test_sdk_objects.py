"""Each format, as its own SDK builds it."""

import json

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
