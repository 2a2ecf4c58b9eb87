"""When a request may go: concurrency, rate limits, pauses, the budget, and what runs share."""

import asyncio
import os
import threading
import weakref
from collections import OrderedDict, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from time import monotonic

from dagjudge.blocking import around_fork, fork_safe_lock, resolve, stalled_loops, wake
from dagjudge.judges.protocol import (
    Embedding,
    JudgeError,
    JudgeUnavailable,
    Reply,
    Request,
    questions_in,
)
from dagjudge.model.result import JudgeCall
from dagjudge.model.values import as_text, counted

BYTES_IN_A_TOKEN = 4
_FIXED_TOKENS = 150
_TOKENS_IN_AN_ANSWER = 40
TOKENS_IN_AN_IMAGE = 1_000
_LOCK = fork_safe_lock()
"""Guards every count in this module."""


def estimate_tokens(request: Request) -> tuple[int, int]:
    """Roughly how many tokens go in and come out."""
    questions, shown = questions_in(request), [*request.evidence.values()]
    for question in questions:
        shown += [question.text, *question.units, *question.steps, *question.examples]
    shown += [] if questions else [request.text]
    answers = sum(len(question.units) or 1 for question in questions) or 1
    size = sum(len(as_text(part).encode(errors="replace")) for part in shown)
    read = _FIXED_TOKENS + size // BYTES_IN_A_TOKEN + TOKENS_IN_AN_IMAGE * len(request.images)
    return read, 0 if isinstance(request, Embedding) else _TOKENS_IN_AN_ANSWER * answers


class Slots:
    """A semaphore that serves any number of threads and event loops, in order of arrival."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._reset()

    def _reset(self) -> None:
        self._free, self._process = self.size, os.getpid()
        self._waiting: OrderedDict[asyncio.Future[None], None] = OrderedDict()
        self._users: dict[asyncio.AbstractEventLoop, int] = {}
        """How many requests of each loop hold a slot or wait for one."""

    @property
    def is_idle(self) -> bool:
        return not self._users

    async def __aenter__(self) -> None:
        loop = asyncio.get_running_loop()
        with _LOCK:
            if self._process != os.getpid():  # The parent's requests never end in a forked child.
                self._reset()
            self._users[loop] = self._users.get(loop, 0) + 1
            # A sync call from inside a loop would wait for ever for that loop's own slots.
            if self._free > 0 or any(stalled in self._users for stalled in stalled_loops.get()):
                self._free -= 1
                return
            self._waiting[turn := loop.create_future()] = None
        try:
            await turn
        except BaseException:
            self._leave(loop, turn)
            raise

    async def __aexit__(self, *_: object) -> None:
        self._leave(asyncio.get_running_loop())

    def _leave(
        self, loop: asyncio.AbstractEventLoop, turn: asyncio.Future[None] | None = None
    ) -> None:
        with _LOCK:
            if loop not in self._users:  # It entered before a fork.
                return
            if users := self._users.pop(loop) - 1:
                self._users[loop] = users
            if turn is not None and turn in self._waiting:
                del self._waiting[turn]
                return
            self._free += 1
            while self._free > 0 and self._waiting:
                following, _ = self._waiting.popitem(last=False)
                if following.get_loop().is_closed():
                    continue
                self._free -= 1
                (resolve if following.get_loop() is loop else wake)(following)


class RateLimiter:
    """Spreads an allowance evenly over the minute, since providers also limit short bursts."""

    def __init__(self, per_minute: float) -> None:
        self.per_minute = per_minute
        self._free_at = 0.0

    async def take(self, amount: float) -> None:
        with _LOCK:
            now = monotonic()
            start = max(now, self._free_at)
            self._free_at = start + amount * 60 / self.per_minute
        try:
            if start > now:
                await asyncio.sleep(start - now)
        except asyncio.CancelledError:
            # Or requests that miss their deadline would push every later one past its own.
            self.correct(-amount)
            raise

    def correct(self, amount: float) -> None:
        with _LOCK:
            self._free_at += amount * 60 / self.per_minute


@dataclass
class Pause:
    """Holds back every request to a judge after one of them was pushed back."""

    _until: float = 0
    streak: int = 0
    """Pauses since the last reply."""

    def begin(self, seconds: float) -> None:
        now = monotonic()
        # The requests that were in flight together are pushed back together, and count once.
        self.streak += now >= self._until
        self._until = max(self._until, now + seconds)

    async def wait(self) -> None:
        while (left := self._until - monotonic()) > 0:
            await asyncio.sleep(left)


class BudgetSpent(JudgeUnavailable):
    """The run has made as many requests, or spent as much, as it may."""


@dataclass
class Budget:
    """Counts what a Scorer sends to all its judges, and ends the sending for all of them."""

    max_requests: int | None = None
    max_cost: float | None = None
    requests: int = 0
    cost: float = 0
    stopped: JudgeUnavailable | None = None
    gives_up: bool = False
    """A run stops for good when a judge is unavailable. A service tries again with each case."""

    def admit(self) -> None:
        with _LOCK:
            if self.max_requests is not None and self.requests >= self.max_requests:
                limit = counted(self.max_requests, "request")
                self.stop(BudgetSpent(f"The limit of {limit} is reached."))
            if self.max_cost is not None and self.cost >= self.max_cost:
                self.stop(BudgetSpent(f"The cost limit of {self.max_cost:g} is reached."))
            if self.stopped:
                raise type(self.stopped)(str(self.stopped), reply=self.stopped.reply)
            self.requests += 1

    def charge(self, calls: Sequence[JudgeCall], *, answered: bool) -> None:
        with _LOCK:
            for call in calls:
                self.cost += call.cost or 0
                if self.max_cost is not None and call.cost is None and answered:
                    cause = "it has no prices in the configuration, or reports no usage"
                    self.stop(BudgetSpent(f"The cost of {call.judge} cannot be limited: {cause}."))

    def stop(self, cause: JudgeUnavailable) -> None:
        if self.gives_up or isinstance(cause, BudgetSpent):
            self.stopped = self.stopped or cause


_MOST_SHARED_REPLIES = 10_000
_MOST_KEPT = 256


class SharedReplies(dict[str, Reply]):
    """Replies that every case must get alike, such as G-Eval's steps. The oldest make room."""

    def share(self, key: str, reply: Reply) -> Reply:
        """The reply that stands, which is the first."""
        if len(self) >= _MOST_SHARED_REPLIES:
            self.pop(next(iter(self)), None)
        return self.setdefault(key, reply)


