"""The data behind the page's browser of questions."""

import base64
import io
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from PIL import Image

from thinslice.analysis.scoring.open_answers import RANGES, verdict_of
from thinslice.analysis.scoring.runs import ScoredRun
from thinslice.analysis.scoring.trials import UNANSWERED, Trial
from thinslice.core.console import log, progress
from thinslice.core.errors import MediaError
from thinslice.core.records import Clip
from thinslice.media.clips import media_hash, read_stimulus
from thinslice.media.encoding import wav_bytes
from thinslice.media.pictures import upright_pictures
from thinslice.media.sampling import Clock, Sampling
from thinslice.media.timeline import read_timeline
from thinslice.media.worker import MediaWorkers
from thinslice.report.timelines import time_label
from thinslice.runs.swapping import with_other_clips

WITHHELD = "[transcript withheld]"
PREVIEW_PIXELS = 240
MAX_PREVIEW_FRAMES = 16


class _Row(NamedTuple):
    """One question and its answer, as the page lists them."""

    id: str
    subtype: str
    outcome: str
    question: str
    prompt: str
    reasoning: str
    reply: str
    reference: str
    notes: str
    media: str
    orders: str = ""


class Shown(NamedTuple):
    """What a run showed of a clip. Runs that showed the same share one preview."""

    clip: Clip
    """Where its files are now."""
    inputs: tuple[str, ...]
    """Video, audio or both."""
    clock: Clock
    """How its frame numbers were read."""
    frames: tuple[int, ...]
    """The frames shown, in their order."""
    content_hash: str
    """A hash of the files as they were then."""
    uses_keyframe: bool = False
    """Whether that hash covers the clip's keyframe."""


def browser_data(runs: Sequence[ScoredRun], media_limit: int) -> dict[str, Any]:
    """Every answer, for the page's script. With a `media_limit` of 0, no participant is shown.

    Runs share most texts, so each is stored once, and a row is its run's place and its texts'.
    """
    texts: dict[str, int] = {}
    previews = _previews(runs, media_limit) if media_limit else {}
    numbers = []
    for place, run in enumerate(runs):
        for trial in run.trials:
            media = previews.get((run.name, trial.question.clip_id), "")
            rows = [_row(run, order, media, may_quote=media_limit > 0) for order in trial.orders]
            row = _in_one_row(trial, rows) if trial.other_orders else rows[0]
            numbers += [place, *(texts.setdefault(cell, len(texts)) for cell in row)]
    return {
        "fields": ["run", *_Row._fields],
        "runs": [run.name for run in runs],
        "texts": list(texts),
        "rows": numbers,
    }


def _row(run: ScoredRun, trial: Trial, media: str, *, may_quote: bool) -> _Row:
    question, options = trial.question, trial.question.wording.option_texts
    prompt = run.stored.questions[question.id].prompt
    if trial.transcript and not may_quote:
        # A template may have changed the transcript, which then cannot be picked out.
        prompt = (
            prompt.replace(trial.transcript, WITHHELD) if trial.transcript in prompt else WITHHELD
        )
    reply = trial.answer.text if trial.answer else ""
    if trial.choice in options and not (question.wording.scale and reply == trial.choice):
        reply += f" → {options[trial.choice]}"
    kind = question.tags.get(run.rules.kind_tag or "")
    return _Row(
        id=question.id,
        subtype=kind or ("open" if trial.is_open else run.rules.title),
        outcome=_outcome(trial),
        question=question.wording.text,
        prompt=prompt,
        reasoning=_reasoning(trial, may_quote=may_quote),
        reply=reply,
        reference=options.get(question.reference or "", question.reference or ""),
        notes="\n".join(_notes(trial, run)),
        media=media,
    )


def _in_one_row(trial: Trial, rows: Sequence[_Row]) -> _Row:
    """A question that was asked in several orders, from the row that each would have alone."""
    outcomes = {row.outcome for row in rows}
    if trial.excluded_for:
        outcome = trial.excluded_for
    elif len(outcomes) == 1:
        outcome = rows[0].outcome
    elif "right" in outcomes:
        outcome = "partly right"
    else:
        outcome = "wrong" if "wrong" in outcomes else "partly answered"
    reply = " ".join(order.shown_letter or "–" for order in trial.orders)
    if trial.is_keyed:
        reply += f": right in {sum(row.outcome == 'right' for row in rows)} of {len(rows)} orders"
    orders = (
        _order_in_words(number, order, row)
        for number, (order, row) in enumerate(zip(trial.orders, rows, strict=True), start=1)
    )
    return rows[0]._replace(
        outcome=outcome, reply=reply, reasoning="", notes="", orders="\n\n".join(orders)
    )


