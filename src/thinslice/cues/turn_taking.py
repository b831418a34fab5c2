"""The cues of turn-taking and of words, in a stretch of talk. docs/cues.md defines each."""

import itertools
import math
import statistics
from collections.abc import Iterator, Sequence
from operator import attrgetter

from scipy.stats import rankdata

from thinslice.analysis.cues.catalogue import TURN_CUES, Needs
from thinslice.building.dyads.speech_files import Span
from thinslice.cues.floor import Floor, length_of
from thinslice.cues.records import Conversation, Measured, Stretch, Utterance

LONG_GAP_SECONDS = 2.0
"""A silence is long if it is over this, as in Templeton et al. (2023)."""
QUICK_GAP_SECONDS = 0.25
SLOW_GAP_SECONDS = 1.0
LEAST_TURNS_TO_MATCH = 4

NO_TIMES = "the turns have no times"
NO_LENGTH = "it has no length"
NO_SPEECH = "nobody speaks"
NO_WORDS = "the source has no words"
SOME_WITHOUT_WORDS = "some turns have no words"
UNTIMED_WORDS = "the transcript has no times"
NO_CHANGE = "the speaker never changes"
ONE_CHANGE = "the speaker changes only once"
ONE_TURN = "there is only one full turn"
FEW_TURNS = f"there are fewer than {LEAST_TURNS_TO_MATCH} turns"
EQUAL_TURNS = "the turns are of one length"
ONE_SILENT = "one person says nothing"

Findings = Iterator[tuple[str, float | str]]
"""Cues by name, each with its value or else the reason that it has none."""


def measure_turn_taking(conversation: Conversation, seconds: float | None = None) -> Measured:
    """Every cue of turns and words, in a conversation's first `seconds`, or else in all of it."""
    talk, stretch = conversation.talk, conversation.opening(seconds)
    is_whole = seconds is None or (stretch is not None and stretch == conversation.whole)
    if talk is None:
        return _all_blank(conversation.no_talk)
    if stretch is None or not talk.is_timed:
        untimed = _all_blank(conversation.no_talk or NO_TIMES)
        return untimed | _of_transcript(talk.utterances) if is_whole else untimed
    if stretch.seconds <= 0:
        return _all_blank(NO_LENGTH)

    measured = _of_timed(list(_cut(talk.utterances, stretch)), stretch.seconds)
    if conversation.transcript is None:
        return measured
    wordy = [cue.name for cue in TURN_CUES if cue.needs in (Needs.WORDS, Needs.TIMED_WORDS)]
    measured |= Measured.blank(wordy, UNTIMED_WORDS)
    if is_whole:
        measured |= _of_transcript_beside(conversation.transcript.utterances, talk.utterances)
    return measured


def _all_blank(reason: str) -> Measured:
    return Measured.blank((cue.name for cue in TURN_CUES), reason)


def _of_timed(utterances: Sequence[Utterance], seconds: float) -> Measured:
    floor = Floor.of(utterances)
    return _measured(
        _counts(floor, seconds),
        _shares_of_time(floor, seconds),
        _gaps(floor),
        _turn_lengths(floor),
        _turn_matching(floor),
        _amount_of_words(utterances, len(floor.turns)),
        _speech_rates(utterances),
    )


def _of_transcript(utterances: Sequence[Utterance]) -> Measured:
    """What the order and the words alone give. A turn lasts until the other person speaks."""
    turns = _runs(utterances)
    return Measured({"turns": turns}) | _measured(_amount_of_words(utterances, turns))


def _of_transcript_beside(lines: Sequence[Utterance], heard: Sequence[Utterance]) -> Measured:
    """The cues of words, from a transcript without times and the turns that were heard."""
    measured = _measured(_amount_of_words(lines, _runs(lines)))
    spoken = _total([(one.start, one.end) for one in heard])
    if spoken and _words(lines):
        measured |= Measured({"speech_rate": _words(lines) / spoken})
    return measured


def _runs(utterances: Sequence[Utterance]) -> int:
    """How many runs of one speaker's utterances there are."""
    return len(list(itertools.groupby(utterances, attrgetter("speaker"))))


def _measured(*groups: Findings) -> Measured:
    values, reasons = {}, {}
    for name, finding in itertools.chain(*groups):
        if isinstance(finding, str):
            reasons[name] = finding
        else:
            values[name] = finding
    return Measured(values, reasons)


def _cut(utterances: Sequence[Utterance], stretch: Stretch) -> Iterator[Utterance]:
    """What is said in a stretch. An utterance across its edge keeps its share of the words."""
    for utterance in utterances:
        start, end = max(utterance.start, stretch.start), min(utterance.end, stretch.end)
        if (start, end) == (utterance.start, utterance.end):
            yield utterance
        elif start < end:
            share = (end - start) / (utterance.end - utterance.start)
            words = None if utterance.words is None else share * utterance.words
            yield Utterance(start, end, utterance.speaker, words)


