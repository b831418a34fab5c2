"""Coding is a run: asking, resuming, exporting, and scoring once coders' files arrive."""

import json
import shutil

import polars as pl
import pytest
from support.codebooks import NOTES, QUESTIONS, TOP, coder, make_recording, write_codebook
from support.data import Scripted

import thinslice
from thinslice import Answer, InputError, Settings, load_benchmark
from thinslice.analysis.scoring.coded import codes_of
from thinslice.analysis.scoring.runs import ScoredRun
from thinslice.core import files
from thinslice.core.tables.frames import write_frame

ONE_FRAME = Settings(frames=1)
KEYED = TOP + 'annotations = "coding.csv"\n'
# v2 has no warmth, and its last window no code.
CODING = """recording,tier,coder,start,end,text
v1,attention,Ann,0,4,each other
v1,attention,Ann,4,5.4,toy
v1,warmth,Ann,0,2,4
v1,warmth,Ann,2,5.4,1
v2,attention,Ann,0,4,each other
"""


@pytest.fixture(scope="module")
def recording(ffmpeg, tmp_path_factory):
    return make_recording(ffmpeg, tmp_path_factory.mktemp("recording") / "visit.mp4")


@pytest.fixture
def code(tmp_path, recording):
    """Write the codebook, and run a model on it. Gives the model."""

    def call(model=None, settings=ONE_FRAME, out="run", **codebook):
        model = model or coder()
        benchmark = load_benchmark(write_codebook(tmp_path, recording, **codebook))
        assert thinslice.run(benchmark, model, tmp_path / out, settings).is_complete
        return model

    return call


def test_each_window_is_shown_once_in_order_with_all_of_its_questions(code):
    top = TOP + 'instructions = "The adult sits on the left."\n'
    model = code(top=top, questions=QUESTIONS + NOTES)
    assert [shown.frames.indices for shown, _ in model.calls] == [(5,), (15,), (23,)] * 2
    assert {len(prompts) for _, prompts in model.calls} == {3}
    attention, warmth, _ = model.calls[0][1]
    assert "A. each other: They look at one another.\nB. toy\n" in attention.text
    assert warmth.text == (
        "The adult sits on the left.\nQuestion: How warm is the adult?\n"
        "Rate it with a whole number from 1 (cold) to 5 (warm).\n3 = neutral\n"
        "Answer with only the number."
    )


def test_a_keyless_run_is_counted_and_exported_without_its_codebook(code, command, tmp_path):
    def reply(prompt):
        if not prompt.scale:
            return "B"
        if prompt.question_id.startswith("v2"):
            return "I'd say 2 (cool)" if "0-2" in prompt.question_id else "7"
        return Answer(prompt.question_id, probabilities={4: 0.75, 2: 0.25})

    code(Scripted(reply), questions=QUESTIONS + NOTES)
    shutil.rmtree(tmp_path / "visits")
    (tmp_path / "codebook.toml").unlink()

    score = json.loads(command("score", tmp_path / "run", "--json").stdout)
    attention, warmth, notes = score["variables"].values()
    assert score["accuracy"] is None and notes["answered"] == 6
    assert attention["counts"] == {"each other": 0, "toy": 6, "neither": 0}
    assert score["distribution_by"]["variable"]["attention"] == attention["counts"]
    assert [warmth[name] for name in ("answered", "mean", "sd", "mean_expected")] == [
        4,
        3.5,
        1,
        3.5,
    ]
    assert "warmth 4 3.50 1.00 3.50" in " ".join(command("score", tmp_path / "run").stdout.split())

    table = thinslice.answer_table(tmp_path / "run")
    rows = table.select("source", "variable", "start", "end", "choice", "rating", "expected").rows()
    assert rows[6:8] == [
        ("v1", "attention", 4.0, 5.4, "toy", None, None),
        ("v1", "warmth", 4.0, 5.4, "4", 4, 3.5),
    ]
    assert table.filter(variable="warmth")["status"].to_list()[3:] == [
        "answered",
        *["unparsed"] * 2,
    ]


def test_choices_are_numbers_where_all_are_ratings(code, tmp_path):
    mood = '[[questions]]\nid = "mood"\ntext = "Mood?"\nscale = { from = -50, to = 50 }\n'
    code(coder(rating="-12"), questions=mood + NOTES, files=["visits/v1.mp4"])
    choices = thinslice.answer_table(tmp_path / "run")["choice"]
    assert (choices.dtype, choices.to_list()) == (pl.Int64, [-12, None] * 3)
    assert thinslice.score(tmp_path / "run", reparse=True).reparsed.changed == 0


