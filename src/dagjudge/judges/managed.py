"""Any judge as the walker gets it: batched, cached, never asked the same thing twice at once."""

import asyncio
import json
from collections.abc import Sequence
from dataclasses import fields, replace
from hashlib import blake2b
from itertools import islice
from typing import Any, TypeVar, cast

from dagjudge.errors import DagjudgeError
from dagjudge.judges.base import DelegatingJudge
from dagjudge.judges.cache import Cache
from dagjudge.judges.limits import InFlight, SharedReplies, memory_of
from dagjudge.judges.protocol import (
    Choice,
    Instruction,
    JudgeError,
    JudgeUnavailable,
    Merged,
    NotAsked,
    PartlyAnswered,
    Question,
    Reply,
    Request,
    TooLong,
    asker,
    is_shared,
    questions_in,
)
from dagjudge.judges.sender import Sender
from dagjudge.model.result import JudgeCall

AnyRequest = TypeVar("AnyRequest", bound=Request)

_NOT_CACHED = (
    "The run is offline, and the cache has no reply to this request from this model "
    "at this address."
)
_TURNS_TO_SEND = 2


class ManagedJudge(DelegatingJudge):
    """`shared` holds the shared replies of this run, which a run file keeps."""

    def __init__(
        self, sender: Sender, cache: Cache | None, offline: bool, shared: SharedReplies
    ) -> None:
        super().__init__(sender.judge)
        self.sender, self.cache, self.offline, self.shared = sender, cache, offline, shared
        self.memory = memory_of(self.original)
        self.keeps_replies = True
        self.needs = {"choose"}
        """The verbs that the run's nodes ask it."""

    def ensure_loaded(self) -> None:
        with self.memory.loading:
            if (new := self.needs - self.memory.loaded) and self.needs_loading:
                self.load(new)
            self.memory.loaded |= new

    def fitted(self, request: AnyRequest) -> AnyRequest:
        """The request with only what the judge says that it can use."""
        if request.images and not self.can_see:
            raise JudgeError(
                f"The evidence holds an image, and {self.name} does not declare that it can see. "
                "Set `vision = true` for a configured judge, or `can_see = True` on your own."
            )
        if isinstance(request, Question) and request.examples and not self.uses_examples:
            return replace(request, examples=())
        return request

    async def choose_many(self, merged: Merged) -> Sequence[Sequence[Choice] | JudgeError]:
        try:
            return apart(merged, await self.reply(merged))
        except PartlyAnswered as error:
            return error.parts

    async def choose(self, question: Question) -> Sequence[Choice]:
        question = self.fitted(question)
        if len(question.units) > self.batch_size:
            return await self._in_batches(question, self.batch_size)
        try:
            return cast(Sequence[Choice], await self.reply(question))
        except TooLong:
            if len(question.units) < 2:
                raise
        choices = await self._in_batches(question, (len(question.units) + 1) // 2)
        # Or a repeated run would send the overlong request again before finding its halves.
        return cast(Sequence[Choice], self._stored(self.key(question), choices))

    async def write(self, instruction: Instruction) -> str | Sequence[str]:
        instruction = self.fitted(instruction)
        if not instruction.shared:
            reply = await self.reply(instruction)
        elif not (reply := self.shared.get(key := self.key(instruction), "")):
            of_all_runs = self.memory.shared
            reply = of_all_runs.get(key) or of_all_runs.share(key, await self.reply(instruction))
            reply = self.shared.share(key, self._stored(key, reply))
        return reply if isinstance(reply, str) else cast(list[str], list(reply))

    def key(self, request: Request) -> str:
        key, attempt = self._first_key(request), asker.get().attempt
        return key if attempt == 1 or is_shared(request) else f"{key}-{attempt}"

    def _first_key(self, request: Request) -> str:
        if not self.can_cache:
            return content_key(self.name, request)
        try:
            fingerprint = self.fingerprint(request)
        except JudgeUnavailable as error:
            self.sender.budget.stop(error)
            raise
        # A user's fingerprint may well forget these, and the reply would then be another's.
        examples = [example for question in questions_in(request) for example in question.examples]
        more = [*(image.reference() for image in request.images), *examples]
        return _digest([fingerprint, *more] if more else fingerprint)

    def cached(self, key: str) -> Reply | None:
        return self.cache.get(key) if self.cache and self.can_cache else None

    def _stored(self, key: str, reply: Reply) -> Reply:
        if self.cache and self.can_cache and self.keeps_replies:
            return self.cache.put(key, self.name, reply)
        return reply

    async def _in_batches(self, question: Question, size: int) -> list[Choice]:
        parts = batches(question, size)
        try:
            replies = await asyncio.gather(*map(self.choose, parts), return_exceptions=True)
        finally:
            question.calls.extend(call for part in parts for call in part.calls)
        choices: list[Choice] = []
        for reply in replies:
            if isinstance(reply, BaseException):
                raise reply
            choices += reply
        return choices

    async def reply(self, request: Request) -> Reply:
        place = asyncio.get_running_loop(), (key := self.key(request))
        while flight := self.memory.flights.get(place):
            await flight.done.wait()
            if flight.reply is not None:
                # Waiting for shared steps saves nothing: later cases would not ask either.
                if not is_shared(request):
                    request.calls.append(JudgeCall(judge=self.name, cached=True))
                return flight.reply
            # Another run's spent budget is not this one's.
            if flight.error and not isinstance(flight.error, JudgeUnavailable):
                raise flight.error
        flight = self.memory.flights[place] = InFlight()
        try:
            flight.reply = await self._fetch(request, key)
            return flight.reply
        except JudgeError as error:
            flight.error = error
            if isinstance(error, JudgeUnavailable):
                self.sender.budget.stop(error)
            raise
        except DagjudgeError as error:
            self.sender.budget.stop(failure := JudgeUnavailable(str(error)))
            raise failure from None
        finally:
            del self.memory.flights[place]
            flight.done.set()

    async def _fetch(self, request: Request, key: str) -> Reply:
        if (reply := self.cached(key)) is not None:
            request.calls.append(JudgeCall(judge=self.name, cached=True))
            return reply
        if self.offline:
            raise NotAsked(_NOT_CACHED)
        if self.needs_loading and not self.needs <= self.memory.loaded:
            await asyncio.to_thread(self.ensure_loaded)
        reply = self._stored(key, await self.sender.send(request))
        # The slot is free: let the next request go out before this case is scored and written.
        for _ in range(_TURNS_TO_SEND):
            await asyncio.sleep(0)
        return reply


def batches(question: Question, size: int) -> list[Question]:
    starts = range(0, len(question.units) or 1, size)
    return [replace(question, units=question.units[n : n + size], calls=[]) for n in starts]


def apart(merged: Merged, reply: Reply) -> list[Sequence[Choice]]:
    choices = iter(cast(Sequence[Choice], reply))
    return [list(islice(choices, len(question.units) or 1)) for question in merged.questions]


def content_key(judge: str, request: Request) -> str:
    """For a judge with no fingerprint, which may answer by node, as a scripted one does."""
    node = "" if is_shared(request) else request.node
    parts = [getattr(request, f.name) for f in fields(request) if f.compare and f.name != "images"]
    return _digest([judge, node, *parts, *(image.reference() for image in request.images)])


def _digest(content: Any) -> str:
    return blake2b(json.dumps(content, default=repr).encode(), digest_size=16).hexdigest()
