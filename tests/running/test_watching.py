import asyncio
import gc
import resource
import subprocess
import sys
import threading
import tracemalloc
from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import pytest
from support.rules import metric

import dagjudge
from dagjudge import DagjudgeError, Scorer
from dagjudge.judges import ScriptedJudge
from dagjudge.running.sinks import Sinks

SHORT = metric("check c: count(output) < 5")
BINARY = metric('binary b: "Good?" { sees output }')


def test_calls_are_scored_as_they_were_made_and_closing_drains_the_queue():
    results = []
    with Scorer(SHORT) as scorer:

        @scorer.watch(on_result=results.append)
        def answer(words):
            words.append("changed")
            return [*words]

        @scorer.watch(on_result=results.append, case=lambda reply, q, n: {"output": reply * n})
        async def aanswer(question, n):
            return question

        answer(["a"]).extend("changed later")
        assert asyncio.run(aanswer("abc", n=2)) == "abc"
    results.sort(key=lambda result: result.index)
    assert [(r.case.input, r.case.output, r.passed) for r in results] == [
        (["a"], ["a", "changed"], True),
        (None, "abcabc", False),
    ]
    assert (scorer.watched.scored, scorer.watched.waiting) == (2, 0)


def test_a_share_is_sampled():
    with Scorer(SHORT) as scorer:
        for share in (0, 0.25):
            answer = scorer.watch(share, on_result=bool, queue_size=2000)(lambda text: text)
            for _ in range(2000):
                answer("a")
    assert 350 < scorer.watched.scored < 650


def test_nothing_that_goes_wrong_reaches_the_caller(caplog):
    results = []
    with Scorer(SHORT) as scorer:
        assert scorer.watch(on_result=lambda _: 1 / 0)(lambda text: text)("a") == "a"
        assert next(scorer.watch(on_result=results.append)(lambda text: iter(text))("ab")) == "a"
        with pytest.raises(KeyError):
            scorer.watch(on_result=results.append)(lambda text: {}[text])("a")
    assert ["stream" in result.problem for result in results] == [True]
    assert (scorer.watched.scored, scorer.watched.errors) == (2, 2)
    assert "could not be delivered" in caplog.text


@pytest.mark.parametrize("drains", [True, False])
def test_what_does_not_fit_in_the_queue_is_counted(drains):
    opened = threading.Event()

    async def slow(_request):
        while not opened.is_set():
            await asyncio.sleep(0.001)
        return True

    scorer = Scorer(BINARY, judge=ScriptedJudge({"b": slow}), concurrency=2)
    answer = scorer.watch(on_result=bool, queue_size=5)(lambda number: number)
    assert [answer(number) for number in range(50)] == list(range(50))
    assert 43 <= scorer.watched.dropped <= 45
    if drains:
        opened.set()
    scorer.close(timeout=None if drains else 0.05)
    counts = scorer.watched
    assert (counts.scored + counts.dropped, counts.scored >= 5, counts.waiting) == (50, drains, 0)


def test_a_service_that_starts_again_adds_to_its_run_file(folder):
    for reply in (None, "a", "too long"):
        with Scorer(SHORT) as scorer:
            scorer.watch(out="live.jsonl")(lambda text: text)(reply)
    run = dagjudge.load_run("live.jsonl")
    assert [(c.id, c.outcome) for c in run.cases] == [
        ("1", "error"),
        ("2", "passed"),
        ("3", "failed"),
    ]
    with pytest.raises(DagjudgeError, match="rules of `m` have changed"):
        Scorer(metric("check c: count(output) < 6")).watch(out="live.jsonl")


EVENTS = """
import dagjudge
from opentelemetry import logs
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import InMemoryLogRecordExporter, SimpleLogRecordProcessor
from opentelemetry.sdk.trace import TracerProvider

exporter, provider = InMemoryLogRecordExporter(), LoggerProvider()
provider.add_log_record_processor(SimpleLogRecordProcessor(exporter))
logs.set_logger_provider(provider)
with dagjudge.Scorer(dagjudge.std["equals"].bind(value="a")) as scorer:
    answer = scorer.watch()(lambda text: text)
    with TracerProvider().get_tracer("app").start_as_current_span("chat") as span:
        answer("b")
    answer(None)
failed, erred = (each.log_record for each in exporter.get_finished_logs())
assert failed.event_name == "gen_ai.evaluation.result"
assert (failed.trace_id, failed.span_id) == (span.context.trace_id, span.context.span_id)
said = {key.removeprefix("gen_ai.evaluation."): value for key, value in failed.attributes.items()}
assert said.pop("explanation")
assert said == {"name": "equals", "score.value": 0, "score.label": "fail"}
assert erred.attributes["error.type"] and "gen_ai.evaluation.score.value" not in erred.attributes
"""


