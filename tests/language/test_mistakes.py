import pytest

import dagjudge
from dagjudge.language.mistakes import KIND_WORDS
from dagjudge.nodes import KINDS

NODE = 'metric a {\n  binary b: "Kind?" {\n    sees output\n'


@pytest.mark.parametrize(
    ("source", "line", "said"),
    [
        (
            NODE + "  }\n\nmetric c {\n  check d: true\n}",
            1,
            "not closed before the `metric` on line 6",
        ),
        (NODE + "}\n\nmetric c(n) {\n  check d: true\n}", 2, "not closed before the `metric`"),
        (NODE + '  }\n\ntest "t" for a {\n  expect passed\n}', 1, "not closed before the `test`"),
        ("metric m {\n  check: true\n}", 2, "`check NAME: …`"),
        ("metric m {\n  check count(output) > 1\n  check c: true\n}", 2, "`check NAME: …`"),
        ('metric m {\n  binary "Kind?" {\n    sees output\n  }\n}', 2, "`binary NAME: …`"),
        ("metric m {\n  binary b: Is it kind? {\n    sees output\n  }\n}", 2, "double quotes"),
        ("metric m {\n  binary b: Kind? { sees output }\n}", 2, "double quotes"),
        ("fn short(text) = count(text) < 5", 1, "Write `let`"),
        ("const limit = 5", 1, "Write `let`"),
        ("metric m {\n  const limit = 5\n  check c: true\n}", 2, "Write `let`"),
        ("metric m {\n  fn f(x) = x\n  check c: true\n}", 2, "Write `let`"),
        ("metric m {\n  threshold 70%\n  check c: true\n}", 2, "70% is 0.7"),
        ("metric m {\n  check c: {a: 1} == input\n}", 2, "keys are quoted"),
    ],
)
def test_a_common_mistake_is_reported_once_where_it_is_with_its_fix(source, line, said):
    with pytest.raises(dagjudge.RuleError) as refused:
        dagjudge.compile(source)
    [found] = refused.value.diagnostics
    assert (found.source.position(found.span.start)[0], said in str(found)) == (line, True)


def test_the_parser_knows_every_kinds_word():
    assert set(KIND_WORDS) == set(KINDS)
