import unicodedata

import lark
import pytest
from lark.common import ParserConf
from lark.parsers.lalr_analysis import LALR_Analyzer
from support.rules import codes, measure

import dagjudge
from dagjudge.language.diagnostics import Reporter
from dagjudge.language.literals import quoted
from dagjudge.language.parser import grammar, parse, parse_expression
from dagjudge.language.source import Source

RULE = 'metric m {\n  check a: "x" in output {\n    yes -> verdict 1\n    no -> skip\n  }\n}\n'


def tree(text):
    reporter = Reporter(Source("", text))
    parsed = parse(reporter)
    assert not reporter.diagnostics
    return parsed


def test_the_grammar_has_no_conflicts():
    rules = lark.Lark(grammar(), parser="lalr", lexer="basic", regex=True).rules
    analysis = LALR_Analyzer(ParserConf(rules, {}, ["start"]), strict=True)
    analysis.compute_lalr()
    assert analysis.parse_table.states


@pytest.mark.parametrize(
    "text",
    [
        RULE.replace("\n", "\r\n"),
        "\ufeff" + RULE,
        RULE.replace("  ", "\t"),
        RULE.replace(" ", "\u00a0"),
        RULE.replace("\n", "  # note\n\n").rstrip(),
        'metric m { check a: ("x"\n in\n output) { true -> verdict 1; false -> skip; } }',
    ],
)
def test_layout_does_not_change_the_tree(text):
    assert tree(text) == tree(RULE)


@pytest.mark.parametrize(
    "name",
    ["score", "label", "task", "checkout", "order", "metric", "each", "to", "r", "in_role", "점수"],
)
def test_any_word_that_is_not_reserved_names_a_node(name):
    result = measure(f"check {name}: 0.25\nverdict total: {name} * 2")
    assert (result.score, result.steps[1].node) == (0.5, name)


def test_a_word_is_never_split_into_a_keyword_and_a_rest():
    assert codes("metric m { checkout: true }") == ["syntax"]
    assert codes("metric m { check c: true order }") == ["syntax"]


def test_names_are_normalised():
    result = measure(f"check {unicodedata.normalize('NFD', '점수')}: 1\nverdict v: 점수")
    assert result.score == 1


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (r'"a\n\t\"\\\${x} $5"', 'a\n\t"\\${x} $5'),
        (r'r"\d ${x}"', r"\d ${x}"),
        ('"""\n    One\n      two\n\n    three\n  """', "One\n  two\n\nthree"),
        ('"""Say "yes""""', 'Say "yes"'),
        ('r"""\n  a\\b\n  """', "a\\b"),
        ('""', ""),
    ],
)
def test_text(written, meant):
    assert parse_expression(written)[0].constant == meant
    assert parse_expression(quoted(meant))[0].constant == meant


@pytest.mark.parametrize(
    ("source", "code"),
    [
        ("#" * 200_001, "too-large"),
        ("metric m { check c: " + "not " * 5_000 + "true }", "too-deep"),
        ("metric m { check c: 1" + " + 1" * 5_000 + " }", "too-deep"),
        ("metric m {" + "".join(f"check c{n}: 1\n" for n in range(1_001)) + "}", "too-large"),
        (
            "metric m { check c0: 1\n"
            + "".join(f"check c{n + 1}: c{n}\n" for n in range(100))
            + "}",
            "too-deep",
        ),
        (
            "metric m0 { check c: 1 }\n"
            + "".join(f"metric m{n + 1} {{ use u: m{n} }}\n" for n in range(11)),
            "too-deep",
        ),
    ],
    ids=["characters", "nesting", "chain", "nodes", "depth", "uses"],
)
def test_limits(source, code):
    assert codes(source) == [code]


def test_imports_nest_only_so_deep(folder):
    for number in range(12):
        (folder / f"{number}.dag").write_text(f'import "{number + 1}.dag" as other')
    with pytest.raises(dagjudge.RuleError, match="Imports nest at most 10 deep"):
        dagjudge.load("0.dag")


def test_control_characters_never_reach_the_terminal():
    with pytest.raises(dagjudge.RuleError) as raised:
        dagjudge.compile("metric m { check c: \x1b[2J }")
    assert "\x1b" not in str(raised.value)
