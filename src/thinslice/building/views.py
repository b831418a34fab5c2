"""What a build kept and lost, laid out."""

from collections import Counter

from thinslice.building.dyads.scan import Scanned
from thinslice.building.dyads.selection import Selection
from thinslice.building.questions.outcome import WHY_UNASKED, BuiltQuestions
from thinslice.report.views.layout import Section, Table, number, percent


def funnel_section(scanned: Scanned) -> Section:
    """How many dyads each of the scan's checks lost, and how many it left."""
    left = scanned.dyads
    rows = [["found", "", f"{left:,}"]]
    for reason, count in scanned.funnel.items():
        left -= count
        rows.append([reason.value, f"{count:,}", f"{left:,}"])

    notes = [f"{scanned.clips:,} candidate clips are in {scanned.table}."]
    lost_clips = Counter(
        rejection.reason.value for rejection in scanned.rejections if rejection.position
    )
    if lost_clips:
        reasons = ", ".join(f"{reason} {count:,}" for reason, count in lost_clips.most_common())
        notes.append(f"{lost_clips.total():,} dyads have only an early or a late clip: {reasons}.")
    notes.append(f"Each reason is in {scanned.rejected_table}.")
    return Section("Scan", [Table(["Dyads", "Lost", "Left"], rows), *notes])


def selection_section(selection: Selection) -> Section:
    """How many early and late clips each cell got."""
    early = Counter(row["cell"] for row in selection.rows if row["temporal_position"] == "early")
    rows = [
        [cell, str(dyads), str(early[cell]), str(dyads - early[cell])]
        for cell, dyads in selection.cells.items()
    ]
    note = f"{len(selection.rows):,} dyads, with nobody twice, are in {selection.table}."
    return Section("Selection", [Table(["Cell", "Dyads", "Early", "Late"], rows), note])


def questions_sections(built: BuiltQuestions) -> list[Section]:
    """What became of the annotations, how their coders agree, and the questions written."""
    sections = [_annotations_section(built)]
    if built.agreement:
        sections.append(_coders_section(built))
    return [*sections, _questions_section(built)]


def _annotations_section(built: BuiltQuestions) -> Section:
    rows = []
    for kind, use in built.kinds.items():
        asked = use.annotations - use.second_coders - use.unasked
        counts = (use.annotations, asked, use.second_coders, use.unasked)
        rows.append([kind, *(f"{count:,}" for count in counts)])
    table = Table(["Kind", "Read", "Asked about", "Second coders'", "Left out"], rows)
    if not any(use.unasked for use in built.kinds.values()):
        return Section("Annotations", [table])
    return Section("Annotations", [table, WHY_UNASKED])


def _coders_section(built: BuiltQuestions) -> Section:
    rows = [
        [
            pair.kind,
            *pair.coders,
            f"{pair.videos:,}",
            f"{pair.seconds:,}",
            percent(pair.agreement),
            number(pair.kappa),
        ]
        for pair in built.agreement
    ]
    columns = ["Kind", "Coder", "Second coder", "Videos", "Seconds", "Agree", "Cohen's κ"]
    return Section("Coders", [Table(columns, rows, text_columns=3)])


def _questions_section(built: BuiltQuestions) -> Section:
    rows = []
    for subtype, count in built.subtypes.items():
        counts = (count.written, count.unbalanced, count.without_distractors, count.disputed)
        rows.append([subtype, *(f"{value:,}" for value in counts)])
    left_out = ["Left out: to balance answers", "Too few distractors", "Coders differ"]
    return Section("Questions", [Table(["Subtype", "Written", *left_out], rows)])
