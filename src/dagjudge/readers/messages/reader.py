"""From the items of any format to messages, whose calls hold the results that answer them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import takewhile
from typing import Any
from unicodedata import normalize

from dagjudge.model.values import describe
from dagjudge.readers.lists import MALFORMED, as_data, as_list
from dagjudge.readers.messages.content import (
    CALL_WORD,
    UNWRAPPERS,
    name_of,
    read_content,
    read_tool_content,
    refuse_unread_calls,
    refuse_unread_text,
    text_of,
)
from dagjudge.readers.messages.parts import (
    ANSWER,
    PREVIEW,
    ROLES,
    CallPart,
    Chunk,
    Fragment,
    Message,
    NextResponse,
    Part,
    Passage,
    Reasoning,
    Replay,
    Result,
    stored_media,
    with_media,
)
from dagjudge.readers.names import fold, misspells, refuse_slips, renamed, spellings
from dagjudge.readers.tool_calls import call_fields, reports_failure

# `tool_calls` are requests that later messages answer; `tools_called` are complete as they stand.
_KEYS = spellings(
    {
        "role": "",
        "content": "",
        "retrieval_context": "retrieved_contexts contexts",
        "tools_called": "",
        "tool_calls": "function_call",
        "tool_call_id": "",
    }
)
_READ = {*_KEYS.values(), "hidden_reasoning", "reasoning_content", "additional_kwargs"}
_CUT_STREAM = "a stream lacks the last event, which holds its whole response"
_BREAK = Passage("")
_TEXT_KEYS = ("refusal", "text", "message", "value", "body", "utterance", "msg")
_ROLES = (
    {role: role for role in ROLES}
    | {"human": "user", "function": "tool", "ipython": "tool"}
    | dict.fromkeys(("ai", "model", "bot"), "assistant")
)


def read_turns(items: Iterable[Any], keep: type | tuple[()] = ()) -> list[Any]:
    """A message for each turn, whose calls hold their results. Objects of `keep` pass through."""
    messages = read_messages(items, keep)
    try:
        return with_results(messages)
    except MALFORMED as error:
        raise ValueError(f"a call is malformed: {error}") from None


def read_messages(items: Iterable[Any], keep: type | tuple[()] = ()) -> list[Any]:
    """The items as messages. Raises ValueError for what no format knows."""
    conversation = _Conversation()
    for index, item in enumerate(items):
        try:
            for message in [item] if isinstance(item, keep) else conversation.read(item):
                conversation.add(message)
        except ValueError as error:
            raise ValueError(f"{error} (item {index + 1})") from None
        except MALFORMED:
            raise ValueError(f"item {index + 1} is malformed: {describe(item)}") from None
    if conversation.awaits_response:
        raise ValueError(_CUT_STREAM)
    return conversation.messages


def is_conversation(value: Any, roles: Collection[str] = ROLES) -> bool:
    """Whether the value is meant as messages, or holds some, of which one has one of the roles."""
    try:
        items = [item for each in as_list(value) or () for item in _unwrapped(each)]
    except (ValueError, *MALFORMED):
        return isinstance(as_data(value), Mapping | list)  # A format knew its outside.
    named = (item.get("role") or item.get("type") for item in items if isinstance(item, Mapping))
    return any(isinstance(role, str) and _ROLES.get(role.casefold()) in roles for role in named)


class _Conversation:
    """Gathers messages, and joins the pieces of each response into one."""

    def __init__(self) -> None:
        self.messages: list[Any] = []
        self.awaits_response = False
        self._response: Message | None = None
        """The assistant's message, while nobody else has spoken after it."""
        self._system: str | None = None
        self._shared_ids = {"None", "", "__fake_id__"}
        """Ids that name no one response. The OpenAI Agents SDK gives the last to every item."""

    def read(self, item: Any) -> Iterator[Message]:
        """The new messages in an item."""
        for data in _unwrapped(item):
            if data is PREVIEW:
                self.awaits_response = True
            else:
                yield from self._lacks(data) if type(data) is Replay else _messages(data)

    def add(self, message: Any) -> None:
        role = message.get("role") if isinstance(message, Message) else None
        if self.awaits_response and role == "user":
            raise ValueError(_CUT_STREAM)
        self.awaits_response &= role != "assistant"
        if role == "system":
            if message.is_fragment and message["content"] == self._system:
                return  # Instructions come again with each request.
            self._system = message["content"]
        if role == "assistant" and self._response and self._continues(self._response, message):
            return
        self.messages.append(message)
        if role == "assistant":
            self._response = message
        elif not (role and message.is_hosted):
            self._response = None
            self._shared_ids.add(str(message.get("id")) if role else "")

    def _continues(self, response: Message, piece: Message) -> bool:
        """Adds the piece to the response, if it is part of it."""
        ids = {str(response.get("id")), str(piece.get("id"))}
        is_same = len(ids) == 1 and not ids & self._shared_ids
        if is_same and not piece.is_chunk and _repeats(piece, response):
            response.update(piece)
        elif is_same or (response.is_chunk and piece.is_chunk and _are_one_stream(response, piece)):
            join(response, piece, is_one_text=True)
        elif response.is_fragment or piece.is_fragment:
            join(response, piece)
        else:
            return False
        return True

    def _lacks(self, replay: Replay) -> Iterator[Message]:
        """The messages of a replay that have not come since the user last spoke."""
        if not replay:
            return
        read = (message for message in reversed(self.messages) if isinstance(message, Message))
        known = Counter(map(_identity, takewhile(lambda each: each.get("role") != "user", read)))
        for message in read_messages(replay):
            known[_identity(message)] -= 1
            if known[_identity(message)] < 0:
                yield message


