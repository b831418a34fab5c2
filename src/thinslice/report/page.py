"""One self-contained HTML page."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import jinja2

from thinslice.core.files import write_text
from thinslice.report.score_tables import score_section
from thinslice.scoring import score


def write_report(
    runs: Sequence[str | PathLike[str]], out: str | PathLike[str], *, note: str = ""
) -> Path:
    """Write the runs' scores to `out`, with `note` at the top."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("thinslice.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    sections = [score_section(score(run)) for run in runs]
    write_text(
        Path(out), templates.get_template("report.html").render(sections=sections, note=note)
    )
    return Path(out)
