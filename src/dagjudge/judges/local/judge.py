"""The local judge: it gives each kind of request to the small model that suits it."""

import asyncio
import math
import sys
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, fields
from functools import partial
from importlib.util import find_spec
from itertools import pairwise
from typing import Any, TypeVar

from dagjudge.errors import lacks_extra
from dagjudge.judges.base import Judge
from dagjudge.judges.local import models
from dagjudge.judges.local.evidence import prose
from dagjudge.judges.local.support import Checker, likeliest
from dagjudge.judges.local.text import is_english
from dagjudge.judges.protocol import (
    Choice,
    Embedding,
    JudgeError,
    JudgeNeed,
    JudgeUnavailable,
    Question,
    Request,
)
from dagjudge.model.result import JudgeCall
from dagjudge.model.values import plain

_NOT_READ = ("images", "examples", "asks")
_VERSIONS = {"support": 2, "topic": 1, "embed": 1}
"""What the local judge answers. Raise a number when those answers change, to outdate the cache."""
_EXTRA = ("huggingface_hub", "onnx", "onnxruntime", "safetensors", "tokenizers")
_NAME_A_JUDGE = (
    "Name a judge with `--judge openai:MODEL`, or with `judge=` in Python. For a server on this "
    "machine, such as Ollama, add `--base-url http://localhost:11434/v1`."
)
_REFUSAL = (
    "The local judge, which is the default, answers only `asks support`, "
    f"`asks topic` and `similar`. {_NAME_A_JUDGE}"
)
_EMBEDDING_WINDOW = 126
"""The model was trained on texts of 128 tokens, with the marks that start and end them."""
Answer = TypeVar("Answer")


class LocalJudge(Judge):
    """Small models on the CPU, with no key, for `asks support`, `asks topic` and `similar`."""

    name = "local"
    can_write = False
    batch_size = sys.maxsize
    """A question is never split, since the length of the whole answer is weighed."""

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(models.WORKERS, thread_name_prefix="dagjudge-local")

    def __reduce__(self) -> tuple[type["LocalJudge"], tuple[()]]:
        return type(self), ()

    def cannot_answer(self, need: JudgeNeed) -> str | None:
        if need.verb not in _VERSIONS:
            return _REFUSAL
        if not all(map(find_spec, _EXTRA)):
            return f"{lacks_extra('The local judge', 'local')} Or use another. {_NAME_A_JUDGE}"
        return None

    def load(self, needs: Collection[str] = ()) -> None:
        """Load the embedding model. Which entailment model is needed depends on the cases."""
        if "embed" in needs:
            models.load(models.EMBEDDING)

    def fingerprint(self, request: Request) -> dict[str, Any]:
        if isinstance(request, Question) and request.asks:
            names = [f.name for f in fields(request) if f.compare and f.name not in _NOT_READ]
            asked: Any = {name: getattr(request, name) for name in names}
            # Pairs, because the order of the evidence is part of the premise.
            asked["evidence"] = list(request.evidence.items())
            asked["options"] = [asdict(option) for option in request.options]
            version, used = _VERSIONS[request.asks], [models.ENGLISH, models.MULTILINGUAL]
            if request.asks == "topic":
                used = [_topic_model(request)]
        else:
            asked, version, used = request.text, _VERSIONS["embed"], [models.EMBEDDING]
        return {
            "models": {checkpoint.name: checkpoint.revision for checkpoint in used},
            "version": [models.CONVERSION_VERSION, version],
            "request": plain(asked),
        }

    def prompts(self, request: Request) -> list[str]:
        if not isinstance(request, Question):
            return [request.text]
        pairs = Checker(request).pairs() if request.asks == "support" else _topic_pairs(request)
        return [f"Premise: {premise}\nHypothesis: {hypothesis}" for premise, hypothesis in pairs]

    async def choose(self, question: Question) -> Sequence[Choice]:
        """The likeliest option for each unit, with every option's probability."""
        if question.asks == "topic":
            return await self._run(question, [partial(_choose_topic, question)])
        if question.asks != "support":
            raise JudgeUnavailable(_REFUSAL)
        checker = await asyncio.to_thread(Checker, question)
        return await self._run(question, [partial(checker.check, c) for c in checker.claims])

    async def embed(self, embedding: Embedding) -> list[float]:
        """A vector of length 1 for the text. Texts that mean the same have close vectors."""
        [vector] = await self._run(embedding, [partial(_embed, embedding.text)])
        return vector

    async def _run(
        self, request: Request, jobs: Sequence[Callable[[], tuple[Answer, int]]]
    ) -> list[Answer]:
        """Run jobs that each give an answer and a count of tokens, and record one call."""
        futures = [asyncio.wrap_future(self._threads.submit(job)) for job in jobs]
        try:
            outcomes = await asyncio.gather(*futures)
        except Exception as error:
            request.calls.append(JudgeCall(judge=self.name, cost=0.0, note=str(error)))
            if isinstance(error, JudgeError):
                raise
            raise JudgeError(f"The local judge's model failed: {error}") from error
        finally:
            for future in futures:  # After a failure or a cancellation, waiting jobs never run.
                future.cancel()
        tokens = sum(count for _, count in outcomes)
        request.calls.append(
            JudgeCall(judge=self.name, input_tokens=tokens, output_tokens=0, cost=0.0)
        )
        return [answer for answer, _ in outcomes]


def _topic_pairs(question: Question) -> list[tuple[str, str]]:
    """A premise and a hypothesis for each option."""
    text = prose(list(question.evidence.values()))
    topics = (
        f"{o.label} ({o.description})" if o.description else o.label for o in question.options
    )
    return [(text, f"This text is about {topic}.") for topic in topics]


def _topic_model(question: Question) -> models.Checkpoint:
    labels = " ".join(f"{o.label} {o.description or ''}" for o in question.options)
    english = is_english(prose(list(question.evidence.values())), labels)
    return models.ENGLISH if english else models.MULTILINGUAL


def _choose_topic(question: Question) -> tuple[Choice, int]:
    """The topic that the text most entails and least contradicts."""
    model = models.load(_topic_model(question))
    results = [models.entailment(model, *pair) for pair in _topic_pairs(question)]
    odds = [math.exp((result.entailed - result.contradicted) / 2) for result in results]
    shares = {o.label: odd / sum(odds) for o, odd in zip(question.options, odds, strict=True)}
    return likeliest(shares), sum(result.tokens for result in results)


def _embed(text: str) -> tuple[list[float], int]:
    """A long text is read in equal parts, whose vectors are averaged, so none of it is left out."""
    model = models.load(models.EMBEDDING)
    start, *tokens, end = model.tokens(text)
    parts = max(1, math.ceil(len(tokens) / _EMBEDDING_WINDOW))
    cuts = [len(tokens) * part // parts for part in range(parts + 1)]
    vectors = [model.run([start, *tokens[low:high], end]) for low, high in pairwise(cuts)]
    total = [sum(numbers) for numbers in zip(*vectors, strict=True)]
    length = math.hypot(*total)
    return [round(number / length, 6) for number in total], len(tokens) + 2 * parts
