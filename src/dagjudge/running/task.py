"""Runs the application on a case, and records what it did: its output, its time and its spans."""

import asyncio
import inspect
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field
from functools import cache, partial
from importlib.util import find_spec
from time import perf_counter
from typing import Any, NamedTuple

from dagjudge.blocking import is_fault
from dagjudge.engine.calls import is_async
from dagjudge.engine.graph import BoundMetric
from dagjudge.engine.types import FIELDS
from dagjudge.errors import DagjudgeError
from dagjudge.model.case import CaseError, Turn
from dagjudge.model.redaction import add_environment, redacted_error
from dagjudge.model.result import Failure, JudgeCall, Result
from dagjudge.model.spans import Span
from dagjudge.model.values import copied, strict_text
from dagjudge.readers.case import Case
from dagjudge.readers.traces.exports import from_sdk
from dagjudge.running.pacing import Meter, Pacer
from dagjudge.running.selection import Chosen

_FIRST_WAIT = 0.2


@dataclass
class _Recording:
    attributes: dict[str, Any] = field(default_factory=dict)
    usage: dict[str, float] = field(default_factory=dict)


_recording: ContextVar[_Recording] = ContextVar("recording")


def set_attribute(name: str, value: Any) -> None:
    """In a task, set `attributes.NAME` of its case. Anywhere else it does nothing."""
    _recording.get(_Recording()).attributes[name] = value


def add_usage(name: str, amount: float) -> None:
    """In a task, add to `usage.NAME` of its case. Anywhere else it does nothing."""
    usage = _recording.get(_Recording()).usage
    usage[name] = usage.get(name, 0) + amount


class Answered(NamedTuple):
    """A case with what the task gave, and the seconds of the deadline that it used."""

    case: Case | Failure
    seconds: float = 0
    calls: Sequence[JudgeCall] = ()
    """The requests of a simulated user."""
    so_far: Case | None = None
    """A simulated conversation up to its failure."""


class Task:
    """Calls a function with each case's input. It returns the output, or a Case with more.

    Args:
        timeout: Seconds for one call.
        deadline: Seconds for a case, with its retries, from when its turn comes.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        variant: Mapping[str, Any],
        *,
        retries: int,
        timeout: float | None,
        deadline: float | None,
        concurrency: int,
    ) -> None:
        if not callable(function):
            raise DagjudgeError(f"A task is a function of a case's input, not {function!r}.")
        self.function, self.variant = function, variant
        self.retries, self.timeout, self.deadline = retries, timeout, deadline
        self.name = getattr(function, "__qualname__", type(function).__name__)
        self.full_name = f"{getattr(function, '__module__', '')}:{self.name}"
        self._slots = asyncio.Semaphore(concurrency)
        self._pacer = Pacer()

    async def run(self, row: Case, *, is_timed: bool = False) -> Answered:
        """`is_timed` says that a metric reads `duration`, so calls must not slow one another."""
        if row.input is None:
            return Answered(Failure("task", "The case has no `input`."))
        async with self._slots, self._pacer.turn(waits=is_timed) as meter:
            started = perf_counter()
            try:
                async with asyncio.timeout(self.deadline):
                    case = await self._with_retries(row, meter)
            except TimeoutError:
                cause = f"The deadline of {self.deadline:g} s passed before `{self.name}` returned."
                case = Failure("task", cause)
            return Answered(case, perf_counter() - started)

    def runnable(self, chosen: Chosen, row: Case, case: Case) -> Chosen:
        """The metrics, with an error for each that reads a retrieval which the task did not give.

        Such a metric might otherwise skip the case, or read another field instead.
        """
        if row.retrieval_context is None or case.retrieval_context is not None:
            return chosen
        cause = (
            f"`{self.name}` gave no `retrieval_context`, and the dataset's is from another run. "
            "Return `dagjudge.Case(output=…, retrieval_context=…)`, or, if the texts are fixed, "
            "give them as `context`."
        )
        return chosen | {
            name: Result.of_failure(Failure("task", cause))
            for name, rule in chosen.items()
            if isinstance(rule, BoundMetric) and "retrieval_context" in rule.definition.reads
        }

    async def _with_retries(self, row: Case, meter: Meter) -> Case | Failure:
        for attempt in range(self.retries + 1):
            await asyncio.sleep(attempt and _FIRST_WAIT * 2 ** min(attempt - 1, 5))
            limit = asyncio.timeout(self.timeout)
            try:
                async with limit:
                    return await self._attempt(row, meter)
            except CaseError as error:
                return Failure("task", f"`{self.name}` gave no valid case: {error}")
            except BaseException as error:
                if not is_fault(error):
                    raise
                add_environment()
                cause = f"`{self.name}` raised {type(error).__name__}: {error}"
                trace = redacted_error(traceback.format_exc())
                failure = Failure("task", redacted_error(cause), trace)
                if limit.expired():
                    failure = Failure("task", f"`{self.name}` took more than {self.timeout:g} s.")
        return failure

    async def _attempt(self, row: Case, meter: Meter) -> Case:
        recording = _Recording()
        token = _recording.set(recording)
        try:
            with collecting_spans() as spans:
                returned, duration = await self._call(copied(row.as_read("input")), meter)
        finally:
            _recording.reset(token)
        observed = {
            "output": None,
            "tools_called": None,
            "turns": None,
            "duration": duration,
            "spans": spans() or None,
            "attributes": recording.attributes or None,
            "usage": recording.usage or None,
        }
        # Left out and not set to None, so that the task's own spans may supply it.
        asked = row.model_copy(update={"retrieval_context": None})
        asked.model_fields_set.discard("retrieval_context")
        case = asked.replace(**observed | _fields_given(returned))
        if case.turns or not row.turns:
            return case
        # Not validated again, or the calls in the earlier turns would become the task's.
        return case.model_copy(update={"turns": _with_reply(row, case)})

    async def _call(self, argument: Any, meter: Meter) -> tuple[Any, float]:
        """The output and the seconds it took."""
        call = partial(self._timed, argument, meter)
        if is_async(self.function):
            output, duration = call()
        else:
            output, duration = await asyncio.wrap_future(_THREADS.submit(copy_context().run, call))
        if not inspect.isawaitable(output):
            return output, duration
        started = perf_counter()
        return await meter.measured(output), duration + perf_counter() - started

    def _timed(self, argument: Any, meter: Meter) -> tuple[Any, float]:
        """On the task's own thread, so that a busy event loop adds nothing to the duration."""
        started = perf_counter()
        try:
            with meter:
                return self.function(argument, **copied(self.variant)), perf_counter() - started
        except StopIteration as error:  # No future can carry it.
            raise RuntimeError("StopIteration") from error


