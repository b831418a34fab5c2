"""What a codebook must know of a recording to cut it into windows."""

import contextlib
import json
from pathlib import Path
from typing import NamedTuple

from thinslice.core.caches import remember
from thinslice.core.files import cache_folder, file_state
from thinslice.media.container import read_contents, require_file
from thinslice.media.length import recording_seconds
from thinslice.media.worker import MediaWorkers


class Length(NamedTuple):
    """How much of a recording there is to ask about."""

    seconds: float
    """How long a player plays it, to the millisecond."""
    has_pictures: bool
    """False for a recording of sound alone."""


def length_of(path: Path, workers: MediaWorkers) -> Length:
    """How long a recording is. Finding out may read the whole file, so it is remembered."""
    require_file(path)
    memo = cache_folder("hashes") / f"{file_state(path)}.length"
    with contextlib.suppress(OSError, ValueError, TypeError):
        return Length(*json.loads(memo.read_bytes()))
    seconds = round(workers.call(path, recording_seconds, path), 3)
    length = Length(seconds, workers.call(path, read_contents, path).has_pictures)
    remember(memo, json.dumps(length))
    return length
