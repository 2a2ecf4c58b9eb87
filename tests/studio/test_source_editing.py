"""Typing in the source, beside other programs."""

import pytest
from studio.driving import press, saved, type_in_source, visit
from support.browser import expect, in_both

pytestmark = pytest.mark.browser


@pytest.fixture
def opened(page, serve):
    """The page asks nothing of any other address."""
    address, elsewhere = serve(), []
    home = (address.partition("#")[0], "data:")
    page.on("request", lambda sent: sent.url.startswith(home) or elsewhere.append(sent.url))
    visit(page, address)
    press(page, "Source")
    yield page
    assert elsewhere == []


def test_an_error_shows_in_place_and_the_diagram_follows(opened):
    type_in_source(opened, "End", 'metric 둘째 { check c: "😀" in outptu }')
    expect(opened.locator(".cm-lintRange-error")).to_have_text("outptu")
    expect(opened.locator(".problems")).to_contain_text("Did you mean output?")
    opened.click(".problems button")
    expect(opened.locator(".cm-content")).to_be_focused()
    opened.keyboard.press("End")
    for _ in "outptu }":
        opened.keyboard.press("Backspace")
    opened.keyboard.type("expected_o")
    opened.click(".cm-tooltip-autocomplete >> text=expected_output")
    opened.keyboard.type(" }")
    expect(opened.locator("[data-node=c]")).to_contain_text("expected_output")
    expect(opened.locator(".problems")).to_have_count(0)


def test_a_node_leads_to_its_line(opened):
    opened.click("[data-node=kind]")
    expect(opened.locator(".cm-activeLine")).to_contain_text("binary kind:")


@in_both
def test_enter_gives_an_indented_line_and_a_brace_is_typed_once(opened, rules):
    type_in_source(opened, "End", "")
    opened.keyboard.type('metric m {\nbinary b: "Kind?" {\nsees output')
    expect(opened.locator(".cm-tooltip-autocomplete")).to_be_visible()
    opened.keyboard.type("\nvotes 3\n}\n}")
    typed = 'metric m {\n  binary b: "Kind?" {\n    sees output\n    votes 3\n  }\n}'
    assert saved(opened, rules).endswith(typed)


def test_completion_and_hover_show_signatures_and_help(opened):
    opened.locator(".cm-content").get_by_text("words", exact=True).hover()
    expect(opened.locator(".cm-tooltip-hover pre")).to_contain_text("words(text")
    type_in_source(opened, "End", "metric m { check c: ")
    opened.keyboard.type("starts_w")
    expect(opened.locator(".cm-tooltip-autocomplete li").first).to_contain_text("starts_with(text")
    opened.wait_for_timeout(200)  # CodeMirror ignores keys for a moment after its list opens.
    opened.keyboard.press("Tab")
    expect(opened.locator(".cm-activeLine")).to_contain_text("check c: starts_with")


def test_formatting_and_saving(opened, rules):
    type_in_source(opened, "End", "metric   m {check c:true}")
    press(opened, "Format")
    assert "metric m" not in rules.read_text("utf-8")
    opened.keyboard.press("Control+s")
    expect(opened.locator("#saved")).to_have_text("Saved")
    assert rules.read_text("utf-8").endswith("metric m {\n  check c: true\n}\n")


@in_both
def test_edits_of_two_programs_are_both_kept(opened, rules):
    before = rules.read_text("utf-8")
    type_in_source(opened, "Home", "# mine ")
    rules.write_text(f"{before}# theirs\n", "utf-8")
    assert saved(opened, rules) == f"# mine {before}# theirs\n"
    rules.write_text("metric other { check elsewhere: true }")
    expect(opened.locator("[data-node=elsewhere]")).to_be_visible()
    expect(opened.locator("#saved")).to_have_text("Saved")


@pytest.mark.parametrize("side", ["mine", "theirs"])
def test_where_edits_clash_the_user_sees_both_and_decides(opened, rules, side):
    before = rules.read_text("utf-8")
    type_in_source(opened, "Home", "# mine ")
    rules.write_text(theirs := f"# theirs {before}# more\n", "utf-8")
    opened.keyboard.press("Control+s")
    expect(opened.locator(".clash pre")).to_have_text(
        ["# mine # 짧은 답 😀", "# theirs # 짧은 답 😀"]
    )
    assert rules.read_text("utf-8") == theirs
    press(opened, f"Keep {side}")
    press(opened, "Merge")
    assert saved(opened, rules) == f"# {side} {before}# more\n"
