"""Whether the evidence of a question supports each of its units."""

from dataclasses import dataclass, replace

from dagjudge.judges.local import models as checkpoints
from dagjudge.judges.local.answers import LARGER_JUDGE, Answer, likeliest
from dagjudge.judges.local.entailment import MAX_TOKENS, entailment
from dagjudge.judges.local.evidence import prose
from dagjudge.judges.local.models import Models
from dagjudge.judges.local.support import probability, replies
from dagjudge.judges.local.support.claims import claim_in, is_question
from dagjudge.judges.local.support.language import is_english
from dagjudge.judges.local.support.premise import Evidence
from dagjudge.judges.local.support.terms import missing_words, terms
from dagjudge.judges.protocol import Choice, JudgeError, Question
from dagjudge.model.values import brief, counted

VERSION = 1
"""Raise this with any change to the answers, so that cached ones are not used."""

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
        self._asked = replies.what_was_asked(message)
        self._known = self.evidence.terms | terms(message)
        self._has_one_unit = len(question.units) == 1

    def claim(self, unit: object) -> Claim | Choice:
        """The unit's claim, or the answer if its form leaves nothing for the model to check."""
        if len(sentence := prose(unit)) > _LONGEST_UNIT:
            raise JudgeError(
                f"The local judge checks a unit of at most {_LONGEST_UNIT:,} characters, and "
                f"{brief(sentence)} has {len(sentence):,}. {LARGER_JUDGE}"
            )
        reply = replies.yes_or_no(sentence, alone=self._has_one_unit)
        if reply and self._asked:
            text = replies.with_question(reply, self._asked)
        elif (claimed := claim_in(sentence, self._known)) is None:
            return _choice(1.0, "it claims nothing")
        elif reply:
            return _choice(_UNCHECKED, "not checked, since there is no question for it to answer")
        elif is_question(claimed):
            return _choice(_UNCHECKED, "not checked, since it is a question")
        elif self._has_one_unit and replies.is_fragment(claimed, self._asked):
            text = replies.with_question(claimed, self._asked)
        else:
            text = claimed
        places = self.evidence.closest(text)
        may_be_small_talk = not reply and len(sentence) <= _LONGEST_SMALL_TALK
        return Claim(text, self.evidence.premise(places), places, may_be_small_talk)

    def check(self, unit: object, models: Models) -> Answer:
        """Yes if the evidence supports the unit or the unit claims nothing, and otherwise no."""
        if isinstance(claim := self.claim(unit), Choice):
            return Answer(claim)
        english = is_english(claim.text, claim.premise)
        model = models.encoder(checkpoints.ENGLISH if english else checkpoints.MULTILINGUAL)
        # Evidence such as a table of numbers takes many tokens for its size.
        while len(claim.places) > 1 and len(model.tokens(claim.premise, claim.text)) > MAX_TOKENS:
            places = claim.places[:-1]
            claim = replace(claim, premise=self.evidence.premise(places), places=places)
        supported, tokens = 0.0, 0
        if claim.premise:
            result = entailment(model, claim.premise, claim.text)
            features = probability.features(result, claim.text, self.evidence)
            weights = probability.ENGLISH if english else probability.MULTILINGUAL
            supported, tokens = probability.weighed(features, weights), result.tokens
        if supported < 0.5 and claim.may_be_small_talk:
            result = entailment(model, _SMALL_TALK, prose(unit))
            tokens += result.tokens
            if (idle := probability.logistic(result.entailed)) >= _SURELY_SMALL_TALK:
                return Answer(_choice(idle, "it is small talk or a refusal"), tokens)
        return Answer(_choice(supported, *self._remarks(claim, english, supported)), tokens)

    def _remarks(self, claim: Claim, english: bool, supported: float) -> list[str]:
        sentences, remarks = self.evidence.sentences, []
        if not sentences:
            return ["there is no evidence"]
        if english and supported < 0.5 and (new := missing_words(claim.text, self.evidence.terms)):
            remarks.append(f"not in the evidence: {brief(', '.join(new), 100)}")
        if len(claim.places) < len(sentences):
            remarks.append(f"read {len(claim.places)} of {counted(len(sentences), 'sentence')}")
        return [*remarks, f"closest evidence: {brief(sentences[claim.places[0]], 200)}"]


def _choice(supported: float, *remarks: str) -> Choice:
    return likeliest({"yes": supported, "no": 1 - supported}, *remarks)
