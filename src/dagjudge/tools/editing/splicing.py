"""Puts text into a rule file and takes it out, with no comment lost and no other line moved.

New text must parse as what it stands for. If it does not, the error speaks of that text alone.
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import TypeVar

from dagjudge.errors import DagjudgeError
from dagjudge.language import syntax
from dagjudge.language.diagnostics import Reporter
from dagjudge.language.parser import parse, tokenize
from dagjudge.language.source import Source, SourceRange
from dagjudge.language.tokens import Token
from dagjudge.tools.editing.symbols import tree_of

_Sort = TypeVar("_Sort", bound=syntax.Syntax)
_STEP = "  "


def expression(text: str) -> str:
    """The text, if it is one expression."""
    text = text.strip()
    # In the first form nothing may come before it. In the second, nothing may follow it.
    node = statement(text, syntax.Node, "check _: {}")
    head = statement(text, syntax.Node, "check _: [{}]").head
    if node.reason or not isinstance(head, syntax.List) or len(head.items) != 1:
        raise DagjudgeError(f"`{text}` is not one value.")
    return text


def statement(text: str, sort: type[_Sort], form: str = "{}") -> _Sort:
    """The tree of the form with the text in it, if that is one statement of this sort."""
    if not (text := text.strip()):
        raise DagjudgeError("This cannot be empty.")
    tokens = [token.text for token in tokenize(text)]
    if tokens[-1].startswith("#"):
        raise DagjudgeError("This cannot end with a comment. Write that in the policy.")
    for opening, closing in ("()", "[]", "{}"):
        if '"' not in tokens and (more := tokens.count(opening) - tokens.count(closing)):
            raise DagjudgeError(f"A `{closing if more > 0 else opening}` is missing.")
    before, _, after = f"metric _ {{\n{form}\n}}".partition("{}")
    reporter = Reporter(Source("", before + text + after))
    items = parse(reporter).items
    for found in reporter.in_order():
        if found.span.start >= len(before + text):
            raise DagjudgeError(f"Something is missing after `{tokens[-1]}`.")
        raise DagjudgeError(without_lines(f"{found.message} {found.hint}"))
    match items:
        case [syntax.Metric(body=[line])] if isinstance(line, sort):
            return line
    raise DagjudgeError(f"`{text}` is not one value.")


def without_lines(message: str) -> str:
    """A compiler's message for someone who does not see the file's lines."""
    return re.sub(r" The first is on line \d+\.| on line \d+", "", message).strip()


def indented(text: str, margin: str) -> str:
    """With the margin before each line but the first. Text in quotes keeps its meaning."""
    first, *others = text.split("\n")
    return "\n".join([first, *(margin + line if line else "" for line in others)])


def spliced(source: Source, start: int, end: int, text: str) -> Source:
    """Put the text in place of that stretch. This is refused if it adds a syntax error."""
    edited = Source(source.name, source.text[:start] + text + source.text[end:])
    if tree_of(edited).gaps and (
        len(tree_of(edited).gaps) > len(tree_of(source).gaps) or not tree_of(edited).items
    ):
        parse(reporter := Reporter(edited))
        found = min(reporter.in_order(), key=lambda each: abs(each.span.start - start))
        raise DagjudgeError(without_lines(f"{found.message} {found.hint}"))
    return edited


def replace(source: Source, span: SourceRange, text: str) -> Source:
    """Comments inside the span that the new text lacks are kept above it."""
    kept = (token.text for token in tokenize(text) if token.kind == "COMMENT")
    lost, margin = Counter(_comments(source, span)) - Counter(kept), margin_at(source, span.start)
    edited = spliced(source, span.start, span.end, indented(text, margin))
    if not lost:
        return edited
    ends = (t.span.end for t in _tokens(source) if t.text == "\n" and t.span.end <= span.start)
    above = comment_span(source, max(ends, default=0)).start
    return spliced(edited, above, above, "".join(f"{margin}{c}\n" for c in lost.elements()) + "\n")


def remove_from_list(source: Source, items: Sequence[syntax.Syntax], item: syntax.Syntax) -> Source:
    """Take out one of several items that stand between commas."""
    place = [each.span for each in items].index(item.span)
    if place + 1 < len(items):
        return replace(source, SourceRange(item.span.start, items[place + 1].span.start), "")
    return replace(source, SourceRange(items[place - 1].span.end, item.span.end), "")


def remove_from_block(source: Source, owner: syntax.Syntax, line: syntax.Syntax) -> Source:
    """Take a statement out, and with it a node's braces if they hold nothing else."""
    if isinstance(owner, syntax.Node) and len(owner.body) == 1:
        block = SourceRange(outer(source, owner.reason or owner.head).end, owner.span.end)
        if not _comments(source, block):
            return spliced(source, *block, "")
    return remove(source, line.span)


