"""Two people's recordings, and why a pair may be left out."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from thinslice.core.errors import ThinsliceError

FILE_ID = re.compile(r"(V\d+)_S(\d+)_I(\d+)_P(\d+A?)", re.IGNORECASE)


class Reason(StrEnum):
    """In the funnel's order."""

    NOT_NATURALISTIC = "not naturalistic"
    OTHER_PROMPT = "another prompt"
    OTHER_SITE = "another site"
    NO_PARTNER = "not two different people"
    NO_RELATIONSHIP = "no relationship listed"
    UNSTABLE_RELATIONSHIP = "relationship changes between sessions"
    BAD_METADATA = "unreadable transcript or voice activity"
    DROPPED_ACTIVITY = "voice activity drops out"
    ONE_SILENT = "one does not speak"
    NO_WINDOW = "no window between turns"
    FEW_TURNS = "too few turns"
    SILENCE = "too much silence"
    NOT_NEEDED = "not downloaded: enough already"
    MISSING_FILE = "missing file"
    DAMAGED_FILE = "stub or damaged file"
    LENGTHS = "mismatched lengths"
    CLIPPING = "clipping"
    NO_WORDS = "no words"
    SIDEWAYS = "lies sideways"
    OFF_PROMPT = "off the prompt"
    FAILED = "could not be checked"


class RejectedError(ThinsliceError):
    def __init__(self, reason: Reason, detail: str = "") -> None:
        super().__init__(reason, detail)
        self.reason, self.detail = reason, detail


@dataclass(frozen=True, slots=True)
class Rejection:
    dyad: str
    reason: Reason
    detail: str = ""
    position: str = ""
    """`early` or `late`, where only that clip is lost."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Recording:
    """One person's files. A path may name one that is missing, or not downloaded yet."""

    id: str
    participant: str
    video: Path
    audio: Path
    channel: int | None = None
    """From 1; `None` for the mean of all."""
    transcript: Path | None = None
    activity: Path | None = None
    speaker: str = ""
    """This person's name in a file that holds both."""
    rotation: int | None = None
    gender: str = ""
    remote: str = ""
    """Where its files can be downloaded, as `label/split`."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Dyad:
    id: str
    site: str
    session: str
    people: tuple[Recording, Recording]
    relationship: str
    prompts: tuple[str, str]
    extra: Mapping[str, str] = field(default_factory=dict)
    """Further columns, which can serve as factors or as the label."""

    @property
    def shares_sound(self) -> bool:
        return len({(person.audio, person.channel) for person in self.people}) == 1


def site_key(site: str) -> str:
    """Seamless spells a vendor V03 in one table and 03 in another, and Excel makes that 3."""
    number = re.fullmatch(r"v?0*(\d+)", site.strip().casefold())
    return number[1] if number else site.strip().casefold()


def person_key(site: str, participant: str) -> tuple[str, str]:
    """Numbers repeat across sites. Whether 0844A is 0844 is unknown, so it is taken to be."""
    number = re.fullmatch(r"p?0*(\d+)a?", participant.strip().casefold())
    return site_key(site), number[1] if number else participant.strip().casefold()


def check_stable(session: str, labels: Mapping[str, str]) -> None:
    """`labels` has one pair's relationship in each of their sessions, the earliest first."""
    if len(set(labels.values())) > 1:
        raise RejectedError(Reason.UNSTABLE_RELATIONSHIP, f"sessions {', '.join(labels)}")
    if labels[session] == "stranger" and session != (first := next(iter(labels))):
        raise RejectedError(Reason.UNSTABLE_RELATIONSHIP, f"they also met in session {first}")
