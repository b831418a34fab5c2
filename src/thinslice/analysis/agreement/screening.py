"""Tell the columns that hold ratings from those that hold ids, dates and comments."""

import re
from collections.abc import Collection, Sequence

from thinslice.analysis.agreement.columns import OTHER_IDS, PARTICIPANTS, ROLES
from thinslice.core.tables.header import folded, loosely
from thinslice.core.tables.rows import DECIMAL, NARROW_SIGNS, NULLS

DASHES = {"-", "–", "—"}
NO_RATING = (NULLS - {"none"}) | DASHES | {".", "#null!"}
"""What stands for a missing rating. `none` is often a code, and is missing only among numbers."""
MAX_CATEGORIES = 100
FEWEST_VALUES_TO_JUDGE = 8
MOST_DISTINCT_SHARE = 0.75
LONGEST_SHORT_SCALE = 11

ID_HEADINGS = set(map(loosely, [*ROLES["item"], *ROLES["recording"], *PARTICIPANTS, *OTHER_IDS]))
TIME_HEADINGS = set(map(loosely, [*ROLES["start"], *ROLES["end"]]))
BOOKKEEPING = {
    "an id": re.compile(r".*_(id|uuid)|.*e_?mail.*|(file_?)?path|url|row|index|order|unnamed_\d+"),
    "a time": re.compile(r"(.*_)?(timestamp|date|datetime)(_.*)?|.*_at|duration(_in_seconds)?"),
    "a response time": re.compile(r"rt|rt_m?s|(response|reaction)_time"),
    "comments": re.compile(r"(.*_)?(comments?|notes?|remarks?)(_.*)?"),
}
SUMMARY = re.compile(
    r"(.*_)?(mean|average|avg|median|sd|total|sum|consensus|final|agree(ment)?|diff(erence)?)(_.*)?"
)
"""The heading of what a spreadsheet works out from raters' columns, such as `Mean rating`."""
DATE = re.compile(r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}\b|\d{1,2}:\d\d")  # 2026-03-01, 1/3/26, 14:05


def number_in(text: str) -> float | None:
    """The number that a cell holds, with a point or a comma; `None` for any other text."""
    text = text.translate(NARROW_SIGNS).removesuffix("%").strip()
    return float(text.replace(",", ".")) if DECIMAL.fullmatch(text) else None


def given_in(cells: Sequence[str]) -> list[str]:
    """The cells that are neither blank nor a word for a missing value."""
    return [cell for cell in cells if cell.casefold() not in NO_RATING]


def is_declared_missing(text: str, markers: Sequence[str]) -> bool:
    """Whether a cell is one of the user's markers for a missing rating: `99.0` is `99`."""
    for marker in markers:
        number = number_in(marker)
        if marker.casefold() == text.casefold() or (
            number is not None and number == number_in(text)
        ):
            return True
    return False


def why_no_ratings(heading: str, cells: Sequence[str]) -> str | None:
    """What a column holds in place of ratings; `None` if it may well hold ratings."""
    if loosely(heading) in ID_HEADINGS:
        return "an id"
    if loosely(heading) in TIME_HEADINGS:
        return "a time"
    for content, headings in BOOKKEEPING.items():
        if headings.fullmatch(folded(heading)):
            return content
    given = given_in(cells)
    distinct = set(given)
    if not distinct:
        return "empty"
    if all(map(DATE.match, distinct)):
        return "a time"
    if len(distinct) == len(given) > LONGEST_SHORT_SCALE and counts_up(given):
        return "row numbers"
    return "free text" if is_free_text(given) else None


def is_free_text(given: Sequence[str]) -> bool:
    """Whether words vary too much to be categories."""
    distinct = set(given)
    if len(distinct) < FEWEST_VALUES_TO_JUDGE or mostly_numbers(distinct):
        return False
    return len(distinct) > min(MAX_CATEGORIES, MOST_DISTINCT_SHARE * len(given))


def counts_up(texts: Sequence[str]) -> bool:
    """Whether the texts are 1, 2, 3 and so on, or start from 0."""
    first = 0 if texts[0] == "0" else 1
    return all(text == str(number) for number, text in enumerate(texts, first))


def describes_raters(raters: Sequence[str], cells: Sequence[str]) -> bool:
    """Whether a column, such as age, differs between raters but never among one rater's rows."""
    rater_count = len(set(raters))
    if len(cells) < 3 * rater_count or len(set(given_in(cells))) < 2:
        return False
    return len(set(zip(raters, cells, strict=True))) == rater_count


def mostly_numbers(texts: Collection[str]) -> bool:
    """Whether more than half of the texts are numbers."""
    return 2 * sum(number_in(text) is not None for text in texts) > len(texts)
