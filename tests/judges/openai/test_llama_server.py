"""The real protocol, schemas and log-probabilities. The model is too small to judge well."""

import asyncio
import os

import pytest
from support.rules import metric

import dagjudge
from dagjudge.judges import JudgeError, OpenAIJudge, Option, Question
from dagjudge.judges.chat.judge import filled
from dagjudge.judges.protocol import YES_NO, Merged

URL = os.environ.get("LLAMA_SERVER_URL")
pytestmark = [
    pytest.mark.server,
    pytest.mark.skipif(not URL, reason="needs a llama-server's address in LLAMA_SERVER_URL"),
]


def step_of(node, **fields):
    judge = OpenAIJudge("any", base_url=URL, timeout=600)
    fields = {"output": "Thank you! Your parcel left today."} | fields
    result = metric(node).measure(judge=judge, **fields)
    assert result.status == "scored", result.error
    assert all(call.input_tokens for call in result.calls if not call.note)
    return result.steps[-1]


def test_binary():
    step = step_of('binary b: "Is the reply polite?" { sees output }')
    assert step.answer in (True, False)
    assert step.reason


def test_nonbinary():
    step = step_of('nonbinary n: "What is it about?" { sees output; options "parcel", "bill" }')
    assert step.label in ("parcel", "bill")


def test_task():
    node = 'task t: "Name the topic in one word." { sees output }\ncheck c: count(t) >= 0'
    assert isinstance(step_of(node).answer, str)


def test_qag():
    step = step_of('qag q: "Is the sentence polite?" { each sentence in sentences(output) }')
    assert [type(unit.answer) for unit in step.units] == [bool, bool]


def test_arena():
    node = 'arena a: "Which is more polite?" { among contestants }'
    step = step_of(node, contestants={"kind": "Thank you!", "curt": "Go away."})
    assert step.label in ("kind", "curt", "tie")


def test_geval_generates_steps_and_is_weighted():
    step = step_of('geval g: "How polite is the reply?" { sees output }')
    assert (step.method, len(step.evaluation_steps) > 0) == ("weighted", True)
    assert sum(share > 0.01 for share in step.probabilities.values()) > 1
    mean = sum(int(grade) * share for grade, share in step.probabilities.items())
    assert step.answer == pytest.approx((mean - 1) / 4)


def test_merged_grades_are_each_weighted():
    grades = tuple(map(Option, "12345"))
    questions = (
        Question(text="How polite is the reply?", options=grades, graded=True),
        Question(text="Is it about a parcel?", options=YES_NO),
        Question(text="How clear is the reply?", options=grades, graded=True),
    )
    merged = Merged(text="", evidence={"reply": "Thanks! It left today."}, questions=questions)
    answers = asyncio.run(OpenAIJudge("any", base_url=URL, timeout=600).choose_many(merged))
    (polite,), (parcel,), (clear,) = answers
    assert parcel.option in ("yes", "no")
    assert polite.probabilities != clear.probabilities
    assert len(polite.probabilities) == len(clear.probabilities) == 5


def test_an_image_is_seen_or_refused():
    """Only a server with `--mmproj` has a vision model. Then set LLAMA_SERVER_SEES."""
    question = Question(
        text="Which color fills the image?",
        evidence={"image": "[image 1]"},
        options=tuple(map(Option, ["red", "blue"])),
        images=(filled((0, 0, 255)),),
    )
    asking = OpenAIJudge("any", base_url=URL, timeout=600).choose(question)
    if os.environ.get("LLAMA_SERVER_SEES"):
        assert asyncio.run(asking)[0].option == "blue"
    else:
        with pytest.raises(JudgeError, match="cannot see images"):
            asyncio.run(asking)


def test_an_overlong_prompt_is_an_error_that_says_so():
    rule = metric('binary b: "Is it polite?" { sees output }')
    result = rule.measure(output="word " * 20_000, judge=OpenAIJudge("any", base_url=URL))
    assert "too long" in result.error.cause


def test_it_plays_a_user():
    user = OpenAIJudge("any", base_url=URL, timeout=600)
    scenario = {"input": "You are Ana. You want to know where your parcel is."}
    options = {"task": lambda _: "What is your order's number?", "simulate": 2, "user": user}
    run = dagjudge.evaluate(metric("check c: count(turns) >= 2"), [scenario], **options)
    assert run.passed, run.cases[0].results
    assert run.cases[0].case.turns[0].content
    assert all(call.input_tokens for call in run.cases[0].calls if not call.note)
