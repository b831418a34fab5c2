"""Find the one option that a reply chooses. Where that is unclear, there is no choice.

A reply is normalised, and the rules are tried in order. Each gives the labels that it finds. The
first to find any decides, and chooses only if it found one. docs/replies.md has the examples.
"""

import re

from thinslice.core.records import Scale
from thinslice.models.prompts.choices import by_letter, by_text
from thinslice.models.prompts.choices.by_letter import Reply
from thinslice.models.prompts.choices.context import ABSTENTION, SENTENCE_END, UNSURE
from thinslice.models.prompts.choices.normalising import normalise
from thinslice.models.prompts.choices.numbers import STATED, scores_in
from thinslice.models.prompts.choices.phrases import Choices
from thinslice.models.prompts.choices.ratings import ratings_in

__all__ = ["find_choice", "states_an_answer", "weighs_an_option"]

FIRM_RULES = (
    by_letter.bare_letter,
    by_text.option_text,
    by_letter.statement,
    by_letter.labelled_line,
)
"""The rules for a reply that is set out as an answer."""
LOOSE_RULES = (by_letter.ticked_item, by_letter.mention, by_text.keyword, by_text.affirmed_text)
"""The rules for prose. They do not apply to a reply that says that it cannot answer."""

WITHDRAWAL = re.compile(
    r"""
    (?: (?<=[.!?,;]) [ ] | \n | — ) (?:(?:but|no|oh|hmm),?[ ])?
    (?: (?:wait|correction|sorry|oops) (?=[,.:!—]|[ ](?:no\b|[-–—]))    # ... A. Wait, the hands
      | (?<=\.\.\.[ ]) no (?=,)                                         # A... no, B
      | on[ ]second[ ]thoughts? | scratch[ ]that | I[ ]was[ ]wrong
    )
    """,
    re.IGNORECASE | re.VERBOSE,
)
NEXT_TURN = re.compile(r"\n(?:Question|User|Human):")
"""Where a model that has not stopped makes up the next question, whose answer is not this one's."""
DELIBERATION = re.compile(
    r"""
    \b(?: unless | hmm+ | wait[,.] | actually, | (?:but|or)[ ](?:maybe|perhaps)    # A, unless
        | let(?:[ ]me|'s|[ ]us)[ ](?!explain|know|break)                           # Let me check
        | (?:I|we)[ ](?:first[ ])?(?:should|need[ ]to|must) | the[ ]user\b         # I should say A
    )
    """,
    re.IGNORECASE | re.VERBOSE,
)
PROVISO = re.compile(r"\b(?:but|or|if|though|although)\b")
"""What leaves an unfinished sentence open: `The answer is A, but the`."""


def find_choice(
    text: str,
    choices: Choices,
    *,
    is_cut_off: bool = False,
    has_thought: bool = False,
    scale: Scale | None = None,
) -> str | None:
    """Give the shown label of the option that a reply chooses; `None` unless there is just one.

    A reply that was cut off may be thinking that shows no tag, so it has to open with its choice.
    If the model `has_thought` apart from this reply, any whole sentence of it may hold the choice.
    With a `scale`, the labels are its numbers.
    """
    text = normalise(text)
    labels = _labels(text, choices, scale)
    if len(labels) != 1 or not labels <= choices.keys():
        return None
    if is_cut_off and _settled_labels(text, choices, scale, has_thought=has_thought) != labels:
        return None
    return labels.pop()


def states_an_answer(text: str, scale: Scale | None = None) -> bool:
    """Whether a reply says in so many words what its answer is: `Answer: B`, or `Answer: 4`."""
    statement = STATED if scale else by_letter.STATEMENT
    return statement.search(normalise(text)) is not None


def weighs_an_option(text: str, choices: Choices, scale: Scale | None = None) -> bool:
    """Whether a reply puts any option forward, even if only for a while or among others."""
    return not _labels(normalise(text), choices, scale).isdisjoint([*choices, UNSURE])


def _labels(text: str, choices: Choices, scale: Scale | None) -> set[str]:
    """What the reply says after its last withdrawal, which voids all that came before."""
    this_turn = NEXT_TURN.split(text, maxsplit=1)[0]
    if this_turn != text and _first_found(this_turn, choices, scale, may_be_prose=False):
        text = this_turn
    *withdrawn, last = WITHDRAWAL.split(text)
    labels = _first_found(last.lstrip(",.:!—–- \n") if withdrawn else last, choices, scale)
    if not labels and any(_first_found(part, choices, scale) for part in withdrawn):
        return {UNSURE}
    return labels


def _first_found(
    text: str, choices: Choices, scale: Scale | None, *, may_be_prose: bool = True
) -> set[str]:
    if scale:
        return ratings_in(text, scale)
    if all(label.isdigit() for label in choices):
        return scores_in(text, highest=max(choices, default=""))
    reply = Reply.of(text, choices)
    is_prose_read = may_be_prose and not ABSTENTION.search(text)
    for rule in (*FIRM_RULES, *LOOSE_RULES) if is_prose_read else FIRM_RULES:
        if labels := rule(reply):
            return labels
    return set()


def _settled_labels(
    text: str, choices: Choices, scale: Scale | None, *, has_thought: bool
) -> set[str]:
    """What a reply had settled on before it was cut off."""
    if DELIBERATION.search(text) or WITHDRAWAL.search(text):
        return set()
    ends = [match.end() for match in SENTENCE_END.finditer(text + " ")]
    if not ends:
        return (
            set()
            if PROVISO.search(text)
            else _first_found(text, choices, scale, may_be_prose=False)
        )
    return _first_found(text[: ends[-1] if has_thought else ends[0]].strip(), choices, scale)
