"""What a set file and runs know of the variables and items that other sources only name."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from thinslice.analysis.agreement.records import RESPONSE, Item, Rating
from thinslice.analysis.agreement.screening import NO_RATING
from thinslice.annotation.formats.naming import recording_name
from thinslice.annotation.variables import NoValue, Variable
from thinslice.core.names import caseless
from thinslice.core.records import VARIABLE, Question, TimeSpan
from thinslice.core.tables.header import loosely

ROUNDING_SECONDS = 1.0
"""How much of a recording's last window a table may lose by rounding its end."""


@dataclass(slots=True)
class Catalogue:
    """The questions that were asked, by what a table might call them."""

    variables: dict[str, Variable] = field(default_factory=dict)
    """A codebook's variables, by their loose names."""
    questions: dict[str, Question] = field(default_factory=dict)
    """The questions by their ids."""
    items: dict[str, Item] = field(default_factory=dict)
    """The item that each question's id stands for, and each window's."""

    def add(self, question: Question, source: str) -> None:
        """Take in a question about the recording `source`. What is already known stands."""
        self.questions.setdefault(question.id, question)
        item = self.items.setdefault(question.id, item_of(question, source))
        if not question.window:
            return
        self.items.setdefault(question.clip_id, item)
        name, wording = question.tags[VARIABLE], question.wording
        if self.variable(name) is None:
            scale = (wording.scale.first, wording.scale.last) if wording.scale else None
            options = () if scale else tuple(wording.option_texts)
            self.variables[loosely(name)] = Variable(name, options, scale)

    def variable(self, name: str) -> Variable | None:
        """The codebook's variable of this name, if there is one."""
        return self.variables.get(loosely(name))

    def answer_for(self, name: str, code: str) -> str:
        """A lab's code as the codebook maps it for a variable; empty if it is to be left out."""
        variable = self.variable(name) if self.variables else None
        if variable is None or not code:
            return code
        if code.casefold() in NO_RATING and code not in variable.mapping.codes:
            return code
        meaning = variable.meaning_of(code)
        if isinstance(meaning, NoValue):
            return code if meaning is NoValue.UNKNOWN else ""
        return str(meaning)


def item_of(question: Question, source: str) -> Item:
    """A codebook's question is about a window. Any other question is an item itself."""
    if window := question.window:
        return Item(source, start=window.start, end=window.end)
    return Item(source, question.id)


def variable_of(question: Question) -> str:
    """The variable that an answer to the question is a rating on."""
    return question.tags[VARIABLE] if question.window else RESPONSE


def windows_among(items: Iterable[Item]) -> dict[str, list[TimeSpan]]:
    """The windows of each recording, in order of time."""
    spans = defaultdict(set)
    for item in items:
        if item.recording and item.start is not None and item.end is not None:
            spans[item.recording].add((item.start, item.end))
    return {name: [TimeSpan(*span) for span in sorted(times)] for name, times in spans.items()}


def with_matched_items(ratings: Sequence[Rating], catalogue: Catalogue) -> list[Rating]:
    """The ratings, with one form for an item that one names by id and another by its times."""
    matcher = _ItemMatcher(catalogue, ratings)
    items = dict.fromkeys(rating.item for rating in ratings)
    changed = {item: match for item in items if (match := matcher.match(item)) != item}
    return [
        rating._replace(item=changed[rating.item]) if rating.item in changed else rating
        for rating in ratings
    ]


class _ItemMatcher:
    """Knows the items of the catalogue and of the ratings, by each name that they go by."""

    def __init__(self, catalogue: Catalogue, ratings: Sequence[Rating]) -> None:
        self._by_id = catalogue.items
        self._without_ending = functools.cache(recording_name)
        self._recordings: dict[str, str] = {}
        self._windows: dict[str, dict[float, set[Item]]] = defaultdict(lambda: defaultdict(set))
        for known in catalogue.items.values():
            self._recordings.setdefault(caseless(known.recording), known.recording)
            if known.start is not None:
                self._windows[known.recording][known.start].add(known)
        self._last_starts = {name: max(starts) for name, starts in self._windows.items()}

        # Letter case tells items apart only if some rater has rated both spellings.
        rated = {(rating.rater, rating.item.name) for rating in ratings}
        self._minds_case = len({(rater, caseless(name)) for rater, name in rated}) < len(rated)
        self._names: dict[str, str] = {}
        self._by_name: dict[str, set[Item]] = defaultdict(set)
        for name, known in catalogue.items.items():
            self._by_name[self._spelling(name)].add(known)
        for item in dict.fromkeys(rating.item for rating in ratings):
            if item.recording and not item.part:
                self._by_name[self._spelling(item.name or item.recording)].add(self._placed(item))

    def match(self, item: Item) -> Item:
        """The item in the fullest form that any source has for it."""
        if item.recording or not item.name:
            return self._placed(item)
        name = self._spelling(item.name)
        candidates = self._by_name.get(name, ())
        if item.start is None and len(candidates) == 1:
            return next(iter(candidates))._replace(part=item.part)
        if item.start is not None or caseless(name) in self._recordings:
            return self._placed(item._replace(recording=name, name=""))
        return item._replace(name=name)

    def _placed(self, item: Item) -> Item:
        """The one form of an item that has a recording or a time."""
        if item.name in self._by_id and (item.start is None or self._by_id[item.name].name):
            return self._by_id[item.name]._replace(part=item.part)
        recording = self._without_ending(item.recording)
        recording = self._recordings.setdefault(caseless(recording), recording)
        if item.start is None and item.name:
            return item._replace(recording=recording, name=self._spelling(item.name))
        item = item._replace(recording=recording, name="")
        window = self._window_of(item)
        return window._replace(part=item.part) if window else item

    def _window_of(self, item: Item) -> Item | None:
        """The known window that the item is: by its start, or as a recording's only window."""
        by_start = self._windows.get(item.recording, {})
        windows = by_start.get(item.start or 0, ())
        if len(windows) != 1 or (item.start is None and len(by_start) > 1):
            return None
        (window,) = windows
        if item.end is None:
            return window
        is_last = window.start == self._last_starts[item.recording]
        is_near = item.end > (window.end or 0) - ROUNDING_SECONDS
        return window if is_last and is_near else None

    def _spelling(self, name: str) -> str:
        name = self._without_ending(name)
        return name if self._minds_case else self._names.setdefault(caseless(name), name)
