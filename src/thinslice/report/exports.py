"""A report's tables, charts and predictions as files of their own."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from thinslice.analysis.scoring.runs import ScoredRun
from thinslice.core.files import write_text
from thinslice.core.tables.writing import as_csv
from thinslice.report.charts import Chart
from thinslice.report.contents import Chapter, Folded
from thinslice.report.views.layout import Section, Table

# Enough to tell a sweep's runs apart, and well within any file system's limit.
MAX_NAME_BYTES = 160
LATEX = {c: f"\\{c}" for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}",
    "*": "{*}", "–": "--", "′": "$'$", "α": r"$\alpha$", "\n": " ",
}  # fmt: skip


def export(chapters: Sequence[Chapter], runs: Sequence[ScoredRun], folder: Path) -> None:
    """Write each table as CSV, Markdown and LaTeX, each chart as SVG, and each run's choices."""
    used: set[str] = set()

    def path(kind: str, title: str) -> Path:
        stem = name = _file_stem(title)
        while f"{kind}/{name}" in used:
            name = f"{stem}-{len(used)}"
        used.add(f"{kind}/{name}")
        return folder / kind / name

    for item in _flattened(chapters):
        if isinstance(item, Chart):
            write_text(path("charts", item.title).with_suffix(".svg"), item.svg)
            continue
        for table in (block for block in item.blocks if isinstance(block, Table)):
            stem = path("tables", f"{item.title} {table.columns[0]}")
            # Excel reads UTF-8 only after a byte-order mark.
            write_text(stem.with_suffix(".csv"), "\ufeff" + as_csv([table.columns, *table.rows]))
            write_text(stem.with_suffix(".md"), as_markdown(table))
            write_text(stem.with_suffix(".tex"), as_latex(table))
    for run in runs:
        trials = (trial for trial in run.trials if not trial.is_open and not trial.excluded_for)
        rows = [(run.rules.id_column, "prediction")]
        rows += [(trial.question.id, trial.choice or "") for trial in trials]
        write_text(path("predictions", run.name).with_suffix(".csv"), as_csv(rows))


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


def as_markdown(table: Table) -> str:
    """The table in Markdown, with every mark in its cells escaped."""

    def line(cells: Sequence[str]) -> str:
        escaped = (re.sub(r"[\\`*_\[\]<>|&!~$]", r"\\\g<0>", " ".join(c.split())) for c in cells)
        return f"| {' | '.join(escaped)} |\n"

    rule = ("---" if i < table.text_columns else "--:" for i in range(len(table.columns)))
    return "".join([line(table.columns), f"|{'|'.join(rule)}|\n", *map(line, table.rows)])


def as_latex(table: Table) -> str:
    """The table as a LaTeX `tabular`, with every mark in its cells escaped."""

    def line(cells: Sequence[str]) -> str:
        return " & ".join(cell.translate(str.maketrans(LATEX)) for cell in cells) + r" \\"

    columns = "".join(
        "l" if place < table.text_columns else "r" for place in range(len(table.columns))
    )
    head = [rf"\begin{{tabular}}{{{columns}}}", r"\hline", line(table.columns), r"\hline"]
    return "\n".join([*head, *map(line, table.rows), r"\hline", r"\end{tabular}", ""])
