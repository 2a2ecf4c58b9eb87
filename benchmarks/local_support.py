"""How well the local judge finds unsupported sentences, beside word overlap.

    python benchmarks/local_support.py DATA_FOLDER WORK_FOLDER [--fit | --tuning] [--only SET]

DATA_FOLDER holds the files named in SETS, with people's labels in `metadata.human.faithful`. Each
set's groups are shuffled with a fixed seed and halved. `--fit` reads only the first halves, and
prints the weights for `support.py`. The figures come from the second halves, or with `--tuning`
from the first. The models' outputs are kept in WORK_FOLDER with the CPU time that they took, so a
second run is quick and reports the same speed. Each model runs on one thread.
"""

import argparse
import json
import random
import re
import sqlite3
import time
from functools import cache
from hashlib import sha256
from pathlib import Path
from statistics import mean
from unittest.mock import patch

import numpy as np
import yaml
from scipy.optimize import minimize
from sklearn.metrics import roc_auc_score

import dagjudge
from dagjudge.functions.segments import sentences
from dagjudge.judges.local import models, support
from dagjudge.judges.protocol import YES_NO, Question

SETS = {
    "BEGIN": "begin_wow_dev",
    "QAGS": "qags_xsum",
    "KLUE": "klue_nli_a",
    "RAGTruth": "ragtruth_a",
}
FITS = {
    "short evidence": (["BEGIN", "friendly", "RAGTruth"], support.FEATURES),
    "long evidence": (["QAGS", "RAGTruth"], support.FEATURES),
    "not English": (["KLUE"], ["entailed"]),
}
"""For each kind of weights, the sets that it is fitted on and the features that it uses."""
SEED = 0
RESAMPLES = 1000
RIDGE = 0.002
GOOD_THAT_PASS = 0.82
"""On long evidence, the allowance for length lets this share of RAGTruth's good answers pass."""


class Remembered:
    """A model whose outputs are kept on disk. A stored output counts as CPU time spent again."""

    saved_seconds = 0.0

    def __init__(self, model: models.Encoder, file: Path) -> None:
        self._model, self.tokens = model, model.tokens
        self._db = sqlite3.connect(file, isolation_level=None, check_same_thread=False, timeout=60)
        self._db.execute("create table if not exists results (key primary key, result, seconds)")

    def run(self, tokens: list[int]) -> list[float]:
        key = sha256(json.dumps(tokens).encode()).hexdigest()
        query = "select result, seconds from results where key = ?"
        if row := self._db.execute(query, [key]).fetchone():
            Remembered.saved_seconds += row[1]
            return json.loads(row[0])
        start, result = time.process_time(), self._model.run(tokens)
        row = key, json.dumps(result), time.process_time() - start
        self._db.execute("replace into results values (?, ?, ?)", row)
        return result


def clock() -> float:
    return time.process_time() + Remembered.saved_seconds


