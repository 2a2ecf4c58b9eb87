"""No text is lost or changed unless that was meant, whatever else happens to the file."""

import random
import socket

import pytest
from studio.driving import add, fill, part, press, saved, settle, type_in_source, visit
from support.browser import expect, in_both

import dagjudge

pytestmark = pytest.mark.browser


def status(page):
    return expect(page.locator("#saved"))


def change(path, old, new):
    """As another editor does, which replaces the file whole."""
    text, scratch = path.read_text("utf-8"), path.with_suffix(".new")
    assert old in text
    scratch.write_text(text.replace(old, new), "utf-8")
    scratch.replace(path)
    return text.replace(old, new)


@pytest.fixture
def short(page, serve):
    """The page, with the form of the node `short` open."""
    visit(page, serve())
    page.click("[data-node=short]")
    return page


@in_both
def test_undo_leaves_another_editors_change(short, rules):
    fill(short, "Condition", "true")
    theirs = change(rules, "yes -> kind", "yes -> kind  # theirs")
    press(short, "Source")
    expect(short.locator(".cm-content")).to_contain_text("# theirs")
    press(short, "Undo")
    assert saved(short, rules) == theirs


def test_undo_leaves_a_line_that_another_editor_has_changed_since(short, rules):
    fill(short, "Condition", "true")
    saved(short, rules)
    theirs = change(rules, "short: true", "short: false")
    expect(short.get_by_label("Condition")).to_have_value("false")
    press(short, "Undo")
    expect(short.locator("main > .notice")).to_contain_text("Another program has changed")
    assert saved(short, rules) == theirs


@pytest.mark.parametrize("side", ["mine", "theirs"])
def test_text_being_typed_clashes_with_an_outside_change(short, rules, side):
    short.get_by_label("Reason").fill("Is mine.")
    change(rules, "Too long: ${output}", "Is theirs.")
    short.keyboard.press("Enter")
    expect(short.locator(".form .clash pre")).to_have_text("Is theirs.")
    press(short, f"Keep {side}")
    assert f'verdict 0 "Is {side}."' in saved(short, rules)


def test_text_being_typed_stays_with_its_branch(short, rules):
    part(short, "branch no").get_by_label("Reason").fill("Mine")
    yes, no = "    yes -> kind\n", '    no -> verdict 0 "Too long: ${output}"\n'
    change(rules, yes + no, no + "    yes -> verdict 1\n")
    expect(short.get_by_label("Reason")).to_have_count(2)
    short.keyboard.type(".\n")
    short.get_by_role("button", name="Save", exact=True).click()
    expect(short.locator("#saved")).to_contain_text("Saved")
    assert 'no -> verdict 0 "Mine."\n    yes -> verdict 1\n' in rules.read_text("utf-8")


def test_text_whose_node_was_renamed_outside_is_shown(short, rules):
    short.get_by_label("Policy").fill("My words.")
    change(rules, "check short", "check brief")
    expect(short.locator(".unapplied pre")).to_have_text("My words.")
    status(short).to_have_text("Unsaved")
    press(short.locator(".unapplied"), "Discard")
    status(short).to_have_text("Saved")


@pytest.mark.parametrize("button", ["Delete node", "Remove branch a"])
def test_a_double_click_deletes_one_thing(page, serve, rules, button):
    rules.write_text(
        'metric m {\n  check c: true { yes -> n; no -> skip }\n  nonbinary n: "Which?" {\n'
        '    sees output\n    "a" -> skip\n    "b" -> skip\n    "c" -> verdict 1\n  }\n}\n'
    )
    visit(page, serve())
    page.click("[data-node=n]")
    page.get_by_role("button", name=button).dblclick(delay=300)
    settle(page)
    text = saved(page, rules)
    assert '"a"' not in text
    assert ("check c" if button == "Delete node" else '"b" -> skip') in text


