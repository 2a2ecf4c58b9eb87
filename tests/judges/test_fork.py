"""A pre-forking server makes its Scorer first, and scores in the children."""

import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from dagjudge.judges.cache import Cache

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows does not fork")

START = """
import asyncio, os, signal, sys, threading, warnings
import dagjudge
from dagjudge.judges import ScriptedJudge

warnings.simplefilter("ignore", DeprecationWarning)
rules = dagjudge.compile('metric m { binary b: "Good?" { sees output } }')

def fork():
    if not (child := os.fork()):
        signal.alarm(20)
    return child

def is_scored(text):
    return scorer.score(output=text).results["m"].status == "scored"
"""


def run(program):
    ran = subprocess.run([sys.executable, "-c", START + program], capture_output=True, timeout=60)
    assert (ran.returncode, ran.stderr.decode()) == (0, "")


def test_a_child_that_outlives_its_parents_scorer_loses_no_cached_reply(folder, endpoint):
    run("""
scorer = dagjudge.Scorer(rules, judge="openai:x", cache="cache.sqlite").__enter__()
assert is_scored("before")
closed, tell = os.pipe()
if not (child := fork()):
    os.read(closed, 1)
    os._exit(not all(is_scored(f"child {n}") for n in range(5)))
assert is_scored("parent")
scorer.close()
os.write(tell, b".")
assert os.waitpid(child, 0)[1] == 0
""")
    with closing(Cache(Path("cache.sqlite"))) as cache:
        assert cache.counts() == {"openai:x": 7}


def test_the_parent_goes_on_after_a_child_has_ended(folder, endpoint):
    run("""
async def answer(request):
    return await asyncio.to_thread(lambda: threading.Event().wait(0.01) or True)

scorer = dagjudge.Scorer(rules, judge=ScriptedJudge({"b": answer}), deadline=5).__enter__()
assert is_scored("before")
if not (child := fork()):
    sys.exit(not is_scored("child"))
assert os.waitpid(child, 0)[1] == 0
assert is_scored("after")
scorer.close()
""")


def test_a_child_does_not_wait_for_the_requests_of_its_parents_threads(folder):
    run("""
asked, released = threading.Event(), threading.Event()

def answer(request):
    if request.evidence["output"] == "slow":
        asked.set()
        released.wait()
    return True

scorer = dagjudge.Scorer(rules, judge=ScriptedJudge({"b": answer}), concurrency=1)
thread = threading.Thread(target=is_scored, args=["slow"])
thread.start()
asked.wait()
if not (child := fork()):
    os._exit(not is_scored("child"))
status = os.waitpid(child, 0)[1]
released.set()
assert status == 0
""")
