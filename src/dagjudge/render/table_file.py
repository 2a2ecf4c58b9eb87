"""A run's rows as a CSV file that a spreadsheet opens without running anything."""

import codecs
import csv
from typing import BinaryIO

from dagjudge.analysis.spreadsheets import as_cell
from dagjudge.model.run import Run, case_rows

OPENINGS = tuple(
    f'"id",{second}"metric","status"'.encode("utf-8-sig") for second in ("", '"attempt",')
)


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
