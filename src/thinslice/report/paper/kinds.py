"""Models by kinds of question under their groups, with people on top, as NEST's paper has them."""

from collections.abc import Callable, Iterator, Sequence

from thinslice.analysis.raters.by_kind import ByKind, KindScores
from thinslice.analysis.scoring.open_answers import Mean
from thinslice.report.paper.marks import ABSENT, DAGGER, CellPlace, highest, why_not_ranked
from thinslice.report.views.layout import Cell, Section, Table, hundredths, number

PEOPLE, MODELS, NOT_RANKED = "People", "Models", "Not ranked"


def kinds_section(kinds: ByKind) -> Section:
    """The table, and what its caption should say."""
    people = [*filter(None, [kinds.published_people]), *kinds.raters]
    rows = [_row(scores, kinds) for scores in (*people, *kinds.runs)]
    row_groups = [PEOPLE for _ in people]
    row_groups += [NOT_RANKED if run.unranked_because else MODELS for run in kinds.runs]
    headings = dict(kinds.rules.kind_headings)
    columns = ["Model", *(headings.get(kind) or _in_words(kind) for kind in kinds.groups), "All"]
    column_groups = ["", *map(_in_words, kinds.groups.values()), ""]
    for judge in kinds.judges:
        group = "Open" if len(kinds.judges) == 1 else f"Judge {judge}"
        columns += ["Similarity", "Recall"]
        column_groups += [group, group]
    table = Table(
        columns,
        rows,
        column_groups=column_groups,
        row_groups=() if set(row_groups) == {MODELS} else row_groups,
        bold=_best_models(rows, row_groups),
    )
    title = f"{kinds.rules.title} by {kinds.kind_tag.replace('_', ' ')}"
    return Section(title, [table, " ".join(_notes(kinds, table))])


def _in_words(tag_value: str) -> str:
    words = tag_value.replace("_", " ")
    return words[:1].upper() + words[1:]


def _row(scores: KindScores, kinds: ByKind) -> list[str]:
    name = f"{scores.name} (trained)" if scores.is_trained else scores.name
    row: list[str] = [Cell(name, {"": scores.name})]
    row += [_share(scores.by_kind.get(kind)) for kind in kinds.groups]
    row.append(_share(scores.macro_accuracy))
    judges = {judge.name: judge for judge in scores.judges}
    for judge in map(judges.get, kinds.judges):
        row.append(_judged(judge.similarity, number, kinds) if judge else ABSENT)
        row.append(_judged(judge.recall, hundredths, kinds) if judge else ABSENT)
    return row


def _judged(mean: Mean, shown: Callable[[float], Cell], kinds: ByKind) -> Cell:
    if mean.mean is None:
        return ABSENT
    mark = DAGGER if kinds.is_partial(mean) else ""
    return Cell(shown(mean.mean) + mark, {"": mean.mean, "answers": mean.count})


def _share(rate: float | None) -> Cell:
    return ABSENT if rate is None else hundredths(rate)


def _best_models(rows: Sequence[Sequence[str]], row_groups: Sequence[str]) -> set[CellPlace]:
    ranked = [row for row, group in enumerate(row_groups) if group == MODELS]
    best: set[CellPlace] = set()
    for column in range(1, len(rows[0])):
        best |= highest(rows, ((row, column) for row in ranked))
    return best


def _notes(kinds: ByKind, table: Table) -> Iterator[str]:
    yield "Accuracy, in per cent. All is the mean of the groups, each the mean of its columns."
    if kinds.judges:
        yield (
            "Similarity (0–3) and recall (per cent) are of open answers, judged by "
            f"{' or '.join(kinds.judges)}."
        )
    elif kinds.open_questions:
        yield "Similarity and recall appear once thinslice judge has scored the open answers."
    if any(cell.endswith(DAGGER) for row in table.rows for cell in row[1:]):
        yield f"{DAGGER} marks a mean over only a part of the open questions."
    if table.bold:
        yield "The highest model in each column is in bold, whether or not its lead is real."
    if kinds.raters:
        yield "Raters' columns pool their ratings, while in their All each rater counts the same."
    if kinds.published_people and kinds.rules.published:
        yield f"{kinds.published_people.name}: {kinds.rules.published.note}"
    if reasons := {run.name: run.unranked_because for run in kinds.runs if run.unranked_because}:
        yield f"{NOT_RANKED}: {why_not_ranked(reasons)}"
