"""Text files in the encodings that editors and spreadsheets save."""

import functools
from pathlib import Path

from thinslice.core.console import log
from thinslice.core.errors import InputError
from thinslice.core.files import located

DOS_END_OF_FILE = "\x1a"
CHAT_BULLET = b"\x15"


def check_size(path: Path, max_bytes: int) -> None:
    """Refuse a path that is not a file, or a file of more than `max_bytes`."""
    path = located(path)
    if not path.is_file():
        problem = "is not a file" if path.exists() else "does not exist"
        raise InputError(f"{path} {problem}. Check the path.")
    size = path.stat().st_size
    if size > max_bytes:
        raise InputError(
            f"{path} is {size / 2**20:,.1f} MiB; the limit for such a file is "
            f"{max_bytes / 2**20:,.0f} MiB. Check that it is the right file, or split it."
        )


def read_text(path: Path, *, max_bytes: int = 2**20) -> str:
    """The file's text with LF line ends, in the encoding that chardet finds in all its bytes."""
    path = located(path)
    check_size(path, max_bytes)
    return decoded(path.read_bytes(), path)


def decoded(data: bytes, path: Path) -> str:
    """Bytes from the file at `path` as text with LF line ends."""
    import chardet  # Slow to import, and not every command reads a text.

    sample = data.replace(CHAT_BULLET, b" ")  # Or chardet takes a CHAT file for binary.
    encoding = chardet.detect(
        sample, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=max(len(data), 1)
    )["encoding"]
    if encoding is None:
        raise InputError(f"{path} is not a text file. Save it as UTF-8 text.")
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(encoding, "ignore").count("\n") + 1
        raise InputError(
            f"{path}, line {line}: this is not {encoding} text like the rest of the file. "
            "Save the file again as UTF-8."
        ) from None
    if "\0" in text:
        raise InputError(f"{path} is not a text file. Save it as UTF-8 text.")
    if not encoding.casefold().startswith(("ascii", "utf")):
        _say_how_it_is_read(path.parent, encoding)
    return text.replace("\r\n", "\n").replace("\r", "\n").removesuffix(DOS_END_OF_FILE)


@functools.cache  # Once for a folder, which may hold thousands of transcripts.
def _say_how_it_is_read(folder: Path, encoding: str) -> None:
    log.info(
        f"A file in {folder} is read as {encoding}. If its letters look wrong, save it as UTF-8."
    )
