"""The language server: the protocol's requests, answered by `tools/editing`."""

import asyncio
import inspect
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.uris import from_fs_path, to_fs_path
from pygls.workspace import PositionCodec
from pygments.token import Comment, Keyword, Name, Number, Operator, String

from dagjudge.errors import DagjudgeError
from dagjudge.functions import BUILTINS
from dagjudge.language.diagnostics import RuleError
from dagjudge.language.formatter import format_source
from dagjudge.language.source import Source, SourceRange
from dagjudge.language.symbols import Mention, Symbol
from dagjudge.render.lexer import DagLexer
from dagjudge.tools.editing import rename as renaming
from dagjudge.tools.editing.completion import complete
from dagjudge.tools.editing.descriptions import Description, describe
from dagjudge.tools.editing.project import Project
from dagjudge.tools.editing.symbols import mention_at

# The first that holds a token gives its type.
_KINDS: dict[str, tuple[Any, ...]] = {
    "comment": (Comment,),
    "keyword": (Keyword, Operator.Word),
    "type": (Name.Class,),
    "function": (Name.Function,),
    "number": (Number,),
    "variable": (String.Interpol,),
    "string": (String,),
}
LEGEND = list(_KINDS)


def semantic_tokens(text: str, codec: PositionCodec) -> list[int]:
    """The lexer's tokens, as five numbers each, for editors that read no TextMate grammar."""
    data: list[int] = []
    lines_down = column = last_column = 0
    for _, kind, value in DagLexer().get_tokens_unprocessed(text):
        fitting = [n for n, kinds in enumerate(_KINDS.values()) if any(kind in k for k in kinds)]
        for number, piece in enumerate(value.split("\n")):
            if number:
                lines_down, column, last_column = lines_down + 1, 0, 0
            length = codec.client_num_units(piece)
            if fitting and length:
                data += [lines_down, column - last_column, length, fitting[0], 0]
                lines_down, last_column = 0, column
            column += length
    return data


def offset_of(position: lsp.Position, source: Source, codec: PositionCodec) -> int:
    """pygls has the like, but it also breaks lines at form feeds, which editors do not."""
    lines = source.text.split("\n")
    if position.line >= len(lines):
        return len(source.text)
    offset, units = sum(len(line) + 1 for line in lines[: position.line]), 0
    for character in lines[position.line]:
        units += codec.client_num_units(character)
        offset += units <= position.character
    return offset


def range_of(span: SourceRange, source: Source, codec: PositionCodec) -> lsp.Range:
    def position(offset: int) -> lsp.Position:
        line, column = source.position(offset)
        before = source.text[offset - column + 1 : offset]
        return lsp.Position(line - 1, codec.client_num_units(before))

    return lsp.Range(position(span.start), position(span.end))


_SECONDS_OF_QUIET = 0.1
_ICONS = {
    "metric": lsp.CompletionItemKind.Class,
    "node": lsp.CompletionItemKind.Struct,
    "let": lsp.CompletionItemKind.Constant,
    "evidence": lsp.CompletionItemKind.Field,
    "parameter": lsp.CompletionItemKind.Variable,
    "variable": lsp.CompletionItemKind.Variable,
    "field": lsp.CompletionItemKind.Field,
    "part": lsp.CompletionItemKind.Field,
    "function": lsp.CompletionItemKind.Function,
    "setting": lsp.CompletionItemKind.Property,
    "judge": lsp.CompletionItemKind.Value,
}


