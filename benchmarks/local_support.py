"""How well the local judge finds unsupported sentences, beside word overlap and the T5 model.

    python benchmarks/local_support.py DATA_FOLDER WORK_FOLDER [--fit | --t5 CASES]

DATA_FOLDER holds the files named in SETS, with people's labels in `metadata.human.faithful`.
Each set's groups are shuffled with a fixed seed and halved. `--fit` reads only the first halves,
and prints the weights for `support/probability.py`. The figures come from the second halves.
The models' outputs are kept in WORK_FOLDER with the CPU time that they took, so a second run is
quick and reports the same speed. The script uses one core, and needs Linux for that.
"""

import argparse
import asyncio
import json
import os
import random
import re
import sqlite3
import time
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from statistics import mean
from unittest.mock import patch

import numpy as np
from scipy.optimize import minimize
from sklearn.metrics import roc_auc_score

import dagjudge
from dagjudge.functions.segments import sentences
from dagjudge.judges.local import LocalJudge, models
from dagjudge.judges.local.models import Encoder, entailment
from dagjudge.judges.local.support import Checker, Claim, probability
from dagjudge.judges.protocol import YES_NO, JudgeError, Question

SETS = {
    "BEGIN": "begin_wow_dev",
    "QAGS XSum": "qags_xsum",
    "KLUE": "klue_nli_a",
    "RAGTruth": "ragtruth_a",
}
SEED = 0
RESAMPLES = 1000
RIDGE = 0.002
T5_WORDING = "Does the sentence follow from the context, or make no claim at all?"


class Memo:
    """Results on disk, with a clock that counts a stored result's CPU time as spent again."""

    def __init__(self, file: Path) -> None:
        self._db = sqlite3.connect(file, isolation_level=None, check_same_thread=False, timeout=60)
        self._db.execute("create table if not exists results (key primary key, result, seconds)")
        self._saved = 0.0

    def get(self, asked: object, compute: Callable[[], object]):
        key = sha256(json.dumps(asked).encode()).hexdigest()
        query = "select result, seconds from results where key = ?"
        if row := self._db.execute(query, [key]).fetchone():
            self._saved += row[1]
            return json.loads(row[0])
        start, result = time.process_time(), compute()
        row = key, json.dumps(result), time.process_time() - start
        self._db.execute("replace into results values (?, ?, ?)", row)
        return result

    def clock(self) -> float:
        return time.process_time() + self._saved


