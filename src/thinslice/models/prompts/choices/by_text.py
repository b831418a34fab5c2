"""The rules that read a choice from an option's own words. Each gives the labels that it finds."""

import re

from thinslice.core.records import Option
from thinslice.models.prompts.choices import context
from thinslice.models.prompts.choices.by_letter import Reply
from thinslice.models.prompts.choices.context import DOUBT, SENTENCE_END, UNSURE, is_meant
from thinslice.models.prompts.choices.phrases import (
    Quote,
    distinct,
    quotes_in,
    stems_of,
    words_of,
)

# In the verbose patterns, `[ ]` is one space, and each comment is a sample of what is matched.
OPENING = re.compile(r"(?:(?:the|my|final|correct) ){0,3}answer(?: is)?:?\s", re.IGNORECASE)
CONCLUSION = re.compile(
    r"""
    \A\W*(?:so|therefore|thus|hence|overall|in[ ]conclusion|in[ ]summary)\b    # So she claps.
    | \banswer(?:[ ]is|:) | \b(?:best|correct)[ ](?:option|choice|description)\b
    """,
    re.IGNORECASE | re.VERBOSE,
)
COPULA = r"(?: (?<!there[ ]) \b(?:is|are|was|were|be|seems?|appears?|looks[ ]like) | 's | 're | : )"
OUTRIGHT = re.compile(
    rf"""
    (?: {COPULA} (?:[ ](?:most|\w+ly))? [ \n]               # The child is clearly
      | \A (?:(?:then|later|next|instead),?[ ])? | \bbut[ ]   # Not waving, but
    )
    "? (?:(?:an?|the)[ ])? \Z
    """,
    re.IGNORECASE | re.VERBOSE,
)
AFTER_VERB = re.compile(
    rf"""
    {COPULA} (?:[ ](?:being|best|most|\w+ly)){{0,2}}
    (?:[ ](?:\w+ing|\w+ed|shown|set[ ]to)){{0,2}}              # is playing
    (?:[ ](?:in|at|as|by|from|that[ ]it[ ]is))?                # is playing at
    [ \n] "? (?P<article>an?[ ])? \Z                           # is playing at a
    """,
    re.IGNORECASE | re.VERBOSE,
)
MANNER = re.compile(r"[\w-]{2,20}(?:wards?|wise|ly)\b", re.IGNORECASE)
"""A word that says how, and so follows any verb: `The sun travels downwards`."""
SUBJECT_ONLY = re.compile(r"(?:I see |the \w+ shows )?(?:he|she|they|it|the \w+) \Z", re.IGNORECASE)
"""All that precedes the verb in `The child claps` and `The video shows the child clapping`."""
AS_SUBJECT = re.compile(r"\"? (?:is|are|was|were|would|can|could|seems?|means|involves|requires)\b")
BESIDE_ANOTHER = re.compile(r"\"?,? (?:or|perhaps not|maybe not|but (?:\w+ ){0,3}actually)\b")
AT_FIRST = re.compile(r"\W*(?:at first|initially),", re.IGNORECASE)
"""Opens a sentence whose option a later one will replace."""
SUBORDINATE = re.compile(r"\b(?:which|that|as|when|where|while|because)\b", re.IGNORECASE)
ENDS_CLAUSE = re.compile(r"\"?(?:[.!,;\n]|\Z| because\b)")
LONG_OPTION = 3
"""The number of words from which an option's text is no chance turn of phrase."""
BEFORE_KEYWORD = r"""
    (?: ^\W*                                                        # Strangers.
      | (?: \b(?:are|is|be|as|seems?|looks?|appears?) | 're | : )
        (?: [ ] (?:like|most|very|quite|probably|likely|clearly|definitely|complete|total|two) )*
        [ \n]                                                       # They look like two strangers
    )
"""
AFTER_KEYWORD = r"""
    (?: [ ]? (?:[.!,;:–—]|$) | [ ]-[ ]            # strangers.
      | [ ] (?:with|to|who|because|meeting) \b    # strangers who have just met
    )
"""
PARTICLES = ("yes", "no")
"""Options whose text is in many sentences that do not choose them."""


def option_text(reply: Reply) -> set[str]:
    """The reply is an option's text and no more: `Clapping.`, `Answer: clapping`."""
    opening = OPENING.match(reply.text)
    options = distinct(reply.choices)
    for text in (reply.text, reply.text[opening.end() :] if opening else ""):
        stems = tuple(word.stem for word in words_of(text))
        alike = {
            label
            for label, option in options.items()
            if stems in (stems_of(option.text), stems_of(option.defined_text))
        }
        same = {label for label in alike if _bare(options[label].text) == _bare(text)}
        if same or (alike and "?" not in text):
            return same or alike
    return set()


