"""What can go wrong around a rater, and what the page then says."""

from playwright.sync_api import expect
from support.rater import serious_findings


def raters_in(study):
    return len(study.raters.database.all("SELECT * FROM raters"))


def test_a_missing_clip_is_left_out_and_an_unplayable_one_can_be_tried_again(
    videos_study, rater_at
):
    rater = rater_at(videos_study, "trial", "1 of 2")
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

    rater.open_progress(videos_study)
    expect(page.locator(".fault")).to_contain_text(file.name)
    rater.look("progress-with-fault")


def test_withdrawing_waits_for_the_connection_and_the_disk(start, rater_at):
    study = start(reading_seconds=0)
    rater = rater_at(study, "ready", "That was the practice")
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


def test_withdrawing_without_the_cookie_does_not_claim_to_delete(start, rater_at):
    study = start()
    rater = rater_at(study, "finished", "Thank you")
    rater.page.context.clear_cookies()
    rater.page.tap("#withdraw")
    rater.at("Nothing was")
    expect(rater.page.locator("main")).to_contain_text("ask the researchers")
    rater.look("nothing-found")
    assert raters_in(study) == 1


def test_a_second_person_can_begin_and_decline(start, rater_at):
    study = start()
    rater = rater_at(study, "finished", "Thank you")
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


def test_a_server_that_fails_is_not_called_a_lost_connection(start, rater_at):
    rater = rater_at(start(), "ready", "That was the practice")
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
    page = rater.page
    rater.open_progress(study)
    rater.look("progress-at-first")
    rater.stop_time()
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