def test_orders_turn_categories_and_leave_scales(code, tmp_path):
    def reply(prompt):
        return "4" if prompt.scale else "toy" if "rotated" in prompt.question_id else "neither"

    model = code(Scripted(reply), Settings(inputs="none", orders=3))
    assert [bool(prompt.scale) for prompt in model.calls[0][1]] == [False, False, False, True]
    assert {found.value for found in codes_of(ScoredRun(tmp_path / "run"))} == {"toy", 4}


def test_a_control_with_other_clips_keeps_each_questions_window(code, tmp_path):
    code(settings=Settings(inputs="none", other_clip=True))
    starts = [found.start for found in codes_of(ScoredRun(tmp_path / "run"))]
    assert starts == [0, 0, 2, 2, 4, 4] * 2


def test_coders_files_and_more_recordings_come_after_the_run(code, command, tmp_path):
    code()
    (tmp_path / "coding.csv").write_text(CODING)
    (tmp_path / "codebook.toml").write_text(KEYED + QUESTIONS)
    score = thinslice.score(tmp_path / "run")
    assert score.accuracy == 5 / 8
    assert {name: rate.accuracy for name, rate in score.by["variable"].items()} == {
        "attention": 4 / 5,
        "warmth": 1 / 3,
    }
    assert (score.variables["warmth"].keyed, score.variables["warmth"].mean_distance) == (3, 2)

    model = code(top=KEYED, files=["visits/v0.MP4"])
    assert {name.partition("_")[0] for name in model.asked} == {"v0"}
    (tmp_path / "coding.csv").write_text(CODING.replace("5.4,1", "5.4,4"))
    assert thinslice.score(tmp_path / "run").accuracy == 7 / 8
    printed = " ".join(command("score", tmp_path / "run").stdout.split())
    assert "attention 9 9 5 4 80.0%" in printed and "covers 8 of the 18 asked" in printed
    refused = command("export", tmp_path / "run", "--out", tmp_path / "coding.csv")
    assert (refused.returncode, "is a file that run needs" in refused.stderr) == (2, True)


def test_changed_words_definitions_or_windows_are_asked_again(code):
    blind = Settings(inputs="none")
    code(settings=blind)
    redefined = QUESTIONS.replace("one another", "faces")
    assert {name[-9:] for name in code(None, blind, questions=redefined).asked} == {"attention"}
    assert len(code(None, blind, top=TOP.replace("2", "3"), questions=redefined).asked) == 8


def test_the_same_codebook_on_other_recordings_is_another_run(code, tmp_path, recording):
    code(settings=Settings(inputs="none"))
    write_codebook(tmp_path / "wave2", recording, files=["visits/v3.mp4"])
    other = load_benchmark(tmp_path / "codebook.toml", tmp_path / "wave2")
    with pytest.raises(InputError, match="holds another run"):
        thinslice.run(other, coder(), tmp_path / "run", Settings(inputs="none"))


def test_compare_and_audit_go_by_variable(code, tmp_path):
    blind = Settings(inputs="none")
    code(settings=blind)
    code(coder("B", "1"), blind, out="other")
    with pytest.raises(InputError, match="Name your coders' files"):
        thinslice.compare(tmp_path / "run", tmp_path / "other")
    (tmp_path / "coding.csv").write_text(CODING)
    (tmp_path / "codebook.toml").write_text(KEYED + QUESTIONS)

    (comparison,) = thinslice.compare(tmp_path / "run", tmp_path / "other")
    assert [(m.name, m.count, round(m.difference, 3)) for m in comparison.measures] == [
        ("accuracy", 8, -0.25),
        ("accuracy: attention", 5, -0.6),
        ("accuracy: warmth", 3, 0.333),
    ]
    benchmark = load_benchmark(tmp_path / "codebook.toml")
    audit = thinslice.audit(benchmark, coder(), tmp_path / "audit", ONE_FRAME)
    rules = [(shortcut.scope, shortcut.rule) for shortcut in audit.shortcuts]
    assert rules == [("attention", "each other"), ("warmth", "1")]
    counts = {control.name: control.count for control in audit.controls}
    assert (counts["blind"], counts["other_clip"], counts["rotated_options"]) == (8, 8, 5)


def test_an_audit_tells_of_its_key_once_and_does_not_miss_its_own_controls(
    command, tmp_path, recording
):
    (tmp_path / "coding.csv").write_text(CODING)
    codebook = write_codebook(tmp_path, recording, top=KEYED)
    done = command("audit", codebook, "--model", "baseline:random", "--out", tmp_path / "audit")
    assert done.stderr.count("The key, from Ann") == 1
    assert "not in the data" not in done.stderr


