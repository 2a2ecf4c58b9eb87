import pytest

import dagjudge

CASE = {"input": "Guten Tag.", "output": "Good day.", "expected_output": "Hello."}
TURNS = [{"role": "user", "content": "Hi."}, {"role": "assistant", "content": "Hello."}]


@pytest.mark.parametrize(
    ("name", "arguments", "shown"),
    [
        ("correctness", {}, ["input", "expected_output", "output"]),
        ("translation_quality", {}, ["source", "reference", "translation"]),
        (
            "translation_quality",
            {"target_language": "English"},
            ["source", "target_language", "reference", "translation"],
        ),
        ("llm_judge", {"rubric": "It greets.", "graded": True}, ["output"]),
    ],
)
def test_a_ready_made_grade_is_weighted_and_takes_one_request(name, arguments, shown, measure):
    result, [request] = measure(name, CASE, {"*": {4: 0.5, 5: 0.5}}, **arguments)
    assert result.score == 0.875
    assert list(request.evidence) == shown


def test_geval_shows_just_the_named_fields(measure):
    fields = ["output", "expected_output"]
    result, [_, request] = measure("geval", CASE, {"grade": 2}, criteria="Alike?", fields=fields)
    assert (result.score, request.text) == (0.25, "Alike?")
    assert request.evidence == {"case": {"output": "Good day.", "expected_output": "Hello."}}


def test_conversational_geval_shows_the_turns(measure):
    case = {"turns": TURNS}
    result, [_, request] = measure("conversational_geval", case, {"grade": 3}, criteria="Kind?")
    assert (result.score, request.evidence) == (0.5, {"conversation": TURNS})


@pytest.mark.parametrize("name", ["geval", "conversational_geval"])
def test_steps_are_written_once_for_a_run(name, endpoint, folder):
    cases = [
        {"input": "Hi.", "output": f"{n}", "turns": [{"role": "assistant", "content": f"{n}"}]}
        for n in range(3)
    ]
    dagjudge.evaluate(dagjudge.std[name].bind(criteria="Kind?"), cases, judge="openai:model")
    assert len(endpoint.requests) == 1 + 3


@pytest.mark.parametrize(
    ("options", "shown"),
    [
        ({}, ["output"]),
        ({"include_input": True}, ["input", "output"]),
        ({"include_expected_output": True}, ["expected_output", "output"]),
    ],
)
@pytest.mark.parametrize("meets", [True, False])
def test_llm_judge_sees_what_it_is_allowed(options, shown, meets, measure):
    result, [request] = measure("llm_judge", CASE, {"meets": meets}, rubric="It greets.", **options)
    assert (result.score, result.passed) == (meets, meets)
    assert list(request.evidence) == shown
    assert request.text.endswith("It greets.")


def test_llm_judge_is_not_warned_of_fields_that_it_leaves_out(cli, folder, endpoint):
    (folder / "cases.jsonl").write_text('{"output": "Hello."}')
    ran = cli("run", "std", "cases.jsonl", "-m", 'llm_judge("It greets.")', "--judge", "openai:m")
    assert ran.status in (0, 1)
    assert "warning" not in ran.err


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("geval", {"criteria": " "}, "must be a question"),
        ("geval", {"criteria": "Kind?", "fields": []}, "`fields` is empty"),
        ("geval", {"criteria": "Kind?", "fields": ["actual_output"]}, "Did you mean `output`"),
        ("llm_judge", {"rubric": None}, "rubric is empty"),
        ("llm_judge", {"rubric": "Kind.", "graded": "no"}, "must be yes or no"),
        ("llm_judge", {"rubric": "Kind.", "include_input": True}, "no `input`"),
        ("llm_judge", {"rubric": "Kind.", "include_expected_output": True}, "no `expected_output`"),
    ],
)
def test_a_bad_call_costs_no_request(name, arguments, message, measure):
    case = CASE if name == "geval" else {"output": "Hello."}
    result, requests = measure(name, case, {"*": 5}, **arguments)
    assert (result.status, requests) == ("error", [])
    assert message in result.reason


@pytest.mark.parametrize(
    ("name", "field", "score"),
    [
        ("correctness", "output", 0),
        ("correctness", "expected_output", None),
        ("translation_quality", "output", 0),
        ("translation_quality", "input", None),
    ],
)
def test_empty_text_needs_no_judge(name, field, score, measure):
    result, requests = measure(name, CASE | {field: ""}, {"*": 5})
    assert result.status == ("skipped" if score is None else "scored")
    assert (result.score, requests) == (score, [])


def test_an_empty_list_can_be_the_correct_answer(measure):
    result, _ = measure("correctness", {"output": [], "expected_output": []}, {"correct": 5})
    assert result.score == 1


@pytest.mark.parametrize(
    ("output", "expected", "shown"),
    [
        ("Bombay.", ["Mumbai", " ", "Bombay"], {"right_answers": ["Mumbai", "Bombay"]}),
        ("It is 35.", (35, "35%"), {"right_answers": [35, "35%"]}),
        (["red"], ["red", "blue"], {"expected_output": ["red", "blue"]}),
        ("Order 7.", [{"id": 7}, {"id": 8}], {"expected_output": [{"id": 7}, {"id": 8}]}),
    ],
)
def test_a_list_of_expected_texts_means_any_of_them(output, expected, shown, measure):
    _, [request] = measure("correctness", {"output": output, "expected_output": expected}, {"*": 5})
    assert request.evidence == shown | {"output": output}
    assert ("needs only one" in request.text) == ("right_answers" in shown)


def longer(request):
    return max("AB", key=lambda side: len(request.evidence[side]))


@pytest.mark.parametrize(("answer", "label"), [(longer, "third"), ("A", "tie")])
def test_pairwise_asks_twice_for_each_pair(answer, label, measure):
    case = {"input": "Hi.", "contestants": {"first": "a", "second": "bb", "third": "ccc"}}
    result, requests = measure("pairwise", case, {"winner": answer}, criteria="Which is fuller?")
    assert (result.label, result.score, len(requests)) == (label, None, 6)
    assert "third" not in str(requests)


def test_pairwise_without_contestants_is_an_error(measure):
    result, requests = measure("pairwise", {"contestants": {}}, {"*": "A"}, criteria="Which?")
    assert (result.status, requests) == ("error", [])
