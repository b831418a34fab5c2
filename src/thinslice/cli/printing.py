"""Results, on stdout."""

import json

from rich import box
from rich.console import Console
from rich.table import Table as RichTable

from thinslice.core.console import printable
from thinslice.report.layout import Section, Table

# Wide enough that a table sent to a file or a pipe is never wrapped.
PIPE_WIDTH = 240


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def print_section(section: Section) -> None:
    console = Console(highlight=False, markup=False, emoji=False)
    if not console.is_terminal:
        console.width = PIPE_WIDTH
    console.print(printable(section.title), style="bold", soft_wrap=True)
    for block in section.blocks:
        if isinstance(block, Table):
            console.print()
            console.print(_rich_table(block))
            console.print()
        else:
            console.print(printable(block), soft_wrap=True)


def _rich_table(table: Table) -> RichTable:
    rich = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for place, name in enumerate(table.columns):
        justify = "left" if place < table.text_columns else "right"
        rich.add_column(printable(name), justify=justify, overflow="fold")  # type: ignore[arg-type]
    for row in table.rows:
        rich.add_row(*map(printable, row))
    return rich
