"""Large, plain drawings of everyday things, for the demo's stories."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from thinslice.building.demo.drawing import Canvas

Point = tuple[float, float]
Box = tuple[float, float, float, float]


@dataclass(frozen=True, slots=True)
class Pen:
    """Draws outlined shapes round a point. A box is left, top, right and bottom."""

    canvas: Canvas
    """What is drawn on."""
    x: float
    """Where the shapes' origin is, in pixels from the left."""
    y: float
    """Where it is, in pixels from the top."""
    scale: float = 1
    """How many pixels a unit of the shapes takes."""

    def disc(self, x: float, y: float, radius: float, colour: str | None) -> None:
        """Draw a circle."""
        self.oval((x - radius, y - radius, x + radius, y + radius), colour)

    def oval(self, box: Box, colour: str | None) -> None:
        """Draw the ellipse that fills a box."""
        self.canvas.ellipse(self._placed([box[:2], box[2:]]), colour, "black", 2)

    def box(self, box: Box, colour: str) -> None:
        """Draw a rectangle."""
        self.canvas.rectangle(self._placed([box[:2], box[2:]]), colour, "black", 2)

    def shape(self, corners: Sequence[Point], colour: str) -> None:
        """Draw a polygon."""
        self.canvas.polygon(self._placed(corners), colour, "black", 2)

    def line(self, points: Sequence[Point], colour: str, width: float) -> None:
        """Draw a line through the points."""
        self.canvas.line(self._placed(points), colour, round(width * self.scale), "curve")

    def arc(self, box: Box, degrees: tuple[float, float], colour: str, width: float) -> None:
        """Draw part of an ellipse, between two angles clockwise from three o'clock."""
        corners = self._placed([box[:2], box[2:]])
        self.canvas.arc(corners, *degrees, colour, round(width * self.scale))

    def _placed(self, points: Sequence[Point]) -> list[Point]:
        return [(self.x + x * self.scale, self.y + y * self.scale) for x, y in points]


def _ball(pen: Pen) -> None:
    pen.disc(0, 10, 40, "white")
    pen.shape([(0, -4), (14, 6), (9, 22), (-9, 22), (-14, 6)], "black")
    for x, y in ((0, -21), (29, 0), (18, 35), (-18, 35), (-29, 0)):
        pen.line([(0, 10), (x, y)], "black", 2)
        pen.disc(x, y, 9, "black")


def _kite(pen: Pen) -> None:
    pen.line([(10, -70), (-50, 0)], "black", 2)
    pen.line([(20, -60), (35, -40), (25, -25), (45, -5)], "crimson", 4)
    centre, corners = (20, -135), [(20, -175), (62, -135), (20, -60), (-22, -135)]
    for side, colour in enumerate(("red", "yellow", "limegreen", "orange")):
        pen.shape([centre, corners[side], corners[side - 1]], colour)


def _bicycle(pen: Pen) -> None:
    for x in (-40, 40):
        pen.arc((x - 28, -6, x + 28, 50), (0, 360), "black", 5)
    pen.line([(-40, 22), (-18, -18), (28, -18), (-5, 22), (-40, 22)], "red", 5)
    pen.line([(-5, 22), (-21, -28)], "red", 5)
    pen.line([(40, 22), (24, -36), (10, -38)], "red", 5)
    pen.line([(-32, -29), (-11, -29)], "black", 7)


def _guitar(pen: Pen) -> None:
    pen.disc(0, 18, 32, "chocolate")
    pen.disc(0, -20, 24, "chocolate")
    pen.box((-5, -100, 5, -20), "saddlebrown")
    pen.box((-9, -120, 9, -98), "saddlebrown")
    pen.disc(0, -6, 11, "black")
    pen.line([(-13, 26), (13, 26)], "black", 5)
    for x in (-3, 0, 3):
        pen.line([(x, -105), (x, 26)], "white", 1)


def _duck(pen: Pen) -> None:
    for x in (-4, 16):
        pen.line([(x, 30), (x, 50), (x - 14, 50)], "darkorange", 5)
    pen.shape([(30, -6), (62, -22), (44, 22)], "yellow")
    pen.oval((-40, -14, 50, 38), "yellow")
    pen.oval((-10, -2, 34, 22), "gold")
    pen.oval((-70, -36, -34, -22), "darkorange")
    pen.disc(-24, -34, 24, "yellow")
    pen.disc(-32, -41, 4, "black")


def _car(pen: Pen) -> None:
    pen.shape([(-42, 5), (-26, -25), (22, -25), (42, 5)], "red")
    pen.shape([(-32, 2), (-21, -18), (-4, -18), (-4, 2)], "lightcyan")
    pen.shape([(2, 2), (2, -18), (18, -18), (31, 2)], "lightcyan")
    pen.box((-65, 5, 65, 34), "red")
    for x in (-36, 36):
        pen.disc(x, 35, 15, "black")
        pen.disc(x, 35, 8, "silver")


