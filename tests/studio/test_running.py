"""Seeing a rule at work on cases, and labelling them."""

import json
import os

import pytest
from studio.driving import fill, part, press, saved, tab, visit
from support.browser import barriers, expect, in_both
from support.endpoint import HANG, refusal

from dagjudge.analysis.label_file import Label, append_label, load_labels

pytestmark = pytest.mark.browser


def tally(page):
    return page.locator(".tally .chip")


@in_both
def test_a_run_shows_its_cost_first_and_an_edit_lists_the_flips(page, serve, judge):
    visit(page, serve())
    expect(page.locator(".cost")).to_contain_text("2 requests to openai:test")
    expect(tally(page)).to_have_text(["1 failed", "1 error", "2 not judged"])
    assert not judge.requests
    press(page, "Run all cases")
    expect(tally(page)).to_have_text(["2 failed", "1 error", "1 passed"])
    expect(page.locator(".diagram [data-branch=yes]")).to_have_text("yes 2")

    page.click("[data-node=short]")
    fill(page, "Condition", 'contains(output, "away")')
    expect(page.locator(".flips")).to_contain_text("1 case flipped")
    assert len(judge.requests) == 2
    page.click(".flips button:has-text('short')")
    expect(page.locator(".verdict")).to_contain_text("Too long: Thank you.")
    expect(page.locator(".leaf.lit")).to_have_attribute("data-node", "short -> no")
    press(page, "Undo")
    expect(page.locator(".verdict .outcome")).to_have_text("passed")
    assert page.locator(".flips").count() == 0


def test_a_run_shows_progress_by_node_and_keeps_what_it_had_when_cancelled(page, serve, judge):
    answer = judge.respond
    judge.respond = lambda request: HANG if "away" in json.dumps(request) else answer(request)
    visit(page, serve())
    page.click("text=Run all cases")
    expect(page.locator(".by-node")).to_contain_text("kind 1")
    expect(page.locator(".working")).to_contain_text("1 of 2 cases")
    press(page, "Cancel")
    expect(tally(page)).to_have_text(["1 failed", "1 error", "1 passed", "1 not judged"])


def test_a_judge_that_hangs_shows_time_and_retries_and_blocks_no_other_trial(page, serve, judge):
    judge.script += [refusal(503, "Busy.", {"Retry-After": "0"}), HANG]
    visit(page, serve())
    tab(page, "try")
    page.fill("#field-output", "Hello.")
    expect(page.locator(".side .run")).to_contain_text("Trying it takes 1 request")
    page.click("#try")
    expect(page.locator(".working")).to_contain_text("1 retry")
    expect(page.locator(".working")).to_contain_text("2 s")
    press(page, "Cancel")
    page.click("#try")
    expect(page.locator(".verdict .outcome")).to_have_text("passed")


def test_a_typed_case_is_kept_and_its_fields_can_be_removed_or_be_json(page, serve, rules):
    rules.write_text("metric m { check c: output.n == 2 and not exists(input) }")
    visit(page, serve())
    tab(page, "try")
    page.fill("#field-output", '{"n": 2}')
    part(page, "output").get_by_label("JSON").check()
    expect(page.locator(".verdict .outcome")).to_have_text("failed")
    press(page, "Remove input")
    page.get_by_label("Case", exact=True).select_option(label="short")
    expect(page.locator("#field-output")).to_have_value("Thank you.")
    tab(page, "edit")
    tab(page, "try")
    page.get_by_label("Case", exact=True).select_option(label="My own case")
    expect(page.locator("#field-output")).to_have_value('{"n": 2}')
    expect(page.locator(".verdict .outcome")).to_have_text("passed")


def test_a_tried_case_becomes_a_test_that_runs_after_each_edit(page, serve, rules):
    visit(page, serve())
    tab(page, "try")
    page.get_by_label("Case", exact=True).select_option(label="rude")
    page.click("#try")
    press(page, "Save as a test")
    press(page, "Add the test")
    expect(page.locator("[data-key=tests] .chip")).to_have_text("1/1")
    assert saved(page, rules).endswith(
        'test "rude" for reply {\n  given output = "Go away."\n'
        "  assume kind = no\n  expect not passed\n}\n"
    )
    tab(page, "edit")
    fill(page, "Pass mark", "0")
    expect(page.locator("[data-key=tests] .chip")).to_have_text("0/1")


