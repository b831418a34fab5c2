"""Choose the cues that a model may use, and notice what else could give the label away."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.stats import rankdata

from thinslice.analysis.cues.catalogue import CUES
from thinslice.analysis.cues.sample import Sample
from thinslice.analysis.cues.table import CueTable
from thinslice.core.errors import InputError, abridged, nearest
from thinslice.core.tables.header import loosely
from thinslice.stats.dyadic import auc_replicates, share_interval

BLANK = "blank throughout"
TELLING_BLANKS = 0.25
"""A cue is warned of if the labels' shares of blanks differ by this much."""


def choose_cues(
    sample: Sample, asked: Sequence[str] = (), *, test: CueTable | None = None
) -> tuple[list[str], dict[str, str]]:
    """The cues to use, and why each other is left out. The labels play no part in it.

    `asked` names the cues to consider. A total that is asked for is used whatever the lengths.
    `test` is another set that the model is for, whose lengths count too.
    """
    table = sample.table.with_cues(_named(sample.table, asked)) if asked else sample.table
    rows = (*table.rows, *(test.rows if test else ()))
    lengths = [row.seconds for row in rows if row.seconds is not None]
    # Even a slight difference counts: a total and its rate together would give the length.
    lengths_differ = len(set(lengths)) > 1
    totals = {name for name in table.cues if name in CUES and CUES[name].is_count}
    columns = dict(zip(table.cues, table.values.T, strict=True))
    by_ranks: dict[bytes, str] = {}
    reasons = {}
    for name in sorted(columns, key=lambda name: name in totals):  # A rate stays, its total goes.
        measured = columns[name][~np.isnan(columns[name])]
        ranks = np.nan_to_num(rankdata(columns[name], nan_policy="omit")).tobytes()
        if not len(measured):
            reasons[name] = BLANK
        elif measured.min() == measured.max():
            reasons[name] = "the same in every dyad"
        elif name in totals and lengths_differ and not asked:
            reasons[name] = "totals, which grow with the recording's length"
        elif ranks in by_ranks:
            reasons[name] = f"in the same order as {by_ranks[ranks]}"
        else:
            by_ranks[ranks] = name
    if not by_ranks:
        why = "; ".join(dict.fromkeys(reasons.values()))
        raise InputError(f"{table.path} has no cue that differs between dyads ({why}). Add one.")
    return [name for name in table.cues if name not in reasons], reasons


def _named(table: CueTable, asked: Sequence[str]) -> list[str]:
    """The table's cues that these name, in any case or spacing."""
    by_spelling = {loosely(name): name for name in table.cues}
    for name in asked:
        if loosely(name) not in by_spelling:
            raise InputError(
                f"{table.path} has no cue {name!r}. The nearest is {nearest(name, table.cues)}."
            )
    return list(dict.fromkeys(by_spelling[loosely(name)] for name in asked))


def confounds(sample: Sample, cues: Sequence[str]) -> Iterator[str]:
    """A sentence for each sign that the two labels were recorded or measured differently."""
    is_positive = sample.is_positive
    lengths = [row.seconds for row in sample.table.rows if row.seconds is not None]
    if len(lengths) == len(is_positive) and len(set(lengths)) > 1:
        replicates = auc_replicates(np.array(lengths), is_positive, sample.pairs)
        low, high = share_interval(replicates, is_positive, sample.pairs)
        if not low <= 0.5 <= high:
            longer = sample.labels.positive if low > 0.5 else sample.labels.negative
            yield (
                f"The {longer} recordings are longer: length alone has an AUC of "
                f"{max(replicates[0], 1 - replicates[0]):.2f}, and a cue may stand in for it. "
                "Measure with a --slice that every dyad fills."
            )
    is_blank = np.isnan(sample.table.with_cues(cues).values)
    gaps = np.abs(is_blank[is_positive].mean(axis=0) - is_blank[~is_positive].mean(axis=0))
    if uneven := [name for name, gap in zip(cues, gaps, strict=True) if gap >= TELLING_BLANKS]:
        yield (
            f"These cues are blank far more often for one label than for the other, which may "
            f"give it away: {abridged(uneven)}."
        )
