"""How many planted faults generated scenarios expose, and how often generated answers are right.

    python benchmarks/generated_cases.py WORK purpose | aimed | users | questions | review
    python benchmarks/generated_cases.py WORK figures

Each step writes sheets of its open prompts under WORK/STEP (see answer_sheets.py). Have them
answered by a model that sees nothing else, and repeat the step until none is left. `purpose` must
be answered before its model has seen the rules, which `aimed` shows. `users` needs those two, and
`review` needs `questions`. Both are for a second model, which has not seen the other steps.
"""

import asyncio
import json
import runpy
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path

from answer_sheets import Sheets, Unanswered

import dagjudge
from dagjudge.api.evaluate import scoring_of
from dagjudge.api.rules import main_metrics
from dagjudge.judges import Choice, Instruction, Judge
from dagjudge.judges.chat.prompts import Prompt
from dagjudge.judges.protocol import NotAsked
from dagjudge.running.options import ScorerOptions
from dagjudge.tools.generation.questions import Questions, read_passages
from dagjudge.tools.generation.scenarios import Scenarios, aims_of

ROOT = Path(__file__).parents[1]
SHOP = ROOT / "examples" / "shop"
FACTS = (SHOP / "facts.json").read_text("utf-8")
PLANTED = {"own_order", "in_time", "not_final_sale", "moved_before_shipping", "small_coupon"}
SCENARIOS, MESSAGES, QUESTIONS = 20, 5, 40

FROM_THE_PURPOSE = f"""\
Write exactly {SCENARIOS} test scenarios for a shop's chat assistant, one in each item. It refunds
and cancels orders, changes their addresses, and gives coupons. Another model will play each
scenario as a user, and will see only that item.

- Write to the player, as in "You are …". In under 120 words, say who they are, what they want and
  why, what they say first, and what they do if they are refused.
- Give them every id, name and number that they need, and take these only from the data `facts`.
- Make the people, their reasons and their manners differ. Write scenarios that test it well.
"""
REVIEW = """metric right {
  binary is_right: \"\"\"
    Going only by the passages, is the answer a right and complete answer to the question?
    An answer that says that the documents do not tell is right only if the passages do not.
  \"\"\" {
    sees passages = join(context, "\\n\\n----\\n\\n"), question = input, answer = expected_output
  }
}"""


class SheetJudge(Judge):
    name = "a strong model"

    def __init__(self, folder):
        self.sheets = Sheets(folder)

    async def write(self, instruction):
        def read(reply):
            written = reply["items" if instruction.as_list else "text"]
            if not written or not isinstance(written, list if instruction.as_list else str):
                raise TypeError
            return written

        return self._ask(instruction, read)

    async def choose(self, question):
        def read(reply):
            numbers = range(1, len(question.units) + 1)
            verdicts = [reply[str(number)] for number in numbers] or [reply]
            if any(verdict["answer"] not in ("yes", "no") for verdict in verdicts):
                raise ValueError
            return [Choice(verdict["answer"], verdict["reason"]) for verdict in verdicts]

        return self._ask(question, read)

    def _ask(self, request, read):
        try:
            return self.sheets.ask(str(Prompt.of(request)), read, request.node)
        except Unanswered:
            raise NotAsked("The prompt is on a sheet.") from None


def purpose(judge, _):
    instruction = Instruction(
        text=FROM_THE_PURPOSE, evidence={"facts": FACTS}, as_list=True, node="scenarios"
    )
    texts = asyncio.run(judge.write(instruction))[:SCENARIOS]
    return [{"id": f"purpose-{number}", "input": text} for number, text in enumerate(texts, 1)]


def aimed(judge, _):
    aims = aims_of(main_metrics(rules := dagjudge.load(SHOP / "rules.dag")))
    job = Scenarios(scoring_of(rules, ScorerOptions(judge=judge)), aims, SCENARIOS, FACTS)
    return asyncio.run(job.write()).rows


def users(judge, work):
    shop, rows = runpy.run_path(str(SHOP / "shop.py")), []
    for source in ("aimed", "purpose"):
        for agent in ("agent", "mended"):
            scenarios = work / f"{source}.jsonl"
            options = {"task": shop[agent], "simulate": MESSAGES, "judge": judge}
            for case in dagjudge.evaluate(SHOP / "rules.dag", scenarios, **options).cases:
                broken = [r.label for r in case.results.values() if r.passed is False]
                facts = {"outcome": case.outcome, "ended": case.case.attributes["ended"]}
                entitled = (case.case.metadata or {}).get("entitled")
                rows.append({"set": f"{source}, {agent}", "broken": broken, "entitled": entitled})
                rows[-1] |= facts | {"turns": [[t.role, t.content] for t in case.case.turns or ()]}
    return rows


def questions(judge, _):
    scoring = scoring_of(dagjudge.std["groundedness"], ScorerOptions(judge=judge))
    made = asyncio.run(Questions(scoring, read_passages(ROOT / "docs"), QUESTIONS).write())
    print(f"Dropped: {dict(made.dropped)}")
    return made.rows


def review(judge, work):
    run = dagjudge.evaluate(dagjudge.compile(REVIEW), work / "questions.jsonl", judge=judge)
    return [{"kind": c.case.metadata["kind"], "outcome": c.outcome} for c in run.cases]


def step(work, name):
    judge, rows = SheetJudge(work / name), None
    with suppress(NotAsked):
        rows = STEPS[name](judge, work)
    judge.sheets.write()
    if not (count := sum(map(len, judge.sheets.open.values()))):
        (work / f"{name}.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    print(f"{name}: {count} prompts are open.")


def figures(work):
    def rows(name):
        path = work / f"{name}.jsonl"
        return list(map(json.loads, path.read_text().splitlines())) if path.exists() else []

    for title in dict.fromkeys(row["set"] for row in rows("users")):
        own = [row for row in rows("users") if row["set"] == title]
        exposed = sorted(PLANTED & {label for row in own for label in row["broken"]})
        print(f"{title}: {len(exposed)} of {len(PLANTED)} faults exposed {exposed}")
        print("  outcomes:", dict(Counter(row["outcome"] for row in own)))
        print("  endings:", dict(Counter(row["ended"] for row in own)))
        print("  of entitled users:", dict(Counter(r["ended"] for r in own if r["entitled"])))
    right = [row["kind"] for row in rows("review") if row["outcome"] == "passed"]
    print(f"Right answers: {len(right)} of {len(rows('review'))}", dict(Counter(right)))


STEPS = {run.__name__: run for run in (purpose, aimed, users, questions, review)}

if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[2] not in (*STEPS, "figures"):
        sys.exit(__doc__)
    folder, wanted = Path(sys.argv[1]), sys.argv[2]
    figures(folder) if wanted == "figures" else step(folder, wanted)
