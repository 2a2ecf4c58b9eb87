"""A rule file as a tree of forms: named things, each with the inputs that show and change it.

It is read from the syntax tree, so a file that does not compile yet can still be edited.
"""

import re
import textwrap
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from hashlib import blake2b
from typing import Literal

from pydantic.json_schema import SkipJsonSchema

from dagjudge.errors import DagjudgeError
from dagjudge.language import syntax
from dagjudge.language.literals import margin_of, quoted
from dagjudge.language.source import Source, SourceRange
from dagjudge.nodes import KINDS
from dagjudge.tools.editing import edits, splicing
from dagjudge.tools.editing.project import Project
from dagjudge.tools.editing.rename import places, rename, renamed, require_renamable
from dagjudge.tools.editing.symbols import mention_at, mentions, tree_of

Sort = Literal[
    "file", "import", "let", "test", "metric", "parameter", "node", "branch", "sees", "setting"
]
_METRIC_SETTINGS = ("threshold", "start", "report", "judge", "language", "each", "on")
_REPEATED, _TEXTS = ("sees", "step", "level", "example"), ("label", "language", "step")
_PLACEHOLDER = re.compile(r'(\\\$(?=\{)|\$\{[^}"\n]*\})')
_COLUMNS = 100


@dataclass(frozen=True)
class Input:
    """One value of a form. Prose is text without its quotes; anything else is as it is written."""

    text: str
    is_prose: bool
    write: SkipJsonSchema[Callable[[str], Source]] = field(repr=False)


@dataclass
class Form:
    """A named thing. Its address is the list of each `sort` and `name`, from the file down."""

    sort: Sort
    name: str
    """No other part of the same sort has it. A line with no name is named by a digest."""
    kind: str
    """Of a node, or the word of a setting, or the sort of a branch's pattern."""
    line: int
    inputs: dict[str, Input]
    parts: list["Form"]
    written: SkipJsonSchema[syntax.Syntax] = field(repr=False)

    def text(self, name: str) -> str:
        return self.inputs[name].text if name in self.inputs else ""


def form_of(source: Source, project: Project) -> Form:
    reader = _Reader(source, project)
    whole = syntax.Syntax(SourceRange(0, len(source.text)))
    return reader.form("file", "", whole, {}, map(reader.statement, tree_of(source).items))


