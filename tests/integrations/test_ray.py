import asyncio
import json
import os
import re
import signal
import threading
from pathlib import Path

import pytest
from support.endpoint import prompt_of, refusal

import dagjudge
from dagjudge.judges import Choice, OpenAIJudge, Question
from dagjudge.running.store.records import line_of

# Ray leaves its log files open, and uses a setting that it has deprecated.
pytestmark = [
    pytest.mark.ray,
    pytest.mark.filterwarnings("ignore::ResourceWarning"),
    pytest.mark.filterwarnings("ignore:`use_push_based_shuffle` is deprecated"),
    pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning"),
]

KEY = "sk-never-in-a-log-0123456789"
RULES = """
metric reply {
  check sort: input {
    "skip" -> skip "Not ours."
    "label" -> verdict null { label "greeting" }
    else -> kind
  }
  binary kind: "Is it kind?" { sees output; yes -> vivid; no -> verdict 0 }
  use vivid: std.geval(criteria = "Is it vivid?")
}
metric tools {
  check same: tools_called[0].arguments == metadata.wanted
}
"""


def logged(count):
    for number in range(count):
        arguments = {"ab"[number % 2]: 1}
        yield {
            "id": str(number),
            "input": ["skip", "label", "?", "?", "?"][number % 5],
            "reply": None if number % 7 == 0 else f"Reply {number}",
            "tools_called": [{"name": "" if number == 3 else "find", "arguments": arguments}],
            "wanted": {"a": 1},
        }


@pytest.fixture
def spread(cluster, folder):
    import ray

    from dagjudge.integrations.ray import evaluate

    def run(rules, rows, **options):
        dataset = ray.data.from_items(list(rows), override_num_blocks=1)
        return evaluate(rules, dataset, **{"workers": 2, "batch_size": 5} | options)

    return run


def assert_same(rows, run):
    """Only the records of requests may differ: who paid for the steps, and who was retried."""
    assert sorted(row["id"] for row in rows) == sorted(case.id for case in run.cases)
    for row in rows:
        case = run.case(row["id"])
        assert (row["eval_outcome"], bool(row["eval_problem"])) == (
            case.outcome,
            bool(case.problem),
        )
        assert without_calls(row["eval_results"]) == without_calls(line_of(case.results))
        for name, result in case.results.items():
            for part in ("status", "score", "passed", "label", "reason"):
                assert row[f"{name}_{part}"] == getattr(result, part)


def without_calls(text):
    return json.loads(text, object_hook=lambda fields: fields | {"calls": None})


def steps_requests(endpoint):
    return sum("An evaluator will grade" in prompt_of(request) for request in endpoint.requests)


def test_two_workers_agree_with_evaluate(spread, endpoint, cluster):
    rules, mapping = dagjudge.compile(RULES), {"output": "reply"}
    judged = spread(rules, logged(80), judge=OpenAIJudge("m", api_key=KEY), mapping=mapping)
    assert steps_requests(endpoint) == len(endpoint.requests) == 1
    rows = judged.take_all()
    assert steps_requests(endpoint) == 1
    assert set(endpoint.keys) == {f"Bearer {KEY}"}
    assert_same(rows, dagjudge.evaluate(rules, logged(80), judge=OpenAIJudge("m"), mapping=mapping))
    assert {row["reply_status"] for row in rows} == {"scored", "skipped", "error", None}
    assert {row["tools_score"] for row in rows} == {0, 1, None}

    files = [path for path in cluster.rglob("*") if path.is_file()]
    assert any(path.name == "ray-data.log" for path in files)
    assert KEY not in repr(rows) + repr(judged) + judged.stats()
    assert not [path for path in files if KEY.encode() in path.read_bytes()]


def test_a_killed_worker_loses_and_repeats_no_case(spread, endpoint):
    rules = dagjudge.compile('metric m { geval g: "Is it vivid?" { sees output } }')
    killed, once = [], threading.Lock()

    class Traced(OpenAIJudge):
        def _sampling(self, request):
            sender = {"user": str(os.getpid())} if isinstance(request, Question) else {}
            return super()._sampling(request) | sender

    def kill_the_sender(request):
        if len(endpoint.requests) > 20 and once.acquire(blocking=False):
            killed.append(int(request["user"]))
            os.kill(killed[0], signal.SIGKILL)

    cases = [{"id": str(number), "output": f"Reply {number}"} for number in range(80)]
    endpoint.respond = kill_the_sender
    rows = spread(rules, cases, judge=Traced("m")).take_all()
    assert len(killed) == steps_requests(endpoint) == 1
    assert len(endpoint.requests) > 1 + len(cases)
    # The two that began, and perhaps the one that took the dead one's place.
    assert len({request["user"] for request in endpoint.requests[1:]}) in (2, 3)
    assert_same(rows, dagjudge.evaluate(rules, cases, judge=OpenAIJudge("m")))


def test_each_worker_has_one_loop_and_its_share_of_the_limits(spread):
    class Telling:
        requests_per_minute, tokens_per_minute, concurrency = 60_000, 9e9, 8

        async def choose(self, question):
            limits = self.requests_per_minute, self.tokens_per_minute, self.concurrency
            await asyncio.sleep(0.2)
            loop = self.__dict__.setdefault("loop", asyncio.get_running_loop())
            return [Choice("yes", f"{limits} {loop is asyncio.get_running_loop()}|{os.getpid()}")]

        write = choose

    judge = Telling()
    rules = dagjudge.compile('metric m { binary b: "Kind?" { sees output; judge strict } }')
    cases = [{"output": str(number)} for number in range(200)]
    rows = spread(rules, cases, judges={"strict": judge}).take_all()
    told, workers = map(set, zip(*(row["m_reason"].split("|") for row in rows), strict=True))
    assert told == {"(30000.0, 4500000000.0, 4) True"}
    assert len(workers) == 2
    assert judge.requests_per_minute == 60_000


