"""From a report's contents to the text of its page."""

import base64
import hashlib
from collections.abc import Sequence
from importlib import resources

import jinja2

from thinslice.analysis.scoring.runs import ScoredRun
from thinslice.core import VERSION
from thinslice.report.browser import browser_data
from thinslice.report.previews import previews_of


def render_page(runs: Sequence[ScoredRun], *, media_limit: int | None, **contents: object) -> str:
    """Fill the page's template with the `contents` and the runs' answers.

    It holds the media of `media_limit` clips. With `None`, it shows and quotes no participant.
    """
    previews = None if media_limit is None else previews_of(runs, media_limit)
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("thinslice.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    folder = resources.files("thinslice.report") / "templates"
    script_files = ["tables.js", "browser.js"] if runs else ["tables.js"]
    script = "\n".join((folder / name).read_text("utf-8") for name in script_files)
    return templates.get_template("report.html").render(
        **contents,
        has_runs=bool(runs),
        kind_label="Variable" if all(run.rules.is_codebook for run in runs) else "Subtype",
        with_media=previews is not None,
        media_gaps=previews.gaps if previews else [],
        version=VERSION,
        licences=list(dict.fromkeys(run.rules.licence for run in runs if run.rules.licence)),
        data=browser_data(runs, previews),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
