"""`dagjudge serve` as a process on loopback, and the traces that tests send to it."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager

import httpx2
from prometheus_client.parser import text_string_to_metric_families

POLICY = """
# The agent reads a booking before it cancels it.
metric lookup {
  on "cancel"
  require looked_up: count(answered(call, "find")) > 0 "Look it up first."
}
"""
CANCEL = {"name": "cancel", "arguments": {"booking": "K1"}}


class Server:
    def __init__(self, process, client):
        self.process, self.client = process, client
        self.get, self.post = client.get, client.post

    def count(self, name, **labels):
        families = text_string_to_metric_families(self.get("/metrics").text)
        samples = [s for family in families for s in family.samples if s.name == f"dagjudge_{name}"]
        return sum(s.value for s in samples if labels.items() <= s.labels.items())

    def stop(self):
        self.process.terminate()
        assert self.process.wait(60) == 0


@contextmanager
def serving(folder, *arguments, rules=POLICY, **environment):
    (folder / "rules.dag").write_text(rules)
    command = [sys.executable, "-m", "dagjudge", "serve", "rules.dag", "--port", "0", *arguments]
    with subprocess.Popen(
        command, cwd=folder, env=os.environ | environment, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            url = process.stdout.readline().strip()
            with httpx2.Client(base_url=url, timeout=60, trust_env=False) as client:
                yield Server(process, client)
        finally:
            process.kill()


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def span(trace, tool, *, number=1, parent=None, session=None):
    """A tool's span in OTLP JSON. It runs `trace` seconds after a fixed time."""
    held = {
        "gen_ai.tool.name": tool,
        "gen_ai.tool.call.arguments": json.dumps(CANCEL["arguments"]),
        "gen_ai.tool.call.result": "Done.",
        "session.id": session,
    }
    start = (1_700_000_000 + trace) * 10**9 + number
    return {
        "traceId": f"{trace:032x}",
        "spanId": f"{number:016x}",
        "parentSpanId": f"{parent:016x}" if parent else "",
        "name": tool,
        "startTimeUnixNano": str(start),
        "endTimeUnixNano": str(start + 1000),
        "attributes": [{"key": k, "value": {"stringValue": v}} for k, v in held.items() if v],
    }


def export(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}]}]}
