"""The pages of a comparison and of a history."""

import pytest
from render.pictured import CASES, HOSTILE, support_run
from support.browser import barriers, expect

import dagjudge
from dagjudge import analysis

pytestmark = pytest.mark.browser
GOOD = [CASES[0] | {"id": f"c{n}"} for n in range(12)]
LEAKY = [case | {"output": f"It ships on 4111. {HOSTILE[1]}"} for case in GOOD[:9]] + GOOD[9:]


def show(page, found, file):
    dagjudge.write_report(found, file)
    page.goto(file.as_uri())


def test_a_flip_is_shown_side_by_side_with_the_change_in_traffic(page, tmp_path):
    old = support_run([*GOOD, CASES[2]])
    new = support_run([*LEAKY, CASES[0] | {"id": "mixed"}])
    show(page, analysis.compare(old, new), tmp_path / "changes.html")
    expect(page.locator(".gates")).to_have_text("A significant regression in support.")
    expect(page.locator("[data-from=leaks]")).to_have_text(["yes 9 (+9)", "no 4 (−9)"])
    was, now = page.locator(".side").all()
    expect(was.locator("del")).to_have_text("Friday.")
    expect(now.locator("ins")).to_contain_text(["4111"])
    expect(was.locator(".path code")).to_have_text(["leaks", "topic", "quality"])
    expect(now).to_contain_text("A card number.")
    assert was.bounding_box()["y"] == now.bounding_box()["y"]
    assert page.locator("img").count() == 0
    assert barriers(page) == []
    page.click("[data-key=better]")
    assert page.locator(".row > b").all_text_contents() == ["mixed"]
    page.click("[data-from=leaks][data-branch=yes]")
    assert page.text_content("#count") == "0 of 10 flips"


def test_a_comparison_fits_a_small_window_and_may_have_no_flip(page, tmp_path):
    page.set_viewport_size({"width": 400, "height": 640})
    show(page, analysis.compare(support_run(GOOD), support_run(LEAKY)), tmp_path / "a.html")
    page.click("#row-1")
    expect(page.locator(".side").first).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") <= 400
    show(page, analysis.compare(support_run(GOOD), support_run(GOOD)), tmp_path / "b.html")
    assert page.text_content(".detail .empty") == "No case flipped."


def test_a_history_dates_a_fall_and_leads_to_its_run_and_comparison(page, tmp_path):
    for n, cases in enumerate([GOOD, GOOD, GOOD, LEAKY]):
        run = support_run(cases, out=tmp_path / f"runs/{n}.jsonl")
    page.set_viewport_size({"width": 400, "height": 640})
    show(page, analysis.history(tmp_path / "runs"), tmp_path / "my history.html")
    notice = page.locator(".notice")
    expect(notice).to_contain_text(f"began at {run.started[:10]}")
    expect(page.locator(".regression circle")).to_be_in_viewport(ratio=1)
    expect(page.locator(".regression text")).to_be_in_viewport(ratio=1)
    assert barriers(page) == []
    notice.get_by_text("What changed").click()
    expect(page.locator("#count")).to_have_text("9 of 9 flips")
    page.go_back()
    page.click(".regression circle")
    expect(page.locator(".tile.failed b")).to_have_text("9")
