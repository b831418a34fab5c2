"""Read a run's stored replies again with today's parser, and no model.

A new reading is appended to its journal, so the old one stays and a kill loses nothing.
"""

import contextlib
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from thinslice.analysis.judging import rubrics, verdicts
from thinslice.analysis.scoring.reading import Reparsed
from thinslice.analysis.scoring.runs import RunPath, ScoredRun
from thinslice.analysis.scoring.summary import Score
from thinslice.core.errors import InputError
from thinslice.core.records import Answer, Option, Prompt, ReplyForm, Scale, Status
from thinslice.models.prompts import interpret
from thinslice.runs.store.reading import FIRST_PARSER, SPEC_FILE, StoredAnswer
from thinslice.runs.store.verdicts import StoredJudge, amending_verdicts
from thinslice.runs.store.writing import amending_answers

FIRST_BACK_ENDS = ("hf:", "openai:", "anthropic:", "gemini:", "baseline:")
"""The back ends of the first parser's time. None gave a `choice` without probabilities."""


def reparsed_score(folder: RunPath, data: RunPath | None, key: RunPath | None) -> Score:
    """Score a run after reading its replies again. The readings are stored where they can be."""
    folder, obstacle = Path(folder), None
    with contextlib.ExitStack() as stack:
        amend = None
        if (folder / SPEC_FILE).is_file():  # Else opening it says what is wrong.
            try:
                amend = stack.enter_context(amending_answers(folder))
            except (InputError, OSError) as error:
                obstacle = _in_words(error)
        run = ScoredRun(folder, data, key=key)
        run.require_unlocked()
        readings, disputed = _answers_read_again(run)
        if amend:
            for stored in _due_for_storing(run, readings):
                amend(stored)
    verdicts_changed = 0
    for place, judge in enumerate(run.judges):
        changed = _verdicts_read_again(judge)
        if changed and amend:
            obstacle = _store_verdicts(folder, judge, changed) or obstacle
        run.judges[place] = replace(judge, verdicts={**judge.verdicts, **changed})
        verdicts_changed += len(changed)
    run.replace_answers(readings)
    changes = _changes(run, readings)
    reparsed = Reparsed(
        read=len(readings) + len(disputed),
        changed=changes.total(),
        changes=dict(changes),
        disputed=disputed,
        verdicts_changed=verdicts_changed,
        not_stored_because=obstacle,
    )
    return replace(run.score, reparsed=reparsed)


def _in_words(error: InputError | OSError) -> str:
    if isinstance(error, InputError):
        return "another process is writing the run"
    return f"the run's folder cannot be written ({str(error.strerror).lower()})"


def _answers_read_again(run: ScoredRun) -> tuple[dict[str, Answer], list[str]]:
    """Each reply that the parser had read, as it reads now; and the ids of those left disputed."""
    readings, disputed = {}, []
    for name, stored in run.stored.questions.items():
        then = run.stored.answer(name)
        if then is None or then.parser_version is None:
            continue
        wording = stored.question.wording
        choices = {label: _with_words(option, run) for label, option in wording.choices.items()}
        now = _read_again(
            then, choices, run.spec.other_settings.get("reply", "letter"), wording.scale
        )
        if now.choice != then.choice and _may_be_models_choice(then, run.spec.model):
            disputed.append(name)
        else:
            readings[name] = now
    return readings, disputed


def _with_words(option: Option, run: ScoredRun) -> Option:
    """Older runs did not store a label's `words`. They are its key and its text up to a colon."""
    if option.words or run.stored.set_file or not run.rules.fixed_labels:
        return option
    return replace(option, words=(option.key, option.text.partition(":")[0]))


def _read_again(
    answer: Answer,
    choices: Mapping[str, Option],
    reply: ReplyForm = "letter",
    scale: Scale | None = None,
) -> Answer:
    error = None if answer.status is Status.FAILED else answer.error
    unread = replace(answer, status=Status.ANSWERED, choice=None, error=error)
    return interpret(Prompt(answer.question_id, "", choices, reply=reply, scale=scale), unread)


def _may_be_models_choice(answer: Answer, model: str) -> bool:
    """The first parser left no mark, and a user's model could give its `choice` itself."""
    is_unmarked = answer.parser_version == FIRST_PARSER
    return is_unmarked and answer.choice is not None and not model.startswith(FIRST_BACK_ENDS)


def _due_for_storing(run: ScoredRun, readings: Mapping[str, Answer]) -> Iterator[StoredAnswer]:
    """The readings that differ from the stored, if only in the parser's version, in their order."""
    for name, stored in run.stored.last_answers.items():
        then, now = stored.answer, readings.get(name)
        if now and (now != then or now.parser_version != then.parser_version):
            yield replace(stored, answer=now)


def _changes(run: ScoredRun, readings: Mapping[str, Answer]) -> Counter[str]:
    changes = Counter[str]()
    for name, now in readings.items():
        then = run.stored.last_answers[name].answer
        if now.status is not then.status:
            changes[f"{then.status} to {now.status}"] += 1
        elif now.choice != then.choice:
            changes["to another option"] += 1
    return changes


def _verdicts_read_again(judge: StoredJudge) -> dict[tuple[str, str], verdicts.Verdict]:
    """The verdicts whose score is now another. Only those on similarity keep their replies."""
    changed = {}
    for (metric, key), verdict in judge.verdicts.items():
        then = verdicts.parsed_reply_in(verdict)
        if then is None:
            continue
        now = _read_again(then, rubrics.SCORES)
        if now.choice != then.choice and not _may_be_models_choice(then, judge.spec["model"]):
            about = {"question_id": verdict["question_id"], "metric": metric, "key": key}
            changed[metric, key] = about | verdicts.similarity_verdict(now)
    return changed


def _store_verdicts(
    folder: Path, judge: StoredJudge, changed: Mapping[tuple[str, str], verdicts.Verdict]
) -> str | None:
    """Append the verdicts, or give the reason why that cannot be done."""
    try:
        with amending_verdicts(folder, judge) as (present, journal):
            for about, verdict in changed.items():
                if present.verdicts[about] == judge.verdicts[about]:  # Else it was judged since.
                    journal.append(verdict)
            journal.sync()
    except (InputError, OSError) as error:
        return _in_words(error)
    return None
