"""The output that a page of the manual shows, against what its commands print."""

import itertools
import re

from support import manual


def worked_examples(page):
    """Each shell block that is followed by its output, with that output."""
    pairs = itertools.pairwise(manual.blocks(manual.ROOT / "docs" / f"{page}.md"))
    return [
        (script, shown)
        for (language, script), (next_language, shown) in pairs
        if (language, next_language) == ("sh", "text")
    ]


def lines_not_printed(shown, printed):
    """The lines that a page shows and that were not printed. "…" stands for any text."""
    missing = []
    for line in shown.splitlines():
        pattern = ".*".join(re.escape(part) for part in line.split("…"))
        if not re.search(f"^{pattern} *$", printed, re.MULTILINE):
            missing.append(line)
    return missing
