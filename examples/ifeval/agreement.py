"""Compares a rule with IFEval's own strict checker. Usage: agreement.py RESPONSES.jsonl"""

import sys
from collections import Counter
from pathlib import Path

import dagjudge


def main(path: str) -> None:
    run = dagjudge.evaluate(Path(__file__).with_name("rules.dag"), path)
    checked, agreed, left_out = Counter[str](), Counter[str](), 0
    for row in run.cases:
        if not row.is_complete:
            continue
        [step] = row.results["ifeval"].steps
        for unit, followed in zip(
            step.units, row.case.metadata["reference"]["strict"], strict=True
        ):
            if unit.status == "skipped":
                left_out += 1
            else:
                checked[unit.unit["id"]] += 1
                agreed[unit.unit["id"]] += unit.answer == followed
    for kind in sorted(checked):
        print(f"{kind:46} {agreed[kind]:3} of {checked[kind]}")
    print(
        f"Types: {len(checked)}; agrees on {agreed.total()} of {checked.total()} instructions; "
        f"left out: {left_out}; cases in error: {run.summary.errors}"
    )


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