class Server(LanguageServer):
    def __init__(self) -> None:
        # Whole texts, since pygls would apply a partial change by its own idea of a line.
        super().__init__("dagjudge", version("dagjudge"), lsp.TextDocumentSyncKind.Full)
        self.project = Project()
        self.uris: dict[str, str] = {}
        """Of the open files by path, as the editor spells them."""
        self._stale: set[str] = set()
        self._timer: asyncio.TimerHandle | None = None

    def source(self, uri: str) -> Source:
        with _refusing():
            return self.project.read(Path(_path(uri)))

    def offset(self, source: Source, position: lsp.Position) -> int:
        return offset_of(position, source, self.workspace.position_codec)

    def range(self, source: Source, span: SourceRange) -> lsp.Range:
        return range_of(span, source, self.workspace.position_codec)

    def location(self, source: Source, span: SourceRange) -> lsp.Location:
        return lsp.Location(self.uri(source), self.range(source, span))

    def uri(self, source: Source) -> str:
        return self.uris.get(source.name) or from_fs_path(source.name) or source.name

    def mention(self, uri: str, position: lsp.Position) -> tuple[Source, Mention | None]:
        source = self.source(uri)
        return source, mention_at(source, self.offset(source, position), self.project)

    def files_naming(self, symbol: Symbol, source: Source) -> list[Source]:
        """Among the open files, those beside this one and those of the workspace."""
        paths = [*map(Path, self.uris), *Path(source.name).parent.glob("*.dag")]
        for root in {*self.workspace.folders, self.workspace.root_uri}:
            for folder, below, names in os.walk(_path(root)) if root else ():
                below[:] = [name for name in below if name[0] != "." and name != "node_modules"]
                paths += [Path(folder, name) for name in names if name.endswith(".dag")]
        return renaming.files_that_may_name(symbol, dict.fromkeys(paths), self.project)

    def check_soon(self, changed: str | None = None) -> None:
        """Check a file and those that may import it, or all files, once the typing pauses."""
        for path, source in self.project.buffers.items():
            if changed in (None, path) or "import" in source.text:
                self._stale.add(path)
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(_SECONDS_OF_QUIET, self._publish)

    def _publish(self) -> None:
        stale, self._stale = self._stale, set()
        for path in sorted(stale & self.uris.keys()):
            source, uri = self.project.buffers[path], self.uris[path]
            diagnostics = [
                lsp.Diagnostic(
                    self.range(source, found.span),
                    f"{found.message} {found.hint}".strip(),
                    lsp.DiagnosticSeverity[found.severity.title()],
                    code=found.code,
                    source="dagjudge",
                )
                for found in self.project.check(source)[1]
            ]
            number = self.workspace.get_text_document(uri).version
            self.text_document_publish_diagnostics(
                lsp.PublishDiagnosticsParams(uri, diagnostics, number)
            )


server = Server()


def _path(uri: str) -> str:
    """A text that was never saved is taken to be in the working directory."""
    return os.path.normpath(to_fs_path(uri) or Path.cwd() / uri.replace("/", "_"))


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except DagjudgeError as error:
        raise JsonRpcException(str(error), lsp.LSPErrorCodes.RequestFailed) from None


def _markup(description: Description) -> lsp.MarkupContent | None:
    text = description.markdown()
    return lsp.MarkupContent(lsp.MarkupKind.Markdown, text) if text else None


@server.feature(lsp.TEXT_DOCUMENT_DID_OPEN)
@server.feature(lsp.TEXT_DOCUMENT_DID_CHANGE)
def _changed(params: lsp.DidOpenTextDocumentParams | lsp.DidChangeTextDocumentParams) -> None:
    uri = params.text_document.uri
    path, text = _path(uri), server.workspace.get_text_document(uri).source
    # A byte order mark that the editor passes on takes up a column.
    text = re.sub(r"\r\n?", "\n", re.sub("^\ufeff", " ", text))
    server.uris[path], server.project.buffers[path] = uri, Source(path, text)
    server.check_soon(path)


@server.feature(lsp.TEXT_DOCUMENT_DID_CLOSE)
def _closed(params: lsp.DidCloseTextDocumentParams) -> None:
    uri = params.text_document.uri
    server.uris.pop(path := _path(uri), None)
    server.project.buffers.pop(path, None)
    server.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(uri, []))
    server.check_soon(path)


@server.feature(lsp.TEXT_DOCUMENT_DID_SAVE)
@server.feature(lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES)
def _saved(_: object) -> None:
    server.check_soon()


