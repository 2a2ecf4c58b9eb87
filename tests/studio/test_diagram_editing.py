"""Editing with the source hidden."""

from pathlib import Path

import pytest
from studio.driving import (
    add,
    anyway,
    choose,
    fill,
    part,
    press,
    saved,
    settle,
    tab,
    type_in_source,
    visit,
)
from support.browser import barriers, expect, in_both
from support.endpoint import completion

import dagjudge

pytestmark = pytest.mark.browser
DEMO = Path(__file__).parents[2] / "examples" / "demo"


@in_both
def test_a_rule_is_built_from_nothing_and_scores_as_the_original(page, serve, folder):
    visit(page, serve("new.dag", DEMO / "cases.jsonl"))
    assert page.is_hidden("#editor")
    page.get_by_text("From nothing").click()
    page.locator(".choice", has=page.get_by_text("Check", exact=True)).click()
    page.click(".diagram .title")
    fill(page, "Name", "support answer")
    fill(page, "Pass mark", "0.75")

    page.click("[data-node=rule]")
    fill(page, "Name", "leaks_card")
    fill(page, "Condition", r'matches(output, r"(?<!\d)(?:\d[ -]?){13,16}(?!\d)")')
    fill(part(page, "branch yes"), "Score", "0")
    fill(part(page, "branch yes"), "Reason", "The answer holds a card number.")

    add(page, "Insert a node on leaks_card → no", "Choice")
    fill(page, "Name", "topic")
    fill(page, "Question", "What is the message about?")
    fill(page, "Field", "input")
    fill(page, "Shown as", "message")
    press(page, "Add an option")
    for old, option in {"this": "billing", "other": "shipping", "option": "small talk"}.items():
        fill(part(page, f"branch {old}"), "Option", option)
    fill(part(page, "branch small talk"), "Reason", "Nothing to check.")

    add(page, "Insert a node on topic → billing", "Score")
    fill(page, "Name", "quality")
    fill(page, "Score", "0.7 * grounded + 0.3 * polite")
    anyway(page)
    expect(page.locator(".faulty")).to_have_attribute("data-node", "quality")
    page.drag_and_drop(".diagram [data-branch=shipping]", "[data-node=quality]")
    settle(page)

    add(page, "Add a node", "Ask of each")
    fill(page, "Name", "grounded")
    fill(page, "Question", "Is the sentence supported by the context?")
    choose(page, "Show a field", "retrieval_context")
    fill(page, "Shown as", "context")
    press(page, "If there is nothing to go through…")
    choose(page, "Leads to", "verdict")
    fill(page, "Score", "0")
    fill(page, "Reason", "The answer is empty.")

    add(page, "Add a node", "Grade")
    fill(page, "Name", "polite")
    fill(page, "Question", "How polite is the answer?")
    fill(page, "Shown as", "answer")

    assert page.locator(".problems").all_inner_texts() == []
    assert page.is_hidden("#editor")
    saved(page, folder / "new.dag")
    # This judge's answers are drawn from a hash of the prompt, so the prompts are the same too.
    built, original = (
        dagjudge.evaluate(path, DEMO / "cases.jsonl", judge="openai:test").rows()
        for path in (folder / "new.dag", Path(__file__).with_name("support_answer.dag"))
    )
    keys = ("id", "metric", "status", "score", "passed", "path")
    assert [[row[k] for k in keys] for row in built] == [[row[k] for k in keys] for row in original]
    assert len({row["score"] for row in built}) > 3


def test_a_new_file_offers_starters_and_is_written_only_when_saved(page, start, folder):
    visit(page, start("new.dag")[1])
    page.locator(".choice", has_text="grounded_answer").click()
    expect(page.locator("[data-node=supported]")).to_be_visible()
    assert not (folder / "new.dag").exists()
    assert "metric grounded_answer" in saved(page, folder / "new.dag")


def test_the_keyboard_inserts_retargets_and_deletes(page, serve, rules):
    before = rules.read_text("utf-8")
    visit(page, serve())
    page.get_by_label("Insert a node on short → yes").press("Enter")
    page.keyboard.type("max_tool_calls")
    expect(page.locator(".choice")).to_have_count(1)
    page.keyboard.press("Enter")
    expect(page.get_by_label("Name", exact=True)).to_be_focused()
    assert "yes -> max_tool_calls\n" in saved(page, rules)
    assert ">= 0.5 -> kind\n" in rules.read_text("utf-8")
    page.press("[data-node=max_tool_calls]", "Delete")
    assert saved(page, rules) == before

    page.press(".diagram [data-branch=no]", "Enter")
    expect(part(page, "branch no").get_by_label("Leads to")).to_be_focused()
    page.keyboard.type("Go to k")
    assert saved(page, rules) == before.replace('verdict 0 "Too long: ${output}"', "kind")


