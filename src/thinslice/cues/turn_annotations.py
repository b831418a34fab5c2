"""The speech in an annotation file: which tiers hold it, and who speaks on each."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from thinslice.annotation import Annotation, AnnotationFile, Tier
from thinslice.annotation.formats import SPEECH
from thinslice.annotation.reading import tier_of
from thinslice.annotation.speech import speech_tiers
from thinslice.annotation.table import read_files
from thinslice.building.spellings import Spellings
from thinslice.core.console import log
from thinslice.core.errors import InputError, abridged
from thinslice.core.names import caseless, composed
from thinslice.cues.lines import Line, count_words

SILENCE = re.compile(r"[<\[(]?(silent|silence|sil|sp|pause)[>\])]?", re.IGNORECASE)
"""What Praat and forced aligners write between stretches of speech: `silent`, or `<sil>`."""
FORMATS_OF_CODES = ("BORIS", "Datavyu")
TIERS_OF_SPEAKERS = ("speaker", "speakers", "who", "turn", "turns")
"""A tier with one of these names, alone in its recording, has the speaker as each code."""


def read_annotated(paths: Sequence[Path], tiers: Sequence[str]) -> list[Line]:
    """The speech in annotation files: on the tiers that are named, or else on those of speech."""
    lines: list[Line] = []
    guessed: set[str] = set()
    for file in read_files(paths, tiers):
        chosen = set(file.tiers) if tiers else _tiers_of_speech(file)
        guessed.update(tier.name for tier in chosen if tier.name not in (tier.participant, SPEECH))
        lines += _lines_in(file, chosen)
    if guessed and not tiers:
        log.info(f"Read as speech: {abridged(sorted(guessed))}. --tier chooses other tiers.")
    return lines


def _tiers_of_speech(file: AnnotationFile) -> set[Tier]:
    if file.format in FORMATS_OF_CODES:
        names = list(dict.fromkeys(tier.name for tier in file.tiers))
        raise InputError(
            f"{file.path} holds codes of behaviour, on the tiers {abridged(names)}. "
            "If any marks speech, name it with --tier."
        )
    tiers_of: dict[str, list[Tier]] = defaultdict(list)
    for tier in file.tiers:
        tiers_of[tier.recording].append(tier)
    return {tier for tiers in tiers_of.values() for tier in speech_tiers(tiers)}


def _lines_in(file: AnnotationFile, chosen: set[Tier]) -> Iterator[Line]:
    spoken_in: dict[str, list[Annotation]] = defaultdict(list)
    for annotation in file.annotations:
        if tier_of(annotation) in chosen and not SILENCE.fullmatch(annotation.text):
            spoken_in[annotation.recording].append(annotation)
    for spoken in spoken_in.values():
        yield from _lines_of_recording(file, spoken)


def _lines_of_recording(file: AnnotationFile, spoken: Sequence[Annotation]) -> Iterator[Line]:
    names = {caseless(one.participant or one.tier) for one in spoken}
    if len(names) == 1 and names <= set(TIERS_OF_SPEAKERS):
        speakers = [composed(one.text) for one in spoken]
        has_words = False
    else:
        speakers = [_speaker(one) for one in spoken]
        has_words = not _are_codes(spoken)
    _check_one_tier_each(file, spoken, speakers)
    spellings = Spellings("the speaker")
    for annotation, speaker in zip(spoken, speakers, strict=True):
        try:
            spellings.check(speaker)
        except ValueError as error:
            raise InputError(f"{file.path}, {annotation.place}: {error}.") from None
        words = count_words(annotation.text) if has_words else None
        yield Line.of(annotation, file.path, speaker, words)


def _speaker(annotation: Annotation) -> str:
    """Its participant, or else its tier. Blank in a format that has no tiers and names nobody."""
    name = annotation.participant or annotation.tier
    return "" if name == SPEECH else composed(name)


def _are_codes(spoken: Sequence[Annotation]) -> bool:
    """Whether each tier only repeats one mark, such as `sounding`, and so holds no words."""
    texts_of: dict[Tier, set[str]] = defaultdict(set)
    for annotation in spoken:
        texts_of[tier_of(annotation)].add(annotation.text)
    return all(len(" ".join(texts).split()) <= 1 for texts in texts_of.values())


def _check_one_tier_each(
    file: AnnotationFile, spoken: Sequence[Annotation], speakers: Sequence[str]
) -> None:
    """Refuse two versions of one person's speech, or codes that would pass for more of it."""
    tiers_of: dict[str, dict[Tier, None]] = defaultdict(dict)
    for annotation, speaker in zip(spoken, speakers, strict=True):
        tiers_of[speaker][tier_of(annotation)] = None
    for speaker, tiers in tiers_of.items():
        if len(tiers) > 1:
            names = [f"{tier.name} by {tier.coder}" if tier.coder else tier.name for tier in tiers]
            raise InputError(
                f"{file.path} has {speaker or 'speech'} on several tiers: {abridged(names)}. "
                "Name each person's tier of speech with --tier, and keep one coder's."
            )
