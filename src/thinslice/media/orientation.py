"""How stored pictures are turned and mirrored for display."""

import struct
from dataclasses import dataclass
from typing import Self

import av
import numpy as np
from av.sidedata.sidedata import Type
from numpy.typing import NDArray


@dataclass(frozen=True, slots=True)
class Orientation:
    """A transposition, then flips: together, all eight ways to lay a picture down."""

    transpose: bool = False
    flip_x: bool = False
    flip_y: bool = False

    @classmethod
    def of(cls, frame: av.VideoFrame) -> Self:
        matrix = frame.side_data.get(Type.DISPLAYMATRIX)
        if matrix is None:
            return cls()
        # The matrix shows the stored point (x, y) at (a x + c y, b x + d y).
        a, b, _, c, d = struct.unpack_from("=5i", bytes(matrix))
        return cls(True, c < 0, b < 0) if abs(b) > abs(a) else cls(False, a < 0, d < 0)

    def turned(self, size: tuple[int, int]) -> tuple[int, int]:
        return (size[1], size[0]) if self.transpose else size

    def apply(self, pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
        pixels = pixels.swapaxes(0, 1) if self.transpose else pixels
        return pixels[:: -1 if self.flip_y else 1, :: -1 if self.flip_x else 1]
