"""Tell tables that rate set windows from tables of timed codes, whose times each coder chose."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from thinslice.analysis.agreement.catalogue import windows_among
from thinslice.analysis.agreement.records import Item, Rating
from thinslice.core.tables.header import folded


def tables_of_timed_codes(
    tables: Mapping[Path, Sequence[Rating]], known: Iterable[Item]
) -> list[Path]:
    """Those of the tables that hold timed codes, from what they give when read as ratings.

    `known` are the items of the codebook and the runs.
    """
    items = {path: _timed_items(ratings) for path, ratings in tables.items()}
    with_times = [path for path in tables if items[path]]
    empty = [path for path in tables if not tables[path]]
    windows = {(item.start, item.end) for item in known if item.start is not None}
    if windows:
        return empty + [path for path in with_times if not _rate_windows(items[path], windows)]

    raters: dict[Item, set[str]] = defaultdict(set)
    for path in with_times:
        for rating in tables[path]:
            raters[rating.item].add(rating.rater)
    shared = {item for item in raters if len(raters[item]) > 1}
    has_recordings = any(item.recording or item.name for item in raters)
    if not has_recordings and _are_named_after_recordings(with_times):
        return empty + with_times
    if _are_set_stretches(raters.keys(), shared) and not _boundaries_differ(raters.keys(), shared):
        return empty
    return empty + with_times


def _timed_items(ratings: Sequence[Rating]) -> set[Item]:
    return {rating.item for rating in ratings if rating.item.start is not None}


def _rate_windows(items: set[Item], windows: set[tuple[float, float | None]]) -> bool:
    """Whether the items name their recordings, and at least half have a known window's times."""
    starts = {start for start, _ in windows}
    fitting = sum(
        item.start in starts if item.end is None else (item.start, item.end) in windows
        for item in items
        if item.recording or item.name
    )
    return 2 * fitting >= len(items)


def _are_named_after_recordings(paths: Sequence[Path]) -> bool:
    """Whether files are named like `visit1_anna` or `anna/visit1`, and not by a coder alone."""
    stems = [folded(path.stem) for path in paths]
    return len(stems) > 1 and (len(set(stems)) < len(stems) or any("_" in stem for stem in stems))


def _are_set_stretches(items: Iterable[Item], shared: set[Item]) -> bool:
    """Whether recordings with two raters have the same stretches from each, or even windows."""
    recordings = {item.recording for item in shared}
    in_those = [item for item in items if item.recording in recordings]
    if not in_those or shared.issuperset(in_those):
        return bool(shared)
    lengths = Counter(round((item.end or 0) - (item.start or 0), 2) for item in in_those)
    usual = max(lengths.values()) + len(recordings)  # Each recording's last may be shorter.
    has_only_starts = all(item.end is None for item in in_those)
    return 2 * len(shared) > len(in_those) if has_only_starts else usual >= len(in_those)


def _boundaries_differ(items: Iterable[Item], shared: set[Item]) -> bool:
    """Whether a stretch that only one rater has overlaps a stretch with other times."""
    everything = windows_among(item._replace(recording=item.recording or "?") for item in items)
    agreed = {(item.start, item.end) for item in shared}
    for spans in everything.values():
        for span, later in itertools.pairwise(spans):
            is_agreed = {(span.start, span.end), (later.start, later.end)} <= agreed
            if later.start < (span.end or 0) and not is_agreed:
                return True
    return False
