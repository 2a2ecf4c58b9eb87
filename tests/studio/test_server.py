"""Plain HTTP requests to a studio that each test starts."""

import json
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from dagjudge.tools.studio.server import MAX_REQUEST_BYTES


@pytest.fixture
def address(serve):
    return urlsplit(serve())


def send(address, method, path, body=None, headers=None):
    with closing(HTTPConnection(address.hostname, address.port)) as connection:
        connection.request(method, path, body, headers or {})
        response = connection.getresponse()
        return response.status, response.read().decode()


@pytest.fixture
def ask(address):
    """The reply with its status. Of a reply in several lines, all the lines' keys."""

    def post(action, headers=None, **body):
        headers = {"Authorization": f"Bearer {address.fragment}", **(headers or {})}
        status, lines = send(address, "POST", f"/api/{action}", json.dumps(body), headers)
        replies = (json.loads(line) for line in lines.splitlines())
        replies = [reply if isinstance(reply, dict) else {"reply": reply} for reply in replies]
        return {"status": status} | {key: part for reply in replies for key, part in reply.items()}

    return post


@pytest.fixture
def chosen(rules):
    return {"text": rules.read_text("utf-8"), "metric": "reply", "arguments": ""}


def test_a_stranger_can_neither_read_nor_write(ask, rules):
    before, revision = rules.read_bytes(), ask("read")["revision"]
    for headers in [
        {"Host": "example.test"},
        {"Host": "127.0.0.1"},
        {"Origin": "http://example.test"},
        {"Origin": "http://127.0.0.1"},
        {"Origin": "null"},
        {"Authorization": ""},
        {"Authorization": "Bearer é"},
    ]:
        for reply in (ask("read", headers), ask("save", headers, text="", revision=revision)):
            assert reply.keys() == {"status", "error"}
            assert reply["status"] == 403
    assert rules.read_bytes() == before


def test_only_the_pages_own_files_are_served_and_only_on_loopback(address):
    assert address.hostname == "127.0.0.1"
    status, page = send(address, "GET", "/")
    assert status == 200
    assert address.fragment not in page
    assert send(address, "GET", "/", headers={"Host": "example.test"})[0] == 403
    statuses = [send(address, "GET", path)[0] for path in ("/rules.dag", "/../app.py", "/api/read")]
    assert statuses == [404, 404, 405]


def test_a_malformed_request_is_refused(address, ask, chosen):
    token = {"Authorization": f"Bearer {address.fragment}"}
    assert send(address, "POST", "/api/check", "{", token)[0] == 400
    assert send(address, "POST", "/api/check", " " * (MAX_REQUEST_BYTES + 1), token)[0] == 413
    assert ask("_shown", text="")["status"] == 404
    assert ask("save", text="", revision=None, path="other.dag")["status"] == 400
    assert ask("case", index=-1, sheet=None)["status"] == 400
    assert ask("keep_draft", id="../rules", draft="")["status"] == 400
    for operation in ({"do": "explode"}, {"do": "set"}, {"do": "remove"}, {"do": "insert"}):
        operations = [operation | {"at": []}]
        assert ask("edit", text=chosen["text"], operations=operations)["status"] == 400


def test_a_save_never_replaces_a_change_that_it_has_not_seen(ask, rules):
    seen = ask("read")["revision"]
    rules.write_text("# theirs")
    assert ask("save", text="# mine", revision=seen)["status"] == 409
    assert rules.read_text() == "# theirs"
    rules.unlink()
    assert ask("save", text="# mine", revision=seen)["status"] == 409
    assert ask("save", text="# mine", revision=ask("read")["revision"])["status"] == 200
    assert rules.read_text() == "# mine"


def test_a_save_keeps_the_files_form_and_a_link_to_it(ask, rules, folder):
    (folder / "real.dag").write_bytes(b"\xef\xbb\xbf# one\r\n# a longer line\r\n")
    rules.unlink()
    rules.symlink_to("real.dag")
    read = ask("read")
    assert read["text"] == "# one\n# a longer line\n"
    assert ask("save", text="\ud83d", revision=read["revision"])["status"] == 400
    ask("save", text="# 둘\n", revision=read["revision"])
    assert (folder / "real.dag").read_bytes() == "\ufeff# 둘\r\n".encode()


