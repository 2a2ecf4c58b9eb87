"""Findings on the terminal, and as JSON data."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import fields, is_dataclass
from typing import Any

from rich import box
from rich.table import Table as Grid

from dagjudge.analysis.findings import Curve, Finding, Listing, Scalar, Table, figure, span
from dagjudge.model.redaction import redacted_data
from dagjudge.model.values import plain
from dagjudge.render.console import console, inert, text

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
        if isinstance(finding, Listing):
            for row in finding.rows:
                print(_paragraph(finding, row), file=out.file)
        elif isinstance(finding, Table):
            out.print(_grid(finding))
            if (more := len(finding.rows) - _MOST_ROWS) > 0:
                out.print(text(f"… and {more:,} more.", "dim"))
        if finding.note:
            out.print(text(finding.note, "dim"), soft_wrap=True)


def _paragraph(listing: Listing, row: Sequence[Any]) -> str:
    """Plain text, which a listing of thousands of rows can afford."""
    (_, name), *cells = zip(
        listing.columns, (" ".join(figure(c).split()) for c in row), strict=True
    )
    heads, texts = cells[: listing.heads - 1], cells[listing.heads - 1 :]
    lines = [f"{name}: " + ", ".join(f"{column.lower()} {cell}" for column, cell in heads)]
    width = max(len(column) for column, _ in texts) + 2
    lines += [
        f"  {column:{width}}{cell}" for column, cell in texts if cell not in ("", figure(None))
    ]
    return inert("\n".join(lines))


def _grid(table: Table) -> Grid:
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column, heading in enumerate(table.columns):
        justify: Any = "right" if is_numeric(table, column) else "left"
        grid.add_column(text(heading), justify=justify, overflow="fold")
    for row in table.rows[:_MOST_ROWS]:
        cells = (" ".join(figure(cell).split()) for cell in row)
        grid.add_row(*(text(c[:_LONGEST_CELL] + "…" * (len(c) > _LONGEST_CELL)) for c in cells))
    return grid


def show_json(data: object, **more: Any) -> None:
    """Redacted, and spelt so that no text in it can steer a terminal or a CI server."""
    whole = json.loads(json.dumps({"version": 1, **more, **_data(data)}, default=_data))
    print(json.dumps(redacted_data(whole), indent=2).replace("##", r"#\u0023"))


def _data(item: Any) -> Any:
    if isinstance(item, dict):
        return item
    return (
        {part.name: getattr(item, part.name) for part in fields(item) if part.repr}
        if is_dataclass(item)
        else plain(item)
    )


def findings_data(findings: Iterable[Finding]) -> list[dict[str, Any]]:
    """Each finding's fields, with its `type`: scalar, table, curve or message."""
    return [
        {"type": "table" if isinstance(item, Table) else type(item).__name__.lower(), **_data(item)}
        for item in findings
    ]
