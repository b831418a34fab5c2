"""What a set file adds: its variables and items, and how the coders' tiers map to them."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from thinslice.analysis.agreement.catalogue import Catalogue, windows_among
from thinslice.analysis.agreement.records import Choices, Rating
from thinslice.analysis.scoring.runs import ScoredRun
from thinslice.annotation import read_annotations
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
from thinslice.benchmarks.setfile.windows import read_codebook
from thinslice.core.errors import InputError
from thinslice.core.tables.header import loosely


@dataclass(frozen=True, slots=True)
class Setting:
    """The set file and the runs, which say what the other sources are about."""

    catalogue: Catalogue
    """Their variables, questions and items."""
    codebook: Benchmark | None
    """The codebook's windows, without a key, if there is one whose recordings are at hand."""
    notes: Sequence[str]
    """What the user should know of them."""

    def coders_files(self) -> list[Path]:
        """The annotation files that the codebook names."""
        if self.codebook is None:
            return []
        return SetFile(self.codebook.table).key_files(self.codebook.folder)


def setting_of(set_file: Path | None, runs: Sequence[ScoredRun]) -> Setting:
    """Read the set file or, without one, the codebook that the runs were made from."""
    catalogue, notes, benchmark = Catalogue(), [], None
    if set_file and not SetFile(set_file).rules.is_codebook:
        benchmark = read_benchmark(set_file)
    elif set_file:
        catalogue.variables = _variables_in(set_file)
        try:
            benchmark = _without_key(set_file, set_file.parent)
        except InputError as error:
            notes.append(f"The codebook's windows are not used. {error}")
    elif benchmark := _codebook_of(runs):
        catalogue.variables = _variables_in(benchmark.table)
    if benchmark:
        notes += benchmark.faults
        for question in benchmark.questions:
            catalogue.add(question, benchmark.source_of(question))
    for run in runs:
        for trial in run.trials:
            catalogue.add(trial.question, trial.source)
    return Setting(
        catalogue, benchmark if benchmark and benchmark.rules.is_codebook else None, notes
    )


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
    if setting.codebook:
        return coders_codes(setting.codebook, files), f"the windows of {setting.codebook.table}"
    read = [read_annotations(file) for file in files]
    if windows:
        return code_windows(read, list(catalogue.variables.values()), windows), "the run's windows"
    if catalogue.variables:
        raise InputError(" ".join(["Timed codes need the codebook's windows.", *setting.notes]))
    if not choices.window and (windows := windows_among({rating.item for rating in others})):
        return code_as_they_are(read, windows=windows), "the windows that the tables rate"
    seconds = choices.window or DEFAULT_WINDOW_SECONDS
    return code_as_they_are(read, seconds), f"windows of {seconds:g} s (--window changes that)"


def _without_key(path: Path, folder: Path) -> Benchmark:
    return read_codebook(read_codebook_file(path), path, folder)


def _variables_in(path: Path) -> dict[str, Variable]:
    variables = {}
    for question in read_codebook_file(path).questions:
        scale = question.scale and (question.scale.first, question.scale.last)
        variable = Variable(question.id, tuple(question.options), scale, question)
        variables[loosely(question.id)] = variable
    return variables


def _codebook_of(runs: Sequence[ScoredRun]) -> Benchmark | None:
    """A run's codebook, if it is still there and asks all that the run was asked."""
    for run in runs:
        if not (run.rules.is_codebook and run.stored.set_file):
            continue
        with contextlib.suppress(InputError, OSError):  # A run is compared without its codebook.
            benchmark = _without_key(run.stored.set_file, run.stored.data_folder)
            now = {question.id: question.wording.option_texts for question in benchmark.questions}
            asked = [trial.question for trial in run.trials]
            if all(now.get(question.id) == question.wording.option_texts for question in asked):
                return benchmark
    return None
