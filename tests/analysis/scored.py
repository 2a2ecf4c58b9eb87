"""Runs whose scores a test dictates."""

import dagjudge
from dagjudge import Result, Run
from dagjudge.model.case_result import CaseResult
from dagjudge.model.summary import Summary

RULES = """
metric quality {
  check applies: output != "skip" {
    yes -> grade
    no -> skip "Does not apply."
  }
  verdict grade: output
}
"""
HOSTILE = (
    "=1+1 </script><img src=x> [bold]x[/] [a](http://b.invalid) | `c` **d** @e #1 $f$ :smile:"
    " www.g.invalid \x1b[2J\x00\ufffe ]]> \ud83d\n# h\n```\n- i"
)
_COMPILED = dagjudge.compile(RULES)


def run_of(scores, **metadata):
    """A score may be "skip", or any other text for an error. Each keyword has a value per case."""
    cases = [
        {"id": f"c{n}", "output": score, "metadata": {k: v[n] for k, v in metadata.items()}}
        for n, score in enumerate(scores)
    ]
    return dagjudge.evaluate(_COMPILED, cases)


def tried(tries, **more):
    """A run as `repeat` gives it, from a list of the scores of each case's tries."""
    cases = []
    for n, scores in enumerate(tries):
        for attempt, score in enumerate(scores, 1):
            result = Result(status="scored", score=float(score), passed=score >= 0.5)
            cases.append(CaseResult(len(cases), f"c{n}", None, {"quality": result}, None, attempt))
    return Run(cases=cases, summary=Summary.of(cases), repeat=max(map(len, tries)), **more)
