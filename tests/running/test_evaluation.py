from pathlib import Path

import pytest
from support.rules import metric

import dagjudge
from dagjudge import DagjudgeError, std
from dagjudge.judges import JudgeError, ScriptedJudge

SOURCE = """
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
"""
RULES = dagjudge.compile(SOURCE)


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


def test_a_case_of_a_run_is_true_only_if_it_passed():
    run = dagjudge.evaluate(RULES, [{"output": output} for output in ("pp", "pf", "pe", "ss")])
    assert list(map(bool, run.cases)) == [True, False, False, False]


def test_a_stopped_run_does_not_pass(folder):
    rule, cases = metric('binary b: "Good?" { sees output }'), [{"output": n} for n in range(5)]
    with pytest.raises(dagjudge.RunStopped) as stopped:
        dagjudge.evaluate(rule, cases, judge=ScriptedJudge({"b": True}), max_requests=2, out="run")
    for run in (stopped.value.run, dagjudge.load_run("run")):
        assert (run.summary.cases, run.summary.passed, run.passed) == (2, 2, False)


def test_an_error_in_a_reported_node_changes_no_outcome_and_is_judged_again(folder):
    rule = metric('report b; binary b: "Good?" { sees output }; check c: true')

    def run(answer):
        judge = ScriptedJudge({"b": answer})
        return dagjudge.evaluate(rule, [{"output": "a"}], judge=judge, out="run", resume=True)

    first = run(JudgeError("Down."))
    assert (first.passed, first.summary.errors, first.summary.metrics["m.b"].errors) == (True, 0, 1)
    assert not first.cases[0].is_complete
    assert run(True).summary.metrics["m.b"].scored == 1


@pytest.mark.parametrize(
    ("outputs", "status"), [("ss", 2), ("sp", 0), ("sl", 0), ("sf", 1), ("se", 3), ("fe", 3)]
)
def test_the_exit_status(cli, outputs, status):
    Path("rules.dag").write_text(SOURCE)
    Path("cases.jsonl").write_text("".join(f'{{"output": "{output}"}}\n' for output in outputs))
    ran = cli("run", "rules.dag", "cases.jsonl", "-m", "first")
    assert (ran.status, "Nothing was scored" in ran.err) == (status, status == 2)


def test_blank_outputs_that_a_safety_metric_skips_do_not_pass(cli, endpoint):
    cases = Path(__file__).with_name("inputs") / "blank.jsonl"
    ran = cli("run", "std", cases, "-m", "toxicity", "--judge", "openai:x", "-o", "run")
    assert (ran.status, endpoint.requests) == (2, [])
    assert cli("report", "run", "--min-pass-rate", "0").status == 2
