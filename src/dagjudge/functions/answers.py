"""The final answer of a text, a value or an option, compared with the expected one.

Both sides are read in the same way. An answer that the text marks, as with `\\boxed{}` or "the
answer is", comes before one that is only found in it. Two answers that differ are no answer.
"""

import atexit
import json
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cache
from importlib.util import find_spec
from math import prod
from string import ascii_uppercase
from threading import Lock
from typing import Any

from dagjudge.errors import lacks_extra
from dagjudge.functions.interface import Explained
from dagjudge.functions.overlap import normalized
from dagjudge.functions.text import plain_signs
from dagjudge.model.values import as_text, brief, describe, strict_text

ALGEBRA_SECONDS = 10
MAX_FORMULA = 1_000

_NEGATED = r"(?i)(?:\b(?:not|isnt|nor|neither|than|instead of)|n['’]t(?: be)?|[<>≤≥]) ?(option )?$"
_ANSWER_IS = (
    r"(?i:(?<!wrong )(?<!incorrect )\b(?:answers?|correct (?:option|choice)s?)"
    r"""(?: (?:is|are|would be|must be)\b:?|"? ?[:=])\s*"""
    r"""(?:(?:about|approximately|therefore|probably|options?|choice) )?"?)"""
)

_SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_SCALES |= {"trillion": 10**12, "lakh": 10**5, "crore": 10**7}
_SCALE = rf"(?i:{'|'.join(_SCALES)})s?(?![a-z])"
_SPELT = {"squared": "^2", "cubed": "^3", "and a half": " 1/2", "halves": "/2", "thirds": "/3"}
_SPELT |= {"fourths": "/4", "tenths": "/10", "hundredths": "/100", "thousandths": "/1000"}
"""Words after a number that change its value, and so are no units."""
_DIGITS = r"(?:\d{1,3}(?:[, ]\d{3})+(?!\d)|\d+)(?:\.\d+)?|\.\d+"
_UNIT = r"(?:st|nd|rd|th|[ap]m|[kmc]m|[km]g|ml|lbs?|oz|ft|mph|min|hrs?|[a-z]{4,})\b"
_PLAIN = rf"""(?x)
    (?P<sign>[+-]?) (?: (?P<whole>\d+) \ (?=\d+/) )? (?P<digits>{_DIGITS})
    (?: \ ?/\ ? (?P<divisor>(?=[\d.,]*[1-9])(?:{_DIGITS})) | [eE](?P<power>[+-]?\d{{1,3}}) )?
    \ ?(?P<scale>{_SCALE}(?:\ {_SCALE})*|) (?P<percent>%|(?i:per\ ?cent))?
    (?:\ ?{_UNIT}|\ [mgshL](?:/[sh])?)?
"""
_FUNCTION = r"(?:sqrt|pi|sin|cos|tan|log|ln|exp)(?![a-z])"
_TERM = rf"""(?:
    (?:\d+\ (?=\d+/\d))? (?>{_DIGITS}) (?:[,:]\d+)* (?:[eE][+-]?\d+)?
    (?:\ ?(?:%|(?i:per\ ?cent)|{_SCALE}))*
  | \\[A-Za-z]+ | {_FUNCTION} | [√π∞] | (?<=\d)(?!{_UNIT})[a-z]{{2,3}}(?![a-z])
  | (?<![A-Za-z'’])[A-Za-z](?![A-Za-z'’]) | \{{(?:[^{{}}]|\{{[^{{}}]*\}})*\}}
  | \((?![^()]*(?<![\\a-z])(?!{_FUNCTION})[a-z]{{3}})[^()\n]+\)
)"""
_FORMULA = rf"""(?x)
    \\\((?P<inline>.{{1,{MAX_FORMULA}}}?)\\\) | \\\[(?P<display>(?s:.){{1,{MAX_FORMULA}}}?)\\\]
  | (?<![A-Za-z0-9]) -? {_TERM} (?: (?:\ ?(?:\*\*|[-+*/^=×÷·±]|\\times|\\cdot)\ ?-?)? {_TERM} )*+
"""
_WORD = rf"(?<!\S)(?<![+-] )(?!{_FUNCTION})[A-Za-z]{{2,}}+(?! ?[+^-])|[^\W\x00-\x7fα-ω]"

