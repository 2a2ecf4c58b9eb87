"""Keeps a run in its file as it goes, and takes up one that was stopped."""

import json
import os
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from types import FunctionType
from typing import Any

from dagjudge.engine.graph import BoundMetric
from dagjudge.errors import DagjudgeError, listed
from dagjudge.files import replacing, sole_writer
from dagjudge.model.case_result import CaseResult
from dagjudge.model.run import Run
from dagjudge.model.values import plain
from dagjudge.readers.case import Case
from dagjudge.readers.dataset import BadRow
from dagjudge.running.scorer import Scorer
from dagjudge.running.store import records
from dagjudge.running.store.digests import closed_over, digest_of, settings_digest
from dagjudge.running.store.run_file import (
    FORMAT,
    VERSION,
    RunWriter,
    StoredCases,
    intact,
    read_records,
)
from dagjudge.running.store.upgrades import compare_readings

_UNCERTAIN = "the variables of"
"""Begins the name of what may differ only because it counts or logs the calls."""
_START_ANEW = "To start anew, overwrite it (`--overwrite`, `overwrite=True`) or use another file."


def new_run(scorer: Scorer, **facts: Any) -> Run:
    """A run with no cases yet."""
    started = datetime.now(UTC)
    return Run(
        id=f"{started:%Y%m%d-%H%M%S}-{os.urandom(3).hex()}",
        started=started.isoformat(timespec="seconds"),
        judges=scorer.judge_names(),
        **facts,
    )


@dataclass(slots=True)
class _Earlier:
    """A case that the file holds."""

    digest: str | None
    """None for a row that could not be read, which may since have been mended."""
    offset: int
    is_kept: bool


