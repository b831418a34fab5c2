"""Pictures in the form that the H.264 encoder takes: upright, 8-bit YUV of even size."""

from collections.abc import Iterator, Sequence

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter
from numpy.typing import NDArray

from thinslice.media.colour import BT709, is_hdr
from thinslice.media.decoding import decode_frames
from thinslice.media.orientation import Orientation
from thinslice.media.pictures import stretch_of, upright_picture
from thinslice.media.timeline import Timeline

COLOUR_TAGS = ("colorspace", "color_primaries", "color_trc")
RGB = 0  # FFmpeg's number for the `colorspace` of pictures that are not YUV.


def from_rgb(picture: NDArray[np.uint8], matrix: Colorspace = Colorspace.ITU709) -> av.VideoFrame:
    """A frame from an RGB picture of even size."""
    frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
    return frame.reformat(format="yuv420p", dst_colorspace=matrix, dst_color_range=ColorRange.MPEG)


def frames_to_encode(
    timeline: Timeline, indices: Sequence[int], size: tuple[int, int]
) -> Iterator[av.VideoFrame]:
    """New frames with the pictures at these indices, and their colours unless HDR or RGB."""
    even_size = size[0] + size[0] % 2, size[1] + size[1] % 2  # Chroma has half the resolution.
    width, height = timeline.orientation.turned(even_size)
    reformatter = VideoReformatter()
    for stored in decode_frames(timeline, indices):
        # Their own tags would be untrue of 8-bit YUV, and players would show other colours.
        needs_bt709 = is_hdr(stored.frame) or stored.frame.colorspace == RGB
        tags = {tag: BT709 if needs_bt709 else getattr(stored.frame, tag) for tag in COLOUR_TAGS}
        if needs_bt709 or stretch_of(timeline, stored) != 1:
            matrix = Colorspace.ITU709 if tags["colorspace"] == BT709 else Colorspace.ITU601
            frame = from_rgb(upright_picture(timeline, stored, even_size, reformatter), matrix)
        else:
            scaled = reformatter.reformat(
                stored.frame, width, height, "yuv420p", dst_color_range=ColorRange.MPEG
            )
            frame = _upright(scaled, timeline.orientation)
        for tag, value in tags.items():
            setattr(frame, tag, value)
        yield frame


def _upright(frame: av.VideoFrame, orientation: Orientation) -> av.VideoFrame:
    """The picture as it is displayed, in a new frame with no rotation tag or picture type."""
    width, height = frame.width, frame.height
    flat = frame.to_ndarray().astype(np.uint8, copy=False).ravel()
    luma, *chroma = np.split(flat, [width * height, width * height * 5 // 4])
    planes = [luma.reshape(height, width)]
    planes += [plane.reshape(height // 2, width // 2) for plane in chroma]
    turned = np.concatenate([orientation.apply(plane).ravel() for plane in planes])
    new_width, _ = orientation.turned((width, height))
    return av.VideoFrame.from_ndarray(turned.reshape(-1, new_width), format="yuv420p")
