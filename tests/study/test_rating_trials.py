import contextlib
import hashlib
import json
import logging
import sqlite3
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.sets import dyad_folder, dyad_rows
from support.study import VISIT_QUESTIONS, tones, tones_in, visit_codebook, visit_set

import thinslice
from thinslice.core.errors import InputError
from thinslice.core.records import Wording
from thinslice.media.encoding import wav_bytes
from thinslice.models.prompts.options import listed_options
from thinslice.study import asks, assignment
from thinslice.study.settings import Scale
from thinslice.study.stored import stored_answers, stored_questions
from thinslice.study.workload import describe_workload

STORED = Path(__file__).parents[1] / "stored" / "1"
TIMES = {"rt_ms": 9000, "decision_ms": 7000}
TOY = '"a toy" = "Both look at it."'
ASKS = [
    {
        "type": "choice",
        "question": "What do the two attend to?",
        "options": [
            {"text": "each other", "definition": "Both look at a face."},
            {"text": "a toy", "definition": "Both look at it."},
            {"text": "neither", "definition": ""},
        ],
    },
    {"type": "likert", "question": "How warm is the adult?", "first": 1, "last": 5}
    | {"low": "cold", "high": "warm", "anchors": {"3": "neutral"}},
    {"type": "slider", "question": "Who leads?", "first": -50, "last": 50}
    | {"low": "the child", "high": "the adult", "anchors": {}},
    {"type": "text", "question": "What happens?", "max_length": 500},
]


@pytest.fixture
def codebook(tmp_path):
    """Write a codebook and read it. `start` rates it as text, unless told otherwise."""

    def load(*arguments, **options):
        return thinslice.load_benchmark(visit_codebook(tmp_path / "set", *arguments, **options))

    return load


def answers_of(study, rater=1):
    database = study.raters.database
    return stored_answers(database, rater, stored_questions(database))


def trials_of(screens):
    return [screen for screen in screens if screen["kind"] == "trial"]


def at_first_trial(study):
    """A rater who may now answer their first trial, and the address to send it to."""
    client = study.join()
    screen = study.go(client, until="trial")[-1]
    study.now += 60
    return client, f"/api/steps/{screen['step']}"


def test_a_clip_is_shown_once_with_all_of_the_codebooks_words(start, codebook):
    study = start(codebook(), modalities=[], attention_checks=1)
    screens = study.go(study.join())
    assert [screen["kind"] for screen in screens] == (
        ["instructions", "practice", "ready", "trial", "attention", "trial", "form", "finished"]
    )
    assert "watch 2 short videos" in screens[0]["text"]
    assert "how sure" not in screens[0]["text"]
    assert (screens[1]["asks"], screens[1]["seconds"]) == (ASKS, 6)  # The cartoon.
    assert screens[-2]["heading"] == "About you"
    for screen in trials_of(screens):
        assert (screen["asks"], screen["text"]) == (ASKS, "The adult is on the left.")
        assert (screen["player"], screen["seconds"]) == ("video", 2)
        assert not screen.keys() & {"confidence", "options", "question"}
    assert not any(name in json.dumps(screens) for name in ('"ann', '"bo', "warmth", ".mp4"))


def test_each_answer_is_stored_with_its_window_and_wording(start, codebook):
    benchmark = codebook(["ann"], keys="window = 1")
    study = start(benchmark, practice="ann_0-1")
    client, step = at_first_trial(study)
    assert client.get("/api/screen").json()["transcript"] == "Your turn."
    client.post(step, json={"answers": [1, 5, -50, " =1+1\n<b>笑</b> "]} | TIMES).raise_for_status()
    answers = answers_of(study)
    assert [(answer.question.variable, answer.response) for answer in answers] == [
        ("attention", "a toy"),
        ("warmth", 5),
        ("lead", -50),
        ("notes", "=1+1\n<b>笑</b>"),
    ]
    for answer, asked in zip(answers, benchmark.questions[4:], strict=True):
        question = answer.question
        assert (question.recording, question.start, question.end) == ("ann", 1, 2)
        assert question.wording == asked.wording
        assert (answer.trial, answer.confidence, answer.rt_ms) == (1, None, 9000)


def test_an_answer_that_was_not_on_offer_is_refused(start, codebook):
    study = start(codebook(), max_text_length=5)
    client, step = at_first_trial(study)
    good = [0, 1, 50, "12345"]
    bad_by_place = [
        [-1, 3, "a toy", True, None],
        [0, 6, 3.0, "3", [3]],
        [-51, 51, 0.5, None],
        ["", " \n", "123456", 7, None, "a\0", "\ud83d"],
    ]
    sent = [{"answers": answers} for answers in (None, "0123", {}, good[:3], [*good, 1])]
    sent += [{"answers": good, "rt_ms": -1}, {"choice": 0, "confidence": 1}]
    for place, values in enumerate(bad_by_place):
        sent += [{"answers": [*good[:place], bad, *good[place + 1 :]]} for bad in values]
    for body in sent:
        refusal = client.post(
            step, content=json.dumps(TIMES | body), headers={"content-type": "application/json"}
        )
        assert refusal.status_code == 422, body
    assert answers_of(study) == []
    client.post(step, json={"answers": good} | TIMES).raise_for_status()
    assert [answer.response for answer in answers_of(study)] == ["each other", 1, 50, "12345"]


