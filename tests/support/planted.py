"""Rules with one planted fault each, a simulated judge, and labels by the rule without the fault.

The judge reads the truth from the case and errs now and then. This shows whether tuning finds a
fault, and says nothing of how a real judge takes to a new question.
"""

import random

import dagjudge
from dagjudge.judges import ScriptedJudge
from dagjudge.tools.tuning import tune

RULES = {
    "weight": """metric reply {
  verdict total: 0.2 * correct + 0.8 * warm
  geval correct: "How correct is it?" { sees output; scale 0 to 10 }
  geval warm: "How warm is it?" { sees output; scale 0 to 10 }
}
""",
    "bound": """metric reply {
  check short: output.words <= 30 {
    yes -> solves
    no -> verdict 0 "Too long."
  }
  binary solves: "Does it solve the problem?" { sees output }
}
""",
    "question": """metric reply {
  verdict both: polite and solves
  binary polite: "Is it polite?" { sees output }
  # The reply solves the problem.
  binary solves: "Is it on topic?" { sees output }
}
""",
}
_GOOD = {
    "weight": lambda reply: 0.8 * reply["correct"] + 0.2 * reply["warm"] >= 5,
    "bound": lambda reply: reply["words"] <= 150 and reply["solves"],
    "question": lambda reply: reply["polite"] and reply["solves"],
}
NOTE = "It does not solve the problem."


def _answer(request):
    reply = request.evidence["output"]
    if request.node == "solves":
        is_told = "solve" in request.text or request.examples
        return (reply["solves"] if is_told else True) != reply["misread"]
    return reply[request.node]


def _write(instruction):
    """Only a writer that was shown the notes has anything useful to offer."""
    notes = [mistake.get("note") for mistake in instruction.evidence["mistakes"]]
    return ["Is it about the topic?", *["Does it solve the problem?"] * (NOTE in notes)]


def judge(*, can_write=True, uses_examples=False):
    scripted = ScriptedJudge({"*": _answer, "tune": _write})
    scripted.can_write, scripted.uses_examples = can_write, uses_examples
    return scripted


def data(fault, seed, size=120, *, noise=0.05, share_of_yes=None):
    """Cases and labels, of which `noise` are wrong. With `share_of_yes` the labels are random."""
    draw, cases, labels = random.Random(seed), [], []
    for n in range(size):
        reply = {
            "n": n,
            "correct": draw.randint(0, 10),
            "warm": draw.randint(0, 10),
            "words": draw.randint(1, 200),
            "polite": draw.random() < 0.9,
            "solves": draw.random() < 0.6,
            "misread": draw.random() < noise,
        }
        good = _GOOD[fault](reply) != (draw.random() < noise)
        if share_of_yes is not None:
            good = draw.random() < share_of_yes
        cases.append({"id": f"{seed}-{n}", "output": reply})
        labels.append({"id": f"{seed}-{n}", "label": good, "note": None if good else NOTE})
    return cases, labels


def tuned(fault, seed, size=120, *, share_of_yes=None, **options):
    cases, labels = data(fault, seed, size, share_of_yes=share_of_yes)
    options = {"judge": judge()} | options
    return tune(dagjudge.compile(RULES[fault]), cases, labels, **options)
