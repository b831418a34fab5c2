"""Write H.264 video and sound files, whole or not at all, with none of the source's metadata."""

import contextlib
import heapq
import io
import itertools
import tempfile
import wave
from collections import Counter
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import OutputContainer
from numpy.typing import NDArray

from thinslice.core.files import replacing
from thinslice.core.records import SAMPLE_RATE, Frames
from thinslice.media.colour import BT709
from thinslice.media.container import audio_stream, damaged, open_media, video_stream
from thinslice.media.sampling import on_screen_at_rate
from thinslice.media.sound import Samples, Track, audio_frame
from thinslice.media.spacing import has_constant_rate
from thinslice.media.timeline import Timeline
from thinslice.media.yuv import COLOUR_TAGS, frames_to_encode, from_rgb

AAC_BITS_PER_SECOND = 128_000
RATE_TICKS = 10_000  # A second's parts in a file of sampled frames.
FINE_TICK = Fraction(1, 90_000)  # For a clip that begins or ends between its source's ticks.
SLOWEST_RATE = Fraction(1, 1000)
# Clips for a waiting model are encoded side by side, where x264's own threads only add work.
IN_A_HURRY = {"preset": "ultrafast", "threads": "1"}


@contextlib.contextmanager
def _new_file(path: Path, kind: str = "mp4") -> Iterator[OutputContainer]:
    """A container to write into, which takes the place of `path` only when it is complete."""
    # With the index first, a browser can start playing at once.
    options = {"movflags": "+faststart"} if kind == "mp4" else {}
    with (
        replacing(path.absolute()) as scratch,
        av.open(str(scratch), "w", format=kind, container_options=options) as container,
    ):
        yield container


def write_video(
    path: Path,
    pictures: Iterable[NDArray[np.uint8]],
    fps: int | Fraction,
    sound: Samples | Track | None = None,
) -> None:
    """Write RGB pictures of even size as an MP4. Bare samples are mono, at `SAMPLE_RATE`."""

    def frames() -> Iterator[av.VideoFrame]:
        for index, picture in enumerate(pictures):
            frame = from_rgb(picture)
            frame.colorspace = BT709
            frame.pts, frame.duration, frame.time_base = index, 1, 1 / Fraction(fps)
            yield frame

    track = Track(sound[None], SAMPLE_RATE) if isinstance(sound, np.ndarray) else sound
    _encode(path, frames(), Fraction(fps), track, {"crf": "18", "preset": "veryfast"})


def write_span(
    path: Path,
    timeline: Timeline,
    clip: range,
    size: tuple[int, int],
    sound: Track | None = None,
    *,
    crf: int,
    in_a_hurry: bool = False,
) -> None:
    """Write exactly these frames as an MP4: upright, 8-bit, at their own times counted from 0.

    An odd side of `size` gains a pixel. `crf` is x264's quality, where lower is better, and
    `in_a_hurry` trades the file's size for speed.
    """
    start = timeline.seconds(clip.start)
    tick = FINE_TICK if timeline.edges else timeline.time_base

    def ticks(index: int) -> int:
        return round((timeline.seconds(index) - start) / tick)

    def frames() -> Iterator[av.VideoFrame]:
        for index, frame in zip(clip, frames_to_encode(timeline, clip, size), strict=True):
            frame.pts, frame.time_base = ticks(index), tick
            frame.duration = ticks(index + 1) - ticks(index)
            yield frame

    rate = max(SLOWEST_RATE, (len(clip) / (ticks(clip.stop) * tick)).limit_denominator(1001))
    x264 = {"crf": str(crf), **(IN_A_HURRY if in_a_hurry else {"preset": "veryfast"})}
    if timeline.edges or not has_constant_rate(timeline, clip):
        x264["bf"] = "0"  # With frames out of order, an MP4 would state the wrong length.
    _encode(path, frames(), rate, sound, x264)


def write_thinned(
    path: Path,
    timeline: Timeline,
    clip: range,
    size: tuple[int, int],
    sound: Track | None = None,
    *,
    fps: float,
    crf: int,
) -> None:
    """Write the clip as `write_span` does in a hurry, but as it looks at 0, 1/fps ... seconds.

    Each picture stays until the next, and the last until the clip ends. So a reader that looks
    once in each of those intervals gets these pictures, wherever in the interval it looks.
    """
    looks = on_screen_at_rate(timeline, clip, fps)
    start, end = timeline.span_seconds(clip)
    ticks = [round(look * RATE_TICKS / fps) for look in range(len(looks))]
    ticks.append(max(ticks[-1] + 1, round((end - start) * RATE_TICKS)))
    repeats = Counter(looks)  # A source may pause for longer than an interval.

    def pictures() -> Iterator[av.VideoFrame]:
        distinct = frames_to_encode(timeline, list(repeats), size)
        for frame, times in zip(distinct, repeats.values(), strict=True):
            yield from itertools.repeat(frame, times)

    def frames() -> Iterator[av.VideoFrame]:
        for frame, (appears, ends) in zip(pictures(), itertools.pairwise(ticks), strict=True):
            frame.pts, frame.time_base = appears, Fraction(1, RATE_TICKS)
            frame.duration = ends - appears
            yield frame

    rate = Fraction(RATE_TICKS, ticks[1])
    # Pictures so far apart have little in common, and searching for it is a third of the work.
    _encode(path, frames(), rate, sound, {"crf": str(crf), "g": "1", **IN_A_HURRY})


