"""How much room a text takes in a chart, and where to break it."""

import re
import unicodedata

from thinslice.core.console import printable

# These three have the same widths, so a browser sets a text in the room that it was given.
FONT = "Liberation Sans, Arial, Helvetica, sans-serif"
FONT_SIZE = 12
LINE_HEIGHT = 14
# Widths in ems, rounded up.
WIDTHS = {
    "ijl'|": 0.23,
    " !,./:;I[\\]ft": 0.28,
    "()-r*{}": 0.36,
    "cksvxyzJ": 0.5,
    "+=<>~": 0.59,
    "CDGHNOQRUw": 0.78,
    "Mm%": 0.89,
    "W@…": 1.02,
}
WIDTH_OF = {character: width for characters, width in WIDTHS.items() for character in characters}
# A piece ends after a space or a separator: `qwen-8frames` is `qwen-` and `8frames`.
PIECE = re.compile(r"[^ /_-]*[ /_-]|[^ /_-]+")


def width_of(text: str, size: float = FONT_SIZE) -> float:
    """About how many pixels a line takes."""
    return size * sum(map(_ems, text))


def _ems(character: str) -> float:
    if character in WIDTH_OF:
        return WIDTH_OF[character]
    if unicodedata.east_asian_width(character) in "WF":
        return 1.1
    return 0.68 if character.isupper() or not character.isascii() else 0.56


def wrapped(text: str, room: float, size: float = FONT_SIZE) -> list[str]:
    """The whole text, in lines of at most `room` pixels. A sweep's names differ only in part."""
    lines = [""]
    for piece in PIECE.findall(printable(text).replace("\n", " ")):
        fits_a_line = width_of(piece.rstrip(), size) <= room
        for part in [piece] if fits_a_line else list(piece):
            if lines[-1] and width_of((lines[-1] + part).rstrip(), size) > room:
                lines.append("")
            lines[-1] += part
    return [line.strip() for line in lines]
