"""How the CPU time and memory of `compare` grow with the metrics, on two stored runs.

python benchmarks/many_metrics.py
"""

import random
import tempfile
import time
import tracemalloc
from pathlib import Path

import dagjudge
from dagjudge.analysis import compare

CASES = 200


def measure(metrics: int, folder: Path) -> tuple[float, float]:
    """Seconds and megabytes. Every metric flips in about half of the cases."""
    rules = "\n".join(f"metric m{n} {{ check ok: output[{n}] }}" for n in range(metrics))
    runs = [folder / f"{side}-{metrics}.jsonl" for side in ("old", "new")]
    for run in runs:
        draw = random.Random(run.name)
        cases = [{"output": [draw.random() < 0.5 for _ in range(metrics)]} for _ in range(CASES)]
        dagjudge.evaluate(dagjudge.compile(rules), cases, out=run)
    start = time.process_time()
    compare(*runs)
    seconds = time.process_time() - start
    tracemalloc.start()
    compare(*runs)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak / 1e6


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        _, few, many = (measure(metrics, Path(folder)) for metrics in (1, 5, 50))
    for unit, small, large in zip(("s of CPU", "MB"), few, many, strict=True):
        print(f"5 metrics: {small:.2f} {unit}; 50: {large:.2f}; ratio {large / small:.1f}")
