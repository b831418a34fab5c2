"""Which of a lab's tiers hold a variable, and what the codes on them stand for."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Generic, Literal, TypeVar

from pydantic import AfterValidator, Field

from thinslice.annotation.coders import CodedTier, is_model
from thinslice.annotation.records import Annotation
from thinslice.core.errors import InputError, abridged
from thinslice.core.names import caseless, composed
from thinslice.core.tables.settings import OneOrMore, strictly

ANY = "*"
FROM_TIER = "tier"
MAX_NAMES_LISTED = 40
MAX_WILDCARDS = 4  # Matching slows down steeply with each.
WILDCARD = re.compile(r"(\*\*/|\*+|\{[^{}]*\})")  # **/, * or {coder}

Entry = TypeVar("Entry")


def pattern_with(*names: str) -> AfterValidator:
    """Annotates a text as a pattern, in which `*` and each `{name}` stand for any text."""

    def checked(pattern: str) -> str:
        wildcards = WILDCARD.findall(pattern)
        allowed = [f"{{{name}}}" for name in names]
        for wildcard in wildcards:
            is_allowed = wildcard in allowed and pattern.count(wildcard) == 1
            if wildcard.startswith("{") and not is_allowed:
                raise ValueError(f"has {wildcard}; it takes {' and '.join(allowed)}, once each")
        if len(wildcards) > MAX_WILDCARDS:
            raise ValueError(f"has more than {MAX_WILDCARDS} of * and {{...}}; spell more out")
        return pattern

    return AfterValidator(checked)


Name = Annotated[str, Field(pattern=r"\S")]
Names = Annotated[list[Name], OneOrMore]
Texts = Annotated[list[Annotated[str, Field(coerce_numbers_to_str=True)]], OneOrMore]
TierPattern = Annotated[Name, pattern_with("coder", "participant")]
Meaning = Annotated[Name, Field(coerce_numbers_to_str=True)]


@strictly
@dataclass(frozen=True, kw_only=True)
class TierChoice:
    """Where a variable is in a lab's files, and how its codes are to be read."""

    tier: Annotated[list[TierPattern], OneOrMore] = field(default_factory=list)
    """Its tiers; by default, its own name. `*`, `{coder}` and `{participant}` are any text."""
    participant: Name | None = None
    """Whose annotations to take, where a tier is about several people."""
    code_from: Name | None = None
    """Which of an annotation's named codes to read, or `tier`. By default, its text."""
    codes: dict[str, Meaning] = field(default_factory=dict)
    """What each of the lab's codes stands for. `*` is any other code."""
    ignore: Texts = field(default_factory=list)
    """Codes that are about something else, and count as unmarked time. `*` is any other code."""
    uncoded: Meaning | None = None
    """The option that unmarked time stands for. Without it, such time is unknown."""
    unusable: Texts = field(default_factory=list)
    """Codes that say that the coder could not tell, such as `off camera`."""

    def required_from(self, tiers: Sequence[CodedTier], own_name: str) -> list[CodedTier]:
        """As `chosen_from`, but refuses a tier or a named code that none of the files has."""
        chosen = self.chosen_from(tiers, own_name)
        if not chosen and self.tier and not all(is_model(tier.coder) for tier in tiers):
            about = f" about {self.participant}" if self.participant else ""
            raise InputError(
                f"{own_name}: no file has a tier {listed(self.tier)}{about}. {tiers_listed(tiers)}."
            )
        self._check_code_from(chosen, own_name)
        return chosen

    def chosen_from(self, tiers: Iterable[CodedTier], own_name: str) -> list[CodedTier]:
        """The tiers that it names, each with the coder and participant that its name gives.

        A model's tier has the variable's own name, whatever the lab's are called.
        """
        by_own_name = [re.compile(re.escape(composed(own_name)), re.IGNORECASE)]
        by_pattern = [pattern_regex(pattern) for pattern in self.tier] or by_own_name
        by_models, by_people = [], []
        for tier in tiers:
            if is_model(tier.coder):
                if _first_match(by_own_name, tier):
                    by_models.append(tier)
            elif match := _first_match(by_pattern, tier):
                names = match.groupdict()
                coder = names.get("coder", tier.coder)
                participant = names.get("participant", tier.participant)
                by_people.append(replace(tier, coder=coder, participant=participant))
        return [*self._about_participant(by_people), *by_models]

    def _about_participant(self, tiers: list[CodedTier]) -> list[CodedTier]:
        """The participant's tiers, and all those of a file that says of none whom it is about."""
        if self.participant is None:
            return tiers
        naming_people = {tier.path for tier in tiers if tier.participant}
        return [
            tier
            for tier in tiers
            if tier.path not in naming_people or plain(tier.participant) == plain(self.participant)
        ]

    def code_of(self, annotation: Annotation, tier: CodedTier) -> str:
        """The lab's code on an annotation; empty if it has none."""
        if self.code_from is None:
            return annotation.text.strip()
        for name, code in annotation.codes.items():
            if plain(name) == plain(self.code_from):
                return code.strip()
        return tier.plain_name if plain(self.code_from) == FROM_TIER else ""

    def _check_code_from(self, tiers: Sequence[CodedTier], own_name: str) -> None:
        """Refuse a `code_from` that no annotation on these tiers has."""
        marks = [mark for tier in tiers if not is_model(tier.coder) for mark in tier.annotations]
        names = [*(name for mark in marks for name in mark.codes), FROM_TIER]
        if marks and self.code_from and plain(self.code_from) not in map(plain, set(names)):
            raise InputError(
                f"{own_name}: code_from is {self.code_from!r}, which no annotation in "
                f"{tiers[0].place} has. Choose from {listed(names)}, or leave it out for the text."
            )


