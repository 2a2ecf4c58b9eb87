"""How well the local judge agrees with people, beside baselines, and what it can settle alone.

    python benchmarks/local_agreement.py DATA_FOLDER RUNS_FOLDER

DATA_FOLDER holds begin_wow_dev.jsonl, qags_xsum.jsonl and summeval_a.jsonl, with people's labels
under `metadata.human`. BEGIN and QAGS are shuffled with a fixed seed: the first half is for every
choice, and the second for the figures. A run that is already in RUNS_FOLDER is not made again.
"""

import argparse
import json
import random
import re
import time
from dataclasses import replace
from pathlib import Path
from statistics import mean, mode

import dagjudge
from dagjudge.analysis import agree, calibrate
from dagjudge.analysis.stats import wilson
from dagjudge.render.findings import show_findings

SEED = 0
ARTICLES = 20
FAITHFUL = "metadata.human.faithful"
COHERENCE = """metric coherence {
  geval coherent: "How coherent and well organised is the summary?" { sees summary = output }
}"""


def read(file: Path) -> list[dict]:
    with file.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def halves(file: Path) -> tuple[list[dict], list[dict]]:
    rows = read(file)
    random.Random(SEED).shuffle(rows)
    return rows[: len(rows) // 2], rows[len(rows) // 2 :]


def summeval_sample(file: Path) -> list[dict]:
    """Whole articles, since SummEval's correlations are taken within each."""
    rows = read(file)
    articles = sorted({row["metadata"]["group"] for row in rows})
    chosen = random.Random(SEED).sample(articles, ARTICLES)
    return [
        r | {"retrieval_context": [r["input"]]} for r in rows if r["metadata"]["group"] in chosen
    ]


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def overlap(row: dict) -> float:
    """The share of the output's words that occur in the context."""
    context = set(words(" ".join(row["retrieval_context"])))
    return mean([word in context for word in words(row["actual_output"])] or [0])


def faithful(row: dict) -> bool:
    return bool(row["metadata"]["human"]["faithful"])


def judged(file: Path, metrics: list, rows: list[dict]) -> dagjudge.Run:
    """The run, with each baseline's score in the cases' metadata."""
    if not file.exists():
        for row in rows:
            length = len(words(row["actual_output"]))
            row["metadata"] |= {"overlap": overlap(row), "brevity": -length}
        wall, cpu = time.perf_counter(), time.process_time()
        dagjudge.evaluate(metrics, rows, judge="local", out=file)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        print(f"{file.stem}: {len(rows)} cases in {wall:.0f} s, {cpu:.0f} s of CPU", flush=True)
    run = dagjudge.load_run(file)
    if run.stopped or not all(case.is_complete for case in run.cases):
        raise SystemExit(f"{file} is incomplete. Look into it, or delete it.")
    return run


def part(run: dagjudge.Run, rows: list[dict]) -> dagjudge.Run:
    wanted = {row["id"] for row in rows}
    return replace(run, cases=[case for case in run.cases if case.id in wanted])


def show(name: str, findings: list, *titles: str) -> None:
    for table in (finding for finding in findings if finding.title == "Agreement"):
        for title, value, low, high in (row for row in table.rows if row[0] in titles):
            print(f"  {name:18}{title:24}{value:6.3f} ({low:.3f} to {high:.3f})")


def report_halves(run: dagjudge.Run, tuning: list[dict], held_out: list[dict]) -> None:
    cut = max(
        sorted(set(map(overlap, tuning))),
        key=lambda cut: sum((overlap(row) >= cut) == faithful(row) for row in tuning),
    )
    majority, half = mode(map(faithful, tuning)), part(run, held_out)
    titles = ("Accuracy", "Spearman")
    show("local", agree(half, FAITHFUL), *titles)
    show("word overlap", agree(half, FAITHFUL, score="overlap", threshold=cut), *titles)
    show("brevity", agree(half, FAITHFUL, score="brevity"), "Spearman")
    if "recorded" in held_out[0]["metadata"]:
        show("UniEval", agree(half, FAITHFUL, score="recorded.unieval"), *titles)
    print(f"  majority: {rate([faithful(row) == majority for row in held_out])}")
    show("local, all cases", agree(run, FAITHFUL), *titles)


def report_settled(run: dagjudge.Run, tuning: list[dict], held_out: list[dict]) -> None:
    findings = calibrate(part(run, tuning), FAITHFUL, agreement=0.9, guarantee=0.95)
    show_findings(findings[:1])
    if (confidence := getattr(findings[0], "value", None)) is not None:
        results = ((run.case(row["id"]).results["faithfulness"], row) for row in held_out)
        right = [
            r.passed == faithful(row) for r, row in results if r.steps[0].confidence >= confidence
        ]
        print(f"  held out, settled: {rate([n < len(right) for n in range(len(held_out))])}")
        print(f"  held out, agreement where settled: {rate(right)}")


def rate(hits: list[bool]) -> str:
    low, high = wilson(sum(hits), len(hits))
    return f"{sum(hits)} of {len(hits)}, {mean(hits):.3f} ({low:.3f} to {high:.3f})"


def main(data: Path, runs: Path) -> None:
    strict = dagjudge.std["faithfulness"].bind(threshold=1)
    for name in ("begin_wow_dev", "qags_xsum"):
        tuning, held_out = halves(data / f"{name}.jsonl")
        run = judged(runs / f"{name}.jsonl", [strict], tuning + held_out)
        print(f"\n{name}, {len(held_out)} held out")
        report_halves(run, tuning, held_out)
        report_settled(run, tuning, held_out)

    metrics = [strict, dagjudge.compile(COHERENCE)["coherence"]]
    run = judged(runs / "summeval.jsonl", metrics, summeval_sample(data / "summeval_a.jsonl"))
    for aspect, metric in (("consistency", "faithfulness"), ("coherence", "coherence")):
        print(f"\nSummEval {aspect}, {len(run.cases)} summaries")
        scorers = {"local": {"metric": metric}} | {s: {"score": s} for s in ("overlap", "brevity")}
        for name, scorer in scorers.items():
            findings = agree(run, f"metadata.human.{aspect}", group="metadata.group", **scorer)
            show(name, findings, "Spearman within groups")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds the data sets")
    parser.add_argument("runs", type=Path, help="a folder for the run files")
    main(**vars(parser.parse_args()))
