"""Text to syntax tree, reading on after an error so that a file's errors come in one go."""

import math
from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import lark
from platformdirs import user_cache_path

from dagjudge.language import syntax
from dagjudge.language.diagnostics import Reporter
from dagjudge.language.literals import read_name, read_text
from dagjudge.language.mistakes import end_of, explain, unclosed_item
from dagjudge.language.source import Source, SourceRange
from dagjudge.language.tokens import Layout, Token

MAX_CHARACTERS = 200_000
MAX_NESTING = 60
_MAX_SYNTAX_ERRORS = 20


class _KeepStray(lark.lark.PostLex):
    """Lark drops a terminal that no rule uses unless a postlexer asks for it."""

    always_accept = ("STRAY",)

    def process(self, stream: Iterator[lark.Token]) -> Iterator[lark.Token]:
        return stream


def grammar() -> str:
    """The wheel holds the grammar beside this file; a checkout, in its own folder."""
    here = Path(__file__)
    shipped = here.with_name("dag.lark")
    path = shipped if shipped.exists() else here.parents[3] / "grammar" / "dag.lark"
    return path.read_text(encoding="utf-8")


def _tables() -> str | bool:
    """Where Lark keeps its parse tables, which it rebuilds if they are stale or damaged."""
    # Not its own choice, the shared temporary folder: the file is a pickle.
    try:
        return str(user_cache_path("dagjudge", appauthor=False, ensure_exists=True) / "grammar")
    except OSError:
        return False


@cache
def _lark() -> lark.Lark:
    return lark.Lark(
        grammar(),
        parser="lalr",
        lexer="basic",
        regex=True,
        postlex=_KeepStray(),
        propagate_positions=True,
        cache=_tables(),
    )


def tokenize(text: str) -> list[Token]:
    """Every token, spaces and comments included. Any text has tokens."""
    return [
        Token(token.type, str(token), _span(token)) for token in _lark().lex(text, dont_ignore=True)
    ]


def parse(reporter: Reporter) -> syntax.File:
    """The tree of the reporter's source, less the statements that are reported as errors."""
    text = reporter.source.text
    if len(text) > MAX_CHARACTERS:
        message = f"A rule file holds at most {MAX_CHARACTERS:,} characters, not {len(text):,}."
        reporter.error("too-large", SourceRange(0, 0), message, "Split it, and use `import`.")
        return syntax.File((), (SourceRange(0, len(text)),))
    tokens = _significant(text)
    gaps: list[SourceRange] = []
    while len(gaps) < _MAX_SYNTAX_ERRORS:
        outcome, _ = _feed(tokens, reporter)
        if isinstance(outcome, lark.Tree):
            if _is_too_deep(outcome, reporter):
                break
            return syntax.File(_Builder(reporter).transform(outcome), tuple(gaps))
        if outcome.end >= tokens[-1].span.start:
            break
        gaps.append(outcome)
        tokens = [token for token in tokens if not outcome.start <= token.span.start < outcome.end]
    return syntax.File((), (SourceRange(0, len(text)),))


def parse_expression(text: str) -> tuple[syntax.Expression | None, Reporter]:
    """One expression alone, as on the command line, and the reporter of its errors."""
    reporter = Reporter(Source("", f"metric _ {{ check _: {text}\n}}"))
    match parse(reporter).items:
        case [syntax.Metric(body=[syntax.Node(head=expression, reason=None, body=())])]:
            return expression, reporter
    return None, reporter


def value_starts(text: str) -> set[int]:
    """The offsets of the brackets and minus signs that start a value, rather than follow one."""
    _, layout = _feed(_significant(text), Reporter(Source("", text)))
    return layout.value_starts


def _significant(text: str) -> list[Token]:
    return [*(t for t in tokenize(text) if t.kind not in ("SPACE", "COMMENT")), end_of(text)]


def _feed(
    tokens: Sequence[Token], reporter: Reporter
) -> tuple[lark.Tree[lark.Token] | SourceRange, Layout]:
    """The tree or else, after reporting the first error, the span of its statement."""
    parser = _lark().parse_interactive("")
    takes = partial(_takes, parser.parser_state)
    layout = Layout(takes)
    tree: Any = None
    for index, raw in enumerate(tokens):
        if (token := layout.read(raw)) is None:
            continue
        if not takes(token.kind):
            # Fixed tokens go by their text, the others by their name.
            expected = {
                terminal.pattern.value if terminal.pattern.type == "str" else terminal.name
                for terminal in _lark().terminals
                if takes(terminal.name)
            }
            if unclosed := unclosed_item(layout, reporter):
                return unclosed, layout
            explain(token, expected, layout, reporter)
            return _statement_around(tokens, index, layout), layout
        layout.note(token)
        start, end = token.span
        tree = parser.feed_token(lark.Token(token.kind, token.text, start, 0, 0, 0, 0, end))
    assert isinstance(tree, lark.Tree)
    return tree, layout


