"""From a dyad's files to its conversation: who speaks when, and with what voice."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from thinslice.building.dyads.detection import Detector
from thinslice.building.dyads.records import RejectedError
from thinslice.building.dyads.speech_files import Span, Speech, read_dyad_speech
from thinslice.building.dyads.turns import check_activity
from thinslice.core.console import log
from thinslice.core.errors import InputError, MediaError, require_extra
from thinslice.core.records import SAMPLE_RATE
from thinslice.cues import channels
from thinslice.cues.devices import read_sounds, video_seconds
from thinslice.cues.records import Conversation, Stretch
from thinslice.cues.setups import (
    NO_SOUND,
    NO_VIDEO,
    Camera,
    Setup,
    UnmeasurableError,
    reason_of,
)
from thinslice.cues.spoken import read_transcript, timed_talk
from thinslice.cues.voices import Voices, trace_voices
from thinslice.media.mixing import mixed_channels
from thinslice.media.sound import Samples
from thinslice.media.worker import MediaWorkers

# Times in a file of speech may run this many seconds past the sound, as transcribers' are loose.
MOST_OVERRUN_SECONDS = 2
UNKNOWN = Speech(None, None)


@dataclass(frozen=True, slots=True, kw_only=True)
class Recorded(Conversation):
    """A conversation that was read from sound, video or a set."""

    voices: Voices | None = None
    """Each person's pitch and loudness, if they could be told apart."""
    no_voices: str = NO_SOUND
    """Why `voices` is None."""
    cameras: tuple[Camera, ...] = ()
    """One that shows both people side by side, or one for each."""
    no_video: str = NO_VIDEO
    """Why there are no `cameras`."""


def listen(setup: Setup, workers: MediaWorkers) -> Recorded:
    """Read one dyad. Whatever its files cannot give is left out, with the reason."""
    dyad = Recorded(
        id=setup.id,
        people=setup.people,
        sound=tuple(dict.fromkeys(microphone.path for microphone in setup.microphones)),
        video=tuple(camera.path for camera in setup.cameras),
    )
    sounds: list[Samples] = []
    if setup.cameras:
        try:
            seconds = workers.call(dyad.video[0], video_seconds, setup.cameras)
            dyad = replace(dyad, cameras=setup.cameras, whole=Stretch(0, seconds))
        except (MediaError, UnmeasurableError) as error:
            dyad = replace(dyad, no_video=reason_of(error))
    if setup.microphones:
        try:
            sounds = workers.call(dyad.sound[0], read_sounds, setup)
            dyad = replace(dyad, whole=Stretch(0, len(sounds[0]) / SAMPLE_RATE))
        except (MediaError, UnmeasurableError) as error:
            dyad = replace(dyad, no_voices=reason_of(error))
    try:
        dyad = _with_talk(dyad, setup, sounds)
    except UnmeasurableError as error:
        dyad = replace(dyad, no_talk=reason_of(error), no_voices=reason_of(error))
    return _with_transcript(dyad, setup.text) if setup.text else dyad


def _with_talk(dyad: Recorded, setup: Setup, sounds: list[Samples]) -> Recorded:
    """Add the turns, from files of speech or else from the sound, and the voices in them."""
    speech = _supplied_speech(setup)
    known = [_spans_of(voice) for voice in speech]
    last_end = max((end for spans in known for _, end in spans), default=0)
    if sounds and last_end > len(sounds[0]) / SAMPLE_RATE + MOST_OVERRUN_SECONDS:
        raise UnmeasurableError(
            f"its vad or transcript goes on to {last_end:.0f} s, after the sound has ended"
        )
    if len(sounds) > 1 and any(known):
        sounds = _by_person(setup, sounds, known)

    if all(voice.spans for voice in speech) or (all(known) and len(sounds) < 2):
        spans = known
    elif sounds:
        spans = _completed(speech, sounds)
    else:
        raise UnmeasurableError(dyad.no_voices)
    return replace(
        dyad,
        talk=timed_talk(spans, [voice.words for voice in speech]),
        whole=dyad.whole or Stretch(0, last_end),
        voices=trace_voices(sounds, spans) if sounds else None,
    )


def _supplied_speech(setup: Setup) -> list[Speech]:
    """What a table of recordings gives of each person's voice activity and words."""
    if not setup.members:
        return [UNKNOWN, UNKNOWN]
    try:
        speech = read_dyad_speech(setup.members)
        for member, voice in zip(setup.members, speech, strict=True):
            if voice.spans is not None:
                check_activity(voice, member.participant)
    except RejectedError as error:
        raise UnmeasurableError(f"{error.reason}: {error.detail}") from None
    if _spans_of(speech[0]) and _spans_of(speech[0]) == _spans_of(speech[1]):
        raise UnmeasurableError("both people have the same speech: check the speaker column")
    return speech


def _spans_of(voice: Speech) -> list[Span]:
    """When a person speaks, by their voice activity or else by their words."""
    return voice.spans or [(words.start, words.end) for words in voice.words or ()]


def _by_person(
    setup: Setup, sounds: Sequence[Samples], spans: Sequence[Sequence[Span]]
) -> list[Samples]:
    """Each person's channel, going by when they speak; or one mix, if they have none each."""
    order = channels.channel_order(sounds, spans) if len(sounds) == 2 else None
    if order is None:
        return [mixed_channels(np.stack(sounds), SAMPLE_RATE)]
    if order == [1, 0] and len(setup.microphones) == 2:
        log.warning(
            f"In {setup.id}, each person is louder on the microphone that is listed for the "
            "other, so the two are taken as swapped. Check its rows."
        )
    return [sounds[channel] for channel in order]


def _completed(speech: Sequence[Speech], sounds: Sequence[Samples]) -> list[list[Span]]:
    """Each person's voice activity: as supplied, or else as detected on a channel of their own."""
    try:
        channels.require_two_sounds(sounds)
        require_extra("build", "Finding turns in sound", "torch", "silero_vad")
        detected = Detector("", None).spans(channels.levelled(sounds))
        channels.require_a_voice_each(sounds, detected)
    except UnmeasurableError:
        if not all(map(_spans_of, speech)):
            raise
        detected = [_spans_of(voice) for voice in speech]
    return [voice.spans or heard for voice, heard in zip(speech, detected, strict=True)]


def _with_transcript(dyad: Recorded, path: Path) -> Recorded:
    """Add a set's text, which stands for the talk where the sound gave none."""
    try:
        transcript = read_transcript(path)
    except (InputError, UnmeasurableError) as error:
        if dyad.talk:
            log.warning(f"{dyad.id} has no cues from words: {reason_of(error)}.")
            return dyad
        return replace(dyad, no_talk=f"{dyad.no_talk}, and {reason_of(error)}")
    if dyad.talk:
        return replace(dyad, transcript=transcript)
    return replace(dyad, talk=transcript)
