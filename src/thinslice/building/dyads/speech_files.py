"""Who says what when, from Seamless's JSON or from an annotation file in any format."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from thinslice.annotation import Annotation, Tier, read_annotations
from thinslice.annotation.formats import MAX_BYTES, whisper
from thinslice.annotation.reading import check_times, tier_of
from thinslice.annotation.speech import recording_among, speech_tiers
from thinslice.building.dyads.records import Reason, Recording, RejectedError
from thinslice.building.spellings import Spellings
from thinslice.core.errors import InputError, abridged
from thinslice.core.tables import read_text

ACTIVITY = "metadata:vad"
TRANSCRIPT = "metadata:transcript"

Span = tuple[float, float]
"""A start and an end, in seconds."""


@dataclass(frozen=True, slots=True)
class Words:
    """One word, or an utterance whose words have no times."""

    start: float
    """Seconds from the start of the recording."""
    end: float
    """Seconds from the start of the recording."""
    text: str
    """What is said."""


@dataclass(frozen=True, slots=True)
class Speech:
    """When one person speaks, and what they say."""

    spans: list[Span] | None
    """Their voice activity, in order; `None` if the recording came without it."""
    words: list[Words] | None
    """Their words, in order; `None` if the recording came without them."""


def read_dyad_speech(people: Sequence[Recording]) -> list[Speech]:
    """Both people's speech. A joint transcript without speakers is shared out by voice activity."""
    left, right = map(read_speech, people)
    if not left.words or left.words != right.words or people[0].transcript != people[1].transcript:
        return [left, right]
    if left.spans is None or right.spans is None:
        raise RejectedError(
            Reason.BAD_METADATA,
            f"{people[0].transcript} does not say who speaks. Add a vad file that does.",
        )
    left_words, right_words = [], []
    for words in left.words:
        if _nearness(words, left.spans) >= _nearness(words, right.spans):
            left_words.append(words)
        else:
            right_words.append(words)
    return [replace(left, words=left_words), replace(right, words=right_words)]


def read_speech(person: Recording) -> Speech:
    """Read a person's voice activity and transcript. A bad file raises `RejectedError`."""
    try:
        activity = _annotations(person, person.activity, ACTIVITY)
        utterances = _annotations(person, person.transcript, TRANSCRIPT)
    except InputError as error:
        raise RejectedError(Reason.BAD_METADATA, str(error)) from None
    spans = None if activity is None else sorted(_spans(activity))
    words = [word for utterance in utterances or () for word in _words(utterance)]
    # An empty transcript of someone who speaks is as good as none.
    if utterances is None or (spans and not words):
        return Speech(spans, None)
    return Speech(spans, sorted(words, key=lambda word: word.start))


def _annotations(person: Recording, path: Path | None, key: str) -> list[Annotation] | None:
    """One person's annotations in a file of any format. `key` holds them in Seamless's JSON."""
    if path is None or not path.exists():
        return None
    content = _json(path)
    if isinstance(content, dict) and (person.is_seamless or {ACTIVITY, TRANSCRIPT} & set(content)):
        content = content.get(key)
        if content is None:
            return None
    if _is_list_of_segments(content):
        annotations = whisper.utterances(path, content)
        check_times(path, annotations)
        _check_spellings(path, annotations)
        return _of_speaker(path, annotations, person.speaker)
    file = read_annotations(path)
    recording = recording_among(file, [person.audio.stem, person.video.stem])
    tiers = [tier for tier in file.tiers if tier.recording == recording]
    named = _tiers_named(person.speaker, tiers)
    chosen = set(named or speech_tiers(tiers))
    annotations = [annotation for annotation in file.annotations if tier_of(annotation) in chosen]
    _check_spellings(path, annotations)
    return annotations if named else _of_speaker(path, annotations, person.speaker)


def _json(path: Path) -> Any:
    """What a .json or .jsonl file holds; `None` for any other."""
    if path.suffix.casefold() not in (".json", ".jsonl"):
        return None
    text = read_text(path, max_bytes=MAX_BYTES)
    try:
        if path.suffix.casefold() == ".json":
            return json.loads(text)
        return [json.loads(line) for line in text.split("\n") if line.strip()]
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON ({error}). Get it again.") from None


def _is_list_of_segments(content: object) -> bool:
    """Whether JSON is a list as Seamless has them, and not a table with a column of tiers."""
    if not isinstance(content, list):
        return False
    return not any(isinstance(entry, dict) and "tier" in entry for entry in content)


def _names(speaker: str) -> list[str]:
    """The names in a speaker cell. Two files may name one person differently."""
    between_commas = [name.strip() for name in speaker.casefold().split(",")]
    return [*between_commas, *speaker.casefold().replace(",", " ").split()]


def _tiers_named(speaker: str, tiers: Sequence[Tier]) -> list[Tier]:
    """The tiers that have the first of the speaker's names that any has."""
    for name in _names(speaker):
        if named := [tier for tier in tiers if tier.name.casefold() == name]:
            return named
    return []


def _of_speaker(path: Path, annotations: Sequence[Annotation], speaker: str) -> list[Annotation]:
    """One person's part of a file. Someone who is alone in it needs no name."""
    by_name: dict[str, list[Annotation]] = defaultdict(list)
    for annotation in annotations:
        by_name[(annotation.participant or annotation.tier).casefold()].append(annotation)
    for name in _names(speaker):
        if name in by_name:
            return by_name[name]
    if len(by_name) > 1:
        raise InputError(f"{path} has {abridged(list(by_name))}. Name one in the speaker column.")
    return next(iter(by_name.values()), [])


def _check_spellings(path: Path, annotations: Sequence[Annotation]) -> None:
    spellings = Spellings("speaker")
    try:
        for annotation in annotations:
            spellings.check(annotation.participant or annotation.tier)
    except ValueError as error:
        raise InputError(f"{path}: {error}.") from None


def _spans(activity: Sequence[Annotation]) -> Iterator[Span]:
    for turn in activity:
        if turn.start is not None and turn.end is not None:
            yield turn.start, turn.end


def _words(utterance: Annotation) -> Iterator[Words]:
    """Its words one by one if they have times, and otherwise the utterance whole."""
    if utterance.words:
        yield from (Words(word.start, word.end, word.text) for word in utterance.words)
    elif utterance.text and utterance.start is not None and utterance.end is not None:
        yield Words(utterance.start, utterance.end, utterance.text)


def _nearness(words: Words, spans: Sequence[Span]) -> float:
    """The longest overlap of the words with a span; below 0, the gap to the nearest."""
    overlaps = (min(words.end, end) - max(words.start, start) for start, end in spans)
    return max(overlaps, default=-math.inf)
