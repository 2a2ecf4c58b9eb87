"""Parquet files, read a batch of rows at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dagjudge.readers.files.records import FileProblem, Record
from dagjudge.readers.files.tables import column_names
from dagjudge.readers.limits import MAX_CASE_SIZE, TOO_LARGE

_BATCH = 256


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        from pyarrow import ArrowException, parquet
    except ImportError:
        raise FileProblem('Parquet needs an extra: `pip install ".[parquet]"`') from None
    try:
        with path.open("rb") as stream:
            yield parquet.ParquetFile(stream)
    except (ArrowException, KeyError, ValueError) as error:
        raise FileProblem(f"cannot be read as Parquet: {str(error).splitlines()[0]}") from None


def count_rows(path: Path) -> int:
    with _opened(path) as file:
        column_names(file.schema_arrow.names)
        return int(file.metadata.num_rows)


def read_parquet(path: Path) -> Iterator[Record]:
    number = 0
    with _opened(path) as file:
        for batch in file.iter_batches(_BATCH):
            for index, row in enumerate(batch.to_pylist(maps_as_pydicts="strict")):
                number += 1
                if batch.nbytes > MAX_CASE_SIZE and batch.slice(index, 1).nbytes > MAX_CASE_SIZE:
                    yield number, ValueError(TOO_LARGE)
                else:
                    yield number, {name: _without_gaps(cell) for name, cell in row.items()}


def _without_gaps(value: Any) -> Any:
    """A struct has the keys of every row, with null for those that this row never had."""
    if isinstance(value, dict):
        return {key: _without_gaps(item) for key, item in value.items() if item is not None}
    return list(map(_without_gaps, value)) if isinstance(value, list) else value
