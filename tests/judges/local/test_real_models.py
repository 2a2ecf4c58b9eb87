"""The entailment and embedding models on cases that any working conversion must get right."""

import asyncio
import os
from pathlib import Path

import pytest

import dagjudge
from dagjudge.judges.local import LocalJudge, models
from dagjudge.judges.protocol import YES_NO, Embedding, Option, Question

NEEDED = (models.ENGLISH, models.MULTILINGUAL, models.EMBEDDING)
pytestmark = [
    pytest.mark.model,
    pytest.mark.skipif(
        not (all(model.folder.is_dir() for model in NEEDED) or os.environ.get("CI")),
        reason="The entailment and embedding models are not downloaded; CI=1 fetches them.",
    ),
]
ENGLISH = [
    "Returns are free within 30 days of delivery.",
    "Standard delivery takes three days. We ship to the US and Canada.",
    "Gift cards cannot be refunded.",
]
KOREAN = ["반품은 배송 후 30일 이내에 무료입니다.", "일반 배송은 3일이 걸립니다."]


@pytest.fixture(scope="module")
def judge():
    return LocalJudge()


def supported(judge, sentence, context, question=None):
    evidence = {"question": question, "context": context}
    asked = Question(text="?", options=YES_NO, units=(sentence,), evidence=evidence, asks="support")
    [choice] = asyncio.run(judge.choose(asked))
    return choice.option == "yes"


@pytest.mark.parametrize(
    ("context", "true", "false"),
    [
        (ENGLISH, "Standard delivery takes 3 days.", "Standard delivery takes 30 days."),
        (ENGLISH, "Gift cards are not refundable.", "Gift cards can be refunded."),
        (ENGLISH, "You can send an item back at no cost.", "Every order comes with a hat."),
        (ENGLISH, "We ship to Canada.", "We ship to Mexico."),
        (ENGLISH, "Returns are free.", "Standard delivery is free."),
        (ENGLISH, "I'd be glad to help with that.", "I have sent your refund."),
        (ENGLISH, "Returns are free, so please bear with us.", "We gladly price match!"),
        (ENGLISH, "Good news, returns are free!", "Don't worry, it's safe!"),
        (ENGLISH, "일반 배송은 3일 걸립니다.", "일반 배송은 2주 걸립니다."),
        (KOREAN, "30일 안에는 무료로 반품할 수 있습니다.", "반품 비용은 5,000원입니다."),
        (KOREAN, "문의해 주셔서 감사합니다.", "사은품으로 모자를 드립니다."),
        (["三十天内可以免费退货。"], "退货是免费的。", "退货需要支付运费。"),
        (["Die Rückgabe ist kostenlos."], "Die Rückgabe kostet nichts.", "Das kostet 5 Euro."),
    ],
)
def test_it_tells_a_supported_sentence_from_an_unsupported_one(judge, context, true, false):
    assert (supported(judge, true, context), supported(judge, false, context)) == (True, False)


@pytest.mark.parametrize(
    ("context", "question", "true", "false"),
    [
        (ENGLISH, "Are returns free?", "Yes.", "No."),
        (ENGLISH[:1], "Are returns free?", "Yes.", "No."),
        (ENGLISH, "Do you ship to Canada?", "Yes, we do.", "No, we don't."),
        (ENGLISH, "Can I get a gift card refunded?", "No.", "Yes."),
        (ENGLISH, "How long does standard delivery take?", "Three days.", "30 days."),
        (KOREAN, "반품은 무료인가요?", "네.", "아니요."),
    ],
)
def test_a_short_answer_is_judged_with_its_question(judge, context, question, true, false):
    assert [supported(judge, answer, context, question) for answer in (true, false)] == [
        True,
        False,
    ]


def test_the_right_sentences_of_long_evidence_are_read(judge):
    context = [*(f"Shop {number} sells hats and scarves." for number in range(40)), *ENGLISH]
    assert supported(judge, "Returns are free within 30 days.", context)
    assert not supported(judge, "Standard delivery takes three weeks.", context)


@pytest.mark.parametrize(("metric", "greeting"), [("support_answer", None), ("groundedness", True)])
def test_the_friendly_answers_of_the_demo_pass_and_the_bad_ones_fail(metric, greeting):
    demo = Path(__file__).parents[3] / "examples" / "demo"
    rule = {**dagjudge.std, **dagjudge.load(demo / "rules.dag")}[metric]
    run = dagjudge.evaluate([rule], demo / "cases.jsonl", judge="local", cache=False)
    passed = [case.results[metric].passed for case in run.cases]
    assert passed == [*[True] * 6, *[False] * 5, greeting]


def test_a_false_claim_in_the_question_does_not_support_the_answer(judge):
    assert not supported(judge, "Delivery is by drone.", ENGLISH, "Delivery is by drone, right?")


@pytest.mark.parametrize("text", ["A late goal won the match.", "후반전 결승골로 홈팀이 이겼다."])
def test_it_finds_the_topic_of_a_text(judge, text):
    question = Question(
        text="Which section is it for?",
        options=(Option("politics"), Option("sports")),
        evidence={"text": text},
        asks="topic",
    )
    assert asyncio.run(judge.choose(question))[0].option == "sports"


def test_texts_that_mean_the_same_are_close_in_any_language(judge):
    texts = ("The cat is sleeping.", "고양이가 자고 있다.", "Interest rates rose again.")
    cat, korean, rates = (asyncio.run(judge.embed(Embedding(text=text))) for text in texts)
    same, other = (sum(a * b for a, b in zip(cat, v, strict=True)) for v in (korean, rates))
    assert same > 0.8
    assert other < 0.3
