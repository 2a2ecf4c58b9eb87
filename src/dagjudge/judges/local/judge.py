"""The local judge: it sends each request to the small model that suits it."""

import asyncio
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict, fields
from functools import partial
from importlib.util import find_spec
from typing import Any

from dagjudge.errors import lacks_extra, listed
from dagjudge.judges.base import Judge
from dagjudge.judges.local import embedding as embeddings
from dagjudge.judges.local import models, topics
from dagjudge.judges.local.answers import Answer, Outcome, gathered
from dagjudge.judges.local.batcher import share_cores
from dagjudge.judges.local.checkpoint import CONVERSION_VERSION, Checkpoint
from dagjudge.judges.local.entailment import as_prompt
from dagjudge.judges.local.support import checker
from dagjudge.judges.local.t5 import chooser
from dagjudge.judges.local.t5.prompts import PROMPT_VERSION, prompts
from dagjudge.judges.protocol import (
    Call,
    Choice,
    Embedding,
    Instruction,
    JudgeError,
    JudgeUnavailable,
    Question,
    Request,
)
from dagjudge.model.values import plain

DEFAULT_MODEL = models.T5.name
_EXTRA = ("ctranslate2", "huggingface_hub", "numpy", "safetensors", "tokenizers")
_NEEDS = ("choose", "support", "embed")


class LocalJudge(Judge):
    """Small models on the CPU, with no key.

    `model` is a T5-family model, named as on the Hugging Face hub or by its folder. It answers
    every question but those that ask support, which go to an entailment model. A third kind of
    model gives embeddings. Set the attribute `offline` to forbid downloads.
    """

    can_write = False
    concurrency = 256
    """Only prompts of equal length share a batch, so it takes many at once to fill one."""

    def __init__(self, model: str = DEFAULT_MODEL) -> None:
        if not all(map(find_spec, _EXTRA)):
            other = "Or choose another judge with `--judge openai:MODEL`."
            raise JudgeUnavailable(f"{lacks_extra('The local judge', 'local')} {other}")
        self.model = str(model)
        self.name = "local" if self.model == DEFAULT_MODEL else f"local:{self.model}"
        self._models = models.Models(self.model)
        self._threads = ThreadPoolExecutor(share_cores()[0], thread_name_prefix="dagjudge-local")

    def __reduce__(self) -> tuple[type["LocalJudge"], tuple[str]]:
        return type(self), (self.model,)

    def __repr__(self) -> str:
        return f"LocalJudge({self.model!r})"

    @property
    def offline(self) -> bool:
        """Whether a model that is not on this machine is an error instead of a download."""
        return self._models.offline

    @offline.setter
    def offline(self, offline: bool) -> None:
        self._models.offline = offline

    def load(self, needs: Collection[str] = ("choose",)) -> None:
        """Download, convert and load models now. Otherwise the first request for each does.

        `needs` holds any of "choose", "support" and "embed". The model for "support" depends on the
        language of the cases, so it is always left to the first question that needs it.
        """
        if unknown := sorted(set(needs).difference(_NEEDS)):
            raise ValueError(f"`needs` may hold {listed(_NEEDS)}, not {listed(unknown, 'or')}.")
        if "choose" in needs:
            self._models.t5()
        if "embed" in needs:
            self._models.encoder(models.EMBEDDING)

    def fingerprint(self, request: Request) -> dict[str, Any]:
        """Everything that the reply to a request depends on."""
        if isinstance(request, Embedding):
            return _fingerprint([models.EMBEDDING], embeddings.VERSION, request.text)
        asked = {f.name: getattr(request, f.name) for f in fields(request) if f.compare}
        # Pairs, because the order of the evidence is part of the prompt.
        asked["evidence"] = list(request.evidence.items())
        if isinstance(request, Question):
            asked["options"] = [asdict(option) for option in request.options]
            if request.asks == "support":
                return _fingerprint([models.ENGLISH, models.MULTILINGUAL], checker.VERSION, asked)
            if self._is_about_topic(request):
                return _fingerprint([models.MULTILINGUAL], topics.VERSION, asked)
        return {
            "model": self.model,
            "revision": self._models.t5_checkpoint().revision,
            "version": [CONVERSION_VERSION, PROMPT_VERSION],
            "request": plain(asked),
        }

    def prompts(self, request: Request) -> list[str]:
        """What a model would be shown for the request. No weights are fetched."""
        if isinstance(request, Embedding):
            return [request.text]
        if not isinstance(request, Question):
            return []
        if request.asks == "support":
            claims = map(checker.Checker(request).claim, request.units)
            return [as_prompt(c.premise, c.text) for c in claims if isinstance(c, checker.Claim)]
        if self._is_about_topic(request):
            return [as_prompt(*pair) for pair in topics.pairs(request)]
        reader = self._models.t5_reader()
        return [prompt.text for prompt in prompts(request, lambda text: len(reader.tokens(text)))]

    async def choose(self, question: Question) -> Sequence[Choice]:
        """The likeliest option for each unit, with every option's probability."""
        with self._recording_failure(question):
            answers = await self._answers(question)
        self._record(question, sum(answer.tokens for answer in answers))
        return [answer.choice for answer in answers]

    async def embed(self, embedding: Embedding) -> list[float]:
        """A vector of length 1 for the text. Texts that mean the same have close vectors."""
        job = partial(embeddings.embed, embedding.text, self._models)
        with self._recording_failure(embedding):
            [(vector, tokens)] = await self._run(job)
        self._record(embedding, tokens)
        return vector

    async def write(self, instruction: Instruction) -> str:
        """Refuse: a model this small writes nothing that a score should rest on."""
        raise JudgeError(
            "The local judge only chooses among options and cannot write. "
            "Name another judge in the node's `judge` setting, or use `--judge openai:MODEL`."
        )

    async def _answers(self, question: Question) -> list[Answer]:
        if question.asks == "support":
            check = (await asyncio.to_thread(checker.Checker, question)).check
            return await self._run(*(partial(check, unit, self._models) for unit in question.units))
        if self._is_about_topic(question):
            return await self._run(partial(topics.choose, question, self._models))
        return await chooser.choose(question, self._models)

    def _is_about_topic(self, question: Question) -> bool:
        # A model that the user names may know the script, and then it answers for itself.
        return self.model == DEFAULT_MODEL and topics.is_about_topic(question)

    async def _run(self, *jobs: Callable[[], Outcome]) -> list[Outcome]:
        return await gathered(self._threads.submit(job) for job in jobs)

    def _record(self, request: Request, tokens: int) -> None:
        request.calls.append(Call(judge=self.name, input_tokens=tokens, output_tokens=0, cost=0.0))

    @contextmanager
    def _recording_failure(self, request: Request) -> Iterator[None]:
        try:
            yield
        except JudgeError as error:
            request.calls.append(Call(judge=self.name, cost=0.0, note=str(error)))
            raise


def _fingerprint(used: list[Checkpoint], version: int, asked: Any) -> dict[str, Any]:
    return {
        "models": {checkpoint.name: checkpoint.revision for checkpoint in used},
        "version": [CONVERSION_VERSION, version],
        "request": plain(asked),
    }