class Journal:
    """It is the file's only writer from when it is made until it is closed."""

    def __init__(
        self,
        path: Path,
        run: Run,
        scorer: Scorer,
        warn: Callable[[str], None],
        task: Callable[..., Any] | None = None,
    ) -> None:
        self.path, self.run, self.scorer, self._warn, self._task = path, run, scorer, warn, task
        self._held: ExitStack = sole_writer(path)
        self.stored = StoredCases(path)
        self.earlier: dict[int, _Earlier] = {}
        self._version: int | None = None
        """That of the file which is resumed."""
        self._digests: dict[str, str] = {}
        self._settings: dict[str, set[str]] = {}
        self._written_shared: set[str] = set()
        self._written_judges: set[str | None] = set()
        self._checked: set[str] = set()
        self._writer: RunWriter | None = None

    def read_earlier(self) -> int:
        """Learn what the file holds, and refuse other rules. Gives how many rows to check."""
        with intact(self.path):
            for record, _, offset in read_records(self.path):
                match record["type"]:
                    case "run":
                        self._check_header(record)
                    case "metric":
                        self._digests[record["name"]] = record["digest"]
                    case "judge":
                        self._check_judge(record["role"], record["name"])
                    case "settings":
                        for what, digest in record["digests"].items():
                            self._settings.setdefault(what, set()).add(digest)
                    case "shared":
                        self.scorer.registry.shared[record["key"]] = record["reply"]
                        self._written_shared.add(record["key"])
                    case "attachment":
                        self.stored.attachments[record["digest"]] = offset
                    case "case":
                        digest = record["case"] and record["digest"]
                        self.earlier[record["index"]] = _Earlier(digest, offset, record["complete"])
        self._check_rules(self.scorer.selection.common)
        return max(self.earlier, default=-1) + 1

    def check_rows(self, rows: Iterable[Case | BadRow]) -> None:
        count, checked = max(self.earlier, default=-1) + 1, 0
        for checked, row in zip(range(1, count + 1), rows, strict=False):
            earlier, digest = self.earlier.get(checked - 1), records.row_digest(row)
            if earlier and earlier.digest and earlier.digest != digest:
                if not (isinstance(row, Case) and self._was_read_otherwise(earlier, row)):
                    raise self._changed(f"the case `{row.id}`, number {checked}, has changed")
                earlier.digest = digest
            if isinstance(row, Case) and row.metrics:
                self._check_rules(self.scorer.chosen_for(row))
        if checked < count:
            raise self._changed(f"it reached case number {count}, and now there are {checked}")

    def open(self) -> None:
        """Begin the file, or leave in it only what is kept, so that each case is there once."""
        if self._version:
            self._check_settings()
        with replacing(self.path) as file:
            file.write(records.line_of({"type": "run", **self._header()}))
            for record, line, _ in read_records(self.path) if self._version else ():
                if record["type"] == "case":
                    if not (earlier := self.earlier[record["index"]]).is_kept:
                        continue
                    earlier.offset = file.tell()
                    if earlier.digest not in (None, record["digest"]):
                        line = records.line_of(record | {"digest": earlier.digest})
                elif record["type"] == "attachment":
                    self.stored.attachments[record["digest"]] = file.tell()
                if record["type"] not in ("run", "end"):
                    file.write(line)
        self.earlier = {index: case for index, case in self.earlier.items() if case.is_kept}
        self._writer = RunWriter(self.path, self.stored.attachments)
        self._write_news()
        self._write_settings()

    def forget(self, indexes: Collection[int]) -> None:
        """Take these cases out of the file."""
        assert self._writer
        self._writer.close()
        with replacing(self.path) as file:
            for record, line, _ in read_records(self.path):
                if record["type"] != "case" or record["index"] not in indexes:
                    file.write(line)
        self._writer = RunWriter(self.path)

    def finished(self, index: int) -> CaseResult | None:
        """The case as an earlier part of the run finished it. It is handed out once."""
        earlier = self.earlier.pop(index, None)
        return self.stored.at(earlier.offset) if earlier else None

    def add(self, result: CaseResult, digest: str) -> None:
        assert self._writer
        self._write_news()
        self._writer.write_case(result, digest)

    def close(self) -> None:
        with self._held:
            if writer := self._writer:
                self._held.callback(writer.close)
                # An object that counts its own calls has changed by now, and is still the same.
                self._write_settings()
                self._writer = None
                writer.write("end", {"stopped": self.run.stopped})

    def _header(self) -> dict[str, Any]:
        from importlib.metadata import version

        run, selection = self.run, self.scorer.selection
        own = ("id", "started", "dataset", "task", "tags", "commit", "variant", "repeat")
        return {
            "format": FORMAT,
            "version": VERSION,
            "dagjudge": version("dagjudge"),
            **{name: plain(getattr(run, name)) for name in own},
            "threshold": selection.threshold,
            "metrics": {
                name: [rule.definition.name, plain(rule.arguments), rule.threshold]
                for name, rule in selection.common.items()
                if isinstance(rule, BoundMetric)
            },
            "report_evaluators": [plain(dict(call)) for call in run.report_evaluators],
        }

    def _write_news(self) -> None:
        assert self._writer
        write, registry = self._writer.write, self.scorer.registry
        if not self._digests.keys() >= self.scorer.met.keys():
            for name, metric in self.scorer.records().items():
                if name not in self._digests:
                    self._digests[name] = metric.digest
                    write("metric", {"name": name, **records.metric_record(metric)})
            self._write_settings()
        for role, judge in list(registry.judges.items()):
            if role not in self._written_judges:
                self._written_judges.add(role)
                write("judge", {"role": role, "name": judge.name})
        # The newest are last, and the oldest may have made room for them.
        if registry.shared and next(reversed(registry.shared)) not in self._written_shared:
            shared = registry.shared.copy()
            for key in [key for key in shared if key not in self._written_shared]:
                write("shared", {"key": key, "reply": shared[key]})
            self._written_shared = set(shared)

    def _set_up(self) -> dict[str, Any]:
        """What a result depends on that no digest of the rules shows, as a message names it."""
        found: dict[str, Any] = {
            f"the parameters of {managed.name}": managed.parameters or {}
            for managed in self.scorer.registry.judges.values()
        }
        for rule in list(self.scorer.met.values()):
            for part in (rule.definition, *rule.definition.used()):
                own = (function for function in part.functions if not function.built_in)
                found |= {f"the function {f.name}": f.implementation for f in own}
                found |= {
                    f"{_UNCERTAIN} the function {f.name}": cells
                    for f in part.functions
                    if not f.built_in and (cells := closed_over(f.implementation))
                }
        # A task that is a named function may be mended, and its errors run again.
        if self._task and not _is_named_function(self._task):
            found["the task"] = self._task
        return found

    def _write_settings(self) -> None:
        assert self._writer
        digests = {what: settings_digest(item)[0] for what, item in self._set_up().items()}
        if new := {k: v for k, v in digests.items() if v not in self._settings.get(k, ())}:
            self._writer.write("settings", {"digests": new})
            for what, digest in new.items():
                self._settings.setdefault(what, set()).add(digest)

    def _check_settings(self) -> None:
        unsure = []
        for what, item in self._set_up().items():
            (digest, is_whole), earlier = settings_digest(item), self._settings.get(what)
            if what.startswith(_UNCERTAIN):
                unsure += [what] * bool(earlier and digest not in earlier)
                continue
            if earlier and digest not in earlier:
                raise self._changed(f"something has changed in {what}")
            is_unrecorded = not earlier and item != {} and not _is_named_function(item)
            if self.earlier and (is_unrecorded or not is_whole):
                unsure.append(what)
        if unsure:
            names = listed(unsure, "or").replace("`", "")
            self._warn(f"Resuming {self.path} cannot tell whether anything changed in {names}.")

    def _check_header(self, earlier: Mapping[str, Any]) -> None:
        self._version, run, header = earlier["version"], self.run, self._header()
        run.started, run.id = earlier["started"], earlier.get("id", run.id)
        run.commit, run.tags = earlier.get("commit"), earlier.get("tags", {}) | run.tags
        earlier = {"variant": {}, "repeat": 1, **earlier}
        for key in ("metrics", "threshold", "task", "variant", "repeat"):
            if earlier[key] != header[key]:
                was, now = (json.dumps(h[key], ensure_ascii=False) for h in (earlier, header))
                raise self._changed(f"its {key} changed from {was} to {now}")

    def _check_judge(self, role: str | None, name: str) -> None:
        self._written_judges.add(role)
        if (now := self.scorer.registry(role).name) != name:
            raise self._changed(f"its judge changed from {name} to {now}")

    def _check_rules(self, chosen: Mapping[str, object]) -> None:
        for name, rule in chosen.items():
            if isinstance(rule, BoundMetric) and name in self._digests.keys() - self._checked:
                self._checked.add(name)
                if self._digests[name] != digest_of(rule.definition):
                    raise self._changed(f"the rules of `{name}` have changed")

    def _was_read_otherwise(self, earlier: _Earlier, row: Case) -> bool:
        """Whether an earlier release's reader explains the difference. It may be judged again."""
        if self._version == VERSION:
            return False
        rules = [r for r in self.scorer.chosen_for(row).values() if isinstance(r, BoundMetric)]
        read = {f for r in rules for f in r.definition.reads}
        stored = json.loads(self.stored.line_at(earlier.offset))["case"]
        verdict = compare_readings(stored, records.case_data(row), read, bool(self.run.task))
        earlier.is_kept &= verdict == "same"
        return verdict != "edited"

    def _changed(self, what: str) -> DagjudgeError:
        return DagjudgeError(f"The run in {self.path} cannot be resumed: {what}. {_START_ANEW}")


def _is_named_function(item: object) -> bool:
    return isinstance(item, FunctionType) and item.__name__ != "<lambda>"
