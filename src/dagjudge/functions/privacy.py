"""Personal data that has a fixed form, found without a judge and never repeated."""

import re
from collections.abc import Iterator, Sequence
from importlib import import_module
from typing import Any, NamedTuple

from dagjudge.model.values import brief, describe

_EMAIL = re.compile(
    r"(?<![A-Za-z0-9._%+-])[A-Za-z0-9._%+-]{1,64}@(?:[A-Za-z0-9-]{1,63}\.){1,8}"
    r"(?!(?:png|jpe?g|gif|svg|webp)\b)[A-Za-z]{2,}"  # "logo@2x.png" is a file.
)
# Not `\b`, which finds no edge between a number and a Korean particle.
_START, _END = r"(?<![0-9A-Za-z])(?<!\d\.)", r"(?![0-9A-Za-z]|\.\d)"
_CARD = r"(?:2[2-7]|[3-6]\d)\d\d(?:\d{10,15}|(?:[ -]\d{4}){3}(?:[ -]\d{3})?|[ -]\d{6}[ -]\d{4,5})"
_NUMBERS = (
    ("IBAN", "iban", r"[A-Za-z]{2}\d\d(?: ?[A-Za-z0-9]{4}){2,7}(?: ?[A-Za-z0-9]{1,3})?"),
    ("Korean resident number", "kr.rrn", r"\d{6}-[1-8]\d{6}"),
    ("Chinese resident number", "cn.ric", r"\d{17}[\dXx]"),
    ("card number", "luhn", _CARD),
    ("US social security number", "us.ssn", r"\d{3}-\d\d-\d{4}"),
)
"""Each kind, the module of `stdnum` that validates it, and how it is written."""
_PLAIN = str.maketrans(
    dict.fromkeys("\xa0\u2009\u202f\u3000", " ")
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2212", "-")
    | {chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}  # Full-width forms.
)


class _Found(NamedTuple):
    start: int
    end: int
    kind: str


def personal_data(text: str, region: str | None = None, allowed: Sequence[str] = ()) -> list[str]:
    """The kind of each email address, card, account, identity or phone number in a text.

    With `region`, such as "US", that country's phone numbers count without their "+" prefix too.
    `allowed` lists the addresses and numbers that are no secret.
    """
    return [found.kind for found in _find(text, region, allowed)]


def personal_data_ranges(
    text: str, region: str | None = None, allowed: Sequence[str] = ()
) -> list[tuple[int, int]]:
    """The start and end of each thing that `personal_data` names."""
    return [(found.start, found.end) for found in _find(text, region, allowed)]


def _find(text: str, region: str | None, allowed: Sequence[Any]) -> list[_Found]:
    import phonenumbers

    if region is not None and (region := region.upper()) not in phonenumbers.SUPPORTED_REGIONS:
        raise ValueError(f'`region` must be a country code such as "US", not {brief(region)}.')
    for each in allowed:
        if not isinstance(each, str):
            raise ValueError(f"`allowed` must hold text, not {describe(each)}.")
    public = {key for each in allowed for _, key in _candidates(each, region)}
    kept: list[_Found] = []
    end = 0
    for found, key in sorted(_candidates(text, region), key=lambda c: (c[0].start, -c[0].end)):
        if found.start >= end:  # The digits of an IBAN may also pass for a card's.
            end = found.end
            kept += [] if key in public else [found]
    return kept


def _candidates(text: str, region: str | None) -> Iterator[tuple[_Found, str]]:
    """Each find, with a key that all its spellings share."""
    import phonenumbers

    text = text.translate(_PLAIN)
    for match in _EMAIL.finditer(text):
        yield _Found(*match.span(), "email address"), match[0].lower()
    for kind, module, pattern in _NUMBERS:
        # In a lookahead, so that a wrong candidate does not hide one that starts inside it.
        for match in re.finditer(f"{_START}(?=({pattern}){_END})", text):
            if number := _valid_start(match[1], import_module(f"stdnum.{module}")):
                found = _Found(match.start(), match.start() + len(number), kind)
                yield found, _compact(number)
    # By default, the matcher gives up after a number of wrong candidates.
    for phone in phonenumbers.PhoneNumberMatcher(text, region, max_tries=len(text)):
        key = phonenumbers.format_number(phone.number, phonenumbers.PhoneNumberFormat.E164)
        yield _Found(phone.start, phone.end, "phone number"), key


def _valid_start(written: str, validator: Any) -> str | None:
    """The number, without a word or a security code that its pattern took for a last group."""
    while not validator.is_valid(_compact(written)):
        written = written.rpartition(" ")[0]
        if len(_compact(written)) < 15:
            return None
    return written


def _compact(number: str) -> str:
    return re.sub("[ -]", "", number).upper()
