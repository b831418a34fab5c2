"""From the rows of a set file's table to its clips."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Self

from thinslice.benchmarks import cells
from thinslice.benchmarks.setfile.schema import PLACEHOLDER, Columns, QuestionTable
from thinslice.core.files import digest, located
from thinslice.core.names import caseless
from thinslice.core.records import Clip, FrameSpan, Span, TimeSpan
from thinslice.core.tables import Row

NO_VIDEO = "(no video)"
MAX_ID_LENGTH = 60


@dataclass(frozen=True, slots=True)
class Footage:
    """What one row asks about. Rows with equal footage share a clip, which is then read once."""

    source: str
    """What intervals are clustered by."""
    video: PurePosixPath | None
    """The video's path in the data folder."""
    audio: PurePosixPath | None
    """The path of its sound, where that lies apart."""
    transcript: PurePosixPath | None
    """The path of its transcript."""
    span: Span | None
    """The part of the files that is meant; `None` for all."""

    @classmethod
    def of(cls, row: Row, form: QuestionTable, question_id: str) -> Self:
        """Read a row. Without a file or a source, a question stands on its own."""
        paths = {kind: _path(row, kind, pattern) for kind, pattern in form.media.items()}
        first_path = next(iter(paths.values()), None)
        if form.columns.source:
            source = cells.filled(row, form.columns.source)
        else:
            source = str(first_path or question_id)
        span = _span(row, form.columns)
        return cls(source, paths.get("video"), paths.get("audio"), paths.get("transcript"), span)

    @property
    def plain_name(self) -> str:
        """A name from its file and span, which other footage may have too."""
        path = self.video or self.audio or self.transcript
        name = re.sub(r"[^\w.-]+", "_", path.stem if path else self.source)[:MAX_ID_LENGTH]
        if self.span is None:
            return name
        end = "end" if self.span.end is None else f"{self.span.end:.10g}"
        return f"{name}_{self.span.start:.10g}-{end}"


def name_clips(footage: Sequence[Footage], folder: Path) -> dict[Footage, Clip]:
    """A clip for each distinct footage. Those that would share a name get a hash after it."""

    def on_disk(path: PurePosixPath | None) -> Path | None:
        return None if path is None else located(folder / path)

    distinct = list(dict.fromkeys(footage))
    uses = Counter(caseless(item.plain_name) for item in distinct)
    clips = {}
    for item in distinct:
        name = item.plain_name
        if uses[caseless(name)] > 1:
            name += f"_{digest(repr(item))[:8]}"
        clips[item] = Clip(
            id=name,
            source=item.source,
            video=on_disk(item.video) or folder / NO_VIDEO,
            span=item.span,
            sound=on_disk(item.audio),
            transcript=on_disk(item.transcript),
            needs_sound_file=item.audio is not None,
        )
    return clips


def _path(row: Row, kind: str, pattern: str) -> PurePosixPath:
    text = PLACEHOLDER.sub(lambda placeholder: cells.filled(row, placeholder[1]), pattern)
    return cells.inner_path(kind, text)


def _span(row: Row, columns: Columns) -> Span | None:
    """A blank start is the file's beginning, and a blank end its end."""
    span: Span
    if columns.start_frame or columns.end_frame:
        span = FrameSpan(_frame(row, columns.start_frame) or 0, _frame(row, columns.end_frame))
    else:
        span = TimeSpan(_seconds(row, columns.start) or 0.0, _seconds(row, columns.end))
    if span.end is not None and span.end <= span.start:
        raise ValueError(f"the span runs from {span.start:g} to {span.end:g}; make it end later")
    is_whole_file = not span.start and span.end is None
    return None if is_whole_file else span


def _frame(row: Row, column: str | None) -> int | None:
    return row.integer(column) if column and row.nullable(column) else None


def _seconds(row: Row, column: str | None) -> float | None:
    return row.seconds(column) if column else None
