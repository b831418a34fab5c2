"""Decoded frames, kept for the length of a sweep."""

import contextlib
import os
import pickle
import shutil
import tempfile
import threading
from dataclasses import replace
from pathlib import Path
from typing import Self

from thinslice.core.errors import MediaError
from thinslice.core.files import cache_folder
from thinslice.core.records import Frames, Stimulus
from thinslice.media.clips import read_stimulus
from thinslice.media.worker import MediaWorkers
from thinslice.runs.asking import read_task
from thinslice.runs.condition import Condition
from thinslice.runs.planning import Task

MAX_BYTES = 50e9
SHARE_OF_FREE_DISK = 0.25


class SharedFrames:
    """Keeps each clip's frames for the next run that samples it alike.

    They are in a file without a name, so that no picture is left behind, even after a kill.
    When that is full, later clips are decoded again. Evicting would make every clip miss.
    """

    def __init__(self) -> None:
        self._places: dict[object, int] = {}
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        folder = cache_folder("frames")
        folder = folder if os.access(folder, os.W_OK) else Path(tempfile.gettempdir())
        self._file = tempfile.TemporaryFile(dir=folder)
        self._room = min(MAX_BYTES, SHARE_OF_FREE_DISK * shutil.disk_usage(folder).free)
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(OSError):
            self._file.close()

    def read(
        self, task: Task, condition: Condition, workers: MediaWorkers
    ) -> Stimulus | MediaError:
        """Read a clip as `read_task` does, decoding its frames only the first time."""
        clip, sampling = task.clip, condition.sampling
        if task.error or sampling.as_file or "video" not in condition.inputs:
            return read_task(task, condition, workers)
        try:
            stat = clip.video.stat()
        except OSError:
            return read_task(task, condition, workers)
        key = clip, sampling.simplified(), stat.st_size, stat.st_mtime_ns
        frames = self._get(key)
        arguments = clip, condition.inputs, sampling, frames is None, task.overlapping
        try:
            stimulus = workers.call(clip.video, read_stimulus, *arguments)
        except MediaError as error:
            return error
        if stimulus.frames:
            self._put(key, stimulus.frames)
        return replace(stimulus, frames=frames or stimulus.frames, transcript=task.transcript)

    def _get(self, key: object) -> Frames | None:
        with self._lock:
            if key not in self._places:
                return None
            self._file.seek(self._places[key])
            frames: Frames = pickle.load(self._file)
            return frames

    def _put(self, key: object, frames: Frames) -> None:
        with self._lock:
            try:
                end = self._file.seek(0, os.SEEK_END)
                if key not in self._places and end + frames.pixels.nbytes <= self._room:
                    pickle.dump(frames, self._file, pickle.HIGHEST_PROTOCOL)
                    self._file.flush()
                    self._places[key] = end
            except OSError:
                self._room, self._places = 0, {}
