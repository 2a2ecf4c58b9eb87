"""What a judge is asked, what it answers, and how it fails."""

from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from dagjudge.errors import DagjudgeError
from dagjudge.model.media import Media
from dagjudge.model.result import JudgeCall

Call = JudgeCall
"""Its name in `dagjudge.judges`, for a judge that reports its own requests."""


@dataclass(frozen=True, slots=True)
class Option:
    """One answer that a question allows."""

    label: str
    description: str | None = None


@dataclass(frozen=True, slots=True)
class Example:
    """A worked example from the rule: the label of its right answer, and why."""

    answer: str
    reason: str
    evidence: Mapping[str, Any]
    unit: Any = None
    """For a question about units, the one that the answer is for."""


YES_NO = (Option("yes"), Option("no"))


@dataclass(frozen=True, kw_only=True)
class Request:
    """What a question and an instruction share. Evidence is JSON data, by name."""

    text: str
    evidence: Mapping[str, Any] = field(default_factory=dict)
    language: str | None = None
    """The language to give reasons in; by default, that of the text."""
    correction: str | None = None
    """What was wrong with the last reply, when the request is made again."""
    images: tuple[Media, ...] = field(default=(), repr=False)
    """The text `[image 1]` in the evidence or a unit stands for the first of these."""
    node: str = field(default="", compare=False)
    """The node that asks. It is no part of what is asked."""
    calls: list[JudgeCall] = field(default_factory=list, compare=False, repr=False)
    """A judge may add a record of each request it makes, to be kept with the step."""


@dataclass(frozen=True, kw_only=True)
class Question(Request):
    """Choose one option: once, or once for each of the units."""

    options: tuple[Option, ...]
    units: tuple[Any, ...] = ()
    unit_name: str = "unit"
    graded: bool = False
    """The options are whole numbers, lowest first, and the text is criteria to grade by."""
    steps: tuple[str, ...] = ()
    vote: int | None = None
    """The number of this sample, where several independent ones are wanted."""
    examples: tuple[Example, ...] = ()
    asks: Literal["support", "topic"] | None = None
    """With "support", the question is whether the evidence supports the unit. Evidence named
    `question` is then what the user asked, and supports nothing. With "topic", the options are
    topics, and the question is which of them the evidence is about."""


@dataclass(frozen=True, kw_only=True)
class Instruction(Request):
    """Write text, or a list of texts."""

    as_list: bool = False
    is_short: bool = field(default=False, compare=False)
    """The text is a few sentences, so the endpoint may be told to stop a model that rambles."""
    shared: bool = field(default=False, compare=False)
    """Every case must get the same reply, as with G-Eval's steps."""


@dataclass(frozen=True, kw_only=True)
class Merged(Request):
    """Questions about the same evidence, to be answered in one request. It has no text itself."""

    questions: tuple[Question, ...]


@dataclass(frozen=True, kw_only=True)
class Embedding(Request):
    """Give a vector for `text`."""


def is_shared(request: Request) -> bool:
    return isinstance(request, Instruction) and request.shared


def questions_in(request: Request) -> Sequence[Question]:
    if isinstance(request, Merged):
        return request.questions
    return [request] if isinstance(request, Question) else []


@dataclass(frozen=True, slots=True)
class Choice:
    """The label of the option chosen, why, and where known every option's probability."""

    option: str
    reason: str = ""
    probabilities: Mapping[str, float] | None = None


Reply = Sequence[Choice] | Sequence[str] | str | Sequence[float]


class JudgeNeed(NamedTuple):
    """A judge that a node may ask. A name of None is the default judge."""

    name: str | None
    node: str = ""
    verb: Literal["choose", "support", "topic", "write", "embed"] = "choose"
    has_examples: bool = False


class JudgeError(DagjudgeError):
    """The judge could not answer this request. It becomes the error of the node that asked."""

    def __init__(self, message: str, *, reply: str | None = None) -> None:
        super().__init__(message)
        self.reply = reply


class NotAsked(JudgeError):
    """The request was not sent, on purpose: the run is offline, or only looks at what it needs."""


class InvalidReply(JudgeError):
    """The reply does not answer the request. Asking again with a correction may cure it."""

    trouble = "invalid"


class TooLong(JudgeError):
    """The request or its reply does not fit. Fewer units may."""


class PartlyAnswered(JudgeError):
    """Some of a Merged's questions have no answer. `parts` holds each one's choices or error."""

    def __init__(self, parts: Sequence[Sequence[Choice] | JudgeError]) -> None:
        super().__init__(str(next(part for part in parts if isinstance(part, JudgeError))))
        self.parts = parts


class Adapted(JudgeError):
    """The endpoint refused part of the request, which the judge now leaves out. Ask again."""

    trouble = "adapted"


class TransientError(JudgeError):
    """The endpoint failed in a way that waiting may cure."""

    def __init__(
        self,
        message: str,
        *,
        reply: str | None = None,
        retry_after: float | None = None,
        trouble: Literal["failed", "overloaded", "unreachable", "hung"] = "failed",
    ) -> None:
        super().__init__(message, reply=reply)
        self.retry_after = retry_after
        self.trouble = trouble


class JudgeUnavailable(JudgeError):
    """No request can succeed, as with a wrong key. It stops a run."""


@dataclass(frozen=True, eq=False, slots=True)
class Asker:
    """On whose behalf a request is made. There is one for each case that is being scored."""

    attempt: int = 1
    """Later attempts at a case are asked afresh, and cached apart from the first."""
    on_call: Callable[[JudgeCall], None] | None = None


asker: ContextVar[Asker] = ContextVar("asker", default=Asker())  # noqa: B039
