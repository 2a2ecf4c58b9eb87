"""The lexer's tokens as semantic tokens, for editors that read no TextMate grammar."""

from typing import Any

from pygls.workspace import PositionCodec
from pygments.token import Comment, Keyword, Name, Number, Operator, String

from dagjudge.render.lexer import DagLexer

# The first that holds a token gives its type.
_KINDS: dict[str, tuple[Any, ...]] = {
    "comment": (Comment,),
    "keyword": (Keyword, Operator.Word),
    "type": (Name.Class,),
    "function": (Name.Function,),
    "number": (Number,),
    "variable": (String.Interpol,),
    "string": (String,),
}
LEGEND = list(_KINDS)


def semantic_tokens(text: str, codec: PositionCodec) -> list[int]:
    """Five numbers for each, as the protocol has it. None spans lines."""
    data: list[int] = []
    lines_down = column = last_column = 0
    for _, kind, value in DagLexer().get_tokens_unprocessed(text):
        fitting = [n for n, kinds in enumerate(_KINDS.values()) if any(kind in k for k in kinds)]
        for number, piece in enumerate(value.split("\n")):
            if number:
                lines_down, column, last_column = lines_down + 1, 0, 0
            length = codec.client_num_units(piece)
            if fitting and length:
                data += [lines_down, column - last_column, length, fitting[0], 0]
                lines_down, last_column = 0, column
            column += length
    return data
