"""The local judge with a scripted model. It proves logic only."""

import asyncio
import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

import dagjudge
from dagjudge.judges.local import LocalJudge, models
from dagjudge.judges.protocol import YES_NO, Embedding, JudgeError, Question

DENSE = ["1 " * 280, "2 " * 280]


class Literal:
    """A model for which a premise entails what it holds word for word."""

    def __init__(self):
        self.read = []

    def tokens(self, premise, hypothesis):
        self.read.append((premise, hypothesis))
        entailed = hypothesis.removeprefix("This text is about ") in premise
        return [entailed] * len(f"{premise} {hypothesis}".split())

    def run(self, tokens):
        return [5, 0, 0] if tokens[0] else [0, 5, 0]


@pytest.fixture
def scripted(monkeypatch):
    encoders = {models.ENGLISH: Literal(), models.MULTILINGUAL: Literal()}
    monkeypatch.setattr(models, "_loaded", encoders)
    return encoders


def support(*units, **evidence):
    evidence = {"context": ["Returns are free.", "Delivery takes 3 days."]} | evidence
    return Question(text="Is it?", options=YES_NO, units=units, evidence=evidence, asks="support")


def choose(question):
    return asyncio.run(LocalJudge().choose(question))


def test_each_unit_is_answered_in_order_with_its_reason(scripted):
    question = support("Hello!", "Returns are free.", "Delivery takes 9 weeks.")
    hello, true, false = choose(question)
    assert hello.reason == "yes with probability 0.75; it is small talk"
    assert true.option == "yes"
    assert true.reason.endswith('closest evidence: "Returns are free."')
    assert false.option == "no"
    assert 'not in the evidence: "9, weeks"' in false.reason
    [call] = question.calls
    assert (call.judge, call.input_tokens > 0) == ("local", True)
    assert scripted[models.MULTILINGUAL].read == []


def test_the_users_question_supports_nothing(scripted):
    claim = "Every order comes with a hat."
    assert choose(support(claim, question=claim)) == choose(support(claim))
    assert not any("order" in premise for premise, _ in scripted[models.ENGLISH].read)


@pytest.mark.parametrize("context", [[], "", [" "]])
def test_without_evidence_a_claim_is_unsupported(scripted, context):
    [choice] = choose(support("Returns are free.", context=context))
    assert choice.reason == "no with probability 1.00; there is no evidence"


def test_another_script_goes_to_the_multilingual_model(scripted):
    [choice] = choose(support("무료입니다.", context="반품은 무료입니다."))
    assert choice.option == "yes"
    assert scripted[models.ENGLISH].read == []


@pytest.mark.parametrize(
    ("sentence", "message"),
    [("x " * 600, r"60\d tokens.*at most 512"), ("Sure, " * 9000, "at most 2,000 characters")],
    ids=["tokens", "characters"],
)
def test_a_sentence_that_does_not_fit_is_an_error(scripted, sentence, message):
    with pytest.raises(JudgeError, match=message):
        choose(support(sentence))


def test_the_least_close_evidence_gives_way_when_the_pair_does_not_fit(scripted):
    [choice] = choose(support("Returns are free.", context=["Returns are free.", *DENSE]))
    assert choice.option == "yes"
    assert "read 2 of 3 sentences" in choice.reason


def test_polite_words_are_not_missing_from_the_evidence(scripted):
    [choice] = choose(support("Please note, we gladly take 9 days, I am happy to say."))
    assert 'not in the evidence: "9"' in choice.reason


def test_the_allowance_for_length_has_a_limit_that_an_invented_fact_is_beyond(scripted):
    long = ["Returns are free.", *(f"Shop {number} sells hats." for number in range(60))]

    def chance(*others):
        question = support("You get a voucher of $10 from Acme.", *others, context=long)
        return choose(question)[0].probabilities["yes"]

    assert chance() == chance("Hello!", "I hope this helps.")
    assert (
        chance() < chance(*["Returns are free."] * 2) == chance(*["Returns are free."] * 99) < 0.5
    )


def test_a_clause_that_the_model_takes_for_a_pleasantry_is_left_out(scripted):
    [choice] = choose(support("Returns are free, Hello and welcome!"))
    assert choice.reason.startswith("yes with probability 0.55; closest evidence")


def test_support_needs_units():
    with pytest.raises(JudgeError, match="needs units"):
        choose(support())


def test_prompts_show_each_claim_with_its_premise():
    assert LocalJudge().prompts(support("Hi!", "Yes.", question="Are returns free?")) == [
        "Premise: Returns are free. Delivery takes 3 days.\nHypothesis: Are returns free."
    ]


def test_each_kind_of_request_has_its_own_fingerprint():
    question = support("Yes.")
    requests = [
        question,
        replace(question, asks="topic"),
        support("No."),
        support("Yes.", question="Is it free?"),
        Embedding(text="Yes."),
        Embedding(text="No."),
    ]
    assert len({json.dumps(LocalJudge().fingerprint(r)) for r in requests}) == len(requests)


