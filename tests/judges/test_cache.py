import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from support.endpoint import Endpoint, completion
from support.rules import metric

import dagjudge
from dagjudge import DagjudgeError
from dagjudge.judges import Choice, OpenAIJudge
from dagjudge.judges.cache import Cache

NODES = """
verdict v: mean(a, b, g)
binary a: "Good?" { sees output }
qag b: "True?" { each word in words(output) }
geval g: "Kind?" { sees output }
"""
CASES = [{"output": "one two"}, {"output": "three"}]


@pytest.fixture
def run(endpoint, folder):
    """Gives the scores and the number of requests."""

    def run(nodes=NODES, judge=None, **options):
        before, judge = len(endpoint.requests), judge or OpenAIJudge("x")
        done = dagjudge.evaluate(metric(nodes), CASES, judge=judge, cache=True, **options)
        return [case.results["m"].score for case in done.cases], len(endpoint.requests) - before

    return run


def test_a_repeated_run_asks_nothing(run):
    scores, requests = run()
    assert requests == 7
    assert run() == run(offline=True) == (scores, 0)


@pytest.mark.parametrize(
    ("old", "new", "requests"),
    [
        ("Good?", "Fine?", 2),
        ("words(output)", "lines(output)", 1),
        ("sees output }\nqag", "sees output; votes 2 }\nqag", 4),
        ('"Kind?" {', '"Kind?" { scale 0 to 3;', 2),
        ("mean(a, b, g)", "min(a, b, g)", 0),
    ],
)
def test_editing_a_node_asks_again_only_for_it(run, old, new, requests):
    run()
    assert run(NODES.replace(old, new))[1] == requests


def test_another_model_parameter_or_endpoint_is_another_key(run):
    run()
    assert run(judge=OpenAIJudge("y"))[1] == 7
    assert run(judge=OpenAIJudge("x", parameters={"top_p": 0.5}))[1] == 7
    with Endpoint() as other:
        run(judge=OpenAIJudge("x", base_url=other.url))
        assert len(other.requests) == 7


def test_errors_are_never_cached(run, endpoint):
    endpoint.respond = lambda request: completion("No JSON.")
    assert run()[0] == [None, None]
    endpoint.respond = lambda request: None
    assert run()[1] == 7


def test_offline_a_missing_reply_is_an_error(run):
    assert run(offline=True) == ([None, None], 0)


def test_several_processes_share_one_file_and_agree(folder):
    code = (
        "import pathlib, sys\nfrom dagjudge.judges.cache import Cache\n"
        "cache = Cache(pathlib.Path('cache.sqlite'))\n"
        "print([cache.put(str(key), 'judge', sys.argv[1]) for key in range(300)])"
    )
    processes = [
        subprocess.Popen([sys.executable, "-c", code, name], stdout=subprocess.PIPE)
        for name in "abcd"
    ]
    outputs = {process.communicate()[0] for process in processes}
    assert [process.returncode for process in processes] == [0] * 4
    assert len(outputs) == 1


def test_a_version_1_file_opens(folder):
    with closing(sqlite3.connect("old.sqlite")) as database:
        database.executescript(
            "CREATE TABLE replies (key TEXT PRIMARY KEY, judge TEXT NOT NULL, reply TEXT NOT NULL);"
            """INSERT INTO replies VALUES ('k', 'j', '{"choices": [["no", "Why.", null]]}');"""
            "PRAGMA user_version = 1"
        )
    with closing(Cache(Path("old.sqlite"))) as cache:
        assert cache.get("k") == [Choice("no", "Why.")]


def test_a_newer_or_damaged_file_is_refused(folder):
    with closing(sqlite3.connect("new.sqlite")) as database:
        database.execute("PRAGMA user_version = 2")
    Path("damaged.sqlite").write_text("Not a database. " * 20)
    for name, message in (("new", "newer dagjudge"), ("damaged", "cannot be used")):
        with pytest.raises(DagjudgeError, match=message):
            Cache(Path(f"{name}.sqlite")).get("k")


def test_the_command_shows_and_clears_it(run, cli):
    assert "There is no cache" in cli("cache").out
    run()
    assert "openai:x: 7 replies" in cli("cache").out
    assert "7 replies" in cli("cache", "clear").out
    assert run()[1] == 7


@pytest.mark.parametrize(
    ("option", "name", "requests"),
    [
        ("headers", "x-portkey-provider", 2),
        ("headers", "X-Model", 2),
        ("headers", "x-portkey-api-key", 1),
        ("headers", "Authorization", 1),
        ("secret_headers", "X-Team", 1),
    ],
)
def test_only_headers_without_a_secret_tell_judges_apart(folder, endpoint, option, name, requests):
    rule = dagjudge.compile('metric m { binary b: "Good?" { sees output } }')
    for value in ("one", "two", "one"):
        judge = OpenAIJudge("x", **{option: {name: value}})
        dagjudge.evaluate(rule, [{"output": "a"}], judge=judge, cache="cache.sqlite")
    assert [headers[name] for headers in endpoint.headers] == ["one", "two"][:requests]
