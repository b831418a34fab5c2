"""One tier's annotations, read as the kind that it holds."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from thinslice import annotation as formats
from thinslice.annotation.mapping import listed
from thinslice.annotation.marks import BLANK, UNTIMED, overlapping_starts
from thinslice.annotation.notes import Notes
from thinslice.annotation.variables import NoValue
from thinslice.building.questions.annotations import (
    FOREVER,
    STATES,
    Annotation,
    annotation_of,
    person_called,
    worded,
)
from thinslice.building.questions.kind_mapping import Use
from thinslice.core.tables import RowFaults

WITH_FIXED_CODES = ("age", "attention")
SHORTEST_GAP_SECONDS = 0.5  # Coders leave slivers between annotations that are meant to touch.
OVERLAP = "Annotations overlap on one tier; where they differ, neither is asked about"


def annotations_on(
    use: Use, faults: RowFaults, notes: Notes, *, is_strict: bool
) -> list[Annotation]:
    """Read a tier. Unless `is_strict`, what lacks a time or a text is left out, and counted."""
    tier, kind = use
    codes = [kind.mapping.code_of(entry, tier) for entry in tier.annotations]
    annotations = []
    marked = []
    left_out = Counter[str]()
    refused_codes = set()
    for entry, code in zip(tier.annotations, codes, strict=True):
        meaning = kind.meaning_of(code)
        if meaning is NoValue.IGNORED or code in refused_codes:
            continue
        is_untimed = entry.start is None and tier.format != "table"
        is_blank = meaning is NoValue.BLANK and kind.name != "keyframe"
        if not is_strict and (is_untimed or is_blank):
            left_out[UNTIMED if is_untimed else BLANK] += 1
            continue
        marked.append(entry)
        if meaning is NoValue.UNUSABLE:
            continue
        with faults.at(entry.place):
            try:
                text = _text(use, code)
            except ValueError as error:
                refused_codes.add(code)
                raise ValueError(f"{error}. The tier's codes are {listed(codes)}") from None
            annotations.append(_annotation(use, entry.start, entry.end, text))

    for reason, count in left_out.items():
        notes.add(reason, f"{tier.place} ({count:,})")
    overlaps = overlapping_starts((annotation.start, annotation.end) for annotation in annotations)
    if overlaps and kind.name in STATES:
        notes.add(OVERLAP, f"{tier.place} ({len(overlaps):,}, first at {overlaps[0]:g} s)")
    if kind.mapping.uncoded:
        with faults.at(f"tier {tier.name}, uncoded"):
            text = worded(kind.name, kind.mapping.uncoded)
            annotations += [_annotation(use, start, end, text) for start, end in _gaps(marked)]
    return annotations


def _annotation(use: Use, start: float | None, end: float | None, text: str) -> Annotation:
    person = person_called(use.tier.participant)
    return replace(annotation_of(use.kind.name, person, start, end, text), coder=use.tier.coder)


def _text(use: Use, code: str) -> str:
    """What a code says, as a question would word it. Raises ValueError if it says nothing."""
    meaning = use.kind.meaning_of(code)
    if meaning is NoValue.UNKNOWN and use.kind.name not in WITH_FIXED_CODES:
        raise ValueError(f"codes does not say what {code!r} stands for; add it there or to ignore")
    return worded(use.kind.name, meaning if isinstance(meaning, str) else code)


def _gaps(entries: list[formats.Annotation]) -> Iterator[tuple[float, float]]:
    """The unmarked stretches between the first annotation and the last."""
    spans = sorted(
        (entry.start or 0.0, FOREVER if entry.end is None else entry.end) for entry in entries
    )
    reached = spans[0][0] if spans else 0.0
    for start, end in spans:
        if start - reached >= SHORTEST_GAP_SECONDS:
            yield reached, start
        reached = max(reached, end)
