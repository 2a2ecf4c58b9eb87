import json

import pytest

import dagjudge
from dagjudge import DagjudgeError
from dagjudge.analysis import agree
from dagjudge.judges.protocol import JudgeError
from dagjudge.judges.scripted import ScriptedJudge

RULES = """
metric reply {
  check present: output != "" { yes -> polite; no -> skip "Empty." }
  binary polite: "Is it polite?" { sees output; yes -> verdict 1; no -> verdict 0 "Rude." }
}
metric topic { nonbinary kind: "Which?" { sees output; options "billing", "shipping" } }
"""


def polite(request):
    output = request.evidence["output"]
    return JudgeError("Down.") if output == "boom" else output == "please"


def run_of(pairs, metric="reply", **options):
    judge = ScriptedJudge({"polite": polite, "kind": lambda request: request.evidence["output"]})
    cases = [{"output": output, "ok": label} for output, label in pairs]
    return dagjudge.evaluate(dagjudge.compile(RULES)[metric], cases, judge=judge, **options)


def titled(findings, title):
    return next(finding for finding in findings if finding.title == title)


def values(findings):
    return {name: value for name, value, *_ in titled(findings, "Agreement").rows}


MIXED = [("please", 1)] * 20 + [("please", 0)] * 8 + [("go", 0)] * 10 + [("go", 1)] * 2


def test_it_measures_and_says_what_it_left_out():
    findings = agree(run_of([*MIXED, ("boom", 1), ("", 0), ("", 1), ("go", None)]), "metadata.ok")
    found = values(findings)
    assert (found["Accuracy"], found["Sensitivity"]) == (0.75, 20 / 22)
    assert found["Balanced accuracy"] == pytest.approx((20 / 22 + 10 / 18) / 2)
    assert "40 of 44 cases; left out: 2 skipped, 1 in error, 1 without a label" in findings[0].note
    assert titled(findings, "Cases").rows == [("no", 10, 8), ("yes", 2, 20)]


def test_it_shows_the_leaf_that_most_disagreements_reach():
    findings = agree(run_of(MIXED), "ok")
    rows = titled(findings, "Where the disagreements pass").rows
    assert rows[0] == ("polite -> yes", "leaf", 28, 8, 8 / 28)
    assert ("polite", "binary", 40, 10, 0.25) in rows
    assert titled(findings, "Worst cases").rows[0][:3] == ("21", 1, "no")


@pytest.mark.parametrize(("yes", "no"), [(True, False), (" Yes", "NO "), ("pass", "0"), ("1.0", 0)])
def test_labels_are_read_as_people_type_them(yes, no):
    typed = [(output, yes if label else no) for output, label in MIXED]
    assert agree(run_of(typed), "ok") == agree(run_of(MIXED), "ok")


def test_other_words_need_the_positive_one_named():
    run = run_of([(output, "Fine" if label else "Rude") for output, label in MIXED])
    assert values(agree(run, "ok", positive="fine"))["Accuracy"] == 0.75
    with pytest.raises(DagjudgeError, match="Name the positive label"):
        agree(run, "ok")


def test_a_slip_among_labels_is_named():
    with pytest.raises(DagjudgeError, match='holds "yse", which is not yes, no or a number'):
        agree(run_of([*MIXED, ("go", "yse")]), "ok")


def test_the_pass_rate_is_corrected_only_where_labels_are_missing():
    assert all(finding.title != "Pass rate" for finding in agree(run_of(MIXED), "ok"))
    others = [(output, "") for output, _ in MIXED] * 5
    table = titled(agree(run_of(MIXED + others), "ok"), "Pass rate")
    assert [row[:3] for row in table.rows] == [
        ("Judge alone", 240, 0.7),
        ("Labels alone", 40, 0.55),
        ("Corrected", 240, pytest.approx(0.55)),
    ]
    assert "drawn at random" in table.note
    assert "at least 30" in titled(agree(run_of(MIXED[::4] + others), "ok"), "Pass rate").note


def test_a_metric_of_labels_is_compared_by_class():
    pairs = [("billing", "Billing"), ("shipping", "shipping"), ("billing", "returns")]
    findings = agree(run_of(pairs, "topic"), "ok")
    assert values(findings)["Accuracy"] == 2 / 3
    assert 'never says "returns"' in findings[0].note
    with pytest.raises(DagjudgeError, match="no class in common"):
        agree(run_of([("billing", 1), ("shipping", 0)], "topic"), "ok")


def test_one_kind_of_label_gives_no_made_up_figure():
    findings = agree(run_of([("please", 1), ("go", 1)]), "ok")
    assert {name for name, value in values(findings).items() if value is not None} == {
        "Accuracy",
        "Sensitivity",
    }


