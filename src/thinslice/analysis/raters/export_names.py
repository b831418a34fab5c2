"""The names of files and columns that `study export` and the readers of its tables agree on."""

import re
from collections.abc import Sequence
from pathlib import Path

from thinslice.analysis.raters.ratings import COVARIATE
from thinslice.core.tables.header import folded, loosely

DICTIONARY_MARK = ".dictionary"
TRIAL_COLUMNS = ("rater_id", "clip_id", "recording", "start", "end", "modality", "decision_ms")
"""The columns by which an export is known, in either layout."""
LONG_COLUMNS = ("variable", "kind", "response", "rating")
"""The columns that only the long layout has."""
OTHER_COLUMNS = ("question_id", "trial", "correct", "rt_ms", "age", "gender", "english", "excluded")
SCALE_ITEM = re.compile(r"tsis\d")


def dictionary_path(export: Path) -> Path:
    """Where an export's dictionary lies: `ratings.dictionary.csv` for `ratings.csv`."""
    return export.with_name(f"{export.stem}{DICTIONARY_MARK}{export.suffix}")


def without_dictionaries(files: Sequence[Path]) -> list[Path]:
    """The files, less those that are the dictionaries of others among them."""
    dictionaries = set(map(dictionary_path, files))
    return [file for file in files if file not in dictionaries]


def is_study_export(header: Sequence[str]) -> bool:
    """Whether a table's columns are those that `study export` writes for a codebook."""
    return _has_all(TRIAL_COLUMNS, header)


def is_long(header: Sequence[str]) -> bool:
    """Whether an export has a row for each answer, and not a column for each variable."""
    return _has_all(LONG_COLUMNS, header)


def is_bookkeeping(column: str) -> bool:
    """Whether an export uses this name for something other than a variable."""
    if _has_all([column], [*TRIAL_COLUMNS, *LONG_COLUMNS, *OTHER_COLUMNS]):
        return True
    return any(pattern.fullmatch(folded(column)) for pattern in (COVARIATE, SCALE_ITEM))


def _has_all(columns: Sequence[str], header: Sequence[str]) -> bool:
    return set(map(loosely, columns)) <= set(map(loosely, header))