def _bare(text: str) -> str:
    return text.strip(" .\"'").casefold()


def affirmed_text(reply: Reply) -> set[str]:
    """The first sentence, or a conclusion, affirms an option's text: `She is clapping, not waving`.

    A sentence elsewhere counts only if it says so outright, and all must agree.
    """
    options = distinct(reply.choices)
    choices = {label: option for label, option in options.items() if not _is_particle(option)}
    labels: set[str] = set()
    concluded: set[str] = set()
    for place, sentence in enumerate(_sentences(reply)):
        quotes = [quote for quote in quotes_in(sentence, choices) if _is_offered(sentence, quote)]
        if not any(_is_predicate(sentence, quote, choices[quote.label]) for quote in quotes):
            continue
        if CONCLUSION.search(sentence):
            concluded |= _labels_of(sentence, quotes)
        elif place == 0 or any(_is_outright(sentence, quote) for quote in quotes):
            labels |= _labels_of(sentence, quotes)
    return concluded or labels


def _is_particle(option: Option) -> bool:
    return option.text.casefold() in PARTICLES


def _sentences(reply: Reply) -> list[str]:
    """The sentences, less what the rules for letters have weighed: lists, and `B. clapping`."""
    text = reply.text
    spans = [(letter.start + 1, letter.end) for letter in reply.letters if letter.has_text]
    if reply.items:
        last = reply.items[-1]
        spans.append((reply.items[0].start, last.end + len(text[last.end :].partition("\n")[0])))
    pieces, position = [], 0
    for start, end in sorted(spans):
        pieces.append(text[position:start])
        position = max(position, end)
    return SENTENCE_END.split("".join([*pieces, text[position:]]))


def _labels_of(sentence: str, quotes: list[Quote]) -> set[str]:
    """The quotes' labels, and `UNSURE` too if one is offered beside something else."""
    labels = {quote.label for quote in quotes}
    for quote in quotes:
        follows_or = context.before(sentence, quote.start).endswith((" or ", " or a ", " or the "))
        if follows_or or BESIDE_ANOTHER.match(sentence, quote.end) or AT_FIRST.match(sentence):
            labels.add(UNSURE)
    return labels


def _is_offered(sentence: str, quote: Quote) -> bool:
    """Whether the quote is meant, and is not what the sentence is about: `The child is ...`."""
    return is_meant(sentence, quote.start, quote.end) and not AS_SUBJECT.match(sentence, quote.end)


def _is_predicate(sentence: str, quote: Quote, option: Option) -> bool:
    """Whether the quote is what the sentence says of its subject."""
    lead = context.clause_before(sentence, quote.start) + " "
    if option.text.lstrip("-$")[:1].isdigit():  # Any working has numbers.
        return _is_outright(sentence, quote)
    if len(stems_of(option.text)) >= LONG_OPTION or _is_outright(sentence, quote):
        return True
    is_verb = option.text.split()[0].endswith("ing") and SUBJECT_ONLY.match(lead)
    is_manner = lead.strip() and MANNER.match(sentence, quote.start)
    return bool(is_verb or is_manner or _follows_verb(sentence, quote, option))


def _follows_verb(sentence: str, quote: Quote, option: Option) -> bool:
    """True of `is engaged in dancing`. A lone noun is in the scene: `is holding an infant`."""
    verb = AFTER_VERB.search(context.before(sentence, quote.start, reach=80))
    if verb is None:
        return False
    return not verb["article"] or len(stems_of(option.text)) > 1


def _is_outright(sentence: str, quote: Quote) -> bool:
    """Whether the sentence's main clause says just this: `The child is clapping`."""
    lead = context.before(sentence, quote.start)
    is_main_clause = not SUBORDINATE.search(lead)
    return bool(is_main_clause and OUTRIGHT.search(lead) and ENDS_CLAUSE.match(sentence, quote.end))


def keyword(reply: Reply) -> set[str]:
    """A sentence affirms a word that names an option: `They are probably strangers`."""
    sentences = [part for part in re.split(r"(?<=[.!?;\n])", reply.text) if "?" not in part]
    labels = set()
    for label, option in reply.choices.items():
        words = option.words or ((option.text,) if _is_particle(option) else ())
        for word in words:
            pattern = re.compile(
                f"{BEFORE_KEYWORD}{re.escape(word)}{AFTER_KEYWORD}", re.IGNORECASE | re.VERBOSE
            )
            if any(_affirms(pattern, sentence) for sentence in sentences):
                labels.add(label)
    return labels


def _affirms(pattern: re.Pattern[str], sentence: str) -> bool:
    match = pattern.search(sentence)
    return match is not None and not DOUBT.search(sentence[: match.start()])
