"""The text on the page as a compiled file, with all that it depends on."""

import os
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import blake2b
from pathlib import Path

from dagjudge.api import config_of
from dagjudge.compiler.files import Module
from dagjudge.compiler.library import parse_metric_call
from dagjudge.engine.graph import BoundMetric
from dagjudge.errors import DagjudgeError
from dagjudge.language import syntax
from dagjudge.language.diagnostics import Diagnostic
from dagjudge.language.source import Source
from dagjudge.model.case import MetricCall
from dagjudge.running.selection import find_rule
from dagjudge.tools.editing.project import Project
from dagjudge.tools.editing.symbols import tree_of


@dataclass
class _NotingProject(Project):
    paths: set[Path] = field(default_factory=set)
    """Every file that an import has named."""

    def read(self, path: Path) -> Source:
        self.paths.add(path)
        return super().read(path)


@dataclass(frozen=True)
class Chosen:
    """What the page shows. `metric` is a name, or `alias.name` for one of another file."""

    text: str
    metric: str
    arguments: str = ""


class Workspace:
    def __init__(self, path: Path) -> None:
        self.path, self.project = path, _NotingProject()
        self.lock = threading.RLock()
        """For `project`, which imports Python modules."""
        self._functions: object = None
        self._imports = 0
        self._last: tuple[object, tuple[Module, list[Diagnostic]]] | None = None

    def source(self, text: str) -> Source:
        return Source(os.path.normpath(self.path), text)

    def stamp(self) -> str:
        """Changes when an imported file, a Python function or the configuration does."""
        with self.lock:
            source, config = self.source(""), None
            if (functions := self.project.functions(source) or None) is not self._functions:
                self._functions, self._imports = functions, self._imports + 1
            with suppress(DagjudgeError):
                config = config_of(source)
            times = sorted((str(path), _modified(path)) for path in self.project.paths)
            return digest(self._imports, config, times)

    def compile(self, source: Source) -> tuple[Module, list[Diagnostic]]:
        with self.lock:
            if not self._last or self._last[0] != (source, self.stamp()):
                compiled = self.project.check(source)
                self._last = (source, self.stamp()), compiled
            return self._last[1]

    def imports(self, source: Source) -> dict[str, Source]:
        """The files that it imports, by their alias."""
        written = (item for item in tree_of(source).items if isinstance(item, syntax.Import))
        with self.lock:
            found = {w.alias.text: self.project.imported(w.path.constant, source) for w in written}
        return {alias: imported for alias, imported in found.items() if imported}

    def home(self, source: Source, metric: str) -> tuple[Source | None, str]:
        """The file that defines a metric, and its name there."""
        alias, _, name = metric.rpartition(".")
        if alias == "std":
            with self.lock:
                return self.project.standard(name), name
        return self.imports(source).get(alias) if alias else source, name

    def rule(self, chosen: Chosen) -> BoundMetric:
        """Errors in other metrics do not stand in its way."""
        home, name = self.home(self.source(chosen.text), chosen.metric)
        if not home or not (definition := self.compile(home)[0].metrics.get(name)):
            raise DagjudgeError(f"Fix the errors in `{chosen.metric}` first.")
        _, places, named = parse_metric_call(f"{name}({chosen.arguments})")
        call = MetricCall(metric=name, arguments=named)
        rule = find_rule(call, {name: BoundMetric.of(definition)}, places)
        if missing := rule.missing_arguments:
            raise DagjudgeError(f"Give the argument `{missing[0]} = …`.")
        return rule


def digest(*parts: object) -> str:
    return blake2b(ascii(parts).encode(), digest_size=12).hexdigest()


def _modified(path: Path) -> int | None:
    with suppress(OSError, ValueError):
        return path.stat().st_mtime_ns
    return None