def test_windows_that_are_gone_are_named_when_a_key_comes(code, command, tmp_path):
    code(settings=Settings(inputs="none"))
    (tmp_path / "coding.csv").write_text(CODING)
    (tmp_path / "codebook.toml").write_text(KEYED.replace("window = 2", "window = 3") + QUESTIONS)
    assert "12 questions are not in the data" in command("score", tmp_path / "run").stderr


@pytest.mark.parametrize("ending", [".csv", ".xlsx", ".parquet", ".jsonl"])
def test_an_export_replaces_an_earlier_one_and_no_other_table(code, tmp_path, ending):
    code(settings=Settings(inputs="none"))
    out = tmp_path / f"codes{ending}"
    write_frame(pl.DataFrame({"video": ["v1"], "warmth": [3], "is_sure": [None]}), out)
    original = out.read_bytes()
    with pytest.raises(InputError, match="not an earlier export"):
        thinslice.export_answers([tmp_path / "run"], out)
    assert out.read_bytes() == original
    out.unlink()
    assert [thinslice.export_answers([tmp_path / "run"], out) for _ in range(2)] == [out, out]


def test_a_sweep_takes_a_codebook(command, tmp_path, recording):
    write_codebook(tmp_path, recording, files=["visits/v1.mp4"])
    sweep = 'benchmark = "codebook.toml"\nmodels = ["baseline:random"]\nframes = [1, 2]\nout = "s"'
    (tmp_path / "sweep.toml").write_text(sweep)
    done = command("sweep", tmp_path / "sweep.toml")
    assert done.returncode == 0, done.stderr
    assert thinslice.answer_table(tmp_path / "s")["status"].to_list() == ["answered"] * 12


def test_footage_needs_consent_to_leave(tmp_path, recording):
    model = coder()
    model.destination = "a provider"
    benchmark = load_benchmark(write_codebook(tmp_path, recording))
    with pytest.raises(InputError, match=r"frames of 6 clips.*--allow-upload"):
        thinslice.run(benchmark, model, tmp_path / "run")
    assert not model.calls


def test_a_hosted_models_reply_is_read_as_a_number(hosted, command, tmp_path, recording):
    server = hosted()
    server.reply = lambda call: "I'd say 2 (cool)." if "Rate it" in call.text else "C"
    codebook = write_codebook(tmp_path, recording, files=["visits/v1.mp4"])
    done = command("run", codebook, *server.arguments, "--frames", 1, "--out", tmp_path / "run")
    assert done.returncode == 0, done.stderr
    assert [found.value for found in codes_of(ScoredRun(tmp_path / "run"))] == ["neither", 2] * 3


def test_an_export_is_imported_as_the_same_codes(code, tmp_path):
    code(coder("B", "2"), Settings(inputs="none"))
    table = thinslice.export_answers([tmp_path / "run"], tmp_path / "codes.xlsx")
    thinslice.import_run(load_benchmark(tmp_path / "codebook.toml"), table, tmp_path / "again")
    assert [found.value for found in codes_of(ScoredRun(tmp_path / "again"))] == ["toy", 2] * 6


def test_a_recording_is_hashed_once_even_without_a_cache(recording, unwritable_cache, monkeypatch):
    monkeypatch.setattr(files, "SETTLED_SECONDS", 0)
    first = files.file_digest(recording)
    monkeypatch.setattr(files.hashlib, "file_digest", None)
    assert files.file_digest(recording) == first


def test_a_benchmarks_dry_run_loads_a_model_only_if_asked(command, tiny, scenes):
    arguments = "run", "nest", "--data", scenes, "--model", tiny("smolvlm"), "--frames", 1
    arguments += ("--limit", 1)
    assert "Loading" not in command(*arguments, "--dry-run").stderr
    assert "Time: about" in command(*arguments, "--dry-run", "--timed").stdout
    assert "--timed needs --dry-run" in command(*arguments, "--timed").stderr


def test_a_dry_run_times_a_local_model_and_keeps_nothing(command, tiny, tmp_path, recording):
    codebook = write_codebook(tmp_path, recording)
    arguments = "run", codebook, "--frames", 1, "--out", tmp_path / "run", "--dry-run"
    done = command(*arguments, "--model", tiny("smolvlm"))
    assert "a clip, timed on 3" in " ".join(done.stdout.split())
    assert not (tmp_path / "run").exists()
    assert not [*(tmp_path / "cache").glob("encodings/*"), *(tmp_path / "cache").glob("prefixes/*")]
    model = coder()
    assert thinslice.estimate(load_benchmark(codebook), model, timed=True).timing is None
    assert not model.calls
