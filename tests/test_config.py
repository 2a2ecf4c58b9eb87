import re
from pathlib import Path

import pytest
from support.endpoint import Endpoint
from support.rules import metric

import dagjudge
from dagjudge import DagjudgeError
from dagjudge.config import find_config, import_from

JUDGED = 'binary b: "Good?" { sees output }'


@pytest.mark.parametrize(
    ("file", "table"), [("dagjudge.toml", ""), ("pyproject.toml", "[tool.dagjudge]\n")]
)
def test_functions_come_from_the_modules_that_it_names(folder, file, table):
    Path(file).write_text(f'{table}functions = ["own"]')
    Path("own.py").write_text(
        "import dagjudge\n@dagjudge.function\ndef half(): return 0.5\ndef unmarked(): return 1"
    )
    Path("deep").mkdir()
    Path("deep/a.dag").write_text("metric m { check c: half() }")
    assert dagjudge.load("deep/a.dag")["m"].measure().score == 0.5
    with pytest.raises(dagjudge.RuleError, match="unknown-function"):
        metric("check c: unmarked()")


def test_a_named_judge(folder, endpoint, monkeypatch):
    monkeypatch.setenv("OWN_KEY", "the-own-key")
    Path("dagjudge.toml").write_text(
        f'judge = "own"\n[judges.own]\nmodel = "openai:big"\nbase_url = "{endpoint.url}"\n'
        'api_key_env = "OWN_KEY"\ninput_price = 1e6\noutput_price = 0\nparameters = {top_p = 0.5}'
    )
    (call,) = metric(JUDGED).measure(output="a").calls
    assert (call.judge, call.cost) == ("openai:big", call.input_tokens)
    assert (endpoint.requests[0]["top_p"], endpoint.keys) == (0.5, ["Bearer the-own-key"])
    monkeypatch.delenv("OWN_KEY")
    with pytest.raises(DagjudgeError, match="needs its key in OWN_KEY"):
        metric(JUDGED).measure(output="a")


def test_a_configured_endpoint_never_gets_the_openai_key(folder, endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "the-openai-key")
    Path("dagjudge.toml").write_text(f'[judges.own]\nmodel="openai:x"\nbase_url="{endpoint.url}"')
    metric(JUDGED).measure(output="a", judge="own")
    assert endpoint.keys == ["Bearer none"]


@pytest.mark.parametrize("key", ['api_key_env = "OWN_KEY"', 'headers_env = { a = "OWN_KEY" }'])
def test_a_base_url_never_gets_the_key_of_another_judge(folder, endpoint, monkeypatch, key):
    monkeypatch.setenv("OWN_KEY", "the-own-key")
    Path("dagjudge.toml").write_text(f'[judges.strong]\nmodel = "openai:big"\n{key}')
    rule = metric('binary b: "Good?" { sees output; judge strong }')
    with Endpoint() as other, pytest.raises(DagjudgeError, match="a key of its own"):
        dagjudge.evaluate(rule, [{"output": "a"}], judge="openai:small", base_url=other.url)
    assert endpoint.requests == other.requests == []


def test_the_default_judge_has_one_address_also_where_a_rule_names_it(folder, endpoint):
    Path("dagjudge.toml").write_text(f'[judges.own]\nmodel="openai:x"\nbase_url="{endpoint.url}"')
    rule = metric('binary b: "Good?" { sees output; judge own }')
    with Endpoint() as other:
        dagjudge.evaluate(rule, [{"output": "a"}], judge="own", base_url=other.url)
    assert (len(endpoint.requests), len(other.requests)) == (0, 1)


