"""The model of the label from cues: that it learns, and that nothing leaks into it."""

import itertools
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata, zscore
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

import thinslice
from thinslice.analysis.cues.choosing import choose_cues, confounds
from thinslice.analysis.cues.fitting import fit_sample
from thinslice.analysis.cues.folds import person_folds
from thinslice.analysis.cues.labels import Labels, read_labels
from thinslice.analysis.cues.model import PENALTIES, learn
from thinslice.analysis.cues.sample import join_labels
from thinslice.analysis.cues.table import WHOLE, CueRow, CueTable, read_cue_table
from thinslice.analysis.cues.transfer import fit_and_test
from thinslice.core.errors import InputError
from thinslice.stats.dyadic import Pairs


def sample_of(cues, is_familiar, people=None, seconds=None):
    values = np.column_stack(list(cues.values())).astype(float)
    rows = [
        CueRow(
            f"{n:04}",
            tuple(map(str, people[n])) if people else (),
            WHOLE,
            None if seconds is None else seconds[n],
            tuple(values[n]),
        )
        for n in range(len(values))
    ]
    table = CueTable(Path("cues.csv"), tuple(cues), tuple(rows))
    labels = np.where(is_familiar, "familiar", "stranger").tolist()
    by_dyad = dict(zip(table.dyads, labels, strict=True))
    return join_labels(
        table, Labels(path=table.path, by_dyad=by_dyad, positive="familiar", negative="stranger")
    )


def telling_cues(dyads=120):
    rng = np.random.default_rng(0)
    labels = np.arange(dyads) % 4 == 0
    up, down, noise = rng.normal(size=(3, dyads))
    return {"up": up + 2 * labels, "down": down - labels, "noise": noise}, labels


@pytest.fixture(scope="module")
def fitted():
    return fit_sample(sample_of(*telling_cues()), folds=4, permutations=99)


def test_a_real_signal_is_found(fitted):
    assert 0.8 < fitted.interval[0] < fitted.auc < fitted.interval[1] < 1
    assert fitted.p_value == 0.01
    assert fitted.shuffled_auc == pytest.approx(0.5, abs=0.03)


def test_weights_have_the_cues_directions_and_order(fitted):
    assert list(fitted.weights) == ["up", "down", "noise"]
    assert [fitted.points_to(cue) for cue in ("up", "down")] == ["familiar", "stranger"]


def test_the_auc_is_that_of_the_predictions(fitted):
    labels = [prediction.label == "familiar" for prediction in fitted.predictions]
    assert fitted.auc == pytest.approx(roc_auc_score(labels, list(fitted.scores.values())))


def test_the_rarer_label_is_not_given_up(fitted):
    familiar = [each.prediction for each in fitted.predictions if each.label == "familiar"]
    assert familiar.count("familiar") / len(familiar) > 0.8


def test_a_cues_unit_makes_no_difference(fitted):
    cues, labels = telling_cues()
    cues["up"] = 1000 * cues["up"] + 5
    again = fit_sample(sample_of(cues, labels), folds=4, permutations=0)
    assert again.scores == pytest.approx(fitted.scores)


def test_a_fold_is_predicted_alike_whatever_its_other_dyads_hold(fitted):
    cues, labels = telling_cues()
    kept, *others = [n for n, each in enumerate(fitted.predictions) if each.fold == 1]
    cues["up"][others], cues["down"][others] = 1e6, np.nan
    again = fit_sample(sample_of(cues, labels), folds=4, permutations=0)
    assert again.predictions[kept].log_odds == pytest.approx(fitted.predictions[kept].log_odds)
    assert again.auc != fitted.auc


def test_the_weights_are_those_of_ridge_regression_on_ranks():
    cues, labels = telling_cues()
    values = np.column_stack(list(cues.values())).round()
    model = learn(values, labels[:, None], Pairs.of([() for _ in labels]), seed=0)
    ranks = zscore(rankdata(values, axis=0))
    assert model.ranker.ranks(values) == pytest.approx(ranks)
    ridges = [Ridge(120 * penalty).fit(ranks, labels).coef_ for penalty in PENALTIES]
    assert min(np.ptp(model.weights[:, 0] / weights) for weights in ridges) < 1e-6


