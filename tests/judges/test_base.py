import asyncio
import gc
import weakref

import pytest
from support.rules import metric

import dagjudge
from dagjudge import DagjudgeError
from dagjudge.judges import Call, Choice, Judge, OpenAIJudge, ScriptedJudge

BINARY = metric('binary b: "Good?" { sees output }')
GEVAL = metric('geval g: "Vivid?" { sees output }')


class Plain:
    """A judge as the manual shows one, with a `load` that takes nothing."""

    def __init__(self):
        self.loads = self.writes = 0

    def load(self):
        self.loads += 1

    async def choose(self, question):
        return [Choice(question.options[0].label)]

    async def write(self, instruction):
        self.writes += 1
        return ["Read it."]


class Derived(Plain, Judge):
    pass


class Slotted:
    __slots__ = ("loads", "writes")
    __init__, load, choose, write = Plain.__init__, Plain.load, Plain.choose, Plain.write


@pytest.mark.parametrize("kind", [Plain, Derived, Slotted])
def test_a_users_judge_is_loaded_once_and_keeps_its_steps_between_calls(kind):
    judge = kind()
    results = [GEVAL.measure(output=text, judge=judge) for text in "ab"]
    assert [result.steps[0].judge for result in results] == [kind.__name__] * 2
    assert (judge.loads, judge.writes) == (1, 1)


def test_a_users_object_is_neither_changed_nor_kept():
    judge = Plain()
    asyncio.run(GEVAL.ameasure(output="a", judge=judge))
    assert vars(judge).keys() == {"loads", "writes"}
    gone = weakref.ref(judge)
    del judge
    gc.collect()
    assert gone() is None


def test_a_judge_that_cannot_answer_stops_the_run_and_names_the_node():
    class Picky(ScriptedJudge):
        def cannot_answer(self, need):
            return f"I do not {need.verb}."

    judge = Picky({"*": True})
    with pytest.raises(DagjudgeError, match=r"`b` in `m` cannot be answered. I do not choose."):
        dagjudge.evaluate(BINARY, [{"output": "a"}], judge=judge)
    assert judge.requests == []


def test_a_request_that_is_not_sent_has_its_own_kind_through_loops_and_used_metrics(folder):
    rules = dagjudge.compile(
        'metric inner { qag q: "Good?" { each word in words(output) } }\n'
        "metric outer { use u: inner() \n verdict s: u }"
    )
    run = dagjudge.evaluate(rules["outer"], [{"output": "a b"}], judge="openai:x", offline=True)
    assert run.cases[0].results["outer"].error.kind == "not_asked"
    assert BINARY.measure(output="a", judge=ScriptedJudge({})).error.kind == "error"


@pytest.mark.parametrize("used", [10, 10**6])
def test_the_token_estimate_is_corrected_after_a_reply(used, monkeypatch):
    waits, sleep = [], asyncio.sleep
    monkeypatch.setattr("dagjudge.judges.limits.monotonic", lambda: 1000.0)
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: waits.append(seconds) or sleep(0))

    def answer(request):
        request.calls.append(Call(judge="scripted", input_tokens=used - 4, output_tokens=4))
        return True

    judge = ScriptedJudge({"b": answer})
    judge.tokens_per_minute = 60
    for text in "ab":
        BINARY.measure(output=text, judge=judge)
    assert max(waits) == pytest.approx(used)


def test_output_is_never_free_because_its_price_was_left_out():
    with pytest.raises(DagjudgeError, match="go together"):
        OpenAIJudge("x", input_price=1)
    judge = Plain()
    judge.input_price = 1
    with pytest.raises(DagjudgeError, match="cost limit needs the prices"):
        dagjudge.evaluate(BINARY, [{"output": "a"}], judge=judge, max_cost=1)


@pytest.mark.parametrize(
    ("name", "value"),
    [("concurrency", -1), ("batch_size", 0), ("batch_size", 2.5), ("tokens_per_minute", "9")],
)
def test_an_impossible_limit_is_refused(name, value):
    judge = ScriptedJudge({"*": True})
    setattr(judge, name, value)
    with pytest.raises(DagjudgeError, match=f"`{name}` of scripted must be"):
        dagjudge.Scorer(BINARY, judge=judge, deadline=1).score(output="a")
