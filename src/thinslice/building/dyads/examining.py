"""Put one dyad through the checks, cheapest first."""

import functools
import math
from collections.abc import Collection, Sequence
from typing import NamedTuple, TypedDict

from thinslice.benchmarks.downloads.transfer import UnavailableError
from thinslice.building.dyads import quality, screen
from thinslice.building.dyads.detection import Detector
from thinslice.building.dyads.download import Downloader, is_known_absent
from thinslice.building.dyads.memory import Memory
from thinslice.building.dyads.records import Dyad, Reason, RejectedError
from thinslice.building.dyads.settings import ScanSettings
from thinslice.building.dyads.speech_files import Speech, Words, read_dyad_speech
from thinslice.building.dyads.turns import (
    DROPOUT_SECONDS,
    Turn,
    Window,
    Windows,
    check_activity,
    covered,
    find_turns,
    find_windows,
    transcript_lines,
)
from thinslice.core.errors import MediaError, MissingMediaError
from thinslice.core.records import SAMPLE_RATE
from thinslice.media.container import require_file
from thinslice.media.sound import Samples
from thinslice.media.worker import MediaWorkers
from thinslice.models import Backend

WINDOWS_TRIED = 5
OPENING_SECONDS = 60


class FoundClip(TypedDict):
    """A window of a conversation that passed every check."""

    start: float
    """Seconds from the start of the files."""
    end: float
    """Seconds from the start of the files."""
    lines: list[str]
    """Its transcript, with a line for each turn."""
    pitches: list[float | None]
    """Each person's median pitch in Hz; `None` where none can be heard."""


class Findings(TypedDict):
    """What listening to a dyad gave. A dictionary, as the scan remembers it in JSON."""

    seconds: float
    """How long both people's sound lasts."""
    conversation: str
    """The opening of its transcript, for the screen."""
    clips: dict[str, FoundClip]
    """The best clip for each position that has one."""
    lost: dict[str, list[str]]
    """For a position without a clip, the name of the `Reason` and its detail."""


class Examined(NamedTuple):
    """A dyad that has at least one clip."""

    dyad: Dyad
    """Who was recorded, and in which files."""
    findings: Findings
    """Its clips."""


class Examiner:
    """Checks dyads, downloading their sound if it has a downloader, and screening with a model."""

    def __init__(
        self,
        settings: ScanSettings,
        workers: MediaWorkers,
        memory: Memory,
        downloader: Downloader | None,
        model: Backend | None,
    ) -> None:
        self._settings = settings
        self._workers = workers
        self._memory = memory
        self._downloader = downloader
        self._model = model
        self._detector = Detector(settings.transcriber, settings.language)

    def examine(self, dyad: Dyad, is_needed: bool) -> Findings:
        """Find a dyad's clips, or raise `RejectedError`. Only one that is needed is downloaded."""
        try:
            speech = read_dyad_speech(dyad.people)
            if all(voice.spans is not None for voice in speech):
                self._windows(dyad, speech)  # This may reject it before any media are fetched.
            self._get_media(dyad, is_needed)
            findings = self._listen_once(dyad, speech)
            if all(person.video.exists() for person in dyad.people):
                self._check_videos_once(dyad, findings["seconds"])
            if self._model:
                self._screen_once(self._model, dyad, findings["conversation"])
        except MissingMediaError as error:
            raise RejectedError(Reason.MISSING_FILE, str(error)) from None
        except MediaError as error:
            raise RejectedError(Reason.DAMAGED_FILE, str(error)) from None
        except UnavailableError as error:
            raise RejectedError(Reason.FAILED, str(error)) from None
        return findings

    def _get_media(self, dyad: Dyad, is_needed: bool) -> None:
        """Make sure that the sound is here, and that the videos are here or can come later."""
        for person in dyad.people:
            can_come = self._downloader and person.remote and not is_known_absent(person.video)
            if not can_come:
                require_file(person.video)
        if self._downloader and not is_needed:
            raise RejectedError(Reason.NOT_NEEDED)
        for person in dyad.people:
            if self._downloader:
                self._downloader.media(person.remote, person.id, person.audio)
            require_file(person.audio)

    def _listen_once(self, dyad: Dyad, speech: Sequence[Speech]) -> Findings:
        settings = self._settings
        files = [
            path
            for person in dyad.people
            for path in (person.audio, person.transcript, person.activity)
        ]
        voices = [(person.channel, person.speaker) for person in dyad.people]
        choices = (settings.quality, settings.transcriber, settings.language, voices)
        return self._memory.once(lambda: self._listen(dyad, speech), files, choices)

    def _check_videos_once(self, dyad: Dyad, seconds: float) -> None:
        max_gap = self._settings.max_length_gap
        videos = [person.video for person in dyad.people]
        rotations = [person.rotation for person in dyad.people]

        def check() -> None:
            self._workers.call(videos[0], quality.check_videos, dyad.people, seconds, max_gap)

        self._memory.once(check, videos, (seconds, max_gap, rotations))

    def _screen_once(self, model: Backend, dyad: Dyad, conversation: str) -> None:
        prompt = screen.screen_prompt(dyad, conversation)
        choices = (model.name, dict(model.identity()), prompt.text)
        self._memory.once(lambda: screen.check_adherence(model, prompt), [], choices)

    def _windows(self, dyad: Dyad, speech: Sequence[Speech]) -> dict[str, Windows]:
        """Each position's windows, going by voice activity. Rejects a dyad that has none."""
        for person, voice in zip(dyad.people, speech, strict=True):
            check_activity(voice, person.id)
        by_position = find_windows([voice.spans or [] for voice in speech], self._settings)
        errors = [windows for windows in by_position.values() if isinstance(windows, RejectedError)]
        if len(errors) == len(by_position):
            raise _furthest(errors)
        return by_position

    def _listen(self, dyad: Dyad, speech: Sequence[Speech]) -> Findings:
        """The costly step: detect what the speech files lack, and check each window's sound."""
        in_worker = functools.partial(self._workers.call, dyad.people[0].audio)
        seconds = in_worker(quality.common_length, dyad.people, self._settings.max_length_gap)
        sounds: list[Samples] = []
        if any(voice.spans is None or voice.words is None for voice in speech):
            sounds = [
                in_worker(quality.microphone, person.audio, person.channel, 0, seconds, SAMPLE_RATE)
                for person in dyad.people
            ]
            if dyad.shares_sound:
                speech = _with_activity_from_words(speech)
            else:
                speech = self._with_detected_activity(dyad, speech, sounds)
        conversation = _Conversation(dyad, seconds, speech, sounds, self._detector)

        clips = {}
        lost = {}
        for position, windows in self._windows(dyad, speech).items():
            try:
                clips[position] = self._first_good_clip(conversation, windows)
            except RejectedError as error:
                lost[position] = error
        if not clips:
            raise _furthest(lost.values())
        return Findings(
            seconds=seconds,
            conversation=conversation.opening(),
            clips=clips,
            lost={position: [error.reason.name, error.detail] for position, error in lost.items()},
        )

    def _with_detected_activity(
        self, dyad: Dyad, speech: Sequence[Speech], sounds: Sequence[Samples]
    ) -> list[Speech]:
        """Fill in missing voice activity. Reject any that was supplied and stops too early."""
        completed = []
        detected = self._detector.spans(sounds)
        for person, voice, heard in zip(dyad.people, speech, detected, strict=True):
            if voice.spans is None:
                completed.append(Speech(heard, voice.words))
                continue
            last = max((end for _, end in voice.spans), default=0)
            if covered(heard, last, math.inf) > DROPOUT_SECONDS:
                raise RejectedError(Reason.DROPPED_ACTIVITY, f"{person.id}, after {last:.0f} s")
            completed.append(voice)
        return completed

    def _first_good_clip(self, conversation: "_Conversation", windows: Windows) -> FoundClip:
        if isinstance(windows, RejectedError):
            raise windows
        errors = []
        for window in windows[:WINDOWS_TRIED]:
            try:
                return self._checked_clip(conversation, window)
            except RejectedError as error:
                errors.append(error)
        raise _furthest(errors)

    def _checked_clip(self, conversation: "_Conversation", window: Window) -> FoundClip:
        if window.end > conversation.seconds:
            raise RejectedError(Reason.NO_WINDOW, "the recording ends in the middle of a turn")
        people = conversation.dyad.people
        pitches = self._workers.call(
            people[0].audio, quality.check_sound, people, window, self._settings.max_clipping
        )
        lines = conversation.lines(window)
        if not lines:
            raise RejectedError(Reason.NO_WORDS)
        if len(lines) < max(2, self._settings.min_turns):
            raise RejectedError(Reason.FEW_TURNS)
        return FoundClip(start=window.start, end=window.end, lines=lines, pitches=pitches)


