"""The events of a streamed response, as items. The function is as those in `providers.py`."""

from collections.abc import Mapping
from typing import Any

from dagjudge.model.values import as_text
from dagjudge.readers.messages.parts import PREVIEW, Chunk, first, only

_SILENT = ("content_block_stop", "message_delta", "message_stop", "ping")
_THOUGHTS = ("reasoning_content", "reasoning", "thinking")


def stream_items(item: Any) -> list[Any] | None:
    match item:
        # OpenAI's chat, and Ollama's two APIs.
        case {"choices": [{"delta": {} as delta}, *_] as choices}:
            if only(choices).get("index"):
                raise ValueError("the stream has several choices. Give the chunks of one of them")
            return [_chunk(delta, item.get("id"))]
        case {"object": "chat.completion.chunk" | "", "choices": []}:
            return []
        case {"message": {"role": "assistant"} as message, "done": bool()}:
            return [_chunk(message)]
        case {"response": str(text), "done": bool(), "model": _, "created_at": _}:
            return [_chunk({"content": text, "thinking": item.get("thinking")})]
        # OpenAI's Responses.
        case {"type": "response.completed" | "response.incomplete", "response": response}:
            return [response]
        case {"type": str(kind)} if kind.startswith("response.") and "role" not in item:
            return [PREVIEW]
        # Anthropic.
        case {"type": "message_start", "message": {"id": message_id}}:
            return [_chunk({}, message_id)]
        case {"type": "content_block_start" | "content_block_delta", "index": index}:
            return [_chunk(_block_delta(first(item, "content_block", "delta"), index))]
        case {"type": str(kind)} if kind in _SILENT and "role" not in item:
            return []
        # Bedrock.
        case {"contentBlockStart": {} as event} | {"contentBlockDelta": {} as event}:
            block = first(event, "start", "delta")
            return [_chunk(_block_delta(block, event.get("contentBlockIndex")))]
        case {"messageStart": {"role": _}}:
            return [_chunk({})]
        case {"contentBlockStop": {}} | {"messageStop": {}} | {"metadata": {"usage": _}}:
            return [] if len(item) == 1 else None
        # Those of the Vercel AI SDK, Cohere and Pydantic AI must not pass for data.
        case {"type": "text-delta" | "content-delta"} | {"event_kind": "part_start" | "part_delta"}:
            raise ValueError("the events of this stream are not read. Give its whole response")
    return None


def _chunk(delta: Mapping[str, Any], response_id: Any = None) -> Chunk:
    """The chunk for a delta of OpenAI's chat."""
    others = {key: held for key, held in delta.items() if key not in (*_THOUGHTS, "function_call")}
    if call := delta.get("function_call"):
        others["tool_calls"] = [{"index": 0, **call}]
    thought = first(delta, *_THOUGHTS)
    return Chunk(others, role="assistant", id=response_id, hidden_reasoning=thought)


def _block_delta(block: Mapping[str, Any], index: int) -> dict[str, Any]:
    """A piece of one of Anthropic's or Bedrock's blocks, as a delta of OpenAI's chat."""
    match block:
        case {"type": str(kind), "name": name, "id": call_id} if kind.endswith("tool_use"):
            call = {"name": name, "id": call_id, "arguments": as_text(block.get("input") or "")}
            return {"tool_calls": [{"index": index, **call}]}
        case {"toolUse": {"name": name, "toolUseId": call_id}}:
            return {"tool_calls": [{"index": index, "name": name, "id": call_id}]}
        case {"type": "input_json_delta", "partial_json": text} | {"toolUse": {"input": text}}:
            return {"tool_calls": [{"index": index, "arguments": text}]}
        case {"reasoningContent": thought}:
            return {"reasoning": thought.get("text")}
        case {"type": "signature_delta" | "citations_delta"} | {"citation": _}:
            return {}
        case {"type": kind}:
            block = {**block, "type": kind.removesuffix("_delta")}
    return {"content": [block] if block else None}
