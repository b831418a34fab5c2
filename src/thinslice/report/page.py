"""One self-contained HTML page."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from thinslice.analysis.scoring.pairing import Against, open_pairing
from thinslice.analysis.scoring.runs import RunPath, ScoredRun
from thinslice.core.console import log
from thinslice.core.errors import InputError
from thinslice.core.files import write_text


def write_report(
    runs: Sequence[RunPath],
    out: RunPath,
    *,
    against: Against | None = None,
    note: str = "",
    audits: Sequence[RunPath] = (),
    ratings: RunPath | None = None,
    columns: Mapping[str, str] | None = None,
    with_media: bool = False,
    media_limit: int = 200,
    export: RunPath | None = None,
    key: RunPath | None = None,
    cues: RunPath | Sequence[RunPath] = (),
    labels: RunPath | None = None,
) -> Path:
    """Write one page on the runs and sweeps' folders, which works offline.

    `against` is the baseline that each run is tested against, or a mapping from runs to theirs.
    Frames, clips and transcripts appear only `with_media`. `export` is a folder for the tables and
    charts as files of their own. Tables of `cues` add the lens model and the thin-slice curve.
    With no runs, the page is on `cues` and their `labels`, or else on `ratings` alone.
    """
    # Here, so that commands which only print views do not load the chart and video libraries.
    from thinslice.analysis.auditing import read_audit
    from thinslice.report.contents import chapters, ratings_chapter
    from thinslice.report.exports import export as export_files
    from thinslice.report.rendering import render_page

    out = Path(out)
    if out.is_dir() or (out.exists() and out.suffix.casefold() not in (".html", ".htm")):
        raise InputError(f"--out {out} exists and is not a page. Give a file that ends in .html.")
    if labels and not cues:
        raise InputError("--labels is for a table of cues. Give that with --cues, or drop it.")
    ratings_file = Path(ratings) if ratings else None
    opened: Sequence[ScoredRun] = []
    if runs:
        pairing = open_pairing(runs, against, key)
        opened = pairing.runs
        for run in opened:
            run.require_unlocked()
        contents = chapters(pairing, list(map(read_audit, audits)), ratings_file, columns)
    elif cues and not (against or audits or with_media):
        contents = []
    elif ratings_file and not (against or audits or with_media or key):
        contents = [ratings_chapter(ratings_file, columns)]
    else:
        raise InputError(
            "Give at least one run folder. Without any, a page can be on --ratings or --cues, but "
            "takes no --against, --audit or --with-media."
        )
    if cues:
        from thinslice.report.cue_chapter import cues_chapter  # It loads scikit-learn.

        # Each run's details stay last.
        contents.insert(-1, cues_chapter(cues, labels, opened, ratings_file, columns, key))
    page = render_page(
        opened, media_limit=media_limit if with_media else None, chapters=contents, note=note
    )
    write_text(out, page)
    if with_media:
        log.warning(f"{out} shows participants. Share it only as you may share the recordings.")
    if export is not None:
        export_files(contents, opened, Path(export))
    return out
