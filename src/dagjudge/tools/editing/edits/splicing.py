"""Puts text into a rule file and takes it out, with no comment lost and no other line moved."""

import re
from collections import Counter
from functools import lru_cache

from dagjudge.errors import DagjudgeError
from dagjudge.language import syntax
from dagjudge.language.diagnostics import Reporter
from dagjudge.language.parser import parse, tokenize
from dagjudge.language.source import Source, SourceRange
from dagjudge.language.tokens import Token
from dagjudge.tools.editing.edits.spelling import indented
from dagjudge.tools.editing.symbols import tree_of

_STEP = "  "


def spliced(source: Source, start: int, end: int, text: str) -> Source:
    """Refused if it adds a syntax error."""
    edited = Source(source.name, source.text[:start] + text + source.text[end:])
    if tree_of(edited).gaps and (
        len(tree_of(edited).gaps) > len(tree_of(source).gaps) or not tree_of(edited).items
    ):
        parse(reporter := Reporter(edited))
        found = min(reporter.in_order(), key=lambda each: abs(each.span.start - start))
        raise DagjudgeError(f"{found.message} {found.hint}".strip())
    return edited


def replace(source: Source, span: SourceRange, text: str) -> Source:
    """Comments inside the span that the new text lacks are kept above it."""
    lost = Counter(_comments(source, span)) - Counter(_comments_of(text))
    margin = margin_at(source, span.start)
    edited = spliced(source, span.start, span.end, indented(text, margin))
    if not lost:
        return edited
    above = comment_span(source, _statement_line(source, span.start)).start
    kept = "".join(f"{margin}{comment}\n" for comment in lost.elements())
    return spliced(edited, above, above, kept + "\n")


def remove(source: Source, span: SourceRange) -> Source:
    """Take a statement out. Its comments stay, apart, so that they describe nothing else."""
    text, margin = source.text, margin_at(source, span.start)
    start, end = _line_start(source, span.start), _line_end(source, span.end)
    before, after = text[start : span.start], text[span.end : end]
    if before.strip() or after.strip()[:1] not in ("", "#"):
        separator = re.match(r"[ \t]*;?[ \t]*", after)
        return replace(
            source, SourceRange(span.start, span.end + len(separator[0] if separator else "")), ""
        )
    kept = "".join(f"{margin}{found}\n" for found in _comments(source, SourceRange(start, end)))
    end = min(end + 1, len(text))
    has_comment = kept or comment_span(source, span.start).start < start
    following = text[end : _line_end(source, end)].strip()
    if has_comment:
        kept += "\n" * (following not in ("", "}"))
    elif not following and text[:start].endswith(("\n\n", "{\n")):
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
        block = (
            f" {{ {text} }}"
            if is_leaf
            else f" {{{indented(chr(10) + text, margin + _STEP)}\n{margin}}}"
        )
        return spliced(source, owner.span.end, owner.span.end, block)
    position = after.span.end if after else braces.start + 1
    end = _line_end(source, position)
    if end < braces.end and source.text[position:end].strip()[:1] in ("", "#"):
        first = owner.body[0].span.start if owner.body else braces.start
        inner = (
            margin_at(source, first)
            if "\n" in source.text[braces.start : first]
            else margin + _STEP
        )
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


def without_empty_block(source: Source, node: syntax.Node) -> Source:
    braces = _braces(source, node)
    if not braces or source.text[braces.start + 1 : braces.end - 1].strip():
        return source
    return spliced(source, len(source.text[: braces.start].rstrip(" \t")), braces.end, "")


def head_end(source: Source, node: syntax.Node) -> int:
    """Past the brackets that may close around the head."""
    braces = _braces(source, node)
    limit = node.reason.span.start if node.reason else braces.start if braces else node.span.end
    return len(source.text[:limit].rstrip())


def comment_span(source: Source, offset: int) -> SourceRange:
    """The whole lines of comment right above the statement that starts here."""
    start = end = _line_start(source, offset)
    comments = {t.span.end: t for t in _tokens(source) if t.kind == "COMMENT"}
    while (comment := comments.get(start - 1)) and starts_its_line(source, comment.span.start):
        start = _line_start(source, comment.span.start)
    return SourceRange(start, end)


def comment_of(source: Source, statement: syntax.Syntax) -> str:
    """The comment right above a metric or node, on one line."""
    start = statement.span.start
    return source.comment_above(start) if starts_its_line(source, start) else ""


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


def _statement_line(source: Source, offset: int) -> int:
    """The start of the nearest line at or above the offset that is not inside a text."""
    breaks = (t.span.end for t in _tokens(source) if t.text == "\n" and t.span.end <= offset)
    return max(breaks, default=0)


def _line_start(source: Source, offset: int) -> int:
    return source.text.rfind("\n", 0, offset) + 1


def _line_end(source: Source, offset: int) -> int:
    end = source.text.find("\n", offset)
    return len(source.text) if end < 0 else end


def _comments(source: Source, span: SourceRange) -> list[str]:
    inside = (t for t in _tokens(source) if span.start <= t.span.start < span.end)
    return [token.text for token in inside if token.kind == "COMMENT"]


def _comments_of(text: str) -> list[str]:
    return [token.text for token in tokenize(text) if token.kind == "COMMENT"]


@lru_cache(maxsize=8)
def _tokens(source: Source) -> list[Token]:
    return tokenize(source.text)