def test_the_argument_beats_the_environment_which_beats_the_file(folder, endpoint, monkeypatch):
    Path("dagjudge.toml").write_text('judge = "openai:file"')
    metric(JUDGED).measure(output="a")
    monkeypatch.setenv("DAGJUDGE_JUDGE", "openai:variable")
    metric(JUDGED).measure(output="a")
    metric(JUDGED).measure(output="a", judge="openai:argument")
    assert [request["model"] for request in endpoint.requests] == ["file", "variable", "argument"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("juge = 1", "`juge`: there is no such key. Did you mean `judge`"),
        ('[judges.a]\nmodel = "openai:x"\napi_key = "k"', "Did you mean `api_key_env`"),
        ('[judges.a]\nmodel = "openai:x"\ntimeout = 0', "`judges.a.timeout`"),
        ('[judges.a]\nmodel = "openai:x"\ninput_price = 1', "go together"),
        ('[judges.a]\nmodel = "openai:x"\ncached_input_price = 1', "needs `input_price`"),
        ('[judges.a]\nmodel = "local"\nheaders_env = { a = "B" }', "takes only `model`"),
        ('[judges.a]\nmodel = "instructor:a/b"\nembedding_model = "e"', "gives embeddings"),
        ("[judges.a]", "`judges.a.model`"),
        ("version = 2", "`version`"),
        ("judge = local", "not valid TOML"),
        ('functions = ["absent"]', "Cannot import `absent`"),
    ],
)
def test_a_bad_configuration_is_explained(folder, text, message):
    Path("dagjudge.toml").write_text(text)
    with pytest.raises(DagjudgeError, match=message):
        metric(JUDGED)


@pytest.mark.parametrize("spec", ["gpt-4o", "openai", "openai:", "locale"])
def test_an_unknown_judge(spec):
    with pytest.raises(DagjudgeError, match="There is no judge named"):
        metric(JUDGED).measure(output="a", judge=spec)


@pytest.mark.parametrize("model", ["openai", "instructor:", ""])
def test_a_configured_judge_without_a_model(folder, model):
    Path("dagjudge.toml").write_text(f'[judges.a]\nmodel = "{model}"')
    with pytest.raises(DagjudgeError, match="needs the name of a model"):
        metric(JUDGED).measure(output="a", judge="a")


def test_a_header_whose_variable_is_not_set(folder):
    Path("dagjudge.toml").write_text(
        '[judges.a]\nmodel = "openai:x"\nheaders_env = { api-key = "UNSET_KEY" }'
    )
    with pytest.raises(DagjudgeError, match="needs the header `api-key` in UNSET_KEY"):
        metric(JUDGED).measure(output="a", judge="a")


def test_each_documented_endpoint_is_asked_with_its_key(folder, endpoint, monkeypatch):
    page = (Path(__file__).parents[1] / "docs/judges.md").read_text("utf-8")
    table = page.partition("### OpenAI-compatible")[2].partition("###")[0]
    rows = re.findall(r"`https?://[^/]+(.*?)`(?:, with `(headers_env.*?)`)?", table)
    for variable in ("OWN_KEY", "AZURE_OPENAI_API_KEY"):
        monkeypatch.setenv(variable, "dummy-key")
    for path, key in rows:
        settings = ["[judges.a]", 'model = "openai:x"', f'base_url = "{endpoint.url}{path}"']
        Path("dagjudge.toml").write_text("\n".join([*settings, key or 'api_key_env = "OWN_KEY"']))
        assert metric(JUDGED).measure(output="a", judge="a").status == "scored"
        assert "dummy-key" in str(endpoint.headers[-1])
    assert len(endpoint.requests) == len(rows) == 9


def test_two_projects_do_not_share_a_module(folder):
    for name in ("one", "two"):
        (folder / name).mkdir()
        (folder / name / "checks.py").write_text("")
    import_from(folder / "one", "checks")
    with pytest.raises(DagjudgeError, match=r"`checks` is taken by .*one"):
        import_from(folder / "two", "checks")


@pytest.mark.parametrize("text", ["tool = 1", "[tool]\ndagjudge = true", 'folder = "a"'])
def test_keys_that_are_not_ours(folder, text):
    (folder / "dagjudge.toml").write_text(text)
    with pytest.raises(DagjudgeError, match=r"no such key|must be a table"):
        find_config()
