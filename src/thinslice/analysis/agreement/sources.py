"""Read any mix of runs, annotation files and tables into one list of ratings."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

from thinslice.analysis.agreement.catalogue import Catalogue, with_matched_items
from thinslice.analysis.agreement.codebooks import Setting, setting_of, window_codes
from thinslice.analysis.agreement.columns import ROLES, columns_called, header_of, table_under
from thinslice.analysis.agreement.layouts import Layout, LayoutFinder
from thinslice.analysis.agreement.models import is_export, ratings_of_export, ratings_of_run
from thinslice.analysis.agreement.records import Choices, Item, Kind, Rating
from thinslice.analysis.agreement.study_exports import read_study_export
from thinslice.analysis.agreement.tables import TableReader
from thinslice.analysis.agreement.timed_tables import tables_of_timed_codes
from thinslice.analysis.raters.export_names import is_study_export, without_dictionaries
from thinslice.analysis.scoring.runs import open_runs
from thinslice.annotation import is_annotation_file
from thinslice.annotation.coders import is_model
from thinslice.annotation.formats import plain
from thinslice.annotation.reading import FORMATS
from thinslice.core.errors import InputError, abridged
from thinslice.core.files import located
from thinslice.core.names import caseless
from thinslice.core.tables import SUFFIXES
from thinslice.runs.store.reading import SPEC_FILE
from thinslice.runs.store.sweeps import is_sweep

MAX_RATINGS = 2_000_000
TEXT_TABLES = (*SUFFIXES, ".txt", ".json")


@dataclass(slots=True)
class Gathered:
    """All that the sources hold."""

    catalogue: Catalogue
    """What the set file and the runs know of the variables."""
    files: list[Path] = field(default_factory=list)
    """The files that were read."""
    ratings: list[Rating] = field(default_factory=list)
    """The ratings, blank ones too. An item has one form in them all."""
    notes: list[str] = field(default_factory=list)
    """How the sources were read, and what in them needs a look."""
    kinds: dict[str, Kind] = field(default_factory=dict)
    """The kinds that a study's export states for its variables."""

    def add(self, ratings: Sequence[Rating]) -> None:
        """Take in more ratings, up to the limit."""
        self.check_room(len(ratings))
        self.ratings += ratings

    def check_room(self, more: int) -> None:
        """Refuse so many more ratings, if they would pass the limit."""
        if len(self.ratings) + more > MAX_RATINGS:
            raise InputError(
                f"The sources hold over {MAX_RATINGS:,} ratings, the limit. Compare fewer at once."
            )


def sources_and_set_file(
    given: Sequence[str | PathLike[str]], set_file: str | PathLike[str] | None
) -> tuple[list[Path], Path | None]:
    """The paths of the sources, and of the set file, which may have been given among them."""
    paths = [Path(source).expanduser() for source in given]
    set_files = [path for path in paths if path.suffix.casefold() == ".toml"]
    paths = [path for path in paths if path not in set_files]
    if set_file is not None:
        set_files.append(Path(set_file).expanduser())
    if len(set_files) > 1:
        raise InputError(f"{set_files[0]} and {set_files[1]} are both set files. Give one.")
    if not paths and not set_files:
        raise InputError("Give the runs, annotation files or tables of ratings to compare.")
    return paths, set_files[0] if set_files else None


def gather(sources: Sequence[Path], set_file: Path | None, choices: Choices) -> Gathered:
    """Read the sources, and the codebook's own coders if the sources hold only models."""
    folders = [path for path in sources if _holds_runs(path)]
    files = [file for path in sources if path not in folders for file in _files_at(path)]
    files = without_dictionaries(files)
    _refuse_repeats([*folders, *files])
    runs = open_runs(folders) if folders else []
    setting = setting_of(set_file, runs)
    gathered = Gathered(setting.catalogue, list(files), notes=list(setting.notes))
    for run in runs:
        gathered.add(list(ratings_of_run(run)))
        gathered.files += run.stored.folder.iterdir()

    headers = {path: header for path in files if (header := _header_if_ratings(path, choices))}
    _check_columns_exist(headers, choices)
    is_alone = len(files) == 1 and not runs
    timed = [path for path in files if path not in headers]
    of_studies = {path: header for path, header in headers.items() if is_study_export(header)}
    _read_studies(of_studies, gathered)  # First, as they define the other tables' variables.
    others = {path: header for path, header in headers.items() if path not in of_studies}
    timed += _read_tables(others, gathered, choices, is_alone=is_alone)
    if timed:
        _read_timed(timed, gathered, setting, choices)
    elif choices.window:
        raise InputError("--window is for timed codes, and no source has any. Drop it.")

    raters = {rating.rater for rating in gathered.ratings}
    lacks_coders = all(map(is_model, raters)) and (set_file or len(raters) == 1)
    if lacks_coders and setting.codebook and (coders_files := setting.codebook.coders_files()):
        _read_timed(coders_files, gathered, setting, choices)
        gathered.files += coders_files
    gathered.ratings = with_matched_items(gathered.ratings, gathered.catalogue)
    return gathered


