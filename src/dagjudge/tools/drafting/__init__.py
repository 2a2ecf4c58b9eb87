"""From a written policy to a tested rule file: asks a judge, and again with what is wrong."""

import os
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from dagjudge.blocking import block
from dagjudge.config import find_config
from dagjudge.errors import DagjudgeError
from dagjudge.files import read_text
from dagjudge.judges.protocol import Instruction, JudgeError, JudgeUnavailable
from dagjudge.model.values import counted
from dagjudge.readers.case import Case
from dagjudge.readers.dataset import BadRow, read_cases
from dagjudge.running.options import ScorerOptions
from dagjudge.running.scoring import Scoring
from dagjudge.running.selection import MetricSet
from dagjudge.tools.drafting.prompt import describe_cases, guide
from dagjudge.tools.drafting.review import Policy, Review, review

ROUNDS = 4
CASES_READ = 200
_PROBLEMS_SHOWN = 40
_TIMEOUT = 600
"""Seconds. A whole rule file takes far longer to write than an answer."""

_TASK = """\
Write a rule file that tests whether an application followed the policy. The guide below describes
the language. Give the whole file as the text, with nothing around it.

- Write one metric for each demand, or for a few that belong together. A metric passes when the
  policy is followed, and skips a case to which it does not apply.
- For a demand about a tool's calls, write a metric with `on`, and a `require` for each condition,
  with a name and a reason that would tell the agent what is wrong. Read what the agent knew with
  `answered`. If a call needs a look-up that the agent never made, let a requirement fail.
- Use `require` or `check` wherever the data can decide. Ask the judge only about the meaning of
  text. Ask one narrow question at a time, and show it all that it needs and nothing after the act.
- If the data `cases` is there, use only its fields, tools and keys. No case may end in an error.
- The policy's sentences are numbered. Right above each metric or node, name the sentences that it
  tests, in a comment of exactly this form: `# @3 @4`. The sentences will replace the numbers.
  Write no other comment there.
- List every other sentence at the end of the file, on lines of exactly this form:
  `# not covered @5: The reason.` Never cite a sentence that you do not test.
- Give each metric a test that passes it and a test that fails it.
- Do not use `import`, `judge` or `escalate`. Write questions and reasons in the policy's language.
"""
_AGAIN = """
The data `draft` is your last file, and `problems` says what is wrong with it. Correct these, keep
the rest, and give the whole file again. Change a test only if the test is what is wrong.
"""
_FENCED = re.compile(r"\s*(`{3,})\w*\n(.*)\n\1\s*", re.DOTALL)


class NoDraft(DagjudgeError):
    """The judge wrote nothing that compiles."""


@dataclass(frozen=True, kw_only=True)
class Draft:
    """A rule file that compiles. Read it before you trust it.

    Attributes:
        text: The rule file. Its last comment lists the sentences that are not covered.
        rounds: How many times the judge was asked.
        covered: Each sentence that became a comment, with the metrics and nodes that have it.
        not_covered: Each other sentence, with the judge's reason.
        problems: What was still wrong after the last round, such as a failing test.
    """

    text: str
    rounds: int
    covered: Sequence[tuple[str, Sequence[str]]]
    not_covered: Sequence[tuple[str, str]]
    problems: Sequence[str]


def draft(policy: str | os.PathLike[str], cases: Any = None, **options: Any) -> Draft:
    """Have a judge turn a written policy into rules and tests. It writes no file.

    Raises NoDraft if nothing compiles, and JudgeError if the judge fails.

    Args:
        policy: The policy's text, or the Path of a text file.
        cases: Any source of cases. The judge is told their fields and tools, with a few short
            values, and the free checks are tried on the first 200.
        rounds: The most times to ask the judge; 4 by default.
        folder: Where the rule file will be, which decides the configuration. By default, here.
        on_round: Called after each round, with its number and the problems that were found.
        mapping, list_separator, encoding: How to read the cases, as for `evaluate`.
        judge, cache, max_requests, max_cost: These and the other options are those of `Scorer`.
    """
    return block(adraft(policy, cases, **options))


