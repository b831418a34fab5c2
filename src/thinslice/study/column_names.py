"""Turn ids into column names that R, SPSS and pandas all take as they are."""

import itertools
import re
import unicodedata
from collections.abc import Callable, Iterable

from thinslice.core.tables.header import loosely

MAX_NAME_BYTES = 64  # SPSS's limit.
PREFIX = "q_"
SPSS_WORDS = "all and by eq ge gt le lt ne not or to with"
R_WORDS = "break else false for function if in inf na nan next null repeat true while"
RESERVED = {*SPSS_WORDS.split(), *R_WORDS.split()}


def valid_names(ids: Iterable[str], is_taken: Callable[[str], bool]) -> dict[str, str]:
    """A name for each id: `eye contact` is `eye_contact`, and `2nd` is `q_2nd`.

    The names differ by more than case and punctuation, and none `is_taken` by another column.
    """
    wanted = {id_: _valid(id_, is_taken) for id_ in ids}
    names, used = {}, set()
    # An id that is valid as it stands keeps its name, wherever it comes.
    for id_ in sorted(wanted, key=lambda id_: wanted[id_] != id_):
        numbered = (_with_ending(wanted[id_], f"_{number}") for number in itertools.count(2))
        candidates = itertools.chain([wanted[id_]], numbered)
        valid = (_valid(candidate, is_taken) for candidate in candidates)
        names[id_] = next(name for name in valid if loosely(name) not in used)
        used.add(loosely(names[id_]))
    return {id_: names[id_] for id_ in wanted}


def within_bytes(text: str, limit: int) -> str:
    """As many whole characters from the text's start as fit in so many bytes of UTF-8."""
    return text.encode()[:limit].decode(errors="ignore")


def _valid(id_: str, is_taken: Callable[[str], bool]) -> str:
    characters = unicodedata.normalize("NFKC", id_)
    spaced = "".join(c if c.isalpha() or c in "0123456789" else "_" for c in characters)
    name = _with_ending(re.sub("_+", "_", spaced).lstrip("_"), "")
    if not name[:1].isalpha() or name.casefold() in RESERVED or is_taken(name):
        name = PREFIX + name
    return _with_ending(name, "")


def _with_ending(name: str, ending: str) -> str:
    return within_bytes(name, MAX_NAME_BYTES - len(ending)).rstrip("_") + ending
