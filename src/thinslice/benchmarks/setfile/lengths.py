"""How long a recording lasts, as a player shows it."""

import contextlib
import json
from pathlib import Path
from typing import NamedTuple

import av
from av.stream import Disposition

from thinslice.core.caches import remember
from thinslice.core.files import cache_folder, file_state
from thinslice.media.container import damaged, open_media, require_file
from thinslice.media.sampling import file_seconds
from thinslice.media.timeline import read_timeline
from thinslice.media.worker import MediaWorkers


class Length(NamedTuple):
    """How much of a recording there is to ask about."""

    seconds: float
    """Until its last picture ends or, without pictures, its sound; to the millisecond."""
    has_pictures: bool
    """False for a recording of sound alone."""


def length_of(path: Path, workers: MediaWorkers) -> Length:
    """How long a recording is. Finding out reads the whole file, so the result is remembered."""
    require_file(path)
    memo = cache_folder("hashes") / f"{file_state(path)}.length"
    with contextlib.suppress(OSError, ValueError, TypeError):
        return Length(*json.loads(memo.read_bytes()))
    length = workers.call(path, read_length, path)
    remember(memo, json.dumps(length))
    return length


def read_length(path: Path) -> Length:
    """Measure a recording. A video's header is not trusted, so all of its packets are read."""
    with open_media(path) as container:
        is_moving = any(
            not stream.disposition & Disposition.attached_pic for stream in container.streams.video
        )
        if container.streams.audio and not is_moving:
            if not container.duration:
                raise damaged(path, "it does not say how long its sound is")
            return Length(round(container.duration / av.time_base, 3), has_pictures=False)
    timeline = read_timeline(path)
    end = file_seconds(timeline, range(len(timeline))).end
    assert end is not None
    return Length(round(end, 3), has_pictures=True)
