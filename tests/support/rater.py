"""A rater in Chromium, who goes by what is on the screen, with keys, a mouse or a finger."""

import datetime
import os
import random
from dataclasses import dataclass
from pathlib import Path

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from support.study import count_beeps

MARKUP = "<img src=x onerror=alert(1)>"
expect.set_options(timeout=30_000)

LAPTOP = {"width": 1100, "height": 760}
PHONE = {"width": 375, "height": 553}  # An iPhone SE's screen, less Safari's bars.
SPEED = 4

# Each screen ignores input for half a second. A test that is not about this need not wait.
IMPATIENT = """
const later = window.setTimeout.bind(window);
window.setTimeout = (action, ms, ...rest) => later(action, ms === 500 ? 10 : ms, ...rest);
"""
TIMING = """(clip, speed) => {
  clip.defaultPlaybackRate = clip.playbackRate = speed;
  window.times = {};
  for (const type of ["playing", "ended"]) {
    clip.addEventListener(type, () => (times[type] ??= performance.now()));
  }
}"""


@dataclass
class Choice:
    """A forced choice, as the rater met and answered it."""

    seen: str | bytes
    """The transcript, or the clip's file."""
    question: str
    chosen: str = ""
    confidence: int = 0
    seconds: float = 0
    """How far the clip had played when it could be answered."""
    lasted_ms: float = 0
    """How long that took."""


class Rater:
    """Notes what it chose. With `audits`, each screen that it looks at must be accessible."""

    def __init__(self, page, url, hand, name, audits=False):
        self.page = page
        self.url = url
        self.hand = hand
        self.name = name
        self.audits = audits
        self.rng = random.Random(0)
        self.trials = []
        self.forms = {}
        self._seen = set()

    def at(self, heading):
        """Wait for a screen, and until it takes input."""
        expect(self.page.locator("main:not([inert]) h1")).to_contain_text(heading)

    def look(self, screen):
        if screen in self._seen:
            return
        self._seen.add(screen)
        if folder := os.environ.get("STUDY_SCREENSHOTS"):
            self._photograph(Path(folder), screen)
        if self.audits:
            findings = serious_findings(self.page)
            assert not findings, f"{screen}: {findings}"
        width = self.page.evaluate("document.documentElement.scrollWidth")
        assert width == self.page.viewport_size["width"], f"{screen} is {width} px wide"

    def _photograph(self, folder, screen):
        """At both sizes, this rater's last."""
        for size in sorted([PHONE, LAPTOP], key=self.page.viewport_size.__eq__):
            self.page.set_viewport_size(size)
            self.page.screenshot(path=folder / f"{self.name}-{screen}-{size['width']}.png")

    def stop_time(self):
        """From here on the page's time passes only when told to, however slow this machine is."""
        self.page.clock.install(time=datetime.datetime(2030, 1, 1))
        self.page.clock.pause_at(datetime.datetime(2030, 1, 2))

    def open_progress(self, study):
        self.page.goto(f"{self.url}progress?secret={study.raters.database.fact('progress_secret')}")

    def press(self, target, key):
        """Work a control: by its key, or else by tapping or clicking it."""
        expect(target).to_be_enabled()
        if self.hand == "keys":
            self.page.keyboard.press(key)
        elif self.hand == "touch":
            target.tap()
        else:
            target.click()

    def choose(self, index):
        option = self.page.locator(".option").nth(index)
        text = option.locator("span").inner_text()
        self.press(option, str(index + 1))
        return text

    def go_on(self):
        self.press(self.page.locator(".primary"), "Enter")

    def submit(self):
        self.press(self.page.locator("[type=submit]"), "Enter")

    def hurry(self):
        """Play the clip at several times its speed."""
        self.page.locator("#clip").evaluate(TIMING, SPEED)
        self.go_on()

    def clip(self):
        query = self.page.evaluate("location.search")
        url = self.page.request.get(f"{self.url}api/screen{query}").json()["media"]
        return url and self.page.request.get(self.url + url + query).body()

    def take_over(self, client, heading):
        """Go on in the browser from where a client of the API has got to."""
        cookies = client.cookies.items()
        self.page.context.add_cookies(
            [{"name": name, "value": value, "url": self.url} for name, value in cookies]
        )
        self.page.goto(self.url)
        self.at(heading)

    def begin(self, query=""):
        self.page.goto(self.url + query)
        self.at("first impressions")
        assert "Loading" not in self.page.locator("main").inner_text()
        self.look("consent")
        self.choose(0)
        self.at("Instructions")
        self.look("instructions")
        self.go_on()

    def count(self, number, is_right=True):
        """Answer one count of the sound check."""
        self.at(f"Sound check, {number} of 3")
        beeps = count_beeps(self.clip())
        self.hurry()
        expect(self.page.locator(".option").first).to_be_enabled()
        self.look("sound")
        self.choose(beeps - 1 if is_right else beeps % 5)

    def sound_check(self):
        for number in (1, 2, 3):
            self.count(number)

    def trial(self, heading, before_saving=lambda: None):
        """Answer a forced choice, and say how sure."""
        self.at(heading)
        page = self.page
        clip = self.clip()
        seen = clip or page.locator("#transcript").inner_text()
        choice = Choice(seen, question=page.locator("h2").inner_text())
        if clip:
            self.look("choice-before")
            page.keyboard.press("1")  # It does not count, as the clip has not played.
            self.hurry()
        expect(page.locator(".option").first).to_be_enabled()
        if clip:
            expect(page.locator("#play")).to_be_hidden()
            choice.seconds = page.evaluate("clip.currentTime")
            choice.lasted_ms = page.evaluate("times.ended - times.playing")
        self.look("choice")
        choice.chosen = self.choose(self.rng.randrange(page.locator(".option").count()))
        expect(page.locator("main:not([inert]) h2")).to_have_text("How sure are you?")
        self.look("confidence")
        before_saving()
        choice.confidence = self.rng.randint(1, 5)
        self.choose(choice.confidence - 1)
        if heading != "Practice":
            self.trials.append(choice)

    def practise(self):
        self.trial("Practice")
        self.at("That was the practice")
        self.look("ready")
        self.go_on()

    def attention_check(self):
        self.at("Check")
        self.look("attention")
        word = self.page.locator("h2").inner_text().split()[-1].rstrip(".")
        self.choose(self.page.locator(".option span").all_inner_texts().index(word))

    def form(self, heading):
        self.at(heading)
        for field in self.page.locator("fieldset").all():
            radio = field.locator("input").nth(index := self.rng.randrange(3))
            self.forms[radio.get_attribute("name")] = radio.get_attribute("value")
            self.press(radio, str(index + 1))
            if self.hand == "keys":
                self.page.keyboard.press("Tab")
        self.look(heading)
        self.submit()


def serious_findings(page):
    """What axe-core holds to be serious or critical: each rule, with the elements that break it."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(Axe().axe_script)
    findings = page.evaluate("axe.run({resultTypes: ['violations']}).then(all => all.violations)")
    return [
        (finding["id"], [node["html"] for node in finding["nodes"]])
        for finding in findings
        if finding["impact"] in ("serious", "critical")
    ]
