"""The run file: JSON Lines that grow by one whole line for each finished case."""

import json
import os
import re
import warnings
from array import array
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, BinaryIO, cast, overload

from pydantic import ValidationError

from dagjudge.errors import DagjudgeError
from dagjudge.files import explained
from dagjudge.model.case import CaseData, MetricCall
from dagjudge.model.case_result import CaseResult
from dagjudge.model.media import Media, media_in
from dagjudge.model.run import LIVE, MetricRecord, Run
from dagjudge.model.summary import Summary
from dagjudge.readers.case import Case, explain
from dagjudge.running.store.records import (
    attachment_record,
    case_data,
    case_record,
    line_of,
    may_hold_media,
    output_record,
    read_attachment,
    read_case,
    read_metric,
    restored,
    row_digest,
    without_data_urls,
)

FORMAT = "dagjudge-run"
VERSION = 2
_MOST_REMEMBERED = 100_000
"""Of the attachments that were written, since a service may write one file for months."""
UNFINISHED = "The run was interrupted."
_OPENING = line_of({"type": "run", "format": FORMAT}).removesuffix(b"}\n")
_RECORD_START = re.compile(rb'\{"type": "')


class RunWriter:
    """Appends records. Each is one write, so that a kill tears at most the last line."""

    def __init__(self, path: Path, attached: Iterable[str] = ()) -> None:
        self.path = path
        self.attached = dict.fromkeys(attached)
        with explained("write", path):
            self._file = path.open("ab", buffering=0)
            self._is_mid_line = path.is_file() and not _ends_a_line(path)

    def write(self, kind: str, record: Mapping[str, Any]) -> None:
        self._append(line_of({"type": kind, **record}))

    def write_case(self, result: CaseResult, digest: str, is_final: bool) -> None:
        record = {"type": "case"} | case_record(result)
        record |= {"index": result.index, "complete": result.is_complete, "digest": digest}
        record |= {"final": True} if is_final else {}
        record |= {"seconds": result.seconds, "case": result.case and case_data(result.case)}
        self._append_with_media(line_of(record), result.case, result.results)

    def write_output(self, index: int, row: Case, case: Case) -> bool:
        """Gives False, and writes nothing, if the case could not be read back as it is."""
        if not (record := output_record(case)):
            return False
        line = line_of({"type": "output", "index": index, "digest": row_digest(row), **record})
        self._append_with_media(line, case)
        return True

    def close(self) -> None:
        with explained("write", self.path):
            self._file.close()

    def _append_with_media(self, line: bytes, case: CaseData | None, *more: object) -> None:
        if may_hold_media(line):
            for media in media_in([case and case.stored(), *more]):
                self._attach(media)
            line = without_data_urls(line, self._attach)
        self._append(line)

    def _attach(self, media: Media) -> None:
        if media.digest and media.digest not in self.attached:
            if len(self.attached) >= _MOST_REMEMBERED:
                del self.attached[next(iter(self.attached))]
            self.write("attachment", attachment_record(media))
            self.attached[media.digest] = None

    def _append(self, line: bytes) -> None:
        """A line that does not fit on the disk is taken back, so that the file stays whole."""
        line, written = b"\n" * self._is_mid_line + line, 0
        with explained("write", self.path):
            try:
                while written < len(line):
                    written += self._file.write(line[written:])
            except OSError:
                if written:
                    self._file.truncate(self._file.tell() - written)
                raise
        self._is_mid_line = False


