"""Set each variable's ratings out as items × raters."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from thinslice.analysis.agreement.models import as_model
from thinslice.analysis.agreement.records import Choices, Item, Kind, Rating, is_among
from thinslice.analysis.agreement.screening import MAX_CATEGORIES, given_in, is_free_text
from thinslice.analysis.agreement.sources import Gathered, gather
from thinslice.analysis.agreement.values import Values, values_of
from thinslice.annotation.coders import MODEL_PREFIX, is_model
from thinslice.annotation.variables import Variable
from thinslice.core.errors import InputError, abridged, bulleted
from thinslice.core.names import caseless
from thinslice.core.tables.header import loosely
from thinslice.stats.intervals import Floats

MAX_CELLS = 25_000_000
"""The most items times raters of one variable."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Panel:
    """One variable's ratings of the items that at least two raters rated."""

    name: str
    """The variable."""
    kind: Kind
    """Whether it has categories, ranks or a scale."""
    categories: Sequence[str]
    """Its categories in order; none unless it is of that kind."""
    raters: Sequence[str]
    """The people, and then the models."""
    items: Sequence[Item]
    """What they rated."""
    ratings: Floats
    """Items × raters: a scale's number or a category's place, and NaN where there is none."""
    blanks: dict[str, int]
    """How many ratings each rater left blank, or as a model failed to give."""
    lone_items: int
    """How many further items have only one rating."""
    notes: Sequence[str]
    """What was inferred, merged or left out."""

    @property
    def is_given(self) -> NDArray[np.bool_]:
        """Items × raters: whether there is a rating."""
        return ~np.isnan(self.ratings)

    @property
    def coders(self) -> list[int]:
        """The places of the raters who are people."""
        return [place for place, rater in enumerate(self.raters) if not is_model(rater)]

    @property
    def models(self) -> list[int]:
        """The places of the raters that are models."""
        return [place for place, rater in enumerate(self.raters) if is_model(rater)]


@dataclass(frozen=True, slots=True)
class Panels:
    """The variables that can be compared."""

    panels: Sequence[Panel]
    """A panel for each."""
    notes: Sequence[str]
    """How the sources were read, and which variables are left out."""
    files: Sequence[Path]
    """The files that were read."""


class NothingToCompareError(InputError):
    """The sources were read, but no variable has two raters of the same items."""


class _NotComparableError(Exception):
    """A variable has no agreement to measure, for the reason given."""


def read_panels(sources: Sequence[Path], set_file: Path | None, choices: Choices) -> Panels:
    """Read the sources, and keep each variable on which two raters rated the same items."""
    gathered = gather(sources, set_file, choices)
    notes = list(gathered.notes)
    ratings = _with_chosen_raters(gathered.ratings, choices, notes)
    panels, reasons = [], defaultdict(list)
    for name, defined, of_variable in _by_variable(ratings, gathered, choices):
        settled = _with_stated_kind(of_variable[0].variable, gathered, choices)
        try:
            panels.append(_panel(name, of_variable, defined, settled))
        except _NotComparableError as reason:
            reasons[str(reason)].append(name)
    notes += [f"Not compared, as {why}: {abridged(names, 12)}." for why, names in reasons.items()]
    if not panels:
        raise NothingToCompareError(
            bulleted(
                "There is nothing to compare: that takes two raters of the same items, on a "
                "variable of the same name. Add a source, or name the columns with --column, "
                "--rater or --variable. Annotation files must link the same video, or have names "
                "such as visit1_anna and visit1_ben.",
                notes,
            )
        )
    return Panels(panels, notes, gathered.files)


def _with_stated_kind(variable: str, gathered: Gathered, choices: Choices) -> Choices:
    """The user's choices, with the kind that a study's export states where they give none."""
    if variable not in gathered.kinds or is_among(variable, list(choices.kinds)):
        return choices
    return replace(choices, kinds={**choices.kinds, variable: gathered.kinds[variable]})


def _with_chosen_raters(
    ratings: Sequence[Rating], choices: Choices, notes: list[str]
) -> list[Rating]:
    """The ratings of the raters who are wanted, with one spelling for each, and models marked."""
    spellings: dict[str, list[str]] = defaultdict(list)
    for rater in dict.fromkeys(rating.rater for rating in ratings):
        spellings[caseless(rater)].append(rater)
    if merged := [" = ".join(alike) for alike in spellings.values() if len(alike) > 1]:
        notes.append(f"These spellings count as one rater: {abridged(merged)}.")
    bare = {alike[0]: alike[0].removeprefix(MODEL_PREFIX).strip() for alike in spellings.values()}
    _check_known("--rater", choices.raters, [*bare.values(), *bare])
    _check_known("--model", choices.models, [*bare.values(), *bare])

    names: dict[str, str] = {}
    for alike in spellings.values():
        name = alike[0]
        if choices.raters and not any(is_among(n, choices.raters) for n in (name, bare[name])):
            continue
        if is_among(name, [*choices.models, "model"]):
            name = as_model(name)
        names |= dict.fromkeys(alike, name)
    return [
        rating
        if names[rating.rater] == rating.rater
        else rating._replace(rater=names[rating.rater])
        for rating in ratings
        if rating.rater in names
    ]


