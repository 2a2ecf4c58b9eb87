import pytest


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
        "earlier": [{"input": "When do you open?", "output": REPLIES[1]}],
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
    assert sorted((request.units, *request.evidence.values()) for request in requests) == [
        (("At five, whoever you are.",), ["Open 9 to 5.", "No dogs."]),
        (("At nine.", "We sell boats."), ["Open 9 to 5."]),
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
    assert request.units == REPLIES
    assert request.evidence["role"] == "A kind clerk"


@pytest.mark.parametrize("role", ["", None])
def test_role_adherence_needs_a_role(role, measure):
    result, requests = measure("role_adherence", CASE, {"*": True}, role=role)
    assert (result.status, requests) == ("error", [])


def test_knowledge_retention_leaves_out_the_first_reply(measure):
    result, requests = measure("knowledge_retention", CASE, {"remembers": lacks("whoever")})
    assert (result.score, len(requests)) == (0.5, 2)


def test_knowledge_retention_has_no_window(measure):
    turns = TURNS[1:3] + TURNS[7:9] * 15
    _, requests = measure("knowledge_retention", {"turns": turns}, {"remembers": True})
    assert all(request.evidence["earlier"][0]["input"] == "I am Ana." for request in requests)
    assert max(len(request.evidence["earlier"]) for request in requests) == 15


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
