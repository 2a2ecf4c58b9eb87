"""What a model sent back: its text, its cost, and the probability of each option."""

import json
import math
import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Literal

Ending = Literal["done", "cut", "filtered", "failed"]

_CUT = ("length", "model_length", "max_tokens", "max_output_tokens", "model_context_window")
_FILTERED = (
    *("content_filter", "guardrail_intervened", "refusal", "safety", "image_safety", "recitation"),
    *("prohibited_content", "blocklist", "spii", "sensitive", "model_armor"),
)
_FAILED = ("error", "failed", "abort", "insufficient_system_resource")


def _ending_of(reason: str | None) -> Ending:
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


@dataclass(frozen=True, kw_only=True)
class ResponseLayout:
    """Where an API's response holds each part. The defaults are those of chat completions.

    A place is a path, in which `*` stands for each item of a list. Where a part has several
    places, its texts are joined, and its counts of input or output are added up.
    """

    calls: str = "choices.0.message.tool_calls.*.function.arguments"
    text: str = "choices.0.message.content choices.0.message.content.*.text"
    refusal: str = "choices.0.message.refusal"
    ending: str = "choices.0.finish_reason"
    good_ending: str | None = None
    """Where it is set, any other ending that is not understood counts as a refusal."""
    input: str = "usage.prompt_tokens"
    output: str = "usage.completion_tokens"
    cached: str = "usage.prompt_tokens_details.cached_tokens usage.prompt_cache_hit_tokens"

    def read(self, response: Any) -> Completion:
        calls = _found(response, self.calls)
        written = (c if isinstance(c, str) else json.dumps(c, ensure_ascii=False) for c in calls)
        text = "\n".join(written) or "".join(_found(response, self.text, str))
        reason = next(iter(_found(response, self.ending, str)), None)
        error = next(filter(None, _found(response, "choices.0.error error")), None)
        ending = "failed" if error else _ending_of(reason)
        refusal = "".join(_found(response, self.refusal, str))
        if reason and ending == "done" and self.good_ending not in (None, reason):
            refusal = f"The model ended its reply with {reason}."
        logprobs = next(iter(_found(response, "choices.0.logprobs")), None)
        return Completion(text, ending, self.usage(response), refusal, logprobs, error)

    def usage(self, response: Any) -> Usage:
        read, written, total, cached = (
            [
                int(number)
                for number in _found(response, paths, int | float)
                if math.isfinite(number)
            ]
            for paths in (self.input, self.output, "usage.total_tokens", self.cached)
        )
        if read and total:  # Gemini and xAI count thinking only in the total.
            written = [max(sum(written), total[0] - sum(read))]
        return Usage(
            sum(read) if read else None, sum(written) if written else None, max(cached, default=0)
        )


def _found(data: Any, paths: str, kind: Any = object) -> list[Any]:
    found = []
    for path in paths.split():
        values = [data]
        for step in path.split("."):
            if step in ("*", "0"):
                lists = (v[: 1 if step == "0" else None] for v in values if isinstance(v, list))
                values = [item for items in lists for item in items if not _is_thought(item)]
            else:
                values = [value.get(step) for value in values if isinstance(value, dict)]
        found += [value for value in values if value is not None and isinstance(value, kind)]
    return found


def _is_thought(part: Any) -> bool:
    """Some APIs keep thinking beside the reply, under the same names."""
    return isinstance(part, dict) and bool(
        part.get("thought") or part.get("type") in ("reasoning", "thinking")
    )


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
