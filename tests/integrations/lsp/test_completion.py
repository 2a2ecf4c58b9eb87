import random

import pytest

from dagjudge.compiler.library import STANDARD, STANDARD_FOLDER
from dagjudge.compiler.metrics import METRIC_SETTINGS
from dagjudge.functions import BUILTINS
from dagjudge.nodes import KINDS
from dagjudge.tools.editing.completion import complete
from dagjudge.tools.editing.descriptions import describe

NODES = 'metric m(limit = 4) {\n  check 짧음: true\n  binary kind: "?" { sees output }\n'
ON = 'metric m {\n  on "refund"\n  require first: true\n  check last: true\n'
CALL = ["name", "arguments", "output", "result", "failed"]
USES = 'import "common.dag" as c\nmetric m { use u: c.short(1) }\ntest "t" for m { '


@pytest.fixture
def offers(at, project, folder):
    (folder / "common.dag").write_text(
        'let today = 1; let twice(x) = x\nmetric short(most, least = 1) { binary b: "${output}" }'
    )
    (folder / "dagjudge.toml").write_text('[judges.strong]\nmodel = "openai:x"')
    return lambda text: [symbol.name for symbol in complete(*at(text), project)[1]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("|", ["metric", "let", "test", "import"]),
        (NODES + "}\nme|", ["metric", "let", "test", "import"]),
        (NODES + "  ch|", [*KINDS, *METRIC_SETTINGS, "let"]),
        (NODES + '  qag q: "?" {\n  |', [*KINDS["qag"].settings, "yes", "no", "else", "empty"]),
        (NODES + "  check c: f(x) {\n    no -> verdict 0 { |", ["label"]),
        (NODES + "  check c: x {\n    yes -> |", ["짧음", "kind", "verdict", "skip"]),
        ("metric m {\n start |\n check a: count(\n check b: 1 +\n}", ["a", "b"]),
        ("metric a {\n check x: (\nmetric b {\n check y: 1\n report y, |", ["y"]),
        (NODES + "  check c: kind.|", ["answer", "confidence", "label", "reason"]),
        (NODES + '  verdict c: 1 "So ${짧음.a|', ["answer", "label", "reason"]),
        (NODES + "  judge |", ["strong", "local"]),
        (NODES + "  use u: std.|", list(STANDARD)),
        ('import "common.dag" as c\nmetric m { use u: c.sh|', ["short"]),
        ('import "common.dag" as c\ntest "t" for c.short(1) {\n assume |', ["b"]),
        (NODES + '}\ntest "t" for m {\n|', ["given", "assume", "expect"]),
        (NODES + "  check |", []),
        (NODES + "  check c: any(x for |", []),
        (NODES + "  # about the ou|", []),
        (NODES + '  binary b: "Is the ou|', []),
        (NODES + '  binary b: "Is the ou|" {}', []),
        (NODES + '  check c: r"${|"', []),
        (NODES + "  threshold 0.|", []),
        ("let |", []),
        ("let f(a, |", []),
        (NODES + "  check c: x {\n each a, |", []),
        (NODES + "  check c: {a: b for a, |", []),
        (NODES + '  qag q: "?" { asks |', ["support"]),
        ('import "common.dag" as c\nlet x = c.|', ["today", "twice"]),
        (USES + "assume |", ["u"]),
        (ON + "  require r: call.|", CALL),
        (ON + '  require r: true "It is ${1 + call.|', CALL),
        (ON + '  let found = [c.| for c in answered(call, "find")]', CALL),
        (ON + "  let found = earlier(call)[0]\n require r: found.|", CALL),
        (ON + "  check c: true {\n yes -> |", ["last", "verdict", "skip"]),
        ('metric m { on "refund" if call.|', CALL),
        ('metric m { on "refund" |', ["if"]),
        ('metric m { on "refund", |', []),
        ("let paid(call) = call.|", CALL),
        ("metric m { check c: call.|", []),
        (USES + "assume u = 1, u.|", ["b"]),
        (USES + "assume u.b.|", []),
        (
            NODES + '  qag q: "?" { each c in x; sees a = f(1, 2), b.c; example no "", |',
            ["c", "a", "b.c"],
        ),
    ],
)
def test_exactly_these_fit(offers, text, expected):
    assert offers(text) == expected