@dataclass(frozen=True)
class _Reader:
    """Reads each input from the source, together with the edit that writes it back."""

    source: Source
    project: Project

    def form(
        self,
        sort: Sort,
        name: str,
        written: syntax.Syntax,
        inputs: dict[str, Input],
        parts: Iterable[Form | None] = (),
        kind: str = "",
    ) -> Form:
        own, seen = [part for part in parts if part], Counter[tuple[str, str]]()
        for part in own:
            seen[key := (part.sort, part.name)] += 1
            part.name += f" ({seen[key]})" * (seen[key] > 1)
        line = self.source.position(written.span.start)[0]
        return Form(sort, name, kind, line, inputs, own, written)

    def statement(self, line: syntax.Syntax) -> Form | None:
        match line:
            case syntax.Import(path=path, alias=name):
                inputs = self.named(line, name) | {"path": self.value(path, is_prose=True)}
                return self.form("import", name.text, line, inputs)
            case syntax.Let(name=name, parameters=parameters, value=value):
                inputs = self.named(line, name) | {"value": self.value(value)}
                parts = [self.statement(parameter) for parameter in parameters or ()]
                return self.form("let", name.text, line, inputs, parts)
            case syntax.Parameter(name=name, default=default):
                inputs = {"name": self.name(name), "default": self.optional(default, name, " = ")}
                return self.form("parameter", name.text, line, inputs)
            case syntax.Test(title=title):
                return self.form("test", title.constant or "", line, {})
            case syntax.Metric(name=name, parameters=parameters):
                inputs = self.named(line, name) | self.settings(line, _METRIC_SETTINGS)
                for on in edits.settings_of(line, "on")[:1]:
                    tool, conditions = on.clauses[-1].value, on.clauses[-1].conditions
                    inputs["if"] = self.optional(next(iter(conditions), None), tool, " if ")
                parts = [*map(self.statement, parameters), *self.parts(line)]
                return self.form("metric", name.text, line, inputs, parts)
            case syntax.Node(name=syntax.Name() as name, kind=kind):
                inputs = self.named(line, name) | self.node(line)
                return self.form("node", name.text, line, inputs, self.parts(line), kind.text)
            case syntax.Branch():
                return self.branch(line)
        return None

    def node(self, node: syntax.Node) -> dict[str, Input]:
        kind = KINDS.get(node.kind.text)
        is_question = bool(kind and "sees" in kind.settings)
        inputs = {"head": self.value(node.head, is_prose=is_question)}
        if node.reason or node.kind.text in ("verdict", "require"):
            inputs["reason"] = self.optional(node.reason, node.head)
        return inputs | self.settings(node, kind.settings if kind else ())

    def branch(self, branch: syntax.Branch) -> Form:
        pattern, target = branch.pattern, branch.target
        inputs = {"target": self.piece(target.span, syntax.Branch, "else -> {}", keeps=True)}
        if isinstance(pattern, syntax.Label):
            inputs["option"] = self.value(pattern.text, is_prose=True)
            inputs["meaning"] = self.optional(pattern.description, pattern.text, ": ")
        else:
            inputs["pattern"] = self.piece(pattern.span, syntax.Branch, "{} -> _")
        if isinstance(target, syntax.Node):
            inputs |= self.node(target)
        elif isinstance(target, syntax.Skip):
            word = syntax.Syntax(SourceRange(target.span.start, target.span.start + len("skip")))
            inputs["reason"] = self.optional(target.reason, word)
        label = edits.branch_label(branch, self.source)
        return self.form("branch", label, branch, inputs, kind=type(pattern).__name__.lower())

    def settings(self, owner: edits.Owner, usual: Iterable[str]) -> dict[str, Input]:
        """An input for each setting of one line, whether it is written or not."""
        lines = {line.name.text: line for line in reversed(edits.settings_of(owner))}
        names = (name for name in dict.fromkeys([*usual, *lines]) if name not in _REPEATED)
        return {name: self.setting(owner, name, lines.get(name)) for name in names}

    def parts(self, owner: edits.Owner) -> Iterator[Form | None]:
        for line in owner.body:
            if not isinstance(line, syntax.Setting):
                yield self.statement(line)
            elif (word := line.name.text) == "sees":
                yield from map(self.evidence, line.clauses)
            elif word in _REPEATED or line is not edits.settings_of(owner, word)[0]:
                name = blake2b(ascii(line).encode(), digest_size=4).hexdigest()
                inputs = {word: self.setting(owner, word, line)}
                inputs |= self.example(line) if word == "example" and line.clauses else {}
                yield self.form("setting", name, line, inputs, kind=word)

    def evidence(self, clause: syntax.Clause) -> Form:
        before = SourceRange(clause.span.start, splicing.outer(self.source, clause.value).start)
        title = clause.name.text if clause.name else ""

        def write(text: str) -> Source:
            return splicing.spliced(self.source, *before, _as_name(text) + " = " if text else "")

        inputs = {"name": Input(title, False, write), "value": self.value(clause.value)}
        return self.form("sees", title or self.source.excerpt(clause.span), clause, inputs)

    def example(self, line: syntax.Setting) -> dict[str, Input]:
        """The inputs for its values are named `NAME =`."""
        first, *others = line.clauses
        inputs = {f"{c.name.text} =": self.value(c.value, is_prose=True) for c in others if c.name}
        why = self.optional(first.note, first.value)
        return inputs | {"answer": self.value(first.value), "why": why}

    def setting(self, owner: edits.Owner, name: str, line: syntax.Setting | None) -> Input:
        if not line:
            spell = _spelt if name in _TEXTS else str
            shown = Input("", name in _TEXTS, lambda text: self.add(owner, name, spell(text)))
        elif name in _TEXTS and len(line.clauses) == 1:
            shown = self.value(line.clauses[0].value, is_prose=True)
        else:
            after = self.source.text[line.name.span.end : line.span.end].lstrip()
            span = SourceRange(line.span.end - len(after), line.span.end)
            if name == "on":  # Its condition is an input of its own.
                span = SourceRange(span.start, line.clauses[-1].value.span.end)
            shown = self.piece(span, syntax.Setting, name + " {}")

        def write(text: str) -> Source:
            if text.strip():
                return shown.write(text)
            return splicing.remove_from_block(self.source, owner, line) if line else self.source

        return Input(shown.text, shown.is_prose, write)

    def add(self, owner: edits.Owner, name: str, value: str) -> Source:
        splicing.statement(value, syntax.Setting, name + " {}")
        return edits.add_statement(self.source, owner, f"{name} {value.strip()}")

    def piece(
        self, span: SourceRange, sort: type[syntax.Syntax], form: str, keeps: bool = False
    ) -> Input:
        """A part of a statement. With `keeps`, comments that the new text lacks stay."""

        def write(text: str) -> Source:
            splicing.statement(text, sort, form)
            return (splicing.replace if keeps else _overwrite)(self.source, span, text.strip())

        return Input(splicing.written(self.source, span), False, write)

    def value(self, written: syntax.Expression, is_prose: bool = False) -> Input:
        source, span = self.source, splicing.outer(self.source, written)
        code = splicing.written(source, span)
        if not (is_prose and isinstance(written, syntax.Text) and code.startswith('"')):
            return Input(
                code, False, lambda new: _overwrite(source, span, splicing.expression(new))
            )
        prose = "".join(
            p.replace("${", "\\${") if isinstance(p, str) else f"${{{source.excerpt(p.span)}}}"
            for p in written.parts
        )
        old = source.text[slice(*span)]
        return Input(prose, True, lambda text: splicing.spliced(source, *span, _spelt(text, old)))

    def optional(
        self, old: syntax.Expression | None, after: syntax.Syntax, gap: str = " "
    ) -> Input:
        """A value that an empty text removes. It is prose, unless it follows `=` or `if`."""
        is_prose = gap in (" ", ": ")
        # A head may be in brackets, but those around a parameter are its list's.
        start = (splicing.outer(self.source, after) if is_prose else after.span).end
        span = SourceRange(start, splicing.outer(self.source, old).end if old else start)
        shown = old and self.value(old, is_prose)

        def write(text: str) -> Source:
            if shown and text.strip():
                return shown.write(text)
            new = text.strip() and gap + (_spelt(text) if is_prose else splicing.expression(text))
            return splicing.replace(self.source, span, new)

        return Input(shown.text, shown.is_prose, write) if shown else Input("", is_prose, write)

    def named(self, line: syntax.Syntax, name: syntax.Name) -> dict[str, Input]:
        return {"name": self.name(name), "comment": self.comment(line.span.start)}

    def name(self, name: syntax.Name) -> Input:
        return Input(name.text, False, partial(_rename, self.source, name, self.project))

    def comment(self, start: int) -> Input:
        """The comment above a statement, line by line. An unchanged line stays as it is."""
        source, margin = self.source, splicing.margin_at(self.source, start)
        is_alone = splicing.starts_its_line(source, start)
        span = splicing.comment_span(source, start) if is_alone else SourceRange(start, start)
        lines = source.text[slice(*span)].split("\n")[:-1]
        shown = [line.lstrip().removeprefix("#").removeprefix(" ") for line in lines]

        def spelt(line: str) -> list[str]:
            if line in shown:
                return [lines[shown.index(line)]]
            width = _COLUMNS - len(margin) - 2
            parts = textwrap.wrap(line, width, break_long_words=False, break_on_hyphens=False)
            return [f"{margin}# {part}".rstrip() for part in parts or [""]]

        def write(text: str) -> Source:
            new = "".join(f"{part}\n" for own in text.rstrip().splitlines() for part in spelt(own))
            new = new if is_alone or not new else f"\n{new}{margin}"
            return splicing.spliced(source, *span, new)

        return Input("\n".join(shown), True, write)


