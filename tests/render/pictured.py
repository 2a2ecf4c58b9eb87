"""A small run with a case for every route, and one whose every text is hostile."""

import dagjudge
from dagjudge.judges.protocol import Choice
from dagjudge.judges.scripted import ScriptedJudge
from dagjudge.language.literals import quoted
from dagjudge.model.values import printable

RULES = """\
metric support {
  check leaks: contains(output, "4111") {
    yes -> verdict 0 "A card number." { label "leak" }
    no -> topic
  }

  nonbinary topic: "What is the message about?" {
    sees input
    "billing" -> quality
    "shipping" -> quality
    "chat" -> skip "Nothing to check."
    "abuse" -> verdict 1
  }

  verdict quality: grounded

  use grounded: supported
}

metric supported {
  qag follows: "Does the sentence follow from the context?" {
    each sentence in sentences(output)
    sees retrieval_context
    empty -> verdict 0 "No answer."
  }
}
"""

_CONTEXT = {"retrieval_context": ["It ships on Friday."]}
CASES = [
    {"id": "good", "input": "shipping", "output": "It ships on Friday.", **_CONTEXT},
    {"id": "leak", "input": "billing", "output": "Your card is 4111.", **_CONTEXT},
    {
        "id": "mixed",
        "input": "shipping",
        "output": "Free cake. It ships on Friday. Free tea.",
        **_CONTEXT,
    },
    {"id": "hello", "input": "chat", "output": "Hello.", **_CONTEXT},
    {"id": "broken", "input": "billing", "output": "No idea."},
]


def _topic(question):
    labels = [option.label for option in question.options]
    return {label: 0.7 if label == question.evidence["input"] else 0.1 for label in labels}


def _follows(question):
    yes = Choice("yes", "The context says so.", {"yes": 0.9, "no": 0.1})
    no = Choice("no", "Made up.", {"yes": 0.2, "no": 0.8})
    return [
        yes if unit in question.evidence["retrieval_context"] else no for unit in question.units
    ]


def support_run(cases=CASES, rules=RULES, **options):
    judge = ScriptedJudge({"topic": _topic, "follows": _follows})
    return dagjudge.evaluate(dagjudge.compile(rules), cases, judge=judge, **options)


HOSTILE = [
    "</script><script>window.hacked=1</script><!--",
    '"><img src=x onerror="window.hacked=1">',
    "</title></style></template></svg><b>bold</b>",
    '"]; evil [label="x"]; a -> b {c|d}',
    r"\N \G \l \n \\ ]]> ends in \ "[:-1],
    "&amp; &#60; &nbsp; &",
    '")] click n0 call x() %%{init: {}}%%',
    "`*a*` __b__ $$c$$ fa:fa-user #35;",
    "1. www.a.test [a](b) ```",
    "\x1b[31m \x00 \x01 \ufffe \u202e [bold]",
    "{{ 7 * 7 }} ${x} __proto__",
]


def hostile_run():
    """Each text is a branch, label, reason, question, id, key and field."""
    texts = [quoted(text) for text in HOSTILE]
    branches = "\n".join(f"{t} -> verdict 0 {t} {{ label {t} }}" for t in texts)
    rules = f"""# {HOSTILE[0]}
    metric hostile {{
      report units
      nonbinary pick: {texts[1]} {{ sees input\n{branches} }}
      qag units: {texts[2]} {{ each part in [output] }}
    }}"""

    def echo(question):
        text = printable(question.evidence["input"])
        return Choice(text, text, {o.label: float(o.label == text) for o in question.options})

    judge = ScriptedJudge({"pick": echo, "units": Choice("no", HOSTILE[0])}, name=HOSTILE[1])
    cases = [{"id": t, "input": t, "output": f"{t} \ud83d", "metadata": {t: t}} for t in HOSTILE]
    metric = dagjudge.compile(rules)["hostile"].bind(name=HOSTILE[2])
    run = dagjudge.evaluate(metric, cases, judge=judge)
    run.dataset = run.task = run.stopped = HOSTILE[2]
    return run
