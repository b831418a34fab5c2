"""How well cues tell friends from strangers in real conversations, beside three controls.

python perf/cue_fitting.py ../shared/real/conversations
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

import thinslice
from thinslice.analysis.cues.fitting import fit_sample
from thinslice.analysis.cues.labels import read_labels
from thinslice.analysis.cues.sample import join_labels
from thinslice.analysis.cues.table import WHOLE, read_cue_table
from thinslice.stats.dyadic import Pairs

SLICES = (20, 60, 180, 540, None)
LATER_STARTS = (60, 180, 300, 420)
DRAWS = 20


def show(name, fit):
    low, high = fit.interval
    print(
        f"| {name} | {fit.dyads} | {fit.auc:.3f} | {low:.2f} to {high:.2f} | "
        f"{fit.balanced_accuracy:.1%} | {fit.p_value:.3f} |",
        flush=True,
    )


def later_slice(turns, start, folder):
    """The cues of 20 seconds, from the first turn that begins `start` seconds in or later."""
    later = turns.filter(pl.col("start").is_between(start, start + 90))
    later = later.with_columns(pl.col("start", "end") - pl.col("start").min().over("dyad_id"))
    later.write_csv(folder / "later_turns.csv")
    thinslice.measure_cues(folder / "later_turns.csv", slices=[20], out=folder / "later.csv")
    return folder / "later.csv"


def controls(sample):
    """Mean AUCs for labels that the cues cannot tell of new people."""
    rng = np.random.default_rng(0)
    nobody = [() for _ in sample.people]
    aucs = {"shuffled": [], "by people": [], "by people, who are not kept apart": []}
    for _ in range(DRAWS):
        shuffled = replace(sample, is_positive=rng.permutation(sample.is_positive))
        leanings = rng.normal(size=len(sample.pairs.dyads_by_person))[sample.pairs.people].sum(1)
        by_people = replace(sample, is_positive=leanings > np.median(leanings))
        leaking = replace(by_people, people=tuple(nobody), pairs=Pairs.of(nobody))
        for name, control in zip(aucs, (shuffled, by_people, leaking), strict=True):
            aucs[name].append(fit_sample(control, permutations=0).auc)
    for name, values in aucs.items():
        print(f"Labels {name}: mean AUC {np.mean(values):.3f}, SD {np.std(values):.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The folder with turns.csv and dyads.csv.")
    data = parser.parse_args().data
    labels = data / "dyads.csv"
    with tempfile.TemporaryDirectory() as scratch:
        cues = Path(scratch) / "cues.csv"
        thinslice.measure_cues(data / "turns.csv", slices=SLICES, out=cues)
        print("| Slice | Dyads | AUC | 95% CI | Balanced accuracy | p |\n|---|--:|--:|--:|--:|--:|")
        for seconds in SLICES:
            name = f"First {seconds} s" if seconds else "Whole"
            show(name, thinslice.fit_cues(cues, labels, slice=seconds or "whole"))
        turns = pl.read_csv(data / "turns.csv", schema_overrides={"dyad_id": pl.String})
        for start in LATER_STARTS:
            later = later_slice(turns, start, Path(scratch))
            show(f"20 s, from {start} s", thinslice.fit_cues(later, labels))
        controls(join_labels(read_cue_table(cues).at(WHOLE), read_labels(labels)))


if __name__ == "__main__":
    main()
