"""Receives OTLP exports, gathers their spans into traces and sessions, and scores each trace."""

import asyncio
import time
from base64 import b64decode
from collections import deque
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from dagjudge.errors import DagjudgeError
from dagjudge.files import explained
from dagjudge.model.case_result import CaseResult
from dagjudge.readers.case import Case
from dagjudge.readers.limits import MAX_OPEN_TRACES
from dagjudge.readers.rows import RowReader
from dagjudge.readers.traces.assembly import TraceAssembler, TraceProblem
from dagjudge.readers.traces.exports import SESSION, Recorded, identifier, recorded_spans
from dagjudge.readers.traces.sessions import Sessions
from dagjudge.render.console import note, warn
from dagjudge.running.choosing import sample_position
from dagjudge.running.scoring import Scoring
from dagjudge.running.sinks import RunFileSink
from dagjudge.running.store.journal import RunChanged
from dagjudge.running.stream import Job, score_stream
from dagjudge.tools.server.service import LoadedRules, Service

ROOT_WAIT = 300
"""Seconds without a new span, after which a trace is scored although its root has not come."""
_TICK = 0.05


@dataclass(frozen=True)
class TraceOptions:
    wait: float
    """Seconds that a complete trace waits for the spans that other processes still hold."""
    out: Path | None
    sample: float | None
    mapping: dict[str, str] | None


@dataclass(slots=True)
class _Times:
    """Of a trace: when its latest span came, by our clock, and when it ran, by its own."""

    came: float
    start: int
    end: int


def read_protobuf(body: bytes) -> dict[str, Any]:
    """The export as OTLP's JSON would hold it. Raises ValueError."""
    from google.protobuf.json_format import MessageToDict
    from google.protobuf.message import DecodeError
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

    try:
        export: dict[str, Any] = MessageToDict(ExportTraceServiceRequest.FromString(body))
    except DecodeError:
        raise ValueError("it is not an ExportTraceServiceRequest in protobuf") from None
    for _, span in _spans_in(export):
        for key in span.keys() & {"traceId", "spanId", "parentSpanId"}:
            span[key] = b64decode(span[key]).hex()
    return export


def protobuf_reply(reply: dict[str, Any]) -> bytes:
    from google.protobuf.json_format import ParseDict
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

    return bytes(ParseDict(reply, ExportTraceServiceResponse()).SerializeToString())


def protobuf_status(message: str) -> bytes:
    from google.rpc.status_pb2 import Status

    return bytes(Status(message=message).SerializeToString())


def _spans_in(export: dict[str, Any]) -> list[tuple[Any, dict[str, Any]]]:
    """Each span, after its resource."""
    if export and "resourceSpans" not in export:
        raise ValueError("it has no `resourceSpans`")
    try:
        found = [
            (batch.get("resource"), span)
            for batch in export.get("resourceSpans") or ()
            for scope in batch.get("scopeSpans") or ()
            for span in scope.get("spans") or ()
        ]
        for _, span in found:
            span.setdefault("name", "")  # Protobuf leaves out what is empty.
    except (AttributeError, TypeError):
        raise ValueError("`resourceSpans` does not have OTLP's layout") from None
    return found


