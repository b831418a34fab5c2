"""What every benchmark is once read: clips, questions and the rules for scoring them."""

import hashlib
import shlex
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from thinslice.benchmarks.definition import Definition
from thinslice.benchmarks.rules import Rules
from thinslice.core.console import log
from thinslice.core.errors import InputError, abridged, bulleted
from thinslice.core.files import file_digest
from thinslice.core.records import Clip, Question

MAX_VALUES_LISTED = 40
BAD_ROWS_SKIPPED = "bad rows skipped"


@dataclass(frozen=True, slots=True, kw_only=True)
class Draw:
    """How much of a set a sample holds. The set is the questions that passed the filters."""

    questions: int
    """How many questions were drawn."""
    of_questions: int
    """How many there were to draw from."""
    clips: int
    """How many clips they ask about."""
    of_clips: int
    """How many clips the set has."""
    sources: int
    """How many sources those are from."""
    of_sources: int
    """How many sources the set has."""
    source_imbalance: float
    """0 if every source gave just its share of the clips, and 1 if no more nearly than chance."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Benchmark:
    """One split of a benchmark, as read from a data folder, and the part of it to ask."""

    rules: Rules
    """How it is run, scored and titled."""
    folder: Path
    """The data folder."""
    table: Path
    """The file in that folder that holds the questions."""
    split: str | None = None
    """The split's name; `None` for the usual one."""
    clips: Mapping[str, Clip]
    """The clips by id."""
    questions: tuple[Question, ...]
    """Every question that could be read, in the table's order."""
    rows: Mapping[str, int] = field(default_factory=dict)
    """Each question's row in `table`, for messages."""
    faults: tuple[str, ...] = ()
    """What is wrong with the rows that could not be read, and are left out."""
    revision: str | None = None
    """The Hub commit, for a folder that `fetch` made."""
    unavailable: Mapping[str, str] = field(default_factory=dict)
    """Why `fetch` could not get a source that is still missing."""
    is_public: bool = False
    """True only for media that `fetch` took from a release that anyone may download."""
    selection: frozenset[str] | None = None
    """Ids of the questions to ask; `None` for all."""
    filters: Mapping[str, object] = field(default_factory=dict)
    """How the selection was made, for the run's record."""
    draw: Draw | None = None
    """What the selection holds of the set, if it is a sample."""
    keyframe_faults: Mapping[str, str] = field(default_factory=dict)
    """Why a clip has no keyframe, though its rows give one. Only a run that uses it is refused."""
    set_file: Path | None = None
    """The TOML file that maps the table, if one does."""
    definition: Definition = field(default_factory=Definition, compare=False, repr=False)
    """What read it. `load_benchmark` fills this in."""

    @property
    def selected(self) -> list[Question]:
        """The questions to ask, clip by clip, with one source's clips together."""
        source_order = _first_seen(clip.source for clip in self.clips.values())
        clip_order = _first_seen(self.clips)

        def place(question: Question) -> tuple[int, int]:
            return source_order[self.source_of(question)], clip_order[question.clip_id]

        chosen = [q for q in self.questions if self.selection is None or q.id in self.selection]
        return sorted(chosen, key=place)

    @property
    def is_blind(self) -> bool:
        """Whether the references are in a private key that has not been given."""
        return self.rules.key_withheld and self.is_keyless

    @property
    def is_keyless(self) -> bool:
        """Whether no question has a reference."""
        return all(question.reference is None for question in self.questions)

    @property
    def content_hash(self) -> str:
        """Changes whenever the questions may have."""
        of_files = data_hash(self.table, self.set_file)
        if not self.rules.is_codebook:
            return of_files
        # A codebook asks other questions in another folder. Its key may change within a run.
        return hashlib.sha256(" ".join([of_files, *self.clips]).encode()).hexdigest()

    @property
    def as_arguments(self) -> str:
        """How to name it in a command."""
        if self.set_file and self.set_file.parent == self.folder:
            return shlex.quote(str(self.set_file))
        return shlex.join([str(self.set_file or self.rules.name), "--data", str(self.folder)])

    def source_of(self, question: Question) -> str:
        """The recording or dyad that a question asks about."""
        return self.clips[question.clip_id].source

    def counts(self) -> dict[str, int]:
        """How many questions, clips and sources it has, and how many questions of each tag."""
        counts = {
            "questions": len(self.questions),
            "clips": len(self.clips),
            "sources": len({clip.source for clip in self.clips.values()}),
        }
        for tag in self.rules.breakdowns:
            values = Counter(question.tags.get(tag, "") for question in self.questions)
            counts |= {f"{tag} {value}": values[value] for value in sorted(values) if value}
        return counts

    def matches_card(self) -> bool | None:
        """Whether it has the counts that its card states; `None` if the card states none."""
        stated = self.rules.card_counts.get(self.split)
        return stated.items() <= self.counts().items() if stated else None

    def select(self, limit: int | None = None, **tags: str | Collection[str]) -> Self:
        """Keep the questions whose tags have one of the given values, then the first `limit`."""
        return self.where(tags, limit)

    def where(self, tags: Mapping[str, str | Collection[str]], limit: int | None = None) -> Self:
        """As `select`, for tags whose names cannot be keywords."""
        if limit is not None and limit < 1:
            raise InputError(f"--limit is {limit}; it must be 1 or more.")
        chosen = self.selected
        filters = dict(self.filters)
        if limit:
            filters["limit"] = limit
        for tag, values in tags.items():
            if values:
                wanted = self._spellings(tag, [values] if isinstance(values, str) else values)
                filters[tag] = sorted(wanted)
                chosen = [question for question in chosen if question.tags.get(tag) in wanted]
        if not chosen:
            raise InputError(f"No question in {self.table} passes all of the filters. Drop one.")
        selection = frozenset(question.id for question in chosen[:limit])
        return replace(self, selection=selection, filters=filters)

    def _spellings(self, tag: str, values: Collection[str]) -> set[str]:
        """The tag's values in the table that these name, in any letter case."""
        present = {question.tags[tag] for question in self.questions if question.tags.get(tag)}
        spellings = set()
        for value in values:
            matching = {text for text in present if text.casefold() == value.casefold()}
            if not matching:
                listed = abridged(sorted(present), MAX_VALUES_LISTED)
                tags = ", ".join(self.rules.breakdowns) or "none"
                fix = (
                    f"Choose from {listed}." if present else f"Drop that filter; its tags: {tags}."
                )
                raise InputError(f"{self.table} has no {tag} {value!r}. {fix}")
            spellings |= matching
        return spellings

    def without_faults(self, *, skip: bool = False) -> Self:
        """Refuse bad rows or, with `skip`, go on without them and record how many there were."""
        if self.faults and self.rules.is_codebook and not (skip and self.questions):
            fix = (
                "Replace them, or leave them out with --skip-bad-rows"
                if self.questions
                else "Replace them"
            )
            heading = f"{self.table} names recordings that cannot be coded. {fix}:"
            raise InputError(bulleted(heading, self.faults))
        if self.faults and not skip:
            raise InputError(bulleted(f"{self.table} has rows to correct:", self.faults))
        if not self.questions:
            raise InputError(f"{self.table} has no usable row under its header. Add one.")
        if not self.faults:
            return self
        what = "recordings" if self.rules.is_codebook else "rows"
        log.warning(bulleted(f"These {what} of {self.table} are left out:", self.faults))
        return replace(self, filters={**self.filters, BAD_ROWS_SKIPPED: len(self.faults)})

    def require_references(self, purpose: str) -> None:
        """Refuse a set that has no answer key. `purpose` is what the key is needed for."""
        if self.is_keyless:
            raise no_key_error(self.set_file or self.folder, self.rules, purpose)


def no_key_error(what: object, rules: Rules, purpose: str) -> InputError:
    """The error for a set or run that lacks the answer key that `purpose` needs."""
    if rules.key_withheld:
        return InputError(
            f"{what} is of a blind set, and has no answers to go by. Give --key FILE."
        )
    if rules.is_codebook:
        return InputError(
            f"{what} has no answer key, which {purpose} needs. Name your coders' files with "
            "annotations in the codebook. Without them, use score, export, report or agreement."
        )
    return InputError(
        f"{what} has no answer key, which {purpose} needs. In a set file, name its column with "
        "answer or answer_index. Without one, use score, export or report."
    )


def data_hash(table: Path, set_file: Path | None = None) -> str:
    """The SHA-256 of a table of questions or, with a set file, of both files' hashes."""
    if set_file is None:
        return file_digest(table)
    return hashlib.sha256(f"{file_digest(table)} {file_digest(set_file)}".encode()).hexdigest()


def _first_seen(names: Iterable[str]) -> dict[str, int]:
    return {name: place for place, name in enumerate(dict.fromkeys(names))}
