"""What is wrong with a draft: by the policy's sentences, the compiler, its tests and the cases."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from textwrap import wrap
from typing import NoReturn

from dagjudge.api.rules import Rules, main_metrics
from dagjudge.compiler.files import Compiler, Module
from dagjudge.compiler.library import STANDARD
from dagjudge.engine.graph import BoundMetric, Definition
from dagjudge.errors import DagjudgeError
from dagjudge.functions.segments import cut_sentences
from dagjudge.language.formatter import format_source
from dagjudge.language.parser import tokenize
from dagjudge.language.source import Source
from dagjudge.model.values import counted, printable
from dagjudge.readers.case import Case
from dagjudge.readers.rows import given_case
from dagjudge.running.planning import Plan
from dagjudge.running.scoring import Scoring
from dagjudge.running.selection import MetricSet
from dagjudge.running.tool_names import ToolNames

MAX_CHARACTERS = 30_000

_HEADING = re.compile(r" {0,3}#{1,6} ")
_CITATION = re.compile(r"#\s*((?:@\d{1,6}[\s,]*)+)")
_EXCUSE = re.compile(r"#\s*not covered\s*((?:@\d{1,6}[\s,]*)+):\s*(\S.*)", re.IGNORECASE)
_WIDTH = 100


@dataclass(frozen=True)
class Policy:
    numbered: str
    """The text, with `[@1]` before its first sentence, and so on. Headings are no sentences."""
    sentences: Mapping[int, str]

    @classmethod
    def of(cls, text: str) -> "Policy":
        if len(text) > MAX_CHARACTERS:
            raise DagjudgeError(
                f"A policy holds at most {MAX_CHARACTERS:,} characters, not {len(text):,}. "
                "Draft one part of it at a time."
            )
        text = text.replace("\r\n", "\n").removeprefix("\ufeff")
        parts, done = [], 0
        sentences: dict[int, str] = {}
        for sentence in cut_sentences(text):
            if not _HEADING.match(text, text.rfind("\n", 0, sentence.start) + 1):
                sentences[len(sentences) + 1] = _one_line(sentence.text)
                parts += [text[done : sentence.start], f"[@{len(sentences)}] "]
                done = sentence.start
        if not sentences:
            raise DagjudgeError("The policy has no sentences.")
        return cls("".join([*parts, text[done:]]).strip(), sentences)


@dataclass(frozen=True)
class Marks:
    """The comments of a draft that name sentences, by the number of their line, from 1."""

    citations: Mapping[int, list[int]]
    excuses: Mapping[int, tuple[list[int], str]]
    """The sentences that are not covered, and why."""

    @classmethod
    def of(cls, text: str) -> "Marks":
        citations, excuses, line, is_alone = {}, {}, 1, True
        for token in tokenize(text):
            if token.kind == "COMMENT" and is_alone:
                if cited := _CITATION.fullmatch(token.text):
                    citations[line] = _numbers(cited[1])
                elif excused := _EXCUSE.fullmatch(token.text):
                    excuses[line] = _numbers(excused[1]), _one_line(excused[2])
            line += token.text.count("\n")
            is_alone = token.text == "\n" or (is_alone and token.kind == "SPACE")
        return cls(citations, excuses)

    def spelt_out(self, text: str, policy: Policy, kept: Collection[int]) -> str:
        """The draft with sentences for the citations on the lines `kept`, and no other mark."""
        lines = []
        for number, line in enumerate(text.split("\n"), 1):
            if number in kept:
                cited = (policy.sentences.get(n, "") for n in self.citations[number])
                lines += comment(" ".join(cited))
            elif number not in self.citations and number not in self.excuses:
                lines.append(line)
        return "\n".join(lines)


def comment(text: str, first: str = "# ", rest: str = "# ") -> list[str]:
    """Lines break only at spaces, so that joining them gives the text again."""
    return wrap(
        text,
        _WIDTH,
        initial_indent=first,
        subsequent_indent=rest,
        break_long_words=False,
        break_on_hyphens=False,
    )


def spell(numbers: Iterable[int]) -> str:
    return " ".join(f"@{number}" for number in sorted(numbers))


def _numbers(marks: str) -> list[int]:
    return [int(digits) for digits in re.findall(r"\d+", marks)]


def _one_line(text: str) -> str:
    return printable(" ".join(text.split()))


_NO_EXCUSE = "The draft does not say why."


@dataclass(frozen=True)
class Review:
    problems: list[str]
    text: str | None = None
    """The finished rule file, if the draft compiles."""
    covered: Mapping[int, list[str]] = field(default_factory=dict)
    not_covered: Mapping[int, str] = field(default_factory=dict)


async def review(written: str, policy: Policy, cases: Sequence[Case], scoring: Scoring) -> Review:
    """No judge is asked. `scoring` only says which judges there are."""
    module, problems, metrics = _compiled(written)
    if metrics is None:
        return Review(problems)
    if not metrics:
        return Review([*problems, "The file has no metric that runs without arguments."])
    marks = Marks.of(written)
    holders = _holders(module, metrics, marks)
    covered: dict[int, list[str]] = {}
    for line, holder in holders.items():
        for number in filter(policy.sentences.__contains__, marks.citations[line]):
            covered.setdefault(number, []).append(holder)
    excused = {number: why for numbers, why in marks.excuses.values() for number in numbers}
    rest = {n: excused.get(n, _NO_EXCUSE) for n in policy.sentences if n not in covered}
    problems += _unaccounted(policy, marks, holders, rest.keys() - excused.keys())

    text = f"{marks.spelt_out(written, policy, holders)}\n{_listing(policy, rest)}"
    # Tests run on the finished text, because a reason quotes the comments.
    module, errors, metrics = _compiled(text)
    if not metrics:
        return Review(errors)
    problems += await _test_problems(module, metrics)
    problems += await _case_problems(metrics, cases, scoring)
    return Review(problems, format_source(module.source), dict(sorted(covered.items())), rest)


def _compiled(text: str) -> tuple[Module, list[str], list[BoundMetric] | None]:
    """The diagnostics and, if none is an error, the metrics that a run would score."""
    compiler = Compiler(_no_import, STANDARD)
    module = compiler.compile(Source("draft.dag", text))
    problems = [str(diagnostic) for diagnostic in compiler.diagnostics]
    if any(diagnostic.severity == "error" for diagnostic in compiler.diagnostics):
        return module, problems, None
    definitions = {name: metric for name, metric in module.metrics.items() if metric}
    return module, problems, main_metrics(Rules(definitions))


def _no_import(_path: str, _importer: Source) -> NoReturn:
    """A diagnostic would quote the file to the judge that named it."""
    raise DagjudgeError("A draft cannot import files.")


def _holders(module: Module, metrics: Sequence[BoundMetric], marks: Marks) -> dict[int, str]:
    """By its line, the metric or node whose comment each citation is part of."""
    source, holders = module.source, {}
    lines = source.text.split("\n")
    running = [part for m in metrics for part in (m.definition, *m.definition.used())]
    for metric in filter(lambda part: part.source is source, dict.fromkeys(running)):
        for name, start in _commented(metric):
            line = source.position(start)[0] - 1
            while line and lines[line - 1].lstrip().startswith("#"):
                if line in marks.citations:
                    holders[line] = name
                line -= 1
    return holders


def _commented(metric: Definition) -> Iterator[tuple[str, int]]:
    yield metric.name, metric.written.span.start
    for name, node in metric.nodes.items():
        if metric.comments[name]:
            yield f"{metric.name}.{name}", node.written.span.start


def _unaccounted(
    policy: Policy, marks: Marks, holders: Mapping[int, str], missing: set[int]
) -> Iterator[str]:
    for line in sorted(marks.citations.keys() - holders.keys()):
        cited = spell(marks.citations[line])
        yield f"The comment `# {cited}` is not right above a node or a metric that runs."
    named = [*marks.citations.values(), *(numbers for numbers, _ in marks.excuses.values())]
    if unknown := {number for numbers in named for number in numbers} - policy.sentences.keys():
        yield f"The policy has no sentence {spell(unknown)}."
    if missing:
        yield f"These sentences are neither cited nor listed as not covered: {spell(missing)}."


def _listing(policy: Policy, not_covered: Mapping[int, str]) -> str:
    lines = ["", "# These sentences of the policy are not covered."] if not_covered else []
    for number, why in not_covered.items():
        lines += ["#", *comment(policy.sentences[number], "# - ", "#   ")]
        lines += comment(why, "#   Why: ", "#   ")
    return "\n".join(lines)


async def _test_problems(module: Module, metrics: Sequence[BoundMetric]) -> list[str]:
    problems = []
    for test in module.tests:
        ran = await test.run(given_case)
        if ran.problems:
            reason = [f"The result's reason: {ran.result.reason}"] if ran.result else []
            problems.append(" ".join([f'The test "{test.title}" fails.', *ran.problems, *reason]))
        problems += [f'The test "{test.title}" proves little. {said}' for said in ran.warnings]
    tested = {test.rule.definition for test in module.tests}
    return problems + [f"`{m.name}` has no test." for m in metrics if m.definition not in tested]


async def _case_problems(
    metrics: Sequence[BoundMetric], cases: Sequence[Case], scoring: Scoring
) -> list[str]:
    """The misspelt tools, and the errors that are certain before any question is asked."""
    tools = ToolNames(metrics)
    for case in cases:
        tools.see(case)
    problems = tools.misspelt() + tools.never_called(only_close=True)
    options = replace(scoring.options, batch=False, batch_dir=None)
    for metric in metrics:
        plan = Plan(use_cache=False)
        try:
            own = Scoring.of(MetricSet([metric], {}, scoring.judges.config), options)
        except DagjudgeError as error:
            problems.append(str(error))
            continue
        for case in cases:
            await plan.add(case, own)
        problems += [
            f"{counted(count, 'case')} of {len(cases)} would be in error. {cause}"
            for cause, count in plan.errors.most_common(3)
        ]
    return problems
