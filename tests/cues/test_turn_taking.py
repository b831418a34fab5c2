"""Each cue of turns and words, on talk that is small enough to work out by hand."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from thinslice.analysis.cues.catalogue import TURN_CUES
from thinslice.cues.records import Conversation, Stretch, Talk, Utterance
from thinslice.cues.turn_taking import measure_turn_taking

A, B = 0, 1
MINUTE = [
    (0, 10, A, 30),
    (4, 4.5, B, 1),  # A backchannel within A's turn
    (10.5, 20, B, 19),  # A gap of 0.5
    (19, 30, A, 33),  # An interruption: -1
    (33, 40, B, 14),  # A long gap: 3
    (42.5, 45, B, 5),  # A long gap, after which the same person speaks
    (45.25, 60, A, 44),  # 0.25
]


def measure(rows, seconds=None, **fields):
    utterances = [Utterance(*row) for row in rows]
    whole = Stretch(min(row[0] for row in rows), max(row[1] for row in rows))
    fields = {"talk": Talk(utterances), "whole": whole, **fields}
    return measure_turn_taking(Conversation(id="d", **fields), seconds)


def test_every_cue_of_a_worked_minute():
    assert measure(MINUTE).values == pytest.approx(
        {
            "turns": 7,
            "turn_rate": 7,
            "median_gap": 0.375,
            "gap_spread": 1.125 - -0.0625,
            "quick_changes": 0,
            "slow_changes": 1 / 4,
            "long_gaps": 2,
            "long_gap_rate": 2,
            "silence": 6.25 / 60,
            "overlap": 1.5 / 60,
            "overlapped_changes": 1 / 4,
            "interruption_rate": 1,
            "backchannel_rate": 1,
            "median_turn": 9.75,
            "turn_spread": 10.75 - 7.625,
            # The ranks 5 1 4 6 3 2 against 1 4 5 3 2 6, whose squared differences sum to 52
            "turn_matching": 1 - 6 * 52 / (6 * 35),
            "talk_balance": 19.5 / 35.75,
            "words_per_turn": 146 / 7,
            "word_balance": 39 / 107,
            "speech_rate": 146 / 55.25,
            "speech_rate_difference": 107 / 35.75 - 2,
        }
    )


def test_a_backchannel_within_a_turn_makes_no_gap():
    values = measure([(0, 10, A), (1, 1.5, B), (10.25, 15, B)]).values
    assert (values["long_gaps"], values["median_gap"]) == (0, 0.25)


@pytest.mark.parametrize(("start", "count"), [(4.1, 0), (4.101, 1)])
def test_a_long_gap_is_over_two_seconds(start, count):
    assert measure([(0, 2.1, A), (start, 6, B)]).values["long_gaps"] == count


def test_two_seconds_are_not_long_by_a_rounding_error():
    assert 4.4 - 2.4 > 2
    assert measure([(0, 2.4, A), (4.4, 6, B)]).values["long_gaps"] == 0


def test_a_quick_change_neither_overlaps_nor_waits_a_quarter_second():
    rows = [(0, 2, A), (2, 4, B), (4.2, 6, A), (5.9, 8, B), (8.25, 10, A)]
    assert measure(rows).values["quick_changes"] == 2 / 4


def test_turns_of_one_length_have_no_correlation():
    measured = measure([(0, 2, A), (2, 4, B), (4, 6, A), (6, 8, B)])
    assert measured.reasons["turn_matching"] == "the turns are of one length"


def test_utterances_of_one_turn_count_once_and_their_pauses_are_silence():
    values = measure([(0, 1, A), (2, 3, A), (4, 5, A), (5, 10, B)]).values
    assert (values["turns"], values["median_turn"]) == (2, 5)
    assert values["silence"] == pytest.approx(0.2)


@pytest.mark.parametrize(
    ("rows", "count"),
    [
        ([(0, 5, A), (5.25, 5.75, B), (6, 9, A)], 1),  # In a pause
        ([(0, 5, A), (5.25, 6.75, B), (7, 9, A)], 0),  # Too long
        ([(0, 5, A), (8, 8.5, B), (9, 12, A)], 0),  # After a lapse
        ([(0, 5, A), (5.25, 5.75, B), (9, 12, A)], 0),  # Before a lapse
        ([(0, 0.5, B), (1, 12, A)], 0),  # The first word
    ],
)
def test_a_backchannel_is_short_with_the_partner_on_both_sides(rows, count):
    values = measure(rows).values
    assert values["backchannel_rate"] / values["turn_rate"] * values["turns"] == pytest.approx(
        count
    )


@pytest.mark.parametrize(
    ("second_turn", "interrupts"),
    [((4, 9), True), ((4.9, 9), False), ((1, 4), False), ((4.5, 5.25), False)],
    ids=["takes the floor", "nearly waits", "gives up", "too short"],
)
def test_an_interruption_starts_early_and_takes_the_floor(second_turn, interrupts):
    rate = measure([(0, 5, A), (*second_turn, B)]).values["interruption_rate"]
    assert (rate > 0) == interrupts


def test_a_slice_cuts_a_turn_and_keeps_its_share_of_the_words():
    values = measure([(100, 104, A, 8), (105, 115, B, 40), (116, 120, A, 1)], 10).values
    assert (values["turns"], values["median_turn"], values["words_per_turn"]) == (2, 4.5, 14)


def test_a_silence_that_a_slice_ends_in_is_no_gap():
    values = measure([(0, 2, A), (2, 5, B), (30, 40, A)], 10).values
    assert (values["long_gaps"], values["silence"]) == (0, 0.5)


def test_a_slice_with_one_speaker_has_no_gap_and_says_so():
    measured = measure([(0, 30, A, 60), (31, 40, B, 9)], 20)
    assert measured.reasons["median_gap"] == "the speaker never changes"
    assert measured.values["talk_balance"] == 0


def test_a_silent_opening_of_a_recording_has_no_balance():
    measured = measure([(30, 35, A), (36, 40, B)], 20, whole=Stretch(0, 40))
    assert (measured.values["turns"], measured.values["silence"]) == (0, 1)
    assert measured.reasons["talk_balance"] == "nobody speaks"


def test_a_turn_without_words_blanks_the_totals_and_not_the_rate():
    measured = measure([(0, 2, A, 6), (2, 4, B, None), (4, 6, A, 6), (6, 7, B, 3)])
    assert measured.reasons["word_balance"] == "some turns have no words"
    assert measured.values["speech_rate"] == 3


TRANSCRIPT = Talk([Utterance(0, 0, A, 6), Utterance(0, 0, A, 6), Utterance(0, 0, B, 3)], False)


def test_a_transcript_without_times_gives_turns_and_words_alone():
    measured = measure_turn_taking(Conversation(id="d", talk=TRANSCRIPT))
    assert measured.values == {"turns": 2, "words_per_turn": 7.5, "word_balance": 0.25}
    assert set(measured.reasons.values()) == {"the turns have no times"}


def test_a_transcript_without_times_cannot_be_sliced():
    assert measure_turn_taking(Conversation(id="d", talk=TRANSCRIPT), 20).values == {}


@pytest.mark.parametrize(("seconds", "rate"), [(None, 3), (20, 3), (4, None)])
def test_a_transcript_beside_heard_turns_gives_the_rate_of_the_whole_only(seconds, rate):
    measured = measure([(0, 3, A), (4, 6, B)], seconds, transcript=TRANSCRIPT)
    assert measured.values.get("speech_rate") == rate
    assert measured.reasons["speech_rate_difference"] == "the transcript has no times"


# Quarters of a second make ties common, and are exact in binary.
quarters = st.integers(0, 60).map(lambda count: count / 4)
row = st.builds(
    lambda start, length, speaker, words: (start, start + length / 4, speaker, words),
    quarters,
    st.integers(0, 12),
    st.sampled_from([A, B]),
    st.integers(0, 9),
)
talks = st.lists(row, min_size=1, max_size=14)
slices = st.sampled_from([None, 1, 5, 100])


@given(talks, slices)
def test_no_cue_depends_on_who_is_first(rows, seconds):
    swapped = [(start, end, 1 - speaker, words) for start, end, speaker, words in rows]
    assert measure(swapped, seconds) == measure(rows, seconds)


def test_turns_that_start_and_end_together_favour_nobody():
    def gaps(last):
        return measure([(0, 2, A), (0, 2, B), (5, 7, last)]).values["median_gap"]

    assert gaps(A) == gaps(B) == 3


@given(talks, slices, st.randoms())
def test_no_cue_depends_on_the_order_of_the_rows(rows, seconds, random):
    assert measure(random.sample(rows, len(rows)), seconds) == measure(rows, seconds)


@given(talks, slices)
def test_no_cue_depends_on_when_the_clock_started(rows, seconds):
    later = [(start + 512, end + 512, *rest) for start, end, *rest in rows]
    assert measure(later, seconds) == measure(rows, seconds)


@given(talks, slices)
def test_each_cue_has_a_finite_value_or_a_reason(rows, seconds):
    measured = measure(rows, seconds)
    assert sorted([*measured.values, *measured.reasons]) == sorted(cue.name for cue in TURN_CUES)
    assert all(map(math.isfinite, measured.values.values()))
    assert all(measured.reasons.values())


@given(talks)
def test_shares_of_time_agree_with_a_count_on_a_grid(rows):
    first, last = min(row[0] for row in rows), max(row[1] for row in rows)
    moments = [first + (step + 0.5) / 4 for step in range(round(4 * (last - first)))]
    voices = [len({row[2] for row in rows if row[0] < moment < row[1]}) for moment in moments]
    values = measure(rows).values
    if moments:
        assert values["silence"] == pytest.approx(voices.count(0) / len(moments))
        assert values["overlap"] == pytest.approx(voices.count(2) / len(moments))
    else:
        assert values == {}
