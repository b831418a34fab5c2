"""A built set's dataset card."""

import json
import re
from collections import Counter
from collections.abc import Sequence

from thinslice.building.dyads.candidates import Candidate
from thinslice.building.dyads.records import FILE_ID
from thinslice.core import VERSION
from thinslice.core.errors import InputError

SEAMLESS_LICENCE = "cc-by-nc-4.0"
SEAMLESS_TERMS = (
    "These clips are cut from Meta's "
    "[Seamless Interaction](https://github.com/facebookresearch/seamless_interaction), and keep "
    "its licence, [CC BY-NC 4.0](https://creativecommons.org/licenses/by-nc/4.0/). Credit it, and "
    "make no commercial use of them. They were shortened, scaled, mixed and set side by side."
)
NO_LICENCE = (
    "No licence is granted. Share these recordings only as the participants' consent allows."
)


def licence_of(rows: Sequence[Candidate], stated: str | None) -> tuple[str, str]:
    """Its name for the card's header, and its terms."""
    if not any(FILE_ID.fullmatch(row["file_id_a"]) for row in rows):
        return (stated, f"{_text(stated)}.") if stated else ("other", NO_LICENCE)
    if stated and re.sub(r"\W", "", stated.casefold()) != re.sub(r"\W", "", SEAMLESS_LICENCE):
        raise InputError("Clips from Seamless Interaction stay CC BY-NC 4.0. Drop --licence.")
    return SEAMLESS_LICENCE, SEAMLESS_TERMS


def card(
    name: str, rows: Sequence[Candidate], licence: tuple[str, str], size: tuple[int, int], fps: int
) -> str:
    def counts(column: str) -> str:
        found = sorted(Counter(row[column] for row in rows if row.get(column)).items())
        return ", ".join(f"{_text(value)} {count}" for value, count in found) or "not recorded"

    return f"""\
---
license: {json.dumps(licence[0])}
---

# {_text(name)}

{len(rows)} clips of two people in conversation, in FriendBench's layout. The task is to tell their
relationship from the clip. Built with thinslice {VERSION}.

| Column | Clips |
|---|---|
| `relationship` (the label) | {counts("relationship")} |
| `vendor_id` | {counts("vendor_id")} |
| `gender_config` | {counts("gender_config")} |
| `temporal_position` | {counts("temporal_position")} |
| `cell` | {counts("cell")} |
| `gender_source` | {counts("gender_source")} |

Gender is an estimate of how a person is perceived, and is not self-reported.

| Path | Content |
|---|---|
| `data/metadata.csv` | Labels, factors and where each clip is in its source recordings |
| `data/audio/` | Both voices, mixed to 16 kHz mono |
| `data/video/` | Side by side: H.264, {size[0]}×{size[1]}, {fps} frames a second, with sound |
| `data/text/` | One line for each turn. Speaker 1 is `file_id_a`, on the left. |

## Licence

{licence[1]}

Do not try to identify the people in these clips.
"""


def _text(words: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&!]", r"\\\g<0>", " ".join(words.split()))
