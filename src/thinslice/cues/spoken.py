"""A recording's talk: the builder's turns with their words, or a transcript without times."""

import bisect
import itertools
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from thinslice.building.dyads.speech_files import Span, Words
from thinslice.building.dyads.turns import Turn, find_turns
from thinslice.core.errors import abridged
from thinslice.core.tables import read_text
from thinslice.cues.lines import count_words
from thinslice.cues.records import Talk, Utterance
from thinslice.cues.setups import UnmeasurableError

LINE = re.compile(
    r"""
    \s* (?: [\[(] [\d\s:.,>–s-]+ [\])] \s* )?    # [0:03] Speaker 1: Hello. The time is not used.
    (?: \[ (?P<bracketed>[^\W\d][^\]:]{0,29}) \] \s* :
      | (?P<plain>[^\W\d][\w .'-]{0,29}?) \s* (?: [\[(] [^\])]* [\])] )? \s* [:\uff1a]
    )
    (?! (?<=\d:) \d\d \b )                        # The colon of 10:30 ends no name.
    (?P<words>.*)
    """,
    re.VERBOSE,
)


def timed_talk(spans: Sequence[Sequence[Span]], words: Sequence[Sequence[Words] | None]) -> Talk:
    """The turns in each person's voice activity. A word goes to its speaker's nearest turn."""
    turns = find_turns(spans)
    counts: dict[Turn, float] = {}
    for speaker, said in enumerate(words):
        speaker_turns = [turn for turn in turns if turn.speaker == speaker]
        if said and speaker_turns:
            counts |= _word_counts(speaker_turns, said)
    return Talk([Utterance(turn.start, turn.end, turn.speaker, counts.get(turn)) for turn in turns])


def _word_counts(turns: Sequence[Turn], said: Sequence[Words]) -> dict[Turn, float]:
    """How many words each turn has. Those of an utterance are spread evenly over its time."""
    borders = [(turn.end + after.start) / 2 for turn, after in itertools.pairwise(turns)]
    by_place = Counter[int]()
    for words in said:
        count = count_words(words.text) or 0
        for number in range(count):
            moment = words.start + (words.end - words.start) * (number + 0.5) / count
            by_place[bisect.bisect(borders, moment)] += 1
    return {turn: by_place[place] for place, turn in enumerate(turns)}


def read_transcript(path: Path) -> Talk:
    """A text with a line for each turn, as `Speaker 1: words`. A line without a name runs on."""
    if not path.is_file():
        raise UnmeasurableError(f"{path} is missing")
    speakers: dict[str, int] = {}
    turns: list[tuple[int, list[str]]] = []
    for line in read_text(path).splitlines():
        if named := LINE.match(line):
            name = " ".join((named["plain"] or named["bracketed"]).casefold().split())
            turns.append((speakers.setdefault(name, len(speakers)), [named["words"]]))
        elif turns:
            turns[-1][1].append(line)
    if not speakers:
        raise UnmeasurableError("the transcript names no speakers, as in `Speaker 1: words`")
    if len(speakers) != 2:
        raise UnmeasurableError(f"{path} names {abridged(list(speakers))}, and not two speakers")
    utterances = [Utterance(0, 0, who, count_words(" ".join(lines)) or 0) for who, lines in turns]
    return Talk(utterances, is_timed=False)
