"""The base class of every judge, and the adapter for an object that does not derive from it."""

import inspect
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Any, Protocol, cast

from dagjudge.errors import DagjudgeError
from dagjudge.judges.limits import memory_of
from dagjudge.judges.protocol import (
    Choice,
    Embedding,
    Instruction,
    JudgeError,
    JudgeNeed,
    Merged,
    Question,
    Request,
)

_SETTINGS = (
    *("name", "batch_size", "concurrency", "requests_per_minute", "tokens_per_minute"),
    *("input_price", "output_price", "parameters", "can_write", "can_see", "uses_examples"),
)
_DERIVED = ("can_merge", "can_embed", "can_cache", "needs_loading", "is_batched")
_METHODS = ("choose", "write", "choose_many", "embed", "fingerprint", "prompts", "aclose")


class Judge:
    """A model that answers a rule's questions. Override `choose`, and whatever else it can do.

    Each method makes one attempt. The engine batches, retries, limits, caches and checks. To
    report tokens and cost, append a `Call` to the request's `calls`.
    """

    batch_size: int = 40
    """The most units in one question."""
    concurrency: int | None = None
    requests_per_minute: float | None = None
    tokens_per_minute: float | None = None
    input_price: float | None = 0
    """For a million tokens, as `plan` counts it. None means that the price is not known."""
    parameters: Mapping[str, Any] = {}
    """Settings that change its answers. A run is not resumed with others."""
    can_write: bool = True
    can_see: bool = False
    """Whether requests may hold `images`."""
    uses_examples: bool = False
    """Whether questions hold the rule's `examples`."""
    is_batched: bool = False
    """Whether its replies come from batch files."""

    @cached_property
    def name(self) -> str:
        """What results call it."""
        return type(self).__name__

    @cached_property
    def output_price(self) -> float | None:
        """Like `input_price`. Output is never taken to be free where input is not."""
        return 0 if self.input_price == 0 else None

    async def choose(self, question: Question) -> Sequence[Choice]:
        """One choice for each unit, in order, or a single one where there are no units."""
        raise JudgeError(f"{self.name} cannot choose.")

    async def write(self, instruction: Instruction) -> str | Sequence[str]:
        """Text, or a list of texts if the instruction asks for one."""
        raise JudgeError(f"{self.name} cannot write.")

    async def choose_many(self, merged: Merged) -> Sequence[Sequence[Choice] | JudgeError]:
        """For `--merge`: in one request, the choices or the error for each of the questions."""
        raise JudgeError(f"{self.name} cannot answer several questions at once.")

    async def embed(self, embedding: Embedding) -> Sequence[float]:
        """For `similar` nodes: the vector of the embedding's text."""
        raise JudgeError(f"{self.name} gives no embeddings.")

    def cannot_answer(self, need: JudgeNeed) -> str | None:
        """Why it cannot serve this node, as whole sentences, or None. A cause stops the run."""
        if need.verb == "embed" and not self.can_embed:
            advice = "Name another judge in the node's `judge` setting."
            return f"It needs embeddings, and {self.name} has no method `embed`. {advice}"
        if need.verb == "write" and not self.can_write:
            advice = 'Choose another `judge`, such as "openai:MODEL".'
            return f"It needs a judge that can write, and {self.name} cannot. {advice}"
        return None

    def fingerprint(self, request: Request) -> Any:
        """JSON data that holds all that the reply depends on. Without it, nothing is cached."""

    def prompts(self, request: Request) -> list[str]:
        """The texts that `plan --case` shows for the request."""
        return [repr(request)]

    def load(self, needs: Collection[str] = ()) -> None:
        """Do slow work now, for the verbs in `needs`. It is called once for each verb."""

    async def aclose(self) -> None:
        """Close the connections of the running event loop. A later request opens new ones."""

    @cached_property
    def can_merge(self) -> bool:
        return self._overrides("choose_many")

    @cached_property
    def can_embed(self) -> bool:
        return self._overrides("embed")

    @cached_property
    def can_cache(self) -> bool:
        return self._overrides("fingerprint")

    @cached_property
    def needs_loading(self) -> bool:
        return self._overrides("load")

    @property
    def is_local(self) -> bool:
        """Whether it is the local judge."""
        return self.name == "local"

    @property
    def original(self) -> object:
        """The object that the user gave. Runs that share it also share its limits."""
        return self

    def _overrides(self, method: str) -> bool:
        return getattr(getattr(self, method), "__func__", None) is not vars(Judge)[method]


