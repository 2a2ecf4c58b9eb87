"""What a model sent back: its text, its cost, and the probability of each option."""

import json
import math
import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Literal

from pydantic import BaseModel, Field

Ending = Literal["done", "cut", "filtered", "failed"]

_CUT = ("length", "model_length", "max_tokens", "max_output_tokens", "model_context_window")
_FILTERED = (
    *("content_filter", "guardrail_intervened", "refusal", "safety", "image_safety", "recitation"),
    *("prohibited_content", "blocklist", "spii", "sensitive", "model_armor"),
)
_FAILED = ("error", "failed", "abort", "insufficient_system_resource")


def ending_of(reason: str | None) -> Ending:
    """Every provider has its own words for why a reply ended, and Gemini adds details to them."""
    word = (reason or "").lower()
    if word.startswith(_CUT):
        return "cut"
    if word.startswith(_FILTERED):
        return "filtered"
    return "failed" if word.startswith(_FAILED) else "done"


@dataclass(frozen=True, slots=True)
class Usage:
    """`input` includes the `cached` tokens, and `output` those of thinking."""

    input: int | None = None
    output: int | None = None
    cached: int = 0


@dataclass(frozen=True, slots=True)
class Completion:
    text: str
    ending: Ending = "done"
    usage: Usage = Usage()
    refusal: str | None = None
    logprobs: Any = None
    error: Any = None
    """With the ending "failed", what the endpoint says went wrong."""

    @property
    def failure(self) -> str:
        """That error, as the body of a response."""
        return json.dumps({"error": self.error or "The model failed while it replied."})


class _Message(BaseModel):
    content: str | list[dict[str, Any]] | None = None
    refusal: str | None = None
    tool_calls: list[dict[str, Any]] | None = None

    @property
    def text(self) -> str:
        if self.tool_calls:
            calls = (call.get("function") or {} for call in self.tool_calls)
            return "\n".join(str(call.get("arguments", "")) for call in calls)
        if isinstance(content := self.content or "", str):
            return content
        return "".join(part.get("text", "") for part in content if part.get("type") == "text")


class _Choice(BaseModel):
    message: _Message | None = None
    finish_reason: str | None = None
    error: Any = None
    logprobs: Any = None
    """Left as plain data: typing it would cost more than all the rest of a request."""


class _PromptDetails(BaseModel):
    cached_tokens: int | None = None


class ChatUsage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    prompt_tokens_details: _PromptDetails | None = None
    prompt_cache_hit_tokens: int | None = None

    def read(self) -> Usage:
        written, details = self.completion_tokens, self.prompt_tokens_details
        if self.total_tokens and self.prompt_tokens is not None:
            # Gemini and xAI count thinking only in the total.
            written = max(written or 0, self.total_tokens - self.prompt_tokens)
        cached = (details.cached_tokens if details else 0) or self.prompt_cache_hit_tokens or 0
        return Usage(self.prompt_tokens, written, cached)


class ChatCompletion(BaseModel):
    """The layout of OpenAI's chat completions."""

    choices: list[_Choice] = Field(min_length=1)
    usage: ChatUsage | None = None
    system_fingerprint: Any = None
    error: Any = None

    def read(self) -> Completion:
        choice = self.choices[0]
        message, error = choice.message or _Message(), choice.error or self.error
        ending = "failed" if error else ending_of(choice.finish_reason)
        usage = self.usage.read() if self.usage else Usage()
        return Completion(message.text, ending, usage, message.refusal, choice.logprobs, error)


_LEAST_MASS = 0.25
"""With less on all options together, the model meant something else and a grammar forced it."""
_MOST_UNCLEAR = 0.02
"""The share that may lie on tokens that start several options."""
_NO_VALUE = -9999
_STRING = re.compile(rb'("(?:[^"\\]|\\.)*")(\s*:\s*"?)?')

Token = dict[str, Any]


