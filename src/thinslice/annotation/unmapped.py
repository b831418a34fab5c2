"""Variables and windows for files that come with no codebook."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from thinslice.annotation.coders import CodedTier, is_model
from thinslice.annotation.mapping import TierMapping, plain
from thinslice.annotation.marks import milliseconds
from thinslice.annotation.variables import Variable
from thinslice.core.errors import InputError
from thinslice.core.records import TimeSpan

UNMARKED = "(unmarked)"
NO_TEXT = "(no text)"
TO_CHECK = "check: "  # Starts a model's tier of remarks, which is no variable.
SHORTEST_WINDOW_SECONDS = 0.01
MAX_WINDOWS = 1_000_000


def tiers_as_variables(tiers: Sequence[CodedTier]) -> tuple[list[CodedTier], list[Variable]]:
    """A category for each tier that has anything on it, and the tiers under those names."""
    of_people = _about_several_people(tiers)
    renamed: list[CodedTier] = []
    for tier in tiers:
        name = tier.plain_name
        if plain(name) in of_people and tier.participant:
            name = f"{name} ({tier.participant})"
        if not (is_model(tier.coder) and name.startswith(TO_CHECK)):
            renamed += _by_named_code(replace(tier, name=name))

    names: dict[str, str] = {}
    codes: dict[str, dict[str, str]] = defaultdict(dict)
    for tier in renamed:
        name = names.setdefault(plain(tier.name), tier.name)
        for annotation in tier.annotations:
            code = annotation.text.strip() or NO_TEXT
            codes[name].setdefault(plain(code), code)
    variables = [_category(name, list(spellings.values())) for name, spellings in codes.items()]
    return [replace(tier, name=names[plain(tier.name)]) for tier in renamed], variables


def _about_several_people(tiers: Sequence[CodedTier]) -> set[str]:
    """The tiers that one coder has for several participants of a recording, as BORIS's subjects."""
    participants: dict[tuple[str, str, str], set[str]] = defaultdict(set)
    for tier in tiers:
        participants[plain(tier.plain_name), tier.recording, tier.coder].add(tier.participant)
    return {name for (name, *_), people in participants.items() if len(people) > 1}


def _by_named_code(tier: CodedTier) -> Iterator[CodedTier]:
    """A tier for each code of a Datavyu column that has several. Any other tier as it is."""
    names = dict.fromkeys(name for annotation in tier.annotations for name in annotation.codes)
    if tier.format != "Datavyu" or len(names) < 2:
        yield tier
        return
    for name in names:
        annotations = [replace(cell, text=cell.codes.get(name, "")) for cell in tier.annotations]
        yield replace(tier, name=f"{tier.name}.{name}", annotations=annotations)


def _category(name: str, codes: list[str]) -> Variable:
    mapping = TierMapping(uncoded=UNMARKED, codes={"": NO_TEXT} if NO_TEXT in codes else {})
    return Variable(name, options=(*codes, UNMARKED), mapping=mapping)


def even_windows(tiers: Sequence[CodedTier], seconds: float) -> dict[str, list[TimeSpan]]:
    """Windows from each recording's start, until they hold all that any coder marked in it."""
    if not SHORTEST_WINDOW_SECONDS <= seconds < math.inf:
        raise InputError(f"The window is {seconds:g} s; give {SHORTEST_WINDOW_SECONDS} or more.")
    length = milliseconds(seconds)
    counts = dict.fromkeys((tier.recording for tier in tiers), 1)
    for tier in tiers:
        for mark in tier.annotations:
            if mark.start is not None and mark.end is not None:
                last_moment = max(milliseconds(mark.start), milliseconds(mark.end) - 1)
                counts[tier.recording] = max(counts[tier.recording], last_moment // length + 1)
    if sum(counts.values()) > MAX_WINDOWS:
        longest = max(counts, key=counts.__getitem__)
        raise InputError(
            f"Windows of {seconds:g} s would number over {MAX_WINDOWS:,}, which is the limit: "
            f"{longest} alone has {counts[longest]:,}. Check that its times are seconds, or use "
            "longer windows."
        )
    return {
        recording: [TimeSpan(n * length / 1000, (n + 1) * length / 1000) for n in range(count)]
        for recording, count in counts.items()
    }
