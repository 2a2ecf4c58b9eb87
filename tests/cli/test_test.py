from pathlib import Path

import pytest

RULES = """
metric inner { check long: count(output) > 3 { yes -> verdict 1; no -> verdict 0.5 } }
metric m {
  binary polite: "Polite?" { sees output; yes -> size; no -> verdict 0 "Rude." }
  use size: inner
}
"""


@pytest.fixture
def test(cli):
    def test(body, *options):
        Path("a.dag").write_text(RULES + (body and f'test "t" for m {{ {body} }}'))
        return cli("test", "a.dag", *options)

    return test


def test_coverage_follows_used_metrics(test):
    ran = test('given output = "a"; assume polite = yes; expect path == ["polite", "size"]')
    assert ran.status == 0
    assert "inner: 1 of 2 branches taken; not `long -> yes`" in ran.out
    assert "m: 1 of 2 branches taken; not `polite -> no`" in ran.out


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("assume polite = no; expect score == 1", "Expected `score == 1`, but score is 0."),
        ('given output = "a"; expect status == "error"', "`polite` was reached"),
        ('assume polite = "kind"; expect not passed', "assume polite"),
        ("", "There is no test"),
    ],
)
def test_failures(test, body, message):
    ran = test(body)
    assert (ran.status, message in ran.out) == (1, True)


def test_coverage_is_drawn(test):
    assert test("assume polite = no; expect score == 0", "-m", "m", "--draw", "c.dot").status == 0
    assert "polite" in Path("c.dot").read_text()
