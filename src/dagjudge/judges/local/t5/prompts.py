"""A question as prompts that a small instruction-tuned model can follow."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from dagjudge.judges.local.evidence import closest, passages, prose
from dagjudge.judges.protocol import Question
from dagjudge.model.values import brief, counted

PROMPT_VERSION = 1
"""Raise this with any change to what the model is shown, so that cached replies are not used."""

_LONG_EVIDENCE_TOKENS = 160
_SENTENCES_SHOWN = 3


@dataclass(frozen=True, slots=True)
class Prompt:
    """What the model is shown, and the words in which a reason says so."""

    text: str
    basis: str


@dataclass(frozen=True, slots=True)
class _Source:
    """One named piece of evidence."""

    name: str
    whole: str
    sentences: list[str]
    is_long: bool


def prompts(question: Question, count_tokens: Callable[[str], int]) -> list[Prompt]:
    """One prompt for each unit, or a single one where there are no units."""
    if not question.units:
        shown = {name: prose(value) for name, value in question.evidence.items()}
        basis = f"read in full: {', '.join(shown) or 'the question'}"
        return [Prompt(_layout(question, shown, question.text), basis)]
    sources = [_source(name, value, count_tokens) for name, value in question.evidence.items()]
    return [_about_unit(question, prose(unit), sources) for unit in question.units]


def _source(name: str, value: Any, count_tokens: Callable[[str], int]) -> _Source:
    whole, sentences = prose(value), passages(value)
    is_long = len(sentences) > _SENTENCES_SHOWN and count_tokens(whole) > _LONG_EVIDENCE_TOKENS
    return _Source(name, whole, sentences, is_long)


def _about_unit(question: Question, unit: str, sources: list[_Source]) -> Prompt:
    shown, remarks = {}, []
    for source in sources:
        shown[source.name] = source.whole
        if source.is_long:
            places = sorted(closest(unit, source.sentences, _SENTENCES_SHOWN))
            shown[source.name] = prose([source.sentences[place] for place in places])
            total = counted(len(source.sentences), "sentence")
            remarks.append(f"read {len(places)} of the {total} of {source.name}")
    sentences = [sentence for source in sources for sentence in source.sentences]
    remarks += [
        f"closest evidence: {brief(sentences[place], 200)}" for place in closest(unit, sentences, 1)
    ]
    asked = _naming_unit(question.text, _spoken(question.unit_name), unit)
    return Prompt(_layout(question, shown, asked), "; ".join(remarks))


def _naming_unit(text: str, name: str, unit: str) -> str:
    """The question with the unit quoted where it is first mentioned, which the model reads best."""
    if mention := re.search(rf"\b(?:the|this) {re.escape(name)}\b(?!['’])", text, re.IGNORECASE):
        return f'{text[: mention.end()]} "{unit}"{text[mention.end() :]}'
    return f'{name.capitalize()}: "{unit}"\n{text}'


def _layout(question: Question, shown: Mapping[str, str], asked: str) -> str:
    """The evidence, then the question, then the options."""
    described = {option.label: option.description for option in question.options}
    evidence = [f"{_spoken(name).capitalize()}: {text}" for name, text in shown.items()]
    menu = _scale(described) if question.graded else _menu(described)
    return "\n".join([*evidence, asked, *question.steps, *menu])


def _menu(options: Mapping[str, str | None]) -> list[str]:
    lines = (f"- {label}: {text}" if text else f"- {label}" for label, text in options.items())
    return ["OPTIONS:", *lines]


def _scale(levels: Mapping[str, str | None]) -> list[str]:
    labels = list(levels)
    rubric = (f"{label} means: {text.rstrip('.')}." for label, text in levels.items() if text)
    return [f"Rate it on a scale from {labels[0]} (worst) to {labels[-1]} (best).", *rubric]


def _spoken(name: str) -> str:
    return name.replace("_", " ")
