"""What is on each tier of some annotation files, and where annotations on one tier overlap."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from thinslice.annotation.reading import tier_of
from thinslice.annotation.records import Annotation, AnnotationFile, Tier

SLACK_SECONDS = 0.001
"""Annotations that meet may overlap by this much, since programs round their times."""


@dataclass(slots=True)
class TierSummary:
    """All tiers of one name."""

    participants: dict[str, None] = field(default_factory=dict)
    """Whom they are about, in the order met."""
    coders: dict[str, None] = field(default_factory=dict)
    """Who coded them, in the order met."""
    texts: Counter[str] = field(default_factory=Counter)
    """How many annotations have each text, be it empty."""


class Overlap(NamedTuple):
    """An annotation that starts before an earlier one on its tier has ended."""

    earlier: Annotation
    """The one that is still going on."""
    later: Annotation
    """The one that starts during it."""


@dataclass(frozen=True, slots=True)
class Summary:
    """What some annotation files hold."""

    formats: Counter[str]
    """How many files there are of each format."""
    recordings: list[str]
    """The recordings that they are about."""
    annotations: int
    """How many annotations they hold."""
    untimed: int
    """How many of those lack a start or an end."""
    tiers: dict[str, TierSummary]
    """The tiers, by name."""
    overlaps: list[Overlap]
    """Every overlap within one coder's tier for one participant and recording."""


def summarise(files: Sequence[AnnotationFile]) -> Summary:
    """Count the files' tiers and codes, and find their overlaps."""
    tiers: dict[str, TierSummary] = defaultdict(TierSummary)
    on_tier: dict[Tier, list[Annotation]] = {tier: [] for file in files for tier in file.tiers}
    annotations = [annotation for file in files for annotation in file.annotations]
    for annotation in annotations:
        on_tier[tier_of(annotation)].append(annotation)
    for tier, its_annotations in on_tier.items():
        summary = tiers[tier.name]
        summary.texts.update(annotation.text for annotation in its_annotations)
        if tier.participant:
            summary.participants[tier.participant] = None
        if tier.coder:
            summary.coders[tier.coder] = None
    return Summary(
        formats=Counter(file.format for file in files),
        recordings=list(dict.fromkeys(tier.recording for tier in on_tier)),
        annotations=len(annotations),
        untimed=sum(None in (annotation.start, annotation.end) for annotation in annotations),
        tiers=dict(tiers),
        overlaps=[overlap for group in on_tier.values() for overlap in _overlaps(group)],
    )


def _overlaps(annotations: Sequence[Annotation]) -> Iterator[Overlap]:
    """The overlaps on one tier. A point event lasts no time, and so overlaps nothing."""
    spans = [
        (annotation.start, annotation.end, annotation)
        for annotation in annotations
        if annotation.start is not None and annotation.end not in (None, annotation.start)
    ]
    going_on, until = None, 0.0
    for start, end, annotation in sorted(spans, key=lambda span: span[0]):
        if going_on and round(until - start, 6) > SLACK_SECONDS:
            yield Overlap(going_on, annotation)
        if end and end > until:
            going_on, until = annotation, end
