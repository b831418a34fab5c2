"""A variable that is coded, and what each of a lab's codes means for it."""

import functools
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Literal, Self

from thinslice.annotation.mapping import ANY, CodeTable, TierMapping, listed
from thinslice.core.errors import InputError
from thinslice.core.tables.rows import NARROW_SIGNS

Value = str | float
"""An option's text, a number on a scale, or an open question's words."""


class NoValue(Enum):
    """Why a code gives a variable no value."""

    IGNORED = auto()
    UNUSABLE = auto()
    BLANK = auto()
    UNKNOWN = auto()


@dataclass(frozen=True)
class Variable:
    """A category, a rating scale, or with neither options nor a scale, an open description."""

    name: str
    """What it is called: a codebook question's id."""
    options: tuple[str, ...] = ()
    """A category's options."""
    scale: tuple[int, int] | None = None
    """A scale's lowest and highest number."""
    mapping: TierMapping = field(default_factory=TierMapping)
    """Where it is in the lab's files."""

    def __post_init__(self) -> None:
        for meaning in [*self.mapping.codes.values(), self.mapping.uncoded]:
            if meaning is not None and self._value_called(meaning) is None:
                raise InputError(
                    f"{self.name}: codes or uncoded has {meaning!r}, which is no answer to it. "
                    f"Use {self.answers}."
                )
        if self.rule == "mean" and not self.scale:
            raise InputError(f'{self.name}: the rule "mean" is for scales. Use "most" or "any".')
        if self.rule == "any" and self.uncoded is None:
            raise InputError(
                f'{self.name}: the rule "any" needs uncoded, the answer for a window in which '
                "nothing occurs. Add it."
            )

    @property
    def is_open(self) -> bool:
        """Whether any words are an answer."""
        return not self.options and not self.scale

    @property
    def rule(self) -> Literal["most", "mean", "any"]:
        """What makes a window's code."""
        return self.mapping.rule or ("mean" if self.scale else "most")

    @property
    def uncoded(self) -> Value | None:
        """What unmarked time stands for, if anything."""
        return None if self.mapping.uncoded is None else self._value_called(self.mapping.uncoded)

    @property
    def answers(self) -> str:
        """What it takes, for messages."""
        if self.scale:
            return f"a number from {self.scale[0]} to {self.scale[1]}"
        return f"one of {listed(self.options)}"

    def for_a_model(self) -> Self:
        """The variable as a model's tier has it: in its own answers, and blank without one."""
        return replace(self, mapping=TierMapping(unusable=[""]))

    def meaning_of(self, code: str) -> Value | NoValue:
        """What a lab's code stands for: as the mapping says, as it reads, or as `*` does."""
        # Any words read as an open answer, but not where the mapping shows them to be codes.
        is_readable = code and not (self.is_open and (self.mapping.codes or self._mapped.get(ANY)))
        as_it_reads = self._value_called(code) if is_readable else None
        for meaning in (self._mapped.get(code), as_it_reads, self._mapped.get(ANY)):
            if meaning is not None:
                return meaning
        return NoValue.UNKNOWN if code else NoValue.BLANK

    @functools.cached_property
    def _mapped(self) -> CodeTable[Value | NoValue | None]:
        meanings: dict[str, Value | NoValue | None] = {
            code: self._value_called(answer) for code, answer in self.mapping.codes.items()
        }
        meanings |= dict.fromkeys(self.mapping.ignore, NoValue.IGNORED)
        meanings |= dict.fromkeys(self.mapping.unusable, NoValue.UNUSABLE)
        return CodeTable(meanings)

    @functools.cached_property
    def _options(self) -> CodeTable[str]:
        return CodeTable({option: option for option in self.options})

    def _value_called(self, text: str) -> Value | None:
        if self.options:
            return self._options.get(text)
        if not self.scale:
            return text
        try:
            number = float(text.translate(NARROW_SIGNS).replace(",", "."))
        except ValueError:
            return None
        return number if self.scale[0] <= number <= self.scale[1] else None
