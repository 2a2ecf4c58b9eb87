"""Names a syntax error in the writer's terms and, for a common one, gives the fix."""

import unicodedata
from collections.abc import Collection

from dagjudge.errors import suggest
from dagjudge.language.diagnostics import Reporter
from dagjudge.language.source import SourceRange
from dagjudge.language.syntax import RESERVED
from dagjudge.language.tokens import Layout, Token, closer

_BORROWED = {
    "&": "Write `and`.",
    "|": "Write `or`.",
    "!": "Write `not`.",
    "^": "Write `**`.",
    "?": "Write `a if condition else b`.",
    "→": "Write `->`.",
    "≥": "Write `>=`.",
    "≤": "Write `<=`.",
    "≠": "Write `!=`.",
    "–": "Write `-`.",
    "—": "Write `-`.",
    "\\": "To break a long expression over lines, put it in ( ).",
    "$": "`${…}` works only inside text. Elsewhere, write the path alone.",
}
_COMPARATORS = ("==", "!=", "<", "<=", ">", ">=")
_OPERATORS = (*_COMPARATORS, "and", "or", "if", "else", "in", "+", "-", "*", "/", "**")
_ASKING_KINDS = ("arena", "binary", "geval", "nonbinary", "qag", "task")
KIND_WORDS = (*_ASKING_KINDS, "check", "require", "similar", "use", "verdict")
LET_WORDS = ("const", "def", "fn", "func", "function", "val", "var")
WRITE_LET = "Write `let`, as in `let limit = 4` or `let is_short(text) = count(text) < 80`."
CONTINUING_WORDS = ("and", "or", "if", "else", "in")
BREAK_IN_BRACKETS = "To break a long expression over lines, put all of it in ( )."


def name_it(kind: str) -> str:
    return f"A node has a name before its colon: `{kind} NAME: …`."


def unclosed_item(layout: Layout, reporter: Reporter) -> SourceRange | None:
    """Report a `}` that was forgotten before the next metric or test. Gives the item it is in."""
    first = layout.statement[0] if layout.statement else None
    if not (first and first.text in ("metric", "test", "import") and layout.open_blocks):
        return None
    source = reporter.source

    def indent(token: Token) -> int:
        line = source.text[source.text.rfind("\n", 0, token.span.start) + 1 : token.span.end]
        return len(line) - len(line.lstrip())

    # A node's missing brace makes the metric's own close that node, at another indent.
    short = (opener for opener, end in layout.closed_blocks if indent(end) < indent(opener))
    opener = next(short, layout.open_blocks[-1])
    line, _ = source.position(first.span.start)
    message = f"This `{{` is not closed before the `{first.text}` on line {line}."
    reporter.error("unclosed-bracket", opener.span, message, "Add the `}`.")
    return SourceRange(layout.item_start, first.span.start - 1)


def explain(token: Token, expected: Collection[str], layout: Layout, reporter: Reporter) -> None:
    """Report `token`, which the parser refused. `expected` is what it would have taken."""
    if _is_misnamed(token, layout, reporter):
        return
    if token.kind == "STRAY":
        _stray(token, reporter)
    elif not _unclosed(token, expected, layout, reporter):
        if token.text == "=" and "==" in expected:
            hint = "Write `==` to compare."
            reporter.error("single-equals", token.span, "`=` does not compare.", hint)
            return
        found = {"\n": "the end of the line", "": "the end of the file"}.get(token.text)
        found = found or ("text" if token.kind == "STRING" else f"`{token.text}`")
        message = f"Expected {_wanted(expected, layout)}, but found {found}."
        reporter.error("syntax", token.span, message, _fix(token, expected, layout))


def _is_misnamed(token: Token, layout: Layout, reporter: Reporter) -> bool:
    """Report a statement whose start shows what was meant, wherever the parser gave up."""
    first, *rest = [*layout.statement, token]
    said = [each.text for each in rest]
    if first.text in ("and", "or"):
        message = f"A line cannot start with `{first.text}`."
        reporter.error("syntax", first.span, message, BREAK_IN_BRACKETS)
    elif any(map(_ends_in_placeholder, layout.statement[-1:])):
        hint = "Name the value with `let`, and write that name in `${…}`."
        reporter.error("bad-placeholder", token.span, "`${…}` cannot hold quotes.", hint)
    elif first.text in LET_WORDS:
        reporter.error("syntax", first.span, f"There is no `{first.text}`.", WRITE_LET)
    elif first.text not in KIND_WORDS or not layout.open_blocks or not rest:
        return False
    elif said[0] == ":" or (":" not in said and token.text == "{" and len(said) > 1):
        message = f"This `{first.text}` has no name, or no colon after it."
        reporter.error("syntax", first.span, message, name_it(first.text))
    elif first.text in _ASKING_KINDS and said[1:2] == [":"] and _is_prose(rest[2:]):
        where = SourceRange(rest[2].span.start, token.span.end)
        hint = f'Write `{first.text} {said[0]}: "…"`.'
        reporter.error("syntax", where, "The question goes in double quotes.", hint)
    else:
        return False
    return True


def _ends_in_placeholder(token: Token) -> bool:
    _, opening, rest = token.text.rpartition("${")
    return token.kind == "STRING" and bool(opening) and "}" not in rest


def _is_prose(head: list[Token]) -> bool:
    has_words = len(head) > 1 and all(token.is_word for token in head[:-1])
    return has_words and (head[-1].is_word or head[-1].text in ("?", "'", "？", ",", "!"))


