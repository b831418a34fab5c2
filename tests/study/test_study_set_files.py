import json
import shutil
from dataclasses import replace

import pytest
from support.study import seconds_in, tones, tones_in, visit_set

import thinslice
from thinslice.media.encoding import wav_bytes
from thinslice.media.sound import has_sound


@pytest.fixture
def visit(tmp_path):
    """Write a set file and read it."""

    def load(*arguments, **options):
        return thinslice.load_benchmark(visit_set(tmp_path / "set", *arguments, **options))

    return load


def late_clip(study, tmp_path):
    """The file that a new rater is sent for seconds 3 to 5."""
    client = study.join()
    screen = study.go(client, until="trial")[-1]
    assert screen["question"] == "The mood?"
    (tmp_path / "sent").write_bytes(client.get(screen["media"]).content)
    return tmp_path / "sent"


@pytest.mark.parametrize(
    ("media", "settings", "inputs"),
    [
        (["video"], {}, "video"),
        (["video", "audio"], {"sound": True}, "video,audio"),
        (["video"], {"nest_sound": True}, "video,audio"),
        (["audio"], {}, "audio"),
        (["transcript"], {}, "transcript"),
        (["video", "transcript"], {"modalities": ["text"]}, "transcript"),
    ],
)
def test_raters_stand_beside_the_run_with_their_inputs(
    start, visit, command, tmp_path, media, settings, inputs
):
    benchmark = visit(media)
    study = start(benchmark, **{"modalities": []} | settings)
    kinds = {screen["kind"] for screen in study.go(study.join())}
    assert ("sound" in kinds) == ("audio" in inputs)
    ratings = thinslice.export_study(study.db, tmp_path / "set/ratings/human_ratings.csv").table
    scores = json.loads(command("ratings", ratings, "--data", benchmark.set_file, "--json").stdout)
    assert {modality: score["trials"] for modality, score in scores.items()} == {inputs: 2}

    run = thinslice.run(
        benchmark, "baseline:random", tmp_path / "run", thinslice.Settings(inputs=inputs)
    )
    board = thinslice.leaderboard(benchmark, [run.folder])
    places = {(entry.kind, entry.modality) for entry in board.entries}
    assert places == {("people", inputs), ("run", inputs)}
    done = command("report", run.folder, "--ratings", ratings, "--out", tmp_path / "report.html")
    assert done.returncode == 0, done.stderr
    assert "Human rater" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("media", "settings", "pitches"),
    [
        (["video", "audio"], {}, None),
        (["video", "audio"], {"sound": True}, [800, 1000]),
        (["video"], {"sound": True}, [2000, 2000]),
    ],
)
def test_a_span_is_shown_with_the_right_sound(start, visit, tmp_path, media, settings, pitches):
    sent = late_clip(start(visit(media), modalities=[], practice="early", **settings), tmp_path)
    assert seconds_in(sent) == [3] * 5 + [4] * 5
    assert (tones_in(sent) if has_sound(sent) else None) == pitches


@pytest.mark.parametrize(
    ("media", "pitches"),
    [(["audio"], [800, 1000]), (["video", "audio"], [800, 1000]), (["video"], [2000, 2000])],
)
def test_a_span_is_heard_alone(start, visit, tmp_path, media, pitches):
    study = start(visit(media), modalities=["audio"], practice="early")
    assert tones_in(late_clip(study, tmp_path)) == pitches
    assert study.raters.materials.shown["audio"]["late"].seconds == 2


@pytest.mark.parametrize("modality", ["video", "audio"])
def test_an_audio_file_replaced_before_any_rater_is_the_one_heard(start, visit, tmp_path, modality):
    benchmark, settings = visit(), {"modalities": [modality], "sound": True, "practice": "early"}
    start(benchmark, **settings)
    (tmp_path / "set/visit.wav").write_bytes(wav_bytes(tones([500] * 6)))
    assert tones_in(late_clip(start(benchmark, **settings), tmp_path)) == [500, 500]


def test_no_tag_takes_the_place_of_another_column(start, visit, command, tmp_path):
    clashing = ["gender", "Trial", "response", "rater id", "sample_id", "excluded", "visual_aid"]
    cells = {tag: f"the {tag}" for tag in [*clashing, "age", "tag_age", "item"]}
    benchmark = visit(["transcript"], cells)
    study = start(benchmark)
    study.go(study.join())
    done, rows = study.export(keep_excluded=True)
    header = done.table.read_text().splitlines()[0].split(",")
    assert len(header) == len(set(header))
    renamed = {f"tag_{tag}": tag for tag in clashing}
    renamed |= {"tag_tag_age": "age", "tag_age": "tag_age", "item": "item"}
    for row in rows:
        tags = {column: cell for column, cell in row.items() if cell.startswith("the ")}
        assert tags == {column: f"the {tag}" for column, tag in renamed.items()}
    assert [row["trial"] for row in rows] == ["1", "2"]
    scored = command("ratings", done.table, "--data", benchmark.set_file, "--json")
    assert (json.loads(scored.stdout)["transcript"]["trials"], scored.stderr) == (2, "")


def test_a_keyless_set_is_rated_and_exported_after_its_files_are_gone(start, visit, tmp_path):
    study = start(visit(["transcript"], keyed=False))
    study.go(study.join())
    shutil.rmtree(tmp_path / "set")
    rows = study.export()[1]
    assert {(row["question_id"], row["correct"]) for row in rows} == {("early", ""), ("late", "")}
    assert {row["response"] for row in rows} <= {"A", "B"}


@pytest.mark.parametrize("has_options", [True, False])
def test_a_report_compares_a_keyless_tables_raters_with_its_run(
    start, visit, tmp_path, has_options
):
    benchmark = visit(["transcript"], keyed=False)
    run = thinslice.run(benchmark, thinslice.load_model("baseline:random"), tmp_path / "run")
    study = start(benchmark if has_options else replace(benchmark, selection=frozenset({"open"})))
    study.go(study.join())
    page = thinslice.write_report([run], tmp_path / "r.html", ratings=study.export()[0]).read_text()
    assert ("Agreement with and among the raters" in page) == has_options
    assert ("no clip has two raters" in page) != has_options


@pytest.mark.parametrize(
    ("media", "settings", "message"),
    [
        ([], "", "set.toml has no video, audio or transcript"),
        (["audio"], 'modalities = "video"', 'Use modalities = "audio" or "text".'),
        (["transcript"], 'modalities = "audio"', "Free play is rated on text."),
        (["video"], 'modalities = "text"', "thinslice transcribe"),
        (["video"], 'modalities = "text"', "Open questions are not asked, which leaves out 1."),
    ],
)
def test_what_a_set_cannot_give_is_said_at_the_start(command, tmp_path, media, settings, message):
    (tmp_path / "study.toml").write_text(settings)
    options = "--db", tmp_path / "s.db", "--settings", tmp_path / "study.toml", "--port", 0
    done = command("study", "serve", visit_set(tmp_path / "set", media), *options)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
    assert not (tmp_path / "s.db").exists()


def test_a_packages_arms_give_the_modalities_and_their_names(start, visit):
    benchmark = visit(["video", "audio", "transcript"])
    arms = {"words": ("transcript",), "all": ("video", "audio")}
    rules = replace(benchmark.rules, name="not installed", arms=arms)
    study = start(replace(benchmark, rules=rules, set_file=None), modalities=[])
    for _ in arms:
        study.go(study.join())
    rows = study.export()[1]
    assert {(row["modality"], bool(row["vocal_tone"])) for row in rows} == {
        ("words", False),
        ("all", True),
    }
