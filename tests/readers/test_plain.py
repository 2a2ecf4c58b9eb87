"""The quick reader of plain OpenAI messages agrees with the general one, or leaves them to it."""

import copy
import random

from dagjudge.model.case import CaseError
from dagjudge.model.values import plain
from dagjudge.readers.case import make_case
from dagjudge.readers.messages.plain import plain_turns

TEXTS = ["Hi", "", " ", "Error: no", '{"a": 1}', "<think>a</think>b", "[DEEPEVAL:IMAGE:a]", "é"]
ODD = [None, "", 1, [], {}, "tool", "a", ["x"], {"a": 1}]
KEYS = ["role", "content", "name", "id", "type", "function", "arguments", "tool_call_id", "refusal"]


def conversation(draw):
    messages = [{"role": draw.choice(["system", "user"]), "content": draw.choice(TEXTS)}]
    for _ in range(draw.randint(0, 3)):
        ids = draw.choices("abcd", k=draw.randint(1, 2))
        functions = [{"name": "find", "arguments": draw.choice(TEXTS)} for _ in ids]
        pairs = zip(ids, functions, strict=True)
        calls = [{"id": id, "type": "function", "function": f} for id, f in pairs]
        messages += [
            {"role": "assistant", "content": draw.choice([None, "So"]), "tool_calls": calls}
        ]
        for id in draw.sample(ids, draw.randint(0, len(ids))):
            messages += [{"role": "tool", "tool_call_id": id, "content": draw.choice(TEXTS)}]
        messages += [{"role": "assistant", "content": draw.choice(TEXTS)}] * draw.randint(0, 2)
    return copy.deepcopy(messages)


def spoil(messages, draw):
    calls = [call for message in messages for call in message.get("tool_calls", ())]
    part, key = draw.choice([*messages, *calls, *(c["function"] for c in calls)]), draw.choice(KEYS)
    part.pop(key, None) if draw.random() < 0.3 else part.update({key: draw.choice(ODD)})


def test_both_readers_give_the_same_turns(monkeypatch):
    monkeypatch.setattr("dagjudge.readers.conversation.plain_turns", lambda messages: None)
    draw, agreed = random.Random(0), 0
    for _ in range(1500):
        messages = conversation(draw)
        if draw.random() < 0.7:
            spoil(messages, draw)
        if (quick := plain_turns(messages)) is not None:
            try:
                general = make_case({"turns": messages}).turns
            except CaseError as error:
                raise AssertionError(messages) from error
            assert (plain(quick), quick) == (plain(general), general), messages
            agreed += 1
    assert agreed > 300