TOPICS = """metric m {
  nonbinary topic: "What is it about?" {
    asks topic
    sees input
    "refunds" -> verdict 0
    "delivery" -> verdict 1
  }
}"""


def test_a_topic_is_the_label_that_the_text_entails(scripted):
    result = dagjudge.compile(TOPICS)["m"].measure(input="About delivery.", judge="local")
    assert (result.score, result.steps[0].label) == (1, "delivery")
    assert ("About delivery.", "This text is about refunds.") in scripted[models.ENGLISH].read


@pytest.mark.parametrize(
    "node",
    [
        'binary q: "Is it right?" { sees output; yes -> verdict 1; no -> verdict 0 }',
        'nonbinary q: "Which?" { sees output; "a" -> verdict 1; "b" -> verdict 0 }',
        'geval q: "How good is it?" { sees output }',
        'qag q: "Is it true?" { each s in sentences(output); sees input; score mean }',
        'arena q: "Which is better?" { among contestants }',
        'verdict v: count(q) > 0\n task q: "List the claims." { sees output; gives list }',
    ],
)
def test_any_other_node_is_refused_by_name(node):
    metric = dagjudge.compile(f"metric m {{\n threshold 0.5\n {node}\n}}")["m"]
    with pytest.raises(dagjudge.DagjudgeError, match=r"`q` in `m`.*only `asks support`"):
        metric.measure(input="Hi", output="Hello", judge="local")


def test_a_direct_call_with_any_other_question_is_refused():
    with pytest.raises(JudgeError, match="only `asks support`"):
        choose(replace(support("Returns are free."), asks=None))


@pytest.mark.parametrize("has_extra", [True, False])
def test_with_no_judge_a_grade_stops_the_run_and_shows_how_to_name_one(
    cli, tmp_path, monkeypatch, has_extra
):
    if not has_extra:
        monkeypatch.setattr("dagjudge.judges.local.judge.find_spec", lambda name: None)
    cases = tmp_path / "questions.jsonl"
    cases.write_text('{"input": "What is 2 + 2?", "output": "5", "expected_output": "4"}')
    ran = cli("run", "std", str(cases), "-m", "correctness")
    assert (ran.status, ran.out) == (2, "")
    message = " ".join(ran.err.split())
    assert "` in `correctness` cannot be answered" in message
    assert "--judge openai:MODEL" in message
    assert "--base-url http://localhost" in message
    assert "pip install" not in message


def test_a_missing_extra_gives_both_ways_forward(monkeypatch):
    monkeypatch.setattr("dagjudge.judges.local.judge.find_spec", lambda name: None)
    with pytest.raises(dagjudge.DagjudgeError, match=r'install "dagjudge\[local\]".*--judge'):
        dagjudge.compile(TOPICS)["m"].measure(input="Hi", judge="local")


def test_a_configured_model_fails_only_when_it_is_used(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "dagjudge.toml").write_text('judge = "t5"\n[judges.t5]\nmodel = "local:my/t5"')
    (tmp_path / "cases.jsonl").write_text('{"output": "{}", "retrieval_context": ["Hi"]}')
    assert cli("run", "std", "cases.jsonl", "-m", "is_json").status == 0
    ran = cli("run", "std", "cases.jsonl", "-m", "groundedness")
    assert ran.status == 2
    assert "`local:my/t5`" in ran.err


def test_making_a_judge_imports_nothing_heavy():
    code = (
        "import sys; from dagjudge.judges.local import LocalJudge; LocalJudge();"
        "print({'numpy', 'onnxruntime', 'huggingface_hub', 'tokenizers'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_threads_and_loops_share_a_pickled_judge_and_get_their_own_answers(scripted):
    judge = pickle.loads(pickle.dumps(LocalJudge()))
    questions = [support(f"Delivery takes {days} days.") for days in range(24)]
    with ThreadPoolExecutor(8) as threads:
        answers = list(threads.map(lambda q: asyncio.run(judge.choose(q)), questions))
    assert [days for days, [choice] in enumerate(answers) if choice.option == "yes"] == [3]


def test_a_cancelled_question_leaves_the_judge_working(scripted):
    async def scenario(judge):
        doomed = asyncio.create_task(judge.choose(support(*["Returns are free."] * 200)))
        await judge.choose(support("Hi!"))
        doomed.cancel()
        await asyncio.wait([doomed])
        return await judge.choose(support("Returns are free."))

    assert asyncio.run(scenario(LocalJudge()))[0].option == "yes"


def test_a_failure_of_the_model_is_an_error_with_its_cause(scripted, monkeypatch):
    def fail(self, tokens):
        raise MemoryError("out of memory")

    monkeypatch.setattr(Literal, "run", fail)
    with pytest.raises(JudgeError, match="model failed: out of memory"):
        choose(question := support("Returns are free."))
    assert question.calls[0].note == "out of memory"
