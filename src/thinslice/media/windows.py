"""Recognise a recording's windows among a run's clips, so that they are read in one pass."""

import itertools
from collections.abc import Sequence

from thinslice.core.records import Clip, TimeSpan

# With more windows than this open at once, their frames would not fit in memory anyway.
MOST_OVERLAPPING = 256


def are_windows(clips: Sequence[Clip]) -> bool:
    """Whether most of the clips follow on from the one before, so that one reader does least."""
    distinct = dict.fromkeys(clips)  # A sweep has each clip once for each of its runs.
    following = sum(itertools.starmap(_follows, itertools.pairwise(distinct)))
    return 2 * following > len(distinct)


def overlapping_spans(clips: Sequence[Clip]) -> list[tuple[TimeSpan, ...]]:
    """For each clip, the spans of those right after it that begin before it ends."""
    spans = []
    for place, clip in enumerate(clips):
        overlapping = []
        for later in clips[place + 1 : place + 1 + MOST_OVERLAPPING]:
            if not _follows(clip, later):
                break
            assert isinstance(clip.span, TimeSpan) and isinstance(later.span, TimeSpan)
            if clip.span.end is not None and later.span.start >= clip.span.end:
                break
            overlapping.append(later.span)
        spans.append(tuple(overlapping))
    return spans


def _follows(clip: Clip, later: Clip) -> bool:
    """Whether both are times of one recording, and the second starts no earlier."""
    if not (isinstance(clip.span, TimeSpan) and isinstance(later.span, TimeSpan)):
        return False
    return clip.video == later.video and clip.span.start <= later.span.start
