"""A run's report as a file, in the form that its extension names."""

import codecs
import csv
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from hashlib import blake2b
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote

from dagjudge.analysis.comparison import Comparison, compare
from dagjudge.analysis.evaluators import as_findings, usual_findings
from dagjudge.analysis.findings import Finding, as_cell
from dagjudge.analysis.gates import Gates
from dagjudge.analysis.timeline import History, Point
from dagjudge.analysis.variants import Grid
from dagjudge.errors import DagjudgeError, listed
from dagjudge.files import explained, replacing, write_bytes
from dagjudge.model.run import Run, case_rows
from dagjudge.render.junit import write_junit
from dagjudge.render.markdown import changes_markdown, markdown

_PAGES = (".html", ".md")
_OPENINGS = {
    ".html": rb'(?s)\s*<!doctype html>.*(name="generator" content="dagjudge |<title>History of )',
    ".md": rb"## dagjudge: ",
    ".xml": rb"<\?xml version='1.0' encoding='utf-8'\?>\s+<testsuites name=",
    ".csv": codecs.BOM_UTF8 + rb'"id",("attempt",)?"metric","status"',
}
"""How each form of report begins."""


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
        point: (link(point.run) or "", point.before and link(point.before.run, point.run))
        for series in history.series
        for point in series.points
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
