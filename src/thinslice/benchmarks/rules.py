"""The facts about a benchmark that running, scoring and reporting go by."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import pydantic

from thinslice.core.errors import InputError
from thinslice.core.records import INPUTS


@dataclass(frozen=True, slots=True)
class PublishedScore:
    """One row of a benchmark's own leaderboard."""

    name: str
    """The model, or `Human`."""
    macro_accuracy: float
    """The headline score, from 0 to 1."""
    similarity: float | None = None
    """A judge's mean score for open answers, from 0 to 3."""
    recall: float | None = None
    """The share of the references' claims that open answers stated."""
    version: str = ""
    """The version of the data that it was scored on."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Published:
    """The scores that a benchmark's authors give."""

    scores: tuple[PublishedScore, ...]
    """The leaderboard, best first."""
    note: str = ""
    """Where they are from, and how far they compare with a new run."""
    people_by_kind: Mapping[str, float] = field(default_factory=dict)
    """People's accuracy on each kind of question."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Training:
    """How a benchmark is fine-tuned on."""

    split: str | None = None
    """The split to learn from; `None` for the table itself."""
    held_out_split: str | None = None
    """The split that shares no video with it."""
    captions_only: bool = False
    """Whether a multiple-choice row in the training split is a mistake."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Rules:
    """What differs between benchmarks, so that nothing above has to ask which one it has."""

    name: str
    """What commands and runs call it."""
    title: str
    """What tables and reports call it."""
    id_column: str = "question_id"
    """The column that names a question in predictions and ratings."""
    other_id_columns: tuple[str, ...] = ()
    """Further names that such a column may have."""
    inputs: tuple[str, ...] = INPUTS
    """The inputs that its clips can give."""
    default_inputs: tuple[str, ...] = ("video",)
    """The inputs of a run that names none."""
    arms: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Its own names for sets of inputs."""
    breakdowns: tuple[str, ...] = ()
    """The tags that scores are broken down by."""
    kind_tag: str | None = None
    """The tag that tells the kinds of question apart, for charts, audits and studies."""
    kind_headings: tuple[tuple[str, str], ...] = ()
    """Each kind with its column's heading, in the order of its paper's table."""
    fixed_labels: bool = False
    """Whether every question offers the same options, whose keys are labels and not letters."""
    declined_is_wrong: bool = True
    """Whether a refused or unparsed reply counts as wrong. Otherwise it is left out."""
    macro_levels: tuple[str, str] | None = None
    """Two tags. The headline is then the mean over the first of the means over the second."""
    signal: str | None = None
    """The label that counts as a hit for d′."""
    source_name: str = "sources"
    """What a clip's `source` is, in the plural."""
    covariates: Mapping[str, bool] = field(default_factory=dict)
    """Tags that should not predict the label, and whether each is a number."""
    has_paper_clock: bool = False
    """Whether official code cuts its clips by the paper clock, so that `check` compares both."""
    training: Training | None = Training()
    """How to fine-tune on it; `None` if it has nothing to learn from."""
    key_withheld: bool = False
    """Whether the references are in a private key, as those of a blind set are."""
    is_codebook: bool = False
    """Whether it asks the same variables of every window, and any key is in coders' files."""

    is_release: bool = True
    """False for a lab's own set in this benchmark's layout, which has none of what follows."""
    repository: str | None = None
    """The data set on the Hugging Face Hub that is the official release."""
    public_repository: str | None = None
    """The same, if anyone may download its media, so that uploading them needs no consent."""
    published: Published | None = None
    """Its authors' scores."""
    caveats: tuple[str, ...] = ()
    """What a reader of any score on it should know."""
    licence: str | None = None
    """Its terms of use, as a sentence for the foot of a report."""
    card_counts: Mapping[str | None, Mapping[str, int]] = field(default_factory=dict)
    """What its card states, by split. A table with other counts is taken for a lab's own."""

    def for_own_set(self, title: str) -> Self:
        """These rules for a lab's set in the same layout: its title, and nothing borrowed."""
        return replace(
            self, title=title, is_release=False, published=None, caveats=(), licence=None
        )

    def arm_of(self, inputs: Sequence[str]) -> str:
        """The arm that these inputs make up, or else a name that no arm has."""
        for arm, arm_inputs in self.arms.items():
            if set(arm_inputs) == set(inputs):
                return arm
        return f"inputs {','.join(inputs) or 'none'}"

    def arm_inputs(self, arm: str) -> tuple[str, ...]:
        """The inputs of an arm. Refuses an arm that the benchmark lacks."""
        if arm.casefold() not in self.arms:
            fix = f"Choose from {', '.join(self.arms)}" if self.arms else "Use --inputs"
            raise InputError(f"{self.title} has no arm {arm!r}. {fix}.")
        return self.arms[arm.casefold()]

    def to_json(self) -> dict[str, Any]:
        """What a run keeps of the rules, so that it can be scored without their definition."""
        stored = asdict(self)
        del stored["published"], stored["card_counts"]
        return stored

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        """The rules that `to_json` stored."""
        return pydantic.TypeAdapter(cls).validate_python(stored)