def test_a_shuffle_is_fitted_as_it_would_be_alone():
    cues, labels = telling_cues()
    values, pairs = np.column_stack(list(cues.values())), Pairs.of([() for _ in labels])
    arranged = np.column_stack([labels, np.roll(labels, 1), np.roll(labels, 2)])
    together = learn(values, arranged, pairs, seed=0)
    assert together.weights[:, 2] == pytest.approx(
        learn(values, arranged[:, [0, 2]], pairs, seed=0).weights[:, 1]
    )


def test_a_cue_that_one_dyad_has_or_a_fold_lacks_does_no_harm():
    cues, labels = telling_cues(40)
    cues["rare"] = np.array([1, 2, *np.full(38, np.nan)])
    assert fit_sample(sample_of(cues, labels), folds=2, permutations=9).auc > 0.8


@given(
    st.lists(st.lists(st.integers(0, 24), max_size=2, unique=True), min_size=12, max_size=60),
    st.integers(2, 10),
)
def test_folds_share_no_person_and_hold_out_each_dyad_once(people, most):
    folds = person_folds(Pairs.of(people), np.arange(len(people)) % 2 == 0, most, seed=0)
    for fold in folds:
        held_out, learnt = (
            set(itertools.chain(*itertools.compress(people, part)))
            for part in (fold.test, fold.training)
        )
        assert held_out.isdisjoint(learnt)
        assert not (fold.test & fold.training).any()
    assert not folds or (sum(fold.test for fold in folds) == 1).all()


def test_a_ring_of_people_is_cut_with_little_waste():
    pairs = Pairs.of([(n, (n + 1) % 120) for n in range(120)])
    folds = person_folds(pairs, np.arange(120) % 2 == 0, 10, seed=0)
    assert min(fold.training.sum() for fold in folds) >= 95


