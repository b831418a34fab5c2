"""Put colours in place of people's names, and leave alone the words that only look like them."""

import re
from collections.abc import Mapping

COLOURS = ("red", "blue", "green", "yellow", "purple", "orange", "pink", "brown", "grey", "teal")
# In lower case these are taken for words. Any other name is replaced however it is written.
ALSO_WORDS = frozenset({
    *COLOURS, "bill", "bob", "chase", "dawn", "grace", "hope", "joy", "left", "mark", "may", "pat",
    "right", "rob", "rose", "skip", "sky", "will",
})  # fmt: skip
# These are names only where they point at the person, as in `hugs the child`.
ROLES = frozenset({
    "adolescent", "adult", "aunt", "baby", "boy", "brother", "caregiver", "carer", "child",
    "client", "clinician", "confederate", "dad", "daddy", "daughter", "doctor", "examiner",
    "experimenter", "father", "friend", "girl", "grandfather", "grandma", "grandmother", "grandpa",
    "husband", "infant", "interviewer", "kid", "listener", "man", "mom", "mommy", "mother", "mum",
    "mummy", "nurse", "parent", "participant", "partner", "patient", "peer", "pupil", "researcher",
    "robot", "sibling", "sister", "son", "speaker", "stranger", "student", "teacher", "teenager",
    "therapist", "toddler", "tutor", "uncle", "wife", "woman",
})  # fmt: skip
LINKS = (
    "about|after|again|and|around|as|at|away|back|because|before|behind|beside|but|by|down|for|"
    "from|in|into|near|next|of|off|on|onto|or|over|so|that|then|to|toward|towards|under|until|up|"
    "when|whether|while|who|with"
)
LEADS_TO_A_NAME = re.compile(
    rf"""
    (?: ^ | [.,;:!?(] | \b(?:{LINKS})       # mother smiles; looks at mother
      | (?<![\w'’])(?!this\b)\w\w+s         # hugs mother, and not: another mother, Kim's mother
    )\s*$
    """,
    re.IGNORECASE | re.VERBOSE,
)
ENDS_A_NAME = re.compile(
    rf"""
    $ | \s*[.,;:!?)] | ['’]s\b              # hugs the child; the child's cup
      | \s+(?:{LINKS}|the|an?|her|his|their|some|it|is|was|has|does|did|can|will)\b
      | \s+\w{{3,}}(?:ing|ly)\b             # the child playing, and not: the child seat
    """,
    re.IGNORECASE | re.VERBOSE,
)
OPENS_A_CLAUSE = re.compile(
    r"(?:^|[.,;:!?(]|\b(?:and|as|because|before|but|so|that|then|until|when|while))\s*$",
    re.IGNORECASE,
)
VERB = re.compile(r"\s+\w+(?:s|ed)\b")  # smiles, smiled
AFTER_AN_INDEFINITE = re.compile(r"\ban? \w+ (?:and|or|with) $", re.IGNORECASE)  # a mother and


def with_colours(text: str, colours: Mapping[str, str], *, roles_too: bool = True) -> str:
    """The text with each name as its person's colour, and any article before it dropped."""
    names = [name for name in colours if roles_too or name not in ROLES]
    if not names:
        return text
    any_name = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    mentions = rf"(?<!\w)(?:(?P<article>the|an?|her|his|their) )?(?P<name>{any_name})(?!\w)"

    def replacement(mention: re.Match[str]) -> str:
        name = mention["name"].casefold()
        is_meant = _role_is_name(mention) if name in ROLES else _is_name(mention)
        return colours[name].title() if is_meant else mention[0]

    return re.sub(mentions, replacement, text, flags=re.IGNORECASE)


def _is_indefinite(mention: re.Match[str]) -> bool:
    return (mention["article"] or "").casefold() in ("a", "an")


def _is_name(mention: re.Match[str]) -> bool:
    """Whether a word means the person: `kim` does, and `a red ball` or `will` does not."""
    written = mention["name"]
    if written.islower():
        return written not in ALSO_WORDS and len(written) > 2 and not _is_indefinite(mention)
    # Someone may be called A, and a sentence may begin with one.
    opens_with_article = mention.start() == 0 and re.match(r"A \w+ ", mention.string)
    return not (written == "A" and opens_with_article)


def _role_is_name(mention: re.Match[str]) -> bool:
    """Whether a role means the person: `the child` does, and `the child seat` does not."""
    before, after = mention.string[: mention.start()], mention.string[mention.end() :]
    if _is_indefinite(mention) or AFTER_AN_INDEFINITE.search(before):
        return False
    if not mention["article"] and not LEADS_TO_A_NAME.search(before):
        return False
    is_subject = OPENS_A_CLAUSE.search(before) and VERB.match(after)
    return bool(ENDS_A_NAME.match(after) or is_subject)
