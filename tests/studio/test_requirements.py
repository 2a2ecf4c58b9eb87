"""Building rules about tool calls with no code."""

import shutil
from pathlib import Path

import pytest
from studio.driving import add, choose, fill, part, press, saved, tab, visit
from support.browser import barriers, expect
from support.endpoint import completion

import dagjudge

pytestmark = pytest.mark.browser
POLICY = Path(__file__).parents[2] / "examples" / "policy"
BUILT = """
# Never refund more than the order's total.
metric refund_amount {
  on "refund"
  let order = last([
    c.result for c in answered(call, "find_order")
    if c.arguments.order == call.arguments.order
  ])
  require order_looked_up: exists(order) "Call find_order first."
  require amount_at_most_total: call.arguments.amount <= order.total "At most ${order.total}."
}
"""


def test_a_limit_on_refunds_is_built_from_the_forms_alone(page, serve, rules, cli):
    before = Path(shutil.copy(POLICY / "rules.dag", rules)).read_text("utf-8")
    visit(page, serve(cases=POLICY / "cases.jsonl"))
    press(page, "New metric")
    page.get_by_text("A rule about tool calls").click()
    choose(page, "When the agent calls", "refund")
    page.get_by_label("Require that").select_option(label="the amount (59, 120, 95)")
    page.get_by_label("Comparison").select_option(label="is at most")
    page.get_by_label("Compared with").select_option(label="the order's total (59, 120, 80)")
    expect(page.locator("dialog [role=status]")).to_have_text("It stops 1 of 3 calls.")
    page.get_by_label("Otherwise say").fill("At most ${order.total}.")
    page.get_by_label("The policy in your own words").fill(
        "Never refund more than the order's total."
    )
    assert barriers(page) == []
    press(page, "Add it")
    expect(part(page, "requirement amount_at_most_total")).to_contain_text(
        "the amount is at most the order's totalIt stops 1 of 3 calls."
    )
    assert page.is_hidden("#editor")
    assert saved(page, rules) == before + BUILT
    assert cli("fmt", "--check", rules).status == 0
    run = dagjudge.evaluate(dagjudge.load(rules)["refund_amount"], POLICY / "cases.jsonl")
    failed = [(row["id"], row["label"]) for row in run.rows() if row["passed"] is False]
    assert failed == [("wrong-size", "amount_at_most_total")]


def test_requirements_are_added_changed_and_asked_of_the_judge(page, serve, rules, judge):
    rules.write_text(BUILT)
    judge.respond = lambda _: completion({"reason": "No.", "answer": "no"})
    visit(page, serve(cases=POLICY / "cases.jsonl"))
    press(page, "Add a requirement")
    choose(page, "Require that", "order.state")
    choose(page, "Comparison", "in")
    page.locator("dialog").get_by_label("Value").fill("damaged, lost")
    expect(page.locator("dialog [role=status]")).to_have_text("It stops 1 of 2 calls.")
    press(page, "Add it")
    assert 'require state_allowed: order.state in ["damaged", "lost"] "The' in saved(page, rules)

    page.click("[data-node=amount_at_most_total]")
    press(page, "Change")
    choose(page, "Compared with", "")
    page.get_by_label("Value").fill("99,5")
    expect(page.locator("dialog [role=status]")).to_contain_text("Write 99.5")
    page.get_by_label("Value").fill("99.5")
    press(page, "Change it")
    expect(page.get_by_label("Condition")).to_have_value("call.arguments.amount <= 99.5")

    page.click(".diagram .title")
    fill(page, "Only if", "not call.failed")
    choose(page, "Add a tool", "find_order")
    assert 'on "refund", "find_order" if not call.failed\n' in saved(page, rules)
    press(page, "Remove tool find_order")
    press(page, "Add a requirement")
    choose(page, "Require that", "judge")
    page.get_by_label("Ask the judge").fill("Did the customer ask for it?")
    press(page, "Add it")
    press(page, "Run all cases")
    expect(part(page, "requirement approved")).to_contain_text("It stops 1 of 1 call.")

    tab(page, "try")
    page.get_by_label("Case", exact=True).select_option(label="broken-lamp")
    press(page, "Save as a test")
    press(page, "Add the test")
    expect(page.locator("[data-key=tests] .chip")).to_have_text("1/1")
    add(page, "Insert a node on approved → yes", "Check")
    assert [*dagjudge.compile(saved(page, rules))] == ["refund_amount"]
