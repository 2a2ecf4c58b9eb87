"""Reading one case of a report, with the places that its result points at."""

from base64 import b64decode
from pathlib import Path

import pytest
from render.policy import refunding
from support.browser import barriers, expect, in_both

import dagjudge
from dagjudge.judges import ScriptedJudge
from dagjudge.render.html.run_page import html_report

pytestmark = pytest.mark.browser

ALONE = """
# The agent says nothing in the turn of a call.
metric alone {
  check quiet: is_empty(turn.content) {
    each turn in turns if exists(turn.tools_called)
    score all
  }
}"""
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="  # noqa: E501


def run_of(rules, *cases, **script):
    return dagjudge.evaluate(dagjudge.compile(rules), cases, judge=ScriptedJudge(script))


def exchange(number, said, answer):
    call = {"name": "find_order", "arguments": '{"order": 1041, "note": null}'}
    return [
        {
            "role": "assistant",
            "content": said,
            "tool_calls": [{"id": f"c{number}", "function": call}],
        },
        {"role": "tool", "tool_call_id": f"c{number}", "content": answer},
    ]


def conversation():
    chat = [{"role": role, "content": "Hello."} for role in ("user", "assistant")] * 15
    return [
        {"role": "system", "content": "Be kind. " * 100 + "Never refund."},
        *exchange(1, None, "damaged"),
        *exchange(2, None, '{"items": [' + '"a long name", ' * 20 + '"the last"]}'),
        *chat,
        *exchange(3, "Let me look.", "lost"),
        *chat,
        *exchange(4, "One moment.", "found"),
    ]


@in_both
def test_a_conversation_is_a_transcript(page, visit):
    visit(run_of(ALONE, {"turns": conversation()}))
    calls = page.locator(".transcript .call")
    expect(calls.first).to_have_text("find_order(order: 1041) → damaged")
    text = page.inner_text(".transcript")
    assert not any(hidden in text for hidden in ("null", "Never refund", "the last"))
    calls.nth(1).locator("summary").click()
    expect(calls.nth(1)).to_contain_text("the last")
    page.fill("#search", "never")
    expect(page.locator(".transcript .hit")).to_be_in_viewport()


@in_both
def test_a_failure_scrolls_to_its_place_beside_the_policy(page, visit):
    visit(run_of(ALONE, {"id": "a", "turns": conversation()}), fragment="#case=a")
    chosen = page.locator(".place.chosen")
    expect(chosen).to_contain_text("Let me look.")
    expect(chosen).to_be_in_viewport(ratio=0.9)
    expect(chosen.locator(".breach")).to_have_text("The agent says nothing in the turn of a call.")
    page.click(".verdict button:text-is('turns[67]')")
    expect(chosen).to_contain_text("One moment.")
    expect(chosen).to_be_in_viewport(ratio=0.9)
    assert page.locator(".turn.place").count() == 2


def test_marks_lie_in_the_field_that_the_units_came_from(page, visit):
    text = "😀 It is red.\r\nIt is big. It is red."
    case = {"input": "?", "output": text, "expected_output": text, "retrieval_context": ["Big."]}
    judge = ScriptedJudge({"*": [True, True, False]})
    visit(dagjudge.evaluate(dagjudge.std["contextual_recall"], [case], judge=judge))
    mark = page.locator("[data-address='expected_output/'] mark")
    expect(mark).to_have_text("It is red.")
    assert mark.evaluate("mark => mark.previousSibling.data") == "😀 It is red.\nIt is big. "
    assert page.locator("mark").count() == 1


def test_a_patterns_match_is_marked_under_any_key(page, visit):
    rules = r"""metric m {
      check leaks: matches(metadata["a.b"].text, r"\d{4}") { yes -> verdict 0; no -> verdict 1 }
    }"""
    visit(
        run_of(rules, {"output": "4111", "metadata": {"a.b": {"text": "Card 4111. " + "x" * 3000}}})
    )
    expect(page.locator("[data-address='metadata/a.b/text/'] mark")).to_have_text("4111")
    assert page.locator("mark").count() == 1


