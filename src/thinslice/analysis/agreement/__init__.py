"""How far coders and models agree. docs/agreement.md gives the rules.

The sources become `Rating`s, a variable's ratings become a `Panel`, and each panel is measured.
"""

from collections.abc import Mapping, Sequence
from os import PathLike

from thinslice.analysis.agreement.measures import measure
from thinslice.analysis.agreement.panels import read_panels
from thinslice.analysis.agreement.records import Choices
from thinslice.analysis.agreement.results import Agreement
from thinslice.analysis.agreement.sources import sources_and_set_file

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
    paths, set_path = sources_and_set_file(sources, set_file)
    choices = Choices(
        variables=variables,
        raters=raters,
        models=models,
        kinds=kinds or {},
        columns=columns or {},
        missing=missing,
        window=window,
    )
    read = read_panels(paths, set_path, choices)
    return Agreement({panel.name: measure(panel) for panel in read.panels}, read.notes, read.files)
