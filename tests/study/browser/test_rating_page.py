"""A trial with a category, a Likert scale, a slider and a text box."""

import json

import pytest
from playwright.sync_api import expect
from support.rater import MARKUP
from support.study import VISIT_QUESTIONS, visit_codebook

import thinslice


@pytest.fixture
def at_trial(start, rater_at, tmp_path):
    """Make a rater who is at the first trial."""

    def new_rater(hand, modality="text", questions=VISIT_QUESTIONS, audits=False):
        benchmark = thinslice.load_benchmark(visit_codebook(tmp_path, questions=questions))
        study = start(benchmark, modalities=[modality], attention_checks=0, reading_seconds=0)
        rater = rater_at(study, "trial", "1 of 2", hand, audits)
        rater.study = study
        return rater

    return new_rater


def stored(rater):
    """The answers of each trial that the server has."""
    query = "SELECT answer FROM steps WHERE kind = 'trial' AND answer IS NOT NULL"
    rows = rater.study.raters.database.all(query)
    return [list(json.loads(row["answer"])["responses"].values()) for row in rows]


def fill(page, text):
    page.get_by_role("radio", name="a toy").check()
    page.get_by_role("radio", name="5 warm").check()
    page.get_by_role("slider").press("End")
    page.get_by_role("textbox").fill(text)


def test_the_keyboard_alone_answers_and_typing_is_only_typing(at_trial):
    rater = at_trial("keys", "video", audits=True)
    page, keys = rater.page, rater.page.keyboard
    rater.look("before")
    rater.hurry()
    expect(page.get_by_role("radio", name="each other Both look at a face.")).to_be_focused()
    slider = page.get_by_role("slider", name="Who leads?")
    expect(slider).to_have_attribute("aria-valuetext", "No answer yet")
    rater.look("blank")

    for key in ("2", "Tab", "3", "ArrowRight", "Tab", "Tab"):
        keys.press(key)
    keys.type("1 toy\n2 hands")
    expect(page.locator(".count")).to_contain_text("13 of ")
    keys.press("Tab")
    keys.press("Enter")
    # Passing through the slider did not answer it.
    expect(slider).to_be_focused()
    assert page.locator(".problem").all_inner_texts() == [
        "",
        "",
        "Please answer this question.",
        "",
    ]
    rater.look("unanswered")

    keys.press("ArrowLeft")
    expect(slider).not_to_have_attribute("aria-valuetext", "No answer yet")
    keys.press("Enter")
    rater.at("2 of 2")
    assert stored(rater) == [["a toy", 4, -1, "1 toy\n2 hands"]]


def test_a_finger_sets_a_slider_by_a_tap_or_a_drag_but_not_by_scrolling(at_trial):
    rater = at_trial("touch", "video", audits=True)
    page = rater.page
    rater.look("before")
    rater.hurry()
    slider, reading = page.locator(".slider"), page.locator(".reading")
    expect(slider).to_be_visible()
    devtools = page.context.new_cdp_session(page)

    def swipe(share, across, down):
        slider.evaluate("box => box.scrollIntoView({block: 'center'})")
        box = slider.bounding_box()
        x, y = box["x"] + share * box["width"], box["y"] + box["height"] / 2
        for part, kind in ((0, "touchStart"), (0.5, "touchMove"), (1, "touchMove")):
            points = [{"x": x + part * across, "y": y + part * down}]
            devtools.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        devtools.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    swipe(0.3, across=0, down=80)
    expect(slider).to_contain_class("untouched")
    rater.look("blank")
    slider.tap()  # In the middle, where the hidden thumb already is.
    expect(reading).to_have_text("0")
    swipe(0.5, across=-170, down=0)
    expect(reading).to_have_text("-50")
    rater.look("slid")


def test_text_is_held_to_its_limit_uncut_and_stays_text(at_trial):
    questions = VISIT_QUESTIONS
    for word in ("attend", "a face", "neither", "cold", "neutral", "the child", "happens"):
        questions = questions.replace(word, f"{word} </textarea>{MARKUP}")
    questions = questions.replace(f"neither </textarea>{MARKUP}", f'"{MARKUP}"')
    rater = at_trial("mouse", "video", questions)
    page = rater.page
    assert page.locator("main img").count() == 0
    rater.hurry()
    box = page.get_by_role("textbox")
    limit = int(box.get_attribute("data-limit"))
    fill(page, "🙂" * (limit + 2))
    rater.submit()
    expect(page.locator(".problem").last).to_contain_text("shorten it by 2")
    expect(page.locator(".count")).to_have_text(f"{limit + 2} of {limit} characters")
    assert page.locator("main img").count() == 0

    box.fill("\x0b" + "🙂" * (limit - 1))  # A word processor's line break.
    rater.submit()
    rater.at("2 of 2")
    assert stored(rater) == [["a toy", 5, 50, "🙂" * (limit - 1)]]


def test_answers_in_hand_survive_a_refusal_a_lost_connection_and_a_reload(at_trial):
    rater = at_trial("mouse", audits=True)
    page = rater.page
    fill(page, MARKUP)
    refusal = {"status": 413, "json": {"error": "That is too long."}}
    page.route("**/api/steps/*", lambda route: route.fulfill(**refusal))
    rater.submit()
    expect(page.locator("main:not([inert]) .notice")).to_have_text("That is too long.")
    rater.look("turned-down")

    page.unroute("**/api/steps/*")
    page.route("**/api/steps/*", lambda route: route.abort())
    rater.submit()
    expect(page.locator("#trouble")).to_contain_text("The connection is down")
    with page.expect_request("**/api/steps/*"):
        page.reload()
    assert stored(rater) == []
    page.unroute("**/api/steps/*")
    rater.at("2 of 2")
    assert stored(rater) == [["a toy", 5, 50, MARKUP]]
