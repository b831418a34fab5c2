"""The columns of a study's exports, each with what the data dictionary says of it."""

import builtins
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from thinslice.analysis.raters.ratings import ALIASES, COVARIATE
from thinslice.benchmarks import Rules
from thinslice.core.tables.header import folded, loosely
from thinslice.study.exclusions import ATTENTION, NO_SOUND, UNFINISHED
from thinslice.study.settings import SCALE_ITEMS, SCALE_POINTS
from thinslice.study.stored import StoredQuestion
from thinslice.study.wording import CUES, DEMOGRAPHICS, NO_ANSWER, RELIANCE, SCALE_COLUMNS

Type = Literal["integer", "number", "scale", "category", "text"]
DECLINED = f"The rater chose “{NO_ANSWER}”, or was not asked"
TAG_PREFIX = "tag_"


@dataclass(frozen=True, slots=True)
class Column:
    """One column of an export."""

    name: str
    """Its heading."""
    type: Type
    """What it holds. A `scale` is whole numbers that a rater chose among."""
    meaning: str
    """What it says, in a few words."""
    id: str = ""
    """What the set calls the variable, question or tag that it holds."""
    question: str = ""
    """What raters were asked."""
    instructions: str = ""
    """What they read before that."""
    limits: tuple[int, int] | None = None
    """Its lowest and highest possible number."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """A category's values, or some of a scale's, each with any words that explain it."""
    missing: str = ""
    """What a blank means; empty if it is never blank."""
    is_numbered: bool = False
    """Whether a category's values have been replaced by numbers, as they are for SPSS."""

    @property
    def holds(self) -> builtins.type:
        """The Python type of its values."""
        if self.type in ("integer", "scale") or self.is_numbered:
            return int
        return float if self.type == "number" else str


RATER_ID = Column("rater_id", "text", "The rater, numbered in an order unrelated to arrival")
MODALITY = Column("modality", "text", "What the rater was given")
TRIAL = Column("trial", "integer", "Which of the rater's trials it was, from 1")
RESPONSE = Column("response", "text", "The answer, as text")
CORRECT = Column(
    "correct",
    "integer",
    "Whether the answer is the key's",
    limits=(0, 1),
    labels={"0": "wrong", "1": "right"},
    missing="The question has no key, or is answered in words",
)
TIMES = (
    Column(
        "rt_ms", "integer", "The whole trial's milliseconds, from when playing or reading began"
    ),
    Column("decision_ms", "integer", "The trial's milliseconds from when it could be answered"),
)
WINDOW = (
    Column("clip_id", "text", "The recording, or the window of it, that was rated"),
    Column("recording", "text", "The recording's name"),
    Column("start", "number", "Where the clip begins in the recording, in seconds"),
    Column("end", "number", "Where the clip ends in the recording, in seconds"),
)
VARIABLE = Column("variable", "text", "The question's id in the codebook")
KIND = Column("kind", "text", "What the variable is: scale, category or text")
RATING = Column("rating", "integer", "The answer, as a number", missing="The variable is no scale")
EXCLUDED = Column(
    "excluded",
    "category",
    "Why the rater's answers do not count",
    labels=dict.fromkeys((NO_SOUND, ATTENTION, UNFINISHED), ""),
    missing="The rater is kept",
)
PAYMENT_COLUMNS = (
    Column("platform_id", "text", "The rater's id on their platform, or in their link"),
    Column("platform_study", "text", "The platform's id for the study"),
    Column("platform_session", "text", "The platform's id for the session"),
    Column("receipt", "text", "The code on the rater's last screen"),
    Column("finished", "text", "yes or no"),
    Column("failed_checks", "integer", "How many attention checks they failed"),
    Column("minutes", "integer", "From consent to their last answer"),
)


def question_id_column(rules: Rules) -> Column:
    """The column of the questions' ids, by the name that the set has for it."""
    return Column(rules.id_column, "text", "The question's id in the set")


def confidence_column(labels: Sequence[str]) -> Column:
    """How sure a rater was of a forced choice, on the study's own scale."""
    return Column(
        "confidence",
        "scale",
        "How sure the rater was",
        limits=(1, len(labels)),
        labels={str(point): label for point, label in enumerate(labels, 1)},
        missing="The question is answered in words",
    )


def answer_column(name: str, question: StoredQuestion) -> Column:
    """A column of the answers to one question, or to its variable in any clip."""
    wording, id_ = question.wording, question.variable or question.id
    column = Column(name, "text", wording.text, id_, wording.text, wording.prefix)
    if scale := wording.scale:
        ends = {str(scale.first): scale.low, str(scale.last): scale.high}
        words = {
            option.key: option.definition or ends.get(option.key) for option in wording.options
        }
        labels = {point: text for point, text in words.items() if text}
        return replace(column, type="scale", limits=(scale.first, scale.last), labels=labels)
    if wording.options:
        # A codebook's options are their own keys. Other sets' are stored as letters or labels.
        labels = {o.key: o.definition if o.key == o.text else o.text for o in wording.options}
        return replace(column, type="category", labels=labels)
    return column


def demographic_columns() -> list[Column]:
    """What raters said of themselves."""
    return [
        Column(
            item.column,
            "category",
            f"The rater's {item.text.removeprefix('Your ')}",
            question=item.text,
            labels=dict.fromkeys(item.options, ""),
            missing=DECLINED,
        )
        for item in DEMOGRAPHICS.items
    ]


def scale_columns(scale: Mapping[str, Any] | None) -> list[Column]:
    """The total, mean and items of the study's `[scale]`. They are blank if it has none."""
    lacking = "An item has no answer"
    totals = (SCALE_ITEMS, SCALE_ITEMS * SCALE_POINTS)
    points = (1, SCALE_POINTS)
    columns = [
        Column("tsis_total", "integer", "The sum of the items", limits=totals, missing=lacking),
        Column("tsis_mean", "number", "The mean of the items", limits=points, missing=lacking),
    ]
    for number, name in enumerate(SCALE_COLUMNS, 1):
        meaning = f"Item {number} of the questionnaire"
        column = Column(name, "scale", meaning, limits=points, missing=DECLINED)
        if scale:
            ends = [scale["low"], scale["high"]]
            if number in scale["reversed"]:
                meaning, ends = f"{meaning}, already reversed", ends[::-1]
            labels = dict(zip(map(str, points), ends, strict=True))
            statement = scale["items"][number - 1]
            column = replace(column, meaning=meaning, question=statement, labels=labels)
        columns.append(column)
    return columns


def cue_columns() -> list[Column]:
    """How much raters relied on each cue."""
    return [
        Column(
            name,
            "scale",
            f"How much the rater relied on: {cue}",
            limits=(1, len(RELIANCE)),
            labels=RELIANCE,
            missing=DECLINED,
        )
        for name, cue in CUES.items()
    ]


def tag_columns(rules: Rules, others: Sequence[Column]) -> list[Column]:
    """Each tag's column: its name, or `tag_age` where `age` would be read as something else."""
    id_columns = ["sample_id", *ALIASES["sample_id"]]
    reserved = set(map(loosely, [*id_columns, EXCLUDED.name, *(other.name for other in others)]))
    taken = reserved | set(map(loosely, rules.breakdowns))
    columns = []
    for tag in rules.breakdowns:
        name = tag
        if loosely(tag) in reserved or COVARIATE.fullmatch(folded(tag)):
            while loosely(name) in taken:
                name = TAG_PREFIX + name
            taken.add(loosely(name))
        meaning = f"The question's {tag}, from the set"
        columns.append(Column(name, "text", meaning, id=tag, missing="The set gives none"))
    return columns
