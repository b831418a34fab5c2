"""From layers of marks to SVG and PDF, in two widths."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import altair as alt
import vl_convert

from thinslice.core.files import replacing, write_text
from thinslice.report.charts.text import FONT, FONT_SIZE, LINE_HEIGHT, wrapped

INK = "#1c2430"
MUTED = "#566170"
GRID = "#e4e7eb"
PADDING = 5
# The room for an upright axis, with its title, and for the last label of a level one.
LEFT_MARGIN = 54
RIGHT_MARGIN = 16
# Bold letters of 13 pixels are about as wide as plain ones of this size.
HEADING_SIZE_AS_PLAIN = 14.5
Point = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Chart:
    """A finished chart."""

    title: str
    """Its heading, which also names its file when exported."""
    svg: str
    """The picture."""
    is_small: bool = False
    """Whether it fits a phone, and may stand beside others on a wide page."""
    narrow_svg: str = ""
    """Unless it is small, the same chart laid out for a phone or for one column of a paper."""


@dataclass(frozen=True, slots=True)
class Size:
    """One of the widths that a chart is laid out for."""

    room: int
    """The pixels for all that is drawn, labels included."""
    is_narrow: bool
    """Whether there is no room for names beside the plot."""

    @property
    def plot_width(self) -> int:
        """The width of a plot with two axes."""
        return self.room - LEFT_MARGIN - RIGHT_MARGIN


WIDE = Size(630, is_narrow=False)
NARROW = Size(326, is_narrow=True)


def chart_of(points: Sequence[Point]) -> Any:
    """A chart of these points, as yet without marks."""
    return alt.Chart({"values": list(points)})


def in_both_sizes(title: str, draw: Callable[[Size], str]) -> Chart:
    """The chart of a function that draws it at a given size."""
    return Chart(title, draw(WIDE), narrow_svg=draw(NARROW))


def finished(title: str, subtitle: str, *layers: Any, height: Any, width: int) -> Chart:
    """A small chart of the layers, under a title."""
    svg = as_svg(title, subtitle, layers, NARROW, height=height, width=width)
    return Chart(title, svg, is_small=True)


def as_svg(
    title: str, subtitle: str, layers: Sequence[Any], size: Size, *, height: Any, width: float
) -> str:
    """Draw the layers under a title. `height` and `width` are those of the plot alone."""
    heading = alt.Title(
        wrapped(title, size.room, HEADING_SIZE_AS_PLAIN),
        subtitle=wrapped(subtitle, size.room) if subtitle else "",
        anchor="start",
        color=INK,
        subtitleColor=MUTED,
        subtitleFontSize=FONT_SIZE,
        offset=10,
    )
    chart = alt.layer(*layers).properties(title=heading, width=width, height=height)
    specification = chart.to_dict(validate=False)
    specification["padding"] = PADDING
    specification["config"] = {
        "font": FONT,
        "view": {"stroke": None},
        "text": {"fontSize": FONT_SIZE, "lineHeight": LINE_HEIGHT, "color": INK},
        "axis": {
            "labelFontSize": FONT_SIZE,
            "labelColor": INK,
            "titleFontSize": FONT_SIZE,
            "titleFontWeight": "normal",
            "titleColor": INK,
            "gridColor": GRID,
        },
    }
    svg = vl_convert.vegalite_to_svg(specification, allowed_base_urls=[])
    return re.sub(r"^<\?xml.*?\?>", "", svg)


def write_chart(chart: Chart, stem: Path) -> None:
    """Write `stem` as .svg and .pdf, and any narrow layout into the folder `narrow` beside them."""
    pictures = {stem: chart.svg, stem.parent / "narrow" / stem.name: chart.narrow_svg}
    for path, svg in pictures.items():
        if svg:
            write_text(path.with_name(f"{path.name}.svg"), svg)
            with replacing(path.with_name(f"{path.name}.pdf")) as scratch:
                scratch.write_bytes(vl_convert.svg_to_pdf(svg))
