"""The mean and spread over seeds and wordings, laid out."""

from collections.abc import Iterator, Sequence

from thinslice.analysis.scoring.spread import Spread
from thinslice.analysis.scoring.wordings import NamedWording
from thinslice.core.errors import abridged
from thinslice.report.views.comparison import measure_name
from thinslice.report.views.layout import Cell, Section, Table, hundredths, percent, percent_range
from thinslice.runs.store.spec import show_value

NUMBER_COLUMNS = ("Runs", "Seeds", "Wordings", "Mean", "SD", "Range", "SD, seeds", "SD, wordings")
MAX_EXCERPT = 200
"""The most characters of a system message or template that the table of wordings quotes."""


def spread_section(spreads: Sequence[Spread]) -> Section:
    """A row for each group of runs that differ only in seed or wording."""
    rows = [
        [
            _group_name(spread),
            _runs_counted(spread),
            str(len(spread.seeds)),
            str(len(spread.by_wording)),
            percent(spread.mean),
            hundredths(spread.sd),
            percent_range(spread.range),
            hundredths(spread.sd_over_seeds),
            hundredths(spread.sd_over_wordings),
        ]
        for spread in spreads
    ]
    table = Table(["Group", *NUMBER_COLUMNS], rows)
    return Section("Mean and spread over seeds and wordings", [table, *_notes(spreads)])


def wording_means_section(spreads: Sequence[Spread]) -> Section:
    """Each group's mean over seeds, with a column for each wording."""
    names = list(dict.fromkeys(name for spread in spreads for name in spread.by_wording))
    rows = [
        [_group_name(spread), *(percent(spread.by_wording.get(name)) for name in names)]
        for spread in spreads
    ]
    return Section("Mean of each wording", [Table(["Group", *names], rows)])


def wordings_section(wordings: Sequence[NamedWording]) -> Section:
    """What each wording's name stands for."""
    rows = [
        [
            wording.name,
            wording.first_run,
            _excerpt(wording.system or "none"),
            _excerpt("\n".join(wording.distinct_lines) or "as in every run"),
        ]
        for wording in wordings
    ]
    columns = ["Wording", "First used in", "System message", "Template, where it differs"]
    note = "The default wording is the protocol's own."
    return Section("What the wordings say", [Table(columns, rows, len(columns)), note])


def _group_name(spread: Spread) -> str:
    """As `hf:org/model, frames 8, reply reasoned`."""
    settings = (f"{key} {show_value(value)}" for key, value in spread.settings.items())
    return ", ".join([spread.model, *settings])


def _runs_counted(spread: Spread) -> Cell:
    runs, incomplete = len(spread.runs), len(spread.incomplete)
    text = f"{runs} ({incomplete} incomplete)" if incomplete else str(runs)
    return Cell(text, {"": runs, "incomplete": incomplete})


def _excerpt(text: str) -> str:
    return text if len(text) <= MAX_EXCERPT else f"{text[:MAX_EXCERPT]}..."


def _notes(spreads: Sequence[Spread]) -> Iterator[str]:
    measures = " or ".join(dict.fromkeys(measure_name(spread.measure) for spread in spreads))
    yield (
        f"Of each run's {measures}; standard deviations (SD) are in points. That over seeds is "
        "within a wording, and that over wordings is between their means."
    )
    if incomplete := [name for spread in spreads for name in spread.incomplete]:
        yield f"Incomplete, and so scored on fewer questions: {abridged(incomplete)}."
    if repeats := [name for spread in spreads for name in spread.repeats]:
        yield f"Left out, as another run has the same seed and wording: {abridged(repeats)}."
