"""Coders' files as a codebook's answer key. docs/mapping.md gives the rules."""

import contextlib
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from thinslice.annotation.coders import is_model
from thinslice.annotation.mapping import listed, plain
from thinslice.annotation.records import AnnotationFile
from thinslice.annotation.variables import Value, Variable
from thinslice.annotation.window_rules import NoCode, greatest
from thinslice.annotation.windows import WindowCode, WindowCodes, code_windows
from thinslice.benchmarks.base import Benchmark
from thinslice.benchmarks.setfile.codebook import Codebook, CodebookQuestion, read_codebook_file
from thinslice.benchmarks.setfile.coders_files import find_files, read_named
from thinslice.core.console import ONCE, log
from thinslice.core.errors import InputError, abridged
from thinslice.core.records import VARIABLE, TimeSpan

Item = tuple[str, str, float]
"""One question of a codebook's set: its recording, its variable, and its window's start."""


def coders_files(codebook: Codebook, folder: Path) -> list[Path]:
    """The files that a codebook's `annotations` names. Refused if a pattern matches none."""
    return list(find_files(codebook.annotations, folder))


def coders_codes(
    benchmark: Benchmark, files: Sequence[str | PathLike[str]] | None = None
) -> WindowCodes:
    """Each coder's code for each of a codebook's questions, models' tiers among them.

    The files are by default those that the codebook names.
    """
    if not benchmark.rules.is_codebook or benchmark.set_file is None:
        raise InputError(f"{benchmark.rules.title} is no codebook, so no tiers map to it.")
    codebook = read_codebook_file(benchmark.set_file)
    with _naming(benchmark):
        if files is None:
            paths = find_files(codebook.annotations, benchmark.folder)
        else:
            paths = _with_names([Path(file) for file in files], codebook, benchmark.folder)
        if not paths:
            return WindowCodes((), ())
        read = [read_named(path, names) for path, names in paths.items()]
        return _coded(read, benchmark, codebook)


def _with_names(
    paths: Sequence[Path], codebook: Codebook, folder: Path
) -> dict[Path, dict[str, str]]:
    """The paths, each with the coder and recording that a pattern of the codebook finds in it."""
    named = find_files(codebook.annotations, folder)
    by_file = {path.resolve(): names for path, names in named.items()}
    return {path: by_file.get(path.resolve(), {}) for path in paths}


def with_key(benchmark: Benchmark, codebook: Codebook) -> Benchmark:
    """The codebook's set with its coders' codes as references, where they have agreed on one."""
    if not codebook.annotations or not benchmark.clips:
        return benchmark
    with _naming(benchmark):
        paths = find_files(codebook.annotations, benchmark.folder)
        files = [read_named(path, names) for path, names in paths.items()]
        files = [_by_people(file) for file in files if not _is_a_models(file)]
        if not files:
            log.warning("There is no key: the files in annotations are all a model's.")
            return benchmark
        coded = _coded(files, benchmark, codebook)
        codes = _of_key_coders(coded.codes, codebook.key_coders)
    for note in coded.notes:
        log.warning(note, extra=ONCE)

    key = _key(codes, coded.variables, is_unanimous=codebook.key == "unanimous")
    questions = []
    for question in benchmark.questions:
        clip = benchmark.clips[question.clip_id]
        start = clip.span.start if clip.span else 0
        value = key.get((clip.source, question.tags[VARIABLE], start))
        has_reference = value is not None and value is not NoCode.TIE
        questions.append(replace(question, reference=str(value)) if has_reference else question)
    _log_counts(key, codes, len(questions))
    return replace(benchmark, questions=tuple(questions))


@contextlib.contextmanager
def _naming(benchmark: Benchmark) -> Iterator[None]:
    """Begin any error of the block with the codebook, which is where most are corrected."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{benchmark.set_file}: {error}") from None


def _coded(
    files: Sequence[AnnotationFile], benchmark: Benchmark, codebook: Codebook
) -> WindowCodes:
    variables = [_variable(question, codebook) for question in codebook.questions]
    windows: dict[str, list[TimeSpan]] = defaultdict(list)
    for clip in benchmark.clips.values():
        if isinstance(clip.span, TimeSpan):
            windows[clip.source].append(clip.span)
    return code_windows(files, variables, windows)


def _variable(question: CodebookQuestion, codebook: Codebook) -> Variable:
    if codebook.window is None and question.coverage is None:
        # A short annotation may rate a whole recording, as it has no neighbour to belong to.
        question = replace(question, coverage=0)
    return question.variable()


def _is_a_models(file: AnnotationFile) -> bool:
    return bool(file.tiers) and all(is_model(tier.coder) for tier in file.tiers)


def _by_people(file: AnnotationFile) -> AnnotationFile:
    """The file without its models' tiers."""
    return replace(
        file,
        tiers=tuple(tier for tier in file.tiers if not is_model(tier.coder)),
        annotations=tuple(mark for mark in file.annotations if not is_model(mark.coder)),
    )


def _of_key_coders(codes: Sequence[WindowCode], names: Sequence[str]) -> list[WindowCode]:
    coders = {code.coder: plain(code.coder) for code in codes}
    if unknown := [name for name in names if plain(name) not in coders.values()]:
        raise InputError(f"key_coders has {listed(unknown)}, and the coders are {listed(coders)}.")
    wanted = set(map(plain, names) if names else coders.values())
    return [code for code in codes if coders[code.coder] in wanted]


def _key(
    codes: Sequence[WindowCode], variables: Sequence[Variable], *, is_unanimous: bool
) -> dict[Item, Value | NoCode]:
    """What the coders make of each question that any of them gave a code."""
    votes: dict[Item, list[Value]] = defaultdict(list)
    for code in codes:
        if code.value is not None:
            votes[code.recording, code.variable, code.start].append(code.value)
    scales = {variable.name for variable in variables if variable.scale}
    return {
        item: consensus(values, is_scale=item[1] in scales, is_unanimous=is_unanimous)
        for item, values in votes.items()
    }


def consensus(values: Sequence[Value], *, is_scale: bool, is_unanimous: bool) -> Value | NoCode:
    """The commonest of the coders' values or, on a scale, their median. A tie if it is not one."""
    if is_unanimous and len(set(values)) > 1:
        return NoCode.TIE
    if is_scale:
        lower, upper = statistics.median_low(values), statistics.median_high(values)
        return lower if lower == upper else NoCode.TIE
    return greatest(Counter(values))


def _log_counts(key: dict[Item, Value | NoCode], codes: Sequence[WindowCode], total: int) -> None:
    ties = Counter(variable for (_, variable, _), value in key.items() if value is NoCode.TIE)
    coders = abridged(list(dict.fromkeys(code.coder for code in codes)))
    sentence = (
        f"The key, from {coders}, answers {len(key) - ties.total():,} of {total:,} questions."
    )
    if ties:
        by_variable = abridged([f"{variable} {count:,}" for variable, count in ties.items()])
        sentence += f" The coders are split on {ties.total():,} ({by_variable})."
    if total > len(key):
        sentence += f" No coder gives a code for {total - len(key):,}."
    log.info(sentence, extra=ONCE)
