"""Writes a run to its file as it goes, and resumes a run that was stopped."""

import json
import os
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

from dagjudge.errors import DagjudgeError, listed
from dagjudge.files import explained, replacing, sole_writer
from dagjudge.model.case_result import CaseResult
from dagjudge.model.run import MetricRecord, Run
from dagjudge.model.values import counted, plain
from dagjudge.readers.case import Case
from dagjudge.readers.dataset import BadRow
from dagjudge.running.store import records
from dagjudge.running.store.digests import Setting
from dagjudge.running.store.run_file import FORMAT, VERSION, RunReader, RunWriter, intact

_START_ANEW = "To start anew, overwrite it (`--overwrite`, `overwrite=True`) or use another file."


class RunChanged(DagjudgeError):
    """The file holds a run that was made in another way, so nothing can be added to it."""


@dataclass(frozen=True, kw_only=True)
class Setup:
    """What a run's results depend on. It grows as cases bring metrics of their own."""

    threshold: float | None = None
    calls: Mapping[str, Any] = field(default_factory=dict)
    """The metric, arguments and pass mark behind each result that every case gets."""
    metrics: Mapping[str, MetricRecord] = field(default_factory=dict)
    judges: Mapping[str | None, str] = field(default_factory=dict)
    """Each judge's name, by the role that rules know it by."""
    settings: Mapping[str, Setting] = field(default_factory=dict)
    """By what a message calls each, such as "the task"."""
    application: str | None = None
    """The digest of the task's code."""


@dataclass(slots=True)
class _Earlier:
    """What the file holds of one case."""

    digest: str | None
    """Of its row. None for a row that could not be read, which may since have been mended."""
    result: int | None = None
    """The offset of a result that stands."""
    output: int | None = None
    """The offset of a task's output that is still to be judged."""


