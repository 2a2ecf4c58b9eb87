import pytest
from support.endpoint import prompt_of

import dagjudge

CASE = {
    "input": "When does the clinic open?",
    "output": "Dr. Kim starts at nine. A visit is $3.50. Nice weather!",
    "expected_output": "It opens at nine. It is shut on Sundays.",
    "retrieval_context": ["Parking is free. Dogs wait outside.", "We open at 9.", "- Sun: shut"],
}
FIVE = (
    *("answer_relevancy", "faithfulness"),
    *("contextual_relevancy", "contextual_recall", "contextual_precision"),
)
SENTENCES = ("Dr. Kim starts at nine.", "A visit is $3.50.", "Nice weather!")


@pytest.mark.parametrize(
    ("name", "answers", "score", "units"),
    [
        ("answer_relevancy", [True, False, False], 1 / 3, SENTENCES),
        ("faithfulness", [True, False, True], 2 / 3, SENTENCES),
        (
            "contextual_relevancy",
            [False, False, True, True],
            1 / 2,
            ("Parking is free.", "Dogs wait outside.", "We open at 9.", "Sun: shut"),
        ),
        (
            "contextual_recall",
            [True, False],
            1 / 2,
            ("It opens at nine.", "It is shut on Sundays."),
        ),
        (
            "contextual_precision",
            [False, True, True],
            (1 / 2 + 2 / 3) / 2,
            CASE["retrieval_context"],
        ),
        ("contextual_precision", [False, False, False], 0, CASE["retrieval_context"]),
    ],
)
def test_worked_values_take_one_request(name, answers, score, units, measure):
    result, [request] = measure(name, CASE, {"*": answers})
    assert result.score == pytest.approx(score)
    assert request.units == tuple(units)


@pytest.mark.parametrize("name", FIVE[2:])
def test_the_retriever_is_judged_without_the_output(name, measure):
    _, [request] = measure(name, CASE, {"*": True})
    assert "Kim" not in str(request)


def test_claims_are_extracted_blind_to_the_context_and_then_checked(measure):
    script = {"claims": ["Kim starts at nine.", "A visit is $3.50."], "supported": [True, False]}
    result, [extraction, check] = measure("claim_faithfulness", CASE, script)
    assert result.score == 0.5
    assert extraction.evidence == {"output": CASE["output"]}
    assert check.units == tuple(script["claims"])
    assert check.evidence == {"context": CASE["retrieval_context"]}


def test_an_output_without_claims_is_skipped(measure):
    result, requests = measure("claim_faithfulness", CASE, {"claims": []})
    assert (result.status, len(requests)) == ("skipped", 1)


@pytest.mark.parametrize(
    ("name", "field", "value", "score"),
    [
        ("answer_relevancy", "output", "", 0),
        ("faithfulness", "output", " \n", 0),
        ("claim_faithfulness", "output", " \n", 0),
        ("contextual_relevancy", "retrieval_context", [], 0),
        ("contextual_relevancy", "retrieval_context", [" "], 0),
        ("contextual_recall", "retrieval_context", [], 0),
        ("contextual_recall", "retrieval_context", [" "], 0),
        ("contextual_recall", "expected_output", "", None),
        ("contextual_precision", "retrieval_context", [], 0),
        ("contextual_precision", "expected_output", "", None),
    ],
)
def test_nothing_to_check_is_never_perfect(name, field, value, score, measure):
    result, requests = measure(name, dagjudge.Case(**CASE | {field: value}), {"*": True})
    assert result.status == ("skipped" if score is None else "scored")
    assert (result.score, requests) == (score, [])


def test_faithfulness_and_groundedness_share_one_request(endpoint, folder):
    metrics = [dagjudge.std["faithfulness"], dagjudge.std["groundedness"]]
    run = dagjudge.evaluate(metrics, [CASE], judge="openai:model", cache=False)
    assert [result.status for result in run.cases[0].results.values()] == ["scored"] * 2
    assert len(endpoint.requests) == 1


def test_many_sentences_make_batches(endpoint):
    chunks = [" ".join(f"Shelf {n} is in room {room}." for n in range(30)) for room in range(3)]
    result = dagjudge.std["contextual_relevancy"].measure(
        input="Where is shelf 3?", retrieval_context=chunks, judge="openai:model"
    )
    assert (len(result.steps[0].units), len(endpoint.requests)) == (90, 3)


def test_the_five_together_stay_within_their_budget(endpoint, folder):
    sentence = "The reading room on floor {} of the {} wing stays open until six on weekdays, and"
    sentence += " visitors who bring a card may borrow from it."
    wings = ("north", "south", "east")
    chunks = [" ".join(sentence.format(floor, wing) for floor in range(6)) for wing in wings]
    assert len("".join(chunks)) > 2_100
    run = dagjudge.evaluate(
        [dagjudge.std[name] for name in FIVE],
        [CASE | {"retrieval_context": chunks}],
        judge="openai:model",
    )
    assert run.cases[0].is_complete
    assert len(endpoint.requests) == 5
    assert sum(len(prompt_of(request)) for request in endpoint.requests) < 14_000
