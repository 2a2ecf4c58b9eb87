import random

import pytest

import dagjudge
from dagjudge.analysis.bias import bias_checks
from dagjudge.judges.scripted import ScriptedJudge

RULES = dagjudge.compile("""
metric graded { binary good: "Good?" { sees output, metadata } }
metric duel { arena best: "Better?" { among contestants } }
metric free { check short: count(output) < 50 }
""")


def judged(lean):
    """Good outputs are longer, and mostly by `ours`. `lean` moves the chance of a pass."""
    draw, cases = random.Random(0), []
    for _ in range(400):
        good = draw.random() < 0.5
        case = {"output": "x" * draw.randint(10 + 30 * good, 70 + 30 * good), "ok": good}
        case["system"] = "ours" if draw.random() < 0.3 + 0.4 * good else "theirs"
        cases.append(case | {"passes": draw.random() < 0.2 + 0.5 * good + lean(case)})
    judge = ScriptedJudge({"good": lambda request: request.evidence["metadata"]["passes"]})
    return dagjudge.evaluate(RULES["graded"], cases, judge=judge)


def test_what_the_labels_explain_is_no_bias():
    run = judged(lambda case: 0)
    [plain] = bias_checks(run)
    assert plain.interval[0] > 0
    assert "shows no bias" in plain.note
    length, systems = bias_checks(run, label="ok")
    assert length.interval[0] < 0 < length.interval[1]
    assert all(low < 0 < high for *_, low, high in systems.rows)


def test_a_liking_for_length_shows():
    length, _ = bias_checks(judged(lambda case: (len(case["output"]) - 55) / 100), label="ok")
    assert length.interval[0] > 0.15


def test_a_liking_for_a_system_shows_at_its_size():
    _, systems = bias_checks(judged(lambda case: 0.3 * (case["system"] == "ours")), label="ok")
    ours, theirs = systems.rows
    assert ours[3] > 0 > theirs[4]
    assert ours[2] - theirs[2] == pytest.approx(0.3, abs=0.08)


def test_systems_that_the_labels_sort_cannot_be_told_from_them():
    cases = [{"output": "x", "ok": n % 2, "system": f"s{n % 2}"} for n in range(30)]
    run = dagjudge.evaluate(RULES["graded"], cases, judge=ScriptedJudge({"good": True}))
    [message] = bias_checks(run, label="ok")
    assert "too closely" in message.note


def test_orders_that_disagree_are_counted_by_side_also_from_a_file(tmp_path):
    def choose(request):
        shown = request.evidence["A"]
        return {"first": "A", "second": "B", "good": "A", "bad": "B"}[shown]

    pairs = [("first", "first")] * 3 + [("second", "second")] + [("good", "bad")] * 6
    cases = [{"contestants": {"z": z, "a": a}} for z, a in pairs]
    file = tmp_path / "run.jsonl"
    dagjudge.evaluate(RULES["duel"], cases, judge=ScriptedJudge({"best": choose}), out=file)
    [order] = bias_checks(dagjudge.load_run(file))
    assert order.value == 0.4
    assert "first won both times in 3, and the one shown second in 1" in order.note


def test_a_metric_with_no_judge_has_no_bias_to_check():
    run = dagjudge.evaluate(RULES["free"], [{"output": "x" * n} for n in range(100)])
    assert bias_checks(run) == bias_checks(dagjudge.Run()) == []


def test_labels_that_do_not_suit_a_metric_do_not_stop_a_report():
    [message] = bias_checks(judged(lambda case: 0), label="system")
    assert "does not say yes or no" in message.note


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setattr("dagjudge.analysis.stats.find_spec", lambda name: None)
    [message] = bias_checks(judged(lambda case: 0))
    assert "`stats` extra" in message.note
