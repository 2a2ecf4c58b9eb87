"""Text cut into sentences, words, lines and paragraphs, each with the place that it had.

Sentences take three steps. The layout gives blocks that no sentence runs out of. The `sentencex`
library cuts a tidied copy of each block of prose. Then list marks are taken out of the pieces.
"""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import accumulate, chain, groupby
from typing import NamedTuple

# Scripts without spaces need a dictionary to find words, so each of their characters counts as one.
_WORD = r"""(?xV1)
    (?(DEFINE) (?P<unspaced> [\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}] ))
    (?: (?<![\w)%.-]) [-\u2013\u2212] \p{Sc}? (?=\d) )?
    (?= [\p{L}\p{N}] ) (?:
        (?&unspaced) [\p{M}ー]*
      | (?: (?!(?&unspaced)) [\p{L}\p{N}] [\p{M}\u200c\u200d]*
            (?: (?: ['’_-] | (?<=\d) [.,] (?=\d) ) (?= (?!(?&unspaced)) [\p{L}\p{N}] ) )?
        )++
    )
"""

_LINE_BREAK = re.compile(r"\r\n|[\n\r\x85\u2028\u2029]")
_QUOTE_MARKS = re.compile(r"(?:>+(?: +|$))*")
_FENCE = re.compile(r"(`{3,})[^`]*|(~{3,}).*")
_HEADING = re.compile(r"#{1,6}\s+")
_ITEM = re.compile(
    r"(?:[-*+]\s+|[•◦▪‣・]\s*|(?P<number>\d{1,3})(?P<closer>[.)])(?:\s+|$))(?:\[[ xX]\]\s+)?"
)
_LABEL = re.compile(r"(?:\(?(?:[a-zA-Z]|[ivx]{2,4}|[IVX]{2,4})[.)]|\(\d{1,3}\))\s")
"""A list mark that stays in its sentence, because other text may refer to it: `b)`, `(ii)`."""
_UNSPACED = re.compile(r"[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]")
_WRAP_WIDTH = 55
"""A line as long as this was probably broken to fit, and a shorter one on purpose."""

_WINDOW = 2_000
"""The characters given to the segmenter at once. Its time is quadratic in text without spaces."""
_LAST_NUMBER = re.compile(r"(?<![^\s：])(\d{1,3})\.$")
_LEAD_IN = (":", "：", ",")
_BARE_MARK = re.compile(r"[-*_(]*(?:(?:Step )?\d{1,3}|[A-Za-z]|[IVX]{2,4}|[ivx]{2,4})\.[*_]*")

_MARKS = re.compile(
    r"""(?x)
      (?P<tag> <<[^<>]*>> | <[^<>\s]+> | <[A-Za-z][\w:-]*\s+[\w:-]+=[^<>]*> )
    | (?P<emoticon> (?<=[:;=]) ['-]? [(\[] (?!\w) | (?<=\s[:;=]) -? \) )
    | (?P<elision> (?<!\w) ['‘] (?= (?i: \d\d(?:'?s)? | em | till? | cause | tis | twas | n )\b ) )
    | (?P<stray> < | -- )
    | (?P<opener> [(\[{（] ) | (?P<closer> [)\]}）] ) | ["“”]
    """
)
_WORDS = "(?i:no|me|ok|may|art|id)|ill|miss|[Ff]ed|arc|ark|ore|fig|con|rep|Ken"
"""Words that the segmenter takes for abbreviations, such as that of "number" or "Maine"."""
_SHORT_FORMS = (
    "etc|min|sec|hr|mm|ms|Jan|Feb|Mar|Apr|Ju[nl]|Aug|Sept?|Oct|Nov|Dec|LLM"
    "|(?!MR|MS|DR|ST|MT|VS|PS|NB)[A-Z]{2}"
)
"""Abbreviations that end a sentence more often than they stand before a name."""
_SENTENCE_START = r"[*_\"“]*(?![IVX]{2,}\b|[A-Z]-?\d|[B-HJ-Z]\b)[^\W\d_a-z]"


class Segment(NamedTuple):
    """A part of a text, and where in that text it lies."""

    text: str
    start: int
    end: int

    def after(self, length: int) -> "Segment":
        """Without its first `length` characters."""
        return Segment(self.text[length:], self.start + length, self.end)

    def stripped(self) -> "Segment":
        """Without the white space at its ends."""
        rest = self.after(len(self.text) - len(self.text.lstrip()))
        text = rest.text.rstrip()
        return Segment(text, rest.start, rest.start + len(text))


