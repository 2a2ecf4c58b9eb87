"""Seeing a rule at work on cases, and labelling them."""

import json
import os
import time

import pytest
from studio.driving import fill, part, press, saved, tab, visit
from support.browser import expect, in_both
from support.endpoint import HANG, refusal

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


def test_nothing_is_paid_for_twice_over_a_restart(page, start, judge):
    for _ in range(2):
        process, address = start("rules.dag", "cases.jsonl", "--judge", "openai:test")
        visit(page, address)
        if not judge.requests:
            press(page, "Run all cases")
        expect(tally(page)).to_have_text(["2 failed", "1 error", "1 passed"])
        process.terminate()
        process.wait()
    assert len(judge.requests) == 2


def test_a_judge_that_is_down_stops_the_run_and_the_cause_stays(page, serve, judge, folder):
    cases = ({"id": str(n), "output": f"Thanks, {n}."} for n in range(300))
    (folder / "cases.jsonl").write_text("\n".join(map(json.dumps, cases)))
    answer, judge.respond = judge.respond, lambda _: refusal(401, "No.")
    visit(page, serve())
    press(page, "Run all cases")
    expect(page.locator(".run [role=alert]")).to_contain_text("key is missing or wrong")
    assert len(judge.requests) < 100
    expect(tally(page).last).to_contain_text("not judged")
    fill(page, "Pass mark", "0.9")
    expect(page.locator(".run [role=alert]")).to_contain_text("The run stopped.")

    judge.respond = answer
    press(page, "Run all cases")
    expect(tally(page)).to_have_text(["300 passed"])
    assert page.locator(".run [role=alert], .flips").count() == 0


def test_flips_outlive_a_reload_and_all_can_be_opened(page, serve, rules, folder):
    rules.write_text("metric m { check c: count(output) < 99 }")
    cases = ({"output": "x" * n} for n in range(1, 61))
    (folder / "cases.jsonl").write_text("\n".join(map(json.dumps, cases)))
    visit(page, serve())
    page.click("[data-node=c]")
    fill(page, "Condition", "count(output) < 11")
    page.reload()
    press(page, "50 cases flipped")
    expect(page.locator(".side [data-key=all]")).to_have_text("All 50")


def test_a_case_is_tried_right_after_typing(page, serve, judge):
    visit(page, serve())
    tab(page, "try")
    answer = judge.respond
    judge.respond = lambda request: time.sleep(0.5) or answer(request)
    page.fill("#field-output", "Hello.")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".verdict .outcome")).to_have_text("passed")


def test_a_case_that_was_tried_is_judged_in_the_list_too(page, serve):
    visit(page, serve())
    tab(page, "try")
    page.get_by_label("Case", exact=True).select_option(label="short")
    page.click("#try")
    expect(tally(page)).to_have_text(["1 failed", "1 error", "1 passed", "1 not judged"])
    expect(page.locator(".drawing .cost")).to_contain_text("1 request to")


@pytest.mark.parametrize("reader", ['id == "rude"', 'not inner and "Harsh" in inner.reason'])
def test_a_saved_test_passes_whatever_the_metric_reads(page, serve, rules, reader):
    rules.write_text(
        f"metric m {{ check c: {reader} and (inner or true); use inner: kindness }}\n"
        'metric kindness { binary kind: "Is it kind?" {\n'
        '  sees output; yes -> verdict 1; no -> verdict 0 "Harsh."\n} }\n'
    )
    visit(page, serve())
    tab(page, "try")
    page.get_by_label("Case", exact=True).select_option(label="rude")
    page.click("#try")
    expect(page.locator(".verdict .outcome")).to_have_text("passed")
    press(page, "Save as a test")
    press(page, "Add the test")
    expect(page.locator("[data-key=tests] .chip")).to_have_text("1/1")
