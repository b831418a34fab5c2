"""A recording's name, from the media file that an annotation file links to."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

from thinslice.core.names import composed

MEDIA_SUFFIXES = frozenset({
    ".3gp", ".aac", ".aif", ".aiff", ".asf", ".avi", ".dv", ".flac", ".flv", ".m2ts", ".m4a",
    ".m4v", ".mkv", ".mod", ".mov", ".mp3", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ogg",
    ".ogv", ".opus", ".ts", ".vob", ".wav", ".webm", ".wma", ".wmv",
})  # fmt: skip


def recording_name(media: str) -> str:
    r"""`visit` for `C:\lab\visit.mp4`. A name that is no media file's, like `P01.2`, stays."""
    path = PureWindowsPath(media)  # It takes both kinds of slash.
    return composed(path.stem if path.suffix.casefold() in MEDIA_SUFFIXES else media)


def named_after(path: Path) -> str:
    """The recording of a file that links to none: `visit` for `visit.srt` and `visit.mp4.srt`."""
    return recording_name(path.stem)


def recording_names(media_files: Iterable[str]) -> dict[str, str]:
    """A name for each of one table's media files. Those that would share one keep their folders."""
    names = {media: recording_name(media) for media in media_files}
    folders = defaultdict(set)
    for media, name in names.items():
        if name != composed(media):
            folders[name].add(PureWindowsPath(media).parent)
    for media, name in names.items():
        if len(folders[name]) > 1:
            names[media] = composed((PureWindowsPath(media).parent / name).as_posix())
    return names
