"""A file's statements from its tokens alone, for a text that is too unfinished to parse."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import takewhile

from dagjudge.language.parser import tokenize
from dagjudge.language.source import Source, SourceRange
from dagjudge.language.tokens import Token
from dagjudge.model.values import composed
from dagjudge.render.lexer import OPERATORS
from dagjudge.resolver.settings import SETTINGS

OPENERS, CLOSERS = ("(", "[", "{"), (")", "]", "}")


@dataclass(eq=False)
class Statement:
    start: int
    """Right after whatever ended the statement before it."""
    parent: Statement | None = None
    tokens: list[Token] = field(default_factory=list)
    """Up to its block."""
    block: list[Statement] = field(default_factory=list)

    def word(self, index: int) -> str:
        return composed(self.tokens[index].text) if index < len(self.tokens) else ""

    @property
    def is_node(self) -> bool:
        return _starts_node(self.tokens)

    @property
    def is_let(self) -> bool:
        return self.word(0) == "let" and not self.is_node

    @property
    def kind(self) -> str | None:
        """Of the node that it defines, which may be a verdict on a branch."""
        if self.is_node:
            return self.word(0)
        return "verdict" if any(token.text == "verdict" for token in self.tokens) else None

    @property
    def item(self) -> Statement:
        """The import, `let`, metric or test that it belongs to."""
        return self.parent.item if self.parent else self

    @property
    def nodes(self) -> dict[str, Statement]:
        return {line.word(1): line for line in self.block if line.is_node}

    @property
    def parameters(self) -> list[Token]:
        head = takewhile(lambda pair: pair[1] or pair[0].text != "=", with_depths(self.tokens))
        return [
            token
            for index, (token, depth) in enumerate(head)
            if depth == 1 and token.is_word and self.word(index - 1) in ("(", ",")
        ]


@dataclass
class Sketch:
    source: Source
    statements: list[Statement]

    def at(self, offset: int) -> Statement:
        return next(line for line in reversed(self.statements) if line.start <= offset)

    def items(self, keyword: str) -> list[Statement]:
        named = (line for line in self.statements if not line.parent and line.word(1))
        return [line for line in named if line.word(0) == keyword]


def with_depths(tokens: list[Token]) -> Iterator[tuple[Token, int]]:
    """A bracket counts as outside of itself."""
    depth = 0
    for token in tokens:
        depth -= token.text in CLOSERS
        yield token, depth
        depth += token.text in OPENERS


def outside_brackets(tokens: list[Token]) -> list[str]:
    return [token.text for token, depth in with_depths(tokens) if not depth]


def loop_variables(nested: list[tuple[Token, int]], depth: int) -> list[tuple[Token, list[Token]]]:
    """Of `a, b in LIST …`. The parts of a pair get no list, since their types are not known."""
    head = [token for token, _ in takewhile(lambda pair: pair[0].text != "in", nested)]
    names = head[::2]
    if len(head) == len(nested) or not all(name.is_word for name in names):
        return []
    over = _loop_list(nested[len(head) + 1 :], depth) if len(names) == 1 else []
    return [(name, over) for name in names]


def _loop_list(nested: list[tuple[Token, int]], depth: int) -> list[Token]:
    def is_inside(pair: tuple[Token, int]) -> bool:
        return pair[1] > depth or (pair[1] == depth and pair[0].text not in ("for", "if"))

    return [token for token, _ in takewhile(is_inside, nested)]


def last_operand(tokens: list[Token]) -> list[Token]:
    """The path or call that these tokens end with, such as `turns[-1]`."""
    nested = list(with_depths(tokens))
    for index in reversed(range(len(nested))):
        token, depth = nested[index]
        if (
            depth == nested[-1][1]
            and token.is_word
            and (not index or tokens[index - 1].text != ".")
        ):
            return tokens[index:]
    return []


@lru_cache(maxsize=256)
def sketch_of(source: Source) -> Sketch:
    tokens = list(_tokens(source.text))
    line = Statement(0)
    statements = [line]
    brackets: list[str] = []
    for index, token in enumerate(tokens):
        text, parent = token.text, line.parent
        ahead = tokens[index + 1 : index + 4]
        # What is left open ends where a node or a metric clearly begins.
        if text == "\n" and _starts_item(ahead):
            parent = None
        elif text == "\n" and _starts_node(ahead):
            parent = line.item
        elif text == "\n" and (brackets or _texts(line.tokens[-1:]) == [","]):
            continue
        elif text == "{" and not brackets and _ends_head(line.tokens, ahead):
            parent = line
        elif text == "}" and "{" not in brackets:
            parent = parent and parent.parent
        elif text not in ("\n", ";"):
            line.tokens.append(token)
            if text in OPENERS:
                brackets.append(text)
            elif text in CLOSERS and brackets:
                brackets.pop()
            continue
        line, brackets = Statement(token.span.end, parent), []
        statements.append(line)
        if parent:
            parent.block.append(line)
    return Sketch(source, statements)


def _tokens(text: str) -> Iterator[Token]:
    """Without spaces and comments. A text that is not closed runs to the end of its line."""
    resume = 0
    for token in tokenize(text):
        if token.text == '"' and token.span.start >= resume:
            resume = f"{text}\n".index("\n", token.span.start)
            yield Token(
                "UNCLOSED", text[token.span.start : resume], SourceRange(token.span.start, resume)
            )
        elif token.kind not in ("SPACE", "COMMENT") and token.span.start >= resume:
            yield token


def _starts_node(tokens: list[Token]) -> bool:
    words = [token.text for token in tokens[:2] if token.is_word]
    return len(words) == 2 and words[0] not in OPERATORS and _texts(tokens[2:3]) == [":"]


def _starts_item(tokens: list[Token]) -> bool:
    match _texts(tokens):
        case ["metric", _, "{" | "("] | ["test", _, "for"] | ["import", _, "as"]:
            return True
    return False


def _ends_head(tokens: list[Token], ahead: list[Token]) -> bool:
    """Whether a `{` after these opens a block. Where a value can start, it opens a map."""
    if _texts(tokens[-1:]) == [":"]:  # The node's head may be what is still missing.
        return not ahead or ahead[0].text in ("\n", "yes", "no", *SETTINGS)
    return len(tokens) > 1 and tokens[-1].text not in ("=", ",", "==", "!=", *OPERATORS)


def _texts(tokens: list[Token]) -> list[str]:
    return [token.text for token in tokens]