def test_a_label_told_only_by_who_takes_part_is_at_chance_unless_people_leak():
    rng = np.random.default_rng(0)
    people = [(n // 8, 40 + n) for n in range(320)]
    cues = rng.normal(size=(40, 40))[np.arange(320) // 8] + rng.normal(0, 0.1, (320, 40))
    cues = {f"cue_{n}": column for n, column in enumerate(cues.T)}
    labels = np.arange(320) // 8 % 2 == 0
    apart = fit_sample(sample_of(cues, labels, people), folds=4, permutations=39)
    leaking = fit_sample(sample_of(cues, labels), folds=4, permutations=0)
    assert apart.interval[0] < 0.5 < apart.interval[1]
    assert apart.p_value > 0.05
    assert leaking.auc > 0.95
    assert "cannot be kept apart" in leaking.notes[0]


def test_four_batches_with_one_label_each_prove_nothing():
    batches = np.arange(40) // 10
    people = [(f"host {batch}", n) for n, batch in enumerate(batches)]
    cues = {"room": batches % 2 + np.random.default_rng(0).normal(0, 0.1, 40)}
    fit = fit_sample(sample_of(cues, batches % 2, people))
    assert fit.auc == 1
    assert fit.p_value == pytest.approx(1 / 3, abs=0.05)
    assert "Each of the 4 folds has only one label" in fit.notes[0]


def test_one_round_robin_is_fitted_and_says_what_it_forgoes():
    people = list(itertools.combinations(range(16), 2))
    fit = fit_sample(sample_of(*telling_cues(), people), folds=4, permutations=0)
    assert (fit.dyads, fit.people, fit.folds) == (120, 16, 10)
    assert fit.auc > 0.8
    assert "learns from 28 to 66" in fit.notes[0]


def test_someone_in_every_dyad_is_named():
    people = [("host", n) for n in range(120)]
    with pytest.raises(InputError, match="host takes part in 120 of 120"):
        fit_sample(sample_of(*telling_cues(), people))


def test_totals_are_left_out_where_lengths_differ_unless_asked_for():
    cues = {"turns": [1, 2, 3, 4], "turn_rate": [2, 1, 4, 3]}
    sample = sample_of(cues, [0, 1, 0, 1], seconds=[600, 600, 599, 600])
    assert choose_cues(sample)[0] == ["turn_rate"]
    assert choose_cues(sample, ["Turns"])[0] == ["turns"]


def test_blank_constant_and_repeated_cues_are_left_out():
    cues = {"turns": [1, 2], "turn_rate": [3, 6], "same": [1, 1], "blank": [np.nan, np.nan]}
    used, reasons = choose_cues(sample_of(cues, [0, 1]))
    assert used == ["turn_rate"]
    assert reasons["turns"] == "in the same order as turn_rate"


def test_lengths_and_blanks_that_give_the_label_away_are_noticed():
    cues, labels = telling_cues()
    assert not list(confounds(sample_of(cues, labels, seconds=range(120)), list(cues)))
    cues["noise"][labels] = np.nan
    length, blanks = confounds(sample_of(cues, labels, seconds=600 - 60 * labels), list(cues))
    assert length.startswith("The stranger recordings are longer")
    assert blanks.endswith(": noise.")


@pytest.fixture(scope="module")
def conversations(real, tmp_path_factory):
    table = tmp_path_factory.mktemp("conversations") / "cues.csv"
    thinslice.measure_cues(real / "conversations/turns.csv", out=table)
    return join_labels(read_cue_table(table), read_labels(real / "conversations/dyads.csv"))


def test_real_friends_are_told_from_strangers(conversations):
    fit = fit_sample(conversations, permutations=99)
    assert (fit.dyads, fit.people) == (326, 131)
    assert fit.auc >= 0.8
    assert fit.points_to("long_gap_rate") == "familiar"
    assert fit.shuffled_auc == pytest.approx(0.5, abs=0.03)


def test_real_cues_do_not_tell_a_label_that_only_the_people_settle(conversations):
    leanings = np.random.default_rng(0).normal(size=(131, 10))[conversations.pairs.people].sum(1)
    samples = [replace(conversations, is_positive=labels) for labels in (leanings > 0).T]
    aucs = [fit_sample(sample, permutations=0).auc for sample in samples]
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.05)


def joined(tmp_path, *label_rows, dyad_heading="dyad_id"):
    """Two dyads whose speakers' names hide who they are, with these rows of labels."""
    cues, labels = tmp_path / "cues.csv", tmp_path / "labels.csv"
    cues.write_text("dyad_id,participant_1,participant_2,x\nd1,d1_l,d1_r,1\nd2,d2_l,,2\n")
    header = f"{dyad_heading},relationship,participant_1,participant_2"
    labels.write_text("\n".join([header, *label_rows]))
    return join_labels(read_cue_table(cues), read_labels(labels))


def test_people_whom_the_labels_name_count_before_a_sources_speakers(tmp_path):
    sample = joined(tmp_path, "d1,familiar,ann,bo", "d2,stranger,ann,cy")
    assert sample.people == (("ann", "bo"), ("ann", "cy"))


def test_labels_that_lack_someone_do_not_rename_the_rest(tmp_path):
    sample = joined(tmp_path, "d1,familiar,ann,bo", "d2,stranger,,")
    assert sample.people == (("d1_l", "d1_r"), ("d2_l",))


@pytest.mark.parametrize("heading", ["Conversation", "pair_id", "couple", "recording"])
def test_labels_may_name_their_dyads_as_a_table_of_turns_does(tmp_path, heading):
    sample = joined(tmp_path, "d1,familiar,,", "d2,stranger,,", dyad_heading=heading)
    assert sample.is_positive.tolist() == [True, False]


def test_a_person_whom_the_labels_rename_is_still_kept_from_the_test():
    cues, labels = telling_cues(20)
    training = sample_of(cues, labels, [(n, n + 100) for n in range(20)])
    renamed = {dyad: (f"a{dyad}", f"b{dyad}") for dyad in training.table.dyads}
    training = join_labels(
        training.table, replace(training.labels, path=Path("lab.csv"), people=renamed)
    )
    shifted = {cue: values + 1 for cue, values in cues.items()}
    test = sample_of(shifted, labels, [(1, n + 200) for n in range(20)])
    assert fit_and_test(training, test, cues=(), permutations=0, seed=0).training_dyads == 19