def test_a_judge_is_asked_only_on_request_and_only_the_cache_is_written(ask, chosen, judge, folder):
    def outcomes(reply):
        return [brief and brief["outcome"] for brief in reply["sheet"]["briefs"]]

    files = sorted(folder.glob("[!.]*"))
    free = ask("run", chosen=chosen, asks=False)
    assert outcomes(free) == ["failed", "pending", None, "pending"]
    assert free["cost"].startswith("2 requests to openai:test")
    assert not judge.requests
    assert outcomes(ask("run", chosen=chosen, asks=True)) == ["failed", "passed", None, "failed"]
    looser = chosen | {"text": chosen["text"].replace("<= 4", "<= 2")}
    assert outcomes(ask("run", chosen=looser, asks=False)) == ["failed", "passed", None, "failed"]
    opened = ask("case", index=3, sheet=ask("run", chosen=looser, asks=False)["sheet"]["key"])
    assert "The judge says no." in opened["results"][0]["reason"]
    assert len(judge.requests) == 2
    assert sorted(folder.glob("[!.]*")) == files


def test_typed_fields_and_arguments(ask, chosen):
    def trial(index, changes, **own):
        reply = ask("trial", chosen=chosen | own, index=index, changes=changes, asks=False)
        return reply.get("error") or reply["tried"]["results"][0]["outcome"]

    text = 'metric reply(n) { check c: count(context) == n and output == "[1]" }'
    typed = {
        "context": {"text": '["a", "b"]', "json": True},
        "output": {"text": "[1]", "json": False},
    }
    assert trial(1, typed, text=text, arguments="n = 2") == "passed"
    assert "`n = …`" in trial(1, {}, text=text)
    assert trial(0, {"output": None}) == "error"
    for bad in ("[a", "[" * 100_000):
        assert "`context` is not JSON" in trial(1, {"context": {"text": bad, "json": True}})
    assert "line 3" in trial(2, {})
    assert "Fix the errors" in trial(1, {}, text="metric reply {")


def test_a_metric_that_sorts_cases_is_labelled_by_class(ask, chosen):
    text = """metric reply { check long: count(output) > 9 {
      yes -> verdict null { label "long" }
      no -> verdict null { label "brief" }
    } }"""
    sheet = ask("run", chosen=chosen | {"text": text}, asks=False)["sheet"]["key"]
    for index, label in [(0, "long"), (1, "brief"), (3, "brief"), (3, None)]:
        ask("label", sheet=sheet, index=index, label=label, note="", drawn="random")
    labels = ask("labels", sheet=sheet)
    assert labels["classes"] == ["brief", "long"]
    assert {index: given["agrees"] for index, given in labels["given"].items()} == {
        "0": True,
        "1": False,
    }


def test_a_metric_with_errors_is_still_drawn(ask):
    text = """metric m {
      check a: 1 > 0 { yes -> gone; no -> b }
      verdict b: c
      check c: 1
      check d: 1
    }"""
    shown = ask("check", text=text, metric=None)["shown"]
    edges = {(edge["tail"], edge["head"], edge["role"]) for edge in shown["layout"]["edges"]}
    assert edges == {("", "a", "entry"), ("a", "b", "branch"), ("b", "c", "reads")}
    assert (shown["version"], shown["is_editable"]) == (None, True)


def test_every_starter_compiles(address, ask):
    token = {"Authorization": f"Bearer {address.fragment}"}
    starters = json.loads(send(address, "POST", "/api/starters", "{}", token)[1])
    assert [ask("check", text=s, metric=None)["problems"] for s in starters] == [[]] * 3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["std"], "one .dag file"),
        (["rules.dag", "missing.csv"], "missing.csv"),
        (["rules.dag", "--judge", "nobody"], "no judge named"),
        (["rules.dag", "--labels", "labels.xlsx"], ".jsonl or .csv"),
    ],
)
def test_bad_arguments_are_refused_before_it_starts(cli, rules, arguments, cause):
    ran = cli("studio", *arguments, "--no-open")
    assert ran.status == 2
    assert cause in ran.err


def test_a_taken_port_is_named(cli, address):
    ran = cli("studio", "rules.dag", "--no-open", "--port", address.port)
    assert f"Cannot listen on port {address.port}" in ran.err


def test_a_judge_that_cannot_be_reached_stops_a_run_and_leaves_no_errors(ask, chosen, judge):
    judge.shutdown()
    judge.server_close()
    reply = ask("run", chosen=chosen, asks=True)
    assert "openai:test" in reply["stopped"]
    assert [brief["outcome"] for brief in reply["sheet"]["briefs"] if brief] == ["failed"]
    assert reply["cost"].startswith("2 requests")
