"""The page's requests about the text. None of them asks a judge.

Offsets count UTF-16 code units, as JavaScript's do.
"""

from bisect import bisect_left
from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Literal, NotRequired, cast
from uuid import UUID

import networkx as nx
from pygments.token import Name, Punctuation, Text, Whitespace
from typing_extensions import TypedDict

from dagjudge.api.rules import Rules, main_metrics
from dagjudge.compiler.files import Module
from dagjudge.compiler.library import STANDARD
from dagjudge.engine.outline import leaf_name, outline
from dagjudge.errors import DagjudgeError
from dagjudge.files import read_text
from dagjudge.language import syntax
from dagjudge.language.diagnostics import Diagnostic, RuleError
from dagjudge.language.formatter import format_source
from dagjudge.language.source import Source
from dagjudge.render import views
from dagjudge.render.diagram import Diagram
from dagjudge.render.lexer import DagLexer
from dagjudge.tools.editing import edits
from dagjudge.tools.editing.completion import complete
from dagjudge.tools.editing.descriptions import describe
from dagjudge.tools.editing.forms import Form, form_of
from dagjudge.tools.editing.splicing import without_lines
from dagjudge.tools.editing.symbols import mention_at, mentions, tree_of
from dagjudge.tools.studio.operations import Operation, address, apply, around, mended, new_errors
from dagjudge.tools.studio.rule_tests import Test, run_tests
from dagjudge.tools.studio.workspace import Workspace, digest

_HERE = Path(__file__).parent


class Saved(TypedDict):
    text: str
    revision: str | None
    """None while there is no file."""
    stamp: str
    """Changes when something that the rules depend on does."""


class Edited(TypedDict):
    text: str
    at: list[str]
    """The address of the last operation's thing in the new text."""
    breaks: list[str]
    mends: list[str]
    """What else must change for the file to compile, and in `mended` the text with that."""
    mended: str


@dataclass
class Help:
    name: str
    role: str
    code: str
    prose: str


@dataclass
class Problem:
    span: tuple[int, int]
    line: int
    severity: Literal["error", "warning"]
    message: str
    at: list[str]


class Shown(TypedDict):
    name: str
    form: Form
    is_editable: bool
    version: str | None
    """Whatever could change a result changes this. It is None while the metric has errors."""
    layout: NotRequired[views.Layout]
    problem: NotRequired[str]


class Checked(TypedDict):
    colours: list[tuple[int, int, str]]
    problems: list[Problem]
    metrics: list[str]
    tests: list[Test]
    is_parsed: bool
    file: Form
    shown: Shown | None


