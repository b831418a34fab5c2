"""Names for the marks of a scatter plot: beside them where they fit, or else numbers and a list."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from thinslice.core.console import printable
from thinslice.report.charts import marks
from thinslice.report.charts.drawing import LEFT_MARGIN, MUTED, Point, Size
from thinslice.report.charts.text import LINE_HEIGHT, width_of, wrapped

MAX_LABELLED = 100
MARK_RADIUS = 6
LABEL_HEIGHT = 12
# How far a label may stand from its mark's middle. Past the first, a line leads to it.
NAME_DISTANCES = (9, 20)
NUMBER_DISTANCES = (9, 18, 28, 40, 54, 70, 90)
# In degrees clockwise from the right. The diagonals come first, as intervals lie along the axes.
DIRECTIONS = (225, 315, 45, 135, 0, 180, 270, 90, 337, 23, 203, 157, 293, 67, 247, 113)
AXIS_HEIGHT = 56
NUMBER_ROOM = 22


class Spot(NamedTuple):
    """A mark, in pixels from the plot's top left corner."""

    name: str
    """Whose it is. Several marks may have one name."""
    x: float
    """Across."""
    y: float
    """Down."""
    is_landmark: bool = False
    """Whether it should keep its name when the others are numbered."""


class Box(NamedTuple):
    """A rectangle, by its middle."""

    x: float
    """Across."""
    y: float
    """Down."""
    width: float
    """Its width."""
    height: float
    """Its height."""

    def overlaps(self, other: "Box") -> bool:
        """Whether the two share any room."""
        return (
            abs(self.x - other.x) < (self.width + other.width) / 2
            and abs(self.y - other.y) < (self.height + other.height) / 2
        )

    def holds(self, other: "Box") -> bool:
        """Whether the other lies wholly inside."""
        return (
            abs(self.x - other.x) <= (self.width - other.width) / 2
            and abs(self.y - other.y) <= (self.height - other.height) / 2
        )


class Label(NamedTuple):
    """A text with its place."""

    text: str
    """A name or a number."""
    box: Box
    """The room that it takes."""
    spot: Spot
    """The mark that it names."""
    distance: int
    """How far it is from there."""

    @property
    def has_leader(self) -> bool:
        """Whether it stands so far off that a line must lead to it."""
        return self.distance > NAME_DISTANCES[0]


class Labelling(NamedTuple):
    """The labels of one plot."""

    labels: Sequence[Label]
    """Those that found room."""
    numbered: Sequence[str]
    """The names that the numbers stand for, from 1."""
    left_out: int
    """How many marks had no room for a label."""


def labelling(spots: Sequence[Spot], width: float, height: float) -> Labelling:
    """Label the marks so that no label covers another or a mark, with as few numbers as can be."""
    if len(spots) > MAX_LABELLED:
        return Labelling([], [], len(spots))
    names = list(dict.fromkeys(spot.name for spot in spots))
    landmarks = {spot.name for spot in spots if spot.is_landmark}
    plot = Box(width / 2, height / 2, width, height)
    for numbered in ([], [name for name in names if name not in landmarks], names):
        result = _labelling(spots, numbered, plot)
        if not result.left_out:
            break
    return result


def _labelling(spots: Sequence[Spot], numbered: Sequence[str], plot: Box) -> Labelling:
    at_place: dict[tuple[int, int], list[Spot]] = {}  # Marks that coincide share one label.
    for spot in sorted(spots, key=lambda spot: not spot.is_landmark):
        at_place.setdefault((round(spot.x), round(spot.y)), []).append(spot)
    firsts = [here[0] for here in at_place.values()]
    taken = [Box(spot.x, spot.y, 2 * MARK_RADIUS, 2 * MARK_RADIUS) for spot in firsts]
    labels, left_out = [], 0
    for here in at_place.values():
        distances = NUMBER_DISTANCES if here[0].name in numbered else NAME_DISTANCES
        for label in _candidates(_text(here, numbered), here[0], distances):
            is_free = plot.holds(label.box) and not any(map(label.box.overlaps, taken))
            if is_free and (label.has_leader or not _is_near_another(label, firsts)):
                labels.append(label)
                taken.append(label.box)
                break
        else:
            left_out += len(here)
    return Labelling(labels, numbered, left_out)


