"""Agreement among coders and models, laid out."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence

from thinslice.analysis.agreement.confusion import Confusion
from thinslice.analysis.agreement.measures import Pair, VariableAgreement
from thinslice.analysis.agreement.results import Agreement
from thinslice.annotation.coders import MODEL_PREFIX
from thinslice.core.errors import abridged
from thinslice.report.views.layout import (
    Block,
    Section,
    Table,
    number,
    number_range,
    percent,
    percent_range,
)

TABLE_WIDTH = 80
MOST_PAIRS_SHOWN = 15
MOST_DISAGREEMENTS_SHOWN = 10
LONGEST_LABEL = 20
KINDS = {"category": "categories", "ordinal": "ranks", "scale": "a scale"}
ICC_MEANINGS = {
    "1": "ICC(1)    one rater, one-way",
    "2": "ICC(2)    one rater, agreement",
    "3": "ICC(3)    one rater, consistency",
    "1k": "ICC(1,k)  their mean, one-way",
    "2k": "ICC(2,k)  their mean, agreement",
    "3k": "ICC(3,k)  their mean, consistency",
}


def agreement_sections(agreement: Agreement, width: int | None = None) -> list[Section]:
    """How the sources were read, each variable, and a summary. Paragraphs fit any `width`."""
    sections = [Section("Sources", agreement.notes)] if agreement.notes else []
    for name, variable in agreement.variables.items():
        sections.append(Section(name, list(_variable_blocks(variable))))
    if len(agreement.variables) > 1:
        sections.append(Section("Summary", list(_summary(agreement.variables))))
    if width is None:
        return sections
    return [Section(s.title, [_wrapped(block, width) for block in s.blocks]) for s in sections]


def _wrapped(block: Block, width: int) -> Block:
    if isinstance(block, Table):
        return block
    return textwrap.fill(block, width, subsequent_indent="  ", break_on_hyphens=False)


def _variable_blocks(variable: VariableAgreement) -> Iterator[Block]:
    items = _counted(variable.items, "item")
    if variable.recordings:
        items += f" from {_counted(variable.recordings, 'recording')}"
    names = abridged(list(map(_called, variable.rater_names)), 4)
    raters = f"{variable.raters:,} raters ({names})"
    unit = "recording" if variable.recordings else "item"
    yield f"{KINDS[variable.kind].capitalize()}: {raters}, {items}."
    yield from (model.sentence for model in variable.models)
    yield Table(["All raters", "Value", f"95% CI, by {unit}"], list(_coefficients(variable)))
    if 1 < len(variable.pairs) <= MOST_PAIRS_SHOWN:
        yield _pairs(variable.pairs)
    elif len(variable.pairs) > MOST_PAIRS_SHOWN:
        yield f"--json and --out give each of the {len(variable.pairs):,} pairs."
    for confusion in variable.confusion:
        yield from _confusion(confusion)
    yield from variable.notes


def _coefficients(variable: VariableAgreement) -> Iterator[list[str]]:
    kappa = "Cohen's κ" if variable.kind == "category" else "Cohen's κ, quadratic weights"
    if variable.raters > 2:
        kappa += ", mean of pairs"
    alpha = f"Krippendorff's α, {variable.alpha_level}"
    exact = percent(variable.exact_agreement), percent_range(variable.exact_agreement_interval)
    yield ["Exact agreement", *exact]
    yield [kappa, number(variable.kappa), number_range(variable.kappa_interval)]
    yield [alpha, number(variable.alpha), number_range(variable.alpha_interval)]
    if variable.icc and variable.icc_intervals:
        for form, meaning in ICC_MEANINGS.items():
            yield [meaning, number(variable.icc[form]), number_range(variable.icc_intervals[form])]


def _pairs(pairs: Sequence[Pair]) -> Table:
    rows = [
        [
            f"{_called(pair.first)}, {_called(pair.second)}",
            f"{pair.items:,}",
            percent(pair.exact_agreement),
            number(pair.kappa),
            number_range(pair.kappa_interval),
        ]
        for pair in pairs
    ]
    return Table(["Pair", "Items", "Exact", "κ", "95% CI"], rows)


def _confusion(confusion: Confusion) -> Iterator[Block]:
    """The table, with numbers for long labels. If it is too wide, the commonest disagreements."""
    down, across = "the first of each pair", "the second"
    if confusion.rows != confusion.columns:
        down = _called(confusion.rows[0]) if len(confusion.rows) == 1 else "each coder"
        across = _called(confusion.columns[0])
    labels = [_shortened(label) for label in confusion.labels]
    numbers = [f"({place})" for place in range(1, len(labels) + 1)]
    numbered = [f"{mark} {label}" for mark, label in zip(numbers, labels, strict=True)]
    for headings, row_labels in ((labels, labels), (numbers, numbered)):
        rows = [
            [label, *(f"{count:,}" for count in counts)]
            for label, counts in zip(row_labels, confusion.counts, strict=True)
        ]
        table = Table(["", *headings], rows)
        if _width(table) <= TABLE_WIDTH:
            yield f"Confusion table, with {down} down and {across} across:"
            yield table
            return
    if commonest := _commonest(labels, confusion.counts):
        yield "The commonest disagreements (--json has the whole confusion table):"
        yield Table([down, across, "Times"], commonest, text_columns=2)


def _width(table: Table) -> int:
    """The columns that it takes in a terminal, with two spaces between its own."""
    widths = [max(map(len, column)) for column in zip(table.columns, *table.rows, strict=True)]
    return sum(widths) + 2 * (len(widths) - 1)


def _commonest(labels: Sequence[str], counts: Sequence[Sequence[int]]) -> list[list[str]]:
    disagreements = [
        (count, labels[row], labels[column])
        for row, row_counts in enumerate(counts)
        for column, count in enumerate(row_counts)
        if row != column and count
    ]
    most = sorted(disagreements, reverse=True)[:MOST_DISAGREEMENTS_SHOWN]
    return [[first, second, f"{count:,}"] for count, first, second in most]


def _summary(variables: Mapping[str, VariableAgreement]) -> Iterator[Table]:
    rows = [
        [
            name,
            f"{variable.items:,}",
            percent(variable.exact_agreement),
            number(variable.kappa),
            number_range(variable.kappa_interval),
            number(variable.alpha),
            number(variable.icc["2"] if variable.icc else None),
        ]
        for name, variable in variables.items()
    ]
    yield Table(["All raters", "Items", "Exact", "κ", "95% CI", "α", "ICC(2)"], rows)
    verdicts = [
        [name, model.model, model.verdict, number(model.kappa), number(model.coders_kappa)]
        for name, variable in variables.items()
        for model in variable.models
    ]
    if verdicts:
        yield Table(["Variable", "Model", "Agrees", "Its κ", "Coders' κ"], verdicts, text_columns=3)


def _called(rater: str) -> str:
    """A rater's name. A model that is called `model` need not be marked as one."""
    name = rater.removeprefix(MODEL_PREFIX).strip()
    return name if name.casefold() == "model" else rater


def _shortened(label: str) -> str:
    label = " ".join(label.split())
    return label if len(label) <= LONGEST_LABEL else f"{label[: LONGEST_LABEL - 1]}…"


def _counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
