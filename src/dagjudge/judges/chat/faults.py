"""What an endpoint's error means: wait, adapt, split the batch, fail the case or stop the run."""

import json
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from typing import Any

from dagjudge.judges.chat.replies import Shape, response_format
from dagjudge.judges.protocol import (
    InvalidReply,
    JudgeError,
    JudgeUnavailable,
    TooLong,
    TransientError,
)

_QUOTA = (
    r"insufficient[_ ](quota|credit|balance|funds)|credit balance|billing_(hard_limit|error)"
    r"|budget[_ ](has been |limit )?exceeded|specified (workspace )?api usage limits"
    r"|spend_limit_reached"
)
_TOO_LONG = (
    r"context[_ ](length|size|window)|maximum context|(prompt|input|request) (is )?too (long|large)"
    r"|too many (input )?tokens|exceeds the maximum number of tokens|weight_exceeds_budget"
)
_FILTERED = r"content[_ ]?(filter|policy|management)|invalid_prompt|prohibited_content"
_BAD_KEY = r"api[_ ]key[_ ](is )?(not valid|invalid)|(invalid|incorrect)[_ ]api[_ ]key"
_BAD_MODEL = (
    r"model_not_found|(invalid|unknown) model|not a valid model|model.{0,80}(not found|not exist)"
    r"|model identifier is invalid|on-demand throughput"
)
_NO_IMAGES = (
    r"(image input|image_url|images?) (is|are) (not|only) supported|unknown variant `image_url`"
    r"|(not|n't|that) support (the )?(image|multimodal|vision)|not a multimodal model"
    r"|required for image input"
)
_BAD_GENERATION = r"json_validate_failed|tool_use_failed"
_CODES = ("code", "type", "status", "reason", "error_type", "error_code")
_QUOTATIONS = ("failed_generation", "flagged_input", "input", "choices")
"""Fields that hold the words of the model or of the case, which never decide anything."""
_ECHO = 8
"""So many characters beside a word, the same as in the prompt, make it a quotation."""
_DEEPEST = 12


class Refused(JudgeError):
    """This case was refused, and no parameter is to blame."""


class Blind(Refused):
    """The endpoint takes no images."""


class Fault:
    """An endpoint's error, and the `prompt` that it answers."""

    def __init__(self, status: int, body: str, headers: Mapping[str, str], prompt: str) -> None:
        self.body, self.prompt = body, prompt
        self.headers = {name.lower(): value for name, value in headers.items()}
        self.fields = list(_fields("", body, 0))
        self.status = self._inner_status() if status == 200 else status

    def _inner_status(self) -> int:
        """OpenRouter reports an error inside a 200 once the model has started."""
        for name, value in self.fields:
            if name == "code" and re.fullmatch(r"[45]\d\d", str(value)):
                return int(value)
        return 400 if self.says(f"invalid_request|model_not_found|{_FILTERED}") else 502

    def field(self, wanted: str) -> Any:
        return next((value for name, value in self.fields if name == wanted), None)

    def says(self, pattern: str, *, strictly: bool = False) -> bool:
        """Whether the endpoint says so in a code or in words of its own.

        An error may quote the case, and a case may well speak of the temperature. With
        `strictly`, words that the case holds anywhere do not count.
        """
        for name, value in self.fields:
            if name in _QUOTATIONS or not isinstance(value, str):
                continue
            # A gateway may put the provider's whole error into its own message.
            for found in re.finditer(pattern, value.partition("failed_generation")[0], re.I):
                is_in_case = strictly and found[0].lower() in self.prompt.lower()
                if name in _CODES or not (is_in_case or _is_echo(found, self.prompt)):
                    return True
        return False

    @property
    def message(self) -> str:
        """The endpoint's own words, followed by those of any provider behind it."""
        names = ("message", "error", "detail", "msg", "raw", "")
        said = (str(value).rstrip(".") for name, value in self.fields if name in names and value)
        text = ": ".join(dict.fromkeys(said)) or self.body
        return " ".join(text.split())[:300].rstrip(".") or "no message"

    @property
    def retry_after(self) -> float | None:
        with suppress(KeyError, ValueError):
            return max(0.0, float(self.headers["retry-after-ms"]) / 1000)
        with suppress(KeyError, ValueError):
            return max(0.0, float(self.headers["retry-after"]))
        with suppress(KeyError, ValueError):
            date = parsedate_to_datetime(self.headers["retry-after"])
            return max(0.0, date.timestamp() - time.time())
        with suppress(ValueError):
            return max(0.0, float(str(self.field("retryDelay")).removesuffix("s")))
        return None

    @property
    def is_spent_quota(self) -> bool:
        return self.says(_QUOTA, strictly=True)

    def classify(self, endpoint: str) -> JudgeError:
        """A plain JudgeError is a refusal that nothing here explains."""
        status, body, wait = self.status, self.body, self.retry_after
        said = f"HTTP {status} from {endpoint}: {self.message}."
        if self.says(_BAD_GENERATION, strictly=True):
            written = str(self.field("failed_generation") or body)
            return InvalidReply("The reply is not JSON of the form asked for.", reply=written)
        if status == 403 and any(map(self.field, ("reasons", "flagged_input", "patterns"))):
            return Refused(f"The endpoint's moderation refused the prompt. {said}", reply=body)
        if status == 402 and wait is not None:
            return TransientError(said, reply=body, retry_after=wait, trouble="overloaded")
        if self.is_spent_quota or (status == 402 and not self.says(_TOO_LONG)):
            return JudgeUnavailable(f"The quota is spent. {said}", reply=body)
        if status == 401 or self.says(_BAD_KEY, strictly=True):
            return JudgeUnavailable(f"The API key is missing or wrong. {said}", reply=body)
        if status == 413 or self.says("too large" if status == 429 else _TOO_LONG):
            return TooLong(f"The prompt is too long for the judge. {said}", reply=body)
        if self.says(_NO_IMAGES, strictly=True):
            return Blind(f"The judge cannot see images. {said}", reply=body)
        if status in (408, 409, 424, 429, 498) or status >= 500:
            trouble: Any = "overloaded" if status in (429, 498, 503, 529) else "failed"
            return TransientError(said, reply=body, retry_after=wait, trouble=trouble)
        if self.says(_FILTERED):
            return Refused(f"The endpoint's content filter refused the prompt. {said}", reply=body)
        if status < 400 or status in (404, 405) or self.says(_BAD_MODEL, strictly=True):
            return JudgeUnavailable(f"The model or the base URL is unknown. {said}", reply=body)
        return JudgeError(said, reply=body)


