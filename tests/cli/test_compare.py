import json

import pytest
from analysis.scored import HOSTILE, RULES

import dagjudge


def save(path, scores):
    cases = [{"id": f"{n}{HOSTILE}", "output": score} for n, score in enumerate(scores)]
    dagjudge.evaluate(dagjudge.compile(RULES), cases, out=path)


@pytest.fixture(autouse=True)
def _old_run(folder):
    save("old.jsonl", [1] * 10)


@pytest.mark.parametrize(
    ("new", "status", "says"),
    [
        ([1] * 10, 0, "No significant regression."),
        ([0] * 5 + [1] * 5, 0, "No significant regression."),
        ([0] * 6 + [1] * 4, 1, "A significant regression in quality."),
        (["broken"] + [1] * 9, 3, "Undecided"),
    ],
)
@pytest.mark.parametrize("format", ["table", "markdown"])
def test_exit_status(cli, new, status, says, format):
    save("new.jsonl", new)
    ran = cli("compare", "old.jsonl", "new.jsonl", "--format", format)
    assert ran.status == status
    assert says in ran.out
    assert "\x1b" not in ran.out


def test_json(cli):
    save("new.jsonl", [0] * 6 + [1] * 4)
    data = json.loads(cli("compare", "old.jsonl", "new.jsonl", "--format", "json").out)
    assert (data["version"], data["regressed"], data["complete"]) == (1, True, True)
    assert (data["changes"][0]["difference"], data["changes"][0]["p_value"]) == (-0.6, 2 / 64)
    assert (data["flips"][0]["id"], data["flips"][0]["node"]) == (f"0{HOSTILE}", "grade")


def test_bad_usage(cli):
    assert "Cannot read missing.jsonl" in cli("compare", "old.jsonl", "missing.jsonl").err
    ran = cli("compare", "old.jsonl", "old.jsonl", "-m", "qualty")
    assert ran.status == 2
    assert "Did you mean `quality`" in ran.err
