"""Between offsets in a source and the protocol's lines and columns.

pygls has the like, but it also breaks lines at form feeds and U+2028, which editors do not.
"""

from lsprotocol import types
from pygls.workspace import PositionCodec

from dagjudge.language.source import Source, SourceRange


def offset_of(position: types.Position, source: Source, codec: PositionCodec) -> int:
    lines = source.text.split("\n")
    if position.line >= len(lines):
        return len(source.text)
    offset, units = sum(len(line) + 1 for line in lines[: position.line]), 0
    for character in lines[position.line]:
        units += codec.client_num_units(character)
        offset += units <= position.character
    return offset


def range_of(span: SourceRange, source: Source, codec: PositionCodec) -> types.Range:
    def position(offset: int) -> types.Position:
        line, column = source.position(offset)
        before = source.text[offset - column + 1 : offset]
        return types.Position(line - 1, codec.client_num_units(before))

    return types.Range(position(span.start), position(span.end))
