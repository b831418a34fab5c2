"""What a set file adds: its variables and items, and how the coders' tiers map to them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from thinslice.analysis.agreement.catalogue import Catalogue, windows_among
from thinslice.analysis.agreement.records import Choices, Rating
from thinslice.analysis.scoring.coded import variables_of
from thinslice.analysis.scoring.runs import ScoredRun
from thinslice.annotation import AnnotationFile, read_annotations
from thinslice.annotation.coders import tiers_about
from thinslice.annotation.notes import Notes
from thinslice.annotation.recordings import recordings_in
from thinslice.annotation.unmapped import even_windows
from thinslice.annotation.variables import Variable
from thinslice.annotation.windows import (
    DEFAULT_WINDOW_SECONDS,
    WindowCodes,
    code_as_they_are,
    code_windows,
)
from thinslice.benchmarks import Benchmark, read_benchmark
from thinslice.benchmarks.setfile import SetFile
from thinslice.benchmarks.setfile.codebook import read_codebook_file
from thinslice.benchmarks.setfile.key import coders_codes
from thinslice.benchmarks.setfile.windows import read_codebook, windows_of
from thinslice.core.errors import InputError
from thinslice.core.records import TimeSpan
from thinslice.core.tables.header import loosely


class CodebookFile(NamedTuple):
    """Where a codebook lies."""

    path: Path
    """Its file."""
    folder: Path
    """The folder that its paths start from."""

    def variables(self) -> dict[str, Variable]:
        """Its variables with their mappings, by their loose names."""
        questions = read_codebook_file(self.path).questions
        return {loosely(question.id): question.variable() for question in questions}

    def windows(self) -> Benchmark:
        """Its set, without a key. This looks at every recording."""
        return read_codebook(read_codebook_file(self.path), self.path, self.folder)

    def windows_without_videos(self, files: Sequence[AnnotationFile]) -> dict[str, list[TimeSpan]]:
        """Its windows, if each recording ended in the second in which its annotations do."""
        codebook = read_codebook_file(self.path)
        tiers = tiers_about(files, recordings_in(files), Notes())
        return {
            recording: [
                TimeSpan(window.start, window.end)
                for window in windows_of(Path(recording), len(seconds), codebook)
            ]
            for recording, seconds in even_windows(tiers, 1).items()
        }

    def coders_files(self) -> list[Path]:
        """The annotation files that it names."""
        return SetFile(self.path).key_files(self.folder)


@dataclass(slots=True)
class Setting:
    """The set file and the runs, which say what the other sources are about."""

    catalogue: Catalogue = field(default_factory=Catalogue)
    """Their variables, questions and items."""
    codebook: CodebookFile | None = None
    """The codebook that was given, or else the one that the runs were made from."""
    benchmark: Benchmark | None = None
    """The set that was given, if its recordings are at hand."""
    notes: list[str] = field(default_factory=list)
    """What the user should know of them."""


def setting_of(set_file: Path | None, runs: Sequence[ScoredRun]) -> Setting:
    """Read the set file, and take in what the runs were asked."""
    setting = Setting()
    if set_file is None:
        setting.codebook = next(filter(None, map(_codebook_of, runs)), None)
    elif SetFile(set_file).rules.is_codebook:
        setting.codebook = CodebookFile(set_file, set_file.parent)
        try:
            setting.benchmark = setting.codebook.windows()
        except InputError as error:
            setting.notes.append(f"The codebook's recordings are not used. {error}")
    else:
        setting.benchmark = read_benchmark(set_file)

    if setting.codebook:
        setting.catalogue.variables = setting.codebook.variables()
    if benchmark := setting.benchmark:
        setting.notes += benchmark.faults
        for question in benchmark.questions:
            setting.catalogue.add(question, benchmark.source_of(question))
    for run in runs:
        for trial in run.trials:
            setting.catalogue.add(trial.question, trial.source)
    return setting


def window_codes(
    files: Sequence[Path], setting: Setting, others: Sequence[Rating], choices: Choices
) -> tuple[WindowCodes, str]:
    """The files' timed codes for each window, and a few words on which windows those are.

    They are the codebook's, or else a run's, or else those that the `others` rate.
    """
    catalogue = setting.catalogue
    windows = windows_among(catalogue.items.values())
    if windows and choices.window:
        raise InputError("The codebook or the run has windows of its own. Drop --window.")
    if setting.codebook and (benchmark := setting.benchmark or _if_as_run(setting)):
        return coders_codes(benchmark, files), f"the windows of {setting.codebook.path.name}"
    read = [read_annotations(file) for file in files]
    if windows:
        return code_windows(read, list(catalogue.variables.values()), windows), "the run's windows"
    if setting.codebook:
        if choices.window:
            raise InputError("The codebook has windows of its own. Drop --window.")
        windows = setting.codebook.windows_without_videos(read)
        return code_windows(read, list(catalogue.variables.values()), windows), (
            f"the windows of {setting.codebook.path.name}, up to each recording's last annotation"
        )
    if not choices.window and (windows := windows_among({rating.item for rating in others})):
        return code_as_they_are(read, windows=windows), "the windows that the tables rate"
    seconds = choices.window or DEFAULT_WINDOW_SECONDS
    return code_as_they_are(read, seconds), f"windows of {seconds:g} s (--window changes that)"


def _codebook_of(run: ScoredRun) -> CodebookFile | None:
    """A run's codebook, if it is still there and offers the answers that it did."""
    if not (run.rules.is_codebook and run.stored.set_file):
        return None
    codebook = CodebookFile(run.stored.set_file, run.stored.data_folder)
    try:
        questions = read_codebook_file(codebook.path).questions
    except (InputError, OSError):
        return None  # A run is compared without its codebook.
    answers = {question.id: set(question.wording().option_texts) for question in questions}
    for variable in variables_of(run):
        if answers.get(variable.name) != {option.key for option in variable.options}:
            return None
    return codebook


def _if_as_run(setting: Setting) -> Benchmark | None:
    """The set of the runs' codebook, if its recordings are there and have the runs' windows."""
    if setting.codebook is None:
        return None
    try:
        benchmark = setting.codebook.windows()
    except InputError:
        return None
    question_ids = {question.id for question in benchmark.questions}
    return benchmark if question_ids.issuperset(setting.catalogue.questions) else None
