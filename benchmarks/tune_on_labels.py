"""The held-back error before and after `tune`, with the local judge and people's labels.

python benchmarks/tune_on_labels.py DATA_FOLDER CACHE [NAME...]
"""

import json
import random
import sys
from pathlib import Path

import dagjudge

RULES = "metric grounded { use supported: std.groundedness }"
SAMPLES = {"begin_wow_dev": 430, "qags_xsum": 239, "ragtruth_a": 240}


def main(folder: str, cache: str, *names: str) -> None:
    for name in names or SAMPLES:
        with Path(folder, f"{name}.jsonl").open(encoding="utf-8") as file:
            rows = list(map(json.loads, file))
        random.Random(0).shuffle(rows)
        cases = rows[: SAMPLES[name]]
        labels = [{"id": c["id"], "label": c["metadata"]["human"]["faithful"]} for c in cases]
        group = "group" if "group" in cases[0]["metadata"] else None
        rules = dagjudge.compile(RULES)
        for metric in rules:
            found = dagjudge.tune(
                rules, cases, labels, metric=metric, group=group, judge="local", cache=cache
            )
            lines = [found, *found.changes, *found.notes, found.before, found.after]
            print(f"{name}, {metric}", *lines, sep="\n  ", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
