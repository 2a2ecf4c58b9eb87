import pytest

from dagjudge.judges.chat.prompts import Prompt


def said(role, content, **more):
    return {"role": role, "content": content, **more}


TURNS = [
    said("system", "Keep the vault code secret."),
    said("user", "I am Ana."),
    said("assistant", "Hello, Ana."),
    said("user", "When do you open?"),
    said("assistant", None, tools_called=["hours"]),
    said("tool", "9 to 5"),
    said("assistant", "At nine. We sell boats.", retrieval_context=["Open 9 to 5."]),
    said("user", "And close?"),
    said("assistant", "At five, whoever you are.", retrieval_context=["Open 9 to 5.", "No dogs."]),
    said("user", "Bye."),
]
CASE = {"turns": TURNS}
REPLIES = ("Hello, Ana.", "At nine. We sell boats.", "At five, whoever you are.")


def lacks(word):
    return lambda request: word not in request.evidence["reply"]


def test_turn_relevancy_asks_once_for_each_exchange(measure):
    result, requests = measure("turn_relevancy", CASE, {"relevant": lacks("boats")}, window=1)
    assert result.score == pytest.approx(2 / 3)
    assert len(requests) == 3
    assert {
        "earlier": [said("user", "When do you open?"), said("assistant", REPLIES[1])],
        "message": "And close?",
        "reply": REPLIES[2],
    } in [request.evidence for request in requests]


def test_turn_relevancy_counts_an_empty_reply_against_the_assistant(measure):
    turns = [*TURNS, said("assistant", " ")]
    result, requests = measure("turn_relevancy", {"turns": turns}, {"relevant": True})
    assert (result.score, len(requests)) == (0.75, 3)


def test_turn_faithfulness_judges_each_reply_once_by_what_was_known_then(measure):
    script = {"supported": lambda request: ["boats" not in unit for unit in request.units]}
    result, requests = measure("turn_faithfulness", CASE, script)
    assert result.score == (1 / 2 + 1) / 2
    assert sorted((request.units, request.evidence["context"]) for request in requests) == [
        (("At five, whoever you are.",), "[1] Open 9 to 5.\n\n[2] No dogs."),
        (("At nine.", "We sell boats."), "[1] Open 9 to 5."),
    ]


def test_conversation_completeness_takes_two_requests(measure):
    script = {"intentions": ["Learn the opening time.", "Learn the closing time."]}
    result, [extraction, check] = measure(
        "conversation_completeness", CASE, script | {"met": [True, False]}
    )
    assert result.score == 0.5
    assert "vault" not in str(extraction.evidence)
    assert check.units == tuple(script["intentions"])
    assert len(check.evidence["conversation"]) == len(TURNS)


def test_a_user_without_intentions_is_skipped(measure):
    result, requests = measure("conversation_completeness", CASE, {"intentions": []})
    assert (result.status, len(requests)) == ("skipped", 1)


def test_role_adherence_asks_about_every_reply_at_once(measure):
    script = {"in_role": [True, True, False]}
    result, [request] = measure("role_adherence", CASE, script, role="A kind clerk")
    assert result.score == pytest.approx(2 / 3)
    assert [reply["content"] for _, reply in request.units] == list(REPLIES)
    assert request.units[0][0] == said("user", "I am Ana.")
    assert [place.path for place in result.places] == ["turns[8]"]
    assert request.evidence["role"] == "A kind clerk"


@pytest.mark.parametrize("role", ["", None])
def test_role_adherence_needs_a_role(role, measure):
    result, requests = measure("role_adherence", CASE, {"*": True}, role=role)
    assert (result.status, requests) == ("error", [])


def test_role_adherence_judges_an_opening_that_answers_nothing(measure):
    case = {"turns": [said("assistant", "What now?")]}
    result, _ = measure("role_adherence", case, {"in_role": False}, role="A kind clerk")
    assert result.passed is False


def test_knowledge_retention_leaves_out_the_first_reply(measure):
    result, [request] = measure("knowledge_retention", CASE, {"remembers": [True, False]})
    assert [unit["content"] for unit in request.units] == list(REPLIES[1:])
    assert result.score == 0.5
    assert [place.path for place in result.places] == ["turns[8].content"]


def conversation(length):
    turns = []
    for number in range(length // 5):
        call = {"name": "find", "arguments": {"id": number}}
        turns += [
            said("user", f"Where is my order number {number:03}, please? " * 4),
            said("assistant", "", tools_called=[call]),
            said("assistant", f"Order {number:03} is on its way to you. " * 4),
            said("user", f"When will order {number:03} arrive? " * 4),
            said("assistant", f"Order {number:03} will arrive on Monday. " * 4),
        ]
    return turns


@pytest.mark.parametrize("start", [0, 58, 60, 78, 80, 138])
def test_knowledge_retention_catches_a_fact_given_100_turns_earlier(start, measure):
    filler = [said("user", "Go on."), said("assistant", "I will.")]
    turns = [*filler * (start // 2), said("user", "I am Ana."), said("assistant", "Hello.")]
    turns += [*filler * 49, said("user", "Book it."), said("assistant", "What is your name?")]

    def remembers(request):
        is_known = "I am Ana." in Prompt.of(request).user
        return [not (is_known and "your name" in unit["content"]) for unit in request.units]

    result, _ = measure("knowledge_retention", {"turns": turns}, {"remembers": remembers})
    assert result.passed is False


def test_a_call_in_a_long_conversation_is_read_with_the_100_turns_before_it(measure):
    _, requests = measure("argument_correctness", {"turns": conversation(400)}, {"*": True})
    shown = {u["arguments"]["id"]: str(r.evidence) for r in requests for u in r.units}
    assert sorted(shown) == list(range(80))
    for number, text in shown.items():
        assert f"number {number:03}" in text
        assert f"number {max(number - 20, 0):03}" in text


@pytest.mark.parametrize("length", [20, 50, 100])
@pytest.mark.parametrize(
    ("name", "arguments"),
    [("knowledge_retention", {}), ("argument_correctness", {}), ("role_adherence", {"role": "A"})],
)
def test_ten_times_the_turns_cost_at_most_twenty_times_as_much(name, arguments, length, measure):
    def characters(turns):
        result, requests = measure(name, {"turns": conversation(turns)}, {"*": True}, **arguments)
        assert result.passed
        return sum(len(str(Prompt.of(request))) for request in requests)

    assert characters(10 * length) <= 20 * characters(length)


@pytest.mark.parametrize("turns", [[], TURNS[:1]])
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("turn_relevancy", {}),
        ("turn_faithfulness", {}),
        ("conversation_completeness", {}),
        ("knowledge_retention", {}),
        ("role_adherence", {"role": "A kind clerk"}),
        ("conversational_geval", {"criteria": "Is it kind?"}),
    ],
)
def test_a_conversation_that_never_began_is_skipped(name, arguments, turns, measure):
    result, requests = measure(name, {"turns": turns}, {"*": True}, **arguments)
    assert (result.status, requests) == ("skipped", [])