@server.feature(lsp.TEXT_DOCUMENT_COMPLETION, lsp.CompletionOptions(trigger_characters=["."]))
def _completion(params: lsp.CompletionParams) -> list[lsp.CompletionItem]:
    source = server.source(params.text_document.uri)
    span, symbols = complete(source, server.offset(source, params.position), server.project)
    typed, functions = server.range(source, span), server.project.functions(source)
    described = ((symbol, describe(symbol, functions)) for symbol in symbols)
    return [
        lsp.CompletionItem(
            symbol.name,
            kind=_ICONS.get(symbol.role, lsp.CompletionItemKind.Keyword),
            detail=description.code.partition("\n")[0] or symbol.role,
            documentation=_markup(description),
            sort_text=f"{rank:04}",
            text_edit=lsp.TextEdit(typed, symbol.name),
        )
        for rank, (symbol, description) in enumerate(described)
    ]


@server.feature(lsp.TEXT_DOCUMENT_HOVER)
def _hover(params: lsp.HoverParams) -> lsp.Hover | None:
    source, mention = server.mention(params.text_document.uri, params.position)
    if mention and (text := _markup(describe(mention.symbol, server.project.functions(source)))):
        return lsp.Hover(text, server.range(source, mention.span))
    return None


@server.feature(lsp.TEXT_DOCUMENT_DEFINITION)
def _definition(params: lsp.DefinitionParams) -> lsp.Location | None:
    source, mention = server.mention(params.text_document.uri, params.position)
    symbol = mention.symbol if mention else Symbol("unknown", "")
    if symbol.source:
        return server.location(symbol.source, symbol.span)
    functions = {**BUILTINS, **server.project.functions(source)}
    if symbol.role == "function" and symbol.name in functions:
        with suppress(OSError, TypeError):  # It may be written in C.
            function = inspect.unwrap(functions[symbol.name])
            start = lsp.Position(inspect.getsourcelines(function)[1] - 1, 0)
            return lsp.Location(Path(inspect.getfile(function)).as_uri(), lsp.Range(start, start))
    return None


@server.feature(lsp.TEXT_DOCUMENT_REFERENCES)
def _references(params: lsp.ReferenceParams) -> list[lsp.Location]:
    source, mention = server.mention(params.text_document.uri, params.position)
    if not mention:
        return []
    symbol = mention.symbol
    found = renaming.places(symbol, [source, *server.files_naming(symbol, source)], server.project)
    return [
        server.location(file, span)
        for file, spans in found.items()
        for span in spans
        if params.context.include_declaration or (file, span) != (symbol.source, symbol.span)
    ]


@server.feature(lsp.TEXT_DOCUMENT_PREPARE_RENAME)
def _prepare_rename(params: lsp.PrepareRenameParams) -> lsp.Range:
    source, mention = server.mention(params.text_document.uri, params.position)
    with _refusing():
        return server.range(source, renaming.require_renamable(source, mention).span)


@server.feature(lsp.TEXT_DOCUMENT_RENAME)
def _rename(params: lsp.RenameParams) -> lsp.WorkspaceEdit:
    source, mention = server.mention(params.text_document.uri, params.position)
    with _refusing():
        symbol, name = renaming.require_renamable(source, mention).symbol, params.new_name.strip()
        edits = renaming.rename(symbol, name, server.files_naming(symbol, source), server.project)
    return lsp.WorkspaceEdit(
        {
            server.uri(file): [lsp.TextEdit(server.range(file, span), name) for span in spans]
            for file, spans in edits.items()
        }
    )


@server.feature(lsp.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL, lsp.SemanticTokensLegend(LEGEND, []))
def _colours(params: lsp.SemanticTokensParams) -> lsp.SemanticTokens:
    text = server.source(params.text_document.uri).text
    return lsp.SemanticTokens(semantic_tokens(text, server.workspace.position_codec))


@server.feature(lsp.TEXT_DOCUMENT_FORMATTING)
def _formatting(params: lsp.DocumentFormattingParams) -> list[lsp.TextEdit]:
    source = server.source(params.text_document.uri)
    with _refusing():
        try:
            text = format_source(source)
        except RuleError:  # The errors are shown already, and saving must not raise a dialogue.
            return []
    if text == source.text:
        return []
    if "\r\n" in server.workspace.get_text_document(params.text_document.uri).source:
        text = text.replace("\n", "\r\n")
    return [lsp.TextEdit(server.range(source, SourceRange(0, len(source.text))), text)]
