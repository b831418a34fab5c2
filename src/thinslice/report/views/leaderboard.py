"""Leaderboards, laid out. A column appears only where some row has something to put in it."""

from collections.abc import Iterator, Mapping, Sequence

from thinslice.analysis.raters.against_crowd import AgainstCrowd
from thinslice.analysis.raters.leaderboard import Entry, Leaderboard
from thinslice.benchmarks import Published
from thinslice.core.errors import bulleted
from thinslice.report.views.layout import (
    Block,
    Cell,
    Section,
    Table,
    count_of,
    number,
    number_range,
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
    "reason": "Not ranked, as it",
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
TEXT_COLUMNS = {"modality", "inputs", "name", "protocol", "reason"}
LEFT_OUT_APART = {"protocol", "d_prime", "criterion"}
UNTESTED_TIES = "Where the crowd's vote is tied, a question counts in the difference but not in p."


def leaderboard_section(board: Leaderboard) -> Section:
    """The ranked table, then those that are not ranked, with what is needed to read them."""
    ranked = [entry for entry in board.entries if entry.is_ranked]
    apart = [entry for entry in board.entries if not entry.is_ranked]
    judges = _judges(ranked)
    # A column of verdicts is one judge's. Unless one judged all, each has a table of its own.
    sole_judge = board.judge if len(judges) == 1 else None
    rows = [_cells(entry, board, sole_judge) for entry in ranked]
    keys = {key for row in rows for key in row}
    blocks: list[Block] = [_table(rows)] if rows else []
    if sole_judge:
        blocks.append(f"Similarity and recall are as judged by {sole_judge}.")
    elif judges:
        blocks.append("Each judge of open answers has a table. Compare runs only within one.")
        blocks += [_judge_table(judge, ranked) for judge in judges]
    if apart:
        blocks.append("Not ranked, as their scores do not compare with the others':")
        blocks.append(_table([_cells_apart(entry, board) for entry in apart]))
    has_declined = any(run.coverage is not None and run.coverage < 1 for run in board.runs.values())
    if board.rules.declined_is_wrong and has_declined:
        blocks.append("Trials are a run's answers that chose an option. Its others are wrong.")
    if any(entry.is_sample for entry in board.entries):
        blocks.append("The intervals of a run on a sample are for the whole set's score.")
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
    if any(entry.against_crowd and entry.against_crowd.untested_ties for entry in ranked):
        blocks.append(UNTESTED_TIES)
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


def _table(rows: Sequence[Mapping[str, str]]) -> Table:
    keys = [key for key in HEADINGS if any(key in row for row in rows)]
    return Table(
        [HEADINGS[key] for key in keys],
        [[row.get(key, "") for key in keys] for row in rows],
        text_columns=len(TEXT_COLUMNS.intersection(keys)),
    )


def _judges(entries: Sequence[Entry]) -> list[str]:
    names = (judge.name for entry in entries if entry.open for judge in entry.open.judges)
    return list(dict.fromkeys(names))


def _judge_table(judge: str, entries: Sequence[Entry]) -> Table:
    """Those whose open answers this judge has scored, in the leaderboard's order."""
    rows = [
        [
            entry.name,
            count_of(judged.similarity.count, entry.open.questions),
            number(judged.similarity.mean),
            number_range(judged.similarity.interval),
            percent(judged.recall.mean),
            percent_range(judged.recall.interval),
        ]
        for entry in entries
        if entry.open and (judged := entry.open.by_judge(judge))
    ]
    return Table([f"Judged by {judge}", "Scored", "Similarity", "95% CI", "Recall", "95% CI"], rows)


def _cells_apart(entry: Entry, board: Leaderboard) -> dict[str, str]:
    """A short row, which leaves room for the reason."""
    cells = _cells(entry, board, judge=None) | {"reason": str(entry.unranked_because)}
    return {key: cell for key, cell in cells.items() if key not in LEFT_OUT_APART}


def _cells(entry: Entry, board: Leaderboard, judge: str | None) -> dict[str, str]:
    name = entry.name
    if entry.is_trained:
        name += " (trained)"
    elif entry.kind == "run" and len(board.runs) < len(board.entries):
        name += " (run)"
    cells = {"modality" if board.rules.arms else "inputs": entry.modality}
    cells["name"] = Cell(name, {"": entry.name, "kind": entry.kind})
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
    if entry.open and (judged := entry.open.by_judge(judge)):
        cells["similarity"] = number(judged.similarity.mean)
        cells["recall"] = percent(judged.recall.mean)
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
        "shared": count_of(crowd.shared_errors, crowd.errors),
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
