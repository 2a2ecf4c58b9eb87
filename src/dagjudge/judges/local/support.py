"""Whether the evidence of a question supports each of its units."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from dagjudge.judges.local import claims, models
from dagjudge.judges.local.evidence import Evidence, prose
from dagjudge.judges.local.models import LARGER_JUDGE, MAX_TOKENS, Entailment, entailment
from dagjudge.judges.local.text import is_english, missing_words, terms
from dagjudge.judges.protocol import Choice, JudgeError, Question
from dagjudge.model.values import brief, counted

ENGLISH_WEIGHTS = {
    "constant": 0.86,
    "entailed": 0.19,
    "contradicted": -0.1,
    "new_words": -0.68,
    "new_number": -0.57,
    "read_in_full": -0.92,
}
"""A logistic regression, which `benchmarks/local_support.py --fit` fits."""
MULTILINGUAL_WEIGHTS = {"entailed": 0.67}
"""It has no word features, since the claim and its evidence may be in different languages."""

_SMALL_TALK = (
    "Hello! Thank you for your question. Sorry about that. I do not know and cannot answer. "
    "The documents do not have this information. I am happy to help. I hope this helps. "
    "Please tell me if you have more questions. Have a nice day."
)
"""A sentence that follows from this text claims nothing, in whatever language it is."""
_SURELY_SMALL_TALK = 0.75
_LONGEST_SMALL_TALK = 100
_LONGEST_UNIT = 2000
_UNCHECKED = 0.55
"""A question passes, but only just, because it may take something false for granted."""


@dataclass(frozen=True, slots=True)
class Claim:
    """What a unit claims, and the evidence that the model is shown with it."""

    text: str
    premise: str
    places: list[int]
    """The places of the premise's sentences in the evidence, closest first."""
    may_be_small_talk: bool


class Checker:
    """The evidence of one question, ready to check its units against."""

    def __init__(self, question: Question) -> None:
        if not question.units or {option.label for option in question.options} != {"yes", "no"}:
            raise JudgeError(
                "A question that asks support needs units, and the options yes and no."
            )
        shown = question.evidence
        self.evidence = Evidence(value for name, value in shown.items() if name != "question")
        message = prose(shown["question"]) if shown.get("question") else ""
        self._asked = claims.what_was_asked(message)
        self._known = self.evidence.terms | terms(message)
        self._units = question.units

    def pairs(self) -> list[tuple[str, str]]:
        """The premise and the hypothesis of each claim that the model must check."""
        return [(c.premise, c.text) for c in map(self.claim, self._units) if isinstance(c, Claim)]

    def claim(self, unit: object) -> Claim | Choice:
        """The unit's claim, or the answer if its form leaves nothing for the model to check."""
        if len(sentence := prose(unit)) > _LONGEST_UNIT:
            raise JudgeError(
                f"The local judge checks a unit of at most {_LONGEST_UNIT:,} characters, and "
                f"{brief(sentence)} has {len(sentence):,}. {LARGER_JUDGE}"
            )
        reply = claims.yes_or_no(sentence, alone=len(self._units) == 1)
        if reply and self._asked:
            text = claims.with_question(reply, self._asked)
        elif (claimed := claims.claim_in(sentence, self._known)) is None:
            return _choice(1.0, "it claims nothing")
        elif reply:
            return _choice(_UNCHECKED, "not checked, since there is no question for it to answer")
        elif claims.is_question(claimed):
            return _choice(_UNCHECKED, "not checked, since it is a question")
        elif len(self._units) == 1 and claims.is_fragment(claimed, self._asked):
            text = claims.with_question(claimed, self._asked)
        else:
            text = claimed
        places = self.evidence.closest(text)
        may_be_small_talk = not reply and len(sentence) <= _LONGEST_SMALL_TALK
        return Claim(text, self.evidence.premise(places), places, may_be_small_talk)

    def check(self, unit: object) -> tuple[Choice, int]:
        """Whether the unit is supported or claims nothing, and how many tokens a model read."""
        if isinstance(claim := self.claim(unit), Choice):
            return claim, 0
        english = is_english(claim.text, claim.premise)
        model = models.load(models.ENGLISH if english else models.MULTILINGUAL)
        # Evidence such as a table of numbers takes many tokens for its size.
        while len(claim.places) > 1 and len(model.tokens(claim.premise, claim.text)) > MAX_TOKENS:
            places = claim.places[:-1]
            claim = replace(claim, premise=self.evidence.premise(places), places=places)
        supported, tokens = 0.0, 0
        if claim.premise:
            result = entailment(model, claim.premise, claim.text)
            known = self.features(claim, result)
            weights = ENGLISH_WEIGHTS if english else MULTILINGUAL_WEIGHTS
            supported = _logistic(sum(weight * known[name] for name, weight in weights.items()))
            tokens = result.tokens
        if supported < 0.5 and claim.may_be_small_talk:
            result = entailment(model, _SMALL_TALK, prose(unit))
            tokens += result.tokens
            if (idle := _logistic(result.entailed)) >= _SURELY_SMALL_TALK:
                return _choice(idle, "it is small talk or a refusal"), tokens
        return _choice(supported, *self._remarks(claim, english, supported)), tokens

    def features(self, claim: Claim, result: Entailment) -> dict[str, float]:
        """What is known about a claim, by the names that the weights have."""
        new = terms(claim.text) - self.evidence.terms
        return {
            "constant": 1,
            "entailed": result.entailed,
            "contradicted": result.contradicted,
            "new_words": math.log1p(len(new)),
            "new_number": any(term[0].isdigit() for term in new),
            # A model that was shown only part of the evidence is more often too strict.
            "read_in_full": self.evidence.is_short,
        }

    def _remarks(self, claim: Claim, english: bool, supported: float) -> list[str]:
        sentences, remarks = self.evidence.sentences, []
        if not sentences:
            return ["there is no evidence"]
        if english and supported < 0.5 and (new := missing_words(claim.text, self.evidence.terms)):
            remarks.append(f"not in the evidence: {brief(', '.join(new), 100)}")
        if len(claim.places) < len(sentences):
            remarks.append(f"read {len(claim.places)} of {counted(len(sentences), 'sentence')}")
        return [*remarks, f"closest evidence: {brief(sentences[claim.places[0]], 200)}"]


def likeliest(probabilities: Mapping[str, float], *remarks: str) -> Choice:
    """The label with the highest probability. The remarks say what it rests on."""
    label = max(probabilities, key=probabilities.__getitem__)
    reason = "; ".join([f"{label} with probability {probabilities[label]:.2f}", *remarks])
    return Choice(label, reason, probabilities)


def _logistic(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds))


def _choice(supported: float, *remarks: str) -> Choice:
    return likeliest({"yes": supported, "no": 1 - supported}, *remarks)
