"""Read a pilot: its panels as `agreement` reads them, and its marks and response times."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from thinslice.analysis.agreement.columns import ROLES
from thinslice.analysis.agreement.panels import Panel, read_panels
from thinslice.analysis.agreement.records import RESPONSE, Choices, is_among
from thinslice.analysis.planning.records import CORRECT
from thinslice.analysis.planning.trials import TRIAL_COLUMNS, Mark, lacks_clips, read_trials
from thinslice.analysis.raters.ratings import benchmark_for
from thinslice.benchmarks import Benchmark
from thinslice.core.errors import InputError, abridged
from thinslice.core.files import located
from thinslice.core.names import caseless
from thinslice.core.tables import SUFFIXES
from thinslice.runs.store.reading import SPEC_FILE


@dataclass(frozen=True, slots=True, kw_only=True)
class Pilot:
    """What people did in a pilot."""

    panels: Sequence[Panel]
    """Their ratings on each variable."""
    marks: Sequence[Mark]
    """Whether each answer was right; none without a key."""
    modalities: int
    """Among how many modalities they were shared."""
    seconds: float | None
    """How long a trial takes, if that is known."""
    notes: Sequence[str]
    """How it was read."""


def read_pilot(
    sources: Sequence[Path],
    set_file: Path | None,
    data: Path | None,
    choices: Choices,
    seconds: float | None,
) -> Pilot:
    """Read the sources. `choices` may name `TRIAL_COLUMNS` too. `seconds` replaces the times."""
    _check_roles(choices)
    columns = {role: name for role, name in choices.columns.items() if role in TRIAL_COLUMNS}
    others = {role: name for role, name in choices.columns.items() if role not in columns}
    choices = replace(choices, columns=others)

    tables = _tables(map(located, sources))
    panels: Sequence[Panel] = ()
    notes = []
    # Marks of unnamed clips still show how raters differ, though not how they agree.
    without_clips = [table for table in tables if lacks_clips(table, choices, columns)]
    if not sources or len(without_clips) < len(sources):
        read = read_panels(sources, set_file, choices)
        panels, notes, tables = read.panels, list(read.notes), _tables(read.files)
    if models := list(dict.fromkeys(p.raters[place] for p in panels for place in p.models)):
        notes.append(f"The plan is for people, so it leaves out {abridged(models)}.")
    trials = read_trials(tables, choices, columns, with_times=seconds is None)

    marks = trials.marks
    if choices.variables and not is_among(CORRECT, choices.variables):
        marks = [mark for mark in marks if is_among(mark.variable or RESPONSE, choices.variables)]
    folder = data or set_file
    if marks and folder and (rated := benchmark_for(tables[0], folder, None)):
        marks = _with_recordings(marks, rated)
    if trials.marks:
        of_key = [CORRECT, *trials.key_columns]
        panels = [panel for panel in panels if not is_among(panel.name.split(" (")[0], of_key)]
    return Pilot(
        panels=[_people_in(panel) for panel in panels],
        marks=marks,
        modalities=max(1, len(trials.modalities)),
        seconds=seconds or trials.usual_seconds,
        notes=[*notes, *trials.notes],
    )


def _check_roles(choices: Choices) -> None:
    roles = [*ROLES, *TRIAL_COLUMNS]
    for role in choices.columns:
        if role not in roles:
            raise InputError(f"There is no column {role!r} to map. Choose from {', '.join(roles)}.")


def _tables(paths: Iterable[Path]) -> list[Path]:
    """The files that are tables, less those in a run's folder."""
    tables = (path for path in paths if path.suffix.casefold() in (*SUFFIXES, ".txt"))
    return [path for path in tables if path.is_file() and not path.with_name(SPEC_FILE).exists()]


def _people_in(panel: Panel) -> Panel:
    """The panel without its models, and without the items that then have under two ratings."""
    ratings = panel.ratings[:, panel.coders]
    counts = (~np.isnan(ratings)).sum(1)
    return replace(
        panel,
        raters=[panel.raters[place] for place in panel.coders],
        items=[panel.items[place] for place in np.flatnonzero(counts > 1).tolist()],
        ratings=ratings[counts > 1],
        lone_items=panel.lone_items + int((counts == 1).sum()),
    )


def _with_recordings(marks: Sequence[Mark], rated: Benchmark) -> list[Mark]:
    """The marks, with the set's recording for each clip whose table names none."""
    recordings = {caseless(question.id): rated.source_of(question) for question in rated.questions}
    placed = []
    for mark in marks:
        item = mark.item
        if item and not item.recording:
            if caseless(item.name) not in recordings:
                raise InputError(
                    f"The pilot has {item.name!r}, and the set has no such question. Give the set "
                    "that was rated."
                )
            item = item._replace(recording=recordings[caseless(item.name)])
        placed.append(mark._replace(item=item))
    return placed
