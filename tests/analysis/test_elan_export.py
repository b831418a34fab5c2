import random
import shutil
from xml.etree import ElementTree

import pytest
from support.coded_runs import QUESTIONS, codebook, coded_run
from support.data import Scripted

import thinslice
from thinslice import InputError, Status
from thinslice.annotation import read_annotations
from thinslice.benchmarks.setfile.key import coders_codes

pytestmark = pytest.mark.usefixtures("ffmpeg")


def marks(path, tier):
    annotations = read_annotations(path).annotations
    return [(mark.start, mark.end, mark.text) for mark in annotations if mark.tier == tier]


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.fixture
def run(tmp_path):
    answers = {
        ("gaze", 2): {"face": 0.5, "away": 0.3, "toy": 0.2},
        ("gaze", 4): "It is hard to say",
        ("warmth", 0): "-1",
        ("warmth", 6): Status.REFUSED,
        ("notes", 2): "<b>R&D</b>\x1b\nnext",
    }
    return coded_run(codebook(tmp_path, recordings=["Zoë #1"]), tmp_path / "run", answers)


def test_each_question_is_a_tier_of_the_model_with_its_codes_on_offer(run, tmp_path, command):
    out = tmp_path / "out" / "model.eaf"
    (tmp_path / "codebook.toml").unlink()
    result = command("export", run, "--out", out)
    assert result.stdout == f"{out}\n"
    assert "2 of 12 annotations are empty" in result.stderr
    assert "1 annotations have characters that XML cannot hold" in result.stderr

    tiers = [(tier.recording, tier.name, tier.coder) for tier in read_annotations(out).tiers]
    assert tiers == [("Zoë #1", name, "model: coder-1b") for name in ("gaze", "warmth", "notes")]
    assert marks(out, "gaze") == [(0, 2, "toy"), (2, 4, "face"), (4, 6, ""), (6, 7, "toy")]
    assert marks(out, "warmth") == [(0, 2, "-1"), (2, 4, "0"), (4, 6, "0"), (6, 7, "")]
    assert marks(out, "notes")[1] == (2, 4, "<b>R&D</b>\\x1b\nnext")
    document = ElementTree.parse(out)
    assert document.find(".//MEDIA_DESCRIPTOR").get("RELATIVE_MEDIA_URL") == "../visits/Zoë #1.mp4"
    assert [
        {value.text: value.get("DESCRIPTION") for value in vocabulary.iter("CVE_VALUE")}
        for vocabulary in document.iter("CONTROLLED_VOCABULARY")
    ] == [
        {"toy": "At any toy", "face": None, "away": None},
        {"-1": "cold", "0": "neutral", "1": None, "2": "warm"},
    ]


@pytest.mark.parametrize(
    "settings",
    [
        "",
        "window = 1",
        "window = 3\nstep = 1",
        "window = 0.7\nstep = 0.3",
        "window = 1\nstep = 2.5",
    ],
)
def test_an_export_reads_back_as_its_run(settings, tmp_path):
    # The lab's own mapping must not apply to the model's tiers.
    questions = QUESTIONS.replace('id = "gaze"', 'id = "gaze"\ntier = "look"\nuncoded = "away"')
    book = codebook(tmp_path, settings, ["day1/a", "day2/a"], questions)
    choose = random.Random(settings).choice
    replies = {"gaze": ["toy", "face", "away", "?"], "warmth": ["-1", "0", "1", "2", "?"]}
    starts = {question.window.start for question in thinslice.load_benchmark(book).questions}
    answers = {(name, start): choose(replies[name]) for name in replies for start in sorted(starts)}
    answers |= {("gaze", 0): "face", ("warmth", 0): "2"}
    run = coded_run(book, tmp_path / "run", answers)
    files = sorted(
        thinslice.export_answers([run], tmp_path / "out" / "m.eaf", unsure=0.5).iterdir()
    )

    expected = {
        (recording, name, start): None if reply == "?" else reply
        for (name, start), reply in answers.items()
        for recording in ("day1/a", "day2/a")
    }
    assert expected == {
        (code.recording, code.variable, code.start): None if code.value is None else str(code.value)
        for code in coders_codes(thinslice.load_benchmark(book), files).codes
        if code.variable != "notes"
    }
    agreement = thinslice.agreement(run, *files).to_dict()
    for name in replies:
        answered = sum(key[1] == name and code is not None for key, code in expected.items())
        result = agreement[name]
        assert (result["raters"], result["items"], result["lone_items"]) == (2, answered, 0)
        assert result["exact_agreement"] == 1


