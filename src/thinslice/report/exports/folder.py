"""The folder of exports: which files it holds, and their names."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from thinslice.analysis.scoring.runs import ScoredRun
from thinslice.core.files import write_text
from thinslice.core.tables.writing import as_csv
from thinslice.report.charts import Chart, write_chart
from thinslice.report.contents import Chapter, Folded
from thinslice.report.exports.latex import as_latex
from thinslice.report.exports.markdown import as_markdown
from thinslice.report.exports.numbers import as_numbers
from thinslice.report.views.layout import Section, Table

# Enough to tell a sweep's runs apart, and well within any file system's limit.
MAX_NAME_BYTES = 160


class _Names:
    """Gives each file in a folder a name that no other has."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._used: set[str] = set()

    def is_free(self, title: str) -> bool:
        return _file_stem(title) not in self._used

    def take(self, title: str) -> Path:
        """A path without its suffix. A title that comes again is numbered from 2."""
        stem = name = _file_stem(title)
        repeat = 1
        while name in self._used:
            repeat += 1
            name = f"{stem}-{repeat}"
        self._used.add(name)
        return self._folder / name


def export(chapters: Sequence[Chapter], runs: Sequence[ScoredRun], folder: Path) -> None:
    """Write each table as CSV, Markdown and LaTeX, each chart, and each run's choices."""
    table_names, chart_names = _Names(folder / "tables"), _Names(folder / "charts")
    for item in _flattened(chapters):
        if isinstance(item, Chart):
            write_chart(item, chart_names.take(item.title))
        else:
            _write_tables(item, table_names)
    prediction_names = _Names(folder / "predictions")
    for run in runs:
        _write_predictions(run, prediction_names.take(run.name))


def _write_tables(section: Section, names: _Names) -> None:
    for table in (block for block in section.blocks if isinstance(block, Table)):
        # Excel reads UTF-8 only after a byte-order mark.
        texts = {
            ".csv": "\ufeff" + as_csv(as_numbers(table, section.run)),
            ".md": as_markdown(table),
            ".tex": as_latex(table, _notes(section)),
        }
        for stem in _stems(section, table, names):
            for suffix, text in texts.items():
                write_text(stem.with_suffix(suffix), text)


def _stems(section: Section, table: Table, names: _Names) -> Iterator[Path]:
    """Where a table goes. One run's table has that run in its name."""
    title = f"{section.title} {table.columns[0]}"
    if not section.run or section.title.endswith(f": {section.run}"):
        yield names.take(title)
        return
    yield names.take(f"{section.run} {title}")
    # Users' scripts and papers read a model's first run under the name without it.
    if names.is_free(title):
        yield names.take(title)


def _notes(section: Section) -> list[str]:
    """What a caption can be written from."""
    title = f"{section.title} (run {section.run})" if section.run else section.title
    return [title, *(block for block in section.blocks if isinstance(block, str))]


def _write_predictions(run: ScoredRun, stem: Path) -> None:
    trials = (trial for trial in run.trials if not trial.is_open and not trial.excluded_for)
    rows = [(run.rules.id_column, "prediction")]
    rows += [(trial.question.id, trial.choice or "") for trial in trials]
    write_text(stem.with_suffix(".csv"), as_csv(rows))


def _file_stem(title: str) -> str:
    words = re.sub(r"[\W_]+", "-", title.casefold()).strip("-")
    return words.encode()[:MAX_NAME_BYTES].decode(errors="ignore") or "untitled"


def _flattened(chapters: Sequence[Chapter]) -> Iterator[Section | Chart]:
    for chapter in chapters:
        for item in chapter.items:
            if isinstance(item, Folded):
                yield from item.sections
            elif isinstance(item, Section | Chart):  # A timeline is no picture apart from the page.
                yield item
