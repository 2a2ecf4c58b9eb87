import re

import pytest

from dagjudge.compiler.library import STANDARD_FOLDER, read_source
from dagjudge.errors import DagjudgeError
from dagjudge.language.source import Source, SourceRange
from dagjudge.tools.editing.rename import rename, require_renamable
from dagjudge.tools.editing.symbols import mention_at, mentions


def places(source, offset, name, project):
    project.buffers[source.name] = source
    symbol = require_renamable(source, mention_at(source, offset, project)).symbol
    return rename(symbol, name, [source], project)[source]


@pytest.mark.parametrize(
    "marked",
    [
        """metric m {
          start «a»; report «a»; judge a
          check «a»: 1 { >= «a».answer -> verdict 1 "😀 ${«a».answer} a"; else -> b }
          binary b: "a" { sees «a», a = metadata.a; yes -> «a»; no -> skip "${ «a» }" }
          check c: [a for a in «a» if a] + a(a = «a»)
        }
        metric other { check a: a }
        test "a" for m {
          assume «a» = yes
          expect path == ["«a»", "b"] and "«a»" in path and path[0] != "«a»" and label == "a"
        }""",
        """metric m(«a» = 1) { check c: «a» > 0 }
        metric n(a) { use u: m(«a» = a) }
        test "t" for m(«a» = 2) { expect passed }""",
        """metric m { use u: n(x = «turn») {
          with output = «turn».content, input = [turn for turn in «turn».tools_called]
          each «turn» in [turn for turn in turns]
          empty -> verdict turn
        }; check turn: 1 }""",
        "metric m { check c: [«t» for «t» in t for u in «t».x if «t»] + [t for t in turns] }",
        "metric m { check «output»: input; use u: n { with output = «output» } }",
        'metric «m» { check m: m(1) }\nmetric n { use m: «m»() }\ntest "m" for «m» {}',
        'import "c.dag" as «c»\nmetric m { use c: «c».c }',
        """let «a» = 1
        let f(a) = a + g(a = a)
        let h() = «a» % 2 ** «a»
        metric m { check c: «a» }
        metric n { let a = 2; check c: a }
        test "t" for m { given output = "${«a»}"; expect score == «a» }""",
        """metric m { on "a"; require «a»: call.name == "a" "a" }
        test "t" for m { expect label == "«a»" and "«a»" in path and reason != "a" }""",
        """metric m {
          each «t» in turns if «t».role == "user"
          let said = «t».content
          require r: said != "" "${count(«t».content)}"
          check c: «t».failed { yes -> verdict 0 "${«t»}"; no -> verdict 1 }
        }""",
        "let «f»(x) = x\nmetric m { check f: «f»(1); verdict v: f + «f»(x = 2) }",
        "let f(«x») = «x».x + [x for x in «x»]\nlet x = f(«x» = 1)",
        "metric m { let «a» = b; check b: 1; check c: «a» }",
        "metric m { check c: «b» { each a, «b» in x if «b»; shown «b»; weight «b».b } }",
        "let m = {«k»: v for «k», v in x if «k»}",
        """metric m { qag q: "?" {
          each «c» in tools_called; sees «c».name, d = before(«c»)
          example no "c", «c» = 1, «c» . name = 2, d = 3
        } }""",
        'metric m { binary b: "?" { sees «reply» = output; example no "", «reply» = "" } }',
        "let «a» = output\nmetric m { similar s: «a» { against «a» } }",
        """metric n { binary «b»: "?" { sees nothing } }
        metric m { use b: n }
        test "t" for m { assume b.«b» = yes; expect passed }""",
        "metric m { check «한»: 1; verdict v: «\u1112\u1161\u11ab» }",
    ],
)
def test_the_marked_names_are_one_symbol(marked, project, folder):
    source = Source(str(folder / "rules.dag"), re.sub("[«»]", "", marked))
    found = enumerate(re.finditer("«.*?»", marked))
    spans = [SourceRange(match.start() - 2 * n, match.end() - 2 * n - 2) for n, match in found]
    for span in spans:
        assert places(source, span.start, "새_이름", project) == spans


@pytest.mark.parametrize(
    ("text", "name", "cause"),
    [
        ("metric m { check |a: 1; check b: 1 }", "b", "already means"),
        ("metric m(p) { check |a: 1 }", "p", "already means"),
        ("metric m { check |a: 1; check b: output }", "output", "already means"),
        ("metric m { check |a: 1; check b: [a for t in turns] }", "t", "already means"),
        ("metric m { check b: [input for |t in turns] }", "input", "already means"),
        ("metric |m { check a: 1 }\nmetric n { check a: 1 }", "n", "already means"),
        ("metric m { let |a = 1; check b: 1 }", "b", "already means"),
        ("let |a = 1\nmetric m { check b: output }", "output", "already means"),
        ("let |f(x) = x\nlet n = count(output)", "count", "already means"),
        ('metric m { check |a: 1; binary b: "?" { seez a } }', "c", "hides what `a` means"),
        ("metric m { check |a: 1 }", "verdict", "reserved"),
        ('import "c.dag" as |c', "std", "reserved"),
        ("metric m { check |a: 1 }", "two words", "no name"),
        ("metric m { check a: |output }", "b", "Only a name"),
        ("metric m { use a: std.|faithfulness }", "b", "standard"),
        ("metric m { check |a: 1\n check b: a + \n}", "c", "syntax errors in rules.dag"),
    ],
)
def test_a_rename_that_would_change_a_meaning_is_refused(text, name, cause, at, project):
    with pytest.raises(DagjudgeError, match=cause):
        places(*at(text), name, project)


def test_a_let_is_renamed_in_the_files_that_import_it(at, project, folder):
    (folder / "common.dag").write_text("let twice(x) = 2 * x")
    source, offset = at('import "common.dag" as c\nlet twice = c.|twice(x = 1)')
    symbol = mention_at(source, offset, project).symbol
    assert rename(symbol, "double", [symbol.source, source], project) == {
        symbol.source: [(4, 9)],
        source: [(offset, offset + 5)],
    }


def test_names_are_known_beside_a_syntax_error(at, project):
    source, offset = at("let a = 1\nmetric m {\n check b: 1 +\n check c: |a\n}")
    assert mention_at(source, offset, project).symbol.span == (4, 5)
    assert [found.code for found in project.check(source)[1]] == ["syntax"]


def test_every_name_in_the_standard_metrics_is_understood(project):
    for path in STANDARD_FOLDER.glob("*.dag"):
        found = mentions(read_source(path), project)
        unknown = {symbol.name for _, symbol in found if symbol.role == "unknown"}
        assert found
        assert not unknown, path.name
