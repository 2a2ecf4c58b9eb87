"""How much wording a text shares with a reference, by the measures that papers report."""

import string
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from typing import Any, Literal

from dagjudge.errors import lacks_extra
from dagjudge.functions.interface import Explained
from dagjudge.functions.text import comparable
from dagjudge.model.values import describe

MAX_PAIRS = 10_000_000
"""The tokens of a text times those of its reference, for which ROUGE-L fills a table."""

# Korean has spaces, but a particle is part of the word before it, so it goes by characters too.
_BY_CHARACTER = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_NUMBER_MARKS = r"(?<=\d)[./](?=\d)|(?<![\w.])[-.](?=\d)"


def normalized(text: str) -> str:
    """The text without letter case, punctuation and English articles, as SQuAD compares answers."""
    import regex

    text = unicodedata.normalize("NFKC", text).lower().replace("\N{MINUS SIGN}", "-")
    # Unlike in SQuAD, 3.5 is not 35, and the answer "A" is not the empty answer.
    marks = rf"({_NUMBER_MARKS})|[\p{{P}}{regex.escape(string.punctuation)}]"
    bare = regex.sub(marks, lambda mark: mark[1] or "", text)
    kept = regex.sub(r"\b(?:a|an|the)\b", " ", bare).split() or bare.split() or text.split()
    return " ".join(kept)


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
    """The library's own for ASCII words. It would drop every other letter."""

    def __init__(self, stem: bool) -> None:
        self._ascii = _library("rouge_score.tokenizers").DefaultTokenizer(stem)

    def tokenize(self, text: str) -> list[str]:
        words = _tokens(comparable(text).lower(), r"[\p{L}\p{M}\p{Nd}]")
        return [self._ascii.tokenize(word)[0] if word.isascii() else word for word in words]


def _tokens(text: str, letter: str) -> list[str]:
    import regex

    return regex.findall(rf"{_BY_CHARACTER}\p{{M}}*|(?:(?!{_BY_CHARACTER}){letter})+", text)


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
