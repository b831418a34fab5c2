"""Which codes raters confuse, and whether a rare one makes κ misleading."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from thinslice.analysis.agreement.panels import Panel
from thinslice.core.errors import abridged
from thinslice.stats.intervals import Codes

MOST_POINTS = 11
BANDS = 5
"""A scale with more than `MOST_POINTS` values is tabled in this many bands of equal width."""
DOMINANT_SHARE = 0.85
RARE_SHARE = 0.05
POOR_AGREEMENT = 0.5


@dataclass(frozen=True, slots=True, kw_only=True)
class Confusion:
    """How often each code of one side met each code of the other."""

    rows: Sequence[str]
    """The raters whose codes are the rows."""
    columns: Sequence[str]
    """Those whose codes are the columns. If they are the same, each pair counts once."""
    labels: Sequence[str]
    """The codes, a scale's numbers, or its bands."""
    counts: list[list[int]]
    """Rows × columns: pairs of ratings of one item."""


def confusions_in(panel: Panel) -> list[Confusion]:
    """A table among the coders, and one of the coders against each model."""
    labels, places = _labelled(panel)

    def between(rows: Sequence[int], columns: Sequence[int]) -> Confusion:
        table = np.zeros((len(labels), len(labels)), dtype=np.intp)
        # Items × labels: what the rows' raters gave, of those who come before the present rater.
        earlier = np.zeros((len(places), len(labels)), dtype=np.intp)
        for rater in sorted({*rows, *columns}):
            rated = np.flatnonzero(places[:, rater] >= 0)
            if rater in columns:
                np.add.at(table.T, places[rated, rater], earlier[rated])
            if rater in rows:
                earlier[rated, places[rated, rater]] += 1
        return Confusion(
            rows=[panel.raters[rater] for rater in rows],
            columns=[panel.raters[rater] for rater in columns],
            labels=labels,
            counts=table.tolist(),
        )

    peers = panel.coders or panel.models
    confusions = []
    if len(peers) == 2:
        confusions.append(between(peers[:1], peers[1:]))
    elif len(peers) > 2:
        confusions.append(between(peers, peers))
    if panel.coders:
        confusions += [between(panel.coders, [model]) for model in panel.models]
    return confusions


def rare_code_note(panel: Panel) -> str | None:
    """A warning where one code swamps the others, or where κ hides a rare one's disagreements."""
    labels, places = _labelled(panel)
    votes = np.zeros((len(places), len(labels)))
    np.add.at(votes, (np.nonzero(places >= 0)[0], places[places >= 0]), 1)
    shares = votes.sum(0) / votes.sum()
    if np.count_nonzero(shares) < 2 or _is_banded(panel):
        return None
    # For each code: of the other ratings of an item that was given it, the share that are it too.
    others = votes.sum(1, keepdims=True) - 1
    echoed = (votes * (votes - 1)).sum(0) / np.maximum((votes * others).sum(0), 1)

    def described(codes: Sequence[int]) -> str:
        return abridged([f'{echoed[code]:.0%} of the time on "{labels[code]}"' for code in codes])

    used = [code for code in np.argsort(-shares, kind="stable").tolist() if shares[code]]
    if shares[used[0]] >= DOMINANT_SHARE:
        rare = f'"{labels[used[1]]}" is' if len(used) == 2 else "All codes but one are"
        return (
            f'{rare} rare: "{labels[used[0]]}" is {shares[used[0]]:.1%} of the ratings. That can '
            "make κ misleading. It rests on few items, and can be low where exact agreement is "
            "high, as most of that is due to chance. Raters confirm each other "
            f"{described(used[1:])}."
        )
    hidden = [code for code in used if shares[code] < RARE_SHARE and echoed[code] < POOR_AGREEMENT]
    if hidden and panel.kind == "category":
        return (
            f"κ can be misleading about rare codes (under {RARE_SHARE:.0%} of the ratings), which "
            f"hardly move it. Raters confirm each other only {described(hidden)}."
        )
    return None


def _is_banded(panel: Panel) -> bool:
    return panel.kind != "category" and len(np.unique(panel.ratings[panel.is_given])) > MOST_POINTS


def _labelled(panel: Panel) -> tuple[list[str], Codes]:
    """The tables' labels, and items × raters of places among them, with −1 for no rating."""
    given = panel.ratings[panel.is_given]
    points, of_rating = np.unique(given, return_inverse=True)
    if panel.kind == "category":
        labels = [panel.categories[int(point)] for point in points]
    elif _is_banded(panel):
        edges = np.linspace(points[0], points[-1], BANDS + 1)
        of_rating = np.searchsorted(edges[1:-1], given, side="right")
        labels = [f"{low:.4g} to {high:.4g}" for low, high in itertools.pairwise(edges)]
    else:
        labels = [f"{point:g}" for point in points]
    places = np.full(panel.ratings.shape, -1, dtype=np.intp)
    places[panel.is_given] = of_rating
    return labels, places