@given(st.text(st.characters(exclude_categories=["Cs", "Cc"]), min_size=1, max_size=20))
def test_any_script_is_kept_and_fits_the_room_for_it(text):
    text = f"x{text}x"
    assert asks.checked(Wording("q", "", "Why?"), text, "it", len(text)) == text
    assert len(json.dumps(text)) <= len(text) * asks.MAX_BYTES_A_CHARACTER


def test_the_longest_texts_fit_in_a_request(start, codebook):
    questions = "".join(f'[[questions]]\nid = "q{n}"\ntext = "Why?"\n' for n in range(3))
    study = start(codebook(questions=questions), max_text_length=5000)
    client, step = at_first_trial(study)
    body = json.dumps({"answers": ["🙂" * 5000] * 3} | TIMES)
    as_json = {"content-type": "application/json"}
    assert client.post(step, content=body + " " * 9000, headers=as_json).status_code == 413
    client.post(step, content=body, headers=as_json).raise_for_status()
    assert [answer.response for answer in answers_of(study)] == ["🙂" * 5000] * 3


def test_a_long_scale_is_a_slider_unless_the_codebook_says_and_no_model_is_told(codebook):
    scales = ["to = 10", "to = 11", "to = 10, slider = true", "to = 11, slider = false"]
    questions = "".join(
        f'[[questions]]\nid = "q{n}"\ntext = "How?"\nscale = {{ from = 0, {scale} }}\n'
        for n, scale in enumerate(scales)
    )
    wordings = [question.wording for question in codebook(["ann"], questions=questions).questions]
    assert list(map(asks.type_of, wordings)) == ["likert", "slider", "slider", "likert"]
    assert wordings[0].is_like(wordings[2])
    assert listed_options(wordings[2]) == "Rate it with a whole number from 0 to 10."


def test_a_folder_of_sound_files_is_heard(start, tmp_path):
    (tmp_path / "talk.wav").write_bytes(wav_bytes(tones([300, 700])))
    (tmp_path / "sounds.toml").write_text(f'videos = "*.wav"\nwindow = 1\n{VISIT_QUESTIONS}')
    benchmark = thinslice.load_benchmark(tmp_path / "sounds.toml")
    study = start(benchmark, modalities=[], practice="talk_0-1:warmth")
    client = study.join()
    screens = study.go(client, until="trial")
    assert [screen["kind"] for screen in screens].count("sound") == 3
    assert (screens[-1]["player"], screens[-1]["asks"]) == ("audio", ASKS)
    (tmp_path / "sent").write_bytes(client.get(screens[-1]["media"]).content)
    assert tones_in(tmp_path / "sent") == [700]


def test_a_recording_for_practice_is_never_rated(start, codebook):
    benchmark = codebook(keys="window = 1")
    study = start(benchmark, practice="bo")
    practice = study.go(study.join())[1]
    assert (practice["transcript"], practice["asks"]) == ("Hello, bo.", ASKS)
    assert {answer.question.clip_id for answer in answers_of(study)} == {"ann_0-1", "ann_1-2"}
    with pytest.raises(InputError, match="the nearest is ann"):
        start(benchmark, practice="Anne")
    with pytest.raises(InputError, match=r"no question left to rate\. Take out practice"):
        start(benchmark.where({"recording": "bo"}), practice="bo")


def test_clips_are_rated_equally_often_until_the_study_is_full(start, codebook):
    benchmark = codebook(["ann", "bo", "cy"], keys="window = 0.5")
    study = start(benchmark, block_size=3, ratings_per_clip=2)
    database, settings = study.raters.database, study.raters.settings
    for _ in range(8):
        study.join()
        held = assignment.ratings_held(database, settings, study.now)["text"]
        counts = [held[question.id] for question in benchmark.questions]
        assert max(counts) - min(counts) <= 1
    assert set(counts) == {2}
    assert (
        assignment.next_block(study.raters.materials, settings, {"text": held}, study.rng) is None
    )
    for rater in range(1, 9):  # A block's windows are from different recordings.
        items = database.all("SELECT item FROM steps WHERE rater = ? AND kind = 'trial'", rater)
        assert sorted(item.partition("_")[0] for (item,) in items) == ["ann", "bo", "cy"]


@pytest.mark.parametrize(
    ("old", "new", "part"),
    [
        ("to = 5,", "to = 7,", "scale"),
        ('"cold"', '"cool"', "scale"),
        ('"neutral"', '"mixed"', "definitions or anchors"),
        ("at a face", "at the eyes", "definitions or anchors"),
        ("to = 5,", "to = 5, slider = true,", "control"),
        (f'{TOY}, neither = ""', f'neither = "", {TOY}', "order of options"),
    ],
)
def test_what_raters_saw_is_fixed_once_one_has_begun(start, codebook, old, new, part):
    start(codebook(["ann"])).join()
    with pytest.raises(InputError, match=rf"reworded \(other {part}\)\. Raters have begun"):
        start(codebook(["ann"], questions=VISIT_QUESTIONS.replace(old, new)))


