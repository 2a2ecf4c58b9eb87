import json
from pathlib import Path

import pytest
from analysis.scored import RULES

from dagjudge.cli import run as command


@pytest.fixture
def run(cli):
    def go(scores, *arguments, rules=RULES, **fields):
        Path("rules.dag").write_text(rules)
        rows = (
            json.dumps({"output": score, **fields}) if score != "{" else "{" for score in scores
        )
        Path("cases.jsonl").write_text("\n".join(rows))
        return cli("run", "rules.dag", "cases.jsonl", *arguments)

    return go


@pytest.mark.parametrize(
    ("scores", "gates", "status"),
    [
        ([1, 1, 1, 0], "", 1),
        ([1, 1, 1, 0], "--min-pass-rate 0.75", 0),
        ([1, 1, 1, 0], "--min-pass-rate 76%", 1),
        ([1, 1, 1, 0], "--min-score 0.7 --min-pass-rate 0.8", 1),
        ([1, 1, 1, 0], "--min-score 0.9 --min-score quality=0.7", 0),
        ([1, 1, 1, 1], "--min-score 0", 0),
        (["skip"], "--min-pass-rate 0", 2),
        (["skip"], "--min-score 0", 2),
        ([1, 1, "broken"], "--min-pass-rate 0", 3),
        ([1, "{", "broken"], "--min-pass-rate 0", 2),
    ],
)
def test_exit_status(run, scores, gates, status):
    assert run(scores, *gates.split()).status == status


def test_no_cases_pass_no_gate(run):
    assert run([], "--min-pass-rate", "0").status != 0


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ("--min-pass-rate 90", "Did you mean 0.9?"),
        ("--min-score nan", "from 0 to 1"),
        ("--min-score 0,9", "should read X or METRIC=X"),
        ("--min-score 0.1 --min-score 0.2", "given twice"),
        ("--min-score kindd=0.5", "Did you mean `kind`"),
        ("--report r.txt", "a report ends in"),
        ("--report r.xml --out r.xml", "is the run file"),
    ],
)
def test_options_are_checked_before_any_request(run, endpoint, arguments, says):
    rules = 'metric kind { binary k: "Kind?" { sees output } }'
    ran = run(["hello"], "--judge", "openai:model", *arguments.split(), rules=rules)
    assert (ran.status, endpoint.requests) == (2, [])
    assert says in ran.err


def test_a_cases_own_metric_and_a_reported_node_can_be_gated(run):
    own = [{"equals": {"value": 1, "name": "is_one"}}]
    assert run([1, 0], "--min-score", "is_one=0.5", metrics=own).status == 0
    rules = 'metric m { report r; verdict v: 1; check r: {"big": output > 0} }'
    assert run([1, 0], "--min-score", "m.r.big=0.5", rules=rules).status == 0
    assert run([1, 0], "--min-score", "m.r.big=0.6", rules=rules).status == 1


def test_reports_are_written_and_json_lines_stay_clean(run):
    ran = run([1, 0], "--format=jsonl", "--min-score=0.6", "--report=r.xml", "--report=r.md")
    assert [json.loads(line)["passed"] for line in ran.out.splitlines()] == [True, False]
    for text in (ran.err, Path("r.xml").read_text("utf-8"), Path("r.md").read_text("utf-8")):
        assert "0.500 is below 0.6" in text


def test_gates_alone_keep_no_cases(run, monkeypatch):
    runs = []
    monkeypatch.setattr(command, "_conclude", lambda run, *_, **__: runs.append(run))
    assert run([1, 1], "--min-score", "1").status == 0
    assert (runs[0].summary.cases, runs[0].cases) == (2, [])


def test_a_datasets_report_evaluators_are_shown_by_run_and_report(cli):
    Path("cases.yaml").write_text("""
cases:
- {inputs: a, output: billing, expected_output: billing}
- {inputs: b, output: billing, expected_output: shipping}
evaluators: [EqualsExpected]
report_evaluators:
- ConfusionMatrixEvaluator: {title: Routing}
- HomeMade
""")
    for ran in (cli("run", "std", "cases.yaml", "--out", "run.jsonl"), cli("report", "run.jsonl")):
        out = " ".join(ran.out.split())
        assert "billing 1 0 shipping 1 0" in out
        assert "HomeMade Not computed." in out