def test_overlapping_windows_go_on_further_tiers(tmp_path):
    run = coded_run(codebook(tmp_path, "window = 4\nstep = 2"), tmp_path / "run")
    out = thinslice.export_answers([run], tmp_path / "m.eaf")
    assert marks(out, "gaze") == [(0, 4, "toy"), (4, 7, "toy")]
    assert marks(out, "gaze #2") == [(2, 6, "toy")]


def test_each_run_and_recording_has_a_file_of_its_own(tmp_path):
    book = codebook(tmp_path, "", ["x/a", "y/a", "X_a"])
    runs = [coded_run(book, tmp_path / name) for name in ("one", "two")]
    assert names_in(thinslice.export_answers(runs[:1], tmp_path / "1" / "m.EAF")) == [
        "m-X_a.EAF",
        "m-x_a-2.EAF",
        "m-y_a.EAF",
    ]
    folder = thinslice.export_answers(runs, tmp_path / "2" / "m.eaf")
    assert len(names_in(folder)) == 6
    tier = read_annotations(folder / "m-two-y_a.eaf").tiers[0]
    assert (tier.coder, tier.media) == ("model: coder-1b (two)", "../visits/y/a.mp4")


def test_only_an_untouched_export_is_replaced(tmp_path, command):
    run = coded_run(codebook(tmp_path, recordings=["a", "b"]), tmp_path / "run")
    out = tmp_path / "out"
    for _ in range(2):
        assert command("export", run, "--out", out / "m.eaf").returncode == 0
    assert names_in(out) == ["m-a.eaf", "m-b.eaf"]

    corrected = (out / "m-b.eaf").read_text().replace(">toy<", ">face<", 1)
    (out / "m-a.eaf").unlink()
    for original in (corrected, "<ANNOTATION_DOCUMENT/>"):
        (out / "m-b.eaf").write_text(original)
        result = command("export", run, "--out", out / "m.eaf")
        assert result.returncode == 2
        assert str(out / "m-b.eaf") in result.stderr
        assert names_in(out) == ["m-b.eaf"]
        assert (out / "m-b.eaf").read_text() == original


def test_unsure_codes_are_marked_on_tiers_of_their_own(run, tmp_path):
    out = thinslice.export_answers([run], tmp_path / "m.eaf", unsure=0.6)
    assert marks(out, "check: gaze") == [
        (2, 4, "face 50%, away 30%"),
        (4, 6, "unparsed: It is hard to say"),
    ]
    assert marks(out, "check: warmth") == [(6, 7, "refused")]
    assert marks(out, "gaze")[1] == (2, 4, "face")


def test_a_video_that_has_moved_is_named(run, tmp_path, command):
    shutil.rmtree(tmp_path / "visits")
    assert "Zoë #1.mp4" in command("export", run, "--out", tmp_path / "m.eaf").stderr
    assert len(marks(tmp_path / "m.eaf", "gaze")) == 4


@pytest.mark.parametrize("name", ["gaze #2", "check: gaze"])
def test_an_id_that_is_another_questions_tier_is_refused(name, tmp_path):
    book = codebook(tmp_path, "", questions=QUESTIONS.replace('"notes"', f'"{name}"'))
    with pytest.raises(InputError, match=f"Change the id '{name}'"):
        thinslice.export_answers([coded_run(book, tmp_path / "run")], tmp_path / "m.eaf")


def test_other_runs_are_refused_before_anything_is_written(run, tmp_path):
    (tmp_path / "q.csv").write_text("q,start,end\nWho?,1,3\n")
    (tmp_path / "set.toml").write_text(
        'table = "q.csv"\nvideo = "visits/Zoë #1.mp4"\n'
        '[columns]\nquestion = "q"\nstart = "start"\nend = "end"'
    )
    other = thinslice.run(
        thinslice.load_benchmark(tmp_path / "set.toml"), Scripted(), tmp_path / "o"
    )
    with pytest.raises(InputError, match="o is not a codebook's run"):
        thinslice.export_answers([run, other], tmp_path / "out" / "m.eaf")
    with pytest.raises(InputError, match="o is not one"):
        thinslice.export_answers([run, other], tmp_path / "out" / "m.csv", unsure=0.5)
    assert not (tmp_path / "out").exists()
