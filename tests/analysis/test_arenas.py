import math
import random
from itertools import combinations

import pytest
from analysis.scored import run_of
from sklearn.linear_model import LogisticRegression

import dagjudge
from dagjudge.analysis import leaderboard
from dagjudge.judges import JudgeError, ScriptedJudge

RULES = dagjudge.compile("""
metric duel { arena best: "Which is better?" { among contestants } }
metric outer { use inner: duel }
""")


def higher_wins(question):
    a, b = question.evidence["A"], question.evidence["B"]
    return JudgeError("No.") if "broken" in (a, b) else "A" if a >= b else "B"


def board(contests):
    cases = [{"contestants": contestants} for contestants in contests]
    return leaderboard(dagjudge.evaluate(RULES, cases, judge=ScriptedJudge({"*": higher_wins})))


def contests(rng, strengths, n):
    """Gumbel noise makes each pair follow Bradley and Terry's model."""
    return [
        {name: strength - math.log(-math.log(rng.random())) for name, strength in strengths.items()}
        for _ in range(n)
    ]


def test_ratings_match_scikit_learns_logistic_regression():
    played = contests(random.Random(0), {"a": 1, "b": 0, "c": -0.5}, 40)
    games = [(x, y, row[x] > row[y], 1) for row in played for x, y in combinations("abc", 2)]
    games += [(x, y, won, 0.5) for x, y in combinations("abc", 2) for won in (True, False)]
    design = [[(name == x) - (name == y) for name in "abc"] for x, y, *_ in games]
    model = LogisticRegression(fit_intercept=False, tol=1e-8)
    # Weights this large leave the default penalty no say.
    model.fit(design, [game[2] for game in games], [game[3] * 1e6 for game in games])
    [table] = board(played)
    assert [row[0] for row in table.rows] == ["a", "b", "c"]
    expected = 1000 + 400 / math.log(10) * model.coef_[0]
    assert [row[1] for row in table.rows] == pytest.approx(expected, abs=0.6)


def test_intervals_cover_the_true_ratings():
    rng, strengths, covered = random.Random(1), {"a": 0.8, "b": 0, "c": -0.8}, 0
    for _ in range(50):
        for name, _, interval, *_ in board(contests(rng, strengths, 15))[0].rows:
            low, high = map(float, interval.replace(",", "").split(" to "))
            covered += low <= 1000 + 400 / math.log(10) * strengths[name] <= high
    assert covered >= 0.9 * 150


def test_an_unbeaten_contestant_has_a_finite_rating_and_errors_are_counted():
    [table] = board([{"a": 1, "b": 0}] * 9 + [{"a": 1, "b": "broken"}])
    assert table.rows[0] == ["a", 1200, "1,021 to 1,379", 9, 0, 0]
    assert table.note == "9 of 10 cases; left out: 1 in error."


def test_a_tie_is_half_a_win():
    [table] = board([{"a": 1, "b": 1}] * 4)
    assert [(row[1], *row[3:]) for row in table.rows] == [(1000, 0, 4, 0)] * 2


def test_contestants_who_never_met_are_not_ranked_together():
    first, second = board([{"a": 1, "b": 0}, {"c": 1, "d": 0}])
    assert [[row[0] for row in table.rows] for table in (first, second)] == [["a", "b"], ["c", "d"]]
    assert "never met" in first.note


def test_without_matches_there_is_a_message():
    assert leaderboard(run_of([1]))[0].note == "No arena node ran."
    assert "No match was decided" in board([{"a": 1, "b": "broken"}])[0].note
