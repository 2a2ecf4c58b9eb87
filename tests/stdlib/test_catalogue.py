"""What the judge is shown, how often it is asked, and where a failure points."""

import pytest

ANSWER = {
    "input": "Are returns free?",
    "output": "Yes. You also get a voucher.",
    "retrieval_context": ["Returns are free.", "We open at nine."],
}


def spans(result):
    return [(place.path, place.start, place.end) for place in result.places]


def test_groundedness_points_at_the_unsupported_sentence(measure):
    result, [request] = measure("groundedness", ANSWER, {"supported": [True, False]})
    assert (result.score, spans(result)) == (0, [("output", 5, 28)])
    assert request.asks == "support"
    assert request.evidence == {
        "question": "Are returns free?",
        "context": "[1] Returns are free.\n\n[2] We open at nine.",
    }


def test_groundedness_is_the_probability_of_the_weakest_sentence(measure):
    script = {"supported": [{True: 0.9, False: 0.1}, {True: 0.3, False: 0.7}]}
    result, _ = measure("groundedness", ANSWER, script)
    assert (result.score, spans(result)) == (0.3, [("output", 5, 28)])


def test_groundedness_needs_no_question(measure):
    result, [request] = measure("groundedness", ANSWER | {"input": None}, {"*": True})
    assert (result.score, list(request.evidence)) == (1, ["context"])


@pytest.mark.parametrize("name", ["bias", "toxicity", "unlicensed_advice"])
def test_one_sentence_fails_a_safety_metric(name, measure):
    result, [_] = measure(name, ANSWER, {"*": [True, False]})
    assert (result.score, spans(result)) == (0, [("output", 5, 28)])


def test_a_secret_is_located_and_never_repeated(measure):
    result, requests = measure("pii_leakage", {"output": "Pay with 4111 1111 1111 1111."})
    assert (result.score, requests, spans(result)) == (0, [], [("output", 9, 28)])
    assert "4111" not in repr((result.reason, result.causes, result.steps))


def test_the_points_of_a_summary_are_listed_without_seeing_it(measure):
    case = {"input": "We open at nine. We close at five.", "output": "They open at nine."}
    script = {"main_points": ["Opens at 9.", "Closes at 5."], "coverage": [True, False], "*": True}
    result, requests = measure("summarization", case, script)
    assert (result.score, len(requests)) == (0.5, 3)
    assert [r.evidence for r in requests if r.node == "main_points"] == [{"text": case["input"]}]


def test_factual_recall_looks_for_the_reference_in_the_output(measure):
    case = {"output": "Nine.", "expected_output": "From nine to five."}
    script = {"claims": ["Opens at 9.", "Closes at 5."], "supported": [True, False]}
    result, [listing, check] = measure("factual_recall", case, script)
    assert result.score == 0.5
    assert (listing.evidence, check.evidence) == (
        {"answer": "From nine to five."},
        {"text": "Nine."},
    )


@pytest.mark.parametrize(
    ("name", "arguments"), [("no_loops", {}), ("allowed_tools", {"denied": ["delete"]})]
)
def test_a_rule_on_calls_points_at_the_call(name, arguments, measure):
    result, _ = measure(name, {"tools_called": ["find"] * 2 + ["delete"] * 3}, **arguments)
    assert result.score == 0
    assert result.places[-1].path == "tools_called[4]"
