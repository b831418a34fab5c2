"""All that is reported of one variable."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from thinslice.analysis.agreement.confusion import Confusion, confusions_in, rare_code_note
from thinslice.analysis.agreement.panels import Panel
from thinslice.analysis.agreement.records import Kind
from thinslice.analysis.agreement.verdicts import ModelVerdict, verdict_on
from thinslice.core.errors import abridged
from thinslice.stats.agreement import Level
from thinslice.stats.intervals import MIN_CLUSTERS, Interval, codes
from thinslice.stats.reliability import Estimate, Intraclass, Reliability
from thinslice.stats.replicates import Clusters

LEVELS: dict[Kind, Level] = {"category": "nominal", "ordinal": "ordinal", "scale": "interval"}
MAX_RATERS_FOR_KAPPA = 200
MAX_RATERS_FOR_PAIRS = 30
FEW_SHARED_ITEMS = 10


@dataclass(frozen=True, slots=True, kw_only=True)
class Pair:
    """Two raters, on the items that both rated."""

    first: str
    """One of them."""
    second: str
    """The other."""
    items: int
    """How many items those are."""
    exact_agreement: float
    """The share that they gave the same."""
    kappa: float | None
    """Cohen's κ."""
    kappa_interval: Interval | None
    """Its 95% interval."""


@dataclass(frozen=True, slots=True, kw_only=True)
class VariableAgreement:
    """How far all the raters of one variable agree, models among them."""

    kind: Kind
    """Whether it has categories, ranks or a scale."""
    raters: int
    """How many raters are compared."""
    rater_names: Sequence[str]
    """Who they are. A model is `model: NAME`."""
    items: int
    """How many items have at least two ratings. Only these count."""
    lone_items: int
    """How many more have one."""
    missing: int
    """How many ratings the raters lack of the items that count."""
    blanks: Mapping[str, int]
    """How many ratings, of any items, each rater left blank or as a model failed to give."""
    recordings: int | None
    """How many recordings the intervals are clustered by; `None` if each item stands alone."""
    exact_agreement: float | None
    """Percent agreement, as a share: how often two ratings of an item are the same."""
    exact_agreement_interval: Interval | None
    """Its 95% interval."""
    kappa: float | None
    """The mean of Cohen's κ over pairs of raters, with quadratic weights unless for categories."""
    kappa_interval: Interval | None
    """Its 95% interval."""
    alpha: float | None
    """Krippendorff's α."""
    alpha_interval: Interval | None
    """Its 95% interval."""
    alpha_level: Level
    """Which α that is."""
    icc: Mapping[str, float | None] | None
    """The intraclass correlations, by `1`, `2`, `3`, `1k`, `2k` and `3k`; `None` for categories."""
    icc_intervals: Mapping[str, Interval | None] | None
    """Their 95% intervals."""
    icc_items: int | None
    """How many items they are of."""
    pairs: Sequence[Pair]
    """Each pair that shares an item; none past `MAX_RATERS_FOR_PAIRS` raters."""
    models: Sequence[ModelVerdict]
    """How each model compares with the coders."""
    confusion: Sequence[Confusion]
    """The coders' codes against each other's, and against each model's."""
    notes: Sequence[str]
    """What is left out, and what could mislead."""


def measure(panel: Panel) -> VariableAgreement:
    """Compute every coefficient that applies to the panel."""
    recordings = len({item.recording for item in panel.items if item.recording}) or None
    clusters = Clusters.of(codes([item.recording or item for item in panel.items]))
    is_scale = panel.kind != "category"
    # Each rater's column lies together in memory, since pairs of columns are read most.
    reliability = Reliability(np.asfortranarray(panel.ratings), clusters, weighted=is_scale)
    has_kappa = len(panel.raters) <= MAX_RATERS_FOR_KAPPA
    pairs = list(itertools.combinations(range(len(panel.raters)), 2)) if has_kappa else []

    exact, kappa = reliability.exact_agreement(), reliability.kappa(pairs)
    alpha = reliability.alpha(LEVELS[panel.kind])
    intraclass = reliability.intraclass() if is_scale else None
    forms = intraclass.forms if intraclass else {}
    units = "recordings" if recordings else "items"
    models = panel.models if panel.coders and has_kappa else []
    notes = [*panel.notes, *_gaps(panel, intraclass), *_limits(panel, clusters, units, alpha)]
    if rare := rare_code_note(panel):
        notes.append(rare)
    return VariableAgreement(
        kind=panel.kind,
        raters=len(panel.raters),
        rater_names=panel.raters,
        items=len(panel.items),
        lone_items=panel.lone_items,
        missing=int((~panel.is_given).sum()),
        blanks=panel.blanks,
        recordings=recordings,
        exact_agreement=exact.value,
        exact_agreement_interval=exact.interval,
        kappa=kappa.value,
        kappa_interval=kappa.interval,
        alpha=alpha.value,
        alpha_interval=alpha.interval,
        alpha_level=LEVELS[panel.kind],
        icc={form: estimate.value for form, estimate in forms.items()} or None,
        icc_intervals={form: estimate.interval for form, estimate in forms.items()} or None,
        icc_items=intraclass.items if intraclass else None,
        pairs=list(_pairs(panel, reliability)),
        models=[verdict_on(model, panel, reliability, units) for model in models],
        confusion=confusions_in(panel),
        notes=notes,
    )