def _ends_a_line(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
        return file.read(1) in (b"", b"\n")


class RunReader:
    """Reads a run file. Going through `cases` fills in what the other records say."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.header: dict[str, Any] = {}
        self.run: Run | None = None
        """Without its cases."""
        self.metrics: dict[str, MetricRecord] = {}
        self.judges: dict[str | None, str] = {}
        self.settings: set[tuple[str, str]] = set()
        """What was set up, with each digest that it has had."""
        self.shared: dict[str, Any] = {}
        self.stored = StoredCases(path)

    def cases(self, *, with_outputs: bool = False) -> Iterator[tuple[dict[str, Any], bytes, int]]:
        """Each case's record, with its line and offset."""
        with intact(self.path):
            for record, line, offset in self.records():
                match record["type"]:
                    case "run":
                        self.header, self.run = record, _begun(record)
                    case "metric":
                        self.metrics[record["name"]] = read_metric(record)
                    case "judge":
                        self.judges[record["role"]] = record["name"]
                    case "settings":
                        self.settings.update(record["digests"].items())
                    case "shared":
                        self.shared[record["key"]] = record["reply"]
                    case "attachment":
                        self.stored.attachments[record["digest"]] = offset
                    case "end" if self.run is not None:
                        self.run.stopped = record["stopped"]
                    case "case" | "output" as kind:
                        if kind == "case" or with_outputs:
                            yield record, line, offset
                    case unknown:
                        raise ValueError(f"it has a record of the unknown type `{unknown}`")

    def records(self) -> Iterator[tuple[dict[str, Any], bytes, int]]:
        """Each record with its line and offset. A last line that is not whole is left out."""
        is_live = False
        with explained("read", self.path), self.path.open("rb") as file:
            lines = enumerate((line.removeprefix(BOM_UTF8) for line in file), 1)
            for before, (number, line) in enumerate(pair for pair in lines if pair[1].strip()):
                record = _parsed(line)
                is_ours = before or _OPENING.startswith(line[: len(_OPENING)])
                if not record and is_ours and not line.endswith(b"\n"):
                    return
                if not before:
                    _check_header(record, self.path)
                    is_live = record.get("dataset") == LIVE
                elif not record:
                    damage = f"{self.path}, line {number}: the run file is damaged here."
                    if not is_live:
                        raise DagjudgeError(damage)
                    # A live call cannot be made again, so the other records must still open.
                    warnings.warn(f"{damage} One record is lost.", stacklevel=1)
                    if not (record := _parsed(line := _after_the_tear(line))):
                        continue
                yield record, line.rstrip() + b"\n", file.tell() - len(line)


def _parsed(line: bytes) -> dict[str, Any]:
    """The line's record, or an empty map if it holds none."""
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return record if isinstance(record, dict) and "type" in record else {}


def _after_the_tear(line: bytes) -> bytes:
    """The whole record that was appended to a torn one, if there is one."""
    rests = (line[found.start() :] for found in _RECORD_START.finditer(line, 1))
    return next(filter(_parsed, rests), b"")


def _check_header(record: Mapping[str, Any], path: Path) -> None:
    if record.get("type") != "run" or record.get("format") != FORMAT:
        raise DagjudgeError(f"{path} is not a run file. A run writes one with `--out` (`out=`).")
    if record.get("version") not in range(1, VERSION + 1):
        raise DagjudgeError(f"{path} is from a newer dagjudge. Upgrade to read it.")


@contextmanager
def intact(path: Path) -> Iterator[None]:
    """Around the reading of records that someone may have edited."""
    try:
        yield
    except ValidationError as error:
        raise DagjudgeError(f"The run file {path} is damaged: {explain(error)}") from None
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        cause = f"`{error.args[0]}` is missing" if isinstance(error, KeyError) else error
        raise DagjudgeError(f"The run file {path} is damaged: {cause}") from None


class StoredCases(Sequence[CaseResult]):
    """The cases of a run file, read from it each time that they are needed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.offsets = array("q")
        self.attachments: dict[str, int] = {}
        """The offset of each, by digest."""
        self.is_live = False
        self._media = lru_cache(maxsize=16)(self._read_media)

    def __len__(self) -> int:
        return len(self.offsets)

    def __iter__(self) -> Iterator[CaseResult]:
        with self._opened() as file:
            for position, offset in enumerate(self.offsets):
                file.seek(offset)
                yield self.parse(file.readline(), position)

    @overload
    def __getitem__(self, position: int) -> CaseResult: ...
    @overload
    def __getitem__(self, position: slice) -> list[CaseResult]: ...
    def __getitem__(self, position: int | slice) -> CaseResult | list[CaseResult]:
        if isinstance(position, slice):
            return [self[each] for each in range(len(self))[position]]
        return self.parse(self._line_at(self.offsets[position]), position % len(self))

    def at(self, offset: int) -> CaseResult:
        return self.parse(self._line_at(offset), 0)

    def record_at(self, offset: int) -> Any:
        return self._record(self._line_at(offset))

    def parse(self, line: bytes, position: int, record: Any = None) -> CaseResult:
        """Forked workers share a live file, so its cases are numbered as they are read."""
        with intact(self.path):
            record = self._record(line, record)
            return read_case(record | {"index": position} if self.is_live else record)

    def _record(self, line: bytes, parsed: Any = None) -> Any:
        if may_hold_media(line):
            restore = partial(restored, find=self._media, known=self.attachments)
            return json.loads(line, object_hook=restore)
        return parsed or json.loads(line)

    def _line_at(self, offset: int) -> bytes:
        with self._opened() as file:
            file.seek(offset)
            return file.readline()

    def _read_media(self, digest: str) -> Media:
        return read_attachment(json.loads(self._line_at(self.attachments[digest])))

    @contextmanager
    def _opened(self) -> Iterator[BinaryIO]:
        with explained("read", self.path), self.path.open("rb") as file:
            yield file


def load_run(path: str | os.PathLike[str]) -> Run:
    """The run that `--out` or `out=` wrote to `path`, also while it is still being written.

    It needs neither the rules nor the cases.
    """
    return _read(Path(path), keep=True)


def open_run(path: str | os.PathLike[str]) -> Run:
    """As `load_run`, in little memory: `cases` reads them from the file on each pass."""
    return _read(Path(path), keep=False)


def _read(path: Path, *, keep: bool) -> Run:
    file, indexes, cases, summary = RunReader(path), array("q"), list[CaseResult](), Summary()
    stored = file.stored
    for position, (record, line, offset) in enumerate(file.cases()):
        stored.is_live = file.header["dataset"] == LIVE
        case = stored.parse(line, position, record)
        indexes.append(case.index)
        stored.offsets.append(offset)
        (cases.append if keep else summary.add)(case)
    if (run := file.run) is None:
        raise DagjudgeError(f"{path} holds no run.")
    run.metrics, run.judges = file.metrics, sorted(set(file.judges.values()))
    if run.is_live:
        run.stopped = None
    if keep:
        run.cases = sorted(cases, key=lambda case: case.index)
        run.summary = Summary.of(run.cases)
    else:
        order = sorted(range(len(indexes)), key=indexes.__getitem__)
        stored.offsets = array("q", (stored.offsets[position] for position in order))
        run.cases, run.summary = cast(list[CaseResult], stored), summary
    return run


def _begun(header: Mapping[str, Any]) -> Run:
    kept = {key: header[key] for key in ("dataset", "task", "started")}
    if header["version"] > 1:
        kept |= {key: header[key] for key in ("id", "tags", "commit", "variant", "repeat")}
    calls = [MetricCall(**call) for call in header["report_evaluators"]]
    return Run(**kept, report_evaluators=calls, stopped=UNFINISHED)
