"""Open a media file, choose its streams, and turn FFmpeg's errors into ours."""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Generic, NamedTuple, Protocol, TypeVar, cast

import av
from av.container import InputContainer
from av.stream import Discard, Disposition, Stream

from thinslice.core.errors import MediaError, MissingMediaError

REMEMBERED_FILES = 4
# These formats have no header or index, and still play when files are joined byte by byte.
BARE_STREAMS = {"mpegts", "mpeg"}


class _Closable(Protocol):
    def close(self) -> None: ...


Fact = TypeVar("Fact")
Reader = TypeVar("Reader", bound=_Closable)


class Contents(NamedTuple):
    """What a file holds, going by its header."""

    has_pictures: bool
    """Whether it holds video."""
    sound_tracks: int
    """How many sound tracks can be decoded."""
    origin_seconds: float
    """When its earliest stream starts."""


class LeftOpen(Generic[Reader]):
    """Holds the reader used last, so that the next clip of its file can go on from there."""

    def __init__(self) -> None:
        self._idle: tuple[object, Reader] | None = None
        self._lock = threading.RLock()  # The garbage collector may end a block at any time.

    @contextlib.contextmanager
    def using(
        self,
        key: object,
        make: Callable[[], Reader],
        suits: Callable[[Reader], bool] = lambda _: True,
    ) -> Iterator[Reader]:
        """Lend the last reader if it has this key and suits, or else a new one.

        Nobody else gets it meanwhile. After an error, it is closed.
        """
        idle = self._swap(None)
        if idle and not (idle[0] == key and suits(idle[1])):
            idle[1].close()
            idle = None
        reader = idle[1] if idle else make()
        try:
            yield reader
        except BaseException:
            reader.close()
            raise
        if displaced := self._swap((key, reader)):
            displaced[1].close()

    def _swap(self, new: tuple[object, Reader] | None) -> tuple[object, Reader] | None:
        with self._lock:
            old, self._idle = self._idle, new
        return old


def require_file(path: Path) -> None:
    """Refuse a path that is missing, or that is not a regular file."""
    if not path.exists():
        raise MissingMediaError(f"{path} is missing. Download it, or check the data folder.")
    if not path.is_file():
        raise MediaError(f"{path} is not a regular file. Put the recording itself there.")


def damaged(path: Path, why: str) -> MediaError:
    """The error to raise for a file that cannot be read, with the reason and the fix."""
    return MediaError(f"{path} cannot be read: {why}. Download or export it again.")


def file_version(path: Path) -> tuple[int, ...]:
    """Changes whenever the file is written or replaced."""
    require_file(path)
    stat = path.stat()
    return stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


def remembered(find: Callable[[Path], Fact]) -> Callable[[Path], Fact]:
    """Keep what a function finds out about the latest few files, until they change."""

    @functools.lru_cache(maxsize=REMEMBERED_FILES)
    def of_version(path: Path, _version: tuple[int, ...]) -> Fact:
        return find(path)

    @functools.wraps(find)
    def of_file(path: Path) -> Fact:
        return of_version(path, file_version(path))

    return of_file


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn FFmpeg's errors in the block into a `MediaError` about this file."""
    try:
        yield
    except av.FFmpegError as error:
        raise damaged(path, _diagnosis(path, error)) from None


def open_container(path: Path) -> InputContainer:
    """Open a local file for reading. The caller closes it."""
    require_file(path)
    with reading(path):
        # FFmpeg takes a relative `visit-10:30.mp4` for a protocol, and follows playlists' URLs.
        return av.open(
            str(path.absolute()),
            container_options={"protocol_whitelist": "file"},
            metadata_errors="ignore",
        )


@contextlib.contextmanager
def open_media(path: Path) -> Iterator[InputContainer]:
    """Open a local file for a block, in which FFmpeg's errors become `MediaError`."""
    with reading(path), open_container(path) as container:
        yield container


@remembered
def read_contents(path: Path) -> Contents:
    """What the file holds. Opening a long file is slow, so the latest few are remembered."""
    with open_media(path) as container:
        tracks = len(audio_streams(container))
        return Contents(has_pictures(container), tracks, start_seconds(container))


def has_pictures(container: InputContainer) -> bool:
    """Whether the file holds video, and not only sound, cover art or text."""
    is_text = container.format.name == "tty"  # FFmpeg plays text files as video.
    return bool(_moving_streams(container)) and not is_text


def _moving_streams(container: InputContainer) -> list[av.VideoStream]:
    streams = container.streams.video
    return [stream for stream in streams if not stream.disposition & Disposition.attached_pic]


def video_stream(container: InputContainer, path: Path) -> av.VideoStream:
    """The stream that FFmpeg ranks best, as the official tools use, but never cover art."""
    if not has_pictures(container):
        raise damaged(path, "it holds no video")
    moving = _moving_streams(container)
    best = container.streams.best("video")
    stream = next((candidate for candidate in moving if candidate is best), moving[0])
    if stream.codec_context is None:
        raise damaged(path, "its video codec is unknown")
    return stream


def audio_stream(container: InputContainer) -> av.AudioStream | None:
    """The sound track that FFmpeg ranks best; `None` if there is none."""
    return cast(av.AudioStream | None, container.streams.best("audio"))


def audio_streams(container: InputContainer) -> list[av.AudioStream]:
    """Every sound track that can be decoded, in the file's order."""
    return [stream for stream in container.streams.audio if stream.codec_context is not None]


def ignore_all_but(container: InputContainer, wanted: Stream) -> None:
    """Have FFmpeg pass over the bytes of every other stream."""
    for stream in container.streams:
        if stream.index != wanted.index:
            stream.discard = Discard.all


def start_seconds(container: InputContainer) -> float:
    """When the file's earliest stream starts."""
    return (container.start_time or 0) / av.time_base


def _diagnosis(path: Path, error: av.FFmpegError) -> str:
    """Why FFmpeg could not read the file, as far as its first bytes tell."""
    try:
        with path.open("rb") as file:
            head = file.read(256)
    except OSError as denied:
        return str(denied.strerror).lower()
    if not head:
        return "the file is empty"
    if head.lstrip().lower().startswith((b"<!doctype", b"<html")):
        return "it is a web page, probably a login page saved in place of the video"
    if head.startswith(b"version https://git-lfs"):
        return "it is a Git LFS pointer, not the recording"
    return f"it is damaged, cut short or not a recording (FFmpeg: {error.strerror})"