class Receiver:
    """Takes exports from `accept`, while `run` scores the traces that are ready."""

    def __init__(self, service: Service, options: TraceOptions) -> None:
        self._service, self._options, self._counts = service, options, service.counts
        self._traces, self._sessions = TraceAssembler(), Sessions()
        self._reader = RowReader(options.mapping or {}, None, warn)
        self._times: dict[object, _Times] = {}
        self._late: deque[TraceProblem] = deque()
        self._file = self._open_file(service.rules.scoring)
        self._has_warned = False
        self.is_closing = False
        self._counts.waiting.set_function(lambda: len(self._times))

    def is_full(self) -> bool:
        return self._traces.is_full()

    def accept(self, export: dict[str, Any]) -> list[str]:
        """Gives the reason for each span that is rejected. Raises ValueError if it is no export."""
        spans, rejected = self._read(export)
        self._counts.dropped("bad_span").inc(len(rejected))
        now = time.monotonic()
        for span in spans:
            if late := self._traces.add(span, 0):
                self._late.append(late)
                self._counts.dropped("late_span").inc()
                rejected.append(str(late))
            elif span.trace_id in self._traces.open or span.trace_id in self._traces.complete:
                times = self._times.setdefault(span.trace_id, _Times(now, span.start, 0))
                times.came, times.start = now, min(times.start, span.start)
                times.end = max(times.end, span.end or span.start)
        return rejected

    def _read(self, export: dict[str, Any]) -> tuple[list[Recorded], list[str]]:
        given = _spans_in(export)
        try:
            return _recorded(export) if given else [], []
        except ValueError:
            pass  # One bad span must not cost the other traces theirs.
        spans, rejected = [], []
        for resource, span in given:
            alone = {"resource": resource, "scopeSpans": [{"spans": [span]}]}
            try:
                spans += _recorded({"resourceSpans": [alone]})
            except ValueError as error:
                rejected.append(f"the span `{span['name']}` was rejected: {error}")
                if key := identifier(span.get("traceId")):
                    self._traces.reject(key, rejected[-1])
                    if key in self._traces.complete:
                        self._times.setdefault(key, _Times(time.monotonic(), 0, 0))
        return spans, rejected

    async def run(self) -> None:
        """Until it `is_closing` and has scored all that it took. New rules get a new stream."""
        while True:
            with self._service.using() as rules:
                try:
                    at_once = rules.scoring.judges.requests_at_once
                    await score_stream(self._jobs(rules), self._deliver, at_once, in_order=False)
                finally:
                    self._close_file()
            if rules is self._service.rules:
                return
            try:
                self._file = self._open_file(self._service.rules.scoring)
            except DagjudgeError as error:
                warn(f"{error} Results are counted, but not kept.")

    async def _jobs(self, rules: LoadedRules) -> AsyncIterator[Job[CaseResult]]:
        while rules is self._service.rules:
            is_last = self.is_closing
            for row, start in self._ready(is_last):
                if (job := self._job(rules.scoring, row, start)) is not None:
                    yield job
                await asyncio.sleep(0)  # A guard's request does not wait behind a backlog.
                if rules is not self._service.rules:
                    return
            if is_last:
                return
            await asyncio.sleep(_TICK)

    def _ready(self, is_last: bool) -> Iterator[tuple[Any, int]]:
        """The row or the problem of each trace that has waited enough, with its start."""
        traces, times, now = self._traces, self._times, time.monotonic()
        while self._late:
            yield self._late.popleft(), 0
        # Those that ended before one that is due go too, so that a session stays in order.
        due = now if is_last else now - self._options.wait
        end = max((times[key].end for key in traces.complete if times[key].came <= due), default=-1)
        ended = [key for key in traces.complete if times[key].end <= end]
        for key in sorted(ended, key=lambda key: times[key].start):
            if key in traces.complete:  # A span may have come meanwhile.
                traces.complete.move_to_end(key, last=False)
                yield traces.close_oldest(traces.complete)[1], times.pop(key).start
        while traces.open:
            key = next(iter(traces.open))
            lacks_room = self.is_full() and not traces.complete
            if now - times[key].came < ROOT_WAIT:
                if not (is_last or lacks_room or len(traces.open) > MAX_OPEN_TRACES / 2):
                    return
                when = "the server stopped" if is_last else "its room was needed"
                traces.reject(key, f"its root span had not come when {when}")
            yield traces.close_oldest(traces.open)[1], times.pop(key).start

    def _job(self, scoring: Scoring, row: Any, start: int) -> Job[CaseResult] | None:
        """None for a trace outside the sample. A problem is reported whatever the sample is."""
        now = time.time()
        began = datetime.fromtimestamp(start / 1e9 if 0 < start < now * 1e9 else now, UTC)
        if isinstance(row, TraceProblem):
            self._sessions.miss(row.session, row.id)
            return _unscored(row, began)
        session, sample = (row["metadata"] or {}).get(SESSION), self._options.sample
        if sample is not None and sample_position(session or row["id"]) >= sample:
            self._traces.reject(row["id"], "it is not in the sample")
            self._counts.dropped("not_sampled").inc()
            return None
        case = None
        try:
            case = self._reader.case(row)
            return partial(self._score, scoring, self._sessions.add(case), began)
        except Exception as error:  # Whatever one trace holds, the server goes on.
            self._sessions.miss(session if case is None else None, row["id"])
            return _unscored(TraceProblem(row["id"], error), began)

    async def _score(self, scoring: Scoring, case: Case, began: datetime) -> CaseResult:
        try:
            with self._counts.seconds("traces").time():
                return replace(await scoring.score(case, scoring.metrics.common), time=began)
        except Exception as error:
            return _unscored(TraceProblem(case.id, repr(error)), began)

    def _deliver(self, result: CaseResult) -> None:
        self._counts.add_case("traces", result)
        if not self._options.out:
            return
        try:
            if not self._file:
                raise DagjudgeError(f"{self._options.out} is not open.")
            self._file(result)
            self._has_warned = False
        except Exception as error:
            self._counts.dropped("not_written").inc()
            if not self._has_warned:
                warn(str(error))
            self._has_warned = True

    def _open_file(self, scoring: Scoring) -> RunFileSink | None:
        """A file holds the results of one set of rules, so that of other rules is moved aside."""
        if not (path := self._options.out):
            return None
        try:
            return RunFileSink(path, scoring)
        except RunChanged:
            older = path.with_stem(f"{path.stem}.{datetime.now(UTC):%Y%m%d-%H%M%S-%f}")
        with explained("write", older):
            path.rename(older)
        note(f"The results of the earlier rules are now in {older}.")
        return RunFileSink(path, scoring)

    def _close_file(self) -> None:
        file, self._file = self._file, None
        try:
            if file:
                file.close()
        except DagjudgeError as error:
            warn(str(error))


def _recorded(export: dict[str, Any]) -> list[Recorded]:
    spans = recorded_spans([export])
    if not all(str(span.trace_id).strip("0") and str(span.span_id).strip("0") for span in spans):
        raise ValueError("it has no trace id or no span id")
    return spans


def _unscored(problem: TraceProblem, began: datetime) -> CaseResult:
    return CaseResult(0, problem.id, None, {}, str(problem), time=began)
