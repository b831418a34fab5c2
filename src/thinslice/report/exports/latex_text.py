"""Any text as LaTeX that pdflatex can set, and about how wide it then is."""

# ruff: noqa: RUF001 (its tables are of characters that look like others)

import re
import unicodedata

UNICODE_OR = r"\providecommand{\unicodeor}[2]{\ifdefined\Umathchar#1\else#2\fi}"
"""Defines the command for a character that XeLaTeX and LuaLaTeX can set, and pdflatex cannot."""

MARKS = {mark: f"\\{mark}" for mark in "&%$#_{}"} | {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}",
    "*": "{*}", "`": r"\`{}", '"': "''", "“": "``", "”": "''", "‘": "{`}", "’": "'",
    "–": "--", "—": "---", "−": "$-$", "′": "$'$", "…": r"\dots{}", "·": r"$\cdot$",
    "→": r"$\rightarrow$", "×": r"$\times$", "±": r"$\pm$", "≤": r"$\leq$", "≥": r"$\geq$",
    "°": r"$^\circ$", "²": "$^2$", "†": r"$\dagger$", "¿": "{?`}", "¡": "{!`}",
    "ß": r"\ss{}", "æ": r"\ae{}", "Æ": r"\AE{}", "œ": r"\oe{}", "Œ": r"\OE{}",
    "ø": r"\o{}", "Ø": r"\O{}", "ł": r"\l{}", "Ł": r"\L{}", "ı": r"\i{}",
}  # fmt: skip
GREEK = {
    "α": "alpha", "β": "beta", "γ": "gamma", "δ": "delta", "ε": "varepsilon", "ζ": "zeta",
    "η": "eta", "θ": "theta", "ι": "iota", "κ": "kappa", "λ": "lambda", "μ": "mu", "µ": "mu",
    "ν": "nu", "ξ": "xi", "π": "pi", "ρ": "rho", "σ": "sigma", "τ": "tau", "υ": "upsilon",
    "φ": "varphi", "χ": "chi", "ψ": "psi", "ω": "omega", "Γ": "Gamma", "Δ": "Delta",
    "Θ": "Theta", "Λ": "Lambda", "Ξ": "Xi", "Π": "Pi", "Σ": "Sigma", "Φ": "Phi", "Ψ": "Psi",
    "Ω": "Omega",
}  # fmt: skip
ACCENTS = {
    "\u0300": "`", "\u0301": "'", "\u0302": "^", "\u0303": "~", "\u0304": "=", "\u0306": "u",
    "\u0307": ".", "\u0308": '"', "\u030a": "r", "\u030b": "H", "\u030c": "v", "\u0323": "d",
    "\u0327": "c",
}  # fmt: skip

# In ems of Computer Modern at 9 points, rounded up.
WIDTHS = {
    " .,:;!'()[]ijlftr-|": 0.36,
    "0123456789aceogszI/*†_–": 0.52,
    "bdhknpquvxyJS": 0.57,
    "mw%+<>=&#@−ABCDEFGHKLNOPQRTUVXYZ": 0.82,
}
WIDEST = 1.06
CODE_POINT_WIDTH = 5.0
"""That of `[U+732B]`, which stands for a character that pdflatex cannot set."""
MAX_UNBROKEN = 4.0
"""A word that is wider than its column may be broken after this many ems."""
BREAKS_AFTER = "-/_,.:;="


def escaped(text: str) -> str:
    """The text on one line, with nothing in it that LaTeX would take for a command."""
    quoted = re.sub(r'(^|(?<=[\s(]))"(?=\S)', "“", _on_one_line(text))
    # A flag's two hyphens would otherwise be set as a dash.
    return "".join(map(_character, re.sub(r"-(?=-)", "-\0", quoted)))


def breakable(text: str, ems: float) -> str:
    """The text as `escaped` gives it, with places to break in each word that is wider than this."""
    words = _on_one_line(text).split(" ")
    return " ".join(escaped(word) if width(word) <= ems else _broken(word) for word in words)


def width(text: str) -> float:
    """About how many ems the text takes on one line."""
    return sum(map(_character_width, _on_one_line(text)))


def _on_one_line(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(text.replace("\0", " ").split()))


def _broken(word: str) -> str:
    """Break at marks where that is enough, and else anywhere."""
    pieces = []
    for part in re.split(f"(?<=[{re.escape(BREAKS_AFTER)}])", word):
        if width(part) <= 2 * MAX_UNBROKEN:
            pieces.append(part)
            continue
        pieces.append("")
        for character in part:
            if width(pieces[-1]) >= MAX_UNBROKEN:
                pieces.append("")
            pieces[-1] += character
    return r"\allowbreak{}".join(map(escaped, filter(None, pieces)))


def _character(character: str) -> str:
    if character == "\0":
        return "{}"
    if known := _known(character):
        return known
    code_point = f"[U+{ord(character):04X}]"
    if not character.isprintable():
        return f"{{{code_point}}}"
    return rf"\unicodeor{{{character}}}{{{code_point}}}"


def _known(character: str) -> str | None:
    """How to set a character with the fonts that every LaTeX has; `None` if they lack it."""
    if character in MARKS:
        return MARKS[character]
    if character in GREEK:
        return f"$\\{GREEK[character]}$"
    letter, *accents = list(unicodedata.normalize("NFD", character))
    if not (letter.isascii() and letter.isprintable() and set(accents) <= ACCENTS.keys()):
        return None
    if accents and not letter.isalpha():
        return None
    for accent in accents:
        letter = f"\\{ACCENTS[accent]}{{{letter}}}"
    return letter


def _character_width(character: str) -> float:
    if _known(character) is None:
        return CODE_POINT_WIDTH
    letter = unicodedata.normalize("NFD", character)[0]
    return next((ems for characters, ems in WIDTHS.items() if letter in characters), WIDEST)
