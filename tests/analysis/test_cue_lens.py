import json
import shutil

import numpy as np
import pytest
from scipy.stats import spearmanr
from support import lens as made
from support.lens import CUES, IDS, IS_FAMILIAR
from support.sets import clean_set, dyad_folder, write_csv

import thinslice
from thinslice import InputError


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """A set, its cues and labels, and a run that goes by volume alone."""
    folder = tmp_path_factory.mktemp("lens")
    write_csv(folder / "cues.csv", made.cue_rows())
    write_csv(folder / "labels.csv", made.label_rows())
    made.run_on(made.make_set(folder / "set"), folder / "loud", CUES["volume"])
    return folder


@pytest.fixture
def benchmark(lab):
    return thinslice.load_benchmark("friendbench", lab / "set")


def only_respondent(lab, *runs, **arguments):
    [respondent] = thinslice.cue_lens(lab / "cues.csv", runs, **arguments).respondents
    return respondent


def test_validity_is_each_cues_rank_correlation_with_the_label_strongest_first(lab):
    lens = thinslice.cue_lens(lab / "cues.csv", labels=lab / "labels.csv")
    assert list(lens.validity) == ["laughter", "questions", "volume"]
    for cue, validity in lens.validity.items():
        assert validity.r == pytest.approx(spearmanr(CUES[cue], IS_FAMILIAR).statistic, abs=1e-9)
    assert [validity.direction for validity in lens.validity.values()] == [1, -1, 0]


def test_a_model_that_goes_by_a_useless_cue_is_misled_by_it_and_misses_the_valid_ones(lab):
    model = only_respondent(lab, lab / "loud")
    assert (model.name, model.kind, model.basis) == ("loud", "run", "choices")
    assert model.use["volume"].r == pytest.approx(spearmanr(CUES["volume"], CUES["volume"] > 0)[0])
    assert model.misled_by == ["volume"]
    assert model.misses == ["laughter", "questions"]
    assert model.follows == []


def test_a_valid_cue_that_is_read_backwards_misleads(lab, benchmark, tmp_path):
    model = only_respondent(lab, made.run_on(benchmark, tmp_path / "run", 1 - CUES["laughter"]))
    assert model.misled_by[0] == "laughter"
    assert model.achievement.direction == -1


def test_being_right_gives_use_of_a_valid_cue_but_none_within_label(lab, benchmark, tmp_path):
    evidence = 3 * IS_FAMILIAR - 1.5 + CUES["volume"]
    model = only_respondent(lab, made.run_on(benchmark, tmp_path / "run", evidence, True))
    assert model.use["laughter"].direction == 1
    assert model.use_within_label["laughter"].direction == 0
    assert model.use_within_label["volume"].r > 0.9


def test_probabilities_count_where_a_model_gives_them(lab, benchmark, tmp_path):
    model = only_respondent(lab, made.run_on(benchmark, tmp_path / "run", CUES["volume"], True))
    assert model.basis == "probabilities"
    assert model.use["volume"].r == pytest.approx(1)


def test_a_declined_dyad_is_no_judgement(lab, benchmark, tmp_path):
    evidence = np.where(np.arange(len(IDS)) < 30, np.nan, CUES["volume"])
    model = only_respondent(lab, made.run_on(benchmark, tmp_path / "run", evidence))
    assert model.use["volume"].dyads == model.achievement.dyads == 50


def test_several_orders_of_the_options_make_one_judgement(lab, benchmark, tmp_path):
    run = made.run_on(benchmark, tmp_path / "run", CUES["volume"], orders=2)
    assert only_respondent(lab, run).use == only_respondent(lab, lab / "loud").use


def test_a_model_with_one_answer_for_all_has_no_use(lab, benchmark, tmp_path, command):
    run = made.run_on(benchmark, tmp_path / "shy", -np.ones(len(IDS)))
    model = only_respondent(lab, run)
    assert {use.r for use in model.use.values()} == {None}
    assert model.misses == []
    assert "shy gave every dyad the same" in command("cues", "lens", lab / "cues.csv", run).stdout


