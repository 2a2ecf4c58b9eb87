"""The run file: JSON Lines that grow by one whole line for each finished case."""

import json
import os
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
from dagjudge.model.case import MetricCall
from dagjudge.model.case_result import CaseResult
from dagjudge.model.media import Media, media_in
from dagjudge.model.run import Run
from dagjudge.model.summary import Summary
from dagjudge.readers.case import explain
from dagjudge.running.store.records import (
    attachment_record,
    case_data,
    case_record,
    line_of,
    may_hold_media,
    read_attachment,
    read_case,
    read_metric,
    restored,
    without_data_urls,
)

FORMAT = "dagjudge-run"
VERSION = 2
_MOST_REMEMBERED = 100_000
"""Of the attachments that were written, since a service may write one file for months."""
UNFINISHED = "The run was interrupted."
_OPENING = line_of({"type": "run", "format": FORMAT}).removesuffix(b"}\n")


class RunWriter:
    """Appends records. Each is one write, so that a kill tears at most the last line."""

    def __init__(self, path: Path, attached: Iterable[str] = ()) -> None:
        self.path = path
        self._attached = dict.fromkeys(attached)
        with explained("write", path):
            self._file = path.open("ab")

    def write(self, kind: str, record: Mapping[str, Any]) -> None:
        self._append(line_of({"type": kind, **record}))

    def write_case(self, result: CaseResult, digest: str) -> None:
        record = {"type": "case"} | case_record(result)
        record |= {"index": result.index, "complete": result.is_complete, "digest": digest}
        record |= {"seconds": result.seconds, "case": result.case and case_data(result.case)}
        if may_hold_media(line := line_of(record)):
            for media in media_in([result.case and result.case.stored(), result.results]):
                self._attach(media)
            line = without_data_urls(line, self._attach)
        self._append(line)

    def close(self) -> None:
        with explained("write", self.path):
            self._file.close()

    def _attach(self, media: Media) -> None:
        if media.digest and media.digest not in self._attached:
            if len(self._attached) >= _MOST_REMEMBERED:
                del self._attached[next(iter(self._attached))]
            self._attached[media.digest] = None
            self.write("attachment", attachment_record(media))

    def _append(self, line: bytes) -> None:
        with explained("write", self.path):
            self._file.write(line)
            self._file.flush()


def read_records(path: Path) -> Iterator[tuple[dict[str, Any], bytes, int]]:
    """Each record with its line and offset. A last line that a kill tore is left out."""
    with explained("read", path), path.open("rb") as file:
        lines = enumerate((line.removeprefix(BOM_UTF8) for line in file), 1)
        for before, (number, line) in enumerate(pair for pair in lines if pair[1].strip()):
            try:
                record = json.loads(line)
                record["type"]
            except (ValueError, KeyError, TypeError, RecursionError):
                is_ours = before or _OPENING.startswith(line[: len(_OPENING)])
                if is_ours and not line.endswith(b"\n"):
                    return
                record = None
            if not before:
                _check_header(record, path)
            elif record is None:
                raise DagjudgeError(f"{path}, line {number}: the run file is damaged here.")
            yield record, line.rstrip() + b"\n", file.tell() - len(line)


def _check_header(record: Any, path: Path) -> None:
    if not record or record.get("format") != FORMAT:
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
        self._media = lru_cache(maxsize=16)(self._read_media)

    def __len__(self) -> int:
        return len(self.offsets)

    def __iter__(self) -> Iterator[CaseResult]:
        with self._opened() as file:
            for offset in self.offsets:
                file.seek(offset)
                yield self.parse(file.readline())

    @overload
    def __getitem__(self, position: int) -> CaseResult: ...
    @overload
    def __getitem__(self, position: slice) -> list[CaseResult]: ...
    def __getitem__(self, position: int | slice) -> CaseResult | list[CaseResult]:
        if isinstance(position, slice):
            return list(map(self.at, self.offsets[position]))
        return self.at(self.offsets[position])

    def at(self, offset: int) -> CaseResult:
        return self.parse(self.line_at(offset))

    def line_at(self, offset: int) -> bytes:
        with self._opened() as file:
            file.seek(offset)
            return file.readline()

    def parse(self, line: bytes, record: Mapping[str, Any] | None = None) -> CaseResult:
        with intact(self.path):
            if may_hold_media(line):
                record = json.loads(
                    line, object_hook=partial(restored, find=self._media, known=self.attachments)
                )
            return read_case(record or json.loads(line))

    def _read_media(self, digest: str) -> Media:
        return read_attachment(json.loads(self.line_at(self.attachments[digest])))

    @contextmanager
    def _opened(self) -> Iterator[BinaryIO]:
        with explained("read", self.path), self.path.open("rb") as file:
            yield file


def load_run(path: str | os.PathLike[str]) -> Run:
    """The run that `--out` or `out=` wrote to `path`. It needs neither the rules nor the cases."""
    return _read(Path(path), keep=True)


def open_run(path: str | os.PathLike[str]) -> Run:
    """As `load_run`, in little memory: `cases` reads them from the file on each pass."""
    return _read(Path(path), keep=False)


def _read(path: Path, *, keep: bool) -> Run:
    run, stored, indexes = None, StoredCases(path), array("q")
    with intact(path):
        for record, line, offset in read_records(path):
            match record["type"]:
                case "run":
                    run = _begun(record)
                case "metric" if run is not None:
                    run.metrics[record["name"]] = read_metric(record)
                case "judge" if run is not None:
                    run.judges = sorted({*run.judges, record["name"]})
                case "attachment":
                    stored.attachments[record["digest"]] = offset
                case "case" if run is not None:
                    case = stored.parse(line, record)
                    indexes.append(case.index)
                    stored.offsets.append(offset)
                    (run.cases.append if keep else run.summary.add)(case)
                case "end" if run is not None:
                    run.stopped = record["stopped"]
    if run is None:
        raise DagjudgeError(f"{path} holds no run.")
    if run.is_live:
        run.stopped = None
    if keep:
        run.cases.sort(key=lambda case: case.index)
        run.summary = Summary.of(run.cases)
    else:
        order = sorted(range(len(indexes)), key=indexes.__getitem__)
        stored.offsets = array("q", (stored.offsets[position] for position in order))
        run.cases = cast(list[CaseResult], stored)
    return run


def _begun(header: Mapping[str, Any]) -> Run:
    kept = {key: header[key] for key in ("dataset", "task", "started")}
    if header["version"] > 1:
        kept |= {key: header[key] for key in ("id", "tags", "commit", "variant", "repeat")}
    calls = [MetricCall(**call) for call in header["report_evaluators"]]
    return Run(**kept, report_evaluators=calls, stopped=UNFINISHED)