def _stray(token: Token, reporter: Reporter) -> None:
    if token.text == '"':
        several = reporter.source.text.startswith('"""', token.span.start)
        hint = 'Add the closing """.' if several else 'Close it, or use """…""" for several lines.'
        reporter.error("unclosed-text", token.span, "This text is never closed.", hint)
    elif token.text in "“”„‘’«»「」＂'`":
        message = f"Text goes between straight double quotes, not {token.text}."
        reporter.error("wrong-quotes", token.span, message, 'Write "…".')
    else:
        name = unicodedata.name(token.text, f"U+{ord(token.text):04X}").lower()
        narrow = unicodedata.normalize("NFKC", token.text)
        hint = _BORROWED.get(token.text, f"Write `{narrow}`." if narrow != token.text else "")
        message = f"`{token.text}` ({name}) has no meaning here."
        reporter.error("stray-character", token.span, message, hint)


def _unclosed(token: Token, expected: Collection[str], layout: Layout, reporter: Reporter) -> bool:
    """Blame an open bracket, where the parser only noticed it further down."""
    if layout.open_brackets:
        opener = layout.open_brackets[-1]
        gap = reporter.source.text[layout.statement[-1].span.end : token.span.start]
        starts_line = "\n" in gap and token.is_word and layout.statement[-1].text != ","
        if token.text not in ("", "{", "}", "->") and not starts_line:
            return False
    elif layout.open_blocks and not token.text and "}" in expected:
        opener = layout.open_blocks[-1]
    else:
        return False
    line, _ = reporter.source.position(token.span.start)
    place = f"before `{token.text}` on line {line}" if token.text else "by the end of the file"
    message = f"This `{opener.text}` is not closed {place}."
    reporter.error("unclosed-bracket", opener.span, message, f"Add the `{closer(opener)}`.")
    return True


def _wanted(expected: Collection[str], layout: Layout) -> str:
    if "metric" in expected:
        return "`metric`, `let`, `import` or `test`"
    if "each" in expected:
        return "a node, a setting or a branch"
    if "skip" in expected:
        return "a node's name, `verdict` or `skip`"
    if "NUMBER" in expected:
        return "a value"
    if ":" in expected and len(layout.statement) == 2 and not layout.open_brackets:
        return "`:` after the node's name"
    words = {"NAME": "a name", "STRING": "text in quotes", "\n": "the end of the line"}
    # After a value any operator could follow, so listing those would say nothing.
    if "+" in expected:
        words = {"\n": words["\n"]}
        expected = set(expected) - {"(", "[", "{", "=", "to", "for", "as", "if", "in"}
    if "\n" in expected:
        expected = set(expected) - {"}", ","}
    marks = ("->", ":", ",", "(", ")", "]", "{", "}", "as", "for", "in", "else")
    choices = [f"`{mark}`" for mark in marks if mark in expected]
    choices += [word for kind, word in words.items() if kind in expected]
    return " or ".join(choices)


def _fix(token: Token, expected: Collection[str], layout: Layout) -> str:
    said = [earlier.text for earlier in layout.statement]
    last = said[-1] if said else ""
    if (token.text == "/" and not said) or token.text == last == "/":
        return "A comment starts with `#`."
    if "metric" in expected:
        if token.text == "}":
            return "This brace closes nothing."
        outside = "Nodes go inside `metric NAME { … }`."
        return suggest(token.text, ("metric", "let", "import", "test"), outside)
    if (token.text == "{" and not said) or (
        token.text == "\n" and "{" in expected and "NUMBER" not in expected
    ):
        return "A block's `{` stays on the line of its head."
    if not said and token.kind == "NUMBER":
        return f"A branch on a number compares it: `>= {token.text} ->` or `== {token.text} ->`."
    if said[:1] == ["on"] and "if" not in said:
        return 'Name the tools in quotes, as in `on "refund", "update_*" if CONDITION`.'
    if said[:1] == ["verdict"] and len(said) == 1:
        return "A verdict on a line of its own needs a name: `verdict NAME: SCORE`."
    if len(said) == 1 and layout.statement[0].kind == "STRING" and token.text == "\n":
        return "A verdict's reason stays on the verdict's line. A branch needs `-> TARGET`."
    if len(said) == 1 and token.text in (":", "=") and "NUMBER" in expected:
        return (
            f"A setting has no `{token.text}`, as in `threshold 0.7`; "
            "a node has a name, as in `check short: …`; a branch has `->`."
        )
    if len(said) == 2 and token.text == ":" and last in RESERVED:
        return f"`{last}` is reserved and cannot name a node."
    if last == "%":
        return "Scores and shares run from 0 to 1: 70% is 0.7."
    if last == "->" and token.kind == "NUMBER":
        return f"Write `verdict {token.text}`."
    if said[:1] == ["let"] and "=" not in said:
        return WRITE_LET
    if token.text in _COMPARATORS and "and" in expected:
        return "Comparisons do not chain: write `a < b and b < c`."
    if (token.text == "\n" and last in _OPERATORS) or (token.text in _OPERATORS and not said):
        return BREAK_IN_BRACKETS
    if token.text == "is":
        return "Compare with `==`, and test for a missing value with `exists(…)`."
    if token.kind == "NUMBER" and token.text.startswith("."):
        return f"An item of a list is reached with `[{token.text[1:]}]`."
    if token.text == "," and layout.statement and layout.statement[-1].kind == "NUMBER":
        return "Decimals are written with a point, as in 0.7."
    if token.is_word and "+" in expected and layout.statement[-1].kind == "STRING":
        return 'A quote inside text is written \\".'
    return ""


def end_of(text: str) -> Token:
    """The token that stands for the end of the file, placed after its last word."""
    end = len(text.rstrip())
    return Token("$END", "", SourceRange(end, end))
