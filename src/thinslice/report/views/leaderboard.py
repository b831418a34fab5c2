"""Leaderboards, laid out. A column appears only where some row has something to put in it."""

from collections.abc import Iterator

from thinslice.analysis.raters.against_crowd import AgainstCrowd
from thinslice.analysis.raters.leaderboard import Entry, Leaderboard
from thinslice.benchmarks import Published
from thinslice.core.errors import bulleted
from thinslice.report.views.layout import (
    Block,
    Section,
    Table,
    number,
    p_value,
    percent,
    percent_range,
    points,
    points_range,
)

# By a key of each column, since several are headed alike.
HEADINGS = {
    "modality": "Modality",
    "inputs": "Inputs",
    "name": "Respondent",
    "protocol": "Protocol",
    "trials": "Trials",
    "excluded": "Excluded",
    "macro": "Macro mean",
    "macro_interval": "95% CI",
    "accuracy": "Accuracy",
    "interval": "95% CI",
    "d_prime": "d′",
    "criterion": "Criterion",
    "open": "Open questions",
    "similarity": "Similarity",
    "recall": "Recall",
    "rouge_l": "ROUGE-L",
    "gap": "Minus crowd",
    "gap_interval": "95% CI",
    "p_holm": "p (Holm)",
    "shared": "Errors shared",
    "expected": "By chance",
}
TEXT_COLUMNS = {"modality", "inputs", "name", "protocol"}


def leaderboard_section(board: Leaderboard) -> Section:
    """The ranked table, with what is needed to read it."""
    rows = [_cells(entry, board) for entry in board.entries]
    keys = [key for key in HEADINGS if any(key in row for row in rows)]
    table = Table(
        [HEADINGS[key] for key in keys],
        [[row.get(key, "") for key in keys] for row in rows],
        text_columns=len(TEXT_COLUMNS.intersection(keys)),
    )
    blocks: list[Block] = [table]
    if any(entry.is_sample for entry in board.entries):
        blocks.append(
            "Runs on a sample are ranked apart. Their intervals are for the whole set's score."
        )
    if any(entry.is_trained for entry in board.entries):
        blocks.append("A trained model has learnt from labels, so its score is not zero-shot.")
    if "criterion" in keys:
        blocks.append(f'A positive criterion leans away from "{board.rules.signal}".')
    if "gap" in keys:
        blocks.append(
            "The crowd is the majority vote, and a rater the per-rater mean. Each model meets the "
            "crowd in a paired test of accuracy. Errors shared are those of its errors on which "
            "the crowd is wrong too."
        )
    blocks += [*_agreement(board), *board.rules.caveats]
    return Section(f"{board.rules.title} leaderboard", blocks)


def published_section(title: str, published: Published) -> Section:
    """The scores that a benchmark's authors give."""
    rows = [
        [
            f"{score.name} ({score.version})" if score.version else score.name,
            percent(score.macro_accuracy),
            number(score.similarity, 1),
            percent(score.recall),
        ]
        for score in published.scores
    ]
    table = Table(["Respondent", "Macro mean", "Similarity", "Recall"], rows)
    versions = ", ".join(sorted({score.version for score in published.scores} - {""}))
    heading = f"Published {title} scores ({versions})" if versions else f"Published {title} scores"
    return Section(heading, [published.note, table] if published.note else [table])


def _cells(entry: Entry, board: Leaderboard) -> dict[str, str]:
    cells = {"modality" if board.rules.arms else "inputs": entry.modality, "name": entry.name}
    if entry.is_trained:
        cells["name"] += " (trained)"
    elif entry.kind == "run" and len(board.runs) < len(board.entries):
        cells["name"] += " (run)"
    if entry.protocol:
        cells["protocol"] = entry.protocol
    if entry.excluded:
        cells["excluded"] = f"{entry.excluded:,}"
    if entry.accuracy is not None or entry.open is None:
        cells["trials"] = f"{entry.trials:,}"
        cells["accuracy"] = percent(entry.accuracy)
        cells["interval"] = percent_range(entry.interval)
    if entry.macro_accuracy is not None:
        cells["macro"] = percent(entry.macro_accuracy)
        cells["macro_interval"] = percent_range(entry.macro_interval)
    if entry.detection.d_prime is not None:
        cells["d_prime"] = number(entry.detection.d_prime)
        cells["criterion"] = number(entry.detection.criterion)
    if entry.open and entry.open.judges:
        cells["similarity"] = number(entry.open.similarity)
        cells["recall"] = percent(entry.open.recall)
    if entry.open and entry.accuracy is None:
        cells["open"] = f"{entry.open.questions:,}"
        cells["rouge_l"] = percent(entry.open.rouge_l)
    if entry.against_crowd:
        cells |= _crowd_cells(entry.against_crowd)
    return cells


def _crowd_cells(crowd: AgainstCrowd) -> dict[str, str]:
    return {
        "gap": points(crowd.difference),
        "gap_interval": points_range(crowd.interval),
        "p_holm": p_value(crowd.p_holm),
        "shared": f"{crowd.shared_errors} of {crowd.errors}",
        "expected": number(crowd.expected_shared_errors, 1),
    }


def _agreement(board: Leaderboard) -> Iterator[str]:
    if board.disagreements:
        lines = [
            f"{row.modality}, {row.name}: stated {percent(row.stated)}, "
            f"rebuilt {percent(row.rebuilt)}"
            for row in board.disagreements
        ]
        yield bulleted("The trials and the stated results disagree:", lines)
    elif board.checked is not None:
        yield f"All {board.checked} stated results agree with the trials."
