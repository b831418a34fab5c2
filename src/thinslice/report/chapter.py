"""The parts that a report is made of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from thinslice.report.charts import Chart
from thinslice.report.timelines import TimelineChart
from thinslice.report.views.layout import Section

Columns = Mapping[str, str] | None


@dataclass(frozen=True, slots=True)
class Folded:
    """Sections that the page shows on request."""

    title: str
    """What the reader clicks on."""
    sections: Sequence[Section]
    """What then appears."""


Item = Section | Chart | TimelineChart | Folded


@dataclass(frozen=True, slots=True)
class Chapter:
    """A part of the page that its menu leads to."""

    title: str
    """Its heading."""
    items: Sequence[Item]
    """Its text, tables and charts."""
    finding: Sequence[str] = ()
    """What it shows, in a few sentences, for the top of the page."""
    alarms: Sequence[str] = ()
    """What a reader must know before trusting it, also for the top."""
