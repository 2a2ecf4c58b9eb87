"""`dagjudge lsp` in a process of its own, with a real client."""

import asyncio
import sys

import pytest
import pytest_lsp
from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from dagjudge.compiler.library import STANDARD_FOLDER
from dagjudge.tools.lsp import LEGEND

pytestmark = pytest.mark.asyncio(loop_scope="module")

COMMON = (
    "# At most so many words.\nmetric short(limit = 4) { check fits: count(output) <= limit }\n"
)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("작업 공간")


@pytest_lsp.fixture(
    scope="module",
    loop_scope="module",
    params=["utf-16", "utf-8"],
    config=pytest_lsp.ClientServerConfig([sys.executable, "-m", "dagjudge", "lsp"]),
)
async def client(lsp_client: pytest_lsp.LanguageClient, root, request):
    capabilities = pytest_lsp.client_capabilities("visual-studio-code")
    capabilities.general.position_encodings = [request.param]
    lsp_client.encoding = request.param
    await lsp_client.initialize_session(lsp.InitializeParams(capabilities, root_uri=root.as_uri()))
    yield
    await lsp_client.shutdown_session()


class Document:
    def __init__(self, client, path, text):
        self.client, self.text, self.version = client, text, 1
        self.id = lsp.TextDocumentIdentifier(path.as_uri())
        item = lsp.TextDocumentItem(self.id.uri, "dag", self.version, text)
        client.text_document_did_open(lsp.DidOpenTextDocumentParams(item))

    def type(self, text):
        self.text, self.version = text, self.version + 1
        document = lsp.VersionedTextDocumentIdentifier(self.version, self.id.uri)
        change = lsp.TextDocumentContentChangeWholeDocument(text)
        self.client.text_document_did_change(lsp.DidChangeTextDocumentParams(document, [change]))

    async def diagnostics(self):
        self.client.diagnostics.pop(self.id.uri, None)
        async with asyncio.timeout(60):
            while self.id.uri not in self.client.diagnostics:
                await asyncio.sleep(0.01)
        return list(self.client.diagnostics[self.id.uri])

    def range(self, word):
        """Of its last occurrence, counted as the editor counts."""

        def position(offset):
            *above, line = self.text[:offset].split("\n")
            if self.client.encoding == "utf-8":
                return lsp.Position(len(above), len(line.encode()))
            return lsp.Position(len(above), len(line.encode("utf-16-le")) // 2)

        start = self.text.rindex(word)
        return lsp.Range(position(start), position(start + len(word)))

    async def ask(self, method, word, **more):
        method = f"textDocument/{method}"
        params = lsp.METHOD_TO_TYPES[method][2]
        asked = params(text_document=self.id, position=self.range(word).end, **more)
        return await self.client.protocol.send_request_async(method, asked)


@pytest.fixture
def here(root, request):
    folder = root / request.node.name
    (folder / "lib").mkdir(parents=True)
    (folder / "lib" / "common.dag").write_text(COMMON)
    return folder


async def test_diagnostics_follow_the_typing(client, here):
    text = '# a\u2028b\x0c\r\nmetric 점검 {\r\n  check 짧음: "😀 한글" in outptu\r\n}\r\n'
    document = Document(client, here / "rules.dag", text)
    (found,) = await document.diagnostics()
    assert (found.code, found.range) == ("unknown-name", document.range("outptu"))
    assert "Did you mean `output`?" in found.message
    document.type(text.replace("outptu", "output"))
    assert await document.diagnostics() == []


async def test_an_unsaved_import_counts(client, here):
    text = 'import "lib/common.dag" as common\nmetric m { use u: common.short }'
    document = Document(client, here / "rules.dag", text)
    assert await document.diagnostics() == []
    common = Document(client, here / "lib" / "common.dag", COMMON.replace("short", "brief"))
    assert [found.code for found in await document.diagnostics()] == ["unknown-metric"]
    client.text_document_did_close(lsp.DidCloseTextDocumentParams(common.id))
    assert await document.diagnostics() == []


async def test_the_projects_functions_are_known_even_if_their_module_prints(client, here):
    (here / "dagjudge.toml").write_text('functions = ["checks"]')
    (here / "checks.py").write_text(
        'import dagjudge\nprint("Content-Length: 9", flush=True)\n@dagjudge.function\n'
        'def polite(text, strict=False):\n    """No <b>rude</b> word."""\n'
    )
    document = Document(client, here / "rules.dag", "metric m { check c: polite(output) }")
    assert await document.diagnostics() == []
    assert "polite" in [item.label for item in await document.ask("completion", "pol")]
    hover = (await document.ask("hover", "polite")).contents.value
    assert hover == "```dag\npolite(text, strict = false)\n```\nNo \\<b>rude\\</b> word."
    place = await document.ask("definition", "polite")
    assert (place.uri, place.range.start.line) == ((here / "checks.py").as_uri(), 2)


async def test_completion_replaces_the_typed_word_in_an_unfinished_file(client, here):
    text = 'metric m {\n  check 간결함: true\n  verdict v: 1 "😀 ${간결'
    document = Document(client, here / "rules.dag", text)
    first, *_ = await document.ask("completion", "간결")
    assert first.text_edit == lsp.TextEdit(document.range("간결"), "간결함")


@pytest.mark.parametrize(
    ("word", "said"),
    [
        ("binary", "yes or no"),
        ("votes", "majority"),
        ("turns", "a list of turns, each with `role`"),
        ("count", "count(value)"),
        ("short", "metric short(limit = 4)\n```\nAt most so many words."),
        ("brief", "use brief: c.short"),
        ("answer", "own answer"),
    ],
)
async def test_hover(client, here, word, said):
    text = """import "lib/common.dag" as c
    metric m { use brief: c.short; binary b: "🙂" { votes 3; sees count(turns), brief.answer } }"""
    document = Document(client, here / "rules.dag", text)
    hover = await document.ask("hover", word)
    assert said in hover.contents.value
    assert hover.range == document.range(word)


async def test_definitions_in_the_file_an_import_and_std(client, here):
    text = """import "lib/common.dag" as c
    metric m { verdict v: 가 + b "😀"; use 가: c.short(limit = 2); use b: std.faithfulness }"""
    document = Document(client, here / "rules.dag", text)
    own = await document.ask("definition", "v: 가")
    assert own == lsp.Location(document.id.uri, document.range("가"))
    common = (here / "lib" / "common.dag").as_uri()
    for word, column in (("short", 7), ("limit", 13)):
        place = await document.ask("definition", word)
        assert (place.uri, place.range.start) == (common, lsp.Position(1, column))
    assert (await document.ask("definition", "common")).uri == common
    standard = await document.ask("definition", "faithfulness")
    assert standard.uri == (STANDARD_FOLDER / "faithfulness.dag").as_uri()
    assert await document.ask("definition", "verdict") is None


async def test_rename_reaches_a_closed_file_that_imports_this_one(client, here):
    (here / "user.dag").write_text('import "lib/common.dag" as c\nmetric m { use u: c.short }')
    document = Document(client, here / "lib" / "common.dag", COMMON)
    assert await document.ask("prepareRename", "short") == document.range("short")
    edit = await document.ask("rename", "short", new_name="짧은")
    there = lsp.Range(lsp.Position(1, 20), lsp.Position(1, 25))
    assert {uri: list(edits) for uri, edits in edit.changes.items()} == {
        document.id.uri: [lsp.TextEdit(document.range("short"), "짧은")],
        (here / "user.dag").as_uri(): [lsp.TextEdit(there, "짧은")],
    }
    (use,) = await document.ask("references", "short", context=lsp.ReferenceContext(False))
    assert use.range == there
    with pytest.raises(JsonRpcException, match="`limit` already means something else"):
        await document.ask("rename", "fits", new_name="limit")


async def test_formatting_keeps_line_ends_and_leaves_a_broken_file_alone(client, here):
    document = Document(client, here / "rules.dag", 'metric m{\r\ncheck c:"😀"in output}')
    params = lsp.DocumentFormattingParams(document.id, lsp.FormattingOptions(4, True))
    (edit,) = await client.text_document_formatting_async(params)
    assert edit.new_text == 'metric m {\r\n  check c: "😀" in output\r\n}\r\n'
    assert edit.range == document.range(document.text)
    document.type("metric m { check")
    assert not await client.text_document_formatting_async(params)


async def test_colours(client, here):
    document = Document(client, here / "rules.dag", '\ncheck 가: r"""a\n😀""" # b')
    colours = await client.text_document_semantic_tokens_full_async(
        lsp.SemanticTokensParams(document.id)
    )
    line, column, found = 0, 0, []
    for down, across, length, kind, _ in zip(*[iter(colours.data)] * 5, strict=True):
        line, column = line + down, across + (0 if down else column)
        place = lsp.Range(lsp.Position(line, column), lsp.Position(line, column + length))
        found.append((LEGEND[kind], place))
    kinds = ["keyword", "type", "string", "string", "comment"]
    words = ["check", "가", 'r"""a', '😀"""', "# b"]
    assert found == list(zip(kinds, map(document.range, words), strict=True))
