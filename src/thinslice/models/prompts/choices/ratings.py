"""The rule for a rating: the one number that a reply gives, on a codebook's scale."""

import re

from thinslice.core.records import Scale
from thinslice.models.prompts.choices.context import ABSTENTION
from thinslice.models.prompts.choices.numbers import NUMBER, label_of, scores_in

WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
LONE_WORD = re.compile(
    rf"(?:(?:answer|rating): ?)?({'|'.join(WORDS)})\.?", re.IGNORECASE | re.ASCII
)
MINUS = re.compile(r"(?<![\w)])(?:[–—]|(?:minus|negative)[ ])(?=\d)", re.IGNORECASE)  # –2, minus 2
PLUS = re.compile(r"(?<![\w)])\+(?=\d)")
# In the verbose patterns, `[ ]` is one space, and each comment is a sample of what is matched.
LEGEND = re.compile(
    r"""
    \b where [ ] -?\d{1,6} [ ] (?:is|means|=) [^.,;:\n)]{1,120}    # where 1 is cold and 5 is warm
    """,
    re.IGNORECASE | re.VERBOSE,
)
IN_PROSE = re.compile(
    rf"""
    (?: \b(?: say | choose | pick | select | go[ ]with | as | at[ ]about    # I'd say 4
            | an? | it's | that's                                           # She is a 4
            | (?:it|this|that|level) [ ] (?:is|would[ ]be) )                # Not: The child is 3
        (?:[ ](?:about|around|maybe|perhaps|roughly|probably|solid))? [ ]
      | \b(?:rate|rated|score|scored) [ ] (?:[a-z']{{1,20}}[ ]){{0,6}}      # I rate her warmth 4
      | ^ (?:about|around|maybe|probably) [ ]
      | [a-z]:[ ] | ^[,:][ ]                                                # Warmth: 4
    )
    {NUMBER}
    (?= [.!,;]? (?:$|[ ][-–—(]) | [.!,;:][ ]                                # Not: There is 1 child
      | [ ] (?:because|since|as|for|on|given|here|overall)\b
    )
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
OPENING = re.compile(rf"{NUMBER} (?= [,;=!] | [ ](?:=|because\b|since\b) )", re.VERBOSE)  # 4, warm
FRACTION = re.compile(rf"(?<![\w.,/-]) (?=-?\d++[ ]?(?:/|out[ ]of)) {NUMBER}", re.VERBOSE)
DENIAL = re.compile(r"(?:\b(?:not|never|than|between|least|most)|n't)\b[^.,;:\n]{0,30}$", re.I)
RIVAL = re.compile(r"[,;]? \(?(?:or|maybe|perhaps|possibly)\b[a-z ]{0,20}-?\d", re.IGNORECASE)


def ratings_in(text: str, scale: Scale) -> set[str]:
    """The ratings that a normalised reply gives. One on another scale is kept whole."""
    if word := LONE_WORD.fullmatch(text):
        return {str(WORDS.index(word[1].lower()))}
    text = _without_the_scale(PLUS.sub("", MINUS.sub("-", text)), scale)
    if (scale.first, scale.last) == (0, 100):
        text = re.sub(r"(?<=\d) ?%", "", text)
    highest = str(scale.last)
    if any(RIVAL.match(text, number.end()) for number in re.finditer(r"\d++", text)):
        return set()
    if stated := scores_in(text, highest):
        return stated
    if ABSTENTION.search(text):
        return set()
    matches = [
        *filter(None, [OPENING.match(text)]),
        *IN_PROSE.finditer(text),
        *FRACTION.finditer(text),
    ]
    return {label_of(match, highest) for match in matches if not _is_denied(match)}


def _without_the_scale(text: str, scale: Scale) -> str:
    """The reply less its repetitions of the scale: `On a scale from 1 (cold) to 5 (warm)`."""
    meaning = r"(?: ?\([^()\n]{0,80}\))?"
    ends = rf"(?<![\d-]){scale.first}{meaning} ?(?:to|-|–) ?{scale.last}(?!\d){meaning}"
    named = rf" ?\b(?:on (?:an?|the) )?(?:scale (?:of |from )?{ends}|{ends} scale)| \({ends}\)"
    return LEGEND.sub("", re.sub(named, "", text, flags=re.IGNORECASE)).strip()


def _is_denied(match: re.Match[str]) -> bool:
    """Whether the number is only set aside or compared with: `not a 5`, `more than a 3`."""
    number_at = match.start("score")
    return DENIAL.search(match.string, max(0, number_at - 40), number_at) is not None