def _cat(pen: Pen) -> None:
    pen.line([(20, 44), (48, 36), (54, 5)], "darkorange", 9)
    pen.oval((-28, -15, 28, 52), "darkorange")
    for side in (-1, 1):
        pen.shape([(side * 28, -36), (side * 27, -70), (side * 4, -52)], "darkorange")
    pen.oval((-32, -56, 32, -4), "darkorange")
    for side in (-1, 1):
        pen.disc(side * 12, -34, 6, "green")
        for tip in (-28, -20, -12):
            pen.line([(side * 10, -20), (side * 48, tip)], "black", 2)
    pen.shape([(-5, -25), (5, -25), (0, -18)], "pink")


def _robot(pen: Pen) -> None:
    for side in (-1, 1):
        pen.line([(side * 13, 20), (side * 13, 50)], "dimgray", 12)
        pen.line([(side * 26, -16), (side * 44, -6), (side * 44, 16)], "dimgray", 9)
    pen.box((-28, -26, 28, 24), "silver")
    pen.line([(0, -64), (0, -80)], "black", 3)
    pen.disc(0, -82, 6, "red")
    pen.box((-24, -66, 24, -28), "silver")
    pen.box((-12, -42, 12, -34), "white")
    for side in (-1, 1):
        pen.disc(side * 11, -53, 7, "cyan")
        pen.disc(side * 11, -6, 7, "red")


def _plane(pen: Pen) -> None:
    pen.shape([(-5, -8), (-25, -42), (-10, -42), (25, -8)], "crimson")
    pen.shape([(-62, -4), (-78, -38), (-62, -38), (-42, -8)], "crimson")
    pen.oval((-75, -16, 75, 16), "white")
    pen.shape([(-8, 6), (-35, 46), (-18, 46), (25, 6)], "crimson")
    for x in range(-36, 60, 15):
        pen.disc(x, -4, 4, "blue")


def _rainbow(pen: Pen) -> None:
    for band, colour in enumerate(("red", "orange", "yellow", "green", "blue", "purple")):
        radius = 100 - 9 * band
        pen.arc((-radius, 50 - radius, radius, 50 + radius), (180, 360), colour, 10)


def _butterfly(pen: Pen) -> None:
    for x in (-30, 30):
        pen.disc(x * 0.8, 22, 22, "orange")
        pen.disc(x, -16, 30, "magenta")
        pen.disc(x, -16, 11, "yellow")
        pen.line([(0, -28), (x * 0.5, -58)], "black", 2)
    pen.oval((-7, -34, 7, 38), "black")


def _rocket(pen: Pen) -> None:
    pen.shape([(-12, 32), (0, 66), (12, 32)], "orange")
    pen.shape([(-18, 0), (-36, 42), (0, 26), (36, 42), (18, 0)], "red")
    pen.box((-18, -28, 18, 32), "white")
    pen.shape([(-18, -28), (0, -62), (18, -28)], "red")
    pen.disc(0, -8, 10, "deepskyblue")


def _flower(pen: Pen) -> None:
    pen.line([(0, -20), (0, 55)], "green", 6)
    pen.oval((0, 18, 32, 32), "limegreen")
    for x, y in ((0, -48), (21, -33), (13, -9), (-13, -9), (-21, -33)):
        pen.disc(x, y, 16, "hotpink")
    pen.disc(0, -26, 12, "yellow")


def _apple(pen: Pen) -> None:
    pen.line([(0, -25), (3, -48)], "saddlebrown", 5)
    pen.oval((4, -50, 34, -36), "limegreen")
    pen.oval((-40, -32, 12, 38), "red")
    pen.oval((-12, -32, 40, 38), "red")
    pen.line([(-5, -26), (-5, 34)], "red", 20)


def _ice_cream(pen: Pen) -> None:
    pen.shape([(-24, -8), (24, -8), (0, 60)], "burlywood")
    pen.disc(0, -22, 26, "pink")
    pen.disc(0, -50, 21, "ivory")
    pen.disc(0, -74, 7, "red")


def _cake(pen: Pen) -> None:
    pen.oval((-54, 26, 54, 44), "white")
    pen.box((-42, -8, 42, 35), "chocolate")
    pen.box((-42, -12, 42, 4), "pink")
    for x in (-24, 0, 24):
        pen.box((x - 4, -38, x + 4, -12), "white")
        pen.oval((x - 5, -54, x + 5, -38), "yellow")


Drawing = Callable[[Pen], None]
"""Draws a thing some 100 units across, with its middle at the pen's origin."""

GAMES: dict[str, Drawing] = {
    "Playing with a ball": _ball,
    "Playing with a kite": _kite,
    "Playing with a bicycle": _bicycle,
    "Playing with a guitar": _guitar,
}
SIGHTS: dict[str, Drawing] = {"A duck": _duck, "A car": _car, "A cat": _cat, "A robot": _robot}
SURPRISES: dict[str, Drawing] = {
    "An airplane": _plane,
    "A rainbow": _rainbow,
    "A butterfly": _butterfly,
    "A rocket": _rocket,
}
GIFTS: dict[str, Drawing] = {
    "A flower": _flower,
    "An apple": _apple,
    "An ice cream": _ice_cream,
    "A cake": _cake,
}
