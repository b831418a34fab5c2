"""Place each clip on the plane of warmth and dominance, by raters' means and by models' ratings.

Two scales form a plane when their ids are alike but for the words `warmth` and `dominance`.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from thinslice.analysis.agreement.records import Choices, Item, Rating
from thinslice.analysis.agreement.sources import Gathered, gather
from thinslice.analysis.agreement.values import values_of
from thinslice.analysis.scoring.coded import codes_of, variables_of
from thinslice.analysis.scoring.runs import ScoredRun
from thinslice.annotation.coders import is_model
from thinslice.core.tables.header import folded, loosely

WARMTH, DOMINANCE = "warmth", "dominance"


class Point(NamedTuple):
    """A place on the plane."""

    warmth: float
    """Across."""
    dominance: float
    """Up."""


class Axis(NamedTuple):
    """One of a plane's two scales."""

    variable: str
    """Its id."""
    first: float
    """Its lowest number; where no codebook says, the lowest that was given."""
    last: float
    """Its highest number, likewise."""


@dataclass(frozen=True, slots=True)
class Placing:
    """Where one run, or the raters of one modality, put each clip."""

    name: str
    """The run's name, or `Raters` with any modality."""
    basis: str
    """What a point is: the raters' `mean`, or a model's `expected value`, `rating` or either."""
    points: Mapping[Item, Point]
    """The place of each clip that has both ratings."""

    @property
    def centre(self) -> Point:
        """The mean over clips."""
        return Point(*map(fmean, zip(*self.points.values(), strict=True)))

    def shared_with(self, other: "Placing") -> list[Item]:
        """The clips that both have placed."""
        return [clip for clip in self.points if clip in other.points]

    def mean_distance(self, other: "Placing") -> float | None:
        """How far apart the two put a clip, in scale points; `None` if they share no clip."""
        clips = self.shared_with(other)
        distances = [math.dist(self.points[clip], other.points[clip]) for clip in clips]
        return fmean(distances) if distances else None


@dataclass(frozen=True, slots=True, kw_only=True)
class Plane:
    """One partner's warmth and dominance."""

    partner: str
    """The rest of the two ids, such as `left`; empty if there is none."""
    warmth: Axis
    """The scale across."""
    dominance: Axis
    """The scale up."""
    people: Sequence[Placing]
    """The raters of each modality."""
    models: Sequence[Placing]
    """The runs."""


def paired_ids(ids: Iterable[str]) -> Iterator[tuple[str, str, str]]:
    """Each partner, with the ids of their warmth and their dominance."""
    by_words = {tuple(folded(id_).split("_")): id_ for id_ in ids}
    for words, id_ in by_words.items():
        twin = tuple(DOMINANCE if word == WARMTH else word for word in words)
        if twin != words and twin in by_words:
            yield " ".join(word for word in words if word != WARMTH), id_, by_words[twin]


def planes_of(
    runs: Sequence[ScoredRun], ratings: Path | None, columns: Mapping[str, str] | None = None
) -> list[Plane]:
    """The planes of a codebook's runs, and of any table of ratings that `agreement` reads."""
    ranges: dict[str, tuple[float, float]] = {
        variable.name: (variable.scale.first, variable.scale.last)
        for run in runs
        for variable in variables_of(run)
        if variable.scale
    }
    means: dict[str, _Means] = {}
    if ratings:
        sources = [ratings, *(run.stored.folder for run in runs)]
        gathered = gather(sources, None, Choices(columns=columns or {}))
        means = _raters_means(gathered)
        ranges = {name: rated.limits for name, rated in means.items()} | ranges

    planes = []
    for partner, warmth, dominance in paired_ids(ranges):
        people = []
        if warmth in means and dominance in means:
            people = list(_people(means[warmth], means[dominance]))
        models = [placing for run in runs if (placing := _model(run, warmth, dominance)).points]
        if people or models:
            across, up = (Axis(name, *ranges[name]) for name in (warmth, dominance))
            planes.append(
                Plane(partner=partner, warmth=across, dominance=up, people=people, models=models)
            )
    return planes


class _Means(NamedTuple):
    """What the raters gave on one scale."""

    limits: tuple[float, float]
    """The scale's ends."""
    by_modality: Mapping[str, Mapping[Item, float]]
    """Each clip's mean rating."""


def _raters_means(gathered: Gathered) -> dict[str, _Means]:
    """The people's means on each scale that is an axis of a plane, by its id."""
    by_variable: dict[str, list[Rating]] = defaultdict(list)
    spellings: dict[str, str] = {}
    for rating in gathered.ratings:
        if not is_model(rating.rater):
            name = spellings.setdefault(loosely(rating.variable), rating.variable)
            by_variable[name].append(rating)
    means = {}
    for name in (id_ for _partner, *ids in paired_ids(by_variable) for id_ in ids):
        defined = gathered.catalogue.variable(name)
        values = values_of(name, by_variable[name], defined, Choices(kinds=gathered.kinds))
        numbers = [number for number in values.by_text.values() if not math.isnan(number)]
        if values.kind != "scale" or not numbers:
            continue
        # By rater, so that a row that is written twice counts once.
        given: dict[str, dict[Item, dict[str, float]]] = defaultdict(lambda: defaultdict(dict))
        for rating in by_variable[name]:
            if not math.isnan(number := values.by_text[rating.text]):
                given[rating.modality][rating.item][rating.rater] = number
        by_modality = {
            modality: {clip: fmean(by_rater.values()) for clip, by_rater in clips.items()}
            for modality, clips in given.items()
        }
        limits = defined.scale if defined and defined.scale else (min(numbers), max(numbers))
        means[defined.name if defined else name] = _Means(limits, by_modality)
    return means


def _people(warmth: _Means, dominance: _Means) -> Iterator[Placing]:
    for modality, across in sorted(warmth.by_modality.items()):
        name = f"Raters ({modality})" if len(warmth.by_modality) > 1 else "Raters"
        if points := _points(across, dominance.by_modality.get(modality, {})):
            yield Placing(name, "mean", points)


def _model(run: ScoredRun, warmth: str, dominance: str) -> Placing:
    """A run's expected values, which tell more clips apart, or else its ratings."""
    numbers: dict[str, dict[Item, float]] = {warmth: {}, dominance: {}}
    bases = set()
    for code in codes_of(run):
        if code.variable in numbers and isinstance(code.value, int):
            clip = Item(code.recording, start=code.start, end=code.end)
            numbers[code.variable][clip] = code.value if code.expected is None else code.expected
            bases.add("rating" if code.expected is None else "expected value")
    points = _points(numbers[warmth], numbers[dominance])
    return Placing(run.name, " or ".join(sorted(bases)), points)


def _points(across: Mapping[Item, float], up: Mapping[Item, float]) -> dict[Item, Point]:
    return {clip: Point(warmth, up[clip]) for clip, warmth in across.items() if clip in up}
