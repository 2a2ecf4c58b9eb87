"""The rule file on disk, its unsaved drafts, and the page's text as a compiled file."""

import codecs
import os
import re
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import blake2b
from pathlib import Path

from dagjudge.api.rules import config_of
from dagjudge.compiler.files import Module
from dagjudge.compiler.library import parse_metric_call
from dagjudge.config import Config
from dagjudge.engine.graph import BoundMetric
from dagjudge.errors import DagjudgeError
from dagjudge.files import explained, make_folder, read_text, write_bytes
from dagjudge.language import syntax
from dagjudge.language.diagnostics import Diagnostic
from dagjudge.language.source import Source
from dagjudge.model.case import MetricCall
from dagjudge.running.selection import find_rule
from dagjudge.tools.editing.project import Project
from dagjudge.tools.editing.symbols import tree_of


class Conflict(DagjudgeError):
    """The file is no longer the one that the new text was based on."""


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
    former: tuple[str, ...] = ()
    """The metric's earlier names, which its labels may still have."""


class Workspace:
    def __init__(self, path: Path) -> None:
        self.path, self.project = path, _NotingProject()
        self.lock = threading.RLock()
        """For `project`, which imports Python modules."""
        cache = self.config().cache_path()
        self._drafts = cache.parent / "drafts" / digest(path.resolve())
        self._functions: object = None
        self._imports = 0
        self._last: tuple[object, tuple[Module, list[Diagnostic]]] | None = None

    def read(self) -> tuple[str, str | None]:
        """The file's text and its revision, which is None while there is no file."""
        with self.lock, explained("read", self.path):
            if not self.path.exists():
                return "", None
            content = self.path.read_bytes()
            return re.sub(r"\r\n?", "\n", content.decode("utf-8-sig")), digest(content)

    def write(self, text: str, revision: str | None) -> str:
        """Replace that revision, keeping its line ends and byte order mark. Gives the new one."""
        with self.lock, explained("write", self.path):
            old = self.path.read_bytes() if self.path.exists() else b""
            if (digest(old) if self.path.exists() else None) != revision:
                raise Conflict(f"{self.path.name} was changed by another program.")
            mark = codecs.BOM_UTF8 * old.startswith(codecs.BOM_UTF8)
            content = mark + text.replace("\n", "\r\n" if b"\r\n" in old else "\n").encode()
            write_bytes(self.path, content)
        return digest(content)

    def kept(self) -> dict[str, str]:
        """What earlier starts kept for this file, by name: each tab's draft, and the port."""
        with self.lock:
            return {path.stem: read_text(path) for path in self._drafts.glob("*.json")}

    def keep(self, name: str, content: str | None) -> None:
        with self.lock, explained("write", path := self._drafts / f"{name}.json"):
            if content is None:
                path.unlink(missing_ok=True)
            else:
                make_folder(self._drafts)
                write_bytes(path, content.encode())

    def source(self, text: str) -> Source:
        return Source(os.path.normpath(self.path), text)

    def config(self) -> Config:
        return config_of(self.source(""))

    def stamp(self) -> str:
        """Changes when an imported file, a Python function or the configuration does."""
        with self.lock:
            source, config = self.source(""), None
            if (functions := self.project.functions(source) or None) is not self._functions:
                self._functions, self._imports = functions, self._imports + 1
            with suppress(DagjudgeError):
                config = self.config()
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
