"""Which coder worked on a variable in which recording, and on what tiers."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from thinslice.annotation.coders import CodedTier, is_model, with_coders_apart
from thinslice.annotation.mapping import listed, tiers_listed
from thinslice.annotation.notes import Notes
from thinslice.annotation.variables import Variable
from thinslice.core.errors import InputError

# These name a tier only where something is marked on it.
FORMATS_WITHOUT_EMPTY_TIERS = ("BORIS",)


def work_on(
    variable: Variable, tiers: Sequence[CodedTier], notes: Notes
) -> dict[str, dict[str, list[CodedTier]]]:
    """The variable's tiers, by coder and then by recording, for those that were coded."""
    mapping = variable.mapping
    chosen = mapping.chosen_from(tiers, variable.name)
    has_people = any(not is_model(tier.coder) for tier in tiers)
    if not chosen and mapping.tier and has_people:
        about = f" about {mapping.participant}" if mapping.participant else ""
        raise InputError(
            f"{variable.name}: no file has a tier {listed(mapping.tier)}{about}. "
            f"{tiers_listed(tiers)}."
        )
    if not chosen and not variable.is_open:
        notes.add(f"{tiers_listed(tiers)}, and none for these questions", variable.name)
    if not chosen:
        return {}
    mapping.check_code_from(chosen, variable.name)

    # An empty tier was coded if its coder marked anything else; a blank template was not.
    busy = {(tier.path, tier.recording, tier.coder) for tier in tiers if tier.annotations}
    work: dict[str, dict[str, list[CodedTier]]] = defaultdict(lambda: defaultdict(list))
    unlisted = _unlisted_tiers(variable, tiers, chosen)
    coded = [
        tier
        for tier in [*chosen, *unlisted]
        if tier.annotations
        or (variable.uncoded is not None and (tier.path, tier.recording, tier.coder) in busy)
    ]
    for tier in with_coders_apart(coded, notes):
        work[tier.coder][tier.recording].append(tier)
    return work


def _unlisted_tiers(
    variable: Variable, tiers: Sequence[CodedTier], chosen: Sequence[CodedTier]
) -> list[CodedTier]:
    """An empty tier for each observation that cannot list a behaviour that did not occur."""
    have_one = {(tier.path, tier.recording, tier.coder) for tier in chosen}
    observations = {
        (tier.path, tier.recording, tier.coder): tier
        for tier in tiers
        if tier.format in FORMATS_WITHOUT_EMPTY_TIERS
    }
    return [
        replace(tier, name=variable.name, annotations=())
        for observation, tier in observations.items()
        if observation not in have_one
    ]
