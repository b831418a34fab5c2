"""A rater in Chromium, who goes by what is on the screen, with keys, a mouse or a finger."""

import os
import random
from pathlib import Path

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from support.study import count_beeps

MARKUP = "<img src=x onerror=alert(1)>"
expect.set_options(timeout=30_000)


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
            self.page.screenshot(path=Path(folder) / f"{self.name}-{screen}.png")
        if self.audits:
            assert serious_findings(self.page) == [], screen
            overflow = "document.documentElement.scrollWidth - document.documentElement.clientWidth"
            assert self.page.evaluate(overflow) == 0, screen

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
        """Play the clip at many times its speed."""
        self.page.locator("#clip").evaluate("clip => clip.defaultPlaybackRate = clip.playbackRate = 8")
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
        expect(self.page.locator("main:not([inert]) .option").first).to_contain_text("I agree")
        self.look("consent")
        self.choose(0)
        self.at("Instructions")
        self.look("instructions")
        self.go_on()

    def sound_check(self):
        for number in (1, 2, 3):
            self.at(f"Sound check, {number} of 3")
            beeps = count_beeps(self.clip())
            self.hurry()
            expect(self.page.locator(".option").first).to_be_enabled()
            self.look("sound")
            self.choose(beeps - 1)

    def trial(self, heading, before_saving=lambda: None):
        """Answer a forced choice, and say how sure. Only the practice is hurried."""
        self.at(heading)
        page = self.page
        clip = self.clip()
        seen = clip or page.locator("#transcript").inner_text()
        question = page.locator("h2").inner_text()
        if clip:
            self.look("choice-before")
            page.keyboard.press("1")  # It does not count, as the clip has not played.
            self.hurry() if heading == "Practice" else self.go_on()
        expect(page.locator(".option").first).to_be_enabled()
        self.look("choice")
        chosen = self.choose(self.rng.randrange(page.locator(".option").count()))
        expect(page.locator("main:not([inert]) h2")).to_have_text("How sure are you?")
        self.look("confidence")
        before_saving()
        self.choose(confidence := self.rng.randrange(5))
        if heading != "Practice":
            self.trials.append((seen, question, chosen, confidence + 1))

    def practise(self):
        self.trial("Practice")
        self.at("That was the practice")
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
