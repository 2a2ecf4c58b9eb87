import random

import pytest
from analysis.scored import RULES, run_of
from render.policy import refunding

import dagjudge
from dagjudge import Result, Run
from dagjudge.analysis import compare
from dagjudge.judges import ScriptedJudge
from dagjudge.model.case_result import CaseResult
from dagjudge.model.summary import Summary

SUPPORT = dagjudge.compile("""
metric safety {
  binary harmless: "Is it harmless?" { sees output }
}
metric support {
  task gist: "Summarise it." { sees output }
  geval tone: "How kind is it?" {
    sees gist, output
    >= 0.5 -> correct
    else -> verdict 0
  }
  binary correct: "Is it right?" {
    sees output
    yes -> overall
    no -> verdict 0
  }
  use safe: safety
  geval clear: "How clear is it?" { sees output }
  verdict overall: min(safe, clear)
}
""")


def judged(answers):
    """Each case's output holds what the judge will answer at each node."""
    judge = ScriptedJudge({"*": lambda request: request.evidence["output"][request.node]})
    cases = [{"id": f"c{n}", "output": output} for n, output in enumerate(answers)]
    return dagjudge.evaluate(SUPPORT, cases, judge=judge)


def answers(rng, noise=0.0):
    """Every graded answer and text moves between runs, but only noise fails a case."""
    good = {"gist": str(rng.random()), "correct": True, "harmless": True}
    good |= {"tone": rng.choice([4, 5]), "clear": rng.choice([4, 5])}
    return good | {node: bad for node, bad in BAD.items() if rng.random() < noise}


BAD = {"tone": 1, "correct": False, "harmless": False, "clear": 1}
NAMES = {"harmless": "safe.harmless"}


@pytest.mark.parametrize("node", BAD)
def test_each_flip_names_its_node_though_earlier_ones_moved_too(node):
    rng = random.Random(0)
    old = judged(answers(rng) for _ in range(12))
    new = judged(answers(rng) | {node: BAD[node]} for _ in range(12))
    flips = compare(old, new).flips
    assert [(flip.direction, flip.node) for flip in flips] == [
        ("worse", NAMES.get(node, node))
    ] * 12
    assert {flip.direction for flip in compare(new, old).flips} == {"better"}


@pytest.mark.parametrize("node", BAD)
def test_a_planted_regression_is_flagged_at_its_node_amid_noise(node):
    rng = random.Random(1)
    old = judged(answers(rng, 0.02) for _ in range(100))
    planted = ({node: BAD[node]} if rng.random() < 0.3 else {} for _ in range(100))
    comparison = compare(old, judged(answers(rng, 0.02) | harm for harm in planted))
    assert comparison.regressed
    assert not comparison
    assert comparison.findings()[1].rows[0][:2] == ["support", NAMES.get(node, node)]


def simulated(rng, difficulties, metrics, graded):
    def result(difficulty):
        score = min(1, max(0, rng.gauss(difficulty, 0.25)))
        score = score if graded else float(score >= 0.5)
        return Result(status="scored", score=score, passed=score >= 0.5)

    cases = [
        CaseResult(n, f"c{n}", None, {f"m{m}": result(difficulty) for m in range(metrics)})
        for n, difficulty in enumerate(difficulties)
    ]
    return Run(cases=cases, summary=Summary.of(cases))


@pytest.mark.parametrize(
    ("n", "metrics", "graded"), [(8, 1, True), (60, 1, False), (160, 1, True), (25, 5, True)]
)
def test_equal_systems_are_rarely_told_apart(n, metrics, graded):
    rng, regressed, differed, trials = random.Random(3), 0, 0, 300
    for _ in range(trials):
        difficulties = [rng.random() for _ in range(n)]
        comparison = compare(*(simulated(rng, difficulties, metrics, graded) for _ in range(2)))
        regressed += comparison.regressed
        differed += any(change.verdict != "within noise" for change in comparison.changes)
    assert regressed <= 0.05 * trials
    assert differed <= 0.075 * trials


def test_the_change_is_over_the_pairs_that_both_runs_scored():
    comparison = compare(run_of([1, 1, "broken", 1, 0]), run_of([1, 0, 0, "skip", 0]))
    [change] = comparison.changes
    assert (change.measure, change.pairs, change.errors) == ("pass rate", 3, 1)
    assert (change.old, change.new, change.difference) == pytest.approx((2 / 3, 1 / 3, -1 / 3))
    assert change.interval[0] < change.difference < 0 < change.interval[1]
    assert "1 in error in the old run, 1 skipped in the new run" in comparison.notes[-1]
    assert comparison


def test_a_fall_in_passes_is_seen_although_the_mean_rose():
    comparison = compare(run_of([0.5] * 40), run_of([0.49] * 10 + [0.9] * 30))
    assert [change.verdict for change in comparison.changes] == ["better", "worse"]