def test_typed_and_refused_text_is_unsaved_and_outlives_a_reload_and_a_click(short, rules):
    short.get_by_label("Policy").fill("Be brief.")
    status(short).to_have_text("Unsaved")
    short.keyboard.press("Escape")
    short.reload()
    expect(short.get_by_label("Policy")).to_have_value("Be brief.")
    fill(short, "Condition", "count(output")
    expect(short.locator(".form [role=alert]")).to_contain_text("A ) is missing.")
    short.click("[data-node=kind]")
    expect(short.locator(".unapplied")).to_contain_text("count(output")
    press(short, "Save")
    assert "# Be brief." in rules.read_text("utf-8")
    status(short).to_have_text("Unsaved")
    press(short, "Show")
    fill(short, "Condition", "true")
    assert "short: true" in saved(short, rules)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return str(free.getsockname()[1])


def stop(page, process):
    process.terminate()
    process.wait()
    expect(page.locator("#notice")).to_contain_text("has stopped")


def test_a_draft_outlives_a_restart_on_another_port(page, start, rules):
    process, address = start("rules.dag")
    visit(page, address)
    with page.expect_response("**/keep_draft"):
        type_in_source(page, "End", "# unsaved")
    stop(page, process)
    visit(page, start("rules.dag", "--port", free_port())[1])
    assert saved(page, rules).endswith("}\n# unsaved")
    page.reload()
    status(page).to_have_text("Saved")


@pytest.mark.parametrize("port", ["same", "other"])
def test_text_typed_while_the_studio_is_down_is_kept(page, start, rules, port):
    process, address = start("rules.dag")
    visit(page, address)
    stop(page, process)
    fill(page, "Policy", "Typed in the dark.")
    if port == "same":
        visit(page := page.context.new_page(), start("rules.dag")[1])
    else:
        page.get_by_label("New address").fill(start("rules.dag", "--port", free_port())[1])
        with page.expect_navigation():
            page.keyboard.press("Enter")
    expect(page.get_by_label("Policy")).to_have_value("Typed in the dark.")
    assert saved(page, rules).startswith("# Typed in the dark.\n")


@pytest.mark.parametrize("token", ["token", "-token"])
def test_each_tab_has_its_own_draft_and_a_closed_tabs_is_offered(page, serve, monkeypatch, token):
    monkeypatch.setattr("secrets.token_urlsafe", lambda _: token)
    address, other = serve(), page.context.new_page()
    for tab, mark in ((page, "0.1"), (other, "0.2")):
        visit(tab, address)
        expect(tab.get_by_label("Pass mark")).to_have_value("")
        fill(tab, "Pass mark", mark)
    for tab, mark in ((page, "0.1"), (other, "0.2")):
        tab.reload()
        expect(tab.get_by_label("Pass mark")).to_have_value(mark)
    other.close()
    page.reload()
    with page.context.expect_page() as opened:
        page.get_by_text("Open in a new tab").click()
    expect(opened.value.get_by_label("Pass mark")).to_have_value("0.2")


@pytest.mark.parametrize(
    ("kind", "kept"),
    [("Grade", "else -> verdict 0"), ("Yes or no", "no -> verdict 0"), ("Score", "total: 0")],
)
def test_a_failing_verdict_moves_into_an_inserted_node(short, rules, kind, kept):
    add(short, "Insert a node on short → no", kind)
    assert f'{kept} "Too long: ${{output}}"' in saved(short, rules)


def test_a_form_keeps_the_layout_of_comments_and_long_texts(page, serve, rules):
    text = 'metric m {\n  # One.\n  #  - two\n  qag q: """\n    Is it\n    kind?\n  """ {  # why\n'
    rules.write_text(text := text + "    each x in [\n      1,  # first\n      2\n    ]\n  }\n}\n")
    visit(page, serve())
    page.click("[data-node=q]")
    for label, old, new in [
        ("Policy", "One", "1"),
        ("Question", "kind", "ok"),
        ("For each", "2", "3"),
    ]:
        fill(page, label, page.get_by_label(label).input_value().replace(old, new))
        text = text.replace(old, new)
    assert saved(page, rules) == text


