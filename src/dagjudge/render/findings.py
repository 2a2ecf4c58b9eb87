"""Findings on the terminal, and as JSON data."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

from rich import box
from rich.table import Table as Grid

from dagjudge.analysis.findings import Curve, Finding, Scalar, Table, figure, span
from dagjudge.render.console import console, text
from dagjudge.values import plain

_MOST_ROWS = 60
_LONGEST_CELL = 300


def scalar_text(scalar: Scalar) -> str:
    if not scalar.interval:
        return figure(scalar.value)
    return f"{figure(scalar.value)} (95% interval {span(scalar.interval)})"


def is_numeric(table: Table, column: int) -> bool:
    return not any(isinstance(row[column], str) for row in table.rows)


def show_findings(findings: Iterable[Finding], *, to_stderr: bool = False) -> None:
    out = console(stderr=to_stderr)
    for finding in findings:
        title = text("\n") + text(finding.title, "bold")
        if isinstance(finding, Scalar):
            title += text(f": {scalar_text(finding)}")
        elif isinstance(finding, Curve):
            title += text(": a curve, which an HTML report draws")
        out.print(title, soft_wrap=True)
        if isinstance(finding, Table):
            out.print(_grid(finding))
            if (more := len(finding.rows) - _MOST_ROWS) > 0:
                out.print(text(f"… and {more:,} more.", "dim"))
        if finding.note:
            out.print(text(finding.note, "dim"), soft_wrap=True)


def _grid(table: Table) -> Grid:
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column, heading in enumerate(table.columns):
        justify: Any = "right" if is_numeric(table, column) else "left"
        grid.add_column(text(heading), justify=justify, overflow="fold")
    for row in table.rows[:_MOST_ROWS]:
        cells = (" ".join(figure(cell).split()) for cell in row)
        grid.add_row(*(text(c[:_LONGEST_CELL] + "…" * (len(c) > _LONGEST_CELL)) for c in cells))
    return grid


def show_json(data: Mapping[str, Any]) -> None:
    """In ASCII, so that no text in it can steer a terminal."""
    print(json.dumps({"version": 1, **plain(data)}, indent=2))


def findings_data(findings: Iterable[Finding]) -> list[dict[str, Any]]:
    """Each finding's fields, with its `type`: scalar, table, curve or message."""
    return [{"type": type(item).__name__.lower(), **plain(asdict(item))} for item in findings]