def _identity(message: Message) -> str:
    return str((message.get("role"), message["content"], message.get("tool_calls")))


def _is_empty(message: Message) -> bool:
    return not any(map(message.get, ("content", "tool_calls", "hidden_reasoning")))


def _are_one_stream(earlier: Message, later: Message) -> bool:
    """A stream may give its id only once, and another id to its empty first or last chunk."""
    return any(not chunk.get("id") or _is_empty(chunk) for chunk in (earlier, later))


def _repeats(later: Message, earlier: Message) -> bool:
    """Whether a message is the whole of which the earlier one was the start, or all."""
    had, has = ({str(c.get("id")) for c in m.get("tool_calls", ())} for m in (earlier, later))
    is_longer = later["content"].startswith(earlier["content"]) and had <= has - {"None"}
    return is_longer and bool(earlier["content"] or had)


def join(message: Any, later: Message, *, is_one_text: bool = False) -> None:
    """Adds a later piece of the same response to a message."""
    if _is_empty(message) and later.get("id"):
        message["id"] = later["id"]
    runs_on = is_one_text and not message.ends_in_call
    for key, value in later.items():
        if key in ("content", "hidden_reasoning"):
            message[key] = text_of((message.get(key, ""), *([] if runs_on else [_BREAK]), value))
        elif key == "tool_calls" and later.is_chunk:
            _add_pieces(message.setdefault(key, []), value)
        elif key in ("tool_calls", "tools_called", "retrieval_context"):
            message[key] = [*(as_list(message.get(key)) or ()), *(as_list(value) or ())]
        else:
            message.setdefault(key, value)
    if "tool_calls" in message and "tools_called" in message:
        message["tool_calls"][:0] = map(call_fields, message.pop("tools_called"))
    message.is_fragment = later.is_fragment
    message.ends_in_call = later.ends_in_call or (message.ends_in_call and not later["content"])


def _add_pieces(calls: list[dict[str, Any]], pieces: list[dict[str, Any]]) -> None:
    """A stream sends a call's name first, and then its arguments a few characters at a time."""
    for piece in pieces:
        same = [call for call in calls if "index" in piece and call.get("index") == piece["index"]]
        if same and (piece.get("id") or same[-1].get("id")) == same[-1].get("id"):
            same[-1]["arguments"] = same[-1].get("arguments", "") + piece.get("arguments", "")
        else:
            calls.append(piece)


def _unwrapped(item: Any) -> Iterator[Any]:
    """The messages in an item, which may be a whole request or response."""
    data = as_data(item)
    is_plain = type(data) is dict and len(data) == 2 and data.get("role") in ROLES
    is_plain = is_plain and type(text := data.get("content")) is str and "<tool_call>" not in text
    for unwrap in () if is_plain else UNWRAPPERS:
        if (inner := unwrap(data)) is not None:
            for each in inner:
                yield from _unwrapped(each)
            return
    yield data


