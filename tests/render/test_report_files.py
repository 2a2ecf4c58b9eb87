import csv
import html
import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
from analysis.scored import HOSTILE, RULES, run_of, tried
from markdown_it import MarkdownIt

import dagjudge
from dagjudge import DagjudgeError
from dagjudge.analysis import Curve, Message, Scalar, Table, check_gates
from dagjudge.analysis.findings import figure
from dagjudge.model.result import Place
from dagjudge.model.values import printable
from dagjudge.render.findings import show_findings
from dagjudge.render.markdown import escaped
from dagjudge.render.report import write_report

pytestmark = pytest.mark.usefixtures("folder")
FINDINGS = [
    Scalar(HOSTILE, 1, note=HOSTILE),
    Table(HOSTILE, [HOSTILE], [[HOSTILE]], note=HOSTILE),
    Curve(HOSTILE, {HOSTILE: [(0, 0)]}),
    Message(HOSTILE, HOSTILE),
]


@pytest.fixture
def hostile_run():
    rules = dagjudge.compile('metric m { verdict v: 0 "${output}" }')
    case = {"id": HOSTILE, "output": HOSTILE, "metadata": {HOSTILE: HOSTILE}}
    return dagjudge.evaluate(rules["m"].bind(name=HOSTILE), [case])


def rendered(text):
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text)


def test_junit_counts_each_outcome_and_the_gates():
    run = run_of([1, 0, "skip", "broken"])
    write_report(run, "out/junit.XML", gates=check_gates(run, min_score=0))
    root = ElementTree.parse("out/junit.XML").getroot()
    cases, gates = root
    counts = {"tests": "4", "failures": "1", "errors": "1", "skipped": "1"}
    assert float(cases.attrib.pop("time")) == pytest.approx(sum(c.seconds for c in run.cases))
    assert cases.attrib == {"name": "quality", **counts}
    assert [[tag.tag for tag in test] for test in cases] == [
        [],
        ["failure"],
        ["skipped"],
        ["error"],
    ]
    assert "Path: applies → grade" in cases[1][0].text
    assert gates[0][0].get("message") == "the run has 1 error"
    assert (root.get("tests"), root.get("failures")) == ("5", "2")


def test_junit_names_every_test_differently():
    cases = [{"id": id, "output": 1} for id in ("a", "a (2)", "a", "a")]
    for run, names in (
        (dagjudge.evaluate(dagjudge.compile(RULES), cases), ["a", "a (2)", "a (3)", "a (4)"]),
        (tried([[1, 1]]), ["c0, try 1", "c0, try 2"]),
    ):
        write_report(run, "junit.xml")
        assert [t.get("name") for t in ElementTree.parse("junit.xml").iter("testcase")] == names


def test_places_are_in_junit_and_csv_also_when_one_replaces_another():
    run = tried([[0, 0]])
    results = run.cases[0].results
    results["quality"] = replace(
        results["quality"], places=[Place("turns[3]"), Place("output", 1, 4)]
    )
    for name in ("junit.xml", "rows.csv", "rows.csv"):
        write_report(run, name)
    assert "Places: turns[3], output[1:4]" in ElementTree.parse("junit.xml").find(".//failure").text
    assert pd.read_csv("rows.csv")["places"][0] == "turns[3]; output[1:4]"


def test_junit_of_a_stopped_run_with_an_unreadable_row_is_not_green():
    run = dagjudge.evaluate(dagjudge.compile(RULES), [{"output": 1}, 7])
    run.stopped = "The budget is spent."
    write_report(run, "junit.xml")
    assert ElementTree.parse("junit.xml").getroot().get("errors") == "2"


def test_junit_keeps_hostile_text(hostile_run):
    write_report(hostile_run, "junit.xml")
    test = ElementTree.parse("junit.xml").find(".//testcase")
    assert test.get("name") == printable(HOSTILE)
    assert "]]>" in test[0].text


def test_rows_make_a_dataframe():
    cases = [{"output": 0.25, "metadata": {"human": {"ok": 0}}}, {"output": "broken"}, 7]
    frame = pd.DataFrame(dagjudge.evaluate(dagjudge.compile(RULES), cases).rows())
    assert list(frame.status) == ["scored", "error", "error"]
    assert list(frame.score.isna()) == [False, True, True]
    assert (frame.path[0], frame["metadata.human.ok"][0]) == ("applies > grade", 0)
    assert "must be a map" in frame.reason[2]


def test_csv_cells_are_never_formulas(hostile_run):
    cells = ["=1+1", "+A1", "-2+3", "@SUM(1)", " =1", "\t1", "\n=1", "＝1"]
    kept = ["-5", -0.5, "a;=1", 'é,"\n']
    write_report(run_of([1] * 12, cell=cells + kept), "rows.csv")
    with Path("rows.csv").open(encoding="utf-8-sig", newline="") as file:
        written = [row["metadata.cell"] for row in csv.DictReader(file)]
    assert written == [f"'{cell}" for cell in cells] + list(map(str, kept))
    write_report(hostile_run, "rows.csv")
    assert pd.read_csv("rows.csv").id[0] == f"'{printable(HOSTILE)}"


def test_a_table_of_cases_is_not_overwritten():
    Path("cases.csv").write_text("id,output\n")
    with pytest.raises(DagjudgeError, match="is no report"):
        write_report(run_of([1]), "cases.csv")
    assert Path("cases.csv").read_text() == "id,output\n"


def test_markdown_has_the_figures_the_trouble_and_the_diagram():
    run = run_of([1, 0, "broken"])
    write_report(run, "pr.md", Scalar("Own", 0.5), gates=check_gates(run, min_pass_rate=0.1))
    text = Path("pr.md").read_text("utf-8")
    assert "**3 cases: 1 passed, 1 failed, 1 error.**" in text
    assert "| quality | 2 | 0.500 | 0.095 to 0.905 | 0.500 | 0.095 to 0.905 | 0 | 1 |" in text
    for part in ("FAILED: the run has 1 error", "**Own**: 0.500", "| c2 |", "| c1 |"):
        assert part in text
    assert 'class="language-mermaid">flowchart' in rendered(text)


def test_markdown_makes_no_markup_of_hostile_text(hostile_run):
    write_report(hostile_run, "pr.md", FINDINGS)
    page = rendered(Path("pr.md").read_text("utf-8"))
    ours = {"h2", "h3", "p", "strong", "table", "thead", "tbody", "tr", "th", "td"}
    assert set(re.findall(r"<(\w+)", page)) == ours
    assert "@e" not in page
    assert "#1" not in page


@pytest.mark.parametrize(
    "text",
    [
        HOSTILE,
        "- a",
        "-",
        "1. a",
        "1) a",
        "---",
        "+ a",
        "> a",
        "_a_ b_c",
        "~~a~~",
        "&amp;",
        "a\\",
        "![a](b)",
    ],
)
def test_escaped_text_reads_as_it_was(text):
    shown = html.unescape(rendered(escaped(text))).replace("\u200b", "")
    assert shown == f"<p>{' '.join(printable(text).split())}</p>\n"
    assert rendered(escaped(text)).count("<") == 2


def test_the_terminal_gets_no_markup_or_escape(capsys):
    show_findings(FINDINGS)
    out = capsys.readouterr().out
    assert "\x1b" not in out
    assert out.count("[bold]x[/]") == 9


def test_rounding_makes_nothing_perfect():
    assert list(map(figure, [0.9999, 0.00004, 1.0, 1200, None])) == [
        "0.999",
        "4e-05",
        "1.000",
        "1,200",
        "–",
    ]
