"""The one redaction of keys, for all that is stored or shown. Rules judge the original text.

A secret is a judge's key, the value of an environment variable whose name says that it is one,
or a secret argument of a watched call.
"""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import takewhile
from operator import eq
from typing import Any

_SECRET_NAME = re.compile(
    r"(?:^|_)(?:(?:api|access|secret|private|auth|subscription)_?key|token|secret|password|passwd"
    r"|passphrase|credentials?|authorization|bearer|cookies?)$"
)
_KEY_IN_AN_ERROR = re.compile(r"\bsk-[\w-]{20,}|(?<=Bearer )[\w.~+/=-]{20,}", re.ASCII)
_SHORTEST = 8
"""A shorter value is a placeholder, such as "none", and would be found in ordinary words."""
_LONG = 16
"""From this length a value is no ordinary word. A quotation that was cut is found by as much."""

_known: dict[str, str] = {}
"""The start of each secret, by the whole of it."""
_of_this_call: ContextVar[tuple[tuple[str, str], ...]] = ContextVar("secrets", default=())
_variables_seen = -1


def is_secret(name: str, value: object) -> bool:
    """Whether a variable, an argument or a field holds a secret, as `apiKey` does."""
    if isinstance(value, int | float | list):
        return False
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|\W", "_", name).lower()
    is_long_word = isinstance(value, str) and len(value) >= _LONG and " " not in value
    return bool(_SECRET_NAME.search(words)) or (is_long_word and f"_{words}".endswith("_key"))


def add_secrets(secrets: Iterable[str]) -> None:
    """Redact these from now on, in the whole process."""
    _known.update(_starts(secrets))


def add_environment() -> None:
    """Learn the environment's secrets. A variable that is added later is also noticed."""
    global _variables_seen
    _variables_seen = len(os.environ)
    add_secrets(
        value
        for name, value in os.environ.copy().items()
        if is_secret(name, value) and not value.startswith("/")
    )


@contextmanager
def also_redacting(secrets: Iterable[str]) -> Iterator[None]:
    """Redact these inside the block only, since a service may see a new one with each call."""
    token = _of_this_call.set(tuple(_starts(secrets)))
    try:
        yield
    finally:
        _of_this_call.reset(token)


def holds_secret(text: str) -> bool:
    return any(start in text for _, start in _secrets())


def redacted(text: str) -> str:
    """The text with each secret masked. Its length stays, so that places in it stay right."""
    for secret, start in _secrets():
        while (at := text.find(start)) >= 0:
            length = sum(takewhile(bool, map(eq, secret, text[at : at + len(secret)])))
            text = text[:at] + _mask(length) + text[at + length :]
    return text


def redacted_error(text: str) -> str:
    """As `redacted`. An exception may also quote a key that is known only by its shape."""
    return _KEY_IN_AN_ERROR.sub(lambda found: _mask(len(found[0])), redacted(text))


def redacted_data(data: Any) -> Any:
    """JSON data with every text in it redacted."""
    if isinstance(data, dict):
        return {redacted(key): redacted_data(item) for key, item in data.items()}
    if isinstance(data, list):
        return list(map(redacted_data, data))
    return redacted(data) if isinstance(data, str) else data


def _secrets() -> tuple[tuple[str, str], ...]:
    if len(os.environ) != _variables_seen:
        add_environment()
    return *_known.items(), *_of_this_call.get()


def _starts(secrets: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each value that can be a secret, also as JSON spells it, with the part to search for."""
    for secret in map(str.strip, secrets):
        is_word = len(secret) < _LONG and (secret.isalpha() or secret.isdigit())
        if len(secret) >= _SHORTEST and not is_word and "***" not in secret:
            for spelling in (secret, json.dumps(secret, ensure_ascii=False)[1:-1]):
                yield spelling, spelling[:_LONG]


def _mask(length: int) -> str:
    return "[key".ljust(length - 1, "*") + "]"
