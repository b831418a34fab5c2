"""Turn timed codes into one code for each coder, recording, variable and window."""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from thinslice.annotation.coders import CodedTier, is_model, tiers_about
from thinslice.annotation.marks import marks_on, milliseconds, note_overlaps
from thinslice.annotation.notes import Notes
from thinslice.annotation.recordings import recordings_in
from thinslice.annotation.records import AnnotationFile
from thinslice.annotation.selection import Work, find_work, skips
from thinslice.annotation.unmapped import even_windows, tiers_as_variables
from thinslice.annotation.variables import Value, Variable
from thinslice.annotation.window_rules import Mark, NoCode, Stretch, Tally, tally, window_value
from thinslice.core.records import TimeSpan

DEFAULT_WINDOW_SECONDS = 1.0
SHARE_WITHIN = 0.9  # Of a window, in the coded stretches, whose edges are drawn by hand.

NO_CODE = {
    NoCode.UNMARKED: "Windows with nothing marked get no code, unless uncoded says what that means",
    NoCode.TOO_LITTLE: "Windows of which too little is coded get no code (see coverage)",
    NoCode.TIE: "Windows in which two codes last equally long get no code",
    NoCode.OUTSIDE: "Windows outside the stretches that within marks get no code",
}
POINTS_UNUSED = (
    'Point events do not count in windows with codes that last, unless the rule is "any"'
)
NOTHING_MARKED = "Tiers with nothing on them are taken as uncoded throughout"


@dataclass(frozen=True, slots=True, kw_only=True)
class WindowCode:
    """What one coder says of one variable in one window."""

    coder: str
    """Who says it. A model is `model: NAME`."""
    recording: str
    """The recording that the window is in."""
    variable: str
    """The variable's name."""
    start: float
    """When the window begins, in seconds."""
    end: float
    """When it ends."""
    value: Value | None
    """The option's text, the scale's whole number, or the words; `None` if it gets no code."""

    @property
    def is_model(self) -> bool:
        """Whether the coder is a model."""
        return is_model(self.coder)


@dataclass(frozen=True, slots=True)
class WindowCodes:
    """The codes that some files give, and what their user should know of them."""

    codes: tuple[WindowCode, ...]
    """Each window's code, for each recording and variable that a coder worked on."""
    notes: tuple[str, ...]
    """Sentences on what overlaps, runs past the end, was skipped or is left out."""
    variables: tuple[Variable, ...] = ()
    """The variables that the files have."""


def code_windows(
    files: Sequence[AnnotationFile],
    variables: Sequence[Variable],
    windows: Mapping[str, Sequence[TimeSpan]],
) -> WindowCodes:
    """Code each recording's windows, which must have ends, from the files that are about it."""
    notes = Notes()
    return _code_tiers(tiers_about(files, list(windows), notes), variables, windows, notes)


def code_as_they_are(
    files: Sequence[AnnotationFile],
    window: float = DEFAULT_WINDOW_SECONDS,
    windows: Mapping[str, Sequence[TimeSpan]] | None = None,
) -> WindowCodes:
    """Code windows with no codebook: each tier is a variable, and unmarked time is a code.

    Without `windows`, each lasts `window` seconds, and they go on to the last annotation's end.
    """
    notes = Notes()
    tiers = tiers_about(files, list(windows) if windows else recordings_in(files), notes)
    tiers, variables = tiers_as_variables(tiers)
    return _code_tiers(tiers, variables, windows or even_windows(tiers, window), notes)


def _code_tiers(
    tiers: Sequence[CodedTier],
    variables: Sequence[Variable],
    windows: Mapping[str, Sequence[TimeSpan]],
    notes: Notes,
) -> WindowCodes:
    stretches = {recording: _stretches(spans) for recording, spans in windows.items()}
    works = find_work(tiers, variables, notes)
    codes = tuple(code for work in works for code in _code(work, stretches[work.recording], notes))
    coded = {work.variable.name: work.variable for work in works}
    return WindowCodes(codes, (*notes.sentences(), *skips(works, windows)), tuple(coded.values()))


def _stretches(spans: Sequence[TimeSpan]) -> dict[Stretch, TimeSpan]:
    """The windows in order of time, by their times in milliseconds."""
    by_stretch = {
        Stretch(milliseconds(span.start), milliseconds(span.end or 0)): span for span in spans
    }
    return dict(sorted(by_stretch.items()))


def _code(work: Work, spans: Mapping[Stretch, TimeSpan], notes: Notes) -> Iterator[WindowCode]:
    """One coder's codes for one variable in one recording."""
    variable = work.variable.for_a_model() if is_model(work.coder) else work.variable
    windows = list(spans)
    end = windows[-1].end
    marks = [mark for tier in work.tiers for mark in marks_on(tier, variable, end, notes)]
    if not any(tier.annotations for tier in work.tiers):
        notes.add(NOTHING_MARKED, work.place)

    tallies = _tallies(marks, windows, work.place, notes)
    values = [
        window_value(marked, variable) if was_coded else NoCode.OUTSIDE
        for marked, was_coded in zip(tallies, _were_coded(work, windows), strict=True)
    ]
    for reason, count in Counter(value for value in values if isinstance(value, NoCode)).items():
        notes.add(NO_CODE[reason], f"{work.place} ({count:,})")
    if variable.rule != "any" and any(marked.points and marked.marked for marked in tallies):
        notes.add(POINTS_UNUSED, work.place)
    for span, value in zip(spans.values(), values, strict=True):
        yield WindowCode(
            coder=work.coder,
            recording=work.recording,
            variable=variable.name,
            start=span.start,
            end=span.end or 0,
            value=None if isinstance(value, NoCode) else value,
        )


def _were_coded(work: Work, windows: Sequence[Stretch]) -> list[bool]:
    """Whether each window lies in the part of the recording that the coder looked at."""
    if work.stretches is None:
        return [True] * len(windows)
    marks = [
        Mark(milliseconds(stretch.start), milliseconds(stretch.end), None)
        for stretch in work.stretches
        if stretch.start is not None and stretch.end is not None
    ]
    return [inside.marked >= SHARE_WITHIN * inside.length for inside in tally(marks, windows)]


def _tallies(
    marks: Sequence[Mark], windows: Sequence[Stretch], place: str, notes: Notes
) -> list[Tally]:
    """What is marked in each window.

    Where windows overlap and were coded one by one, each takes its own marks and no neighbour's.
    """
    by_window: dict[Stretch, list[Mark]] = {window: [] for window in windows}
    others: list[Mark] = []
    for mark in marks:
        by_window.get(Stretch(mark.start, mark.end), others).append(mark)
    windows_overlap = any(one.end > later.start for one, later in itertools.pairwise(windows))
    if not windows_overlap or 2 * len(others) >= len(marks):
        note_overlaps(marks, place, notes)
        return tally(marks, windows)

    for together in [*by_window.values(), others]:
        note_overlaps(together, place, notes)
    return [
        tally(by_window[window], [window])[0] if by_window[window] else from_others
        for window, from_others in zip(windows, tally(others, windows), strict=True)
    ]
