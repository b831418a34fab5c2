"""Slips of the finger, and what can go wrong around a rater."""

import datetime

import pytest
from playwright.sync_api import expect
from support.rater import serious_findings
from support.study import visit_set

import thinslice


@pytest.fixture
def videos_study(start, tmp_path):
    """Two forced choices on video, with sound."""
    benchmark = thinslice.load_benchmark(visit_set(tmp_path / "set"))
    return start(benchmark, modalities=["video"], sound=True, attention_checks=0)


def rater_at(kind, heading, study, serve, arrive, hand="touch"):
    rater = arrive(serve(study), hand, audits=True)
    study.go(client := study.join(), until=kind)
    rater.take_over(client, heading)
    return rater


def raters_in(study):
    return len(study.raters.database.all("SELECT * FROM raters"))


def stop_time(page):
    """From here on the page's time passes only when told to, however slow this machine is."""
    page.clock.install(time=datetime.datetime(2030, 1, 1))
    page.clock.pause_at(datetime.datetime(2030, 1, 2))


@pytest.mark.parametrize("hand", ["touch", "keys"])
def test_a_second_tap_or_key_never_answers_the_next_screen(start, serve, arrive, hand):
    redirect = "http://127.0.0.1/back"
    study = start(block_size=1, attention_checks=1, reading_seconds=0, completion_url=redirect)
    rater = arrive(serve(study), hand, patient=True)
    page = rater.page
    stop_time(page)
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


def test_a_second_tap_does_not_reach_the_footer_while_the_next_screen_loads(start, serve, arrive):
    study = start()
    rater = arrive(serve(study), "touch", patient=True)
    study.go(client := study.join(), until="ready")
    rater.take_over(client, "That was the practice")
    page, dialogs = rater.page, []
    page.on("dialog", lambda dialog: dialogs.append(dialog.message))
    stop_time(page)
    page.route("**/api/steps/*", lambda route: None)  # No reply comes.
    rater.go_on()
    expect(page.locator("main")).to_have_text("Loading…")
    box = page.locator("#withdraw").bounding_box()
    page.touchscreen.tap(box["x"] + 10, box["y"] + 10)
    assert dialogs == []

    page.clock.run_for(500)
    page.touchscreen.tap(box["x"] + 10, box["y"] + 10)
    expect(page.locator("h1")).to_have_text("You have withdrawn")


def test_a_held_key_answers_one_screen(start, serve, arrive):
    study = start(reading_seconds=0)
    rater = rater_at("trial", "1 of", study, serve, arrive, "keys")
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
    videos_study, serve, arrive
):
    rater = rater_at("trial", "1 of 2", videos_study, serve, arrive)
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


def test_the_sound_check_plays_again_and_starts_over_after_a_wrong_count(
    videos_study, serve, arrive
):
    rater = rater_at("sound", "Sound check", videos_study, serve, arrive)
    page = rater.page
    rater.count(1)
    rater.count(2, is_right=False)
    rater.at("Sound check, 1 of 3")
    expect(page.locator("main")).to_contain_text("That was not right")
    page.evaluate("window.plays = 0; clip.addEventListener('ended', () => plays++)")
    rater.hurry()
    page.get_by_role("button", name="Play again").tap()
    page.wait_for_function("() => plays === 2")


def test_a_missing_clip_is_left_out_and_an_unplayable_one_can_be_tried_again(
    videos_study, serve, arrive
):
    rater = rater_at("trial", "1 of 2", videos_study, serve, arrive)
    page = rater.page
    page.route("**/media/*", lambda route: route.fulfill(body="Not a video"), times=1)
    page.reload()
    rater.at("1 of 2")
    rater.go_on()  # A phone finds out only now.
    rater.at("could not play the clip")
    rater.look("unplayable")
    rater.go_on()
    rater.at("1 of 2")

    clip = rater.clip()
    files = videos_study.db.parent.glob("study.db-media/video/*.mp4")
    (file,) = [file for file in files if file.read_bytes() == clip]
    # It goes between the screen's request and the clip's.
    page.route("**/media/*", lambda route: (file.unlink(), route.continue_()), times=1)
    page.reload()
    expect(page.locator("main:not([inert]) .notice")).to_contain_text("could not be loaded")
    assert rater.clip() != clip
    rater.look("left-out")
    expect(page.locator("#trouble")).to_be_hidden()

    page.goto(f"{rater.url}progress?secret={videos_study.raters.database.fact('progress_secret')}")
    expect(page.locator(".fault")).to_contain_text(file.name)
    rater.look("progress-with-fault")


