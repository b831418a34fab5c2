import json
import shutil
import sys
import unicodedata

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.data import Scripted, oracle, read_lines, write_lines
from support.sets import COLUMNS, run_with_errors, set_file, table_rows

import thinslice
from thinslice import InputError, Settings, load_benchmark

KEYLESS = COLUMNS.replace('answer = "key"\n', "")
AS_NEST = """
table = "questions.jsonl"
video = "videos/{dataset}/{video_id}.mp4"
shuffle = true
[columns]
id = "question_id"
prefix = "prefix"
question = "question_text"
options = "options"
answer = "ground_truth"
start_frame = "start_frame"
end_frame = "end_frame"
tags = ["subtype"]
"""


def edited(*changes):
    """The usual rows, with the first few changed."""
    rows = table_rows()
    return [row | change for row, change in zip(rows, changes, strict=False)] + rows[len(changes) :]


def test_a_nest_table_through_a_set_file_shows_and_asks_the_same(scenes, tmp_path):
    (scenes / "same.toml").write_text(AS_NEST)
    models, scores = [], []
    for name, benchmark in (
        ("a", load_benchmark("nest", scenes)),
        ("b", load_benchmark(scenes / "same.toml")),
    ):
        models.append(oracle(benchmark, lambda question: "C" in question.id))
        scores.append(thinslice.score(thinslice.run(benchmark, models[-1], tmp_path / name)))
    assert len(models[0].calls) == 5
    for (shown, prompts), (same, same_prompts) in zip(*(m.calls for m in models), strict=True):
        assert prompts == same_prompts
        assert (shown.frames.pixels == same.frames.pixels).all()
    assert scores[0].by["subtype"] == scores[1].by["subtype"]
    assert scores[0].open == scores[1].open


def test_every_command_takes_a_set_file(scenes, tmp_path, command, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (bench := scenes / "same.toml").write_text(f'title = "Play lab"\n{AS_NEST}')
    (tmp_path / "mine.py").write_text(
        "from support.data import Scripted\njudge = Scripted(lambda prompt: '3')"
    )
    (tmp_path / "sweep.toml").write_text(
        'benchmark = "nest/same.toml"\nmodels = "baseline:random"\nframes = 1\nseed = [1, 2]\n'
        'where = {subtype = "age"}'
    )
    model = "--model", "baseline:random", "--frames", 1
    for words in (
        ("check", bench),
        ("run", bench, *model, "--out", "a"),
        ("run", bench, *model, "--seed", 1, "--where", "subtype=age,cause", "--out", "b"),
        ("score", "a"),
        ("compare", "a", "b"),
        ("audit", bench, *model, "--limit", 12),
        ("judge", "a", "--model", "python:mine.py:judge", "--metric", "similarity"),
        ("leaderboard", bench, "a", "b"),
        ("report", "a", "b", "--with-media", "--export", "tables"),
        ("sweep", "sweep.toml"),
    ):
        done = command(*words)
        assert done.returncode == 0, (words, done.stderr)
        assert "NEST" not in done.stdout
    assert (thinslice.score("a").open.similarity, thinslice.score("b").questions) == (3, 9)
    assert thinslice.score("runs/sweep/random-video-1frames-fast-seed2").questions == 5
    page = (tmp_path / "report.html").read_text()
    assert ("Play lab leaderboard" in page, ";base64," in page, "NEST" in page) == (1, 1, 0)


@pytest.mark.parametrize(
    ("columns", "top", "message"),
    [
        (COLUMNS, "shufle = true", "line 3: shufle is not a setting; the nearest is shuffle"),
        (COLUMNS + 'sorce = "vid"', "", "columns.sorce is not a setting; the nearest is source"),
        (COLUMNS + 'source = "vidd"', "", r"columns.source: .*no column vidd.*nearest.* is vid\."),
        (COLUMNS, 'video = "{film}.mp4"', "video: .*table.csv has no column film"),
        (COLUMNS, 'video = "../{vid}.mp4"', "video is '../{vid}.mp4', which leads out"),
        (COLUMNS, 'audio = "/etc/{vid}"', "audio is .* leads out"),
        (COLUMNS, 'video = "{vid.mp4"', "stray brace"),
        (COLUMNS, 'video = "{vid.__class__}"', r"no column vid\.__class__"),
        (COLUMNS + 'answer_index = "key"', "", "both answer and answer_index"),
        (COLUMNS + 'start = "a"\nend_frame = "b"', "", "both seconds and frames"),
        ('options = ["a", "b"]', "", "columns.question is missing"),
        (COLUMNS, "format_version = 2", "Upgrade thinslice"),
    ],
)
def test_a_bad_set_file_is_refused_with_the_place(tmp_path, columns, top, message):
    with pytest.raises(InputError, match=rf"(?s)lab\.toml.*{message}"):
        load_benchmark(set_file(tmp_path, columns=columns, top=top))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"id": "q0"}, "row 2 has the same id; change one, or take id out of lab.toml"),
        ({"key": "D"}, "key is 'D', which is no option; give one of A, B, C"),
        ({"key": "1"}, "use answer_index"),
        ({"key": ""}, "key is blank"),
        ({"key": "A", "b": "A"}, "one option's letter and another's text"),
        ({"b": ""}, "b is blank but a later option is not"),
        ({"b": "", "c": ""}, "only one option"),
        ({"vid": "../../secret"}, "leads out of the data folder"),
        ({"vid": "..\\secret"}, "leads out of the data folder"),
        ({"vid": "x" * 300}, "cannot be a file's path"),
        ({"q": ""}, "q is blank"),
    ],
)
def test_a_bad_row_is_refused_before_any_work(tmp_path, command, change, message):
    bench = set_file(tmp_path, edited({}, change))
    done = command("run", bench, "--model", "baseline:random", "--out", tmp_path / "run")
    assert (done.returncode, (tmp_path / "run").exists()) == (2, False)
    assert "table.csv has rows to correct:\n  - row 3" in done.stderr
    assert message in done.stderr
    assert len(load_benchmark(bench, skip_bad_rows=True).questions) == 11