def _fields_given(returned: Any) -> dict[str, Any]:
    """A map that has `output` and no key but a case's fields is read as those fields."""
    if isinstance(returned, Case):
        given = {name: returned.as_read(name) for name, _ in returned}
    elif isinstance(returned, dict) and "output" in returned and returned.keys() <= FIELDS.keys():
        given = returned
    else:
        return {"output": returned}
    return {name: value for name, value in given.items() if value is not None and name != "id"}


def _with_reply(row: Case, case: Case) -> list[Turn] | None:
    """The dataset's conversation up to the question, and then the task's reply."""
    if case.output is None and not case.tools_called:
        return None
    try:
        text = "" if case.output is None else strict_text(case.output)
    except ValueError:
        return None
    turns = list(row.turns or ())
    asked = [position for position, turn in enumerate(turns) if turn.role == "user"]
    question = row.input.strip() if isinstance(row.input, str) else None
    if same := [position for position in asked if turns[position].content.strip() == question]:
        turns = turns[: same[-1] + 1]
    elif question and turns[-1].role != "user" and turns[-1].content != row.output:
        turns.append(Turn(role="user", content=row.input))  # The turns are all history.
    else:
        turns = turns[: asked[-1] + 1] if asked else [t for t in turns if t.role == "system"]
    reply = Turn.model_construct(
        role="assistant",
        content=text,
        tools_called=case.tools_called or None,
        retrieval_context=case.retrieval_context,
    )
    return [*turns, reply]


class DaemonThreads(ThreadPoolExecutor):
    """A thread for each call. One that hangs holds up neither other calls nor the exit."""

    def submit(self, call: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_running_or_notify_cancel()

        def run() -> None:
            try:
                future.set_result(call(*args, **kwargs))
            except BaseException as error:
                future.set_exception(error)

        threading.Thread(target=run, name="dagjudge-task", daemon=True).start()
        return future


_THREADS = DaemonThreads()


# The OpenTelemetry spans of one task, while other tasks make theirs.

_started: ContextVar[list[Any] | None] = ContextVar("started", default=None)
_by_span_id: dict[int, list[Any]] = {}
"""For a span that starts on a thread of the task's own, which knows only its parent."""


@contextmanager
def collecting_spans() -> Iterator[Callable[[], list[Span]]]:
    """Gives a function for the spans that started in the block. Without the SDK there are none."""
    if _has_sdk():
        from opentelemetry import trace
        from opentelemetry.sdk.trace import SpanLimits, TracerProvider

        if isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
            # By default a span keeps 128 attributes, and a long conversation needs more.
            names = ("span_attributes", "events", "event_attributes", "span_attribute_length")
            limits = SpanLimits(**{f"max_{name}": SpanLimits.UNSET for name in names})
            trace.set_tracer_provider(TracerProvider(span_limits=limits))
        _listen_to(trace.get_tracer_provider())
    spans: list[Any] = []
    token = _started.set(spans)
    try:
        yield lambda: from_sdk(spans, own=True)
    finally:
        _started.reset(token)
        for span in spans:
            _by_span_id.pop(span.context.span_id, None)


@cache
def _has_sdk() -> bool:
    return bool(find_spec("opentelemetry") and find_spec("opentelemetry.sdk"))


@cache
def _listen_to(provider: Any) -> None:
    from opentelemetry.sdk.trace import SpanProcessor

    class Collector(SpanProcessor):
        def on_start(self, span: Any, parent_context: Any = None) -> None:
            inherited = _by_span_id.get(span.parent.span_id) if span.parent else None
            if (spans := _started.get()) is None:
                spans = inherited
            if spans is not None:
                spans.append(span)
                _by_span_id[span.context.span_id] = spans

    if hasattr(provider, "add_span_processor"):
        provider.add_span_processor(Collector())
