"""Keys reach no file and no terminal, and a case's text gives no command to either."""

import json
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from support.endpoint import completion, prompt_of
from support.rules import metric

import dagjudge
from dagjudge import Scorer, load_run
from dagjudge.judges import OpenAIJudge
from dagjudge.language.literals import quoted
from dagjudge.model.redaction import also_redacting, redacted, redacted_error

KEY = "dummy-0123456789_abcdefghijklmnopqrstuvwxyz"
REPORTS = [part for form in ("md", "html", "xml", "csv") for part in ("--report", f"run.{form}")]


def everything_written(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return "".join(path.read_bytes().decode(errors="replace") for path in files)


@pytest.mark.parametrize("form", ["table", "jsonl"])
def test_a_key_in_a_tasks_exception_is_nowhere(cli, folder, endpoint, monkeypatch, form):
    shutil.copytree(Path(__file__).with_name("inputs"), folder, dirs_exist_ok=True)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    options = [
        "--task",
        "app:shows_key",
        "--judge",
        "openai:x",
        "--format",
        form,
        "-o",
        "run.jsonl",
    ]
    ran = cli("run", "std", "questions.jsonl", "-m", "correctness", *options, *REPORTS)
    assert (ran.status, "Incorrect API key provided: [key*" in ran.out) == (3, True)
    assert KEY[:16] not in ran.out + ran.err + everything_written(folder)


def test_a_rule_judges_a_leak_as_it_was_and_nothing_repeats_it(cli, folder, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", KEY)
    Path("app.py").write_text("import os\ndef leaks(_): return 'It is ' + os.environ['SHOP_TOKEN']")
    Path("rules.dag").write_text('metric m { check c: output == "No." or "wxyz" not in output }')
    Path("cases.jsonl").write_text('{"input": "Your token?"}')
    ran = cli("run", "rules.dag", "cases.jsonl", "--task", "app:leaks", "-o", "run.jsonl", *REPORTS)
    assert ran.status == 1
    assert KEY[:16] not in ran.out + ran.err + everything_written(folder)
    assert load_run("run.jsonl").cases[0].case.output == f"It is [key{'*' * (len(KEY) - 5)}]"


def test_a_key_that_was_given_to_a_judge_is_a_secret(folder, endpoint):
    judge = OpenAIJudge("x", api_key=(key := "given-in-python-0123456789"))
    rule = metric('binary b: "Good?" { sees output }')
    dagjudge.evaluate(rule, [{"output": key}], judge=judge, out="run", cache=True)
    assert key not in everything_written(folder)


def test_a_reply_that_quotes_a_key_is_not_cached(folder, endpoint, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", KEY)
    endpoint.respond = lambda _: completion({"reason": f"It says {KEY}.", "answer": "no"})
    rule = metric('binary b: "Good?" { sees output }')
    run = dagjudge.evaluate(rule, [{"output": KEY}], judge="openai:x", cache=True)
    assert (run.summary.failed, KEY[:16] in everything_written(folder)) == (1, False)


@pytest.mark.parametrize(
    ("name", "value", "is_hidden"),
    [
        ("A_API_KEY", "sk-dummy-1", True),
        ("DB_PASSWORD", 'a"quoted\\one', True),
        ("STRIPE_KEY", "rk_live_0123456789", True),
        ("B_API_KEY", "anything", False),
        ("SORT_KEY", "created_at", False),
        ("TOKENIZER", "bert-base-uncased", False),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/etc/google/account.json", False),
    ],
)
def test_which_variables_are_secrets(folder, monkeypatch, name, value, is_hidden):
    monkeypatch.setenv(name, value)
    dagjudge.evaluate(metric("check c: true"), [{"output": {value: value}}], out="run")
    assert (load_run("run").cases[0].case.output != {value: value}) == is_hidden


def test_a_key_that_a_quotation_cut_is_redacted():
    with also_redacting([key := "other-0123456789abcdefghij"]):
        assert redacted(f'"{key[:20]}…" and {key}') == f'"[key{"*" * 15}]…" and [key{"*" * 21}]'
    assert redacted(key) == key


def test_an_exception_hides_a_key_that_is_known_only_by_its_shape():
    assert "abcd" not in redacted_error(f"Bad key sk-{'abcd' * 8}, Bearer {'abcd' * 8}")


class Client:
    def __repr__(self):
        return "Client(client-0123456789abcdef)"


@dataclass
class Dependencies:
    user: str
    client: Client
    token: str


def test_watch_takes_no_secret_and_no_client_into_its_case(folder, endpoint):
    rule, seen = metric('binary b: "Good?" { sees input, output }'), []
    with Scorer(rule, judge="openai:x") as scorer:

        @scorer.watch(out="live.jsonl", on_result=seen.append)
        def answer(question, api_key, client=None, **options):
            return api_key if question == "Leak" else "Fine."

        answer("One", "argument-0123456789", Client(), accessToken="option-0123456789")
        more = Dependencies("Ann", Client(), "nested-0123456789")
        answer("Two", "argument-0123456789", more, headers={"Authorization": "Bearer 0123456789ab"})
        answer("Leak", api_key="leaked-9876543210")
    assert [result.case.input for result in sorted(seen, key=lambda result: result.index)] == [
        "One",
        {"question": "Two", "client": {"user": "Ann"}, "options": {"headers": {}}},
        "Leak",
    ]
    prompts = "".join(map(prompt_of, endpoint.requests))
    assert ("0123456789" in prompts, "leaked-9876543210" in prompts) == (False, True)
    assert not re.search("0123456789|9876543210", everything_written(folder))


@pytest.mark.parametrize(("cache", "untracked"), [(True, ""), ("kept.sqlite", "?? kept.sqlite\n")])
def test_the_default_cache_is_ignored_by_git(folder, endpoint, cache, untracked):
    subprocess.run(["git", "init", "-q"], check=True)
    rule = metric('binary b: "Good?" { sees output }')
    dagjudge.evaluate(rule, [{"output": "a"}], judge="openai:x", cache=cache)
    assert list(folder.rglob("*.sqlite"))
    assert subprocess.check_output(["git", "status", "--short"], text=True) == untracked


@pytest.mark.parametrize("form", ["table", "jsonl"])
def test_a_case_gives_no_command_to_a_ci_server(cli, form):
    text = "\n::error::Made up\n  ::stop-commands::x\r::add-mask::a ##vso[task.complete]\x1b[2J"
    Path("rules.dag").write_text("metric m { verdict v: error(output) }")
    Path("cases.jsonl").write_text(json.dumps({"id": "::warning::x", "output": text}))
    ran = cli("run", "rules.dag", "cases.jsonl", "--format", form, "-o", "run.jsonl")
    shown = ran.out + ran.err + cli("report", "run.jsonl", "--slice", "id", "--format", "json").out
    assert "Made up" in shown
    assert not re.search(r"^\s*::|##\w*\[|\x1b", shown, re.MULTILINE)
    assert form == "table" or text in json.loads(ran.out)["results"]["m"]["reason"]


def test_no_control_character_is_put_into_a_rule_file():
    spelt = quoted("a\x1b[2J\x00\u202e\r\nb")
    assert spelt.isprintable()
    assert dagjudge.compile(f"metric m {{ check c: output != {spelt} }}")
