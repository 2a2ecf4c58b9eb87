import json
import random
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from analysis.scored import HOSTILE, RULES

import dagjudge
from dagjudge import DagjudgeError
from dagjudge.analysis import history
from dagjudge.analysis.stats import two_sample_p
from dagjudge.judges import ScriptedJudge
from dagjudge.model.run import LIVE

COMPILED = dagjudge.compile(RULES)


def save(day, failures, rules=COMPILED, ids="c", header=(), **options):
    """Forty cases, in a file whose name does not give its order."""
    cases = [{"id": f"{ids}{n}", "output": int(n >= failures)} for n in range(40)]
    path = Path(f"runs/{99 - day}.jsonl")
    dagjudge.evaluate(rules, cases, out=path, **options)
    first, rest = path.read_text().split("\n", 1)
    first = json.loads(first) | {"started": f"2026-03-{day:02}T08:00:00+00:00", **dict(header)}
    path.write_text(f"{json.dumps(first)}\n{rest}")


def marks(**options):
    return [", ".join(point.marks) for point in history("runs", **options).series[0].points]


@pytest.fixture(autouse=True)
def _in_a_folder(folder):
    pass


def test_a_regression_is_marked_once_where_it_began():
    for day, failures in enumerate([2, 4, 1, 20, 21, 2], 1):
        save(day, failures)
    assert marks() == ["", "", "", "regression began", "", "improvement began"]
    assert str(history("runs")) == (
        "A regression in quality began at 2026-03-04 08:00 UTC, in 95.jsonl."
    )


def test_a_fall_in_small_steps_is_found_and_dated_back():
    for day, failures in enumerate([0, 0, 0, 6, 7, 9], 1):
        save(day, failures)
    assert marks() == ["", "", "", "regression began", "", ""]


def test_a_stricter_rule_is_no_regression():
    save(1, 0)
    save(2, 30, threshold=0.9)
    save(3, 30, dagjudge.compile(RULES.replace('"skip"', '"pass"')), threshold=0.9)
    assert marks() == ["", "rule changed", "rule changed"]


def test_another_judge_is_marked_only_on_metrics_that_ask_it():
    rules = dagjudge.compile(RULES + 'metric tone { binary kind: "Kind?" { sees output } }')
    for day in (1, 2):
        save(day, 0, rules, judge=ScriptedJudge({"kind": day == 1}, name=f"judge {day}"))
    assert [series.points[1].marks for series in history("runs").series] == [[], ["judge changed"]]


def test_runs_of_other_cases_are_tested_without_pairs():
    for day, failures in enumerate([2, 5, 25], 1):
        save(day, failures, ids=f"day {day}, ")
    assert marks() == ["", "", "regression began"]


def test_the_test_without_pairs_keeps_its_level():
    draw = random.Random(0)
    samples = ([[draw.random() < 0.8 for _ in range(n)] for n in (20, 60)] for _ in range(500))
    assert sum(two_sample_p(*pair) < 0.05 for pair in samples) <= 25


def test_variants_and_tags_keep_runs_apart():
    save(1, 0, header={"tags": {"branch": "main"}})
    save(2, 30, header={"variant": {"prompt": "b"}})
    assert [series.title for series in history("runs").series] == ["quality", "quality (prompt=b)"]
    assert len(history("runs", tags={"branch": "main"}).series) == 1
    with pytest.raises(DagjudgeError, match="has those tags"):
        history("runs", tags={"branch": "next"})


def test_a_damaged_file_is_named_and_spoils_no_other():
    save(1, 0)
    save(2, 0)
    with Path("runs/97.jsonl").open("a") as file:
        file.write("nonsense\n")
    assert marks() == [""]
    assert "97.jsonl" in history("runs").notes[0]


def test_the_command_writes_a_page_in_which_text_stays_text(cli):
    save(1, 0, header={"tags": {"a": HOSTILE}, "commit": "0123456789abcdef-dirty"})
    save(2, 30)
    ran = cli("history", "runs", "-o", "history.html")
    assert (ran.status, "0123456-dirty" in ran.out, "\x1b" in ran.out) == (0, True, False)
    page = Path("history.html").read_text()
    assert page.count("<title>9") == 2
    assert "<img" not in page
    data = json.loads(cli("history", "runs", "--format", "json").out)
    assert data["series"][0]["points"][1]["marks"] == ["regression began"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("nowhere", "is not a folder"),
        ("runs -m qualty", "Did you mean `quality`"),
        ("runs --tag main", "KEY=VALUE"),
        ("runs -o page.pdf", "ends in `.html`"),
        ("runs/98.jsonl", "add `--every 1h`"),
        ("runs/98.jsonl --every 1h", "has a time"),
        ("runs/98.jsonl --every soon", "a length such as"),
        ("runs/98.jsonl --every 0h", "a length such as"),
    ],
)
def test_the_command_refuses_with_a_cause(cli, arguments, message):
    save(1, 0)
    ran = cli("history", *arguments.split())
    assert (ran.status, message in ran.err) == (2, True)


def test_linked_pages_are_written_once_and_go_with_their_run(cli):
    save(1, 0)
    save(2, 30)
    cli("history", "runs", "-o", "history.html")
    written = {page: page.stat().st_mtime_ns for page in Path("history.pages").iterdir()}
    assert len(written) == 3
    Path("runs/97.jsonl").unlink()
    assert cli("history", "runs", "-o", "history.html").status == 0
    [kept] = Path("history.pages").iterdir()
    assert kept.stat().st_mtime_ns == written[kept]


def live(hours):
    """A live run, from the scores of each hour."""
    start = datetime(2026, 3, 1, tzinfo=UTC)
    times = [start + timedelta(hours=n, minutes=30) for n, own in enumerate(hours) for _ in own]
    run = dagjudge.evaluate(COMPILED, [{"output": score} for own in hours for score in own])
    cases = [replace(case, time=time) for case, time in zip(run.cases, times, strict=True)]
    return replace(run, cases=cases, dataset=LIVE)


def marked_hours(hours, monkeypatch):
    monkeypatch.setattr("dagjudge.analysis.timeline.as_run", lambda _: live(hours))
    [series] = history("live.jsonl", every="1h").series
    return [(point.when, *point.marks) for point in series.points if point.marks]


@pytest.mark.parametrize("size", [1, 10])
def test_a_fall_in_live_results_is_marked_at_its_window(size, monkeypatch):
    hours = [[1, 1, 1] * size] * 12 + [[]] + [[1, 0, 0] * size] * 8
    assert marked_hours(hours, monkeypatch) == [("2026-03-01 13:00", "regression began")]


def test_steady_live_results_get_no_mark(monkeypatch):
    draw = random.Random(0)
    for rate in (0.5, 0.9, 0.99):
        hours = [[int(draw.random() < rate) for _ in range(draw.randint(1, 30))] for _ in range(72)]
        assert marked_hours(hours, monkeypatch) == []


def test_the_commands_read_a_file_that_is_still_being_written(cli):
    with dagjudge.Scorer(COMPILED) as scorer:
        answer = scorer.watch(out="live.jsonl")(lambda question: question)
        for score in (1, 1, 0):
            answer(score)
    with Path("live.jsonl").open("a") as file:
        file.write('{"type": "case", "id": "half')
    assert cli("report", "live.jsonl", "--min-pass-rate", "0.6", "-o", "live.html").status == 0
    assert cli("report", "live.jsonl", "--min-pass-rate", "0.7").status == 1
    assert "0.667" in cli("history", "live.jsonl", "--every", "1w", "-o", "history.html").out
