"""One question of a rating trial: the control that it gets, and the answers that it takes."""

import re
from typing import Any, Literal

from thinslice.core.records import Wording

MAX_LIKERT_POINTS = 11
"""A longer scale is a slider, unless its codebook says otherwise."""
# JSON may write a character outside the basic plane as two escapes: \ud83d\ude00.
MAX_BYTES_A_CHARACTER = 12
# Control characters but tabs and line ends, and halves of a character, which UTF-8 cannot hold.
NOT_TEXT = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff]")

AskType = Literal["choice", "likert", "slider", "text"]


def type_of(wording: Wording) -> AskType:
    """The control with which a rater answers."""
    if wording.scale is None:
        return "choice" if wording.options else "text"
    as_slider = wording.as_slider
    if as_slider is None:
        as_slider = len(wording.scale.points) > MAX_LIKERT_POINTS
    return "slider" if as_slider else "likert"


def view(wording: Wording, max_text_length: int) -> dict[str, Any]:
    """What the browser gets of the question: all the words that a model gets, and no id."""
    ask: dict[str, Any] = {"type": type_of(wording), "question": wording.text}
    if scale := wording.scale:
        ends = {"first": scale.first, "last": scale.last, "low": scale.low, "high": scale.high}
        return ask | ends | {"anchors": definitions(wording)}
    if wording.options:
        options = [{"text": each.text, "definition": each.definition} for each in wording.options]
        return ask | {"options": options}
    return ask | {"max_length": max_text_length}


def definitions(wording: Wording) -> dict[str, str]:
    """The definitions of its options, or the anchors of its scale, by key."""
    return {option.key: option.definition for option in wording.options if option.definition}


def checked(wording: Wording, sent: object, name: str, max_text_length: int) -> str | int:
    """The answer to store: an option's key, a scale's number, or a text.

    Raises ValueError, about `name`, for one that the question did not offer.
    """
    if scale := wording.scale:
        return whole_number(sent, name, scale.first, scale.last)
    if wording.options:
        return wording.options[whole_number(sent, name, 0, len(wording.options) - 1)].key
    if not isinstance(sent, str) or not sent.strip() or len(sent) > max_text_length:
        raise ValueError(f"{name} must be a text of 1 to {max_text_length:,} characters")
    if NOT_TEXT.search(sent):
        raise ValueError(f"{name} has a control character, or half of a character")
    return sent.strip()


def whole_number(sent: object, name: str, least: int, most: int) -> int:
    """The number that was sent. Raises ValueError, about `name`, for anything else."""
    if type(sent) is not int or not least <= sent <= most:  # To `isinstance`, True is an int.
        raise ValueError(f"{name} must be a whole number from {least} to {most}")
    return sent
