import json
from pathlib import Path

import pytest
from analysis.scored import RULES

import dagjudge
from dagjudge.judges import ScriptedJudge


@pytest.fixture(autouse=True)
def _saved_run(folder):
    Path("cases.csv").write_text(
        "output,human,team\n0.9,Yes,a\n0.6,no,a\n0.2,NO,b\n0.7,yes,b\n0.8,N/A,b\n"
    )
    rules = dagjudge.compile(RULES.replace("grade: output", "grade: number(output)"))
    dagjudge.evaluate(rules, "cases.csv", out="run.jsonl")


def findings(cli, *arguments):
    ran = cli("report", "run.jsonl", "--format", "json", *arguments)
    assert ran.status == 0, ran.err
    return {finding["title"]: finding for finding in json.loads(ran.out)["findings"]}


def test_without_a_file_it_prints_the_summary(cli):
    ran = cli("report", "run.jsonl", "--slice", "team")
    assert ran.status == 0
    out = " ".join(ran.out.split())
    assert "quality 5 0.640 0.322 to 0.848 0.800 0.376 to 0.964 0 0" in out
    assert "5 cases: 4 passed, 1 failed, 0 errors" in out
    assert "a 2 0.750" in out


def test_evaluators_take_arguments_or_the_label_option(cli):
    flipped = 'roc("human", positive = "no", title = "Flipped: (x)")'
    found = findings(cli, "--label", "human", "-e", "roc", "-e", flipped, "-e", "confusion_matrix")
    assert found["ROC of quality, AUC"]["value"] == 1
    assert found["Flipped: (x), AUC"]["value"] == 0
    assert found["Confusion matrix of quality"]["rows"] == [["no", 1, 1], ["yes", 0, 2]]


def test_a_users_own_evaluator(cli):
    Path("own.py").write_text("def size(run, times=1): return times * len(run.cases)\n")
    assert findings(cli, "-e", "own:size(times = 2)")["size"]["value"] == 10
    assert "`size` raised TypeError" in cli("report", "run.jsonl", "-e", "own.py:size(null)").err


def test_each_extension_gives_its_form(cli):
    names = ["r.html", "r.md", "r.xml", "r.csv"]
    ran = cli("report", "run.jsonl", "--slice", "team", *(f"-o{name}" for name in names))
    assert (ran.status, ran.out) == (0, "")
    page, summary, xml, table = (Path(name).read_text("utf-8-sig") for name in names)
    assert "quality by team" in page
    assert "### quality by team" in summary
    assert xml.startswith("<?xml")
    assert table.startswith('"id"')


def test_findings_that_no_file_can_hold_are_printed(cli):
    assert "quality by team" in cli("report", "run.jsonl", "--slice", "team", "-o", "r.xml").out


def test_gates_set_the_exit_status(cli):
    assert cli("report", "run.jsonl", "--min-pass-rate", "80%").status == 0
    ran = cli("report", "run.jsonl", "--min-score", "quality=0.7", "-o", "r.md")
    assert ran.status == 1
    assert "0.640 is below 0.7" in ran.out


def test_an_arena_run_gets_its_leaderboard_and_bias_check(cli):
    rules = dagjudge.compile('metric duel { arena best: "Which?" { among contestants } }')
    cases, judge = [{"contestants": {"a": "x", "b": "y"}}], ScriptedJudge({"*": "A"})
    dagjudge.evaluate(rules, cases, judge=judge, out="run.jsonl", overwrite=True)
    found = findings(cli)
    assert found["Leaderboard of duel"]["rows"][0][:2] == ["a", 1000]
    assert any("orders" in title for title in found)


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["-o", "r.pdf"], "a report ends in"),
        (["-o", "cases.csv"], "is no report"),
        (["-o", "cases.csv/r.md"], "cases.csv is a file"),
        (["-e", "rocc"], "Did you mean `roc`"),
        (["-e", "roc"], "missing a required argument: 'label'"),
        (["-e", "roc(1)"], "`label` must be text"),
        (["-e", 'roc(lable = "x")'], "It takes label, metric"),
        (["-e", "roc(human)"], 'roc(label = "'),
        (["-e", 'roc("team")'], "Name the positive label"),
        (["-e", "nowhere:f"], "Cannot import `nowhere`"),
        (["--slice", "teem"], "Did you mean `team`"),
        (["--label", "humn"], "Did you mean `human`"),
        (["-m", "qualty"], "Did you mean `quality`"),
        (["--min-score", "qualty=1"], "Did you mean `quality`"),
    ],
)
def test_bad_usage_is_explained_and_writes_nothing(cli, arguments, says):
    ran = cli("report", "run.jsonl", "-o", "r.md", *arguments)
    assert ran.status == 2
    assert says in ran.err
    assert not Path("r.md").exists()
