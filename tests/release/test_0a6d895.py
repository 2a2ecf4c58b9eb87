"""Release 0a6d895 wrote the files in its folder. They never change, and nor do these tests."""

import json
import shutil
from pathlib import Path

import pytest
from release import released

import dagjudge

FOLDER = Path(__file__).with_name("0a6d895")
SURFACE = json.loads((FOLDER / "surface.json").read_bytes())
RESULTS = json.loads((FOLDER / "results.json").read_bytes())
RUNS = {"own": ["rules.dag"], "std": ["std", *released.chosen(released.STANDARD_CALLS)]}
OFFLINE = [*released.JUDGE, "--base-url", RESULTS["base_url"], "--offline"]


@pytest.fixture(autouse=True)
def _files(folder):
    shutil.copytree(FOLDER, folder, dirs_exist_ok=True)


def broken(then, now):
    """What a released call could trip over: a parameter that went, moved or became required."""
    by_place = [p for p in then if p.startswith("positional")]
    added = [p for p in now if p not in then and " = " not in p and not p.startswith("var_")]
    moved = by_place != now[: len(by_place)]
    return [*(p for p in then if p not in now), *added, *(["the order"] if moved else [])]


@pytest.mark.parametrize(
    ("part", "current"), [("python", released.python_names), ("functions", released.functions)]
)
def test_names_keep_their_parameters(part, current):
    now = current()
    assert SURFACE[part].keys() - now.keys() == set()
    problems = {n: broken(was, now[n]) for n, was in SURFACE[part].items() if now[n] is not None}
    assert {name: found for name, found in problems.items() if found} == {}


def test_commands_keep_their_flags():
    now = released.flags()
    lost = {name: set(was) - set(now.get(name, ())) for name, was in SURFACE["flags"].items()}
    assert {name: flags for name, flags in lost.items() if flags} == {}


def test_options_of_evaluate_are_accepted():
    names = "judge judges base_url timeout concurrency task retries threshold limit mapping "
    names += "list_separator encoding cache offline out resume overwrite max_requests max_cost"
    metric = dagjudge.std["equals"].bind(value="a")
    assert dagjudge.evaluate(metric, [{"output": "a"}], **dict.fromkeys(names.split())).passed


def test_the_rule_file_passes_its_tests(cli):
    assert cli("test", "rules.dag").status == 0


@pytest.mark.parametrize("name", RUNS)
def test_the_cache_answers_offline(cli, name):
    rules, *options = RUNS[name]
    options += ["--cache", "cache.sqlite", "--format", "jsonl"]
    ran = cli("run", rules, "cases.jsonl", *OFFLINE, *options)
    assert released.outcomes(ran.out) == RESULTS[name]
    assert "error" not in {status for status, *_ in RESULTS[name].values()}
    assert released.cache_keys("cache.sqlite") == released.cache_keys(FOLDER / "cache.sqlite")


def test_the_run_file_opens_whole(cli):
    run = dagjudge.load_run("run.jsonl")
    case = run.case("refund")
    assert {f"refund {name}": result.score for name, result in case.results.items()} == {
        name: score for name, (_, score, *_) in RESULTS["own"].items() if "refund " in name
    }
    assert case.case.tools_called[0].arguments == {"order": 1041}
    assert [unit.unit for unit in case.results["kind_qag"].steps[0].units] == [
        "A refund takes 5 days.",
        "Returns are free.",
    ]
    assert (run.judges, run.stopped) == (["openai:released"], None)
    for target in ("report.html", "report.md", "report.xml", "report.csv"):
        dagjudge.write_report(run, target)
        assert "kind_qag" in Path(target).read_text("utf-8")


def test_the_run_resumes_and_judges_only_the_new_case(cli, endpoint):
    options = [*released.JUDGE, "--no-cache", "--out", "run.jsonl", "--resume", "--format", "jsonl"]
    ran = cli("run", "rules.dag", "cases.jsonl", *options)
    assert released.outcomes(ran.out) == RESULTS["own"], ran.err
    assert endpoint.requests
    assert not [request for request in endpoint.requests if "refund take?" in str(request)]
    assert [case.id for case in dagjudge.load_run("run.jsonl").cases] == ["refund", "markup"]


def test_a_run_of_traces_resumes_whatever_the_reader_now_derives(cli):
    options = ["-m", "max_tool_calls(1)", "--out", "traces_run.jsonl", "--resume"]
    for _ in range(2):
        ran = cli("run", "std", "traces.jsonl", *options)
        assert ran.status == 0, ran.err
        assert dagjudge.load_run("traces_run.jsonl").summary.passed == 3


def test_the_configuration_opens(cli, endpoint, monkeypatch):
    monkeypatch.setenv("RELEASED_KEY", "a-dummy-key")
    Path("dagjudge.toml").write_text(
        f"""
        version = 1
        judge = "main"
        functions = []
        cache = "own.sqlite"
        [judges.main]
        model = "openai:released"
        base_url = "{endpoint.url}"
        api_key_env = "RELEASED_KEY"
        timeout = 30
        batch_size = 10
        concurrency = 2
        requests_per_minute = 60000
        tokens_per_minute = 1e9
        input_price = 1
        output_price = 2
        parameters = {{ top_p = 0.5 }}
        """
    )
    assert cli("run", "rules.dag", "cases.jsonl", "-m", "kind_qag").status in (0, 1)
    assert [request["top_p"] for request in endpoint.requests] == [0.5, 0.5]
    assert len(released.cache_keys("own.sqlite")) == 2
