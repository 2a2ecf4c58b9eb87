import pytest

pytestmark = pytest.mark.browser


@pytest.fixture
def expect(page):
    from playwright.sync_api import expect

    expect.set_options(timeout=30_000)
    return expect


@pytest.fixture
def opened(page, studio):
    """The page must raise no error, and ask nothing of any other address."""
    faults, home = [], studio.url.partition("#")[0]
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda sent: sent.url.startswith(home) or faults.append(sent.url))
    page.goto(studio.url)
    page.wait_for_selector("[data-node]")
    yield page
    page.close()
    assert not faults


def type_at_the_end(page, text):
    page.click(".cm-content")
    page.keyboard.press("Control+End")
    page.keyboard.insert_text(text)


def test_an_error_shows_in_place_and_the_diagram_follows(opened, expect):
    type_at_the_end(opened, 'metric 둘째 { check c: "😀" in outptu')
    opened.keyboard.insert_text(" }")
    expect(opened.locator(".cm-lintRange-error")).to_have_text("outptu")
    expect(opened.locator("#problems")).to_contain_text("Did you mean output?")
    expect(opened.locator("#try")).to_be_disabled()
    opened.click("#problems button")
    for _ in "outptu":
        opened.keyboard.press("Delete")
    opened.keyboard.type("expected_o")
    opened.click(".cm-tooltip-autocomplete >> text=expected_output")
    expect(opened.locator("#tally")).to_have_text("No problems")
    opened.select_option("#metric", "둘째")
    expect(opened.locator("[data-node=c]")).to_contain_text("expected_output")


def test_a_node_leads_to_its_line(opened, expect):
    opened.click("[data-node=kind]")
    expect(opened.locator(".cm-activeLine")).to_contain_text("binary kind:")


def test_a_tried_case_lights_its_path_until_something_changes(opened, expect):
    opened.click("#try")
    expect(opened.locator(".pill")).to_have_text("failed")
    expect(opened.locator("#result")).to_contain_text("Too long: <img src=x> one")
    expect(opened.locator(".node.untaken")).to_have_attribute("data-node", "kind")
    opened.fill("[name=output]", "Thanks!")
    expect(opened.locator(".pill, .untaken")).to_have_count(0)
    opened.keyboard.press("Control+Enter")
    expect(opened.locator(".node.untaken")).to_have_attribute("data-node", "short -> no")
    opened.select_option("#case", "2")
    expect(opened.locator("#result")).to_contain_text("duration")


def test_formatting_and_saving(opened, expect, rules):
    type_at_the_end(opened, "metric   m {")
    opened.keyboard.press("Enter")
    expect(opened.locator(".cm-activeLine")).to_have_js_property("textContent", "  ")
    opened.keyboard.insert_text("check c:true}")
    opened.click("#format")
    expect(opened.locator(".cm-content")).to_contain_text("check c: true")
    assert "metric m" not in rules.read_text("utf-8")
    opened.keyboard.press("Control+s")
    expect(opened.locator("#saved")).to_have_text("Saved")
    assert rules.read_text("utf-8").endswith("metric m {\n  check c: true\n}\n")


def test_it_follows_another_editor(opened, expect, rules):
    rules.write_text("metric other { check elsewhere: true }")
    expect(opened.locator("[data-node=elsewhere]")).to_be_visible()
    expect(opened.locator("#conflict")).to_be_hidden()


@pytest.mark.parametrize("kept", ["mine", "theirs"])
def test_in_a_conflict_the_user_decides(opened, expect, rules, kept):
    type_at_the_end(opened, "# mine")
    rules.write_text("# theirs")
    opened.keyboard.press("Control+s")
    expect(opened.locator("#conflict")).to_be_visible()
    assert rules.read_text() == "# theirs"
    opened.click(f"#{kept}")
    expect(opened.locator("#saved")).to_have_text("Saved")
    expect(opened.locator(".cm-content")).to_contain_text(f"# {kept}")
    assert rules.read_text("utf-8").endswith(f"# {kept}")
    if kept == "theirs":
        opened.click(".cm-content")
        opened.keyboard.press("Control+z")
        expect(opened.locator(".cm-content")).to_contain_text("# mine")


def test_the_command_serves_its_own_address_only(page, expect, start, endpoint):
    url = start("rules.dag", "--judge", "openai:test", "--base-url", endpoint.url)
    page.goto(url.partition("#")[0])
    expect(page.locator("#notice")).to_contain_text("Open the address")
    page.goto(url)
    expect(page.locator("#judges")).to_have_text("May ask openai:test")
    page.fill("[name=output]", "Thanks!")
    assert not endpoint.requests
    page.click("#try")
    expect(page.locator("#result")).to_contain_text("1 request")
