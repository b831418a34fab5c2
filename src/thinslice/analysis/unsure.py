"""The windows of a codebook's run that a person should check."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from thinslice.analysis.scoring.coded import Code, Value, codes_of
from thinslice.analysis.scoring.runs import ScoredRun
from thinslice.core.console import log
from thinslice.core.errors import InputError
from thinslice.core.tables.frames import write_frame

COLUMNS = {
    "run": pl.String,
    "recording": pl.String,
    "start": pl.Float64,
    "end": pl.Float64,
    "at": pl.String,
    "variable": pl.String,
    "choice": pl.String,
    "confidence": pl.Float64,
    "runner_up": pl.String,
    "runner_up_confidence": pl.Float64,
    "status": pl.String,
    "reply": pl.String,
}


@dataclass(frozen=True, slots=True)
class Doubt:
    """A code that is missing, or that the model was unsure of."""

    run: str
    """The name of its run."""
    code: Code
    """The window, and what the model made of it."""
    runner_up: Value | None = None
    """The likeliest other answer; `None` without probabilities."""
    runner_up_confidence: float | None = None
    """That answer's probability."""

    def in_words(self) -> str:
        """Why it is in doubt, as `toy 52%, face 40%` or `unparsed: It is hard to say`."""
        code = self.code
        if code.value is None:
            return f"{code.status}: {code.reply}" if code.reply else code.status
        return (
            f"{code.value} {code.confidence:.0%}, {self.runner_up} {self.runner_up_confidence:.0%}"
        )


def doubts_of(run: ScoredRun, below: float) -> list[Doubt]:
    """The run's windows that have no code, or one whose probability is under `below`."""
    if not 0 <= below <= 1:
        raise InputError(f"--unsure is {below:g}. Give a probability from 0 to 1, such as 0.6.")
    codes = codes_of(run)
    if not codes:
        raise InputError(
            f"--unsure lists the windows of a codebook's run, and {run.name} is not one. Export "
            "it without --unsure, and sort by the column `confidence`."
        )
    _warn_without_probabilities(run, codes)
    doubts = []
    for code in codes:
        if code.value is None:
            doubts.append(Doubt(run.name, code))
        elif code.probabilities and code.confidence is not None and code.confidence < below:
            others = [pair for pair in code.probabilities.items() if pair[0] != code.value]
            runner_up, confidence = max(others, key=lambda pair: pair[1])
            doubts.append(Doubt(run.name, code, runner_up, confidence))
    missing = sum(doubt.code.value is None for doubt in doubts)
    log.info(
        f"{run.name}: {len(doubts):,} of {len(codes):,} codes are to be checked: {missing:,} "
        f"missing, and {len(doubts) - missing:,} with a probability under {below:g}."
    )
    return doubts


def export_unsure(runs: Sequence[ScoredRun], out: Path, below: float) -> Path:
    """Write the runs' doubts as a table: windows without a code, and then the least sure first."""
    if out.exists():
        raise InputError(
            f"--out {out} exists, and someone may have worked in it. Choose another, or delete it."
        )
    doubts = [doubt for run in runs for doubt in doubts_of(run, below)]
    doubts.sort(key=lambda doubt: (doubt.code.value is not None, doubt.code.confidence or 0))
    write_frame(pl.DataFrame(list(map(_row, doubts)), COLUMNS), out)
    return out


def _warn_without_probabilities(run: ScoredRun, codes: Sequence[Code]) -> None:
    chosen = [code for code in codes if code.kind != "open" and code.value is not None]
    if unknown := sum(code.confidence is None for code in chosen):
        log.warning(
            f"{run.name}: {run.spec.model} gave no probabilities for {unknown:,} of its "
            f"{len(chosen):,} codes. They are not listed, which does not mean that it was sure."
        )


def _row(doubt: Doubt) -> dict[str, object]:
    code = doubt.code
    minutes, seconds = divmod(int(code.start), 60)
    return {
        "run": doubt.run,
        "recording": code.recording,
        "start": code.start,
        "end": code.end,
        "at": f"{minutes // 60}:{minutes % 60:02}:{seconds:02}",
        "variable": code.variable,
        "choice": None if code.value is None else str(code.value),
        "confidence": code.confidence,
        "runner_up": None if doubt.runner_up is None else str(doubt.runner_up),
        "runner_up_confidence": doubt.runner_up_confidence,
        "status": code.status,
        # A reply may hold half of a character, which no format can.
        "reply": code.reply.encode(errors="replace").decode(),
    }