def _by_variable(
    ratings: Sequence[Rating], gathered: Gathered, choices: Choices
) -> Iterator[tuple[str, Variable | None, list[Rating]]]:
    """Each variable that is wanted, with its definition in the codebook and its ratings."""
    keys = {name: loosely(name) for name in dict.fromkeys(rating.variable for rating in ratings)}
    _check_known("--variable", choices.variables, list(keys))
    _check_known("--kind", list(choices.kinds), list(keys))
    by_key: dict[str, list[Rating]] = defaultdict(list)
    for rating in ratings:
        by_key[keys[rating.variable]].append(rating)
    for of_variable in by_key.values():
        defined = gathered.catalogue.variable(of_variable[0].variable)
        name = defined.name if defined else of_variable[0].variable
        if choices.variables and not is_among(name, choices.variables):
            continue
        modalities = list(dict.fromkeys(filter(None, (r.modality for r in of_variable))))
        if len(modalities) < 2:
            yield name, defined, of_variable
            continue
        for modality in modalities:  # A run is compared with the raters of each.
            shown_so = [rating for rating in of_variable if rating.modality in (modality, "")]
            yield f"{name} ({modality})", defined, shown_so


def _check_known(flag: str, names: Sequence[str], known: Sequence[str]) -> None:
    for name in names:
        if not is_among(name, known):
            listed = abridged(list(dict.fromkeys(known)), 20)
            raise InputError(f"{flag} names {name!r}, and the sources have {listed}.")


def _panel(
    name: str, ratings: Sequence[Rating], defined: Variable | None, choices: Choices
) -> Panel:
    if defined and defined.is_open:
        raise _NotComparableError("the answers are open descriptions")
    raters = sorted(dict.fromkeys(rating.rater for rating in ratings), key=is_model)
    if len(raters) < 2:
        raise _NotComparableError(f"only {raters[0]} rated them")
    is_vouched_for = defined or is_among(name, [*choices.variables, *choices.kinds])
    if not is_vouched_for and is_free_text(given_in([rating.text for rating in ratings])):
        raise _NotComparableError("they hold free text")
    values = values_of(ratings[0].variable, ratings, defined, choices)
    if len(values.categories) > MAX_CATEGORIES:
        raise _NotComparableError(f"they have over {MAX_CATEGORIES} categories, the limit")
    # In a fixed order, so that the order of the rows cannot move an interval.
    items = sorted({rating.item for rating in ratings}, key=lambda item: (str(item), repr(item)))
    if len(items) * len(raters) > MAX_CELLS:
        raise InputError(
            f"{name} has {len(items):,} items and {len(raters):,} raters; the limit is "
            f"{MAX_CELLS:,} for their product. Compare fewer at once."
        )
    table, blanks, repeats = _tabulate(name, ratings, values, items, raters)

    per_item = (~np.isnan(table)).sum(1)
    shared = np.flatnonzero(per_item > 1)
    if not len(shared):
        raise _NotComparableError(f"no item has two ratings ({_examples(ratings)})")
    takes_part = np.count_nonzero(~np.isnan(table[shared]), axis=0) > 0
    notes = list(values.notes)
    if repeats:
        notes.append(f"Ratings that are written twice count once: {abridged(repeats, 3)}.")
    if apart := [raters[place] for place in np.flatnonzero(~takes_part)]:
        notes.append(f"No item that anyone else rated has a rating by {abridged(apart)}.")
    return Panel(
        name=name,
        kind=values.kind,
        categories=values.categories,
        raters=[raters[place] for place in np.flatnonzero(takes_part)],
        items=[items[place] for place in shared],
        ratings=table[shared][:, takes_part],
        blanks=blanks,
        lone_items=int((per_item == 1).sum()),
        notes=notes,
    )


def _tabulate(
    name: str,
    ratings: Sequence[Rating],
    values: Values,
    items: Sequence[Item],
    raters: Sequence[str],
) -> tuple[Floats, dict[str, int], list[str]]:
    """Items × raters, each rater's count of blanks, and the places of ratings that are repeated."""
    rows = {item: place for place, item in enumerate(items)}
    columns = {rater: place for place, rater in enumerate(raters)}
    table = np.full((len(items), len(raters)), np.nan)
    firsts: dict[tuple[int, int], Rating] = {}
    blank_cells, repeats, conflicts = set(), [], []
    for rating in ratings:
        cell, value = (rows[rating.item], columns[rating.rater]), values.by_text[rating.text]
        if math.isnan(value):
            blank_cells.add(cell)
        elif (first := firsts.setdefault(cell, rating)) is rating:
            table[cell] = value
        elif table[cell] == value:
            repeats.append(rating.place)
        else:
            conflicts.append(
                f"{rating.rater} gives {rating.item} {first.text!r} in {first.place}, and "
                f"{rating.text!r} in {rating.place}"
            )
    if conflicts:
        heading = (
            f"{name} has two ratings by one rater of one item. Keep one, give a second pass a "
            "rater's name of its own, or name the right columns with --column rater=NAME and "
            "--column item=NAME."
        )
        raise InputError(bulleted(heading, conflicts))
    counts = Counter(column for _, column in blank_cells - firsts.keys())
    return table, {raters[column]: counts[column] for column in sorted(counts)}, repeats


def _examples(ratings: Sequence[Rating]) -> str:
    """An item of each of the first raters, to show how their names differ."""
    firsts: dict[str, Item] = {}
    for rating in ratings:
        firsts.setdefault(rating.rater, rating.item)
    return abridged([f"{rater} has {str(item)!r}" for rater, item in firsts.items()], 3)
