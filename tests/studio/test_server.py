"""Plain HTTP requests to a studio that each test starts."""

import json
from contextlib import closing
from http.client import HTTPConnection

import pytest

from dagjudge.studio.server import MAX_REQUEST_BYTES


def send(studio, method, path, body=None, headers=None):
    with closing(HTTPConnection(*studio.server_address)) as connection:
        connection.request(method, path, body, headers or {})
        response = connection.getresponse()
        return response.status, response.read().decode()


@pytest.fixture
def ask(studio):
    def post(action, headers=None, **body):
        headers = {"Authorization": f"Bearer {studio.token}", **(headers or {})}
        status, reply = send(studio, "POST", f"/api/{action}", json.dumps(body), headers)
        return {"status": status, **json.loads(reply)}

    return post


@pytest.fixture
def measure(ask, rules):
    usual = {"text": rules.read_text("utf-8"), "metric": "reply", "arguments": "", "edits": {}}
    return lambda index, **changes: ask("measure", index=index, **usual | changes)


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.test"},
        {"Host": "127.0.0.1"},
        {"Origin": "http://example.test"},
        {"Origin": "http://127.0.0.1"},
        {"Origin": "null"},
        {"Authorization": ""},
        {"Authorization": "Bearer é"},
    ],
)
def test_a_stranger_can_neither_read_nor_write(ask, rules, headers):
    before, revision = rules.read_bytes(), ask("read")["revision"]
    for reply in (ask("read", headers), ask("save", headers, text="", revision=revision)):
        assert reply.keys() == {"status", "error"}
        assert reply["status"] == 403
    assert rules.read_bytes() == before


def test_only_the_pages_own_files_are_served_and_only_on_loopback(studio):
    assert studio.server_address[0] == "127.0.0.1"
    status, page = send(studio, "GET", "/")
    assert status == 200
    assert studio.token not in page
    assert send(studio, "GET", "/", headers={"Host": "example.test"})[0] == 403
    for path in ("/rules.dag", "/../server.py", "/api/read"):
        assert send(studio, "GET", path)[0] == 404


def test_a_malformed_request_is_refused(studio, ask):
    token = {"Authorization": f"Bearer {studio.token}"}
    assert send(studio, "POST", "/api/check", "{", token)[0] == 400
    large = token | {"Content-Length": str(MAX_REQUEST_BYTES + 1)}
    assert send(studio, "POST", "/api/check", None, large)[0] == 413
    assert ask("_source", text="")["status"] == 404
    assert ask("save", text="", revision=None, path="other.dag")["status"] == 400
    assert ask("case", index=-1)["status"] == 400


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


def test_only_a_trial_asks_a_judge_and_nothing_is_written(ask, measure, rules, endpoint, folder):
    files = sorted(folder.rglob("*"))
    checked = ask("check", text=rules.read_text("utf-8"), metric=None)
    assert checked["diagram"]["judges"] == ["openai:test"]
    assert measure(0)["result"]["verdict"] == "failed"
    assert not endpoint.requests
    assert measure(1)["result"]["facts"] == "threshold 0.5 · 1 request"
    assert len(endpoint.requests) == 1
    assert sorted(folder.rglob("*")) == files


def test_a_trial_without_a_field_is_an_error_with_no_score(measure):
    result = measure(None)["result"]
    assert (result["verdict"], result["score"]) == ("error", "")
    assert "output" in result["reason"]


def test_typed_fields_and_arguments(measure):
    text = 'metric reply(n) { check c: count(context) == n and output == "[1]" }'
    edits = {"context": '["a", "b"]', "output": "[1]"}
    assert measure(1, text=text, arguments="n = 2", edits=edits)["result"]["verdict"] == "passed"
    assert "`n = …`" in measure(1, text=text)["error"]
    assert "`context` is not JSON" in measure(1, edits={"context": "[a"})["error"]
    assert "`context` is not JSON" in measure(1, edits={"context": "[" * 100_000})["error"]
    assert "line 3" in measure(2)["error"]
    assert "Fix the errors" in measure(1, text="metric reply {")["error"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["std"], "one .dag file"),
        (["missing.dag"], "Cannot read"),
        (["rules.dag", "missing.csv"], "missing.csv"),
        (["rules.dag", "--judge", "nobody"], "no judge named"),
    ],
)
def test_bad_arguments_are_refused_before_it_starts(cli, rules, arguments, cause):
    ran = cli("studio", *arguments, "--no-open")
    assert ran.status == 2
    assert cause in ran.err


def test_a_taken_port_is_named(cli, studio):
    ran = cli("studio", "rules.dag", "--no-open", "--port", studio.server_port)
    assert f"Cannot listen on port {studio.server_port}" in ran.err