def _order_in_words(number: int, order: Trial, row: _Row) -> str:
    choices = order.question.wording.choices
    lines = [
        f"Order {number}: {row.outcome}",
        " · ".join(f"{letter}. {option.text}" for letter, option in choices.items()),
    ]
    if row.reasoning:
        lines.append(f"Reasoning: {row.reasoning}")
    if row.reply:
        lines.append(f"Reply: {row.reply}")
    if row.notes:
        lines.append(row.notes)
    return "\n".join(lines)


def _reasoning(trial: Trial, *, may_quote: bool) -> str:
    """Thinking often copies out the transcript, so it is withheld there as in the prompt."""
    reasoning = (trial.answer and trial.answer.reasoning) or ""
    if trial.transcript and not may_quote:
        return reasoning.replace(trial.transcript, WITHHELD)
    return reasoning


def _outcome(trial: Trial) -> str:
    if trial.choice and trial.is_keyed:
        return "right" if trial.is_correct else "wrong"
    return trial.answer.status.value if trial.answer else UNANSWERED


def _notes(trial: Trial, run: ScoredRun) -> Iterator[str]:
    answer = trial.answer
    if answer and answer.error:
        yield answer.error
    if answer and answer.probabilities and trial.choice in answer.probabilities:
        yield f"Probability of this choice: {answer.probabilities[str(trial.choice)]:.0%}"
    if window := trial.question.window:
        yield f"{trial.source}, from {time_label(window.start)} to {time_label(window.end)}"
    if not trial.description:
        return
    for judge in run.judges:
        for metric, most in RANGES.items():
            verdict = verdict_of(trial, judge, metric)
            if "score" in verdict:
                yield f"{judge.name}, {metric}: {verdict['score']:.2g} of {most}"
            elif verdict:
                yield f"{judge.name}, {metric}: judge failure. {verdict['error']}"
            for claim, is_stated in verdict.get("claims", {}).items():
                yield f"  {'stated' if is_stated else 'not stated'}: {claim}"


def _previews(runs: Sequence[ScoredRun], limit: int) -> dict[tuple[str, str], str]:
    """The preview of each clip, by the run's name and the clip's id."""
    uses: dict[Shown, list[tuple[str, str]]] = {}
    for run in runs:
        for shown in _shown_in(run):
            uses.setdefault(shown, []).append((run.name, shown.clip.id))
    if len(uses) > limit:
        log.warning(
            f"Media are included for the first {limit} of {len(uses):,} clips. See --media-limit."
        )
    previews: dict[tuple[str, str], str] = {}
    with MediaWorkers() as workers, progress("Previews", min(limit, len(uses))) as advance:
        for shown in list(uses)[:limit]:
            try:
                previews |= dict.fromkeys(
                    uses[shown], workers.call(shown.clip.video, preview, shown)
                )
            except MediaError as error:
                log.warning(str(error))
            advance(1)
    return previews


def _shown_in(run: ScoredRun) -> Iterator[Shown]:
    inputs = tuple(name for name in run.spec.inputs if name != "transcript")
    if not inputs:
        return
    benchmark = run.benchmark
    if benchmark is None:
        log.warning(f"{run.stored.data_folder} cannot be read, so {run.name} has no media.")
        return
    if run.spec.other_clip:
        benchmark = with_other_clips(benchmark, run.spec.seed)
    clock: Clock = "paper" if run.spec.clock == "paper" else "card"
    uses_keyframe = run.spec.uses_keyframe
    for clip_id, record in run.stored.shown().items():
        if clip := benchmark.clips.get(clip_id):
            frames = tuple(record["frame_indices"] or ())
            yield Shown(clip, inputs, clock, frames, record["content_hash"], uses_keyframe)


def preview(shown: Shown) -> str:
    """Small copies of the frames and of the clip, as data URLs with spaces between."""
    clip = shown.clip
    if media_hash(clip, shown.inputs, shown.uses_keyframe) != shown.content_hash:
        raise MediaError(f"The media of {clip.id} have changed since the run, and are left out.")
    sampling = Sampling(max_size=PREVIEW_PIXELS, clock=shown.clock, as_file=True)
    stimulus, urls = read_stimulus(clip, shown.inputs, sampling), []
    if stimulus.video:
        step = math.ceil(len(shown.frames) / MAX_PREVIEW_FRAMES) or 1
        frames = shown.frames[::step]
        ascending = sorted(frames)  # A control may have shown them out of order.
        decoded = upright_pictures(read_timeline(clip.video), ascending, stimulus.video.size)
        pictures = dict(zip(ascending, decoded, strict=True))
        for index in frames:
            jpeg = io.BytesIO()
            Image.fromarray(pictures[index]).save(jpeg, "JPEG")
            urls.append(_data_url("image/jpeg", jpeg.getvalue()))
        urls.append(_data_url("video/mp4", stimulus.video.mp4))
    elif stimulus.sound is not None:
        urls.append(_data_url("audio/wav", wav_bytes(stimulus.sound)))
    return " ".join(urls)


def _data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