def _overwrite(source: Source, span: SourceRange, text: str) -> Source:
    margin = splicing.margin_at(source, span.start)
    return splicing.spliced(source, *span, splicing.indented(text, margin))


def _spelt(prose: str, old: str = "") -> str:
    """Prose in quotes, laid out as the old text was. `${…}` stays a placeholder."""
    pieces = enumerate(_PLACEHOLDER.split(prose))
    inside = "".join(piece if place % 2 else quoted(piece)[1:-1] for place, piece in pieces)
    if not (long := re.fullmatch(r'(?s)("""(?:[ \t]*\n[ \t]*)?).*?((?:\n[ \t]*)?""")', old)):
        return splicing.expression(f'"{inside}"')
    line_break = "\n" + " " * (margin_of(old[3:-3]) or 0)
    # A quote needs its backslash only where it could end the text.
    plain = {"\\n": line_break, '\\"': '"'}
    inside = re.sub(r'\\"(?!\\"|$)|\\[^"]', lambda found: plain.get(found[0], found[0]), inside)
    return splicing.expression(long[1] + re.sub(r"(?m)^ +$(?=\n)", "", inside) + long[2])


def _as_name(words: str) -> str:
    if not (name := re.sub(r"[\s-]+", "_", words.strip())).isidentifier():
        raise DagjudgeError("A name holds letters, digits and `_`, and starts with a letter.")
    return name


def _rename(source: Source, old: syntax.Name, project: Project, words: str) -> Source:
    symbol = require_renamable(source, mention_at(source, old.span.start, project)).symbol
    name = _as_name(words)
    roles = {found.symbol.role for found in mentions(source, project) if found.symbol.name == name}
    # A name that is read but not yet defined is free: defining it is how a node is joined up.
    if roles != {"unknown"}:
        rename(symbol, name, [source], project)  # It refuses a name that would change a meaning.
    return renamed(source, places(symbol, [source], project)[source], name)
