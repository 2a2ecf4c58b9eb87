"""How much wording a text shares with a reference, by the measures that papers report."""

import string
from collections import Counter
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from typing import Any, Literal

from dagjudge.errors import lacks_extra
from dagjudge.functions.interface import Explained
from dagjudge.functions.text import comparable, plain_signs
from dagjudge.model.values import describe

MAX_PAIRS = 10_000_000
"""The tokens of a text times those of its reference, for which ROUGE-L fills a table."""

# Korean has spaces, but a particle is part of the word before it, so it goes by characters too.
_BY_CHARACTER = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_SIGN = "\0"
_MINUS = r"(?<![\w)\]%.+-])-(?=\p{Sc}?\.?\d|\p{L}\b(?!['’]|\ \p{L})|[(√π∞])"
_OPERATOR = r"""
    (?<=[\d)%]\ ?|\b\p{L}\ ?) (?:\*\*(?=\d)|[-*/]) (?=\ ?(?:[-(]|\p{Sc}?\.?\d|\p{L}\b))
  | (?<=\d) (?::|,(?!\d{3}(?!\d))) (?=\d)
  | [<>!]= | (?<=\S\ ?)[<>](?=\ ?[\w(-]) | [<>~](?=\ ?-?\p{Sc}?\d) | (?<=\w\ ?|\+|\)\ ?)\+
  | (?<=\b\p{L})[\#-](?!\w) | [=^%‰] | (?![\x00-\x7f])[\p{Sm}\p{So}]
"""
"""The marks that change a value, as in `2^5`, `3-5`, `<5`, `5%`, `C++` and `B-`, and emoji."""
_BRACKETS = r"""
    [(\[] [-\d.\ ]+ , [-\d.\ ]+ [)\]]
  | (?<=[-+*/^×÷]\ ?|\d) \( (?=[^()]*[-+*/]) [^()]*+ \)
  | \( (?=[^()]*[-+*/]) [^()]*+ \) (?=\ ?[-+*/^×÷(])
"""
"""An interval, or a part of a formula."""
_ARTICLE = r"""(?x)
    (?<!\S) (?:
        (?i: an | the )
      | (?<! (?i:option|choice|answer|vitamin|type|plan|group|grade|class|hepatitis) \ )
        (?: a | (?<!\w\ )A | A(?=\ \p{Lu}) ) (?!\ (?i:and|or|is|to|\p{L})\b)
    ) (?=\ ["'“‘$]?\w)
"""
"""An article stands before a word. Any other "A" is a letter, as in "A and C" or "vitamin A"."""


def normalized(text: str) -> str:
    """The text without letter case, English articles, and punctuation that changes no value."""
    import regex

    text = " ".join(plain_signs(text).split())
    bare = regex.sub(_ARTICLE, " ", _spaced_signs(text)).lower()
    kept = rf"(?<=\d)\.(?=\d)|(?<![\w.])\.(?=\d)|{_SIGN}(.)"
    marks = rf"({kept})|[\p{{P}}{regex.escape(string.punctuation)}]"
    bare = regex.sub(marks, lambda mark: mark[2] or mark[1] or "", bare)
    return " ".join(bare.split() or text.split())


def _spaced_signs(text: str) -> str:
    """The text with `_SIGN` before each mark that has a meaning, and spaces around an operator."""
    import regex

    def signed(marks: str) -> str:
        return "".join(_SIGN + mark for mark in marks)

    def replace(found: regex.Match[str]) -> str:
        if found["operator"]:
            return f" {signed(found[0].replace('**', '^'))} "
        if found["brackets"]:
            return f" {signed(found[0][0])} {_spaced_signs(found[0][1:-1])} {signed(found[0][-1])} "
        return signed("-") + found[0][1:].lstrip("$")

    pattern = rf"(?P<brackets>{_BRACKETS})|(?P<operator>{_OPERATOR})|{_MINUS}\$?"
    return regex.sub(pattern, replace, text.replace(_SIGN, " "), flags=regex.VERBOSE)