def _messages(data: Any) -> Iterator[Message]:
    if not isinstance(data, Mapping):
        raise ValueError(f"a turn must be a map, not {describe(data)}")
    turn = _fields(data)
    parts = _take_parts(turn)
    has_content = any(fold(str(key)) == "content" for key in data)
    _refuse_unread(turn, parts, has_content)
    for step in _responses(parts):
        for message in _split(turn, step):
            message.is_fragment, message.is_chunk = type(data) is Fragment, type(data) is Chunk
            if message.get("tool_calls"):
                message.ends_in_call = not step or not isinstance(step[-1], str)
            yield message
        turn = {"role": turn.get("role")}


def _fields(data: Mapping[Any, Any]) -> dict[str, Any]:
    turn = renamed(data, _KEYS)
    if "role" not in turn and str(turn.get("type")).casefold() in _ROLES:  # Ragas and LangChain
        turn["role"] = turn.pop("type")
    if "role" in turn:
        turn["role"] = _role(turn["role"])
    elif "type" in turn or "content" not in turn:
        raise ValueError(f"no known format has the item {name_of(turn)}")
    slips = {key: None for key in turn if key not in ("tool_calls", "tool_call_id")}
    refuse_slips(slips, ("role", "content", "retrieval_context", "tools_called"))
    if "tool_calls" in turn:
        if "tools_called" in turn:
            raise ValueError("a turn has both `tool_calls` and `tools_called`")
        turn["tool_calls"] = [call_fields(call) for call in as_list(turn["tool_calls"]) or ()]
    return turn


