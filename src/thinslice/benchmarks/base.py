"""What every benchmark is once read: clips, questions and the rules for scoring them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from thinslice.core.console import log
from thinslice.core.errors import InputError, bulleted
from thinslice.core.records import Clip, Question


@dataclass(frozen=True, slots=True, kw_only=True)
class Rules:
    """What differs between benchmarks, so that nothing above has to ask which one it has."""

    name: str
    title: str
    id_column: str
    default_inputs: tuple[str, ...]
    breakdowns: tuple[str, ...]
    declined_is_wrong: bool
    macro_levels: tuple[str, str] | None = None
    """The headline is the mean over the first tag of the means over the second."""
    signal: str | None = None
    """The label that counts as a hit for d′."""
    source_name: str
    """What a clip's `source` is, in the plural."""
    covariates: Mapping[str, bool] = field(default_factory=dict)
    """Tags that should not predict the label, and whether each is a number."""
    public_repository: str | None = None
    arms: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The benchmark's own names for sets of inputs."""
    card_counts: Mapping[str | None, Mapping[str, int]] = field(default_factory=dict)
    """What the data set's card states, by split."""

    def arm_of(self, inputs: Sequence[str]) -> str:
        """The arm that these inputs make up, or else a name that no arm has."""
        arms = (arm for arm, own in self.arms.items() if set(own) == set(inputs))
        return next(arms, f"inputs {','.join(inputs) or 'none'}")

    def arm_inputs(self, arm: str) -> tuple[str, ...]:
        if arm.casefold() not in self.arms:
            fix = f"Choose from {', '.join(self.arms)}" if self.arms else "Use --inputs"
            raise InputError(f"{self.title} has no arm {arm!r}. {fix}.")
        return self.arms[arm.casefold()]


@dataclass(frozen=True, slots=True, kw_only=True)
class Benchmark:
    rules: Rules
    folder: Path
    table: Path
    split: str | None
    clips: Mapping[str, Clip]
    questions: tuple[Question, ...]
    rows: Mapping[str, int]
    """Each question's row in `table`."""
    faults: tuple[str, ...] = ()
    """Rows that could not be read, and are left out."""
    revision: str | None = None
    """The Hub commit, for a folder that `fetch` made."""
    unavailable: Mapping[str, str] = field(default_factory=dict)
    """Why `fetch` could not get a source that is still missing."""
    is_public: bool = False
    """True only for media that `fetch` took from a release that anyone may download."""
    selection: frozenset[str] | None = None
    """Ids of the questions to ask; `None` for all."""
    filters: Mapping[str, object] = field(default_factory=dict)

    @property
    def selected(self) -> list[Question]:
        """The questions to ask, clip by clip, with one source's clips together."""
        source_order = _first_seen(clip.source for clip in self.clips.values())
        clip_order = _first_seen(self.clips)
        chosen = (q for q in self.questions if self.selection is None or q.id in self.selection)
        return sorted(
            chosen,
            key=lambda q: (source_order[self.clips[q.clip_id].source], clip_order[q.clip_id]),
        )

    @property
    def is_blind(self) -> bool:
        return any(question.reference is None for question in self.questions)

    def select(self, limit: int | None = None, **tags: Collection[str]) -> Self:
        """Keep questions whose tags have one of the given values, then the first `limit`."""
        if limit is not None and limit < 1:
            raise InputError(f"--limit is {limit}; it must be 1 or more.")
        chosen = self.selected
        filters = dict(self.filters) | ({"limit": limit} if limit else {})
        for tag, values in tags.items():
            if values:
                wanted = self._tag_values(tag, values)
                filters[tag] = sorted(wanted)
                chosen = [question for question in chosen if question.tags.get(tag) in wanted]
        if not chosen:
            raise InputError(f"No question in {self.table} passes all of the filters. Drop one.")
        return replace(self, selection=frozenset(q.id for q in chosen[:limit]), filters=filters)

    def _tag_values(self, tag: str, values: Collection[str]) -> set[str]:
        present = {q.tags[tag].casefold(): q.tags[tag] for q in self.questions if q.tags.get(tag)}
        if unknown := [value for value in values if value.casefold() not in present]:
            choices = f"Choose from {', '.join(sorted(present.values()))}."
            raise InputError(
                f"{self.table} has no {tag} {unknown[0]!r}. "
                + (choices if present else "Drop that filter.")
            )
        return {present[value.casefold()] for value in values}

    def without_faults(self, *, skip: bool = False) -> Self:
        """Refuse bad rows or, with `skip`, go on without them and record how many there were."""
        if self.faults and not skip:
            raise InputError(bulleted(f"{self.table} has rows to correct:", self.faults))
        if self.faults and self.questions:
            log.warning(bulleted(f"These rows of {self.table} are left out:", self.faults))
            return replace(self, filters={**self.filters, "bad rows skipped": len(self.faults)})
        if not self.questions:
            raise InputError(f"{self.table} has no usable row under its header. Add one.")
        return self


def _first_seen(names: Iterable[str]) -> dict[str, int]:
    return {name: place for place, name in enumerate(dict.fromkeys(names))}


def file_name(column: str, value: str) -> str:
    """A cell that names a file or folder. It must not lead out of the data folder."""
    if not value:
        raise ValueError(f"{column} is blank; fill it in")
    if value in (".", "..") or len(value.encode()) > 200 or any(c in value for c in "/\\\0"):
        raise ValueError(f"{column} {value!r} names a file; keep it short and without slashes")
    return value