def _fields(name: str, value: Any, depth: int) -> Iterator[tuple[str, Any]]:
    """Each plain value with its key. A gateway nests the provider's error, as JSON in a text."""
    if name in ("", "raw", "message") and isinstance(value, str):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    if name in _QUOTATIONS or depth > _DEEPEST or not isinstance(value, dict | list):
        yield name, value
        return
    for key, inner in value.items() if isinstance(value, dict) else ((name, v) for v in value):
        yield from _fields(key, inner, depth + 1)


def _is_echo(mention: re.Match[str], prompt: str) -> bool:
    error, (start, end) = mention.string, mention.span()
    before, after = error[max(0, start - _ECHO) : end], error[start : end + _ECHO]
    return any(len(part) == end - start + _ECHO and part in prompt for part in (before, after))


FORCED_TOOL = "a forced tool"
_FORMAT = r"response[_ ]format|json[_ ](schema|object|mode)|schema|structured output|grammar"
_WAYS_BACK: dict[str, tuple[str, Callable[[Mapping[str, Any]], bool]]] = {
    "more than 5 top_logprobs": ("top_logprobs", lambda body: body.get("top_logprobs", 0) > 5),
    "logprobs": ("log_?prob", lambda body: "logprobs" in body),
    "temperature": ("temperature", lambda body: "temperature" in body),
    "seed": (r"\bseed\b", lambda body: "seed" in body),
    "length limits in a schema": (
        "maxlength|(min|max)items",
        lambda body: "maxLength" in str(body.get("response_format")),
    ),
    "json_schema": (_FORMAT, lambda body: "json_schema" in body.get("response_format", ())),
    "response_format": (_FORMAT, lambda body: "response_format" in body),
    FORCED_TOOL: (r"tool_?choice|forc\w+ (a )?tool", lambda body: FORCED_TOOL in body),
    "the system role": (
        r"system.{0,40}(role|message|instruction)|role.{0,60}system|developer instruction",
        lambda body: len(body.get("messages", ())) > 1,
    ),
}
"""What can be left out, the words that blame it, and whether a request has it."""


@dataclass
class Dialect:
    """What an endpoint has refused. It is learnt from errors, never from a table of models."""

    refused: set[str] = field(default_factory=set)

    def learn(self, fault: Fault, sent: Mapping[str, Any]) -> str | None:
        """What in the request the fault blames, which is left out from now on."""
        for feature, (blame, is_in) in _WAYS_BACK.items():
            if is_in(sent) and fault.says(blame):
                self.refused.add(feature)
                return feature
        return None

    def response_format(self, shape: Shape) -> dict[str, Any]:
        """The strictest that the endpoint has not refused."""
        if "json_schema" not in self.refused:
            style: Any = "plain" if "length limits in a schema" in self.refused else "bounded"
            return response_format(shape, style)
        return {"type": "json_object"}

    def adapt(self, wanted: dict[str, Any]) -> dict[str, Any]:
        if not (refused := self.refused):
            return wanted
        body = dict(wanted)
        if "more than 5 top_logprobs" in refused and "top_logprobs" in body:
            body["top_logprobs"] = min(5, body["top_logprobs"])
        if "the system role" in refused:
            system, user = (message["content"] for message in body["messages"])
            is_text = isinstance(user, str)
            both = f"{system}\n\n{user}" if is_text else [{"type": "text", "text": system}, *user]
            body["messages"] = [{"role": "user", "content": both}]
        gone = refused | {"top_logprobs"} if "logprobs" in refused else refused
        return {name: value for name, value in body.items() if name not in gone}