@dataclass
class _Prose:
    """Lines that were wrapped. `number` is that of the list mark which stood before them."""

    lines: list[Segment]
    number: int | None

    def sentences(self) -> Iterator[Segment]:
        """The sentences of the lines as one, with their places in the whole text."""
        texts = [text + ("" if _UNSPACED.match(text[-1:]) else " ") for text, _, _ in self.lines]
        text, starts = "".join(texts), [0, *accumulate(map(len, texts))]

        def origin(offset: int) -> int:
            index = bisect_right(starts, offset) - 1
            return self.lines[index].start + offset - starts[index]

        for start, end in _sentence_ranges(text, self.number):
            yield Segment(text[start:end], origin(start), origin(end - 1) + 1)


def sentences(text: str) -> list[str]:
    """The sentences of a text; a heading, list item, table row or code block starts a new one."""
    return [unit.text for unit in cut_sentences(text)]


def words(text: str) -> list[str]:
    """The words of a text, without punctuation; in Chinese and Japanese, each character."""
    return [unit.text for unit in cut_words(text)]


def lines(text: str) -> list[str]:
    """The lines of a text that are not blank."""
    return [unit.text for unit in cut_lines(text)]


def paragraphs(text: str) -> list[str]:
    """The parts of a text that blank lines separate."""
    return [unit.text for unit in cut_paragraphs(text)]


def ranges_of(cut: Callable[[str], Iterator[Segment]]) -> Callable[[str], list[tuple[int, int]]]:
    """The function that gives the start and end of each unit that `cut` makes."""
    return lambda text: [(unit.start, unit.end) for unit in cut(text)]


def cut_sentences(text: str) -> Iterator[Segment]:
    """The units of `sentences`, with their places. Only blank text has none."""
    units: list[Segment] = []
    parts = (b.sentences() if isinstance(b, _Prose) else [b] for b in _blocks(text))
    for part in chain.from_iterable(parts):
        has_words = any(map(str.isalnum, part.text))
        if not (has_words or "So" in map(unicodedata.category, part.text)):
            continue  # A ruled line or stray marks. Emoji do say something, and join a sentence.
        if units and not (has_words and any(map(str.isalnum, units[-1].text))):
            last = units.pop()
            joined = " ".join([last.text, *text[last.end : part.start].split(), part.text])
            part = Segment(joined, last.start, part.end)
        units.append(part)
    return iter(units or ([Segment(text, 0, len(text)).stripped()] if text.strip() else []))


def cut_words(text: str) -> Iterator[Segment]:
    """The units of `words`, with their places."""
    import regex

    return (Segment(match[0], *match.span()) for match in regex.finditer(_WORD, text))


def cut_lines(text: str) -> Iterator[Segment]:
    """The units of `lines`, with their places."""
    return (line for line in _all_lines(text) if line.text.strip())


def cut_paragraphs(text: str) -> Iterator[Segment]:
    """The units of `paragraphs`, with their places."""
    for is_filled, group in groupby(_all_lines(text), key=lambda line: bool(line.text.strip())):
        if is_filled:
            found = list(group)
            joined = "\n".join(line.text for line in found).strip()
            yield Segment(joined, found[0].stripped().start, found[-1].stripped().end)


def _all_lines(text: str) -> Iterator[Segment]:
    """Every line, blank ones too."""
    start = 0
    for found in _LINE_BREAK.finditer(text):
        yield Segment(text[start : found.start()], start, found.start())
        start = found.end()
    yield Segment(text[start:], start, len(text))


def _blocks(text: str) -> list[_Prose | Segment]:
    """The prose of a text, and what is one unit as it stands: headings, table rows and code."""
    raw = list(_all_lines(text))
    contents = [_content(line) for line in raw]
    items = [item for line in contents if (item := _ITEM.match(line.text)) and item["number"]]
    numbers = {int(item["number"]) for item in items}
    is_numbered = len(items) > 1 and any(item.end() < len(item.string) for item in items)
    is_labelled = sum(bool(_LABEL.match(line.text)) for line in contents) > 1

    found: list[_Prose | Segment] = []
    last: _Prose | None = None  # What the next line may continue.
    in_list = False
    source = zip(raw, contents, strict=True)
    for _, line in source:
        if (whole := _whole(line, source)) is not None:
            found.append(whole)
            last = None
            continue
        before = last.lines[-1].text if last else ""
        continues = _continues(before, line.text)
        item = _ITEM.match(line.text)
        number = int(item["number"]) if item and item["number"] else None
        if item and number is not None:
            in_sequence = number == 1 or bool({number - 1, number + 1} & numbers)
            is_wrapped = continues and not (in_list or in_sequence)  # "…on page\n12. Then…"
            is_empty = item.end() == len(line.text)
            is_answer = is_empty or (item["closer"] == "." and number != 1)  # "42. That is it."
            if is_wrapped or (is_answer and not is_numbered):
                item = number = None
        is_item = bool(item or (is_labelled and _LABEL.match(line.text)))
        if last and continues and not is_item:
            last.lines.append(line)
        else:
            last, in_list = _Prose([line.after(item.end() if item else 0)], number), is_item
            found.append(last)
    return found