@pytest.mark.parametrize(
    ("text", "wanted", "unwanted"),
    [
        (NODES + "  check c: co|", ["짧음", "limit", "output", "exists", *BUILTINS], ["c", "sees"]),
        (NODES + '  binary b: "?" {\n sees input,\n |', ["output", "kind"], ["votes"]),
        (NODES + '  binary b: "Is ${|}"', ["limit", "output", "count"], ["sees"]),
        (ON + "  |", ["on", "each", "require"], ["call"]),
        (ON + "  require r: |", ["call", "answered", "earlier"], []),
        ("metric m {\n each t in turns\n require r: t.|", ["role"], []),
        ("metric m {\n each t in turns\n check c: 1 { yes -> verdict |", ["t"], []),
        ("metric m { each t in |", ["turns"], ["t"]),
        (NODES + "  check c: any(| for t in turns)", ["t"], []),
        (NODES + "  check c: any(t for t in turns) and |", ["turns"], ["t"]),
        (NODES + "  check c: [c.| for t in turns for c in t.tools_called]", ["failed"], ["role"]),
        (NODES + "  check c: turns[-1].|", ["role", "content"], ["output"]),
        (NODES + "  check c: any(s for s in spans if s.|", ["depth"], ["role"]),
        (NODES + "  use u: m {\n with output = turn.|\n each turn in turns", ["content"], []),
        (NODES + "  use u: m {\n with |", ["output"], ["count", "kind"]),
        (NODES + "  use u: |", ["std.faithfulness"], ["m", "output"]),
        ('import "common.dag" as c\nmetric m { use u: c.short(1, |', ["least", "input"], []),
        (NODES + "  check c: trajectory_match(a, b, |", ["order"], []),
        (NODES + '  check c: {"a": 1,\n "b": |', ["output"], ["check"]),
        ("let a = 1\nlet f(x) = x\nlet g(y) = |", ["a", "f", "y", "turns", "before"], ["x", "g"]),
        ("let a = f(b, c) + |", ["after", "image"], ["a", "b", "c"]),
        ("let a = 1\nmetric n { let b = 1 }\nmetric m { let c = 1; check d: |", ["a", "c"], ["b"]),
        ("let f(x, most = 1) = x\nlet a = f(1, |", ["most"], []),
        ("let last = turns[-1]\nmetric m { check c: last.|", ["role"], ["output"]),
        (NODES + "  check c: | { each a, b in zip(x, y) }", ["a", "b"], []),
        (NODES + "  check c: x { each t in |", ["turns"], ["t"]),
        (NODES + "  check c: x { each t in turns if t.|", ["role"], []),
        (NODES + "  check c: x { each t in turns if t; weight before(t)[0].|", ["role"], []),
        (NODES + "  check c: {| for n, t in enumerate(turns)}", ["n", "t"], []),
        (NODES + "  check c: 1 { each t in turns }\n verdict v: c.|", ["items"], []),
        (NODES + '}\ntest "t" for |', ["m", "std.faithfulness"], ["output"]),
        (NODES + '}\ntest "t" for m { expect |', ["score", "path"], ["output"]),
    ],
)
def test_values_are_those_in_scope(offers, text, wanted, unwanted):
    offered = set(offers(text))
    assert set(wanted) <= offered
    assert not offered & set(unwanted)


@pytest.mark.parametrize(
    "text",
    [
        "|",
        ON + "require r: c|",
        'metric m { on "a" |',
        NODES + "|",
        NODES + "check c: |",
        NODES + 'qag q: "" { |',
    ],
)
def test_each_offer_shows_its_form_and_help(text, at, project):
    for symbol in complete(*at(text), project)[1]:
        code, prose = describe(symbol, {})
        assert symbol.name in code
        assert prose, symbol


def test_a_new_kind_is_offered(offers, monkeypatch):
    monkeypatch.setitem(KINDS, "rank", type("Rank", (KINDS["check"],), {"settings": ("top",)}))
    assert "rank" in offers("metric m { |")
    assert "top" in offers("metric m { rank r: 1 { |")


def test_any_place_in_a_damaged_file_gets_an_answer(at, project):
    chance = random.Random(0)
    texts = [path.read_text("utf-8") for path in sorted(STANDARD_FOLDER.glob("*.dag"))]
    for _ in range(300):
        text = chance.choice(texts).replace("|", "")
        cut = chance.randrange(len(text))
        typed = chance.choice(["", ".", "(", ")", "}", "{", '"', "${", ",", "\n", " for "])
        source, offset = at(f"{text[:cut]}{typed}|{text[cut + chance.choice([0, 5, 9999]) :]}")
        span, symbols = complete(source, offset, project)
        assert span.start <= span.end == offset
        assert all(describe(symbol, {}).markdown() is not None for symbol in symbols)