def probabilities(
    logprobs: Any, reply: str, part: slice, key: str, labels: Sequence[str], chosen: Sequence[str]
) -> list[dict[str, float] | None]:
    """For each answer in this part of the reply, in order. None where the tokens leave doubt."""
    unknown: list[dict[str, float] | None] = [None] * len(chosen)
    try:
        tokens: list[Token] = logprobs["content"]
        pieces = list(map(_spelling, tokens))
        # The stream can hold a fence or thinking that the content lacks.
        origin = b"".join(pieces).rfind(reply.encode())
        places = _answer_places(reply[part].encode(), key)
        if origin < 0 or len(places) != len(chosen):
            return unknown
        origin += len(reply[: part.start].encode())
        starts = [0, *accumulate(map(len, pieces))]
        found = []
        for place, label in zip(places, chosen, strict=True):
            index = bisect_right(starts, origin + place) - 1
            lead = pieces[index][: origin + place - starts[index]]
            weights = _weigh(tokens[index:], lead, labels)
            found.append(weights if weights and weights.get(label) else None)
        return found
    except (KeyError, TypeError, ValueError, OverflowError):  # Absent, or not in OpenAI's layout.
        return unknown


def _spelling(token: Token) -> bytes:
    return bytes(token["bytes"]) if token.get("bytes") else str(token["token"]).encode()


def _answer_places(text: bytes, key: str) -> list[int]:
    """Where each value of the key starts, after any opening quote."""
    places, position = [], 0
    while found := _STRING.search(text, position):
        if found[2] and found[1] == f'"{key}"'.encode():
            places.append(found.end())
        position = found.end() - bool(found[2] and found[2].endswith(b'"'))
    return places


def _weigh(tokens: Sequence[Token], lead: bytes, labels: Sequence[str]) -> dict[str, float] | None:
    """Follow the sampled tokens until they tell the options apart, as for 1 and 10."""
    spellings = {
        json.dumps(label, ensure_ascii=False)[1:-1].encode().lower(): label for label in labels
    }
    weights = dict.fromkeys(labels, 0.0)
    said, reach, unclear = b"", 1.0, 0.0
    for token in tokens:
        sampled = _spelling(token)
        rivals = {_spelling(rival): rival["logprob"] for rival in token["top_logprobs"]}
        if not rivals:
            return None
        rivals.setdefault(sampled, token["logprob"])
        if not said and _is_placeholder(rivals):
            return None
        # A tokenizer that has "10" as one token never spells it "1", "0".
        is_whole = any(re.fullmatch(rb"\s*\d\d+", spelling) for spelling in rivals)
        onward = None
        for spelling, logprob in rivals.items():
            if said:
                start = said + spelling.lower()
            elif spelling.lstrip().startswith(lead.strip()):
                start = spelling.lstrip()[len(lead.strip()) :].lstrip().lower()
            else:
                continue
            meant = _meant(start, spellings, is_whole)
            if len(meant) == 1:
                weights[meant[0]] += reach * math.exp(logprob)
            elif meant and spelling == sampled:
                onward = start, reach * math.exp(logprob)
            elif meant:
                unclear += reach * math.exp(logprob)
        if not onward:
            break
        said, reach = onward
    total = sum(weights.values())
    if not total >= _LEAST_MASS or unclear > _MOST_UNCLEAR * total:
        return None
    return {label: weight / total for label, weight in weights.items()}


def _is_placeholder(rivals: dict[bytes, float]) -> bool:
    """DeepSeek may give 0 for the sampled token and -9999 for all others, whatever its doubt."""
    return len(rivals) > 1 and sum(logprob > _NO_VALUE for logprob in rivals.values()) == 1


def _meant(start: bytes, spellings: dict[bytes, str], is_whole: bool) -> list[str]:
    """The options that an answer which starts so can still become."""
    if not start:
        return []
    if is_whole and start in spellings:
        return [spellings[start]]
    return [
        label
        for spelling, label in spellings.items()
        if spelling.startswith(start)
        or (start.startswith(spelling) and _ends(start[len(spelling) :], spelling))
    ]


def _ends(rest: bytes, spelling: bytes) -> bool:
    return rest.startswith(b'"') or (spelling.isdigit() and rest[:1] in b",} \n")
