"""Agreement beyond chance: Cohen's κ and Krippendorff's α.

Both are 1 minus the disagreement that is seen over that expected by chance. Two categories
disagree by 1, and two values of a scale by the square of their distance.
"""

from collections.abc import Hashable, Sequence
from typing import Literal

import numpy as np

from thinslice.stats.intervals import Codes, Floats, codes
from thinslice.stats.replicates import Clusters, ratio, standardised

Level = Literal["nominal", "ordinal", "interval"]


def cohen_kappa(
    first: Sequence[Hashable], second: Sequence[Hashable], *, weighted: bool = False
) -> float | None:
    """Cohen's κ of two raters' codes for the same items; `None` if all the codes are one.

    With `weighted`, the codes are numbers on a scale, and κ has quadratic weights.
    """
    both = [*first, *second]
    values = np.array(both if weighted else codes(both), dtype=np.float64).reshape(2, len(first))
    kappa = kappa_replicates(values[0], values[1], Clusters.single(len(first)), weighted=weighted)
    return None if np.isnan(kappa[0]) else float(kappa[0])


def kappa_replicates(
    first: Floats, second: Floats, clusters: Clusters, *, weighted: bool
) -> Floats:
    """The replicates of Cohen's κ. Unless `weighted`, the values number categories from 0."""
    items = clusters.sums()
    if weighted:
        first, second = standardised(np.stack([first, second]))
        seen = clusters.sums((first - second) ** 2)
        products = ratio(clusters.sums(first) * clusters.sums(second), items)
        by_chance = clusters.sums(first**2 + second**2) - 2 * products
    else:
        category_count = int(max(first.max(initial=0), second.max(initial=0))) + 1
        first_counts = clusters.counts(first.astype(np.intp), category_count)
        second_counts = clusters.counts(second.astype(np.intp), category_count)
        seen = clusters.sums((first != second).astype(np.float64))
        by_chance = items - ratio((first_counts * second_counts).sum(1), items)
    return 1 - ratio(seen, by_chance)


def alpha_replicates(items: Codes, values: Floats, clusters: Clusters, level: Level) -> Floats:
    """The replicates of Krippendorff's α, from each rating's item and value.

    Every item must have at least two ratings. `clusters` has an entry for each item.
    """
    of_rating = clusters.among(items)
    ratings, per_item = of_rating.sums(), np.bincount(items)
    _, categories, totals = np.unique(values, return_inverse=True, return_counts=True)
    # Disagreement is summed over ordered pairs of ratings: within each item, and among them all.
    if level == "nominal":
        within = per_item**2 - _squared_counts(items, categories)
        overall = ratings**2 - (of_rating.counts(categories, len(totals)) ** 2).sum(1)
    else:
        if level == "ordinal":
            values = (totals.cumsum() - totals / 2)[categories]  # The middle rank of each value.
        values = standardised(values)
        within = per_item * np.bincount(items, values**2) - np.bincount(items, values) ** 2
        overall = ratings * of_rating.sums(values**2) - of_rating.sums(values) ** 2
    seen = clusters.sums(within / (per_item - 1))
    return 1 - ratio(seen, ratio(overall, ratings - 1))


def agreeing_shares(items: Codes, values: Floats) -> Floats:
    """For each item, the share of the pairs of its ratings that are the same."""
    per_item = np.bincount(items)
    categories = np.unique(values, return_inverse=True)[1]
    return (_squared_counts(items, categories) - per_item) / (per_item * (per_item - 1))


def _squared_counts(items: Codes, categories: Codes) -> Floats:
    """For each item, the sum over categories of the square of how many ratings it has in each."""
    category_count = int(categories.max()) + 1
    cells, counts = np.unique(items * category_count + categories, return_counts=True)
    return np.bincount(cells // category_count, counts**2).astype(np.float64)
