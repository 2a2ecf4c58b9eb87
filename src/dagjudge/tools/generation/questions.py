"""Questions about documents, with answers that `groundedness` has checked against the passages."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from heapq import nlargest
from itertools import cycle, islice
from math import log, sqrt
from pathlib import Path
from random import Random
from textwrap import wrap

from dagjudge.errors import DagjudgeError
from dagjudge.files import explained, read_text
from dagjudge.judges.protocol import Instruction, NotAsked
from dagjudge.model.case_result import CaseResult
from dagjudge.readers.case import Case
from dagjudge.running.planning import price_note
from dagjudge.running.scoring import Scoring
from dagjudge.running.stream import score_stream
from dagjudge.tools.generation.writing import (
    REPEAT,
    Generated,
    terms,
    tokens_read,
    write_all,
    writer_of,
)

MAX_BYTES = 20_000_000
_SUFFIXES = (".md", ".markdown", ".txt")
_LONGEST, _FEWEST_TERMS = 1_500, 12
_SEARCHED = 5
"""How many of the nearest passages must fail to answer an unanswerable question."""
_KINDS = ("one_passage", "two_passages", "one_passage", "unanswerable", "one_passage")
_TOKENS_WRITTEN, _TOKENS_OF_A_CHECK = 100, 500
_BLOCK = re.compile(
    r"^(`{3,}|~{3,}).*?(?:^\1[ \t]*$|\Z)|\S.*?(?=\n\s*\n|\n```|\n~~~|\n#{1,6} |\Z)", re.M | re.S
)
_HEADING = re.compile(r"(#{1,6}) +(.*)")

_WRITE = """\
Write a test question for an assistant that answers from a collection of documents. The data holds
passages of them. Give exactly two items: the question, and then its right answer.

{kind}

- Ask as a real user would, in your own words and in the language of the passages. The user has not
  seen them, so name the subject, and never write "the passage" or "this section".
