"""Compares a rule with tau-bench's reward. Usage: agreement.py CONVERSATIONS.jsonl"""

import sys
from pathlib import Path

import dagjudge


def main(path: str) -> None:
    rule = dagjudge.load(Path(__file__).with_name("rules.dag"))["right_changes"]
    metrics = [rule, rule.bind(count_refused=True, name="counting_refused_calls")]
    run = dagjudge.evaluate(metrics, path)
    for metric in metrics:
        scored = [row for row in run.cases if row.case and not row.results[metric.name].error]
        agreed = sum(
            row.results[metric.name].score == row.case.metadata["reference"]["reward"]
            for row in scored
        )
        errors = len(run.cases) - len(scored)
        print(f"{metric.name}: agrees on {agreed} of {len(run.cases)}; errors: {errors}")


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
