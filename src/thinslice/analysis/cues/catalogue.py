"""Every cue that is measured, and the other columns of a cue table. docs/cues.md defines them."""

from dataclasses import dataclass
from enum import StrEnum

DYAD = "dyad_id"
DYAD_NAMES = (
    DYAD, "dyad", "conversation_id", "conversation", "convo_id", "conv_id", "pair_id", "pair",
    "couple_id", "couple", "sample_id",
)  # fmt: skip
"""What a user's table of turns, cues, labels or ratings may call it, in order of preference."""
PARTICIPANTS = ("participant_1", "participant_2")
"""Who takes part, sorted as text. Blank where the source does not say."""
SLICE = "slice"
"""The seconds that were asked for. Blank for the whole conversation."""
SECONDS = "seconds"
"""The length that was measured."""
MISSING = "missing"
"""Which cues are blank, and why."""
NOT_CUES = (DYAD, *PARTICIPANTS, SLICE, SECONDS, MISSING)
"""Every other column of numbers is a cue."""
FULL_SHARE = 0.95
"""A dyad that lasts less than this share of a slice counts as too short for it."""


class Needs(StrEnum):
    """What a source must have to give a cue."""

    TURNS = "turns"
    TIMES = "timed turns"
    WORDS = "words"
    TIMED_WORDS = "timed turns with words"
    SOUND = "sound"
    VIDEO = "video"


@dataclass(frozen=True, slots=True)
class Cue:
    """One measure of a dyad, which is the same whichever person is first."""

    name: str
    """Its column."""
    title: str
    """What tables and charts call it."""
    unit: str
    """What it is counted in; blank for a plain number."""
    needs: Needs
    """The input that it is measured from."""
    is_count: bool = False
    """Whether it is a total, which grows with the recording's length. Each has a rate beside it."""


TURN_CUES = (
    Cue("turns", "Turns", "", Needs.TURNS, is_count=True),
    Cue("turn_rate", "Turns a minute", "a minute", Needs.TIMES),
    Cue("median_gap", "Median gap", "s", Needs.TIMES),
    Cue("gap_spread", "Spread of gaps", "s", Needs.TIMES),
    Cue("quick_changes", "Quick changes of speaker", "share", Needs.TIMES),
    Cue("slow_changes", "Slow changes of speaker", "share", Needs.TIMES),
    Cue("long_gaps", "Long gaps", "", Needs.TIMES, is_count=True),
    Cue("long_gap_rate", "Long gaps a minute", "a minute", Needs.TIMES),
    Cue("silence", "Silence", "share", Needs.TIMES),
    Cue("overlap", "Both speaking", "share", Needs.TIMES),
    Cue("overlapped_changes", "Changes of speaker in overlap", "share", Needs.TIMES),
    Cue("interruption_rate", "Interruptions a minute", "a minute", Needs.TIMES),
    Cue("backchannel_rate", "Backchannels a minute", "a minute", Needs.TIMES),
    Cue("median_turn", "Median turn", "s", Needs.TIMES),
    Cue("turn_spread", "Spread of turn lengths", "s", Needs.TIMES),
    Cue("turn_matching", "Matching of turn lengths", "r", Needs.TIMES),
    Cue("talk_balance", "Balance of talk", "ratio", Needs.TIMES),
    Cue("words_per_turn", "Words a turn", "words", Needs.WORDS),
    Cue("word_balance", "Balance of words", "ratio", Needs.WORDS),
    Cue("speech_rate", "Speech rate", "words/s", Needs.TIMED_WORDS),
    Cue("speech_rate_difference", "Difference in speech rate", "words/s", Needs.TIMED_WORDS),
)

SIGNAL_CUES = (
    Cue("pitch_range", "Pitch range", "semitones", Needs.SOUND),
    Cue("pitch_range_difference", "Difference in pitch range", "semitones", Needs.SOUND),
    Cue("pitch_convergence", "Pitch convergence", "semitones", Needs.SOUND),
    Cue("pitch_matching", "Pitch matching", "r", Needs.SOUND),
    Cue("loudness_range", "Loudness range", "dB", Needs.SOUND),
    Cue("loudness_range_difference", "Difference in loudness range", "dB", Needs.SOUND),
    Cue("loudness_convergence", "Loudness convergence", "dB", Needs.SOUND),
    Cue("loudness_matching", "Loudness matching", "r", Needs.SOUND),
    Cue("motion_energy", "Motion energy", "share", Needs.VIDEO),
    Cue("motion_balance", "Balance of motion", "ratio", Needs.VIDEO),
    Cue("motion_correlation", "Correlation of motion", "r", Needs.VIDEO),
    Cue("motion_lag", "Lag of motion", "s", Needs.VIDEO),
    Cue("motion_synchrony", "Synchrony over shuffled pairs", "r", Needs.VIDEO),
)

CUES = {cue.name: cue for cue in (*TURN_CUES, *SIGNAL_CUES)}
"""Every cue by its name, in the order of the table's columns."""


def title_of(name: str) -> str:
    """What to call a column of cues. A user's own keeps its name."""
    return CUES[name].title if name in CUES else name
