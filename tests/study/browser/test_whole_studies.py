"""Studies in Chromium from consent to the export, which must hold what the rater chose."""

import json
import shutil
import tomllib
from pathlib import Path

import pytest
from playwright.sync_api import expect
from support.rater import MARKUP
from support.study import SCALE, Server, exported, seconds_in, tones_in, visit_codebook, visit_set

import thinslice
from thinslice.study.settings import Scale

CIRCUMPLEX = Path(__file__).resolve().parents[3] / "examples" / "circumplex.toml"
VARIABLES = ["warmth_left", "dominance_left", "warmth_right", "dominance_right"]
# In the order that gives each recording its grey.
IMPRESSIONS = {"warm-up": [4, 4, 4, 4], "ann": [2, 6, 3, 5], "bo": [7, 1, 6, 4]}
READING_MS = 300


def rate_circumplex(rater, heading, played):
    """Give a clip its `IMPRESSIONS`. `played` is a file to keep it in, to tell which it is."""
    page = rater.page
    rater.at(heading)
    rater.look("circumplex-before")
    before_play = [*page.locator("#preview li").all(), page.get_by_text("It plays once")]
    tops = [part.bounding_box()["y"] for part in [*before_play, page.locator("#play")]]
    assert len(tops) == len(VARIABLES) + 2 and tops == sorted(tops)
    played.write_bytes(rater.clip())
    numbers = list(IMPRESSIONS.values())[seconds_in(played)[0]]
    rater.hurry()  # The server holds each answer off until the clip could have ended.
    expect(page.locator("form")).to_be_visible()
    rater.look("circumplex-blank")
    for field, number in zip(page.locator(".field").all(), numbers, strict=True):
        rater.press(field.locator(f"[value='{number}']"), str(number))
        if rater.hand == "keys":
            page.keyboard.press("Tab")
    rater.look("circumplex-rated")
    rater.submit()


def test_a_phone_and_a_keyboard_finish_a_circumplex_study_that_agreement_reads(
    command, arrive, tmp_path
):
    visit_codebook(tmp_path, recordings=IMPRESSIONS)
    (tmp_path / "visits").rename(tmp_path / "videos")
    codebook, played = shutil.copy(CIRCUMPLEX, tmp_path), tmp_path / "played.mp4"
    settings = 'practice = "warm-up"\nattention_checks = 0\nratings_per_clip = 4'
    with Server(codebook, None, tmp_path, settings) as server:
        on_phone = arrive(server.url, "touch", audits=True, patient=True)
        for rater in (on_phone, arrive(server.url, "keys")):
            rater.begin()
            rate_circumplex(rater, "Practice", played)
            rater.at("That was the practice")
            rater.go_on()
            rate_circumplex(rater, "1 of 2", played)
            rate_circumplex(rater, "2 of 2", played)
            rater.form("About you")
            rater.at("Thank you")
        on_phone.page.goto(server.progress)
        expect(on_phone.page.locator("#done")).to_have_text("50% done")
        on_phone.look("progress")

    out = tmp_path / "ratings.csv"
    assert command("study", "export", "--db", server.db, "--out", out).returncode == 0
    rows = exported(out)
    assert len(rows) == 2 * 2 * len(VARIABLES)
    for row in rows:
        assert int(row["rating"]) == IMPRESSIONS[row["recording"]][VARIABLES.index(row["variable"])]
    results = json.loads(command("agreement", out, "--json").stdout)
    for variable in VARIABLES:
        assert [results[variable][key] for key in ("raters", "items", "alpha")] == [2, 2, 1]


def assert_questionnaires_exported(row, rater):
    answers = dict(rater.forms)
    answers["tsis2"] = str(8 - int(answers["tsis2"]))  # It is reversed.
    assert {name: row[name] for name in answers} == answers
    total = sum(int(value) for name, value in answers.items() if name.startswith("tsis"))
    assert int(row["tsis_total"]) == total
    assert float(row["tsis_mean"]) == pytest.approx(total / 7, abs=1e-3)


def assert_played_whole_and_timed(row, choice, seconds):
    assert choice.seconds == pytest.approx(seconds, abs=0.25)
    assert int(row["rt_ms"]) - int(row["decision_ms"]) == pytest.approx(choice.lasted_ms, abs=200)


