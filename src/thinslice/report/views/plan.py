"""A study's plan, laid out."""

import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping

from thinslice.analysis.planning.records import AccuracyPlan, ReliabilityPlan, StudyPlan, Workload
from thinslice.core.errors import abridged
from thinslice.report.views.layout import (
    UNDEFINED,
    Block,
    Section,
    Table,
    number,
    number_range,
    percent,
)

WIDEST_TEXT = 80
BASES = {
    "ICC(1)": "ICC(1) stands in for ICC(2) where raters saw different clips.",
    "alpha": "Krippendorff's alpha stands in for ICC(2) with three categories or more.",
}
COMPARISONS = {
    "groups": "two groups of raters, or two modalities, with the same clips and different people",
    "chance": "people and chance, whatever its level",
    "model": "the average person and one model, which answers each of the same clips once",
}
LEFT_OUT = (
    "The minutes are of trials alone. Consent, instructions, practice, checks, questionnaires and "
    "raters who are excluded or give up come on top."
)
NO_TIMES = "For the raters' minutes, give --seconds, or a pilot with a column rt_ms."


def plan_sections(plan: StudyPlan, width: int = WIDEST_TEXT) -> list[Section]:
    """How the pilot was read, and each plan with its settings. Paragraphs fit `width`."""
    sections = [Section("Sources", plan.notes)] if plan.notes else []
    if plan.variables:
        goal = next(iter(plan.variables.values())).reliability
        title = f"Raters a clip needs, for their mean to have a reliability of {goal:g}"
        sections.append(Section(title, list(_reliability(plan.variables))))
    if plan.study:
        blocks = [*_settings(plan.study), *_neediest(plan.variables, plan.study)]
        sections.append(Section("Settings for that reliability", blocks))
    if plan.accuracy:
        sections += _accuracy(plan.accuracy)
    if study := (plan.accuracy.study if plan.accuracy else plan.study):
        sections.append(Section("Time", [NO_TIMES if study.minutes is None else LEFT_OUT]))
    width = min(width, WIDEST_TEXT)
    return [Section(s.title, [_fitted(block, width) for block in s.blocks]) for s in sections]


def _fitted(block: Block, width: int) -> Block:
    if isinstance(block, str):
        return textwrap.fill(
            block, width, subsequent_indent="  ", break_on_hyphens=False, break_long_words=False
        )
    return block


def _reliability(variables: Mapping[str, ReliabilityPlan]) -> Iterator[Block]:
    rows = [
        [
            name,
            plan.basis,
            number(plan.coefficient),
            number_range(plan.coefficient_interval),
            _count(plan.raters),
            _raters_range(plan),
        ]
        for name, plan in variables.items()
    ]
    yield Table(["Variable", "From", "One rater", "95% CI", "Raters", "Range"], rows, 2)
    plans = variables.values()
    yield from (meaning for basis, meaning in BASES.items() if any(p.basis == basis for p in plans))
    if any(plan.kind == "category" for plan in plans):
        yield "For codes, the mean is the share of a clip's raters who choose each one."
    names_by_note = defaultdict(list)
    for name, plan in variables.items():
        for note in plan.notes:
            names_by_note[note].append(name)
    yield from (f"{abridged(names)}: {note}" for note, names in names_by_note.items())


def _raters_range(plan: ReliabilityPlan) -> str:
    fewest, most = plan.raters_range or (None, None)
    if fewest is None:
        return UNDEFINED
    if most is None:
        return f"{fewest:,} or more"
    return f"{fewest:,}" if fewest == most else f"{fewest:,}–{most:,}"


def _settings(study: Workload) -> Iterator[Block]:
    yield f"  ratings_per_clip = {study.ratings_per_clip}"
    yield f"  block_size = {study.block_size}"
    people = f"{study.total_raters:,} {'rater' if study.total_raters == 1 else 'raters'}"
    if study.groups > 1:
        people += f" ({study.groups} groups of {study.total_raters // study.groups:,})"
    sentence = f"With {study.clips:,} clips, that takes {people}"
    if study.minutes is not None:
        sentence += f" and {study.minutes:,} minutes in all, at "
        sentence += f"{number(study.seconds_per_trial, 1)} s a trial"
    yield f"{sentence}."


def _neediest(variables: Mapping[str, ReliabilityPlan], study: Workload) -> Iterator[str]:
    """Which variables the settings are for, where they do not all need the same."""
    names = [name for name, plan in variables.items() if plan.raters == study.ratings_per_clip]
    if len(names) < len(variables):
        yield f"The most raters are needed by {abridged(names)}. --variable plans for others."


def _accuracy(plan: AccuracyPlan) -> list[Section]:
    goal = f"a difference in accuracy of {100 * plan.difference:g} points"
    return [
        Section(f"Clips and raters to detect {goal}", list(_designs(plan))),
        Section("Settings for that difference", list(_settings(plan.study))),
    ]


def _designs(plan: AccuracyPlan) -> Iterator[Block]:
    first, second = map(percent, plan.accuracies)
    yield (
        f"The comparison is of {COMPARISONS[plan.comparison]}. It is planned for {first} against "
        f"{second}, with a power of {100 * plan.power:g}% in a two-sided test at the 5% level."
    )
    yield _variation(plan)
    rows = [_design_row("The plan", plan.study)]
    rows += [_design_row("or", other) for other in plan.alternatives]
    yield Table(["", "Clips", "Ratings a clip", "Raters in all", "Minutes"], rows)
    if plan.study.groups > 1:
        yield "Each group gives a clip that many ratings."
    if plan.recordings < plan.clips:
        yield f"The plan's clips must come from at least {plan.recordings:,} recordings."
    if plan.pilot_clips:
        yield f"With under {plan.fewest_clips:,} clips, no number of raters will do."
    if plan.simulations:
        yield (
            f"In {plan.simulations:,} simulated studies, the plan found the difference in "
            f"{percent(plan.simulated_power)}. With no true difference, it found one in "
            f"{percent(plan.simulated_false_alarms)}."
        )
    yield from plan.notes


def _variation(plan: AccuracyPlan) -> str:
    shares = plan.variation
    sentence = f"The pilot's {plan.pilot_raters:,} raters got {percent(plan.pilot_accuracy)} right."
    if plan.pilot_clips is None:
        return f"{sentence} Their skill makes {percent(shares.raters)} of the variance."
    sentence += (
        f" Their skill makes {percent(shares.raters)} of the variance, and the difficulty of its "
        f"{plan.pilot_clips:,} clips {percent(shares.clips)}."
    )
    if shares.clips_per_recording == 1:
        sentence += " Each clip counts as a recording of its own."
    if plan.comparison != "chance":
        sentence += f" Difficulty correlates {number(shares.correlation)} between the two sides."
    return sentence


def _design_row(label: str, study: Workload) -> list[str]:
    counts = study.clips, study.ratings_per_clip, study.total_raters, study.minutes
    return [label, *map(_count, counts)]


def _count(count: int | None) -> str:
    return UNDEFINED if count is None else f"{count:,}"