@dataclass
class InFlight:
    """A request under way. With neither reply nor error when it lands, it was cancelled."""

    done: asyncio.Event = field(default_factory=asyncio.Event)
    reply: Reply | None = None
    error: JudgeError | None = None


@dataclass
class Memory:
    """What all the runs that use one judge share."""

    shared: SharedReplies = field(default_factory=SharedReplies)
    flights: dict[tuple[asyncio.AbstractEventLoop, str], InFlight] = field(default_factory=dict)
    limiters: dict[tuple[str, float], RateLimiter] = field(default_factory=dict)
    pause: Pause = field(default_factory=Pause)
    slots: dict[int, Slots] = field(default_factory=dict)
    """By their number, which a user may change between runs."""
    loaded: set[str] = field(default_factory=set)
    """The kinds of request for which the judge's `load` has run."""
    loading: threading.Lock = field(default_factory=threading.Lock)

    def limiter(self, of: str, per_minute: float | None) -> RateLimiter | None:
        if not per_minute:
            return None
        return self.limiters.setdefault((of, per_minute), RateLimiter(per_minute))


_memories: dict[int, Memory] = {}
_kept: deque[object] = deque()
"""The latest judges with `__slots__`, whose end no weak reference can tell."""


def _unlock_in_child() -> None:
    for memory in list(_memories.values()):
        memory.loading = threading.Lock()


around_fork(after_in_child=_unlock_in_child)


def memory_of(judge: object) -> Memory:
    """The memory that belongs to this object, for as long as the object lives."""
    if (known := _memories.get(id(judge))) is not None:
        return known
    try:
        weakref.finalize(judge, _memories.pop, id(judge), None)
    except TypeError:
        _kept.append(judge)
        if len(_kept) > _MOST_KEPT:
            _memories.pop(id(_kept.popleft()), None)
    return _memories.setdefault(id(judge), Memory())