def _counts(floor: Floor, seconds: float) -> Findings:
    minutes = seconds / 60
    turns = len(floor.turns)
    long_gaps = sum(silence > LONG_GAP_SECONDS for silence in floor.silences)
    yield "turns", turns
    yield "turn_rate", turns / minutes
    yield "long_gaps", long_gaps
    yield "long_gap_rate", long_gaps / minutes
    yield "interruption_rate", sum(change.is_interruption for change in floor.changes) / minutes
    yield "backchannel_rate", (turns - len(floor.full_turns)) / minutes


def _shares_of_time(floor: Floor, seconds: float) -> Findings:
    spoken = [_total(spans) for spans in floor.spans]
    by_either = _total(floor.talk)
    yield "silence", max(0.0, 1 - by_either / seconds)
    yield "overlap", max(0.0, (sum(spoken) - by_either) / seconds)
    yield "talk_balance", _balance(spoken)


def _gaps(floor: Floor) -> Findings:
    gaps = [change.gap for change in floor.changes]
    if not gaps:
        shares = ("overlapped_changes", "quick_changes", "slow_changes")
        yield from _blank(NO_CHANGE, "median_gap", "gap_spread", *shares)
        return
    yield "median_gap", statistics.median(gaps)
    yield "gap_spread", _spread(gaps) if len(gaps) > 1 else ONE_CHANGE
    yield "overlapped_changes", sum(gap < 0 for gap in gaps) / len(gaps)
    yield "quick_changes", sum(0 <= gap < QUICK_GAP_SECONDS for gap in gaps) / len(gaps)
    yield "slow_changes", sum(gap > SLOW_GAP_SECONDS for gap in gaps) / len(gaps)


def _turn_lengths(floor: Floor) -> Findings:
    lengths = [length_of(turn) for turn in floor.full_turns]
    if not lengths:
        yield from _blank(NO_SPEECH, "median_turn", "turn_spread")
        return
    yield "median_turn", statistics.median(lengths)
    yield "turn_spread", _spread(lengths) if len(lengths) > 1 else ONE_TURN


def _turn_matching(floor: Floor) -> Findings:
    """Spearman's correlation of each turn's length with the next one's."""
    lengths = [length_of(turn) for turn in floor.turns]
    earlier, later = lengths[:-1], lengths[1:]
    if len(lengths) < LEAST_TURNS_TO_MATCH:
        yield "turn_matching", FEW_TURNS
    elif len(set(earlier)) == 1 or len(set(later)) == 1:
        yield "turn_matching", EQUAL_TURNS
    else:
        ranks = rankdata([earlier, later], axis=1).tolist()
        yield "turn_matching", statistics.correlation(*ranks)


def _amount_of_words(utterances: Sequence[Utterance], turns: int) -> Findings:
    worded = [utterance for utterance in utterances if utterance.words is not None]
    if not worded or len(worded) < len(utterances):
        reason = SOME_WITHOUT_WORDS if worded else _why_no_words(utterances)
        yield from _blank(reason, "words_per_turn", "word_balance")
        return
    words = [_words(_said_by(speaker, worded)) for speaker in (0, 1)]
    yield "words_per_turn", sum(words) / turns
    yield "word_balance", _balance(words)


def _speech_rates(utterances: Sequence[Utterance]) -> Findings:
    """From the utterances that have both words and a length, so that laughs slow nobody down."""
    worded = [one for one in utterances if one.words and one.end > one.start]
    if not worded:
        yield from _blank(_why_no_words(utterances), "speech_rate", "speech_rate_difference")
        return
    yield "speech_rate", _words_a_second(worded)
    first, second = _said_by(0, worded), _said_by(1, worded)
    if first and second:
        yield "speech_rate_difference", abs(_words_a_second(first) - _words_a_second(second))
    else:
        yield "speech_rate_difference", ONE_SILENT


def _blank(reason: str, *names: str) -> Findings:
    return ((name, reason) for name in names)


def _why_no_words(utterances: Sequence[Utterance]) -> str:
    return NO_WORDS if utterances else NO_SPEECH


def _said_by(speaker: int, utterances: Sequence[Utterance]) -> list[Utterance]:
    return [utterance for utterance in utterances if utterance.speaker == speaker]


def _words(utterances: Sequence[Utterance]) -> float:
    return math.fsum(utterance.words or 0 for utterance in utterances)


def _words_a_second(utterances: Sequence[Utterance]) -> float:
    return _words(utterances) / _total([(one.start, one.end) for one in utterances])


def _total(spans: Sequence[Span]) -> float:
    return math.fsum(end - start for start, end in spans)


def _balance(amounts: Sequence[float]) -> float | str:
    """The lesser amount over the greater: 1 is even, and 0 is a monologue."""
    return min(amounts) / max(amounts) if any(amounts) else NO_SPEECH


def _spread(values: Sequence[float]) -> float:
    """The interquartile range of two or more values."""
    lower, _, upper = statistics.quantiles(values, n=4, method="inclusive")
    return upper - lower
