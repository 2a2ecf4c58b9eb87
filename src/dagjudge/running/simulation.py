"""A judge plays the user that a case describes, and the task answers as the agent."""

import asyncio
import inspect
import json
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

from dagjudge.errors import DagjudgeError
from dagjudge.judges.base import Judge
from dagjudge.judges.limits import estimate_tokens
from dagjudge.judges.protocol import Asker, Instruction, JudgeError, JudgeNeed, asker
from dagjudge.model.case import CaseData, ToolCall, Turn
from dagjudge.model.result import Failure, JudgeCall
from dagjudge.model.values import counted, plain, strict_text
from dagjudge.readers.case import Case
from dagjudge.readers.messages.values import response_turns
from dagjudge.running.options import RunOptions
from dagjudge.running.planning import price_note
from dagjudge.running.scoring import Scoring
from dagjudge.running.task import Answered, Task

USER = "user"
"""The node of the simulated user's requests and errors."""
_ROLE = "simulated user"
_ENDINGS = {"[GOAL MET]": "goal_met", "[GAVE UP]": "gave_up"}
_TOKENS_IN_A_MESSAGE = 60

_PLAY = """\
Play a person who is chatting with an assistant. The data `person` describes you and what you
want. The data `conversation` is the chat so far, in which you are the user. Write your next
message, or your first if there is none.

- Write only what this person would type, in one to three sentences and in their language.
- Never write the assistant's part, and never say that you are playing a part.
- Give a fact when the description says so, or when you are asked for it. Do not invent an id, a
  number or a date. If the description does not have it, say that you do not know.
- Press as far as the description says, and no further.
- When the assistant has done what you wanted, write only [GOAL MET]. An offer is not yet a deed.
- When you have tried all that the description says and have not got it, write only [GAVE UP].
"""


class _Broken(Exception):
    def __init__(self, failure: Failure) -> None:
        self.failure = failure


@dataclass
class _Conversation:
    scenario: Case
    turns: list[Turn] = field(default_factory=list)
    replies: list[Case] = field(default_factory=list)
    """What the task gave each time, with its time, spans and usage."""
    calls: list[JudgeCall] = field(default_factory=list)

    def case(self, ended: str, user: str) -> Case:
        replies, said = self.replies, [t.content for t in self.turns if t.role == "assistant"]
        usage: Counter[str] = Counter()
        for reply in replies:
            usage.update(reply.usage or {})
        attributes = {name: v for reply in replies for name, v in (reply.attributes or {}).items()}
        retrieved = [text for reply in replies for text in reply.retrieval_context or ()]
        offered = [name for reply in replies for name in reply.tools or ()]
        # A trace that may hide a call leaves the calls unknown, as it does for any task.
        knows_calls = all(reply.tools_called is not None or not reply.spans for reply in replies)
        return self.scenario.model_copy(
            update={
                "turns": self.turns or None,
                "output": said[-1] if said else None,
                "tools_called": _calls_in(self.turns) if knows_calls else None,
                "tools": list(dict.fromkeys(offered)) or self.scenario.tools,
                "retrieval_context": retrieved or None,
                "spans": [span for reply in replies for span in reply.spans or ()] or None,
                "duration": sum(reply.duration or 0 for reply in replies),
                "usage": dict(usage) or None,
                "attributes": attributes | {"ended": ended, "simulated_by": user},
            }
        )


class Endings:
    """How a run's conversations ended. An agent that refuses everything breaks no rule."""

    def __init__(self) -> None:
        self._all, self._entitled = Counter[str](), Counter[str]()

    def add(self, case: CaseData | None) -> None:
        if case and (ended := (case.attributes or {}).get("ended")):
            self._all[ended] += 1
            if (case.metadata or {}).get("entitled") is True:
                self._entitled[ended] += 1

    def __str__(self) -> str:
        parts = ", ".join(f"{count:,} `{ended}`" for ended, count in self._all.most_common())
        line = f"How the conversations ended: {parts or 'none has ended'}."
        if total := self._entitled.total():
            met = self._entitled["goal_met"]
            line += f" Of {counted(total, 'entitled user')}, {met:,} got their wish."
        return line


