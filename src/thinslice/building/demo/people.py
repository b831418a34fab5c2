"""The two people of the demo's stories."""

from typing import NamedTuple

from thinslice.building.demo.drawing import Gaze
from thinslice.building.demo.things import Pen

SKIN = "peachpuff"
FACES = ("Smiles", "Cries", "Gets angry", "Falls asleep")


class Look(NamedTuple):
    """What sets a person apart."""

    size: float
    """Their height, where a grown-up's is 1."""
    clothes: str
    """The colour of their shirt or dress."""
    hair: str
    """The colour of their hair."""
    wears_dress: bool = False
    """Whether they have a dress and long hair."""
    is_old: bool = False
    """Whether they have a beard and a stick."""


CHILD = Look(0.75, "red", "saddlebrown")
COMPANIONS = {
    "A little girl": Look(0.65, "hotpink", "gold", wears_dress=True),
    "A little boy": Look(0.65, "blue", "black"),
    "A grown woman": Look(1.1, "purple", "saddlebrown", wears_dress=True),
    "An old man": Look(1.1, "olive", "white", is_old=True),
}


def person(pen: Pen, look: Look, gaze: Gaze, face: str | None = None, reach: float = 0) -> None:
    """Draw someone with their feet at the pen's origin, and one of `FACES` or a calm one.

    With a `reach`, from -1 to the left to 1 to the right, they hold out the arm on that side.
    """
    body = Pen(pen.canvas, pen.x, pen.y, look.size)
    head = Pen(pen.canvas, pen.x, pen.y - 150 * look.size - 32)
    if look.wears_dress:
        head.oval((-48, -46, 48, 62), look.hair)
    for side in (-1, 1):
        body.line([(side * 12, -75), (side * 14, 0)], "navy", 17)
        body.oval((side * 17 - 15, -8, side * 17 + 15, 6), "black")
        hand = (side * 70, -125) if side * reach > 0 else (side * 48, -80)
        body.line([(side * 22, -142), hand], look.clothes, 14)
        body.disc(*hand, 9, SKIN)
    if look.wears_dress:
        body.shape([(-22, -152), (22, -152), (44, -45), (-44, -45)], look.clothes)
    else:
        body.box((-27, -152, 27, -70), look.clothes)
    head.disc(0, 0, 38, "tomato" if face == "Gets angry" else SKIN)
    head.arc((-40, -42, 40, 36), (195, 345), look.hair, 15)
    if look.is_old:
        body.line([(40, -84), (54, -88), (56, 4)], "saddlebrown", 6)
        head.shape([(-36, 10), (0, 12), (36, 10), (24, 50), (0, 72), (-24, 50)], "white")
    _face(head, gaze, face)


def _face(head: Pen, gaze: Gaze, face: str | None) -> None:
    for side in (-1, 1):
        x = side * 14 + gaze.across * 4
        if face == "Falls asleep":
            head.arc((x - 9, -14, x + 9, 2), (0, 180), "black", 3)
            continue
        head.disc(x, -6, 10, "white")
        head.disc(x + gaze.across * 5, -6 + gaze.down * 5, 4, "black")
        if face == "Cries":
            head.line([(x, 4), (x + side * 8, 42)], "dodgerblue", 8)
        elif face == "Gets angry":
            head.line([(x - side * 11, -12), (x + side * 12, -24)], "black", 6)
    if face == "Smiles":
        head.arc((-22, -4, 22, 30), (10, 170), "black", 5)
    elif face in ("Cries", "Gets angry"):
        head.arc((-15, 15, 15, 41), (190, 350), "black", 5)
    else:
        head.line([(-8, 22), (8, 22)], "black", 3)
    if face == "Falls asleep":
        for x, y in ((30, -50), (52, -72)):
            head.line([(x, y), (x + 16, y), (x, y + 16), (x + 16, y + 16)], "black", 4)
