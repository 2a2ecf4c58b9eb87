"""Rule files and Python functions as they stand now, saved or not."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib import invalidate_caches
from pathlib import Path
from typing import Any

from dagjudge.api.rules import config_of
from dagjudge.compiler.files import Compiler, Module
from dagjudge.compiler.library import STANDARD, STANDARD_FOLDER, read_source
from dagjudge.config import Config
from dagjudge.errors import DagjudgeError
from dagjudge.language import syntax
from dagjudge.language.diagnostics import Diagnostic
from dagjudge.language.source import Source, SourceRange

Functions = Mapping[str, Callable[..., Any]]


class _Importer:
    """Imports a project's functions again when their files change, or another project asks."""

    def __init__(self) -> None:
        self._config: Config | None = None
        self._functions: Functions = {}
        self._modules: dict[str, Path] = {}
        self._entries: set[str] = set()
        self._stamps: list[int | None] = []

    def functions(self, config: Config) -> Functions:
        if config.functions and (config != self._config or self._stamps != self._modified()):
            self._import(config)
        return self._functions if config.functions else {}

    def _modified(self) -> list[int | None]:
        return [p.stat().st_mtime_ns if p.exists() else None for p in self._modules.values()]

    def _import(self, config: Config) -> None:
        for name in self._modules:
            sys.modules.pop(name, None)
        invalidate_caches()
        # Another project's folder would lend this one its modules.
        sys.path[:] = [entry for entry in sys.path if entry not in self._entries]
        entries = set(sys.path)
        before, self._config = set(sys.modules), None
        # Bytecode is dated to the second, so it could hide an edit.
        setting, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        try:
            self._functions, self._config = config.marked_functions(), config
        except SystemExit:
            raise DagjudgeError("A module in `functions` exits when it is imported.") from None
        finally:
            sys.dont_write_bytecode = setting
            self._modules = dict(_own_modules(sys.modules.keys() - before, config.folder))
            self._stamps, self._entries = self._modified(), set(sys.path) - entries


def _own_modules(names: set[str], folder: Path) -> Iterator[tuple[str, Path]]:
    """Not those of libraries, which may well be installed inside the project's folder."""
    for name in names:
        path = Path(getattr(sys.modules[name], "__file__", None) or "")
        is_library = "site-packages" in path.parts or name.startswith("dagjudge.")
        if path.is_relative_to(folder.resolve()) and not is_library:
            yield name, path


@dataclass
class Project:
    buffers: dict[str, Source] = field(default_factory=dict)
    """By path, the texts that stand in for files."""
    importer: _Importer = field(default_factory=_Importer)

    def read(self, path: Path) -> Source:
        return self.buffers.get(os.path.normpath(path)) or read_source(path)

    def load(self, path: str, importer: Source) -> Source:
        return self.read(Path(importer.name).parent / path)

    def imported(self, path: str | None, importer: Source) -> Source | None:
        with suppress(DagjudgeError):
            return self.load(path, importer) if path else None
        return None

    def standard(self, name: str) -> Source | None:
        return self.read(STANDARD_FOLDER / f"{name}.dag") if name in list(STANDARD) else None

    def functions(self, source: Source) -> Functions:
        """The configured ones. If they cannot be had, `check` says why."""
        with suppress(DagjudgeError):
            return self.importer.functions(config_of(source))
        return {}

    def compile(self, source: Source) -> tuple[Module, list[Diagnostic]]:
        """What compiles, and the diagnostics of the file and of those that it imports."""
        compiler = Compiler(self.load, STANDARD, self.functions(source))
        return compiler.compile(source), compiler.diagnostics

    def check(self, source: Source) -> tuple[Module, list[Diagnostic]]:
        """What compiles, and the diagnostics. Each has a place in this file, whatever its cause."""
        found: list[Diagnostic] = []
        try:
            functions = self.importer.functions(config_of(source))
        except DagjudgeError as error:
            functions, where = {}, SourceRange(0, len(source.text.partition("\n")[0]))
            found = [Diagnostic(code="bad-config", message=str(error), source=source, span=where)]
        compiler = Compiler(self.load, STANDARD, functions)
        module = compiler.compile(source)
        moot = "unknown-function" if found else None
        diagnostics = [d for d in compiler.diagnostics if d.code != moot]
        found += [d for d in diagnostics if d.source.name == source.name]
        errors = [d for d in diagnostics if d.severity == "error" and d not in found]
        for written in _imports(module):
            behind = self._reached(written, source, compiler, {source.name})
            if error_behind := next((d for d in errors if d.source.name in behind), None):
                found.append(_on_import(error_behind, written, source))
        return module, found

    def _reached(
        self, written: syntax.Import, importer: Source, compiler: Compiler, seen: set[str]
    ) -> set[str]:
        source = self.imported(written.path.constant, importer)
        if source and source.name not in seen:
            seen.add(source.name)
            for inner in _imports(compiler.compile(source)):
                self._reached(inner, source, compiler, seen)
        return seen


def _imports(module: Module) -> list[syntax.Import]:
    return [item for item in module.tree.items if isinstance(item, syntax.Import)]


def _on_import(error: Diagnostic, written: syntax.Import, source: Source) -> Diagnostic:
    message = f"{Path(error.source.name).name}:{error.line}: {error.message}"
    return replace(error, message=message, source=source, span=written.path.span)
