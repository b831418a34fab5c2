"""Dyads whose cues have known validities, and respondents who use known cues."""

import numpy as np

import thinslice
from support.data import Scripted
from support.sets import dyad_folder, write_csv
from thinslice import Answer

DYADS = 80
IDS = [f"d{number:02}" for number in range(DYADS)]
IS_FAMILIAR = np.arange(DYADS) % 2 == 0
_noise = np.random.default_rng(1).normal(size=(4, DYADS))
for _seed, _row in enumerate(_noise):  # So that a cue has only the validity that it is given.
    _row[~IS_FAMILIAR] = np.random.default_rng(_seed).permutation(_row[IS_FAMILIAR])
CUES = {
    "laughter": _noise[0] + 2 * IS_FAMILIAR,
    "questions": _noise[1] - 1.2 * IS_FAMILIAR,
    "volume": _noise[2],
}


def label(is_familiar):
    return "familiar" if is_familiar else "stranger"


def cue_rows(cues=CUES, **columns):
    return [
        {"dyad_id": dyad, **columns} | {name: values[place] for name, values in cues.items()}
        for place, dyad in enumerate(IDS)
    ]


def sliced_rows():
    """Laughter says nothing at 10 s, a little at 60 s, and much in the whole."""
    people = [{"participant_1": f"p{n // 2}", "participant_2": f"q{n // 4}"} for n in range(DYADS)]
    rows = []
    for length, seconds, effect in ((10, 10, 0), (60, 60, 1), ("", 300, 3)):
        cues = CUES | {"laughter": _noise[0] + effect * IS_FAMILIAR, "questions": _noise[3]}
        plain = cue_rows(cues, slice=length, seconds=seconds)
        rows += [row | named for row, named in zip(plain, people, strict=True)]
    return rows


def label_rows(id_column="dyad_id", is_familiar=IS_FAMILIAR):
    return [
        {id_column: dyad, "relationship": label(flag)}
        for dyad, flag in zip(IDS, is_familiar, strict=True)
    ]


def make_set(folder, is_familiar=IS_FAMILIAR):
    return dyad_folder(folder, label_rows("sample_id", is_familiar))


def write_ratings(path, evidence, id_column="sample_id", **columns):
    """Five raters with different thresholds, so that the votes rise with the evidence."""
    rows = [
        {"rater_id": f"r{rater}", id_column: dyad, "response": label(value > threshold), **columns}
        for rater, threshold in enumerate(np.quantile(evidence, [0.2, 0.35, 0.5, 0.65, 0.8]))
        for dyad, value in zip(IDS, evidence, strict=True)
    ]
    return write_csv(path, rows)


def run_on(benchmark, out, evidence, with_probabilities=False, **settings):
    """A run that says familiar where the evidence is above 0, and declines where it is NaN."""

    def reply(prompt):
        value = evidence[IDS.index(prompt.question_id[:3])]
        if np.isnan(value):
            return Answer(prompt.question_id, status=thinslice.Status.REFUSED)
        familiar = float(1 / (1 + np.exp(-value)))
        chances = {"familiar": familiar, "stranger": 1 - familiar} if with_probabilities else None
        return Answer(prompt.question_id, choice=label(value > 0), probabilities=chances)

    thinslice.run(benchmark, Scripted(reply), out, thinslice.Settings(inputs=(), **settings))
    return out
