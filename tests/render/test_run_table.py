from analysis.scored import run_of
from render.policy import refunding

import dagjudge
from dagjudge.analysis.breakdown import Breakdown
from dagjudge.analysis.findings import Listing
from dagjudge.render.findings import show_findings
from dagjudge.render.run_table import Shortlist, show_run


def shown(run, capsys):
    shortlist = Shortlist()
    for case in run.cases:
        shortlist.add(case)
    show_run(run, shortlist)
    return capsys.readouterr().out


def test_a_failing_score_is_not_rounded_up_to_the_pass_mark(capsys):
    assert "quality 0.4996 " in shown(run_of([0.4996]), capsys)


def test_rounding_makes_no_total_perfect_or_nothing(capsys):
    run = run_of([0.9999])
    run.summary.metrics["quality"].failed = 9999
    assert shown(run, capsys).split()[-7:-4] == ["quality", "0.999", "0.1%"]


def test_many_failures_are_counted_by_kind_with_one_example_each(capsys):
    out = shown(run_of([0] * 60 + ["skip"] * 3 + ["a", "b"]), capsys)
    assert (out.count("FAIL "), out.count("ERROR ")) == (1, 1)
    assert "and 60 more cases" in out
    rows = [line.split()[:4] for line in out.splitlines()]
    assert ["60", "quality", "grade", "c0"] in rows
    assert ["2", "quality", "grade", "c63"] in rows
    assert ["3", "quality", "c60", "Does"] in rows


def test_a_few_failures_are_all_shown(capsys):
    assert shown(run_of([0] * 15), capsys).count("FAIL ") == 15
    assert "Failures by rule" not in shown(run_of([0]), capsys)


def test_the_kinds_of_a_run_are_bounded():
    rules = dagjudge.compile('metric m { verdict v: 0 { label "${output}" } }')
    run = dagjudge.evaluate(rules, [{"output": f"x{n}"} for n in range(600)])
    kinds = Breakdown(run.cases).kinds("failed")
    assert (len(kinds), kinds[0].count, kinds[0].node) == (501, 100, "(others)")


def test_each_requirement_that_a_case_broke_is_a_kind():
    run = refunding([(500, "EUR"), (5, "USD"), (600, "EUR")], [(5, "GBP")])
    kinds = Breakdown(run.cases).kinds("failed")
    assert [(kind.count, kind.label, kind.node, kind.gist) for kind in kinds] == [
        (2, "in_euros", "in_euros", "It is not in euros."),
        (1, "small", "small", "It is too large."),
    ]


def test_requirements_that_no_case_reached_are_named(capsys):
    out = shown(refunding([(500, "EUR")]), capsys).partition("that no case reached")[2]
    rows = [line.split()[:2] for line in out.splitlines()[3:6]]
    assert rows == [["refunds", "in_euros"], ["deletions", "confirmed"], []]


def test_a_listing_starts_no_line_with_a_ci_command(capsys):
    show_findings([Listing("Worst", ("Case", "Text"), [("::error::x", "##vso[a]")])])
    out = capsys.readouterr().out
    assert "::error" not in out
    assert "##vso" not in out
