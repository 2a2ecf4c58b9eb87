"""Compares wordings of `std.faithfulness`, and amounts of evidence, on the tuning halves alone.

    python benchmarks/local_wording.py DATA_FOLDER

The rule for choosing: the highest sum of accuracy on BEGIN and Spearman on QAGS.
"""

import argparse
from pathlib import Path
from unittest.mock import patch

from local_agreement import halves
from scipy.stats import spearmanr

import dagjudge
from dagjudge.judges.local import LocalJudge, prompts

WORDINGS = (
    "Is the sentence supported by the context, or free of any claim?",
    "Does the sentence follow from the context, or make no claim at all?",
    "Is the sentence supported by the context? One that claims nothing counts as supported.",
    "Can the sentence be inferred from the context? Answer yes if it makes no claim.",
)
SENTENCES_SHOWN = (3, 5)
RULE = """metric faithfulness {
  qag supported: "%s" { each sentence in sentences(output); sees context = retrieval_context }
}"""


def scored(wording: str, rows: list[dict], judge: LocalJudge) -> list[tuple[float, int]]:
    run = dagjudge.evaluate(dagjudge.compile(RULE % wording), rows, judge=judge, cache=False)
    scores = [case.results["faithfulness"].score for case in run.cases]
    return list(zip(scores, (row["metadata"]["human"]["faithful"] for row in rows), strict=True))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="the folder that holds the two data sets")
    folder, judge = parser.parse_args().folder, LocalJudge()
    begin, qags = (halves(folder / f"{name}.jsonl")[0] for name in ("begin_wow_dev", "qags_xsum"))
    for wording in WORDINGS:
        # BEGIN's contexts are short and always read in full.
        right = [(score == 1) == label for score, label in scored(wording, begin, judge)]
        print(f"{wording}\n  BEGIN accuracy {sum(right) / len(right):.3f}", flush=True)
        for shown in SENTENCES_SHOWN:
            with patch.object(prompts, "_SENTENCES_SHOWN", shown):
                rho = spearmanr(*zip(*scored(wording, qags, judge), strict=True)).statistic
            print(f"  QAGS Spearman {rho:.3f} from {shown} sentences", flush=True)
