"""Renames a symbol in every file, after showing that no name changes its meaning."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from dagjudge.compiler.library import STANDARD_FOLDER
from dagjudge.errors import DagjudgeError
from dagjudge.language import syntax
from dagjudge.language.source import Source, SourceRange
from dagjudge.language.symbols import Mention, Symbol, descendants
from dagjudge.language.syntax import RESERVED
from dagjudge.model.values import composed
from dagjudge.tools.editing.project import Project
from dagjudge.tools.editing.symbols import mentions, tree_of


def require_renamable(source: Source, mention: Mention | None) -> Mention:
    _require_whole(source)
    if not mention or not mention.symbol.source or mention.symbol.role == "file":
        raise DagjudgeError("Only a name that a rule file defines can be renamed.")
    if Path(mention.symbol.source.name).parent == STANDARD_FOLDER:
        raise DagjudgeError(f"`{mention.symbol.name}` belongs to the standard metrics.")
    return mention


def files_that_may_name(symbol: Symbol, paths: Iterable[Path], project: Project) -> list[Source]:
    """Its own file, and those of `paths` that hold both its name and that file's."""
    home = symbol.source
    sources = {home.name: home} if home else {}
    for path in paths if symbol.role not in ("variable", "evidence", "import") else ():
        with suppress(DagjudgeError):
            source = project.read(path)
            wanted = symbol.name, Path(home.name).stem if home else ""
            if all(composed(word) in composed(source.text) for word in wanted):
                sources[source.name] = source
    return list(sources.values())


def places(
    symbol: Symbol, sources: Iterable[Source], project: Project
) -> dict[Source, list[SourceRange]]:
    found = {s: sorted(m.span for m in mentions(s, project) if m.symbol == symbol) for s in sources}
    return {source: spans for source, spans in found.items() if spans}


def rename(
    symbol: Symbol, name: str, sources: list[Source], project: Project
) -> dict[Source, list[SourceRange]]:
    """The spans to replace with `name`."""
    if not name.isidentifier():
        raise DagjudgeError(f"`{name}` is no name. Use letters, digits and `_`.")
    if name in RESERVED or (name == "std" and symbol.role == "import"):
        raise DagjudgeError(f"`{name}` is a reserved word.")
    for source in sources:
        _require_whole(source)
        _require_resolved(symbol.name, source, project)
    edits = places(symbol, sources, project)
    changed = {source.name: renamed(source, spans, name) for source, spans in edits.items()}
    if any(tree_of(source).gaps for source in changed.values()):
        raise DagjudgeError(f"`{name}` would be read as a keyword here.")
    after = replace(project, buffers=project.buffers | changed)
    keeps_meanings = list(_meanings(edits, project)) == list(_meanings(changed.values(), after))
    if not keeps_meanings or _clashes(changed.values(), after) > _clashes(edits, project):
        raise DagjudgeError(f"`{name}` already means something else where `{symbol.name}` is seen.")
    return edits


def _require_whole(source: Source) -> None:
    """A statement that cannot be parsed may hide a mention."""
    if tree_of(source).gaps:
        raise DagjudgeError(f"Fix the syntax errors in {Path(source.name).name} first.")


def _require_resolved(name: str, source: Source, project: Project) -> None:
    """The compiler passes over a setting that it does not know, and that may hide a mention."""
    known = {span for span, _ in mentions(source, project)}
    for part in descendants(tree_of(source).items):
        if isinstance(part, syntax.Attribute | syntax.Argument | syntax.Clause) and part.name:
            known.add(part.name.span)
        elif isinstance(part, syntax.Name) and part.text == name and part.span not in known:
            place = f"{Path(source.name).name}:{source.position(part.span.start)[0]}"
            raise DagjudgeError(f"An error hides what `{name}` means at {place}. Fix it first.")


def _clashes(sources: Iterable[Source], project: Project) -> int:
    return sum(d.code == "duplicate" for source in sources for d in project.compile(source)[1])


def renamed(source: Source, spans: list[SourceRange], name: str) -> Source:
    text = source.text
    for start, end in reversed(spans):
        text = text[:start] + name + text[end:]
    return Source(source.name, text)


def _meanings(sources: Iterable[Source], project: Project) -> Iterator[int]:
    """Equal numbers for the mentions of one symbol, whatever it is called."""
    numbers: dict[Symbol, int] = {}
    for source in sources:
        for _, symbol in mentions(source, project):
            yield numbers.setdefault(symbol, len(numbers))
