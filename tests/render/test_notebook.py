import re
from html import unescape

from render.pictured import CASES, HOSTILE, hostile_run, support_run

from dagjudge.model.notebook import notebook_html


def words(markup):
    return " ".join(unescape(re.sub("<[^>]*>", " ", markup)).split())


def test_a_result_shows_its_path_steps_and_units():
    shown = words(notebook_html(support_run().case("mixed").results["support"]))
    assert shown.startswith("failed 0.333 leaks → topic → quality")
    assert "topic nonbinary shipping 70% sure What is the message about?" in shown
    assert "no Free cake. Made up. yes It ships on Friday." in shown


def test_an_error_shows_its_cause_and_no_score():
    shown = words(notebook_html(support_run().case("broken").results["support"]))
    assert shown.startswith("error leaks → topic → quality grounded.follows: The case has no")


def test_a_run_shows_totals_with_errors_and_only_the_first_faults():
    cases = [case | {"id": f"{case['id']}{copy}"} for copy in range(4) for case in CASES]
    shown = words(notebook_html(support_run(cases)))
    assert shown.startswith("20 cases 4 passed 8 failed 4 errors")
    assert re.search(r"support .* 0\.444 \(.*\) 33\.3% \(13\.8% to 60\.9%\) 12 4 4", shown)
    assert shown.endswith("… and 2 more in run.cases")


def test_hostile_text_stays_text():
    run = hostile_run()
    markup = notebook_html(run) + "".join(
        notebook_html(*case.results.values()) for case in run.cases
    )
    ours = {"div", "b", "br", "small", "code", "table", "tr", "th", "td", "details", "summary"}
    assert set(re.findall(r"</?([^\s>]+)", markup)) <= ours
    assert HOSTILE[0] in words(markup)
    assert not re.search("[\x00\x1b\u202e\ud83d]", markup)
