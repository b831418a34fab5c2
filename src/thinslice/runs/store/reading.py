"""The run folder's format, and reading it. docs/formats.md describes each file."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

from thinslice.benchmarks import Rules
from thinslice.core.console import log
from thinslice.core.errors import InputError
from thinslice.core.journal import read_journal
from thinslice.core.records import Answer, Option, Question, Scale, Status, Window, Wording
from thinslice.core.stored import expecting, reading_stored
from thinslice.runs.store.spec import RunSpec

FORMAT_VERSION = 1
SPEC_FILE = "run.json"
QUESTIONS_FILE = "questions.jsonl"
ANSWERS_FILE = "answers.jsonl"
CLIPS_FILE = "clips.jsonl"
ANSWER_FIELDS = tuple(field.name for field in fields(Answer))
FIRST_PARSER = 1
"""The version of the parser behind every line that has no `parser_version`."""


@dataclass(frozen=True, slots=True)
class StoredQuestion:
    """A question as the run last knew it, so that scoring needs no data folder."""

    question: Question
    """The question, with its options in the order shown."""
    source: str
    """The recording or dyad that it asks about."""
    prompt: str = ""
    """The text that the model was given."""
    prompt_hash: str | None = None
    """A hash of all that was asked, which an answer must match to count."""
    media_hash: str | None = None
    """A hash of the clip's files; `None` until it has an answer that new media could outdate."""
    transcript: str | None = None
    """The transcript in the prompt, if there was one."""
    span: tuple[float, float | None] | None = None
    """The clip's start and end in its source: whole numbers are frames, and others seconds."""
    rotation_of: str | None = None
    """The id of the question that this is a further order of; `None` for the usual order."""

    def to_json(self) -> dict[str, Any]:
        """Its line in questions.jsonl."""
        question, wording = self.question, self.question.wording
        line: dict[str, Any] = {
            "question_id": question.id,
            "clip_id": question.clip_id,
            "source": self.source,
            "prefix": wording.prefix,
            "question": wording.text,
            "options": wording.option_texts,
            "words": {option.key: option.words for option in wording.options if option.words},
            "reference": question.reference,
            "tags": dict(question.tags),
            "prompt": self.prompt,
            "prompt_hash": self.prompt_hash,
            "media_hash": self.media_hash,
            "transcript": self.transcript,
            "span": self.span,
        }
        if self.rotation_of is not None:
            line["rotation_of"] = self.rotation_of
        if definitions := {o.key: o.definition for o in wording.options if o.definition}:
            line["definitions"] = definitions
        if wording.scale:
            line["scale"] = asdict(wording.scale)
        if window := question.window:
            line["window"] = {"file": str(window.file), "start": window.start, "end": window.end}
        return line

    @classmethod
    def from_json(cls, row: Mapping[str, Any]) -> Self:
        """The question on a line of questions.jsonl."""
        words, definitions = row.get("words", {}), row.get("definitions", {})
        options = tuple(
            Option(key, text, tuple(words.get(key, ())), definitions.get(key, ""))
            for key, text in row["options"].items()
        )
        scale = Scale(**row["scale"]) if "scale" in row else None
        wording = Wording(row["question_id"], row["prefix"], row["question"], options, scale)
        window = None
        if place := row.get("window"):
            window = Window(Path(place["file"]), place["start"], place["end"])
        return cls(
            question=Question(wording, row["clip_id"], row["reference"], row["tags"], window),
            source=row["source"],
            prompt=row["prompt"],
            prompt_hash=row["prompt_hash"],
            media_hash=row["media_hash"],
            transcript=row["transcript"],
            span=tuple(row["span"]) if row["span"] else None,
            rotation_of=row.get("rotation_of"),
        )


@dataclass(frozen=True, slots=True)
class StoredAnswer:
    """An answer, with what it was given to."""

    answer: Answer
    """The reply, and what it was read as."""
    prompt_hash: str | None
    """A hash of what was asked."""
    media_hash: str | None
    """A hash of the files that were shown."""

    def is_for(self, stored: StoredQuestion) -> bool:
        """Whether the question's prompt and media are still those that it was given to."""
        same_prompt = _may_be_equal(self.prompt_hash, stored.prompt_hash)
        return same_prompt and _may_be_equal(self.media_hash, stored.media_hash)


