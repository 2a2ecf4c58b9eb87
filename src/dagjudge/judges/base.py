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

_LIMITS = ("batch_size", "concurrency", "requests_per_minute", "tokens_per_minute")
_DESCRIPTION = (
    *(*_LIMITS, "name", "input_price", "output_price", "parameters"),
    *("can_write", "can_see", "uses_examples", "is_batched"),
    *("cannot_answer", "fingerprint", "prompts", "aclose"),
)
"""All that a judge in front of another takes over as it is."""


def _overrides(method: str) -> "cached_property[bool]":
    """A property that tells whether a judge has such a method of its own."""
    return cached_property(
        lambda judge: getattr(getattr(judge, method), "__func__", None) is not vars(Judge)[method]
    )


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
    can_merge = _overrides("choose_many")
    can_embed = _overrides("embed")
    can_cache = _overrides("fingerprint")
    needs_loading = _overrides("load")
    _original: object = None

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

    @property
    def is_local(self) -> bool:
        """Whether it is the local judge."""
        return self.name == "local"

    @property
    def original(self) -> object:
        """The object that the user gave. Runs that share it also share its limits."""
        return self if self._original is None else self._original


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
        self.judge, self._original = judge, judge.original
        for name in (*_DESCRIPTION, "can_merge", "can_embed", "can_cache", "needs_loading"):
            setattr(self, name, getattr(judge, name))

    async def reply(self, request: Request) -> Any:
        return await ask(self.judge, request)

    def _to_reply(self, request: Request) -> Any:
        return self.reply(request)

    choose = write = choose_many = embed = cast(Any, _to_reply)

    def load(self, needs: Collection[str] = ()) -> None:
        self.judge.load(needs)


def as_judge(given: JudgeLike) -> Judge:
    """The object itself if it is a whole `Judge`, and otherwise an adapter that leaves it as is."""
    if isinstance(given, type):
        raise DagjudgeError(f"A judge is an object, not a class: write `{given.__name__}(…)`.")
    if not all(callable(getattr(given, verb, None)) for verb in ("choose", "write")):
        raise DagjudgeError(f"A judge needs the methods `choose` and `write`: {given!r}.")
    judge = given if isinstance(given, Judge) and _takes_needs(given.load) else _Adapter(given)
    for name in _LIMITS:
        limit, is_rate = getattr(judge, name), name.endswith("minute")
        is_sound = isinstance(limit, int | float if is_rate else int) and limit > 0
        if not is_sound and (limit or name == "batch_size"):
            wanted = "a number above 0" if is_rate else "a whole number from 1"
            raise DagjudgeError(f"`{name}` of {judge.name} must be {wanted}, not {limit!r}.")
    return judge


class _Adapter(Judge):
    def __init__(self, given: Any) -> None:
        self._original, self._load = given, getattr(given, "load", None)
        for name in (*_DESCRIPTION, "choose", "write", "choose_many", "embed"):
            if hasattr(given, name):
                setattr(self, name, getattr(given, name))
        self.name = str(getattr(given, "name", type(given).__name__))
        self.needs_loading = self._load is not None

    def load(self, needs: Collection[str] = ()) -> None:
        if self._load and _takes_needs(self._load):
            self._load(needs=needs)
        elif self._load and not memory_of(self._original).loaded:
            self._load()


def _takes_needs(load: Any) -> bool:
    return "needs" in inspect.signature(load).parameters
