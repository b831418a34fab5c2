"""Lay out what a study has collected as a table, long or wide."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from thinslice.analysis.raters.export_names import is_bookkeeping
from thinslice.study import columns
from thinslice.study.collected import Collected, Row
from thinslice.study.column_names import valid_names
from thinslice.study.columns import Column, answer_column
from thinslice.study.stored import StoredAnswer, StoredQuestion

NOT_GIVEN = "The rater was not given this question"


@dataclass(frozen=True, slots=True)
class Sheet:
    """An export's table, before it has a file format."""

    columns: Sequence[Column]
    """Its columns, in order."""
    rows: Sequence[Row]
    """Each row's values by the columns' names. One that is absent or `None` is blank."""
    questions: Sequence[Column] = ()
    """Where a column holds the answers to many questions, what it is for each of them."""


def sheet_of(study: Collected, *, wide: bool, keeps_tag_names: bool) -> Sheet:
    """The study's table. With `keeps_tag_names`, a tag's column is spelled as the set spells it."""
    if study.rates_variables:
        return _variables_wide(study) if wide else _variables_long(study)
    return _questions_wide(study) if wide else _questions_long(study, keeps_tag_names)


def _variables_long(study: Collected) -> Sheet:
    """A row for each rater, clip and variable."""
    described = {}
    for name, question in _variables(study).items():
        holder = columns.RATING if question.wording.scale else columns.RESPONSE
        described[name] = answer_column(holder.name, question)
    rows = []
    for respondent in study.respondents:
        for answer in respondent.answers:
            variable = described[str(answer.question.variable)]
            row = respondent.about | _window(answer.question) | _measures(answer)
            row[study.rules.id_column] = answer.question.id
            row |= {"variable": variable.id, "kind": variable.type}
            row["rating"] = answer.response if variable.type == "scale" else None
            rows.append(row)
    who = [columns.RATER_ID, columns.question_id_column(study.rules), *columns.WINDOW]
    what = [columns.VARIABLE, columns.KIND, columns.RESPONSE, columns.RATING, columns.CORRECT]
    header = [*who, columns.MODALITY, columns.TRIAL, *what, *columns.TIMES, *_about_rater(study)]
    return Sheet(header, rows, list(described.values()))


def _variables_wide(study: Collected) -> Sheet:
    """A row for each rater and clip, with a column for each variable."""
    variables = _variables(study)
    names = valid_names(variables, is_bookkeeping)
    rows: list[Row] = []
    for respondent in study.respondents:
        by_trial: dict[int, Row] = {}
        for answer in respondent.answers:
            trial = respondent.about | _window(answer.question) | _measures(answer)
            row = by_trial.setdefault(answer.trial, trial)
            row[names[str(answer.question.variable)]] = answer.response
        rows += by_trial.values()
    who = [columns.RATER_ID, *columns.WINDOW, columns.MODALITY, columns.TRIAL]
    what = [answer_column(names[name], question) for name, question in variables.items()]
    return Sheet([*who, *what, *columns.TIMES, *_about_rater(study)], rows)


def _questions_long(study: Collected, keeps_tag_names: bool) -> Sheet:
    """A row for each rater and question."""
    who = [columns.RATER_ID, columns.question_id_column(study.rules), columns.MODALITY]
    measures, about_rater = _measure_columns(study), _about_rater(study)
    tags = columns.tag_columns(study.rules, [*who, *measures, *about_rater])
    if not keeps_tag_names:
        ours = {column.name for column in (*who, *measures, *about_rater, columns.EXCLUDED)}
        names = valid_names((tag.name for tag in tags), lambda name: name.casefold() in ours)
        tags = [replace(tag, name=names[tag.name]) for tag in tags]
    rows = []
    for respondent in study.respondents:
        for answer in respondent.answers:
            row = respondent.about | _measures(answer) | {study.rules.id_column: answer.question.id}
            rows.append(row | {tag.name: answer.question.tags.get(tag.id) for tag in tags})
    described = [answer_column(columns.RESPONSE.name, question) for question in _answered(study)]
    return Sheet([*who, *measures, *tags, *about_rater], rows, described)


def _questions_wide(study: Collected) -> Sheet:
    """A row for each rater, with columns such as `response_q1` for each question."""
    measures, questions = _measure_columns(study), _answered(study)
    wanted = (f"{measure.name}_{question.id}" for measure in measures for question in questions)
    names = valid_names(wanted, is_bookkeeping)
    header = [columns.RATER_ID, columns.MODALITY]
    for measure in measures:  # Side by side, so that a range of columns is one measure.
        for question in questions:
            name = names[f"{measure.name}_{question.id}"]
            column = replace(measure, name=name, id=question.id)
            if measure is columns.RESPONSE:
                column = answer_column(name, question)
            missing = ". Or: ".join(filter(None, [NOT_GIVEN, column.missing]))
            header.append(replace(column, missing=missing))
    rows = []
    for respondent in study.respondents:
        row = dict(respondent.about)
        for answer in respondent.answers:
            for measure_name, value in _measures(answer).items():
                row[names[f"{measure_name}_{answer.question.id}"]] = value
        rows.append(row)
    return Sheet([*header, *_about_rater(study)], rows)


def _variables(study: Collected) -> dict[str, StoredQuestion]:
    """A question for each of a codebook's variables. All clips are asked in the same words."""
    return {str(question.variable): question for question in study.questions.values()}


def _answered(study: Collected) -> list[StoredQuestion]:
    ids = {answer.question.id for respondent in study.respondents for answer in respondent.answers}
    return [question for question in study.questions.values() if question.id in ids]


def _measure_columns(study: Collected) -> list[Column]:
    confidence = columns.confidence_column(study.settings["confidence"])
    return [columns.TRIAL, columns.RESPONSE, columns.CORRECT, confidence, *columns.TIMES]


def _about_rater(study: Collected) -> list[Column]:
    """The questionnaires' columns. A codebook's export has only those that were asked."""
    scale = study.settings["scale"]
    if not study.rates_variables:
        return [
            *columns.demographic_columns(),
            *columns.scale_columns(scale),
            *columns.cue_columns(),
        ]
    if scale:
        return [*columns.demographic_columns(), *columns.scale_columns(scale)]
    return columns.demographic_columns()


def _window(question: StoredQuestion) -> Row:
    return {
        "clip_id": question.clip_id,
        "recording": question.recording,
        "start": question.start,
        "end": question.end,
    }


def _measures(answer: StoredAnswer) -> Row:
    return {
        "trial": answer.trial,
        "response": str(answer.response),
        "correct": _correct(answer),
        "confidence": answer.confidence,
        "rt_ms": answer.rt_ms,
        "decision_ms": answer.decision_ms,
    }


def _correct(answer: StoredAnswer) -> int | None:
    """1 for a right answer and 0 for a wrong one; `None` without a key, or without options."""
    reference, texts = answer.question.reference, answer.question.wording.option_texts
    if reference is None or not texts:
        return None
    # As in scoring, an option that repeats the right one is right too.
    return int(texts[str(answer.response)] == texts[reference])
