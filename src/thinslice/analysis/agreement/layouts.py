"""Work out how a table holds its ratings: long or wide, and in which columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from thinslice.analysis.agreement import screening
from thinslice.analysis.agreement.catalogue import Catalogue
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
from thinslice.analysis.agreement.records import RESPONSE, Choices, is_among
from thinslice.analysis.agreement.table_items import ItemColumns, item_columns
from thinslice.core.errors import abridged
from thinslice.core.tables import Table
from thinslice.core.tables.header import folded

MOST_COLUMNS_LISTED = 12

Cells = Mapping[str, Sequence[str]]
"""The texts in each of some columns."""


@dataclass(frozen=True, slots=True)
class Layout:
    """How a table holds its ratings."""

    roles: Mapping[str, str]
    """The column of raters, of variables and so on, where it has one."""
    key: ItemColumns
    """The columns that say what was rated."""
    headings: Mapping[str, Heading]
    """The columns that hold ratings."""
    left_out: Mapping[str, str]
    """Each other column, with what it holds if that is known."""

    def __str__(self) -> str:
        raters = list(dict.fromkeys(heading.rater for heading in self.headings.values()))
        if any(raters):
            who = f"the raters {abridged(raters)} have columns of their own"
        elif "rater" in self.roles:
            who = f"raters are in {self.roles['rater']}"
        else:
            who = "a file is one rater's"
        what = f"items are told apart by {', '.join(self.key.columns)}"
        if self.key.by_row:
            what = "each row is an item"
            if self.key.recording:
                what += f" of the recording in {self.key.recording}"
        sentence = f"{who}, and {what}."
        if others := [f"{name} ({why})" if why else name for name, why in self.left_out.items()]:
            sentence += f" Not taken as ratings: {abridged(others, MOST_COLUMNS_LISTED)}."
        return sentence


@dataclass(frozen=True, slots=True)
class LayoutFinder:
    """Finds one table's layout, in the light of the other sources."""

    table: Table
    """The table, with its columns called as it spells them."""
    is_alone: bool
    """Whether it is the only source, and so must hold several raters."""
    catalogue: Catalogue
    """What the set file and the runs know."""
    choices: Choices
    """What the user has settled."""

    def layout(self) -> Layout:
        """Say what each column is for."""
        roles = self._roles()
        free = [c for c in self.table.columns if c not in roles.values() and not self._is_named(c)]
        key = item_columns(self.table, roles, free)
        taken = [*key.columns, *(roles.get(role) for role in ("rater", "variable", "modality"))]
        columns = [column for column in self.table.columns if column not in taken]
        reasons: dict[str, str] = {}
        if "value" in roles:
            headings = {roles["value"]: Heading()}
        else:
            reasons = self._reasons_to_leave_out(columns, roles.get("rater"))
            cells = {column: self._cells(column) for column in columns if column not in reasons}
            headings = {} if "rater" in roles else self._rater_headings(cells, roles)
            headings = headings or {column: Heading(variable=column) for column in cells}
        left_out = {column: reasons.get(column, "") for column in columns if column not in headings}
        return Layout(roles, key, headings, left_out)

    def _roles(self) -> dict[str, str]:
        columns = self.table.columns
        roles = roles_in([c for c in columns if not self.catalogue.variable(c)], self.choices)
        values = columns_called([RESPONSE, *ROLES["value"]], columns)
        modalities = columns_called(["modality"], columns)
        is_study = modalities and is_among(RESPONSE, values)
        if is_study:
            roles["modality"] = modalities[0]
        # Answers to a set's questions come with much that describes the trial or the rater.
        wants_others = any(is_among(c, self.choices.variables) for c in columns if c not in values)
        if values and (is_study or self._names_questions(roles)) and not wants_others:
            roles.setdefault("value", values[0])
        participants = columns_called(PARTICIPANTS, columns)
        if participants and self._are_raters(participants[0], roles):
            roles["rater"] = participants[0]
        return roles

    def _names_questions(self, roles: Mapping[str, str]) -> bool:
        return "item" in roles and self.table.rows[0][roles["item"]] in self.catalogue.questions

    def _are_raters(self, participants: str, roles: Mapping[str, str]) -> bool:
        """Whether the participants are an experiment's raters, and not the people in the clips."""
        if "rater" in roles or "item" not in roles or is_among(roles["item"], PARTS):
            return False
        items = self._cells(roles["item"])
        if len(set(items)) == len(items) or evident_raters(self.table.columns, self.choices.raters):
            return False
        return participants not in roles.values() and (self.is_alone or "value" in roles)

    def _reasons_to_leave_out(self, columns: Sequence[str], raters: str | None) -> dict[str, str]:
        """What is in those of the columns that hold no ratings."""
        reasons, of_raters = {}, {}
        for column in columns:
            if self._is_named(column):
                continue
            if content := screening.why_no_ratings(column, self._cells(column)):
                reasons[column] = content
            elif raters and screening.describes_raters(self._cells(raters), self._cells(column)):
                of_raters[column] = "never varies within a rater"
        leaves_some = len(reasons) + len(of_raters) < len(columns)
        return reasons | of_raters if leaves_some else reasons

    def _rater_headings(self, cells: Cells, roles: Mapping[str, str]) -> dict[str, Heading]:
        """The columns that are raters'. There are none if the table is one coder's file."""
        evident = evident_raters(list(cells), self.choices.raters)
        if any(h.variable or is_among(h.rater, self.choices.raters) for h in evident.values()):
            return evident
        cells = {c: cells[c] for c in cells if not screening.SUMMARY.fullmatch(folded(c))}
        if not evident:
            if len(cells) < 2 or any(map(self._is_named, cells)):
                return {}
            if crossed := crossed_headings(cells):
                is_known = any(self._is_named(heading.variable) for heading in crossed.values())
                return crossed if self.is_alone or is_known else {}
            # Where the variables are known from elsewhere, these columns are none of them.
            are_known = "variable" in roles or self.catalogue.variables
            if not (self.is_alone or are_known or self._names_questions(roles)):
                return {}
        raters = [*evident, *alike_columns(cells)]
        return {c: Heading(rater=c) for c in cells if c in raters and not self._is_named(c)}

    def _is_named(self, column: str) -> bool:
        """Whether the user or a codebook names the column, so that it holds ratings."""
        named = [*self.choices.variables, *self.choices.raters]
        return is_among(column, named) or self.catalogue.variable(column) is not None

    def _cells(self, column: str) -> list[str]:
        return [row[column] for row in self.table.rows]