def _takes(state: Any, terminal: str) -> bool:
    """Whether the terminal can really come next. Lark's `accepts` tries all of them, slowly."""
    table, stack = state.parse_conf.states, list(state.state_stack)
    while terminal in table[stack[-1]]:
        _, target = table[stack[-1]][terminal]
        if not isinstance(target, lark.grammar.Rule):
            return True
        del stack[len(stack) - len(target.expansion) :]
        stack.append(table[stack[-1]][target.origin.name][1])
    return terminal == "$END" and stack[-1] == state.parse_conf.end_state


def _statement_around(tokens: Sequence[Token], index: int, layout: Layout) -> SourceRange:
    """From the start of the faulty statement to the end of its line, or of its block."""
    first = layout.statement[0] if layout.statement else tokens[index]
    if first.text == "}":
        first = tokens[index]
    braces = sum(bracket.text == "{" for bracket in layout.open_brackets)
    brackets = len(layout.open_brackets) - braces
    # A block that starts on the line below its head goes with the statement.
    index += tokens[index].text == "\n" and tokens[index + 1].text == "{"
    for token in tokens[index:]:
        braces += (token.text == "{") - (token.text == "}")
        brackets += (token.text in ("(", "[")) - (token.text in (")", "]"))
        if braces < 0:
            closes_block = layout.open_blocks and token is not first
            return SourceRange(
                first.span.start, token.span.start if closes_block else token.span.end
            )
        if token.text == "{" and braces == 1:
            brackets = 0
        if token.text == "\n" and braces == 0 and brackets <= 0:
            return SourceRange(first.span.start, token.span.start)
    return SourceRange(first.span.start, tokens[-1].span.end)


def _is_too_deep(tree: lark.Tree[lark.Token], reporter: Reporter) -> bool:
    level = [tree]
    for _ in range(MAX_NESTING):
        level = [c for parent in level for c in parent.children if isinstance(c, lark.Tree)]
    if level:
        message = f"This is nested more than {MAX_NESTING} deep."
        reporter.error("too-deep", _span(level[0].meta), message, "Move a part into a `check`.")
    return bool(level)


def _span(place: Any) -> SourceRange:
    return SourceRange(place.start_pos, place.end_pos)


def _with_span(method: Any, _rule: str, children: list[Any], meta: Any) -> Any:
    return method(SourceRange(0, 0) if meta.empty else _span(meta), *children)


