import random
from collections import Counter

from support.fuzz import exercise, mutated


def test_mutated_rules_give_a_diagnostic_or_a_result(folder):
    outcomes = Counter(exercise(mutated(random.Random(seed))) for seed in range(300))
    assert outcomes.keys() == {"refused", "compiled"}