def test_a_gesture_that_would_break_the_file_offers_to_mend_it(page, serve, rules):
    test = 'test "t" for reply { given output = ""; assume kind = yes; expect not passed }\n'
    rules.write_text(before := rules.read_text("utf-8") + test, "utf-8")
    visit(page, serve())
    page.click("[data-node=kind]")
    press(page, "Delete node")
    expect(page.locator("dialog")).to_contain_text("Remove assume kind = yes from the test")
    press(page, "Cancel")
    assert saved(page, rules) == before
    press(page, "Delete node")
    press(page, "Do it, and mend that")
    press(page, "New metric")
    page.get_by_text("From nothing").click()
    page.locator(".choice", has=page.get_by_text("Grade", exact=True)).click()
    expect(page.locator("dialog")).to_have_count(0)
    assert [*dagjudge.compile(saved(page, rules))] == ["reply", "new_metric"]


def test_a_form_speaks_of_what_was_typed_and_edits_can_be_discarded(page, serve, rules):
    visit(page, serve())
    fill(page, "Pass mark", "0,7")
    expect(page.locator(".form [role=alert]")).to_contain_text("Write 0.7")
    fill(page, "Policy", "Be kind.")
    expect(page.get_by_text("Shift+Enter adds a line").first).to_be_visible()
    press(page, "Discard edits")
    status(page).to_have_text("Saved")
    press(page, "Undo")
    expect(page.get_by_label("Policy")).to_have_value("Be kind.")
    expect(page.get_by_label("Pass mark")).to_have_value("0,7")
    heights = "all => all.map(each => each.offsetHeight).filter(Boolean)"
    assert min(page.locator("button").evaluate_all(heights)) >= 24


def test_values_parameters_and_imports_have_forms(page, serve, rules, folder):
    (folder / "common.dag").write_text("metric brief { check c: true }")
    visit(page, serve())
    page.get_by_text("Values and parameters").click()
    press(page, "Add a parameter")
    fill(page, "Parameter", "most")
    press(page, "Add a value")
    fill(page, "Name of the value", "limit")
    fill(page, "Value", "most + 1")
    page.get_by_text("For the whole file").click()
    page.get_by_label("File to import").fill("common.dag")
    press(page, "Import")
    assert saved(page, rules).startswith(
        'import "common.dag" as common\n\n'
        "# 짧은 답 😀\nmetric reply(most = 1) {\n  let limit = most + 1\n"
    )


def test_random_edits_outside_changes_undos_and_reloads_lose_no_text(page, serve, rules):
    """The unit tests of the document play thousands of such steps. This plays a few on the page."""
    rng, nodes = random.Random(1), "abcd"
    lines = "".join(f'  verdict {node}: 1 "{node}0"\n' for node in nodes)
    rules.write_text(f"metric m {{\n{lines}  verdict all: min(a, b, c, d)\n}}\n")
    visit(page, serve())
    wanted, history = dict.fromkeys(nodes, 0), []
    for number in range(1, 41):
        action = rng.choice(["edit", "edit", "type", "outside", "undo", "reload", "save"])
        node = rng.choice(nodes[2:] if action == "outside" else nodes[:2])
        if action in ("edit", "type"):
            page.click(f"[data-node={node}]")
            page.get_by_label("Reason").fill(f"{node}{number}")
            if action == "type":
                page.reload()
                expect(page.get_by_label("Reason")).to_have_value(f"{node}{number}")
                history.clear()
            page.get_by_label("Reason").press("Enter")
            history.append((node, wanted[node]))
        elif action == "outside":
            change(rules, f'"{node}{wanted[node]}"', f'"{node}{number}"')
        elif action == "undo" and history:
            press(page, "Undo")
            node, number = history.pop()
        else:
            if action == "reload":
                page.reload()
                history.clear()
            else:
                saved(page, rules)
            number = wanted[node]
        wanted[node] = number
        for name in nodes:
            expect(page.locator(f"[data-node={name}]")).to_contain_text(f"{name}{wanted[name]}")
    assert all(f'"{node}{number}"' in saved(page, rules) for node, number in wanted.items())
