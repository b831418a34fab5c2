"""What a score says of how its replies were read, and of who gave them, in words."""

from collections.abc import Iterator

from thinslice.analysis.scoring import Score
from thinslice.analysis.scoring.reading import MAX_UNPARSED_SHARE, Reparsed
from thinslice.core.errors import abridged, bulleted
from thinslice.models.prompts.replies import PARSER_VERSION
from thinslice.report.views.layout import percent


def notes(score: Score) -> Iterator[str]:
    """Which parser read the replies, which model was served, and what reading again changed."""
    if score.reparsed:
        yield _reparsed(score.reparsed)
    if score.parser_versions:
        can_improve = _can_be_reparsed(score)
        hint = (
            f" `score --reparse` reads them with version {PARSER_VERSION}." if can_improve else ""
        )
        yield f"Replies were read by parser {parsers_in_words(score)}.{hint}"
    if len(score.model_versions) == 1:
        yield f"Served as {served_in_words(score)}."


def cautions(score: Score) -> Iterator[str]:
    """What about the replies would mislead a reader who saw only the numbers."""
    if len(score.model_versions) > 1:
        yield (
            f"The replies are from more than one version of the model: {served_in_words(score)}. "
            "For one model's score, name a dated version and run into a new folder."
        )
    if score.shown_letters and score.shown_letters.warning:
        yield score.shown_letters.warning
    if score.unparsed.share > MAX_UNPARSED_SHARE:
        unparsed, replies = score.unparsed, sum(score.statuses.values())
        heading = (
            f"No choice was found in {unparsed.count:,} of {replies:,} replies "
            f"({percent(unparsed.share)}). {_fix_for_unparsed(score)} For example:"
        )
        yield bulleted(heading, [f"{name}: {text!r}" for name, text in unparsed.examples.items()])
    if score.reparsed and score.reparsed.disputed:
        yield (
            f"The parser now reads {len(score.reparsed.disputed):,} more otherwise: "
            f"{abridged(score.reparsed.disputed)}. They keep their choice, which the model may "
            "have given itself. To be sure, run it again into a new folder."
        )
    if score.reparsed and score.reparsed.not_stored_because:
        yield (
            f"Not all new readings are stored, as {score.reparsed.not_stored_because}. They count "
            "in this score. To keep them, use --reparse later or on a copy."
        )


def parsers_in_words(score: Score) -> str:
    """`version 2`, or `versions 1 and 2`."""
    word = "version" if len(score.parser_versions) == 1 else "versions"
    return f"{word} {' and '.join(map(str, score.parser_versions))}"


def served_in_words(score: Score) -> str:
    """The served version, or each of several with its count of replies."""
    if len(score.model_versions) == 1:
        return next(iter(score.model_versions))
    return abridged([f"{name} ({count:,})" for name, count in score.model_versions.items()])


def _can_be_reparsed(score: Score) -> bool:
    return (
        not score.reparsed and min(score.parser_versions, default=PARSER_VERSION) < PARSER_VERSION
    )


def _fix_for_unparsed(score: Score) -> str:
    if _can_be_reparsed(score):
        return "Try `score --reparse`."
    if score.imported or score.protocol is None:
        return "Have the tool that made them ask for the letter alone."
    if score.unparsed.truncated * 2 >= score.unparsed.count:
        return f"{score.unparsed.truncated:,} of them were cut off: raise --max-tokens."
    if any(variable.kind == "scale" for variable in score.variables.values()):
        return "A rating must be one whole number on its scale, and a category one of its options."
    return "If they do choose, ask for the letter alone with --template."


def _reparsed(reparsed: Reparsed) -> str:
    text = f"Read {reparsed.read:,} replies again: {reparsed.changed:,} changed"
    if reparsed.changes:
        text += f" ({', '.join(f'{count:,} {how}' for how, count in reparsed.changes.items())})"
    if reparsed.verdicts_changed:
        text += f", and {reparsed.verdicts_changed:,} of the judges' verdicts"
    return f"{text}."
