"""What the report holds before any script runs."""

import re
import sys
from html import unescape

import pytest
from render.pictured import CASES, support_run

import dagjudge
from dagjudge.analysis.findings import Curve, Message, Scalar, Table
from dagjudge.model.summary import JudgeSummary
from dagjudge.render.diagram import layout
from dagjudge.render.html.cases import Values, flat
from dagjudge.render.html.charts import Axis, Plot, bin_of
from dagjudge.render.html.run_page import cards_of, html_report


def section(page, id):
    (markup,) = re.findall(f'<section id="{id}".*?</section>', page, re.DOTALL)
    return " ".join(unescape(re.sub("<[^>]*>", " ", markup)).split())


def test_the_summary_has_intervals_histogram_and_errors():
    summary = section(html_report(support_run()), "summary")
    assert "Passed 1 20.0% of cases Failed 2 40.0% of cases Errors 1" in summary
    assert "0.3 to under 0.4: 1 case" in summary
    assert re.search(r"0\.444 0\.\d+ to 0\.\d+ 33\.3% 6\.1% to 79\.2% 1 2 1 1$", summary)


def test_a_cost_says_which_judges_it_leaves_out():
    run = support_run()
    assert "Cost – no price for scripted" in section(html_report(run), "summary")
    run.summary.judges["paid"] = JudgeSummary(requests=2, input_tokens=1500, cost=0.25)
    summary = section(html_report(run), "summary")
    assert "Tokens 1,500 1,500 in, 0 out Cost 0.25 no price for scripted" in summary


def test_a_saved_run_gives_the_same_page(tmp_path):
    run = support_run(out=tmp_path / "run.jsonl")
    assert html_report(dagjudge.load_run(tmp_path / "run.jsonl")) == html_report(run)


def test_every_sort_of_finding_is_shown():
    findings = [
        Scalar("AUC", 0.875, interval=(0.8, 0.95)),
        Table("Confusion", ["", "yes"], [["yes", 1200], ["no", None]], note="Rows are labels."),
        Curve("ROC", {"judge": [(0, 0), (0.5, float("nan")), (1, 1)], "none": []}, x="FPR"),
        Message("KS", "Only one class."),
    ]
    page = html_report(support_run(), findings)
    shown = section(page, "analyses")
    assert "AUC 0.875 95% interval 0.800 to 0.950" in shown
    assert "Confusion yes yes 1,200 no – Rows are labels." in shown
    assert "FPR judge none Left out: 1 point with no finite value. KS Only one class." in shown
    assert '<polyline points="52.0,226.0 408.0,10.0"/>' in page


def test_the_rules_are_highlighted():
    assert '<span class="kd">nonbinary</span>' in html_report(support_run())


def test_without_graphviz_the_rest_is_still_written(monkeypatch, tmp_path):
    layout._placed.cache_clear()
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "Pictures need Graphviz" in html_report(support_run())


def test_bins_are_closed_below_despite_float_error():
    assert [bin_of(score) for score in (0, 0.299999999, 0.3, 0.7, 0.9, 1)] == [0, 2, 3, 7, 9, 9]


@pytest.mark.parametrize("values", [[], [0], [7], [-3, -3], [0.001, 0.004], [-5, 1200], [0.3, 0.9]])
def test_an_axis_covers_its_values_with_a_few_ticks(values):
    axis = Axis.over(values, 0, 100)
    assert 3 <= len(axis.ticks) <= 8
    assert all(0 <= axis.place(value) <= 100 for value in values)


def test_a_long_curve_keeps_only_points_that_can_be_told_apart():
    plot = Plot.of(Curve("", {"line": [(n / 50_000, 0) for n in range(50_001)]}))
    assert len(plot.lines["line"]) < 4000


def test_a_scalar_joins_the_curve_that_it_sums_up():
    findings = [Scalar("ROC, AUC", 0.9, note="Of 9."), Curve("ROC", {}), Scalar("PR, AP", 0.8)]
    cards = cards_of(findings)
    assert [card.finding.title for card in cards] == ["ROC", "PR, AP"]
    assert (cards[0].scalars, cards[0].notes) == ([("AUC", findings[0])], ["Of 9."])


def test_values_keep_their_digits():
    view = Values().view({"id": 2**64, "a": [None, True], "c": {}})
    assert flat(view) == "id: 18446744073709551616, a: null; true, c: {}"


def test_the_cases_are_compressed():
    cases = [case | {"metadata": {"prompt": "Be kind. " * 20_000}} for case in CASES]
    assert len(html_report(support_run(cases))) - len(html_report(support_run())) < 20_000