- The question has one right answer, and it is not just yes or no.
- Keep the answer to one to three sentences. If the data `asked` is there, ask something else.
"""
_ASKS = {
    "one_passage": "The passage must answer the question in full. Add nothing to what it says.",
    "two_passages": "The answer must need a fact from each passage. Add nothing to what they say.",
    "unanswerable": "Ask something that a reader could well want to know about this subject, and "
    "that neither this passage nor, most likely, any other answers. The right answer is one "
    "sentence, which says what it is that the documents do not say.",
}


@dataclass(frozen=True, eq=False)
class Passage:
    source: str
    """The file and line, as in `returns.md:12`."""
    text: str
    """With the headings above it."""
    terms: set[str]


def read_passages(folder: Path) -> list[Passage]:
    """Of the text and Markdown files in and below a folder, or of one file."""
    with explained("read", folder):
        folder.stat()
        below = (path for path in sorted(folder.rglob("*")) if path.suffix.lower() in _SUFFIXES)
        names = {path: path.relative_to(folder).as_posix() for path in below if path.is_file()}
        names = {path: name for path, name in names.items() if "/." not in f"/{name}"}
        names = names if folder.is_dir() else {folder: folder.name}
        if sum(path.stat().st_size for path in names) > MAX_BYTES:
            raise DagjudgeError(f"{folder} holds over {MAX_BYTES:,} bytes. Take a part of it.")
    passages = [passage for path, name in names.items() for passage in _cut(read_text(path), name)]
    if not passages:
        raise DagjudgeError(f"{folder} has no .md or .txt file with enough text for a question.")
    return passages


def _cut(text: str, name: str) -> Iterator[Passage]:
    """Whole paragraphs and code blocks of one section, up to `_LONGEST` characters."""
    if "\0" in text:
        raise DagjudgeError(f"{name} is not UTF-8 text. Save it as UTF-8.")
    groups: list[tuple[int, str, list[str]]] = []
    headings: list[str] = []
    line, done, is_open = 1, 0, False
    for block in _BLOCK.finditer(text):
        line, done, body = (
            line + text.count("\n", done, block.start()),
            block.start(),
            block[0].strip(),
        )
        if heading := _HEADING.match(body):
            headings[len(heading[1]) - 1 :] = [heading[2]]
            body, is_open = body[heading.end() :].strip(), False
        is_long = len(body) > 2 * _LONGEST
        for part in wrap(body, _LONGEST, replace_whitespace=False) if is_long else [body]:
            if not is_open or sum(map(len, groups[-1][2])) + len(part) > _LONGEST:
                groups.append((line, " > ".join(headings), []))
            groups[-1][2].append(part)
            is_open = True
    for line, title, parts in groups:
        if len(terms("\n".join(parts))) >= _FEWEST_TERMS:
            whole = "\n\n".join(filter(None, [title, *parts]))
            yield Passage(f"{name}:{line}", whole, terms(whole))


Order = tuple[str, tuple[Passage, ...]]
"""A kind of question, and the passages to write it from."""


class Questions:
    """`scoring` runs `groundedness`. A dropped question is replaced, up to `count` times."""

    def __init__(self, scoring: Scoring, passages: Sequence[Passage], count: int) -> None:
        self.scoring, self.writer, self.count = scoring, writer_of(scoring), count
        self._passages = passages
        holders = Counter(term for passage in passages for term in passage.terms)
        self._rarity = {term: log(1 + len(passages) / n) for term, n in holders.items()}
        # Seeded, so that the same command finds its replies in the cache.
        self._next = cycle(Random(0).sample(passages, len(passages)))
        kinds = [kind for kind in _KINDS if len(passages) > 1 or kind != "two_passages"]
        self._first = [self._order(kind) for kind in islice(cycle(kinds), count)]
        self._asked: dict[Passage, list[str]] = {}

    def forecast(self) -> str:
        read = (
            2 * tokens_read(map(self._instruction, self._first)) + self.count * _TOKENS_OF_A_CHECK
        )
        cost = price_note(self.writer, 4 * self.count, 2 * read, 4 * self.count * _TOKENS_WRITTEN)
        return f"This takes {cost} If no question is dropped, it takes half of that."

    async def write(self) -> Generated:
        made, waiting, spare = Generated(self.writer.name), self._first, self.count
        while waiting:
            # A passage's next question waits for its last, so that it can be told to differ.
            firsts = {order[1][0]: order for order in reversed(waiting)}
            now = list(firsts.values())[::-1]
            waiting = [order for order in waiting if firsts[order[1][0]] is not order]
            failed = (await self._round(now, made))[:spare]
            waiting, spare = waiting + list(map(self._order, failed)), spare - len(failed)
        return made

    async def _round(self, orders: Sequence[Order], made: Generated) -> list[str]:
        """Gives the kinds of the questions that were dropped."""
        replies = await write_all(self.scoring, list(map(self._instruction, orders)))
        drafts, failed = [], []
        for (kind, passages), reply in zip(orders, replies, strict=True):
            if isinstance(reply, str) or len(reply) != 2 or made.has(reply[0]):
                cause = REPEAT if len(reply) == 2 else "It is not one question and one answer."
                made.dropped[reply if isinstance(reply, str) else cause] += 1
                failed.append(kind)
                continue
            self._asked.setdefault(passages[0], []).append(reply[0])
            if kind == "unanswerable":
                nearest = self._nearest(terms(reply[0]), _SEARCHED, passages[0])
                passages = (*passages, *nearest)
            drafts.append((kind, passages, reply[0], reply[1]))
        cases = [
            Case(input=question, output=answer, retrieval_context=[p.text for p in passages])
            for _, passages, question, answer in drafts
        ]
        checks: list[CaseResult] = []
        jobs = (partial(self.scoring.score, case, self.scoring.metrics.common) for case in cases)
        await score_stream(jobs, checks.append, self.scoring.judges.requests_at_once)
        if stop := self.scoring.judges.budget.stopped:
            raise stop
        for (kind, passages, question, answer), check in zip(drafts, checks, strict=True):
            if (fault := _fault(check, kind)) or made.has(question):
                made.dropped[fault or REPEAT] += 1
                failed.append(kind)
                continue
            context, sources = [p.text for p in passages], [p.source for p in passages]
            fields = {"input": question, "expected_output": answer, "context": context}
            made.add(f"question-{len(made.rows) + 1}", fields, kind=kind, sources=sources)
        return failed

    def _order(self, kind: str) -> Order:
        first = next(self._next)
        return kind, (first, *self._nearest(first.terms, kind == "two_passages", first))

    def _nearest(self, wanted: set[str], most: int, but: Passage) -> list[Passage]:
        """The passages that share the most rare words with these."""

        def nearness(passage: Passage) -> float:
            shared = sorted(self._rarity[term] for term in wanted & passage.terms)
            return sum(shared) / sqrt(len(passage.terms))

        others = (passage for passage in self._passages if passage is not but)
        return nlargest(most, others, key=nearness) if most else []

    def _instruction(self, order: Order) -> Instruction:
        kind, passages = order
        evidence = {f"passage {number}": p.text for number, p in enumerate(passages, 1)}
        if asked := self._asked.get(passages[0]):
            evidence["asked"] = "\n".join(asked)
        text = _WRITE.format(kind=_ASKS[kind])
        return Instruction(text=text, evidence=evidence, as_list=True, node="questions")


def _fault(check: CaseResult, kind: str) -> str | None:
    for result in check.results.values():
        if result.error and result.error.kind == "not_asked":
            raise NotAsked(result.error.cause)
        if result.error:
            return f"Its answer could not be checked. {result.error.cause}"
    if check.passed:
        return None
    if kind == "unanswerable":
        return "The documents may answer it after all."
    return "Its passages do not support its answer."
