"""What users stored still opens whole. Releases wrote `stored/`, whose files never change."""

import json
import shutil
from pathlib import Path

import pytest
from release.recording import CACHED, OwnJudge

import dagjudge
from dagjudge import DagjudgeError, load_run

RUNS = ["run-1.jsonl", "run-1-errors.jsonl", "run-1-traces.jsonl", "run-2.jsonl"]


@pytest.fixture(autouse=True)
def _files(folder):
    shutil.copytree(Path(__file__).with_name("stored"), folder, dirs_exist_ok=True)


@pytest.mark.parametrize("name", RUNS)
def test_a_run_file_opens_whole(name):
    records = list(map(json.loads, Path(name).read_bytes().splitlines()))
    run, stored = load_run(name), [record for record in records if record["type"] == "case"]
    assert (len(run.cases), run.stopped) == (len(stored), None)
    assert list(run.metrics) == [record["name"] for record in records if record["type"] == "metric"]
    for record in stored:
        case = run.case(record["id"])
        assert case.case.stored().keys() >= record["case"].keys()
        for metric, was in record["results"].items():
            result = case.results[metric]
            for part in ("status", "score", "passed", "label", "reason", "path"):
                assert getattr(result, part) == was[part]
            assert [(s.node, s.answer, len(s.units)) for s in result.steps] == [
                (s["node"], s["answer"], len(s.get("units", ()))) for s in was["steps"]
            ]
            assert all(step.error for step in result.steps if step.status == "error")


@pytest.mark.parametrize("name", ["run-1.jsonl", "run-2.jsonl"])
def test_a_stored_run_gives_every_report(name):
    run = load_run(name)
    assert run.case("refund").case.tools_called[0].arguments == {"order": 1041}
    for target in ("report.html", "report.md", "report.xml", "report.csv"):
        dagjudge.write_report(run, target)
        assert "kind_qag" in Path(target).read_text("utf-8")


def test_a_run_of_version_1_is_not_resumed():
    before = Path("run-1.jsonl").read_bytes()
    with pytest.raises(DagjudgeError, match="has version 1"):
        dagjudge.evaluate("rules.dag", "cases.jsonl", judge="openai:x", out=RUNS[0], resume=True)
    assert Path("run-1.jsonl").read_bytes() == before


@pytest.mark.parametrize("name", ["labels.csv", "labels.jsonl"])
def test_labels_still_match_their_outputs(cli, name):
    first, second = dagjudge.analysis.load_labels(name)
    assert (first.id, first.label, second.note) == ("refund", "yes", 'It says "5, or so".')
    ran = cli("agree", "run-2.jsonl", "--labels", name)
    assert ("2 cases" in ran.out, "Set aside" in ran.out + ran.err) == (True, False)


def test_a_cached_reply_whose_request_is_unchanged_is_found():
    options = {"judge": OwnJudge(), "cache": "cache-1.sqlite", "offline": True}
    run = dagjudge.evaluate(dagjudge.compile(CACHED), "cases.jsonl", **options)
    assert ([case.passed for case in run.cases], run.summary.requests) == ([True, False], 0)


def test_the_configuration_opens(cli, endpoint, monkeypatch):
    monkeypatch.setenv("RELEASED_KEY", "a-dummy-key")
    assert cli("run", "rules.dag", "cases.jsonl", "-m", "kind_qag").status in (0, 1)
    assert [request["top_p"] for request in endpoint.requests] == [0.5, 0.5]
    assert (endpoint.keys[0], endpoint.headers[0]["X-Team"]) == ("Bearer a-dummy-key", "support")
    assert Path("own.sqlite").exists()
