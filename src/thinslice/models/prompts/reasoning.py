"""Ask a model to reason before it answers, and tell whether a user's wording already does."""

import functools
import re

REASON_FIRST = (
    'First reason step by step. Then end with a line that has "Answer:" and only the letter.'
)
"""Added to a multiple-choice prompt, unless its own wording asks for both already."""
REASON_THEN_RATE = REASON_FIRST.replace("letter", "number")
REASONED_MAX_TOKENS = 1024

ASKING = re.compile(
    r"""
    step[ -]by[ -]step | chain[ -]of[ -]thought | <think
    | \b think [ ] (?:first|carefully|aloud|through|before|it|about|hard)    # Think it through.
    | \b reason [ ] (?:first|carefully|aloud|through|before|about|briefly)
    | ^ \s* (?:think|reason) \b                                               # Think, then ...
    | \b (?:first|then|and) ,? [ ] (?:think|reason)\b
    | \b (?:give|show|provide|write|state|include|with|after) [ ] (?:\w+[ ]){0,3}
      (?:reasoning|rationale|justification|explanation) \b                   # Give your reasoning.
    | \b (?:explain|justify) \b
    | schritt[ ]für[ ]schritt | paso[ ]a[ ]paso | étape[ ]par[ ]étape | 逐步 | 一步一步
    """,
    re.IGNORECASE | re.VERBOSE,
)
DENYING = re.compile(
    r"\b(?:no|not|never|without|skip|omit|avoid|refrain)\b|n['’]t\b", re.IGNORECASE
)
END_OF_CLAUSE = re.compile(r"[.;!?\n]|\b(?:but|then)\b")


@functools.lru_cache(maxsize=64)
def asks_for_reasoning(wording: str) -> bool:
    """Whether text asks for reasoning, as "Explain why." does and "Do not explain." does not."""
    for clause in END_OF_CLAUSE.split(wording):
        asking = ASKING.search(clause)
        if asking and not DENYING.search(clause, 0, asking.start()):
            return True
    return False
