"""Raters who arrive late, by a wrong link or in another's browser, and what the researcher sees."""

import re

import pytest
from support.sets import dyad_folder, dyad_rows
from support.study import visit_codebook

import thinslice

MARKUP = "<script>alert(1)</script>"


@pytest.fixture
def four(tmp_path):
    """A set of four transcripts."""
    return dyad_folder(tmp_path / "set", dyad_rows()[:4])


def progress_text(study):
    page = study.visitor(f"secret={study.raters.database.fact('progress_secret')}").get("/progress")
    return " ".join(re.sub("<[^>]*>", " ", page.raise_for_status().text).split())


def test_a_withdrawal_says_deleted_only_when_it_deleted(start, four):
    study = start(four)
    client = study.join()
    cookies = dict(client.cookies)
    client.cookies.clear()
    screen = client.post("/api/withdraw", json={}).json()
    assert (screen["kind"], "receipt" in screen["text"]) == ("nothing_found", True)
    assert study.export()[0].raters == {"did not finish": 1}

    client.cookies.update(cookies)
    kinds = [client.post("/api/withdraw", json={}).json()["kind"] for _ in range(2)]
    assert kinds == ["withdrawn", "nothing_found"]
    assert study.export()[0].withdrawn == 1


def test_a_full_study_says_so_before_consent_until_a_block_is_abandoned(start, four):
    study = start(four, ratings_per_clip=1)
    late = study.visitor()
    assert late.get("/api/screen").json()["kind"] == "consent"
    rater = study.join()
    assert late.get("/api/screen").json()["kind"] == "full"
    assert late.post("/api/consent", json={"agree": True}).status_code == 409
    assert rater.get("/api/screen").json()["kind"] == "instructions"
    study.now += 31 * 60
    assert late.get("/api/screen").json()["kind"] == "consent"


def test_people_get_a_page_and_scripts_get_json(start, four):
    visitor = start(four).visitor()
    for address, status in {
        "/progres": 404,
        f"/a/b/{MARKUP}": 404,
        "/static/none.js": 404,
        "/progress": 403,
        "/progress?secret=cut-sho": 403,
        "/?PROLIFIC_PID={{%PROLIFIC_PID%}}": 400,
    }.items():
        response = visitor.get(address)
        assert (response.status_code, response.text[:15]) == (status, "<!doctype html>"), address
        assert "link" in response.text
        assert "<script" not in response.text
        assert "default-src" in response.headers["Content-Security-Policy"]
    for response, status in [
        (visitor.get("/api/none"), 404),
        (visitor.get("/api/consent"), 405),
        (visitor.post("/api/steps/first", json={}), 422),
        (visitor.get("/media/none"), 404),
    ]:
        assert (response.status_code, list(response.json())) == (status, ["error"])


def test_prolific_needs_its_own_id_once_and_says_so_before_consent(start, four):
    study = start(four, prolific=True, completion_code="C0DE")
    rater = study.join("?PROLIFIC_PID=5f8a")
    for query, status, reason in [
        ("", 400, "PROLIFIC_PID"),
        ("?participant=other", 400, "PROLIFIC_PID"),
        ("?PROLIFIC_PID=&participant=other", 400, "PROLIFIC_PID"),
        ("?PROLIFIC_PID=5f8a", 409, "another browser"),
    ]:
        visitor = study.visitor(query)
        for response in (
            visitor.get("/api/screen"),
            visitor.post("/api/consent", json={"agree": True}),
        ):
            assert (response.status_code, reason in response.json()["error"]) == (status, True)

    last = study.go(rater)[-1]
    assert not last["may_begin_anew"]
    assert rater.post("/api/begin", json={}).status_code == 409
    assert rater.get("/api/screen").json() == last
    assert study.export()[0].raters == {"kept": 1}


def test_a_rater_who_joined_before_prolific_was_set_may_finish(start, four):
    cookies = start(four).join("?participant=1").cookies
    study = start(four, prolific=True, completion_code="C0DE")
    client = study.visitor("?participant=1")
    client.cookies = cookies
    assert study.go(client)[-1]["code"] == "C0DE"


@pytest.mark.parametrize("left_at", ["trial", "finished"])
def test_a_second_person_begins_and_cannot_reach_the_firsts_data(start, four, left_at):
    study = start(four, attention_checks=1)
    browser = study.join()
    assert study.go(browser, until=left_at)[-1]["may_begin_anew"]
    (first,) = map(dict, study.raters.database.all("SELECT * FROM raters"))

    assert browser.post("/api/begin", data={"another": "site"}).status_code == 415
    for _ in range(2):
        assert browser.post("/api/begin", json={}).json()["kind"] == "consent"
    assert browser.post("/api/withdraw", json={}).json()["kind"] == "nothing_found"
    browser.post("/api/consent", json={"agree": True})
    screens = study.go(browser)
    assert screens[0]["kind"] == "instructions"
    assert first["receipt"] not in str(screens)
    assert browser.post("/api/withdraw", json={}).json()["kind"] == "withdrawn"
    assert list(map(dict, study.raters.database.all("SELECT * FROM raters"))) == [first]


def test_the_share_done_counts_finished_ratings_up_to_the_target(start, four):
    study = start(four, ratings_per_clip=3, block_size=2, title=MARKUP)
    study.go(study.join())
    study.go(study.join(), attentive=False)
    study.go(study.join(), until="form")
    text = progress_text(study)
    assert "16% done 2 of 12 ratings: 3 for each of 4 questions." in text
    assert "Kept 1 Under way 1 Abandoned 0 Failed attention checks 1" in text
    assert "&lt;script&gt;alert(1)" in text

    study = start(four, block_size=4)
    study.go(study.join())
    assert "100% done 4 of 4 ratings" in progress_text(study)


def test_progress_counts_a_rating_trial_once_however_much_it_asks(start, tmp_path):
    codebook = thinslice.load_benchmark(visit_codebook(tmp_path / "visits"))
    study = start(codebook, ratings_per_clip=2)
    study.go(study.join())
    text = progress_text(study)
    assert "50% done 2 of 4 ratings: 2 for each of 2 clips." in text
    assert "Ratings kept 2 Fewest for a clip 1" in text
