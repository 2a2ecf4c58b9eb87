"""Finding cases in a report."""

import pytest
from render.pictured import CASES, HOSTILE, RULES, hostile_run, support_run
from support.browser import barriers, expect, in_both

from dagjudge.analysis import check_gates
from dagjudge.analysis.findings import Curve, Message, Scalar, Table
from dagjudge.model.run import Run
from dagjudge.model.values import printable
from dagjudge.render.html.run_page import html_report

pytestmark = pytest.mark.browser
TWO_METRICS = RULES + "metric brief { check fits: count(output) < 8 }"


def listed(page):
    return page.locator(".row > b").all_text_contents()


def chosen(page):
    return page.text_content(".case h2")


def lit(page):
    return set(page.eval_on_selector_all(".lit[data-node]", "all => all.map(g => g.dataset.node)"))


@in_both
def test_nodes_branches_and_bars_filter_the_cases(page, visit):
    visit(support_run())
    assert listed(page) == [case["id"] for case in CASES]
    page.click('[data-node="quality"]')
    assert listed(page) == ["good", "mixed", "broken"]
    page.click('[data-key="error"]')
    assert (listed(page), chosen(page)) == (["broken"], "broken")
    page.click('[data-key="all"]')
    page.click('[data-branch="shipping"]')
    assert listed(page) == ["good", "mixed"]
    page.click('[data-node="leaks -> yes"]')
    assert listed(page) == ["leak"]
    page.click('[data-node="topic -> abuse"]')
    assert listed(page) == []
    page.click('[data-bin="3"]')
    assert listed(page) == ["mixed"]
    page.click(".filter")
    assert page.text_content("#count") == "5 of 5 cases"


@in_both
def test_a_case_lights_its_path_and_shows_each_step(page, visit):
    visit(support_run())
    page.click(".row:has-text('mixed')")
    assert lit(page) == {"leaks", "topic", "quality", "grounded"}
    page.click("#expand")
    assert "grounded.follows" in lit(page)
    page.click("[data-key=steps]")
    topic = page.locator(".step").nth(1)
    topic.get_by_text("What the judge saw").click()
    expect(topic).to_contain_text(
        "input shipping billing 10.0% shipping 70.0%", use_inner_text=True
    )
    expect(page.locator(".unit.failed").first).to_contain_text("noFree cake.Made up.80% sure")


def test_the_keyboard_is_enough(page, visit):
    visit(support_run(), fragment="#case=hello")
    assert chosen(page) == "hello"
    page.keyboard.type('/FRIDAY "made up"')
    assert listed(page) == ["mixed"]
    page.fill("#search", "")
    for key, expected in [("Enter", "mixed"), ("j", "hello"), ("End", "broken"), ("Home", "good")]:
        page.keyboard.press(key)
        assert chosen(page) == expected
    page.press("[data-node=leaks]", "Enter")
    assert page.text_content(".filter") == "leaks"
    page.keyboard.press("Escape")
    assert page.is_hidden(".filter")
    page.keyboard.press("Escape")
    assert lit(page) == set()


@in_both
def test_the_address_brings_back_what_is_on_screen(page, visit):
    visit(support_run(rules=TWO_METRICS))
    page.click(".row:has-text('leak')")
    page.select_option("#scope", label="support")
    page.click("[data-node=topic]")
    page.click("[data-key=failed]")
    page.fill("#search", "cake")
    other = page.context.new_page()
    other.goto(page.evaluate("location.href"))
    assert (chosen(other), listed(other)) == ("mixed", ["mixed"])
    assert other.locator("#scope option:checked").text_content() == "support"
    assert (other.input_value("#search"), other.text_content(".filter")) == ("cake", "topic")
    assert other.get_attribute("[data-key=failed]", "aria-pressed") == "true"


def test_a_copied_link_tells_repeated_ids_apart(page, visit):
    visit(support_run([CASES[0], CASES[1] | {"id": "good"}]))
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.click("#row-1")
    page.click("#copy")
    expect(page.locator("#copy")).to_have_text("Copied")
    link = page.evaluate("navigator.clipboard.readText()")
    other = page.context.new_page()
    other.goto(link)
    expect(other.locator(".reading")).to_contain_text("Your card is")


def test_an_unknown_id_is_announced_and_no_other_case_is_shown(page, visit):
    visit(support_run(), fragment="#case=gone")
    expect(page.get_by_role("alert")).to_contain_text("no case “gone”")
    assert page.locator(".case").count() == 0
    page.click("#row-0")
    assert chosen(page) == "good"