class _Conversation:
    """What a dyad says: from its transcripts, or else from Whisper, each turn at most once."""

    def __init__(
        self,
        dyad: Dyad,
        seconds: float,
        speech: Sequence[Speech],
        sounds: Sequence[Samples],
        detector: Detector,
    ) -> None:
        self.dyad = dyad
        self.seconds = seconds
        self._speech = speech
        self._sounds = sounds
        self._detector = detector
        self._transcribed: dict[Turn, Words] = {}

    def lines(self, window: Window) -> list[str]:
        """The window's transcript."""
        words = []
        for speaker, voice in enumerate(self._speech):
            turns = [turn for turn in window.turns if turn.speaker == speaker]
            words.append(voice.words or [self._transcribe(turn) for turn in turns])
        return transcript_lines(window, words)

    def opening(self) -> str:
        """As much as the screen reads. Whisper is slow, so it writes only the first minute."""
        has_transcripts = all(voice.words for voice in self._speech)
        until = self.seconds if has_transcripts else OPENING_SECONDS
        turns = find_turns([voice.spans or [] for voice in self._speech])
        window = Window(0, until, [turn for turn in turns if turn.start < until])
        return "\n".join(self.lines(window))[: screen.MAX_CHARACTERS]

    def _transcribe(self, turn: Turn) -> Words:
        if turn not in self._transcribed:
            sound = self._sounds[turn.speaker]
            self._transcribed[turn] = self._detector.words(sound, turn.start, turn.end)
        return self._transcribed[turn]


def _with_activity_from_words(speech: Sequence[Speech]) -> list[Speech]:
    """Fill in missing voice activity from the words' times, as one microphone cannot tell."""
    completed = []
    for voice in speech:
        spans = voice.spans or [(word.start, word.end) for word in voice.words or ()]
        if not spans:
            detail = "one microphone for both needs a vad or transcript file to tell them apart"
            raise RejectedError(Reason.BAD_METADATA, detail)
        completed.append(Speech(spans, voice.words))
    return completed


def _furthest(errors: Collection[RejectedError]) -> RejectedError:
    """The one that came nearest to passing. Finding no window at all says the least."""
    telling = [error for error in errors if error.reason is not Reason.NO_WINDOW]
    return max(telling or errors, key=lambda error: error.reason.step)
