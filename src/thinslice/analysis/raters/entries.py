"""What a leaderboard holds."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

from thinslice.analysis.raters.against_crowd import AgainstCrowd
from thinslice.analysis.raters.crowd import RatingsScore
from thinslice.analysis.scoring.open_answers import OpenScore
from thinslice.analysis.scoring.summary import Score
from thinslice.benchmarks import Rules
from thinslice.benchmarks.definition import CROWD, RATER_MEAN, System
from thinslice.stats.detection import Detection
from thinslice.stats.intervals import Interval

Kind = Literal["people", "shipped", "run"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Entry:
    """One row of a leaderboard."""

    modality: str
    """The arm, or the inputs where the set has no arms."""
    name: str
    """The respondent."""
    kind: Kind
    """Whether it is people, a model whose answers came with the data, or one of the user's runs."""
    protocol: str | None = None
    """A run's protocol."""
    is_sample: bool = False
    """Whether a run asked only a sample."""
    unranked_because: str | None = None
    """Why its score does not compare with the others', as words that follow its name."""
    is_trained: bool = False
    """Whether a run's model learnt from labels, as a model of cues or an adapter has."""
    trials: int
    """How many multiple-choice answers it gave: where there is a key, to questions in it."""
    excluded: int = 0
    """How many questions it never had its say on."""
    accuracy: float | None
    """The share right."""
    interval: Interval | None
    """Its 95% interval."""
    macro_accuracy: float | None
    """The macro mean, where the rules have one."""
    macro_interval: Interval | None
    """Its 95% interval."""
    detection: Detection
    """Its d′ and criterion, where the rules have a signal."""
    open: OpenScore | None = None
    """Its scores on open questions, if it had any."""
    against_crowd: AgainstCrowd | None = None
    """A model against the crowd of the same modality."""

    @property
    def is_ranked(self) -> bool:
        """Whether its score compares with the others', so that it may be called the best."""
        return self.unranked_because is None

    @property
    def headline(self) -> float | None:
        """The macro mean where the rules have one, else accuracy."""
        return self.accuracy if self.macro_accuracy is None else self.macro_accuracy


@dataclass(frozen=True, slots=True, kw_only=True)
class Disagreement:
    """A stated result that the shipped trials do not give."""

    modality: str
    """The arm."""
    name: str
    """The respondent."""
    stated: float | None
    """The accuracy in the table of results; `None` if it has no such row."""
    rebuilt: float | None
    """The accuracy of the trials; `None` if there are none."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Leaderboard:
    """All the respondents to one set."""

    rules: Rules
    """The set's title, scoring, published scores and caveats."""
    entries: Sequence[Entry]
    """The rows, by arm and then best first. Those that are not ranked come last."""
    people: Mapping[str, RatingsScore]
    """The raters' scores in full, by modality."""
    runs: Mapping[str, Score]
    """The runs' scores in full, by name."""
    checked: int | None
    """How many stated results there were; `None` without a table of results."""
    disagreements: Sequence[Disagreement]
    """Where those differ from the trials."""
    judge: str | None = None
    """The judge that has scored the open answers of every ranked run, if one has."""

    def to_dict(self) -> dict[str, Any]:
        """What `leaderboard --json` prints."""
        published = self.rules.published.scores if self.rules.published else ()
        return {
            "title": self.rules.title,
            "entries": list(map(asdict, self.entries)),
            "people": {modality: score.to_dict() for modality, score in self.people.items()},
            "runs": {name: score.to_dict() for name, score in self.runs.items()},
            "published": list(map(asdict, published)),
            "checked": self.checked,
            "disagreements": list(map(asdict, self.disagreements)),
            "judge": self.judge,
        }


def entry_of(system: System, kind: Kind, score: Score) -> Entry:
    """A model's row, as yet without its place in the ranking or its test against the crowd."""
    return Entry(
        modality=f"{system.modality}, sample" if score.sample else system.modality,
        name=system.name,
        kind=kind,
        is_sample=score.sample is not None,
        is_trained=score.is_trained,
        protocol=score.protocol,
        trials=score.answered,
        excluded=len(score.excluded),
        accuracy=score.accuracy,
        interval=score.interval,
        macro_accuracy=score.macro_accuracy,
        macro_interval=score.macro_interval,
        detection=Detection(
            d_prime=score.d_prime,
            d_prime_interval=score.d_prime_interval,
            criterion=score.criterion,
            criterion_interval=score.criterion_interval,
        ),
        open=score.open if score.open.questions else None,
    )


def people_entries(modality: str, score: RatingsScore) -> Iterator[Entry]:
    """The rows of one modality's crowd and of its single raters."""
    if score.items:
        yield Entry(
            modality=modality,
            name=CROWD,
            kind="people",
            trials=score.items,
            accuracy=score.crowd_accuracy,
            interval=score.crowd_interval,
            macro_accuracy=score.crowd_macro_accuracy,
            macro_interval=score.crowd_macro_interval,
            detection=score.crowd_detection,
        )
    yield Entry(
        modality=modality,
        name=RATER_MEAN,
        kind="people",
        trials=score.trials,
        accuracy=score.rater_accuracy,
        interval=score.rater_interval,
        macro_accuracy=score.macro_accuracy,
        macro_interval=score.macro_interval,
        detection=score.rater_detection,
        open=score.open if score.open.questions else None,
    )
