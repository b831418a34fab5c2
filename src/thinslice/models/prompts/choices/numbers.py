"""The rule for a judge's reply, whose labels are the numbers of a scale."""

import re

# In the verbose patterns, `[ ]` is one space, and each comment is a sample of what is matched.
NUMBER = r"""
    (?P<score> -?\d++ (?:[.,]\d++)?+ )                      # 2.0
    (?: [ ]? (?:/|out[ ]of) [ ]? (?P<out_of>\d++) )?+       # 2 out of 3
    (?! [ ]? (?:-|–|or|to) [ ]? \d | [.,/]\d | % )          # Not: 2 or 3, 2%
"""
LONE = re.compile(rf"""[(\["']{{0,2}} {NUMBER} [)\]"']{{0,2}} \.?""", re.VERBOSE)
LEADING = re.compile(
    rf"""
    ^[(\["']{{0,2}} {NUMBER} [)\]"']{{0,2}}
    (?: [.:]? $        # 2
      | [.:][ ]        # 2. Mostly the same
      | [ ][-–—(]      # 2 (mostly the same)
    )
    """,
    re.MULTILINE | re.VERBOSE,
)
STATED = re.compile(
    rf"""
    \b(?: (?:score|rating|answer|similarity) (?:[ ]is|[ ]of|[ ]would[ ]be)?    # Score: 2
        | (?:give|rate|score) [ ] (?:it|this) (?:[ ]as)? (?:[ ]a)?             # I rate it a 2
    )
    [\s:="'(\[]{{0,6}} {NUMBER}
    (?! [ -] (?!because|since|as|for|on|and|but|with|given|due|points?\b) [a-z] )
                                                                # Not: The answer is 3 words long
    """,
    re.IGNORECASE | re.VERBOSE,
)


def scores_in(text: str, highest: str) -> set[str]:
    """The scores that a reply states, has alone on its first or last line, or else begins with.

    One that is on another scale is kept whole, and so is no label.
    """
    outer_lines = text.partition("\n")[0], text.rpartition("\n")[2]
    matches = [*STATED.finditer(text), *filter(None, map(LONE.fullmatch, outer_lines))]
    is_only_numbers = all(map(LONE.fullmatch, text.split("\n")))
    if is_only_numbers or (not matches and LEADING.match(text)):
        matches = list(LEADING.finditer(text))  # Several make a numbered list, not a score.
    return {label_of(match, highest) for match in matches}


def label_of(match: re.Match[str], highest: str) -> str:
    """The score in a match of `NUMBER`, with 2.0 as 2; or all of it, if it is on another scale."""
    if match["out_of"] in (None, highest):
        return re.sub(r"[.,]0+$", "", match["score"])
    return match[0]