def _content(line: Segment) -> Segment:
    line = line.stripped()
    marks = _QUOTE_MARKS.match(line.text)
    return line.after(marks.end() if marks else 0)


def _whole(line: Segment, following: Iterator[tuple[Segment, Segment]]) -> Segment | None:
    """The unit that starts at this line, unless the line is prose."""
    if fence := _FENCE.fullmatch(line.text):
        return _code(following, fence[1] or fence[2]) or line.after(len(line.text))
    if line.text.startswith("|") or not any(map(str.isalnum, line.text)):
        return line
    if heading := _HEADING.match(line.text):
        title = line.after(heading.end())
        item = _ITEM.match(title.text)
        return title.after(item.end()) if item and item.end() < len(title.text) else title
    return None


def _code(following: Iterator[tuple[Segment, Segment]], fence: str) -> Segment | None:
    lines = []
    for line, _ in following:
        mark = line.text.strip()
        if mark.startswith(fence) and not mark.strip(fence[0]):
            break
        lines.append(line)
    if not (filled := [line for line in lines if line.text.strip()]):
        return None
    text = "\n".join(line.text.rstrip() for line in lines).strip("\n")
    return Segment(text, filled[0].start, filled[-1].stripped().end)


def _continues(previous: str, line: str) -> bool:
    """Whether the break between two lines is mere wrapping."""
    if not previous or previous.endswith((":", "：", "**")):
        return False
    width = len(previous) + len(_UNSPACED.findall(previous))
    return width >= _WRAP_WIDTH or previous.endswith((",", "、", "，")) or line[:1].islower()


def _sentence_ranges(prose: str, number: int | None) -> Iterator[tuple[int, int]]:
    """The start and end of each sentence. `number` is that of the list mark before the prose."""
    pieces = [piece for piece in _pieces(prose) if piece.text]
    marks = _list_marks(pieces, number)
    start = None  # Of the earlier pieces that belong to this one.
    for index, piece in enumerate(pieces):
        end, is_last = piece.end, index == len(pieces) - 1
        if index in marks:
            rest = piece.text[: marks[index]].rstrip()
            if not rest and start is None:
                continue
            leads_on = rest.endswith(_LEAD_IN)
            end = end if leads_on else piece.start + len(rest)
        else:
            is_reply = index > 0 and pieces[index - 1].text.endswith("?")
            leads_on = bool(_BARE_MARK.fullmatch(piece.text)) and not is_reply
            leads_on = leads_on and index + 1 not in marks
        start = piece.start if start is None else start
        if is_last or not leads_on:
            yield start, end
            start = None


def _pieces(prose: str) -> Iterator[Segment]:
    from sentencex import segment

    copy = _conventional(prose)
    start, width = 0, _WINDOW
    while start < len(copy):
        # The English rules know every script's full stops, and a rule rarely knows the language.
        lengths = list(map(len, segment("en", copy[start : start + 2 * width])))
        is_rest = start + 2 * width >= len(copy)
        # A boundary counts only if the segmenter saw far beyond it, where a quotation may close.
        limit = len(copy) if is_rest else start + width
        first = start
        for length in lengths:
            if start + length > limit:
                break
            yield Segment(prose[start : start + length], start, start + length).stripped()
            start += length
        if is_rest:
            return
        width = _WINDOW if start > first else 2 * width


def _list_marks(pieces: list[Segment], number: int | None) -> dict[int, int]:
    """For each piece that ends in a mark of a list within the line, where that mark starts.

    A number is a mark only in a sequence, so "Rating: 4. Price: 5." has none.
    """
    endings = {i: m for i, piece in enumerate(pieces) if (m := _LAST_NUMBER.search(piece.text))}
    # Items without full stops, as in "1. Unplug it 2. Wait 3. Plug it in", take more proof.
    unstopped = all(ending.start() for ending in endings.values())
    runs: list[list[int]] = []
    waiting: dict[int, list[int]] = {}  # By the number that would continue it.
    if number is not None:
        runs.append(waiting.setdefault(number + 1, [-1]))
    for index, ending in endings.items():
        value, before = int(ending[1]), ending.string[: ending.start()].rstrip()
        is_reply = not before and index > 0 and pieces[index - 1].text.endswith("?")
        if value in waiting and (not before or (unstopped and not before.endswith(_LEAD_IN))):
            run = waiting.pop(value)
        elif before.endswith(_LEAD_IN) or not (before or is_reply) or (is_reply and value == 1):
            runs.append(run := [])
        else:
            continue
        run.append(index)
        waiting[value + 1] = run
    lists = [run for run in runs if len(run) >= (3 if unstopped else 2)]
    return {index: endings[index].start() for run in lists for index in run if index >= 0}


