"""One score, laid out."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from thinslice.analysis.scoring import Score
from thinslice.analysis.scoring.open_answers import OpenScore
from thinslice.analysis.scoring.rates import Rate
from thinslice.benchmarks import Rules
from thinslice.benchmarks.base import Draw
from thinslice.core.errors import MAX_LISTED, abridged, bulleted
from thinslice.models.spending import dollars
from thinslice.report.views import orders, replies
from thinslice.report.views.layout import (
    Block,
    Section,
    Table,
    count_with_share,
    number,
    number_range,
    percent,
    percent_range,
)
from thinslice.report.views.variables import key_note, variable_blocks
from thinslice.stats.intervals import MIN_CLUSTERS

KEYLESS = "This set has no answer key, so the answers are counted and not scored."
# The fields of run.json that a reader misses most, and what to call them.
CHIEF_FIELDS = {
    "model": "the model (--name)",
    "revision": "its revision",
    "inputs": "the inputs (--inputs or --arm)",
    "frames": "frames",
    "template": "the prompt",
    "system": "the system message",
    "temperature": "temperature",
    "max_tokens": "the token limit",
    "seed": "the seed",
}


def score_section(score: Score) -> Section:
    """All that `thinslice score` prints."""
    blocks: list[Block] = [*_setting(score), *replies.notes(score), *cautions(score)]
    if score.keyless:
        blocks.append(KEYLESS)
    if score.keyless and score.questions:
        blocks += variable_blocks(score.variables) if score.variables else [_distribution(score)]
        blocks.append(_coverage(score))
    elif not score.keyless and (score.questions or not score.open.questions):
        blocks += [_rates(score), *_macro(score), *orders.consistency(score)]
        if score.variables:
            blocks += [key_note(score.variables), *variable_blocks(score.variables)]
        blocks += [_coverage(score), *_statistics(score)]
    blocks += [*_usage(score), *open_blocks(score.open), *_exclusions(score)]
    adapter = f" with the adapter {score.adapter}" if score.adapter else ""
    return Section(f"{score.title}: {score.model}{adapter}", blocks)


def cautions(score: Score) -> Iterator[str]:
    """What would mislead a reader who saw only the numbers."""
    if seen := score.seen_in_training:
        yield (
            f"Overlap: the adapter was trained on {len(seen):,} of the videos scored here "
            f"({abridged(seen)}), so these scores are inflated."
        )
    elif seen is None:
        yield "The adapter has no training record, so overlap with these videos is unknown."
    if score.other_clip:
        yield "A control: each question was shown another clip."
    if score.trained_on:
        yield f"Trained on {score.trained_on}, so this is not a zero-shot score."
    elif imported := score.imported:
        yield (
            f"Imported from {imported['file']} ({imported['tool']}). Order of the options: "
            f"{imported['order']}. Not known: {unknown_in_words(imported)}."
        )
    yield from replies.cautions(score)


def unknown_in_words(imported: Mapping[str, Any]) -> str:
    """The chief things that an imported run does not say of itself."""
    named = [words for name, words in CHIEF_FIELDS.items() if name in imported["unknown"]]
    return f"{', '.join(named)}; run.json lists all"


def sample_in_words(draw: Draw, rules: Rules) -> str:
    """How much of a set a sample holds."""
    return (
        f"{draw.questions:,} of {draw.of_questions:,} questions, on {draw.clips:,} of "
        f"{draw.of_clips:,} clips from {draw.sources:,} of {draw.of_sources:,} {rules.source_name}"
    )


def share_cells(counts: Mapping[str, int], names: Iterable[str]) -> list[str]:
    """How often each of `names` was chosen, with its share of all that were."""
    total = sum(counts.values())
    return [count_with_share(counts.get(name, 0), total) for name in names]


def open_blocks(score: OpenScore) -> Iterator[Block]:
    """The scores of open answers, if there were open questions."""
    if not score.questions:
        return
    yield f"Open questions, kept apart: {score.answered:,} of {score.questions:,} answered."
    if score.rouge_l is None:
        return
    overlap = [percent(score.rouge_l), percent_range(score.rouge_l_interval)]
    rows = [["ROUGE-L (word overlap)", "no judge", f"{score.questions:,}", "", *overlap]]
    for judge in score.judges:
        similarity, recall = judge.similarity, judge.recall
        counts = [f"{similarity.count:,}", f"{similarity.failures:,}"]
        mean = [number(similarity.mean), number_range(similarity.interval)]
        rows.append(["Similarity, 0–3", judge.name, *counts, *mean])
        counts = [f"{recall.count:,}", f"{recall.failures:,}"]
        mean = [percent(recall.mean), percent_range(recall.interval)]
        rows.append(["Recall", judge.name, *counts, *mean])
    yield Table(["Measure", "Judge", "Scored", "Judge failures", "Mean", "95% CI"], rows, 2)


def _setting(score: Score) -> Iterator[str]:
    known = []
    if score.protocol is not None:
        known.append(f"Protocol: {score.protocol}.")
    if score.inputs is not None:
        known.append(f"Inputs: {', '.join(score.inputs) or 'none'}.")
    if known:
        yield " ".join(known)
    yield from orders.setting(score)
    if score.filters:
        chosen = (
            f"{name} {','.join(value) if isinstance(value, list) else value}"
            for name, value in score.filters.items()
        )
        yield f"Last run on a part of the set: {'; '.join(chosen)}."
    if score.sample:
        yield (
            f"A sample: {sample_in_words(score.sample, score.rules)}. The intervals of rates are "
            f"for the score on all {score.sample.of_questions:,}."
        )


def _tag_heading(tag: str) -> str:
    return tag.removeprefix("question_").replace("_", " ")


def _rates(score: Score) -> Table:
    # Coders' files may be a key to only some of the windows.
    keyed = {name: variable.keyed for name, variable in score.variables.items() if variable.counts}

    def cells(rate: Rate, with_key: int | None) -> list[str]:
        counts = (rate.questions, rate.answered, with_key, rate.correct)
        shown = (f"{count:,}" for count in counts if count is not None)
        return [*shown, percent(rate.accuracy), percent_range(rate.interval)]

    rows = [["all", "", *cells(score, sum(keyed.values()) if keyed else None)]]
    for tag, rates in score.by.items():
        for place, (value, rate) in enumerate(rates.items()):
            rows.append(["" if place else _tag_heading(tag), value, *cells(rate, keyed.get(value))])
    counted = ["Asked", "Answered", "With key"] if keyed else ["Asked", "Answered"]
    return Table(["By", "", *counted, "Right", "Accuracy", "95% CI"], rows, 2)


def _distribution(score: Score) -> Table:
    names = score.distribution
    rows = [["all", "", f"{score.questions:,}", *share_cells(score.distribution, names)]]
    for tag, distributions in score.distribution_by.items():
        for place, (value, counts) in enumerate(distributions.items()):
            heading, asked = "" if place else _tag_heading(tag), score.by[tag][value].questions
            rows.append([heading, value, f"{asked:,}", *share_cells(counts, names)])
    return Table(["By", "", "Asked", *names], rows, 2)


def _macro(score: Score) -> Iterator[str]:
    if score.rules.macro_levels:
        means = (f"{name} {percent(mean.accuracy)}" for name, mean in score.macro_by_group.items())
        mean = f"{percent(score.macro_accuracy)} ({percent_range(score.macro_interval)})"
        yield (
            f"Macro mean, as on the leaderboard: {mean}. "
            f"Means of {_tag_heading(score.rules.macro_levels[1])}s: {', '.join(means) or 'none'}."
        )


def _coverage(score: Score) -> str:
    coverage = f"Coverage: {score.answered:,} of {score.questions:,} ({percent(score.coverage)})."
    declined = ", ".join(
        f"{count:,} {status}" for status, count in score.statuses.items() if status != "answered"
    )
    if not declined:
        return coverage
    if score.keyless:
        return f"{coverage} {declined} chose no option."
    fate = "count as wrong" if score.rules.declined_is_wrong else "are left out of accuracy"
    return f"{coverage} {declined} {fate}."


def _statistics(score: Score) -> Iterator[str]:
    signal = score.rules.signal
    has_signal = len(score.distribution) == 2 and signal in score.distribution
    if has_signal:
        yield (
            f"d′ {number(score.d_prime)} ({number_range(score.d_prime_interval)}), criterion "
            f"{number(score.criterion)} ({number_range(score.criterion_interval)}); positive leans "
            f'away from "{signal}". Rates of 0 or 1 are moved half a trial inward. '
            "The accuracy on each label is its recall."
        )
    if fit := score.calibration:
        foretold = f'"{signal}"' if has_signal else "confidence against being right"
        yield (
            f"From probabilities: AUC {number(fit.auc)} ({number_range(fit.auc_interval)}) "
            f"for {foretold}; Brier score {number(fit.brier, 3)}; "
            f"calibration error {percent(fit.error)}."
        )
    if score.detectable_difference is not None:
        yield (
            "Smallest difference from another such run that this set can detect: about "
            f"{100 * score.detectable_difference:.1f} points."
        )
    resamples_clips = score.sample is not None and score.sample.clips >= MIN_CLUSTERS
    if 0 < score.sources < MIN_CLUSTERS and not resamples_clips:
        sources = f"{score.rules.source_name} ({score.sources})"
        yield f"Too few {sources} to resample, so intervals are wide."


def _usage(score: Score) -> Iterator[str]:
    if score.truncated:
        yield f"{score.truncated:,} replies were cut off. --max-tokens allows longer ones."
    if score.tokens:
        counts = (
            f"{count:,} {kind.removesuffix('_tokens')}" for kind, count in score.tokens.items()
        )
        yield f"Tokens: {', '.join(counts)}."
    if score.spending and score.cost is not None:
        spending = score.spending
        yield f"Cost: {dollars(score.cost)} for {spending.requests:,} requests, tries included."
        if spending.uncounted:
            yield (
                f"{spending.uncounted:,} requests came back without a count of their tokens, and "
                "are taken to have cost the most that they could."
            )


def _exclusions(score: Score) -> Iterator[str]:
    if score.unavailable_videos:
        lines = [f"{source}: {why}" for source, why in score.unavailable_videos.items()]
        yield bulleted(f"Videos that could not be fetched ({len(lines):,}):", lines)
    if score.complete:
        return
    by_reason: dict[str, list[str]] = {}
    for exclusion in score.excluded:
        by_reason.setdefault(exclusion.reason, []).append(exclusion.question_id)
    lines = [f"{why} ({len(ids):,}): {abridged(ids, MAX_LISTED)}" for why, ids in by_reason.items()]
    heading = f"Incomplete: {len(score.excluded):,} questions are excluded from every count."
    yield bulleted(heading, [*lines, *score.errors])