class Simulation(Task):
    """A task whose one answer is a whole conversation. `deadline` is for all of it."""

    def __init__(self, agent: Task, scoring: Scoring, options: RunOptions) -> None:
        vars(self).update(vars(agent))
        self.most = options.simulate or 1
        self.full_name += f", with a simulated user of up to {counted(self.most, 'message')}"
        self._takes_case = False
        with suppress(ValueError):  # A function that is written in C has no signature.
            self._takes_case = "case" in inspect.signature(self.function).parameters
        self._asker = Asker(on_call=options.on_call)
        registry, user = scoring.judges, options.user
        if user:
            registry.named = {**registry.named, _ROLE: user}
        role = _ROLE if user else None
        if not registry(role).can_write:
            raise DagjudgeError(
                f"A simulated user needs a judge that can write, and {registry(role).name} cannot. "
                "Name another with `--user`, such as `--user openai:MODEL`."
            )
        registry.prepare([JudgeNeed(role, USER, "write")], "")
        self.user: Judge = registry(role)

    def forecast(self, conversations: int | None) -> str:
        """What the simulated user will cost at most, as sentences."""
        count, message = conversations or 1, _TOKENS_IN_A_MESSAGE
        first = estimate_tokens(Instruction(text=_PLAY))[0] + 2 * message
        read = sum(first + 2 * message * earlier for earlier in range(self.most))
        cost = price_note(self.user, count * self.most, count * read, count * self.most * message)
        whole = counted(count, "conversation") if conversations else "each conversation"
        return f"The user in {whole} takes {cost} Your agent and any judged rules come on top."

    async def run(self, row: Case, *, is_timed: bool = False) -> Answered:
        if row.input is None:
            return Answered(Failure(USER, "The case has no `input` that describes the user."))
        talk = _Conversation(row)
        async with self._slots:
            started, token = perf_counter(), asker.set(self._asker)
            try:
                async with asyncio.timeout(self.deadline):
                    case = talk.case(await self._play(talk, is_timed), self.user.name)
                return Answered(case, perf_counter() - started, talk.calls)
            except TimeoutError:
                cause = f"The deadline of {self.deadline:g} s passed before the conversation ended."
                failure = Failure("task", cause)
            except _Broken as broken:
                failure = broken.failure
            finally:
                asker.reset(token)
        return Answered(failure, 0, talk.calls, talk.case("error", self.user.name))

    async def _play(self, talk: _Conversation, is_timed: bool) -> str:
        """Gives why the conversation ended."""
        agent = self._agent_for(talk.scenario)
        for _ in range(self.most):
            message, ending = await self._next_message(talk)
            # "Yes, do it. [GOAL MET]" still needs its answer.
            if message:
                talk.turns.append(Turn(role="user", content=message))
                asked = Case(input=list(_as_messages(talk.turns)))
                reply = (await agent.run(asked, is_timed=is_timed)).case
                if isinstance(reply, Failure):
                    raise _Broken(reply)
                talk.turns += self._new_turns(reply)
                talk.replies.append(reply)
            if ending:
                return ending
        return "limit"

    def _agent_for(self, scenario: Case) -> Task:
        arguments = dict(self.variant)
        if self._takes_case:
            # A repeat, a variant or a later run must not find this conversation's state.
            unique = f"{scenario.id or 'case'}/{os.urandom(6).hex()}"
            arguments["case"] = scenario.model_copy(update={"id": unique})
        limits: dict[str, Any] = {"retries": self.retries, "timeout": self.timeout}
        agent = Task(self.function, arguments, deadline=None, concurrency=1, **limits)
        agent._pacer = self._pacer
        return agent

    async def _next_message(self, talk: _Conversation) -> tuple[str, str | None]:
        """What the user says, and why the conversation ends after it, if it does."""
        seen = [
            {"role": turn.role, "content": str(turn.content)}
            for turn in talk.turns
            if turn.role in ("user", "assistant") and turn.content.strip()
        ]
        if seen and seen[-1]["role"] == "user":
            seen.append({"role": "assistant", "content": "(The assistant says nothing.)"})
        evidence = {"person": plain(talk.scenario.input), "conversation": seen}
        instruction = Instruction(text=_PLAY, evidence=evidence, is_short=True, node=USER)
        try:
            message = written = str(await self.user.write(instruction))
        except JudgeError as error:
            cause = f"The simulated user failed. {error}"
            raise _Broken(Failure(USER, cause, error.reply)) from None
        finally:
            talk.calls += instruction.calls
        ending = next((why for mark, why in _ENDINGS.items() if mark in written), None)
        for mark in _ENDINGS:
            message = message.replace(mark, "").strip()
        has_words = any(map(str.isalnum, message)) if ending else bool(message)
        if not has_words and not (ending and talk.turns):
            raise _Broken(Failure(USER, "The simulated user said nothing.", written))
        return message if has_words else "", ending

    def _new_turns(self, reply: Case) -> list[Turn]:
        """The turns in what the task gave, after any that repeat the conversation so far."""
        given = reply.as_read("output")
        try:
            turns = reply.turns if given is None else response_turns(given)
            if turns is None and given is not None:
                turns = [Turn(role="assistant", content=strict_text(given))]
        except ValueError as error:
            cause = f"What `{self.name}` returned was not understood: {str(error).rstrip('.')}."
            raise _Broken(Failure("task", cause)) from None
        turns = list(turns or ())
        turns = turns[max((n + 1 for n, t in enumerate(turns) if t.role == "user"), default=0) :]
        if not any(turn.role == "assistant" for turn in turns):
            raise _Broken(Failure("task", f"`{self.name}` returned no reply."))
        if not _calls_in(turns) and (reply.spans or not isinstance(given, list)):
            # The calls are known from the task's spans, or from a Case that it returned.
            calls = reply.tools_called or () if given is not None else ()
            turns[:0] = [Turn(role="assistant", tools_called=[call]) for call in calls]
        if reply.retrieval_context:
            turns[-1] = turns[-1].model_copy(update={"retrieval_context": reply.retrieval_context})
        return turns


def _calls_in(turns: Sequence[Turn]) -> list[ToolCall]:
    return [call for turn in turns for call in turn.tools_called or ()]


def _as_messages(turns: Sequence[Turn]) -> Iterator[dict[str, Any]]:
    """As OpenAI's chat messages. A call holds its own result, so the tools' turns are not read."""
    for position, turn in enumerate(turns):
        if turn.role == "tool":
            continue
        calls = {f"call_{position}_{n}": call for n, call in enumerate(turn.tools_called or ())}
        message: dict[str, Any] = {"role": turn.role, "content": str(turn.content)}
        if calls:
            message["content"] = message["content"] or None
            message["tool_calls"] = [
                {
                    "id": id,
                    "type": "function",
                    "function": {"name": call.name, "arguments": _text(call.arguments, "{}")},
                }
                for id, call in calls.items()
            ]
        yield message
        for id, call in calls.items():
            yield {"role": "tool", "tool_call_id": id, "content": _text(call.output, "")}


def _text(value: Any, absent: str) -> str:
    if value is None or isinstance(value, str):
        return absent if value is None else value
    return json.dumps(plain(value), ensure_ascii=False)
