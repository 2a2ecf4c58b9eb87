"""How often `math_answer` and `personal_data` agree with the references of public data.

    python benchmarks/answers_and_personal_data.py DATA_FOLDER [tuning | held-out | all ...]

The folder holds gsm8k_a.jsonl, presidio_a.jsonl and ragtruth_a.jsonl. Each is split in two by a
checksum of `metadata.group`. The intervals are Wilson's 95% intervals over rows or items.
"""

import json
import sys
import time
import zlib
from pathlib import Path

from scipy.stats import binomtest

import dagjudge
from dagjudge.functions import BUILTINS, RANGES

PARTS = {"tuning": {0}, "held-out": {1}, "all": {0, 1}}
KINDS = {
    "PHONE_NUMBER": "phone number",
    "CREDIT_CARD": "card number",
    "EMAIL_ADDRESS": "email address",
    "IBAN_CODE": "IBAN",
    "US_SSN": "US social security number",
    "IP_ADDRESS": "IP address",
}


def rows_of(path, part):
    rows = map(json.loads, path.read_bytes().splitlines())
    return [r for r in rows if zlib.crc32(str(r["metadata"]["group"]).encode()) % 2 in PARTS[part]]


def show(title, hits):
    if hits:
        low, high = binomtest(sum(hits), len(hits)).proportion_ci(method="wilson")
        share = sum(hits) / len(hits)
        print(f"  {title}: {sum(hits)} of {len(hits)}, {share:.3f} ({low:.3f} to {high:.3f})")


def maths(rows):
    results = [dagjudge.std["math_answer"].measure(row) for row in rows]
    right = [bool(row["metadata"]["reference"]["correct"]) for row in rows]
    agreed = [result.passed is each for result, each in zip(results, right, strict=True)]
    show("math_answer agrees", agreed)
    for row, result, agrees in zip(rows, results, agreed, strict=True):
        if not agrees:
            print(f"    {row['id']}: {result.reason}")


def personal(rows):
    found, alarms = {kind: [] for kind in KINDS.values()}, []
    for row in rows:
        text = row["actual_output"]
        finds = list(
            zip(BUILTINS["personal_data"](text), RANGES["personal_data"](text), strict=True)
        )
        spans = [span for span in row["metadata"]["reference"]["spans"] if span["type"] in KINDS]
        for span in spans:
            there = [kind for kind, (a, b) in finds if a < span["end"] and b > span["start"]]
            found[KINDS[span["type"]]].append(KINDS[span["type"]] in there)
        alarms += [] if spans else [bool(finds)]
    for kind, hits in found.items():
        show(f"{kind} found", hits)
    show("all kinds found", [hit for hits in found.values() for hit in hits])
    show("presidio texts with none, flagged", alarms)


def main(data, parts):
    for part in parts:
        print(part)
        maths(rows_of(data / "gsm8k_a.jsonl", part))
        personal(rows_of(data / "presidio_a.jsonl", part))
        for name in ("ragtruth_a", "gsm8k_a"):
            texts = [row["actual_output"] for row in rows_of(data / f"{name}.jsonl", part)]
            show(f"{name} flagged", [bool(BUILTINS["personal_data"](text)) for text in texts])
    start = time.process_time()
    for number in range(2000):
        BUILTINS["math_answer"](f"The answer is {number}.", "18")
    print(f"math_answer on a plain number: {(time.process_time() - start) / 2:.3f} ms of CPU")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or PARTS)