def _pairs(panel: Panel, reliability: Reliability) -> Iterator[Pair]:
    if len(panel.raters) > MAX_RATERS_FOR_PAIRS:
        return
    for first, second in itertools.combinations(range(len(panel.raters)), 2):
        shared = panel.ratings[:, [first, second]][reliability.rated_by(first, second)]
        if len(shared):
            kappa = reliability.kappa([(first, second)])
            yield Pair(
                first=panel.raters[first],
                second=panel.raters[second],
                items=len(shared),
                exact_agreement=float(np.mean(shared[:, 0] == shared[:, 1])),
                kappa=kappa.value,
                kappa_interval=kappa.interval,
            )


def _gaps(panel: Panel, intraclass: Intraclass | None) -> Iterator[str]:
    """What is left out for want of ratings."""
    if panel.blanks:
        by_rater = abridged([f"{rater} {count:,}" for rater, count in panel.blanks.items()])
        yield f"Missing ratings are left out: {sum(panel.blanks.values()):,} ({by_rater})."
    if panel.lone_items:
        yield f"Items with only one rating are left out: {panel.lone_items:,}."
    complete, items = int(panel.is_given.all(1).sum()), len(panel.items)
    if complete == items:
        return
    sentence = (
        f"{complete:,} of the {items:,} items have every rater's rating. Each pair's κ is of the "
        "items that both rated, and α is of all."
    )
    if intraclass and intraclass.items == complete:
        sentence += f" The ICCs are of those {complete:,}."
    elif intraclass:
        sentence += (
            f" ICC(1) and ICC(1,k) are of all, with k = {intraclass.raters:.3g}. The other ICCs "
            "need the same raters for each item."
        )
    yield sentence


def _limits(panel: Panel, clusters: Clusters, units: str, alpha: Estimate) -> Iterator[str]:
    """Why a figure is lacking, or is not to be trusted."""
    ratings = panel.ratings
    if alpha.value is None:
        yield "All the ratings are the same, so agreement beyond chance is undefined."
        return
    if clusters.count < MIN_CLUSTERS:
        why = ", as items of one recording are not independent" if units == "recordings" else ""
        yield (
            f"There are no intervals. They take at least {MIN_CLUSTERS} {units}{why}, and there "
            f"{'is' if clusters.count == 1 else 'are'} {clusters.count}."
        )
    elif alpha.interval is None:
        yield f"There are no intervals, as the ratings vary in only one of the {units}."
    if not panel.models and (np.nanmin(ratings, 1) == np.nanmax(ratings, 1)).all():
        yield (
            "The raters never differ. If this describes the items, as a condition does, it is no "
            "rating: choose the variables with --variable."
        )
    is_constant = np.nanmin(ratings, 0) == np.nanmax(ratings, 0)
    is_constant &= panel.is_given.sum(0) >= FEW_SHARED_ITEMS
    if constant := [panel.raters[place] for place in np.flatnonzero(is_constant).tolist()]:
        yield f"One value is all that was given by {abridged(constant)}, whose κ cannot be above 0."
    if len(panel.raters) > MAX_RATERS_FOR_KAPPA:
        yield f"κ is for at most {MAX_RATERS_FOR_KAPPA} raters. Use α, which is made for many."
    elif len(panel.raters) > 2 and _usual_overlap(panel) < FEW_SHARED_ITEMS:
        yield f"Most pairs share under {FEW_SHARED_ITEMS} items, which biases their κ. Prefer α."


def _usual_overlap(panel: Panel) -> float:
    """The median number of items that two raters share, of the pairs that share any."""
    is_given = panel.is_given.astype(np.float32)
    shared = np.triu(is_given.T @ is_given, 1)
    return float(np.median(shared[shared > 0]))