def _conventional(prose: str) -> str:
    """A copy in which a full stop or a bracket means what it does in edited English.

    Only the boundaries are taken from the copy, so every change keeps the length.
    """
    lower_case = prose.islower()
    prose = re.sub("[\ud800-\udfff]", "\ufffd", prose)
    prose = re.sub(r'(?<= )”(?=\w[^“”"]*")', '"', prose)
    if unpaired := set(_unpaired(prose)):
        prose = "".join("%" if n in unpaired else each for n, each in enumerate(prose))
    # Tokenised text: "3 . 5", "dr . kim", "it ' s", "really ? yes".
    prose = re.sub(r"(?<!\d)(\d{1,3}) \. (?=\d)", r"\1 , ", prose)
    prose = re.sub(r"(?<= )['’](?= ?(?:s|t|d|m|re|ve|ll)\b)", "-", prose)  # opens no quotation
    before = r"[!?]" if lower_case else r" [!?]"
    prose = re.sub(rf"({before} +)[^\W\d_]", r"\1A", prose)
    prose = re.sub(r"(?<=\w) \.(?= |$)", ". ", prose)
    # "The answer is no. Parking is free."
    start = r"(?!of\b)[a-z]{2}" if lower_case else _SENTENCE_START
    ending = _WORDS if lower_case else f"{_WORDS}|{_SHORT_FORMS}"
    prose = re.sub(rf"(?<![\w.])(?:{ending})(?=\. +{start})", lambda w: "z" * len(w[0]), prose)
    # The segmenter never cuts inside quotes, which would make a quoted reply one sentence.
    prose = re.sub(r'(?:^|(?<=[.!?:] ))["“]([^"“”]*[.!?])["”](?= *$| +[A-Z])', r"A\1 ", prose)
    # Emphasis, or the bracket around a sentence, closes after the full stop: "**Done.** Next".
    prose = re.sub(r"([.!?])([*_]{1,3})(?= |$)", r"\2\1", prose)
    prose = re.sub(r"(?:^|(?<=[.!?] ))(\([A-Z][^()]*)([.!?])\)(?= +[A-Z])", r"\1)\2", prose)
    # Korean list items, dates ("2024. 3. 15.") and quotations that the next word reports.
    prose = re.sub(r"^([가나다라마바사])\.(?= )", r"\1)", prose)
    prose = re.sub(r"(\d{4})\.( ?\d\d?)\.( ?\d\d?)\.(?= ?[가-힣(~]| ~)", r"\1-\2-\3-", prose)
    prose = re.sub(r"(\d{4})\.( \d\d?)\.(?= \d\d?\b)", r"\1-\2-", prose)
    prose = re.sub(r"[.!?](?=[\"”'’] ?(?:이?라[고는며]|하고|고 ))", ",", prose)
    # The number of a list item straight after a Chinese or Japanese full stop.
    prose = re.sub(r"(?<=[。！？])(\d{1,3})\.(?!\d)", lambda n: "〇" * len(n[1]) + "。", prose)
    # A Japanese quotation is part of the sentence that reports it.
    return re.sub(r"[。！？](?=[」』](?:と|って))", "、", prose)


def _unpaired(prose: str) -> Iterator[int]:
    """The segmenter cuts nothing between two marks that could pair, as in `<5 ms. … >99%`."""
    brackets: list[int] = []
    quotes: dict[str, int] = {}  # The open quotation of each style.
    for mark in _MARKS.finditer(prose):
        offset, kind = mark.start(), mark.lastgroup
        before, after = prose[offset - 1 : offset], prose[offset + 1 : offset + 2]
        if kind in ("emoticon", "elision", "stray"):
            yield from range(*mark.span())
        elif kind == "opener":
            brackets.append(offset)
        elif kind == "closer":
            del brackets[-1:]
        elif mark[0] == "”":
            quotes.pop("“", None)
        elif mark[0] == "“" or (mark[0] == '"' and before == " " and after.isalnum()):
            if mark[0] in quotes:  # It was never closed.
                yield quotes[mark[0]]
            quotes[mark[0]] = offset
        elif mark[0] == '"' and quotes.pop('"', None) is None:
            if before.isascii() and before.isalnum():  # Inches, or seconds of arc.
                yield offset
            else:
                quotes['"'] = offset
    yield from brackets
