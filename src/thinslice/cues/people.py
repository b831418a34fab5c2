"""Tell a participant's id from a label that every conversation reuses, such as `Speaker 1`.

Folds share no person. A label that was taken for an id would make all dyads share one.
"""

import re
from collections.abc import Mapping, Sequence

from thinslice.core.names import caseless

ROLE = re.compile(
    r"""
    left | right | self | other | partner | participant | subject | confederate
    | interviewer | interviewee | experimenter | doctor | patient | therapist | client
    | teacher | student | parent | caregiver | mother | father | mum | mom | dad
    | child | infant | baby | adult | husband | wife | male | female | caller | agent
    | chi | mot | fat | inv | exp | par\d? | adu | sib  # CHAT's codes
    """,
    re.VERBOSE,
)
"""A name that is never a person's id."""
PLACE = re.compile(
    r"""
    [^\W\d_]* [\W_]* 0*[012]                          # 1, P2, channel 0
    | ([^\W\d_]+ [\W_]+)? [ablr]                      # A, person B
    | (speaker|spkr?|talker) [\W_]* (0?\d|[a-d])      # SPEAKER_03, as a diariser counts
    """,
    re.VERBOSE,
)
"""A name that is a label if all the names of the source are like it."""
LEAST_DYADS_TO_TELL = 3
"""This many dyads, all of the same two names, show that the names are labels."""


def without_labels(speakers_of: Mapping[str, Sequence[str]]) -> dict[str, tuple[str, ...]]:
    """For each dyad of a source, those of its speakers' names that are people's ids."""
    names = {name for speakers in speakers_of.values() for name in speakers}
    ids = {name for name in names if not ROLE.fullmatch(caseless(name))}
    are_always_the_same = len(names) <= 2 and len(speakers_of) >= LEAST_DYADS_TO_TELL
    if are_always_the_same or all(PLACE.fullmatch(caseless(name)) for name in ids):
        ids.clear()
    return {
        dyad: tuple(name for name in speakers if name in ids)
        for dyad, speakers in speakers_of.items()
    }
