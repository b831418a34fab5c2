"""How far coders and models agree. docs/agreement.md gives the rules.

The sources become `Rating`s, a variable's ratings become a `Panel`, and each panel is measured.
"""

import math
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path

from thinslice.analysis.agreement.measures import measure
from thinslice.analysis.agreement.panels import read_panels
from thinslice.analysis.agreement.records import Choices
from thinslice.analysis.agreement.results import Agreement
from thinslice.core.errors import InputError

__all__ = ["Agreement", "agreement"]


def agreement(
    *sources: str | PathLike[str],
    set_file: str | PathLike[str] | None = None,
    variables: Sequence[str] = (),
    raters: Sequence[str] = (),
    models: Sequence[str] = (),
    kinds: Mapping[str, str] | None = None,
    columns: Mapping[str, str] | None = None,
    missing: Sequence[str] = (),
    window: float | None = None,
) -> Agreement:
    """Measure the agreement among the raters in runs, annotation files and tables of ratings.

    `set_file` is the codebook, or the table of questions, that they answer. The other arguments
    settle what would be inferred, as the fields of `Choices` say.
    """
    paths = [Path(source).expanduser() for source in sources]
    set_files = [path for path in paths if path.suffix.casefold() == ".toml"]
    paths = [path for path in paths if path not in set_files]
    if set_file is not None:
        set_files.append(Path(set_file).expanduser())
    if len(set_files) > 1:
        raise InputError(f"{set_files[0]} and {set_files[1]} are both set files. Give one.")
    if not paths and not set_files:
        raise InputError("Give the runs, annotation files or tables of ratings to compare.")
    if window is not None and not 0 < window < math.inf:
        raise InputError(f"--window is {window:g}; give a number of seconds above 0.")
    choices = Choices(
        variables=variables,
        raters=raters,
        models=models,
        kinds=kinds or {},
        columns=columns or {},
        missing=missing,
        window=window,
    )
    read = read_panels(paths, set_files[0] if set_files else None, choices)
    return Agreement({panel.name: measure(panel) for panel in read.panels}, read.notes, read.files)