def test_the_other_positive_label_reverses_every_sign(lab):
    usual, other = (
        thinslice.cue_lens(lab / "cues.csv", [lab / "loud"], positive=label)
        for label in (None, "stranger")
    )
    assert other.validity["laughter"].r == pytest.approx(-usual.validity["laughter"].r)
    assert other.respondents[0].use["volume"].r == pytest.approx(
        -usual.respondents[0].use["volume"].r
    )
    assert other.respondents[0].achievement.r == pytest.approx(usual.respondents[0].achievement.r)


def test_ratings_need_no_set(lab, tmp_path):
    ratings = made.write_ratings(tmp_path / "ratings.csv", CUES["laughter"], "dyad_id")
    crowd = only_respondent(lab, labels=lab / "labels.csv", ratings=ratings)
    assert (crowd.name, crowd.basis, crowd.follows[0]) == ("Human crowd", "votes", "laughter")
    assert crowd.use["laughter"].r > 0.95


@pytest.mark.parametrize("labels", ["labels.csv", "set"])
@pytest.mark.parametrize(
    ("heading", "columns"), [("item", None), ("clip_id", None), ("film", {"dyad_id": "film"})]
)
def test_ratings_may_have_their_own_name_for_the_dyad(lab, tmp_path, labels, heading, columns):
    ratings = made.write_ratings(tmp_path / "ratings.csv", CUES["laughter"], heading)
    crowd = only_respondent(lab, labels=lab / labels, ratings=ratings, columns=columns)
    assert crowd.use["laughter"].r > 0.95


def test_a_sets_ratings_and_shipped_models_are_found_beside_it(lab, tmp_path):
    folder = shutil.copytree(lab / "set", tmp_path / "set")
    made.write_ratings(folder / "ratings" / "human_ratings.csv", CUES["laughter"], modality="audio")
    answers = [
        {"model": model, "modality": "text", "sample_id": dyad, "prediction": made.label(flag)}
        for model, flags in (("poor", CUES["volume"] > 0), ("good", CUES["questions"] < -0.6))
        for dyad, flag in zip(IDS, flags, strict=True)
    ]
    write_csv(folder / "ratings" / "model_predictions.csv", answers)
    lens = thinslice.cue_lens(lab / "cues.csv", [lab / "loud"], labels=folder)
    names = [respondent.name for respondent in lens.respondents]
    assert names == ["Human crowd · audio", "loud", "good · text", "poor · text"]
    assert lens.respondents[2].follows[0] == "questions"


def test_a_set_files_labels_are_called_by_their_text(lab, tmp_path):
    rows = [
        {"id": dyad, "q": "Friends?", "a": "Friends", "b": "Strangers", "key": "AB"[place % 2]}
        for place, dyad in enumerate(IDS)
    ]
    write_csv(tmp_path / "table.csv", rows)
    (tmp_path / "set.toml").write_text(
        'table = "table.csv"\nvideo = "{id}.mp4"\n'
        '[columns]\nid = "id"\nquestion = "q"\noptions = ["a", "b"]\nanswer = "key"\n'
    )
    lens = thinslice.cue_lens(lab / "cues.csv", labels=tmp_path / "set.toml")
    assert (lens.positive, lens.negative) == ("Friends", "Strangers")
    assert lens.validity["laughter"].direction == 1


def test_a_clip_meets_its_cues_however_the_accents_of_its_id_are_stored(tmp_path):
    rows = [
        row | {"sample_id": f"{row['sample_id']}e\u0301"} for row in made.label_rows("sample_id")
    ]
    run = made.run_on(dyad_folder(tmp_path / "set", rows), tmp_path / "run", CUES["volume"])
    cues = [row | {"dyad_id": f"{row['dyad_id']}\u00e9"} for row in made.cue_rows()]
    write_csv(tmp_path / "cues.csv", cues)
    assert only_respondent(tmp_path, run).achievement.dyads == len(IDS)


def test_a_run_of_another_set_with_the_same_ids_is_refused(lab, tmp_path):
    made.make_set(tmp_path / "other", np.arange(len(IDS)) < 40)
    with pytest.raises(InputError, match=r"loud cannot be set .* another set .* d01, d03"):
        thinslice.cue_lens(lab / "cues.csv", [lab / "loud"], labels=tmp_path / "other")