def test_the_event_reaches_the_sdks_exporter_on_the_calls_span():
    """In a process of its own, since a provider can be set only once."""
    ran = subprocess.run(
        [sys.executable, "-W", "error", "-c", EVENTS], capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stderr


def test_watched_calls_leave_nothing_behind(folder):
    judge, room = ScriptedJudge({"b": True}), threading.Semaphore(0)
    with Scorer(BINARY, judge=judge) as scorer:
        answer = scorer.watch(on_result=lambda _: room.release(), out="live")(lambda n: n)

        def held_after(numbers):
            for number in numbers:
                answer(number)
                assert room.acquire(timeout=60)
            judge.requests.clear()
            sys._clear_type_cache()  # It keeps a name for each `isoformat`, up to its own limit.
            gc.collect()
            return tracemalloc.get_traced_memory()[0]

        held_after(range(20))
        tracemalloc.start()
        try:
            assert held_after(range(20, 420)) < 30_000
        finally:
            tracemalloc.stop()


def test_a_result_is_scored_as_it_was_returned_and_never_as_a_coroutine():
    @dataclass
    class Reply:
        words: list

    results = []
    with Scorer(metric('check c: output.words == ["a"]')) as scorer:
        watch = scorer.watch(on_result=results.append)
        watch(lambda word: Reply([word]))("a").words.append("later")
        asyncio.run(watch(lambda word: asyncio.sleep(0, word))("a"))
    assert sorted(result.outcome for result in results) == ["error", "passed"]


def serve(*texts):
    with Scorer(SHORT) as scorer:
        answer = scorer.watch(out="live.jsonl")(lambda text: text)
        for text in texts:
            answer(text)


def stored_outputs():
    return sorted(case.case.output for case in dagjudge.load_run("live.jsonl").cases)


def test_a_live_file_loads_while_it_is_written_and_its_results_have_their_time(folder):
    before, delivered = datetime.now(UTC), threading.Semaphore(0)
    with Scorer(SHORT) as scorer:
        scorer.watch(out="live.jsonl")(lambda text: text)("a")
        scorer.watch(on_result=lambda _: delivered.release())(lambda text: text)("b")
        assert delivered.acquire(timeout=60)
        with Path("live.jsonl").open("ab") as file:
            file.write(b'{"type": "case", "id": "half')
        run = dagjudge.load_run("live.jsonl")
    assert (run.is_live, run.stopped, run.passed) == (True, None, True)
    assert before <= run.cases[0].time <= datetime.now(UTC)


def test_a_moment_of_full_disk_loses_only_the_call_that_did_not_fit(folder):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with Scorer(SHORT) as scorer, closing(Sinks(scorer._scoring)) as sinks:
        (store,) = sinks.open(out="live.jsonl")
        store(scorer.score(output="a"), None)
        resource.setrlimit(
            resource.RLIMIT_FSIZE, (Path("live.jsonl").stat().st_size + 9, limits[1])
        )
        try:
            with pytest.raises(DagjudgeError, match="Cannot write"):
                store(scorer.score(output="lost"), None)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        store(scorer.score(output="b"), None)
    serve("c")
    assert stored_outputs() == ["a", "b", "c"]


@pytest.mark.filterwarnings("ignore:.*One record is lost")
@pytest.mark.parametrize("is_last", [True, False])
def test_a_torn_line_hides_no_other_record_and_the_service_starts_again(folder, is_last):
    serve("a", "b")
    *lines, last = Path("live.jsonl").read_bytes().splitlines(keepends=True)
    parts = [last, last[:70]] if is_last else [last[:70], last]
    Path("live.jsonl").write_bytes(b"".join(lines + parts))
    serve("c")
    with pytest.warns(UserWarning, match="One record is lost"):
        assert stored_outputs() == ["a", "b", "c"]


def test_live_results_and_a_datasets_run_never_share_a_file(folder):
    dagjudge.evaluate(SHORT, [{"output": "a"}], out="run.jsonl")
    with pytest.raises(DagjudgeError, match="holds the run of a dataset"):
        Scorer(SHORT).watch(out="run.jsonl")
    serve("a")
    with pytest.raises(DagjudgeError, match="holds the results of live calls"):
        dagjudge.evaluate(SHORT, [{"output": "a"}], out="live.jsonl", resume=True)


FORKING = """
import os, dagjudge
with dagjudge.Scorer(dagjudge.std["equals"].bind(value="a")) as scorer:
    answer = scorer.watch(out="live.jsonl")(lambda text: text)
    workers = []
    for worker in "123":
        if not (process := os.fork()):
            [answer(worker) for _ in range(20)]
            scorer.close()
            os._exit(0)
        workers.append(process)
    [os.waitpid(process, 0) for process in workers]
    answer("parent")
"""


def test_the_workers_of_a_forking_server_share_the_file(folder):
    subprocess.run([sys.executable, "-c", FORKING], check=True, timeout=120)
    assert Counter(stored_outputs()) == {"1": 20, "2": 20, "3": 20, "parent": 1}
    cases = dagjudge.load_run("live.jsonl").cases
    assert (len({c.id for c in cases}), [c.index for c in cases]) == (61, list(range(61)))
