"""An audit, laid out."""

from dataclasses import replace

from thinslice.analysis.auditing import Audit
from thinslice.analysis.auditing.controls import NO_INPUT
from thinslice.analysis.auditing.shortcuts import Shortcut
from thinslice.core.errors import MAX_LISTED, abridged
from thinslice.report.views.comparison import measures_table
from thinslice.report.views.layout import Block, Section, Table, p_value, percent, percent_range

COLUMNS = (
    "Check", "Among", "Rule", "Questions", "Accuracy", "95% CI", "Chance", "p (Holm)", "Alarm",
)  # fmt: skip


def shortcuts_section(audit: Audit) -> Section:
    """The rules that were tried on the questions, and any repeated options."""
    blocks: list[Block] = []
    if audit.shortcuts:
        alarms = sum(shortcut.alarm for shortcut in audit.shortcuts)
        blocks.append(
            f"{alarms or 'None'} of {len(audit.shortcuts)} rules that never watch a clip beat "
            "chance by more than luck explains. A small set can hide a shortcut, so read the "
            "accuracies too."
        )
        blocks.append(Table(COLUMNS, list(map(_row, filter(_is_listed, audit.shortcuts))), 3))
    if repeats := audit.repeated_options:
        listed = abridged(repeats, MAX_LISTED)
        blocks.append(f"ALARM: {len(repeats):,} questions repeat an option: {listed}")
    else:
        blocks.append("No question repeats an option.")
    return Section(f"{audit.title or audit.benchmark}: shortcuts in the questions", blocks)


def controls_section(audit: Audit) -> Section:
    """The model's accuracy under each control."""
    controls = [
        replace(control, name="no input") if control.name == NO_INPUT else control
        for control in audit.controls
    ]
    blocks: list[Block] = [
        measures_table(controls, "Control", "As usual", "Control"),
        "A score that comes from watching falls when the model gets no input or another clip. "
        "One that needs motion falls with one frame or shuffled frames. Rotating the options "
        "should change nothing.",
    ]
    if not audit.complete:
        blocks.append("Incomplete: some questions failed, and are left out of their pairs.")
    return Section(f"Controls for {audit.model}", blocks)


def _is_listed(shortcut: Shortcut) -> bool:
    """Length rules for single kinds are many, and are listed only where they find something."""
    return shortcut.alarm or shortcut.scope == "all" or shortcut.kind == "constant"


def _row(shortcut: Shortcut) -> list[str]:
    return [
        shortcut.kind.replace("_", " "),
        shortcut.scope,
        shortcut.rule[:40],
        f"{shortcut.questions:,}",
        percent(shortcut.accuracy),
        percent_range(shortcut.interval),
        percent(shortcut.chance),
        p_value(shortcut.p_holm),
        "ALARM" if shortcut.alarm else "",
    ]