def _role(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    role = normalize("NFKC", value).strip().strip(".:").casefold()
    if role in _ROLES:
        return _ROLES[role]
    if meant := misspells(role, ROLES):
        raise ValueError(f"`{value}` is not a known role. Did you mean `{meant}`?")
    if CALL_WORD.fullmatch(fold(role)) or role.endswith("_call"):
        raise ValueError(f"a call with the role `{value}` is not read: give it in `tool_calls`")
    return value


def _take_parts(turn: dict[str, Any]) -> list[str | Part]:
    """Takes the content out of the turn, under whichever key it is."""
    is_tool = turn.get("role") == "tool"
    if "parts" in turn:
        parts = read_content(turn["parts"])
        # Vercel's older messages have their text both as `content` and among the parts.
        if not turn.get("content") or not all(isinstance(p, str | NextResponse) for p in parts):
            del turn["parts"]
            own = read_content(turn.pop("content", None) or [])
            return parts if any(isinstance(part, str) for part in parts) else own + parts
    key = "content"
    if turn.get("content", "") in ("", []):
        others = ("output", "result", *_TEXT_KEYS) if is_tool else _TEXT_KEYS
        spelt = {fold(key): key for key, value in turn.items() if value != ""}
        key = next((spelt[name] for name in others if name in spelt), "content")
    if key not in turn:
        return []
    content = turn.pop(key)
    turn.pop("content", None)
    return read_tool_content(content) if is_tool else read_content(content)


def _refuse_unread(turn: dict[str, Any], parts: list[str | Part], has_content: bool) -> None:
    extra = {key: value for key, value in turn.items() if key not in _READ}
    if not extra and not turn.get("additional_kwargs"):
        return
    calls = [*turn.get("tool_calls", ()), *(as_list(turn.get("tools_called")) or ())]
    known = [*map(call_fields, calls), *(_fields_of(p) for p in parts if isinstance(p, CallPart))]
    is_tool = turn.get("role") == "tool"
    if not is_tool:
        refuse_unread_calls(extra | {"additional_kwargs": turn.get("additional_kwargs")}, known)
    # A result, or a message with calls, is believed if it says that its content is empty.
    if not any(parts) and not (has_content and (known or is_tool)):
        refuse_unread_text({key: value for key, value in extra.items() if key != "attachments"})


def _responses(parts: list[str | Part]) -> list[list[str | Part]]:
    steps: list[list[str | Part]] = [[]]
    for part in parts:
        if isinstance(part, NextResponse):
            steps.append([])
        else:
            steps[-1].append(part)
    return [step for step in steps if step] or [[]]


def _split(turn: dict[str, Any], parts: list[str | Part]) -> list[Message]:
    """The message itself, and one for each tool's result in it."""
    message = Message(turn)
    message["content"] = with_media(text_of(parts), stored_media(message))
    if thoughts := [part.text for part in parts if isinstance(part, Reasoning) and part.text]:
        message["hidden_reasoning"] = "\n".join(thoughts)
    if calls := [part for part in parts if isinstance(part, CallPart)]:
        _add_calls(message, calls)
    by_assistant = turn.get("role") == "assistant"
    results = [_result(part, by_assistant) for part in parts if isinstance(part, Result)]
    if results and len(results) == len(parts) and not message.get("tool_calls"):
        return results
    return [message, *results] if by_assistant else [*results, message]


def _add_calls(message: Message, parts: list[CallPart]) -> None:
    """LangChain repeats the calls of the content in `tool_calls`, with the same ids."""
    given = [*message.get("tool_calls", ()), *map(call_fields, message.pop("tools_called", ()))]
    ids = {call["id"] for call in given if "id" in call}
    message["tool_calls"] = given + [_fields_of(part) for part in parts if part.id not in ids]


def _fields_of(call: CallPart) -> dict[str, Any]:
    own = {"name": call.name, "arguments": call.arguments, "id": call.id}
    return call_fields({**own, **(call.more or {})})


def _result(result: Result, by_assistant: bool) -> Message:
    content = "" if result.content is None else text_of(read_tool_content(result.content))
    if not isinstance(result.name, str | None):
        raise ValueError(f"the name of a tool must be text, not {describe(result.name)}")
    fields = {"tool_call_id": result.id, "name": result.name, "is_error": result.failed}
    message = Message(role="tool", content=content, **{k: v for k, v in fields.items() if v})
    message.is_hosted = by_assistant and not result.is_turn
    return message


class OpenCalls:
    """The calls that no result has answered yet."""

    def __init__(self) -> None:
        self._calls: list[dict[str, Any] | None] = []
        self._places: defaultdict[tuple[Any, ...], list[int]] = defaultdict(list)
        """Where the calls are, by each thing that a result may know of its call."""

    def add(self, calls: list[dict[str, Any]]) -> None:
        for call in reversed(calls):
            keys = [("name", None), ("name", str(call.get("name")))]
            keys += [("id", str(call["id"]))] if "id" in call else [("no id", n) for _, n in keys]
            for key in keys:
                self._places[key].append(len(self._calls))
            self._calls.append(call)

    def take(self, call_id: Any, name: Any = None) -> dict[str, Any] | None:
        """Ids get reused, so a result answers the first fitting call of the latest message."""
        name = None if name is None else str(name)
        keys = [("name", name)] if call_id is None else [("id", str(call_id)), ("no id", name)]
        latest = -1
        for places in (self._places[key] for key in keys):
            while places and self._calls[places[-1]] is None:
                places.pop()
            latest = max([latest, *places[-1:]])
        if latest < 0:
            return None
        call, self._calls[latest] = self._calls[latest], None
        return call

    def answer(self, result: Message) -> dict[str, Any] | None:
        """Writes a tool's message into the call that it answers, and returns that call."""
        if (call := self.take(result.get("tool_call_id"), result.get("name"))) is not None:
            call.setdefault("output", result["content"])
            if reports_failure(result):
                call["failed"] = True
        return call


def with_results(messages: Iterable[Any]) -> list[Any]:
    """The messages that are turns. What each tool said is also the `output` of its call."""
    open_calls = OpenCalls()
    turns = []
    for message in messages:
        if isinstance(message, Message):
            if calls := message.get("tool_calls"):
                open_calls.add(calls)
                made = (call for call in calls if ANSWER not in call)
                message["tool_calls"] = [c for c in made if not _was_requested(c, open_calls)]
                if answers := [Passage(call[ANSWER]) for call in calls if ANSWER in call]:
                    message["content"] = text_of((message["content"], *answers))
            elif message.get("role") == "tool":
                call = open_calls.answer(message)
                if call and (message.is_hosted or ANSWER in call):
                    continue
        turns.append(message)
    return turns


def _was_requested(call: dict[str, Any], open_calls: OpenCalls) -> bool:
    """An MCP call that needed approval is logged twice. The request gets what the call adds."""
    request_id = call.pop("approval_request_id", None)
    request = open_calls.take(request_id) if request_id else None
    if request:
        open_calls.take(call.get("id"))
        request.update(call)
    return bool(request)
