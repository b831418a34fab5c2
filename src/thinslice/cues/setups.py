"""How a dyad was recorded: which files hold its sound, its pictures and its words."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from thinslice.building.dyads.records import Recording
from thinslice.core.errors import ThinsliceError

NO_SOUND = "the source has no sound"
NO_VIDEO = "the source has no video"


class UnmeasurableError(ThinsliceError):
    """A recording cannot give some cues. The message is the reason, as a phrase."""


class Microphone(NamedTuple):
    """Where sound is."""

    path: Path
    """A sound or video file."""
    channel: int | None = None
    """The channel, from 1; `None` where the source does not name one."""


class Camera(NamedTuple):
    """Where pictures are."""

    path: Path
    """A video file."""
    rotation: int = 0
    """Degrees clockwise to turn it."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Setup:
    """One dyad's files, as its source names them. None has been opened, and any may be missing."""

    id: str
    """Its `dyad_id`."""
    people: tuple[str, ...] = ()
    """The ids of those who take part, if the source says."""
    microphones: tuple[Microphone, ...] = ()
    """One for each person, or one for both, whose file may have a channel for each."""
    spare_sound: Path | None = None
    """Another file with both people's sound, for when the first has no channel for each."""
    cameras: tuple[Camera, ...] = ()
    """One for each person, or one that shows both side by side."""
    members: tuple[Recording, ...] = ()
    """Each person's files of voice activity and timed words, if either has any."""
    text: Path | None = None
    """A transcript without times."""


def reason_of(error: Exception) -> str:
    """An error's message as the reason for a blank cue."""
    return " ".join(str(error).split()).removesuffix(".")