async def adraft(policy: str | os.PathLike[str], cases: Any = None, **options: Any) -> Draft:
    """`draft`, in the caller's event loop."""
    for name in options.keys() & {"threshold", "deadline"}:
        raise TypeError(f"`draft` has no option `{name}`.")
    rest: dict[str, Any] = {**options, "timeout": options.get("timeout") or _TIMEOUT}
    rounds, folder = rest.pop("rounds", ROUNDS), rest.pop("folder", None)
    on_round = rest.pop("on_round", None) or (lambda *_: None)
    reading = {name: rest.pop(name, None) for name in ("mapping", "list_separator", "encoding")}
    if not isinstance(rounds, int) or rounds < 1:
        raise DagjudgeError(f"`rounds` must be a whole number of at least 1, not {rounds!r}.")
    checked = ScorerOptions.of(rest)
    read = Policy.of(_text_of(policy))
    sample = [] if cases is None else _sample(cases, reading)
    metrics = MetricSet([], {}, find_config(Path(folder) if folder else None))
    async with (scoring := Scoring.of(metrics, checked)).judges:
        reviews = await _reviews(read, sample, scoring, rounds, on_round)
    compiling = [one for one in reversed(reviews) if one.text]
    if not compiling:
        cause = f"No draft compiled in {counted(len(reviews), 'round')}. In the last one:"
        raise NoDraft("\n\n".join([cause, *reviews[-1].problems[:3]]))
    best = min(compiling, key=lambda one: len(one.problems))
    return Draft(
        text=best.text or "",
        rounds=len(reviews),
        covered=[(read.sentences[n], holders) for n, holders in best.covered.items()],
        not_covered=[(read.sentences[n], why) for n, why in best.not_covered.items()],
        problems=best.problems,
    )


def _text_of(policy: str | os.PathLike[str]) -> str:
    if not isinstance(policy, str):
        return read_text(Path(policy))
    if re.fullmatch(r"\S+\.(md|txt)", policy, re.IGNORECASE):
        raise DagjudgeError(f"`policy` is the text itself. For a file, pass `Path({policy!r})`.")
    return policy


def _sample(cases: Any, reading: Mapping[str, Any]) -> list[Case]:
    rows = list(islice(read_cases(cases, **reading), CASES_READ))
    bad = [row for row in rows if isinstance(row, BadRow)]
    if len(bad) == len(rows):
        raise DagjudgeError(f"No case could be read. {bad[0].message if bad else ''}".strip())
    if bad:
        message = f"The draft leaves out {counted(len(bad), 'row')}. {bad[0].message}"
        warnings.warn(message, stacklevel=2)
    return [row for row in rows if isinstance(row, Case)]


async def _reviews(
    policy: Policy,
    cases: Sequence[Case],
    scoring: Scoring,
    rounds: int,
    on_round: Callable[[int, Sequence[str]], None],
) -> list[Review]:
    evidence = {"policy": policy.numbered} | ({"cases": describe_cases(cases)} if cases else {})
    reviews: list[Review] = []
    for number in range(1, rounds + 1):
        text = f"{_TASK}{_AGAIN if reviews else ''}\n{guide()}"
        try:
            reply = str(
                await scoring.judges.write(Instruction(text=text, evidence=evidence, node="draft"))
            )
        except JudgeError as error:
            if isinstance(error, JudgeUnavailable) or not any(one.text for one in reviews):
                raise
            warnings.warn(
                f"Round {number} failed, so an earlier draft stands. {error}", stacklevel=2
            )
            break
        reply = reply.replace("\r\n", "\n")
        written = fenced[2] if (fenced := _FENCED.fullmatch(reply)) else reply
        reviews.append(found := await review(written, policy, cases, scoring))
        on_round(number, found.problems)
        if not found.problems or written == evidence.get("draft"):
            break
        problems = "\n\n".join(found.problems[:_PROBLEMS_SHOWN])
        evidence = evidence | {"draft": written, "problems": problems}
    return reviews