def remove(source: Source, span: SourceRange) -> Source:
    """Take a statement out. Its comments stay, apart, so that they describe nothing else."""
    text, margin = source.text, margin_at(source, span.start)
    start, end = _line_start(source, span.start), _line_end(source, span.end)
    before, after = text[start : span.start], text[span.end : end]
    if before.strip() or after.strip()[:1] not in ("", "#"):
        separator = len(after) - len(after.lstrip(" \t;"))
        return replace(source, SourceRange(span.start, span.end + separator), "")
    kept = "".join(f"{margin}{found}\n" for found in _comments(source, SourceRange(start, end)))
    end = min(end + 1, len(text))
    has_comment = kept or comment_span(source, span.start).start < start
    following = text[end : _line_end(source, end)].strip()
    if has_comment:
        kept += "\n" * (following not in ("", "}"))
    elif not following and (not start or text[:start].endswith(("\n\n", "{\n"))):
        end += 1
    elif following in ("", "}") and text[:start].endswith("\n\n"):
        start -= 1
    return spliced(source, start, end, kept)


def add(
    source: Source,
    owner: syntax.Metric | syntax.Node,
    text: str,
    after: syntax.Syntax | None,
    *,
    apart: bool = False,
) -> Source:
    """Put a statement into the owner's block: after that one, or else first."""
    margin = margin_at(source, owner.span.start)
    braces = _braces(source, owner)
    if braces is None:
        is_leaf = isinstance(owner, syntax.Node) and not owner.name and "\n" not in text
        inside = f" {text} " if is_leaf else indented(f"\n{text}", margin + _STEP) + f"\n{margin}"
        return spliced(source, owner.span.end, owner.span.end, f" {{{inside}}}")
    position = after.span.end if after else braces.start + 1
    end = _line_end(source, position)
    if end < braces.end and source.text[position:end].strip()[:1] in ("", "#"):
        first = owner.body[0].span.start if owner.body else braces.start
        is_below = "\n" in source.text[braces.start : first]
        inner = margin_at(source, first) if is_below else margin + _STEP
        gap = "\n" * (apart and after is not None)
        line = indented(f"{gap}\n{text}", inner)
        leads = not after and owner.body and (apart or isinstance(owner.body[0], syntax.Node))
        return spliced(source, end, end, line + "\n" * bool(leads))
    if "\n" in source.text[braces.start : braces.end]:
        return spliced(source, position, position, indented(f"\n{text}\n", margin + _STEP))
    # A block on one line gets a line for each statement.
    lines = [source.text[slice(*line.span)] for line in owner.body]
    lines.insert(sum(line.span.end <= position for line in owner.body), text)
    inside = indented("".join(f"\n{line}" for line in lines), margin + _STEP)
    return spliced(source, braces.start, braces.end, f"{{{inside}\n{margin}}}")


def outer(source: Source, written: syntax.Syntax) -> SourceRange:
    """The span of an expression with the brackets around it, which the tree leaves out."""
    (start, end), (starts, ends) = written.span, _neighbours(source)
    while (left := starts.get(start)) and (right := ends.get(end)):
        if left.text + right.text != "()":
            break
        start, end = left.span.start, right.span.end
    return SourceRange(start, end)


def comment_span(source: Source, offset: int) -> SourceRange:
    """The whole lines of comment right above the line of this offset."""
    start = end = _line_start(source, offset)
    while start and _comments(source, above := SourceRange(_line_start(source, start - 1), start)):
        if not source.text[slice(*above)].lstrip().startswith("#"):  # It follows a statement.
            break
        start = above.start
    return SourceRange(start, end)


def starts_its_line(source: Source, offset: int) -> bool:
    return not source.text[_line_start(source, offset) : offset].strip()


def margin_at(source: Source, offset: int) -> str:
    line = source.text[_line_start(source, offset) : offset]
    return line[: len(line) - len(line.lstrip())]


def written(source: Source, span: SourceRange) -> str:
    """The text of a span, less the margin of its first line."""
    margin = margin_at(source, span.start)
    return source.text[span.start : span.end].replace(f"\n{margin}", "\n")


def _braces(source: Source, owner: syntax.Metric | syntax.Node) -> SourceRange | None:
    last: syntax.Syntax
    if isinstance(owner, syntax.Node):
        last = owner.reason or owner.head
    else:
        last = owner.parameters[-1] if owner.parameters else owner.name
    inside = (t for t in _tokens(source) if last.span.end <= t.span.start < owner.span.end)
    opening = next((token for token in inside if token.text == "{"), None)
    return SourceRange(opening.span.start, owner.span.end) if opening else None


def _line_start(source: Source, offset: int) -> int:
    return source.text.rfind("\n", 0, offset) + 1


def _line_end(source: Source, offset: int) -> int:
    end = source.text.find("\n", offset)
    return len(source.text) if end < 0 else end


def _comments(source: Source, span: SourceRange) -> list[str]:
    tokens = _tokens(source)
    first, last = (bisect_left(tokens, at, key=lambda token: token.span.start) for at in span)
    return [token.text for token in tokens[first:last] if token.kind == "COMMENT"]


@lru_cache(maxsize=8)
def _tokens(source: Source) -> list[Token]:
    return tokenize(source.text)


@lru_cache(maxsize=8)
def _neighbours(source: Source) -> tuple[dict[int, Token], dict[int, Token]]:
    """The token before each token's start, and the one after each token's end."""
    pairs = list(pairwise(t for t in _tokens(source) if t.text.strip() and t.kind != "COMMENT"))
    return {b.span.start: a for a, b in pairs}, {a.span.end: b for a, b in pairs}