@dataclass
class TextRequests:
    workspace: Workspace

    def read(self) -> Saved:
        text, revision = self.workspace.read()
        return Saved(text=text, revision=revision, stamp=self.workspace.stamp())

    def save(self, text: str, revision: str | None) -> str:
        return self.workspace.write(text, revision)

    def drafts(self) -> dict[str, str]:
        return {id: draft for id, draft in self.workspace.kept().items() if id != "port"}

    def keep_draft(self, id: UUID, draft: str | None) -> None:
        """Only the page reads a draft. None removes it."""
        self.workspace.keep(str(id), draft)

    def format(self, text: str) -> str:
        try:
            return format_source(self.workspace.source(text))
        except RuleError:
            raise DagjudgeError("Fix the syntax errors first.") from None

    def edit(self, text: str, operations: list[Operation]) -> Edited:
        before, project = self.workspace.source(text), self.workspace.project
        source, at = before, list[str]()
        with self.workspace.lock:
            for operation in operations:
                source, at = apply(operation, source, project)
            errors = new_errors(before, source, project)
            whole, mends = mended(before, source, project) if errors else (source, [])
        breaks = list(dict.fromkeys(without_lines(error.message) for error in errors))
        return Edited(text=source.text, at=at, breaks=breaks, mends=mends, mended=whole.text)

    def complete(self, text: str, offset: int) -> tuple[int, list[Help]]:
        """Where the word starts, and what it could be."""
        source, units, project = self.workspace.source(text), _units(text), self.workspace.project
        place = min(bisect_left(units, offset), len(source.text))
        with self.workspace.lock:
            (span, found), functions = complete(source, place, project), project.functions(source)
        return units[span.start], [Help(s.name, s.role, *describe(s, functions)) for s in found]

    def hover(self, text: str, offset: int) -> Help | None:
        source, units, project = self.workspace.source(text), _units(text), self.workspace.project
        with self.workspace.lock:
            mention = mention_at(source, bisect_left(units, offset), project)
            symbol, functions = mention and mention.symbol, project.functions(source)
        return Help(symbol.name, symbol.role, *describe(symbol, functions)) if symbol else None

    def starters(self) -> list[str]:
        paths = [_HERE.parents[1] / "starter" / "rules.dag", *sorted(_HERE.glob("starters/*.dag"))]
        return list(map(read_text, paths))

    def standard(self) -> list[tuple[str, str, tuple[str, ...], float]]:
        """Each standard metric's name, description, required parameters and pass mark."""
        return [(n, m.description, m.signature.required, m.threshold) for n, m in STANDARD.items()]

    def check(self, text: str, metric: str | None) -> Checked:
        """Colours, problems, tests and forms, and the diagram of that metric or of the main one."""
        source, units = self.workspace.source(text), _units(text)
        module, diagnostics = self.workspace.compile(source)
        names = [*module.metrics] + [
            f"{alias}.{item.name.text}"
            for alias, imported in self.workspace.imports(source).items()
            for item in tree_of(imported).items
            if isinstance(item, syntax.Metric)
        ]
        if metric and metric.startswith("std.") and metric.removeprefix("std.") in list(STANDARD):
            names.append(metric)
        metric = metric if metric in names else _main(module)
        file = form_of(source, self.workspace.project)
        return Checked(
            colours=[
                (units[start], units[start + len(value)], " ".join(kind))
                for start, kind, value in DagLexer().get_tokens_unprocessed(text)
                if value and kind not in (Name, Punctuation, Text, Whitespace)
            ],
            problems=[_problem(found, units, file) for found in diagnostics],
            metrics=names,
            tests=run_tests(module, diagnostics),
            is_parsed=not module.tree.gaps,
            file=file,
            shown=self._shown(source, metric) if metric else None,
        )

    def _shown(self, source: Source, metric: str) -> Shown | None:
        home, name = self.workspace.home(source, metric)
        if not home:
            return None
        module, _ = self.workspace.compile(home)
        written, definition = edits.find_metric(home, edits.At(name)), module.metrics[name]
        form = around(form_of(home, self.workspace.project), written.span.start)[1]
        shown = Shown(
            name=metric,
            form=form,
            is_editable=home is source and module.tree.is_whole(written),
            version=digest(_rules_of(module), self.workspace.stamp()) if definition else None,
        )
        try:
            graph = outline(definition) if definition else self._unchecked_outline(form, home)
            shown["layout"] = cast(views.Layout, Diagram(graph).layout())
        except DagjudgeError as error:  # Without Graphviz, the text can still be edited.
            shown["problem"] = str(error)
        return shown

    def _unchecked_outline(self, metric: Form, source: Source) -> "nx.DiGraph[str]":
        """What `outline` would give for a metric with errors, as far as its text tells."""
        graph: nx.DiGraph[str] = nx.DiGraph(name=metric.name, comment=metric.text("comment"))
        nodes = [part for part in metric.parts if part.sort == "node"]
        graph.add_nodes_from((node.name, _vertex(node, node.kind)) for node in nodes)
        for node, branch in ((n, b) for n in nodes for b in n.parts if b.sort == "branch"):
            if (target := branch.text("target").split()[0]) in ("verdict", "skip"):
                graph.add_node(leaf := leaf_name(node.name, branch.name), **_vertex(branch, target))
                target = leaf
            if target in graph:
                earlier = graph.get_edge_data(node.name, target, {}).get("branches", ())
                graph.add_edge(node.name, target, branches=(*earlier, branch.name), reads=False)
        for first, second in pairwise(node.name for node in nodes if node.kind == "require"):
            graph.add_edge(first, second, branches=("yes",), reads=False)
        with self.workspace.lock:
            named = [m for m in mentions(source, self.workspace.project) if m.symbol.role == "node"]
        for node in nodes:
            for read in (m.symbol.name for m in named if node.written.span.holds(m.span.start)):
                is_new = read in graph and not graph.has_edge(node.name, read)
                if is_new and not nx.has_path(graph, read, node.name):
                    graph.add_edge(node.name, read, branches=(), reads=True)
        roots = (name for name in graph if not graph.in_degree(name))
        graph.graph["start"] = metric.text("start") or next(roots, next(iter(graph), ""))
        return graph


def _vertex(form: Form, kind: str) -> dict[str, object]:
    head, is_named = form.text("head"), form.sort == "node"
    return {
        "kind": kind,
        "named": is_named,
        "comment": form.text("comment"),
        "head": head,
        "settings": [f"sees {part.name}" for part in form.parts if part.sort == "sees"],
        "reason": form.text("reason"),
        "score": min(float(head), 1) if head.replace(".", "", 1).isdecimal() else None,
        "judged": is_named and form.inputs["head"].is_prose,
        "reported": False,
        "line": form.line,
        "uses": None,
    }


def _rules_of(module: Module) -> list[str]:
    """The file's text, with its comments and without its tests."""
    text, pieces, position = module.source.text, [], 0
    for item in module.tree.items:
        if not isinstance(item, syntax.Test):
            pieces.append(text[position : item.span.end].strip())
        position = item.span.end
    return pieces


def _main(module: Module) -> str | None:
    compiled = {name: definition for name, definition in module.metrics.items() if definition}
    return next(iter([*(m.name for m in main_metrics(Rules(compiled))), *module.metrics]), None)


def _units(text: str) -> list[int]:
    """For each offset in characters, the offset in code units."""
    return list(accumulate((1 + (character > "\uffff") for character in text), initial=0))


def _problem(found: Diagnostic, units: list[int], file: Form) -> Problem:
    start, end = (units[min(offset, len(units) - 1)] for offset in found.span)
    message, at = f"{found.message} {found.hint}".strip(), address(around(file, found.span.start))
    return Problem((start, end), found.line, found.severity, message, at)
