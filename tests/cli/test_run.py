import io
import json
from pathlib import Path

import pytest
from support.endpoint import refusal

RULES = """
metric short(limit = 5) {
  check fits: count(output) <= limit { yes -> verdict 1; no -> verdict 0.2 "Long: ${output}" }
}
"""


@pytest.fixture
def run(cli):
    Path("rules.dag").write_text(RULES)

    def run(rows, *options, rules="rules.dag"):
        lines = (row if isinstance(row, str) else json.dumps(row) for row in rows)
        Path("cases.jsonl").write_text("\n".join(lines))
        return cli("run", rules, "cases.jsonl", *options)

    return run


GOOD, BAD, ERRING = {"output": "ok"}, {"id": "wordy", "output": "too long"}, {"input": "a"}


@pytest.mark.parametrize(
    ("rows", "status"),
    [([GOOD], 0), ([GOOD, BAD], 1), ([BAD, ERRING], 3), ([GOOD, "{oops"], 2), ([], 2)],
)
def test_exit_status(run, rows, status):
    assert run(rows).status == status


def test_the_table_shows_failures_and_never_a_mean_without_its_errors(run):
    lines = [" ".join(line.split()) for line in run([GOOD, BAD, ERRING]).out.splitlines()]
    assert lines[:2] == ["FAIL wordy short 0.2 fits", "Long: too long"]
    assert "fits: The case has no `output`." in lines
    assert "Metric Mean Pass rate Passed Failed Skipped Errors" in lines
    assert "short 0.600 50.0% 1 1 0 1" in lines


def test_a_bad_row_is_named_and_the_others_run(run):
    out = run([GOOD, '{"output": "a", "duration": "slow"}', GOOD]).out
    assert "line 2" in out
    assert "duration" in out
    assert "3 cases: 2 passed, 0 failed, 1 error" in out


def test_json_lines_alone_go_to_standard_output(run):
    first, second = map(json.loads, run([BAD, ERRING], "--format", "jsonl").out.splitlines())
    assert (first["id"], first["passed"], second["passed"]) == ("wordy", False, None)
    for case in (first, second):
        shown = {"status", "score", "passed", "label", "reason", "path", "steps"}
        assert shown <= case["results"]["short"].keys()


def test_users_text_stays_text(run):
    out = run([{"id": "[/b]\x1b[2J", "output": "[red]:smile: \x1b]0;x\x07"}]).out
    assert "\x1b" not in out
    assert "[red]:smile:" in out


def test_metrics_with_arguments(run):
    calls = ["-m", "short(limit = 20)", "-m", "short(1)", "-m", 'contains(value = "long")']
    results = json.loads(run([BAD], *calls, "--format", "jsonl").out)["results"]
    scores = {name: result["score"] for name, result in results.items()}
    assert scores == {"short": 1, "short_2": 0.2, "contains": 1}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-m", "shrt"], "Did you mean `short`"),
        (["-m", "max_duration"], "needs `seconds`"),
        (["-m", "short(limit = )"], "Expected a value"),
        (["--map", "output"], "FIELD=COLUMN"),
        (["--task", "app"], "MODULE:FUNCTION"),
        (["--out", "cases.jsonl", "--overwrite"], "holds the cases"),
    ],
)
def test_bad_usage(run, options, message):
    ran = run([GOOD], *options)
    assert ran.status == 2
    assert message in ran.err


def test_threshold_limit_and_map(run):
    rows = [{"reply": "too long"}, "{oops"]
    assert run(rows, "--map", "output=reply", "--limit", 1, "--threshold", 0.2).status == 0


def test_standard_input(run, cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b'{"output": "ok"}\n')))
    assert "1 passed" in cli("run", "rules.dag", "-").out


def test_a_task_and_what_it_prints(run):
    Path("app.py").write_text("def answer(text):\n    print('noise')\n    return text * 2")
    ran = run([{"input": "abc"}], "--task", "app:answer", "--format", "jsonl")
    assert json.loads(ran.out)["results"]["short"]["reason"].startswith("Long: abcabc")


def test_the_cache_is_on_unless_it_is_turned_off(run, endpoint):
    judged = ["-m", 'llm_judge("Kind")', "--judge", "openai:x"]
    for options, requests in (([], 1), ([], 1), (["--offline"], 1), (["--no-cache"], 2)):
        assert run([GOOD], *judged, *options).status in (0, 1)
        assert len(endpoint.requests) == requests


def test_a_wrong_key_gives_one_message(run, endpoint):
    endpoint.respond = lambda request: refusal(401, "Who are you?")
    rows = [{"output": str(number)} for number in range(40)]
    ran = run(rows, "-m", 'llm_judge("Kind")', "--judge", "openai:x")
    assert (ran.status, (ran.out + ran.err).count("Who are you?")) == (3, 1)


def test_help_groups_every_command_by_its_job(cli):
    from pkgutil import iter_modules

    from dagjudge import cli as package

    modules = {m.name.rstrip("_") for m in iter_modules(package.__path__) if m.name[0] != "_"}
    assert modules == {name for names in package.JOBS.values() for name in names}
    assert "Read the results" in cli("--help").out


def test_a_sample_may_be_given_as_a_percentage(cli, folder):
    (folder / "many.csv").write_text("output\n" + "a\n" * 40)
    command = ("run", "std", "many.csv", "-m", 'contains("a")', "--sample")
    last_lines = [cli(*command, share).out.splitlines()[-1] for share in ("0.25", "25%", "1")]
    assert last_lines[0] == last_lines[1] != last_lines[2]
    assert cli(*command, "half").status == 2


def test_a_late_kind_of_failure_has_its_reason_after_many_of_another(run):
    rows = [{"output": f"Far too long, {number}"} for number in range(40)] + [{"output": "No"}]
    ran = run(rows, "-m", "short", "-m", 'contains("long")')
    assert "Long: Far too long, 0" in ran.out
    assert 'does not contain "long"' in ran.out
    assert "41 cases: 0 passed, 41 failed" in ran.out


def test_a_missing_field_names_the_row_that_could_not_be_read(run):
    ran = run([{"input": "Hi"}, {"output": "Hi", "duration": "soon"}])
    assert ran.status == 2
    assert "could not be read: cases.jsonl, line 2" in " ".join(ran.err.split())
