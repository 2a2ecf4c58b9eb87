import asyncio
import json
import random
from pathlib import Path

import pytest
from support.endpoint import prompt_of
from support.rules import metric

import dagjudge
from dagjudge.judges import JudgeError, ScriptedJudge, TooLong

RULES = """
metric first {
  verdict v: mean(a, grade, parts)
  binary a: "A?" { sees output; yes -> later; no -> verdict 0 }
  binary later: "Only after a yes?" { sees output }
  geval grade: "Good?" { sees output }
  qag parts: "True?" { each word in words(output); sees output }
}
metric second {
  verdict v: mean(b, more, hidden, quoted, voted)
  binary b: "B?" { sees output }
  binary more: "Another view?" { sees output, input }
  qag hidden: "Known?" { each word in words(input); sees output }
  binary quoted: "Does it answer ${input}?" { sees output }
  binary voted: "C?" { sees output; votes 3 }
}
"""
CASE = {"input": "secret question", "output": "an answer"}


class Merger(ScriptedJudge):
    def __init__(self, script=(), timing=None):
        super().__init__({"grade": 4, "*": True, **dict(script)})
        self.groups, self.timing = [], timing

    async def write(self, instruction):
        for _ in range(self.timing.randrange(20) if self.timing else 0):
            await asyncio.sleep(0)
        return await super().write(instruction)

    async def choose_many(self, merged):
        self.groups.append([question.node for question in merged.questions])
        if isinstance(whole := self.script.get("whole"), Exception):
            raise whole
        alone = ScriptedJudge(self.script)
        return await asyncio.gather(*map(alone.choose, merged.questions), return_exceptions=True)


def run(judge, **options):
    return dagjudge.evaluate(dagjudge.compile(RULES), [CASE], judge=judge, **options)


def scores(run):
    return {name: result.score for name, result in run.cases[0].results.items()}


@pytest.mark.parametrize("seed", range(3))
def test_only_certain_questions_with_the_same_evidence_travel_together(seed):
    merged, direct = run(judge := Merger(timing=random.Random(seed)), merge=True), run(Merger())
    assert judge.groups == [["a", "b", "grade", "parts"]]
    assert scores(merged) == scores(direct)
    assert merged.summary.requests == direct.summary.requests - 3


def test_it_is_off_by_default_and_needs_a_judge_that_declares_it():
    run(judge := Merger())
    assert judge.groups == []
    plain = ScriptedJudge({"grade": 4, "*": True})
    assert run(plain, merge=True).summary.requests == run(Merger()).summary.requests


@pytest.mark.parametrize("bad", ["maybe", JudgeError("Refused.")])
def test_one_bad_answer_fails_only_its_node(bad):
    results = run(Merger({"b": bad}), merge=True).cases[0].results
    assert (results["first"].status, results["second"].error.node) == ("scored", "b")


def test_a_group_that_is_too_long_is_asked_one_by_one():
    assert run(Merger({"whole": TooLong("Too long.")}), merge=True).passed


def test_a_python_function_still_runs_once():
    calls = []
    source = """metric m {
      verdict v: mean(a, b)
      binary a: "A?" { sees x = f() }
      binary b: "B?" { sees output }
    }"""
    rules = dagjudge.compile(source, {"f": lambda: calls.append(1) or "x"})
    assert dagjudge.evaluate(rules, [CASE], judge=Merger(), merge=True).passed
    assert calls == [1]


def test_four_criteria_take_one_request_and_plan_knows_it(cli, endpoint):
    names = ["coherent", "consistent", "fluent", "relevant"]
    grade = 'metric {0} {{ geval g: "Is it {0}?" {{ sees input, output; step "Read both." }} }}\n'
    Path("rules.dag").write_text("".join(map(grade.format, names)))
    case = {"input": "A long article. " * 150, "output": "Its summary."}
    Path("cases.jsonl").write_text(json.dumps(case))
    line = ["rules.dag", "cases.jsonl", "--judge", "openai:x"]

    def planned(*more):
        total = json.loads(cli("plan", *line, "--format", "json", *more).out)["total"]
        return total["least"]["requests"], total["most"]["requests"], total["cached"]

    assert "`--merge` would save 3 requests" in cli("plan", *line).err
    assert (planned(), planned("--merge")) == ((4, 4, 0), (1, 1, 0))
    first = cli("run", *line, "--merge").out
    assert (len(endpoint.requests), "1 request," in first) == (1, True)
    assert planned("--merge") == (0, 0, 1)
    assert "0 errors" in cli("run", *line, "--merge", "--offline").out
    cli("run", *line)
    merged, *apart = map(len, map(prompt_of, endpoint.requests))
    assert merged <= 0.35 * sum(apart)


def test_the_configuration_turns_it_on(folder):
    Path("dagjudge.toml").write_text("merge = true")
    rule = metric(
        'verdict v: mean(a, b)\nbinary a: "A?" { sees output }\nbinary b: "B?" { sees output }'
    )
    rule.measure(CASE, judge=(judge := Merger()))
    assert judge.groups == [["a", "b"]]


def test_the_case_reaches_no_other_question_through_an_argument_or_a_unit():
    rules = dagjudge.compile("""
    metric inner(wanted) { binary inner: "Is it ${wanted}?" { sees output } }
    metric m {
      verdict v: mean(a, fixed, gold, units)
      binary a: "A?" { sees output }
      use fixed: inner("kind")
      use gold: inner(expected_output)
      qag units: "True?" { each x in [expected_output]; sees output }
    }""")
    judge = Merger()
    case = {"output": "Paris or Rome?", "expected_output": "Paris"}
    dagjudge.evaluate(rules, [case], judge=judge, merge=True)
    assert judge.groups == [["a", "inner"]]
