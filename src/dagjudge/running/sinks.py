"""Where live results go: a function, a run file, or OpenTelemetry events."""

import logging
import os
import threading
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from dagjudge.errors import DagjudgeError, lacks_extra
from dagjudge.model.case_result import CaseResult
from dagjudge.model.redaction import add_environment
from dagjudge.model.result import Failure, Result
from dagjudge.model.run import LIVE
from dagjudge.model.values import printable
from dagjudge.running.provenance import journal_of, new_run
from dagjudge.running.scoring import Scoring
from dagjudge.running.store.records import row_digest

Sink = Callable[[CaseResult, Any], Any]
"""Gets a result, and the OpenTelemetry span of its call or None. It may give an awaitable."""


class Sinks:
    """The destinations of one Scorer's live results. Callers that name the same file share it."""

    def __init__(self, scoring: Scoring) -> None:
        self._scoring = scoring
        self._files: dict[Path, RunFileSink] = {}

    def open(
        self,
        on_result: Callable[[CaseResult], Any] | None = None,
        out: str | os.PathLike[str] | None = None,
        otel: bool = False,
    ) -> list[Sink]:
        add_environment()
        sinks: list[Sink] = [lambda result, _: on_result(result)] if on_result else []
        if out:
            if (path := Path(out).resolve()) not in self._files:
                self._files[path] = RunFileSink(path, self._scoring)
            sinks.append(self._files[path])
        return [*sinks, event_sink()] if otel else sinks

    def close(self) -> None:
        while self._files:
            self._files.popitem()[1].close()


class RunFileSink:
    """Adds to a run file, from any thread and from the workers that a server forks.

    A service that starts again adds to its file, unless the rules have changed.
    """

    def __init__(self, path: Path, scoring: Scoring) -> None:
        warn = logging.getLogger("dagjudge").warning
        self._journal = journal_of(scoring, path, new_run(dataset=LIVE), warn)
        with self._journal.closing_on_failure():
            self._journal.open_live()
        self._next, self._owner = self._journal.length, os.getpid()
        self._locks: dict[int, threading.Lock] = {}
        """By process, since a fork may copy a lock while it is held."""

    def __call__(self, result: CaseResult, _span: Any = None) -> None:
        process, case = os.getpid(), result.case
        with self._locks.setdefault(process, threading.Lock()):
            number = (
                f"{self._next + 1}" if process == self._owner else f"{process}-{self._next + 1}"
            )
            # A row that gave no case may still have an id, as a trace has.
            own = case.id if case else result.id != str(result.index + 1) and result.id
            name, time = own or number, result.time or datetime.now(UTC)
            numbered = replace(result, index=self._next, id=name, time=time)
            self._journal.add(numbered, row_digest(case) if case else "")
            self._next += 1

    def close(self) -> None:
        """A forked worker leaves the file, and the claim on it, to its parent."""
        if os.getpid() == self._owner:
            with self._locks.setdefault(self._owner, threading.Lock()):
                self._journal.close()


def current_span() -> Any:
    from opentelemetry import trace

    return trace.NonRecordingSpan(trace.get_current_span().get_span_context())


def event_sink() -> Sink:
    """The convention's events are log records, so one can follow a span that has ended."""
    if not (find_spec("opentelemetry") and find_spec("opentelemetry.logs")):
        other = "Or give `watch` an `on_result` or `out`."
        raise DagjudgeError(f"{lacks_extra('Sending events', 'otel')} {other}")
    from opentelemetry import logs, trace

    def emit(case: CaseResult, span: Any) -> None:
        unread = [("case", Result.of_failure(Failure("", case.problem)))] if case.problem else []
        for name, result in unread or case.all_results():
            logs.get_logger("dagjudge").emit(
                event_name="gen_ai.evaluation.result",
                context=trace.set_span_in_context(span) if span else None,
                attributes=_attributes(name, result),
            )

    return emit


def _attributes(name: str, result: Result) -> dict[str, Any]:
    outcome = {True: "pass", False: "fail", None: None}[result.passed]
    label = "skipped" if result.status == "skipped" else printable(result.label or "") or outcome
    attributes = {
        "gen_ai.evaluation.name": name,
        "gen_ai.evaluation.score.value": result.score,
        "gen_ai.evaluation.score.label": label,
        "gen_ai.evaluation.explanation": printable(result.reason) or None,
        "error.type": "_OTHER" if result.error else None,
    }
    return {key: value for key, value in attributes.items() if value is not None}
