"""Slips of the finger, and how a clip is started."""

import pytest
from playwright.sync_api import expect


@pytest.mark.parametrize("hand", ["touch", "keys"])
def test_a_second_tap_or_key_never_answers_the_next_screen(start, serve, arrive, hand):
    redirect = "http://127.0.0.1/back"
    study = start(block_size=1, attention_checks=1, reading_seconds=0, completion_url=redirect)
    rater = arrive(serve(study), hand, patient=True)
    page = rater.page
    rater.stop_time()
    page.goto(rater.url)

    def slip(target):
        if hand == "keys":
            page.keyboard.press("1")
            page.keyboard.press("Enter")
        else:
            target.scroll_into_view_if_needed()
            box = target.bounding_box()
            page.touchscreen.tap(box["x"] + 10, box["y"] + 10)

    screens = ["I agree", "Instructions", "Practice", "How sure", "That was", "1 of 1", "How sure"]
    for words in [*screens, "attention check", "rely on", "About you", "completion code"]:
        main = page.locator("main")
        expect(main).to_contain_text(words)
        page.clock.run_for(350)
        before = main.inner_text()
        slip(main.locator("button, input").first)
        assert main.inner_text() == before
        assert main.locator(":checked").count() == 0

        page.clock.run_for(150)
        if words in ("rely on", "About you"):
            rater.form(words)
        elif words in ("Instructions", "That was"):
            rater.go_on()
        elif words != "completion code":
            rater.choose(0)

    # The receipt stays until the rater goes on.
    page.clock.run_for("10:00")
    expect(page.locator("#code")).to_be_visible()
    assert page.url == rater.url


def test_a_second_tap_does_not_reach_the_footer_while_the_next_screen_loads(start, rater_at):
    study = start()
    rater = rater_at(study, "ready", "That was the practice", patient=True)
    page, dialogs = rater.page, []
    page.on("dialog", lambda dialog: dialogs.append(dialog.message))
    rater.stop_time()
    page.route("**/api/steps/*", lambda route: None)  # No reply comes.
    rater.go_on()
    expect(page.locator("main")).to_have_text("Loading…")
    box = page.locator("#withdraw").bounding_box()
    page.touchscreen.tap(box["x"] + 10, box["y"] + 10)
    assert dialogs == []

    page.clock.run_for(500)
    page.touchscreen.tap(box["x"] + 10, box["y"] + 10)
    expect(page.locator("h1")).to_have_text("You have withdrawn")


def test_a_held_key_answers_one_screen(start, rater_at):
    study = start(reading_seconds=0)
    rater = rater_at(study, "trial", "1 of", "keys")
    page = rater.page
    expect(page.locator(".option").first).to_be_enabled()
    page.locator(".option").first.focus()
    for key in ("1", "Enter"):
        page.keyboard.down(key)
        if key == "1":
            expect(page.locator("main:not([inert]) h2")).to_have_text("How sure are you?")
        else:
            rater.at("2 of")
        page.locator(".option:enabled").first.focus()
        before = page.locator("main").inner_text()
        page.keyboard.down(key)  # A repeat, as the key has not come up.
        assert page.locator("main").inner_text() == before


def test_on_a_phone_the_question_and_the_rule_come_before_a_clip_that_plays_once(
    videos_study, rater_at
):
    rater = rater_at(videos_study, "trial", "1 of 2")
    page = rater.page
    before_play = [page.locator("h2"), page.get_by_text("It plays once")]
    play = page.get_by_role("button", name="Play")
    for element in [*before_play, play]:
        expect(element).to_be_in_viewport(ratio=1)
    assert all(part.bounding_box()["y"] < play.bounding_box()["y"] for part in before_play)

    # As on iOS, nothing is loaded yet, and a play that no gesture asked for is refused.
    play.evaluate("button => button.click()")
    assert page.locator("#clip").evaluate("clip => [clip.readyState, clip.paused]") == [0, True]
    # A call interrupts it.
    page.locator("#clip").evaluate("c => c.addEventListener('playing', c.pause, {once: true})")
    play.tap()
    page.wait_for_function("() => clip.readyState > 0 && clip.paused")
    page.keyboard.press("1")
    expect(page.locator(".option").first).to_be_disabled()
    play.tap()
    expect(page.locator(".option").first).to_be_enabled()
    expect(page.locator("#play")).to_be_hidden()


def test_the_sound_check_plays_again_and_starts_over_after_a_wrong_count(videos_study, rater_at):
    rater = rater_at(videos_study, "sound", "Sound check")
    page = rater.page
    rater.count(1)
    rater.count(2, is_right=False)
    rater.at("Sound check, 1 of 3")
    expect(page.locator("main")).to_contain_text("That was not right")
    page.evaluate("window.plays = 0; clip.addEventListener('ended', () => plays++)")
    rater.hurry()
    page.get_by_role("button", name="Play again").tap()
    page.wait_for_function("() => plays === 2")
