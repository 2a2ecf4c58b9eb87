import json
import random
from pathlib import Path

import pytest
import regex
from pygments.token import Comment, Error, Keyword, Name, Operator, String

from dagjudge.render.lexer import DagLexer


def tokens(text):
    return [(kind, value) for _, kind, value in DagLexer().get_tokens_unprocessed(text)]


@pytest.mark.parametrize(
    ("text", "word", "kind"),
    [
        ("metric short {", "short", Name.Class),
        ("metric m { newkind 간결함: x }", "newkind", Keyword.Declaration),
        ("check ความยาวนี้: x", "ความยาวนี้", Name.Class),
        ("check task: x; threshold 0.5", "threshold", Keyword),
        ("check task: score", "score", Name),
        ("sees input,\n  output if x else y", "output", Name),
        ("check c: any(\n  turn for turn in turns)", "turn", Name),
        ("unsure -> skip", "unsure", Keyword),
        ("no -> verdict 0", "verdict", Keyword),
        ("scale 1 to 5", "to", Keyword),
        ('binary b: "Is ${a.b} # so?"', "${a.b}", String.Interpol),
        ('check c: r"\\d ${a}"', 'r"\\d ${a}"', String.Regex),
        ('task t: """\n  Say "hi".\n""" # why', "# why", Comment.Single),
        ('task t: "unclosed\nthreshold 1', "threshold", Keyword),
        ("output in context", "output", Name),
        ("not exists(output)", "not", Operator.Word),
        ("let today = 1", "let", Keyword.Declaration),
        ("let today = 1", "today", Name.Class),
        ("metric m { let twice(x) = 2 * x }", "twice", Name.Function),
        ("check let: 1", "check", Keyword.Declaration),
        ("let a = 7 % 2", "%", Operator),
        ("let a = 2 ** 3", "**", Operator),
        ("each a, b in zip(x, y) if a", "if", Operator.Word),
        ('example no "Why.",\n  reply = "x"', "reply", Name),
        ("let a = {k: v for k, v in x}", "k", Name),
        ('metric m { on "a", "b_*" if call.failed', "on", Keyword),
        ('on "a" if call.failed', "if", Operator.Word),
        ('require paid: a "Why."', "require", Keyword.Declaration),
        ('require paid: a "Why."', "paid", Name.Class),
        ('require paid: a "${count(b) + 1} left."', "${count(b) + 1}", String.Interpol),
        ("check c: on and require", "on", Name),
        ("weight -unit.cost", "weight", Keyword),
        ("count(output) < 4", "count", Name.Function),
    ],
)
def test_a_word_is_coloured_by_its_place(text, word, kind):
    assert next(found for found, value in tokens(text) if value == word) is kind


def test_any_text_comes_back_whole():
    pieces = [*'"\\\n#,(){}[]$ ;“😀r1.', '"""', "${", "->", "check a:", "metric m"]
    chance = random.Random(0)
    for _ in range(500):
        text = "".join(chance.choices(pieces, k=15))
        assert "".join(value for _, value in tokens(text)) == text
        assert Error not in dict(tokens(text))


@pytest.mark.parametrize(
    ("line", "scopes"),
    [
        ('  on "a", "b_*" if call.failed', {"on": "keyword.other.dag"}),
        (
            '  require paid: a "Why."',
            {"require": "storage.type.dag", "paid": "entity.name.type.dag"},
        ),
    ],
)
def test_the_textmate_grammar_knows_a_statement_by_its_place(line, scopes):
    path = Path(__file__).parents[2] / "editors/vscode/syntaxes/dag.tmLanguage.json"
    rules = json.loads(path.read_text("utf-8"))["repository"]["statement"]["patterns"]
    rule, found = next((rule, m) for rule in rules if (m := regex.match(rule["match"], line)))
    assert {found[int(n)]: part["name"] for n, part in rule["captures"].items()} == scopes
