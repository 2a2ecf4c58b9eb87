import json
import random

import pytest
from analysis.scored import RULES, run_of, tried
from scipy import stats

import dagjudge
from dagjudge import DagjudgeError, analysis
from dagjudge.analysis.stats import case_worth, student_t, wilson
from dagjudge.analysis.totals import estimates
from dagjudge.judges import ScriptedJudge


def test_pass_k_is_the_share_of_all_choices_of_k_tries():
    table, flakiest = analysis.reliability(tried([[1, 1, 1], [1, 0, 1], [0, 0, 1], [0, 0, 0]]))
    assert [row[2] for row in table.rows] == pytest.approx([6 / 12, (1 + 1 / 3) / 4, 1 / 4])
    assert [row[4] for row in table.rows] == pytest.approx([6 / 12, (2 + 2 / 3) / 4, 3 / 4])
    assert sorted(flakiest.rows) == [("c1", 2, 3), ("c2", 1, 3)]


def test_a_try_in_error_is_neither_a_pass_nor_a_failure():
    [table] = analysis.reliability(run_of([1, "broken", 0, 0], task="aabb"), "task")
    assert [row[:3] for row in table.rows] == [[1, 2, 0.5], [2, 1, 0]]
    assert "1 of the tries" in table.note


def test_without_groups_it_says_so():
    assert "no repeats" in analysis.reliability(run_of([1, 0]))[0].note
    with pytest.raises(DagjudgeError, match="Did you mean `task`"):
        analysis.reliability(run_of([1, 0], task="ab"), "tsk")


def test_each_group_counts_once_in_figures_and_gates():
    run = run_of([1, 1, 1, 0], task=["a", "a", "A ", None])
    assert estimates(run, "task")["quality"].pass_rate == 0.5
    assert analysis.check_gates(run, min_pass_rate=0.7, min_score=0.7)
    gates = analysis.check_gates(run, min_pass_rate=0.7, min_score=0.7, group="task")
    assert [gate.value for gate in gates.gates] == [0.5, 0.5]


def intervals(copies):
    """Every interval that takes a group, on 40 cases that are each there so many times."""
    draw = random.Random(0)
    rows = [(draw.random(), draw.random(), "x" * draw.randrange(50)) for _ in range(40)]
    cases = [
        {"input": p, "output": text, "ok": p + noise > 1, "task": n, "system": n % 2}
        for n, (p, noise, text) in enumerate(rows)
    ]
    rules = dagjudge.compile('metric m { geval g: "Good?" { sees input; scale 0 to 9 } }')
    judge = ScriptedJudge({"g": lambda request: int(request.evidence["input"] * 10)})
    run = dagjudge.evaluate(rules, cases * copies, judge=judge)
    found = {
        "mean": estimates(run, "task")["m"].mean_interval,
        "matrix": analysis.confusion_matrix(run, "ok", group="task")[1].interval,
        "roc": analysis.roc(run, "ok", group="task")[0].interval,
    }
    for finding in analysis.agree(run, "ok", group="task"):
        if finding.title.startswith(("Agreement", "Threshold", "Systems")):
            found |= {row[0]: row[-2:] for row in finding.rows if row[-1] is not None}
        elif finding.title.startswith("Length"):
            found["length"] = finding.interval
    return {name: high - low for name, (low, high) in found.items()}


def test_copies_of_a_case_narrow_no_interval():
    once, often = intervals(1), intervals(4)
    assert len(once) == 17
    assert often == pytest.approx(once, rel=0.15)


def test_independent_cases_lose_little_by_being_grouped():
    draw = random.Random(0)
    assert case_worth([draw.random() for _ in range(2000)], [n // 4 for n in range(2000)]) > 0.9


@pytest.mark.parametrize("degrees", [1, 2, 3, 10, 500])
def test_students_quantile_is_scipys(degrees):
    assert student_t(degrees) == pytest.approx(stats.t.ppf(0.975, degrees), rel=0.002)


def test_copies_are_compared_as_one_case():
    old, new = [1] * 10, [0] * 4 + [1] * 6
    [single] = analysis.compare(run_of(old), run_of(new)).changes
    comparison = analysis.compare(*(tried([[score] * 3 for score in run]) for run in (old, new)))
    assert comparison.changes == [single]
    assert [flip.id for flip in comparison.flips] == ["c0", "c1", "c2", "c3"]
    assert estimates(tried([[1] * 3] * 10))["quality"].pass_interval == pytest.approx(
        wilson(10, 10)
    )


def test_groups_pair_whatever_the_ids_and_the_number_of_tries():
    old, new = run_of([1, 1, 1, 0], task="aabb"), run_of([1, 0, 0, 1, 1], task="baaab")
    comparison = analysis.compare(old, new, group="task")
    [change] = comparison.changes
    assert (change.pairs, change.old, change.new) == (2, 0.75, pytest.approx(2 / 3))
    assert [(flip.id, flip.direction, flip.node) for flip in comparison.flips] == [
        ("a", "worse", "grade")
    ]


def test_equal_systems_with_repeats_are_rarely_told_apart():
    """Each system finds other cases hard, so the tries of a case are far from independent."""
    draw, trials, differed, covered = random.Random(0), 200, 0, 0
    for _ in range(trials):
        chances = ([draw.betavariate(0.5, 0.5) for _ in range(25)] for _ in range(2))
        old, new = (tried([[draw.random() < p for _ in range(3)] for p in own]) for own in chances)
        differed += analysis.compare(old, new).changes[0].verdict != "within noise"
        low, high = estimates(new)["quality"].pass_interval
        covered += low <= 0.5 <= high
    assert differed <= 0.07 * trials
    assert covered >= 0.92 * trials


def test_the_report_shows_tries(cli, folder):
    cases = [{"output": score, "task": n // 2} for n, score in enumerate([1, 1, 1, 0])]
    dagjudge.evaluate(dagjudge.compile(RULES), cases, out="run.jsonl")
    ran = cli("report", "run.jsonl", "--group", "task", "-o", "report.md", "--format", "json")
    tries = next(f for f in json.loads(ran.out)["findings"] if f["title"] == "Tries of quality")
    assert [row[2] for row in tries["rows"]] == [0.75, 0.5]
    assert "Flakiest cases of quality" in (folder / "report.md").read_text()
    assert "pass^k" not in cli("agree", "run.jsonl", "--label", "output", "--group", "task").out
