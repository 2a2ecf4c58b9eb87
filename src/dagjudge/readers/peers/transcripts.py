"""The transcripts that coding agents save, in which a file of events is one conversation."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from dagjudge.readers.columns import FIELDS
from dagjudge.readers.limits import MAX_CASE_SIZE, TOO_LARGE
from dagjudge.readers.lists import MALFORMED
from dagjudge.readers.messages.content import find_call, name_of
from dagjudge.readers.messages.reader import is_conversation, read_turns
from dagjudge.readers.names import fold

_CODEX_SILENT = ("event_msg", "turn_context", "compacted")
"""Events that repeat the items of the conversation, or hold settings."""
_CODEX_CONTEXT = re.compile(r"<(environment_context|user_instructions|turn_aborted)>|# AGENTS\.md")
_CLAUDE_OPENINGS = (
    *("queue-", "permission-", "mode", "custom-title", "ai-title", "agent-", "last-prompt"),
    *("worktree-", "tag", "relocated"),
)


def is_event(value: Any) -> bool:
    """Whether the value is a line with which a transcript of Codex or of Claude Code starts."""
    match value:
        case {"type": "session_meta" | "response_item" | "turn_context", "payload": {}}:
            return True
        case {"type": "file-history-snapshot", "snapshot": _} | {"type": "summary", "leafUuid": _}:
            return True
        case {"type": "system", "subtype": str(), "session_id": _}:
            return True
        case {"type": str(kind), "sessionId": str()}:  # A row of a log may have these two keys.
            is_case = any(fold(key) in FIELDS for key in value)
            return "parentUuid" in value or (kind.startswith(_CLAUDE_OPENINGS) and not is_case)
    return False


@dataclass
class _Transcript:
    id: Any = None
    items: list[Any] = field(default_factory=list)
    tools: list[str] | None = None
    responses: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Claude's responses by id. Each block of one is an event, with results in between."""
    seen: set[str] = field(default_factory=set)
    has_main_agent: bool = False


def transcript_rows(events: Iterable[tuple[int, Any]]) -> list[tuple[int, Any]]:
    """A row for each conversation, with the line on which it starts."""
    found: list[tuple[int, _Transcript]] = []
    for line, event in events:
        try:
            name = _started(event)
            if not found or (name and name != found[-1][1].id and found[-1][1].items):
                found.append((line, _Transcript()))
            transcript = found[-1][1]
            transcript.id = transcript.id or name
            (_add_codex if "payload" in event else _add_claude)(transcript, event)
        except (ValueError, *MALFORMED):
            raise ValueError(f"the event {name_of(event)} on line {line} is not read") from None
    return [(line, _row(transcript)) for line, transcript in found if transcript.items]


def _started(event: Mapping[str, Any]) -> Any:
    """The session that the event may start. A resumed one goes on under a new id."""
    if event["type"] == "session_meta":
        return event["payload"].get("id")
    is_start = not event.get("parentUuid") and not event.get("isSidechain")
    return event.get("sessionId", event.get("session_id")) if is_start else None


def _add_codex(transcript: _Transcript, event: Mapping[str, Any]) -> None:
    match event["type"], event["payload"]:
        case "response_item", {"type": "ghost_snapshot"}:
            pass
        case "response_item", {"role": "user", "content": [{"text": text}, *_]} as item:
            # Codex gives the model its settings in the user's name.
            transcript.items.append(
                item | {"role": "system"} if _CODEX_CONTEXT.match(text) else item
            )
        case "response_item", item:
            transcript.items.append(item)
        case kind, payload if kind not in (*_CODEX_SILENT, "session_meta"):
            if is_conversation(payload) or find_call(payload):
                raise ValueError(kind)


def _add_claude(transcript: _Transcript, event: Mapping[str, Any]) -> None:
    if event.get("uuid") in transcript.seen:
        return
    transcript.seen.update(filter(None, [event.get("uuid")]))
    match event:
        case {"type": "system", "subtype": "init", "tools": [*names]}:
            transcript.tools = names
        case {"type": "attachment", "attachment": {"type": "queued_command", "prompt": prompt}}:
            transcript.items.append({"role": "user", "content": prompt})
        case {"type": "user" | "assistant"}:
            _add_claude_message(transcript, event)
        case {"message": {"role": _}}:
            raise ValueError(event["type"])


def _add_claude_message(transcript: _Transcript, event: Mapping[str, Any]) -> None:
    role, content = event["type"], event["message"]["content"]
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else list(content)
    if not (event.get("isSidechain") or event.get("parent_tool_use_id")):
        transcript.has_main_agent = True
    elif transcript.has_main_agent:  # Of an agent within a tool, only the calls are kept.
        blocks = [block for block in blocks if block["type"] in ("tool_use", "tool_result")]
    if event.get("isMeta") or event.get("isCompactSummary") or event.get("isApiErrorMessage"):
        role = "system"
    name = event["message"].get("id")
    if name in transcript.responses:
        transcript.responses[name]["content"] += blocks
    elif blocks:
        transcript.items.append({"role": role, "content": blocks})
        if name:
            transcript.responses[name] = transcript.items[-1]


def _row(transcript: _Transcript) -> dict[str, Any] | ValueError:
    """As in a trace, the input is the user's last message and the output is the last reply."""
    if len(str(transcript.items)) > MAX_CASE_SIZE:
        return ValueError(TOO_LARGE)
    try:
        messages = read_turns(transcript.items)
    except ValueError as error:
        return error
    ends = {}
    for message in messages:
        if message.get("role") == "user":
            ends = {"input": message["content"]}
        elif message.get("role") == "assistant":
            ends["output"] = message["content"]
    return {"id": transcript.id, "turns": transcript.items, "tools": transcript.tools, **ends}
