"""Text cut into sentences, words, lines and paragraphs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

_LINE_BREAK = re.compile(r"\r\n|[\n\r\x85\u2028\u2029]")
_QUOTE_MARKS = re.compile(r"^(?:>+(?: +|$))+")
_FENCE = re.compile(r"(`{3,})[^`]*|(~{3,}).*")
_HEADING = re.compile(r"#{1,6}\s+")
_ITEM = re.compile(r"(?:[-*+]\s+|[•◦▪‣・]\s*|(?P<number>\d{1,3})[.)]\s+)(?:\[[ xX]\]\s+)?")
_UNSPACED = re.compile(r"[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]")
_WRAP_WIDTH = 55
"""A line as long as this was probably broken to fit, and a shorter one on purpose."""

# Scripts without spaces need a dictionary to find words, so each of their characters counts as one.
_WORD = r"""(?xV1)
    (?(DEFINE) (?P<unspaced> [\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}] ))
    (?= [\p{L}\p{N}] ) (?:
        (?&unspaced) [\p{M}ー]*
      | (?: (?!(?&unspaced)) [\p{L}\p{N}] [\p{M}\u200c\u200d]*
            (?: (?: ['’_-] | (?<=\d) [.,] (?=\d) ) (?= (?!(?&unspaced)) [\p{L}\p{N}] ) )?
        )++
    )
"""


def sentences(text: str) -> list[str]:
    """The sentences of a text; a heading, list item, table row or code block starts a new one."""
    units: list[str] = []
    for block in _blocks(text):
        if block.verbatim:
            units.append("\n".join(block.lines).strip("\n"))
        else:
            units.extend(_segment(_unwrap(block.lines)))
    return [unit for unit in units if any(map(str.isalnum, unit))]


def words(text: str) -> list[str]:
    """The words of a text, without punctuation; in Chinese and Japanese, each character."""
    import regex

    return [match[0] for match in regex.finditer(_WORD, text)]


def lines(text: str) -> list[str]:
    """The lines of a text that are not blank."""
    return [line for line in _LINE_BREAK.split(text) if line.strip()]


def paragraphs(text: str) -> list[str]:
    """The parts of a text that blank lines separate."""
    parts = re.split(r"\n\s*\n", _LINE_BREAK.sub("\n", text))
    return [part.strip() for part in parts if part.strip()]


@dataclass(slots=True)
class _Block:
    """Lines that no sentence runs into or out of."""

    lines: list[str] = field(default_factory=list)
    verbatim: bool = False


def _blocks(text: str) -> list[_Block]:
    blocks: list[_Block] = []
    is_open = False  # whether the next line may continue the last block
    in_list = False
    source = iter(_LINE_BREAK.split(text))
    for raw in source:
        line = _QUOTE_MARKS.sub("", raw.strip())
        item = _ITEM.match(line)
        continues = is_open and _continues(blocks[-1].lines[-1], line)
        if item and continues and not in_list and item["number"] not in (None, "1"):
            item = None  # a wrapped sentence that ends in a number, as in "…on page\n12. Then…"
        if not line:
            is_open = False
        elif fence := _FENCE.fullmatch(line):
            blocks.append(_Block(list(_code(source, fence[1] or fence[2])), verbatim=True))
            is_open = False
        elif line.startswith("|") or not any(map(str.isalnum, line)):
            blocks.append(_Block([line], verbatim=True))
            is_open = False
        elif heading := _HEADING.match(line):
            title = line[heading.end() :]
            number = _ITEM.match(title)
            blocks.append(_Block([title[number.end() :] if number else title], verbatim=True))
            is_open = False
        elif continues and not item:
            blocks[-1].lines.append(line)
        else:
            blocks.append(_Block([line[item.end() :] if item else line]))
            is_open, in_list = True, item is not None
    return blocks


def _code(source: Iterator[str], fence: str) -> Iterator[str]:
    for line in source:
        mark = line.strip()
        if mark.startswith(fence) and not mark.strip(fence[0]):
            return
        yield line.rstrip()


def _continues(previous: str, line: str) -> bool:
    """Whether the break between two lines is mere wrapping."""
    if previous.endswith((":", "：", "**")):
        return False
    width = len(previous) + len(_UNSPACED.findall(previous))
    return width >= _WRAP_WIDTH or previous.endswith((",", "、", "，")) or line[:1].islower()


def _unwrap(wrapped: list[str]) -> str:
    return "".join(line if _UNSPACED.match(line[-1:]) else line + " " for line in wrapped)


def _segment(prose: str) -> Iterator[str]:
    from sentencex import segment

    start = 0
    # The English rules know every script's full stops, and a rule rarely knows the language.
    for piece in segment("en", _conventional(prose)):
        end = start + len(piece)
        yield prose[start:end].strip()
        start = end


def _conventional(prose: str) -> str:
    """A copy of the same length, punctuated as the segmenter expects, to find boundaries in."""
    lower_case = prose.islower()
    prose = re.sub("[\ud800-\udfff]", "\ufffd", prose)
    # Tokenised text: "3 . 5", "dr . kim", "it ' s", "really ? yes".
    prose = re.sub(r"(?<!\d)(\d{1,3}) \. (?=\d)", r"\1 , ", prose)
    prose = re.sub(r"(?<= )['’](?= ?(?:s|t|d|m|re|ve|ll)\b)", "-", prose)  # opens no quotation
    before = r"[!?]" if lower_case else r" [!?]"
    prose = re.sub(rf"({before} +)[^\W\d_]", r"\1A", prose)
    prose = re.sub(r"(?<=\w) \.(?= |$)", ". ", prose)
    # The segmenter never cuts inside quotes, which would make a quoted reply one sentence.
    prose = re.sub(r'(?:^|(?<=[.!?:] ))["“]([^"“”]*[.!?])["”](?= *$| +[A-Z])', r"A\1 ", prose)
    # Emphasis closes after the full stop: "**Done.** Next".
    prose = re.sub(r"([.!?])([*_]{1,3})(?= |$)", r"\2\1", prose)
    # Korean list items, dates ("2024. 3. 15.") and quotations that the next word reports.
    prose = re.sub(r"^([가나다라마바사])\.(?= )", r"\1)", prose)
    prose = re.sub(r"(\d{4})\.( ?\d\d?)\.( ?\d\d?)\.(?= ?[가-힣(~]| ~)", r"\1-\2-\3-", prose)
    prose = re.sub(r"(\d{4})\.( \d\d?)\.(?= \d\d?\b)", r"\1-\2-", prose)
    prose = re.sub(r"[.!?](?=[\"”'’] ?(?:이?라[고는며]|하고|고 ))", ",", prose)
    # A Japanese quotation is part of the sentence that reports it.
    return re.sub(r"[。！？](?=[」』](?:と|って))", "、", prose)
