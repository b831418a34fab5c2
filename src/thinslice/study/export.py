"""From a study's database to a table of ratings, and to a list for paying raters."""

import sqlite3
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

from thinslice.analysis.raters.export_names import dictionary_path
from thinslice.core.errors import InputError
from thinslice.study.collected import Row, collect
from thinslice.study.columns import EXCLUDED, PAYMENT_COLUMNS
from thinslice.study.database import Database
from thinslice.study.exclusions import KEPT, standing
from thinslice.study.export_files import header_in, is_csv, write_sheet, write_with_dictionary
from thinslice.study.sheets import Sheet, sheet_of

Location = str | PathLike[str]
DATABASE_ENDINGS = ("", "-wal", "-shm", "-journal")  # SQLite's own files beside the database.


@dataclass(frozen=True, slots=True)
class Exported:
    """What an export wrote. It can be passed wherever the path of the ratings can."""

    table: Path
    """The file of ratings."""
    trials: int
    """How many answered trials it holds."""
    raters: Mapping[str, int]
    """How many were kept, and how many excluded for each reason."""
    withdrawn: int
    """How many more raters had their data deleted."""

    @property
    def dictionary(self) -> Path:
        """The file that describes each column."""
        return dictionary_path(self.table)

    def __fspath__(self) -> str:
        return str(self.table)


def export_study(
    db: Location,
    out: Location,
    *,
    payments: Location | None = None,
    keep_excluded: bool = False,
    wide: bool = False,
) -> Exported:
    """Write a study's ratings to `out` with a data dictionary, and whom to pay to `payments`.

    Each may end in .csv, .xlsx, .parquet, .jsonl or .sav. `out` has a row for each answer, or if
    `wide` a column for each question. `keep_excluded` adds the excluded raters' rows, with the
    reason. It can be called while the study is being served.
    """
    out, payments = Path(out), Path(payments) if payments else None
    _check_paths(Path(db), out, payments)
    with Database(Path(db)) as database, database.transaction(writes=False):
        settings = database.fact("settings")
        if settings is None:
            raise InputError(f"{db} has never been served. Check --db.")
        # By a hash, as the order of arrival could be matched with a platform's records.
        raters = database.all("SELECT * FROM raters ORDER BY token_hash")
        standings = [standing(rater, settings["max_failed_checks"]) for rater in raters]
        wanted = [
            (rater, status)
            for rater, status in zip(raters, standings, strict=True)
            if status == KEPT or keep_excluded
        ]
        study = collect(database, wanted)
        withdrawn = database.fact("withdrawn", 0)
    if not raters and not withdrawn and out.exists():
        raise InputError(f"{db} has had no rater, and would empty {out}. Check --db.")
    _refuse_to_replace_others(out, payments)

    sheet = sheet_of(study, wide=wide, keeps_tag_names=is_csv(out))
    if keep_excluded:
        sheet = replace(sheet, columns=[*sheet.columns, EXCLUDED])
    write_with_dictionary(sheet, out)
    if payments:
        by_name = sorted(raters, key=lambda rater: (rater["platform_id"] or "", rater["receipt"]))
        write_sheet(Sheet(PAYMENT_COLUMNS, list(map(_payment, by_name))), payments)
    trials = sum(respondent.answers[-1].trial for respondent in study.respondents)
    return Exported(out, trials, Counter(standings), withdrawn)


def withdraw_rater(db: Location, rater: str) -> None:
    """Delete all of one rater's data, by their platform id or the receipt on their last screen."""
    with Database(Path(db)) as database:
        query = "SELECT id FROM raters WHERE platform_id = ? OR receipt = ?"
        row = database.one(query, rater.strip(), rater.strip().upper())
        if row is None:
            raise InputError(
                f"{db} has no rater {rater!r}. Give a platform id or a receipt, as listed by "
                "study export --payments. Names such as R001 lead back to nobody."
            )
        database.delete_rater(row["id"])


def _check_paths(db: Path, out: Path, payments: Path | None) -> None:
    for path in filter(None, (db, out, payments)):
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name a file.")
    files = [Path(f"{db.resolve()}{ending}") for ending in DATABASE_ENDINGS]
    files += [path.resolve() for path in (out, dictionary_path(out), payments) if path]
    # Some disks take names that differ only in letter case for one file.
    if len({str(file).casefold() for file in files}) < len(files):
        raise InputError(
            "--db, --out and --payments must be three different files, and none may be the "
            f"dictionary, {dictionary_path(out).name}."
        )


def _refuse_to_replace_others(out: Path, payments: Path | None) -> None:
    """An earlier export may be replaced. Any other file may be the only copy of something."""
    own_columns = {out: {"rater_id", "modality"}, dictionary_path(out): {"column", "meaning"}}
    if payments:
        own_columns[payments] = {"platform_id", "receipt"}
    for path, columns in own_columns.items():
        if not (path.exists() and path.stat().st_size):
            continue
        header = header_in(path)
        # A benchmark's own ratings have those columns too, but no dictionary and no such time.
        is_ours = path != out or "decision_ms" in header or dictionary_path(out).exists()
        if not (is_ours and columns.issubset(header)):
            raise InputError(
                f"{path} exists and is not an earlier export. Name another file, or move it away."
            )


def _payment(rater: sqlite3.Row) -> Row:
    return dict(rater) | {
        "finished": "yes" if rater["state"] == "finished" else "no",
        "minutes": round((rater["last_answer"] - rater["started"]) / 60),
    }
