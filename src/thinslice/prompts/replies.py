"""The one reply parser. Where a reply is unclear it gives no choice; it never guesses."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace

from thinslice.core.records import Answer, Option, Prompt, Status

THINKING = re.compile(r"\A.*</think(?:ing)?>|<think(?:ing)?>.*\Z", re.DOTALL)
# Also finds the answer in JSON that was cut off.
JSON_ANSWER = re.compile(
    r"""["']answer["']\s*:\s*(?:"((?:[^"\\]|\\.)*)|'([^']*)')""", re.IGNORECASE | re.DOTALL
)
MARKUP = re.compile(r"\\boxed|\\text(?:bf)?|</?answer>|[*_`$#{}]")

LETTER = r"(?<![\w'’])([A-Za-z])(?![\w'’-]|\.\w)"
ALONE = re.compile(rf"\W*{LETTER}\W*")
DECLARED = re.compile(
    r"\b(?i:answer|choose|pick|select|go with|(?:correct|best|right|my|final) (?:option|choice))"
    r"(?i:\s+(?:is|would be|should be|must be))?[\s:=\-–—\"'(\[]*"
    rf"(?i:(?:option|choice|letter)[\s:\"'(\[]*)?{LETTER}"
)
ENDORSED = re.compile(rf"{LETTER}[)\]]? is (?:the )?(?:correct|right|best|answer)\b")
MARKED = re.compile(
    rf"[(\[]{LETTER}[)\]]|^[ \t]*{LETTER}(?:[.):,]|[ \t]+[-–—(]|[ \t]*$)"
    rf"|\b(?i:option|choice) {LETTER}|\b(?:is|it's|be|say) (?=[A-Z]){LETTER}[.!]?\s*\Z",
    re.MULTILINE,
)
ALTERNATIVE = re.compile(
    r"[)\]\"']?\s*(?:/|&|,|,?\s*(?:or|and)(?: maybe| possibly| perhaps)?\b)\s*(?i:option )?"
    r"[(\[\"']?([A-HJ-Z](?![\w'’])|[a-z](?=[).\]]|\s*\Z))"
)
DOUBT = re.compile(
    r"\b(?:not|no|never|neither|nor|cannot|unable|unclear|unsure|uncertain|unlikely|whether|if|"
    r"hardly|doubt|impossible|hard to|difficult to|wrong|incorrect|distractor|rule out)\b|n['’]t\b",
    re.IGNORECASE,
)
NUMBER = r"(-?\d+(?:[.,]\d+)?)(?: ?(?:/|out of) ?(\d+))?(?! ?(?:-|–|or|to) ?\d|\d|[.,/]\d|%)"
LONE_NUMBER = re.compile(rf"[\s(\[\"']*{NUMBER}[)\]\"']*(?:[.:]?\s*\Z|[.:]?\s*\n|[.:] | [-–—(])")
STATED_NUMBER = re.compile(
    rf"\b(?:score|rating|answer|similarity)(?: is| of)?[\s:=\"']*{NUMBER}", re.IGNORECASE
)
CUT_OFF = (
    "The reply was cut off: thinking used up its tokens. Raise --thinking-tokens (for a local "
    "model, --max-tokens), or lower --reasoning-effort."
)
SENTENCE_END = re.compile(r"[.!?;\n]")


def interpret(prompt: Prompt, answer: Answer) -> Answer:
    """Fill in the choice and status that the answer's text amounts to."""
    if answer.status is not Status.ANSWERED:
        return answer
    if answer.truncated and "<think" in answer.text and not reply_text(answer.text):
        return replace(answer, status=Status.FAILED, error=CUT_OFF)
    if not prompt.choices:
        return answer if reply_text(answer.text) else replace(answer, status=Status.UNPARSED)
    if any(option.key == answer.choice for option in prompt.choices.values()):
        return answer
    choice = parse_choice(answer.text, prompt.choices)
    return replace(answer, choice=choice, status=Status.ANSWERED if choice else Status.UNPARSED)


def reply_text(reply: str) -> str:
    """The reply without thinking blocks, and out of its JSON wrapping if it has one."""
    reply = THINKING.sub("", reply).strip()
    if not (wrapped := JSON_ANSWER.search(reply)):
        return reply
    if wrapped[1] is None:
        return wrapped[2].strip()
    try:
        return str(json.loads(f'"{wrapped[1]}"', strict=False)).strip()
    except json.JSONDecodeError:
        return wrapped[1].strip()


def parse_choice(reply: str, choices: Mapping[str, Option]) -> str | None:
    """The key of the one option that the reply chooses. `choices` is by the letter shown."""
    text = MARKUP.sub("", reply_text(reply)).strip()
    if all(label.isdigit() for label in choices):
        letters = _numbers(text, max(choices, default=""))
    elif alone := ALONE.fullmatch(text):
        letters = {alone[1].upper()}
    else:
        letters = (
            _by_option_text(text, choices)
            or _declared(text)
            or _marked(text)
            or _by_words(text, choices)
        )
    if len(letters) != 1 or (letter := letters.pop()) not in choices:
        return None
    return choices[letter].key


def _numbers(text: str, highest: str) -> set[str]:
    """A judge's scores. One that is on another scale is kept whole, and so matches nothing."""
    found = [lone] if (lone := LONE_NUMBER.match(text)) else STATED_NUMBER.finditer(text)
    return {re.sub(r"[.,]0+$", "", x[1]) if x[2] in (None, highest) else x[0] for x in found}


def _plain(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))


def _by_option_text(text: str, choices: Mapping[str, Option]) -> set[str]:
    said = _plain(text)
    forms = {said, re.sub(r"^(the |my |final )*(correct )?answer( is)? ", "", said)} - {""}
    for letter, option in choices.items():
        if (wording := _plain(option.text)) in forms:
            return {letter}  # A repeated option is one choice: its first letter.
        if text[:1] == letter and said == f"{letter.casefold()} {wording}":
            return {letter}
    return set()


def _with_alternative(text: str, found: re.Match[str]) -> set[str]:
    """The letter found and, as in `A or B`, the one offered beside it."""
    group = found.lastindex or 1
    other = ALTERNATIVE.match(text, found.end(group))
    return {found[group].upper()} | ({other[1].upper()} if other else set())


def _doubted_before(text: str, position: int) -> bool:
    clause = re.split(r"[.!?;,\n]|\b(?:but|so)\b", text[max(0, position - 200) : position])[-1]
    return bool(DOUBT.search(clause))


def _declared(text: str) -> set[str]:
    """The letter of the last outright statement, such as `the answer is B`."""
    letters: set[str] = set()
    statements = [*DECLARED.finditer(text), *ENDORSED.finditer(text)]
    for found in sorted(statements, key=lambda statement: statement.start()):
        letter, after = found[1], text[found.end(1) : found.end(1) + 40]
        # In "the answer is a toy" and "Answer: I cannot tell", the letter is a word.
        is_word = (letter.islower() or letter in "AI") and re.match(
            r" +(?!(?:because|since|as|is|or|and)\b)[a-z]", after
        )
        is_rejected = re.match(r"[)\]]? (?:is|seems|would be) (?:not|wrong|incorrect)", after)
        if not (is_word or is_rejected or _doubted_before(text, found.start())):
            letters = _with_alternative(text, found)
    return letters


def _marked(text: str) -> set[str]:
    """Every letter set off as an option, such as `(B)`, that the reply does not reject."""
    letters: set[str] = set()
    for found in MARKED.finditer(text):
        is_rejected = re.match(
            r"\s*(?:is|seems|would be) (?:not|wrong|incorrect|a distractor|unlikely)|\s*isn['’]t",
            text[found.end() :],
        )
        if not (is_rejected or _doubted_before(text, found.start())):
            before = re.search(r"\b([A-Z])\)? (?:or|and) $", text[: found.start()][-12:])
            letters |= _with_alternative(text, found) | ({before[1]} if before else set())
    return letters


def _by_words(text: str, choices: Mapping[str, Option]) -> set[str]:
    """Options named by their own words, such as `strangers`, with no denial or doubt before."""
    letters = set()
    for sentence in SENTENCE_END.split(text):
        for letter, option in choices.items():
            for word in option.words:
                found = re.search(rf"\b{re.escape(word)}\b", sentence, re.IGNORECASE)
                if found and not DOUBT.search(sentence[: found.start()]):
                    letters.add(letter)
    return letters
