"""`agreement` between models and coders: runs, exports, timed codes, and the verdict."""

import json
import shutil

import numpy as np
import polars as pl
import pytest
from support import examples, sets
from support.coded_runs import QUESTIONS, codebook, coded_run

import thinslice
from thinslice.analysis.agreement.verdicts import verdict_from
from thinslice.core.errors import InputError
from thinslice.report.views.agreement import agreement_sections
from thinslice.stats.agreement import cohen_kappa

# Each recording has the windows 0-2, 2-4, 4-6 and 6-7 s.
MODEL = {("gaze", 2): "face", ("gaze", 4): "away", ("gaze", 6): "?!", ("warmth", 2): "2"}
ANNA = [(0, 2.2, "toy"), (2.2, 5.9, "face"), (5.9, 7, "away")]
BEN = [(0, 1.7, "toy"), (1.7, 4.1, "face"), (4.1, 7, "away")]


def write(path, header, rows):
    path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]))
    return path


def timed(path, marks, recordings="ab", tier="gaze"):
    rows = [(name, tier, path.stem, *mark) for name in recordings for mark in marks]
    return write(path, "recording,tier,coder,start,end,text", rows)


@pytest.fixture(scope="module")
def coded(ffmpeg, tmp_path_factory):
    """A folder with a codebook of two recordings, and its run."""
    folder = tmp_path_factory.mktemp("coded")
    coded_run(codebook(folder, recordings="ab"), folder / "run", MODEL)
    return folder


@pytest.mark.parametrize("form", ["run", "run without its codebook", ".csv", ".xlsx", ".eaf"])
def test_a_run_and_its_exports_meet_timed_codes_window_by_window(coded, tmp_path, command, form):
    coders = timed(tmp_path / "anna.csv", ANNA), timed(tmp_path / "ben.csv", BEN)
    model, set_file = coded / "run", None
    if form.startswith("."):
        (model := tmp_path / "exported").mkdir()
        assert command("export", coded / "run", "--out", model / f"codes{form}").returncode == 0
        set_file = coded / "codebook.toml" if form == ".eaf" else None
    elif form != "run":
        model = coded_run(codebook(tmp_path, recordings="ab"), tmp_path / "run", MODEL)
        (tmp_path / "codebook.toml").unlink()
        shutil.rmtree(tmp_path / "visits")
    result = thinslice.agreement(model, *coders, set_file=set_file)
    (name, gaze), *others = result.variables.items()
    assert (name, others, gaze.raters, gaze.items, gaze.recordings) == ("gaze", [], 3, 8, 2)
    assert [(pair.items, pair.exact_agreement) for pair in gaze.pairs] == [
        (8, 0.75),
        (6, pytest.approx(2 / 3)),
        (6, 1),
    ]
    assert list(gaze.blanks.values()) == [2]
    assert gaze.kappa_interval is None
    assert any("at least 5 recordings" in note for note in gaze.notes)
    assert gaze.models[0].verdict == "cannot tell"
    assert "leaves out the 2" in gaze.models[0].sentence


@pytest.mark.parametrize(
    ("header", "item"),
    [
        ("video,start,end", lambda name, start: (f"{name.upper()}.mp4", start, start + 2)),
        ("recording,onset_ms", lambda name, start: (name, 1000 * start)),
        ("clip_id", lambda name, start: (f"{name}_{start}-{min(7, start + 2)}",)),
    ],
)
def test_a_table_names_a_runs_windows_in_any_way(coded, tmp_path, header, item):
    warmth = {0: 0, 2: 1, 4: 0, 6: -1}
    rows = [(*item(name, start), warmth[start]) for name in "ab" for start in warmth]
    table = write(tmp_path / "anna.csv", f"{header},Warmth", rows)
    result = thinslice.agreement(coded / "run", table).variables["warmth"]
    assert (result.kind, result.items, result.rater_names) == ("scale", 8, ["anna", "model: run"])
    assert result.kappa == pytest.approx(cohen_kappa([0, 1, 0, -1], [0, 2, 0, 0], weighted=True))
    assert "only one coder" in result.models[0].sentence


def test_a_value_that_the_codebook_lacks_is_refused(coded, tmp_path):
    table = write(tmp_path / "anna.csv", "recording,start,end,warmth", [("a", 0, 2, 7)])
    with pytest.raises(InputError, match=r"(?s)from -1 to 2.*row 2: anna has '7'"):
        thinslice.agreement(coded / "run", table)


