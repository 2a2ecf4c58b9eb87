"""A run as JUnit XML: a suite for each metric, with a test for each case."""

import shutil
from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack
from tempfile import SpooledTemporaryFile
from typing import IO, BinaryIO
from xml.etree.ElementTree import Element, SubElement, indent, tostring
from xml.sax.saxutils import quoteattr

from dagjudge.analysis.fields import main_metrics, name_of
from dagjudge.analysis.gates import Gates
from dagjudge.model.result import Result
from dagjudge.model.run import Run
from dagjudge.model.values import as_text, printable

_COUNTS = {"failures": "failure", "errors": "error", "skipped": "skipped"}
_LONGEST_MESSAGE = 300
_MOST_BYTES_HELD = 500_000
_RUN, _GATES = "dagjudge.run", "dagjudge.gates"


class _Suite:
    """Its tests wait in `body`, since the counts have to be written before them."""

    def __init__(self, name: str, body: IO[bytes]) -> None:
        self.name, self.body = printable(name), body
        self.outcomes: Counter[str | None] = Counter()
        self.seconds = 0.0

    def add(self, name: str, outcome: str | None, text: str, seconds: float = 0) -> None:
        test = Element("testcase", name=printable(name), classname=self.name, time=f"{seconds:.6f}")
        if outcome:
            text = printable(text)
            SubElement(
                test, outcome, message=text.partition("\n")[0][:_LONGEST_MESSAGE]
            ).text = text
        indent(test, level=2)
        self.body.write(f"    {tostring(test, encoding='unicode')}\n".encode())
        self.outcomes[outcome] += 1
        self.seconds += seconds


def write_junit(run: Run, file: BinaryIO, gates: Gates | None = None) -> None:
    with ExitStack() as stack:
        suites = {
            name: _Suite(name, stack.enter_context(SpooledTemporaryFile(_MOST_BYTES_HELD)))
            for name in (*main_metrics(run), _RUN, _GATES)
        }
        _add_cases(run, suites)
        for gate in gates.gates if gates is not None else ():
            suites[_GATES].add(gate.name, "failure" if gate.problem else None, gate.problem or "")
        file.write(b"<?xml version='1.0' encoding='utf-8'?>\n")
        file.write(_opening("testsuites", printable(run.dataset or "dagjudge"), suites.values()))
        for suite in (suite for suite in suites.values() if suite.outcomes):
            file.write(b"  " + _opening("testsuite", suite.name, [suite]))
            suite.body.seek(0)
            shutil.copyfileobj(suite.body, file)
            file.write(b"  </testsuite>\n")
        file.write(b"</testsuites>\n")


def _add_cases(run: Run, suites: dict[str, _Suite]) -> None:
    """What went wrong outside any metric is a test too, so that a broken run cannot look green."""
    taken: dict[str, int] = {}
    for case in run.cases:
        name = _unique(name_of(case), taken)
        if case.problem:
            suites[_RUN].add(name, "error", case.problem)
        for metric, result in case.results.items():
            # The metrics of a case run together, so each gets an equal part of its time.
            suites[metric].add(name, *_outcome(result), (case.seconds or 0) / len(case.results))
    if run.stopped or not run.cases:
        suites[_RUN].add("every case was judged", "error", run.stopped or "The run has no cases.")


def _unique(wanted: str, taken: dict[str, int]) -> str:
    """GitLab keeps only the first test of a name."""
    name = wanted
    while name in taken:
        taken[wanted] += 1
        name = f"{wanted} ({taken[wanted]})"
    taken[name] = 1
    return name


def _outcome(result: Result) -> tuple[str | None, str]:
    where = f"\nPlaces: {', '.join(map(str, result.places))}" if result.places else ""
    where += f"\nPath: {' → '.join(result.path)}" if result.path else ""
    if result.status != "scored":
        return result.status, result.reason + where
    if result.passed is None:
        return "skipped", f"Labelled {result.label}, which neither passes nor fails.{where}"
    text = f"Scored {as_text(result.score)}. {result.reason}{where}"
    return None if result.passed else "failure", text


def _opening(tag: str, name: str, suites: Iterable[_Suite]) -> bytes:
    suites = list(suites)
    outcomes = sum((suite.outcomes for suite in suites), Counter[str | None]())
    counts = "".join(f' {attribute}="{outcomes[kind]}"' for attribute, kind in _COUNTS.items())
    seconds = sum(suite.seconds for suite in suites)
    opening = (
        f'<{tag} name={quoteattr(name)} tests="{outcomes.total()}"{counts} time="{seconds:.6f}">'
    )
    return f"{opening}\n".encode()
