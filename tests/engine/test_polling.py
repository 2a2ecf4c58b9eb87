import pytest
from support.rules import measure, metric

import dagjudge
from dagjudge.judges import ScriptedJudge

BINARY = 'binary b: "Good?" { sees output; %s }'
UNSURE = 'confidence 0.8; unsure -> verdict 0.5 "Unsure."'


def voting(*ballots):
    return ScriptedJudge({"*": lambda request: ballots[request.vote]})


@pytest.mark.parametrize(
    ("ballots", "score", "requests"),
    [((1, 1, 1, 0, 0), 1, 3), ((1, 0, 0, 0, 1), 0, 4), ((1, 0, 1, 0, 1), 1, 5)],
)
def test_votes_stop_once_the_majority_is_settled(ballots, score, requests):
    judge = voting(*map(bool, ballots))
    assert (measure(BINARY % "votes 5", judge).score, len(judge.requests)) == (score, requests)


def test_votes_rotate_the_options():
    judge = voting("a", "b", "a")
    measure('nonbinary n: "Which?" { sees output; options "a", "b", "c"; votes 3 }', judge)
    assert ["".join(o.label for o in r.options) for r in judge.requests] == ["abc", "bca", "cab"]


def test_a_tie_is_an_error_or_the_unsure_exit():
    assert "The votes tied" in measure(BINARY % "votes 2", voting(True, False)).error.cause
    assert measure(BINARY % f"votes 2; {UNSURE}", voting(True, False)).score == 0.5


def test_only_undecided_units_are_asked_again():
    judge = ScriptedJudge({"q": lambda r: [unit == "a" or r.vote == 0 for unit in r.units]})
    result = measure('qag q: "True?" { each x in ["a", "b"]; votes 3 }', judge)
    assert [request.units for request in judge.requests] == [("a", "b"), ("a", "b"), ("b",)]
    assert [unit.votes for unit in result.steps[0].units] == [{"yes": 2}, {"yes": 1, "no": 2}]


@pytest.mark.parametrize(("yes", "score"), [(0.8, 1), (0.79, 0.5), (0.21, 0.5), (0.2, 0)])
def test_confidence_from_probabilities(yes, score):
    assert measure(BINARY % UNSURE, {"b": {True: yes, False: 1 - yes}}).score == score


@pytest.mark.parametrize(
    ("ballots", "score"), [((1, 1, 1, 1, 0), 1), ((1, 1, 1, 0, 1), 1), ((1, 1, 1, 0, 0), 0.5)]
)
def test_confidence_from_votes_is_that_of_all_the_votes(ballots, score):
    assert measure(BINARY % f"votes 5; {UNSURE}", voting(*map(bool, ballots))).score == score


def test_confidence_is_never_assumed():
    assert "gave no probabilities" in measure(BINARY % UNSURE, {"b": True}).error.cause


def test_an_exit_leaves_the_answer_skipped():
    nodes = BINARY % "confidence 0.8; unsure -> verdict b.answer"
    assert measure(nodes, {"b": {True: 0.6, False: 0.4}}).status == "skipped"


def test_only_doubted_units_are_escalated_and_the_summary_says_so():
    small = ScriptedJudge({"q": [{True: 0.95, False: 0.05}, {True: 0.6, False: 0.4}]}, name="small")
    big = ScriptedJudge({"q": {True: 0.3, False: 0.7}}, name="big")
    rule = metric('qag q: "True?" { each x in ["a", "b"]; confidence 0.9; escalate big }')
    run = dagjudge.evaluate(rule, [{"output": "a"}], judge=small, judges={"big": big})
    result = run.cases[0].results["m"]
    assert (result.score, result.steps[0].confidence, big.requests[0].units) == (0.5, 0.7, ("b",))
    tally = {name: (judge.answers, judge.escalated) for name, judge in run.summary.judges.items()}
    assert tally == {"small": (1, 0), "big": (1, 1)}


@pytest.mark.parametrize(("sure", "score"), [(0.9, 0), (0.6, 0.5)])
def test_unsure_is_about_the_last_judge_asked(sure, score):
    small = ScriptedJudge({"b": {True: 0.6, False: 0.4}})
    big = ScriptedJudge({"b": {True: 1 - sure, False: sure}})
    rule = metric(BINARY % f"escalate big; {UNSURE}")
    assert rule.measure(output="a", judge=small, judges={"big": big}).score == score


def test_the_summary_counts_split_votes():
    judge = ScriptedJudge({"b": lambda r: r.evidence["output"] == "a" or r.vote == 0})
    run = dagjudge.evaluate(metric(BINARY % "votes 3"), [{"output": o} for o in "ab"], judge=judge)
    assert (run.summary.judges["scripted"].voted, run.summary.judges["scripted"].split) == (2, 1)


def test_an_exit_may_quote_why_it_was_taken():
    nodes = BINARY % 'confidence 0.8; unsure -> verdict 0 "${b.confidence}: ${b.reason}"'
    result = measure(nodes, {"b": {True: 0.6, False: 0.4}})
    assert (result.score, result.reason[:24]) == (0, "0.6: The judge is unsure")


def test_votes_to_come_may_still_lower_the_probability():
    judge = voting(*[{True: 0.95, False: 0.05}] * 3, *[{True: 0.1, False: 0.9}] * 2)
    assert measure(BINARY % f"votes 5; {UNSURE}", judge).score == 0.5
