import json
import logging
import shutil

import numpy as np
import pytest
from support.coders import elan_file
from support.data import Scripted

import thinslice
from thinslice import InputError
from thinslice.benchmarks.setfile.key import coders_codes
from thinslice.media.encoding import write_video

QUESTIONS = """
[[questions]]
id = "attention"
text = "What do the two attend to?"
options = ["each other", "a toy", "neither"]
tier = "JA"
codes = { M = "each other", T = "a toy" }
uncoded = "neither"

[[questions]]
id = "warmth"
text = "How warm is the adult?"
scale = { from = 1, to = 5 }
"""
CODES = {"anna": ("MMT", "135"), "ben": ("MT-", "145"), "cem": ("T-T", "553")}


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    path = tmp_path_factory.mktemp("video") / "v.mp4"
    write_video(path, (np.zeros((16, 16, 3), np.uint8) for _ in range(6)), 2)
    return path


@pytest.fixture
def codebook(video, tmp_path):
    """Write a codebook on a recording of three windows, with these keys at its top."""
    shutil.copy(video, tmp_path / "visit01.mp4")

    def write(top='annotations = "coding"', window="window = 1"):
        path = tmp_path / "codebook.toml"
        path.write_text(f'videos = "*.mp4"\n{window}\n{top}\n{QUESTIONS}')
        return path

    return write


def code(path, whose, **options):
    tiers = {
        name: [(n, n + 1, text) for n, text in enumerate(codes) if text != "-"]
        for name, codes in zip(("JA", "warmth"), CODES[whose], strict=True)
    }
    return elan_file(path, tiers, **options)


def key_of(path):
    key = {}
    for question in thinslice.load_benchmark(str(path)).questions:
        key.setdefault(question.tags["variable"], []).append(question.reference)
    return key


@pytest.mark.parametrize(
    ("coders", "setting", "attention", "warmth", "counts"),
    [
        ("anna ben cem", "", ["each other", None, "a toy"], ["1", "4", "5"], "5 of 6 questions"),
        ("anna ben", "", ["each other", None, None], ["1", None, "5"], "3 (attention 2, warmth 1)"),
        ("anna ben cem", 'key = "unanimous"', [None] * 3, [None] * 3, "split on 6"),
        (
            "anna ben",
            'key_coders = "Ben"',
            ["each other", "a toy", "neither"],
            ["1", "4", "5"],
            "from ben,",
        ),
    ],
)
def test_several_coders_make_one_key(
    codebook, tmp_path, caplog, coders, setting, attention, warmth, counts
):
    for coder in coders.split():
        code(tmp_path / f"coding/visit01_{coder}.eaf", coder)
    with caplog.at_level(logging.INFO, "thinslice"):
        key = key_of(codebook(f'annotations = "coding/*.eaf"\n{setting}'))
    assert key == {"attention": attention, "warmth": warmth}
    assert counts in caplog.text


@pytest.mark.parametrize(
    ("pattern", "name"),
    [
        ("coding/{coder}/*.eaf", "coding/anna/visit01 final [2].EAF"),
        ("**/{coder}_on_{recording}.eaf", "a/b/anna_on_visit01.eaf"),
        (r"coding\\{recording}\\{coder}.eaf", "coding/visit01/anna.eaf"),
    ],
)
def test_a_pattern_names_the_coder_over_the_file(codebook, tmp_path, pattern, name):
    path = code(tmp_path / name, "anna", coder="admin", video="GOPR1.mp4")
    path.with_name(f"._{path.name}").write_bytes(b"\0\5\26\7")
    benchmark = thinslice.load_benchmark(str(codebook(f'annotations = "{pattern}"')))
    for files in (None, [path]):
        codes = coders_codes(benchmark, files).codes
        assert {(code.coder, code.recording) for code in codes} == {("anna", "visit01")}


def test_a_short_annotation_rates_a_whole_recording(codebook, tmp_path):
    elan_file(tmp_path / "coding/visit01.eaf", {"JA": [(0, 2, "m")], "warmth": [(0, 0.2, "4")]})
    (tmp_path / "coding/visit01.pfsx").write_text("<preferences/>")
    assert key_of(codebook(window="")) == {"attention": ["each other"], "warmth": ["4"]}


def test_a_models_export_reads_back_and_never_enters_the_key(codebook, command, tmp_path):
    model = Scripted(lambda prompt: "2" if "warm" in prompt.text else "B")
    thinslice.run(thinslice.load_benchmark(str(codebook(""))), model, run := tmp_path / "run")
    exported = tmp_path / "coding/visit01_model.eaf"
    assert command("export", run, "--out", exported).returncode == 0

    benchmark = thinslice.load_benchmark(str(codebook('annotations = "coding/*_{coder}.eaf"')))
    assert benchmark.is_keyless
    codes = coders_codes(benchmark).codes
    assert [(code.is_model, code.value) for code in codes] == [(True, "a toy")] * 3 + [
        (True, 2)
    ] * 3

    code(tmp_path / "coding/visit01_anna.eaf", "anna")
    assert key_of(codebook())["attention"] == ["each other", "each other", "a toy"]
    assert json.loads(command("score", run, "--json").stdout)["accuracy"] == pytest.approx(1 / 6)


@pytest.mark.parametrize(
    ("top", "message"),
    [
        ('annotations = "codes/*.eaf"', "matches no annotation file"),
        ('annotations = "coding/{rater}.eaf"', "it takes {coder} and {recording}"),
        ('annotations = "other"', "about any of the recordings visit01"),
        ('annotations = "coding"\nkey_coders = ["ana"]', "the coders are 'anna'"),
        ('annotations = "coding"\nkey = "mean"', "'majority' or 'unanimous'"),
    ],
)
def test_a_key_that_cannot_be_made_is_refused(codebook, tmp_path, top, message):
    code(tmp_path / "coding/visit01_anna.eaf", "anna")
    code(tmp_path / "other/visit02_anna.eaf", "anna")
    with pytest.raises(InputError, match=r"codebook\.toml") as error:
        key_of(codebook(top))
    assert message in str(error.value)
