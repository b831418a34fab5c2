import json
import shutil
import tomllib
from pathlib import Path

import pytest
from playwright.sync_api import expect
from support.rater import MARKUP
from support.study import SCALE, Server, exported, seconds_in, tones_in, visit_codebook, visit_set

import thinslice

CIRCUMPLEX = Path(__file__).resolve().parents[3] / "examples" / "circumplex.toml"


def test_a_rater_on_a_phone_finishes_a_circumplex_study_that_agreement_reads(
    command, start, serve, arrive, tmp_path
):
    visit_codebook(tmp_path)
    (tmp_path / "visits").rename(tmp_path / "videos")
    benchmark = thinslice.load_benchmark(shutil.copy(CIRCUMPLEX, tmp_path))
    variables = ["warmth_left", "dominance_left", "warmth_right", "dominance_right"]
    study = start(benchmark, modalities=["video"], attention_checks=0)
    rater = arrive(serve(study), "touch", audits=True)
    page, played, tapped = rater.page, tmp_path / "played.mp4", {}

    def rate(heading):
        rater.at(heading)
        rater.look("ratings-before")
        before_play = [*page.locator("#preview li").all(), page.get_by_text("It plays once")]
        tops = [part.bounding_box()["y"] for part in [*before_play, page.locator("#play")]]
        assert len(tops) == 6 and tops == sorted(tops)
        played.write_bytes(rater.clip())
        rater.hurry()
        numbers = {variable: rater.rng.randint(1, 7) for variable in variables}
        for field, number in zip(page.locator(".field").all(), numbers.values(), strict=True):
            field.locator(f"[value='{number}']").tap()
        rater.look("ratings")
        rater.submit()
        return numbers

    rater.begin()
    rate("Practice")
    rater.at("That was the practice")
    rater.look("ready")
    rater.go_on()
    for heading in ("1 of 2", "2 of 2"):
        numbers = rate(heading)
        recording = ("ann", "bo")[seconds_in(played)[0]]  # Each has a grey of its own.
        tapped |= {(recording, variable): number for variable, number in numbers.items()}
    rater.form("About you")
    rater.at("Thank you")
    rater.look("end")

    rows = study.export()[1]
    assert {(row["recording"], row["variable"]): int(row["rating"]) for row in rows} == tapped
    study.go(study.join())  # Agreement takes two.
    out = tmp_path / "ratings.csv"
    assert command("study", "export", "--db", study.db, "--out", out).returncode == 0
    results = json.loads(command("agreement", out, "--json").stdout)
    for variable in variables:
        assert (results[variable]["raters"], results[variable]["items"]) == (2, 2)


@pytest.mark.parametrize(
    ("bench", "modality", "hand"),
    [
        ("friendbench", "text", "keys"),
        ("friendbench", "audio", "mouse"),
        ("friendbench", "video", "keys"),
        ("nest", "video", "touch"),
    ],
)
def test_the_export_holds_exactly_what_was_clicked(
    command, start, serve, arrive, scenes, dyads, tmp_path, bench, modality, hand
):
    data = {"nest": scenes, "friendbench": dyads / "synthetic"}[bench]
    for path in dyads.glob("*/data/text/*.txt"):
        path.write_text(f"{path.read_text()}Speaker 2: {MARKUP} {path.stem[-1]}\n")
    benchmark = thinslice.load_benchmark(bench, data)
    settings = {"block_size": 2, "attention_checks": 1, "reading_seconds": 0.5}
    study = start(benchmark, modalities=[modality], **settings, **tomllib.loads(SCALE))
    rater = arrive(serve(study), hand, audits=modality == "text" or hand == "touch")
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
    code = rater.page.locator("#code").inner_text()
    rater.page.goto(f"{rater.url}progress?secret={study.raters.database.fact('progress_secret')}")
    expect(rater.page.locator("tr", has_text="Ratings kept")).to_contain_text("2")
    rater.look("progress")

    out, payments = tmp_path / "human_ratings.csv", tmp_path / "pay.csv"
    assert (
        command(
            "study", "export", "--db", study.db, "--out", out, "--payments", payments
        ).returncode
        == 0
    )
    questions = {question.id: question for question in benchmark.questions}
    scale = {name: int(value) for name, value in rater.forms.items() if name.startswith("tsis")}
    scale["tsis2"] = 8 - scale["tsis2"]
    for row, (seen, text, chosen, confidence) in zip(exported(out), rater.trials, strict=True):
        question = questions[row[benchmark.rules.id_column]]
        if modality == "text":
            assert seen.split() == benchmark.clips[question.clip_id].transcript.read_text().split()
        else:
            (file,) = (tmp_path / "study.db-media" / modality).glob(f"{question.clip_id}.*")
            assert seen == file.read_bytes()
        key = next(option.key for option in question.wording.options if option.text == chosen)
        assert (question.wording.text, row["response"], row["confidence"]) == (
            text,
            key,
            str(confidence),
        )
        assert (row["rater_id"], row["modality"], row["correct"]) == (
            "R001",
            modality,
            str(int(key == question.reference)),
        )
        length = {"text": 500, "audio": 4000, "video": 4000 if bench == "friendbench" else 6000}[
            modality
        ]
        assert int(row["rt_ms"]) - int(row["decision_ms"]) > 0.9 * length
        assert {name: row[name] for name in rater.forms} == rater.forms | {
            k: str(v) for k, v in scale.items()
        }
        assert (int(row["tsis_total"]), float(row["tsis_mean"])) == (
            sum(scale.values()),
            pytest.approx(sum(scale.values()) / 7, abs=1e-3),
        )
    assert [(row["platform_id"], row["receipt"]) for row in exported(payments)] == [("P17", code)]
    assert (
        json.loads(command("ratings", out, "--data", data, "--json").stdout)[modality]["trials"]
        == 2
    )
    run = thinslice.run(
        benchmark, "baseline:random", tmp_path / "run", thinslice.Settings(inputs="none")
    )
    assert (
        command("report", run.folder, "--ratings", out, "--out", tmp_path / "r.html").returncode
        == 0
    )