def test_a_judge_that_is_unavailable_stops_the_job(spread, endpoint):
    endpoint.respond = lambda request: refusal(401, f"Wrong key {KEY}.")
    metric = dagjudge.std["llm_judge"].bind(rubric="Kind?")
    judged = spread(metric, [{"output": "Hi"}], judge=OpenAIJudge("m", api_key=KEY), workers=1)
    with pytest.raises(Exception, match=r"Wrong key \[key\]"):
        judged.take_all()


def test_criteria_that_vary_are_warned_of(spread, endpoint):
    rules = dagjudge.compile("""metric m {
      verdict all: mean([fixed, given, guarded, own, stepped])
      geval fixed: "Vivid?" { sees output }
      use given: std.geval(criteria = input)
      geval guarded: input if exists(input) else "Short?" { sees output }
      geval own: "Is it ${input}?" { sees output }
      geval stepped: "Is it ${input}?" { sees output; step "Read it." }
    }""")
    with pytest.warns(UserWarning, match=r"`m.given.\w+`, `m.guarded` and `m.own` depend on"):
        spread(rules, [{"input": "kind", "output": "Hi"}], judge=OpenAIJudge("m"))
    assert len(endpoint.requests) == 1


@pytest.mark.parametrize(
    ("row", "options", "message"),
    [
        ({"reply": "a"}, {}, "has `output`"),
        ({"output": "a", "equals_score": 1}, {}, "need the columns `equals_score`"),
        ({"output": "a", "Metrics": "is_json"}, {}, "every case gets the same metrics"),
        ({"output": "a"}, {"workers": 0}, "`workers` must be"),
    ],
)
def test_mistakes_are_refused_before_the_work_is_spread(spread, row, options, message):
    with pytest.raises(dagjudge.DagjudgeError, match=message):
        spread(dagjudge.std["equals"].bind(value="a"), [row], **options)


def test_the_documented_example_runs(spread):
    """Here rather than with the other pages, since it must use this cluster, and fewer cases."""
    page = (Path(__file__).parents[2] / "docs/ray.md").read_text("utf-8")
    [rules] = re.findall(r'^```dag title="replies.dag"\n(.*?)^```', page, re.M | re.S)
    Path("replies.dag").write_text(rules)
    names = {}
    for code in re.findall(r"^```python skip\n(.*?)^```", page, re.M | re.S):
        exec(code.replace("1_000_000", "5_000").replace("blocks=20", "blocks=1"), names)
    assert names["outcomes"] == {"passed": 4450, "failed": 500, "error": 50}


KIND = 'metric m { binary b: "Kind?" { sees output } }'
REPLIES = [{"id": f"c{number}", "output": f"Reply {number}"} for number in range(60)]


def test_workers_share_one_budget_and_one_cache(spread, endpoint):
    rules, options = dagjudge.compile(KIND), {"judge": OpenAIJudge("m"), "cache": "cache.sqlite"}
    with pytest.raises(Exception, match="limit of 25 requests"):
        spread(rules, REPLIES, max_requests=25, **options).take_all()
    assert len(endpoint.requests) == 25
    assert len(spread(rules, REPLIES, **options).take_all()) == 60
    assert len(endpoint.requests) <= 60 + 5


def test_a_job_that_was_killed_repeats_only_the_requests_in_flight(spread, endpoint, monkeypatch):
    import ray

    from dagjudge.integrations.ray import _Remote

    ledgers = []
    monkeypatch.setattr(
        "dagjudge.integrations.ray._Remote", lambda a: ledgers.append(a) or _Remote(a)
    )

    rules, once = dagjudge.compile(KIND), threading.Lock()
    options = {"judge": OpenAIJudge("m", concurrency=4), "out": "run.jsonl", "resume": True}

    def kill_the_job(request):
        if len(endpoint.requests) >= 30 and once.acquire(blocking=False):
            ray.kill(ledgers[0])

    endpoint.respond = kill_the_job
    with pytest.raises(dagjudge.DagjudgeError, match="died"):
        spread(rules, REPLIES, **options)
    before = dagjudge.load_run("run.jsonl")
    assert before.stopped
    assert 20 <= len(before.cases) < 60

    rows = spread(rules, REPLIES, **options).take_all()
    assert len(endpoint.requests) <= 60 + 4
    run = dagjudge.load_run("run.jsonl")
    assert (run.stopped, len(run.cases)) == (None, 60)
    assert_same(rows, run)

    asked = len(endpoint.requests)
    spread(rules, REPLIES[:10], cache=False, **options)
    assert (len(dagjudge.load_run("run.jsonl").cases), len(endpoint.requests)) == (10, asked)


def test_the_run_file_never_replaces_the_rules(spread):
    Path("rules.dag").write_text(KIND)
    with pytest.raises(dagjudge.DagjudgeError, match="rules"):
        spread("rules.dag", REPLIES, judge=OpenAIJudge("m"), out="rules.dag", overwrite=True)
    assert Path("rules.dag").read_text() == KIND


def test_the_configuration_merges_and_a_column_of_results_is_only_data(spread, endpoint):
    Path("dagjudge.toml").write_text("merge = true")
    rules = dagjudge.compile(f"{KIND}\n" + KIND.replace("metric m", "metric n").replace("Ki", "Fo"))
    rows = [{"output": "Hi", "metrics": {"latency": 0.2}}]
    [row] = spread(rules, rows, judge=OpenAIJudge("m"), workers=1).take_all()
    assert (row["m_status"], row["n_status"], len(endpoint.requests)) == ("scored", "scored", 1)