class JudgeLike(Protocol):
    """Any object with these two methods can judge. It may have any other part of `Judge`."""

    async def choose(self, question: Question) -> Sequence[Choice]: ...

    async def write(self, instruction: Instruction) -> str | Sequence[str]: ...


def ask(judge: Judge, request: Request) -> Any:
    """Call the judge's method for this kind of request."""
    match request:
        case Question():
            return judge.choose(request)
        case Merged():
            return judge.choose_many(request)
        case Embedding():
            return judge.embed(request)
    return judge.write(cast(Instruction, request))


class DelegatingJudge(Judge):
    """A judge in front of another. It can do what that one can, and passes every request on.

    A subclass overrides `reply` to take over all kinds of request, or the method for one kind.
    """

    def __init__(self, judge: Judge) -> None:
        self.judge = judge
        vars(self).update({name: getattr(judge, name) for name in (*_SETTINGS, *_DERIVED)})

    async def reply(self, request: Request) -> Any:
        return await ask(self.judge, request)

    async def choose(self, question: Question) -> Sequence[Choice]:
        return cast(Sequence[Choice], await self.reply(question))

    async def write(self, instruction: Instruction) -> str | Sequence[str]:
        return cast(str | Sequence[str], await self.reply(instruction))

    async def choose_many(self, merged: Merged) -> Sequence[Sequence[Choice] | JudgeError]:
        return cast(Sequence[Sequence[Choice] | JudgeError], await self.reply(merged))

    async def embed(self, embedding: Embedding) -> Sequence[float]:
        return cast(Sequence[float], await self.reply(embedding))

    def cannot_answer(self, need: JudgeNeed) -> str | None:
        return self.judge.cannot_answer(need)

    def fingerprint(self, request: Request) -> Any:
        return self.judge.fingerprint(request)

    def prompts(self, request: Request) -> list[str]:
        return self.judge.prompts(request)

    def load(self, needs: Collection[str] = ()) -> None:
        self.judge.load(needs)

    async def aclose(self) -> None:
        await self.judge.aclose()

    @property
    def original(self) -> object:
        return self.judge.original


def as_judge(given: JudgeLike) -> Judge:
    """The object itself if it is a whole `Judge`, and otherwise an adapter that leaves it as is."""
    if isinstance(given, type):
        raise DagjudgeError(f"A judge is an object, not a class: write `{given.__name__}(…)`.")
    if isinstance(given, Judge) and _takes_needs(given.load):
        return given
    if not all(callable(getattr(given, verb, None)) for verb in ("choose", "write")):
        raise DagjudgeError(f"A judge needs the methods `choose` and `write`: {given!r}.")
    return _Adapter(given)


class _Adapter(Judge):
    def __init__(self, given: Any) -> None:
        self._given, self.needs_loading = given, hasattr(given, "load")
        for name in (*_SETTINGS, *_METHODS, "cannot_answer"):
            if hasattr(given, name):
                setattr(self, name, getattr(given, name))
        self.name = str(getattr(given, "name", type(given).__name__))

    def load(self, needs: Collection[str] = ()) -> None:
        if _takes_needs(self._given.load):
            self._given.load(needs=needs)
        elif not memory_of(self._given).loaded:
            self._given.load()

    @property
    def original(self) -> object:
        return self._given


def _takes_needs(load: Any) -> bool:
    return "needs" in inspect.signature(load).parameters
