"""A codebook's run as ELAN files, one for each recording. docs/results.md gives the rules."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from thinslice.analysis.scoring.coded import Code, Variable, codes_of, variables_of
from thinslice.analysis.scoring.runs import ScoredRun
from thinslice.analysis.unsure import Doubt, doubts_of
from thinslice.annotation.coders import FURTHER_TIER, MODEL_PREFIX
from thinslice.annotation.elan_writing import (
    ElanTier,
    Stretch,
    Vocabulary,
    elan_text,
    fits_xml,
    is_as_written,
)
from thinslice.annotation.unmapped import TO_CHECK
from thinslice.core.console import log
from thinslice.core.errors import InputError, abridged, bulleted
from thinslice.core.files import write_text
from thinslice.core.names import caseless

# Some system forbids each of these in a file's name.
NOT_IN_NAMES = re.compile(r'[\x00-\x1f<>:"/\\|?*]')
# Most file systems allow 255 bytes. The rest is for a number and the ending.
MAX_STEM_BYTES = 240


@dataclass(frozen=True, slots=True)
class _Coding:
    """What one run says of one recording: the content of one file."""

    run: ScoredRun
    recording: str
    variables: Sequence[Variable]
    codes: list[Code] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)


def is_elan_file(path: Path) -> bool:
    """Whether the path has the ending of ELAN's files."""
    return path.suffix.casefold() == ".eaf"


def export_elan(runs: Sequence[ScoredRun], out: Path, unsure: float | None = None) -> Path:
    """Write a file for each run and recording. Give that file, or the folder if there are several.

    With `unsure`, further tiers mark the codes that are missing or less likely than that.
    """
    codings = [coding for run in runs for coding in _codings(run, unsure)]
    paths = _paths(codings, out)
    _refuse_originals(paths)
    for coding, path in zip(codings, paths, strict=True):
        annotator = _annotator(coding.run, runs)
        write_text(path, elan_text(list(_tiers(coding)), annotator, coding.codes[0].video, path))
    _warn_of_flaws([code for coding in codings for code in coding.codes])
    if len(paths) == 1:
        return paths[0]
    log.info(f"Wrote {len(paths):,} files: {abridged([path.name for path in paths])}.")
    return out.parent


def _codings(run: ScoredRun, unsure: float | None) -> list[_Coding]:
    variables = variables_of(run)
    if not variables:
        raise InputError(
            f"{run.name} is not a codebook's run. A tier is one question asked all through a "
            "recording, which its questions are not. Write .csv, .parquet, .xlsx or .jsonl."
        )
    _refuse_clashing_ids(run, variables)
    codings: dict[str, _Coding] = {}
    for code in codes_of(run):
        if code.recording not in codings:
            codings[code.recording] = _Coding(run, code.recording, variables)
        codings[code.recording].codes.append(code)
    if unsure is not None:
        for doubt in doubts_of(run, unsure):
            codings[doubt.code.recording].doubts.append(doubt)
    return list(codings.values())


def _refuse_clashing_ids(run: ScoredRun, variables: Sequence[Variable]) -> None:
    """Refuse an id that is also what a further tier of another question would be called."""
    names = [variable.name for variable in variables]
    for name in names:
        shortened = FURTHER_TIER.sub("", name)
        for other in (shortened, shortened.removeprefix(TO_CHECK)):
            if other != name and other in names:
                raise InputError(
                    f"{run.name} has the questions {other!r} and {name!r}, whose tiers could not "
                    f"be told apart. Change the id {name!r} in the codebook, or export a table."
                )


def _paths(codings: Sequence[_Coding], out: Path) -> list[Path]:
    """Where each goes: `out`, plus its run and its recording where there are several of those."""
    has_many_runs = len({coding.run.name for coding in codings}) > 1
    has_many_recordings = len({coding.recording for coding in codings}) > 1
    paths, taken = [], set()
    for coding in codings:
        additions = ""
        if has_many_runs:
            additions += f"-{coding.run.name}"
        if has_many_recordings:
            additions += f"-{coding.recording}"
        stem = out.stem + NOT_IN_NAMES.sub("_", additions)
        stem = stem.encode(errors="replace")[:MAX_STEM_BYTES].decode(errors="ignore")
        name, number = stem, 1
        while caseless(name) in taken:  # To Windows and macOS, `A` and `a` are one file.
            number += 1
            name = f"{stem}-{number}"
        taken.add(caseless(name))
        paths.append(out.with_name(name + out.suffix))
    return paths


def _refuse_originals(paths: Sequence[Path]) -> None:
    originals = [
        str(path) for path in paths if path.exists() and (path.is_dir() or not is_as_written(path))
    ]
    if originals:
        heading = (
            "Nothing was written. Only an export that nobody has saved since is ever replaced, so "
            "choose another --out, or move these:"
        )
        raise InputError(bulleted(heading, originals))


def _annotator(run: ScoredRun, runs: Sequence[ScoredRun]) -> str:
    """The model as a coder. Two runs of one model are two coders, so they add their names."""
    has_twin = any(other.spec.model == run.spec.model for other in runs if other is not run)
    annotator = f"{MODEL_PREFIX} {run.spec.model}"
    return f"{annotator} ({run.name})" if has_twin else annotator


def _tiers(coding: _Coding) -> Iterator[ElanTier]:
    codes, doubts = defaultdict(list), defaultdict(list)
    for code in coding.codes:
        text = "" if code.value is None else str(code.value)
        codes[code.variable].append(Stretch(code.start, code.end, text))
    for doubt in coding.doubts:
        code = doubt.code
        doubts[code.variable].append(Stretch(code.start, code.end, doubt.in_words()))
    for variable in coding.variables:
        yield ElanTier(variable.name, codes[variable.name], _vocabulary(variable))
        if doubts[variable.name]:
            yield ElanTier(TO_CHECK + variable.name, doubts[variable.name])


def _vocabulary(variable: Variable) -> Vocabulary | None:
    if variable.kind == "open":
        return None
    entries = {option.key: option.definition for option in variable.options}
    if scale := variable.scale:
        for point, meaning in ((scale.first, scale.low), (scale.last, scale.high)):
            entries[str(point)] = ": ".join(filter(None, (meaning, entries[str(point)])))
    return Vocabulary(variable.text, entries)


def _warn_of_flaws(codes: Sequence[Code]) -> None:
    if empty := sum(code.value is None for code in codes):
        log.warning(f"{empty:,} of {len(codes):,} annotations are empty: the model gave no code.")
    if altered := sum(not fits_xml(str(code.value)) for code in codes):
        log.warning(
            f"{altered:,} annotations have characters that XML cannot hold, which are spelled "
            r"out, as in \x1b."
        )
    videos = dict.fromkeys(code.video for code in codes)
    if gone := [str(video) for video in videos if not video.exists()]:
        log.warning(f"ELAN will ask for these videos, which have moved: {abridged(gone)}.")
