"""Turn HDR pictures into the ordinary colours that models and most screens expect."""

import functools

import av
import numpy as np
from numpy.typing import NDArray

# FFmpeg's numbers for transfer curves and primaries.
BT709, PQ, HLG = 1, 16, 18
# ITU-R BT.2408 puts the white of a sheet of paper here. Only highlights are brighter.
WHITE_NITS = 203
HLG_PEAK_NITS = 1000
DISPLAY_GAMMA = 2.4
# Light above this share of white is compressed, to leave room for the highlights.
KNEE = 0.6
# Light above this many times white is not told apart.
BRIGHTEST = 8
LEVELS = 2**16
# ITU-R BT.2407, for linear light.
BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]],
    np.float32,
)


def is_hdr(frame: av.VideoFrame) -> bool:
    """Whether the frame is tagged as HLG, which phones record, or as PQ."""
    return frame.color_trc in (PQ, HLG)


def tone_mapped(signal: NDArray[np.uint16], frame: av.VideoFrame) -> NDArray[np.uint8]:
    """The 8-bit BT.709 picture for an HDR frame, whose 16-bit RGB is `signal`."""
    light = _light_by_level(frame.color_trc)[signal.reshape(-1, 3)]  # pixel, colour
    if frame.color_primaries != BT709:
        light = light @ BT2020_TO_BT709.T
    # Levels that follow the root of the light are fine enough in the shadows too.
    levels = np.sqrt((light / BRIGHTEST).clip(0, 1)) * (LEVELS - 1)
    picture: NDArray[np.uint8] = _byte_by_level()[levels.astype(np.uint16)]
    return picture.reshape(signal.shape)


@functools.cache
def _light_by_level(curve: int) -> NDArray[np.float32]:
    """The light that each 16-bit level stands for, where 1 is white. From ITU-R BT.2100."""
    level = np.linspace(0, 1, LEVELS)
    if curve == PQ:
        root = level ** (32 / 2523)
        ratio = (root - 107 / 128).clip(0) / (2413 / 128 - 299 / 16 * root)
        nits = 10_000 * ratio ** (8192 / 1305)
    else:
        bright = (np.exp((level - 0.55991073) / 0.17883277) + 0.28466892) / 12
        scene = np.where(level <= 0.5, level**2 / 3, bright)
        nits = HLG_PEAK_NITS * scene**1.2  # For each colour alone, as FFmpeg's zscale has it.
    light: NDArray[np.float32] = (nits / WHITE_NITS).astype(np.float32)
    return light


@functools.cache
def _byte_by_level() -> NDArray[np.uint8]:
    """The 8-bit value for each level of light. Highlights fade towards white, as on film."""
    light = BRIGHTEST * np.linspace(0, 1, LEVELS) ** 2
    excess, room = (light - KNEE).clip(0), 1 - KNEE
    shown = light.clip(max=KNEE) + room * excess / (room + excess)
    values: NDArray[np.uint8] = (255 * shown ** (1 / DISPLAY_GAMMA)).round().astype(np.uint8)
    return values
