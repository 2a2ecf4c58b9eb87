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


def test_the_comparison_is_written_as_markdown_and_replaces_no_other_file(cli, folder):
    rules = dagjudge.compile(
        'metric m { check c: "thanks" in output { yes -> verdict 1; no -> verdict 0 "Rude." } }'
    )
    for name, output in (("a", "It ships, thanks"), ("b", "It ships, <b>@kim")):
        dagjudge.evaluate(rules, [{"id": "x", "output": output}], out=f"{name}.jsonl")
    for _ in range(2):
        assert cli("compare", "a.jsonl", "b.jsonl", "-o", "changes.md").status == 0
    text = (folder / "changes.md").read_text()
    assert r"| It ships, <del>thanks</del> | It ships, <b>\<b\>@&#8203;kim</b> |" in text
    assert "```mermaid" in text
    assert "Rude." in text
    (folder / "notes.md").write_text("# Notes")
    assert "is no report" in cli("compare", "a.jsonl", "b.jsonl", "-o", "notes.md").err
    assert "ends in" in cli("compare", "a.jsonl", "b.jsonl", "-o", "changes.csv").err
