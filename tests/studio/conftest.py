import asyncio
import json
import subprocess
import sys
import threading
from contextlib import AsyncExitStack, ExitStack
from pathlib import Path

import pytest
from support.browser import engine, launch, page  # noqa: F401

from dagjudge.readers.dataset import read_cases
from dagjudge.tools.studio.cases import Cases
from dagjudge.tools.studio.server import studio

RULES = """# 짧은 답 😀
metric reply {
  check short: count(words(output)) <= 4 {
    yes -> kind
    no -> verdict 0 "Too long: ${output}"
  }

  binary kind: "Is it kind?" { sees output }
}
"""
CASES = [
    {"id": "long", "output": "<img src=x> one two three four", "metrics": ["faithfulness"]},
    {"id": "short", "output": "Thank you.", "metadata": {"plan": "gold"}},
    {"id": "bad", "duration": "soon"},
    {"id": "rude", "output": "Go away."},
]


@pytest.fixture
def rules(folder):
    Path("cases.jsonl").write_text("\n".join(map(json.dumps, CASES)))
    (folder / "rules.dag").write_bytes(RULES.encode())
    return folder / "rules.dag"


@pytest.fixture
def judge(endpoint):
    """It finds kind whatever has no `away` in it."""
    from support.endpoint import completion, prompt_of

    def respond(request):
        if "Is it kind?" in (prompt := prompt_of(request)):
            answer = "no" if "away" in prompt else "yes"
            return completion({"reason": f"The judge says {answer}.", "answer": answer})
        return None

    endpoint.respond = respond
    return endpoint


@pytest.fixture
def serve(rules, judge):
    """Starts a studio in this process, and gives its address."""
    loop, stack = asyncio.new_event_loop(), AsyncExitStack()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()

    def start(path=rules, cases="cases.jsonl"):
        offered = Cases.of(read_cases(cases)) if cases else Cases()
        served = studio(
            Path(path), offered, labels=Path("labels.jsonl"), judge="openai:test", port=0
        )
        return asyncio.run_coroutine_threadsafe(stack.enter_async_context(served), loop).result()

    yield start
    asyncio.run_coroutine_threadsafe(stack.aclose(), loop).result()
    asyncio.run_coroutine_threadsafe(loop.shutdown_default_executor(), loop).result()
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()


@pytest.fixture
def start(rules):
    """Starts the command as a user does, and gives its process and the address that it prints."""

    def run(*arguments):
        command = [sys.executable, "-m", "dagjudge", "studio", *arguments, "--no-open"]
        process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        stack.callback(process.terminate)
        return process, process.stdout.readline().split()[-1]

    with ExitStack() as stack:
        yield run
