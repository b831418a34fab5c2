"""The data behind the page's browser of questions."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from thinslice.analysis.scoring.open_answers import RANGES, verdict_of
from thinslice.analysis.scoring.runs import ScoredRun
from thinslice.analysis.scoring.trials import UNANSWERED, Trial
from thinslice.report.previews import Preview, Previews
from thinslice.report.timelines import time_label

WITHHELD = "[transcript withheld]"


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
    orders: str = ""
    counted_as: str = ""


class _Texts:
    """Runs share most texts and pictures, so each is stored once and known by its place."""

    def __init__(self) -> None:
        self.places: dict[str, int] = {}

    def place_of(self, text: str) -> int:
        return self.places.setdefault(text, len(self.places))


def browser_data(runs: Sequence[ScoredRun], previews: Previews | None) -> dict[str, Any]:
    """Every answer, for the page's script. Without `previews`, no participant is shown or quoted.

    A row is the places of its run, of its preview (-1 for none) and of its texts.
    """
    texts = _Texts()
    of_clips = previews.of_clips if previews else {}
    preview_places = {key: place for place, key in enumerate(of_clips)}
    numbers = []
    for run_place, run in enumerate(runs):
        for trial in run.trials:
            rows = [_row(run, order, may_quote=previews is not None) for order in trial.orders]
            row = _in_one_row(trial, rows) if trial.other_orders else rows[0]
            if row.outcome != "right" and trial.counts(run.rules) and not trial.credit(run.rules):
                row = row._replace(counted_as="wrong")
            preview_place = preview_places.get((run.name, trial.question.clip_id), -1)
            numbers += [run_place, preview_place, *map(texts.place_of, row)]
    media = _Texts()
    return {
        "fields": ["run", "preview", *_Row._fields],
        "runs": [run.name for run in runs],
        "texts": list(texts.places),
        "rows": numbers,
        "previews": [_preview_data(preview, media) for preview in of_clips.values()],
        "media": list(media.places),
    }


def _preview_data(preview: Preview, media: _Texts) -> Mapping[str, Any]:
    frames = [[media.place_of(frame.url), round(frame.seconds, 3)] for frame in preview.frames]
    return {"note": preview.note, "frames": frames, "recording": media.place_of(preview.recording)}


def _row(run: ScoredRun, trial: Trial, *, may_quote: bool) -> _Row:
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
    is_declined = trial.choice is None and not (trial.is_open or trial.excluded_for)
    if is_declined and trial.is_keyed:
        effect = "counts as wrong" if trial.counts(run.rules) else "is left out of the accuracy"
        yield f"No option was chosen, which {effect}."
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