def test_an_answer_is_a_letter_a_text_or_a_place(tmp_path):
    rows = edited(
        {"key": "(b)"},
        {"key": "a JUMP 1"},
        {"key": "B. A clap 2"},
        {"key": "None", "b": "None", "c": ""},
        {"key": "They wave.", "a": "", "b": "", "c": ""},
    )
    questions = load_benchmark(set_file(tmp_path, rows)).questions
    assert [question.reference for question in questions[:5]] == [*"BCBB", "They wave."]
    assert [len(question.wording.options) for question in questions[:5]] == [3, 3, 3, 2, 0]
    by_place = COLUMNS.replace("answer", "answer_index")
    rows = [row | {"key": place} for row, place in zip(rows, (2, 0, 3), strict=False)]
    with pytest.raises(InputError, match=r"row 4 \(q2\): key is 3, but the row has 3 options"):
        load_benchmark(set_file(tmp_path, rows, by_place))
    questions = load_benchmark(set_file(tmp_path, rows[:2], by_place)).questions
    assert [question.reference for question in questions] == ["C", "A"]


@pytest.mark.parametrize("cell", ['["Yes", "It\'s no"]', "['Yes', \"It's no\"]"])
def test_options_in_one_column_as_json_or_as_pandas_writes_them(tmp_path, cell):
    bench = set_file(tmp_path, [{"q": "Well?", "all": cell}], 'question = "q"\noptions = "all"', "")
    (question,) = load_benchmark(bench).questions
    assert (question.id, question.wording.option_texts) == ("1", {"A": "Yes", "B": "It's no"})


texts = st.text(st.characters(codec="utf-8", exclude_categories=["C", "Z"]), min_size=1)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(texts, st.integers(0, 3)), min_size=1, max_size=6), st.booleans())
def test_any_paths_stay_inside_and_get_clips_of_their_own(tmp_path, places, shuffle):
    rows = [table_rows(1)[0] | {"vid": video, "from": start} for video, start in places]
    top = f'video = "{{vid}}"\nshuffle = {json.dumps(shuffle)}'
    bench = set_file(tmp_path, columns=COLUMNS.replace('id = "id"', 'start = "from"'), top=top)
    write_lines(tmp_path / "table.csv", rows)
    benchmark = thinslice.benchmarks.read_benchmark(bench)
    assert len(benchmark.questions) + len(benchmark.faults) == len(rows)
    for question in benchmark.questions:
        clip = benchmark.clips[question.clip_id]
        assert clip.video.resolve().is_relative_to(tmp_path)
        assert not set(clip.id) & set("/\\")
        assert (clip.span.start if clip.span else 0) == rows[int(question.id) - 1]["from"]
        assert question.wording.option_texts[question.reference] == "A wave 0"


