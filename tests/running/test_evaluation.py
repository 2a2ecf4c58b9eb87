import pytest
from support.rules import metric

import dagjudge
from dagjudge import DagjudgeError, std
from dagjudge.judges import ScriptedJudge

RULES = dagjudge.compile("""
metric first { use u: given(0) }
metric second { use u: given(1) }
metric given(place) {
  check c: output[place] {
    "p" -> verdict 1
    "f" -> verdict 0
    "s" -> skip
    "l" -> verdict null { label "l" }
    else -> verdict error("No.")
  }
}
""")


def test_a_cases_outcome():
    outputs = {"fe": "failed", "pf": "failed", "pe": "error", "ps": "passed", "sl": "none"}
    run = dagjudge.evaluate(RULES, [{"output": output} for output in outputs])
    assert [case.outcome for case in run.cases] == list(outputs.values())
    assert list(run.metrics) == ["first", "second"]
    second = run.summary.metrics["second"]
    assert (second.mean, second.errors, second.skipped, second.labels) == (0, 2, 1, {"l": 1})


@pytest.mark.parametrize("outputs", [["ss"], ["pp", "pe"], ["pp", "pf"]])
def test_a_run_passes_only_if_something_passed_and_nothing_went_wrong(outputs):
    assert not dagjudge.evaluate(RULES, [{"output": output} for output in outputs])


def test_a_case_brings_its_own_metrics_and_no_result_replaces_another():
    own = [{"contains": {"value": "b"}}, {"contains": {"value": "z"}}, "equals_expected", "nope"]
    cases = [{"output": "ab", "expected_output": "ab", "metrics": own}, {"output": "a"}]
    first, second = dagjudge.evaluate(std["contains"].bind(value="a"), cases).cases
    scores = {name: result.score for name, result in first.results.items()}
    assert scores == {
        "contains": 1,
        "contains_2": 1,
        "contains_3": 0,
        "equals_expected": 1,
        "nope": None,
    }
    assert "no metric named `nope`" in first.results["nope"].reason
    assert list(second.results) == ["contains"]


def test_a_field_that_no_case_has_is_reported_before_any_request():
    judge = ScriptedJudge({"*": True})
    with pytest.raises(DagjudgeError, match="--map 'retrieval_context=retrieved_context'"):
        dagjudge.evaluate(
            std["claim_faithfulness"], [{"output": "a", "retrieved_context": "b"}], judge=judge
        )
    with pytest.raises(DagjudgeError, match="has `retrieval_context`"):
        dagjudge.evaluate(std["claim_faithfulness"], [{"input": "i", "output": "a"}], judge=judge)
    assert not judge.requests


def test_a_field_that_only_some_paths_read_gets_a_warning():
    rule = metric('check c: output == "a" or expected_output == output')
    with pytest.warns(UserWarning, match="has `expected_output`"):
        run = dagjudge.evaluate(rule, [{"output": "a"}, {"output": "b"}])
    assert [case.outcome for case in run.cases] == ["passed", "error"]


def test_a_task_node_on_a_judge_that_cannot_write_is_refused_before_the_run():
    judge = ScriptedJudge({})
    judge.can_write = False
    rule = metric('task t: "Sum up." { sees output }\ncheck c: count(t) > 0')
    with pytest.raises(DagjudgeError, match=r"`t` in `m` .* needs a judge that can write.*`judge`"):
        dagjudge.evaluate(rule, [{"output": "a"}], judge=judge)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"concurrency": 0}, "at least 1"),
        ({"threshold": 70}, "from 0 to 1"),
        ({"resume": True}, "needs the run's file"),
        ({"limt": 1}, "Did you mean `limit`"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises((DagjudgeError, TypeError), match=message):
        dagjudge.evaluate(RULES, [{"output": "pp"}], **options)
