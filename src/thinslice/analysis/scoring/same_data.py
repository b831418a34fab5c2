"""Whether the ids that two runs share stand for the same questions.

Labs number their rows alike, so `sample_001` of one table need not be `sample_001` of another.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from thinslice.analysis.scoring.trials import Trial

if TYPE_CHECKING:
    from thinslice.analysis.scoring.runs import ScoredRun

MOST_CHANGED = 0.25
"""A corrected table changes few rows. Unrelated keys of two labels differ in half of theirs."""


def is_other_data(first: ScoredRun, second: ScoredRun) -> bool:
    """Whether the runs are of two tables in which many a shared id means something else."""
    if first.spec.data_hash == second.spec.data_hash:
        return False
    seconds = {trial.question.id: trial for trial in second.trials}
    shared = [trial for trial in first.trials if trial.question.id in seconds]
    changed = 0
    for trial in shared:
        other = seconds[trial.question.id]
        changed += asks_otherwise(trial, other) or _is_of_other_clip(first, second, trial, other)
    return changed > MOST_CHANGED * len(shared)


def asks_otherwise(one: Trial, other: Trial) -> bool:
    """Whether two trials differ in wording, or have references that differ."""
    if not one.question.wording.is_like(other.question.wording):
        return True
    return one.is_keyed and other.is_keyed and one.question.reference != other.question.reference


def saw_same_media(first: ScoredRun, second: ScoredRun, question_id: str) -> bool | None:
    """Whether both were shown the same files for a question; `None` if the runs cannot tell."""
    hashes_differ_anyway = first.spec.uses_keyframe != second.spec.uses_keyframe
    hashes_differ_anyway |= first.spec.other_clip or second.spec.other_clip
    if first.spec.inputs != second.spec.inputs or hashes_differ_anyway:
        return None
    one, other = (run.stored.last_answers.get(question_id) for run in (first, second))
    if one and other and one.media_hash and other.media_hash:
        return one.media_hash == other.media_hash
    return None


def _is_of_other_clip(first: ScoredRun, second: ScoredRun, one: Trial, other: Trial) -> bool:
    """Go by the media if both runs saw any, and else by what the tables say of the clip."""
    if first.spec.other_clip or second.spec.other_clip:
        return False  # That control shows another clip on purpose.
    same_media = saw_same_media(first, second, one.question.id)
    if same_media is not None:
        return not same_media
    tags, other_tags = one.question.tags, other.question.tags
    tags_differ = any(tags[name] != other_tags[name] for name in tags.keys() & other_tags.keys())
    return tags_differ or one.question.clip_id != other.question.clip_id
