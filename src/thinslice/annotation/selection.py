"""Which coder worked on a variable in which recording, and on what tiers."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from thinslice.annotation.coders import CodedTier, is_model, with_coders_apart
from thinslice.annotation.mapping import TierChoice, listed, tiers_listed
from thinslice.annotation.notes import Notes
from thinslice.annotation.records import Annotation
from thinslice.annotation.variables import Variable
from thinslice.core.errors import MAX_LISTED, InputError, abridged

WITHOUT_EMPTY_TIERS = "BORIS"  # Its exports cannot list a behaviour that did not occur.
NOTHING_USED = "These files have none of the tiers, and are not used"


@dataclass(frozen=True, slots=True)
class Work:
    """One coder's coding of one variable in one recording."""

    variable: Variable
    """What is coded."""
    coder: str
    """Who coded it."""
    recording: str
    """The recording."""
    tiers: Sequence[CodedTier]
    """Where the codes are."""
    stretches: Sequence[Annotation] | None
    """The parts of the recording that were coded; `None` for all of it."""

    @property
    def place(self) -> str:
        """What it is, for messages."""
        return f"{self.variable.name} by {self.coder} in {self.recording}"


def find_work(
    tiers: Sequence[CodedTier], variables: Sequence[Variable], notes: Notes
) -> list[Work]:
    """All that was coded, variable by variable. Refused if that is nothing."""
    works: list[Work] = []
    for variable in variables:
        if chosen := variable.mapping.required_from(tiers, variable.name):
            works += _work_on(variable, chosen, tiers, notes)
        elif not variable.is_open:
            notes.add(f"{tiers_listed(tiers)}, and none for these questions", variable.name)
    if not works:
        raise InputError(
            f"Nothing is marked on a tier called {listed(v.name for v in variables)}. "
            f"{tiers_listed(tiers)}. Say which is meant with tier, in a codebook's question."
        )

    used = {tier.path for work in works for tier in work.tiers}
    unused: dict[Path, list[str]] = defaultdict(list)
    for tier in tiers:
        if tier.path not in used:
            unused[tier.path].append(tier.name if tier.annotations else f"{tier.name} (empty)")
    for path, names in unused.items():
        notes.add(NOTHING_USED, f"{path} (has {listed(names)})")
    return works


def _work_on(
    variable: Variable, chosen: Sequence[CodedTier], tiers: Sequence[CodedTier], notes: Notes
) -> Iterator[Work]:
    # An empty tier was coded if its coder marked anything else; a blank template was not.
    busy = {_sitting(tier) for tier in tiers if tier.annotations}
    coded = [
        tier
        for tier in [*chosen, *_unlisted_tiers(variable, chosen, tiers)]
        if tier.annotations or (variable.uncoded is not None and _sitting(tier) in busy)
    ]
    grouped: dict[tuple[str, str], list[CodedTier]] = defaultdict(list)
    for tier in with_coders_apart(coded, notes):
        grouped[tier.coder, tier.recording].append(tier)

    by_file = _coded_stretches(variable, tiers)
    for (coder, recording), coders_tiers in grouped.items():
        stretches = None
        if by_file is not None and not is_model(coder):
            paths = dict.fromkeys(tier.path for tier in coders_tiers)
            stretches = [stretch for path in paths for stretch in by_file[path, recording]]
        yield Work(variable, coder, recording, coders_tiers, stretches)


def _sitting(tier: CodedTier) -> tuple[Path, str, str]:
    """What the tiers have in common that one coder made of one recording in one file."""
    return tier.path, tier.recording, tier.coder


def _unlisted_tiers(
    variable: Variable, chosen: Sequence[CodedTier], tiers: Sequence[CodedTier]
) -> list[CodedTier]:
    """An empty tier for each of BORIS's observations that lacks one which others have."""
    have_one = {_sitting(tier) for tier in chosen if tier.format == WITHOUT_EMPTY_TIERS}
    observations = {_sitting(tier): tier for tier in tiers if tier.format == WITHOUT_EMPTY_TIERS}
    return [
        replace(tier, name=variable.name, annotations=())
        for sitting, tier in observations.items()
        if have_one and sitting not in have_one
    ]


def _coded_stretches(
    variable: Variable, tiers: Sequence[CodedTier]
) -> Mapping[tuple[Path, str], list[Annotation]] | None:
    """What the variable's `within` tier marks, by file and recording; `None` without one."""
    if variable.mapping.within is None:
        return None
    choice = TierChoice(tier=[variable.mapping.within])
    stretches: dict[tuple[Path, str], list[Annotation]] = defaultdict(list)
    for tier in choice.required_from(tiers, f"{variable.name}, within"):
        stretches[tier.path, tier.recording] += tier.annotations
    return stretches


def skips(works: Sequence[Work], recordings: Collection[str]) -> list[str]:
    """A sentence for each coder, on the recordings in which they skipped a variable."""
    done = {(work.coder, work.variable.name, work.recording) for work in works}
    names = dict.fromkeys(work.variable.name for work in works if not work.variable.is_open)
    skipped: dict[tuple[str, str], list[str]] = defaultdict(list)
    for coder in dict.fromkeys(work.coder for work in works):
        for name in names:
            if missing := [other for other in recordings if (coder, name, other) not in done]:
                skipped[coder, abridged(missing)].append(name)
    sentences = [
        f"{coder} did not code {abridged(variables)} in {missing}."
        for (coder, missing), variables in skipped.items()
    ]
    if len(sentences) > MAX_LISTED:
        more = f"And {len(sentences) - MAX_LISTED:,} more such. Are the coders' names read rightly?"
        return [*sentences[:MAX_LISTED], more]
    return sentences