def test_a_reload_a_lost_reply_and_a_restart_lose_and_double_nothing(arrive, dyads, tmp_path):
    settings = 'modalities = "text"\nblock_size = 4\nattention_checks = 0\nreading_seconds = 0\n'
    settings += f'consent = "{MARKUP}"\ncompletion_url = "http://127.0.0.1:1/back?cc=C0DE"'
    with Server("friendbench", dyads, tmp_path, settings) as server:
        rater = arrive(server.url, "keys")
        page = rater.page
        page.route(
            "**/back?*",
            lambda route: route.fulfill(body="<main><h1>Platform", content_type="text/html"),
        )
        rater.begin()
        rater.practise()
        rater.trial("1 of 4")
        rater.at("2 of 4")
        before = page.locator("#transcript").inner_text()
        page.reload()
        rater.trial("2 of 4", server.kill)
        assert rater.trials[-1][0] == before
        expect(page.locator("#trouble")).to_be_visible()
        rater.look("offline")
        server.start()
        # The server stores this answer, and the browser never hears so.
        rater.trial(
            "3 of 4",
            lambda: page.route("**/api/steps/*", lambda r: (r.fetch(), r.abort()), times=1),
        )
        rater.trial("4 of 4")
        rater.form("rely on")
        rater.form("About you")
        rater.at("Thank you")
        rater.go_on()
        rater.at("Platform")
        rows = exported(thinslice.export_study(server.db, tmp_path / "out.csv").table)
        assert [(row["response"][:4], int(row["confidence"])) for row in rows] == [
            (t[2][:4].lower(), t[3]) for t in rater.trials
        ]

        page.goto(server.url)
        page.click("#withdraw")
        rater.at("You have withdrawn")
        assert thinslice.export_study(server.db, tmp_path / "out.csv").trials == 0


def test_a_set_files_spans_are_played_with_their_sound_and_exported(
    command, start, serve, arrive, tmp_path
):
    set_file = visit_set(tmp_path / "set", cells={"age": "toddler"})
    benchmark = thinslice.load_benchmark(set_file)
    study = start(benchmark, modalities=["video"], sound=True, attention_checks=0)
    rater = arrive(serve(study), "mouse")
    study.go(client := study.join(), until="trial")
    rater.take_over(client, "1 of 2")
    rater.trial("1 of 2")
    rater.trial("2 of 2")
    rater.form("rely on")
    rater.form("About you")
    rater.at("Thank you")

    out, played = tmp_path / "ratings.csv", tmp_path / "played.mp4"
    assert command("study", "export", "--db", study.db, "--out", out).returncode == 0
    expected = {"early": ({1}, [400]), "late": ({3, 4}, [800, 1000])}
    for row, (clip, _, chosen, _) in zip(exported(out), rater.trials, strict=True):
        played.write_bytes(clip)
        seconds, pitches = expected[row["question_id"]]
        assert (set(seconds_in(played)), tones_in(played)) == (seconds, pitches)
        assert int(row["rt_ms"]) - int(row["decision_ms"]) > 900 * len(seconds)
        assert row["correct"] == str(int(chosen in ("Adult", "Tense")))
        assert (row["age"], row["tag_age"]) == (rater.forms["age"], "toddler")
    scores = json.loads(command("ratings", out, "--data", set_file, "--json").stdout)
    assert scores["video,audio"]["trials"] == 2
