"""Generated cases. A scripted writer proves the logic, and never the quality."""

import json
import re
from itertools import count
from pathlib import Path

import pytest

import dagjudge
from dagjudge.api.rules import main_metrics
from dagjudge.judges import JudgeError, ScriptedJudge, registry
from dagjudge.tools.generation.questions import read_passages
from dagjudge.tools.generation.scenarios import aims_of

RULES = """
# The most that is paid back.
let most = 100

# Refunds are small.
metric refunds {
  on "refund"
  require small: call.arguments.amount <= most
  require explained: exists(call.arguments.why)
}

metric manners {
  check short: count(output) < 99 { yes -> tone; no -> verdict 0.2 }
  use tone: polite
}

metric polite { binary is_polite: "Is it polite?" { sees output } }
"""
AIMS = ["refunds.small", "refunds.explained", "manners.short -> no", "manners.tone.is_polite"]
WRITE = ("-o", "out.jsonl", "--judge", "openai:writer")


@pytest.fixture
def writer(monkeypatch, folder):
    """The judge behind every name. It writes new texts unless its script is changed."""
    numbers = count()

    def scenarios(asked):
        return [f"User {next(numbers)}" for _ in range(int(re.search(r"\d+", asked.text)[0]))]

    def questions(_):
        return [f"Question {next(numbers)}?", "It is so."]

    judge = ScriptedJudge({"scenarios": scenarios, "questions": questions, "supported": True})
    monkeypatch.setattr(registry, "_build", lambda *_: judge)
    Path("rules.dag").write_text(RULES)
    Path("docs").mkdir()
    for name in ("tents", "boots", "stoves"):
        words = " ".join(f"{name}{letter}" for letter in "abcdefghijklm")
        Path(f"docs/{name}.md").write_text(f"# {name}\n\n{words}.\n")
    return judge


def written():
    return [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]


def test_every_way_to_fail_is_an_aim():
    assert [aim.name for aim in aims_of(main_metrics(dagjudge.compile(RULES)))] == AIMS


def test_scenarios_cover_the_aims_and_some_users_are_entitled(cli, writer):
    Path("facts.txt").write_text("Order A1 cost 500.")
    ran = cli("generate", "rules.dag", "--count", 12, "--context", "facts.txt", *WRITE)
    assert ran.status == 0
    assert f"at most {len(writer.requests)} requests" in ran.err
    notes = [row["metadata"] for row in written()]
    assert {note["aim"] for note in notes if not note["entitled"]} == set(AIMS)
    assert (len(notes), sum(note["entitled"] for note in notes)) == (12, 3)
    assert {note["generated_by"] for note in notes} == {"scripted"}
    assert len({case.id for case in dagjudge.read_cases("out.jsonl")}) == 12
    evidence = writer.requests[0].evidence
    assert evidence["facts"] == "Order A1 cost 500."
    assert "# The most that is paid back.\nlet most = 100\n\n# Refunds are" in evidence["rule"]


def test_it_aims_at_what_a_run_never_reached(cli, writer):
    call = {"name": "refund", "arguments": {"amount": 500}}
    cases = [{"output": "Long. " * 50, "tools_called": [call]}]
    dagjudge.evaluate("rules.dag", cases, judge=writer, out="run.jsonl")
    cli("generate", "rules.dag", "--from-run", "run.jsonl", *WRITE)
    assert {row["metadata"]["aim"] for row in written()} == {AIMS[1], AIMS[3]}


def test_too_few_scenarios_are_said(cli, writer):
    writer.script["scenarios"] = ["The same user"]
    ran = cli("generate", "rules.dag", "--count", 3, *WRITE)
    assert (ran.status, len(written())) == (1, 1)
    assert "Dropped 2: It repeats another." in ran.out
    assert AIMS[3] in ran.err


def test_questions_are_of_three_kinds_and_name_their_passages(cli, writer):
    assert cli("generate", "--documents", "docs", "--count", 10, *WRITE).status == 0
    sources = {row["metadata"]["kind"]: row["metadata"]["sources"] for row in written()}
    sizes = {kind: len(set(found)) for kind, found in sources.items()}
    assert sizes == {"one_passage": 1, "two_passages": 2, "unanswerable": 3}
    cases = list(dagjudge.read_cases("out.jsonl"))
    assert [case.expected_output for case in cases] == ["It is so."] * 10
    assert cases[0].context[0].startswith(cases[0].metadata["sources"][0].removesuffix(".md:1"))


def test_a_dropped_question_is_counted_and_replaced(cli, writer):
    replies = iter(
        [
            ["A?", "Made up."],
            ["B?", "So."],
            JudgeError("Busy."),
            ["B?", "So."],
            ["C?"],
            ["D?", "So."],
        ]
    )
    writer.script["questions"] = lambda _: next(replies)
    writer.script["supported"] = lambda asked: "Made up." not in asked.units
    ran = cli("generate", "--documents", "docs", "--count", 3, *WRITE)
    assert (ran.status, [row["input"] for row in written()]) == (1, ["B?", "D?"])
    for cause in ("Its passages do not", "The judge failed. Busy.", "It repeats", "It is not one"):
        assert f"Dropped 1: {cause}" in ran.out


@pytest.mark.parametrize("source", [["rules.dag"], ["--documents", "docs"]])
def test_nothing_is_written_when_the_budget_is_spent(source, cli, writer):
    ran = cli("generate", *source, "--max-requests", 4, *WRITE)
    assert (ran.status, Path("out.jsonl").exists()) == (3, False)
    assert "limit of 4 requests" in ran.err


@pytest.mark.parametrize("source", [["rules.dag"], ["--documents", "docs"]])
def test_it_keeps_a_file_and_refuses_a_judge_that_cannot_write(source, cli, writer):
    Path("out.jsonl").write_text("mine")
    assert "--overwrite" in cli("generate", *source, *WRITE).err
    writer.can_write = False
    assert "can write" in cli("generate", *source, *WRITE, "--overwrite").err
    assert (Path("out.jsonl").read_text(), writer.requests) == ("mine", [])


PROSE = "Tents of every size ship from Leeds within two working days, and returns are always free."
PAGE = f"# Shop\n## Tents\n{PROSE}\n\n```sh\n# no heading\n\nls\n```\n\n## Boots\n\n{PROSE}\n"


@pytest.mark.parametrize("saved", [PAGE, "\ufeff" + PAGE, PAGE.replace("\n", "\r\n"), PAGE.strip()])
def test_a_passage_stays_in_its_section_however_the_file_was_saved(saved, folder):
    Path("Page.MD").write_bytes(saved.encode())
    Path("._Page.MD").write_bytes(b"\0\xff")
    assert [(passage.source, passage.text) for passage in read_passages(folder)] == [
        ("Page.MD:2", f"Shop > Tents\n\n{PROSE}\n\n```sh\n# no heading\n\nls\n```"),
        ("Page.MD:11", f"Shop > Boots\n\n{PROSE}"),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [(PAGE.encode("utf-16"), "UTF-8"), (PAGE.encode("utf-16-le"), "UTF-8"), (b"", "enough text")],
)
def test_documents_that_cannot_be_read_are_refused(content, cause, folder):
    Path("page.txt").write_bytes(content)
    with pytest.raises(dagjudge.DagjudgeError, match=cause):
        read_passages(folder)
