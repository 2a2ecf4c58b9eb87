import json
import subprocess
import sys
import threading
from contextlib import ExitStack
from pathlib import Path

import pytest

from dagjudge.cases.dataset import read_cases
from dagjudge.studio.rule_file import RuleFile
from dagjudge.studio.server import Studio
from dagjudge.studio.trial import Cases, Judging
from dagjudge.studio.workbench import Workbench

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
    {"id": "short", "output": "Thank you."},
    {"id": "bad", "duration": "soon"},
]


@pytest.fixture
def rules(folder):
    Path("cases.jsonl").write_text("\n".join(map(json.dumps, CASES)))
    (folder / "rules.dag").write_bytes(RULES.encode())
    return folder / "rules.dag"


@pytest.fixture
def studio(rules, endpoint):
    """In this process."""
    cases = Cases.of(read_cases("cases.jsonl"))
    with Studio(Workbench(RuleFile(rules), cases, Judging("openai:test"))) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def start(rules):
    """Starts the command as a user does, and gives the address that it prints."""

    def run(*arguments):
        command = [sys.executable, "-m", "dagjudge", "studio", *arguments, "--no-open"]
        process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        stack.callback(process.terminate)
        return process.stdout.readline().split()[-1]

    with ExitStack() as stack:
        yield run