def test_the_codebook_brings_its_coders_and_their_mapping(ffmpeg, tmp_path):
    mapped = QUESTIONS.replace('id = "gaze"', 'id = "gaze"\ntier = "look"\ncodes = { T = "toy" }')
    timed(tmp_path / "anna.csv", [(0, 2.2, "T"), *ANNA[1:], (7, 30, "away")], tier="look")
    timed(tmp_path / "ben.csv", BEN, recordings="a", tier="look")
    path = codebook(tmp_path, 'window = 2\nannotations = "*.csv"', "ab", mapped)
    result = thinslice.agreement(set_file=path)
    gaze = result.variables["gaze"]
    assert (gaze.items, gaze.lone_items, gaze.exact_agreement) == (4, 4, 0.75)
    assert gaze.confusion[0].labels == ["toy", "face", "away"]
    assert gaze.confusion[0].counts == [[1, 0, 0], [0, 1, 1], [0, 0, 1]]
    assert any("ben did not code gaze in b" in note for note in result.notes)
    assert any("past" in note for note in result.notes)


@pytest.mark.parametrize("with_tiers", [True, False])
def test_timed_codes_with_no_codebook_get_even_windows(tmp_path, with_tiers):
    files = timed(tmp_path / "anna.csv", ANNA, "a"), timed(tmp_path / "ben.csv", BEN, "a")
    if not with_tiers:
        for file, marks in zip(files, (ANNA, BEN), strict=True):
            write(file, "video,start,end,gaze", [("a", *mark) for mark in marks])
    result = thinslice.agreement(*files)
    assert "windows of 1 s" in result.notes[0]
    assert (result.variables["gaze"].items, result.variables["gaze"].exact_agreement) == (7, 5 / 7)
    assert thinslice.agreement(*files, window=3.5).variables["gaze"].items == 2


def test_runs_of_any_benchmark_beside_a_studys_raters(tmp_path):
    benchmark = thinslice.load_benchmark(sets.set_file(tmp_path))
    right = sets.run_with_errors(benchmark, tmp_path / "right", lambda question: False)
    erring = sets.run_with_errors(benchmark, tmp_path / "erring", lambda q: q.id == "q1")
    export = thinslice.export_answers([right], tmp_path / "right.csv")
    runs = thinslice.agreement(right, erring, export).variables["response"]
    assert [pair.exact_agreement for pair in runs.pairs] == [11 / 12, 1, 11 / 12]
    assert (runs.recordings, runs.models) == (6, [])

    rows = [
        (rater, question.id, modality, question.reference, 3, 900)
        for modality, raters in {"video": ["R1", "R2"], "audio": ["R3", "R4"]}.items()
        for rater in raters
        for question in benchmark.questions
    ]
    study = write(tmp_path / "study.csv", "rater_id,question_id,modality,response,age,rt_ms", rows)
    variables = thinslice.agreement(study, right, erring).variables
    assert list(variables) == ["response (video)", "response (audio)"]
    audio = variables["response (audio)"]
    assert audio.rater_names == ["R3", "R4", "model: right", "model: erring"]
    assert [model.difference < 0 for model in audio.models] == [False, True]
    assert thinslice.agreement(study).variables["response (audio)"].items == 12


@pytest.mark.parametrize(
    ("interval", "verdict"),
    [
        ((-0.05, 0.04), "as well"),
        ((0.02, 0.2), "as well"),
        ((-0.3, 0.3), "cannot tell"),
        ((-0.08, -0.01), "slightly less well"),
        ((-0.3, -0.01), "less well"),
        (None, "cannot tell"),
    ],
)
def test_the_verdict_follows_the_interval(interval, verdict):
    assert verdict_from(interval) == verdict


def simulated(folder, errors, recordings=20, windows=60, shares=(0.4, 0.3, 0.3)):
    """A table in which each rater errs at their own rate, and more so in some recordings."""
    rng = np.random.default_rng(0)
    rows = []
    for recording in range(recordings):
        hardness = rng.uniform(0.2, 1.8)
        for window in range(windows):
            truth = rng.choice(len(shares), p=shares)
            for rater, rate in errors.items():
                code = (
                    rng.choice(len(shares), p=shares) if rng.random() < rate * hardness else truth
                )
                rows.append((f"v{recording}", f"w{recording}.{window}", rater, f"code {code}"))
    return write(folder / "simulated.csv", "recording,item,rater,gaze", rows)


