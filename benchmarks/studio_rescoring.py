"""Times what the studio's server does after an edit to a free check, with 10,000 cases loaded.

    python benchmarks/studio_rescoring.py

The time runs from the edit until the page has every result. In the second rule, the check leads to
a judged node whose answers are in the cache.
"""

import asyncio
import gc
import json
import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import aiohttp

from dagjudge.judges import ScriptedJudge
from dagjudge.readers.dataset import read_cases
from dagjudge.tools.studio.cases import Cases
from dagjudge.tools.studio.server import studio

CHECK = "check short: count(output) <= 60 { yes -> last; no -> verdict 0 }"
RULES = {
    "free checks": 'check last: contains(output, "7")',
    "a free check before a judge": 'binary last: "Is it kind?" { sees output }',
}


class CachedJudge(ScriptedJudge):
    def fingerprint(self, request):
        return [request.text, request.evidence]


async def measure(last: str, cases: Cases) -> list[float]:
    text, judge = f"metric m {{\n{CHECK}\n{last}\n}}", CachedJudge({"last": True})
    served = studio(Path("rules.dag"), cases, labels=Path("labels.jsonl"), port=0, judge=judge)
    async with served as address, aiohttp.ClientSession(read_bufsize=2**24) as session:
        home, token = address.split("#")
        session.headers["Authorization"] = f"Bearer {token}"

        async def ask(name: str, **body: object) -> dict:
            async with session.post(f"{home}api/{name}", json=body) as response:
                async for line in response.content:
                    if "progress" not in (reply := json.loads(line)):
                        assert "error" not in reply, reply
                        return reply
            raise ConnectionError(f"`{name}` gave no reply.")

        await ask("run", chosen={"text": text, "metric": "m"}, asks=True)
        seconds = []
        for most in range(55, 60):
            started, head = time.process_time(), f"count(output) <= {most}"
            edit = {"do": "set", "at": ["metric m", "node short"], "name": "head", "text": head}
            text = (await ask("edit", text=text, operations=[edit]))["text"]
            await ask("check", text=text, metric="m")
            sheet = (await ask("run", chosen={"text": text, "metric": "m"}, asks=False))["sheet"]
            seconds.append(time.process_time() - started)
            assert {brief["outcome"] for brief in sheet["briefs"]} == {"passed", "failed"}
        return sorted(seconds)


if __name__ == "__main__":
    gc.set_threshold(50_000)  # As the command line does.
    with TemporaryDirectory() as folder:
        os.chdir(folder)
        rows = [
            {"output": f"Order {n} is on its way." + " Thanks!" * (n % 7)} for n in range(10_000)
        ]
        for name, last in RULES.items():
            low, _, median, _, high = asyncio.run(measure(last, Cases.of(read_cases(rows))))
            print(f"{name}: {median:.2f} s of CPU ({low:.2f} to {high:.2f})")
