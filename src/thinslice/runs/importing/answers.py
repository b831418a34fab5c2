"""Turn one record into an answer: letter its options, check its key, and read its choice."""

from dataclasses import dataclass, replace
from typing import Self

from thinslice.benchmarks import cells
from thinslice.benchmarks.answers import stated_answer
from thinslice.benchmarks.logs import Log, LogRecord
from thinslice.core.records import Answer, Option, Prompt, Question, Status
from thinslice.core.tables import Row
from thinslice.models.prompts import interpret
from thinslice.runs.importing.order import (
    Order,
    is_lettered,
    lists_options,
    order_in_prompt,
    order_of_list,
    plain,
    reads_alike,
    stated_order,
)

OTHER_DATA = "give the data that the file was made on, with --data or --split"


class UnknownOrderError(ValueError):
    """A record does not show the order of its options, and the user has stated none."""


@dataclass(frozen=True, slots=True)
class Lettering:
    """Which option each letter of a record stands for."""

    logged: Order = ()
    """The order that the letters of its target and of its extracted answer count in."""
    shown: Order = ()
    """The order that the model saw, which the letters in its reply count in."""
    basis: str = ""
    """How that was established, as a phrase."""
    is_from_log: bool = False
    """Whether the record itself shows the order."""

    @classmethod
    def of(cls, question: Question, record: LogRecord, log: Log, stated: str | None) -> Self:
        """From the record if it shows its options, or else from the order that the user stated."""
        options = question.wording.options
        if not options:
            if record.options:
                raise ValueError(f"it has options, but the question is open; {OTHER_DATA}")
            return cls()
        listed = order_of_list(options, record.options)
        prompted = order_in_prompt(options, record.prompt)
        # A task may word labels such as `familiar` as it likes, but not a question's own options.
        shows_options = record.options or lists_options(record.prompt)
        if is_lettered(options) and shows_options and not (listed if record.options else prompted):
            texts = ", ".join(repr(option.text) for option in options)
            raise ValueError(f"its options are not the question's, which are {texts}; {OTHER_DATA}")

        if shown := prompted or listed:
            if stated and not reads_alike(shown, stated_order(options, stated)):
                raise ValueError(f"it shows its options in another order; drop --order {stated}")
            basis = "read from the logged prompts" if prompted else "read from the logged options"
            return cls(listed or shown, shown, basis, is_from_log=True)
        if stated:
            order = stated_order(options, stated)
            # A table says what its letters mean, but nothing of what a model saw.
            return cls(order, options if log.is_table else order, f"stated as {stated}")
        if log.order and record.target and question.reference:
            order = stated_order(options, log.order)
            return cls(order, order, "the official one, checked by the logged key")
        if log.is_table:
            return cls(stated_order(options, "stored"), options, "option keys, as stored")
        raise UnknownOrderError


def target_fault(question: Question, target: str, order: Order) -> str | None:
    """How a logged target, lettered in this order, differs from the key; `None` if it does not."""
    if not target or question.reference is None:
        return None
    if not order:
        is_same = plain(target) == plain(question.reference)
        return None if is_same else "its reference description is not the question's"
    right = question.wording.option_texts[question.reference]
    named = _options_named(target, order)
    if not named and target.isdecimal():
        named = list(order[int(target[:9]) :][:1])  # Some tasks log its place, counted from 0.
    if any(plain(option.text) == plain(right) for option in named):
        return None
    meaning = repr(named[0].text) if named else "no option"
    return f"its right answer {target[:60]!r} is {meaning}, but the key has {right!r}"


def answer_of(question: Question, record: LogRecord, lettering: Lettering, log: Log) -> Answer:
    """The answer that counts: a table's own, the tool's reading of the reply, or else ours."""
    if record.status is not Status.ANSWERED:
        return _unread(question, record)
    if record.stated is not None:
        return _from_cell(question, record, lettering.logged, log.answer_column)
    if record.extracted is None or not question.wording.options:
        return parsed(question, record, lettering)
    if question.wording.scale:  # Its options have no letters, so only a number can name one.
        rating = parsed(question, replace(record, reply=record.extracted), lettering)
        return replace(_unread(question, record), choice=rating.choice, status=rating.status)
    if chosen := _options_named(record.extracted, lettering.logged):
        return replace(_unread(question, record), choice=chosen[0].key)
    return replace(_unread(question, record), status=Status.UNPARSED)


def parsed(question: Question, record: LogRecord, lettering: Lettering) -> Answer:
    """The reply as thinslice would read it in a run of its own."""
    shown = replace(question.wording, options=lettering.shown)
    prompt = Prompt(question.id, record.prompt, shown.choices, scale=shown.scale)
    return interpret(prompt, _unread(question, record))


def _unread(question: Question, record: LogRecord) -> Answer:
    return Answer(
        question.id,
        text=_encodable(record.reply),
        status=record.status,
        truncated=record.truncated,
        error=record.error,
        usage=record.usage or None,
        reasoning=_encodable(record.reasoning) if record.reasoning else None,
        finish_reason=record.finish_reason,
        model_version=record.model_version,
    )


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()  # JSON can hold lone surrogates.


def _options_named(text: str, order: Order) -> list[Option]:
    """The options that a text can mean: by letter, by text or label, or as in `B. Toddler`."""
    by_letter, by_text = [], []
    for letter, option in zip(cells.LETTERS, order, strict=False):
        names = [option.text, *option.words, f"{letter}. {option.text}", f"{letter}) {option.text}"]
        if cells.bare_letter(text) == letter:
            by_letter.append(option)
        elif plain(text) in map(plain, names) or (text == option.key and not is_lettered(order)):
            by_text.append(option)
    return by_letter or [option for option in by_text if option.text == text] or by_text


def _from_cell(question: Question, record: LogRecord, order: Order, column: str) -> Answer:
    """A table's answer. One that names no option is refused, as a typing mistake may be."""
    cell = (record.stated or "") if order else record.reply
    if not is_lettered(order):
        answer = stated_answer(question, Row(0, {column: cell}), column)
        return replace(answer, text=record.reply if answer.choice else answer.text)
    by_letter = dict(zip(cells.LETTERS, order, strict=False))
    relettered = tuple(replace(option, key=letter) for letter, option in by_letter.items())
    as_in_table = replace(question, wording=replace(question.wording, options=relettered))
    answer = stated_answer(as_in_table, Row(0, {column: cell}), column)
    if answer.choice is None:
        return answer
    return replace(answer, text=record.reply, choice=by_letter[answer.choice].key)