def test_videos_of_one_name_stay_apart_and_decomposed_names_are_found(tmp_path, videos):
    names = ["monday/kid", "friday/kid", "friday/KID", "Zoé"]
    for name in names:
        path = tmp_path / "videos" / unicodedata.normalize("NFD", f"{name}.mp4")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(videos / "fps25.mp4")
    benchmark = load_benchmark(set_file(tmp_path, edited(*({"vid": n} for n in names))[:4]))
    assert len({clip.id.casefold() for clip in benchmark.clips.values()}) == 4
    assert len({clip.source for clip in benchmark.clips.values()}) == 4
    assert all(clip.video.exists() for clip in benchmark.clips.values())


@pytest.mark.parametrize(
    ("start", "end", "frames"),
    [("2", "4", (50, 99)), ("0:02.02", "00:00:04,01", (50, 100)), ("", "1", (0, 24))],
)
def test_a_span_in_seconds_shows_the_frames_that_a_player_would(
    tmp_path, videos, start, end, frames
):
    (tmp_path / "v0.mp4").symlink_to(videos / "fps25.mp4")
    rows = [table_rows()[0] | {"from": start, "to": end}]
    bench = set_file(tmp_path, rows, f'{COLUMNS}start = "from"\nend = "to"', 'video = "{vid}.mp4"')
    model = Scripted()
    thinslice.run(load_benchmark(bench), model, tmp_path / "run", Settings(frames=2))
    assert model.calls[0][0].frames.indices == frames


def test_a_span_past_the_end_is_found(tmp_path, videos):
    (tmp_path / "v0.mp4").symlink_to(videos / "fps25.mp4")
    rows = [table_rows()[0] | {"to": 600}]
    bench = set_file(tmp_path, rows, f'{COLUMNS}end = "to"', 'video = "{vid}.mp4"')
    assert [finding.kind for finding in thinslice.check(bench).findings] == ["past_end"]


@pytest.mark.parametrize("video", ["", 'video = "{vid}.mp4"'])
@pytest.mark.parametrize("in_frames", [False, True])
def test_the_span_of_a_sound_file_is_heard_in_place_of_the_videos(
    tmp_path, ffmpeg, video, in_frames
):
    picture, tone = (
        "color=s=32x32:r=10:d=4",
        "aevalsrc='if(between(t,1,2),sin(2*PI*440*t)/2,0)':d=4",
    )
    ffmpeg("-f", "lavfi", "-i", picture, "-f", "lavfi", "-i", "anullsrc=d=4", tmp_path / "v0.mp4")
    ffmpeg("-f", "lavfi", "-i", tone, tmp_path / "v0.wav")
    span = 'start_frame = "f"\nend_frame = "g"' if in_frames else 'start = "s"\nend = "t"'
    rows = [table_rows()[0] | {"s": 1, "t": 3, "f": 10, "g": 30}]
    bench = set_file(tmp_path, rows, COLUMNS + span, f'audio = "{{vid}}.wav"\n{video}')
    if in_frames and not video:
        with pytest.raises(InputError, match="span in frames but no video"):
            load_benchmark(bench)
        return
    model, inputs = Scripted(), "video,audio" if video else None
    thinslice.run(load_benchmark(bench), model, tmp_path / "run", Settings(inputs=inputs))
    peaks = np.abs(model.calls[0][0].sound.reshape(2, 16_000)[:, 200:-200]).max(1)
    assert peaks == pytest.approx([0.5, 0], abs=0.02)
    assert thinslice.check(bench).ok


