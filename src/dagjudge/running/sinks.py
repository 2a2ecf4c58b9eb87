"""Where the results of watched calls go: a run file, or OpenTelemetry events."""

import logging
import os
from collections.abc import Callable
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from dagjudge.errors import DagjudgeError, lacks_extra
from dagjudge.model.case_result import CaseResult
from dagjudge.model.result import Failure, Result
from dagjudge.model.values import printable
from dagjudge.running.journal import Journal, new_run
from dagjudge.running.scorer import Scorer
from dagjudge.running.store.records import row_digest

Sink = Callable[[CaseResult, Any], Any]
"""Gets a result, and the OpenTelemetry span of its call."""


class RunFileSink:
    """A service that starts again adds to its file, unless the rules have changed."""

    def __init__(self, path: Path, scorer: Scorer) -> None:
        run = new_run(scorer, dataset="watched calls")
        self._journal = journal = Journal(path, run, scorer, logging.getLogger("dagjudge").warning)
        self._process = os.getpid()
        try:
            self._next = journal.read_earlier() if path.exists() else 0
            for earlier in journal.earlier.values():
                earlier.is_kept = True  # A live call cannot be made again.
            journal.open()
            journal.earlier.clear()
        except BaseException:
            journal.close()
            raise

    def __call__(self, result: CaseResult, _span: Any) -> None:
        if os.getpid() != self._process:
            raise DagjudgeError(f"{self._journal.path} has one writer. Give each process a file.")
        name = (result.case and result.case.id) or str(self._next + 1)
        numbered = replace(result, index=self._next, id=name)
        self._journal.add(numbered, row_digest(result.case) if result.case else "")
        self._next += 1

    def close(self) -> None:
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
                context=trace.set_span_in_context(span),
                attributes=_attributes(name, result),
            )

    return emit


def _attributes(name: str, result: Result) -> dict[str, Any]:
    outcome = {True: "pass", False: "fail", None: None}[result.passed]
    label = "skipped" if result.status == "skipped" else result.label or outcome
    attributes = {
        "gen_ai.evaluation.name": name,
        "gen_ai.evaluation.score.value": result.score,
        "gen_ai.evaluation.score.label": label,
        "gen_ai.evaluation.explanation": printable(result.reason) or None,
        "error.type": "_OTHER" if result.error else None,
    }
    return {key: value for key, value in attributes.items() if value is not None}
