"""A run's report as a file, in the form that its extension names."""

import codecs
import csv
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import BinaryIO

from dagjudge.analysis.evaluators import as_findings, usual_findings
from dagjudge.analysis.findings import Finding, as_cell
from dagjudge.analysis.gates import Gates
from dagjudge.analysis.timeline import History
from dagjudge.errors import DagjudgeError, listed
from dagjudge.files import explained, replacing, write_bytes
from dagjudge.model.run import Run, case_rows
from dagjudge.render.junit import write_junit
from dagjudge.render.markdown import markdown

_FORMS = (".html", ".md", ".xml", ".csv")
_OUR_OPENING = {
    ".html": rb'(?s)<meta name="generator" content="dagjudge|img-src data:">.*<title>History of ',
    ".md": rb"\A## dagjudge: ",
    ".xml": rb"\A<\?xml version='1.0' encoding='utf-8'\?>\n<testsuites name=",
    ".csv": rb'\A\xef\xbb\xbf"id",("attempt",)?"metric","status"',
}
"""How a report of each form begins. No other file is ever replaced."""


def write_report(
    run: Run | History,
    path: str | os.PathLike[str],
    findings: Iterable[Finding] = (),
    *,
    gates: Gates | None = None,
    group: str | None = None,
) -> None:
    """Write an .html, .md, .xml (JUnit) or .csv file.

    HTML and Markdown show these findings, and those that every report has. `gates` adds the
    outcome of `check_gates`. `group` is the path that says which cases are tries of one.
    What `analysis.history` gives may stand for `run`, and is written as an .html page with plots.
    """
    if isinstance(run, History):
        _write_history(run, Path(path))
        return
    check_target(Path(path))
    shown = as_findings([findings] if isinstance(findings, Finding) else [*findings], "findings")
    if shows_findings(Path(path)):
        shown += [finding for finding in usual_findings(run, group=group) if finding not in shown]
    write_form(run, Path(path), shown, gates, group)


def _write_history(history: History, path: Path) -> None:
    from dagjudge.render.html.changes import history_page

    check_history_target(path)
    write_bytes(path, history_page(history).encode(errors="backslashreplace"))


def check_history_target(path: Path) -> None:
    if path.suffix.lower() != ".html":
        raise DagjudgeError(f"Cannot write {path}: the page of a history ends in `.html`.")
    check_target(path)


def form_of(path: Path) -> str:
    if (form := path.suffix.lower()) not in _FORMS:
        raise DagjudgeError(f"Cannot write {path}: a report ends in {listed(_FORMS, 'or')}.")
    return form


def check_target(path: Path) -> None:
    """Refuse a report that could not be written, or that would replace a file of someone else's."""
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
                if (start := file.read(4096)) and not re.search(_OUR_OPENING[form], start):
                    raise DagjudgeError(f"{path} exists and is no report. Choose another file.")


def shows_findings(path: Path) -> bool:
    return form_of(path) in (".html", ".md")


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
