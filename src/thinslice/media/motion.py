"""How much of a picture changes from moment to moment."""

import itertools
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from thinslice.media.panels import on_screen
from thinslice.media.pictures import upright_pictures
from thinslice.media.timeline import read_timeline

STEPS_A_SECOND = 10
SHORTER_SIDE_PIXELS = 96
# Of 255. Smaller changes of a pixel are the camera's and the codec's noise.
NOISE_LEVELS = 10


def motion_energy(
    path: Path, rotation: int, start: float, steps: int, panels: int
) -> NDArray[np.float64]:
    """Panel × step: the share of pixels that change in each tenth of a second after `start`.

    The picture is turned by `rotation` degrees clockwise, and cut into `panels` side by side.
    """
    timeline = read_timeline(path)
    shown = on_screen(timeline, start, steps, STEPS_A_SECOND)
    # The look before the first step ties this call to the one for the stretch before it.
    earlier = on_screen(timeline, start - 1 / STEPS_A_SECOND, 1, STEPS_A_SECOND)
    indices = sorted({*earlier, *shown})
    if len(indices) < 2:
        return np.zeros((panels, steps))
    scale = SHORTER_SIDE_PIXELS / min(timeline.size)
    width, height = (2 * round(side * scale / 2) for side in timeline.size)

    def grey_panels(picture: NDArray[np.uint8]) -> NDArray[np.float32]:
        grey = np.rot90(picture, -rotation // 90).mean(2, dtype=np.float32)
        # Shrinking blurs each panel into its neighbour, so the columns at the seam are left out.
        return np.stack(np.hsplit(grey, panels))[:, :, 2:-2]

    pictures = map(grey_panels, upright_pictures(timeline, indices, (width, height)))
    changed = np.array(  # interval, panel
        [
            (np.abs(after - before) > NOISE_LEVELS).mean((1, 2))
            for before, after in itertools.pairwise(pictures)
        ]
    )
    # At most frame rates the looks are unevenly spaced, so each change is spread over its interval.
    times = np.array([timeline.seconds(index) for index in indices]) - timeline.origin_seconds
    per_step = changed / (np.diff(times)[:, None] * STEPS_A_SECOND)
    middles = (times[:-1] + times[1:]) / 2
    step_times = start + np.arange(steps) / STEPS_A_SECOND
    return np.array([np.interp(step_times, middles, shares) for shares in per_step.T])