def test_each_model_gets_its_own_verdict(tmp_path, command):
    table = simulated(tmp_path, {"anna": 0.15, "ben": 0.15, "good": 0.1, "poor": 0.5})
    done = command("agreement", table, "--model", "good,poor", "--out", tmp_path / "table.csv")
    assert "good agrees with the coders as well as they agree with each other" in done.stdout
    assert "poor agrees with the coders less well than they agree with each other" in done.stdout
    written = pl.read_csv(tmp_path / "table.csv")
    assert written["verdict"].drop_nulls().to_list() == ["as well", "less well"]
    kappas = dict(zip(written["comparison"], written["kappa"], strict=True))
    with_coders = (kappas["anna and model: poor"] + kappas["ben and model: poor"]) / 2
    assert written["difference"][-1] == pytest.approx(with_coders - kappas["anna and ben"])


@pytest.mark.parametrize(("windows", "verdict"), [(2, "cannot tell"), (30, "as well")])
def test_perfect_agreement_on_little_shows_little(tmp_path, windows, verdict):
    table = simulated(tmp_path, {"anna": 0, "ben": 0, "Model": 0}, recordings=5, windows=windows)
    gaze = thinslice.agreement(table).variables["gaze"]
    assert (gaze.kappa, gaze.models[0].verdict) == (1, verdict)
    assert gaze.kappa_interval[0] < 0.99


def test_a_model_is_compared_on_the_items_that_were_coded_twice(tmp_path):
    rows = [(item, "ab"[item % 2], "ab"[item % 2], "ab"[item % 2]) for item in range(10)]
    rows += [(item, "a", "", "b") for item in range(10, 40)]
    table = write(tmp_path / "some.csv", "item,anna,ben,model", rows)
    (model,) = thinslice.agreement(table).variables["rating"].models
    assert (model.items, model.kappa, model.difference) == (10, 1, 0)


def test_intervals_widen_where_recordings_differ(tmp_path):
    table = simulated(tmp_path, {"anna": 0.4, "ben": 0.4})
    pl.read_csv(table).drop("recording").write_csv(tmp_path / "flat.csv")
    by_recording, by_item = (
        np.ptp(thinslice.agreement(path).variables["gaze"].kappa_interval)
        for path in (table, tmp_path / "flat.csv")
    )
    assert by_recording > 1.5 * by_item


@pytest.mark.parametrize(
    ("shares", "rate", "words"),
    [
        ((0.95, 0.05), 0.3, '"code 1" is rare'),
        ((0.5, 0.48, 0.02), 0.5, "about rare codes"),
        ((0.5, 0.5), 0.3, None),
    ],
)
def test_a_rare_code_is_noted(tmp_path, command, shares, rate, words):
    table = simulated(tmp_path, {"anna": rate, "ben": rate}, recordings=8, shares=shares)
    notes = json.loads(command("agreement", table, "--json").stdout)["gaze"]["notes"]
    assert [words in note and "misleading" in note for note in notes] == ([True] if words else [])


@pytest.mark.parametrize("categories", [3, 9, 14])
def test_the_view_fits_80_columns(tmp_path, capsys, categories):
    from thinslice.cli.printing import print_section

    errors = dict.fromkeys(["anna", "ben", "model"], 0.3)
    table = simulated(tmp_path, errors, recordings=5, shares=[1 / categories] * categories)
    table.write_text(table.read_text().replace("code ", "a rather long name of code "))
    for section in agreement_sections(thinslice.agreement(table), 80):
        print_section(section)
    lines = capsys.readouterr().out.splitlines()
    assert max(map(len, lines)) <= 80
    assert any(line.startswith("Cohen's κ") for line in lines)


def test_a_labs_codes_are_mapped_once_and_a_models_never(ffmpeg, tmp_path):
    reverse = 'id = "warmth"\ncodes = { "2" = "-1", "1" = "0", "0" = "1", "-1" = "2" }'
    questions = QUESTIONS.replace('id = "warmth"', reverse)
    marks = [(0, 2, 1), (2, 4, -1), (4, 6, 1), (6, 7, 1)]
    ben = timed(tmp_path / "ben.csv", marks, "a", "warmth")
    anna = write(tmp_path / "anna.csv", "video,start,end,warmth", [("a", *mark) for mark in marks])
    path = codebook(tmp_path, 'window = 2\nannotations = "ben.csv"', questions=questions)
    run = coded_run(path, tmp_path / "run", {("warmth", 2): "2"})
    warmth = thinslice.agreement(run, anna, ben).variables["warmth"]
    assert (warmth.raters, warmth.exact_agreement) == (3, 1)
    assert thinslice.agreement(run).variables["warmth"].rater_names == ["ben", "model: run"]
    (entry,) = thinslice.leaderboard(thinslice.load_benchmark(path), [run]).entries
    assert entry.trials == 4  # Nobody coded the other variable.


