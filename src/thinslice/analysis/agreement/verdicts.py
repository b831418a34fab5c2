"""Whether a model agrees with the coders as well as they agree with each other."""

from dataclasses import dataclass
from typing import Literal

from thinslice.analysis.agreement.panels import Panel
from thinslice.annotation.coders import MODEL_PREFIX
from thinslice.stats.intervals import Interval
from thinslice.stats.reliability import Estimate, Reliability

Verdict = Literal["as well", "slightly less well", "less well", "cannot tell"]
TOLERANCE = 0.10
"""The shortfall in κ that the interval must rule out for a model to do as well."""
POOR_KAPPA = 0.40


@dataclass(frozen=True, slots=True, kw_only=True)
class ModelVerdict:
    """One model beside the people who coded a variable."""

    model: str
    """The model, or its run."""
    verdict: Verdict
    """How well it agrees with them, beside how they agree with each other."""
    sentence: str
    """The same in words, with the figures."""
    items: int
    """How many items it rated that two coders did, or that one did if no two can be compared."""
    kappa: float | None
    """Its mean κ with the coders on those items."""
    kappa_interval: Interval | None
    """The 95% interval of that."""
    coders_kappa: float | None
    """Their mean κ with each other on the same items."""
    coders_kappa_interval: Interval | None
    """The 95% interval of that."""
    difference: float | None
    """The model's κ less the coders'."""
    difference_interval: Interval | None
    """The 95% interval of the difference, paired by recording or item."""


def verdict_from(interval: Interval | None) -> Verdict:
    """What an interval for the model's κ less the coders' shows."""
    if interval is None:
        return "cannot tell"
    low, high = interval
    if high < 0:
        return "slightly less well" if low > -TOLERANCE else "less well"
    return "as well" if low > -TOLERANCE else "cannot tell"


def verdict_on(model: int, panel: Panel, reliability: Reliability, units: str) -> ModelVerdict:
    """Judge the model in this place of the panel. `units` are what intervals are clustered by."""
    name = panel.raters[model][len(MODEL_PREFIX) :].strip()
    with_coders, among_coders, difference, items = reliability.gap(model, panel.coders)
    verdict = verdict_from(difference.interval)
    who = "the model" if name.casefold() == "model" else f"the model {name}"
    if difference.value is None:
        with_coders = reliability.kappa([(model, coder) for coder in panel.coders])
        items = int((panel.is_given[:, model] & panel.is_given[:, panel.coders].any(1)).sum())
        sentence = _without_yardstick(who, panel, with_coders)
    else:
        sentence = _sentence(who, verdict, with_coders, among_coders, difference, units)
    if blanks := panel.blanks.get(panel.raters[model]):
        sentence += f" This leaves out the {blanks:,} that it gave no usable answer to."
    return ModelVerdict(
        model=name,
        verdict=verdict,
        sentence=sentence[0].upper() + sentence[1:],
        items=items,
        kappa=with_coders.value,
        kappa_interval=with_coders.interval,
        coders_kappa=among_coders.value,
        coders_kappa_interval=among_coders.interval,
        difference=difference.value,
        difference_interval=difference.interval,
    )


def _sentence(
    who: str, verdict: Verdict, model: Estimate, coders: Estimate, difference: Estimate, units: str
) -> str:
    figures = f"κ {model.value:z.2f} against {coders.value:z.2f}"
    if difference.interval is None:
        return (
            f"There are too few {units} to tell how {who} compares with the coders ({figures}), "
            "as the difference has no interval."
        )
    low, high = difference.interval
    figures += f"; difference {difference.value:+z.2f}, 95% CI {low:+z.2f} to {high:+z.2f}"
    if verdict == "cannot tell":
        return (
            f"These data cannot tell whether {who} matches the coders' agreement with each other "
            f"({figures}). More {units} would narrow the interval."
        )
    if verdict != "as well":
        return (
            f"{who} agrees with the coders {verdict} than they agree with each other ({figures})."
        )
    sentence = (
        f"{who} agrees with the coders as well as they agree with each other, to within "
        f"{TOLERANCE:.2f} ({figures})."
    )
    if (coders.value or 0) < POOR_KAPPA:
        sentence += " But the coders agree poorly, so that is a low bar."
    return sentence


def _without_yardstick(who: str, panel: Panel, with_coders: Estimate) -> str:
    """The sentence where the coders' own agreement is unknown."""
    kappa = "no κ" if with_coders.value is None else f"κ {with_coders.value:z.2f}"
    if len(panel.coders) == 1:
        return (
            f"{who} has {kappa} with {panel.raters[panel.coders[0]]}. With only one coder, these "
            "data cannot tell how that compares with a second person. Have someone else code some "
            "of the same items."
        )
    return (
        f"{who} has {kappa} with the coders. These data cannot tell how that compares with their "
        "own agreement, as no two of them have a κ on the items that it rated."
    )
