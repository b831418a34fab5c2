"""Lines of a table or of an annotation file, gathered into each dyad's conversation."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from thinslice.annotation import Annotation
from thinslice.core.console import log
from thinslice.core.errors import InputError, abridged, bulleted
from thinslice.cues.people import without_labels
from thinslice.cues.records import Conversation, Stretch, Talk, Utterance

NOT_SAID = re.compile(r"\[[^\[\]]*\]|\([^()]*\)|<[^<>]*>|\{[^{}]*\}")  # [laughs] or (0.5)
MOST_UNTIMED = 0.05
"""The share of lines without a time that may be left out. With more, no time is trusted."""

NO_SPEAKERS = "the source does not say who speaks each turn"
ONE_SPEAKER = "the source has only one speaker"


class Line(NamedTuple):
    """One row or annotation of speech, with its speaker as the file names them."""

    dyad: str
    """The conversation that it belongs to."""
    speaker: str
    """Blank if the file does not say."""
    start: float | None
    """Seconds, if it has a time."""
    end: float | None
    """Seconds, if it has a time."""
    words: int | None
    """How many words it has, if that is known."""
    path: Path
    """Its file."""
    place: str
    """Where the file has it, for messages."""

    @classmethod
    def of(cls, annotation: Annotation, path: Path, speaker: str, words: int | None) -> Self:
        """The line with an annotation's recording, times and place."""
        start, end = annotation.start, annotation.end
        return cls(annotation.recording, speaker, start, end, words, path, annotation.place)


def count_words(text: str) -> int | None:
    """The words between spaces, less what is in brackets. None for no text at all."""
    if not text.strip():
        return None
    return sum(any(map(str.isalnum, word)) for word in NOT_SAID.sub(" ", text).split())


def by_dyad(lines: Iterable[Line]) -> dict[str, list[Line]]:
    """Each dyad's lines."""
    lines_of: dict[str, list[Line]] = defaultdict(list)
    for line in lines:
        lines_of[line.dyad].append(line)
    return lines_of


def gather(lines: Iterable[Line]) -> list[Conversation]:
    """Each dyad's conversation. A third speaker, or one who is in two files, is refused."""
    lines_of = by_dyad(lines)
    by_speaker = {dyad: _by_speaker(dyad_lines) for dyad, dyad_lines in lines_of.items()}
    _check_one_file_each(by_speaker)
    _check_two_speakers(by_speaker)
    people = without_labels({dyad: sorted(speakers) for dyad, speakers in by_speaker.items()})
    _tell_of_untimed(lines_of)
    kept = _without_repeats(lines_of)
    return [_conversation(dyad, people[dyad], kept[dyad]) for dyad in lines_of]


def _by_speaker(lines: Sequence[Line]) -> dict[str, list[Line]]:
    """The lines of each speaker who is named."""
    by_speaker: dict[str, list[Line]] = defaultdict(list)
    for line in lines:
        if line.speaker:
            by_speaker[line.speaker].append(line)
    return by_speaker


def _check_one_file_each(dyads: Mapping[str, Mapping[str, Sequence[Line]]]) -> None:
    """A dyad may have a file for each person, but not two versions of the conversation."""
    faults = []
    for dyad, speakers in dyads.items():
        files = [{line.path for line in lines} for lines in speakers.values()]
        every_file = sorted(map(str, set().union(*files)))
        if len(every_file) > 1 and (len(speakers) > 2 or max(map(len, files)) > 1):
            faults.append(f"{dyad}: {abridged(every_file)}")
    if faults:
        heading = "These dyads are in several files. Give one for each, or rename the dyads:"
        raise InputError(bulleted(heading, faults))


def _check_two_speakers(dyads: Mapping[str, Mapping[str, Sequence[Line]]]) -> None:
    faults = []
    for dyad, speakers in dyads.items():
        if len(speakers) > 2:
            most_first = sorted(speakers, key=lambda speaker: -len(speakers[speaker]))
            third = speakers[most_first[2]][0]
            faults.append(
                f"{third.path}, {third.place}: {third.speaker} is a third speaker in {dyad}, "
                f"which has {abridged(most_first)}"
            )
    if faults:
        heading = (
            "Cues are measured between two speakers. Correct the name or leave the dyad out; in "
            "an annotation file, --tier names the two tiers of speech:"
        )
        raise InputError(bulleted(heading, faults))


def _untimed_share(lines: Sequence[Line]) -> float:
    return sum(line.start is None or line.end is None for line in lines) / len(lines)


def _tell_of_untimed(lines_of: Mapping[str, Sequence[Line]]) -> None:
    shares = {dyad: _untimed_share(lines) for dyad, lines in lines_of.items()}
    if with_few := [dyad for dyad, share in shares.items() if 0 < share <= MOST_UNTIMED]:
        log.warning(
            f"A few utterances of {abridged(with_few)} have no time, and are left out. "
            "They may lie in what is measured as silence."
        )
    if with_many := [dyad for dyad, share in shares.items() if MOST_UNTIMED < share < 1]:
        log.warning(
            f"Over {MOST_UNTIMED:.0%} of the utterances of {abridged(with_many)} have no time, "
            "so only their order and their words are used."
        )


def _without_repeats(lines_of: Mapping[str, Sequence[Line]]) -> dict[str, list[Line]]:
    """Each dyad's lines, less any that was pasted twice, whose words would count double."""
    kept: dict[str, list[Line]] = {dyad: [] for dyad in lines_of}
    repeats = []
    for dyad, lines in lines_of.items():
        seen = set()
        for line in lines:
            content = (line.speaker, line.start, line.end, line.words)
            if content in seen and line.start != line.end:
                repeats.append(f"{line.path.name}, {line.place}")
            else:
                seen.add(content)
                kept[dyad].append(line)
    if repeats:
        log.warning(f"These repeat an earlier turn, and are left out: {abridged(repeats, 3)}.")
    return kept


def _conversation(dyad: str, people: tuple[str, ...], lines: Sequence[Line]) -> Conversation:
    speakers = sorted({line.speaker for line in lines})
    if "" in speakers or len(speakers) == 1:
        reason = NO_SPEAKERS if "" in speakers else ONE_SPEAKER
        return Conversation(id=dyad, people=people, no_talk=reason)
    if _untimed_share(lines) > MOST_UNTIMED:
        in_order = [Utterance(0, 0, speakers.index(line.speaker), line.words) for line in lines]
        return Conversation(id=dyad, people=people, talk=Talk(in_order, is_timed=False))
    utterances = [
        Utterance(line.start, line.end, speakers.index(line.speaker), line.words)
        for line in lines
        if line.start is not None and line.end is not None
    ]
    whole = Stretch(min(one.start for one in utterances), max(one.end for one in utterances))
    return Conversation(id=dyad, people=people, talk=Talk(utterances), whole=whole)