@pytest.mark.parametrize(
    ("bench", "modality", "hand", "seconds"),
    [
        ("friendbench", "text", "touch", None),
        ("friendbench", "audio", "mouse", 4),
        ("friendbench", "video", "keys", 4),
        ("nest", "video", "touch", 6),
    ],
)
def test_the_export_holds_exactly_what_was_clicked(
    command, start, serve, arrive, scenes, dyads, tmp_path, bench, modality, hand, seconds
):
    data = {"nest": scenes, "friendbench": dyads / "synthetic"}[bench]
    for path in dyads.glob("*/data/text/*.txt"):
        path.write_text(f"{path.read_text()}Speaker 2: {MARKUP} {path.stem[-1]}\n")
    benchmark = thinslice.load_benchmark(bench, data)
    study = start(
        benchmark,
        modalities=[modality],
        block_size=2,
        attention_checks=1,
        reading_seconds=READING_MS / 1000,
        scale=Scale(**tomllib.loads(SCALE)["scale"]),
    )
    rater = arrive(serve(study), hand, audits=modality == "text" or hand == "keys")
    rater.begin("?participant=P17")
    if bench == "friendbench" and modality != "text":
        rater.sound_check()
    rater.practise()
    rater.trial("1 of 2")
    rater.attention_check()
    rater.trial("2 of 2")
    for heading in ("rely on", "describe you", "About you"):
        rater.form(heading)
    rater.at("Thank you")
    rater.look("end")
    code = rater.page.locator("#code").inner_text()
    rater.open_progress(study)
    expect(rater.page.locator("tr", has_text="Ratings kept")).to_contain_text("2")

    out, payments = tmp_path / "human_ratings.csv", tmp_path / "pay.csv"
    export = command("study", "export", "--db", study.db, "--out", out, "--payments", payments)
    assert export.returncode == 0
    questions = {question.id: question for question in benchmark.questions}
    for row, choice in zip(exported(out), rater.trials, strict=True):
        question = questions[row[benchmark.rules.id_column]]
        if modality == "text":
            transcript = benchmark.clips[question.clip_id].transcript.read_text()
            assert choice.seen.split() == transcript.split()
            assert int(row["rt_ms"]) - int(row["decision_ms"]) > 0.9 * READING_MS
        else:
            (file,) = (tmp_path / "study.db-media" / modality).glob(f"{question.clip_id}.*")
            assert choice.seen == file.read_bytes()
            assert_played_whole_and_timed(row, choice, seconds)
        assert question.wording.text == choice.question
        assert question.wording.option_texts[row["response"]] == choice.chosen
        assert int(row["confidence"]) == choice.confidence
        assert int(row["correct"]) == (row["response"] == question.reference)
        assert (row["rater_id"], row["modality"]) == ("R001", modality)
        assert_questionnaires_exported(row, rater)
    assert [(row["platform_id"], row["receipt"]) for row in exported(payments)] == [("P17", code)]

    scores = json.loads(command("ratings", out, "--data", data, "--json").stdout)
    assert scores[modality]["trials"] == 2
    blind = thinslice.Settings(inputs="none")
    run = thinslice.run(benchmark, "baseline:random", tmp_path / "run", blind)
    report = command("report", run.folder, "--ratings", out, "--out", tmp_path / "report.html")
    assert report.returncode == 0


def test_a_reload_a_lost_reply_and_a_restart_lose_and_double_nothing(arrive, dyads, tmp_path):
    settings = 'modalities = "text"\nblock_size = 4\nattention_checks = 0\nreading_seconds = 0\n'
    settings += f'consent = "{MARKUP}"\ncompletion_url = "http://127.0.0.1:1/back?cc=C0DE"\n{SCALE}'
    platform = {"body": "<main><h1>Platform", "content_type": "text/html"}
    with Server("friendbench", dyads, tmp_path, settings) as server:
        rater = arrive(server.url, "keys")
        page = rater.page

        def lose_the_reply():
            page.route("**/api/steps/*", lambda route: (route.fetch(), route.abort()), times=1)

        page.route("**/back?*", lambda route: route.fulfill(**platform))
        rater.begin()
        rater.practise()
        rater.trial("1 of 4")
        rater.at("2 of 4")
        before = page.locator("#transcript").inner_text()
        page.reload()
        rater.trial("2 of 4", before_saving=server.kill)
        assert rater.trials[-1].seen == before
        expect(page.locator("#trouble")).to_be_visible()
        server.start()
        rater.trial("3 of 4", before_saving=lose_the_reply)
        rater.trial("4 of 4")
        for heading in ("rely on", "describe you", "About you"):
            rater.form(heading)
        rater.at("Thank you")
        rater.look("end-with-redirect")
        rater.go_on()
        rater.at("Platform")
        rows = exported(thinslice.export_study(server.db, tmp_path / "out.csv").table)
        for row, choice in zip(rows, rater.trials, strict=True):
            assert choice.chosen.lower().startswith(row["response"][:4])
            assert int(row["confidence"]) == choice.confidence
            assert_questionnaires_exported(row, rater)

        page.goto(server.url)
        page.click("#withdraw")
        rater.at("You have withdrawn")
        assert thinslice.export_study(server.db, tmp_path / "out.csv").trials == 0


def test_a_set_files_spans_are_played_with_their_sound_and_exported(
    command, start, rater_at, tmp_path
):
    set_file = visit_set(tmp_path / "set", cells={"age": "toddler"})
    benchmark = thinslice.load_benchmark(set_file)
    study = start(benchmark, modalities=["video"], sound=True, attention_checks=0)
    rater = rater_at(study, "trial", "1 of 2", "mouse", audits=False)
    rater.trial("1 of 2")
    rater.trial("2 of 2")
    rater.form("rely on")
    rater.form("About you")
    rater.at("Thank you")

    out, played = tmp_path / "ratings.csv", tmp_path / "played.mp4"
    assert command("study", "export", "--db", study.db, "--out", out).returncode == 0
    expected = {"early": ({1}, [400]), "late": ({3, 4}, [800, 1000])}
    for row, choice in zip(exported(out), rater.trials, strict=True):
        played.write_bytes(choice.seen)
        seconds, pitches = expected[row["question_id"]]
        assert (set(seconds_in(played)), tones_in(played)) == (seconds, pitches)
        assert_played_whole_and_timed(row, choice, len(seconds))
        assert int(row["correct"]) == (choice.chosen in ("Adult", "Tense"))
        assert (row["age"], row["tag_age"]) == (rater.forms["age"], "toddler")
    scores = json.loads(command("ratings", out, "--data", set_file, "--json").stdout)
    assert scores["video,audio"]["trials"] == 2
