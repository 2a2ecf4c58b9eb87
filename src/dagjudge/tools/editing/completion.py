"""What can be written at a place, however unfinished the file is."""

import re
from collections.abc import Iterable
from contextlib import suppress

from dagjudge.api.rules import config_of
from dagjudge.compiler.library import STANDARD
from dagjudge.compiler.metrics import METRIC_SETTINGS
from dagjudge.compiler.rule_tests import TEST_SETTINGS
from dagjudge.engine.calls import Function, Signature
from dagjudge.engine.forms import FORMS
from dagjudge.engine.rule_tests import EXPECTABLE
from dagjudge.engine.types import ANY, FIELDS, RECORDS, Type
from dagjudge.errors import DagjudgeError
from dagjudge.functions import BUILTINS
from dagjudge.language.parser import parse_expression, tokenize
from dagjudge.language.source import Source, SourceRange
from dagjudge.language.symbols import Role, Symbol
from dagjudge.language.tokens import Token
from dagjudge.nodes import KINDS
from dagjudge.nodes.base import Kind
from dagjudge.nodes.each import EACH_PARTS
from dagjudge.resolver.expressions import ExpressionResolver
from dagjudge.resolver.names import WORD_ROLES
from dagjudge.tools.editing.project import Project
from dagjudge.tools.editing.sketch import (
    OPENERS,
    Sketch,
    Statement,
    last_operand,
    loop_variables,
    outside_brackets,
    sketch_of,
    with_depths,
)

_KEY_ROLES: dict[str, Role] = {"with": "field", "given": "field", "assume": "node"}
"""What stands before the `=` of a setting."""
_WORDS = {"task": "list", "qag": "support", "nonbinary": "topic"}
"""The one word that `gives` or `asks` takes in each kind of node."""


def complete(source: Source, offset: int, project: Project) -> tuple[SourceRange, list[Symbol]]:
    """The start of a word that lies before the offset, and what could replace it, best first."""
    start = offset
    while start and f"_{source.text[start - 1]}".isidentifier():
        start -= 1
    is_number = source.text[start:offset][:1].isdigit()
    found = [] if is_number else _Place(sketch_of(source), start, project).offers()
    # A function has its own namespace. Of other names, the first hides the rest.
    distinct: dict[tuple[str, bool], Symbol] = {}
    for symbol in found:
        distinct.setdefault((symbol.name, symbol.role == "function"), symbol)
    return SourceRange(start, offset), list(distinct.values())


def _all(role: Role, names: Iterable[str]) -> list[Symbol]:
    return [Symbol(role, name) for name in names]


