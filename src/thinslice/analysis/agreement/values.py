"""A variable's kind, and what each text that was given for it stands for."""

import math
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from thinslice.analysis.agreement.records import KINDS, Choices, Kind, Rating, is_among
from thinslice.analysis.agreement.screening import (
    DASHES,
    LONGEST_SHORT_SCALE,
    NO_RATING,
    is_declared_missing,
    mostly_numbers,
    number_in,
)
from thinslice.annotation.mapping import plain
from thinslice.annotation.unmapped import UNMARKED
from thinslice.annotation.variables import NoValue, Variable
from thinslice.core.errors import InputError, abridged, bulleted

LARGEST_NUMBER = 1e15
MISSING_MARKERS = (-9999, -999, -99, -88, -9, 88, 99, 888, 999, 9999)
"""Numbers that statistics packages are often told to read as missing."""
NO_NUMBER = {"none", UNMARKED}
"""These are codes among words, and missing on a scale."""


@dataclass(slots=True)
class Values:
    """How a variable's texts are read."""

    kind: Kind
    """Whether they are categories, ranks or numbers on a scale."""
    by_text: dict[str, float] = field(default_factory=dict)
    """Each text's number, or its place among `categories`; NaN if it is no rating."""
    categories: list[str] = field(default_factory=list)
    """The categories that were used, in order; none for a scale."""
    notes: list[str] = field(default_factory=list)
    """What was inferred or merged."""


def values_of(
    name: str, ratings: Sequence[Rating], defined: Variable | None, choices: Choices
) -> Values:
    """Read a variable's texts. Its kind is the user's, or the codebook's, or else inferred."""
    counts = Counter(rating.text for rating in ratings)
    nulls = NO_RATING - DASHES if "+" in counts else NO_RATING  # Beside a plus, it is a minus.
    meanings = {text: _meaning(text, defined, choices, nulls) for text in counts}
    given = {text: meaning for text, meaning in meanings.items() if meaning is not None}
    if defined and (unknown := [t for t, m in given.items() if m is NoValue.UNKNOWN]):
        fix = " If these are your lab's codes, say what each stands for in the codebook's codes."
        raise _refusal(f"{name} takes {defined.answers}", unknown, ratings, fix)
    texts = {text: str(meaning) for text, meaning in given.items()}

    chosen = next((kind for key, kind in choices.kinds.items() if is_among(key, [name])), None)
    kind = _kind(name, chosen, defined, Counter({texts[text]: counts[text] for text in texts}))
    values = Values(kind, dict.fromkeys(counts, math.nan))
    if kind == "category":
        _read_categories(values, texts, defined)
        return values
    numbers = {text: number_in(texts[text]) for text in texts if text.casefold() not in NO_NUMBER}
    if words := [text for text, n in numbers.items() if n is None or abs(n) > LARGEST_NUMBER]:
        fix = f" If these are categories, give --kind {name}=category."
        raise _refusal(f"{name} is a scale, so it takes numbers", words, ratings, fix)
    values.by_text |= {text: number for text, number in numbers.items() if number is not None}
    if not defined:
        points = sorted({number for number in numbers.values() if number is not None})
        values.notes += _doubts(name, points, is_inferred=chosen is None)
    return values


def _meaning(
    text: str, defined: Variable | None, choices: Choices, nulls: Collection[str]
) -> str | float | NoValue | None:
    """What a text stands for under the codebook; `None` if it stands for no rating."""
    if not text or is_declared_missing(text, choices.missing):
        return None
    is_null = text.casefold() in nulls
    if defined is None:
        return None if is_null else text
    meaning = defined.for_a_model().meaning_of(text)  # The lab's own codes are mapped already.
    is_unknown = meaning is NoValue.UNKNOWN
    return None if is_unknown and (is_null or text == "None") else meaning


def _kind(name: str, chosen: str | None, defined: Variable | None, counts: Counter[str]) -> Kind:
    if chosen is not None:
        if chosen not in KINDS:
            raise InputError(f"--kind {name}={chosen} is no kind. Choose from {', '.join(KINDS)}.")
        return chosen
    if defined:
        return "scale" if defined.scale else "category"
    points = {number_in(text) for text in counts if text.casefold() not in NO_NUMBER}
    is_yes_or_no = points <= {0, 1}
    numbers = sum(count for text, count in counts.items() if number_in(text) is not None)
    return "scale" if 2 * numbers > counts.total() and not is_yes_or_no else "category"


def _read_categories(values: Values, texts: Mapping[str, str], defined: Variable | None) -> None:
    """Number the categories, in the codebook's order or else by number and alphabet."""
    if not defined and mostly_numbers(set(texts.values()) - {"None"}):  # As Python writes a gap.
        texts = {text: meaning for text, meaning in texts.items() if meaning != "None"}
    spellings: dict[str | float, list[str]] = {}
    for text, meaning in texts.items():
        number = number_in(meaning)
        key: str | float = meaning
        if not defined:
            key = _spelling(meaning) if number is None else number
        spellings.setdefault(key, []).append(text)

    options = defined.options if defined else ()

    def place(key: str | float) -> tuple[float, float, str]:
        rank = options.index(key) if key in options else len(options)
        number = number_in(str(key))
        return rank, math.inf if number is None else number, str(key)

    merged = []
    for category, key in enumerate(sorted(spellings, key=place)):
        values.categories.append(texts[spellings[key][0]].removesuffix(".0"))
        values.by_text |= dict.fromkeys(spellings[key], category)
        if len(spellings[key]) > 1 and isinstance(key, str) and not defined:
            merged.append(" = ".join(spellings[key]))
    if merged:
        values.notes.append(f"These spellings count as one code: {abridged(merged)}.")


def _spelling(code: str) -> str:
    """The same for codes that differ only in case, spacing, letters' width or a full stop."""
    return plain(unicodedata.normalize("NFKC", code).removesuffix("."))


def _doubts(name: str, points: Sequence[float], *, is_inferred: bool) -> list[str]:
    """Where numbers that no codebook describes may not be what they seem."""
    doubts = []
    usual = [abs(point) for point in points if point not in MISSING_MARKERS]
    far = [p for p in points if usual and p in MISSING_MARKERS and abs(p) > 3 * max(usual)]
    if usual and points[0] in MISSING_MARKERS and points[0] < 0 <= points[1]:
        far = sorted({points[0], *far})
    if far:
        markers = ",".join(f"{point:g}" for point in far)
        doubts.append(
            f"{markers} lies far from the other values, and counts as a rating. If it marks a "
            f"missing one, give --missing={markers}."
        )
    are_whole = all(point.is_integer() for point in points)
    if is_inferred and are_whole and 2 < len(points) <= LONGEST_SHORT_SCALE:
        doubts.append(
            "Its numbers are taken as a scale with equal steps. If they stand for categories or "
            f"ranks, give --kind {name}=category or --kind {name}=ordinal."
        )
    return doubts


def _refusal(rule: str, texts: Sequence[str], ratings: Sequence[Rating], fix: str) -> InputError:
    wrong = set(texts)
    faults = [f"{r.place}: {r.rater} has {r.text!r}" for r in ratings if r.text in wrong]
    advice = f"Correct these, or give --missing={texts[0]!r} to leave such ratings out.{fix}"
    return InputError(bulleted(f"{rule}. {advice}", faults))
