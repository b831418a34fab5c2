"""One coder's annotations of one recording, as marks for a variable, with what is amiss in them."""

from collections.abc import Iterable, Sequence

from thinslice.annotation.coders import CodedTier
from thinslice.annotation.mapping import listed
from thinslice.annotation.notes import Notes
from thinslice.annotation.variables import NoValue, Value, Variable
from thinslice.annotation.window_rules import Mark
from thinslice.core.errors import InputError

LATE_MILLISECONDS = 500  # Players differ a little on where a video ends.

UNTIMED = "Annotations without a time are left out"
BLANK = 'Annotations without a code count as unmarked time, unless codes has "" or "*"'
PAST_THE_END = (
    "Annotations run past their recording's end, and that part is left out. Check the video and "
    "the unit of time"
)
OVERLAP = (
    "Codes overlap, and each counts for its own time. If they are of several coders or people, "
    "tell those apart with {coder} or participant"
)


def milliseconds(seconds: float) -> int:
    """The nearest whole millisecond."""
    return round(seconds * 1000)


def marks_on(tier: CodedTier, variable: Variable, end: int, notes: Notes) -> list[Mark]:
    """The tier's marks, in a recording that ends at `end`. Refuses codes that mean nothing."""
    codes = [variable.mapping.code_of(annotation, tier) for annotation in tier.annotations]
    meanings = _meanings(codes, tier, variable)
    marks = []
    untimed = blank = 0
    for annotation, code in zip(tier.annotations, codes, strict=True):
        meaning = meanings[code]
        if annotation.start is None or annotation.end is None:
            untimed += 1
        elif meaning is NoValue.BLANK:
            blank += 1
        elif meaning is not NoValue.IGNORED:
            value = None if isinstance(meaning, NoValue) else meaning
            marks.append(Mark(milliseconds(annotation.start), milliseconds(annotation.end), value))

    if untimed:
        notes.add(UNTIMED, f"{tier.place} ({untimed:,})")
    if blank:
        notes.add(BLANK, f"{tier.place} ({blank:,})")
    if late := [
        mark.end for mark in marks if mark.start >= end or mark.end > end + LATE_MILLISECONDS
    ]:
        times = f"up to {max(late) / 1000:g} s of {end / 1000:g}"
        notes.add(PAST_THE_END, f"{tier.place} ({len(late):,}, {times})")
    return marks


def _meanings(codes: list[str], tier: CodedTier, variable: Variable) -> dict[str, Value | NoValue]:
    meanings = {code: variable.meaning_of(code) for code in dict.fromkeys(codes)}
    if unknown := [code for code, meaning in meanings.items() if meaning is NoValue.UNKNOWN]:
        first = tier.annotations[codes.index(unknown[0])]
        when = "" if first.start is None else f", first at {first.start:g} s"
        raise InputError(
            f"{tier.place} has {listed(unknown)}{when}, and {variable.name} takes "
            f"{variable.answers}. Say what each stands for in codes, or put it in ignore or "
            f"unusable. The tier's codes are {listed(meanings)}."
        )
    return meanings


def note_overlaps(marks: Sequence[Mark], place: str, notes: Notes) -> None:
    """Report the marks that begin before an earlier one has ended."""
    if starts := overlapping_starts((mark.start, mark.end) for mark in marks):
        notes.add(OVERLAP, f"{place} ({len(starts):,}, first at {starts[0] / 1000:g} s)")


def overlapping_starts(spans: Iterable[tuple[float, float]]) -> list[float]:
    """The start of each span that begins before an earlier one has ended. Points never do."""
    starts = []
    latest_end = 0.0
    for start, end in sorted(spans):
        if start < min(end, latest_end):
            starts.append(start)
        latest_end = max(latest_end, end)
    return starts