@pytest.mark.parametrize("new", [[1, "broken"], ["skip", "skip"], [1] + ["skip"] * 9])
def test_what_the_new_run_did_not_score_cannot_pass(new):
    comparison = compare(run_of([1] * len(new)), run_of(new))
    assert not comparison.regressed
    assert not comparison


def of_rows(*rows, rules=RULES, **options):
    cases = [dict(zip(("id", "input", "output"), row, strict=True)) for row in rows]
    return dagjudge.evaluate(dagjudge.compile(rules), cases, **options)


def test_cases_pair_by_id_and_odd_ids_are_said():
    old = of_rows(("a", "q", 1), ("b", "q", 0), ("twice", "q", 1), ("twice", "q", 0), ("x", "q", 1))
    new = of_rows(("y", "q", 0), ("twice", "q", 0), ("b", "q", 0), ("a", "edited", 1))
    comparison = compare(old, new)
    assert (comparison.changes[0].pairs, comparison.flips) == (2, [])
    assert comparison.notes == [
        'Left out, since several cases share the id: 1 id ("twice").',
        "If those are tries of one case, say so with `--group id`.",
        'Left out, since only the old run has them: 1 id ("x").',
        'Left out, since only the new run has them: 1 id ("y").',
        'Paired although their inputs differ: 1 id ("a").',
    ]


@pytest.mark.parametrize(("old", "new", "pairs"), [("abc", "axbc", 3), ("aab", "aba", 1)])
def test_rows_without_ids_pair_by_input_or_else_by_place(old, new, pairs):
    rules = dagjudge.compile(RULES)
    rows = ([{"input": c, "output": int(c == "a")} for c in inputs] for inputs in (old, new))
    comparison = compare(*(dagjudge.evaluate(rules, each) for each in rows))
    assert (comparison.changes[0].pairs, comparison.flips) == (pairs, [])


def test_a_run_that_lacks_many_cases_is_undecided():
    assert compare(run_of([1] * 10), run_of([1] * 8)).complete
    assert not compare(run_of([1] * 10), run_of([1] * 7)).complete


def test_metrics_that_did_not_move_cost_no_power_and_a_lost_one_is_undecided():
    steady = "".join(f"metric steady{n} {{ check c: true }}\n" for n in range(4))
    rules = dagjudge.compile(RULES + steady)
    old, new = (dagjudge.evaluate(rules, [{"output": score}] * 6) for score in (1, 0))
    assert compare(old, new).regressed
    fewer = dagjudge.evaluate(rules["quality"], [{"output": 1}] * 6)
    assert not compare(old, fewer).complete
    assert compare(old, fewer, metrics=["quality"])


def test_other_rules_thresholds_and_judges_are_said():
    old = of_rows(("a", "q", 0.6))
    assert compare(old, of_rows(("a", "q", 0.6), rules="# A comment.\n" + RULES)).notes == []
    new = of_rows(("a", "q", 0.6), rules=RULES.replace('"skip"', '"pass"'), threshold=0.7)
    new.judges = ["local"]
    comparison = compare(old, new)
    assert comparison.notes == [
        "The rules of `quality` differ.",
        "The threshold of `quality` differs: 0.5, then 0.7.",
        "The judges differ: none, then `local`.",
    ]
    assert comparison.flips[0].node is None


def test_a_new_label_is_a_flip_and_no_regression():
    rules = 'metric topic { nonbinary t: "Which?" { sees output; options "a", "b" } }'
    old, new = (of_rows(("c", "q", "x"), rules=rules, judge=ScriptedJudge({"t": t})) for t in "ab")
    comparison = compare(old, new)
    assert [(f.direction, f.old, f.new, f.node) for f in comparison.flips] == [
        ("relabelled", "a", "b", "t")
    ]
    assert comparison


def test_a_baseline_that_is_all_errors_decides_nothing():
    comparison = compare(run_of(["broken"] * 9), run_of([0] * 9))
    assert not comparison
    assert str(comparison).startswith("Undecided")
    assert compare(run_of(["broken"] + [1] * 8), run_of([1] * 9))


def test_run_files_are_compared_too(folder):
    for name, score in (("old.jsonl", 1), ("new.jsonl", 0)):
        cases = [{"id": n, "output": score} for n in "abcdefgh"]
        dagjudge.evaluate(dagjudge.compile(RULES), cases, out=name)
    assert compare("old.jsonl", folder / "new.jsonl").regressed


def test_a_flip_under_on_is_traced_to_the_requirement_of_the_call_that_failed():
    old, new = refunding([(5, "EUR"), (6, "EUR")]), refunding([(5, "EUR"), (6, "USD"), (7, "EUR")])
    for flips in (compare(old, new).flips, compare(new, old).flips):
        assert [flip.node for flip in flips] == ["in_euros"]
