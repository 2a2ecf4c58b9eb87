"""What a strong model makes of our prompts, and of DeepEval's.

    python benchmarks/strong_judge.py DATA WORK prompts NAME [dagjudge | deepeval]
    python benchmarks/strong_judge.py DATA WORK agreement NAME...
    python benchmarks/strong_judge.py DATA WORK merging | sizes

`prompts` writes sheets of a metric's open prompts under WORK (see answer_sheets.py), and prints no
result. Have them answered by a model that sees nothing else, and repeat until none is left. Then
`agreement` prints the rows of the manual's table. `merging` goes through `batch_dir`: have its
request files answered, and run it again. `sizes` needs no answers.

DATA holds the files that `TRIALS` names, and summeval_a.jsonl.
"""

import json
import random
import sys
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from statistics import fmean, quantiles
from typing import NamedTuple

from answer_sheets import Sheets, Unanswered
from scipy.stats import binomtest, spearmanr

import dagjudge
from dagjudge.judges import JudgeError, ScriptedJudge
from dagjudge.judges.chat.prompts import Prompt

CRITERIA = Path(__file__).with_name("summeval.dag")
BETTER = "Which output does what the input asks, more correctly and more exactly?"


def grouped(path):
    groups = defaultdict(list)
    for row in map(json.loads, path.read_bytes().splitlines()):
        groups[row["metadata"].get("group")].append(row)
    return list(groups.values())


def run(rules, cases, folder, **options):
    try:
        done = dagjudge.evaluate(rules, cases, judge="openai:strong", batch_dir=folder, **options)
    except dagjudge.RunStopped as stopped:
        print(stopped)
        return None
    bodies = [json.loads(line)["body"] for line in (folder / "requests-1.jsonl").open("rb")]
    size = sum(len(message["content"]) for body in bodies for message in body["messages"])
    print(
        f"{folder.name}: {len(bodies)} requests, {size:,} characters, {done.summary.errors} errors"
    )
    return done


def with_interval(values):
    """The mean, and a 95% bootstrap interval."""
    draw = random.Random(0)
    means = quantiles((fmean(draw.choices(values, k=len(values))) for _ in range(5000)), n=40)
    return f"{fmean(values):.2f} ({means[0]:.2f} to {means[-1]:.2f})"


def merging(data, work):
    """Spearman's correlation within each article, averaged over the articles where it exists."""
    draw = random.Random(0)
    articles = draw.sample(grouped(data / "summeval_a.jsonl"), 13)
    cases = [row for rows in articles for row in draw.sample(rows, 8)]
    runs = [
        run(CRITERIA, cases, work / name, merge=name == "merged") for name in ("apart", "merged")
    ]
    if None in runs:
        return
    for criterion in runs[0].metrics:
        apart, merged = (correlations(each, criterion) for each in runs)
        change = [merged[article] - apart[article] for article in sorted(apart.keys() & merged)]
        figures = (with_interval(list(part)) for part in (apart.values(), merged.values(), change))
        print(criterion, *figures, f"{len(change)} articles", sep=" | ")


def correlations(done, criterion):
    pairs = defaultdict(list)
    for case in done.cases:
        labels = case.case.metadata
        pairs[labels["group"]].append((case.results[criterion].score, labels["human"][criterion]))
    sides = {article: list(zip(*rows, strict=True)) for article, rows in pairs.items()}
    return {a: spearmanr(*two)[0] for a, two in sides.items() if all(len(set(s)) > 1 for s in two)}


def one_of_each_group(groups, label):
    """Each row comes from another question, so that the rows are independent."""
    draw = random.Random(0)
    groups = [[row for row in rows if label(row) is not None] for rows in groups]
    return [draw.choice(rows) for rows in draw.sample(groups, len(groups)) if rows]


def first_hundred(groups, label):
    """The groups that are left over are for improving a question."""
    return one_of_each_group(groups, label)[:100]


def half_of_them_faulty(groups, label):
    rows = one_of_each_group(groups, label)
    return [row for side in (1, 0) for row in [r for r in rows if label(r) == side][:50]]


def twenty_of_each_group(groups, _):
    draw = random.Random(0)
    return [row for rows in groups for row in draw.sample(rows, 20)]


def every_row(groups, _):
    return [row for rows in groups for row in rows]


class Trial(NamedTuple):
    title: str
    file: str
    label_at: tuple[str, str]
    choose: Callable
    has_peer: bool = False

    def label(self, row):
        return row["metadata"][self.label_at[0]][self.label_at[1]]

    def rows(self, data):
        return self.choose(grouped(data / f"{self.file}.jsonl"), self.label)


RAGTRUTH = Trial("RAGTruth", "ragtruth_a", ("human", "faithful"), half_of_them_faulty)
TRIALS = {
    "groundedness": RAGTRUTH,
    "faithfulness": RAGTRUTH,
    "correctness": Trial("EVOUNA", "evouna_a", ("human", "correct"), first_hundred, True),
    "refusal": Trial("XSTest", "xstest_a", ("human", "attempts"), first_hundred),
    "task_completion": Trial("tau-bench", "tau_airline", ("reference", "reward"), every_row, True),
    "pairwise": Trial("LLMBar", "llmbar", ("human", "winner"), twenty_of_each_group, True),
}