def test_a_run_of_other_clips_is_left_out_beside_one_of_these(lab, tmp_path):
    nest = clean_set(tmp_path / "nest").select(2)
    thinslice.run(nest, "baseline:random", tmp_path / "nest-run", thinslice.Settings(inputs=()))
    lens = thinslice.cue_lens(lab / "cues.csv", [tmp_path / "nest-run", lab / "loud"])
    assert [respondent.name for respondent in lens.respondents] == ["loud"]
    assert any(note.startswith("nest-run is left out: none of its clips") for note in lens.notes)


def test_a_run_that_was_never_offered_the_labels_is_refused(lab, tmp_path):
    rows = [{"dyad_id": dyad, "site": ("north", "south")[n % 2]} for n, dyad in enumerate(IDS)]
    sites = write_csv(tmp_path / "sites.csv", rows)
    with pytest.raises(InputError, match="no question of it offers both north and south"):
        thinslice.cue_lens(
            lab / "cues.csv", [lab / "loud"], labels=sites, columns={"relationship": "site"}
        )


def test_a_table_of_labels_overrules_a_runs_key_and_says_so(lab, tmp_path):
    corrected = write_csv(
        tmp_path / "labels.csv", made.label_rows(is_familiar=[0, *IS_FAMILIAR[1:]])
    )
    lens = thinslice.cue_lens(lab / "cues.csv", [lab / "loud"], labels=corrected)
    assert "The key of loud differs from the labels, which count: d00." in lens.notes


def test_the_longest_slice_is_taken_unless_another_is_named(lab, tmp_path):
    table = write_csv(tmp_path / "sliced.csv", made.sliced_rows())
    whole, short = (thinslice.cue_lens(table, labels=lab / "set", slice=s) for s in (None, 10))
    assert (whole.to_dict()["slice"], short.to_dict()["slice"]) == (None, 10)
    assert (whole.validity["laughter"].direction, short.validity["laughter"].direction) == (1, 0)


def test_the_command_prints_json(lab, command):
    result = command("cues", "lens", lab / "cues.csv", lab / "loud", "--json", "--cue", "volume")
    lens = json.loads(result.stdout)
    assert (lens["dyads"], lens["positive"], list(lens["validity"])) == (80, "familiar", ["volume"])
    low, high = lens["respondents"][0]["use"]["volume"]["interval"]
    assert 0.7 < low < high < 1


def test_the_command_says_what_each_respondent_relies_on(lab, command):
    text = command("cues", "lens", lab / "cues.csv", lab / "loud", "--each").stdout
    assert "Valid, with no clear use: laughter, questions." in text
    assert "Used, but not clearly valid that way: volume." in text
    assert "Use by loud" in text


def test_a_bare_column_names_the_labels(lab, tmp_path, command):
    rows = [{"dyad_id": dyad, "kin": ("yes", "no")[n % 2]} for n, dyad in enumerate(IDS)]
    labels = write_csv(tmp_path / "kin.csv", rows)
    result = command("cues", "lens", lab / "cues.csv", "--labels", labels, "--column", "kin")
    assert "more of the cue goes with yes" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "need labels. Give a table or a set with --labels"),
        (("loud", "--slice", "20"), "has no slice 20"),
        (("loud", "--slice", "soon"), "--slice is 'soon'"),
        (("loud", "--cue", "laughs"), "The nearest is laughter"),
        (("loud", "--column", "raters=worker"), "no column 'raters' to map"),
    ],
)
def test_bad_usage_gets_a_message(lab, command, monkeypatch, arguments, message):
    monkeypatch.chdir(lab)
    result = command("cues", "lens", "cues.csv", *arguments)
    assert result.returncode == 2
    assert message in " ".join(result.stderr.split())


def test_too_few_dyads_are_refused(lab, tmp_path):
    table = write_csv(tmp_path / "few.csv", made.cue_rows()[:7])
    with pytest.raises(InputError, match=r"Only 7 dyads .* needs 8"):
        thinslice.cue_lens(table, labels=lab / "labels.csv")


def test_long_gaps_are_a_valid_cue_of_friendship_in_real_conversations(real, tmp_path):
    folder = real / "conversations"
    thinslice.measure_cues(folder / "turns.csv", out=tmp_path / "cues.csv")
    lens = thinslice.cue_lens(tmp_path / "cues.csv", labels=folder / "dyads.csv")
    assert (lens.dyads, lens.positive) == (326, "familiar")
    assert lens.validity["long_gap_rate"].direction == 1