def test_an_input_that_the_set_lacks_is_refused(tmp_path):
    benchmark = load_benchmark(set_file(tmp_path, top=""))
    assert thinslice.run(benchmark, Scripted(), tmp_path / "run").is_complete
    with pytest.raises(InputError, match="Play lab has no video"):
        thinslice.run(benchmark, Scripted(), tmp_path / "other", Settings(inputs="video"))


def test_a_keyless_set_is_counted_exported_and_reported(tmp_path, command):
    bench = set_file(tmp_path, columns=KEYLESS)
    replies = {"q0": "B", "q1": "hmm"}
    model = Scripted(lambda prompt: replies.get(prompt.question_id, "A"))
    run = thinslice.run(load_benchmark(bench), model, tmp_path / "run", Settings(inputs="none"))
    score = json.loads(command("score", run.folder, "--json").stdout)
    assert (score["accuracy"], score["interval"], score["keyless"]) == (None, None, True)
    assert score["distribution"] == {"A": 10, "B": 1, "C": 0}
    assert score["distribution_by"]["kind"]["gaze"] == {"A": 5, "B": 0, "C": 0}
    assert "10 (90.9%)" in command("score", run.folder).stdout
    page = thinslice.write_report([run, run], tmp_path / "page.html").read_text()
    assert ("10 (90.9%)" in page, "Accuracy" in page) == (True, False)
    listed = json.loads(page.split('type="application/json">')[1].split("</script>")[0])["texts"]
    assert {"answered", "unparsed", "right", "wrong", "None"} & set(listed) == {
        "answered",
        "unparsed",
    }
    for words in (("compare", run.folder, run.folder), ("train", bench, "--out", tmp_path / "x")):
        assert "has no answer key" in command(*words).stderr

    set_file(tmp_path)  # The key arrives.
    assert thinslice.score(run).accuracy == 3 / 12
    again = thinslice.run(load_benchmark(bench), model, run.folder, Settings(inputs="none"))
    assert again.kept == 12


def test_a_run_outlives_its_set_and_is_not_taken_over_by_another(tmp_path):
    bench = set_file(tmp_path / "data", top='declined = "left out"')
    model = Scripted(lambda prompt: "A" if prompt.question_id == "q0" else "hmm")
    run = thinslice.run(load_benchmark(bench), model, tmp_path / "run")
    other = bench.with_name("other.toml")
    other.write_text(f"shuffle = true\n{bench.read_text()}")
    with pytest.raises(InputError, match=r"data: .*lab\.toml there"):
        thinslice.run(load_benchmark(other), model, run.folder)
    bench.write_text(bench.read_text().replace("Play lab", "Renamed"))
    assert thinslice.run(load_benchmark(bench), model, run.folder).kept == 12
    shutil.rmtree(tmp_path / "data")
    score = thinslice.score(run)
    assert (score.title, score.accuracy, list(score.by)) == ("Renamed", 1, ["kind"])
    assert len(read_lines(run.folder / "answers.jsonl")) == 12


def test_two_sets_with_numbered_rows_are_not_paired(tmp_path):
    numbered, runs = COLUMNS.replace('id = "id"\n', ""), []
    for name, rows in (("a", table_rows()[:6]), ("b", table_rows()[6:])):
        benchmark = load_benchmark(set_file(tmp_path / name, rows, numbered))
        runs.append(run_with_errors(benchmark, tmp_path / f"run-{name}", lambda _: False))
    with pytest.raises(InputError, match="no answered question in common"):
        thinslice.compare(*runs)


def same_question_of_each_video(videos):
    return [table_rows()[0] | {"vid": name, "key": key} for name, key in videos.items()]


def test_moving_numbered_rows_does_not_score_a_run_by_other_clips_keys(tmp_path):
    numbered = COLUMNS.replace('id = "id"\n', "")
    rows = same_question_of_each_video({"v1": "A", "v2": "B"})
    benchmark = load_benchmark(set_file(tmp_path / "a", rows, numbered))
    run = run_with_errors(benchmark, tmp_path / "run", lambda _: False)
    set_file(tmp_path / "a", rows[::-1], numbered)
    assert thinslice.score(run).accuracy == 1

    other = set_file(tmp_path / "b", same_question_of_each_video({"v3": "A", "v4": "B"}), numbered)
    other_run = run_with_errors(load_benchmark(other), tmp_path / "other", lambda _: False)
    with pytest.raises(InputError, match="no answered question in common"):
        thinslice.compare(run, other_run)
    with pytest.raises(InputError, match="has none of the run's questions"):
        thinslice.score(run, data=other)
    entries = thinslice.leaderboard(load_benchmark(other), [run, other_run]).entries
    assert [entry.modality for entry in entries] == ["none", "none, other data"]


