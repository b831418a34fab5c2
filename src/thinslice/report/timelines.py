"""Timelines of codes, laid out for the page.

Only the bars are SVG, stretched to the page's width. Labels are HTML, so they stay legible on a
phone and are escaped like any other text.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from thinslice.analysis.scoring.coded import Variable
from thinslice.analysis.timelines import Timeline, Timelines, Track
from thinslice.report.charts import COLOURS

MAX_SPELLS = 300_000
"""Recordings are drawn until the page has this many spells, of about 12 bytes each."""
UNFOLDED_RECORDINGS = 3
BAR_UNITS = 100_000
# After the charts' six, colours that differ from them in lightness.
CATEGORY_COLOURS = [*COLOURS, "#f0e442", "#222222", "#882255", "#999933", "#332288", "#a6dba0"]
GOLDEN_ANGLE = 137.5
# In percent. The lightest shade must stand out from a gap.
LIGHTEST, DARKEST = 86, 18
MAX_LEGEND_POINTS = 11
MAX_TICKS = 6
TICK_SECONDS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600)
HOW_TO_READ = (
    "Each bar is one run's or coder's codes through a recording, with the runs' names in bold. "
    "Hatching has no code. A coder's bar shows the code that each window takes from their file. "
    "Where windows overlap, each has half of the overlap. Point at a colour to see its code."
)


class Swatch(NamedTuple):
    """A code's colour."""

    label: str
    """The code, with a scale's anchor."""
    colour: str
    """Its colour in CSS."""


@dataclass(frozen=True, slots=True)
class Bar:
    """One track, drawn."""

    name: str
    """Whose it is."""
    is_run: bool
    """Whether it is a model's."""
    paths: Mapping[Swatch, str]
    """Where each code holds, as an SVG path that is up to `BAR_UNITS` long."""


@dataclass(frozen=True, slots=True)
class Panel:
    """One variable in one recording."""

    variable: str
    """The variable's name."""
    legend: Sequence[Swatch]
    """What its colours stand for."""
    bars: Sequence[Bar]
    """The runs' bars, and then the coders'."""


@dataclass(frozen=True, slots=True)
class Drawing:
    """One recording."""

    title: str
    """Its name and its length."""
    is_unfolded: bool
    """Whether it shows without a click."""
    ticks: Mapping[str, float]
    """The times to label, each with its place in percent of the width."""
    panels: Sequence[Panel]
    """A panel for each variable."""


@dataclass(frozen=True, slots=True)
class TimelineChart:
    """The timelines of one codebook's runs."""

    title: str
    """Its heading."""
    paragraphs: Sequence[str]
    """How to read it, and what it leaves out."""
    drawings: Sequence[Drawing]
    """A drawing of each recording."""
    units: int = BAR_UNITS
    """The length of a bar in its paths' units."""


def timeline_chart(title: str, timelines: Timelines) -> TimelineChart:
    """Draw the recordings in their order, for as long as the page has room."""
    palettes = {variable.name: _palette(variable) for variable in timelines.variables}
    drawings: list[Drawing] = []
    spells = 0
    for timeline in timelines.recordings:
        if spells >= MAX_SPELLS:
            break
        spells += sum(len(track.spells) for tracks in timeline.tracks.values() for track in tracks)
        drawings.append(
            Drawing(
                title=f"{timeline.recording} · {time_label(timeline.seconds)}",
                is_unfolded=len(drawings) < UNFOLDED_RECORDINGS,
                ticks=_ticks(timeline.seconds),
                panels=list(_panels(timeline, timelines.variables, palettes)),
            )
        )
    paragraphs = [HOW_TO_READ, *timelines.notes]
    if len(drawings) < len(timelines.recordings):
        paragraphs.append(
            f"The first {len(drawings):,} of {len(timelines.recordings):,} recordings are drawn, "
            f"since the page stops at {MAX_SPELLS:,} changes of code. `thinslice export` has all."
        )
    return TimelineChart(f"{title} timelines", paragraphs, drawings)


def time_label(seconds: float) -> str:
    """A time as a player shows it: `0:02.5`, `12:30` or `1:02:30`."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    hours, minutes = divmod(minutes, 60)
    within_minute = f"{tenths / 10:04.1f}".removesuffix(".0")
    return f"{hours}:{minutes:02}:{within_minute}" if hours else f"{minutes}:{within_minute}"


def _ticks(seconds: float) -> dict[str, float]:
    """Round times, few enough that their labels stay apart on a phone."""
    whole_hours = (seconds // (3600 * MAX_TICKS) + 1) * 3600
    step = next((step for step in TICK_SECONDS if seconds / step <= MAX_TICKS), whole_hours)
    times = (number * step for number in range(int(seconds / step) + 1))
    return {time_label(time): round(100 * time / seconds, 2) for time in times}


def _palette(variable: Variable) -> dict[str, Swatch]:
    """Each code's swatch: a colour for a category, and a shade for a scale's number."""
    palette = {}
    scale = variable.scale
    anchors = {str(scale.first): scale.low, str(scale.last): scale.high} if scale else {}
    for place, option in enumerate(variable.options):
        if scale:
            lightness = LIGHTEST + (DARKEST - LIGHTEST) * place / (len(variable.options) - 1)
            colour = f"hsl(208 70% {lightness:.1f}%)"
        elif place < len(CATEGORY_COLOURS):
            colour = CATEGORY_COLOURS[place]
        else:
            colour = f"hsl({place * GOLDEN_ANGLE % 360:.0f} 60% 55%)"
        palette[option.key] = Swatch(f"{option.text} {anchors.get(option.key, '')}".strip(), colour)
    return palette


def _legend(variable: Variable, palette: Mapping[str, Swatch]) -> list[Swatch]:
    """Every category. Of a long scale, the ends and three points between them."""
    swatches = list(palette.values())
    if variable.scale and len(swatches) > MAX_LEGEND_POINTS:
        return [swatches[round(quarter / 4 * (len(swatches) - 1))] for quarter in range(5)]
    return swatches


def _panels(
    timeline: Timeline, variables: Sequence[Variable], palettes: Mapping[str, Mapping[str, Swatch]]
) -> Iterator[Panel]:
    for variable in variables:
        palette = palettes[variable.name]
        if tracks := timeline.tracks.get(variable.name):
            bars = [_bar(track, palette, timeline.seconds) for track in tracks]
            yield Panel(variable.name, _legend(variable, palette), bars)


def _bar(track: Track, palette: Mapping[str, Swatch], seconds: float) -> Bar:
    paths: dict[Swatch, str] = defaultdict(str)
    for spell in track.spells:
        start, end = (round(BAR_UNITS * time / seconds) for time in (spell.start, spell.end))
        paths[palette[str(spell.value)]] += f"M{start} 1h{end - start}"
    return Bar(track.name, track.is_run, paths)
