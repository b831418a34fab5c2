"""Whole studies in Firefox and WebKit, with every kind of screen, clip and control."""

import pytest
from selenium.common import TimeoutException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait
from support import browsers
from support.needs import need
from support.rater import IMPATIENT
from support.study import count_beeps, visit_codebook, visit_set

import thinslice

pytestmark = pytest.mark.filterwarnings("ignore:setting remote_server_addr")  # Selenium's own.

PATIENCE_SECONDS = 60
FIND = """
const [selector, words] = arguments;
return [...document.querySelectorAll(`main:not([inert]) ${selector}`)].find((element) => {
  return element.offsetParent && !element.disabled && element.textContent.includes(words);
});
"""
# Late, so that the driver's own script cannot count as a gesture.
PLAY_UNASKED = """
const [report] = arguments;
setTimeout(() => clip.play().then(() => "played", (error) => error.name).then(report), 1200);
"""
HAS_DECODERS = """
return document.createElement("video").canPlayType('video/mp4; codecs="avc1.42E01E, mp4a.40.2"');
"""
GREY_SHOWN = """
const canvas = document.createElement("canvas").getContext("2d");
canvas.drawImage(document.querySelector("video"), 0, 0);
return canvas.getImageData(8, 8, 1, 1).data[1];
"""


@pytest.fixture(scope="module", params=[browsers.firefox, browsers.webkit])
def driver(request, tmp_path_factory):
    with request.param(tmp_path_factory.mktemp("home")) as driver:  # Short, for a socket's sake.
        driver.command_executor.client_config.timeout = 2 * PATIENCE_SECONDS  # WebKit's has none.
        need(driver.execute_script(HAS_DECODERS), f"H.264 and AAC decoders for {driver.name}")
        yield driver


class Visitor:
    """Works the page through Selenium, and waits for whatever it is about to use."""

    def __init__(self, driver, study):
        self.driver = driver
        self.study = study

    def find(self, selector, words=""):
        """The first such element with these words that is shown and takes input."""
        wait = WebDriverWait(self.driver, PATIENCE_SECONDS, poll_frequency=0.1)
        try:
            return wait.until(lambda driver: driver.execute_script(FIND, selector, words))
        except TimeoutException:
            pytest.fail(f"No {selector} {words!r} in: {self.driver.page_source}")

    def type(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()

    def begin(self, url):
        self.driver.get(url)
        self.driver.execute_script(IMPATIENT)
        self.find(".option", "I agree").click()
        self.find("h1", "Instructions")
        self.type(Keys.RETURN)

    def sound_check(self):
        listener = self.study.visitor()  # It hears what the browser hears.
        listener.cookies = {cookie["name"]: cookie["value"] for cookie in self.driver.get_cookies()}
        for number in (1, 2, 3):
            self.find("h1", f"Sound check, {number}")
            beeps = count_beeps(listener.get(listener.get("/api/screen").json()["media"]).content)
            self.find("#play").click()
            self.find(".option", f"{beeps} beep").click()

    def end_practice(self):
        self.find("h1", "That was the practice")
        self.find(".primary").click()

    def attention_check(self):
        word = self.find("h2", "attention check").text.split()[-1].rstrip(".")
        self.find(".option", word).click()

    def finish(self):
        self.find("h1", "About you")
        self.type("1", Keys.TAB, "2", Keys.TAB, "3", Keys.RETURN)
        self.find("#code")


@pytest.mark.parametrize("modality", ["text", "audio", "video"])
def test_a_study_of_forced_choices(driver, start, serve, tmp_path, modality):
    set_file = visit_set(tmp_path / "set", media=("video", "audio", "transcript"))
    study = start(
        thinslice.load_benchmark(set_file),
        modalities=[modality],
        sound=True,
        practice="early",
        attention_checks=1,
        reading_seconds=0,
    )
    visitor = Visitor(driver, study)
    visitor.begin(serve(study))
    if modality != "text":
        visitor.sound_check()

    visitor.find("h1", "Practice")
    if modality != "text":
        visitor.type(Keys.RETURN)
    visitor.find(".option", "Adult")
    visitor.type("1")
    visitor.find("h2", "How sure")
    visitor.type("2")
    visitor.end_practice()

    visitor.find("h1", "1 of 1")
    if modality == "text":
        visitor.find("#transcript", "Your turn.")
    else:
        visitor.find("#play").click()
    option = visitor.find(".option", "Tense")
    if modality != "text":
        assert driver.execute_script("return clip.currentTime") == pytest.approx(2, abs=0.25)
    if modality == "video":
        assert driver.execute_script(GREY_SHOWN) == pytest.approx(160, abs=15)  # Its last second.
    option.click()
    visitor.find(".option", "Certain").click()
    visitor.attention_check()
    visitor.find("h1", "rely on")
    cues = driver.execute_script("return document.querySelectorAll('.field').length")
    visitor.type(*["4", Keys.TAB] * cues, Keys.RETURN)
    visitor.finish()

    (row,) = study.export()[1]
    assert (row["question_id"], row["correct"], row["confidence"]) == ("late", "1", "5")
    assert (row["inter_turns"], row["age"], row["english"]) == ("4", "18 to 24", "not fluent")


def test_a_study_of_ratings(driver, start, serve, tmp_path):
    benchmark = thinslice.load_benchmark(visit_codebook(tmp_path))
    study = start(benchmark, modalities=["video"], practice="ann", attention_checks=0)
    visitor = Visitor(driver, study)

    def rate(heading):
        visitor.find("h1", heading)
        visitor.find("#play").click()
        visitor.find("label", "a toy").click()
        visitor.type(Keys.TAB, "4")
        visitor.find(".slider").click()  # In its middle.
        visitor.type(Keys.RIGHT, Keys.TAB, "1 toy", Keys.RETURN, "2 hands")
        visitor.find("[type=submit]").click()

    visitor.begin(serve(study))
    rate("Practice")
    visitor.end_practice()
    rate("1 of 1")
    visitor.finish()

    (row,) = study.export(wide=True)[1]
    answers = [row[variable] for variable in ("attention", "warmth", "lead", "notes")]
    assert answers == ["a toy", "4", "1", "1 toy\n2 hands"]


def test_a_clip_is_refused_without_a_gesture_and_play_is_enough(driver, start, serve, tmp_path):
    study = start(thinslice.load_benchmark(visit_set(tmp_path / "set")), modalities=["audio"])
    study.go(client := study.join(), until="practice")
    driver.get(serve(study))
    for name, value in client.cookies.items():
        driver.add_cookie({"name": name, "value": value})
    driver.refresh()
    visitor = Visitor(driver, study)
    play = visitor.find("#play")
    assert driver.execute_async_script(PLAY_UNASKED) == "NotAllowedError"
    play.click()
    visitor.find(".option", "Beeps")
