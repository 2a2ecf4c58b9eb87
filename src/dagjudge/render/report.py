"""A report as a file, in the form that its extension names. JUnit XML and CSV are written here."""

import codecs
import csv
import os
import re
import shutil
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from hashlib import blake2b
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, BinaryIO
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, indent, tostring
from xml.sax.saxutils import quoteattr

from dagjudge.analysis.comparison import Comparison, compare
from dagjudge.analysis.evaluators import as_findings, usual_findings
from dagjudge.analysis.fields import main_metrics, name_of
from dagjudge.analysis.findings import Finding, as_cell
from dagjudge.analysis.gates import Gates
from dagjudge.analysis.timeline import History, Point
from dagjudge.analysis.variants import Grid
from dagjudge.errors import DagjudgeError, listed
from dagjudge.files import explained, replacing, write_bytes
from dagjudge.model.result import Result
from dagjudge.model.run import Run, case_rows
from dagjudge.model.values import as_text, printable
from dagjudge.render.markdown import changes_markdown, markdown

_PAGES = (".html", ".md")
_OPENINGS = {
    ".html": rb'(?s)\s*<!doctype html>.*(name="generator" content="dagjudge |<title>History of )',
    ".md": rb"## dagjudge: ",
    ".xml": rb"<\?xml version='1.0' encoding='utf-8'\?>\s+<testsuites name=",
    ".csv": codecs.BOM_UTF8 + rb'"id",("attempt",)?"metric","status"',
}
"""How each form of report begins."""
_COUNTS = {"failures": "failure", "errors": "error", "skipped": "skipped"}
_LONGEST_MESSAGE = 300
_MOST_BYTES_HELD = 500_000
_RUN, _GATES = "dagjudge.run", "dagjudge.gates"


def write_report(
    run: Run | Comparison | Grid | History,
    path: str | os.PathLike[str],
    findings: Iterable[Finding] = (),
    *,
    gates: Gates | None = None,
    group: str | None = None,
) -> None:
    """Write an .html, .md, .xml (JUnit) or .csv file. It replaces no file but an earlier report.

    HTML and Markdown show these findings, and those that every report has. `gates` adds the
    outcome of `check_gates`. `group` is the path that says which cases are tries of one.

    What `compare`, `compare_variants` or `history` gives may stand for `run`, and is written as
    .html or .md. The pages that a history links to go into the folder `NAME.pages` beside it.
    """
    check_target(path := Path(path), is_run=isinstance(run, Run))
    if not isinstance(run, Run):
        _write_changes(run, path)
        return
    shown = as_findings([findings] if isinstance(findings, Finding) else [*findings], "findings")
    if shows_findings(path):
        shown += [finding for finding in usual_findings(run, group=group) if finding not in shown]
    write_form(run, path, shown, gates, group)


def _write_changes(found: Comparison | Grid | History, path: Path) -> None:
    from dagjudge.render.html.changes import comparison_page, history_page

    if form_of(path) == ".md":
        text = changes_markdown(found)
    elif isinstance(found, History):
        text = history_page(found, _linked_pages(found, path.with_suffix(".pages")))
    else:
        text = comparison_page(found)
    write_bytes(path, text.encode(errors="backslashreplace"))


def _linked_pages(history: History, folder: Path) -> dict[Point, tuple[str, str | None]]:
    """Writes each point's report, and its comparison with the point before, unless they exist."""
    used = set()

    def link(*runs: Run) -> str | None:
        facts = repr([(run.id, run.started, run.summary) for run in runs] + [history.group])
        file = folder / f"{blake2b(facts.encode(errors='replace'), digest_size=8).hexdigest()}.html"
        if not file.exists() and len(runs) == 1:
            write_report(replace(runs[0], cases=list(runs[0].cases)), file, group=history.group)
        elif not file.exists():
            try:
                comparison = compare(*runs, group=history.group)
            except DagjudgeError:  # They have no case in common.
                return None
            write_report(comparison, file)
        used.add(file)
        return quote(f"{folder.name}/{file.name}")

    links = {
        p: (link(p.run) or "", link(p.before.run, p.run) if p.before else None)
        for series in history.series
        for p in series.points
    }
    for stale in set(folder.glob("[0-9a-f]" * 16 + ".html")) - used:
        with explained("remove", stale):
            stale.unlink()
    return links


def form_of(path: Path) -> str:
    if (form := path.suffix.lower()) not in _OPENINGS:
        raise DagjudgeError(f"Cannot write {path}: a report ends in {listed(_OPENINGS, 'or')}.")
    return form


def check_target(path: Path, *, is_run: bool = True) -> None:
    """Refuse a report that could not be written, or that would replace a file of someone else's."""
    if not is_run and path.suffix.lower() not in _PAGES:
        raise DagjudgeError(f"Cannot write {path}: this report ends in {listed(_PAGES, 'or')}.")
    form = form_of(path)
    with explained("write", path):
        nearest = next(found for found in (path, *path.absolute().parents) if found.exists())
        if nearest.is_dir() == (nearest == path):
            sort = "a folder" if nearest == path else "a file"
            raise DagjudgeError(f"Cannot write {path}: {nearest} is {sort}.")
        if not os.access(nearest, os.W_OK):
            raise DagjudgeError(f"Cannot write {path}: Permission denied.")
        if path.is_file():
            with path.open("rb") as file:
                if (start := file.read(1000)) and not re.match(_OPENINGS[form], start):
                    raise DagjudgeError(f"{path} exists and is no report. Choose another file.")


def shows_findings(path: Path) -> bool:
    return form_of(path) in _PAGES


def write_form(
    run: Run, path: Path, findings: Sequence[Finding], gates: Gates | None, group: str | None
) -> None:
    findings = findings if gates is None else [gates.table(), *findings]
    with replacing(path) as file:
        match form_of(path):
            case ".html":
                from dagjudge.render.html.run_page import html_report

                file.write(
                    html_report(run, findings, gates, group=group).encode(errors="backslashreplace")
                )
            case ".md":
                file.write(markdown(run, findings, group).encode(errors="backslashreplace"))
            case ".xml":
                write_junit(run, file, gates)
            case _:
                write_csv(run, file)


def write_csv(run: Run, file: BinaryIO) -> None:
    """Reads the cases twice, since the last one may bring a new column."""
    columns = dict.fromkeys(key for case in run.cases for row in case_rows(case) for key in row)
    # Excel takes a file without the mark for the system's legacy encoding.
    text = codecs.getwriter("utf-8-sig")(file)
    # Quoted, since a spreadsheet that splits at semicolons would find cells inside a bare one.
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    writer.writerow(map(as_cell, columns or ("id", "metric", "status")))
    for case in run.cases:
        writer.writerows([as_cell(row.get(key)) for key in columns] for row in case_rows(case))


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
    """A suite for each metric, with a test for each case."""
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
