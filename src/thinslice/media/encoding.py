"""Write H.264 video and sound files, whole or not at all."""

import contextlib
import io
import wave
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.container import OutputContainer
from av.video.reformatter import ColorRange, Colorspace
from numpy.typing import NDArray

from thinslice.core.files import replacing
from thinslice.core.records import SAMPLE_RATE
from thinslice.media.sound import Samples

AAC_BITS_PER_SECOND = 128_000
BT709 = 1


@contextlib.contextmanager
def new_mp4(path: Path) -> Iterator[OutputContainer]:
    """With its index first, so that a browser can start playing at once."""
    options = {"movflags": "+faststart"}
    with (
        replacing(path.absolute()) as scratch,
        av.open(str(scratch), "w", format="mp4", container_options=options) as container,
    ):
        yield container


def write_video(
    path: Path,
    pictures: Iterable[NDArray[np.uint8]],
    fps: Fraction | int,
    sound: Samples | None = None,
) -> None:
    """RGB pictures of even size, with mono sound at `SAMPLE_RATE`."""
    with new_mp4(path) as container:
        video = container.add_stream("libx264", rate=fps, options={"crf": "18"})
        audio = None if sound is None else container.add_stream("aac", SAMPLE_RATE, layout="mono")
        for index, picture in enumerate(pictures):
            if index == 0:
                video.height, video.width = picture.shape[:2]
                video.codec_context.colorspace = BT709
            frame = av.VideoFrame.from_ndarray(picture, format="rgb24").reformat(
                format="yuv420p", dst_colorspace=Colorspace.ITU709, dst_color_range=ColorRange.MPEG
            )
            container.mux(video.encode(frame))
        container.mux(video.encode(None))
        if audio is not None and sound is not None:
            samples = av.AudioFrame.from_ndarray(sound[None], format="fltp", layout="mono")
            samples.sample_rate, samples.pts = SAMPLE_RATE, 0
            container.mux([*audio.encode(samples), *audio.encode(None)])


def wav_bytes(sound: Samples) -> bytes:
    """Mono sound as a 16-bit WAV file."""
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        file.writeframes((sound.clip(-1, 1) * 32767).round().astype("<i2").tobytes())
    return buffer.getvalue()
