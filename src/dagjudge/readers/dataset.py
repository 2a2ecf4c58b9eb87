"""A dataset: the cases of a file or of any other source, read as they are needed."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice
from math import inf
from typing import Any

from dagjudge.errors import sentence, suggest
from dagjudge.model.case import CaseError, MetricCall
from dagjudge.model.values import describe
from dagjudge.readers.case import Case, explain, read_metric_call, with_folder
from dagjudge.readers.columns import FIELDS, has_column, paths
from dagjudge.readers.files.records import CaseSource, Record
from dagjudge.readers.files.sources import open_source
from dagjudge.readers.files.tables import TableReader
from dagjudge.readers.lists import as_list
from dagjudge.readers.names import fold, misspells
from dagjudge.readers.peers import pydantic_evals
from dagjudge.readers.rows import RowReader, names_metrics
from dagjudge.readers.traces.assembly import TraceProblem
from dagjudge.readers.traces.exports import TraceRow
from dagjudge.readers.traces.sessions import Sessions

LOOKAHEAD = 1000
"""How many rows of a stream are searched for a mapped column. A file is searched to its end."""

_SETTINGS = ("$schema", "name", "evaluators", "report_evaluators", "metrics")


@dataclass(frozen=True)
class BadRow:
    """A row that gives no case. The message names the file, the line and the field."""

    id: str
    message: str


class Dataset:
    """Cases to iterate over, with a BadRow in the place of each that cannot be read."""

    def __init__(self, source: CaseSource, reader: RowReader, warn: Callable[[str], None]) -> None:
        self._source = source
        self._reader = reader
        self._warn = warn
        self._records: Iterable[Record] | None = source.records
        self.name = source.name
        self.total = source.total
        """How many rows there are, if that is known before they are read."""
        self.is_repeatable = not isinstance(source.records, Iterator)
        self.is_live = source.is_live
        """The next row may not exist yet, as with traces on standard input. Do not look ahead."""
        self.columns = self._reader.other_columns
        """The columns seen so far that went to `metadata`."""
        self.metrics: list[MetricCall] = []
        """What the dataset asks to be run on every case."""
        self.report_evaluators: list[MetricCall] = []
        """As Pydantic Evals wrote them."""
        self.unmapped: list[str] = []
        """A sentence for each thing that the dataset asks for and that cannot be done."""
        self._read_settings(source.settings or {})
        if not self.is_live:
            self._check_columns()
        if self.is_repeatable:
            self._check_attributes()

    def column_of(self, field: str) -> str | None:
        """The column that `field` is read from, as the file spells it, in the rows seen so far."""
        return self._reader.read_from.get(field)

    def judges_named(self) -> set[str]:
        """The judges that the dataset's evaluators ask for, those of single cases too."""
        if self._source.settings is None:
            return set()
        holders = [self._source.settings, *(row for _, row in self._source.records)]
        lists = (holder.get("evaluators") for holder in holders if isinstance(holder, Mapping))
        entries = (entry for each in lists if isinstance(each, list) for entry in each)
        return pydantic_evals.judges_named(entries)

    def __iter__(self) -> Iterator[Case | BadRow]:
        records = self._records
        if records is None:
            raise CaseError(f"{self._source.label} can be read only once.")
        if isinstance(records, Iterator):
            self._records = None
        folder = self._source.folder
        # A file of traces is in memory already, so no session of it need be forgotten.
        sessions = Sessions() if self.is_live else Sessions(inf, inf)
        for number, (place, row) in enumerate(records, 1):
            try:
                case = self._case(row, str(number))
                yield with_folder(sessions.add(case) if type(row) is TraceRow else case, folder)
            except (CaseError, ValueError) as error:
                message = sentence(f"{self._source.place(place)}: {error}")
                if isinstance(row, TraceProblem):
                    sessions.miss(row.session, row.id)
                own_id = row.id if isinstance(row, TraceProblem) else self._reader.own_id(row)
                yield BadRow(own_id or str(number), message)

    def _case(self, row: Any, number: str) -> Case:
        if type(row) is dict or isinstance(row, Mapping):
            if self._source.settings is not None and "evaluators" in row:
                return self._case_with_evaluators(dict(row), number)
            return self._reader.case(row, number)
        if isinstance(row, Case):
            return row if row.id else row.model_copy(update={"id": number})
        if isinstance(row, ValueError):
            raise CaseError(row)
        raise CaseError(f"a case must be a map of fields, not {describe(row)}")

    def _case_with_evaluators(self, row: dict[str, Any], number: str) -> Case:
        try:
            entries = as_list(row.pop("evaluators")) or ()
            calls = [c for entry in entries for c in pydantic_evals.metric_calls(entry, self._warn)]
        except ValueError as error:
            raise CaseError(f"field `evaluators`: {error}") from None
        case = self._reader.case(row, number)
        return case.replace(metrics=[*(case.metrics or ()), *calls]) if calls else case

    def _read_settings(self, settings: Mapping[str, Any]) -> None:
        for key, entries in settings.items():
            if key == "metrics" and not names_metrics(entries, settings):
                continue
            if key not in _SETTINGS:
                if meant := misspells(str(key), _SETTINGS):
                    self.unmapped.append(f"`{key}` is not a known key. Did you mean `{meant}`?")
                else:
                    self._warn(f"{self._source.label}: `{key}` is not part of any case.")
                continue
            for entry in as_list(entries) or ():
                try:
                    if key == "evaluators":
                        self.metrics += pydantic_evals.metric_calls(entry, self._warn)
                    elif key == "metrics":
                        self.metrics.append(read_metric_call(entry))
                    elif key == "report_evaluators":
                        self.report_evaluators.append(pydantic_evals.as_written(entry))
                except ValueError as error:
                    self.unmapped.append(sentence(f"In `{key}`, {explain(error)}"))

    def _check_columns(self) -> None:
        """Refuses what would be wrong with every row, before any of them is judged."""
        source = self._source
        records = iter(source.records)
        once = records is source.records
        seen: list[Record] = []
        missing = self._reader.mapping
        available: set[str] = set()
        for place, row in islice(records, LOOKAHEAD if once else None):
            if once or not seen:
                seen.append((place, row))
            if isinstance(row, Mapping):
                try:
                    row = self._reader.converted(row)
                except CaseError:
                    row = {}  # It will be a bad row.
                if not available:
                    self._check_layout(row)
                missing = {f: name for f, name in missing.items() if not has_column(row, name)}
                available |= paths(row, max((n.count(".") for n in missing.values()), default=0))
            if not missing:
                break
        if once:
            self._records = chain(seen, records)
        if not seen and source.unit != "item":
            raise CaseError(f"{source.label}: there are no cases in it.")
        for field, name in missing.items():
            if available:
                cause = f"`--map {field}={name}`: there is no column `{name}`."
                raise CaseError(f"{source.label}: {cause} {suggest(name, available)}".strip())

    def _check_attributes(self) -> None:
        """A misspelt attribute would make every trace one without calls."""
        reader = self._reader
        wanted = set(reader.attributes.values())
        for _ in self if wanted else ():
            if wanted <= reader.attributes_seen:
                return
        for key, name in reader.attributes.items():
            if name not in reader.attributes_seen:
                cause = f"`--map {key}={name}`: no span has the attribute `{name}`."
                raise CaseError(f"{self._source.label}: {cause}")

    def _check_layout(self, row: Mapping[Any, Any]) -> None:
        own = () if self._source.settings is None else ("evaluators",)
        try:
            self._reader.layout(tuple(column for column in row if column not in own))
        except CaseError as error:
            raise CaseError(f"{self._source.label}: {error}") from None


def read_cases(
    source: Any,
    *,
    mapping: Mapping[str, str] | None = None,
    list_separator: str | None = None,
    encoding: str | None = None,
    warn: Callable[[str], None] = warnings.warn,
) -> Dataset:
    """The cases of a file, of `-` (standard input), a DataFrame or an iterable of dicts or Cases.

    `mapping` names the column for a field, and may reach into one, as in `inputs.question`.
    Its keys `span.tool`, `span.arguments` and so on name a trace's own attributes.
    `list_separator` splits a cell into items, `encoding` is that of a text file, and `warn` gets
    each warning once.
    A problem of the whole source raises CaseError; that of one row becomes a BadRow.
    """
    mapping = mapping or {}
    warn_once = cache(warn)
    reader = RowReader(mapping, list_separator, warn_once)
    wanted = {fold(name) for column in mapping.values() for name in (column, column.split(".")[0])}
    wanted.update(FIELDS)
    table = TableReader(lambda cell: len(cell) < 200 and fold(cell) in wanted, warn_once)
    return Dataset(open_source(source, encoding, table), reader, warn_once)
