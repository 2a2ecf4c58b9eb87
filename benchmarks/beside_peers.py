"""dagjudge beside DeepEval and Pydantic Evals, in one run, against a loopback endpoint.

    python benchmarks/beside_peers.py DATA_FOLDER [judged] [checks] [start] [memory]

It needs the `ci` extra. The folder holds qags_xsum.jsonl and ifeval_qwen.jsonl, whose rows have
`actual_output`, and `retrieval_context` or `input`.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from urllib.request import Request, urlopen

from dagjudge.functions import BUILTINS

HERE = Path(__file__).parent.resolve()
DAGJUDGE = Path(sys.executable).with_name("dagjudge")
LATENCY = 0.2
ROUNDS = 3
sentences = BUILTINS["sentences"]


def read(path):
    with path.open(encoding="utf-8") as lines:
        return list(map(json.loads, lines))


def write(name, rows):
    with Path(name).open("w", encoding="utf-8") as file:
        file.writelines(json.dumps({"id": str(n), **row}) + "\n" for n, row in enumerate(rows))
    return name


def rag_cases(data, count):
    """Each article, numbered, in three chunks, with its first sentence as the expected output."""
    for number, row in enumerate(islice(cycle(read(data / "qags_xsum.jsonl")), count)):
        parts = sentences(" ".join([str(number), *row["retrieval_context"]]))
        cuts = [len(parts) * third // 3 for third in range(4)]
        yield {
            "input": f"What does article {number} report?",
            "actual_output": row["actual_output"],
            "expected_output": parts[0],
            "retrieval_context": [" ".join(parts[cuts[n] : cuts[n + 1]]) for n in range(3)],
        }


def replies(data, count):
    """Each is numbered, so that no two requests are the same."""
    for n, row in enumerate(islice(cycle(read(data / "ifeval_qwen.jsonl")), count)):
        yield {"input": row["input"], "actual_output": f"{n} {row['actual_output']}"}


def drive(driver, cases, concurrency, *tuned):
    command = [sys.executable, HERE / "drivers.py", driver, cases, str(concurrency), *tuned]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def judged(data):
    # The peers' defaults get fewer cases: on all 400, DeepEval ends in a timeout of its own.
    workloads = [
        ("rag", "deepeval", list(rag_cases(data, 400)), 100),
        ("sales", "deepeval", list(replies(data, 400)), 400),
        ("rubric", "pydantic", list(replies(data, 2_000)), 1_000),
    ]
    short = sum(len(sentences(reply["actual_output"])) <= 4 for reply in replies(data, 400))
    print(f"{short} of the 400 sales replies pass the check.\n")
    row("Workload", "Engine", "Concurrency", "Scores", "Requests a case", "Characters a case",
        "Most in flight", "Time over the ideal", "CPU a request")  # fmt: skip
    serve = [sys.executable, HERE / "timed_judge.py", "--latency", str(LATENCY)]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
        try:
            os.environ["OPENAI_BASE_URL"] = server.stdout.readline().strip()
            for workload, peer, cases, fewer in workloads:
                for concurrency in (20, 50):
                    in_turn(workload, peer, cases, concurrency)
                show(workload, "dagjudge, repeated", 20, measure("dagjudge", workload, cases, 20))
                show(workload, peer, 20, measure(peer, workload, cases[:fewer], 20))
        finally:
            server.terminate()


def in_turn(workload, peer, cases, concurrency):
    """The engines alternate, so that a slow spell of the machine meets both."""
    own, tuned = [], []
    for _ in range(ROUNDS if workload != "sales" else 1):
        Path("cache.sqlite").unlink(missing_ok=True)
        own.append(measure("dagjudge", workload, cases, concurrency))
        tuned.append(measure(peer, workload, cases, concurrency, "tuned"))
    show(workload, "dagjudge", concurrency, *own)
    show(workload, f"{peer}, tuned", concurrency, *tuned)


def measure(engine, workload, cases, concurrency, *tuned):
    def ask(path):
        with urlopen(Request(os.environ["OPENAI_BASE_URL"].replace("/v1", path), b"")) as reply:
            return json.load(reply)

    ask("/reset")
    timed = drive(f"{engine}_{workload}", write("cases.jsonl", cases), concurrency, *tuned)
    return timed | ask("/stats") | {"cases": len(cases)}


def show(workload, engine, concurrency, *rounds):
    seen = {key: median(each[key] for each in rounds) for key in rounds[0]}
    requests = seen["requests"]
    is_steady = requests >= 1_000
    row(
        workload,
        engine,
        concurrency,
        seen["scores"],
        f"{requests / seen['cases']:.2f}",
        f"{seen['prompt_chars'] / seen['cases']:,.0f}",
        seen["peak_in_flight"],
        f"{seen['span_s'] / (requests * LATENCY / concurrency):.2f}" if is_steady else "",
        f"{seen['cpu'] / requests * 1000:.2f} ms" if is_steady else "",
    )


def checks(data):
    cases = write("checks.jsonl", replies(data, 10_000))
    engines = ("dagjudge", "pydantic")
    rounds = [{e: drive(f"{e}_checks", cases, 20)["wall"] for e in engines} for _ in range(ROUNDS)]
    rates = {engine: 10_000 / median(each[engine] for each in rounds) for engine in engines}
    ratio = rates["dagjudge"] / rates["pydantic"]
    row("Three checks, cases a second", *(f"{r:,.0f}" for r in rates.values()), f"{ratio:.1f}")


def process(*command):
    """Seconds, and megabytes at the peak."""
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    assert child.returncode in (0, 1), command
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def start(_):
    commands = (
        [DAGJUDGE, "check", HERE / "sales_reply.dag"],
        [sys.executable, "-c", "import deepeval"],
    )
    rounds = [[process(*command)[0] for command in commands] for _ in range(9)]
    own, peer = map(median, zip(*rounds, strict=True))
    row("check; import deepeval", f"{own:.2f} s", f"{peer:.2f} s", f"{own / peer:.2f}")


def memory(data):
    """With a judge, the cache and a run file, which is all that could grow."""
    serve = [sys.executable, HERE / "timed_judge.py"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
        try:
            judge = ["--judge", "openai:any", "--base-url", server.stdout.readline().strip()]
            runs = []
            for count in (10_000, 100_000):
                cases = write("many.jsonl", replies(data, count))
                stored = ["--cache", f"{count}.sqlite", "--out", f"{count}.jsonl"]
                runs.append(
                    process(DAGJUDGE, "run", HERE / "sales_reply.dag", cases, *judge, *stored)
                )
        finally:
            server.terminate()
    for unit, (few, many) in zip(("s", "MB"), zip(*runs, strict=True), strict=True):
        row("10,000; 100,000 cases", f"{few:.1f} {unit}", f"{many:.1f} {unit}", f"{many / few:.2f}")


if __name__ == "__main__":
    data, *wanted = sys.argv[1:] or sys.exit(__doc__)
    data = Path(data).resolve()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ.update(DEEPEVAL_TELEMETRY_OPT_OUT="1", OPENAI_API_KEY="none")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for part in (judged, checks, start, memory):
            if part.__name__ in wanted or not wanted:
                part(data)
