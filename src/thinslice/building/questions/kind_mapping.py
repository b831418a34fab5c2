"""Which of a lab's tiers hold each kind of annotation. docs/mapping.md describes the file."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import AfterValidator

from thinslice.annotation.coders import CodedTier
from thinslice.annotation.mapping import Name, Names, TierChoice, TierMapping
from thinslice.annotation.variables import Variable
from thinslice.building.questions.annotations import KINDS, STATES, kind_called
from thinslice.core.stored import check_version
from thinslice.core.tables.settings import read_settings, read_toml, strictly

FORMAT_VERSION = 1


def _known_kind(name: str) -> str:
    if kind := kind_called(name):
        return kind
    raise ValueError(f"is {name!r}; use {', '.join(KINDS)}")


@strictly
@dataclass(frozen=True, kw_only=True)
class KindTiers(TierChoice):
    """The tiers that hold one kind of annotation."""

    kind: Annotated[str, AfterValidator(_known_kind)]
    """One of `KINDS`."""

    def __post_init__(self) -> None:
        if self.uncoded and self.kind not in STATES:
            raise ValueError(f"has uncoded, which is only for {', '.join(STATES)}; remove it")


@strictly
@dataclass(frozen=True, kw_only=True)
class KindMapping:
    """A file for `build questions --mapping`."""

    format_version: int = FORMAT_VERSION
    """The version of this file's format."""
    tiers: list[KindTiers] = field(default_factory=list)
    """Where each kind is. A tier that is called like a kind needs no entry."""
    people: dict[Name, Name] = field(default_factory=dict)
    """What those look like who are in every video, by their names in the annotations."""
    key_coders: Names = field(default_factory=list)
    """Whose annotations the questions are made from where coders compete, best first."""


class Use(NamedTuple):
    """A tier, as annotations of one kind."""

    tier: CodedTier
    """The tier, with its person as its participant."""
    kind: Variable
    """The kind, with how the tier's codes are to be read."""


def read_mapping(path: Path | None) -> KindMapping:
    """Read and check a mapping. Without a file, only tiers that are called like a kind are used."""
    if path is None:
        return KindMapping()
    if isinstance(version := read_toml(path).get("format_version"), int):
        check_version(path, version, FORMAT_VERSION)
    return read_settings(path, KindMapping)


def uses_of(tiers: Sequence[CodedTier], mapping: KindMapping) -> tuple[list[Use], list[CodedTier]]:
    """The tiers that hold a kind, and those that do not."""
    uses = []
    for entry in mapping.tiers:
        settings = {key: value for key, value in vars(entry).items() if key != "kind"}
        kind = Variable(entry.kind, mapping=TierMapping(**settings))
        for tier in entry.required_from(tiers, entry.kind):
            person = tier.participant or entry.participant or ""
            uses.append(Use(replace(tier, participant=person), kind))

    mapped = {use.tier.origin for use in uses}
    unused = []
    for tier in tiers:
        if tier.origin in mapped:
            continue
        # Its name may be its kind, and then its person follows an @ or is its participant.
        name, _, person = tier.plain_name.partition("@")
        if kind_name := kind_called(name):
            of_person = replace(tier, participant=person or tier.participant)
            uses.append(Use(of_person, Variable(kind_name)))
        elif tier.annotations:
            unused.append(tier)
    return uses, unused