def test_a_judge_that_passes_everything_is_no_better_than_chance():
    found = values(agree(run_of([("please", label) for _, label in MIXED]), "ok"))
    assert (found["Accuracy"], found["Specificity"], found["AUC"]) == (0.55, 0, None)
    assert found["Kappa"] == pytest.approx(0)


def test_equal_grades_make_no_case_the_worst():
    assert [f.title for f in agree(run_of([("please", 3), ("go", 3)]), "ok")] == ["Agreement"]


@pytest.mark.parametrize("unit", [1e-12, 1, 1e200])
def test_the_scale_of_a_recorded_score_changes_no_figure(unit):
    cases = [{"output": "x", "theirs": n * unit, "ok": n > 2} for n in (1, 2, 3, 4)]
    found = values(agree(cases, "ok", score="theirs"))
    assert (found["AUC"], found["Pearson"]) == (1, pytest.approx(0.8**0.5))


def test_a_reported_node_may_give_any_number_or_a_class():
    rules = dagjudge.compile(
        "metric m { report size, sort; verdict v: 1; check size: output * 100\n"
        'check sort: "long" if output > 1 else "short" }'
    )
    cases = [{"output": 1, "ok": 0, "kind": "short"}, {"output": 2, "ok": 1, "kind": "Long"}]
    run = dagjudge.evaluate(rules, cases)
    assert values(agree(run, "ok", metric="m.size"))["AUC"] == 1
    assert values(agree(run, "kind", metric="m.sort"))["Accuracy"] == 1


def test_a_recorded_score_needs_no_run_and_is_correlated_within_groups():
    cases = [
        {"output": "x", "theirs": 10 * article + place, "grade": place - 3 * article, "a": article}
        for article in range(4)
        for place in range(3)
    ]
    found = values(agree(cases, "grade", score="theirs", group="a"))
    assert found["Spearman"] < 0
    assert found["Spearman within groups"] == pytest.approx(1)


def test_a_score_on_another_scale_gets_no_threshold_by_default():
    cases = [{"output": "x", "stars": n % 5 + 1, "ok": n % 5 > 2} for n in range(25)]
    findings = agree(cases, "ok", score="stars")
    assert "Accuracy" not in values(findings)
    assert titled(findings, "Threshold").rows[0][:3] == ("Best fit", "4", 1)
    assert values(agree(cases, "ok", score="stars", threshold=3))["Accuracy"] == 0.8


@pytest.mark.parametrize("scores", [(1, 0, "timeout"), (1, "1,800", "1,300"), (1, "80%", "30%")])
def test_scores_that_cannot_be_read_do_not_become_classes(scores):
    cases = [{"output": "x", "theirs": score, "ok": 1} for score in scores]
    with pytest.raises(DagjudgeError, match="which is not a number"):
        agree(cases, "ok", score="theirs")


def test_a_threshold_for_each_case_is_not_taken_for_the_first_ones():
    calls = ({"metric": "equals", "arguments": {"value": "a", "threshold": t}} for t in (1, 0))
    run = dagjudge.evaluate([], [{"output": "b", "ok": 1, "metrics": [call]} for call in calls])
    with pytest.raises(DagjudgeError, match="different thresholds"):
        agree(run, "ok")


def test_the_command_reads_a_run_file_and_its_threshold(cli):
    run_of(MIXED, out="run.jsonl", threshold=0.9)
    shown = cli("agree", "run.jsonl", "--label", "ok")
    assert shown.status == 0
    assert "A score of 0.9 or more" in shown.out
    data = json.loads(cli("agree", "run.jsonl", "--label", "ok", "--format", "json").out)
    assert data["findings"][0]["rows"][0][:2] == ["Accuracy", 0.75]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run.jsonl --label okk", "Did you mean `ok`?"),
        ("run.jsonl --label ok -m replies", "Did you mean `reply`?"),
        ("run.jsonl --label ok --group nowhere", "No case of the run has `nowhere`"),
        ("run.jsonl --label ok --score ok -m reply", "not both"),
        ("run.jsonl --label ok --threshold nan", "must be a number"),
        ("run.jsonl --label ok --threshold 70", "from 0 to 1"),
        ("cases.csv --label ok", "cases, not a run"),
        ("cases.csv --label ok --score theirs", "No case has both"),
        ("absent.jsonl --label ok", "absent.jsonl"),
    ],
)
def test_the_command_refuses_with_a_cause(cli, folder, arguments, message):
    run_of(MIXED, out="run.jsonl")
    (folder / "cases.csv").write_text("output,ok,theirs\nx,1,\ny,,1\n")
    ran = cli("agree", *arguments.split())
    assert ran.status == 2
    assert message in ran.err


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setattr("dagjudge.analysis.stats.find_spec", lambda name: None)
    with pytest.raises(DagjudgeError, match="needs the `stats` extra"):
        agree(run_of(MIXED), "ok")
