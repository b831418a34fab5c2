"""The system's Chromium under Playwright."""

from support.needs import program
from support.programs import CHROMIUM

DISABLE = "--disable-features="
# The address bar's pop-ups are two more pages in each context, and cost it a second of CPU time.
UNUSED_FEATURES = "WebUIOmniboxPopup,WebUIOmniboxAimPopup"


def playwrights_own_switch(playwright, path):
    """The features that Playwright turns off. A second such switch would replace them."""
    with playwright.chromium.launch(executable_path=path, args=["--enable-automation"]) as browser:
        reply = browser.new_browser_cdp_session().send("Browser.getBrowserCommandLine")
    return next(word for word in reply["arguments"] if word.startswith(DISABLE))


def launch(playwright):
    """Start Chromium without a window."""
    path = program(*CHROMIUM.commands)
    switch = f"{playwrights_own_switch(playwright, path)},{UNUSED_FEATURES}"
    return playwright.chromium.launch(executable_path=path, args=[switch])
