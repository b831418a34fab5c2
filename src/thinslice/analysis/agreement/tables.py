"""Read a table of ratings, long or wide."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from thinslice.analysis.agreement.catalogue import Catalogue, variable_of
from thinslice.analysis.agreement.columns import (
    PARTICIPANTS,
    PARTS,
    ROLES,
    columns_called,
    roles_in,
)
from thinslice.analysis.agreement.rater_columns import (
    Heading,
    alike_columns,
    crossed_headings,
    evident_raters,
)
from thinslice.analysis.agreement.records import RESPONSE, Choices, Item, Rating, is_among
from thinslice.analysis.agreement.screening import (
    describes_raters,
    is_declared_missing,
    why_no_ratings,
)
from thinslice.analysis.agreement.table_items import ItemColumns, item_columns, items_in
from thinslice.benchmarks.answers import stated_answer
from thinslice.core.errors import InputError, abridged
from thinslice.core.records import VARIABLE
from thinslice.core.tables import Row, RowFaults, Table

UNNAMED_VARIABLE = "rating"
MOST_COLUMNS_LISTED = 12


@dataclass(slots=True)
class Layout:
    """How a table holds its ratings."""

    roles: Mapping[str, str]
    """The column of raters, of variables and so on, where it has one."""
    key: ItemColumns
    """The columns that say what was rated."""
    headings: dict[str, Heading] = field(default_factory=dict)
    """The columns that hold ratings."""
    left_out: dict[str, str] = field(default_factory=dict)
    """What each other column holds."""

    @property
    def has_rater_columns(self) -> bool:
        """Whether raters are side by side."""
        return any(heading.rater for heading in self.headings.values())


@dataclass(frozen=True, slots=True)
class TableReader:
    """Reads one table, in the light of the other sources."""

    table: Table
    """The table, with its columns called as it spells them."""
    name: str
    """The rater, if the table is one coder's file."""
    is_alone: bool
    """Whether it is the only source, and so must hold several raters."""
    catalogue: Catalogue
    """What the set file and the runs know."""
    choices: Choices
    """What the user has settled."""

    def layout(self) -> Layout:
        """Work out which column is which."""
        roles = self._roles()
        others = [column for column in self.table.columns if column not in roles.values()]
        key = item_columns(self.table, roles, [c for c in others if not self._is_named(c)])
        layout = Layout(roles, key)
        whose = [roles.get(role) for role in ("rater", "variable", "modality")]
        columns = [c for c in self.table.columns if c not in (*key.columns, *whose)]
        if "value" in roles:
            layout.headings = {roles["value"]: Heading()}
        else:
            self._sort_columns(layout, columns)
        for column in columns:
            if column not in layout.headings:
                layout.left_out.setdefault(column, "")
        if not layout.headings:
            raise InputError(
                f"{self.table.path} has no column of ratings. {_left_out(layout)} Name the columns "
                "to compare with --variable, or with --rater if each is a rater's."
            )
        return layout

    def ratings(self, layout: Layout) -> list[Rating]:
        """A rating for each cell of the columns that hold them, blank cells too."""
        ratings: list[Rating] = []
        items = items_in(self.table, layout.key)
        # Unless the set says which questions are open, a study shows it by not marking them.
        skips_unmarked = {"modality", "value"} <= layout.roles.keys() and any(
            self._cells("correct")
        )
        with RowFaults(self.table.path) as faults:
            for row, item in zip(self.table.rows, items, strict=True):
                is_unmarked = skips_unmarked and row[layout.roles["value"]] and not row["correct"]
                if is_unmarked and item.name not in self.catalogue.questions and not row[VARIABLE]:
                    continue
                with faults.at(row):
                    ratings += self._ratings_in(row, item, layout)
        return ratings

    def description(self, layout: Layout) -> str:
        """A few sentences on how the table was read."""
        raters = list(dict.fromkeys(heading.rater for heading in layout.headings.values()))
        if layout.has_rater_columns:
            who = f"the raters {abridged(raters)} have columns of their own"
        elif "rater" in layout.roles:
            who = f"raters are in {layout.roles['rater']}"
        else:
            who = f"all is by one rater, called {self.name}"
        what = f"items are told apart by {', '.join(layout.key.columns)}"
        if layout.key.by_row:
            what = "each row is an item"
            if layout.key.recording:
                what += f" of the recording in {layout.key.recording}"
        return f"{self.table.path}: {who}, and {what}. {_left_out(layout)}".strip()

    def _roles(self) -> dict[str, str]:
        columns = self.table.columns
        roles = roles_in([c for c in columns if not self.catalogue.variable(c)], self.choices)
        values = columns_called(ROLES["value"], columns)
        modalities = columns_called(["modality"], columns)
        # A study's table has a response, and much that describes the trial or the rater.
        is_study = modalities and is_among(RESPONSE, values)
        names_questions = (
            "item" in roles and self._cells(roles["item"])[0] in self.catalogue.questions
        )
        wants_others = any(is_among(c, self.choices.variables) for c in columns if c not in values)
        if values and (is_study or names_questions) and not wants_others:
            roles.setdefault("value", columns_called([RESPONSE, *values], values)[0])
        if is_study:
            roles["modality"] = modalities[0]
        participants = columns_called(PARTICIPANTS, columns)
        if participants and self._rate_the_same_items(participants[0], roles):
            roles["rater"] = participants[0]
        return roles

    def _rate_the_same_items(self, participants: str, roles: Mapping[str, str]) -> bool:
        """Whether the participants are an experiment's raters, and not the people in the clips."""
        if "rater" in roles or "item" not in roles or is_among(roles["item"], PARTS):
            return False
        items = self._cells(roles["item"])
        if len(set(items)) == len(items) or evident_raters(self.table.columns, self.choices.raters):
            return False
        return participants not in roles.values() and (self.is_alone or "modality" in roles)

    def _sort_columns(self, layout: Layout, columns: Sequence[str]) -> None:
        """Decide which of the columns hold ratings, and whether each is a variable or a rater."""
        cells = {}
        for column in columns:
            texts = self._cells(column)
            if content := None if self._is_named(column) else why_no_ratings(column, texts):
                layout.left_out[column] = content
            else:
                cells[column] = texts
        if "rater" not in layout.roles:
            layout.headings = self._rater_headings(cells, layout)
        else:
            raters = self._cells(layout.roles["rater"])
            of_raters = [
                column
                for column, texts in cells.items()
                if not self._is_named(column) and describes_raters(raters, texts)
            ]
            if len(of_raters) < len(cells):
                layout.left_out |= dict.fromkeys(of_raters, "never varies within a rater")
        if not layout.headings:
            kept = [column for column in cells if column not in layout.left_out]
            layout.headings = {column: Heading(variable=column) for column in kept}

    def _rater_headings(
        self, cells: Mapping[str, Sequence[str]], layout: Layout
    ) -> dict[str, Heading]:
        """The columns that are raters'. There are none if the table is one coder's file."""
        headings = evident_raters(list(cells), self.choices.raters)
        if any(heading.variable for heading in headings.values()):
            return headings
        if not headings:
            names_variables = any(map(self._is_named, cells))
            if names_variables or len(cells) < 2:
                return {}
            if headings := crossed_headings(cells):
                is_known = any(self._is_named(heading.variable) for heading in headings.values())
                return headings if self.is_alone or is_known else {}
            if not self.is_alone and "variable" not in layout.roles:
                return {}
        alike = [column for column in alike_columns(cells) if not self.catalogue.variable(column)]
        return {column: Heading(rater=column) for column in cells if column in (*headings, *alike)}

    def _ratings_in(self, row: Row, item: Item, layout: Layout) -> Iterator[Rating]:
        said = {}
        for role in ("rater", "variable", "modality"):
            column = layout.roles.get(role)
            if column and not row[column]:
                raise ValueError(f"{column} is blank; fill it in, or delete the row")
            said[role] = row[column] if column else ""
        question = self.catalogue.questions.get(item.name)
        for column, heading in layout.headings.items():
            variable, text = said["variable"] or heading.variable, row[column]
            if said["variable"] and heading.variable and len(layout.headings) > 1:
                variable = f"{variable} {heading.variable}"
            if question and not heading.variable:
                if not question.wording.options:
                    continue
                variable = variable_of(question)
                if not question.window:
                    text = stated_answer(question, row, column).choice or ""
            variable = variable or self._only_variable(layout)
            if self.catalogue.variables and not question:
                text = self._answer_for(variable, text)
            yield Rating(
                variable=variable,
                rater=heading.rater or said["rater"] or self.name,
                item=item,
                text=text,
                source=str(self.table.path),
                row=row.number,
                modality=said["modality"],
            )

    def _answer_for(self, variable: str, code: str) -> str:
        if is_declared_missing(code, self.choices.missing):
            return ""
        return self.catalogue.answer_for(variable, code)

    def _only_variable(self, layout: Layout) -> str:
        """What to call the variable of a table that does not name it."""
        if "value" in layout.roles:
            return RESPONSE
        if len(self.catalogue.variables) == 1 and not self.catalogue.variable(self.name):
            return next(iter(self.catalogue.variables.values())).name
        return UNNAMED_VARIABLE if self.is_alone else self.name

    def _is_named(self, column: str) -> bool:
        """Whether the user or a codebook names the column, so that it holds ratings."""
        named = [*self.choices.variables, *self.choices.raters]
        return is_among(column, named) or self.catalogue.variable(column) is not None

    def _cells(self, column: str) -> list[str]:
        return [row[column] for row in self.table.rows]


def _left_out(layout: Layout) -> str:
    columns = [f"{name} ({why})" if why else name for name, why in layout.left_out.items()]
    return f"Not taken as ratings: {abridged(columns, MOST_COLUMNS_LISTED)}." if columns else ""