def write_with_sound(path: Path, silent: Path, sound: Track) -> None:
    """Add sound to a video without encoding its picture again."""
    with open_media(silent) as source, _new_file(path) as container:
        picture = video_stream(source, silent)
        _mux(container, _copied(source.demux(picture), picture, container), _aac(container, sound))


def join_streams(path: Path, picture_file: Path, sound_file: Path) -> None:
    """Write one file's picture with another's sound, neither encoded again."""
    with open_media(picture_file) as first, open_media(sound_file) as second:
        picture = video_stream(first, picture_file)
        sound = audio_stream(second)
        if sound is None:
            raise damaged(sound_file, "it holds no sound")
        with _new_file(path) as container:
            _mux(
                container,
                _copied(first.demux(picture), picture, container),
                _copied(second.demux(sound), sound, container),
            )


def write_mp3(path: Path, sound: Track, bits_per_second: int) -> None:
    """Write the sound as an MP3 file at about this bit rate."""
    with _new_file(path, "mp3") as container:
        container.mux(_encoded(container, "libmp3lame", sound, bits_per_second))


def frame_rate(frames: Frames) -> Fraction:
    """The rate at which evenly spaced frames keep their times. A lone one lasts the whole clip."""
    intervals, seconds = len(frames.seconds) - 1, frames.seconds[-1] - frames.seconds[0]
    interval = seconds / intervals if seconds > 0 else frames.clip_seconds
    return 1 / Fraction(max(1, round(interval * RATE_TICKS)), RATE_TICKS)


def mp4_bytes(frames: Frames) -> bytes:
    """The frames alone as a video file, at their `frame_rate`. An odd side gains a pixel."""
    _, height, width, _ = frames.pixels.shape
    padding = (0, height % 2), (0, width % 2), (0, 0)
    pictures = (np.pad(picture, padding, mode="edge") for picture in frames.pixels)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "frames.mp4"
        write_video(path, pictures, frame_rate(frames))
        return path.read_bytes()


def wav_bytes(sound: Samples) -> bytes:
    """Mono sound as a 16-bit WAV file."""
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setnchannels(1)
        file.setsampwidth(2)
        file.setframerate(SAMPLE_RATE)
        file.writeframes((sound.clip(-1, 1) * 32767).round().astype("<i2").tobytes())
    return buffer.getvalue()


def _encode(
    path: Path,
    frames: Iterator[av.VideoFrame],
    rate: Fraction,
    sound: Track | None,
    x264: dict[str, str],
) -> None:
    """Write the frames as H.264, with a keyframe at least every two seconds, and any sound."""
    first = next(frames)
    with _new_file(path) as container:
        video = container.add_stream("libx264", rate=rate, options=x264)
        video.width, video.height = first.width, first.height
        video.codec_context.time_base = first.time_base or 1 / rate
        video.codec_context.gop_size = max(1, round(2 * rate))
        for tag in COLOUR_TAGS:
            setattr(video.codec_context, tag, getattr(first, tag))

        def packets() -> Iterator["av.Packet[Any]"]:
            durations = {}
            for frame in itertools.chain([first], frames, [None]):  # `None` drains the encoder.
                if frame is not None:
                    durations[frame.pts] = frame.duration
                for packet in video.encode(frame):
                    packet.duration = durations.pop(packet.pts)  # Or the last frame may be hidden.
                    yield packet

        _mux(container, packets(), _aac(container, sound) if sound else [])


def _aac(container: OutputContainer, sound: Track) -> list["av.Packet[Any]"]:
    return _encoded(container, "aac", sound, AAC_BITS_PER_SECOND)


def _encoded(
    container: OutputContainer, codec: str, sound: Track, bits_per_second: int
) -> list["av.Packet[Any]"]:
    """Add a sound track to the container, and give its packets."""
    frame = audio_frame(sound)
    stream: Any = container.add_stream(codec, rate=sound.rate, layout=frame.layout.name)
    stream.bit_rate = min(bits_per_second, 6 * sound.rate * len(sound.samples))  # AAC's ceiling
    return [*stream.encode(frame), *stream.encode(None)]


def _copied(
    packets: Iterable["av.Packet[Any]"], source: Any, container: OutputContainer
) -> Iterator["av.Packet[Any]"]:
    """Add a stream like `source` to the container, and give the packets as its own."""
    stream = container.add_stream_from_template(source)

    def moved(packet: "av.Packet[Any]") -> "av.Packet[Any]":
        packet.stream = stream
        return packet

    return (moved(packet) for packet in packets if packet.size)


def _mux(container: OutputContainer, *streams: Iterable["av.Packet[Any]"]) -> None:
    """Write packets in time order, so that a player has picture and sound as the file arrives."""
    for packet in heapq.merge(*streams, key=lambda packet: (packet.dts or 0) * packet.time_base):
        container.mux(packet)
