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
        ("assume polite = no; expect score == 1", "Expected `score == 1`, but score is 0, not 1."),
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


NESTED = """
metric inner { binary kind: "Kind?" { sees output } }
metric m {
  use calls: inner { each call in tools_called if call.name == "%s"; with output = call.name }
}
metric rubric { qag met: "Met?" { each n in input; weight n } }
metric parts { qag true_: "True?" { each word in words(output) } }
test "t" for %s
"""


def run_test(cli, test, name="cancel"):
    Path("rules.dag").write_text(NESTED % (name, test))
    return cli("test", "rules.dag")


def test_an_assumption_reaches_into_a_use_for_every_unit(cli):
    test = (
        'm { given tools_called = ["cancel", "cancel"]; assume calls.kind = no; expect score == 0 }'
    )
    assert (run_test(cli, test).status, run_test(cli, test, "cancle").status) == (0, 1)
    assert "Did you mean `kind`" in run_test(cli, test.replace(".kind", ".knid")).err


def test_an_assumption_that_does_not_fit_the_given_case_is_warned_of(cli):
    test = 'm { given tools_called = ["cancel"]; assume calls = 1; expect passed }'
    assert "warning" not in run_test(cli, test).out
    assert "`calls` has no units for this case" in run_test(cli, test, "cancle").out
    test = 'parts { given output = "a b c"; assume true_ = [yes]; expect passed }'
    assert "has 3 units for this case, but the test assumes 1" in run_test(cli, test).out
    assert "warning" not in run_test(cli, test.replace('given output = "a b c"; ', "")).out


def test_weighted_units_each_need_an_assumed_answer(cli):
    ran = run_test(cli, "rubric { given input = [1, 2]; assume met = [yes]; expect passed }")
    assert (ran.status, "There are 2 weighted units" in ran.out) == (1, True)