def test_a_corrected_source_counts_at_once(tmp_path):
    run = run_with_errors(load_benchmark(set_file(tmp_path)), tmp_path / "run", lambda _: False)
    assert thinslice.score(run).sources == 6
    set_file(tmp_path, columns=f'{COLUMNS}source = "vid"')
    assert set(thinslice.answer_table(run)["source"]) == {f"v{number}" for number in range(6)}


def test_a_quotation_in_a_question_keeps_its_opening_mark(tmp_path):
    benchmark = load_benchmark(set_file(tmp_path, edited({"id": "'-a", "q": "'+1' means what?"})))
    assert benchmark.questions[0].wording.text == "'+1' means what?"
    (tmp_path / "p.csv").write_text("id,prediction\n'-a,A\n")
    assert thinslice.score_predictions(benchmark, tmp_path / "p.csv", allow_missing=True).correct


@pytest.mark.parametrize(
    ("options", "answer", "texts", "right"),
    [
        (["A.M.", "P.M.", "Noon"], "A.M.", ["A.M.", "P.M.", "Noon"], "A"),
        (["A.D.", "B.C.", "C.E."], "b", ["A.D.", "B.C.", "C.E."], "B"),
        (["A: hello", "B: hello", "Nobody"], "B", ["A: hello", "B: hello", "Nobody"], "B"),
        (["A) foo", "B) bar", ""], "B) bar", ["foo", "bar"], "B"),
        (["(A) foo", "(B) bar", None], "bar", ["foo", "bar"], "B"),
        ([1.0, 2.0, 2.5], 2.0, ["1.0", "2.0", "2.5"], "B"),
    ],
)
def test_options_keep_their_text_and_lose_only_letters_and_padding(
    tmp_path, options, answer, texts, right
):
    bench = set_file(tmp_path, columns='question = "q"\noptions = "all"\nanswer = "key"', top="")
    write_lines(tmp_path / "table.csv", [{"q": "When?", "all": options, "key": answer}])
    (question,) = load_benchmark(bench).questions
    assert (list(question.wording.option_texts.values()), question.reference) == (texts, right)


def test_missing_values_as_r_writes_them_are_no_options_and_no_reference(tmp_path):
    rows = edited({"c": "NA"}, {"a": "NA", "b": "NA", "c": "NA", "key": "NA"})
    benchmark = thinslice.benchmarks.read_benchmark(set_file(tmp_path, rows))
    assert len(benchmark.questions[0].wording.options) == 2
    assert benchmark.faults == ("row 3 (q1): key is blank; fill it in",)


def test_json_by_columns_is_refused(tmp_path):
    bench = set_file(tmp_path, columns='question = "q"', top="")
    write_lines(tmp_path / "table.csv", [{"q": {"0": "Who?", "1": "Why?"}}])
    with pytest.raises(InputError, match='orient="records"'):
        load_benchmark(bench)


def test_a_value_with_a_comma_can_be_selected(tmp_path, command):
    bench = set_file(tmp_path, edited({"kind": "wave, clap"}), top="")
    for where, count in (("kind=wave, clap", 1), ("kind=gaze,gesture", 11)):
        out = tmp_path / str(count)
        command("run", bench, "--model", "baseline:random", "--where", where, "--out", out)
        assert thinslice.score(out).questions == count
    assert "its tags: kind" in command("audit", bench, "--where", "sort=gaze").stderr


def test_a_model_that_exits_fails_its_questions(tmp_path):
    model = Scripted(lambda prompt: sys.exit(0))
    outcome = thinslice.run(load_benchmark(set_file(tmp_path, top="")), model, tmp_path / "run")
    assert outcome.statuses == {"failed": 12}