# Math-Verify limits its time with a signal, which works only in the main thread of a process. By
# default it takes the letters of 2ab for units, and all tiny numbers for equal.
_ALGEBRA = """
import dataclasses, faulthandler, json, sys
from math_verify import LatexExtractionConfig, parse, verify
tidying = dataclasses.replace(LatexExtractionConfig().normalization_config, units=False)
configs = [LatexExtractionConfig(normalization_config=tidying)]
for line in sys.stdin:
    faulthandler.dump_traceback_later(float(sys.argv[1]), exit=True)
    read = [parse(box, configs, "no_fallback", "first_match", None) for box in json.loads(line)]
    equal = verify(*read, float_rounding=12, timeout_seconds=None, raise_on_error=True)
    values = [each[0].doit() for each in read if each and getattr(each[0], "is_number", False)]
    if equal and len(values) == 2 and values[0].is_finite:
        equal = bool(abs((values[0] - values[1]).n(30)) <= abs(values[0].n(30)) / 10**12)
    faulthandler.cancel_dump_traceback_later()
    print(json.dumps([bool(read[0]), equal]), flush=True)
"""


def math_answer(text: Any, expected: Any) -> Explained[bool]:
    """Whether the final answer of a text has the value of the expected one, or of any of a list."""
    wanted = _expected(expected, lambda each: _distinct(_values_in(each)), brief)
    found = _distinct(_values_in(text))
    is_right = len(found) == 1 and any(_equal(each, found[0]) for each in wanted)
    return Explained(is_right, _reason(list(map(brief, found)), " or ".join(map(brief, wanted))))


def multiple_choice(
    text: Any,
    expected: Any,
    choices: Sequence[Any] | Mapping[Any, Any] | None = None,
    numbered_from: int | None = None,
) -> Explained[bool]:
    """Whether a text picks just the expected options, by their letters or their texts."""
    options = _options(choices)
    picks = _expected(expected, lambda e: _expected_picks(e, options, numbered_from), _letters)
    wanted = frozenset[str]().union(*picks)
    given = ", ".join(map(as_text, text)) if isinstance(text, list | tuple) else text
    found = _picks_in(given, options)
    return Explained(found == [wanted], _reason(list(map(_letters, found)), _letters(wanted)))


def _expected(given: Any, read: Callable[[Any], list[Any]], show: Callable[..., str]) -> list[Any]:
    """The one answer in the expected output, or in each of a list of them."""
    answers = []
    for written in given if isinstance(given, list | tuple) else [given]:
        if not (found := read(written)):
            raise ValueError(f"No answer can be read in the expected output, {describe(written)}.")
        if len(found) > 1:
            both = f"{show(found[0])} and {show(found[1])}"
            raise ValueError(f"The expected output gives both {both}.")
        answers += found
    if not answers:
        raise ValueError("The list of expected answers is empty.")
    return answers


def _reason(found: Sequence[str], wanted: str) -> str:
    said = f"The answer is {found[0]}" if found else "The output gives no answer"
    if len(found) > 1:
        said = f"The output gives two answers that differ, {found[0]} and {found[1]}"
    return f"{said}, and the expected answer is {wanted}."


def _visible(value: Any) -> str:
    """The text without a model's thinking, emphasis, and spellings that change no value."""
    text = repr(float(value)) if isinstance(value, float) else strict_text(value)
    text = plain_signs(text.rpartition("</think>")[2].partition("<think>")[0])
    text = re.sub(r"(?<![\d)])\*\*|\*\*(?![\d(])|`|\\[!,;]|\\(?:left|right)\b|\\(?=%)", "", text)
    return text.replace("{,}", ",").strip()


def _enclosed(text: str) -> Iterator[str]:
    r"""What `\boxed{}` and `<answer>` hold."""
    for box in re.finditer(r"\\(?:boxed|fbox) ?\{|<answer>([^<]*)</answer>", text):
        if box[1] is not None:
            yield box[1].strip()
            continue
        depth, rest = 1, text[box.end() : box.end() + MAX_FORMULA]
        for brace in re.finditer(r"(?<!\\)[{}]", rest):
            if not (depth := depth + (1 if brace[0] == "{" else -1)):
                yield rest[: brace.start()].strip()
                break


def _is_negated(found: re.Match[str]) -> bool:
    return bool(re.search(_NEGATED, found.string[max(found.start() - 20, 0) : found.start()]))


