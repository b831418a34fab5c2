import pytest


@pytest.fixture
def visit(browser):
    """Open a file with no network. Any dialog, error or request fails the test."""
    context, trouble = browser.new_context(offline=True), []
    page = context.new_page()
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda message: trouble.append(message.text))
    page.on("request", lambda r: r.url.startswith(("file:", "data:")) or trouble.append(r.url))
    yield lambda path: (page.goto(path.as_uri()), page)[1]
    context.close()
    assert trouble == []
