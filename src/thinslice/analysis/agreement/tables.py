"""Read the ratings out of a table whose layout is known."""

from collections.abc import Iterator
from dataclasses import dataclass

from thinslice.analysis.agreement.catalogue import Catalogue, variable_of
from thinslice.analysis.agreement.layouts import Layout
from thinslice.analysis.agreement.records import RESPONSE, Choices, Item, Rating
from thinslice.analysis.agreement.screening import is_declared_missing
from thinslice.analysis.agreement.table_items import items_in
from thinslice.benchmarks.answers import stated_answer
from thinslice.core.records import VARIABLE
from thinslice.core.tables import Row, RowFaults, Table

UNNAMED_VARIABLE = "rating"


@dataclass(frozen=True, slots=True)
class TableReader:
    """Turns one table's cells into ratings."""

    table: Table
    """The table."""
    layout: Layout
    """What its columns are for."""
    name: str | None
    """What it is called among several sources: its rater, or its variable, if it names none."""
    catalogue: Catalogue
    """What the set file and the runs know."""
    choices: Choices
    """What the user has settled."""

    def ratings(self) -> list[Rating]:
        """A rating for each cell of the columns that hold them, blank cells too."""
        ratings: list[Rating] = []
        rows = self.table.rows
        is_keyed_study = "modality" in self.layout.roles and any(row["correct"] for row in rows)
        with RowFaults(self.table.path) as faults:
            for row, item in zip(rows, items_in(self.table, self.layout.key), strict=True):
                if _is_typed_answer(row) or (is_keyed_study and self._is_description(row, item)):
                    continue
                with faults.at(row):
                    ratings += self._ratings_in(row, item)
        return ratings

    def _is_description(self, row: Row, item: Item) -> bool:
        """With no set to say which questions are open, a study shows it by not marking them."""
        if item.name in self.catalogue.questions or row[VARIABLE]:
            return False
        return bool(row[RESPONSE]) and not row["correct"]

    def _ratings_in(self, row: Row, item: Item) -> Iterator[Rating]:
        rater, stated_variable = self._stated(row, "rater"), self._stated(row, "variable")
        modality = self._stated(row, "modality")
        question = self.catalogue.questions.get(item.name)
        for column, heading in self.layout.headings.items():
            text = row[column]
            if self.choices.missing and is_declared_missing(text, self.choices.missing):
                text = ""
            if question and not heading.variable:
                if not question.wording.options:
                    continue
                variable = variable_of(question)
                if text and not question.window:
                    text = stated_answer(question, row, column).choice or ""
            else:
                variable = self._variable(stated_variable, heading.variable)
                text = self.catalogue.answer_for(variable, text)
            yield Rating(
                variable=variable,
                rater=heading.rater or rater or self.name or self.table.path.stem,
                item=item,
                text=text,
                source=str(self.table.path),
                row=row.number,
                modality=modality,
            )

    def _stated(self, row: Row, role: str) -> str:
        """What the row has in the column with this role; empty if there is no such column."""
        column = self.layout.roles.get(role)
        if column and not row[column]:
            raise ValueError(f"{column} is blank; fill it in, or delete the row")
        return row[column] if column else ""

    def _variable(self, in_row: str, in_heading: str) -> str:
        """A rating's variable, from what its row and its column say, or else from the file."""
        if in_row and in_heading and len(self.layout.headings) > 1:
            return f"{in_row} {in_heading}"
        if in_row or in_heading:
            return in_row or in_heading
        if "value" in self.layout.roles:
            return RESPONSE
        if len(self.catalogue.variables) == 1:
            return next(iter(self.catalogue.variables.values())).name
        return self.name or UNNAMED_VARIABLE


def _is_typed_answer(row: Row) -> bool:
    """Whether a row of `study export` is free text. That alone comes without a confidence."""
    return bool(row["decision_ms"]) and "confidence" in row.cells and not row["confidence"]