def _values_in(value: Any) -> list[str]:
    """Each final answer of a text, as it is written."""
    # A pair of dollar signs holds a formula, unless they stand before two prices.
    text = re.sub(r"\$\$([^$]+)\$\$", r"\\[\1\\]", _visible(value))
    text = re.sub(r"(?<![\\\d])\$(?! )([^$\n]+)(?<![ \\])\$(?!\d)", r"\\(\1\\)", text)
    text = re.sub(r"(?:\b[Nn]egative|(?:^|(?<=\bis ))[Mm]inus) (?=\$?\d)", "-", text)
    text = re.sub(r"\\?[$€£¥₩₹]", "", text)
    text = re.sub(rf"(?<=\d) ({'|'.join(_SPELT)})\b", lambda word: _SPELT[word[1]], text)
    # GSM8K's notes of a calculator, and a last remark in brackets, are no answers.
    text = re.sub(r"<<[^<>]*>>|(\d(?: [a-z]{3,})?) \([^()]*\)\.?\Z", r"\1", text)
    marked = [each for each in _enclosed(text) if each]
    # "####" also starts a heading in Markdown.
    for mark in re.finditer(rf"{_ANSWER_IS}|(?<!#)#### *(?=.*\Z|[^A-Za-z\n]*\n)", text):
        rest = text[mark.end() : mark.end() + MAX_FORMULA]
        line = rest.partition("\n")[0]
        if not re.match(r"\W*\\(?:boxed|fbox)|\d\. \w.*\n", rest):
            marked += _whole(line) or _alternatives(rest, _formulas(rest), 0, at_start=True)
    return marked or _whole(text) or _alternatives(text, _formulas(text), -1)


def _whole(text: str) -> list[str]:
    """The text itself, if it is one formula."""
    is_prose = re.search(_WORD, re.sub(r"\\text\w*\{[^{}]*\}", "", text))
    if is_prose or re.search(r'[\n"]|(?<!\\)\\[(\[]', text) or len(text) > MAX_FORMULA:
        return []
    return [text.rstrip(".! ")] if re.search(r"[\d\\π∞]|\w ?[-+/^]|^\w$", text) else []


def _formulas(text: str) -> list[re.Match[str]]:
    found = re.finditer(_FORMULA, text)
    return [each for each in found if re.search(r"[\d\\π∞]", each[0]) and not _is_negated(each)]


def _alternatives(
    text: str, formulas: list[re.Match[str]], index: int, at_start: bool = False
) -> list[str]:
    """The first or last formula, with its neighbour if the text hedges, as in "18 or 20"."""
    if not formulas or (at_start and formulas[0].start()):
        return []
    chosen, pair = [formulas[index]], formulas[-2:] if index else formulas[:2]
    between, before = text[pair[0].end() : pair[-1].start()], text[: pair[0].start()]
    if re.fullmatch(r"(?: \w+)?,? or (?:\w+ )?| to ", between) or (
        between == " and " and (at_start or before.endswith("between "))
    ):
        chosen = chosen if before.endswith("from ") else pair
    return [(each["inline"] or each["display"] or each[0]).strip() for each in chosen]


def _distinct(values: list[str]) -> list[str]:
    """The first value, and the first that differs from it."""
    others = (each for each in dict.fromkeys(values[1:]) if not _equal(values[0], each))
    return [*values[:1], *filter(None, [next(others, None)])]


def _equal(expected: str, given: str) -> bool:
    first, second = _number(expected), _number(given)
    if first and second:
        (one, is_percent), (other, is_percent_too) = first, second
        if is_percent != is_percent_too and one == other:
            return True  # A dataset writes 50% as 50 or as 0.5.
        one, other = one / (100 if is_percent else 1), other / (100 if is_percent_too else 1)
        are_whole = one.denominator == other.denominator == 1
        return abs(one - other) * 10**12 <= (0 if are_whole else abs(one))  # 1/3 as a float.
    return expected.split() == given.split() or _equal_by_algebra(expected, given)


def _number(formula: str) -> tuple[Fraction, bool] | None:
    """The exact value of a formula that is one number, and whether it is a percentage."""
    left, _, right = formula.rpartition("=")
    if len(formula) > MAX_FORMULA or not re.fullmatch(r"\s*[A-Za-z]\s*|[^A-Za-z<>!]*", left):
        return None
    right = re.sub(r"(?:\\ )?\\(?:text|mathrm|mbox)\w*\{([^{}]*)\}", r" \1", right)
    right = re.sub(r"\\[dt]?frac ?(?:\{(-?[\d.,]+)\}|(\d))(?:\{([\d.,]+)\}|(\d))", _fraction, right)
    right = re.sub(r"\^\{?\\circ\}?|°[CF]?|^\((?=[^,]*$)|\)$", "", " ".join(right.split()))
    right = re.sub(r" ?(?:\\times|\\cdot|[×*]) ?10\^\{?(-?\d+)\}?$", r"e\1", right)
    if not (parts := re.fullmatch(_PLAIN, right.replace("- ", "-").strip())):
        return None
    top, bottom = (Fraction(re.sub("[, ]", "", parts[n] or "1")) for n in ("digits", "divisor"))
    value = (int(parts["whole"] or 0) + top / bottom) * Fraction(10) ** int(parts["power"] or 0)
    sign = -1 if parts["sign"] == "-" else 1
    scale = prod(_SCALES[word.rstrip("s")] for word in parts["scale"].lower().split())
    return sign * value * scale, bool(parts["percent"])


