"""How often `agreement`'s intervals cover the truth, how often its verdict errs, and its speed.

    python perf/coders.py [--studies 600]

Simulated raters see each window's true level through noise. Recordings differ in their level, in
how hard they are, and in how each rater leans on them, so their windows are not independent.
"""

import argparse
import itertools
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
from scipy.optimize import brentq

import thinslice
from thinslice.analysis.agreement.verdicts import TOLERANCE, verdict_from
from thinslice.stats.reliability import Reliability
from thinslice.stats.replicates import Clusters

CODERS_NOISE = 0.45
CUTS = {"3 categories": [-0.5, 0.6], "a code in 8%": [1.55], "a scale of 5": [-1.3, -0.4, 0.4, 1.3]}
DESIGNS = [(5, 30), (10, 30), (30, 30), (100, 1)]  # Recordings, and windows in each.
POPULATION = (40_000, 5)


def study(rng, design, variable, models_noise):
    """Two coders and then a model, rating every window."""
    recordings, windows = design
    level = rng.normal(0, 0.5, (recordings, 1, 1)) + rng.normal(0, 0.87, (recordings, windows, 1))
    hardness = rng.lognormal(0, 0.3, (recordings, 1, 1))
    lean = rng.normal(0, 0.4, (recordings, 1, 3))
    noise = (lean + rng.normal(0, 0.92, (recordings, windows, 3))) * hardness
    seen = level + noise * [CODERS_NOISE, CODERS_NOISE, models_noise]
    ratings = np.searchsorted(CUTS[variable], seen.reshape(-1, 3)).astype(float)
    clusters = Clusters.of(np.repeat(np.arange(recordings), windows))
    return Reliability(ratings, clusters, weighted="scale" in variable)


def estimates(reliability):
    found = {
        "exact": reliability.exact_agreement(),
        "κ": reliability.kappa(list(itertools.combinations(range(3), 2))),
        "one pair": reliability.kappa([(0, 1)]),
        "α": reliability.alpha("interval" if reliability.weighted else "nominal"),
        "difference": reliability.gap(2, [0, 1]).difference,
    }
    if reliability.weighted:
        forms = reliability.intraclass().forms
        found |= {f"ICC({form})": forms[form] for form in "123"}
    return found


def population(variable, models_noise):
    return study(np.random.default_rng(0), POPULATION, variable, models_noise)


def noise_for(variable, shortfall):
    """The noise at which the model's κ with the coders falls this far short of theirs."""

    def excess(noise):
        return population(variable, noise).gap(2, [0, 1]).difference.value + shortfall

    return brentq(excess, CODERS_NOISE, 3, xtol=0.002)


def simulate(variable, studies):
    rng = np.random.default_rng(1)
    worse = noise_for(variable, TOLERANCE)
    truths = estimates(population(variable, worse))
    print(f"\n{variable}: the coders' κ is {truths['one pair'].value:.2f}")
    for design in DESIGNS:
        covered, given, if_worse, if_equal = Counter(), Counter(), Counter(), Counter()
        for _ in range(studies):
            found = estimates(study(rng, design, variable, worse))
            for name, (_, interval) in found.items():
                if interval:
                    given[name] += 1
                    covered[name] += interval[0] <= truths[name].value <= interval[1]
            if_worse[verdict_from(found["difference"].interval)] += 1
            equal = study(rng, design, variable, CODERS_NOISE).gap(2, [0, 1])
            if_equal[verdict_from(equal.difference.interval)] += 1
        coverage = ", ".join(f"{name} {covered[name] / given[name]:.1%}" for name in given)
        said_worse = if_equal["less well"] + if_equal["slightly less well"]
        print(f"  {design[0]} recordings of {design[1]} windows. Coverage: {coverage}")
        print(
            f"    Worse by {TOLERANCE}, said to do as well: {if_worse['as well'] / studies:.1%}. "
            f"Equal, said to do less well: {said_worse / studies:.1%}; "
            f"as well: {if_equal['as well'] / studies:.1%}."
        )


def time_table(items, raters):
    """Time the function on a table of one scale and one category."""
    rng = np.random.default_rng(0)
    lines = ["recording,item,rater,warmth,gaze"]
    for item, rater in itertools.product(range(items), range(raters)):
        lines.append(f"v{item // 50},c{item},r{rater},{rng.integers(101)},{'abc'[rng.integers(3)]}")
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "ratings.csv")
        table.write_text("\n".join(lines))
        began = time.process_time()
        thinslice.agreement(table)
        seconds = time.process_time() - began
    print(f"{2 * items * raters:,} ratings by {raters} raters: {seconds:.1f} s of processor time")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=600, help="0 for the timings alone")
    studies = parser.parse_args().studies
    for shape in [(12_500, 4), (500, 100), (125_000, 4)]:
        time_table(*shape)
    for variable in CUTS if studies else ():
        simulate(variable, studies)