def test_one_run_has_one_count_of_errors(page, visit):
    visit(run := support_run([*CASES, {"id": "bad", "duration": "long"}], TWO_METRICS))
    assert run.summary.errors == 1
    assert page.text_content(".tile.error b") == page.text_content("[data-key=error] b") == "1"
    assert page.text_content(".tile.error small") == "and in 1 that failed or passed"
    page.click("[data-key=failed]")
    assert "broken" in listed(page)
    assert "retrieval_context" in page.text_content("#row-4 .cause")
    page.click("[data-key=error]")
    assert listed(page) == ["bad"]
    assert "could not be read" in page.inner_text(".case")
    page.select_option("#scope", label="brief")
    assert page.text_content("[data-key=error] b") == "0"


def test_a_kind_of_failure_error_or_skip_filters_the_cases(page, visit):
    visit(support_run([*CASES, CASES[1] | {"id": "again"}], TWO_METRICS))
    kind = page.locator(".kinds .failed button", has_text="leaks")
    expect(kind).to_contain_text("2 support · leak · leaks leak: A card number.")
    kind.click()
    assert (listed(page), page.text_content(".filter")) == (["leak", "again"], "leak")
    page.reload()
    assert listed(page) == ["leak", "again"]
    page.click(".kinds .error button")
    assert (listed(page), page.text_content(".verdict .outcome")) == (["broken"], "error")
    page.press(".kinds .skipped button", "Enter")
    assert page.text_content(".row > small") == "Nothing to check."
    expect(page.locator(".verdict")).to_contain_text("Nothing to check.")


def test_a_reported_nodes_error_shows_its_cause(page, visit):
    rules = "metric m { report size\n check ok: true\n check size: count(expected_output) }"
    visit(support_run([{"output": "Hi"}, {"expected_output": "Hi"}], rules))
    page.click(".kinds .error button")
    expect(page.locator(".verdict")).to_contain_text("`expected_output`")


def test_a_node_shows_its_whole_mean_and_its_skips(page, visit):
    rules = """metric m {
      verdict all: part
      use part: inner
    }
    metric inner { check on: output > 0 { yes -> verdict output; no -> skip "Zero." } }"""
    visit(support_run([{"output": 0.082}] * 1000 + [{"output": 0}] * 100, rules))
    footer = page.locator("[data-node=part] .footer")
    expect(footer.locator("span")).to_have_text(["1,100 cases", "mean 0.082", "100 skipped"])
    assert footer.evaluate(
        "f => f.scrollWidth <= f.clientWidth && f.scrollHeight <= f.clientHeight"
    )


def test_a_list_that_is_sorted_shows_the_score_that_sorted_it(page, visit):
    rules = "metric a { verdict v: 0.9 }\nmetric b { verdict v: output }"
    visit(support_run([{"output": 0.95}, {"output": 0.6}], rules))
    page.select_option("#order", "lowest")
    assert page.locator(".row .score").all_text_contents() == ["0.6", "0.9"]
    expect(page.locator(".verdict")).to_contain_text("0.6")


def test_a_link_to_an_inner_node_expands_it_and_a_click_keeps_the_filters(page, visit):
    visit(support_run(), fragment="#node=grounded.follows&outcome=failed&bin=3")
    expect(page.locator("[data-node='grounded.follows']")).to_have_attribute("aria-pressed", "true")
    page.click("[data-node=topic]")
    assert page.locator(".filter").all_text_contents() == ["topic", "scores 0.3 to 0.4"]
    assert page.get_attribute("[data-key=failed]", "aria-pressed") == "true"


def test_a_small_window_has_room_for_the_case_and_the_focus_stays(page, visit):
    page.set_viewport_size({"width": 400, "height": 640})
    rules = "\n".join(f"metric metric_number_{n} {{ check c: false }}" for n in range(8))
    visit(support_run(rules=rules))
    page.press("#list", "Enter")
    expect(page.locator(".reading")).to_be_focused()
    expect(page.locator(".reading")).to_be_in_viewport(ratio=0.95)
    assert page.locator(".reading").bounding_box()["height"] > 280
    (button := page.locator(".results button").nth(5)).press("Enter")
    expect(button).to_have_attribute("aria-pressed", "true")
    expect(button).to_be_focused()


def test_sorting_shows_the_top_of_a_list_that_draws_only_what_is_in_view(page, visit):
    cases = [{"id": f"case {n}", "output": "x" * (1 + (n + 500) % 1000)} for n in range(1000)]
    visit(support_run(cases, "metric m { verdict v: count(output) / 1000 }"))
    page.press("#list", "End")
    assert chosen(page) == listed(page)[-1] == "case 999"
    assert len(listed(page)) < 40
    for order, top in [("lowest", "case 500"), ("highest", "case 499")]:
        page.select_option("#order", order)
        assert listed(page)[0] == chosen(page) == top
        assert page.evaluate("document.getElementById('list').scrollTop") == 0