def _read_studies(headers: dict[Path, list[str]], gathered: Gathered) -> None:
    for path, header in headers.items():
        taken = {rating.rater for rating in gathered.ratings}
        export = read_study_export(path, header, gathered.catalogue, taken)
        gathered.add(export.ratings)
        gathered.kinds |= export.kinds
        gathered.notes.append(export.note)


def _read_timed(
    files: Sequence[Path], gathered: Gathered, setting: Setting, choices: Choices
) -> None:
    coded, windows = window_codes(files, setting, gathered.ratings, choices)
    names = abridged(list(map(str, files)), 3)
    gathered.notes += [f"{names}: timed codes are compared in {windows}.", *coded.notes]
    ratings = []
    for code in coded.codes:
        item = Item(code.recording, start=code.start, end=code.end)
        text = "" if code.value is None else str(code.value)
        ratings.append(Rating(code.variable, code.coder, item, text, f"{code.coder}'s tiers"))
    gathered.add(ratings)


def _holds_runs(path: Path) -> bool:
    return (path / SPEC_FILE).is_file() or is_sweep(path)


def _files_at(path: Path) -> list[Path]:
    """The file itself, or the tables and annotation files in a folder and below it."""
    path = located(path)
    if not path.exists():
        raise InputError(f"{path} does not exist. Give a run, an annotation file or a table.")
    if not path.is_dir():
        return [path]
    shown = (file for file in sorted(path.rglob("[!.~]*")) if file.is_file())
    files = [f for f in shown if f.suffix.casefold() in SUFFIXES or is_annotation_file(f)]
    if not files:
        raise InputError(f"{path} is not a run, and holds no annotation file or table.")
    return files


def _refuse_repeats(paths: Sequence[Path]) -> None:
    counts = Counter(path.resolve() for path in paths)
    for path in paths:
        if counts[path.resolve()] > 1:
            raise InputError(f"{path} is given twice, and would agree with itself. Give it once.")


def _header_if_ratings(path: Path, choices: Choices) -> list[str] | None:
    """The columns of a table that may hold ratings; `None` for a file of timed codes."""
    if path.suffix.casefold() not in TEXT_TABLES:
        return None
    if not is_annotation_file(path):
        return header_of(path, choices)
    if path.suffix.casefold() == ".json" or choices.window:
        return None
    header = header_of(path, choices)
    formats = [kind for kind in FORMATS if kind.fits and kind.fits(header)]
    tiers = columns_called(set(plain.COLUMNS["tier"]) - set(ROLES["variable"]), header)
    return header if formats and formats[0].read is plain.read and not tiers else None


def _check_columns_exist(headers: dict[Path, list[str]], choices: Choices) -> None:
    columns = list(dict.fromkeys(column for header in headers.values() for column in header))
    for name in choices.columns.values():
        if not columns_called([name], columns):
            raise InputError(
                f"--column names {name!r}, and no table of ratings has it "
                f"(columns found: {abridged(columns, 20) or 'none'})."
            )


def _read_tables(
    headers: dict[Path, list[str]], gathered: Gathered, choices: Choices, *, is_alone: bool
) -> list[Path]:
    """Add the tables' ratings. Gives the tables whose rows turn out to be timed codes."""
    names = _rater_names(list(headers))
    catalogue = gathered.catalogue
    read: dict[Path, tuple[Layout, list[Rating]]] = {}
    for (path, header), name in zip(headers.items(), names, strict=True):
        table = table_under(header, path)
        if is_export(header):
            gathered.add(ratings_of_export(table, {rating.rater for rating in gathered.ratings}))
            continue
        layout = LayoutFinder(table, is_alone, catalogue, choices).layout()
        gathered.check_room(len(table.rows) * len(layout.headings))
        reader = TableReader(table, layout, None if is_alone else name, catalogue, choices)
        read[path] = layout, reader.ratings()

    with_times = {path: read[path][1] for path in read if plain.is_header(headers[path])}
    known = {*catalogue.items.values(), *(rating.item for rating in gathered.ratings)}
    timed = tables_of_timed_codes(with_times, known)
    by_layout = defaultdict(list)
    for path, (layout, ratings) in read.items():
        if path in timed:
            continue
        if not layout.headings:
            raise InputError(
                f"{path} has no column of ratings: {layout} Name the columns to compare with "
                "--variable, or with --rater if each is a rater's."
            )
        gathered.add(ratings)
        by_layout[str(layout)].append(str(path))
    gathered.notes += [f"{abridged(paths, 3)}: {layout}" for layout, paths in by_layout.items()]
    return timed


def _rater_names(paths: Sequence[Path]) -> list[str]:
    """What to call each file's rater: its name, or its folder's if the files are named alike."""
    stems, folders = [path.stem for path in paths], [path.absolute().parent.name for path in paths]
    for names in (stems, folders):
        if len(set(map(caseless, names))) == len(paths):
            return names
    return list(map(str, paths))