def token_f1(text: str, reference: str | Sequence[str]) -> float:
    """SQuAD's F1 of the words that a text shares with a reference, or with the best of several."""
    given = Counter(_tokens(normalized(text), r"\S"))

    def f1(wanted: Counter[str]) -> float:
        total = given.total() + wanted.total()
        return 2 * (given & wanted).total() / total if total else 1.0

    return max(f1(Counter(_tokens(normalized(each), r"\S"))) for each in _references(reference))


def rouge(
    text: str,
    reference: str | Sequence[str],
    variant: Literal["rouge1", "rouge2", "rougeL", "rougeLsum"] = "rougeL",
    stem: bool = False,
) -> float:
    """The ROUGE F-measure of a text against a reference, or against the best of several."""
    references, tokenizer = _references(reference), _RougeTokenizer(stem)
    if variant.startswith("rougeL"):
        length = len(tokenizer.tokenize(text))
        if any(length * len(tokenizer.tokenize(each)) > MAX_PAIRS for each in references):
            raise ValueError(
                f"The texts are too long for {variant}: their lengths in words, multiplied, may be "
                f'at most {MAX_PAIRS:,}. "rouge1" and "rouge2" have no limit.'
            )
    scorer = _library("rouge_score.rouge_scorer").RougeScorer([variant], tokenizer=tokenizer)
    return float(scorer.score_multi(references, text)[variant].fmeasure)


def bleu(
    text: str,
    reference: str | Sequence[str],
    tokenizer: Literal["auto", "13a", "intl", "zh", "char", "none"] = "auto",
) -> Explained[float]:
    """SacreBLEU's sentence BLEU of a text against one or more references, from 0 to 1."""
    references = _references(reference)
    chosen = _tokenizer_for(" ".join(references)) if tokenizer == "auto" else tokenizer
    score = _library("sacrebleu").sentence_bleu(comparable(text), references, tokenize=chosen).score
    return Explained(min(score / 100, 1.0), f"BLEU is {score:.1f}, with the tokenizer `{chosen}`.")


def chrf(text: str, reference: str | Sequence[str], word_order: int = 0) -> float:
    """SacreBLEU's chrF of a text against one or more references, from 0 to 1."""
    if not 0 <= word_order <= 6:
        raise ValueError(f"`word_order` must be from 0 to 6, not {word_order}. chrF++ has 2.")
    scorer = _library("sacrebleu").CHRF(word_order=word_order)
    return float(scorer.sentence_score(comparable(text), _references(reference)).score / 100)


class _RougeTokenizer:
    """The library's own for ASCII words. It would drop every other letter, and every sign."""

    def __init__(self, stem: bool) -> None:
        self._ascii = _library("rouge_score.tokenizers").DefaultTokenizer(stem)

    def tokenize(self, text: str) -> list[str]:
        words = _tokens(
            _spaced_signs(plain_signs(text)).lower(), rf"[\p{{L}}\p{{M}}\p{{Nd}}]|{_SIGN}."
        )
        return [self._ascii.tokenize(w)[0] if w.isascii() and w.isalnum() else w for w in words]


def _tokens(text: str, letter: str) -> list[str]:
    import regex

    return regex.findall(rf"{_BY_CHARACTER}\p{{M}}*|(?:(?!{_BY_CHARACTER})(?:{letter}))+", text)


def _tokenizer_for(reference: str) -> str:
    """By the script of most of the words, so that one foreign name changes nothing."""
    import regex

    words = _tokens(reference, r"\p{L}")
    characters = regex.findall(_BY_CHARACTER, reference)
    if 2 * len(characters) <= len(words):
        return "13a"
    return "char" if regex.search(r"\P{Han}", "".join(characters)) else "zh"


def _references(reference: str | Sequence[Any]) -> list[str]:
    references = [reference] if isinstance(reference, str) else reference
    if not references:
        raise ValueError("The list of references is empty.")
    for each in references:
        if not isinstance(each, str):
            raise ValueError(f"A reference must be text, not {describe(each)}.")
    return list(map(comparable, references))


@cache
def _library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise ValueError(lacks_extra("It", "text")) from None