@lark.v_args(wrapper=_with_span)
class _Builder(lark.Transformer[lark.Token, tuple[syntax.Item, ...]]):
    """One method for each rule of the grammar. Each gets the rule's span, then its children."""

    def __init__(self, reporter: Reporter) -> None:
        super().__init__(visit_tokens=False)
        self.reporter = reporter

    def start(self, _: SourceRange, *items: Any) -> tuple[Any, ...]:
        return items

    block = parameters = entry = variables = start

    def comparator(self, _: SourceRange, *words: str) -> str:
        return " ".join(words)

    membership = additive = multiplicative = raised = comparator

    let = syntax.Let
    parameter = syntax.Parameter
    label = syntax.Label
    bound = syntax.Bound
    branch = syntax.Branch
    skip = syntax.Skip
    clause = syntax.Clause
    conditional = syntax.Conditional
    binary = syntax.Binary
    attribute = syntax.Attribute
    index = syntax.Index
    slice = syntax.Slice
    argument = syntax.Argument

    def import_(self, span: SourceRange, path: lark.Token, alias: syntax.Name) -> syntax.Import:
        return syntax.Import(span, self.text(_span(path), path), alias)

    def metric(
        self, span: SourceRange, name: syntax.Name, parameters: Any, body: Any
    ) -> syntax.Metric:
        return syntax.Metric(span, name, parameters or (), body)

    def test(self, span: SourceRange, title: lark.Token, metric: Any, body: Any) -> syntax.Test:
        return syntax.Test(span, self.text(_span(title), title), metric, body)

    def node(
        self, span: SourceRange, kind: Any, name: Any, head: Any, reason: Any, body: Any
    ) -> syntax.Node:
        return syntax.Node(span, kind, name, head, reason, body or ())

    def verdict(self, span: SourceRange, *parts: Any) -> syntax.Node:
        kind = syntax.Name(SourceRange(span.start, span.start + len("verdict")), "verdict")
        return self.node(span, kind, None, *parts)

    def setting(
        self, span: SourceRange, name: syntax.Name, *clauses: syntax.Clause
    ) -> syntax.Setting:
        return syntax.Setting(span, name, clauses)

    def described_clause(
        self, span: SourceRange, value: syntax.Text, note: syntax.Text
    ) -> syntax.Clause:
        return syntax.Clause(span, None, value, note=note)

    def dotted_clause(
        self, span: SourceRange, owner: syntax.Expression, last: syntax.Name, value: Any
    ) -> syntax.Clause:
        where, words = SourceRange(span.start, last.span.end), [last.text]
        while isinstance(owner, syntax.Attribute):
            words.insert(0, owner.name.text)
            owner = owner.owner
        if isinstance(owner, syntax.Name):
            return syntax.Clause(span, syntax.Name(where, ".".join([owner.text, *words])), value)
        self.reporter.error("single-equals", span, "`=` does not compare.", "Write `==`.")
        return syntax.Clause(span, None, value)

    def each(
        self, span: SourceRange, variables: Any, over: Any, *conditions: Any
    ) -> syntax.Setting:
        name = syntax.Name(SourceRange(span.start, span.start + len("each")), "each")
        clause = syntax.Clause(
            span, variables[0], over, others=variables[1:], conditions=conditions
        )
        return syntax.Setting(span, name, (clause,))

    def on(self, span: SourceRange, *parts: Any) -> syntax.Setting:
        *tools, last, condition = parts
        clauses = [syntax.Clause(tool.span, None, tool) for tool in tools]
        whole = SourceRange(last.span.start, span.end)
        clauses.append(syntax.Clause(whole, None, last, conditions=(condition,) * bool(condition)))
        name = syntax.Name(SourceRange(span.start, span.start + len("on")), "on")
        return syntax.Setting(span, name, tuple(clauses))

    def disjunction(self, span: SourceRange, *operands: syntax.Expression) -> syntax.Logical:
        return syntax.Logical(span, "or", operands)

    def conjunction(self, span: SourceRange, *operands: syntax.Expression) -> syntax.Logical:
        return syntax.Logical(span, "and", operands)

    def not_(self, span: SourceRange, operand: syntax.Expression) -> syntax.Unary:
        return syntax.Unary(span, "not", operand)

    def negative(self, span: SourceRange, operand: syntax.Expression) -> syntax.Unary:
        return syntax.Unary(span, "-", operand)

    def call(self, span: SourceRange, callee: syntax.Expression, *arguments: Any) -> syntax.Call:
        if arguments and isinstance(arguments[0], syntax.Comprehension):
            arguments = (syntax.Argument(arguments[0].span, None, arguments[0]),)
        return syntax.Call(span, callee, arguments)

    def comprehension(
        self, span: SourceRange, item: Any, *loops: syntax.Loop
    ) -> syntax.Comprehension:
        return syntax.Comprehension(span, item, loops)

    def bracketed(self, span: SourceRange, inner: syntax.Comprehension) -> syntax.Comprehension:
        return self.comprehension(span, inner.item, *inner.loops)

    def loop(self, span: SourceRange, variables: Any, over: Any, *conditions: Any) -> syntax.Loop:
        return syntax.Loop(span, variables[0], over, conditions, variables[1:])

    def map_comprehension(self, span: SourceRange, entry: Any, *loops: Any) -> syntax.Expression:
        return syntax.MapComprehension(span, entry[0], entry[1], loops)

    def list_(self, span: SourceRange, *items: syntax.Expression) -> syntax.List:
        return syntax.List(span, items)

    def map_(self, span: SourceRange, *entries: Any) -> syntax.Map:
        for key in (key for key, _ in entries if not isinstance(key, syntax.Text)):
            message = "Expected text in quotes here."
            self.reporter.error("syntax", key.span, message, "A map's keys are quoted.")
        return syntax.Map(span, tuple(e for e in entries if isinstance(e[0], syntax.Text)))

    def null(self, span: SourceRange) -> syntax.Constant:
        return syntax.Constant(span, None)

    def truth(self, span: SourceRange, word: str) -> syntax.Constant:
        return syntax.Constant(span, word in ("true", "yes"))

    def number(self, span: SourceRange, digits: str) -> syntax.Constant:
        if len(digits) > 300 or not math.isfinite(float(digits)):
            self.reporter.error("too-large", span, "This number is too large.")
            return syntax.Constant(span, 1)
        return syntax.Constant(span, int(digits) if digits.isdigit() else float(digits))

    def name(self, span: SourceRange, word: str) -> syntax.Name:
        return read_name(str(word), span)

    verdict_kind = name

    def text(self, span: SourceRange, spelling: str) -> syntax.Text:
        return read_text(str(spelling), span, self.reporter, self._placeholder)

    def _placeholder(self, text: str, start: int) -> syntax.Expression | None:
        """The expression in a `${}`, read as the value of a `let` that ends where it starts."""
        head = "let _="
        shift = start - len(head)
        tokens = [
            token._replace(span=SourceRange(token.span.start + shift, token.span.end + shift))
            for token in _significant(head + text)
        ]
        tree, _ = _feed(tokens, Reporter(self.reporter.source))
        if not isinstance(tree, lark.Tree) or _is_too_deep(tree, self.reporter):
            return None
        match self.transform(tree):
            case [syntax.Let(value=value)]:
                return value
        return None
