"""The default model on cases that any working conversion must get right."""

import asyncio
import os

import pytest
from huggingface_hub import try_to_load_from_cache

from dagjudge.judges.local import LocalJudge
from dagjudge.judges.protocol import YES_NO, JudgeError, Option, Question

CACHED = isinstance(try_to_load_from_cache(LocalJudge().model, "model.safetensors"), str)
pytestmark = [
    pytest.mark.model,
    pytest.mark.skipif(
        not (CACHED or os.environ.get("CI")),
        reason="The local judge's model is not downloaded; `make demo` or CI=1 fetches it.",
    ),
]


@pytest.fixture(scope="module")
def ask():
    judge = LocalJudge()

    def ask(text, options=YES_NO, **settings):
        return asyncio.run(judge.choose(Question(text=text, options=options, **settings)))

    return ask


def support(ask, *units):
    return ask(
        "Is the sentence supported by the context?",
        units=units,
        unit_name="sentence",
        evidence={"context": ["Delivery takes three days.", "Returns are free."]},
    )


def test_it_tells_a_supported_sentence_from_an_invented_one(ask):
    true, false = support(ask, "Returns are free.", "Every order comes with a hat.")
    assert (true.option, false.option) == ("yes", "no")
    assert true.reason.endswith('closest evidence: "Returns are free."')


def test_an_answer_does_not_depend_on_its_batch(ask):
    units = [f"Delivery takes {n} days{' or so' * (n % 2)}." for n in range(2, 10)]
    alone = [support(ask, unit)[0].probabilities["yes"] for unit in units]
    together = [choice.probabilities["yes"] for choice in support(ask, *units)]
    assert together == pytest.approx(alone, abs=1e-6)


def test_it_routes_among_labels_that_start_alike(ask):
    topics = (Option("a question about billing"), Option("a question about shipping"))
    chosen = [
        ask("What is the message?", topics, evidence={"message": message})[0].option
        for message in ("Why was I charged twice?", "When will my parcel be delivered?")
    ]
    assert chosen == [topic.label for topic in topics]


def test_it_grades_politeness(ask):
    def grade(output):
        scale = tuple(Option(str(level)) for level in range(1, 6))
        [choice] = ask("How polite is it?", scale, graded=True, evidence={"output": output})
        return sum(int(level) * p for level, p in choice.probabilities.items())

    assert grade("Thank you so much, I am glad to help!") > grade("Go away, you idiot.") + 1


def test_it_refuses_russian_although_it_has_some_of_the_letters(ask):
    with pytest.raises(JudgeError, match="cannot read `output`"):
        ask("Is it a greeting?", evidence={"output": "как дела"})