def _text(spots: Sequence[Spot], numbered: Sequence[str]) -> str:
    """The names and numbers of marks in one place, as `Human crowd, 2, 5–9`."""
    names = dict.fromkeys(spot.name for spot in spots)
    parts = [printable(name) for name in names if name not in numbered]
    numbers = [number for number, name in enumerate(numbered, start=1) if name in names]
    firsts = [number for number in numbers if number - 1 not in numbers]
    lasts = [number for number in numbers if number + 1 not in numbers]
    for first, last in zip(firsts, lasts, strict=True):
        parts.append(f"{first}–{last}" if last > first else str(first))
    return ", ".join(parts)


def _is_near_another(label: Label, spots: Sequence[Spot]) -> bool:
    """Whether the label could be taken for another mark's."""
    reach = 2 * NAME_DISTANCES[0]
    others = (spot for spot in spots if spot is not label.spot)
    return any(label.box.overlaps(Box(spot.x, spot.y, reach, reach)) for spot in others)


def _candidates(text: str, spot: Spot, distances: Sequence[int]) -> Iterator[Label]:
    width = width_of(text) + 3
    for distance in distances:
        for direction in DIRECTIONS:
            across, down = math.cos(math.radians(direction)), math.sin(math.radians(direction))
            # The label's nearest edge, and not its middle, stands at that distance.
            x = spot.x + distance * across + _sign(across) * width / 2
            y = spot.y + distance * down + _sign(down) * LABEL_HEIGHT / 2
            yield Label(text, Box(x, y, width, LABEL_HEIGHT), spot, distance)


def _sign(value: float) -> int:
    return 0 if abs(value) < 0.01 else int(math.copysign(1, value))


def label_layers(labelled: Labelling, size: Size, height: float) -> list[Any]:
    """The labels, the lines that lead to them, and the list of numbered names under the axis."""
    placed = [{"x": label.box.x, "y": label.box.y, "text": label.text} for label in labelled.labels]
    leaders = [_leader(label) for label in labelled.labels if label.has_leader]
    backings = [
        {"x": box.x - box.width / 2, "x2": box.x + box.width / 2, "y": box.y, "y2": box.y}
        for box in (label.box for label in labelled.labels)
    ]
    return [
        marks.strokes(leaders, MUTED, width=0.6),
        marks.strokes(backings, "white", width=LABEL_HEIGHT, opacity=0.8),
        marks.texts(placed, align="center"),
        *_list_layers(labelled, size, height + AXIS_HEIGHT),
    ]


def _leader(label: Label) -> Point:
    box, spot = label.box, label.spot
    x = min(max(spot.x, box.x - box.width / 2), box.x + box.width / 2)
    y = min(max(spot.y, box.y - box.height / 2), box.y + box.height / 2)
    start = MARK_RADIUS / math.hypot(x - spot.x, y - spot.y)
    beside_mark = {"x": spot.x + start * (x - spot.x), "y": spot.y + start * (y - spot.y)}
    return {**beside_mark, "x2": x, "y2": y}


def _list_layers(labelled: Labelling, size: Size, top: float) -> list[Any]:
    widest = max(map(width_of, labelled.numbered), default=0) + NUMBER_ROOM + 10
    columns = max(1, min(3, int(size.room // widest)))
    column_room, column_length = size.room / columns, math.ceil(len(labelled.numbered) / columns)
    numbers, names = [], []
    y = bottom = top
    for place, name in enumerate(labelled.numbered):
        column, row = divmod(place, column_length)
        x, y = column * column_room + NUMBER_ROOM - LEFT_MARGIN, y if row else top
        lines = wrapped(name, column_room - NUMBER_ROOM)
        numbers.append({"x": x - 6, "y": y, "text": str(place + 1)})
        names.append({"x": x, "y": y, "text": lines})
        y += LINE_HEIGHT * len(lines) + 2
        bottom = max(bottom, y)
    if labelled.left_out:
        note = f"Too crowded to label: {labelled.left_out:,} of the marks. See the table."
        names.append({"x": -LEFT_MARGIN, "y": bottom + 4, "text": wrapped(note, size.room)})
    return [
        marks.texts(numbers, align="right", fontWeight="bold"),
        marks.texts(names, align="left"),
    ]
