"""Check each field of a model's answer, and convert it to a type that JSON can store."""

import math
import numbers
import reprlib
from collections.abc import Mapping
from typing import Any

from thinslice.core.errors import ThinsliceError
from thinslice.core.records import Answer, Prompt, Status
from thinslice.models.prompts.replies import well_formed

ROUNDING = 0.025
"""How far a sum of probabilities may be from 1, as when each is rounded to two decimals."""
BY_KEY_FIX = "If yours are by the letter shown, give prompt.by_key(probabilities)."
CHOICE_FIX = "Give prompt.choices[letter].key, or only the letter as `text`."


class BadAnswerError(ThinsliceError):
    """An answer breaks the `Answer` contract. It is stored as failed, with this message."""


def storable(prompt: Prompt, answer: Answer) -> Answer:
    """Give the answer in plain Python types: a model may use NumPy's, or a status as text."""
    if not isinstance(answer.text, str):
        raise _bad("text", answer.text, "It must be a str.")
    return Answer(
        question_id=prompt.question_id,
        text=well_formed(answer.text),
        status=_status(answer.status),
        choice=_choice(prompt, answer.choice),
        probabilities=_probabilities(prompt, answer.probabilities),
        letter_mass=_letter_mass(answer.letter_mass),
        truncated=_truncated(answer.truncated),
        error=None if answer.error is None else well_formed(str(answer.error)),
        usage=_usage(answer.usage),
        reasoning=_optional_text("reasoning", answer.reasoning),
        finish_reason=_optional_text("finish_reason", answer.finish_reason),
        model_version=_optional_text("model_version", answer.model_version),
    )


def _bad(field: str, value: object, rule: str) -> BadAnswerError:
    return BadAnswerError(f"The model gave {reprlib.repr(value)} as `{field}`. {rule}")


def _number(value: Any) -> float:
    """A Python, NumPy or torch number as a float; NaN for anything else."""
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError, RuntimeError):
        return math.nan


def _optional_text(field: str, text: object) -> str | None:
    if text is not None and not isinstance(text, str):
        raise _bad(field, text, "It must be a str.")
    return well_formed(text) if text else None


def _keys(prompt: Prompt) -> list[str]:
    return [option.key for option in prompt.choices.values()]


def _as_key(prompt: Prompt, name: object) -> object:
    """A rating may be named by its number, as well as by that number's text."""
    is_whole_number = isinstance(name, numbers.Integral) and not isinstance(name, bool)
    return str(name) if prompt.scale and is_whole_number else name


def _status(status: Any) -> Status:
    try:
        return Status(status)
    except ValueError:
        raise _bad("status", status, f"It must be one of {', '.join(Status)}.") from None


def _truncated(truncated: Any) -> bool:
    if truncated is not None and _number(truncated) not in (0, 1):
        raise _bad("truncated", truncated, "It must be True or False.")
    return bool(truncated)


def _choice(prompt: Prompt, choice: object) -> str | None:
    if choice is None:
        return None
    if not prompt.choices:
        raise _bad("choice", choice, "An open question has no options. Give only `text`.")
    keys, choice = _keys(prompt), _as_key(prompt, choice)
    if not isinstance(choice, str) or choice not in keys:
        if scale := prompt.scale:
            rule = f"It must be a whole number from {scale.first} to {scale.last}."
            raise _bad("choice", choice, rule)
        rule = f"It must be an option's key: {', '.join(sorted(keys))}. {CHOICE_FIX}"
        raise _bad("choice", choice, rule)
    return str(choice)


def _probabilities(prompt: Prompt, shares: object) -> dict[str, float] | None:
    """Probabilities by option key. An option that is left out has 0."""
    if shares is not None and not isinstance(shares, Mapping):
        raise _bad("probabilities", shares, "They must be a dict by option key.")
    if not shares:
        return None
    if not prompt.choices:
        raise BadAnswerError(
            "The model gave probabilities for an open question. Give only `text` where "
            "prompt.choices is empty."
        )
    keys = _keys(prompt)
    if any(_as_key(prompt, key) not in keys for key in shares):
        raise BadAnswerError(
            f"The model gave probabilities for {', '.join(sorted(map(repr, shares)))}, and this "
            f"question's option keys are {', '.join(sorted(map(repr, keys)))}. {BY_KEY_FIX}"
        )
    probabilities = {str(key): _number(share) for key, share in shares.items()}
    for key, share in probabilities.items():
        if not 0 <= share <= 1:
            raise BadAnswerError(
                "The model gave a probability that is not between 0 and 1: "
                f"{reprlib.repr(shares[key])}. Look for an overflow, or for logits that have not "
                "been through a softmax."
            )
    total = sum(probabilities.values())
    if abs(total - 1) > ROUNDING:
        raise BadAnswerError(
            f"The model's probabilities sum to {total:.3g}, not 1. Divide each by their sum, "
            "which you can give as `letter_mass`."
        )
    for key in keys:
        probabilities.setdefault(key, 0.0)
    return probabilities


def _letter_mass(letter_mass: object) -> float | None:
    if letter_mass is None:
        return None
    mass = _number(letter_mass)
    if not 0 <= mass <= 1 + ROUNDING:
        raise _bad("letter_mass", letter_mass, "It must be a probability, between 0 and 1.")
    return min(mass, 1.0)


def _usage(counts: object) -> dict[str, int] | None:
    if counts is None:
        return None
    rule = 'It must be a dict of token counts, such as {"input_tokens": 900, "output_tokens": 1}.'
    if not isinstance(counts, Mapping):
        raise _bad("usage", counts, rule)
    usage = {}
    for name, count in counts.items():
        tokens = _number(count)
        if not isinstance(name, str) or not 0 <= tokens < math.inf:
            raise _bad("usage", counts, rule)
        usage[well_formed(name)] = int(tokens)
    return usage
