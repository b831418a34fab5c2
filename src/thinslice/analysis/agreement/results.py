"""The agreement on every variable, as JSON and as a reliability table."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from thinslice.analysis.agreement.measures import VariableAgreement
from thinslice.core.errors import InputError
from thinslice.core.tables.frames import write_frame
from thinslice.core.tables.reader import holds_another_table
from thinslice.stats.intervals import Interval
from thinslice.stats.reliability import ICC_FORMS

if TYPE_CHECKING:
    import polars as pl

Cells = dict[str, object]
FIRST_COLUMNS = ("variable", "kind", "comparison")


@dataclass(frozen=True, slots=True)
class Agreement:
    """What `thinslice agreement` reports."""

    variables: Mapping[str, VariableAgreement]
    """The agreement on each variable."""
    notes: Sequence[str]
    """How the sources were read, and what in them needs a look."""
    files: Sequence[Path] = ()
    """The files that were read."""

    def to_dict(self) -> dict[str, Any]:
        """What `agreement --json` prints: each variable's figures, under its name."""
        return {name: asdict(variable) for name, variable in self.variables.items()}

    def to_table(self) -> pl.DataFrame:
        """For each variable a row for all its raters, one for each pair, and one for each model."""
        import polars as pl

        rows = [row for name, variable in self.variables.items() for row in _rows(name, variable)]
        table = pl.DataFrame(rows, infer_schema_length=None, schema_overrides={"notes": pl.String})
        # A figure that applies to no variable is still a column of numbers.
        return table.select(pl.exclude("notes"), "notes").cast({pl.Null: pl.Float64})

    def write_table(self, out: str | PathLike[str]) -> None:
        """Write `to_table` as .csv, .xlsx, .parquet or .jsonl, by the file's ending."""
        out = Path(out)
        if out.exists() and any(out.samefile(file) for file in self.files):
            raise InputError(f"--out {out} is one of the sources. Choose another file.")
        if holds_another_table(out, FIRST_COLUMNS):
            raise InputError(f"--out {out} exists, and is no reliability table. Choose another.")
        write_frame(self.to_table(), out)


def _rows(name: str, variable: VariableAgreement) -> Iterator[Cells]:
    about: Cells = {"variable": name, "kind": variable.kind}
    row = about | {"comparison": "all raters", "raters": variable.raters, "items": variable.items}
    row |= {"recordings": variable.recordings}
    row |= _ranged("exact_agreement", variable.exact_agreement, variable.exact_agreement_interval)
    row |= _ranged("kappa", variable.kappa, variable.kappa_interval)
    row |= _ranged("alpha", variable.alpha, variable.alpha_interval)
    for form in ICC_FORMS:
        iccs, intervals = variable.icc or {}, variable.icc_intervals or {}
        row |= _ranged(f"icc_{form}", iccs.get(form), intervals.get(form))
    yield row | {"notes": " ".join(variable.notes) or None}

    for pair in variable.pairs if variable.raters > 2 else ():
        row = about | {"comparison": f"{pair.first} and {pair.second}", "raters": 2}
        row |= {"items": pair.items, "exact_agreement": pair.exact_agreement}
        yield row | _ranged("kappa", pair.kappa, pair.kappa_interval)
    for model in variable.models:
        row = about | {"comparison": f"{model.model} and the coders", "items": model.items}
        row |= _ranged("kappa", model.kappa, model.kappa_interval)
        row |= _ranged("coders_kappa", model.coders_kappa, model.coders_kappa_interval)
        row |= _ranged("difference", model.difference, model.difference_interval)
        yield row | {"verdict": model.verdict, "notes": model.sentence}


def _ranged(name: str, value: float | None, interval: Interval | None) -> Cells:
    low, high = interval or (None, None)
    return {name: value, f"{name}_low": low, f"{name}_high": high}