class Journal:
    """A run file's only writer, from when it is made until it is closed.

    Call `resume` or not, and then `open`. For live results, call `open_live` alone.

    Args:
        setup: Gives the Setup as it is at that moment.
        shared: The replies that all cases share. Those of the file are put into it.
    """

    def __init__(
        self,
        path: Path,
        run: Run,
        setup: Callable[[], Setup],
        shared: dict[str, Any],
        warn: Callable[[str], None],
    ) -> None:
        self.path, self.run, self._setup, self._shared, self._warn = path, run, setup, shared, warn
        self._claim = sole_writer(path)
        self._file = RunReader(path)
        """What the file holds beside its cases."""
        self._earlier: dict[int, _Earlier] = {}
        self._writer: RunWriter | None = None
        self._described: set[str] = set()
        self.draft: Path | None = None
        """Where the run is written while it has no score, if `path` holds an older run."""
        self.length = 0
        """One more than the highest index in the file, when it was read."""

    @contextmanager
    def closing_on_failure(self) -> Iterator[Self]:
        """Gives up the claim on the file if the block fails."""
        try:
            yield self
        except BaseException:
            self.close()
            raise

    def resume(self, rows: Callable[[int], Iterable[Case | BadRow]] | None = None) -> None:
        """Read the file if there is one, and refuse what has changed since it was written.

        `rows` gives the first so many rows. Without it, the caller finds rows by their digest.
        """
        if not self.path.exists():
            return
        stuck = self._read_cases()
        if self._file.header:
            self._check_header()
            if rows:
                self._check_rows(rows(self.length))
            self._check_setup()
        if stuck:
            self._warn(
                f"The errors of {counted(stuck, 'case')} stay: the task's output was redacted, or "
                "cannot be rebuilt from JSON, so it cannot be judged again."
            )

    def open(self) -> None:
        """Begin the file. Of a resumed one, only what still counts is kept."""
        if not self._file.header and self.path.is_file():
            if not os.access(target := self.path.resolve(), os.W_OK):
                raise DagjudgeError(f"Cannot write {self.path}: it is read-only.")
            self.draft = target.with_name(f".{target.name}.new")
        self._rewrite()

    def open_live(self) -> None:
        """Add to the file of a service that starts again, or else begin it."""
        if self.path.exists():
            self.length = sum(1 for _ in self._file.cases())
        if not self._file.header:
            self._rewrite()
            return
        self._check_header()
        self._check_setup()
        self._begin_writing()

    def finished(self, index: int) -> CaseResult | None:
        """The case as an earlier part of the run finished it."""
        earlier = self._earlier.get(index)
        return self._file.stored.at(earlier.result) if earlier and earlier.result else None

    def finished_rows(self) -> dict[int, str | None]:
        """The digest of each finished case's row, by the case's index."""
        return {index: case.digest for index, case in self._earlier.items() if case.result}

    def output(self, index: int, row: Case) -> Case | None:
        """The row with what the task gave in an earlier part of the run, if that is unjudged."""
        earlier = self._earlier.get(index)
        if not (earlier and earlier.output and earlier.digest == records.row_digest(row)):
            return None
        with intact(self.path):
            return records.read_output(self._file.stored.record_at(earlier.output), row)

    def add(self, result: CaseResult, digest: str, *, is_final: bool = False) -> None:
        """A resumed run judges a case with an error again, unless it `is_final`."""
        assert self._writer
        if not self._described.issuperset(result.results):
            self._write_setup()
            self._described.update(result.results)
        self._write_shared()
        self._writer.write_case(result, digest, is_final)
        if self.draft and any(each.status == "scored" for each in result.results.values()):
            self._publish()

    def add_output(self, index: int, row: Case, case: Case) -> bool:
        """Keep what the task gave for a case that is not fully judged.

        Gives False, and keeps nothing, if the file could not give it back as it is.
        """
        assert self._writer
        return self._writer.write_output(index, row, case)

    def forget(self, indexes: Collection[int]) -> None:
        """Take these cases out of the file."""
        assert self._writer
        self._writer.close()
        with replacing(self.path) as file:
            for record, line, _ in self._file.records():
                if record.get("index") not in indexes:
                    file.write(line)
        self._writer = RunWriter(self.path)

    def close(self) -> None:
        with self._claim:
            if not self._writer:
                return
            try:
                # An object that counts its own calls has changed by now, and is still the same.
                self._write_setup()
                if not self.run.is_live:
                    self._writer.write("end", {"stopped": self.run.stopped})
                if self.draft and not self.run.stopped:
                    self._publish()
            finally:
                self._writer.close()
                self._writer = None
                if self.draft:
                    self.draft.unlink(missing_ok=True)

    # Writing.

    def _header(self) -> dict[str, Any]:
        run, setup = self.run, self._setup()
        own = ("id", "started", "dataset", "task", "tags", "commit", "variant", "repeat")
        return {
            "type": "run",
            "format": FORMAT,
            "version": VERSION,
            "dagjudge": version("dagjudge"),
            **{name: plain(getattr(run, name)) for name in own},
            "application": setup.application,
            "threshold": setup.threshold,
            "metrics": setup.calls,
            "report_evaluators": [plain(dict(call)) for call in run.report_evaluators],
        }

    def _rewrite(self) -> None:
        """The offsets of what is kept move with it."""
        kept = {at: case for case in self._earlier.values() if (at := case.result or case.output)}
        with replacing(self.draft or self.path) as file:
            if self.draft:
                shutil.copymode(self.path, file.name)
            file.write(records.line_of(self._header()))
            for record, line, offset in self._file.records() if self._file.header else ():
                if record["type"] == "attachment":
                    self._file.stored.attachments[record["digest"]] = file.tell()
                elif case := kept.get(offset):
                    setattr(case, "result" if case.result else "output", file.tell())
                elif record["type"] in ("run", "end", "case", "output"):
                    continue
                file.write(line)
        self._begin_writing()

    def _begin_writing(self) -> None:
        self._writer = RunWriter(self.draft or self.path, self._file.stored.attachments)
        self._write_setup()

    def _publish(self) -> None:
        assert self._writer
        assert self.draft
        self._writer.close()
        with explained("write", self.path):
            self.draft.replace(self.path.resolve())
        self._writer, self.draft = RunWriter(self.path, self._writer.attached), None

    def _write_setup(self) -> None:
        """Each part is noted only after it is written, so that a failed write is made again."""
        assert self._writer
        setup, file, write = self._setup(), self._file, self._writer.write
        for name, metric in setup.metrics.items():
            if name not in file.metrics:
                write("metric", {"name": name, **records.metric_data(metric)})
                file.metrics[name] = metric
        for role, name in setup.judges.items():
            if role not in file.judges:
                write("judge", {"role": role, "name": name})
                file.judges[role] = name
        digests = {(what, setting.digest) for what, setting in setup.settings.items()}
        if new := digests - file.settings:
            write("settings", {"digests": dict(sorted(new))})
            file.settings |= new

    def _write_shared(self) -> None:
        assert self._writer
        # The newest are last, and the oldest may have made room for them.
        if not self._shared or next(reversed(self._shared)) in self._file.shared:
            return
        shared = self._shared.copy()
        for key in [key for key in shared if key not in self._file.shared]:
            self._writer.write("shared", {"key": key, "reply": shared[key]})
        self._file.shared = shared

    # Resuming.

    def _read_cases(self) -> int:
        """Gives how many cases keep their errors, since their output cannot be judged again."""
        stuck = 0
        with intact(self.path):
            for record, _, offset in self._file.cases(with_outputs=True):
                index = record["index"]
                self.length = max(self.length, index + 1)
                if record["type"] == "output":
                    self._earlier[index] = _Earlier(record["digest"], output=offset)
                elif record["complete"] or record.get("final"):
                    self._earlier[index] = _Earlier(record["digest"], result=offset)
                    stuck += not record["complete"]
                else:
                    self._earlier.setdefault(index, _Earlier(record["case"] and record["digest"]))
        return stuck

    def _check_header(self) -> None:
        earlier, run = self._file.header, self.run
        assert self._file.run is not None
        if self._file.run.is_live != run.is_live:
            holds = "the run of a dataset" if run.is_live else "the results of live calls"
            raise DagjudgeError(f"{self.path} holds {holds}. Choose another file.")
        if earlier["version"] < VERSION:
            raise self._changed(f"its file has version {earlier['version']}, which is only read")
        run.started, run.id, run.commit = earlier["started"], earlier["id"], earlier["commit"]
        run.tags = earlier["tags"] | run.tags
        header = json.loads(records.line_of(self._header()))
        for key in ("metrics", "threshold", "task", "variant", "repeat"):
            if earlier[key] != header[key]:
                was, now = (json.dumps(h[key], ensure_ascii=False) for h in (earlier, header))
                raise self._changed(f"its {key} changed from {was} to {now}")
        if earlier.get("application") != header["application"]:
            where = "the task's file, or a Python file that git tracks"
            raise self._changed(f"the application's code has changed ({where})")

    def _check_rows(self, rows: Iterable[Case | BadRow]) -> None:
        checked = 0
        for checked, row in zip(range(1, self.length + 1), rows, strict=False):
            earlier = self._earlier.get(checked - 1)
            if earlier and earlier.digest and earlier.digest != records.row_digest(row):
                raise self._changed(f"the case `{row.id}`, number {checked}, has changed")
        if checked < self.length:
            raise self._changed(
                f"it reached case number {self.length}, and now there are {checked}"
            )

    def _check_setup(self) -> None:
        setup, file = self._setup(), self._file
        for name, metric in setup.metrics.items():
            was = file.metrics.get(name, metric)
            if was.digest != metric.digest and was.sources != metric.sources:
                raise self._changed(f"the rules of `{name}` have changed")
        for role, name in setup.judges.items():
            if file.judges.get(role, name) != name:
                raise self._changed(f"its judge changed from {file.judges[role]} to {name}")
        unsure, recorded = [], {what for what, _ in file.settings}
        for what, setting in setup.settings.items():
            differs = what in recorded and (what, setting.digest) not in file.settings
            if differs and not setting.may_vary:
                raise self._changed(f"something has changed in {what}")
            if differs or (self.length and not setting.is_whole and not setting.may_vary):
                unsure.append(what)
        if unsure:
            names = listed(unsure, "or").replace("`", "")
            self._warn(f"Resuming {self.path} cannot tell whether anything changed in {names}.")
        self._shared.update(file.shared)

    def _changed(self, what: str) -> RunChanged:
        return RunChanged(f"The run in {self.path} cannot be resumed: {what}. {_START_ANEW}")
