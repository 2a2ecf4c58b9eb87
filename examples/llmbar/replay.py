"""Replays LLMBar's recorded answers through an arena. Usage: replay.py PAIRS.jsonl [JUDGE]"""

import json
import sys
from collections import Counter
from pathlib import Path

import dagjudge
from dagjudge.judges import Choice, Instruction, JudgeError, Question


class ReplayingJudge:
    """Answers as a published judge did. Like any judge, it sees two texts and no names."""

    can_write = False

    def __init__(self, rows: list[dict], name: str) -> None:
        self.name = name
        self._sides: dict[tuple[str, str, str], str | None] = {}
        for row in rows:
            outputs, recorded = row["contestants"], row["metadata"]["recorded"][name]
            for order, a, b in [
                ("original", "output_1", "output_2"),
                ("swapped", "output_2", "output_1"),
            ]:
                side = {a: "A", b: "B"}.get(recorded[order])
                self._sides[row["input"], outputs[a], outputs[b]] = side

    async def choose(self, question: Question) -> list[Choice]:
        shown = question.evidence
        if side := self._sides.get((shown["instruction"], shown["A"], shown["B"])):
            return [Choice(side)]
        raise JudgeError(f"{self.name} has no recorded answer to this.")

    async def write(self, instruction: Instruction) -> str:
        raise JudgeError("A recording cannot write.")


def main(path: str, name: str = "GPT-4") -> None:
    with Path(path).open(encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines if line.strip()]
    rules = Path(__file__).with_name("rules.dag")
    run = dagjudge.evaluate(rules, rows, judge=ReplayingJudge(rows, name), cache=False)
    tally = Counter[str]()
    for row, judged in zip(rows, run.cases, strict=True):
        meanings = {row["metadata"]["human"]["winner"]: "right", "tie": "ties", None: "errors"}
        tally[meanings.get(judged.results["better_output"].label, "wrong")] += 1
    print(f"{name}: " + ", ".join(f"{tally[k]} {k}" for k in ("right", "wrong", "ties", "errors")))


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) in (2, 3) else sys.exit(__doc__)
