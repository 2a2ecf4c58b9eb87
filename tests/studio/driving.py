"""What a user does on the studio's page."""

from support.browser import expect


def visit(page, address):
    page.goto(address)
    page.wait_for_selector("main")
    settle(page)


def settle(page):
    """Until the page has caught up with the last edit."""
    expect(page.locator("[aria-busy=true]")).to_have_count(0)


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()
    settle(getattr(within, "page", within))


def fill(within, label, text):
    field = within.get_by_label(label, exact=True)
    field.fill(text)
    field.press("Enter")
    settle(field.page)


def choose(within, label, option):
    field = within.get_by_label(label, exact=True)
    field.select_option(option)
    settle(field.page)


def anyway(page):
    """Makes an edit after which the file does not compile yet."""
    press(page, "Do it anyway")


def part(page, name):
    """A branch, an example or a piece of evidence in the form."""
    return page.get_by_role("group", name=name, exact=True)


def add(page, button, kind):
    """Presses a button that offers nodes, and takes one."""
    press(page, button)
    page.locator(".choice", has=page.get_by_text(kind, exact=True)).click()
    expect(page.locator("dialog")).to_have_count(0)
    settle(page)


def tab(page, key):
    page.click(f".side > .tabs [data-key={key}]")
    settle(page)


def saved(page, path):
    press(page, "Save")
    expect(page.locator("#saved")).to_contain_text("Saved")
    return path.read_text("utf-8")


def type_in_source(page, where, text):
    if page.is_hidden("#editor"):
        press(page, "Source")
    page.click(".cm-content")
    page.keyboard.press(f"Control+{where}")
    page.keyboard.insert_text(text)
