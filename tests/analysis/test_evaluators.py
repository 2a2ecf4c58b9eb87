import random
import subprocess
import sys

import numpy as np
import pytest
from analysis.scored import RULES, run_of
from scipy import stats
from sklearn import metrics

import dagjudge
from dagjudge import DagjudgeError, analysis
from dagjudge.analysis import Curve, Message, Scalar, Table
from dagjudge.analysis.evaluators import as_findings, dataset_findings
from dagjudge.model.case import MetricCall

CURVES = [analysis.roc, analysis.precision_recall, analysis.kolmogorov_smirnov]


@pytest.mark.parametrize("seed", range(5))
def test_figures_match_scikit_learn_and_scipy(seed):
    rng = random.Random(seed)
    truths = [rng.random() < 0.4 for _ in range(120)]
    scores = [round(0.3 * truth + 0.7 * rng.random(), 1 + seed) for truth in truths]
    run = run_of(scores, human=["yes" if truth else "no" for truth in truths])

    area, curve = analysis.roc(run, "human")
    assert area.value == pytest.approx(metrics.roc_auc_score(truths, scores))
    assert metrics.auc(*zip(*curve.lines["quality"], strict=True)) == pytest.approx(area.value)
    assert area.interval[0] < area.value < area.interval[1]

    average, curve = analysis.precision_recall(run, "human")
    assert average.value == pytest.approx(metrics.average_precision_score(truths, scores))
    assert metrics.auc(*zip(*curve.lines["quality"], strict=True)) == pytest.approx(average.value)

    gap, curve = analysis.kolmogorov_smirnov(run, "human")
    classes = [np.array(scores)[np.array(truths) == side] for side in (True, False)]
    assert gap.value == pytest.approx(stats.ks_2samp(*classes, method="asymp").statistic)
    assert curve.lines["Positive"][-1] == (max(scores), 1)

    matrix, accuracy = analysis.confusion_matrix(run, "human")
    passes = [score >= 0.5 for score in scores]
    assert [row[1:] for row in matrix.rows] == metrics.confusion_matrix(truths, passes).tolist()
    assert accuracy.value == pytest.approx(metrics.accuracy_score(truths, passes))


def test_a_perfect_area_on_few_cases_leaves_doubt():
    area, _ = analysis.roc(run_of([0, 0.1, 0.9, 1], human=[0, 0, 1, 1]), "human")
    assert area.value == 1
    assert area.interval[0] < 0.5
    assert area.interval[1] == pytest.approx(1)


@pytest.mark.parametrize("evaluator", CURVES)
@pytest.mark.parametrize(
    ("labels", "says"),
    [(["no", "No"], "Every case is negative"), ([1, 1], "is positive"), (["", "N/A"], "No case")],
)
def test_one_class_is_a_message(evaluator, labels, says):
    [message] = evaluator(run_of([0, 1], human=labels), "human")
    assert isinstance(message, Message)
    assert says in message.note


@pytest.mark.parametrize("evaluator", [*CURVES, analysis.confusion_matrix])
def test_what_is_left_out_is_counted(evaluator):
    run = run_of([0, 1, "skip", "broken", 1], human=[0, 1, 1, 1, ""])
    note = evaluator(run, "human")[0].note
    assert "2 of 5 cases; left out: 1 skipped, 1 in error, 1 without a label." in note


def test_a_matrix_of_several_classes():
    truths, guesses = ["a", "b", "c", "c", "a"], ["A ", "c", "c", "d", None]
    run = run_of([1] * 5, truth=truths, guess=guesses)
    matrix, accuracy = analysis.confusion_matrix(run, "truth", predicted="guess")
    assert matrix.columns[1:] == ["a", "b", "c", "d"]
    expected = metrics.confusion_matrix(list("abcc"), list("accd")).tolist()
    assert [row[1:] for row in matrix.rows] == expected
    assert accuracy.value == 0.5
    assert "1 without a prediction" in matrix.note


def test_a_metric_that_gives_labels_is_compared_by_them():
    rules = dagjudge.compile(
        'metric topic { nonbinary t: "Which?" { sees output; options "a", "b" } }'
    )
    cases = [{"output": "x", "expected_output": truth} for truth in "aab"]
    run = dagjudge.evaluate(rules, cases, judge=dagjudge.judges.ScriptedJudge({"t": "a"}))
    assert analysis.confusion_matrix(run, "expected_output")[0].rows == [["a", 2, 0], ["b", 1, 0]]
    matrix, _ = analysis.confusion_matrix(run, "expected_output", positive="b")
    assert matrix.rows == [["no", 2, 0], ["yes", 1, 0]]


def test_slices_count_every_case():
    tags = [["A", "b", "a"], "a ", None, "b", 10, 9]
    [table] = analysis.slices(run_of([1, 0, "skip", "broken", 1, 1], tag=tags), "tag")
    figures = [
        (name, n, mean, skipped, errors) for name, n, mean, *_, skipped, errors in table.rows
    ]
    assert figures == [
        ("9", 1, 1, 0, 0),
        ("10", 1, 1, 0, 0),
        ("a", 2, 0.5, 0, 0),
        ("b", 1, 1, 0, 1),
        ("(none)", 0, None, 1, 0),
    ]
    assert table.rows[2][3] == "0.095 to 0.905"