def halves(file: Path) -> tuple[list[dict], list[dict]]:
    """The tuning half and the held-out half. RAGTruth's data-to-text task is left out."""
    with file.open(encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines]
    groups = sorted({row["metadata"]["group"] for row in rows})
    random.Random(SEED).shuffle(groups)
    rows = [row for row in rows if row["metadata"].get("task") != "data2txt"]
    first, second = (
        [row for group in half for row in rows if row["metadata"]["group"] == group]
        for half in (groups[: len(groups) // 2], groups[len(groups) // 2 :])
    )
    return first, second


def labels(rows: list[dict]) -> np.ndarray:
    return np.array([bool(row["metadata"]["human"]["faithful"]) for row in rows])


def question(row: dict, *, support: bool) -> Question:
    asked = {"question": row.get("input")} if support else {}
    return Question(
        text=T5_WORDING,
        options=YES_NO,
        units=tuple(sentences(row["actual_output"])),
        unit_name="sentence",
        evidence=asked | {"context": row["retrieval_context"]},
        asks="support" if support else None,
    )


def overlap(row: dict) -> float:
    """The share of the output's words that occur in the context."""
    context = set(re.findall(r"\w+", " ".join(row["retrieval_context"]).casefold()))
    return mean([word in context for word in re.findall(r"\w+", row["actual_output"].casefold())])


def groundedness(rows: list[dict], judge: LocalJudge) -> list[float]:
    run = dagjudge.evaluate([dagjudge.std["groundedness"]], rows, judge=judge, cache=False)
    return [run.case(row["id"]).results["groundedness"].score for row in rows]


def weakest_by_t5(row: dict, judge: LocalJudge) -> float | None:
    """The least probability of yes for the question of `faithfulness`, or None if it is refused."""
    try:
        choices = asyncio.run(judge.choose(question(row, support=False)))
    except JudgeError:
        return None
    return min(choice.probabilities["yes"] for choice in choices)


def auc(rows: list[dict], scores: list[float]) -> str:
    """The AUC, with a 95% interval from resampling whole groups."""
    truth, scored = labels(rows), np.array(scores, dtype=float)
    names, groups = np.unique([row["metadata"]["group"] for row in rows], return_inverse=True)
    even = np.full(len(names), 1 / len(names))
    draws = np.random.default_rng(SEED).multinomial(len(names), even, RESAMPLES)
    resampled = [roc_auc_score(truth, scored, sample_weight=draw[groups]) for draw in draws]
    low, high = np.percentile(resampled, [2.5, 97.5])
    return f"AUC {roc_auc_score(truth, scored):.3f} ({low:.3f} to {high:.3f}), {len(rows)} cases"


def speed(rows: list[dict], seconds: float) -> str:
    count = sum(len(sentences(row["actual_output"])) for row in rows)
    return f"{count / seconds:.1f} sentences a CPU second"


def report(rows: list[dict], judge: LocalJudge, memo: Memo, t5_cases: int) -> None:
    groundedness(rows[:1], judge)  # Loading is not timed.
    start, scores = memo.clock(), groundedness(rows, judge)
    print(f"  groundedness  {speed(rows, memo.clock() - start)}, {auc(rows, scores)}")
    truth, passed = labels(rows), np.array(scores) >= 0.5
    print(f"    at 0.5 it catches {sum(~passed & ~truth)} of {sum(~truth)} bad answers", end="")
    print(f" and passes {sum(passed & truth)} of {sum(truth)} good ones")
    print(f"  word overlap  {auc(rows, [overlap(row) for row in rows])}", flush=True)
    if not t5_cases:
        return
    judge.load()
    start, sample = memo.clock(), rows[:t5_cases]
    by_t5 = [memo.get(["t5", r["id"]], lambda r=r: weakest_by_t5(r, judge)) for r in sample]
    seconds, kept = memo.clock() - start, [n for n, score in enumerate(by_t5) if score is not None]
    print(f"  T5 refused {len(sample) - len(kept)} of {len(sample)} cases")
    if answered := [rows[n] for n in kept]:
        print(
            f"  T5            {speed(answered, seconds)}, {auc(answered, [by_t5[n] for n in kept])}"
        )
        print(f"  groundedness on those cases  {auc(answered, [scores[n] for n in kept])}")


def claim_features(row: dict, model: Encoder, names: list[str]) -> np.ndarray:
    asked = question(row, support=True)
    checker = Checker(asked)
    known = (
        probability.features(entailment(model, c.premise, c.text), c.text, checker.evidence)
        for c in map(checker.claim, asked.units)
        if isinstance(c, Claim)
    )
    return np.array([[features[name] for name in names] for features in known], dtype=float)


def fit(sets: list[list[dict]], model: Encoder, names: list[str]) -> dict[str, float]:
    """The weights at which the weakest claim best predicts a case's label. Sets count equally."""
    cases = [
        (features, 1 if good else -1, 1 / len(rows) / len(sets))
        for rows in sets
        for row, good in zip(rows, labels(rows), strict=True)
        if len(features := claim_features(row, model, names))
    ]

    def loss(weights: np.ndarray) -> float:
        errors = (share * np.logaddexp(0, -sign * min(x @ weights)) for x, sign, share in cases)
        return sum(errors) + RIDGE * weights @ weights

    weights = minimize(loss, np.zeros(len(names))).x
    return dict(zip(names, weights.round(2).tolist(), strict=True))


def main(data: Path, work: Path, fitting: bool, t5_cases: int) -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    memo, run = Memo(work / "outputs.sqlite"), Encoder.run
    parts = {name: halves(data / f"{file}.jsonl") for name, file in SETS.items()}

    def remembered(encoder: Encoder, tokens: list[int]) -> list[float]:
        # The two entailment models have different vocabularies, so the tokens tell them apart.
        return memo.get(tokens, lambda: run(encoder, tokens))

    with patch.object(Encoder, "run", remembered):
        if fitting:
            load, korean = models.Models(models.T5.name).encoder, parts.pop("KLUE")[0]
            english = [tuning for tuning, _ in parts.values()]
            print(fit(english, load(models.ENGLISH), list(probability.ENGLISH)))
            print(fit([korean], load(models.MULTILINGUAL), list(probability.MULTILINGUAL)))
            return
        judge = LocalJudge()
        for name, (_, held_out) in parts.items():
            print(name)
            report(held_out, judge, memo, t5_cases)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds the data sets")
    parser.add_argument("work", type=Path, help="a folder for the models' outputs")
    parser.add_argument("--fit", dest="fitting", action="store_true", help="fit the weights")
    parser.add_argument(
        "--t5", dest="t5_cases", type=int, default=0, help="run T5 on so many cases of each set"
    )
    main(**vars(parser.parse_args()))