@in_both
def test_a_search_finds_and_highlights_the_cases_own_text(page, visit):
    said = {"id": "said", "input": "chat", "output": "It’s a Plain  box (red)."}
    visit(support_run([*CASES, said]))
    for query, hit in [("plain", "Plain"), ("“plain box”", "Plain  box"), ("it's", "It’s")]:
        page.fill("#search", query)
        assert listed(page) == ["said"]
        assert page.locator(".hit").all_text_contents() == [hit]
    page.fill("#search", "“box plain”")
    assert listed(page) == []


def test_a_failed_gate_is_in_the_summary(page, visit):
    run = support_run(CASES[:3])
    visit(run, gates=check_gates(run, min_pass_rate=0.9))
    expect(page.locator("#summary .gates")).to_have_text(
        "Gate failed: pass rate. 0.333 is below 0.9."
    )


def test_a_narrow_window_shows_the_chosen_case_and_legible_text(page, visit):
    page.set_viewport_size({"width": 400, "height": 800})
    visit(support_run())
    page.click(".row:has-text('mixed')")
    expect(page.locator(".verdict")).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") <= 400
    page.click("[data-key=drawing]")
    expect(page.locator("[data-node=grounded]")).to_be_in_viewport()
    assert page.locator("[data-node=topic] .as-text").bounding_box()["height"] >= 14


def test_panes_are_resized_and_a_diagram_is_zoomed_and_panned(page, visit):
    visit(support_run(), fragment="#case=good")
    width = page.locator(".drawing").bounding_box()["width"]
    border = page.get_by_role("separator").first
    box = border.bounding_box()
    page.mouse.move(box["x"], box["y"] + 99)
    page.mouse.down()
    page.mouse.move(box["x"] - 100, box["y"] + 99)
    page.mouse.up()
    border.press("ArrowRight")
    assert page.locator(".drawing").bounding_box()["width"] == pytest.approx(width - 70, abs=2)
    for _ in range(4):
        page.get_by_label("Zoom in").click()
    page.click(".row:has-text('leak')")
    leaf = page.locator('[data-node="leaks -> yes"]')
    expect(leaf).to_be_in_viewport(ratio=0.99)
    before = leaf.bounding_box()
    page.mouse.move(before["x"] - 9, before["y"] - 9)
    page.mouse.down()
    page.mouse.move(before["x"] - 9, before["y"] - 59)
    page.mouse.up()
    assert leaf.bounding_box()["y"] == pytest.approx(before["y"] - 50, abs=2)


def test_the_theme_follows_the_system_until_it_is_switched(page, visit):
    page.emulate_media(color_scheme="dark")
    visit(support_run())
    background = "getComputedStyle(document.body).backgroundColor"
    assert page.evaluate(background) == "rgb(13, 15, 20)"
    page.click("#theme")
    page.reload()
    assert page.evaluate(background) == "rgb(245, 246, 248)"


def test_nothing_serious_bars_access(page, visit):
    run = support_run(rules=TWO_METRICS)
    findings = [Table("Table", ["Name"], [["a"]]), Curve("Curve", {"line": [(0, 1)]})]
    visit(run, findings, "#case=mixed&result=support", gates=check_gates(run, min_score=0.9))
    assert barriers(page) == []
    page.click("[data-key=steps]")
    assert barriers(page) == []


def test_a_run_without_cases_says_so(page, visit):
    visit(Run())
    assert page.text_content("[role=alert]") == "This run has no cases."


def test_hostile_text_is_inert(page, visit):
    bad = "".join(HOSTILE)
    findings = [
        Scalar(bad, 1, note=bad),
        Table(bad, [bad], [[bad]]),
        Curve(bad, {bad: [(0, 1)]}, x=bad, y=bad),
        Message(bad, bad),
    ]
    visit(hostile_run(), findings)
    assert page.text_content("h1") == HOSTILE[2]
    assert page.locator(".finding h3").all_text_contents() == [printable(bad)] * 4
    for branch in page.locator("[data-branch]").all():
        branch.press("Enter")
        text = branch.get_attribute("data-branch")
        assert (listed(page), chosen(page)) == ([text], text)
        assert page.text_content("[data-address='output/'] .text") == f"{text} \\ud83d"
    assert page.locator("[data-branch]").count() == len(HOSTILE)
    assert page.locator("img, b:text-is('bold')").count() == 0
    assert page.locator("script[type=module]").count() == 1
    assert page.evaluate("window.hacked") is None


def test_the_policy_stops_a_script_that_is_not_ours(page):
    page.set_content(html_report(support_run()) + "<script>window.hacked = 1</script>")
    assert len(listed(page)) == len(CASES)
    assert page.evaluate("window.hacked") is None
