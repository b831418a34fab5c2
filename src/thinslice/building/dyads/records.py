"""Two people's recordings, and why a pair may be left out."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from thinslice.core.errors import ThinsliceError

FILE_ID = re.compile(
    r"""                        # As Seamless names a recording: V00_S0809_I00000582_P0947
    (?P<site>V\d+)
    _S(?P<session>\d+)
    _I(?P<prompt>\d+)
    _P(?P<participant>\d+A?)
    """,
    re.IGNORECASE | re.VERBOSE,
)
SIDES = ("a", "b")
"""How the columns of the person on the left, and of the one on the right, end."""


class Reason(StrEnum):
    """Why a dyad or a clip is left out, in the order of the scan's funnel."""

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

    @property
    def step(self) -> int:
        """Its place in the funnel: the higher, the more checks were passed before it."""
        return list(Reason).index(self)


class RejectedError(ThinsliceError):
    """A dyad, or one of its clips, failed a check. The scan records that and goes on."""

    def __init__(self, reason: Reason, detail: str = "") -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail


@dataclass(frozen=True, slots=True)
class Rejection:
    """A row of the scan's table of what it left out."""

    dyad: str
    """The dyad's id."""
    reason: Reason
    """The check that it failed."""
    detail: str = ""
    """What was wrong, such as which file."""
    position: str = ""
    """`early` or `late`, where only that clip is lost."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Recording:
    """One person's files. A path may name one that is missing, or not downloaded yet."""

    id: str
    """Seamless's file id, or a lab's ids of the dyad and the participant, joined."""
    participant: str
    """The person's id at their site."""
    video: Path
    """The file that shows them, perhaps with their partner."""
    audio: Path
    """The file with their microphone, which may be the video."""
    channel: int | None = None
    """Their channel in that file, from 1; `None` for the mean of all."""
    transcript: Path | None = None
    """The file with their timed words."""
    activity: Path | None = None
    """The file that says when they speak."""
    speaker: str = ""
    """This person's names in files that hold both people."""
    rotation: int | None = None
    """Degrees clockwise to turn the video; `None` if the user has not said."""
    gender: str = ""
    """`F` or `M` as perceived; empty if it is to be estimated from the voice."""
    remote: str = ""
    """Where its files can be downloaded, as `label/split`."""

    @property
    def is_seamless(self) -> bool:
        """Whether it is named as Seamless Interaction names its recordings."""
        return FILE_ID.fullmatch(self.id) is not None


class PersonKey(NamedTuple):
    """Who a participant is, however a table spells their ids."""

    site: str
    """In lower case, or from `site_key`. Participants' numbers repeat across sites."""
    participant: str
    """The id in lower case; in Seamless, only its number."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Dyad:
    """One recorded conversation of two people."""

    id: str
    """Its name in the scan's tables."""
    site: str
    """Where it was recorded, which Seamless calls the vendor."""
    session: str
    """The visit during which it was recorded."""
    people: tuple[Recording, Recording]
    """The one to be shown on the left, then the one on the right."""
    relationship: str
    """How the two are related, such as `familiar` or `stranger`."""
    prompts: tuple[str, str]
    """What each was asked to talk about; empty if that is not known."""
    extra: Mapping[str, str] = field(default_factory=dict)
    """Further columns, which can serve as factors or as the label."""

    @property
    def shares_sound(self) -> bool:
        """Whether one microphone recorded both."""
        return len({(person.audio, person.channel) for person in self.people}) == 1

    @property
    def pair(self) -> frozenset[PersonKey]:
        """Who the two are, in a form that is the same in all of their sessions."""
        return frozenset(self.key_of(person.participant) for person in self.people)

    def key_of(self, participant: str, site: str = "") -> PersonKey:
        """Who an id stands for, by the rule of this dyad's corpus. `site` is by default its own."""
        key = seamless_key if self.people[0].is_seamless else person_key
        return key(site or self.site, participant)


def site_key(site: str) -> str:
    """One spelling for a site. Seamless writes both V03 and 03, and Excel makes that 3."""
    name = site.strip().casefold()
    number = re.fullmatch(r"v?0*(\d+)", name)
    return number[1] if number else name


def person_key(site: str, participant: str) -> PersonKey:
    """A lab's participant. Only letter case is ignored, so P101 and 101 are two people."""
    return PersonKey(site.strip().casefold(), participant.strip().casefold())


def seamless_key(site: str, participant: str) -> PersonKey:
    """Seamless's participant, by number. Whether 0844A is 0844 is unknown, so it is taken to be."""
    name = participant.strip().casefold()
    number = re.fullmatch(r"p?0*(\d+)a?", name)
    return PersonKey(site_key(site), number[1] if number else name)


def check_stable(session: str, labels: Mapping[str, str]) -> None:
    """Reject a session of a pair whose label changes, or who are strangers though they have met.

    `labels` has the pair's relationship in each of their sessions, the earliest first.
    """
    if len(set(labels.values())) > 1:
        raise RejectedError(Reason.UNSTABLE_RELATIONSHIP, f"sessions {', '.join(labels)}")
    first = next(iter(labels))
    if labels[session] == "stranger" and session != first:
        raise RejectedError(Reason.UNSTABLE_RELATIONSHIP, f"they also met in session {first}")