@in_both
def test_gestures_and_typing_share_one_history(page, serve, rules):
    before = rules.read_text("utf-8")
    visit(page, serve())
    type_in_source(page, "End", "# typed")
    page.click("[data-node=kind]")
    fill(page, "Name", "gentle")
    expect(page.locator(".cm-content")).to_contain_text("yes -> gentle")
    page.keyboard.press("Control+z")
    assert saved(page, rules) == f"{before}# typed"
    press(page, "Undo")
    assert saved(page, rules) == before
    press(page, "Redo")
    press(page, "Redo")
    assert saved(page, rules) == f"{before}# typed".replace(" kind\n", " gentle\n").replace(
        "kind:", "gentle:"
    )


def test_a_form_offers_the_cases_fields_and_keeps_text_as_text(page, serve, rules):
    visit(page, serve())
    page.click("[data-node=kind]")
    choose(page, "Show a field", "metadata.plan")
    fill(page, "Question", 'Is "it" \\ kind to ${metadata.plan}, at \\${price}?')
    fill(page, "Policy", "Be kind.")
    press(page, "Add an example")
    fill(part(page, "example 1"), "output", 'Go" away')
    part(page, "example 1").locator("select").select_option("no")
    fill(part(page, "example 1"), "Why", "Rude.")
    assert page.locator(".problems").count() == 0
    assert saved(page, rules).endswith(
        r"""
  # Be kind.
  binary kind: "Is \"it\" \\ kind to ${metadata.plan}, at \${price}?" {
    sees output, plan = metadata.plan
    example no "Rude.",
      output = "Go\" away",
      plan = ""
  }
}
"""
    )
    assert page.locator("[data-node=kind] .words").all_inner_texts()[:2] == ["kind", "Be kind."]


def test_text_that_is_refused_stays_in_its_field_with_the_cause(page, serve):
    visit(page, serve())
    page.click("[data-node=short]")
    fill(page, "Condition", "count(output")
    expect(page.locator(".form [role=alert]")).to_be_visible()
    expect(page.get_by_label("Condition")).to_have_value("count(output")
    fill(page, "Name", "kind")
    expect(page.locator(".form [role=alert]").first).to_contain_text("already means something")
    expect(page.locator("#saved")).to_have_text("Unsaved")


def test_each_metric_opens_with_its_own_diagram_arguments_and_zoom(page, serve, rules, folder):
    (folder / "common.dag").write_text("metric brief(n) { check fits: count(output) < n }")
    rules.write_text(
        'import "common.dag" as common\n'
        "metric first(n) { use inner: common.brief(n) }\n"
        "metric second(n) { check other: count(output) > n }\n"
        "metric broken { check wrong: outptu }\n"
    )
    visit(page, serve())
    fill(page, "Value of n", "9")
    assert "metric first(n = 9) {" in saved(page, rules)
    expect(page.locator(".tally")).to_contain_text("1 passed")
    scale = page.locator(".canvas").evaluate("canvas => canvas.style.scale")
    page.get_by_label("Zoom in").click()
    for metric, node in [("second", "other"), ("common.brief", "fits"), ("broken", "wrong")]:
        page.select_option("#metric", metric)
        expect(page.locator(".node")).to_have_attribute("data-node", node)
        assert page.locator(".canvas").evaluate("canvas => canvas.style.scale") == scale
        assert page.locator(".run input").evaluate_all("all => all.map(a => a.value)") in (
            [""],
            [],
        )
        assert page.locator(".tally .chip").count() == 0
    page.select_option("#metric", "common.brief")
    fill(page, "Arguments, for this page only", "n = 99")
    expect(page.locator(".tally")).to_contain_text("3 passed")
    page.select_option("#metric", "first")
    expect(page.locator(".tally")).to_contain_text("1 passed")
    page.click("[data-node=inner]")
    press(page, "Open common.brief")
    expect(page.locator(".form .notice")).to_contain_text("another file")
    expect(page.get_by_label("Name", exact=True)).to_be_disabled()


def test_nothing_serious_bars_access(page, serve):
    visit(page, serve())
    press(page, "Source")
    page.click("[data-node=short]")
    found = barriers(page)
    press(page, "Add a node")
    found += barriers(page)
    page.keyboard.press("Escape")
    for key in ("cases", "try", "label"):
        tab(page, key)
        expect(page.locator(".case")).to_be_visible()
        found += barriers(page)
    assert found == []


def test_a_new_file_is_drafted_from_a_policy(page, serve, judge):
    rules = """# @1
metric short {
  check fits: count(words(output)) <= 4
}
test "passes" for short { given output = "Hi."; expect passed }
test "fails" for short { given output = "a b c d e"; expect not passed }
# not covered @2: No case shows it.
"""
    judge.respond = lambda _: completion({"text": rules})
    visit(page, serve("new.dag"))
    page.get_by_text("From a written policy").click()
    page.get_by_label("Your policy").fill("Answers are short. Agents smile.")
    page.keyboard.press("Escape")
    page.get_by_text("From a written policy").click()
    expect(page.get_by_label("Your policy")).to_have_value("Answers are short. Agents smile.")
    press(page, "Write a draft")
    expect(page.locator("dialog")).to_contain_text("Not covered: Agents smile.")
    press(page, "Use this draft")
    expect(page.locator(".diagram .title")).to_contain_text("Answers are short.")
    expect(page.locator("#saved")).to_have_text("Unsaved")