class _Place:
    def __init__(self, sketch: Sketch, offset: int, project: Project) -> None:
        self.sketch, self.source, self.offset, self.project = sketch, sketch.source, offset, project
        self.line = sketch.at(offset)
        self.before = [token for token in self.line.tokens if token.span.start < offset]
        self.words = [token.text for token in self.before]
        self.in_test = self.line.item.word(0) == "test"

    def offers(self) -> list[Symbol]:
        last = self.before[-1] if self.before else None
        if last and (last.span.end > self.offset or last.kind == "UNCLOSED"):
            return self._in_text(last)
        gap = self.source.text[last.span.end if last else self.line.start : self.offset]
        if "#" in gap.rpartition("\n")[2]:
            return []
        if not last:
            return self._openings()
        if self.line.is_let and "=" not in outside_brackets(self.before):
            return []
        if (head := self._metric_head()) is not None and "(" not in head:
            return self._metrics("".join(head))
        if not self.line.parent and head is None and not self.line.is_let:
            return _all("keyword", {"test": ["for"], "import": ["as"]}.get(self.words[0], ()))
        return self._in_statement(last.text)

    def _openings(self) -> list[Symbol]:
        owner = self.line.parent
        if not owner:
            return _all("keyword", ("metric", "let", "test", "import"))
        if self.in_test:
            return _all("setting", TEST_SETTINGS)
        if not owner.parent:
            return _all("kind", KINDS) + _all("setting", METRIC_SETTINGS) + _all("keyword", ["let"])
        if not (kind := KINDS.get(owner.kind or "")):
            return []
        branches = ("yes", "no", "else", *kind.exits) if owner.is_node else ()
        return _all("setting", kind.settings) + _all("keyword", branches)

    def _in_statement(self, last: str) -> list[Symbol]:
        first = "" if self.line.is_node else self.words[0]
        opens_clause = len(self.words) == 1 or (last == "," and not self._open_bracket())
        if first == "assume" and "=" not in (clause := self._clause()):
            return self._assumable(clause[::2])
        if first == "on" and "if" not in self.words:
            return _all("keyword", ["if"] * last.endswith('"'))
        if last == ".":
            return self._members(self.before[:-1])
        if last == "->":
            kinds = {name: line.kind for name, line in self.line.item.nodes.items()}
            targets = [node for node in self._others() if kinds[node.name] != "require"]
            return targets + _all("keyword", ("verdict", "skip"))
        if opens_clause and (role := WORD_ROLES.get(first) or _KEY_ROLES.get(first)):
            word = self.line.parent and _WORDS.get(self.line.parent.kind or "")
            return _all(role, [word]) if word and role == "keyword" else self._named(role)
        if first == "example" and opens_clause and last == ",":
            return self._evidence()
        loops = (
            n for n, word in enumerate(self.words) if word == "for" or (word, n) == ("each", 0)
        )
        names_variables = (loop := max(loops, default=-1)) >= 0 and "in" not in self.words[loop:]
        names_variables &= bool(self.line.parent or self.line.is_let)
        if names_variables or (len(self.words) == 1 and first in ("", *KINDS)):
            return []
        arguments = self._arguments() if last in ("(", ",") else []
        return arguments + self._expression()

    def _expression(self) -> list[Symbol]:
        return self._values() + self._lets("function") + self._named("function")

    def _clause(self) -> list[str]:
        """The words since the setting's name or its last comma."""
        words = outside_brackets(self.before[1:])
        return words[max((n + 1 for n, word in enumerate(words) if word == ","), default=0) :]

    def _assumable(self, outer: list[str]) -> list[Symbol]:
        """The nodes of the test's metric, or of the one that these `use` nodes lead into."""
        found = self._find(self.line.item.tokens[3:])
        for name in outer:
            if not found or not (node := found[1].nodes.get(name)):
                return []
            home = _Place(sketch_of(found[0]), node.start, self.project)
            found = home._find(node.tokens[3:])
        return _nodes(*found) if found else []

    def _evidence(self) -> list[Symbol]:
        """The names that an `example` gives values to."""
        names = []
        for line in self.line.parent.block if self.line.parent else ():
            words = outside_brackets(line.tokens[1:])
            for clause in " ".join(words).split(" , ") if line.word(0) == "sees" else ():
                names.append(clause.partition(" = ")[0].replace(" ", ""))
            if line.word(0) == "each":
                names.append(line.word(1) if line.word(2) == "in" else "item")
        return _all("evidence", (name for name in names if name.replace(".", "").isidentifier()))

    def _let_lines(self) -> list[Statement]:
        """Those of this metric, then those of the file."""
        own = [line for line in self.line.item.block if line.is_let]
        return [line for line in (*own, *self.sketch.items("let")) if line is not self.line]

    def _lets(self, role: Role) -> list[Symbol]:
        return [let for let in _lets(self.source, self._let_lines()) if let.role == role]

    def _in_text(self, text: Token) -> list[Symbol]:
        typed = self.source.text[text.span.start : self.offset]
        inside = re.search(r'(?<!\\)\$\{([^}"]*)$', typed)
        if not inside or typed.startswith("r"):
            return []
        if inside[1].endswith("."):
            return self._members([t for t in tokenize(inside[1])[:-1] if t.kind != "SPACE"])
        return self._expression()

    def _named(self, role: Role) -> list[Symbol]:
        if role == "node":
            return _nodes(self.source, self.line.item)
        if role == "judge":
            with suppress(DagjudgeError):
                return _all(role, [*config_of(self.source).judges, "local"])
        if role == "function":
            return _all(role, [*self.project.functions(self.source), *BUILTINS, *FORMS])
        return _all(role, FIELDS if role == "field" else ())

    def _others(self) -> list[Symbol]:
        """The nodes but the one that is being written."""
        own = self.line.parent if self.line.parent and self.line.parent.is_node else self.line
        return [node for node in _nodes(self.source, self.line.item) if node.name != own.word(1)]

    def _values(self) -> list[Symbol]:
        names = [self._own("variable", name) for name, _ in reversed(self._loops())]
        names += [self._own("parameter", name) for name in self.line.parameters if self.line.is_let]
        names += _all("variable", ["call"] * self._has_on())
        shared = self._lets("let") + [
            self._own("import", line.tokens[3]) for line in self._imports()
        ]
        if self.in_test:
            return names + _all("part", EXPECTABLE if self.words[0] == "expect" else ()) + shared
        # Only its branches can read a node's own answer.
        names += _nodes(self.source, self.line.item) if "->" in self.words else self._others()
        names += [self._own("parameter", name) for name in self.line.item.parameters]
        return names + shared + _all("field", FIELDS)

    def _has_on(self) -> bool:
        return any(line.word(0) == "on" and not line.is_node for line in self.line.item.block)

    def _imports(self) -> list[Statement]:
        return [line for line in self.sketch.items("import") if line.word(3)]

    def _imported(self, line: Statement) -> Source | None:
        return self.project.imported(line.word(1).strip('"'), self.source)

    def _own(self, role: Role, name: Token) -> Symbol:
        return Symbol(role, name.text, self.source, name.span)

    def _loops(self) -> list[tuple[Token, list[Token]]]:
        """Each variable that is known here, with the tokens of its list."""
        node, metric = self.line if self.line.is_node else self.line.parent, self.line.item
        # A node's branches cannot read its unit, but they can read the metric's.
        lines = [*metric.block, *(node.block if node and "->" not in self.words else ())]
        each = [
            line.tokens
            for line in dict.fromkeys(lines)
            if line.word(0) == "each" and (line is not self.line or "if" in self.words)
        ]
        loops = [
            loop for tokens in each for loop in loop_variables(list(with_depths(tokens[1:])), 0)
        ]
        nested = list(with_depths(self.line.tokens))
        for index, (token, depth) in enumerate(nested):
            if token.text != "for" or not depth:
                continue
            low, high = sorted((self.offset, token.span.start))
            if all(level >= depth for t, level in nested if low <= t.span.start < high):
                loops += loop_variables(nested[index + 1 :], depth)
        return loops

    def _members(self, tokens: list[Token]) -> list[Symbol]:
        """What can follow these tokens and a dot."""
        owner = last_operand(tokens)
        variables: dict[str, Type] = {}
        # A function's parameter has no type, but one of this name is nearly always a call.
        if self._has_on() or "call" in (name.text for name in self.line.parameters):
            variables["call"] = FIELDS["tools_called"].item or ANY
        for line in sorted(self._let_lines(), key=lambda let: (bool(let.parent), let.start)):
            if line.word(2) == "=":
                variables[line.word(1)] = _type_of(line.tokens[3:], variables)
        for name, over in self._loops():
            variables[name.text] = _type_of(over, variables).item or ANY
        is_free_name = len(owner) == 1 and owner[0].text not in variables
        if is_free_name and (node := self.line.item.nodes.get(owner[0].text)):
            parts = KINDS.get(node.word(0), Kind).parts
            has_units = any(line.word(0) == "each" for line in node.block)
            return _all("part", sorted(parts | EACH_PARTS if has_units else parts))
        for line in self._imports() if is_free_name else ():
            if line.word(3) == owner[0].text and (file := self._imported(line)):
                return _lets(file, sketch_of(file).items("let"))
        record = _type_of(owner, variables).record or ""
        return [Symbol("field", name, owner=record) for name in RECORDS.get(record, ())]

    def _open_bracket(self) -> int:
        """The index of the innermost bracket that is open here, or else 0."""
        depths = list(with_depths([*self.before, Token("", "", SourceRange(0, 0))]))
        outside = depths[-1][1] - 1
        found = (i for i, (t, depth) in enumerate(depths) if t.text in OPENERS and depth == outside)
        return max(found, default=0)

    def _arguments(self) -> list[Symbol]:
        bracket, head = self._open_bracket(), self._metric_head()
        if self.words[bracket] != "(":
            return []
        if head and bracket == 3 + head.index("("):
            found = self._find(self.before[3:])
            names = found[1].parameters if found else ()
            return [Symbol("parameter", n.text, found and found[0], n.span) for n in names]
        for line in self._let_lines():
            if line.word(1) == self.words[bracket - 1] and line.word(2) == "(":
                return [self._own("parameter", name) for name in line.parameters]
        function = {**BUILTINS, **self.project.functions(self.source)}.get(self.words[bracket - 1])
        signature = Signature.of(function) if function else Signature((), (), ())
        return _all("parameter", (n for n in signature.by_name if n not in signature.required))

    def _metric_head(self) -> list[str] | None:
        """What is typed of a metric's call, if one belongs here. It follows three tokens."""
        is_use = self.line.is_node and KINDS.get(self.words[0], Kind).used is not Kind.used
        is_test = self.in_test and not self.line.parent
        return self.words[3:] if (is_use or is_test) and len(self.words) >= 3 else None

    def _catalog(self) -> dict[str, tuple[Source, Statement]]:
        """Every metric in reach, by the name that it has here."""
        files = [("", self.source)]
        for line in self._imports():
            if source := self._imported(line):
                files.append((f"{line.word(3)}.", source))
        catalog = {
            prefix + line.word(1): (source, line)
            for prefix, source in files
            for line in sketch_of(source).items("metric")
            if line is not self.line.item
        }
        for name in STANDARD:
            if source := self.project.standard(name):
                own = (line for line in sketch_of(source).items("metric") if line.word(1) == name)
                catalog |= {f"std.{name}": (source, line) for line in own}
        return catalog

    def _find(self, call: list[Token]) -> tuple[Source, Statement] | None:
        return self._catalog().get("".join(token.text for token in call).partition("(")[0])

    def _metrics(self, prefix: str) -> list[Symbol]:
        return [
            Symbol("metric", name.removeprefix(prefix), source, line.tokens[1].span)
            for name, (source, line) in self._catalog().items()
            if name.startswith(prefix) and prefix[-1:] in ("", ".")
        ]


def _nodes(source: Source, metric: Statement) -> list[Symbol]:
    return [Symbol("node", name, source, n.tokens[1].span) for name, n in metric.nodes.items()]


def _lets(source: Source, lines: Iterable[Statement]) -> list[Symbol]:
    return [
        Symbol("function" if let.word(2) == "(" else "let", let.word(1), source, let.tokens[1].span)
        for let in lines
        if let.word(1)
    ]


def _type_of(tokens: list[Token], variables: dict[str, Type]) -> Type:
    written, reporter = parse_expression(" ".join(token.text for token in tokens))
    functions = {name: Function(name, body, built_in=True) for name, body in BUILTINS.items()}
    resolver = ExpressionResolver(reporter, functions, variables=variables)
    return resolver.resolve(written).type if written else ANY
