"""Each recording's codes along its time: the runs' and, below them, the coders'."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from thinslice.analysis.scoring.coded import Code, Variable, codes_of, variables_of
from thinslice.analysis.scoring.runs import ScoredRun
from thinslice.annotation.windows import WindowCode
from thinslice.benchmarks.setfile.key import coders_codes
from thinslice.core.errors import InputError
from thinslice.core.records import Option

KEY = "The key"
WHOLE_NUMBER = re.compile(r"-?\d+")


class Spell(NamedTuple):
    """A time during which one code holds."""

    start: float
    """When it begins, in seconds."""
    end: float
    """When it ends."""
    value: str | None
    """The category, or the scale's number as text; `None` for a window without a code."""


@dataclass(frozen=True, slots=True)
class Track:
    """What one run or coder says of one variable in one recording."""

    name: str
    """The run's or the coder's name."""
    is_run: bool
    """Whether it is a model's."""
    spells: Sequence[Spell]
    """Its codes in order of time. Nothing was coded between them."""


@dataclass(frozen=True, slots=True)
class Timeline:
    """One recording's tracks."""

    recording: str
    """Its name."""
    seconds: float
    """When its last window ends."""
    tracks: Mapping[str, Sequence[Track]]
    """The tracks of each variable, by its name."""


@dataclass(frozen=True, slots=True)
class Timelines:
    """The timelines of some runs of one codebook."""

    variables: Sequence[Variable]
    """The categories and scales. An open question has no timeline."""
    recordings: Sequence[Timeline]
    """A timeline for each recording."""
    notes: Sequence[str]
    """What a reader should know of the coders' files."""


class _Source(NamedTuple):
    """A run or a coder, with all of its codes."""

    name: str
    is_run: bool
    codes: Sequence[Code | WindowCode]


def timelines_of(runs: Sequence[ScoredRun]) -> Timelines:
    """The runs' codes in their order, above those of the first run's coders."""
    variables = {
        variable.name: variable
        for run in runs
        for variable in variables_of(run)
        if variable.kind != "open"
    }
    coders, notes = _coders(runs[0])
    sources = [_Source(run.name, True, codes_of(run)) for run in runs] + coders

    tracks: dict[str, dict[str, list[Track]]] = defaultdict(lambda: defaultdict(list))
    seconds: dict[str, float] = defaultdict(float)
    for source in sources:
        for (recording, variable), windows in _windows(source.codes).items():
            if variable not in variables or not (source.is_run or recording in tracks):
                continue
            tracks[recording][variable].append(
                Track(source.name, source.is_run, spells_of(windows))
            )
            seconds[recording] = max(seconds[recording], *(window.end for window in windows))
            variables[variable] = _with_codes(variables[variable], windows)
    recordings = [Timeline(name, seconds[name], dict(tracks[name])) for name in tracks]
    return Timelines(list(variables.values()), recordings, notes)


def spells_of(windows: Iterable[Spell]) -> list[Spell]:
    """The windows that have a code, with equal neighbours joined, and any overlap halved."""
    spells: list[Spell] = []
    for window in _without_overlap(sorted(windows, key=lambda window: window[:2])):
        if window.value is None:
            continue
        if spells and (spells[-1].end, spells[-1].value) == (window.start, window.value):
            spells[-1] = spells[-1]._replace(end=window.end)
        else:
            spells.append(window)
    return spells


def _without_overlap(windows: Sequence[Spell]) -> Iterator[Spell]:
    border = 0.0
    for window, following in zip(windows, [*windows[1:], None], strict=False):
        start, border = max(window.start, border), window.end
        if following and following.start < window.end:
            border = (following.start + window.end) / 2
        yield Spell(start, border, window.value)


def _windows(codes: Iterable[Code | WindowCode]) -> dict[tuple[str, str], list[Spell]]:
    """The windows of each recording and variable."""
    windows = defaultdict(list)
    for code in codes:
        value = None if code.value is None else str(code.value)
        windows[code.recording, code.variable].append(Spell(code.start, code.end, value))
    return windows


def _with_codes(variable: Variable, windows: Sequence[Spell]) -> Variable:
    """The variable with an option for each of these codes: a codebook may change between runs."""
    options = {option.key: option for option in variable.options}
    for window in windows:
        if window.value is not None and window.value not in options:
            options[window.value] = Option(window.value, window.value)
    keys = list(options)
    if variable.scale and all(WHOLE_NUMBER.fullmatch(key) for key in keys):
        keys.sort(key=int)
    return replace(variable, options=tuple(options[key] for key in keys))


def _coders(run: ScoredRun) -> tuple[list[_Source], Sequence[str]]:
    """Each person's codes, and notes on them. Without their files, the run's key stands in."""
    fault = "The codebook, or a file that it names, cannot be read now."
    if run.benchmark:
        try:
            coded = coders_codes(run.benchmark)
        except InputError as error:
            fault = str(error)
        else:
            by_coder = defaultdict(list)
            for code in coded.codes:
                if not code.is_model:
                    by_coder[code.coder].append(code)
            return [_Source(name, False, codes) for name, codes in by_coder.items()], coded.notes
    if run.is_keyless:
        return [], [f"No coder is shown. {fault}"]
    key = _Source(KEY, False, [replace(code, value=code.reference) for code in codes_of(run)])
    return [key], [f"The run's stored key is shown in place of its coders. {fault}"]
