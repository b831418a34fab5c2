"""Store a fit in a folder. On a set, that folder is also a run."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, fields
from pathlib import Path

from thinslice.analysis.cues.catalogue import CUES, Needs
from thinslice.analysis.cues.results import CueFit, Prediction
from thinslice.analysis.cues.sample import Sample
from thinslice.benchmarks import Benchmark
from thinslice.benchmarks.logs import Log, known
from thinslice.core.errors import InputError
from thinslice.core.names import composed
from thinslice.core.records import Answer, Question, Status
from thinslice.core.stored import write_stored
from thinslice.core.tables.writing import write_csv
from thinslice.runs.importing import Matched
from thinslice.runs.importing.writing import write_run
from thinslice.runs.store.reading import SPEC_FILE
from thinslice.runs.store.spec import TRAINED_ON

FORMAT_VERSION = 1
FIT_FILE, PREDICTIONS_FILE, WEIGHTS_FILE = "fit.json", "predictions.csv", "weights.csv"
MODEL_NAME = "cue model"
INPUTS_FOR = {
    Needs.VIDEO: ("video", "audio"),
    Needs.SOUND: ("audio",),
    Needs.TIMES: ("audio",),
    Needs.TIMED_WORDS: ("audio",),
    Needs.WORDS: ("transcript",),
    Needs.TURNS: ("transcript",),
}
"""What a respondent must be given to notice a cue. Each arm holds what those below it do."""


def check_folder(out: Path, inputs: Iterable[Path], *, is_run: bool) -> None:
    """Refuse a folder in which the fit would replace an input, or anything but an earlier fit."""
    if out.exists() and not out.is_dir():
        raise InputError(f"--out {out} is a file. Give a folder.")
    present = [
        out / name for name in (FIT_FILE, PREDICTIONS_FILE, WEIGHTS_FILE) if (out / name).exists()
    ]
    for source in inputs:
        if any(source.samefile(path) for path in present):
            raise InputError(f"--out {out} would replace {source}, an input. Choose another.")
    if present and not _is_fit(out / FIT_FILE):
        raise InputError(f"--out {out} would replace {present[0].name}. Choose another folder.")
    if (out / SPEC_FILE).exists() and not is_run:
        raise InputError(f"{out} holds a run. Choose another --out.")


def _is_fit(path: Path) -> bool:
    try:
        return {"format_version", "weights", "auc"} <= set(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        return False


def save_fit(fit: CueFit, sample: Sample, out: Path, inputs: Sequence[str] | None) -> None:
    """Write the figures, predictions and weights, and the run if the sample is of a set.

    `inputs` states what the cues were measured from. By default, the cues' names tell.
    """
    if benchmark := sample.labels.benchmark:  # First, as it may refuse the folder.
        _write_run(fit, benchmark, sample.table.path, out, inputs or _inputs_of(fit))
    write_stored(out / FIT_FILE, FORMAT_VERSION, fit.to_dict())
    columns = [column.name for column in fields(Prediction)]
    write_csv(out / PREDICTIONS_FILE, columns, map(asdict, fit.predictions))
    rows = []
    for cue, weight in fit.weights.items():
        lowest, highest = fit.weight_ranges.get(cue, (None, None))
        rows.append(
            {
                "cue": cue,
                "weight": weight,
                "points_to": fit.points_to(cue),
                "lowest": lowest,
                "highest": highest,
            }
        )
    write_csv(out / WEIGHTS_FILE, list(rows[0]), rows)


def _inputs_of(fit: CueFit) -> Sequence[str] | None:
    """The least inputs that hold every cue; `None` if any cue is the user's own."""
    if not fit.weights.keys() <= CUES.keys():
        return None
    needs = {CUES[cue].needs for cue in fit.weights}
    return next(inputs for need, inputs in INPUTS_FOR.items() if need in needs)


def _write_run(
    fit: CueFit, benchmark: Benchmark, table: Path, out: Path, inputs: Sequence[str] | None
) -> None:
    by_dyad = {prediction.dyad_id: prediction for prediction in fit.predictions}
    questions = benchmark.selected
    answers = {
        question.id: _answer(question, by_dyad.get(composed(question.clip_id)), fit)
        for question in questions
    }
    facts = known(
        model=MODEL_NAME,
        protocol="cues",
        inputs=inputs and list(inputs),
        seed=fit.seed,
        model_settings=known(cues=sorted(fit.weights), slice=fit.slice),
        other_settings={TRAINED_ON: fit.trained_on},
    )
    log = Log(path=table, tool="thinslice cues fit", records=(), facts=facts, is_table=True)
    write_run(benchmark, log, Matched(questions, answers, "none were shown"), out, {})


def _answer(question: Question, prediction: Prediction | None, fit: CueFit) -> Answer:
    if prediction is None:
        return Answer(question.id, status=Status.MISSING_MEDIA, error="it has no cues or no label")
    probabilities = dict.fromkeys(question.wording.option_texts, 0.0)
    probabilities[fit.positive] = prediction.probability
    probabilities[fit.negative] = 1 - prediction.probability
    return Answer(
        question.id,
        text=prediction.prediction or "",
        status=Status.ANSWERED if prediction.prediction else Status.REFUSED,
        choice=prediction.prediction,
        probabilities=probabilities,
    )
