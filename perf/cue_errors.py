"""How often `cues fit` errs on made-up studies in which the cues tell nothing of the label.

Each person has a manner, which moves every cue of their dyads. Where the label is "by people", each
also has a leaning, and the leanings of a dyad's two settle its label. A model that had met someone
could then tell their labels, and one that has not cannot.

    python perf/cue_errors.py [--studies 200]
"""

import argparse
import itertools
from pathlib import Path

import numpy as np

from thinslice.analysis.cues.fitting import fit_sample
from thinslice.analysis.cues.labels import Labels
from thinslice.analysis.cues.sample import join_labels
from thinslice.analysis.cues.table import WHOLE, CueRow, CueTable
from thinslice.core.errors import InputError

CUES = 8


def round_robins(groups, size):
    return [
        (group * size + one, group * size + other)
        for group in range(groups)
        for one, other in itertools.combinations(range(size), 2)
    ]


DESIGNS = {
    "20 separate dyads": (round_robins(20, 2), False),
    "96 separate dyads": (round_robins(96, 2), False),
    "6 round robins of 8": (round_robins(6, 8), False),
    "6 round robins of 8, by people": (round_robins(6, 8), True),
    "1 round robin of 20, by people": (round_robins(1, 20), True),
    "20 people with 5 partners each, by people": ([(n // 5, 20 + n) for n in range(100)], True),
}


def study(pairs, is_by_people, rng):
    pairs = np.array(pairs)
    manners = rng.normal(size=(pairs.max() + 1, CUES))
    values = manners[pairs].sum(axis=1) + rng.normal(size=(len(pairs), CUES))
    leanings = rng.normal(size=len(manners))[pairs].sum(axis=1)
    settling = leanings if is_by_people else rng.normal(size=len(pairs))
    labels = np.where(settling > np.quantile(settling, 0.6), "familiar", "stranger")
    rows = [
        CueRow(f"{place:04}", tuple(map(str, pair)), WHOLE, None, tuple(values[place]))
        for place, pair in enumerate(pairs)
    ]
    table = CueTable(Path("cues"), tuple(f"cue_{n}" for n in range(CUES)), tuple(rows))
    by_dyad = dict(zip(table.dyads, labels.tolist(), strict=True))
    return join_labels(
        table, Labels(path=table.path, by_dyad=by_dyad, positive="familiar", negative="stranger")
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=200)
    parser.add_argument("--only", default="", help="The designs with this in their name.")
    arguments = parser.parse_args()
    print("| Design | Studies | Mean AUC | p ≤ 0.05 | Interval above 0.5 | Interval below |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, (pairs, is_by_people) in DESIGNS.items():
        if arguments.only not in name:
            continue
        rng, results = np.random.default_rng(0), []
        for seed in range(arguments.studies):
            try:
                fit = fit_sample(study(pairs, is_by_people, rng), permutations=99, seed=seed)
            except InputError:
                continue
            low, high = fit.interval
            results.append((fit.auc, fit.p_value <= 0.05, low > 0.5, high < 0.5))
        auc, *shares = np.mean(results, axis=0)
        cells = [name, len(results), f"{auc:.2f}", *(f"{share:.1%}" for share in shares)]
        print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
