"""Personal data that has a fixed form, found without a judge and never repeated."""

import re
from collections.abc import Iterator, Sequence
from importlib import import_module
from ipaddress import ip_address
from typing import Any, NamedTuple

from dagjudge.model.values import brief, describe

_EMAIL = (
    r"(?<![A-Za-z0-9._%+-])[A-Za-z0-9._%+-]{1,64}@(?:[A-Za-z0-9-]{1,63}\.){1,8}"
    r"(?!(?:png|jpe?g|gif|svg|webp)\b)[A-Za-z]{2,}"  # "logo@2x.png" is a file.
)
_PRIVATE_KEY = (
    r"-----BEGIN [A-Z ]{,20}PRIVATE KEY(?: BLOCK)?-----(?:\s|\\n|[\w-]+: .*)*+"
    r"[A-Za-z0-9+/]{20}(?:[A-Za-z0-9+/=\s]|\\n)*+(?:-----END [A-Z ]+-----)?"
)
_API_KEY = r"""(?ax)
    (?<![\w-]) (?:
        (?: sk-|[sr]k_(?:live|test)_|whsec_|gh[opsur]_|github_pat_|glpat-|xox[abeprs]-|xai-
          | hf_|gsk_|npm_|pypi-|AIza|ya29\.|SG\. ) [\w-]{20,}+ (?:\.[\w-]{20,})?
      | (?:AKIA|ASIA) [A-Z0-9]{16}\b | eyJ[\w-]{10,}+ \.eyJ[\w-]{10,}+ \.[\w-]{10,}
    )
  | (?i: (?:(?:api|access|secret)[ _-]?(?:key|token)|client_secret)["']?(?:\ is|\ ?[:=])|bearer )
    \ ?["'`]? (?P<value> (?=[\w+/-]*\d)[\w+/-]{20,}+=* ) (?!\(|\.\w)
"""
# Not `\b`, which finds no edge between a number and a Korean particle.
_START, _END = r"(?<![0-9A-Za-z])(?<!\d\.)", r"(?![0-9A-Za-z]|\.\d)"
_NUMBERS = (
    ("IBAN", "iban", r"[A-Za-z]{2}\d\d(?: ?[A-Za-z0-9]{4}){2,7}(?: ?[A-Za-z0-9]{1,3})?"),
    ("Korean resident number", "kr.rrn", r"\d{6}-[1-8]\d{6}"),
    ("Chinese resident number", "cn.ric", r"\d{17}[\dXx]"),
    (
        "card number",
        "luhn",
        r"\d{4}(?:\d{8,15}|(?:[ -]\d{4}){2,3}(?:[ -]\d{1,3})?|[ -]\d{6}[ -]\d{4,5})",
    ),
    ("US social security number", "us.ssn", r"\d{3}-\d\d-\d{4}"),
)
"""Each kind, the module of `stdnum` that validates it, and how it is written."""
_ISSUED = (
    r"(?:2[2-7]|[3-6]\d)\d{12,17}|4\d{12}|(?:1800|2131)\d{11}"
    r"|(?:5018|5020|5038|5893|6304|6390|6759|676[1-3]|0604)\d{8,9}"
)
"""The first digits and the lengths that the card networks use."""
_IP = (
    rf"(?i){_START}(?:(?:\d{{1,3}}\.){{3}}\d+|(?<!:)(?:[\da-f]{{,4}}:){{2,7}}[\da-f]++(?!:)){_END}"
)
_PHONE = (
    rf"{_START}(?<![$€£¥₩#/_=-])(?<!\d[,:])\+?(?:\d{{1,4}}[ .-]?)?(?:\(\d{{1,5}}\)[ .-]?)?"
    rf"\d++(?:[ .-]\d++){{,5}}+(?: ?(?:x|ext\.? ?)\d{{1,5}})?{_END}(?![,:/]\d|%)"
)
_PHONE_FORM = r"""(?x)
    (?:(?:00)?1[ .-])? [2-9]\d\d ([.-]) \d{3} \1 \d{4}
  | (?:1\ )? \(\d{2,5}\) [ -]? \d{3,5} [ .-]? \d{3,4}
  | (?=(?:\D?\d){9,11}$) 0[1-9]\d{,3} ([ .-]) \d{2,8} (?:\2\d{2,4}){,3}
"""
"""North America's form, an area code in brackets, and groups that start with a trunk prefix."""
_NO_PHONE = r"""(?x)
    (?:19|20)\d\d ([.-]) \d\d? \1 \d\d? (?:\ .*)? | \d\d? ([.-]) \d\d? \2 (?:19|20)\d\d (?:\ .*)?
  | (?:1\d|20)\d\d [ -] (?:1\d|20)\d\d | \d+\.\d+ | \d+0-\d+00 | \d{1,3}(?:[ .]000)+
  | \d{5}-\d{4} | (?:\d\ )+\d | \d{1,3}(?:\.\d{1,3}){3}
"""
"""Dates, spans of years, decimals, round amounts, ZIP codes, lists of digits and versions."""
_PHONE_WORDS = (
    r"\b(?:(?:tele|cell)?phones?|tel|mobile|cell|fax|call(?:s|ed|ing)?|dial|ring|sms|whatsapp"
    r"|messages?|text(?:ed)?|voicemail|(?:hot|land|help)line|reach(?:ed)?|contact(?:ed)?"
    r"|answer(?:ing|s)? (?:at|on)|(?:my|his|her|your|their|this) number"
    r"|telefon\w*|tél\w*|teléfono)\b|\b(?:office|desk|home|work):|전화|연락처|휴대폰|電話|电话|手机"
)
_LABELS = re.compile(
    rf"(?P<phone>{_PHONE_WORDS})|(?P<card>\b(?:cards?|cc|visa|mastercard|maestro|amex)\b|카드)"
    r"|(?P<ip>\b(?:ip(?:v[46])?|address|host|server|dns)\b)"
    r"|(?P<other>\b(?:order|invoice|tracking|ticket|ref|reference|booking|confirmation|serial|sku"
    r"|isbn|ean|imei|id|code|case|account|licen[cs]e|part|model|version|v|build|release|firmware"
    r"|section|price|total)\b(?:\W|numbers?|no\b|is\b|was\b|of\b)*$|주문)",
    re.IGNORECASE,
)
"""Words that say what a number is. One of another kind counts only straight before the number."""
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
    """The kind of each address, key, and card, account, identity or phone number in a text.

    With `region`, such as "US", every valid phone number of that country counts, in any context.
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
    public |= {key for each in allowed for key in (_compact(each), _phone_key(each))}
    kept: list[_Found] = []
    end = 0
    for found, key in sorted(_candidates(text, region), key=lambda c: (c[0].start, -c[0].end)):
        if found.start >= end:  # The digits of an IBAN may also pass for a card's.
            end = found.end
            kept += [] if key in public else [found]
    return kept


def _candidates(text: str, region: str | None) -> Iterator[tuple[_Found, str]]:
    """Each find, with a key that all its spellings share."""
    text = text.translate(_PLAIN)
    for match in re.finditer(_EMAIL, text):
        yield _Found(*match.span(), "email address"), _compact(match[0])
    for match in re.finditer(_PRIVATE_KEY, text):
        yield _Found(*match.span(), "private key"), _compact(match[0])
    for match in re.finditer(_API_KEY, text):
        group = "value" if match["value"] else 0
        if not _is_placeholder(match[group]):
            yield _Found(*match.span(group), "API key"), _compact(match[group])
    yield from _checked_numbers(text)
    yield from _ip_addresses(text)
    yield from _phone_numbers(text, region)


def _is_placeholder(key: str) -> bool:
    return bool(re.search(r"(?i)x{6}|your[_-]|EXAMPLE|^[a-z]+(?:[_-][a-z]+){3,}$", key))


def _checked_numbers(text: str) -> Iterator[tuple[_Found, str]]:
    for kind, module, pattern in _NUMBERS:
        # In a lookahead, so that a wrong candidate does not hide one that starts inside it.
        for match in re.finditer(f"{_START}(?=({pattern}){_END})", text):
            if not (number := _valid_start(match[1], import_module(f"stdnum.{module}"))):
                continue
            if kind == "card number":  # One number in ten has the right check digit by chance.
                label, is_issued = _label(match), re.fullmatch(_ISSUED, _compact(number))
                if not (label == "card" or (is_issued and (label != "other" or " " in number))):
                    continue
            yield _Found(match.start(), match.start() + len(number), kind), _compact(number)


def _ip_addresses(text: str) -> Iterator[tuple[_Found, str]]:
    for match in re.finditer(_IP, text):
        try:
            address = ip_address(written := match[0])
        except ValueError:
            continue
        if address.is_loopback or address.is_unspecified or written.startswith("255."):
            continue  # These are the same on every machine.
        # Versions such as 1.2.3.4 and 120.0.0.0, and slices such as [1::2], have the same form.
        is_doubtful = re.fullmatch(r"\d\.\d\d?\.\d\d?\.\d\d?|.*\.0|\w{,3}::\w*", written)
        if (label := _label(match)) == "ip" or not (is_doubtful or label == "other"):
            yield _Found(*match.span(), "IP address"), str(address)


def _phone_numbers(text: str, region: str | None) -> Iterator[tuple[_Found, str]]:
    import phonenumbers

    # By default, the matcher gives up after a number of wrong candidates.
    for phone in phonenumbers.PhoneNumberMatcher(text, region, max_tries=len(text)):
        yield _Found(phone.start, phone.end, "phone number"), _phone_key(phone.raw_string)
    for match in re.finditer(_PHONE, text):
        number = re.split(" ?[ex]", match[0])[0]
        digits = sum(map(str.isdecimal, number))
        if not 7 <= digits <= 15 or re.fullmatch(_NO_PHONE, number.removeprefix("+")):
            continue
        is_international = number[0] == "+" and phonenumbers.is_possible_number_string(number, "ZZ")
        is_named_after = re.match(
            r"(?i)(?:-| ?\(| (?=\w+ *(?:[\n,;]|$)))(?:office|home|work|fax|mobile|cell|phone)\b",
            text[match.end() : match.end() + 20],
        )
        has_form = is_international or re.fullmatch(_PHONE_FORM, number)
        if (label := _label(match)) == "phone" or is_named_after or (has_form and label != "other"):
            yield _Found(*match.span(), "phone number"), _phone_key(number)


def _label(number: re.Match[str]) -> str | None:
    """What the nearest words before a number, in its sentence, say that it is."""
    before = number.string[max(number.start() - 60, 0) : number.start()]
    sentence = re.split(r"(?<=\w{4})[.!] |\n\n(?=.*\w)", before)[-1]
    return next((word.lastgroup for word in reversed(list(_LABELS.finditer(sentence)))), None)


def _phone_key(number: str) -> str:
    """The last digits, which are the same with and without a country's prefix."""
    return re.sub(r"\D", "", re.split("[ex]", number)[0])[-9:]


def _valid_start(written: str, validator: Any) -> str | None:
    """The number, without a word or a security code that its pattern took for a last group."""
    while not validator.is_valid(_compact(written)):
        written = written.rpartition(" ")[0]
        if len(_compact(written)) < 15:
            return None
    return written


def _compact(number: str) -> str:
    return re.sub("[ -]", "", number).upper()
