"""Which cues go with the label, and how well they tell it together."""

from collections.abc import Iterator

from thinslice.analysis.cues.catalogue import title_of
from thinslice.analysis.cues.curve import Curve
from thinslice.analysis.cues.lens import Lens
from thinslice.analysis.cues.slices import slice_title
from thinslice.report.finding.words import counted
from thinslice.report.views.layout import number, number_range

CHANCE_AUC = 0.5


def lens_finding(lens: Lens) -> Iterator[str]:
    """How many cues are clearly valid, and which is the strongest of those."""
    valid = {cue: validity for cue, validity in lens.validity.items() if validity.direction}
    opening = f"Of {counted(len(lens.validity), 'cue')} in {counted(lens.dyads, 'dyad')}"
    if not valid:
        yield f"{opening}, none clearly tells {lens.positive} from {lens.negative}."
        return
    yield (
        f"{opening}, {len(valid):,} {'differs' if len(valid) == 1 else 'differ'} between "
        f"{lens.positive} and {lens.negative}, as 1 in 20 would seem to by luck."
    )
    cue, validity = next(iter(valid.items()))
    label = lens.positive if validity.direction > 0 else lens.negative
    yield (
        f'The strongest is "{title_of(cue)}", which is higher for {label} (rank correlation '
        f"{number(validity.r)}, 95% CI {number_range(validity.interval)})."
    )


def curve_finding(curve: Curve) -> Iterator[str]:
    """How well a model of the cues does on the longest slice and on the shortest."""
    shortest, longest = curve.points[0], curve.points[-1]
    verdict = "above" if longest.interval[0] > CHANCE_AUC else "not clearly above"
    yield (
        f"On the longest slice ({slice_title(longest.slice)}), a model of the cues has a held-out "
        f"AUC of {number(longest.auc)} (95% CI {number_range(longest.interval)}), which is "
        f"{verdict} chance ({number(CHANCE_AUC)}); on the shortest ({slice_title(shortest.slice)}) "
        f"it has {number(shortest.auc)}."
    )
