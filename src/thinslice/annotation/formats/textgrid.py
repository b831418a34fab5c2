"""Praat's TextGrid files, in the long form and the short."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

from thinslice.annotation.formats import MAX_BYTES
from thinslice.annotation.formats.naming import named_after
from thinslice.annotation.records import Annotation, Contents, Tier
from thinslice.core.errors import InputError
from thinslice.core.tables import read_text

# The two forms hold the same values in the same order. The long one puts labels between them.
VALUE = re.compile(
    r"""
    (?P<value>
        " [^"]*+ (?: "" [^"]*+ )*+ "                    # "say ""hello"" twice"
      | (?<![^\s=]) -? \d [\d.eE+-]*+ (?!\S)            # 1.5e-05, but not the 1 of item [1]
    )
    | ! .*                                              # A comment
    """,
    re.VERBOSE,
)
HEADER_VALUES = 5
"""The file's type, class, start, end and number of tiers."""
TIER_VALUES = 5
"""A tier's class, name, start, end and number of entries."""


def read(path: Path) -> Contents:
    """The intervals that have text, and all points. A repeated tier name gets a number."""
    from praatio.utilities.textgrid_io import parseTextgridStr

    values = [value for value in VALUE.findall(read_text(path, max_bytes=MAX_BYTES)) if value]
    if values[1:2] != ['"TextGrid"']:
        raise InputError(f"{path} is not a TextGrid. In Praat, use Save as text file.")
    # praatio gets the short form: in the long one it loses signs, and fails on 1e-05 and `time =`.
    short_form = "\n".join(['"ooTextFile short"', values[1], "", *values[2:], ""])
    contents = Contents(annotations=[])
    try:
        tiers = parseTextgridStr(short_form, includeEmptyIntervals=True)["tiers"]
        _check_counts(values, tiers)
        uses: Counter[str] = Counter()
        for tier in tiers:
            name = tier["name"].strip()
            uses[name] += 1
            if uses[name] > 1:
                name = f"{name} ({uses[name]})"
            _add_tier(contents, Tier(recording=named_after(path), name=name), tier["entries"])
    except (LookupError, ValueError):
        raise InputError(f"{path} is cut short or damaged. Save it again from Praat.") from None
    return contents


def _check_counts(values: list[str], tiers: list[dict[str, Any]]) -> None:
    """Raise ValueError unless all that the file counts was read, as praatio stops at a fault."""
    used = HEADER_VALUES
    stated = [int(values[used - 1])]
    found = [len(tiers)]
    for tier in tiers:
        used += TIER_VALUES
        stated.append(int(values[used - 1]))
        found.append(len(tier["entries"]))
        used += sum(map(len, tier["entries"]))
    if stated != found or used != len(values):
        raise ValueError


def _add_tier(contents: Contents, tier: Tier, entries: list[tuple[str, ...]]) -> None:
    contents.tiers.append(tier)
    for number, (*times, text) in enumerate(entries, 1):
        is_point = len(times) == 1
        if text or is_point:
            annotation = Annotation(
                recording=tier.recording,
                tier=tier.name,
                start=float(times[0]) or 0.0,  # Some programs write -0.
                end=float(times[-1]),
                text=text,
                place=f"tier {tier.name}, {'point' if is_point else 'interval'} {number}",
            )
            contents.annotations.append(annotation)