@dataclass(frozen=True, slots=True)
class StoredRun:
    """The content of a run's folder."""

    folder: Path
    """Where it lies."""
    spec: RunSpec
    """What it was made of."""
    data_folder: Path
    """Where the data lay when it was last run."""
    data_table: Path
    """The table of questions in that folder."""
    unavailable: Mapping[str, str]
    """Why `fetch` could not get a source that was missing."""
    questions: Mapping[str, StoredQuestion]
    """The questions by id. Each further order of a question follows it, under an id of its own."""
    last_answers: Mapping[str, StoredAnswer]
    """The last answer to each, which may be a failure or be outdated."""
    rules: Rules | None = None
    """The rules of its set; `None` in a run from the first release, which stored none."""
    set_file: Path | None = None
    """The set file that it was run from, if it was."""

    @property
    def finished(self) -> dict[str, StoredAnswer]:
        """The last answers that are not failures."""
        return {
            name: last for name, last in self.last_answers.items() if last.answer.status.is_final
        }

    def answer(self, question_id: str) -> Answer | None:
        """The answer that counts: the last one, if it was given to the present prompt and media."""
        last = self.last_answers.get(question_id)
        return last.answer if last and last.is_for(self.questions[question_id]) else None

    def shown(self) -> dict[str, dict[str, Any]]:
        """What each clip last showed."""
        return {row["clip_id"]: row for row in read_journal(self.folder / CLIPS_FILE)}


def open_run(folder: str | PathLike[str]) -> StoredRun:
    """Read a run's folder."""
    folder = Path(folder)
    if not (folder / SPEC_FILE).is_file():
        raise InputError(f"{folder} is not a run: it has no {SPEC_FILE}. Give a run's folder.")
    fix = f"Restore it from a copy; the answers in {ANSWERS_FILE} are untouched."
    with reading_stored(folder / SPEC_FILE, FORMAT_VERSION, "a run's record", fix) as header:
        spec, data_folder = RunSpec.from_json(header), Path(header["data_folder"])
        data_table = data_folder / header["data_table"]
        rules = Rules.from_json(header["rules"]) if header.get("rules") else None
        set_file = Path(header["set_file"]) if header.get("set_file") else None
    with expecting(folder / QUESTIONS_FILE, "a run's questions", fix):
        rows = read_journal(folder / QUESTIONS_FILE)
        questions = {row["question_id"]: StoredQuestion.from_json(row) for row in rows}
    return StoredRun(
        folder=folder,
        spec=spec,
        data_folder=data_folder,
        data_table=data_table,
        unavailable=header.get("unavailable", {}),
        questions=questions,
        last_answers=_last_answers(folder / ANSWERS_FILE, spec),
        rules=rules,
        set_file=set_file,
    )


def _may_be_equal(then: str | None, now: str | None) -> bool:
    return then is None or now is None or then == now


def _first_parser_may_have_read(answer: Answer, spec: RunSpec) -> bool:
    """An imported verdict, and a choice that came with probabilities or no text, are not its."""
    if spec.imported or answer.status not in (Status.ANSWERED, Status.UNPARSED):
        return False
    return answer.choice is None or (bool(answer.text.strip()) and not answer.probabilities)


def _last_answers(path: Path, spec: RunSpec) -> dict[str, StoredAnswer]:
    answers: dict[str, StoredAnswer] = {}
    for row in read_journal(path):
        try:
            values = {name: row[name] for name in ANSWER_FIELDS if row.get(name) is not None}
            values["status"] = Status(row["status"])
            answer = Answer(**values)
            if "parser_version" not in row and _first_parser_may_have_read(answer, spec):
                answer = replace(answer, parser_version=FIRST_PARSER)
        except (KeyError, TypeError, ValueError, AttributeError):
            log.warning(f"{path}: a line without a valid question_id and status is passed over.")
        else:
            answers.pop(answer.question_id, None)  # So that they are in the order of their lines.
            answers[answer.question_id] = StoredAnswer(
                answer, row.get("prompt_hash"), row.get("media_hash")
            )
    return answers
