"""Joins the traces of a session, so that each case knows what was said and done before it."""

from collections import Counter, OrderedDict
from dataclasses import dataclass, field
from itertools import dropwhile
from typing import Any

from dagjudge.model.case import CaseError, ToolCall, Turn
from dagjudge.model.values import as_text
from dagjudge.readers.case import Case
from dagjudge.readers.derived import trace_of
from dagjudge.readers.limits import MAX_CASE_SIZE, MAX_OPEN_SIZE, MAX_SESSIONS, REMEMBERED_TRACES
from dagjudge.readers.traces.exports import SESSION
from dagjudge.readers.traces.trace import Trace

FIRST_TURN = "session.first_turn"
"""The key of a case's `metadata` that holds the position of the first turn of its own trace."""
_TURN_SIZE = 100
"""What a turn counts for besides its text and calls, in characters."""


def sampling_key(case: Case) -> str:
    """What decides whether a sample takes the case. The cases of a session share it."""
    return str((case.metadata or {}).get(SESSION) or case.id or "")


@dataclass
class _Session:
    turns: list[Turn] = field(default_factory=list)
    keys: Counter[tuple[str, Any]] = field(default_factory=Counter)
    """How often each text and call is in the turns."""
    size: int = 0


class Sessions:
    """Takes the case of each finished trace in order, and gives it its session's earlier turns.

        sessions = Sessions()
        case = sessions.add(make_case(trace_row(recorded_spans([otlp_request]))))

    It keeps at most `max_sessions` sessions of `max_size` characters in all, and forgets first the
    one that has been quiet for longest. It is not thread-safe.
    """

    def __init__(self, max_sessions: float = MAX_SESSIONS, max_size: float = MAX_OPEN_SIZE) -> None:
        self._max_sessions, self._max_size = max_sessions, max_size
        self._open: OrderedDict[str, _Session] = OrderedDict()
        self._size = 0
        self._lost: OrderedDict[int, str] = OrderedDict()
        """Why the earlier turns of a session are unknown, by the hash of its id."""

    def add(self, case: Case) -> Case:
        """The case with the earlier turns in `turns`, and only its own calls in `tools_called`.

        Raises CaseError if the earlier turns are unknown, because a rule that asks what the agent
        knew would then give a wrong answer.
        """
        name = (case.metadata or {}).get(SESSION)
        if name is None or (trace := trace_of(case)) is None:
            return case
        if why := self._lost.get(hash(name)):
            self._lost.move_to_end(hash(name))
            raise CaseError(f"the earlier turns of the session `{name}` are unknown: {why}")
        if trace.tools_called is None:
            if trace.is_known:
                self._lose(name, f"the trace {case.id} was not understood")
            return case
        session = self._open.setdefault(name, _Session())
        self._open.move_to_end(name)
        turns, first_turn, calls = _joined(session, trace)
        self._keep(name, turns)
        # Without a reply or a call of its own, a rule on the last turn would judge an earlier one.
        has_turns = trace.turns is not None or bool(calls)
        metadata = {**(case.metadata or {}), FIRST_TURN: first_turn}
        own = {"turns": turns if has_turns else None, "tools_called": calls, "metadata": metadata}
        return case.model_copy(update=own)

    def miss(self, name: str | None, trace_id: str) -> None:
        """A trace of this session gave no case, so what the later ones follow is unknown."""
        if name:
            self._lose(name, f"the trace {trace_id} could not be read")

    def _keep(self, name: str, turns: list[Turn]) -> None:
        session = self._open[name]
        added = turns[len(session.turns) :]
        size = sum(_TURN_SIZE + len(turn.content) + len(str(turn.tools_called)) for turn in added)
        session.turns = turns
        session.keys.update(key for turn in added for key in _keys(turn))
        session.size += size
        self._size += size
        if session.size > MAX_CASE_SIZE:
            self._lose(name, f"it is longer than the limit of {MAX_CASE_SIZE:,} characters")
        while len(self._open) > self._max_sessions or self._size > self._max_size:
            self._lose(next(iter(self._open)), "it was forgotten to make room for other sessions")

    def _lose(self, name: str, why: str) -> None:
        self._size -= self._open.pop(name, _Session()).size
        self._lost[hash(name)] = why
        if len(self._lost) > REMEMBERED_TRACES:
            self._lost.popitem(last=False)


def _joined(session: _Session, trace: Trace) -> tuple[list[Turn], int, list[ToolCall]]:
    """All turns, the position of the trace's first own turn, and the trace's own calls."""
    turns = list(session.turns)
    count = _repeated(session, trace)
    repeated, new = trace.conversation[:count], trace.conversation[count:]
    old_calls = [call for turn in repeated for call in turn.tools_called or ()]
    for call in reversed(old_calls):
        _answer(turns, call)
    # A tool that runs in a trace of its own answers the request of the trace before.
    match new:
        case [Turn(content="", tools_called=[call]), *rest] if not trace.given:
            new = rest if _answer(turns, call) else new
    new = list(dropwhile(lambda turn: turn.role == "tool", new))
    prompts = (turn for turn in repeated if turn.role == "system")
    turns += [turn for turn in prompts if not all(key in session.keys for key in _keys(turn))]
    given = new[: max(0, trace.given - len(trace.conversation) + len(new))]
    start = max((index for index, turn in enumerate(given) if turn.role == "user"), default=0)
    not_own = set(map(id, old_calls)) - set(map(id, trace.executed))
    calls = [call for call in trace.tools_called or () if id(call) not in not_own]
    return turns + new, len(turns) + start, calls


def _repeated(session: _Session, trace: Trace) -> int:
    """How many turns at the start of a trace repeat the session, in whole or in part."""
    given = trace.conversation[: trace.given]
    if given and given[-1].role == "user":  # It is new, even if the user said the same before.
        given.pop()
    seen: Counter[tuple[str, Any]] = Counter()
    count = 0
    for position, turn in enumerate(given, 1):
        seen.update(keys := _keys(turn))
        if keys and all(seen[key] <= session.keys[key] for key in keys):
            count = position
    return count


def _keys(turn: Turn) -> list[tuple[str, Any]]:
    """What a repeat of the turn shares with it. A tool's result may be worded another way."""
    text = [(turn.role, turn.content.strip())] if turn.content and turn.role != "tool" else []
    return text + [("call", call.name) for call in turn.tools_called or ()]


def _answer(turns: list[Turn], call: ToolCall) -> bool:
    """Puts a call in the place of its request, if the session ended with that still open."""
    place = next((i for i in reversed(range(len(turns))) if turns[i].role != "tool"), None)
    calls = [] if place is None else list(turns[place].tools_called or ())
    for index, asked in enumerate(calls):
        is_same = asked.name == call.name and (
            asked.arguments == call.arguments or None in (asked.arguments, call.arguments)
        )
        if place is not None and is_same and asked.output is None and not asked.failed:
            calls[index] = call
            turns[place] = turns[place].model_copy(update={"tools_called": calls})
            if call.output is not None:
                turns.append(Turn(role="tool", content=as_text(call.output)))
            return True
    return False
