"""The page's requests about the text. None of them asks a judge.

Offsets count UTF-16 code units, as JavaScript's do.
"""

from bisect import bisect_left
from itertools import accumulate
from pathlib import Path
from typing import Any

from pygments.token import Name, Punctuation, Text, Whitespace

from dagjudge.api import Rules, main_metrics
from dagjudge.compiler.files import Module
from dagjudge.compiler.library import STANDARD
from dagjudge.engine.outline import outline
from dagjudge.errors import DagjudgeError
from dagjudge.files import read_text
from dagjudge.language import syntax
from dagjudge.language.diagnostics import Diagnostic, RuleError
from dagjudge.language.formatter import format_source
from dagjudge.language.source import Source
from dagjudge.render.diagram import Diagram
from dagjudge.render.lexer import DagLexer
from dagjudge.tools.editing.completion import complete
from dagjudge.tools.editing.descriptions import describe
from dagjudge.tools.editing.symbols import mention_at, tree_of
from dagjudge.tools.studio.forms import metric_form, unchecked_outline
from dagjudge.tools.studio.gestures import Gesture, apply
from dagjudge.tools.studio.rule_file import RuleFile
from dagjudge.tools.studio.rule_tests import test_views
from dagjudge.tools.studio.workspace import Workspace, digest

Reply = dict[str, Any]
_HERE = Path(__file__).parent


class TextRequests:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._file = workspace, RuleFile(workspace.path)

    def read(self) -> Reply:
        with self._workspace.lock:
            text, revision = self._file.read()
            return {"text": text, "revision": revision, "stamp": self._workspace.stamp()}

    def save(self, text: str, revision: str | None) -> Reply:
        with self._workspace.lock:
            return {"revision": self._file.write(text, revision)}

    def format(self, text: str) -> Reply:
        try:
            return {"text": format_source(self._workspace.source(text))}
        except RuleError:
            raise DagjudgeError("Fix the syntax errors first.") from None

    def edit(self, text: str, metric: str, gestures: list[Gesture]) -> Reply:
        source = self._workspace.source(text)
        with self._workspace.lock:
            for gesture in gestures:
                source = apply(gesture, source, metric, self._workspace.project)
        return {"text": source.text}

    def complete(self, text: str, offset: int) -> Reply:
        source, units = self._workspace.source(text), _units(text)
        with self._workspace.lock:
            place = min(bisect_left(units, offset), len(source.text))
            span, symbols = complete(source, place, self._workspace.project)
            functions = self._workspace.project.functions(source)
        options = [
            {"label": symbol.name, "role": symbol.role, **describe(symbol, functions)._asdict()}
            for symbol in symbols
        ]
        return {"from": units[span.start], "options": options}

    def hover(self, text: str, offset: int) -> Reply | None:
        source, units, project = self._workspace.source(text), _units(text), self._workspace.project
        with self._workspace.lock:
            if not (mention := mention_at(source, bisect_left(units, offset), project)):
                return None
            found = describe(mention.symbol, project.functions(source))
        return {"from": units[mention.span.start], **found._asdict()} if any(found) else None

    def starters(self) -> list[Reply]:
        paths = [_HERE.parents[1] / "starter" / "rules.dag", *sorted(_HERE.glob("starters/*.dag"))]
        texts = map(read_text, paths)
        return [{"about": text.partition("\n")[0].lstrip("# "), "text": text} for text in texts]

    def standard(self) -> list[Reply]:
        """The standard metrics, each with the parameters that it must be given."""
        return [
            {"name": name, "about": metric.description, "needs": metric.signature.required}
            for name, metric in STANDARD.items()
        ]

    def check(self, text: str, metric: str | None) -> Reply:
        """Colours, problems and tests; and the form and diagram of that metric, or the main one."""
        source, units = self._workspace.source(text), _units(text)
        module, diagnostics = self._workspace.compile(source)
        names = [*module.metrics] + [
            f"{alias}.{item.name.text}"
            for alias, imported in self._workspace.imports(source).items()
            for item in tree_of(imported).items
            if isinstance(item, syntax.Metric)
        ]
        if metric and metric.startswith("std.") and metric.removeprefix("std.") in list(STANDARD):
            names.append(metric)
        metric = metric if metric in names else _main(module)
        return {
            "colours": [
                (units[start], units[start + len(value)], " ".join(kind))
                for start, kind, value in DagLexer().get_tokens_unprocessed(text)
                if value and kind not in (Name, Punctuation, Text, Whitespace)
            ],
            "problems": [_problem(found, units, module.tree) for found in diagnostics],
            "metrics": names,
            "tests": test_views(module, diagnostics),
            "isParsed": not module.tree.gaps,
            "shown": self._shown(source, metric) if metric else None,
        }

    def _shown(self, source: Source, metric: str) -> Reply | None:
        home, name = self._workspace.home(source, metric)
        if not home:
            return None
        module, _ = self._workspace.compile(home)
        items = (item for item in module.tree.items if isinstance(item, syntax.Metric))
        written, definition = next(i for i in items if i.name.text == name), module.metrics[name]
        with self._workspace.lock:
            project = self._workspace.project
            graph = outline(definition) if definition else unchecked_outline(written, home, project)
        shown = {
            "name": metric,
            "form": metric_form(written, home),
            "isEditable": home is source and module.tree.is_whole(written),
            # Whatever could change a result changes this.
            "version": definition and digest(_rules_of(module), self._workspace.stamp()),
        }
        try:
            return shown | {"layout": Diagram(graph).layout()}
        except DagjudgeError as error:
            # Without Graphviz, the text can still be edited.
            return shown | {"problem": str(error)}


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


def _problem(found: Diagnostic, units: list[int], tree: syntax.File) -> Reply:
    start, end = (units[min(offset, len(units) - 1)] for offset in found.span)
    item = next((item for item in tree.items if item.span.holds(found.span.start)), None)
    metric = item if isinstance(item, syntax.Metric) else None
    lines = (line for line in metric.body if line.span.holds(found.span.start)) if metric else ()
    node = next((line.name for line in lines if isinstance(line, syntax.Node)), None)
    return {
        "from": start,
        "to": end,
        "line": found.line,
        "severity": found.severity,
        "message": f"{found.message} {found.hint}".strip(),
        "metric": metric and metric.name.text,
        "node": node and node.text,
    }