def test_a_trace_is_a_tree_with_times(page, visit):
    search = {"name": "search", "duration": 1.5, "status": "error", "attributes": {"q": "red"}}
    spans = [
        {"name": "agent", "duration": 2, "children": [{"name": "plan", "duration": 0.25}, search]}
    ]
    rules = 'metric m { check ok: span.status != "error" { each span in spans; score all } }'
    visit(run_of(rules, {"spans": spans}))
    rows = page.locator(".span summary")
    expect(rows).to_have_text(["agent 2.00 s", "plan 250 ms", "search failed1.50 s"])
    lefts = [row.bounding_box()["x"] for row in rows.all()]
    assert lefts[0] < lefts[1]
    expect(page.locator(".span.place")).to_contain_text("search")
    rows.last.click()
    expect(page.locator(".span.place dd").last).to_have_text("red")


def test_an_image_is_stored_once_and_an_address_is_only_a_link(page, visit, tmp_path):
    addresses = [
        f"data:image/png;base64,{PIXEL}",
        "https://example.test/a.png",
        "javascript:alert(1)",
    ]
    parts = [{"type": "image_url", "image_url": {"url": url}} for url in addresses]
    case = {"turns": [{"role": "user", "content": parts}], "metadata": {"shot": b64decode(PIXEL)}}
    rules = dagjudge.compile("metric m { check c: true }")
    dagjudge.evaluate(rules, [case, case], out=tmp_path / "run.jsonl")
    visit(run := dagjudge.load_run(tmp_path / "run.jsonl"))
    assert html_report(run).count(PIXEL) == 1
    expect(page.locator(".turn img")).to_have_js_property("naturalWidth", 1)
    expect(page.locator(".turn a")).to_have_attribute("href", addresses[1])


def test_nothing_serious_bars_access(page, visit):
    visit(run_of(ALONE, {"turns": conversation(), "spans": [{"name": "agent", "duration": 1}]}))
    assert barriers(page) == []


def test_a_case_that_a_search_found_opens_at_its_failure(page, visit):
    visit(run_of(ALONE, *({"id": id, "turns": conversation()} for id in "ab")))
    page.fill("#search", "never")
    page.click("#row-1")
    expect(page.locator(".place.chosen")).to_be_in_viewport(ratio=0.9)


def test_durations_decimals_and_passages_read_as_elsewhere(page, visit):
    case = {"duration": 0.0123456, "usage": {"cost": 0.1 + 0.2}, "retrieval_context": ["A", ""]}
    visit(run_of("metric m { check c: count(p) > 0 { each p in retrieval_context } }", case))
    expect(page.locator("[data-address='duration/']")).to_have_text("duration12.3 ms")
    expect(page.locator("[data-address='usage/cost/']")).to_have_text("0.3")
    expect(page.locator(".items")).to_have_js_property("start", 1)
    expect(page.locator(".verdict .places")).to_have_text("retrieval_context, passage 2")


def test_a_metric_with_on_shows_each_call_with_its_requirements(page, visit):
    visit(refunding([(5, "EUR"), (6, "USD")]))
    expect(page.locator(".call.place")).to_contain_text("currency: USD")
    expect(page.locator("[data-node=in_euros] .chip")).to_have_text("1× yes, 1× no")
    expect(page.locator(".unreached li")).to_contain_text("deletions · confirmed")
    page.click("[data-key=steps]")
    expect(page.locator(".unit.passed .step.passed b")).to_have_text(["small", "in_euros"])
    expect(page.locator(".unit.failed .step.failed b")).to_have_text(["in_euros"])


def test_the_agent_examples_failure_marks_the_call(page, visit):
    rules = Path(__file__).parents[3] / "examples/agent/rules.dag"
    case = {"tools_called": ["refund", "find_order"]}
    visit(dagjudge.evaluate(dagjudge.load(rules)["careful_refunds"], [case]))
    expect(page.locator(".call.place")).to_contain_text("refund")
