"""What every annotation file is once read, whichever program wrote it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Word:
    """One word of an utterance, with its own time."""

    start: float
    """When it begins, in seconds."""
    end: float
    """When it ends."""
    text: str
    """The word, with its punctuation."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Annotation:
    """One annotation, utterance or event."""

    recording: str
    """The recording that it is about, named like its media file without the ending."""
    tier: str
    """The tier, column or speaker's line that it is on."""
    participant: str = ""
    """Who acts or speaks, if the file says."""
    coder: str = ""
    """Who made it, if the file says."""
    start: float | None
    """When it begins, in seconds; `None` for an utterance that has no time."""
    end: float | None
    """When it ends. A point event ends when it begins."""
    text: str
    """Its code, or what is said."""
    codes: Mapping[str, str] = field(default_factory=dict)
    """Its codes by name, where it has several, as a Datavyu cell does."""
    words: tuple[Word, ...] = ()
    """Its words, where the file gives each a time."""
    media: str = field(default="", compare=False)
    """The recording's file as the annotation file links to it; blank if it links to none."""
    place: str = field(default="", compare=False)
    """Where the file has it, for messages: `row 7`, or `tier gaze, annotation a12`."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Tier:
    """A tier as a file declares it. One that is empty was coded, and had nothing to mark."""

    recording: str
    """The recording that it is about."""
    name: str
    """What the lab calls it."""
    participant: str = ""
    """Whom it is about, if the file says."""
    coder: str = ""
    """Who coded it, if the file says."""
    may_be_speech: bool = field(default=True, compare=False)
    """False where the file shows that it holds codes, as a controlled vocabulary does."""
    parent: str = field(default="", compare=False)
    """The tier that it depends on, if any."""
    media: str = field(default="", compare=False)
    """The recording's file as the annotation file links to it; blank if it links to none."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Contents:
    """What the reader of one format finds in a file."""

    annotations: list[Annotation]
    """The annotations, in the file's order."""
    tiers: list[Tier] = field(default_factory=list)
    """The tiers that the file declares. Any other that an annotation is on follows them."""


@dataclass(frozen=True, slots=True, kw_only=True)
class AnnotationFile:
    """All that one file holds."""

    path: Path
    """Where it lies."""
    format: str
    """What it was read as, such as `ELAN`."""
    tiers: tuple[Tier, ...]
    """Its tiers in the file's order, with the empty ones."""
    annotations: tuple[Annotation, ...]
    """Its annotations, tier by tier or in the order spoken."""