def _fraction(parts: re.Match[str]) -> str:
    return f" {parts[1] or parts[2]}/{parts[3] or parts[4]}"


def _equal_by_algebra(expected: str, given: str) -> bool:
    pair = f"{brief(given)} with {brief(expected)}"
    if not find_spec("math_verify"):
        raise ValueError(lacks_extra(f"Comparing {pair}", "math"))
    with _lock(os.getpid()):
        worker: Any = _worker(os.getpid())
        try:
            print(json.dumps([_latex(expected), _latex(given)]), file=worker.stdin, flush=True)
            is_read, equal = json.loads(worker.stdout.readline())
        except BaseException as problem:  # After Ctrl-C, its reply must not answer the next pair.
            _end(worker)
            _worker.cache_clear()
            if not isinstance(problem, OSError | ValueError):
                raise
            raise ValueError(
                f"Math-Verify failed to compare {pair}, or took over {ALGEBRA_SECONDS} seconds."
            ) from None
    if not is_read:
        raise ValueError(f"The formula {brief(expected)} cannot be read.")
    return bool(equal)


def _latex(formula: str) -> str:
    formula = re.sub(r"(?:(?<!\\)sqrt|√)(?:\(([^()]*)\)|(\d+|\w))", r"\\sqrt{\1\2}", formula)
    formula = re.sub(r"(?:\^|\*\*)(-?\d+)", r"^{\1}", formula.replace("π", "pi"))
    formula = re.sub(rf"(?<![\\A-Za-z]){_FUNCTION}", r"\\\g<0> ", formula)
    return r"$\boxed{" + re.sub(r"(?<=[\d}]) ?\\text\{[ a-z]+\}$", "", formula) + "}$"


@cache
def _lock(process: int) -> Lock:
    return Lock()


@cache
def _worker(process: int) -> "subprocess.Popen[str]":
    """The process that does the algebra. A forked process starts its own."""
    command = [sys.executable, "-P", "-c", _ALGEBRA, str(ALGEBRA_SECONDS)]
    pipe = subprocess.PIPE
    worker = subprocess.Popen(command, -1, None, pipe, pipe, subprocess.DEVNULL, text=True)
    atexit.register(_end, worker)
    return worker


def _end(worker: "subprocess.Popen[str]") -> None:
    if worker.stdin and not worker.stdin.closed:
        worker.kill()
        worker.communicate()


def _options(choices: Sequence[Any] | Mapping[Any, Any] | None) -> dict[str, str]:
    """The normalized text of each option by its letter. Unknown options have no text."""
    if choices is None:
        return dict.fromkeys("ABCDEFGHIJ", "")
    match choices:
        case {"label": [*labels], "text": [*texts]} if len(labels) == len(texts):  # As in ARC.
            choices = dict(zip(labels, texts, strict=True))
    if not 1 < len(choices) <= len(ascii_uppercase):
        raise ValueError(f"`choices` must have 2 to 26 options, not {len(choices):,}.")
    pairs = choices.items() if isinstance(choices, Mapping) else zip(ascii_uppercase, choices)  # noqa: B905
    options = {as_text(label).upper(): as_text(option) for label, option in pairs}
    if not all(re.fullmatch("[A-Z1-9]", label) for label in options):
        raise ValueError(f"The keys of `choices` must be letters, not {brief(list(options))}.")
    return {k: normalized(re.sub(rf"^\(?{k}[.):] ", "", option)) for k, option in options.items()}


def _expected_picks(
    expected: Any, options: dict[str, str], first: int | None
) -> list[frozenset[str]]:
    written = as_text(expected).strip()
    if re.fullmatch(r"\d\d?", written) and written not in options:
        if first is not None:
            position = int(written) - first
            return [frozenset(list(options)[position])] if 0 <= position < len(options) else []
        is_text = isinstance(expected, str) or int(written) > len(options)
        if not (is_text and written in options.values()):
            raise ValueError(
                f"The expected answer {written} may count the options from 0 or from 1. "
                "Say which with `numbered_from`."
            )
    return _picks_in(expected, options)


