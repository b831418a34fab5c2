"""What a browser is told before a rater's steps, after them, or in their place."""

from typing import Any

from thinslice.study.settings import StudySettings
from thinslice.study.wording import TRIAL_CONSENT

Screen = dict[str, Any]
"""What the API sends: a `kind`, and what the page needs to draw it."""

FULL: Screen = {
    "kind": "full",
    "heading": "The study is full",
    "text": "It has all the raters that it needs just now. Thank you for your interest.",
}
WITHDRAWN: Screen = {"kind": "withdrawn"}
NOTHING_FOUND: Screen = {
    "kind": "nothing_found",
    "heading": "Nothing was found",
    "text": (
        "No answers are stored for this browser. Either they were deleted already, or it no "
        "longer has the cookie that they are found by.\n\n"
        "To be sure, ask the researchers who invited you to delete them. Give them the receipt "
        "from your last screen, or your Prolific or participant ID. You can also withdraw from "
        "the browser in which you began."
    ),
}
CLIP_LEFT_OUT = "A clip could not be loaded, so it was left out."


def consent(settings: StudySettings) -> Screen:
    """The first screen, with the text that a rater agrees to."""
    return {"kind": "consent", "heading": settings.title, "text": settings.consent or TRIAL_CONSENT}


def finished(settings: StudySettings, receipt: str) -> Screen:
    """The last screen of a rater who has answered everything."""
    return {
        "kind": "finished",
        "code": settings.completion_code or receipt,
        "receipt": receipt,
        "redirect": settings.redirect,
    }
