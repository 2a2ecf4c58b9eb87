"""The local judge: it scores a question's options by how likely a small model finds them."""

import asyncio
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from dagjudge.errors import lacks_extra, listed
from dagjudge.judges.local.checkpoint import CONVERSION_VERSION, Checkpoint
from dagjudge.judges.local.evidence import prose
from dagjudge.judges.local.prompts import PROMPT_VERSION, prompts
from dagjudge.judges.protocol import (
    Call,
    Choice,
    Instruction,
    JudgeError,
    JudgeUnavailable,
    Question,
    Request,
    TooLong,
)
from dagjudge.values import brief, counted, plain

if TYPE_CHECKING:
    from dagjudge.judges.local.model import Model
    from dagjudge.judges.local.reader import Reader

DEFAULT_MODEL = "google/flan-t5-base"
MAX_TOKENS = 1024
_MAX_UNREADABLE_SHARE = 0.1
_EXTRA = ("ctranslate2", "huggingface_hub", "numpy", "safetensors", "tokenizers")
_LARGER_JUDGE = "Use a larger judge, such as `--judge openai:MODEL`."


class LocalJudge:
    """A T5-family model on the CPU, named as on the Hugging Face hub or by its folder."""

    can_write = False
    concurrency = 256
    """Only prompts of equal length share a batch, so it takes many at once to fill one."""

    def __init__(self, model: str = DEFAULT_MODEL) -> None:
        if not all(map(find_spec, _EXTRA)):
            other = "Or choose another judge with `--judge openai:MODEL`."
            raise JudgeUnavailable(f"{lacks_extra('The local judge', 'local')} {other}")
        self.model = str(model)
        self.name = "local" if self.model == DEFAULT_MODEL else f"local:{self.model}"
        self._lock = threading.RLock()
        self._checkpoint: Checkpoint | None = None
        self._loaded: Model | None = None

    def __reduce__(self) -> tuple[type["LocalJudge"], tuple[str]]:
        return type(self), (self.model,)

    def __repr__(self) -> str:
        return f"LocalJudge({self.model!r})"

    def load(self) -> None:
        """Download, convert and load the model now. Otherwise the first question does."""
        self._model()

    def fingerprint(self, request: Request) -> dict[str, Any]:
        """Everything that the reply to a request depends on."""
        asked = {f.name: getattr(request, f.name) for f in fields(request) if f.compare}
        # Pairs, because the order of the evidence is part of the prompt.
        asked["evidence"] = list(request.evidence.items())
        if isinstance(request, Question):
            asked["options"] = [asdict(option) for option in request.options]
        return {
            "model": self.model,
            "revision": self._find().revision,
            "version": [CONVERSION_VERSION, PROMPT_VERSION],
            "request": plain(asked),
        }

    def prompts(self, request: Request) -> list[str]:
        """What the model would be shown, one text for each unit. The weights are not fetched."""
        if not isinstance(request, Question):
            return []
        from dagjudge.judges.local.reader import Reader

        checkpoint = self._find()
        with self._loading():
            reader = self._loaded.reader if self._loaded else Reader(checkpoint.tokenizer())
        return [prompt.text for prompt in prompts(request, lambda text: len(reader.tokens(text)))]

    async def choose(self, question: Question) -> Sequence[Choice]:
        """The likeliest option for each unit, with every option's probability."""
        try:
            model = self._loaded or await asyncio.to_thread(self._model)
            plan = await asyncio.to_thread(_plan, question, model.reader)
            scored = await _score(model, plan)
        except JudgeError as error:
            question.calls.append(Call(judge=self.name, cost=0.0, note=str(error)))
            raise
        tokens = sum(map(len, plan.prompts))
        question.calls.append(Call(judge=self.name, input_tokens=tokens, output_tokens=0, cost=0.0))
        return [_choice(question, *answer) for answer in zip(scored, plan.bases, strict=True)]

    async def write(self, instruction: Instruction) -> str:
        """Refuse: a model this small writes nothing that a score should rest on."""
        raise JudgeError(
            "The local judge only chooses among options and cannot write. "
            "Name another judge in the node's `judge` setting, or use `--judge openai:MODEL`."
        )

    def _find(self) -> Checkpoint:
        if self._checkpoint is None:
            with self._lock, self._loading():
                self._checkpoint = self._checkpoint or Checkpoint.find(self.model)
        return self._checkpoint

    def _model(self) -> "Model":
        checkpoint = self._find()
        with self._lock, self._loading():
            if self._loaded is None:
                from dagjudge.judges.local.model import Model

                self._loaded = Model(checkpoint.prepare())
            return self._loaded

    @contextmanager
    def _loading(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # The hub, the disk and three libraries each have their own.
            cause = f"`{error.args[0]}` is unknown" if type(error) is KeyError else str(error)
            raise JudgeUnavailable(
                f"The local judge could not load `{self.model}`: {cause.strip().rstrip('.')}."
            ) from error


@dataclass(frozen=True, slots=True)
class _Plan:
    """A question in tokens, and what the reason of each choice will rest on."""

    prompts: list[list[str]]
    replies: list[list[str]]
    bases: list[list[str]]


def _plan(question: Question, reader: "Reader") -> _Plan:
    labels = [option.label for option in question.options]
    wording = [question.text, *question.steps, *(o.description or "" for o in question.options)]
    shared = {"the question": " ".join(wording)}
    shared |= {f"the option {brief(label)}": label for label in labels}
    shared |= {f"`{name}`": prose(value) for name, value in question.evidence.items()}
    unread = sum(_unread_letters(reader, what, text) for what, text in shared.items())
    unread_in_units = [
        _unread_letters(reader, f"{question.unit_name} {number}", prose(unit))
        for number, unit in enumerate(question.units, 1)
    ]
    replies = [reader.tokens(label) for label in labels]
    if alike := [label for label, r in zip(labels, replies, strict=True) if replies.count(r) > 1]:
        raise JudgeError(f"The options {listed(alike)} read the same to the local judge.")

    plan = _Plan([], replies, [])
    written = prompts(question, lambda text: len(reader.tokens(text)))
    for prompt, unread_here in zip(written, unread_in_units or [0], strict=True):
        tokens = reader.tokens(prompt.text)
        if len(tokens) > MAX_TOKENS:
            raise TooLong(
                f"The question and its evidence come to {len(tokens):,} tokens, and the local "
                f"judge reads at most {MAX_TOKENS:,}. {_LARGER_JUDGE}"
            )
        missed = unread + unread_here
        caveat = f"could not read {counted(missed, 'letter')}" if missed else ""
        plan.prompts.append(tokens)
        plan.bases.append([remark for remark in (caveat, prompt.basis) if remark])
    return plan


def _unread_letters(reader: "Reader", what: str, text: str) -> int:
    """How many letters the model must pass over. A name or a symbol is borne; more is an error."""
    unread = reader.unreadable(text)
    if len(unread) > _MAX_UNREADABLE_SHARE * sum(map(str.isalpha, text)):
        raise JudgeError(
            f"The local judge cannot read {what}: its model does not know the script of "
            f"{brief(''.join(unread), 12)}. {_LARGER_JUDGE}"
        )
    return len(unread)


async def _score(model: "Model", plan: _Plan) -> list[list[float]]:
    futures = [asyncio.wrap_future(model.submit(prompt, plan.replies)) for prompt in plan.prompts]
    try:
        return await asyncio.gather(*futures)
    except Exception as error:
        raise JudgeError(f"The local judge's model failed: {error}") from error
    finally:
        for future in futures:
            future.cancel()


def _choice(question: Question, probabilities: list[float], basis: list[str]) -> Choice:
    by_label = {o.label: p for o, p in zip(question.options, probabilities, strict=True)}
    label = max(by_label, key=by_label.__getitem__)
    reason = "; ".join([f"{label} with probability {by_label[label]:.2f}", *basis])
    return Choice(label, reason, by_label)
