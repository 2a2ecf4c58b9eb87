import pytest
from support.browser import engine, launch, page  # noqa: F401

from dagjudge.render.html.run_page import html_report


@pytest.fixture
def visit(page, tmp_path):  # noqa: F811
    """Opens a report. The test fails if the page logs an error or makes any request."""
    file, trouble = tmp_path / "report.html", []
    page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
    own = (file.as_uri(), "data:")
    page.on("request", lambda sent: sent.url.startswith(own) or trouble.append(sent.url))

    def open_report(run, findings=(), fragment="", **options):
        file.write_text(html_report(run, findings, **options), "utf-8")
        page.goto("about:blank")
        page.goto(file.as_uri() + fragment)

    yield open_report
    assert trouble == []
