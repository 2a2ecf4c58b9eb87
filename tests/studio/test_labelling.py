"""Labelling cases, and improving a rule with the labels."""

import json

import pytest
from studio.driving import choose, fill, press, saved, tab, visit
from support.browser import barriers, expect, in_both
from support.endpoint import completion

from dagjudge.analysis import Label, append_label, load_labels

pytestmark = pytest.mark.browser


def key(page, name):
    """Presses a key once the case can be read, and gives the case's id."""
    expect(page.locator(".answer").first).to_be_enabled()
    id = page.text_content(".case h2")
    page.keyboard.press(name)
    return id


def labelled(page, count):
    expect(page.locator("#labelled")).to_contain_text(f"{count} of ")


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
    press(page, "All labels")
    expect(page.locator(".all-labels")).to_contain_text("Blunt is fine.")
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


def test_the_last_label_is_taken_back_and_any_label_is_changed(page, serve):
    visit(page, serve())
    tab(page, "label")
    first = key(page, "y")
    key(page, "ArrowRight")
    labelled(page, 1)
    key(page, "Backspace")
    expect(page.locator("#labelled")).to_contain_text("0 of 4")
    expect(page.locator(".case h2")).to_have_text(first)
    key(page, "y")
    press(page, "All labels")
    expect(page.locator("#labelled")).to_contain_text("1 of 4")
    slow = []  # The case is opened while its new label is still on its way.
    page.route("**/label", lambda route: slow.append(route))
    choose(page, f"Label of {first}", "no")
    page.locator(".all-labels .link").click()
    expect(page.locator(".case h2")).to_have_text(first)
    slow[0].continue_()
    expect(page.locator(".labelling")).to_contain_text("You said Fail")
    assert [row.label for row in load_labels("labels.jsonl")] == ["yes", None, "yes", "no"]


@in_both
def test_the_keys_work_after_a_menu_or_a_note(page, serve, rules):
    rules.write_text(
        "metric a { check c: true }\nmetric b { check c: true }\nmetric y { check c: true }"
    )
    visit(page, serve())
    tab(page, "label")
    page.focus("#metric")
    choose(page, "Metric", "b")
    key(page, "y")
    labelled(page, 1)
    fill(page, "Note", "Fine.")
    key(page, "ArrowRight")
    page.get_by_label("Order of the queue").focus()
    choose(page, "Order of the queue", "hard")
    key(page, "n")
    expect(page.locator("#labelled")).to_contain_text("2 of 4")
    assert page.input_value("#metric") == "b"
    rows = [(row.label, row.note, row.drawn) for row in load_labels("labels.jsonl")]
    assert rows[1:] == [("yes", "Fine.", "random"), ("no", "", "hard")]


def test_skipped_cases_can_be_seen_again(page, serve):
    visit(page, serve())
    tab(page, "label")
    for _ in range(3):
        key(page, "ArrowRight")
    press(page, "Go through the 3 skipped cases again")
    expect(page.locator(".case h2")).to_be_visible()


def test_classes_are_offered_before_a_run_and_wrong_labels_lock_nothing(page, serve, rules):
    rules.write_text(
        'metric m { binary kind: "Is it kind?" {\n  sees output\n'
        '  yes -> verdict null { label "warm" }\n  no -> verdict null { label "cold" }\n} }'
    )
    append_label("labels.jsonl", Label("rude", "yes"))
    visit(page, serve())
    tab(page, "label")
    expect(page.locator(".answer")).to_have_text(["cold 1", "warm 2"])
    press(page, "Run all cases")
    expect(page.locator(".side .notice")).to_contain_text("no class in common")
    press(page, "All labels")
    choose(page, "Label of rude", "cold")
    expect(page.locator("#labelled")).to_contain_text("agrees on 1 of 1")


def test_labels_follow_a_renamed_metric(page, serve, rules):
    append_label("labels.jsonl", Label("long", "no", metric="reply"))
    visit(page, serve())
    fill(page, "Name", "answer")
    tab(page, "label")
    expect(page.locator("#labelled")).to_contain_text("1 of 4")
    assert load_labels("labels.jsonl")[0].metric == "reply"
    text = saved(page, rules)
    assert load_labels("labels.jsonl")[0].metric == "answer"

    rules.write_text(text.replace("metric answer", "metric elsewhere"), "utf-8")
    expect(page.locator(".side .notice")).to_contain_text("1 row for answer")
    press(page, "Use them here")
    expect(page.locator("#labelled")).to_contain_text("1 of 4")


def test_labels_follow_a_row_that_has_moved(page, serve, folder):
    (folder / "cases.jsonl").write_text('{"output": "Go away."}\n')
    visit(page, serve())
    tab(page, "label")
    key(page, "n")
    expect(page.locator("#labelled")).to_contain_text("1 of 1")
    (folder / "cases.jsonl").write_text('{"output": "Hello."}\n{"output": "Go away."}\n')
    visit(page, serve())
    tab(page, "label")
    press(page, "All labels")
    expect(page.locator(".all-labels .link")).to_have_text("2 Go away.")


def test_rows_that_share_a_label_are_named(page, serve, folder):
    (folder / "cases.jsonl").write_text('{"id": "twin", "output": "Hello."}\n' * 2)
    visit(page, serve())
    tab(page, "label")
    key(page, "y")
    expect(page.locator(".side .notice")).to_contain_text(
        "twin and the same output share one label"
    )


def test_an_example_of_a_grade_is_on_its_scale_and_warns_of_its_opposite(page, serve, rules, judge):
    rules.write_text(
        'metric m {\n  geval tone: "How kind?" {\n'
        '    sees lower(output)\n    step "Read."\n  }\n}\n'
    )
    judge.respond = lambda _: completion({"reason": "Bad.", "score": 1})
    append_label("labels.jsonl", Label("rude", "yes", note="Blunt is fine."))
    visit(page, serve())
    press(page, "Run all cases")
    for answer in ("5", "2"):
        tab(page, "label")
        press(page, "Agreement")
        press(page, "Make it an example")
        expect(page.locator("dialog .chip")).to_have_text("1")
        expect(page.get_by_label("The right answer")).to_have_value("5")
        page.get_by_label("The right answer").select_option(answer)
        press(page, "Add the example")
        press(page, "Run all cases")
    expect(page.locator(".form .notice")).to_have_count(2)
    assert """
    sees lower_output = lower(output)
    step "Read."
    example 5 "Blunt is fine.",
      lower_output = "go away."
""" in saved(page, rules)
