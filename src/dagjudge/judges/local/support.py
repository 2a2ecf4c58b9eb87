"""Whether the evidence of a question supports each of its units."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import regex

from dagjudge.judges.local import claims, models
from dagjudge.judges.local.evidence import Evidence, prose
from dagjudge.judges.local.text import POLITE, is_english, missing_words, terms, words
from dagjudge.judges.protocol import Choice, JudgeError, Question
from dagjudge.model.values import brief, counted

# The weights of logistic regressions, which `benchmarks/local_support.py --fit` fits.
FEATURES = ("constant", "entailed", "contradicted", "words", "number", "name", "length")
WEIGHTS = {
    "short evidence": (-0.22, 0.34, -0.25, -1.63, -0.28, -0.12, 0.24),
    "long evidence": (-0.01, 0.25, -0.07, -0.58, -0.65, -0.42, 1.61),
    # No words are counted here, since a claim and its evidence may be in different languages.
    "not English": (0, 0.67, 0, 0, 0, 0, 0),
}

_LONG_ANSWER = 3
"""More claims than this earn no further allowance, so padding cannot hide an invented fact."""
_REFUSALS = (
    "Hello! Thank you for your question. Sorry about that. I do not know and cannot answer. "
    "The documents do not have this information. I am happy to help. I hope this helps. "
    "Please tell me if you have more questions. Have a nice day."
)
_PLEASANTRIES = (
    "Hello and welcome! Thank you, that is a great question and a good choice. I am sorry, I "
    "understand how you feel. Don't worry, it is no problem. I have good news, and I am happy to "
    "help. I wish you all the best, have fun, and we hope to see you soon."
)
_SMALL_TALK = 0.75
"""The highest probability of a unit with polite words, among which a fact may go unchecked."""
_UNCHECKED = 0.55
"""A question, or what only the model takes for small talk, passes but is open to doubt."""
_LONGEST_SMALL_TALK = 100
_LONGEST_UNIT = 2000
_NAME = regex.compile(r"(?<=[\w,] )\p{Lu}\w+")


@dataclass(slots=True)
class Claim:
    """What a unit claims, and the places of the evidence that the model is shown, closest first."""

    text: str
    places: list[int]
    english: bool
    may_be_small_talk: bool
    ceiling: float
    tokens: int = 0
    """How many the model has read for this claim."""

    @property
    def model(self) -> models.Encoder:
        return models.load(models.ENGLISH if self.english else models.MULTILINGUAL)

    def read(self, premise: str, hypothesis: str) -> models.Entailment:
        result = models.entailment(self.model, premise, hypothesis)
        self.tokens += result.tokens
        return result


class Checker:
    """The evidence of one question, and for each of its units a claim or an early answer."""

    def __init__(self, question: Question) -> None:
        if not question.units or {option.label for option in question.options} != {"yes", "no"}:
            raise JudgeError("A question that asks support needs units, and options yes and no.")
        shown, alone = question.evidence, len(question.units) == 1
        self.evidence = Evidence(value for name, value in shown.items() if name != "question")
        message = prose(shown["question"]) if shown.get("question") else ""
        self._asked = claims.what_was_asked(message)
        self._known = self.evidence.terms | terms(message)
        self.claims = [self._claim(prose(unit), alone) for unit in question.units]
        self._open = [claim for claim in self.claims if isinstance(claim, Claim)]

    def pairs(self) -> list[tuple[str, str]]:
        """The premise and the hypothesis of each claim that the model must check."""
        return [(self.evidence.premise(claim.places), claim.text) for claim in self._open]

    def _claim(self, sentence: str, alone: bool) -> Claim | Choice:
        if len(sentence) > _LONGEST_UNIT:
            raise JudgeError(
                f"The local judge checks a unit of at most {_LONGEST_UNIT:,} characters, and "
                f"{brief(sentence)} has {len(sentence):,}. {models.LARGER_JUDGE}"
            )
        reply, ceiling = claims.yes_or_no(sentence, alone=alone), 1.0
        if reply and self._asked:
            text = claims.with_question(reply, self._asked)
        elif (claimed := claims.claim_in(sentence, self._known)) is None:
            return _choice(1.0, "it claims nothing")
        elif not words(text := claims.without_courtesy(claimed)):
            return _choice(_SMALL_TALK, "it is small talk")
        elif reply:
            return _choice(_UNCHECKED, "not checked, since there is no question for it to answer")
        elif claims.is_question(text):
            return _choice(_UNCHECKED, "not checked, since it is a question")
        else:
            ceiling = 1.0 if text == claimed else _SMALL_TALK
            if alone and claims.is_fragment(claimed, self._asked):
                text = claims.with_question(text, self._asked)
        places = self.evidence.closest(text)
        english = is_english(text, self.evidence.premise(places))
        return Claim(text, places, english, not reply, ceiling)

    def check(self, claim: Claim | Choice) -> tuple[Choice, int]:
        """Whether the claim is supported or is small talk, and how many tokens the model read."""
        if isinstance(claim, Choice):
            return claim, 0
        supported, contradicted = self._weigh(claim)
        # What the evidence contradicts is a claim, however polite it sounds.
        if supported < 0.5 and claim.may_be_small_talk and not contradicted:
            rest = claims.without_courtesy(claim.text, partial(self._is_pleasantry, claim))
            is_short = len(claim.text) <= _LONGEST_SMALL_TALK
            if not rest or (is_short and claim.read(_REFUSALS, claim.text).entailed > 1.1):
                return _choice(_UNCHECKED, "not checked, since it seems small talk"), claim.tokens
            if len(rest) < len(claim.text):
                claim.text, claim.ceiling = rest, _UNCHECKED
                supported, _ = self._weigh(claim)
        return _choice(supported, *self._remarks(claim, supported)), claim.tokens

    def features(self, claim: Claim) -> tuple[str, dict[str, float]]:
        """Have the model read the claim. Gives the name of the weights to use, and the features."""
        premise, places, text = self.evidence.premise, claim.places, claim.text
        # Evidence such as a table of numbers takes many tokens for its size.
        while places[1:] and len(claim.model.tokens(premise(places), text)) > models.MAX_TOKENS:
            places.pop()
        result, new = claim.read(premise(places), text), missing_words(text, self.evidence.terms)
        kind = "short evidence" if self.evidence.is_short else "long evidence"
        return kind if claim.english else "not English", {
            "constant": 1,
            "entailed": result.entailed,
            "contradicted": result.contradicted,
            "words": math.log1p(len(new)),
            "number": any(word[0].isdigit() for word in new),
            "name": any(name.casefold() in new for name in _NAME.findall(text)),
            # Each further claim is another chance of a false alarm.
            "length": math.log(min(len(self._open), _LONG_ANSWER)),
        }

    def _weigh(self, claim: Claim) -> tuple[float, bool]:
        """The probability that the claim is supported, and whether it is clearly contradicted."""
        if not claim.places:
            return 0.0, False
        kind, known = self.features(claim)
        log_odds = sum(w * known[name] for name, w in zip(FEATURES, WEIGHTS[kind], strict=True))
        return min(1 / (1 + math.exp(-log_odds)), claim.ceiling), known["contradicted"] > 2

    def _is_pleasantry(self, claim: Claim, clause: str) -> bool:
        """Whether a short clause that sounds friendly is close to a text of pleasantries."""
        is_friendly = clause.endswith("!") or not POLITE.isdisjoint(words(clause))
        is_plain = len(clause) <= _LONGEST_SMALL_TALK and not regex.search(r"\d", clause)
        may_be = claim.english and is_friendly and is_plain
        return may_be and claim.read(_PLEASANTRIES, clause).entailed > -1

    def _remarks(self, claim: Claim, supported: float) -> list[str]:
        sentences, remarks = self.evidence.sentences, []
        if not sentences:
            return ["there is no evidence"]
        new = missing_words(claim.text, self.evidence.terms)
        if claim.english and supported < 0.5 and new:
            remarks.append(f"not in the evidence: {brief(', '.join(new), 100)}")
        if len(claim.places) < len(sentences):
            remarks.append(f"read {len(claim.places)} of {counted(len(sentences), 'sentence')}")
        return [*remarks, f"closest evidence: {brief(sentences[claim.places[0]], 200)}"]


def likeliest(probabilities: Mapping[str, float], *remarks: str) -> Choice:
    """The label with the highest probability. The remarks say what it rests on."""
    label = max(probabilities, key=probabilities.__getitem__)
    reason = "; ".join([f"{label} with probability {probabilities[label]:.2f}", *remarks])
    return Choice(label, reason, probabilities)


def _choice(supported: float, *remarks: str) -> Choice:
    return likeliest({"yes": supported, "no": 1 - supported}, *remarks)
