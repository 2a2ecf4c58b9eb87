"""The server's decisions a second beside a bare endpoint, and its memory over many traces.

    python benchmarks/server_load.py TAU_AIRLINE.jsonl [PART ...]

The parts are guard and memory. The file is the one that policy_speed.py takes. Both servers are
single processes, so each rate is per second of that process's CPU time, which Linux's /proc gives.
"""

import asyncio
import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import aiohttp
import airline_by_hand
from policy_speed import POLICY, proposals

ROUNDS, CLIENTS = 10, 8
BATCH, CHECKPOINTS = 250, (20_000, 100_000, 200_000)
JSON = {"Content-Type": "application/json"}
BARE = """
import asyncio, json
from aiohttp import web

async def parse(request):
    json.loads(await request.read())
    return web.json_response({"allowed": True})

async def main():
    app = web.Application()
    app.router.add_post("/v1/guard", parse)
    await (runner := web.AppRunner(app, access_log=None)).setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    print(f"http://127.0.0.1:{runner.addresses[0][1]}", flush=True)
    await asyncio.Event().wait()

asyncio.run(main())
"""
SERVE = ("-m", "dagjudge", "serve", str(POLICY), "--port", "0")


@contextmanager
def started(*arguments):
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE, text=True) as child:
        try:
            yield child.stdout.readline().strip(), Path(f"/proc/{child.pid}")
        finally:
            child.terminate()


def cpu_seconds(process):
    return sum(int(path.read_text().split()[0]) for path in process.glob("task/*/schedstat")) / 1e9


def megabytes(process):
    return int((process / "status").read_text().partition("VmRSS:")[2].split()[0]) / 1000


async def replay(url, bodies):
    """Whether each body is blocked."""
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=CLIENTS)) as client:

        async def is_blocked(body):
            async with client.post(f"{url}/v1/guard", data=body, headers=JSON) as reply:
                reply.raise_for_status()
                return not (await reply.json())["allowed"]

        return await asyncio.gather(*map(is_blocked, bodies))


def guard(path):
    conversations = list(proposals(path))
    bodies = [f'{{"turns": {turns}}}'.encode() for turns in conversations]
    expected = [
        any(at == len(turns) - 1 for at, _ in airline_by_hand.judge(turns))
        for turns in map(json.loads, conversations)
    ]
    with started(*SERVE) as ours, started("-c", BARE) as bare:
        assert asyncio.run(replay(ours[0], bodies)) == expected
        print(f"The server and plain Python block the same {sum(expected)} of {len(bodies)} turns.")
        times = {ours: [], bare: []}
        for _ in range(ROUNDS):
            for (url, process), own in times.items():
                before = cpu_seconds(process)
                asyncio.run(replay(url, bodies))
                own.append(cpu_seconds(process) - before)
    own, other = (len(bodies) / min(each) for each in times.values())
    print(f"Decisions a second: {own:.0f} beside {other:.0f}, ratio {own / other:.2f}")


def trace(number):
    """Two spans. Each session is a look-up in one trace and a legal cancellation in the next."""
    trip = {"reservation_id": f"R{number // 2}"}
    found = trip | {"cabin": "business", "created_at": "2024-05-01T00:00:00", "flights": []}
    call = {
        "gen_ai.tool.name": "cancel_reservation" if number % 2 else "get_reservation_details",
        "gen_ai.tool.call.arguments": json.dumps(trip),
        "gen_ai.tool.call.result": json.dumps(found),
    }
    for position, held in ((2, call), (1, {"session.id": f"s{number // 2}"})):
        start = 1_700_000_000 * 10**9 + number * 1000 + position
        yield {
            "traceId": f"{number + 1:032x}",
            "spanId": f"{position:016x}",
            "parentSpanId": f"{1:016x}" if held is call else "",
            "name": "step",
            "startTimeUnixNano": start,
            "endTimeUnixNano": start + 10,
            "attributes": [{"key": k, "value": {"stringValue": v}} for k, v in held.items()],
        }


async def send_traces(url, process):
    """Sends as fast as the server takes them, so its queue is as long as it may be."""
    sizes = []
    async with aiohttp.ClientSession(url) as client:

        async def counted(series):
            lines = (await (await client.get("/metrics")).text()).splitlines()
            return sum(float(line.split()[-1]) for line in lines if line.startswith(series))

        for first in range(0, CHECKPOINTS[-1], BATCH):
            spans = [span for number in range(first, first + BATCH) for span in trace(number)]
            body = json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]})
            while (reply := await client.post("/v1/traces", data=body, headers=JSON)).status == 429:
                await reply.read()
                await asyncio.sleep(1)
            assert await reply.json() == {}
            if (sent := first + BATCH) in CHECKPOINTS:
                while await counted("dagjudge_cases_total") < sent:
                    await asyncio.sleep(1)
                passed = await counted('dagjudge_cases_total{outcome="passed"')
                assert passed == sent / 2, passed
                sizes.append(megabytes(process))
                rate = sent / cpu_seconds(process)
                print(f"After {sent:,} traces: {sizes[-1]:.0f} MB, {rate:.0f} a second", flush=True)
    print(f"Memory ratio {sizes[-1] / sizes[0]:.2f}")


def memory(_):
    with started(*SERVE, "--metric", "lookup") as server:
        asyncio.run(send_traces(*server))


if __name__ == "__main__":
    for part in sys.argv[2:] or ["guard", "memory"]:
        globals()[part](Path(sys.argv[1]))