@pytest.mark.parametrize("changed", ["common.dag", "own.py"])
def test_a_result_goes_when_an_import_or_a_function_changes(page, serve, rules, folder, changed):
    (folder / "dagjudge.toml").write_text('version = 1\nfunctions = ["own"]')
    (folder / "own.py").write_text("import dagjudge\n@dagjudge.function\ndef most(): return 99\n")
    (folder / "common.dag").write_text("metric brief(n) { check c: count(output) < min(n, 99) }")
    rules.write_text('import "common.dag" as common\nmetric m { use u: common.brief(most()) }')
    visit(page, serve())
    tab(page, "try")
    page.get_by_label("Case", exact=True).select_option(label="short")
    expect(page.locator(".verdict .outcome")).to_have_text("passed")
    expect(tally(page)).to_have_text(["1 error", "3 passed"])
    path = folder / changed
    path.write_text(path.read_text().replace("99", "1"))
    os.utime(path, (1, 1))
    expect(page.locator(".verdict .outcome")).to_have_text("failed")
    expect(tally(page)).to_have_text(["3 failed", "1 error"])


@in_both
def test_labelling_hides_the_rules_answer_and_writes_the_file(page, serve, rules):
    visit(page, serve())
    press(page, "Run all cases")
    tab(page, "label")
    for done in range(1, 4):
        expect(page.locator(".answers button").first).to_be_enabled()
        assert page.locator(".verdict, .lit").count() == 0
        id = page.text_content(".case h2")
        page.keyboard.press("n" if id == "long" else "y")
        expect(page.locator("#labelled")).to_contain_text(f"{done} of 4 labelled")
        expect(page.locator(".verdict")).to_be_visible()
        expect(page.locator(".labelling")).to_contain_text(
            "disagrees" if id == "rude" else "rule agrees"
        )
        if id == "rude":
            fill(page, "Note", "Blunt is fine.")
        if id == "short":
            page.keyboard.press("Backspace")
            expect(page.locator("#labelled")).to_contain_text(f"{done - 1} of 4 labelled")
            expect(page.locator(".case h2")).to_have_text(id)
            page.keyboard.press("n" if id == "long" else "y")
            expect(page.locator("#labelled")).to_contain_text(f"{done} of 4 labelled")
        page.click("button:has-text('Next')")
    expect(page.locator("#labelled")).to_contain_text("agrees on 2 of 3")
    labels = {row.id: (row.label, row.drawn, row.note) for row in load_labels("labels.jsonl")}
    assert labels == {
        "long": ("no", "random", ""),
        "short": ("yes", "random", ""),
        "rude": ("yes", "random", "Blunt is fine."),
    }

    press(page, "Agreement")
    expect(page.get_by_role("region", name="Agreement", exact=True)).to_contain_text("0.667")
    expect(page.get_by_role("region", name="Where the disagreements pass")).to_contain_text("kind")
    press(page, "Make it an example")
    press(page, "Add the example")
    assert 'example yes "Blunt is fine.",\n      output = "Go away."' in saved(page, rules)


def test_tuning_offers_a_diff_that_is_applied_only_on_request(page, serve, rules, folder):
    rules.write_text(text := "metric m {\n  threshold 0.1\n\n  verdict v: count(output) / 100\n}\n")
    cases = [{"id": str(n), "output": "x" * n} for n in range(1, 100)]
    (folder / "cases.jsonl").write_text("\n".join(map(json.dumps, cases)))
    for case in cases:
        append_label("labels.jsonl", Label(case["id"], len(case["output"]) >= 70))
    visit(page, serve())
    tab(page, "label")
    press(page, "Agreement")
    press(page, "Look for a better rule")
    expect(page.locator(".diff .failed")).to_have_text("-  threshold 0.1")
    assert barriers(page) == []
    assert saved(page, rules) == text
    press(page, "Apply this change")
    tab(page, "edit")
    expect(page.locator(".flips")).to_contain_text("cases flipped")
    assert saved(page, rules) != text
