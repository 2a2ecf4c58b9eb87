"""Writes the files that 987b8b7 stored. Run it with the source of that commit, in `stored/`."""

import dagjudge
from dagjudge.judges import Choice, ScriptedJudge

CACHED = 'metric m { binary b: "Good?" { sees output } }'


class OwnJudge:
    """Its fingerprint holds no prompt of ours, so its requests never change."""

    name = "own"

    def fingerprint(self, request):
        return [request.text, request.evidence]

    async def choose(self, question):
        return [Choice("yes" if "refund" in question.evidence["output"] else "no", "Stored.")]

    async def write(self, instruction):
        return instruction.text


def record():
    from dagjudge.analysis import Label, append_label, output_digest

    rules, judge = (
        dagjudge.load("rules.dag"),
        ScriptedJudge({"*": True, "topic": "billing", "best": "A"}),
    )
    metrics = [rules[name] for name in ("kind_binary", "kind_nonbinary", "kind_qag", "kind_arena")]
    run = dagjudge.evaluate(metrics, "cases.jsonl", judge=judge, out="run-2.jsonl", tags={"a": 1})
    for name in ("labels.csv", "labels.jsonl"):
        for judged, label in zip(run.cases, ("yes", "no"), strict=True):
            digest, note = output_digest(judged.case), 'It says "5, or so".'
            append_label(name, Label(judged.id, label, metric="kind_qag", note=note, digest=digest))
    cached = dagjudge.compile(CACHED)
    dagjudge.evaluate(cached, "cases.jsonl", judge=OwnJudge(), cache="cache-1.sqlite")


if __name__ == "__main__":
    record()