def test_a_question_may_be_added_while_a_rater_is_under_way(start, codebook):
    study = start(codebook(["ann"]), ratings_per_clip=1)
    client, step = at_first_trial(study)
    with pytest.raises(InputError, match="other max_text_length"):
        start(codebook(["ann"]), max_text_length=100)
    added = '[[questions]]\nid = "fun"\ntext = "Fun?"\noptions = ["yes", "no"]\n'
    later = start(codebook(["ann"], questions=added + VISIT_QUESTIONS), ratings_per_clip=1)
    later.now = study.now
    returning = later.visitor()
    returning.cookies = client.cookies
    returning.post(step, json={"answers": [0, 2, 3, "Play"]} | TIMES).raise_for_status()
    later.go(later.join())
    variables = [[answer.question.variable for answer in answers_of(later, n)] for n in (1, 2)]
    usual = ["attention", "warmth", "lead", "notes"]
    assert variables == [usual, ["fun", *usual]]


def test_a_tables_open_questions_are_asked_if_it_has_no_others(start, tmp_path):
    benchmark = thinslice.load_benchmark(visit_set(tmp_path / "set", ["transcript"]))
    study = start(replace(benchmark, questions=benchmark.questions[2:]))
    screens = study.go(study.join())
    assert [[ask["type"] for ask in screen["asks"]] for screen in screens if "asks" in screen] == [
        ["text"],
        ["text"],
    ]
    assert "Describe it." not in json.dumps(screens[1])
    assert [answer.question.id for answer in answers_of(study)] == ["open"]


def test_a_mixed_tables_open_questions_are_asked_on_request(start, tmp_path):
    benchmark = thinslice.load_benchmark(visit_set(tmp_path / "set", ["transcript"]))
    study = start(benchmark, open_questions=True)
    study.go(study.join())
    is_typed = {answer.question.id: answer.confidence is None for answer in answers_of(study)}
    assert is_typed == {"early": False, "late": False, "open": True}
    with pytest.raises(InputError, match="has open, now gone"):
        start(benchmark)


def test_open_questions_cannot_join_a_study_of_forced_choices(start, tmp_path):
    benchmark = thinslice.load_benchmark(visit_set(tmp_path / "set", ["transcript"]))
    study = start(benchmark)
    assert len(trials_of(study.go(study.join()))) == 2
    with pytest.raises(InputError, match="another open_questions setting"):
        start(benchmark, open_questions=True)


def test_a_codebook_that_began_as_forced_choices_goes_on_so(start, codebook, monkeypatch):
    with monkeypatch.context() as before:
        before.setattr("thinslice.study.serving.began_with_choices", lambda _: True)
        start(codebook(["ann"])).join()
    study = start(codebook(["ann"]))
    trials = trials_of(study.go(study.join()))
    assert Counter(len(trial["options"]) for trial in trials) == {3: 1, 5: 1, 101: 1}
    assert tuple(study.raters.database.one("PRAGMA user_version")) == (1,)


def test_the_researcher_is_told_what_a_block_takes(start, codebook, caplog):
    design = {"block_size": 3, "ratings_per_clip": 5, "reading_seconds": 1500}
    study = start(codebook(keys="window = 1"), confidence=["Unsure", "Sure"], **design)
    with caplog.at_level(logging.INFO, "thinslice"):
        describe_workload(study.raters.materials, study.raters.settings)
    for said in ("3 of 4 trials: about 75 minutes", "at least 7 raters", "lower block_size"):
        assert said in caplog.text
    assert "confidence is not asked" in caplog.text


def test_a_rater_of_the_first_release_finishes_from_where_they_were(start, tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "study.db")) as old, old:
        old.executescript((STORED / "study.sql").read_text())
        token_hash = hashlib.sha256(b"t" * 43).hexdigest()
        old.execute("UPDATE raters SET token_hash = ? WHERE id = 2", [token_hash])
        (settings,) = old.execute("SELECT value FROM facts WHERE name = 'settings'").fetchone()
    scale = Scale(**json.loads(settings)["scale"])
    study = start(dyad_folder(tmp_path / "set", dyad_rows()[:2]), scale=scale)
    study.now = 900
    client = study.visitor()
    (cookie,) = client.cookies.jar
    cookie.value = "t" * 43
    assert [screen["kind"] for screen in study.go(client)] == (
        ["attention", "attention", "trial", "form", "form", "form", "finished"]
    )
    first, second = answers_of(study, 2)
    assert (first.question.id, first.response, first.rt_ms) == ("sample_001", "familiar", 7921240)
    assert (second.question.id, second.confidence is None) == ("sample_000", False)
    assert tuple(study.raters.database.one("PRAGMA user_version")) == (1,)