def halves(file: Path) -> list[list[dict]]:
    """The tuning half and the held-out half. RAGTruth's data-to-text task is left out."""
    with file.open(encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines]
    groups = sorted({row["metadata"]["group"] for row in rows})
    random.Random(SEED).shuffle(groups)
    rows = [row for row in rows if row["metadata"].get("task") != "data2txt"]
    return [
        [row for group in half for row in rows if row["metadata"]["group"] == group]
        for half in (groups[: len(groups) // 2], groups[len(groups) // 2 :])
    ]


def friendly_halves() -> list[list[dict]]:
    """The model-written support answers of local_friendly.yaml, as rows like the others."""
    parts = yaml.safe_load(Path(__file__).with_name("local_friendly.yaml").read_bytes())
    return [
        [
            {
                "id": f"{kind}-{number}",
                "input": pair["question"],
                "actual_output": pair[kind],
                "retrieval_context": [pair["context"]],
                "metadata": {"group": number, "human": {"faithful": kind == "good"}},
            }
            for number, pair in enumerate(parts[part])
            for kind in ("good", "bad")
        ]
        for part in ("tuning", "held_out")
    ]


def labels(rows: list[dict]) -> np.ndarray:
    return np.array([bool(row["metadata"]["human"]["faithful"]) for row in rows])


def overlap(row: dict) -> float:
    """The share of the output's words that occur in the context."""
    context = set(re.findall(r"\w+", " ".join(row["retrieval_context"]).casefold()))
    return mean([word in context for word in re.findall(r"\w+", row["actual_output"].casefold())])


def auc(rows: list[dict], scores: list[float]) -> str:
    """The AUC, with a 95% interval from resampling whole groups."""
    truth, scored = labels(rows), np.array(scores, dtype=float)
    names, groups = np.unique([row["metadata"]["group"] for row in rows], return_inverse=True)
    even = np.full(len(names), 1 / len(names))
    draws = np.random.default_rng(SEED).multinomial(len(names), even, RESAMPLES)
    resampled = [roc_auc_score(truth, scored, sample_weight=draw[groups]) for draw in draws]
    low, high = np.percentile(resampled, [2.5, 97.5])
    return f"AUC {roc_auc_score(truth, scored):.3f} ({low:.3f} to {high:.3f}), {len(rows)} cases"


def report(rows: list[dict]) -> None:
    start = clock()
    run = dagjudge.evaluate([dagjudge.std["groundedness"]], rows, judge="local", cache=False)
    speed = sum(len(sentences(row["actual_output"])) for row in rows) / (clock() - start)
    results = [run.case(row["id"]).results["groundedness"] for row in rows]
    assert all(result.status == "scored" for result in results)
    truth, scores = labels(rows), [result.score for result in results]
    print(f"  groundedness  {auc(rows, scores)}")
    for mark in (0.5, 0.6):
        passed = np.array(scores) >= mark
        print(
            f"    at {mark} it fails {sum(~passed & ~truth)} of {sum(~truth)} bad answers", end=""
        )
        print(f" and passes {sum(passed & truth)} of {sum(truth)} good ones")
    print(f"    {speed:.1f} sentences a CPU second")
    print(f"  word overlap  {auc(rows, [overlap(row) for row in rows])}", flush=True)


def claim_features(row: dict, kind: str) -> np.ndarray:
    """A row of features for each claim that takes this kind of weights. Small talk has none."""
    units = tuple(sentences(row["actual_output"]))
    evidence = {"question": row.get("input"), "context": row["retrieval_context"]}
    checker = support.Checker(Question(text="?", options=YES_NO, units=units, evidence=evidence))
    found = [
        checker.features(claim)
        for claim in checker.claims
        if isinstance(claim, support.Claim) and "small talk" not in checker.check(claim)[0].reason
    ]
    rows = [[known[name] for name in support.FEATURES] for its, known in found if its == kind]
    return np.array(rows, dtype=float).reshape(-1, len(support.FEATURES))


def fit(kind: str, sets: dict[str, list[dict]]) -> list[float]:
    """The weights at which the weakest claim best predicts a case's label. Sets count equally."""
    names, used = FITS[kind]
    features = {name: [claim_features(row, kind) for row in sets[name]] for name in names}
    mask = np.isin(support.FEATURES, used)

    def weakest(name: str, weights: np.ndarray) -> np.ndarray:
        return np.array(
            [(claims @ (mask * weights)).min(initial=np.inf) for claims in features[name]]
        )

    def loss(weights: np.ndarray) -> float:
        margins = (np.where(labels(sets[name]), 1, -1) * weakest(name, weights) for name in names)
        errors = (np.logaddexp(0, -m[np.isfinite(m)]).sum() / len(m) for m in margins)
        return mean(errors) + RIDGE * weights @ weights

    weights = minimize(loss, np.zeros(len(mask))).x.round(2)
    if kind == "long evidence":
        weights[-1], good = 0, labels(sets["RAGTruth"])
        while np.mean(weakest("RAGTruth", weights)[good] >= 0) < GOOD_THAT_PASS:
            weights[-1] += 0.01
    return (mask * weights).round(2).tolist()


def main(data: Path, work: Path, fitting: bool, tuning: bool, only: str | None) -> None:
    parts = {name: halves(data / f"{file}.jsonl") for name, file in SETS.items()}
    parts["friendly"], load = friendly_halves(), models.load

    @cache
    def remembered(checkpoint: models.Checkpoint) -> Remembered:
        start, model = time.process_time(), load(checkpoint)
        Remembered.saved_seconds -= time.process_time() - start  # Loading is not timed.
        return Remembered(model, work / f"{checkpoint.folder.name}.sqlite")

    with patch.multiple(models, load=remembered, WORKERS=1, _CORES=1):
        if fitting:
            for kind in FITS:
                print(
                    kind, fit(kind, {name: rows for name, (rows, _) in parts.items()}), flush=True
                )
            return
        for name in [only] if only else parts:
            print(name)
            report(parts[name][0 if tuning else 1])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds the data sets")
    parser.add_argument("work", type=Path, help="a folder for the models' outputs")
    parser.add_argument("--fit", dest="fitting", action="store_true", help="fit the weights")
    parser.add_argument("--tuning", action="store_true", help="report on the first halves")
    parser.add_argument("--only", choices=[*SETS, "friendly"], help="report on one set")
    main(**vars(parser.parse_args()))