def test_withdrawing_waits_for_the_connection_and_the_disk(start, serve, arrive):
    study = start(reading_seconds=0)
    rater = rater_at("ready", "That was the practice", study, serve, arrive)
    page, trouble = rater.page, rater.page.locator("#trouble")
    page.context.set_offline(True)
    rater.go_on()  # This answer is still being sent when they withdraw.
    expect(trouble).to_contain_text("The connection is down")
    page.tap("#withdraw")
    rater.at("Withdrawing")
    rater.look("offline")

    study.raters.database.all("PRAGMA query_only = ON")  # It fails as a full disk does.
    page.context.set_offline(False)
    expect(trouble).to_contain_text("cannot save just now")
    expect(page.locator("main")).to_contain_text("not deleted yet")
    rater.look("full-disk")
    assert raters_in(study) == 1

    study.raters.database.all("PRAGMA query_only = OFF")
    rater.at("You have withdrawn")
    rater.look("withdrawn")
    expect(trouble).to_be_hidden()
    assert raters_in(study) == 0


def test_withdrawing_without_the_cookie_does_not_claim_to_delete(start, serve, arrive):
    study = start()
    rater = rater_at("finished", "Thank you", study, serve, arrive)
    rater.page.context.clear_cookies()
    rater.page.tap("#withdraw")
    rater.at("Nothing was")
    expect(rater.page.locator("main")).to_contain_text("ask the researchers")
    rater.look("nothing-found")
    assert raters_in(study) == 1


def test_a_second_person_can_begin_and_decline(start, serve, arrive):
    study = start()
    rater = rater_at("finished", "Thank you", study, serve, arrive)
    rater.page.get_by_role("button", name="Begin as a new person").tap()
    rater.at("first impressions")
    rater.page.get_by_role("button", name="I do not agree").tap()
    expect(rater.page.locator("main:not([inert])")).to_contain_text("Nothing was stored")
    rater.look("declined")
    assert raters_in(study) == 1


def test_no_sound_and_a_full_study_each_say_so(start, serve, arrive):
    study = start(modalities=["audio"], ratings_per_clip=1)
    rater = arrive(serve(study), "touch", audits=True)
    study.go(client := study.join(), hears=False)
    rater.take_over(client, "needs sound")
    rater.look("no-sound")

    study.join()
    rater.page.goto(rater.url + "?participant=P2")
    rater.at("full")
    rater.look("full")
    expect(rater.page.get_by_role("button")).to_have_count(0)


def test_each_wrong_link_gets_a_page_that_says_what_is_wrong(start, serve, arrive):
    rater = arrive(serve(start(prolific=True, completion_code="C0DE")), "touch", audits=True)
    for name, address, words in [
        ("wrong-id", "?participant==", "not valid"),
        ("not-prolific", "?participant=P1", "PROLIFIC_PID"),
        ("wrong-address", "no/such/page", "nothing at this address"),
        ("no-secret", "progress", "needs its secret"),
    ]:
        rater.page.goto(rater.url + address)
        expect(rater.page.locator("main:not([inert])")).to_contain_text(words)
        rater.look(name)


def test_a_server_that_fails_is_not_called_a_lost_connection(start, serve, arrive):
    rater = rater_at("ready", "That was the practice", start(), serve, arrive)
    rater.page.route("**/api/steps/*", lambda route: route.fulfill(status=502, body="Bad Gateway"))
    rater.go_on()
    expect(rater.page.locator("#trouble")).to_contain_text("server is not working")
    rater.page.unroute("**/api/steps/*")
    rater.at("1 of")


def test_a_browser_without_storage_goes_on(start, serve, arrive):
    rater = arrive(serve(start()), "touch")
    rater.page.add_init_script("Object.defineProperty(window, 'sessionStorage', {value: null})")
    rater.begin()
    rater.at("Practice")


def test_a_browser_that_is_too_old_is_told_so_before_consent(start, serve, arrive):
    rater = arrive(serve(start()), "touch", audits=True)
    rater.page.add_init_script("delete AbortSignal.timeout")
    rater.page.goto(rater.url)
    rater.at("too old")
    rater.look("too-old")


def test_the_progress_page_renews_itself_unless_told_not_to(start, serve, arrive):
    study = start()
    rater = arrive(serve(study), "touch", audits=True)
    page, address = rater.page, f"progress?secret={study.raters.database.fact('progress_secret')}"
    page.goto(rater.url + address)
    rater.look("progress-at-first")
    stop_time(page)
    page.reload()
    study.go(study.join())
    page.get_by_role("checkbox").uncheck()
    page.clock.run_for("00:30")
    expect(page.locator("#done")).to_have_text("0% done")
    page.get_by_role("checkbox").check()
    page.clock.run_for("00:30")
    expect(page.locator("#done")).to_have_text("100% done")


def test_the_audit_notices_a_fault(arrive):
    page = arrive("", "mouse").page
    page.set_content("<button></button>")
    assert ("button-name", ["<button></button>"]) in serious_findings(page)