def test_unmarked_time_is_missing_on_a_scale(tmp_path):
    anna = timed(tmp_path / "anna.csv", [(0, 2, 1), (2, 4, 5), (5, 6, 3)], "a", "warmth")
    ben = timed(tmp_path / "ben.csv", [(0, 2, 1), (2, 6, 4)], "a", "warmth")
    warmth = thinslice.agreement(anna, ben).variables["warmth"]
    assert (warmth.kind, warmth.items, warmth.blanks) == ("scale", 5, {"anna": 1})


def test_the_manuals_example_gives_what_it_shows(tmp_path, command, monkeypatch):
    page = examples.DOCS / "agreement.md"
    examples.write_files(page, tmp_path)
    monkeypatch.chdir(tmp_path)
    shown = page.read_text().partition("$ thinslice agreement gaze.csv")[2].partition("```")[0]
    assert command("agreement", "gaze.csv").stdout.split() == shown.split()


@pytest.mark.parametrize(("bens_change", "items"), [(7, 5), (8, 10)])
def test_one_boundary_that_differs_makes_a_table_timed_codes(tmp_path, bens_change, items):
    rows = []
    for coder, change in {"anna": 7, "ben": bens_change}.items():
        marks = [(0, 1, "x"), (1, 3, "y"), (3, 4, "x"), (4, change, "y"), (change, 10, "x")]
        rows += [("a", coder, *mark) for mark in marks]
    table = write(tmp_path / "both.csv", "video,coder,start,end,gaze", rows)
    assert thinslice.agreement(table).variables["gaze"].items == items


def test_a_file_for_each_coder_and_recording(tmp_path):
    for name in ("v1_anna", "v1_ben", "v2_anna", "v2_ben"):
        write(tmp_path / f"{name}.csv", "start,end,gaze", [(0, 1, "toy"), (1, 2, "face")])
    gaze = thinslice.agreement(tmp_path).variables["gaze"]
    assert (gaze.rater_names, gaze.items, gaze.recordings) == (["anna", "ben"], 4, 2)


def test_an_event_that_one_coder_missed_is_a_disagreement(tmp_path):
    marks = [(0, 1, "x"), (2, 4, "y"), (7, 10, "x")]
    rows = [("a", "anna", *mark) for mark in marks] + [("a", "ben", *mark) for mark in marks[::2]]
    table = write(tmp_path / "both.csv", "video,coder,start,end,gaze", rows)
    assert thinslice.agreement(table).variables["gaze"].exact_agreement == pytest.approx(0.8)


def test_a_codebook_serves_without_its_videos(tmp_path):
    set_file = tmp_path / "codebook.toml"
    set_file.write_text(f'videos = "elsewhere/*.mp4"\nwindow = 2\n{QUESTIONS}')
    coders = timed(tmp_path / "anna.csv", ANNA), timed(tmp_path / "ben.csv", BEN)
    result = thinslice.agreement(*coders, set_file=set_file)
    assert (result.variables["gaze"].items, result.variables["gaze"].exact_agreement) == (8, 0.75)
    assert any("up to each recording's last annotation" in note for note in result.notes)


def test_a_mapped_code_is_never_taken_for_a_missing_rating(tmp_path):
    set_file = tmp_path / "codebook.toml"
    question = 'id = "gaze"\ntext = "?"\noptions = ["toy", "away"]\ncodes = { "-" = "away" }'
    set_file.write_text(f'videos = "elsewhere/*.mp4"\n[[questions]]\n{question}')
    rows = [(item, rater, code) for item, code in enumerate(["toy", "-", "NA"]) for rater in "ab"]
    ratings = write(tmp_path / "ratings.csv", "item,rater,gaze", rows)
    assert thinslice.agreement(ratings, set_file=set_file).variables["gaze"].items == 2
