"""What an endpoint has refused. It is learnt from its errors, never from a table of models."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from dagjudge.judges.openai.shapes import Shape, prepared

_ECHO = 8
"""So many characters beside a word, the same as in the prompt, make it a quotation."""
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
    "the system role": (
        r"system.{0,40}(role|message|instruction)|role.{0,60}system|developer instruction",
        lambda body: body["messages"][0]["role"] == "system",
    ),
}
"""What can be left out, the words that blame it, and whether a request has it."""


@dataclass
class Dialect:
    refused: set[str] = field(default_factory=set)

    def learn(self, error: str, sent: Mapping[str, Any]) -> str | None:
        """What in the request the error blames, which is left out from now on."""
        prompt = "\n".join(message["content"] for message in sent["messages"])
        for feature, (blame, is_in) in _WAYS_BACK.items():
            mentions = re.finditer(blame, error, re.IGNORECASE)
            if is_in(sent) and not all(_is_echo(mention, prompt) for mention in mentions):
                self.refused.add(feature)
                return feature
        return None

    def adapt(self, wanted: Mapping[str, Any], shape: Shape) -> dict[str, Any]:
        body, refused = dict(wanted), self.refused
        if "json_schema" not in refused:
            bounded = "length limits in a schema" not in refused
            body["response_format"] = prepared(shape, bounded=bounded)[1]
        elif "response_format" not in refused:
            body["response_format"] = {"type": "json_object"}
        if "more than 5 top_logprobs" in refused and "top_logprobs" in body:
            body["top_logprobs"] = min(5, body["top_logprobs"])
        if "the system role" in refused:
            content = "\n\n".join(message["content"] for message in body["messages"])
            body["messages"] = [{"role": "user", "content": content}]
        gone = refused | {"top_logprobs"} if "logprobs" in refused else refused
        return {name: value for name, value in body.items() if name not in gone}


def _is_echo(mention: re.Match[str], prompt: str) -> bool:
    """An error may quote the case, and a case may well speak of the temperature."""
    error, (start, end) = mention.string, mention.span()
    before, after = error[max(0, start - _ECHO) : end], error[start : end + _ECHO]
    return any(len(part) == end - start + _ECHO and part in prompt for part in (before, after))
