"""A policy's sentences, and the comments by which a draft says what it does with each."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from textwrap import wrap

from dagjudge.errors import DagjudgeError
from dagjudge.functions.segments import cut_sentences
from dagjudge.language.parser import tokenize
from dagjudge.model.values import printable

MAX_CHARACTERS = 30_000

_HEADING = re.compile(r" {0,3}#{1,6} ")
_CITATION = re.compile(r"#\s*((?:@\d{1,6}[\s,]*)+)")
_EXCUSE = re.compile(r"#\s*not covered\s*((?:@\d{1,6}[\s,]*)+):\s*(\S.*)", re.IGNORECASE)
_WIDTH = 100


@dataclass(frozen=True)
class Policy:
    numbered: str
    """The text, with `[@1]` before its first sentence, and so on. Headings are no sentences."""
    sentences: Mapping[int, str]

    @classmethod
    def of(cls, text: str) -> "Policy":
        if len(text) > MAX_CHARACTERS:
            raise DagjudgeError(
                f"A policy holds at most {MAX_CHARACTERS:,} characters, not {len(text):,}. "
                "Draft one part of it at a time."
            )
        text = text.replace("\r\n", "\n").removeprefix("\ufeff")
        parts, done = [], 0
        sentences: dict[int, str] = {}
        for sentence in cut_sentences(text):
            if not _HEADING.match(text, text.rfind("\n", 0, sentence.start) + 1):
                sentences[len(sentences) + 1] = _one_line(sentence.text)
                parts += [text[done : sentence.start], f"[@{len(sentences)}] "]
                done = sentence.start
        if not sentences:
            raise DagjudgeError("The policy has no sentences.")
        return cls("".join([*parts, text[done:]]).strip(), sentences)


@dataclass(frozen=True)
class Marks:
    """The comments of a draft that name sentences, by the number of their line, from 1."""

    citations: Mapping[int, list[int]]
    excuses: Mapping[int, tuple[list[int], str]]
    """The sentences that are not covered, and why."""

    @classmethod
    def of(cls, text: str) -> "Marks":
        citations, excuses, line, is_alone = {}, {}, 1, True
        for token in tokenize(text):
            if token.kind == "COMMENT" and is_alone:
                if cited := _CITATION.fullmatch(token.text):
                    citations[line] = _numbers(cited[1])
                elif excused := _EXCUSE.fullmatch(token.text):
                    excuses[line] = _numbers(excused[1]), _one_line(excused[2])
            line += token.text.count("\n")
            is_alone = token.text == "\n" or (is_alone and token.kind == "SPACE")
        return cls(citations, excuses)

    def spelt_out(self, text: str, policy: Policy, kept: Collection[int]) -> str:
        """The draft with sentences for the citations on the lines `kept`, and no other mark."""
        lines = []
        for number, line in enumerate(text.split("\n"), 1):
            if number in kept:
                cited = (policy.sentences.get(n, "") for n in self.citations[number])
                lines += comment(" ".join(cited))
            elif number not in self.citations and number not in self.excuses:
                lines.append(line)
        return "\n".join(lines)


def comment(text: str, first: str = "# ", rest: str = "# ") -> list[str]:
    """Lines break only at spaces, so that joining them gives the text again."""
    return wrap(
        text,
        _WIDTH,
        initial_indent=first,
        subsequent_indent=rest,
        break_long_words=False,
        break_on_hyphens=False,
    )


def spell(numbers: Iterable[int]) -> str:
    return " ".join(f"@{number}" for number in sorted(numbers))


def _numbers(marks: str) -> list[int]:
    return [int(digits) for digits in re.findall(r"\d+", marks)]


def _one_line(text: str) -> str:
    return printable(" ".join(text.split()))