@strictly
@dataclass(frozen=True, kw_only=True)
class TierMapping(TierChoice):
    """A choice of tiers, and how their timed codes become one code for each window."""

    within: TierPattern | None = None
    """A tier that marks the stretches that were coded, where those are not the whole recording."""
    rule: Literal["most", "mean", "any"] | None = None
    """What makes a window's code. By default `most` for a category, and `mean` for a scale."""
    coverage: Annotated[float, Field(ge=0, le=1)] | None = None
    """The share of a window that must be known for it to get a code. By default, half."""


def plain(name: str) -> str:
    """A code or name without differences of letter case or spacing."""
    return " ".join(caseless(name).split())


class CodeTable(Generic[Entry]):
    """Looks up a code as it is written, or else in another letter case or spacing."""

    def __init__(self, entries: Mapping[str, Entry]) -> None:
        self._entries = {plain(code): entry for code, entry in entries.items()} | dict(entries)

    def get(self, code: str) -> Entry | None:
        """The code's entry, if it has one."""
        return self._entries.get(code if code in self._entries else plain(code))


def listed(names: Iterable[str]) -> str:
    """The distinct names, quoted, for a message that says what a file has."""
    return abridged([repr(name[:60]) for name in dict.fromkeys(names)], MAX_NAMES_LISTED) or "none"


def tiers_listed(tiers: Iterable[CodedTier]) -> str:
    """The tiers' names for a message, and their participants if they have any."""
    tiers = list(tiers)
    sentence = f"The files have the tiers {listed(tier.name for tier in tiers)}"
    if participants := [tier.participant for tier in tiers if tier.participant]:
        return f"{sentence}, and the participants {listed(participants)}"
    return sentence


def pattern_regex(pattern: str, character: str = ".") -> re.Pattern[str]:
    """`gaze_{coder}` as `gaze_(?P<coder>.+?)`, in any letter case. `character` is for the dot."""
    parts = []
    for part in WILDCARD.split(composed(pattern).strip()):
        if not WILDCARD.fullmatch(part):
            parts.append(re.escape(part))
        elif part.startswith("{"):
            parts.append(f"(?P<{part[1:-1]}>{character}+?)")
        else:
            parts.append("(?:.*/)?" if part == "**/" else f"{character}*")
    return re.compile("".join(parts), re.IGNORECASE)


def _first_match(patterns: Sequence[re.Pattern[str]], tier: CodedTier) -> re.Match[str] | None:
    """How the tier's name fits a pattern, with its coder's name in it or without."""
    names = (composed(tier.name), tier.plain_name)
    matches = (pattern.fullmatch(name) for pattern in patterns for name in names)
    return next(filter(None, matches), None)
