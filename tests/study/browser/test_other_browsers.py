"""One whole study in each of Firefox and WebKit, with every kind of screen and control."""

import os
from pathlib import Path

import pytest
from selenium.common import StaleElementReferenceException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait
from support import browsers
from support.study import count_beeps, visit_codebook

import thinslice

PATIENCE_SECONDS = 40


class Visitor:
    """Works the page through Selenium, and waits for whatever it is about to use."""

    def __init__(self, driver):
        self.driver = driver

    def find(self, selector, words=""):
        """The first such element with these words that is shown and takes input."""

        def usable(driver):
            for element in driver.find_elements(By.CSS_SELECTOR, f"main:not([inert]) {selector}"):
                if element.is_displayed() and element.is_enabled() and words in element.text:
                    return element
            return None

        wait = WebDriverWait(self.driver, PATIENCE_SECONDS, 0.2, [StaleElementReferenceException])
        try:
            return wait.until(usable)
        except Exception as error:
            error.add_note(f"No {selector} {words!r} in: {self.driver.page_source}")
            raise

    def type(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()

    def look(self, screen):
        if folder := os.environ.get("STUDY_SCREENSHOTS"):
            self.driver.save_screenshot(Path(folder) / f"{self.driver.name}-{screen}.png")

    def rate(self, heading):
        self.find("h1", heading)
        self.find("#play").click()
        self.find("label", "a toy").click()
        self.look("blank")
        self.type(Keys.TAB, "4")
        self.find(".slider").click()  # In its middle.
        self.type(Keys.RIGHT, Keys.TAB, "1 toy", Keys.RETURN, "2 hands")
        self.look("rated")
        self.find("[type=submit]").click()


@pytest.mark.filterwarnings("ignore:setting remote_server_addr")  # Selenium's, about itself.
@pytest.mark.parametrize("browser_of", [browsers.firefox, browsers.webkit])
def test_a_whole_study(start, serve, tmp_path, tmp_path_factory, browser_of):
    with browser_of(tmp_path_factory.mktemp("home")) as driver:  # Short, for a socket's sake.
        benchmark = thinslice.load_benchmark(visit_codebook(tmp_path, recordings=["ann"]))
        study = start(benchmark, modalities=["video"], sound=True, attention_checks=1)
        visitor = Visitor(driver)
        driver.get(serve(study))
        visitor.find(".option", "I agree").click()
        visitor.find("h1", "Instructions")
        visitor.type(Keys.RETURN)

        listener = study.visitor()  # It hears what the browser hears.
        listener.cookies = {cookie["name"]: cookie["value"] for cookie in driver.get_cookies()}
        for number in (1, 2, 3):
            visitor.find("h1", f"Sound check, {number}")
            beeps = count_beeps(listener.get(listener.get("/api/screen").json()["media"]).content)
            visitor.find("#play").click()
            visitor.find(".option", f"{beeps} beep").click()

        visitor.rate("Practice")
        visitor.find("h1", "That was the practice")
        visitor.find(".primary").click()
        visitor.rate("1 of 1")
        word = visitor.find("h2", "attention check").text.split()[-1].rstrip(".")
        visitor.find(".option", word).click()
        visitor.find("h1", "About you")
        visitor.type("1", Keys.TAB, "2", Keys.TAB, "3", Keys.RETURN)
        visitor.find("#code")

    (row,) = study.export(wide=True)[1]
    answers = [row[variable] for variable in ("attention", "warmth", "lead", "notes")]
    assert answers == ["a toy", "4", "1", "1 toy\n2 hands"]
    assert (row["age"], row["gender"], row["english"]) == ("18 to 24", "man", "not fluent")
    assert int(row["rt_ms"]) - int(row["decision_ms"]) > 1000  # The clip lasts 2 s.