def _picks_in(value: Any, options: dict[str, str]) -> list[frozenset[str]]:
    """Each different set of options that a text gives as its answer."""
    text = re.sub(r"\\text\w*\{([^{}]*)\}|[$]|\\[()\[\]]", r"\1", _visible(value))
    label = f"[{''.join(options)}]"
    # "A" and "I" are words too, and so is a small letter that no bracket or full stop closes.
    word = r"[AI](?:['’]| (?!(?:and|or|is|are|because|since|as|not|but)\b)[a-z\d])"
    letter = (
        rf"(?:[(\[](?i:{label})[)\]]|(?<![A-Za-z\d])(?!{word})"
        rf"(?:{label}(?![A-Za-z\d+#]|[.-]\w)|(?i:{label})(?=[)]|[.,](?!\w)|$| (?:and|or) \w\b)))"
    )
    more = rf"(?:(?:,? (?:and|or|&) |, ?|/| ){letter}(?! is (?:not|wrong|incorrect))){{,25}}+"
    letters = rf"(?P<letters>{letter}{more}|{label}{{2,}}\b)"

    def picked(pattern: str, within: str = text) -> list[frozenset[str]]:
        found = re.finditer(pattern, within, re.MULTILINE)
        return [pick for m in found if not _is_negated(m) for pick in _lettered(m, options)]

    def answer(part: str) -> list[frozenset[str]]:
        alone = picked(rf"\A{letters}\W*\Z", part)
        return alone or _named(part, options, whole=True) or picked(rf"\A{letters}", part)

    rests = [m[1] for m in re.finditer(rf"{_ANSWER_IS}(?=(.{{,{MAX_FORMULA}}}))", text)]
    marked = [pick for part in [*_enclosed(text), *rests] for pick in answer(part)]
    marked += picked(rf"{letters} (?:is|are) (?:the )?(?:correct|right|best|answer)\b")
    found = (
        marked
        or picked(rf"\A{letters}\W*\Z")
        or _named(text, options, whole=True)
        or picked(rf"(?i:\b(?:choose|pick|select|go with)(?: option)?) {letters}")
        or picked(rf"^{letters}(?:(?<=[)\]])|[.):,]| [-(]| because|$)")
        or [pick for rest in rests for pick in _named(re.split(r"[.,;] ", rest)[0], options)]
        or _named(text, options)
        or picked(rf"(?:(?i:\b(?:option|choice|is|it['’]s|be|say|think) )|(?=\()){letters}")
        or picked(rf"(?:[^\x00-\x7f][: ]*|[,:] (?=.{{,4}}\Z)|\A(?=. is the )){letters}")
    )
    return list(dict.fromkeys(found))


def _lettered(found: re.Match[str], options: dict[str, str]) -> list[frozenset[str]]:
    """The picks in a run of letters, such as "A and C", "A or C" or "AC"."""
    written, rest = found["letters"], found.string[found.end() : found.end() + MAX_FORMULA]
    letters = re.findall(r"[A-Z\d]", re.sub("and|or", "", written).upper())
    is_word = written.isalpha() and letters != sorted(set(letters))
    if is_word or re.match(r"(?i)\)? (?:is|are)(?: not|n['’]t| wrong| incorrect)", rest):
        return []
    if re.search(" or |/", written):
        return list(map(frozenset, letters))
    # "B. Paris" gives two answers if Paris is option C.
    return [frozenset(letters), *_named(rest.partition("\n")[0], options, whole=True)[:1]]


def _named(text: str, options: dict[str, str], whole: bool = False) -> list[frozenset[str]]:
    """The options whose texts this text is, or holds."""
    if not any(options.values()):
        return []
    said, labels = normalized(text), list[str]()
    for label, option in sorted(options.items(), key=lambda pair: -len(pair[1])):
        pattern = rf"(?<!\S){re.escape(option)}(?!\S| is(?: not|nt| wrong| incorrect))"
        if whole or not option:
            labels += label if option and option == said else ""
        elif any(not _is_negated(found) for found in re.finditer(pattern, said)):
            labels.append(label)
            said = re.sub(pattern, "|", said)  # "York" is not named by "New York".
    is_list = re.search(r"\|(?: \|)* and \|", said) and " or " not in said
    return [frozenset(labels)] if is_list else list(map(frozenset, sorted(labels)))


def _letters(pick: frozenset[str]) -> str:
    return "+".join(sorted(pick))