@pytest.mark.parametrize("cell", ['["a", "b"]', "['a', 'b']"])
def test_a_list_in_a_tables_cell_is_sliced_by_its_items(cell):
    [table] = analysis.slices(run_of([1, 0], tag=[cell, "[a] note"]), "tag")
    assert [row[:3] for row in table.rows] == [["[a] note", 1, 0], ["a", 1, 1], ["b", 1, 1]]


def test_scores_without_a_pass_mark_are_not_taken_for_classes():
    rules = dagjudge.compile("metric m { report part; verdict v: 1; verdict part: output }")
    run = dagjudge.evaluate(rules, [{"output": 0.1, "ok": 0}, {"output": 1, "ok": 1}])
    with pytest.raises(DagjudgeError, match="no pass mark"):
        analysis.confusion_matrix(run, "ok", metric="m.part")


def test_what_a_users_evaluator_gives_is_made_plain():
    given = [
        Scalar("a", np.float32(0.5), interval=np.array([0, 1])),
        Scalar("b", float("nan")),
        Table("c", [1, 2], np.array([[1, np.inf]])),
        Curve("d", {"line": zip([0, 1], [0, np.nan], strict=True)}),
    ]
    scalar, message, table, curve = as_findings(given, "own")
    assert (type(scalar.value), scalar.interval) == (float, (0, 1))
    assert isinstance(message, Message)
    assert (table.columns, table.rows) == (["1", "2"], [[1, None]])
    assert curve.lines == {"line": [(0, 0)]}
    assert as_findings(np.int64(3), "own") == [Scalar("own", 3)]


@pytest.mark.parametrize(
    "given", [None, "x", {"a": 1}, Table("t", ["a"], [[1, 2]]), Curve("c", [1])]
)
def test_anything_else_is_refused(given):
    with pytest.raises(DagjudgeError, match="`own`"):
        as_findings(given, "own")


def asking(run, evaluator, **arguments):
    run.report_evaluators = [MetricCall(metric=evaluator, arguments=arguments)]
    return dataset_findings(run)


def test_a_datasets_evaluators_read_results_and_usage():
    rules = [dagjudge.std["equals_expected"], dagjudge.compile(RULES)["quality"]]
    cases = [
        {"output": score, "expected_output": 0.75, "usage": {"tokens": tokens}}
        for score, tokens in [(0.25, 9), (0.75, 1), (1, 8), (0.5, 7)]
    ]
    run = dagjudge.evaluate(rules, cases)
    positives = {"positive_from": "assertions", "positive_key": "EqualsExpected"}
    area, _ = asking(run, "ROCAUCEvaluator", score_key="quality", title="Fit", **positives)
    assert (area.title, area.value) == ("Fit, AUC", pytest.approx(2 / 3))
    area, _ = asking(run, "ROCAUCEvaluator", score_key="tokens", score_from="metrics", **positives)
    assert area.value == 0


@pytest.mark.parametrize(
    ("evaluator", "arguments", "says"),
    [
        ("MyOwn", {}, "-e MODULE:FUNCTION"),
        ("ConfusionMatrixEvaluator", {"titel": "x"}, "Did you mean `title`"),
        ("ConfusionMatrixEvaluator", {"predicted_from": "labels"}, "`predicted_key` is missing"),
        ("ROCAUCEvaluator", {"score_key": "fit", "positive_from": "expected_output"}, "`fit`"),
    ],
)
def test_one_that_cannot_be_mapped_is_named(evaluator, arguments, says):
    [message] = asking(run_of([1]), evaluator, **arguments)
    assert message.title == evaluator
    assert says in message.note


def test_only_curves_and_leaderboards_need_the_extra(folder):
    script = f"""
import sys
sys.modules.update(numpy=None, scipy=None, sklearn=None)
import dagjudge
from dagjudge import analysis
from dagjudge.render.report import write_report
cases = [{{"output": n, "expected_output": n}} for n in (0, 1)]
run = dagjudge.evaluate(dagjudge.compile({RULES!r}), cases)
assert analysis.compare(run, run) and analysis.check_gates(run, min_score=0.5)
assert analysis.slices(run, "output") and analysis.confusion_matrix(run, "expected_output")
write_report(run, "report.md")
analysis.roc(run, "expected_output")
"""
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "DagjudgeError: An ROC curve needs the `stats` extra" in ran.stderr


def test_labels_in_another_language_than_the_predictions_are_refused():
    cases = [{"output": "leak", "human": "예"}, {"output": "fine", "human": "아니오"}]
    run = dagjudge.evaluate(dagjudge.compile("metric m { verdict v: 1 { label output } }"), cases)
    with pytest.raises(DagjudgeError, match="no class in common"):
        analysis.confusion_matrix(run, "human")