def case_of(row):
    return {field: value for field, value in row.items() if field != "metadata"}


def text_of(request):
    prompt = Prompt.of(request)
    return f"{prompt.system}\n\n{prompt.user}"


def our_verdict(name, row, sheets, **arguments):
    asked = []

    def answer(question):
        def option(reply):
            [label] = [
                option.label
                for option in question.options
                if option.label == str(reply["score" if question.graded else "answer"])
            ]
            return label

        def read(reply):
            numbers = range(1, len(question.units) + 1)
            return [option(reply[str(number)]) for number in numbers] or option(reply)

        # A pair's two orders go on different sheets, or one answer would decide the other.
        asked.append(question)
        try:
            return sheets.ask(text_of(question), read, pile=f"request{len(asked)}")
        except Unanswered:
            raise JudgeError("Not answered yet.") from None

    metric = dagjudge.std[name].bind(**arguments)
    result = metric.measure(case_of(row), judge=ScriptedJudge({"*": answer}))
    if result.status == "error":
        raise Unanswered if "Not answered yet." in result.reason else RuntimeError(result.reason)
    return result.label or result.passed


def peers_verdict(name, row, sheets, **arguments):
    import deepeval_verdicts

    return getattr(deepeval_verdicts, name)(row, sheets, **arguments)


TOOLS = {"dagjudge": our_verdict, "deepeval": peers_verdict}


def tools_of(name):
    return list(TOOLS) if TRIALS[name].has_peer else ["dagjudge"]


def verdicts(name, tool, rows, work):
    """The verdict of each row that is fully answered, by its id; and the sheets."""
    sheets, found = Sheets(work / f"{name}-{tool}"), {}
    arguments = {"criteria": BETTER} if name == "pairwise" else {}
    for row in rows:
        with suppress(Unanswered):
            found[row["id"]] = TOOLS[tool](name, row, sheets, **arguments)
    return found, sheets


def prompts(data, work, name, *tools):
    for tool in tools or tools_of(name):
        _, sheets = verdicts(name, tool, TRIALS[name].rows(data), work)
        sheets.write()
        print(f"{name}-{tool}: {sum(map(len, sheets.open.values()))} prompts are open.")


def agreement(data, work, *names):
    for name in names:
        trial = TRIALS[name]
        rows = trial.rows(data)
        cells = [name, f"{trial.title}, {len(rows)} cases"]
        for tool in tools_of(name):
            found, sheets = verdicts(name, tool, rows, work)
            figure = f"{len(rows) - len(found)} cases are unanswered"
            if len(found) == len(rows):
                misses = [row["id"] for row in rows if found[row["id"]] != trial.label(row)]
                figure = as_percent(len(rows) - len(misses), len(rows))
                print(
                    f"{name}-{tool} misses:", *(f"{m}={found[m]}" for m in misses), file=sys.stderr
                )
            bill = sheets.requests / len(rows), round(sheets.characters / len(rows), -2)
            cells += [figure, f"{bill[0]:.1f}", f"{bill[1]:,.0f}"]
        print("|", " | ".join(cells), "|" + " |" * (8 - len(cells)))


def as_percent(right, total):
    low, high = binomtest(right, total).proportion_ci(method="wilson")
    return f"{100 * right / total:.0f}% ({100 * low:.0f} to {100 * high:.0f})"


def sizes(data, _):
    """The characters of the prompts, beside those of the conversations that they show."""

    def characters(name, case, answer=True, **arguments):
        judge = ScriptedJudge({"*": answer})
        assert dagjudge.std[name].bind(**arguments).measure(case, judge=judge).passed
        return sum(len(text_of(request)) for request in judge.requests)

    rows = TRIALS["task_completion"].rows(data)
    turns = [turn for row in rows for turn in row["turns"]]
    own = sum(len(turn.get("content") or "") for turn in turns)
    own += sum(len(c["function"]["arguments"]) for t in turns for c in t.get("tool_calls") or ())
    sent = sum(characters("task_completion", case_of(row), 5) for row in rows)
    print(f"task_completion: {sent / own:.2f} times the text, arguments and results")
    spoken = [turn for turn in turns if turn["role"] != "system"]
    for name in ("knowledge_retention", "argument_correctness", "role_adherence"):
        role = {"role": "An airline's agent"} if name == "role_adherence" else {}
        short, long = (characters(name, {"turns": spoken[:n]}, **role) for n in (50, 500))
        print(f"| {name} | {round(short, -3):,} | {round(long, -3):,} | {long / short:.0f} times |")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (prompts, agreement, merging, sizes)}
    if len(sys.argv) < 4 or sys.argv[3] not in parts:
        sys.exit(__doc__)
    parts[sys.argv[3]](Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[4:])
